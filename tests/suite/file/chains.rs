//! Migrations that build on one another, and what they leave out.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use checkpoint_core::file::{self, Error, Format};
use checkpoint_core::{Checkpoint, Id, Pool, Portable};

mod old {
    saved! {
        pub struct Hero { pub gold: u32 }
        pub struct Stats { pub hp: u32 }
        pub struct Game { pub stats: Stats }
        pub struct Purse { pub gold: u32, pub gems: u32 }
        pub struct Bank { pub purse: Purse, pub spares: Vec<Purse> }
    }

    pub const GAME: Game = Game { stats: Stats { hp: 5 } };
    pub const PURSE: Purse = Purse { gold: 5, gems: 500 };
}

/// The level after a load of `old`, and the fields that were dropped.
fn load<T: Portable>(
    format: Format<'_, T>,
    old: impl Portable,
    mut level: T,
) -> Result<(T, Vec<String>), Error> {
    let loaded = format.from_bytes(&file::to_bytes(&old)?, &mut level)?;
    Ok((level, loaded.dropped_fields))
}

#[test]
fn a_copy_of_an_old_type_gets_that_types_later_migrations() {
    saved! {
        struct HeroV1 { gold: u32 }
        struct HeroV2 { gold: u32 }
        #[checkpoint(version = 3)] struct Hero { gold: u32 }
        struct StatsV1 { hp: u32 }
        struct Stats { hp: u32 }
        #[checkpoint(version = 3)] struct Game { stats: Stats, power: u32 }
    }
    let format = Format::new()
        .upgrade(1, "Hero", |old| Ok(HeroV1 { gold: old.get::<u32>("gold")? + 1 }))
        .upgrade(2, "Hero.gold", |old| Ok(old.get::<u32>("gold")? * 100))
        .upgrade(3, "Hero", |old| Ok(Hero { gold: old.get::<HeroV2>("")?.gold + 7 }));
    assert_eq!(
        load(format, old::Hero { gold: 5 }, Hero { gold: 0 }).unwrap(),
        (Hero { gold: 607 }, vec![])
    );

    let format = Format::new()
        .upgrade(1, "Game.stats", |old| Ok(StatsV1 { hp: old.get::<u32>("stats.hp")? + 1 }))
        .upgrade(2, "Stats.hp", |old| Ok(old.get::<u32>("hp")? * 100))
        .upgrade(3, "Game.power", |old| old.get::<u32>("stats.hp"));
    let (game, _) = load(format, old::GAME, Game { stats: Stats { hp: 0 }, power: 0 }).unwrap();
    assert_eq!((game.stats.hp, game.power), (600, 600));
}

