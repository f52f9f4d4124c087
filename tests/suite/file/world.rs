//! A game with every kind of object and every form of field, built from named assets.

use std::collections::{BTreeMap, HashSet};
use std::num::{NonZero, Wrapping};
use std::time::Duration;

use checkpoint_core::file::{self, Format};
use checkpoint_core::{AnyId, Checkpoint, Id, Place, Pool, Registry, Serde, Transform};
use fastrand::Rng;

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
pub struct World {
    pub stats: Stats,
    pub plan: Plan,
    pub coins: Pool<Coin>,
    pub sparks: Pool<Spark>,
    pub scene: Registry,
}

#[derive(Checkpoint, Debug, Default)]
#[checkpoint(all)]
pub struct Stats {
    /// Numbers what is spawned in play, from 1000.
    pub serial: u32,
    pub name: String,
    pub numbers: (i8, u128, f64, isize, char, Wrapping<u16>, [bool; 3]),
    pub time: Duration,
    pub lives: Option<NonZero<u8>>,
    pub visited: HashSet<i16>,
    pub notes: BTreeMap<String, Result<Vec<usize>, Box<str>>>,
    #[checkpoint(with = Serde)]
    pub motto: Option<String>,
}

#[derive(Checkpoint, Debug, Default)]
pub enum Plan {
    #[default]
    Rest,
    Then(Box<Plan>, bool),
    Any {
        options: Vec<Plan>,
    },
}

/// Part of the level, in a pool.
#[derive(Checkpoint)]
pub struct Coin {
    #[checkpoint]
    pub value: u8,
    pub asset: u32,
}

/// Spawned in play, and whole.
#[derive(Checkpoint)]
pub struct Spark(pub u32, pub Option<Id<Coin>>);

/// In the registry: part of the level if `asset` is under 1000, and else spawned in play.
#[derive(Checkpoint)]
pub struct Enemy {
    #[checkpoint]
    pub serial: u32,
    #[checkpoint]
    pub target: Option<AnyId>,
    #[checkpoint]
    pub bag: Vec<Id<Coin>>,
    pub asset: u32,
}

/// Spawned in play into the registry, and whole.
#[derive(Checkpoint)]
pub struct Bullet(pub u32);

/// The asset of an enemy that was spawned in play and then not tracked.
const ANONYMOUS: u32 = u32::MAX;

impl World {
    /// A coin and an enemy for each asset. The enemy of asset `n` is a child of that of `n / 4`,
    /// if that came earlier.
    pub fn build(assets: &[u32], keyed: bool) -> Self {
        let (mut world, mut enemies) = (Self::default(), BTreeMap::<u32, Id<Enemy>>::new());
        world.stats.serial = 1000;
        world.scene.register::<Bullet>();
        for &asset in assets {
            let coin = world.coins.spawn(Coin { value: asset as u8, asset });
            let enemy = Enemy { serial: asset, target: None, bag: vec![coin], asset };
            let enemy = world.scene.spawn_at(Transform::at([asset as f32, 0.0, 0.0]), enemy);
            if let Some(&parent) = enemies.get(&(asset / 4)) {
                world.scene.set_parent(enemy, parent).unwrap();
            }
            enemies.insert(asset, enemy);
            if keyed {
                assert!(world.coins.set_key(coin, asset) && world.scene.set_key(enemy, asset));
            }
        }
        file::mark_built(&mut world).unwrap();
        world
    }

