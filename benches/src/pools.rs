//! Pools and registries, by how much changed.

use checkpoint_core::{Pool, Registry, Snapshot};

use crate::entity::{Entity, Level, Scene, TRACKED, array};
use crate::harness::{SIZES, count, duration, each_size, header, memcpy, ratio, row, time_after};
use crate::vectors;

fn speed<L: Level, const N: usize>() {
    let size = N;
    let (copy, vector) =
        (memcpy(size * L::TRACKED), vectors::ours(&mut array::<N>(), vectors::shuffle));
    let mut cells =
        [0, 1].map(|work| vec![L::NAME.into(), count(size), ["save", "restore"][work].into()]);
    for percent in [1, 10, 100] {
        let (scene, mut flag) = (&mut Scene::<L>::new(size), Snapshot::new());
        let save =
            time_after(scene, |scene| scene.change(percent), |scene| flag.save(&scene.level));
        let restore = time_after(
            scene,
            |scene| scene.change(percent),
            |scene| flag.restore(&mut scene.level).unwrap(),
        );
        for (work, time) in [save, restore].into_iter().enumerate() {
            cells[work].push(duration(time));
            cells[work].push(if percent < 100 {
                ratio(copy, time)
            } else {
                ratio(vector[work], time)
            });
        }
    }
    cells.into_iter().for_each(row);
}

pub fn run() {
    header(&[
        "Collection",
        "Objects",
        "Work",
        "1% changed",
        "memcpy",
        "10% changed",
        "memcpy",
        "All changed",
        "Array",
    ]);
    each_size!(speed, Pool<Entity>);
    each_size!(speed, Registry);
    println!();
}

fn held(work: impl FnOnce()) -> f64 {
    allocation_counter::measure(work).bytes_current as f64
}

fn percent_over(bytes: f64, tracked: usize) -> String {
    format!("+{:.1}%", 100.0 * (bytes / tracked as f64 - 1.0))
}

fn footprint<L: Level>(size: usize) {
    let (mut scene, mut flag, mut further) =
        (Scene::<L>::new(size), Snapshot::new(), Vec::with_capacity(10));
    let first = held(|| flag.save(&scene.level));
    let warm = allocation_counter::measure(|| {
        for percent in [1, 10, 100] {
            scene.change(percent);
            flag.save(&scene.level);
            scene.change(percent);
            flag.restore(&mut scene.level).unwrap();
        }
    });
    let each = held(|| {
        for _ in 0..10 {
            scene.change(1);
            further.push(Snapshot::of(&scene.level));
        }
    });
    let share = format!("{:.1}%", 10.0 * each / (size * L::TRACKED) as f64);
    row([
        L::NAME.into(),
        count(size),
        percent_over(first, size * L::TRACKED),
        share,
        warm.count_total.to_string(),
    ]);
}

pub fn memory() {
    header(&[
        "Collection",
        "Objects",
        "One checkpoint, over the tracked bytes",
        "Each further one, 1% changed",
        "Allocations when warm",
    ]);
    each_size!(array_footprint);
    SIZES.into_iter().for_each(footprint::<Pool<Entity>>);
    SIZES.into_iter().for_each(footprint::<Registry>);
    println!();
}

fn array_footprint<const N: usize>() {
    let size = N;
    let (mut level, mut flag) = (array::<N>(), Snapshot::new());
    let first = held(|| flag.save(&level));
    let warm = allocation_counter::measure(|| {
        flag.save(&level);
        flag.restore(&mut level).unwrap();
    });
    row([
        "Array".into(),
        count(size),
        percent_over(first, size * TRACKED),
        "the same".into(),
        warm.count_total.to_string(),
    ]);
}
