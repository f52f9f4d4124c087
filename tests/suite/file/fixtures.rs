//! Files of each released format, which must always load. They are never written again.

use checkpoint_core::file;

use super::hostile::{ASSETS, as_format_1};
use super::world::World;

/// Each file, whether its level has keys, the level after a load, and the file as text.
const FIXTURES: [(&[u8], bool, &str, &str); 4] = [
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
    (
        include_bytes!("../../fixtures/format2-keyed.save"),
        true,
        include_str!("../../fixtures/format1-keyed.loaded"),
        include_str!("../../fixtures/format1-keyed.txt"),
    ),
    (
        include_bytes!("../../fixtures/format2-unkeyed.save"),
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
    for (bytes, keyed, ..) in FIXTURES {
        let result = World::format().from_bytes(bytes, &mut reordered(keyed));
        assert!(if keyed {
            result.is_ok()
        } else {
            matches!(result, Err(file::Error::LevelChanged { .. }))
        });
    }
}

/// A level that is large enough to be compressed.
fn large() -> World {
    let mut world = World::build(&Vec::from_iter(0..400), true);
    world.stats.name = "a name that goes on and on, ".repeat(30);
    let scattered = |index: u32| index.wrapping_mul(0x9e37_79b9);
    world.sparks.extend((0..300).map(|index| super::world::Spark(scattered(index), None)));
    world
}

#[test]
fn a_released_file_with_compressed_chunks_and_a_header_loads() {
    let bytes = include_bytes!("../../fixtures/format2-large.save");
    let mut world = World::build(&Vec::from_iter(0..400), true);
    World::format().from_bytes(bytes, &mut world).unwrap();
    assert_eq!(world.describe(), large().describe());
    assert_eq!(file::header::<String>(bytes).unwrap(), "Cellar");
    assert_eq!(
        file::dump(&as_format_1(bytes)).unwrap().to_string(),
        file::dump(bytes).unwrap().to_string()
    );
}
