//! One rollback: restore seven frames back, then play and save eight.

use checkpoint_core::{Checkpoint, Pool, Snapshot};

use crate::entity::{Entity, Scatter, Scene, array, entities};
use crate::families::{Flat, build};
use crate::harness::{count, duration, each_size, header, median, once, ratio, row};

/// Times the saves and the restore alone. `change` plays one frame.
fn rollback<G, S>(
    game: &mut G,
    mut ring: [S; 9],
    mut change: impl FnMut(&mut G),
    save: impl Fn(&mut S, &G),
    restore: impl Fn(&S, &mut G),
) -> f64 {
    ring.iter_mut().for_each(|slot| save(slot, game));
    let mut latest = 8;
    let mut sample = || {
        let mut time = once(|| restore(&ring[(latest - 7) % 9], game));
        latest += 1;
        for frame in latest - 7..=latest {
            change(game);
            time += once(|| save(&mut ring[frame % 9], game));
        }
        time
    };
    (0..9).for_each(|_| _ = sample());
    median(sample)
}

fn ring<T: Checkpoint>() -> [Snapshot<T>; 9] {
    [(); 9].map(|()| Snapshot::new())
}

pub fn run() {
    header(&[
        "Objects",
        "Changed a frame",
        "`Pool`",
        "Ring of packed copies",
        "Ring of `clone_from`",
        "A `Vec` of flat entities, against its own ring",
    ]);
    each_size!(compare);
    println!();
}

fn compare<const N: usize>() {
    let size = N;
    for percent in [1, 10, 25, 100] {
        let own = rollback(
            &mut Scene::<Pool<Entity>>::new(size),
            ring(),
            |scene| scene.change(percent),
            |slot, scene| slot.save(&scene.level),
            |slot, scene| slot.restore(&mut scene.level).unwrap(),
        );
        let (level, mut scatter) = (&mut array::<N>(), Scatter::new(size));
        let mut change = |level: &mut [Entity]| {
            scatter.pick(percent).iter().for_each(|&index| level[index].advance())
        };
        let packed = rollback(
            level,
            ring(),
            |level| change(&mut level[..]),
            Snapshot::save,
            |slot, level| slot.restore(level).unwrap(),
        );
        let cloned = rollback(
            &mut entities(size),
            Default::default(),
            |level| change(level),
            Vec::clone_from,
            |slot, level| level.clone_from(slot),
        );
        let flat = || build::<Vec<Flat>, Flat>(size);
        let mut change = |level: &mut Vec<Flat>| {
            scatter.pick(percent).iter().for_each(|&index| level[index].hp ^= 1)
        };
        let flat_own = rollback(&mut flat(), ring(), &mut change, Snapshot::save, |slot, level| {
            slot.restore(level).unwrap()
        });
        let flat_cloned =
            rollback(&mut flat(), Default::default(), change, Vec::clone_from, |slot, level| {
                level.clone_from(slot)
            });
        row([
            count(size),
            format!("{percent}%"),
            duration(own),
            ratio(packed, own),
            ratio(cloned, own),
            ratio(flat_cloned, flat_own),
        ]);
    }
}
