//! What must hold of any bytes at all. The fuzzer runs this file too.

#![expect(clippy::box_collection, reason = "a box changes how a value is laid out")]

use checkpoint_core::inspect::{Dump, checksum};
use checkpoint_core::{Checkpoint, Snapshot, file};
use fastrand::Rng;

use super::world::World;

/// The assets of the saves that are mutated.
pub const ASSETS: [u32; 5] = [0, 1, 2, 5, 6];

/// Gives a changed file a matching length and checksum, so that a load looks further.
pub fn reseal(bytes: &mut [u8]) {
    let length = bytes.len() as u64;
    if let Some((sealed, checksum)) = bytes.split_last_chunk_mut().filter(|it| it.0.len() >= 24) {
        sealed[16..24].copy_from_slice(&length.to_le_bytes());
        *checksum = twox_hash::XxHash3_64::oneshot(sealed).to_le_bytes();
    }
}

/// The same save in format 1, where its contents can be edited. It follows `docs/file-format.md`, and shares
/// no code with the library.
pub fn as_format_1(file: &[u8]) -> Vec<u8> {
    let mut out = [&file[..8], &1u32.to_le_bytes(), &file[12..24]].concat();
    let number =
        |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let (rest, end) = file.split_at(file.len() - 16);
    let [directory, header] = [0, 4].map(|at| number(&end[at..at + 4]));
    let (mut chunks, directory) =
        rest[24..rest.len() - header].split_at(rest.len() - 24 - header - directory);
    for entry in directory.chunks(11) {
        let [method, size, expanded, packed] =
            [0..1, 1..3, 3..7, 7..11].map(|at| number(&entry[at]));
        let chunk = chunks.split_off(..packed).unwrap();
        let unpacked = || lz4_flex::block::decompress(chunk, expanded + 2 * size + 4).unwrap();
        match method {
            0 | 1 => out.extend(chunk),
            2 => out.extend(unpacked()),
            _ => {
                let bytes = unpacked();
                let (before, rest) = bytes.split_at(if method == 4 { 4 } else { 0 });
                let mut slot = number(before) as u32;
                let count = expanded / size;
                let mut words = vec![0u32; size];
                for index in 0..count {
                    let mut record = rest[..size].to_vec();
                    let mut planes = &rest[2 * size..];
                    for (at, &sort) in
                        rest[size..2 * size].iter().enumerate().filter(|(_, sort)| **sort > 0)
                    {
                        if sort == 1 {
                            record[at] = planes.split_off(..count).unwrap()[index];
                        } else {
                            let step = &planes.split_off(..4 * count).unwrap()[4 * index..][..4];
                            words[at] = words[at].wrapping_add(number(step) as u32);
                            record[at..at + 4].copy_from_slice(&words[at].to_le_bytes());
                        }
                    }
                    if method == 4 {
                        slot = slot.wrapping_add(number(&record[..4]) as u32);
                        record[..4].copy_from_slice(&slot.to_le_bytes());
                    }
                    out.extend(record);
                }
            }
        }
    }
    out.extend([0; 8]);
    reseal(&mut out);
    out
}

/// [`World`] after a patch, so that nothing in a file is taken as it is.
#[derive(Checkpoint, Default)]
#[checkpoint(all, alias = "World")]
struct Patched {
    plan: super::world::Plan,
    #[checkpoint(default)]
    added: Box<String>,
    coins: checkpoint_core::Pool<Coin>,
    stats: Stats,
    sparks: checkpoint_core::Pool<Spark>,
}

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
struct Stats {
    notes: std::collections::HashMap<String, Result<Vec<u128>, Box<String>>>,
    serial: i64,
    lives: Option<std::num::NonZero<u16>>,
    name: Box<String>,
}

#[derive(Checkpoint)]
#[checkpoint(all)]
struct Coin {
    #[checkpoint(default)]
    shiny: bool,
    value: i16,
}

#[derive(Checkpoint)]
struct Spark(u64, Option<checkpoint_core::AnyId>, #[checkpoint(default)] bool);

/// Shows and loads `bytes`. Returns whether the level that they were made from accepts them.
pub fn exercise(bytes: &[u8]) -> bool {
    let fresh = World::build(&ASSETS, true);
    if let Ok(dump) = file::dump(bytes) {
        assert!(!dump.to_string().is_empty() && dump.sizes().total <= file::MAX_BYTES);
        dump.diff(&Dump::of(&fresh).unwrap());
    }
    let mut patched = Patched::default();
    for asset in ASSETS {
        let coin = patched.coins.spawn(Coin { shiny: true, value: 0 });
        patched.coins.set_key(coin, asset);
    }
    let before = checksum(&patched);
    if file::from_bytes(bytes, &mut patched).is_err() {
        assert_eq!(checksum(&patched), before, "a refused load changed the level");
    }
    load_over(bytes, &[6, 9, 2, 0, 5]);
    load_over(bytes, &ASSETS)
}

/// A refused load changes nothing. An accepted one leaves a level that can be played, saved and
/// restored.
fn load_over(bytes: &[u8], assets: &[u32]) -> bool {
    let mut world = World::build(assets, true);
    let (before, flag) = (world.describe(), Snapshot::of(&world));
    let loaded = World::format().from_bytes(bytes, &mut world).is_ok();
    if loaded {
        assert_eq!(world.scene.walk().count(), world.scene.len());
        let mut rng = Rng::with_seed(1);
        (0..10).for_each(|_| world.play(&mut rng));
        file::dump(&world.to_bytes()).unwrap();
        flag.restore(&mut world).unwrap();
    }
    assert_eq!(world.describe(), before);
    loaded
}
