//! Random operations on a level, compared at every step with a model that is saved by deep copy.

mod level;
mod plain;
mod play;

use std::collections::BTreeSet;

use checkpoint_core::Snapshot;

use self::level::Level;
use self::plain::Model;
use self::play::Game;

/// Every saved state, beside the model's copy of it.
#[derive(Default)]
struct Saves {
    snapshots: Vec<(Snapshot<Level>, Model)>,
}

impl Saves {
    fn held(&self) -> BTreeSet<u32> {
        self.snapshots.iter().flat_map(|(_, model)| model.sprites()).collect()
    }

    /// Takes one random step, and returns whether it saved or restored.
    fn step(&mut self, game: &mut Game) -> bool {
        let pick = game.rng.usize(..self.snapshots.len().max(1));
        match (game.rng.u8(..10), self.snapshots.get_mut(pick)) {
            (0..=2, Some((snapshot, model))) => {
                snapshot.save(&game.level);
                model.clone_from(&game.model);
            }
            (3..=6, Some((snapshot, model))) => {
                game.rewind(model, |level| snapshot.restore(level).unwrap())
            }
            (7, Some(_)) => {
                self.snapshots.swap_remove(pick);
                return false;
            }
            _ => self.snapshots.push((Snapshot::of(&game.level), game.model.clone())),
        }
        true
    }
}

fn run(seed: u64, objects: usize, steps: usize) {
    let (mut game, mut saves) = (Game::new(seed, objects), Saves::default());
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
    (0..150).for_each(|seed| run(seed, seed as usize % 12, 150));
}

/// Large enough that most saves are deltas, and long enough that deltas merge and trees split.
#[test]
fn large_levels_match_the_model() {
    (1000..1006).for_each(|seed| run(seed, 120, 700));
}
