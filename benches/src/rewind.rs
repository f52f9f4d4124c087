//! Histories.

use checkpoint_core::{History, Pool, Snapshot};
use fastrand::Rng;

use crate::entity::{Entity, Scene, TRACKED};
use crate::harness::{duration, header, median, memcpy, once, ratio, row};
use crate::motion::{MOTIONS, Motion, ten_minutes};

type Level = Scene<Pool<Entity>>;

fn percentiles(mut samples: Vec<f64>) -> [f64; 2] {
    samples.sort_by(f64::total_cmp);
    [samples[samples.len() / 2], samples[samples.len() * 999 / 1000]]
}

fn seeks((name, motion): Motion) {
    let (mut scene, mut rng) = (Level::new(1000), Rng::with_seed(4));
    let mut history = ten_minutes(&mut scene, motion);
    let seeks = (0..300)
        .map(|_| once(|| history.seek(&mut scene.level, rng.usize(..history.len())).unwrap()));
    row([name.into()].into_iter().chain(percentiles(seeks.collect()).map(duration)));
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
    header(&["50 of 1,000 objects move", "Seek in ten minutes", "Worst of 300 seeks"]);
    MOTIONS.into_iter().for_each(seeks);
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
