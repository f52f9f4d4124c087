//! The checks that a game's own tests run.

use std::fs;
use std::num::NonZero;

use arrayvec::ArrayVec;
use checkpoint_core::file::{self, CheckError, Error, Format};
use checkpoint_core::{Checkpoint, Pool, Portable, Registry};
use fastrand::Rng;
use tempfile::TempPath;

use super::hostile::ASSETS;
use super::patches::v1;
use super::world::World;

/// A schema file with one release.
fn released<T: Portable>(level: T) -> TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    assert!(matches!(Format::new().check_schema(&path, level), Err(CheckError::Recorded(_))));
    path
}

fn problems<T: Portable>(path: &TempPath, format: Format<'_, T>, level: T) -> Vec<String> {
    match format.check_schema(path, level) {
        Err(CheckError::Incompatible(problems)) => problems,
        Ok(()) | Err(CheckError::Recorded(_)) => Vec::new(),
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
fn assert_found<T: Portable>(old: impl Portable, new: T, text: &str) {
    let problems = problems(&released(old), Format::new(), new);
    assert!(matches!(&problems[..], [problem] if problem.contains(text)), "{problems:#?}");
}

const WORLD: &str = include_str!("../../fixtures/world.schema");

#[test]
fn a_committed_file_passes_however_it_was_checked_out() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let check = || World::format().check_schema(&path, World::build(&ASSETS, false));
    fs::remove_file(&path).unwrap();
    assert!(matches!(check(), Err(CheckError::Recorded(_))));
    assert_eq!(fs::read_to_string(&path).unwrap(), WORLD);

    let windows = format!("\u{feff}{}", WORLD.replace('\n', "\r\n").replace("    ", "\t"));
    fs::write(&path, &windows).unwrap();
    check().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), windows);

    fs::write(&path, format!("\n<<<<<<< HEAD\n{WORLD}")).unwrap();
    assert!(
        check().unwrap_err().to_string().ends_with("line 2 has \"<\" where it needs `release`")
    );
}

#[test]
fn an_edited_file_never_panics() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let words: Vec<_> = WORLD.split_inclusive([' ', '<', '[', '(']).collect();
    let mut rng = Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..300 {
        let mut edited = words.clone();
        edited[rng.usize(..words.len())] = rng.choice(&words).filter(|_| rng.bool()).unwrap_or(&"");
        fs::write(&path, edited.concat()).unwrap();
        let result = World::format().check_schema(&path, World::build(&ASSETS, false));
        refused += usize::from(matches!(result, Err(CheckError::SchemaFile { .. })));
    }
    assert!((1..300).contains(&refused));
}

#[test]
fn what_no_fresh_level_holds_is_checked_too() {
    let none = Vec::<Option<v1::Item>>::new;
    {
        saved! { enum Item { Key, Potion { doses: u8, label: String }, Coins(u16) } }
        assert_found(none(), Vec::<Option<Item>>::new(), "the variant `Curse`");
    }
    {
        saved! { enum Item { Key, Potion { doses: u8, label: String, rare: bool }, Coins(u16), Curse } }
        assert_found(none(), Vec::<Option<Item>>::new(), "`Item.Potion.rare` cannot be loaded");
    }
    saved! { enum Item { Key, Potion { doses: u8 }, Coins(u16), Curse } }
    assert_found(none(), Vec::<Option<Item>>::new(), "`Item.Potion.label` would be lost");
}

#[test]
fn changes_to_objects_are_found() {
    fn built<T: Portable>(mut level: T) -> T {
        file::mark_built(&mut level).unwrap();
        level
    }
    let bats =
        |hps: &[u8]| built(hps.iter().map(|&hp| v1::Bat { hp, percent: 0 }).collect::<Pool<_>>());
    assert_found(bats(&[1, 2]), bats(&[1, 2, 3]), "it had 2 of `Bat` with no key, and has 3");
    assert_found(bats(&[1, 2]), bats(&[2, 1]), "another `Bat.hp`");
    {
        saved! { struct Bat { hp: u8, percent: u8, angry: bool } }
        assert_found(bats(&[]), built(Pool::<Bat>::new()), "`Bat.angry` cannot be loaded");
    }
    #[derive(Checkpoint)]
    struct Bat {
        #[checkpoint]
        hp: u8,
        #[checkpoint]
        percent: u8,
        _sprite: (),
    }
    assert_found(
        bats(&[1]),
        built(Pool::from_iter([Bat { hp: 1, percent: 0, _sprite: () }])),
        "a constructor",
    );

    let mut world = Registry::new();
    world.register::<v1::Bat>();
    assert_found(world, Registry::new(), "the type `Bat` would be lost");
}