    pub fn format() -> Format<'static, Self> {
        Format::new().constructor(
            |world: &mut Self| &mut world.scene,
            |saved| {
                let asset = saved.get("serial").unwrap_or(ANONYMOUS);
                Ok(Enemy { serial: 0, target: None, bag: vec![], asset })
            },
        )
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Self::format().capture(self).unwrap().into_bytes().unwrap()
    }

    /// Makes one random change.
    pub fn play(&mut self, rng: &mut Rng) {
        let Self { stats, plan, coins, sparks, scene } = self;
        let objects: Vec<_> = scene.walk().collect();
        let (coin, object) = (rng.choice(coins.ids()), rng.choice(&objects).copied());
        let enemy = rng.choice(scene.iter::<Enemy>().map(|(id, _)| id));
        stats.serial = stats.serial.wrapping_add(1);
        let serial = stats.serial;
        match (rng.u8(..20), coin, object, enemy) {
            (0, ..) => stats.scramble(rng),
            (1, ..) => *plan = Plan::random(rng, 3),
            (2, Some(coin), ..) => _ = coins.destroy(coin),
            (3, Some(coin), ..) => coins[coin].value = rng.u8(..),
            (4, ..) => _ = sparks.spawn(Spark(serial, coin)),
            (5, ..) => sparks.retain(|_| rng.u8(..3) > 0),
            (6, _, Some(object), _) => _ = scene.destroy(object),
            (7, _, Some(object), _) => scene.transform_mut(object).unwrap().scale[1] = rng.f32(),
            (8..=10, _, Some(object), _) => {
                let parent = rng.choice(objects).filter(|_| rng.bool());
                _ = scene.place(object, parent.map_or(Place::root(), Place::under).at(0));
            }
            (11..=13, _, object, Some(enemy)) => scene[enemy].target = object,
            (14, Some(coin), _, Some(enemy)) => scene[enemy].bag.push(coin),
            (15 | 16, _, Some(parent), _) => _ = scene.spawn_child(parent, Bullet(serial)),
            _ => _ = scene.spawn(Enemy { serial, target: object, bag: vec![], asset: serial }),
        }
    }

    /// The name of a live object in the registry, whatever its id.
    pub fn name(&self, id: AnyId) -> Option<u32> {
        let enemy = self.scene.downcast::<Enemy>(id).map(|id| self.scene[id].asset);
        enemy.or_else(|| self.scene.downcast::<Bullet>(id).map(|id| self.scene[id].0))
    }

    /// Everything in the world, ids and untagged fields included, read without the library's help.
    pub fn describe(&self) -> Vec<String> {
        let Stats { serial, name, numbers, time, lives, visited, notes, motto } = &self.stats;
        let visited = std::collections::BTreeSet::from_iter(visited);
        let stats = (serial, name, numbers, time, lives, visited, notes, motto, &self.plan);
        let scene = &self.scene;
        let mut lines = vec![format!("{stats:?}")];
        let mut add = |line: &dyn std::fmt::Debug| lines.push(format!("{line:?}"));
        self.coins.iter().for_each(|(id, coin)| add(&(id, coin.value, coin.asset)));
        self.sparks.iter().for_each(|(id, spark)| add(&(id, spark.0, spark.1)));
        scene
            .walk()
            .for_each(|id| add(&(id, scene.parent(id), scene.transform(id), scene.is_tracked(id))));
        scene.iter::<Bullet>().for_each(|(id, bullet)| add(&(id, bullet.0)));
        scene
            .iter::<Enemy>()
            .for_each(|(id, it)| add(&(id, it.serial, it.target, &it.bag, it.asset)));
        lines
    }
}

impl Stats {
    pub fn scramble(&mut self, rng: &mut Rng) {
        self.name = (0..rng.u8(..4)).map(|_| rng.char(..)).collect();
        let (wide, flags) = (rng.u128(..), [(); 3].map(|()| rng.bool()));
        self.numbers =
            (rng.i8(..), wide, rng.f64(), -7, rng.char(..), Wrapping(rng.u16(..)), flags);
        (self.time, self.lives) = (Duration::from_nanos(rng.u64(..)), NonZero::new(rng.u8(..3)));
        self.visited.insert(rng.i16(-9..9));
        let note = if rng.bool() { Ok(vec![1, 1 << 31]) } else { Err("é".into()) };
        self.notes.insert(rng.u8(..4).to_string(), note);
        self.motto = rng.bool().then(|| "onwards".into());
    }
}

impl Plan {
    pub fn random(rng: &mut Rng, depth: u8) -> Self {
        match rng.u8(..3).min(2 * depth) {
            0 => Self::Rest,
            1 => Self::Then(Box::new(Self::random(rng, depth - 1)), rng.bool()),
            _ => Self::Any { options: (0..2).map(|_| Self::random(rng, depth - 1)).collect() },
        }
    }
}
