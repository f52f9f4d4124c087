//! Every operation, on awkward shapes, from 100 objects to a million.

use std::hint::black_box;

use checkpoint_core::{AnyId, Checkpoint, History, Id, Object, Place, Pool, Registry, Snapshot};

use crate::entity::{Entity, Level, Scatter, Scene, entities};
use crate::harness::{duration, header, median, once, row, time, time_after};

const SIZES: [usize; 3] = [100, 10_000, 1_000_000];

/// Prints the figures that `measure` gives at each size. Each is divided by what it is paired with.
pub fn rows<const N: usize>(names: [&str; N], measure: impl Fn(usize) -> [(f64, usize); N]) {
    let figures = SIZES.map(measure);
    for (index, name) in names.into_iter().enumerate() {
        row([name.into()]
            .into_iter()
            .chain(figures.iter().map(|at| duration(at[index].0 / at[index].1 as f64))));
    }
}

fn scattered<I: Copy>(ids: &[I], percent: usize) -> Vec<I> {
    Scatter::new(ids.len()).pick(percent).iter().map(|&index| ids[index]).collect()
}

fn pool() {
    let names = [
        "`Pool`: `spawn`",
        "`get`, scattered",
        "`iter`",
        "`retain`, keeping all",
        "`get_disjoint_mut`",
        "`watch` and `resolve`",
        "`clone`",
        "`file::mark_built`",
        "`destroy` and `spawn`, no snapshot",
        "`destroy`, held by a snapshot",
        "restore, per object revived",
        "`clear`, held by a snapshot",
    ];
    rows(names, |size| {
        let (source, (mut pool, ids)) = (entities(size), Pool::build(size));
        let some = scattered(&ids, 10);
        let reads = [
            (
                time(|| {
                    let mut pool = Pool::new();
                    pool.extend(source.iter().cloned());
                    pool
                }),
                size,
            ),
            (time(|| some.iter().map(|&id| pool[id].seed).max()), some.len()),
            (time(|| pool.values().map(|entity| entity.seed).max()), size),
            (time(|| pool.retain(|entity| entity.hp < 100)), size),
            (
                time(|| {
                    some.windows(2)
                        .filter(|ids| pool.get_disjoint_mut([ids[0], ids[1]]).is_some())
                        .count()
                }),
                some.len(),
            ),
            (
                time(|| some.iter().filter_map(|&id| pool.resolve(pool.watch(id)?)).max()),
                some.len(),
            ),
            (time(|| pool.clone()), size),
            (time(|| checkpoint_core::file::mark_built(&mut pool).unwrap()), size),
        ];
        let (mut copy, mut moving) = (pool.clone(), some.clone());
        let churn = time(|| {
            moving
                .iter_mut()
                .for_each(|id| *id = (copy.destroy(*id), copy.spawn(source[0].clone())).1)
        });
        let flag = Snapshot::of(&pool);
        let destroy = |pool: &mut Pool<Entity>| some.iter().filter(|&&id| pool.destroy(id)).count();
        let restore = |pool: &mut Pool<Entity>| flag.restore(pool).unwrap();
        let held = time_after(&mut pool, restore, destroy);
        let revive = time_after(&mut pool, |pool| _ = destroy(pool), restore);
        let clear = time_after(&mut pool, restore, Pool::clear);
        let writes = [(churn, some.len()), (held, some.len()), (revive, some.len()), (clear, size)];
        [&reads[..], &writes].concat().try_into().unwrap()
    });
}

