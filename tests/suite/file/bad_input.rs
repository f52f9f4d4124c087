//! Files that are damaged, foreign or made to do harm.

use std::collections::BTreeSet;
use std::num::NonZero;

use checkpoint_core::file::{self, Error};
use checkpoint_core::{AnyId, Checkpoint, Pool, Portable, Registry};
use fastrand::Rng;

use super::hostile::{ASSETS, as_format_1, exercise, reseal};
use super::world::{Plan, World};

fn played(seed: u64) -> Vec<u8> {
    let (mut world, mut rng) = (World::build(&ASSETS, true), Rng::with_seed(seed));
    world.stats.scramble(&mut rng);
    (0..25).for_each(|_| world.play(&mut rng));
    world.to_bytes()
}

/// The error for `bytes`, which must leave the level as it was.
#[track_caller]
fn refusal(bytes: &[u8]) -> Error {
    let mut world = World::build(&ASSETS, true);
    let before = world.describe();
    let error = World::format().from_bytes(bytes, &mut world).unwrap_err();
    assert_eq!(world.describe(), before);
    error
}

/// A save of `value` in which the first `old` bytes after the header have become `new`.
fn forged<T: Portable>(value: &T, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = as_format_1(&file::to_bytes(value).unwrap());
    let at = 40 + bytes[40..].windows(old.len()).position(|window| window == old).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
    reseal(&mut bytes);
    bytes
}

#[track_caller]
fn assert_corrupt<T: Portable>(mut value: T, old: &[u8], new: &[u8], fault: &str) {
    let bytes = forged(&value, old, new);
    for error in
        [file::from_bytes(&bytes, &mut value).unwrap_err(), file::dump(&bytes).unwrap_err()]
    {
        assert!(matches!(error, Error::Corrupt(found) if found.contains(fault)), "{error}");
    }
}

#[test]
fn every_cut_and_every_flipped_byte_is_refused() {
    let bytes = played(0);
    assert!(matches!(refusal(&[]), Error::Empty));
    for at in (1..bytes.len()).filter(|at| *at < 64 || at % 7 == 0 || bytes.len() - at < 16) {
        assert!(matches!(refusal(&bytes[..at]), Error::Truncated), "cut at {at}");
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        match (at, refusal(&flipped)) {
            (..8, Error::Foreign) | (16..24, Error::Truncated) | (8.., Error::Corrupt(_)) => {}
            (_, error) => panic!("flip at {at}: {error}"),
        }
    }
    assert!(matches!(refusal(&[&bytes[..], &[0]].concat()), Error::Corrupt(_)));
}

#[test]
fn foreign_and_newer_files_are_told_apart() {
    assert!(matches!(refusal(b"\x89PNG\r\n\x1a\n and a picture"), Error::Foreign));
    assert!(
        matches!(refusal(&file::to_bytes(&Plan::Rest).unwrap()), Error::WrongType { saved, .. } if saved == "Plan")
    );

    let mut bytes = World::build(&ASSETS, true).to_bytes();
    bytes[12] = 4;
    reseal(&mut bytes);
    assert!(matches!(refusal(&bytes), Error::NewerGame { saved: 4, game: 0 }));
    bytes[8] = 3;
    reseal(&mut bytes);
    assert!(matches!(refusal(&bytes), Error::NewerFormat(3)));
}

#[test]
fn values_that_no_type_has_are_refused() {
    assert_corrupt(vec![(77u8, true); 300], &[77, 1], &[77, 2], "bool");
    assert_corrupt(Pool::from_iter([Some(77u8)]), &[1, 77], &[2], "tag");
    assert_corrupt((77u8, Plan::Rest), &[77, 0], &[77, 3], "tag");
    assert_corrupt(vec![Some(Some('M'))], b"M\0\0\0", &[0, 0xd8], "char");
    assert_corrupt(["Mine".to_owned()], b"Mine", &[0xff], "UTF-8");
    let id = AnyId::from(Pool::new().spawn(()));
    assert_corrupt(vec![(77u8, Some(id))], &[77, 1], &[77, 1, 0, 0, 0, 0, 0], "generation");
}

#[test]
fn a_value_outside_its_types_limits_names_the_field() {
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Bag {
        slots: arrayvec::ArrayVec<NonZero<u8>, 2>,
    }
    mod old {
        #[derive(checkpoint_core::Checkpoint)]
        #[checkpoint(all)]
        pub struct Bag {
            pub slots: Vec<u8>,
        }
    }
    let load = |slots| {
        file::from_bytes(
            &file::to_bytes(&old::Bag { slots })?,
            &mut Bag { slots: [].into_iter().collect() },
        )
    };
    assert!(load(vec![1, 2]).is_ok());
    for slots in [vec![1, 2, 3], vec![0]] {
        assert!(
            matches!(load(slots), Err(Error::Incompatible { field, .. }) if field == "Bag.slots")
        );
    }
}

