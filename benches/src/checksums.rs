//! Checksums, against a copy of the same tagged bytes.

use checkpoint_core::{Pool, Portable, Registry, Snapshot, inspect};

use crate::entity::{self, Entity, Level, Scene};
use crate::harness::{count, duration, each_size, header, memcpy, ratio, row, time};

pub fn run() {
    header(&["State", "Objects", "memcpy", "`Snapshot::checksum`", "", "`checksum(&state)`", ""]);
    each_size!(array);
    each_size!(level, Pool<Entity>);
    each_size!(level, Registry);
}

fn array<const N: usize>() {
    measure("array", N, entity::TRACKED, &entity::array::<N>());
}

fn level<L: Level + Portable, const N: usize>() {
    measure(L::NAME, N, L::TRACKED, &Scene::<L>::new(N).level);
}

fn measure<T: Portable>(name: &str, objects: usize, tracked: usize, state: &T) {
    let (flag, copy) = (Snapshot::of(state), memcpy(objects * tracked));
    let times =
        [time(|| flag.checksum(state).unwrap()), time(|| inspect::checksum(state).unwrap())];
    let cells = times.into_iter().flat_map(|nanos| [duration(nanos), ratio(nanos, copy)]);
    row([name.into(), count(objects), duration(copy)].into_iter().chain(cells));
}
