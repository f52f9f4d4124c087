//! Save files to and from memory, against postcard and savefile.

use checkpoint_core::file::{self, Format};
use checkpoint_core::{Checkpoint, Mut, Pool, Portable, Registry, Snapshot};
use fastrand::Rng;
use savefile::prelude::Savefile;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::harness::{count, duration, header, ratio, row, time, time_after};

const SIZES: [usize; 3] = [1_000, 100_000, 1_000_000];

macro_rules! peers {
    ($($item:item)*) => {$(
        #[derive(Checkpoint, Clone, PartialEq, Serialize, Deserialize, Savefile)]
        #[checkpoint(all)]
        $item
    )*};
}

peers! {
    enum Ai {
        Idle,
        Patrol { waypoint: u16 },
        Attack { timer: f32, target: u32 },
    }

    /// The tagged fields of the other tables' entity.
    struct Mob {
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
    struct Particle {
        position: [f32; 3],
        velocity: [f32; 3],
        life: f32,
        color: u32,
    }

    /// What a registry saves of a `Mob`.
    struct Placed {
        generation: u32,
        parent: u32,
        position: [f32; 3],
        rotation: [f32; 4],
        scale: [f32; 3],
        mob: Mob,
    }

    struct Villager {
        name: String,
        home: [i16; 2],
        mood: f32,
        goods: Vec<u16>,
    }
}

/// The same types after a patch that adds, removes, reorders and widens.
mod patched {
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
    fn random(rng: &mut Rng) -> Self {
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
    fn random(rng: &mut Rng) -> Self {
        let [position, velocity] = [(); 2].map(|()| [(); 3].map(|()| rng.f32()));
        Self { position, velocity, life: rng.f32(), color: rng.u32(..) }
    }
}

impl Villager {
    fn random(rng: &mut Rng) -> Self {
        let name = (0..rng.u8(3..12)).map(|_| rng.lowercase()).collect();
        let goods = (0..rng.u8(..6)).map(|_| rng.u16(..500)).collect();
        Self { name, home: [rng.i16(..), rng.i16(..)], mood: rng.f32(), goods }
    }
}

/// One library's times and size.
struct Figures {
    save: f64,
    load: f64,
    bytes: usize,
}

/// Both peers write into a buffer that is already the right size, and neither has a checksum.
fn peers<T>(objects: &Vec<T>) -> [Figures; 2]
where
    T: PartialEq + Serialize + DeserializeOwned + 'static,
    T: savefile::Serialize + savefile::Deserialize + savefile::Packed,
{
    let bytes = postcard::to_allocvec(objects).unwrap();
    assert!(postcard::from_bytes::<Vec<T>>(&bytes).unwrap() == *objects);
    let save = time(|| {
        let mut out = vec![0; bytes.len()];
        postcard::to_slice(objects, &mut out).unwrap();
        out
    });
    let load = time(|| postcard::from_bytes::<Vec<T>>(&bytes).unwrap());
    let postcard = Figures { save, load, bytes: bytes.len() };

    let bytes = savefile::save_to_mem(0, objects).unwrap();
    assert!(savefile::load_from_mem::<Vec<T>>(&bytes, 0).unwrap() == *objects);
    let save = time(|| {
        let mut out = Vec::with_capacity(bytes.len());
        savefile::save(&mut out, 0, objects).unwrap();
        out
    });
    let load = time(|| savefile::load_from_mem::<Vec<T>>(&bytes, 0).unwrap());
    [postcard, Figures { save, load, bytes: bytes.len() }]
}

/// The rows of the three tables.
#[derive(Default)]
struct Rows([Vec<Vec<String>>; 3]);

impl Rows {
    /// Measures `state`. `touch` comes before each save, and `fresh` and `patched` are loaded over
    /// after `reset`.
    fn add<T: Portable, P: Portable>(
        &mut self,
        (name, objects, peers): (&str, usize, &[Figures; 2]),
        (mut state, touch): (T, fn(&mut T)),
        (mut fresh, reset): (T, fn(&mut T)),
        (mut patched, reset_patched): (P, fn(&mut P)),
    ) {
        let bytes = file::to_bytes(&state).unwrap();
        let save = time_after(&mut state, touch, |state| file::to_bytes(state).unwrap());
        let capture = time_after(&mut state, touch, |it| Format::new().capture(it).unwrap());
        let snapshot = time_after(&mut state, touch, |state| Snapshot::of(state));
        let buffer = time(|| vec![1u8; bytes.len()]);
        let load = time_after(&mut fresh, reset, |it| file::from_bytes(&bytes, it).unwrap());
        assert!(file::to_bytes(&fresh).unwrap() == bytes);
        let changed =
            time_after(&mut patched, reset_patched, |it| file::from_bytes(&bytes, it).unwrap());

        let against = |ours: f64, theirs: [f64; 2]| {
            let theirs = theirs.map(|it| format!("{} ({})", duration(it), ratio(it, ours)));
            [duration(ours)].into_iter().chain(theirs)
        };
        let (saves, loads) =
            (peers.each_ref().map(|it| it.save), peers.each_ref().map(|it| it.load));
        let sizes = [bytes.len(), peers[0].bytes, peers[1].bytes];
        let cells: [Vec<_>; 3] = [
            against(save, saves).chain([capture, snapshot, buffer].map(duration)).collect(),
            against(load, loads)
                .chain([format!("{} ({})", duration(changed), ratio(changed, load))])
                .collect(),
            sizes.map(|bytes| format!("{:.1}", bytes as f64 / objects as f64)).into(),
        ];
        for (rows, cells) in self.0.iter_mut().zip(cells) {
            rows.push([name.into(), count(objects)].into_iter().chain(cells).collect());
        }
    }

    /// A vector is loaded from nothing, as the peers' are.
    fn add_vec<T, P>(&mut self, at: (&str, usize, &[Figures; 2]), objects: Vec<T>)
    where
        Vec<T>: Portable,
        Vec<P>: Portable,
    {
        let patched: (Vec<P>, fn(&mut _)) = (Vec::new(), |it| *it = Vec::new());
        self.add(at, (objects, |_| {}), (Vec::new(), |it| *it = Vec::new()), patched);
    }

    fn print(self) {
        let columns: [&[&str]; 3] = [
            &[
                "Save",
                "postcard",
                "savefile",
                "Capture alone",
                "`Snapshot::of`",
                "Filling a new buffer",
            ],
            &["Load", "postcard", "savefile", "Load, changed schema"],
            &["Bytes an object", "postcard", "savefile"],
        ];
        for (columns, rows) in columns.into_iter().zip(self.0) {
            header(&[&["State", "Objects"], columns].concat());
            rows.into_iter().for_each(row);
            println!();
        }
    }
}

fn random<T>(objects: usize, make: fn(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(1);
    (0..objects).map(|_| make(&mut rng)).collect()
}

fn built<T: Portable>(mut level: T) -> T {
    file::mark_built(&mut level).unwrap();
    level
}

pub fn vectors() {
    let mut rows = Rows::default();
    macro_rules! measure {
        ($($ty:ident)*) => {$(
            for size in SIZES {
                let (name, objects) = (concat!("`Vec<", stringify!($ty), ">`"), random(size, $ty::random));
                rows.add_vec::<_, patched::$ty>((name, size, &peers(&objects)), objects);
            }
        )*};
    }
    measure!(Mob Particle Villager);
    rows.print();
}

/// Every object is written to before each save, and a load is over the level as it was built. The
/// peers have a `Vec` of the same objects, with a parent and a transform for a registry's.
pub fn levels() {
    fn pool<T: Checkpoint>(objects: impl IntoIterator<Item = T>) -> Pool<T>
    where
        Pool<T>: Portable,
    {
        built(Pool::from_iter(objects))
    }
    fn registry<T: checkpoint_core::Object<Codec: 'static> + 'static>(
        objects: impl IntoIterator<Item = T>,
    ) -> Registry {
        let mut world = Registry::new();
        objects.into_iter().for_each(|object| _ = world.spawn(object));
        built(world)
    }
    let mut rows = Rows::default();
    for size in SIZES {
        let mobs = random(size, Mob::random);
        let (position, rotation, scale) = ([0.0; 3], [0.0, 0.0, 0.0, 1.0], [1.0; 3]);
        let place = |mob| Placed { generation: 1, parent: 0, position, rotation, scale, mob };
        let placed = peers(&mobs.iter().cloned().map(place).collect());
        let (peers, mobs) = (peers(&mobs), || mobs.iter().cloned());
        let patched = || (0..size).map(|_| patched::Mob::default());
        rows.add(
            ("`Pool<Mob>`", size, &peers),
            (pool(mobs()), |pool| pool.values_mut().for_each(|mob| _ = Mut::into_inner(mob))),
            (pool(mobs()), |_| {}),
            (pool(patched()), |_| {}),
        );
        rows.add(
            ("`Registry`", size, &placed),
            (registry(mobs()), |it| {
                it.iter_mut::<Mob>().for_each(|(_, mob)| _ = Mut::into_inner(mob))
            }),
            (registry(mobs()), |_| {}),
            (registry(patched()), |_| {}),
        );
    }
    rows.print();
}
