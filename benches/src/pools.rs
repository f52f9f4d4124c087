//! Pools and registries, by how much changed.

use checkpoint_core::{Pool, Registry, Snapshot};

use crate::entity::{Entity, Level, Scene, array};
use crate::harness::{count, duration, each_size, header, memcpy, ratio, row, time_after};
use crate::vectors;

fn speed<L: Level, const N: usize>() {
    let size = N;
    let (copy, vector) =
        (memcpy(size * L::TRACKED), vectors::ours(&mut array::<N>(), vectors::play_array));
    let mut cells =
        [0, 1].map(|work| vec![L::NAME.into(), count(size), ["save", "restore"][work].into()]);
    for percent in [1, 10, 100] {
        let (scene, mut flag) = (&mut Scene::<L>::new(size), Snapshot::new());
        let _start = scene.pin();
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