#[test]
fn a_field_that_takes_fewer_values_is_found() {
    macro_rules! bag {
        ($ty:ty = $value:expr) => {{
            saved! { struct Bag { slots: $ty } }
            Bag { slots: $value }
        }};
    }
    let fewer = "`Bag.slots` takes fewer values";
    assert_found(bag!(u8 = 1), bag!(NonZero<u8> = NonZero::<u8>::MIN), fewer);
    assert_found(
        bag!(ArrayVec<u8, 3> = ArrayVec::new()),
        bag!(ArrayVec<u8, 2> = ArrayVec::new()),
        fewer,
    );
    let path = released(bag!(ArrayVec<u8, 3> = ArrayVec::new()));
    assert!(problems(&path, Format::new(), bag!(ArrayVec<u8, 4> = ArrayVec::new())).is_empty());
}

#[test]
fn every_release_is_checked_until_its_loss_is_migrated_or_accepted() {
    let path = released(v1::Bat { hp: 0, percent: 0 });
    {
        saved! { struct Bat { hp: u8, #[checkpoint(alias = "percent")] share: u8 } }
        assert!(problems(&path, Format::new(), Bat { hp: 0, share: 0 }).is_empty());
    }
    saved! { #[checkpoint(version = 1)] struct Bat { hp: u8, part: f32 } }
    let check = |format| problems(&path, format, Bat { hp: 0, part: 0.0 });
    let reading = |field: &'static str| {
        Format::new().upgrade(1, "Bat.part", move |old| old.get::<u8>(field).map(f32::from))
    };
    assert!(check(Format::new())[0].contains("`upgrade(1, ..)`"));
    let misread = check(reading("share")).concat();
    assert!(
        misread.contains("line 2: `Bat.part` cannot be loaded: the save has no `share`"),
        "{misread}"
    );
    assert!(
        check(Format::new().upgrade(1, "Bat.part", |_| Err::<f32, _>(Error::custom("no"))))[0]
            .contains(": no.")
    );

    let lost = check(Format::new().unchanged(1));
    assert!(
        lost[0].ends_with("accept Bat.percent") && lost[1].ends_with("accept Bat.share"),
        "{lost:?}"
    );
    fs::write(&path, fs::read_to_string(&path).unwrap() + "accept Bat.percent\naccept Bat.share\n")
        .unwrap();
    assert!(check(Format::new().unchanged(1)).is_empty());
}

#[test]
fn an_accepted_loss_does_not_hide_a_later_one() {
    let path = released(super::keys::keyed(&[1, 2]));
    let check = |keys: &[u8]| problems(&path, Format::new(), super::keys::keyed(keys));
    assert!(check(&[3, 4])[0].contains("the keys of `u8` objects have changed"));
    fs::write(&path, fs::read_to_string(&path).unwrap() + "accept u8\n").unwrap();
    assert!(check(&[3, 4]).is_empty());
    assert_eq!(check(&[5, 6]).len(), 1);
}

#[test]
fn a_changed_level_id_is_found() {
    saved! { struct Level { #[checkpoint(level_id)] name: String } }
    assert_found(Level { name: "`a`\n".into() }, Level { name: "b".into() }, "another level's");
}

#[test]
fn migrations_that_would_not_run_are_found() {
    macro_rules! bat {
        ($version:literal) => {{
            saved! { #[checkpoint(version = $version)] struct Bat { hp: u8, percent: u8 } }
            Bat { hp: 0, percent: 0 }
        }};
    }
    let hp = |old: file::Record<'_>| old.get::<u8>("hp");
    let path = released(bat!(0));
    let misspelt =
        problems(&path, Format::new().upgrade(1, "Bat.ph", hp).upgrade(2, "Bat.hp", hp), bat!(2));
    assert!(misspelt[0].contains("`Bat.ph` to version 1 runs on no released save"));

    assert!(problems(&path, Format::new().upgrade(1, "Bat.hp", hp), bat!(1)).is_empty());
    assert!(
        problems(&path, Format::new().unchanged(2), bat!(2))[0]
            .contains("keep the `upgrade(1, ..)`")
    );
    let late = Format::new().upgrade(1, "Bat.hp", hp).upgrade(1, "Bat.percent", hp);
    assert!(problems(&path, late, bat!(1))[0].contains("without the migration of `Bat.percent`"));
}

#[test]
fn the_replay_through_files_passes_a_sound_game_and_names_a_wrong_constructor() {
    let build = || World::build(&ASSETS, true);
    let step = |world: &mut World, frame| {
        world.play(&mut Rng::with_seed(frame as u64));
        let assets =
            world.scene.iter::<super::world::Enemy>().map(|(_, enemy)| u128::from(enemy.asset));
        world.stats.numbers.1 = assets.sum();
    };
    World::format().check_replay(build, 100, step).unwrap();

    let blank = |_: file::Record<'_>| {
        Ok(super::world::Enemy { serial: 0, target: None, bag: vec![], asset: 0 })
    };
    let forgetful = Format::new().constructor(|world: &mut World| &mut world.scene, blank);
    let report = forgetful.check_replay(build, 100, step).unwrap_err().to_string();
    assert!(report.contains("stats.numbers.1") && report.contains("Enemy.asset"), "{report}");
    assert!(matches!(
        Format::new().check_replay(build, 100, step),
        Err(CheckError::File(Error::CannotRebuild { .. }))
    ));
}
