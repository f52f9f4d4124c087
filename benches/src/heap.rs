//! Prints the tables on memory. They have a program of their own, because counting allocations
//! would slow every peer that allocates.

#![allow(dead_code, unused_imports, reason = "the shared modules also serve the other program")]

mod entity;
mod harness;
mod motion;

use checkpoint_core::{History, Pool, Registry, Snapshot};
use fastrand::Rng;

use self::entity::{Entity, Level, Scene, TRACKED, array};
use self::harness::{SIZES, count, duration, each_size, header, once, row, section};
use self::motion::{MOTIONS, ten_minutes};

fn main() {
    section("memory", memory);
    section("rewind-memory", rewind);
    section("soak", soak);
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
    let mut round = || {
        for percent in [1, 10, 100] {
            scene.change(percent);
            flag.save(&scene.level);
            scene.change(percent);
            flag.restore(&mut scene.level).unwrap();
        }
    };
    round();
    let warm = allocation_counter::measure(round);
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

fn memory() {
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

fn rewind() {
    header(&["50 of 1,000 objects move", "Memory a minute"]);
    for (name, motion) in MOTIONS {
        let (mut scene, mut history) = (Scene::new(1000), None);
        let bytes = held(|| history = Some(ten_minutes(&mut scene, motion)));
        row([name.into(), format!("{:.2} MB", bytes / 1e7)]);
    }
    println!();
}

/// A million frames under a budget, with churn, bursts and rewinds.
fn soak() {
    const BUDGET: usize = 4_000_000;
    header(&["Frames", "Mean record", "Frames held", "Most `bytes()`", "Heap held, level and all"]);
    let (mut scene, mut history, mut rng) =
        (Scene::<Pool<Entity>>::new(1000), History::with_budget(BUDGET), Rng::with_seed(6));
    let mut heap = 0;
    for quarter in 1..=4 {
        let (mut total, mut most) = (0.0, 0);
        heap += allocation_counter::measure(|| {
            for frame in 0..250_000 {
                let burst = frame % 20_000 < 20;
                scene.change(if burst { 100 } else { 1 });
                let sparks: Vec<_> = (0..if burst { 500 } else { 1 })
                    .map(|_| scene.level.spawn(Entity::random(&mut rng)))
                    .collect();
                total += once(|| history.record(&scene.level));
                most = most.max(history.bytes());
                if frame % 5_000 == 4_999 {
                    history.rewind(&mut scene.level, 100).unwrap();
                }
                let left: Vec<_> = scene.level.ids().skip(1000).take(sparks.len()).collect();
                left.into_iter().for_each(|spark| _ = scene.level.destroy(spark));
            }
        })
        .bytes_current;
        assert!(most <= BUDGET);
        let megabytes = |bytes: f64| format!("{:.2} MB", bytes / 1e6);
        row([
            format!("to {}k", 250 * quarter),
            duration(total / 250e3),
            history.len().to_string(),
            megabytes(most as f64),
            megabytes(heap as f64),
        ]);
    }
    println!();
}