#[test]
fn a_migration_of_a_field_that_is_gone_follows_its_renamed_type() {
    saved! { #[checkpoint(version = 2, alias = "Hero")] struct Player { coins: u32 } }
    let format = Format::new()
        .upgrade(1, "Hero.gold", |old| Ok(old.get::<u32>("gold")? * 100))
        .upgrade(2, "Player.coins", |old| old.get::<u32>("gold"));
    assert_eq!(
        load(format, old::Hero { gold: 5 }, Player { coins: 0 }).unwrap(),
        (Player { coins: 500 }, vec![])
    );
}

#[test]
fn a_value_cannot_slip_past_another_migration_of_the_same_version() {
    saved! {
        struct Stats { hp: u32 }
        #[checkpoint(version = 1)] struct Game { party: Vec<Stats> }
    }
    let format = || Format::new().upgrade(1, "Stats.hp", |old| Ok(old.get::<u32>("hp")? * 100));
    let passing = format().upgrade(1, "Game.party", |old| Ok(vec![old.get::<Stats>("stats")?]));
    let error = load(passing, old::GAME, Game { party: vec![] }).unwrap_err().to_string();
    assert!(error.contains("has not been through `Stats.hp`"), "{error}");

    let converting = format().upgrade(1, "Game.party", |old| {
        Ok(vec![Stats { hp: old.get::<old::Stats>("stats")?.hp * 100 }])
    });
    assert_eq!(
        load(converting, old::GAME, Game { party: vec![] }).unwrap().0.party,
        [Stats { hp: 500 }]
    );
}

#[test]
fn what_migrations_pass_over_is_reported_and_what_they_read_is_not() {
    let bank = || old::Bank { purse: old::PURSE, spares: vec![old::PURSE] };
    {
        saved! { #[checkpoint(version = 1)] struct Purse { gold: u32 } }
        let partial = Format::new().upgrade(1, "Purse", |old| Ok(Purse { gold: old.get("gold")? }));
        assert_eq!(load(partial, old::PURSE, Purse { gold: 0 }).unwrap().1, ["Purse.gems"]);
        let whole = Format::new().upgrade(1, "Purse.gold", |old| {
            old.get("").map(|old::Purse { gold, gems }| gold + gems)
        });
        assert_eq!(
            load(whole, old::PURSE, Purse { gold: 0 }).unwrap(),
            (Purse { gold: 505 }, vec![])
        );
    }
    saved! { #[checkpoint(version = 1)] struct Bank { gold: u32 } }
    let by_path = Format::new().upgrade(1, "Bank.gold", |old| old.get::<u32>("purse.gold"));
    assert_eq!(load(by_path, bank(), Bank { gold: 0 }).unwrap().1, ["Bank.spares", "Purse.gems"]);
    let in_list = Format::new()
        .upgrade(1, "Bank.gold", |old| Ok(old.get::<Vec<old::Hero>>("spares")?[0].gold));
    assert_eq!(load(in_list, bank(), Bank { gold: 0 }).unwrap().1, ["Bank.purse", "Purse.gems"]);
}

#[test]
fn work_grows_no_faster_than_the_chain() {
    saved! { #[checkpoint(version = 18)] struct Purse { gold: u32, gems: u32 } }
    let calls = AtomicU32::new(0);
    let mut format = Format::new();
    let mut expected = (5, 500);
    for version in 1..=18 {
        let read = |old: file::Record<'_>| {
            calls.fetch_add(1, Ordering::Relaxed);
            Ok((old.get::<u32>("gold")?, old.get::<u32>("gems")?))
        };
        format = format
            .upgrade(version, "Purse.gold", move |old| read(old).map(|(gold, gems)| gold + gems))
            .upgrade(version, "Purse.gems", move |old| read(old).map(|(gold, gems)| gold ^ gems));
        expected = (expected.0 + expected.1, expected.0 ^ expected.1);
    }
    let (purse, _) = load(format, old::PURSE, Purse { gold: 0, gems: 0 }).unwrap();
    assert_eq!((purse.gold, purse.gems), expected);
    assert!(calls.into_inner() <= 2 * 36);
}

#[test]
fn keys_that_would_become_one_are_refused() {
    mod old {
        saved! { #[derive(Eq, PartialOrd, Ord)] pub enum Gem { Ruby, Garnet } }
    }
    saved! { #[derive(Eq, PartialOrd, Ord)] enum Gem { #[checkpoint(alias = "Garnet")] Ruby } }
    let both = BTreeMap::from([(old::Gem::Ruby, 1u8), (old::Gem::Garnet, 2)]);
    let error = load(Format::new(), both, BTreeMap::<Gem, u8>::new()).unwrap_err().to_string();
    assert!(error.contains("Ruby and Garnet would become one"), "{error}");
    let one = BTreeMap::from([(old::Gem::Garnet, 2u8)]);
    assert_eq!(load(Format::new(), one, BTreeMap::<Gem, u8>::new()).unwrap().0[&Gem::Ruby], 2);
}

#[test]
fn a_field_that_moves_into_or_out_of_a_struct_is_not_reset() {
    {
        saved! { struct Hero { wallet: Wallet } struct Wallet { gold: u32 } }
        let error = load(Format::new(), old::Hero { gold: 5 }, Hero { wallet: Wallet { gold: 0 } })
            .unwrap_err();
        assert!(error.to_string().contains("has `gold` and lacks `Hero.wallet`"), "{error}");
    }
    saved! { struct Game { hp: u32 } }
    let error = load(Format::new(), old::GAME, Game { hp: 0 }).unwrap_err();
    assert!(error.to_string().contains("has `stats.hp` and lacks `Game.hp`"), "{error}");
}

#[test]
fn an_id_that_is_read_as_one_of_an_old_type_follows_its_object() {
    saved! { struct Hero { gold: u32 } }
    #[derive(Checkpoint)]
    #[checkpoint(all, version = 1, alias = "Before")]
    struct After {
        heroes: Pool<Hero>,
        leader: u64,
    }
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Before {
        heroes: Pool<Hero>,
        leader: Id<Hero>,
    }

    let heroes = |keys: [u32; 2]| {
        let mut pool = Pool::new();
        for gold in keys {
            let id = pool.spawn(Hero { gold });
            pool.set_key(id, gold);
        }
        file::mark_built(&mut pool).unwrap();
        pool
    };
    let first = heroes([1, 2]);
    let before = Before { leader: first.ids().next().unwrap(), heroes: first };
    let format = Format::new()
        .upgrade(1, "After.leader", |old| old.get("leader").map(Id::<old::Hero>::to_bits));
    let (after, _) = load(format, before, After { heroes: heroes([2, 1]), leader: 0 }).unwrap();
    assert_eq!(after.heroes[Id::from_bits(after.leader).unwrap()].gold, 1);
}

#[test]
fn a_version_that_could_never_take_effect_is_refused() {
    saved! { #[checkpoint(version = 3)] struct Hero { gold: u32 } }
    assert!(matches!(
        file::to_bytes(&Pool::<Hero>::new()),
        Err(Error::MisplacedVersion { version: 3, .. })
    ));
    assert!(matches!(
        Format::new().upgrade(0, "Hero.gold", |_| Ok(0u32)).capture(&old::Hero { gold: 0 }),
        Err(Error::VersionZero)
    ));
}