fn registry() {
    let names = [
        "`Registry`: `get`, scattered",
        "`transform_mut`, scattered",
        "`world_transform`, scattered",
        "`for_each`, writing all",
        "`single`",
        "`walk`",
        "`world_transforms`",
        "`set_parent` and `detach`",
        "`place` first, keeping the world transform",
        "`set_tracked`",
        "restore with a subscriber, per object changed",
    ];
    rows(names, |size| {
        let (mut world, ids) = Registry::build(size);
        let (some, hub) = (scattered(&ids, 10), world.spawn(0u8));
        let (flag, n) = (Snapshot::of(&world), some.len());
        let place = Place::under(hub).at(0).keep_world();
        [
            (time(|| some.iter().map(|&id| world[id].seed).max()), n),
            (
                time(|| {
                    some.iter().for_each(|&id| world.transform_mut(id).unwrap().position[0] += 1.0)
                }),
                n,
            ),
            (
                time(|| {
                    some.iter()
                        .map(|&id| world.world_transform(id).unwrap().position[0])
                        .sum::<f32>()
                }),
                n,
            ),
            (time(|| world.for_each::<Entity>(|_, mut entity, _| entity.advance())), size),
            (time(|| (0..100).filter(|_| black_box(&world).single::<u8>().is_some()).count()), 100),
            (time(|| world.walk().max()), size),
            (time(|| world.world_transforms().map(|(_, at)| at.position[0]).sum::<f32>()), size),
            (
                time(|| {
                    some.iter().try_for_each(|&id| world.set_parent(id, hub).and(world.detach(id)))
                }),
                2 * n,
            ),
            (time(|| some.iter().try_for_each(|&id| world.place(id, place))), n),
            (
                time(|| {
                    some.iter()
                        .filter(|&&id| world.set_tracked(id, false) && world.set_tracked(id, true))
                        .count()
                }),
                2 * n,
            ),
            {
                let events = world.subscribe();
                let change = |world: &mut Registry| some.iter().for_each(|&id| world[id].advance());
                (
                    time_after(&mut world, change, |world| {
                        (flag.restore(world), events.drain().count())
                    }),
                    n,
                )
            },
        ]
    });
}

fn tree(names: [&str; 4], parent: fn(usize) -> usize) {
    rows(names, |size| {
        let build = || {
            let mut world = Registry::new();
            let mut ids = vec![world.spawn(0u32)];
            (1..size).for_each(|index| ids.push(world.spawn_child(ids[parent(index)], 0u32)));
            (world, ids[0])
        };
        let (mut world, root) = build();
        let flag = Snapshot::of(&world);
        let restore = |world: &mut Registry| flag.restore(world).unwrap();
        let times = [
            time(build),
            time(|| world.descendants(root).count()),
            time_after(&mut world, restore, |world| world.destroy(root)),
            time_after(&mut world, |world| _ = world.destroy(root), restore),
        ];
        times.map(|time| (time, size))
    });
}

/// A pool of `T`: a save and a restore with 1% changed, and a save with all changed.
fn shape<T: Object>(names: [&str; 3], limit: usize, new: fn(usize) -> T, change: fn(&mut T)) {
    rows(names, |size| {
        let mut pool: Pool<T> = (0..size.min(limit)).map(new).collect();
        let (ids, mut flag): (Vec<Id<T>>, _) = (pool.ids().collect(), Snapshot::new());
        let mut scatter = Scatter::new(ids.len());
        let mut some = |pool: &mut Pool<T>| {
            scatter.pick(1).iter().for_each(|&index| change(&mut pool[ids[index]]))
        };
        [
            (time_after(&mut pool, &mut some, |pool| flag.save(pool)), ids.len().div_ceil(100)),
            (time_after(&mut pool, &mut some, |pool| flag.restore(pool)), ids.len().div_ceil(100)),
            (
                time_after(
                    &mut pool,
                    |pool| pool.values_mut().for_each(|mut object| change(&mut object)),
                    |pool| flag.save(pool),
                ),
                ids.len(),
            ),
        ]
    });
}

#[derive(Clone, Copy)]
struct Foreign(f32);

#[derive(Checkpoint)]
struct Copied(Foreign);

