//! A folder of saves for a menu, and autosaves.

use std::fs;

use checkpoint_core::file::{self, Autosave, Error, Format, Slots};

saved! {
    #[derive(Default)]
    struct Summary { minutes: u32, thumbnail: Vec<u8> }
}

fn save(slots: &Slots, name: &str, minutes: u32) {
    let mut rng = fastrand::Rng::with_seed(1);
    let summary = Summary { minutes, thumbnail: (0..20_000).map(|_| rng.u8(..)).collect() };
    let capture = Format::new().capture(&minutes).unwrap().with_header(&summary).unwrap();
    capture.write(slots.path(name).unwrap()).unwrap();
}

fn menu(slots: &Slots) -> Vec<(String, Option<u32>)> {
    let listed = slots.list::<Summary>().unwrap().into_iter();
    listed.map(|slot| (slot.name, slot.header.ok().map(|summary| summary.minutes))).collect()
}

#[test]
fn any_name_is_text_and_has_a_slot_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let slots = Slots::new(folder.path().join("saves"));
    assert_eq!(menu(&slots), []);
    let longest = "%".repeat(file::MAX_SLOT_NAME_BYTES);
    let mut names = [
        "",
        ".",
        "..",
        "../up",
        "/root",
        "a\\b",
        "CON",
        "Ada",
        "ada",
        "ada ",
        "a.save.bak",
        "%41",
        "A",
        "é\n\0",
        &longest,
    ];
    names.sort_unstable();
    for (name, minutes) in names.iter().zip(0..) {
        save(&slots, name, 99);
        save(&slots, name, minutes);
    }
    assert!(menu(&slots).into_iter().eq(names.map(String::from).into_iter().zip((0..).map(Some))));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert!(matches!(slots.path(&(longest.clone() + "x")), Err(Error::NameTooLong)));

    // Files that are set aside have the longest names.
    assert!(file::load(slots.path(&longest).unwrap(), &mut false).is_err());
    names.iter().for_each(|name| slots.delete(name).unwrap());
    assert_eq!(fs::read_dir(folder.path().join("saves")).unwrap().count(), 0);
}

#[test]
fn a_bad_slot_spoils_only_its_own_line() {
    let folder = tempfile::tempdir().unwrap();
    let slots = Slots::new(folder.path());
    [("backed", 1), ("backed", 2), ("lost", 3)]
        .into_iter()
        .for_each(|(name, minutes)| save(&slots, name, minutes));
    for name in ["backed", "lost"] {
        fs::write(slots.path(name).unwrap(), "oops").unwrap();
    }
    fs::write(slots.path("old").unwrap(), include_bytes!("../../fixtures/format1-keyed.save"))
        .unwrap();
    fs::write(folder.path().join("notes.txt"), "").unwrap();
    assert_eq!(
        menu(&slots),
        [("backed".into(), Some(1)), ("lost".into(), None), ("old".into(), Some(0))]
    );
}

#[test]
fn a_menu_does_not_read_the_bodies() {
    let folder = tempfile::tempdir().unwrap();
    let slots = Slots::new(folder.path());
    let mut rng = fastrand::Rng::with_seed(1);
    let big: Vec<_> = (0..1 << 19).map(|_| rng.u64(..)).collect();
    let capture = Format::new().capture(&big).unwrap();
    capture.with_header(&Summary::default()).unwrap().write(slots.path("big").unwrap()).unwrap();
    let memory =
        allocation_counter::measure(|| assert_eq!(menu(&slots), [("big".into(), Some(0))]));
    assert!(memory.bytes_total < 100_000, "{memory:?}");
    assert!(matches!(
        Format::new().capture(&0u8).unwrap().with_header(&big),
        Err(Error::HeaderTooLarge)
    ));
}

#[test]
fn an_autosave_reports_a_failure_once_and_then_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let blocker = folder.path().join("saves");
    fs::write(&blocker, "a file where the folder should be").unwrap();
    let path = blocker.join("auto.save");
    let mut autosave = Autosave::new(&path);
    autosave.save(Format::new().capture(&1u32).unwrap());
    assert!(matches!(autosave.finish(), Err(Error::Io(_))));
    assert!(!autosave.poll().unwrap());

    fs::remove_file(&blocker).unwrap();
    (2..=500u32).for_each(|score| autosave.save(Format::new().capture(&score).unwrap()));
    drop(autosave);
    let mut score = 0u32;
    file::load(&path, &mut score).unwrap();
    assert_eq!(score, 500);
}

#[test]
fn a_header_is_limited_by_what_it_expands_to() {
    let blank = vec![0u8; file::MAX_HEADER_BYTES];
    assert!(matches!(
        Format::new().capture(&0u8).unwrap().with_header(&blank),
        Err(Error::HeaderTooLarge)
    ));
}

#[test]
fn an_autosave_goes_on_after_the_games_code_has_panicked() {
    #[derive(serde::Serialize, serde::Deserialize, Clone)]
    #[serde(from = "u8")]
    struct Touchy(u8);
    impl From<u8> for Touchy {
        fn from(number: u8) -> Self {
            assert_ne!(number, 1);
            Self(number)
        }
    }
    #[derive(checkpoint_core::Checkpoint)]
    struct Level(#[checkpoint(with = checkpoint_core::Serde)] Touchy);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("auto.save");
    let mut autosave = Autosave::new(&path);
    autosave.save(Format::new().capture(&Level(Touchy(1))).unwrap());
    assert!(autosave.finish().unwrap_err().to_string().ends_with("panicked"));
    autosave.save(Format::new().capture(&Level(Touchy(2))).unwrap());
    autosave.finish().unwrap();
    assert!(path.exists());
}
