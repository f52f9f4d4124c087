//! The object that most tables use: 70 tagged bytes among 48 untagged ones.

use bevy_reflect::Reflect;
use checkpoint_core::{AnyId, Checkpoint, Id, Pool, Registry, Snapshot};
use fastrand::Rng;
use rkyv::with::Skip;

/// The tagged bytes of an [`Entity`].
pub const TRACKED: usize =
    <<Entity as Checkpoint>::Codec as checkpoint_core::engine::Codec<Entity>>::SIZE;

/// Derives what each peer needs.
macro_rules! peers {
    ($($item:item)*) => {$(
        #[derive(checkpoint_core::Checkpoint, Clone, Debug, PartialEq)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, bitcode::Encode, bitcode::Decode)]
        $item
    )*};
}
pub(crate) use peers;

peers! {
    #[derive(Copy, Reflect)]
    pub enum Ai {
        Idle,
        Patrol { waypoint: u16 },
        Attack { timer: f32, target: u32 },
    }

    #[derive(Reflect)]
    #[checkpoint(all)]
    pub struct Entity {
        pub position: [f32; 3],
        #[checkpoint(skip)] #[rkyv(with = Skip)] #[bitcode(skip)] #[reflect(ignore)]
        pub sprite: u64,
        pub velocity: [f32; 3],
        pub rotation: [f32; 4],
        pub hp: i32,
        #[checkpoint(skip)] #[rkyv(with = Skip)] #[bitcode(skip)] #[reflect(ignore)]
        pub bounds: [f32; 6],
        pub alive: bool,
        pub ai: Ai,
        pub frame: u16,
        #[checkpoint(skip)] #[rkyv(with = Skip)] #[bitcode(skip)] #[reflect(ignore)]
        pub sounds: [u64; 2],
        pub cooldown: f32,
        pub flags: u8,
        pub leader: Option<u32>,
        pub seed: u32,
    }
}

macro_rules! tagged {
    ($($field:ident: $ty:ty),*) => {
        /// The tagged fields alone, as a hand-written checkpoint would hold them.
        #[derive(Clone, Copy)]
        pub struct Tagged {
            $($field: $ty),*
        }

        impl Entity {
            #[inline]
            pub fn tagged(&self) -> Tagged {
                Tagged { $($field: self.$field),* }
            }

            #[inline]
            pub fn assign(&mut self, saved: &Tagged) {
                $(self.$field = saved.$field;)*
            }
        }
    };
}

tagged! {
    position: [f32; 3], velocity: [f32; 3], rotation: [f32; 4], hp: i32, alive: bool, ai: Ai,
    frame: u16, cooldown: f32, flags: u8, leader: Option<u32>, seed: u32
}

impl Ai {
    /// As in a game, most of a crowd is doing the same thing.
    pub fn random(rng: &mut Rng) -> Self {
        match rng.u8(..20) {
            0 => Self::Idle,
            1 => Self::Attack { timer: rng.f32(), target: rng.u32(..) },
            _ => Self::Patrol { waypoint: rng.u16(..) },
        }
    }
}

/// Plays a frame in which all of them move, and one in fifty makes up its mind anew.
pub fn play(level: &mut [Entity]) {
    let rng = &mut Rng::with_seed(level[0].position[0].to_bits().into());
    level.iter_mut().for_each(Entity::advance);
    for _ in 0..level.len() / 50 {
        level[rng.usize(..level.len())].ai = Ai::random(rng);
    }
}

impl Entity {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            position: [(); 3].map(|()| 1000.0 * rng.f32()),
            sprite: rng.u64(..),
            velocity: [(); 3].map(|()| 8.0 * rng.f32() - 4.0),
            rotation: [(); 4].map(|()| rng.f32()),
            hp: rng.i32(..100),
            bounds: [1.0; 6],
            alive: rng.bool(),
            ai: Ai::random(rng),
            frame: rng.u16(..),
            sounds: [7; 2],
            cooldown: rng.f32(),
            flags: rng.u8(..),
            leader: (rng.u8(..10) == 0).then(|| rng.u32(..)),
            seed: rng.u32(..),
        }
    }

    /// Moves it for one frame.
    #[inline]
    pub fn advance(&mut self) {
        self.position[0] += self.velocity[0] / 60.0 + 0.001;
        self.position[1] += self.velocity[1] / 60.0;
    }
}

pub fn entities(count: usize) -> Vec<Entity> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(|_| Entity::random(&mut rng)).collect()
}

/// Entities have untagged fields, which a `Vec` refuses. An array is saved by the same loop.
pub fn array<const N: usize>() -> Box<[Entity; N]> {
    entities(N).try_into().unwrap()
}

/// Picks another scattering of indices each time.
pub struct Scatter {
    order: Vec<usize>,
    rng: Rng,
}

impl Scatter {
    pub fn new(count: usize) -> Self {
        Self { order: (0..count).collect(), rng: Rng::with_seed(2) }
    }

    pub fn pick(&mut self, percent: usize) -> &[usize] {
        let (len, wanted) = (self.order.len(), (self.order.len() * percent).div_ceil(100));
        for at in (0..wanted).filter(|_| percent < 100) {
            self.order.swap(at, self.rng.usize(at..len));
        }
        &self.order[..wanted]
    }
}

/// A pool or a registry of entities.
pub trait Level: Checkpoint {
    const NAME: &str;
    /// The saved bytes of one object.
    const TRACKED: usize;

    fn build(count: usize) -> (Self, Vec<Id<Entity>>);
    fn entity(&mut self, id: Id<Entity>) -> &mut Entity;
}

impl Level for Pool<Entity> {
    const NAME: &str = "`Pool`";
    const TRACKED: usize = TRACKED;

    fn build(count: usize) -> (Self, Vec<Id<Entity>>) {
        let pool = Pool::from_iter(entities(count));
        let ids = pool.ids().collect();
        (pool, ids)
    }

    #[inline]
    fn entity(&mut self, id: Id<Entity>) -> &mut Entity {
        &mut self[id]
    }
}

/// In trees of four.
impl Level for Registry {
    const NAME: &str = "`Registry`";
    const TRACKED: usize = TRACKED + size_of::<checkpoint_core::Transform>();

    fn build(count: usize) -> (Self, Vec<Id<Entity>>) {
        let (mut world, mut ids) = (Self::new(), Vec::new());
        for (index, entity) in entities(count).into_iter().enumerate() {
            let parent = ids.get(index / 4 * 4).copied().map(AnyId::from);
            ids.push(match parent {
                Some(parent) => world.spawn_child(parent, entity),
                None => world.spawn(entity),
            });
        }
        (world, ids)
    }

    #[inline]
    fn entity(&mut self, id: Id<Entity>) -> &mut Entity {
        &mut self[id]
    }
}

/// A level, and the means to change part of it.
pub struct Scene<L> {
    pub level: L,
    pub ids: Vec<Id<Entity>>,
    scatter: Scatter,
}

impl<L: Level> Scene<L> {
    pub fn new(count: usize) -> Self {
        let (level, ids) = L::build(count);
        Self { level, ids, scatter: Scatter::new(count) }
    }

    /// A second snapshot, such as the level's start, which stays alive beside the one that is timed.
    pub fn pin(&mut self) -> Snapshot<L> {
        let start = Snapshot::of(&self.level);
        self.change(1);
        start
    }

    /// Moves a scattered `percent` of the objects.
    pub fn change(&mut self, percent: usize) {
        for &index in self.scatter.pick(percent) {
            self.level.entity(self.ids[index]).advance();
        }
    }
}
