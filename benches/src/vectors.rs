//! Entities side by side, against every other way to save one.

use bevy_reflect::PartialReflect;
use bytemuck::{Pod, Zeroable};
use checkpoint_core::{Checkpoint, Snapshot};
use rkyv::rancor::Panic;
use rkyv::ser::allocator::Arena;
use rkyv::util::AlignedVec;

use crate::entity::{Entity, TRACKED, array, entities, play};
use crate::harness::{
    count, duration, each_size, header, median, memcpy, once, ratio, row, timed, typical,
};

/// The nanoseconds of a save and of a restore.
pub type Times = [f64; 2];

/// Times both on `state`, which plays a frame before each.
pub fn both<T: ?Sized, S>(
    state: &mut T,
    play: fn(&mut T),
    mut saved: S,
    save: impl Fn(&mut S, &T) -> f64,
    restore: impl Fn(&mut S, &mut T) -> f64,
) -> Times {
    let mut restores = Vec::new();
    let save = median(|| {
        play(state);
        let time = save(&mut saved, state);
        play(state);
        restores.push(restore(&mut saved, state));
        time
    });
    [save, typical(&mut restores)]
}

pub fn play_array<const N: usize>(level: &mut Box<[Entity; N]>) {
    play(&mut level[..]);
}

pub fn ours<T: Checkpoint>(state: &mut T, play: fn(&mut T)) -> Times {
    both(
        state,
        play,
        Snapshot::new(),
        |flag, state| once(|| flag.save(state)),
        |flag, state| once(|| flag.restore(state).unwrap()),
    )
}

/// Writes `$value` into `$buffer`, reusing it and `$arena`.
macro_rules! rkyv_save {
    ($value:expr, $buffer:expr, $arena:expr) => {{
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

#[expect(clippy::ptr_arg, reason = "the peers save a `Vec`")]
fn play_vec(level: &mut Vec<Entity>) {
    play(level);
}

/// The archive is validated outside the timing, as if it were trusted.
fn rkyv(level: &mut Vec<Entity>) -> Times {
    let saved = (AlignedVec::<16>::new(), Arena::new());
    both(
        level,
        play_vec,
        saved,
        |(buffer, arena), level| once(|| rkyv_save!(level, *buffer, arena)),
        |(buffer, _), level| {
            let archive = rkyv::access::<rkyv::Archived<Vec<Entity>>, Panic>(buffer).unwrap();
            once(|| {
                for (entity, saved) in level.iter_mut().zip(archive.iter()) {
                    entity.assign(
                        &rkyv::api::low::deserialize::<Entity, Panic>(saved).unwrap().tagged(),
                    );
                }
            })
        },
    )
}

/// Its buffers are warm, and its in-place restore goes through a `Vec` whose freeing is not timed.
fn bitcode(level: &mut Vec<Entity>) -> Times {
    let saved = (bitcode::Buffer::new(), bitcode::Buffer::new(), Vec::new());
    both(
        level,
        play_vec,
        saved,
        |(encoder, _, bytes), level| {
            let (time, encoded) = timed(|| encoder.encode(level));
            encoded.clone_into(bytes);
            time
        },
        |(_, decoder, bytes), level| {
            once(|| {
                let saved: Vec<Entity> = decoder.decode(bytes).unwrap();
                level
                    .iter_mut()
                    .zip(&saved)
                    .for_each(|(entity, saved)| entity.assign(&saved.tagged()));
                saved
            })
        },
    )
}

fn by_hand(level: &mut Vec<Entity>) -> Times {
    let save = |saved: &mut Vec<_>, level: &Vec<Entity>| {
        saved.clear();
        once(|| saved.extend(level.iter().map(Entity::tagged)))
    };
    both(level, play_vec, Vec::new(), save, |saved, level| {
        once(|| level.iter_mut().zip(saved).for_each(|(entity, saved)| entity.assign(saved)))
    })
}

fn reflection(level: &mut Vec<Entity>) -> Times {
    let saved = level.to_dynamic().unwrap();
    both(
        level,
        play_vec,
        saved,
        |saved, level| once(|| *saved = level.to_dynamic().unwrap()),
        |saved, level| once(|| level.apply(&**saved)),
    )
}

pub fn clone<T: Clone>(state: &mut T, play: fn(&mut T)) -> Times {
    let saved = state.clone();
    both(
        state,
        play,
        saved,
        |saved, state| once(|| *saved = state.clone()),
        |saved, state| once(|| *state = saved.clone()),
    )
}

pub fn clone_from<T: Clone>(state: &mut T, play: fn(&mut T)) -> Times {
    let saved = state.clone();
    both(
        state,
        play,
        saved,
        |saved, state| once(|| saved.clone_from(state)),
        |saved, state| once(|| state.clone_from(saved)),
    )
}

#[derive(Checkpoint, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Particle([f32; 3], [f32; 3], f32, u32);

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
    let (own, copy) = (ours(&mut array::<N>(), play_array), memcpy(size * TRACKED));
    let peers = [
        rkyv(level),
        bitcode(level),
        by_hand(level),
        reflection(level),
        clone(level, play_vec),
        clone_from(level, play_vec),
        [copy; 2],
    ];
    // `clone_from` is a memcpy here, and goes to and fro between its buffers as ours does.
    let particles = &mut vec![Particle([1.0; 3], [2.0; 3], 3.0, 4); size];
    let (pod, pod_copy) = (ours(particles, |_| {}), clone_from(particles, |_| {}));
    for (index, work) in ["save", "restore"].into_iter().enumerate() {
        let peers = peers.iter().map(|peer| ratio(peer[index], own[index]));
        row([count(size), work.into(), duration(own[index])]
            .into_iter()
            .chain(peers)
            .chain([ratio(pod_copy[index], pod[index])]));
    }
}
