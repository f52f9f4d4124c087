//! Recording lists and maps that grow and shrink, beside bitcode, XOR with the last frame, and LZ4.

use std::collections::HashMap;

use checkpoint_core::{Checkpoint, History, Pool};
use fastrand::Rng;

use crate::entity::peers;
use crate::families::word;
use crate::harness::{duration, header, once, ratio, row, typical};

const FRAMES: usize = 60 * 60;

peers! {
    #[derive(Copy)]
    #[checkpoint(all)]
    pub struct Shot { position: [f32; 2], velocity: [f32; 2], owner: u8, damage: u16 }

    #[checkpoint(all)]
    pub struct Unit { name: String, hp: u32, position: [i16; 2], path: Vec<[i16; 2]> }
}

fn shot(rng: &mut Rng) -> Shot {
    Shot {
        position: [(); 2].map(|()| 1000.0 * rng.f32()),
        velocity: [(); 2].map(|()| 200.0 * rng.f32() - 100.0),
        owner: rng.u8(..4),
        damage: 10,
    }
}

fn path(rng: &mut Rng) -> Vec<[i16; 2]> {
    (0..rng.usize(..16)).map(|_| [rng.i16(0..512), rng.i16(0..512)]).collect()
}

/// The megabytes of a minute, and the nanoseconds of a frame.
fn ours<T: Checkpoint>(mut state: T, play: impl Fn(&mut T, &mut Rng)) -> [f64; 3] {
    let (mut history, mut rng) = (History::with_capacity(usize::MAX), Rng::with_seed(1));
    let mut minute = || {
        let mut times: Vec<_> = (0..FRAMES)
            .map(|_| {
                play(&mut state, &mut rng);
                once(|| history.record(&state))
            })
            .collect();
        (history.bytes(), typical(&mut times))
    };
    let [(first, _), (second, record)] = [minute(), minute()];
    let mut steps: Vec<_> =
        (0..FRAMES).map(|_| once(|| history.rewind(&mut state, 1).unwrap())).collect();
    [(second - first) as f64 / 1e6, record, typical(&mut steps)]
}

fn peer<T: bitcode::Encode>(mut state: T, play: impl Fn(&mut T, &mut Rng)) -> [f64; 2] {
    let (mut encoder, mut rng) = (bitcode::Buffer::new(), Rng::with_seed(1));
    let (mut last, mut packed, mut frames) =
        (encoder.encode(&state).to_vec(), vec![0; 4 << 20], Vec::new());
    let mut record = |state: &T| {
        let bytes = encoder.encode(state);
        last.resize(bytes.len(), 0);
        last.iter_mut().zip(bytes).for_each(|(old, new)| *old ^= new);
        let len = lz4_flex::block::compress_into(&last, &mut packed).unwrap();
        frames.push(packed[..len].to_vec());
        last.copy_from_slice(bytes);
    };
    let mut times: Vec<_> = (0..FRAMES)
        .map(|_| {
            play(&mut state, &mut rng);
            once(|| record(&state))
        })
        .collect();
    [frames.iter().map(Vec::len).sum::<usize>() as f64 / 1e6, typical(&mut times)]
}

fn report(name: &str, [bytes, record, step]: [f64; 3], [peer_bytes, peer_record]: [f64; 2]) {
    row([
        name.into(),
        format!("{bytes:.2} MB"),
        ratio(peer_bytes, bytes),
        duration(record),
        ratio(peer_record, record),
        duration(step),
    ]);
}

fn compare<T: Checkpoint + Clone + bitcode::Encode>(
    name: &str,
    state: &T,
    play: fn(&mut T, &mut Rng),
) {
    report(name, ours(state.clone(), play), peer(state.clone(), play));
}

fn fire(shots: &mut Vec<Shot>, rng: &mut Rng) {
    if shots.len() < 20 || rng.bool() { shots.push(shot(rng)) } else { _ = shots.remove(0) }
}

fn dig(tiles: &mut [u8], rng: &mut Rng) {
    tiles[rng.usize(..tiles.len())] = 0;
}

fn order(unit: &mut Unit, rng: &mut Rng) {
    match unit.path.pop() {
        Some(next) => unit.position = next,
        None => unit.path = path(rng),
    }
    unit.hp -= 1;
}

pub fn run() {
    let rng = &mut Rng::with_seed(2);
    header(&["State", "Memory a minute", "XOR and LZ4", "Record", "XOR and LZ4", "Step back"]);
    let tiles: Vec<u8> = (0..512 * 512).map(|_| rng.u8(..6)).collect();
    compare(
        "512x512 tiles after a list that grows",
        &(Vec::new(), tiles.clone()),
        |(shots, tiles), rng| {
            fire(shots, rng);
            dig(tiles, rng);
        },
    );
    compare("The same, tiles first", &(tiles, Vec::new()), |(tiles, shots), rng| {
        fire(shots, rng);
        dig(tiles, rng);
    });
    compare(
        "500 moving shots, one replaced",
        &Vec::from_iter((0..500).map(|_| shot(rng))),
        |shots, rng| {
            shots.remove(rng.usize(..500));
            shots.push(shot(rng));
            for Shot { position, velocity, .. } in shots {
                *position = [0, 1].map(|axis| position[axis] + velocity[axis] / 60.0);
            }
        },
    );

    let unit = |_| Unit { name: word(rng), hp: 1000, position: [0; 2], path: path(rng) };
    let units = Vec::from_iter((0..2000).map(unit));
    let play: fn(&mut Vec<Unit>, &mut Rng) =
        |units, rng| (0..5).for_each(|_| order(&mut units[rng.usize(..2000)], rng));
    compare("2,000 units with a name and a path, 5 change", &units, play);
    let pool = Pool::from_iter(units.clone());
    let ids: Vec<_> = pool.ids().collect();
    let pooled = ours(pool, |units, rng| {
        (0..5).for_each(|_| order(&mut units[ids[rng.usize(..2000)]], rng))
    });
    report("The same in a `Pool`", pooled, peer(units, play));

    let map: HashMap<_, _> = (0..5000u32).map(|key| (key, [rng.f32(); 3])).collect();
    compare("A hash map of 5,000, one entry replaced", &(0u32, map), |(oldest, map), rng| {
        map.remove(oldest);
        map.insert(*oldest + 5000, [rng.f32(); 3]);
        *oldest += 1;
    });
    println!();
}
