//! Files of each released format, which must always load. They are never written again.

use checkpoint_core::file;

use super::hostile::ASSETS;
use super::world::World;

/// Each file, whether its level has keys, the level after a load, and the file as text.
const FIXTURES: [(&[u8], bool, &str, &str); 2] = [
    (
        include_bytes!("../../fixtures/format1-keyed.save"),
        true,
        include_str!("../../fixtures/format1-keyed.loaded"),
        include_str!("../../fixtures/format1-keyed.txt"),
    ),
    (
        include_bytes!("../../fixtures/format1-unkeyed.save"),
        false,
        include_str!("../../fixtures/format1-unkeyed.loaded"),
        include_str!("../../fixtures/format1-unkeyed.txt"),
    ),
];

#[test]
fn released_files_load_and_read_as_they_did() {
    for (bytes, keyed, loaded, text) in FIXTURES {
        let mut world = World::build(&ASSETS, keyed);
        World::format().from_bytes(bytes, &mut world).unwrap();
        assert_eq!(world.describe(), Vec::from_iter(loaded.lines()));
        assert!(file::dump(bytes).unwrap().to_string().lines().eq(text.lines()));
    }
}

#[test]
fn released_files_still_know_their_objects() {
    let reordered = |keyed| World::build(&[1, 0, 2, 5, 6], keyed);
    assert!(World::format().from_bytes(FIXTURES[0].0, &mut reordered(true)).is_ok());
    let refusal = World::format().from_bytes(FIXTURES[1].0, &mut reordered(false));
    assert!(matches!(refusal, Err(file::Error::LevelChanged { .. })));
}
