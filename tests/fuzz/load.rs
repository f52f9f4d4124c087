//! Loads any bytes, as they are and with their checksum repaired.

#![no_main]

#[path = "../suite/file/hostile.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod hostile;
#[path = "../suite/file/world.rs"]
#[expect(dead_code, reason = "the tests use more of it")]
mod world;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = checkpoint_core::file::version(bytes);
    let mut bytes = bytes.to_vec();
    hostile::reseal(&mut bytes);
    _ = checkpoint_core::file::header::<String>(&bytes);
    hostile::exercise(&bytes);
});
