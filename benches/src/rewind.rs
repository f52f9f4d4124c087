//! Histories.

use checkpoint_core::{History, Pool, Snapshot};
use fastrand::Rng;

use crate::entity::{Entity, Scene, TRACKED};
use crate::harness::{duration, header, median, memcpy, once, ratio, row};

type Level = Scene<Pool<Entity>>;

const MINUTE: usize = 3600;

fn percentiles(mut samples: Vec<f64>) -> [f64; 2] {
    samples.sort_by(f64::total_cmp);
    [samples[samples.len() / 2], samples[samples.len() * 999 / 1000]]
}

/// Records ten minutes of 1,000 objects, every twentieth moving by `motion`.
fn ten_minutes(name: &str, mut motion: impl FnMut(&mut Entity)) {
    let (mut scene, mut history, mut rng) =
        (Level::new(1000), History::with_capacity(usize::MAX), Rng::with_seed(4));
    let held = allocation_counter::measure(|| {
        for _ in 0..10 * MINUTE {
            scene.ids.iter().step_by(20).for_each(|&id| motion(&mut scene.level[id]));
            history.record(&scene.level);
        }
    });
    let seeks = (0..300)
        .map(|_| once(|| history.seek(&mut scene.level, rng.usize(..10 * MINUTE)).unwrap()));
    let [typical, worst] = percentiles(seeks.collect());
    row([
        name.into(),
        format!("{:.2} MB", held.bytes_current as f64 / 1e7),
        duration(typical),
        duration(worst),
    ]);
}

/// Times recording and stepping back through 10,000 objects, with `change` between frames.
fn frames(name: &str, mut change: impl FnMut(&mut Level)) {
    let (mut scene, mut history, copy) =
        (Level::new(10_000), History::with_capacity(20_000), memcpy(10_000 * TRACKED));
    let records = (0..30_000).map(|_| {
        change(&mut scene);
        once(|| history.record(&scene.level))
    });
    let records = percentiles(records.collect());
    let steps = percentiles(
        (1..20_000).map(|_| once(|| history.rewind(&mut scene.level, 1).unwrap())).collect(),
    );
    for (work, [typical, worst]) in [("record", records), ("step back", steps)] {
        row([
            name.into(),
            work.into(),
            duration(typical),
            ratio(copy, typical),
            ratio(worst, typical),
        ]);
    }
}

pub fn run() {
    header(&[
        "50 of 1,000 objects move",
        "Memory a minute",
        "Seek in ten minutes",
        "Worst of 300 seeks",
    ]);
    ten_minutes("in straight lines, bouncing", |entity| {
        entity.advance();
        for (position, velocity) in entity.position.iter().zip(&mut entity.velocity) {
            *velocity = if (0.0..1000.0).contains(position) {
                *velocity
            } else {
                velocity.copysign(-position)
            };
        }
    });
    ten_minutes("in circles", |entity| {
        entity.cooldown += 0.01;
        entity.position[0] += entity.cooldown.cos() / 20.0;
        entity.position[1] += entity.cooldown.sin() / 20.0;
    });
    let mut rng = Rng::with_seed(5);
    ten_minutes("at random", |entity| {
        entity.position[..2].iter_mut().for_each(|part| *part += 2.0 * rng.f32() - 1.0)
    });

    println!();
    header(&[
        "1% of 10k objects change",
        "Work",
        "Median",
        "memcpy",
        "99.9th percentile, over the median",
    ]);
    frames("the same each frame", |scene| {
        scene.ids.iter().step_by(100).for_each(|&id| scene.level[id].advance())
    });
    frames("others each frame", |scene| scene.change(1));

    println!();
    header(&["Restore a pinned snapshot of 10k objects after", "Time", "Over memcpy"]);
    let (mut scene, mut history, copy) =
        (Level::new(10_000), History::with_capacity(100_000), memcpy(10_000 * TRACKED));
    let pinned = Snapshot::of(&scene.level);
    for _ in 0..100_000 {
        scene.change(1);
        history.record(&scene.level);
    }
    let restore = median(|| {
        history.rewind(&mut scene.level, 0).unwrap();
        once(|| pinned.restore(&mut scene.level).unwrap())
    });
    row(["100k recorded frames".into(), duration(restore), ratio(restore, copy)]);
    drop(history);
    let snapshots: Vec<_> =
        (0..5_000).map(|_| (scene.change(1), Snapshot::of(&scene.level)).1).collect();
    let restore = median(|| {
        snapshots[4_999].restore(&mut scene.level).unwrap();
        once(|| pinned.restore(&mut scene.level).unwrap())
    });
    row(["5k snapshots, all kept".into(), duration(restore), ratio(restore, copy)]);
    println!();
}

/// A million frames under a budget, with churn, bursts and rewinds.
pub fn soak() {
    const BUDGET: usize = 4_000_000;
    header(&["Frames", "Mean record", "Frames held", "Most `bytes()`", "Heap held, level and all"]);
    let (mut scene, mut history, mut rng) =
        (Level::new(1000), History::with_budget(BUDGET), Rng::with_seed(6));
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
