//! Random operations on a level, compared at every step with a model that is saved by deep copy.

mod level;
mod plain;
mod play;

use std::collections::{BTreeSet, VecDeque};

use checkpoint_core::{History, RestoreError, Snapshot};

use self::level::Level;
use self::plain::Model;
use self::play::Game;

/// A history, beside the model's copy of each frame.
struct Recording {
    history: History<Level>,
    capacity: usize,
    frames: VecDeque<Model>,
    position: usize,
}

impl Recording {
    fn new(capacity: usize) -> Self {
        Self {
            history: History::with_capacity(capacity),
            capacity,
            frames: VecDeque::new(),
            position: 0,
        }
    }

    /// Takes one random step, and returns whether it recorded or restored.
    fn step(&mut self, game: &mut Game) -> bool {
        let (history, from, to) =
            (&mut self.history, self.position, game.rng.usize(..=self.frames.len()));
        match (game.rng.u8(..40), self.frames.get(to)) {
            (0, _) => *self = Self::new(game.rng.usize(1..30)),
            (1..10, Some(model)) => {
                game.rewind(model, |level| {
                    match to % 3 {
                        0 => history.seek(level, to),
                        _ if to <= from => history.rewind(level, from - to),
                        _ => history.forward(level, to - from),
                    }
                    .unwrap()
                });
                self.position = to;
            }
            (1..10, None) => {
                let error = match to.checked_sub(1) {
                    Some(limit) => RestoreError::OutOfRange { asked: to, limit },
                    None => RestoreError::Empty,
                };
                assert_eq!(history.seek(&mut game.level, to), Err(error));
                return false;
            }
            _ => {
                history.record(&game.level);
                self.frames.truncate(from + 1);
                self.frames.push_back(game.model.clone());
                self.frames.drain(..self.frames.len().saturating_sub(self.capacity));
                self.position = self.frames.len() - 1;
            }
        }
        assert_eq!(
            (self.history.len(), self.history.position()),
            (self.frames.len(), self.position)
        );
        !self.frames.is_empty()
    }
}

/// Every saved state, beside the model's copy of it.
struct Saves {
    snapshots: Vec<(Snapshot<Level>, Model)>,
    recordings: Vec<Recording>,
}

impl Saves {
    fn held(&self) -> BTreeSet<u32> {
        let frames = self.recordings.iter().flat_map(|recording| &recording.frames);
        self.snapshots
            .iter()
            .map(|(_, model)| model)
            .chain(frames)
            .flat_map(Model::sprites)
            .collect()
    }

    /// Takes one random step, and returns whether it saved or restored.
    fn step(&mut self, game: &mut Game) -> bool {
        if let Some(recording) = self.recordings.get_mut(game.rng.usize(..3)) {
            return recording.step(game);
        }
        let pick = game.rng.usize(..self.snapshots.len().max(1));
        match (game.rng.u8(..10), self.snapshots.get_mut(pick)) {
            (0..=2, Some((snapshot, model))) => {
                snapshot.save(&game.level);
                model.clone_from(&game.model);
            }
            (3..=6, Some((snapshot, model))) => {
                game.rewind(model, |level| snapshot.restore(level).unwrap())
            }
            (choice, Some(_)) if choice == 7 || pick > 12 => {
                self.snapshots.swap_remove(pick);
                return false;
            }
            _ => self.snapshots.push((Snapshot::of(&game.level), game.model.clone())),
        }
        true
    }
}

fn run(seed: u64, objects: usize, steps: usize) {
    let recordings = (0..seed % 3).map(|_| Recording::new(12)).collect();
    let (mut game, mut saves) =
        (Game::new(seed, objects), Saves { snapshots: Vec::new(), recordings });
    for _ in 0..steps {
        let mut settled = false;
        if game.rng.u8(..3) == 0 {
            settled = saves.step(&mut game);
        } else {
            for doomed in game.play() {
                let loaded = game.sprites.loaded().contains(&doomed);
                assert_eq!(loaded, saves.held().contains(&doomed), "seed {seed}: destroy");
            }
        }
        game.verify(seed);
        let (needed, loaded) =
            (&saves.held() | &game.model.sprites().collect(), game.sprites.loaded());
        assert!(needed.is_subset(&loaded), "seed {seed}: dropped too early");
        assert!(!settled || needed == loaded, "seed {seed}: dropped too late");
    }
    let sprites = game.sprites.clone();
    drop(game);
    assert_eq!(sprites.loaded(), BTreeSet::new(), "seed {seed}: leaked");
}

#[test]
fn small_levels_match_the_model() {
    (0..120).for_each(|seed| run(seed, seed as usize % 12, 150));
}

/// Large enough that most saves are deltas, and long enough that deltas merge and trees split.
#[test]
fn large_levels_match_the_model() {
    (1000..1006).for_each(|seed| run(seed, 100, 500));
}
