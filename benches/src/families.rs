//! Each family of field types, small and large.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use rkyv::rancor::Panic;
use rkyv::ser::allocator::Arena;
use rkyv::util::AlignedVec;

use crate::entity::{Ai, Entity, peers};
use crate::harness::{count, duration, header, ratio, row, time};
use crate::vectors::{clone, clone_from, ours, rkyv_save};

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
    #[checkpoint(all)]
    pub struct Mover { position: Foreign, velocity: Foreign, hp: u32 }

    pub struct Path(Vec<Foreign>);

    #[checkpoint(all)]
    pub struct Talker { #[checkpoint(clone)] line: String, mood: u32 }

    pub enum Order { Wait, Say(String), Walk(Vec<u16>), Hit { target: u32, damage: f32 } }
}

pub fn word(rng: &mut Rng) -> String {
    (0..rng.usize(4..24)).map(|_| rng.lowercase()).collect()
}

macro_rules! families {
    ($($name:literal: $ty:ty = $wrap:expr, |$rng:ident| $element:expr;)*) => {$(
        for size in [100, 100_000] {
            let $rng = &mut Rng::with_seed(3);
            let state: &mut $ty = &mut $wrap((0..size).map(|_| $element).collect());
            let own: f64 = ours(state, |_| {}).iter().sum();

            let (mut buffer, mut arena) = (AlignedVec::<16>::new(), Arena::new());
            let mut rkyv = time(|| rkyv_save!(&*state, buffer, arena));
            let archive = rkyv::access::<rkyv::Archived<$ty>, Panic>(&buffer).unwrap();
            rkyv += time(|| *state = rkyv::deserialize::<$ty, Panic>(archive).unwrap());

            let (mut encoder, mut decoder) = (bitcode::Buffer::new(), bitcode::Buffer::new());
            let mut bitcode = time(|| encoder.encode(state).len());
            let bytes = encoder.encode(state);
            bitcode += time(|| *state = decoder.decode(bytes).unwrap());

            let peers = [rkyv, bitcode, clone(state, |_| {}).iter().sum(), clone_from(state, |_| {}).iter().sum()];
            let cells = [$name.into(), count(size), duration(own)].into_iter();
            row(cells.chain(peers.map(|peer| ratio(peer, own))));
        }
    )*};
}

pub fn run() {
    use std::convert::identity as id;
    header(&["Family", "Elements", "Save + restore", "rkyv", "bitcode", "`Clone`", "`clone_from`"]);
    families! {
        "Strings": Vec<String> = id, |rng| word(rng);
        "Strings, half of them empty": Vec<String> = id, |rng| if rng.bool() { word(rng) } else { String::new() };
        "Nested `Vec`s": Vec<Vec<u32>> = id, |rng| (0..rng.usize(..12)).map(|_| rng.u32(..)).collect();
        "`HashMap` of numbers": HashMap<u32, [f32; 2]> = id, |rng| (rng.u32(..), [rng.f32(); 2]);
        "`HashMap` by `String`": HashMap<String, u32> = id, |rng| (word(rng), rng.u32(..));
        "`BTreeMap`": BTreeMap<u32, u64> = id, |rng| (rng.u32(..), rng.u64(..));
        "Plain enums": Vec<Ai> = id, |rng| Entity::random(rng).ai;
        "Enums with heap data": Vec<Order> = id, |rng| match rng.u8(..4) {
            0 => Order::Wait,
            1 => Order::Say(word(rng)),
            2 => Order::Walk(vec![3; rng.usize(..8)]),
            _ => Order::Hit { target: rng.u32(..), damage: rng.f32() },
        };
        "Kept `Copy` fields": Vec<Mover> = id, |rng| Mover { position: Foreign(rng.f32(), 1.0), velocity: Foreign(2.0, rng.f32()), hp: rng.u32(..) };
        "`Vec` of a kept `Copy` type": Path = Path, |rng| Foreign(rng.f32(), rng.f32());
        "`clone` fields": Vec<Talker> = id, |rng| Talker { line: word(rng), mood: rng.u32(..) };
    }
    println!();
}
