//! What the file benchmarks save.

use checkpoint_core::{AnyId, Checkpoint, Registry, Transform};
use fastrand::Rng;
use runner_game as runner;
use savefile::prelude::Savefile;
use serde::{Deserialize, Serialize};

macro_rules! peers {
    ($($item:item)*) => {$(
        #[derive(Checkpoint, Clone, PartialEq, Serialize, Deserialize, Savefile)]
        #[checkpoint(all)]
        $item
    )*};
}

peers! {
    pub enum Ai {
        Idle,
        Patrol { waypoint: u16 },
        Attack { timer: f32, target: u32 },
    }

    /// The tagged fields of the other tables' entity.
    pub struct Mob {
        position: [f32; 3],
        velocity: [f32; 3],
        rotation: [f32; 4],
        hp: i32,
        alive: bool,
        ai: Ai,
        frame: u16,
        cooldown: f32,
        flags: u8,
        leader: Option<u32>,
        seed: u32,
    }

    /// Numbers with no padding, which savefile writes and reads as one copy.
    #[repr(C)]
    pub struct Particle {
        position: [f32; 3],
        velocity: [f32; 3],
        life: f32,
        color: u32,
    }

    /// The tagged fields of one of the runner's objects.
    pub enum Piece {
        Knight(f32, bool),
        Coin(u32),
        Enemy(Option<f32>, f32, u8, bool),
        Bolt(f32),
        Rock(Option<f32>),
        Gate(bool, f32),
        Switch(Option<(u32, u32)>),
        Platform(u8),
        Flag(bool),
        Spikes,
    }

    pub struct Villager {
        name: String,
        home: [i16; 2],
        mood: f32,
        goods: Vec<u16>,
    }
}

/// The same types after a patch that adds, removes, reorders and widens.
pub mod patched {
    macro_rules! saved {
        ($($item:item)*) => {$(
            #[derive(checkpoint_core::Checkpoint)]
            #[checkpoint(all)]
            $item
        )*};
    }

    saved! {
        #[derive(Default)]
        pub enum Ai {
            #[default]
            Idle,
            Flee,
            Patrol { waypoint: u16 },
            Attack { timer: f32, target: u32 },
        }

        #[derive(Default)]
        pub struct Mob {
            hp: i64,
            position: [f32; 3],
            velocity: [f32; 3],
            rotation: [f32; 4],
            #[checkpoint(default)]
            armour: u16,
            alive: bool,
            ai: Ai,
            frame: u16,
            cooldown: f32,
            leader: Option<u32>,
            seed: u32,
        }

        #[derive(Default)]
        pub struct Particle {
            life: f64,
            position: [f32; 3],
            velocity: [f32; 3],
            #[checkpoint(default)]
            spin: f32,
        }

        #[derive(Default)]
        pub struct Villager {
            mood: f64,
            name: String,
            #[checkpoint(default)]
            age: u8,
            goods: Vec<u16>,
        }
    }
}

impl Mob {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            position: [(); 3].map(|()| 1000.0 * rng.f32()),
            velocity: [(); 3].map(|()| rng.f32()),
            rotation: [(); 4].map(|()| rng.f32()),
            hp: rng.i32(0..100),
            alive: rng.bool(),
            ai: match rng.u8(..3) {
                0 => Ai::Idle,
                1 => Ai::Patrol { waypoint: rng.u16(..) },
                _ => Ai::Attack { timer: rng.f32(), target: rng.u32(..) },
            },
            frame: rng.u16(..),
            cooldown: rng.f32(),
            flags: rng.u8(..),
            leader: rng.bool().then(|| rng.u32(..)),
            seed: rng.u32(..),
        }
    }
}

impl Particle {
    pub fn random(rng: &mut Rng) -> Self {
        let [position, velocity] = [(); 2].map(|()| [(); 3].map(|()| rng.f32()));
        Self { position, velocity, life: rng.f32(), color: rng.u32(..) }
    }
}

impl Villager {
    pub fn random(rng: &mut Rng) -> Self {
        let name = (0..rng.u8(3..12)).map(|_| rng.lowercase()).collect();
        let goods = (0..rng.u8(..6)).map(|_| rng.u16(..500)).collect();
        Self { name, home: [rng.i16(..), rng.i16(..)], mood: rng.f32(), goods }
    }
}

/// For the peers: an object, with what a registry saves beside it.
#[derive(PartialEq, Serialize, Deserialize, Savefile)]
pub struct Placed<T> {
    generation: u32,
    parent: u32,
    position: [f32; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
    object: T,
}

pub fn placed<T>(world: &Registry, object: impl Fn(AnyId) -> T) -> Vec<Placed<T>> {
    let place = |id: AnyId| {
        let Transform { position, rotation, scale } = *world.transform(id).unwrap();
        let parent = world.parent(id).map_or(0, AnyId::slot);
        Placed {
            generation: id.generation(),
            parent,
            position,
            rotation,
            scale,
            object: object(id),
        }
    };
    world.walk().map(place).collect()
}

impl Piece {
    pub fn of(world: &Registry, id: AnyId) -> Self {
        macro_rules! by_type {
            ($($ty:ident $object:pat => $piece:expr,)*) => {$(
                if let Some(id) = world.downcast::<runner::$ty>(id) {
                    let $object = &world[id];
                    return $piece;
                }
            )*};
        }
        by_type! {
            Knight knight => Self::Knight(knight.rise, knight.grounded),
            Coin coin => Self::Coin(coin.value),
            Enemy enemy => {
                let timer = match enemy.ai {
                    runner::Ai::Patrol => None,
                    runner::Ai::Turn { timer } | runner::Ai::Attack { timer } => Some(timer),
                };
                Self::Enemy(timer, enemy.facing, enemy.stride, enemy.armed)
            },
            Bolt bolt => Self::Bolt(bolt.life),
            Rock rock => Self::Rock(if let runner::Rock::Falling { speed } = *rock { Some(speed) } else { None }),
            Gate gate => Self::Gate(gate.opening, gate.lift),
            Switch switch => Self::Switch(switch.gate.map(AnyId::from).map(|gate| (gate.slot(), gate.generation()))),
            Platform platform => Self::Platform(platform.phase),
            Flag flag => Self::Flag(flag.raised),
        }
        Self::Spikes
    }
}
