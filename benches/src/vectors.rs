//! Entities side by side, against every other way to save one.

use bevy_reflect::PartialReflect;
use bytemuck::{Pod, Zeroable};
use checkpoint_core::{Checkpoint, Snapshot};
use rkyv::rancor::Panic;
use rkyv::ser::allocator::Arena;
use rkyv::util::AlignedVec;

use crate::entity::{Entity, TRACKED, array, entities};
use crate::harness::{count, duration, each_size, header, memcpy, ratio, row, time};

/// The nanoseconds of a save and of a restore.
pub type Times = [f64; 2];

pub fn ours<T: Checkpoint>(state: &mut T) -> Times {
    let mut flag = Snapshot::new();
    [time(|| flag.save(state)), time(|| flag.restore(state).unwrap())]
}

/// Writes `$value` into `$buffer`, reusing it and `$arena`.
macro_rules! rkyv_save {
    ($value:expr, $buffer:ident, $arena:ident) => {{
        $buffer.clear();
        rkyv::api::high::to_bytes_in_with_alloc::<_, _, Panic>(
            $value,
            &mut $buffer,
            $arena.acquire(),
        )
        .map(drop)
        .unwrap()
    }};
}
pub(crate) use rkyv_save;

/// The archive is validated outside the timing, as if it were trusted.
fn rkyv(level: &mut Vec<Entity>) -> Times {
    let (mut buffer, mut arena) = (AlignedVec::<16>::new(), Arena::new());
    let save = time(|| rkyv_save!(&*level, buffer, arena));
    let archive = rkyv::access::<rkyv::Archived<Vec<Entity>>, Panic>(&buffer).unwrap();
    let restore = time(|| {
        for (entity, saved) in level.iter_mut().zip(archive.iter()) {
            entity.assign(&rkyv::api::low::deserialize::<Entity, Panic>(saved).unwrap().tagged());
        }
    });
    [save, restore]
}

fn bitcode(level: &mut Vec<Entity>) -> Times {
    let (mut encoder, mut decoder) = (bitcode::Buffer::new(), bitcode::Buffer::new());
    let save = time(|| encoder.encode(level).len());
    let bytes = encoder.encode(level);
    let restore = time(|| {
        let saved: Vec<Entity> = decoder.decode(bytes).unwrap();
        level.iter_mut().zip(&saved).for_each(|(entity, saved)| entity.assign(&saved.tagged()));
    });
    [save, restore]
}

fn by_hand(level: &mut [Entity]) -> Times {
    let mut saved = Vec::new();
    let save = time(|| {
        saved.clear();
        saved.extend(level.iter().map(Entity::tagged));
    });
    [save, time(|| level.iter_mut().zip(&saved).for_each(|(entity, saved)| entity.assign(saved)))]
}

fn reflection(level: &mut Vec<Entity>) -> Times {
    let mut saved = level.to_dynamic().unwrap();
    [time(|| saved = level.to_dynamic().unwrap()), time(|| level.apply(&*saved))]
}

pub fn clone<T: Clone>(state: &mut T) -> Times {
    let mut saved = state.clone();
    [time(|| saved = state.clone()), time(|| *state = saved.clone())]
}

pub fn clone_from<T: Clone>(state: &mut T) -> Times {
    let mut saved = state.clone();
    [time(|| saved.clone_from(state)), time(|| state.clone_from(&saved))]
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Particle([f32; 8]);

#[derive(Checkpoint)]
struct Particles(Vec<Particle>);

pub fn run() {
    header(&[
        "Objects",
        "Work",
        "Ours",
        "rkyv",
        "bitcode",
        "By hand",
        "bevy_reflect",
        "`Clone`",
        "`clone_from`",
        "memcpy",
        "`Pod`: memcpy",
    ]);
    each_size!(compare);
    println!();
}

fn compare<const N: usize>() {
    let size = N;
    let level = &mut entities(size);
    let (own, copy) = (ours(&mut array::<N>()), memcpy(size * TRACKED));
    let peers = [
        rkyv(level),
        bitcode(level),
        by_hand(level),
        reflection(level),
        clone(level),
        clone_from(level),
        [copy; 2],
    ];
    let pod = ours(&mut Particles(vec![Particle([1.0; 8]); size]));
    let pod_copy = memcpy(size * size_of::<Particle>());
    for (index, work) in ["save", "restore"].into_iter().enumerate() {
        let peers = peers.iter().map(|peer| ratio(peer[index], own[index]));
        row([count(size), work.into(), duration(own[index])]
            .into_iter()
            .chain(peers)
            .chain([ratio(pod_copy, pod[index])]));
    }
}
