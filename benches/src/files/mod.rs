//! Save files to and from memory, against postcard and savefile.

mod objects;

use checkpoint_core::file::{self, Format, Slots};
use checkpoint_core::{Checkpoint, Mut, Pool, Portable, Registry, Snapshot, Transform};
use fastrand::Rng;
use runner_game::{Bolt, Level};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::objects::{Mob, Particle, Piece, Villager, patched, placed};
use crate::harness::{count, duration, header, ratio, row, time, time_after};

const SIZES: [usize; 3] = [1_000, 100_000, 1_000_000];

/// One library's times and size.
struct Figures {
    save: f64,
    load: f64,
    bytes: usize,
}

/// postcard with LZ4, postcard alone, and savefile. They write into buffers that are already the right
/// size, and have no checksum.
fn peers<T>(objects: &Vec<T>) -> [Figures; 3]
where
    T: PartialEq + Serialize + DeserializeOwned + 'static,
    T: savefile::Serialize + savefile::Deserialize + savefile::Packed,
{
    let bytes = postcard::to_allocvec(objects).unwrap();
    assert!(postcard::from_bytes::<Vec<T>>(&bytes).unwrap() == *objects);
    let write = || {
        let mut out = vec![0; bytes.len()];
        postcard::to_slice(objects, &mut out).unwrap();
        out
    };
    let packed = lz4_flex::block::compress_prepend_size(&bytes);
    let unpack = || lz4_flex::block::decompress_size_prepended(&packed).unwrap();
    let compressed = Figures {
        save: time(|| lz4_flex::block::compress_prepend_size(&write())),
        load: time(|| postcard::from_bytes::<Vec<T>>(&unpack()).unwrap()),
        bytes: packed.len(),
    };
    let save = time(write);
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
    [compressed, postcard, Figures { save, load, bytes: bytes.len() }]
}

/// A state, and what is done to it before each timing.
type Prepared<T> = (T, fn(&mut T));

/// The rows of the three tables.
#[derive(Default)]
struct Rows([Vec<Vec<String>>; 3]);

impl Rows {
    /// Measures `state`. `touch` comes before each save, and `fresh` and `patched` are loaded over
    /// after `reset`.
    fn add<T: Portable, P: Portable>(
        &mut self,
        (name, objects, peers): (&str, usize, &[Figures; 3]),
        (mut state, touch): Prepared<T>,
        (mut fresh, reset): Prepared<T>,
        patched: Option<Prepared<P>>,
    ) {
        let bytes = file::to_bytes(&state).unwrap();
        let save = time_after(&mut state, touch, |state| file::to_bytes(state).unwrap());
        let capture = time_after(&mut state, touch, |it| Format::new().capture(it).unwrap());
        let snapshot = time_after(&mut state, touch, |state| Snapshot::of(state));
        let load = time_after(&mut fresh, reset, |it| file::from_bytes(&bytes, it).unwrap());
        assert!(file::to_bytes(&fresh).unwrap() == bytes);
        let changed = patched.map_or("-".into(), |(mut patched, reset)| {
            let changed =
                time_after(&mut patched, reset, |it| file::from_bytes(&bytes, it).unwrap());
            format!("{} ({})", duration(changed), ratio(changed, load))
        });

        let against = |ours: f64, theirs: [f64; 3]| {
            let theirs = theirs.map(|it| format!("{} ({})", duration(it), ratio(it, ours)));
            [duration(ours)].into_iter().chain(theirs)
        };
        let (saves, loads) =
            (peers.each_ref().map(|it| it.save), peers.each_ref().map(|it| it.load));
        let sizes = [bytes.len(), peers[0].bytes, peers[1].bytes, peers[2].bytes];
        let cells: [Vec<_>; 3] = [
            against(save, saves)
                .chain([format!("{} ({})", duration(capture), ratio(capture, snapshot))])
                .collect(),
            against(load, loads).chain([changed]).collect(),
            sizes.map(|bytes| format!("{:.1}", bytes as f64 / objects as f64)).into(),
        ];
        for (rows, cells) in self.0.iter_mut().zip(cells) {
            rows.push([name.into(), count(objects)].into_iter().chain(cells).collect());
        }
    }

