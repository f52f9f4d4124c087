//! What stops the targets that are missed: each beside the least that code written by hand can do.

use std::any::Any;
use std::hint::black_box;

use checkpoint_core::{Checkpoint, Pool, Registry, Snapshot};
use slotmap::SlotMap;

use crate::entity::{Entity, Level, Scatter, Scene, TRACKED, entities};
use crate::harness::{SIZES, count, duration, header, memcpy, ratio, row, time, time_after};

pub fn run() {
    header(&["Work", "Objects", "The target allows", "By hand", "Ours", "Ours, over by hand"]);
    for percent in [1, 10] {
        SIZES.into_iter().for_each(|size| scattered(size, percent));
    }
    SIZES.into_iter().for_each(look_ups);
    no_enums::<1_000>();
    no_enums::<100_000>();
    println!();
}

fn report(work: &str, objects: usize, [allowed, by_hand, ours]: [f64; 3]) {
    let times = [allowed, by_hand, ours].map(duration);
    row([work.into(), count(objects)].into_iter().chain(times).chain([ratio(ours, by_hand)]));
}

/// By hand, the changed objects are known and sorted, and their enums are moved as raw memory.
fn scattered(size: usize, percent: usize) {
    let (level, mut scatter) = (entities(size), Scatter::new(size));
    let saved: Vec<_> = level.iter().map(Entity::tagged).collect();
    let by_hand = time_after(
        &mut (level, saved, Vec::new()),
        |(level, _, changed)| {
            scatter.pick(percent).clone_into(changed);
            changed.iter().for_each(|&index| level[index].advance());
            changed.sort_unstable();
        },
        |(level, saved, changed)| changed.iter().for_each(|&at| saved[at] = level[at].tagged()),
    );
    let (scene, mut flag) = (&mut Scene::<Pool<Entity>>::new(size), Snapshot::new());
    let ours = time_after(scene, |scene| scene.change(percent), |scene| flag.save(&scene.level));
    let allowed = memcpy(size * TRACKED) / if percent == 1 { 5.0 } else { 1.0 };
    report(&format!("Save a scattered {percent}%"), size, [allowed, by_hand, ours]);
}

/// By hand is a slotmap for each type, behind the `dyn Any` that safe code needs to hold any type.
fn look_ups(size: usize) {
    let (mut slots, order) = (SlotMap::new(), Scatter::new(size).pick(50).to_vec());
    let keys: Vec<_> = entities(size).into_iter().map(|entity| slots.insert(entity)).collect();
    let keys: Vec<_> = order.iter().map(|&index| (0, keys[index])).collect();
    let plain = time(|| keys.iter().for_each(|&(_, key)| slots[key].advance()));
    let mut kinds: Vec<Box<dyn Any>> = black_box(vec![Box::new(slots)]);
    let by_hand = time(|| {
        for &(kind, key) in &keys {
            kinds[kind].downcast_mut::<SlotMap<_, Entity>>().unwrap()[key].advance();
        }
    });
    let (mut world, ids) = Registry::build(size);
    let ids: Vec<_> = order.iter().map(|&index| ids[index]).collect();
    let ours = time(|| ids.iter().for_each(|&id| world.get_mut(id).unwrap().advance()));
    let times = [1.35 * plain, by_hand, ours].map(|all| all / order.len() as f64);
    report("One `Registry::get_mut`", size, times);
}

/// The entity, with numbers of the same size in place of its enum and its `Option`.
#[derive(Checkpoint, Clone, Default)]
#[checkpoint(all)]
struct Numbers {
    motion: [f32; 10],
    #[checkpoint(skip)]
    _assets: [u64; 6],
    words: [u32; 6],
    alive: bool,
    frame: u16,
    bytes: [u8; 3],
}

fn no_enums<const N: usize>() {
    let level: Box<[_; N]> = vec![Numbers::default(); N].try_into().ok().unwrap();
    let (mut saved, mut flag) = (vec![<(_, _, _, _, _)>::default(); N], Snapshot::new());
    let by_hand = time(|| {
        for (saved, it) in black_box(&mut saved).iter_mut().zip(black_box(&level).iter()) {
            (saved.0, saved.1, saved.2, saved.3, saved.4) =
                (it.motion, it.words, it.alive, it.frame, it.bytes);
        }
    });
    let ours = time(|| flag.save(black_box(&level)));
    report("Save an array with no enums", N, [1.1 * by_hand, by_hand, ours]);
}