#[test]
fn links_that_are_no_tree_are_refused() {
    let chain = || {
        let mut world = Registry::new();
        world.register::<()>();
        let root = world.spawn(());
        world.spawn_child(root, ());
        world
    };
    let links = |words: [u32; 4]| words.map(u32::to_le_bytes).concat();
    for torn in [[1, 2, 2, 1], [1, 1, 2, 1], [1, 0, 1, 0], [1, 0, 9, 1], [1, 0, 2, 9], [0, 0, 2, 0]]
    {
        assert_corrupt(chain(), &links([1, 0, 2, 1]), &links(torn), "tree");
    }
}

#[test]
fn a_length_is_not_trusted() {
    let huge = forged(&(77u8, vec![0u64]), &[77, 1, 0, 0, 0], &[77, 255, 255, 255, 255]);
    let empties = forged(&(77u8, vec![()]), &[77, 1, 0, 0, 0], &[77, 255, 255, 255, 255]);
    let memory = allocation_counter::measure(|| {
        assert!(matches!(file::from_bytes(&huge, &mut (0u8, vec![0u64])), Err(Error::Corrupt(_))));
        assert!(matches!(file::from_bytes(&empties, &mut (0u8, vec![()])), Err(Error::TooLarge)));
    });
    assert!(memory.bytes_max < 100_000, "{memory:?}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sparse.save");
    let mut sparse = std::fs::File::create(&path).unwrap();
    std::io::Write::write_all(&mut sparse, b"CHKPOINT").unwrap();
    sparse.set_len(file::MAX_BYTES as u64 + 1).unwrap();
    assert!(matches!(file::load(&path, &mut 0u8), Err(Error::TooLarge)));
}

/// Schemas that no compiler could have written, around the few bytes of one value.
#[test]
fn a_schema_cannot_make_a_small_file_costly() {
    let block = |bytes: &[u8]| [&(bytes.len() as u64).to_le_bytes(), bytes].concat();
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let ty = |form: u8, rest: &[u8]| [&block(b"")[..], &[form], rest].concat();
    let fields = |types: &[u32]| {
        let fields = types.iter().flat_map(|&ty| [block(b"f"), words(&[ty])].concat());
        ty(9, &[block(b""), words(&[types.len() as u32]), fields.collect()].concat())
    };
    let open = |types: Vec<Vec<u8>>, value: &[u8]| {
        let schema = [block(b""), words(&[types.len() as u32 - 1]), types.concat()].concat();
        let header = [&b"CHKPOINT"[..], &words(&[1, 0, 0, 0])].concat();
        let blocks = [block(&block(value)), block(&block(&schema)), block(b"")].concat();
        let mut bytes = [header, blocks, vec![0; 8]].concat();
        reseal(&mut bytes);
        file::dump(&bytes).map(|dump| dump.to_string())
    };
    assert_eq!(open(vec![ty(0, &[]), fields(&[0, 0])], &[1, 0]).unwrap(), "\nf: true\nf: false\n");

    let doubling = (0..100).map(|level| fields(&[level, level]));
    let doubling = [fields(&[])].into_iter().chain(doubling).collect();
    assert!(matches!(open(doubling, &[]), Err(Error::TooLarge)));
    let wrappers = [ty(0, &[])].into_iter().chain((0..50_000).map(|level| fields(&[level])));
    assert!(matches!(open(wrappers.collect(), &[1]), Err(Error::TooDeep)));
    let box_of_itself = vec![ty(14, &words(&[0]))];
    assert!(matches!(open(box_of_itself, &[]), Err(Error::TooDeep)));
    let list_of_itself = vec![ty(12, &words(&[0]))];
    assert!(open(list_of_itself.clone(), &words(&[&[1; 255][..], &[0]].concat())).is_ok());
    assert!(matches!(open(list_of_itself, &words(&[1; 100_000])), Err(Error::TooDeep)));
    assert!(matches!(open(vec![fields(&[0])], &[]), Err(Error::Corrupt(_))));
}

