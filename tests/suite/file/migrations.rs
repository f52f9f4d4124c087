//! The game's own code for old files.

use std::num::NonZeroU32;

use checkpoint_core::file::{self, Error, Format, Record};
use checkpoint_core::{Checkpoint, Pool};

use super::patches::v1;

/// The same game at each version.
macro_rules! game {
    ($($module:ident $version:literal)*) => {$(
        mod $module {
            saved! {
                #[checkpoint(version = $version)]
                pub struct Game { pub bonus: u32, pub heroes: Vec<Hero> }
                pub struct Hero { pub gold: u32, pub rank: u32 }
            }

            pub fn game() -> Game {
                Game { bonus: 7, heroes: vec![Hero { gold: 5, rank: 0 }] }
            }
        }
    )*};
}

game!(at0 0 at1 1 at2 2);
use at2::{Game, Hero};

fn gold(old: Record<'_>) -> Result<u32, Error> {
    old.get("gold")
}

/// The hero's gold and rank from a file of each version, if version 1 multiplied the gold by 100.
fn upgraded(version_2: Format<'_, Game>) -> [(u32, u32); 3] {
    let format = version_2.upgrade(1, "Hero.gold", |old| Ok(gold(old)? * 100));
    [file::to_bytes(&at0::game()), file::to_bytes(&at1::game()), file::to_bytes(&at2::game())].map(
        |bytes| {
            let mut game = Game { bonus: 0, heroes: Vec::new() };
            let loaded = format.from_bytes(&bytes.unwrap(), &mut game).unwrap();
            assert!(loaded.filled_fields.is_empty());
            (game.heroes[0].gold, game.heroes[0].rank)
        },
    )
}

#[test]
fn each_migration_sees_the_result_of_those_before() {
    let format = Format::new;
    assert_eq!(upgraded(format().unchanged(2)), [(500, 0), (5, 0), (5, 0)]);
    assert_eq!(
        upgraded(format().upgrade(2, "Hero.gold", |old| Ok(gold(old)? * 2))),
        [(1000, 0), (10, 0), (5, 0)]
    );
    assert_eq!(upgraded(format().upgrade(2, "Hero.rank", gold)), [(500, 500), (5, 5), (5, 0)]);

    let hero = |old: Record<'_>| Ok(Hero { gold: gold(old)? + 1, rank: old.root().get("bonus")? });
    assert_eq!(upgraded(format().upgrade(2, "Hero", hero)), [(501, 7), (6, 7), (5, 0)]);
    let doubled = |old: Record<'_>| {
        Ok(old
            .get::<Vec<Hero>>("heroes")?
            .iter()
            .map(|hero| Hero { gold: hero.gold * 2, rank: 1 })
            .collect::<Vec<_>>())
    };
    assert_eq!(upgraded(format().upgrade(2, "Game.heroes", doubled)), [(1000, 1), (10, 1), (5, 0)]);
}

#[test]
fn a_field_is_migrated_after_its_type_was_replaced() {
    let format = Format::new()
        .upgrade(1, "Hero", |old| Ok(at1::Hero { gold: gold(old)? * 100, rank: 3 }))
        .upgrade(2, "Hero.gold", |old| Ok(gold(old)? + old.get::<u32>("rank")?));
    let mut game = at2::game();
    format.from_bytes(&file::to_bytes(&at0::game()).unwrap(), &mut game).unwrap();
    assert_eq!(game.heroes, [Hero { gold: 503, rank: 3 }]);
}

#[test]
fn no_call_can_forget_the_version() {
    let old = file::to_bytes(&at0::game()).unwrap();
    assert!(matches!(
        file::from_bytes(&old, &mut at1::game()),
        Err(Error::NoUpgrade { saved: 0, game: 1 })
    ));
    let ahead = Format::new().upgrade(1, "Hero.gold", gold);
    assert!(matches!(
        ahead.capture(&at0::game()),
        Err(Error::UndeclaredVersion { format: 1, game: 0 })
    ));
    assert!(matches!(
        ahead.from_bytes(&old, &mut at0::game()),
        Err(Error::UndeclaredVersion { .. })
    ));
}

