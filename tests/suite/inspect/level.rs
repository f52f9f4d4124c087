//! A level whose every saved field has bytes, and random play on it.

use std::collections::{BTreeMap, HashMap};

use checkpoint_core::{AnyId, Checkpoint, Id, Place, Pool, Registry, Transform};
use fastrand::Rng;

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
pub struct Level {
    pub score: u32,
    pub flags: HashMap<String, u8>,
    pub sparks: Pool<Spark>,
    pub world: Registry,
}

#[derive(Checkpoint)]
#[checkpoint(all)]
pub struct Spark {
    pub life: u8,
    pub hot: bool,
}

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
pub struct Enemy {
    pub ai: Ai,
    pub target: Option<AnyId>,
    pub grudges: HashMap<u8, Vec<char>>,
    pub loot: BTreeMap<i16, Box<Option<usize>>>,
}

#[derive(Checkpoint, Default)]
pub enum Ai {
    #[default]
    Idle,
    Attack {
        timer: f32,
    },
    Chase(Id<Spark>, String),
}

#[derive(Checkpoint)]
pub struct Coin(pub u32);

#[derive(Checkpoint)]
pub struct Cart;

impl Level {
    /// The level after `steps` random changes.
    pub fn played(seed: u64, steps: usize) -> Self {
        let (mut level, mut rng) = (Self::default(), Rng::with_seed(seed));
        (0..steps).for_each(|_| level.play(&mut rng));
        level
    }

    /// Makes one random change, which may happen to change nothing.
    pub fn play(&mut self, rng: &mut Rng) {
        let (sparks, world) = (&mut self.sparks, &mut self.world);
        let objects: Vec<_> = world.walk().collect();
        let (spark, object) = (rng.choice(sparks.ids()), rng.choice(&objects).copied());
        let enemy = rng.choice(world.iter::<Enemy>().map(|(id, _)| id).collect::<Vec<_>>());
        match (rng.u8(..20), spark, object, enemy) {
            (0, ..) => self.score = rng.u32(..3),
            (1, ..) => _ = self.flags.insert(rng.u8(..9).to_string(), rng.u8(..2)),
            (2, Some(spark), ..) => assert!(sparks.destroy(spark)),
            (3, Some(spark), ..) => sparks[spark].life = rng.u8(..2),
            (4 | 5, ..) => _ = sparks.spawn(Spark { life: rng.u8(..2), hot: rng.bool() }),
            (6, _, Some(object), _) => assert!(world.destroy(object)),
            (7, _, Some(object), _) => {
                *world.transform_mut(object).unwrap() = Transform::at([rng.u8(..3).into(); 3]);
            }
            (8 | 9, _, Some(object), _) => {
                let parent = rng.choice(objects).filter(|_| rng.bool());
                let _cycle = world.place(object, parent.map_or(Place::root(), Place::under).at(0));
            }
            (10, spark, _, Some(enemy)) => {
                world[enemy].ai = match spark.filter(|_| rng.bool()) {
                    Some(spark) => Ai::Chase(spark, "é".repeat(rng.usize(..3))),
                    None => Ai::Attack { timer: rng.f32() },
                };
            }
            (11, _, object, Some(enemy)) => world[enemy].target = object,
            (12, .., Some(enemy)) => {
                world[enemy].grudges.entry(rng.u8(..6)).or_default().push(rng.char(..));
            }
            (13, .., Some(enemy)) => {
                world[enemy].loot.insert(rng.i16(-2..2), Box::new(rng.bool().then_some(7)));
            }
            (14 | 15, ..) => _ = world.spawn(Enemy::default()),
            (16 | 17, _, Some(object), _) => _ = world.spawn_child(object, Coin(rng.u32(..2))),
            _ => _ = world.spawn(Cart),
        }
    }
}
