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

/// [`World`] after a patch, so that nothing in a file is taken as it is.
#[derive(Checkpoint, Default)]
#[checkpoint(all, alias = "World")]
struct Patched {
    plan: super::world::Plan,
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
        assert!(!dump.to_string().is_empty() && dump.sizes().total <= bytes.len());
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
        file::dump(&file::to_bytes(&world).unwrap()).unwrap();
        flag.restore(&mut world).unwrap();
    }
    assert_eq!(world.describe(), before);
    loaded
}
