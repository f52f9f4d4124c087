//! The calls that a game makes every frame, for a run with no optimisation.

use checkpoint_core::{History, Pool, Snapshot};

use crate::entity::{Entity, Scene, array, entities};
use crate::families::{Flat, build, play_list};
use crate::harness::{duration, header, row, time, time_after};
use crate::vectors::{clone_from, ours};

const SIZE: usize = 10_000;

pub fn run() {
    let (scene, mut flag) = (&mut Scene::<Pool<Entity>>::new(SIZE), Snapshot::new());
    let (mut history, mut plain, mut buffer) =
        (History::with_capacity(100), entities(SIZE), bitcode::Buffer::new());
    let ([save, restore], [cloned, _]) =
        (ours(&mut array::<SIZE>(), |_| {}), clone_from(&mut plain, |_| {}));
    let change = |scene: &mut Scene<_>| scene.change(1);
    let flat = || build::<Vec<Flat>, Flat>(SIZE);
    let [flat, flat_cloned] = [ours(&mut flat(), play_list), clone_from(&mut flat(), play_list)]
        .map(|times| times.iter().sum());
    let rows = [
        ("Save and restore a `Vec` of flat `Copy` entities", flat),
        ("`clone_from` of the same, both ways", flat_cloned),
        ("Save an array of entities with untagged fields", save),
        ("Restore it", restore),
        ("`clone_from` of the same", cloned),
        ("bitcode, encoding the same", time(|| buffer.encode(&plain).len())),
        ("Save a `Pool`, 1% changed", time_after(scene, change, |scene| flag.save(&scene.level))),
        ("Restore it", time_after(scene, change, |scene| flag.restore(&mut scene.level))),
        ("Record it", time_after(scene, change, |scene| history.record(&scene.level))),
        (
            "`values_mut`, writing all",
            time(|| scene.level.values_mut().for_each(|mut entity| entity.advance())),
        ),
        ("The same loop over a `Vec`", time(|| plain.iter_mut().for_each(Entity::advance))),
    ];
    header(&["10k objects, debug build", "Time"]);
    rows.into_iter().for_each(|(work, time)| row([work.into(), duration(time)]));
    println!();
}