#[test]
fn nothing_is_saved_that_could_not_be_loaded() {
    let chain = |links| (0..links).fold(Plan::Rest, |plan, _| Plan::Then(Box::new(plan), true));
    let deepest = file::to_bytes(&chain(127)).unwrap();
    assert_eq!(file::dump(&deepest).unwrap().to_string().matches("Then").count(), 127);

    #[derive(Checkpoint)]
    #[checkpoint(alias = "Plan")]
    enum Patched {
        Then(Box<Patched>, bool),
        Rest,
    }
    let mut patched = Patched::Rest;
    file::from_bytes(&deepest, &mut patched).unwrap();
    assert!(matches!(patched, Patched::Then(..)));

    assert!(matches!(file::to_bytes(&chain(128)), Err(Error::TooDeep)));
    assert!(matches!(file::to_bytes(&vec![(); 2_000_000]), Err(Error::TooLarge)));
}

#[test]
fn mutated_files_never_panic_or_half_load() {
    let saves =
        [played(0), as_format_1(&played(0)), as_format_1(&played(1)), as_format_1(&played(2))];
    let mut rng = Rng::with_seed(1);
    let mut outcomes = BTreeSet::new();
    for _ in 0..1300 {
        let mut bytes = rng.choice(&saves).unwrap().clone();
        for _ in 0..rng.u8(1..3) {
            let (at, from) = (rng.usize(24..bytes.len() - 8), rng.usize(..bytes.len() - 8));
            match rng.u8(..4) {
                0 => bytes[at] = rng.u8(..),
                1 => bytes.copy_within(from..from + 4, at),
                _ => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..=2)),
            }
        }
        reseal(&mut bytes);
        outcomes.insert(exercise(&bytes));
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn compressed_contents_cannot_expand_past_the_limit() {
    let zeros = lz4_flex::block::compress(&[0; 1 << 17]);
    let lengths = |numbers: &[usize]| {
        Vec::from_iter(numbers.iter().flat_map(|&number| (number as u32).to_le_bytes()))
    };
    let directory = [&[2, 1, 0], &lengths(&[1 << 17, zeros.len()])[..]].concat().repeat(8193);
    let start = &file::to_bytes(&0u8).unwrap()[..24];
    let mut bomb =
        [start, &zeros.repeat(8193), &directory, &lengths(&[directory.len(), 0, 0, 0])].concat();
    reseal(&mut bomb);
    let memory = allocation_counter::measure(|| {
        assert!(matches!(file::from_bytes(&bomb, &mut 0u8), Err(Error::TooLarge)));
    });
    assert!(memory.bytes_max < 1 << 20, "{memory:?}");
}

#[test]
fn records_of_any_size_and_number_are_compressed_as_documented() {
    fn check<const SIZE: usize>(rng: &mut Rng) {
        let counts = [15, 16, 100, 1000, (1 << 17) / SIZE + 1];
        for (count, noise) in
            counts.into_iter().flat_map(|count| [1, 3, 9].map(|noise| (count, noise)))
        {
            let mut byte = |at: usize| if at % 9 < noise { rng.u8(..) } else { 7 };
            let records: Vec<[u8; SIZE]> =
                (0..count).map(|_| std::array::from_fn(&mut byte)).collect();
            let bytes = file::to_bytes(&records).unwrap();
            for bytes in [as_format_1(&bytes), bytes] {
                let mut loaded = Vec::<[u8; SIZE]>::new();
                file::from_bytes(&bytes, &mut loaded).unwrap();
                assert!(loaded == records, "{count} of {SIZE} bytes");
            }
        }
    }
    for check in
        [check::<2>, check::<4>, check::<7>, check::<8>, check::<16>, check::<17>, check::<67>]
    {
        check(&mut Rng::with_seed(1));
    }
}

#[test]
fn a_recursive_serde_field_cannot_overflow_the_stack() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Chain(Option<Box<Chain>>);
    #[derive(Checkpoint)]
    #[checkpoint(alias = "Edited")]
    struct Game(#[checkpoint(with = checkpoint_core::Serde)] Chain);

    /// It writes a long chain, and reads any by skipping it.
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Long(#[serde(deserialize_with = "skip")] Chain);
    fn skip<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Chain, D::Error> {
        input.deserialize_ignored_any(serde::de::IgnoredAny).map(|_| Chain(None))
    }
    #[derive(Checkpoint)]
    struct Edited(#[checkpoint(with = checkpoint_core::Serde)] Long);

    let chain = |links| (0..links).fold(Chain(None), |rest, _| Chain(Some(Box::new(rest))));
    let edited = file::to_bytes(&Edited(Long(chain(3000)))).unwrap();
    let error = file::from_bytes(&edited, &mut Game(chain(0))).unwrap_err();
    assert!(matches!(&error, Error::Incompatible { field, .. } if field == "Game.0"), "{error}");
    assert!(file::dump(&edited).unwrap().to_string().contains("Some(Some("));
    assert!(
        file::to_bytes(&Game(chain(3000))).is_err() && file::to_bytes(&Game(chain(50))).is_ok()
    );
}