    /// A vector is loaded from nothing, as the peers' are.
    fn add_vec<T, P>(&mut self, at: (&str, usize, &[Figures; 3]), objects: Vec<T>)
    where
        Vec<T>: Portable,
        Vec<P>: Portable,
    {
        let patched: (Vec<P>, fn(&mut _)) = (Vec::new(), |it| *it = Vec::new());
        self.add(at, (objects, |_| {}), (Vec::new(), |it| *it = Vec::new()), Some(patched));
    }

    fn print(self) {
        let columns: [&[&str]; 3] = [
            &["Save", "postcard and LZ4", "postcard", "savefile", "Capture alone"],
            &["Load", "postcard and LZ4", "postcard", "savefile", "Load, changed schema"],
            &["Bytes an object", "postcard and LZ4", "postcard", "savefile"],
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
        let mut rng = Rng::with_seed(2);
        for object in objects {
            world.spawn_at(Transform::at([1000.0 * rng.f32(), 1000.0 * rng.f32(), 0.0]), object);
        }
        built(world)
    }
    let mut rows = Rows::default();
    for size in SIZES {
        let mobs = random(size, Mob::random);
        let world = registry(mobs.iter().cloned());
        let placed_peers =
            peers(&placed(&world, |id| world[world.downcast::<Mob>(id).unwrap()].clone()));
        let (peers, mobs) = (peers(&mobs), || mobs.iter().cloned());
        let patched = || (0..size).map(|_| patched::Mob::default());
        rows.add(
            ("`Pool<Mob>`", size, &peers),
            (pool(mobs()), |pool| pool.values_mut().for_each(|mob| _ = Mut::into_inner(mob))),
            (pool(mobs()), |_| {}),
            Some((pool(patched()), |_| {})),
        );
        rows.add(
            ("`Registry`", size, &placed_peers),
            (world, |world| {
                touch::<Mob>(world);
            }),
            (registry(mobs()), |_| {}),
            Some((registry(patched()), |_| {})),
        );
    }
    for size in SIZES {
        let build = || {
            let mut level = Level::new(size);
            level.world.register::<Bolt>();
            built(level)
        };
        let mut played = build();
        (0..120).for_each(|frame| _ = played.step(frame % 40 == 0));
        let peers = peers(&placed(&played.world, |id| Piece::of(&played.world, id)));
        let touch_coins = |level: &mut Level| touch::<runner_game::Coin>(&mut level.world);
        rows.add(
            ("The runner", size, &peers),
            (played, touch_coins),
            (build(), |_| {}),
            None::<Prepared<u8>>,
        );
    }
    rows.print();
}

/// Writes to every transform, and to every `T`.
fn touch<T: Checkpoint + 'static>(world: &mut Registry) {
    world.iter_mut::<T>().for_each(|(_, object)| _ = Mut::into_inner(object));
    for id in Vec::from_iter(world.walk()) {
        world.transform_mut(id);
    }
}

/// A menu of 1,000 slots, whose files are in the system's cache.
pub fn slots() {
    #[derive(Checkpoint, Default)]
    #[checkpoint(all)]
    struct Summary {
        level: String,
        seconds: f32,
        thumbnail: Vec<u8>,
    }
    header(&["Thumbnail", "Listing 1,000 slots"]);
    let level = random(1_000, Mob::random);
    for thumbnail in [0, 16_384] {
        let folder = tempfile::tempdir().unwrap();
        let slots = Slots::new(folder.path());
        let summary = Summary {
            level: "Cellar".into(),
            seconds: 9.5,
            thumbnail: random(thumbnail, |rng| rng.u8(..)),
        };
        let bytes = Format::new()
            .capture(&level)
            .unwrap()
            .with_header(&summary)
            .unwrap()
            .into_bytes()
            .unwrap();
        for number in 0..1_000 {
            std::fs::write(slots.path(&format!("Slot {number}")).unwrap(), &bytes).unwrap();
        }
        let list = || slots.list::<Summary>().unwrap();
        assert_eq!(list().iter().filter(|slot| slot.header.is_ok()).count(), 1_000);
        row([format!("{} KiB", thumbnail / 1024), duration(time(list))]);
    }
    println!();
}
