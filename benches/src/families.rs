//! Each family of field types, small and large, with data that changes between every save and restore.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use rkyv::rancor::Panic;
use rkyv::ser::allocator::Arena;
use rkyv::util::AlignedVec;

use crate::entity::{Ai, peers};
use crate::harness::{count, duration, header, once, ratio, row, timed};
use crate::vectors::{Times, both, clone_from, ours, rkyv_save};

/// Has no `Checkpoint` and no `Pod`, like a math library's vector.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
    bitcode::Encode,
    bitcode::Decode,
)]
pub struct Foreign(f32, f32);

peers! {
    #[derive(Copy)]
    #[checkpoint(all)]
    pub struct Flat { position: [f32; 3], velocity: [f32; 3], pub hp: i32, alive: bool, ai: Ai, leader: Option<u32> }

    #[derive(Copy)]
    #[checkpoint(all)]
    pub struct Mover { position: Foreign, velocity: Foreign, hp: u32 }

    #[checkpoint(all)]
    pub struct Talker { #[checkpoint(clone)] line: String, mood: u32 }

    pub enum Order { Wait, Say(String), Walk(Vec<u16>), Hit { target: u32, damage: f32 } }
}

pub fn word(rng: &mut Rng) -> String {
    (0..rng.usize(4..24)).map(|_| rng.lowercase()).collect()
}

/// What a family's containers are made of.
pub trait Element: Sized {
    fn random(rng: &mut Rng) -> Self;
}

macro_rules! elements {
    ($($ty:ty = |$rng:ident| $new:expr;)*) => {$(
        impl Element for $ty {
            fn random($rng: &mut Rng) -> Self {
                $new
            }
        }
    )*};
}

elements! {
    Flat = |rng| Flat { position: [rng.f32(); 3], velocity: [rng.f32(); 3], hp: 9, alive: true, ai: Ai::random(rng), leader: None };
    Ai = |rng| Ai::random(rng);
    Mover = |rng| Mover { position: Foreign(rng.f32(), 1.0), velocity: Foreign(2.0, rng.f32()), hp: rng.u32(..) };
    String = |rng| word(rng);
    Vec<u32> = |rng| (0..rng.usize(..12)).map(|_| rng.u32(..)).collect();
    Talker = |rng| Talker { line: word(rng), mood: rng.u32(..) };
    Order = |rng| match rng.u8(..4) {
        0 => Order::Wait,
        1 => Order::Say(word(rng)),
        2 => Order::Walk(vec![3; rng.usize(..8)]),
        _ => Order::Hit { target: rng.u32(..), damage: rng.f32() },
    };
    (u32, [f32; 2]) = |rng| (rng.u32(..), [rng.f32(); 2]);
    (String, u32) = |rng| (word(rng), rng.u32(..));
}

pub fn build<C: FromIterator<E>, E: Element>(size: usize) -> C {
    let rng = &mut Rng::with_seed(3);
    (0..size).map(|_| E::random(rng)).collect()
}

/// Replaces one element in a hundred, and drops the last or adds one.
pub fn play_list<E: Element>(list: &mut Vec<E>) {
    let rng = &mut Rng::new();
    for _ in 0..list.len().div_ceil(100) {
        let index = rng.usize(..list.len());
        list[index] = E::random(rng);
    }
    if list.len() % 3 == 1 { list.truncate(list.len() - 1) } else { list.push(E::random(rng)) }
}

/// Replaces one key.
macro_rules! play_map {
    ($entry:ty) => {
        |map| {
            let rng = &mut Rng::new();
            let old = map.keys().nth(rng.usize(..50)).cloned().unwrap();
            map.remove(&old);
            map.extend([<$entry>::random(rng)]);
        }
    };
}

/// The serializers build the value anew, as they must, and drop the old one.
macro_rules! families {
    ($($name:literal: $ty:ty, $element:ty, $play:expr;)*) => {$(
        for size in [100, 10_000, 1_000_000] {
            let play: fn(&mut $ty) = $play;
            let new = || build::<$ty, $element>(size);
            let total = |times: Times| times.iter().sum::<f64>();
            let own = total(ours(&mut new(), play));
            let rkyv = both(
                &mut new(),
                play,
                (AlignedVec::<16>::new(), Arena::new()),
                |(buffer, arena), state| once(|| rkyv_save!(state, *buffer, arena)),
                |(buffer, _), state| {
                    let archive = rkyv::access::<rkyv::Archived<$ty>, Panic>(buffer).unwrap();
                    once(|| *state = rkyv::deserialize::<$ty, Panic>(archive).unwrap())
                },
            );
            let bitcode = both(
                &mut new(),
                play,
                (bitcode::Buffer::new(), bitcode::Buffer::new(), Vec::new()),
                |(encoder, _, bytes), state| {
let (time, encoded) = timed(|| encoder.encode(state));
encoded.clone_into(bytes);
time
},
                |(_, decoder, bytes), state| once(|| *state = decoder.decode(bytes).unwrap()),
            );
            let peers = [clone_from(&mut new(), play), bitcode, rkyv];
            let cells = [$name.into(), count(size), duration(own)].into_iter();
            row(cells.chain(peers.map(|peer| ratio(total(peer), own))));
        }
    )*};
}

pub fn run() {
    header(&["Family", "Elements", "Save + restore", "`clone_from`", "bitcode", "rkyv"]);
    families! {
        "Flat `Copy` entities": Vec<Flat>, Flat, play_list;
        "Plain enums": Vec<Ai>, Ai, play_list;
        "Foreign `Copy` fields": Vec<Mover>, Mover, play_list;
        "Strings": Vec<String>, String, play_list;
        "Nested `Vec`s": Vec<Vec<u32>>, Vec<u32>, play_list;
        "Enums with heap data": Vec<Order>, Order, play_list;
        "`clone` fields": Vec<Talker>, Talker, play_list;
        "`HashMap` of numbers": HashMap<u32, [f32; 2]>, (u32, [f32; 2]), play_map!((u32, [f32; 2]));
        "`HashMap` by `String`": HashMap<String, u32>, (String, u32), play_map!((String, u32));
        "`BTreeMap`": BTreeMap<u32, [f32; 2]>, (u32, [f32; 2]), play_map!((u32, [f32; 2]));
    }
    println!();
}