#[test]
fn a_migration_fails_with_the_games_own_error() {
    let format =
        Format::new().upgrade(1, "Hero.gold", |_| "x".parse::<u32>().map_err(Error::custom));
    let mut game = at1::Game { bonus: 0, heroes: Vec::new() };
    let error = format.from_bytes(&file::to_bytes(&at0::game()).unwrap(), &mut game).unwrap_err();
    assert!(
        matches!(&error, Error::Custom { field, source } if field == "Hero.gold" && source.is::<std::num::ParseIntError>())
    );
    assert_eq!(game.bonus, 0);
}

#[test]
fn pooled_objects_and_constructors_get_migrated_values() {
    #[derive(Checkpoint)]
    struct Bat {
        #[checkpoint]
        hp: u8,
        #[checkpoint]
        percent: u8,
        hp_at_birth: u8,
    }
    #[derive(Checkpoint)]
    #[checkpoint(version = 1, alias = "Old")]
    struct Level(Pool<Bat>);
    #[derive(Checkpoint)]
    struct Old(Pool<v1::Bat>);

    let mut old = Old(Pool::from_iter([1, 2].map(|hp| v1::Bat { hp, percent: 0 })));
    file::mark_built(&mut old).unwrap();
    old.0.spawn(v1::Bat { hp: 3, percent: 0 });

    let mut made = 0;
    let format =
        Format::new().upgrade(1, "Bat.hp", |old| Ok(old.get::<u8>("hp")? * 20)).constructor(
            |level: &mut Level| &mut level.0,
            |saved| {
                made += 1;
                Ok(Bat { hp: 0, percent: 0, hp_at_birth: saved.get("hp")? })
            },
        );
    let mut level =
        Level(Pool::from_iter([20, 40].map(|hp| Bat { hp, percent: 0, hp_at_birth: 0 })));
    format.from_bytes(&file::to_bytes(&old).unwrap(), &mut level).unwrap();
    drop(format);
    assert!(level.0.values().map(|bat| (bat.hp, bat.hp_at_birth)).eq([(20, 0), (40, 0), (60, 60)]));
    assert_eq!(made, 1);
}

#[test]
fn a_migration_can_replace_a_type_and_is_checked() {
    saved! { #[checkpoint(version = 1)] enum Item { Key, Junk(u16) } }
    let bytes = file::to_bytes(&v1::hero().bag).unwrap();
    let (mut bag, format) = (Vec::<Item>::new(), Format::new);
    let replace = |old: file::Record<'_>| {
        Ok(match old.get("")? {
            v1::Item::Key => Item::Key,
            v1::Item::Coins(count) => Item::Junk(count),
            _ => Item::Junk(0),
        })
    };
    format().upgrade(1, "Item", replace).from_bytes(&bytes, &mut bag).unwrap();
    assert_eq!(bag, [Item::Junk(9), Item::Junk(0), Item::Key]);

    let mistyped = format().upgrade(1, "Item", |_| Ok(1u8)).from_bytes(&bytes, &mut bag);
    assert!(matches!(mistyped, Err(Error::Incompatible { .. })));
    let misspelt = format().upgrade(1, "Iten", replace).from_bytes(&bytes, &mut bag);
    assert!(matches!(misspelt, Err(Error::Incompatible { field, .. }) if field == "Iten"));
}

#[test]
fn a_migration_gets_values_that_are_no_longer_valid() {
    mod old {
        saved! {
            pub struct Game {
                #[checkpoint(with = checkpoint_core::Serde)] pub window: (u8,),
                pub lives: u32,
            }
            pub struct Window { #[checkpoint(with = checkpoint_core::Serde)] pub window: (u8,) }
        }
    }
    saved! {
        #[checkpoint(version = 1)]
        struct Game { #[checkpoint(with = checkpoint_core::Serde)] window: (u8, u8), lives: NonZeroU32 }
    }
    let format = Format::new().upgrade(1, "Game", |game| {
        let (width,) = game.get::<old::Window>("")?.window;
        let lives = NonZeroU32::new(game.get("lives")?).unwrap_or(NonZeroU32::MIN);
        Ok(Game { window: (width, width), lives })
    });
    let bytes = file::to_bytes(&old::Game { window: (4,), lives: 0 }).unwrap();
    let mut game = Game { window: (0, 0), lives: NonZeroU32::MAX };
    assert!(Format::new().unchanged(1).from_bytes(&bytes, &mut game).is_err());
    format.from_bytes(&bytes, &mut game).unwrap();
    assert_eq!(game, Game { window: (4, 4), lives: NonZeroU32::MIN });
}
