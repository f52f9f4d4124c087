//! A small shooter in ordinary style. The lines that checkpoints add or change end in `// <-`.

use checkpoint_core::{Checkpoint, Pool, Snapshot}; // <-
use fastrand::Rng;

/// An audio handle: it cannot be cloned, and loading one is slow.
struct Sound {
    file: &'static str,
    plays: u32,
}

impl Sound {
    fn load(file: &'static str) -> Self {
        Self { file, plays: 0 }
    }
}

/// Stands in for a math library's vector: `Copy`, and it knows nothing of checkpoints.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Vec2 {
    x: f32,
    y: f32,
}

#[derive(Checkpoint)] // <-
#[checkpoint(all)] // <-
struct Bullet {
    position: Vec2,
    #[checkpoint(reset = Sound::load("whizz.ogg"))] // <- cheap to load, so bullets stay in a `Vec`
    whizz: Sound,
}

#[derive(Checkpoint)] // <-
#[checkpoint(all)] // <-
struct Alien {
    position: Vec2,
    hp: u8,
    #[checkpoint(skip)] // <-
    scream: Sound,
}

#[derive(Checkpoint)] // <-
struct Game {
    #[checkpoint] // <-
    score: u32,
    #[checkpoint] // <-
    bullets: Vec<Bullet>,
    #[checkpoint] // <-
    aliens: Pool<Alien>, // <- was `Vec<Alien>`: a dead alien keeps its sound for when it returns
    #[checkpoint(clone)] // <-
    rng: Rng,
    lives: u8,
    wave_start: Snapshot<Game>, // <-
}

impl Game {
    fn new() -> Self {
        let alien = |column: u8| Alien {
            position: Vec2 { x: f32::from(column), y: 20.0 },
            hp: 2,
            scream: Sound::load("scream.ogg"),
        };
        Self {
            score: 0,
            bullets: Vec::new(),
            aliens: (0..8).map(alien).collect(),
            rng: Rng::with_seed(7),
            lives: 3,
            wave_start: Snapshot::new(), // <-
        }
    }

    fn start_wave(&mut self) {
        Snapshot::save_in(self, |game| &mut game.wave_start); // <-
    }

    fn lose_life(&mut self) {
        self.lives -= 1;
        Snapshot::restore_in(self, |game| &mut game.wave_start).expect("a wave has started"); // <-
    }

    fn update(&mut self) {
        let position = Vec2 { x: f32::from(self.rng.u8(..8)), y: 0.0 };
        self.bullets.push(Bullet { position, whizz: Sound::load("whizz.ogg") });
        for bullet in &mut self.bullets {
            bullet.position.y += 1.0;
            bullet.whizz.plays += 1;
        }
        self.aliens.retain_mut(|alien| {
            if self.bullets.iter().any(|bullet| bullet.position == alien.position) {
                alien.hp -= 1;
                alien.scream.plays += 1;
                self.score += 10;
            }
            alien.hp > 0
        });
        self.bullets.retain(|bullet| bullet.position.y < 20.0);
    }

    fn summary(&self) -> String {
        format!(
            "score {}, {} aliens, {} bullets",
            self.score,
            self.aliens.len(),
            self.bullets.len()
        )
    }
}

fn main() {
    let mut game = Game::new();
    game.start_wave();
    while game.lives > 0 {
        (0..32).for_each(|_| game.update());
        println!("{} lives: {}", game.lives, game.summary());
        game.lose_life();
        println!("   restored: {}", game.summary());
    }
    for Alien { scream, .. } in game.aliens.values().take(1) {
        println!(
            "the first alien still has its own {}, played {} times",
            scream.file, scream.plays
        );
    }
}

#[test]
fn each_life_plays_alike_with_the_same_sounds() {
    let mut game = Game::new();
    game.start_wave();
    let lives = [(); 2].map(|()| {
        (0..32).for_each(|_| game.update());
        let end = (game.summary(), game.score);
        assert!(game.aliens.len() < 8);
        game.lose_life();
        end
    });
    assert_eq!(lives[0], lives[1]);
    assert_eq!((game.summary().as_str(), game.lives), ("score 0, 8 aliens, 0 bullets", 1));
    let screams: u32 = game.aliens.values().map(|alien| alien.scream.plays).sum();
    assert_eq!(screams * 10, 2 * lives[0].1);
}