#[derive(Checkpoint)]
struct Cloned(#[checkpoint(clone)] u64);

#[derive(Checkpoint)]
struct Numbered<const A: u8, const B: u8>(u32);

/// Spawns an object of the type numbered `kind`, out of 256.
fn spawn_numbered(world: &mut Registry, kind: usize) -> AnyId {
    macro_rules! table {
        ($($a:literal)*) => { table!(@ [$($a)*] $($a)*) };
        (@ $all:tt $($a:literal)*) => { [$(table!(@row $a $all)),*] };
        (@row $a:literal [$($b:literal)*]) => { [$(|world| world.spawn(Numbered::<$a, $b>(0)).into()),*] };
    }
    type Spawn = fn(&mut Registry) -> AnyId;
    const SPAWN: [[Spawn; 16]; 16] = table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    SPAWN[kind / 16 % 16][kind % 16](world)
}

fn whole_calls() {
    let names = [
        "The very first save",
        "Save, one object changed",
        "Restore, one object changed",
        "Save, 1% changed, cold cache",
        "Restore, 1% changed, cold cache",
        "Save beside 1,000 snapshots, 0.1% changed",
        "Restore any of those",
        "`History::record`, one object changed",
        "`History::rewind` by one",
        "Up to 256 types: save, 1% moved",
        "Up to 256 types: restore, 1% moved",
    ];
    rows(names, |size| {
        let first = median(|| {
            let (pool, _) = Pool::build(size);
            once(|| Snapshot::of(&pool))
        });
        let (scene, mut flag) = (&mut Scene::<Pool<Entity>>::new(size), Snapshot::new());
        let one = |scene: &mut Scene<Pool<Entity>>| scene.level[scene.ids[size / 2]].advance();
        let mut flood = vec![0u8; 96 << 20];
        let mut cold = |scene: &mut Scene<Pool<Entity>>| {
            scene.change(1);
            black_box(&mut flood)
                .iter_mut()
                .step_by(64)
                .for_each(|byte| *byte = byte.wrapping_add(1));
        };
        let [a, b, c, d] = [
            time_after(scene, one, |scene| flag.save(&scene.level)),
            time_after(scene, one, |scene| flag.restore(&mut scene.level)),
            time_after(scene, &mut cold, |scene| flag.save(&scene.level)),
            time_after(scene, &mut cold, |scene| flag.restore(&mut scene.level)),
        ];

        let (mut rng, mut many, mut next) = (fastrand::Rng::with_seed(7), Vec::new(), 0);
        let mut few = |scene: &mut Scene<Pool<Entity>>| {
            (0..size.div_ceil(1000))
                .for_each(|_| scene.level[scene.ids[rng.usize(..size)]].advance())
        };
        (0..1000).for_each(|_| many.push((few(scene), Snapshot::of(&scene.level)).1));
        let e =
            time_after(scene, &mut few, |scene| (many[next % 1000].save(&scene.level), next += 1));
        let f = time(|| many[rng.usize(..1000)].restore(&mut scene.level));
        drop(many);

        let mut history = History::with_capacity(1000);
        let g = time_after(scene, one, |scene| history.record(&scene.level));
        let h = median(|| {
            history.record((one(scene), &scene.level).1);
            once(|| history.rewind(&mut scene.level, 1))
        });

        let (mut world, mut flag) = (Registry::new(), Snapshot::new());
        let some = scattered(
            &(0..size).map(|kind| spawn_numbered(&mut world, kind)).collect::<Vec<_>>(),
            1,
        );
        let nudge = |world: &mut Registry| {
            some.iter().for_each(|&id| world.transform_mut(id).unwrap().position[0] += 1.0)
        };
        let i = time_after(&mut world, nudge, |world| flag.save(world));
        let j = time_after(&mut world, nudge, |world| flag.restore(world));
        [first, a, b, c, d, e, f, g, h, i, j].map(|time| (time, 1))
    });
}

pub fn run() {
    header(&["Per object", "100", "10k", "1M"]);
    pool();
    registry();
    tree(["One long chain: `spawn_child`", "`descendants`", "`destroy`", "restore"], |index| {
        index - 1
    });
    tree(["One parent of all: `spawn_child`", "`descendants`", "`destroy`", "restore"], |_| 0);
    println!();
    header(&["Per object changed", "100", "10k", "1M"]);
    shape(
        ["1 kB records (100k at most): save, 1%", "restore, 1%", "save, all"],
        100_000,
        |_| [0u32; 256],
        |cells| cells[9] += 1,
    );
    shape(
        ["Strings: save, 1%", "restore, 1%", "save, all"],
        usize::MAX,
        |index| "ab".repeat(index % 20 + 1),
        |text| if text.len() % 2 == 0 { text.push('c') } else { _ = text.pop() },
    );
    shape(
        ["A kept `Copy` field: save, 1%", "restore, 1%", "save, all"],
        usize::MAX,
        |_| Copied(Foreign(0.0)),
        |object| object.0.0 += 1.0,
    );
    shape(
        ["A `clone` field: save, 1%", "restore, 1%", "save, all"],
        usize::MAX,
        |_| Cloned(0),
        |object| object.0 += 1,
    );
    println!();
    header(&["Per call, on a `Pool` unless noted", "100", "10k", "1M"]);
    whole_calls();
    println!();
}
