//! Files from before the game's types changed.

use std::collections::BTreeMap;
use std::fmt::Debug;

use checkpoint_core::file::{self, Error};
use checkpoint_core::inspect::checksum;
use checkpoint_core::{Checkpoint, Pool, Portable, Registry};

use super::hostile::{as_format_1, reseal};

pub mod v1 {
    saved! {
        pub struct Hero { pub hp: u8, pub name: String, pub mana: i16, pub bag: Vec<Item>, pub speed: f32 }
        pub enum Item { Key, Potion { doses: u8, label: String }, Coins(u16), Curse }
        pub struct Bat { pub hp: u8, pub percent: u8 }
    }

    pub fn hero() -> Hero {
        let bag = vec![Item::Coins(9), Item::Potion { doses: 2, label: "red".into() }, Item::Key];
        Hero { hp: 200, name: "Ada".into(), mana: -5, bag, speed: 0.1 }
    }
}

fn load<T: Portable>(old: &impl Portable, mut new: T) -> Result<T, Error> {
    let before = checksum(&new);
    let result = file::from_bytes(&file::to_bytes(old)?, &mut new);
    assert!(result.is_ok() || checksum(&new) == before, "a refused load changed the level");
    result.map(|_| new)
}

#[track_caller]
fn assert_refused<T: Portable + Debug>(old: &impl Portable, new: T, name: &str, why: &str) {
    match load(old, new) {
        Err(Error::Incompatible { field, reason }) if field == name && reason.contains(why) => {}
        other => panic!("{other:?}"),
    }
}

#[test]
fn fields_and_variants_are_added_removed_reordered_renamed_and_widened() {
    saved! {
        #[checkpoint(alias = "Hero")]
        struct Knight {
            bag: Vec<Item>,
            title: Box<(String,)>,
            speed: f64,
            #[checkpoint(alias = "mana")]
            magic: i128,
            #[checkpoint(default = 1)]
            level: u8,
            hp: Box<i16>,
        }
        enum Item {
            Sword,
            #[checkpoint(alias = "Coins")]
            Gold(u64, #[checkpoint(default = true)] bool),
            Potion { #[checkpoint(default = vec!['x'])] runes: Vec<char>, label: String, doses: u8 },
            Key,
        }
    }
    let title = Box::new((String::from("Sir"),));
    let fresh =
        Knight { bag: vec![Item::Sword], title, speed: 0.0, magic: 0, level: 7, hp: 0.into() };
    let potion = Item::Potion { runes: vec!['x'], label: "red".into(), doses: 2 };
    let bag = vec![Item::Gold(9, true), potion, Item::Key];
    let expected = Knight { bag, speed: 0.1f32.into(), magic: -5, hp: 200.into(), ..fresh.clone() };
    assert_eq!(load(&v1::hero(), fresh.clone()).unwrap(), expected);

    let cursed = v1::Hero { bag: vec![v1::Item::Curse], ..v1::hero() };
    assert_refused(&cursed, fresh, "Knight.bag", "the variant `Curse`");
}

/// Long runs of fixed-size values take a path of their own.
#[test]
fn many_values_are_converted_as_each_would_be_alone() {
    mod old {
        saved! {
            pub struct Mob { pub a: i8, pub b: [f32; 2], pub ai: Ai, pub c: [u8; 70], pub d: u32, pub e: [u8; 9] }
            pub enum Ai { Idle, Walk(u16), Gone }
        }
    }
    saved! {
        struct Mob { e: [u8; 9], d: i64, #[checkpoint(default = [7; 3])] f: [u8; 3], ai: Ai, b: [f64; 2], a: i32, c: [u8; 70] }
        enum Ai { Fly(u64), Walk(u16), Idle }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut mobs = Vec::from_iter((0..300).map(|_| old::Mob {
        a: rng.i8(..),
        b: [rng.f32(), -1.5],
        ai: if rng.bool() { old::Ai::Idle } else { old::Ai::Walk(rng.u16(..)) },
        c: [(); 70].map(|()| rng.u8(..)),
        d: rng.u32(..),
        e: [(); 9].map(|()| rng.u8(..)),
    }));
    let expected = |f: &dyn Fn(usize) -> u8| {
        Vec::from_iter(mobs.iter().enumerate().map(|(index, mob)| Mob {
            a: mob.a.into(),
            b: mob.b.map(f64::from),
            ai: if let old::Ai::Walk(to) = mob.ai { Ai::Walk(to) } else { Ai::Idle },
            c: mob.c,
            d: mob.d.into(),
            e: mob.e,
            f: [f(index); 3],
        }))
    };
    assert_eq!(load(&mobs, Vec::<Mob>::new()).unwrap(), expected(&|_| 7));

    let mut pool = Pool::from_iter(mobs[..200].to_vec());
    file::mark_built(&mut pool).unwrap();
    pool.extend(mobs[200..].to_vec());
    let built = Pool::from_iter(expected(&|index| index as u8).into_iter().take(200));
    let kept = expected(&|index| if index < 200 { index as u8 } else { 7 });
    assert!(load(&pool, built).unwrap().values().eq(&kept));

    mobs[299].ai = old::Ai::Gone;
    assert_refused(&mobs, Vec::<Mob>::new(), "Mob.ai", "`Gone`");
}

#[test]
fn containers_are_converted_item_by_item() {
    let old = (BTreeMap::from([(1u8, [Some(-1i8), None])]), Box::new(vec![vec![3u8]]));
    let new = (BTreeMap::from([(1u32, [Some(-1i64), None])]), vec![vec![3u16]]);
    assert_eq!(load(&old, (BTreeMap::new(), vec![])).ok(), Some(new));
}

#[test]
fn a_change_that_is_not_safe_names_the_field() {
    macro_rules! refused {
        ($($old:ty = $value:expr => $new:ty, $why:literal;)*) => {$({
            mod old {
                #[derive(checkpoint_core::Checkpoint)]
                pub struct Level { #[checkpoint] pub field: $old }
            }
            saved! { struct Level { field: $new } }
            assert_refused(&old::Level { field: $value }, Level { field: Default::default() }, "Level.field", $why);
        })*};
    }
    #[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
    struct Feet(u8);
    refused! {
        u32 = 1 => u16, "saved as `u32` and is now `u16`";
        u32 = 1 => i32, "`i32`";
        i8 = 1 => u64, "`u64`";
        u32 = 1 => f32, "`f32`";
        f64 = 1.0 => f32, "`f32`";
        u8 = 1 => bool, "`bool`";
        u32 = 65 => char, "`char`";
        Vec<u8> = vec![65] => String, "text";
        [u8; 2] = [1, 2] => [u8; 3], "an array of 3";
        u8 = 1 => Option<u8>, "`Option`";
        (u8, u8) = (1, 2) => (u8, u8, u8), "changed places";
        std::ops::Range<u64> = 1..2 => std::time::Duration, "another type";
        (u8, u8) = (1, 2) => (u8,), "changed places";
        crate::file::patches::v1::Bat = v1::Bat { hp: 1, percent: 2 } => Feet, "alias = \"Bat\"";
    }
}

#[test]
fn a_new_field_keeps_the_built_value_or_else_takes_its_default() {
    saved! { struct Bat { hp: u8, #[checkpoint(default = 5)] armour: u8 } }
    let mut old = Pool::from_iter([v1::Bat { hp: 1, percent: 0 }]);
    file::mark_built(&mut old).unwrap();
    old.values_mut().for_each(|mut bat| bat.hp = 2);
    old.spawn(v1::Bat { hp: 3, percent: 0 });
    let new = load(&old, Pool::from_iter([Bat { hp: 1, armour: 9 }])).unwrap();
    assert!(new.values().eq(&[Bat { hp: 2, armour: 9 }, Bat { hp: 3, armour: 5 }]));

    mod bare {
        saved! { pub struct Bat { pub armour: i8 } }
    }
    let (old, built) = (v1::Bat { hp: 1, percent: 0 }, bare::Bat { armour: 9 });
    assert_eq!(load(&Some(old.clone()), Some(built.clone())).unwrap(), Some(built.clone()));
    assert_refused(&vec![old], vec![built], "Bat.armour", "#[checkpoint(default)]");
}

#[test]
fn a_level_with_no_keys_survives_patches_to_its_types() {
    saved! { struct Bat { armour: u8, percent: u8, hp: u32 } }
    let mut old = Pool::from_iter([1, 2].map(|hp| v1::Bat { hp, percent: 50 }));
    file::mark_built(&mut old).unwrap();
    let retuned =
        |hps: [u32; 2]| Pool::from_iter(hps.map(|hp| Bat { armour: hp as u8, percent: 75, hp }));
    assert!(load(&old, retuned([1, 2])).unwrap().values().all(|bat| bat.percent == 50));
    assert!(matches!(load(&old, retuned([2, 1])), Err(Error::LevelChanged { .. })));
}

#[test]
fn collections_and_their_types_are_matched_by_name() {
    mod old {
        #[derive(checkpoint_core::Checkpoint, Default)]
        #[checkpoint(all)]
        pub struct Level {
            pub removed: checkpoint_core::Pool<u8>,
            pub world: checkpoint_core::Registry,
            pub sparks: Box<[checkpoint_core::Pool<u8>; 2]>,
        }
    }
    #[derive(Checkpoint, Default)]
    #[checkpoint(all)]
    struct Level {
        sparks: [Pool<u16>; 2],
        #[checkpoint(default)]
        added: Pool<u8>,
        #[checkpoint(alias = "world")]
        scene: Registry,
    }
    saved! { #[checkpoint(alias = "Bat")] struct Vampire { hp: u8 } }

    let (mut old, mut new) = (old::Level::default(), Level::default());
    old.removed.spawn(1);
    old.sparks[1].spawn(2);
    old.world.register::<v1::Bat>();
    old.world.spawn(v1::Bat { hp: 3, percent: 0 });
    new.added.spawn(4);
    new.scene.register::<Vampire>();
    let new = load(&old, new).unwrap();
    assert!(
        new.sparks[0].is_empty() && new.sparks[1].values().eq(&[2]) && new.added.values().eq(&[4])
    );
    assert_eq!(new.scene.single::<Vampire>().unwrap().1.hp, 3);

    assert_refused(&Pool::<u8>::new(), Registry::new(), "the level", "from a pool to a registry");
}

#[test]
fn files_of_two_versions_are_shown_and_compared_without_their_types() {
    saved! { struct Hero { name: String, hp: u32, level: u8 } }
    let before = file::dump(&file::to_bytes(&v1::hero()).unwrap()).unwrap();
    let text = "Hero\nhp: 200\nname: \"Ada\"\nmana: -5\nbag[0]: Coins(9)\n\
        bag[1]: Potion { doses: 2, label: \"red\" }\nbag[2]: Key\nspeed: 0.1\n";
    assert_eq!(before.to_string(), text);

    let after = file::to_bytes(&Hero { name: "Bea".into(), hp: 200, level: 2 }).unwrap();
    let diff = before.diff(&file::dump(&after).unwrap());
    assert!(diff.changes().iter().map(|it| &it.path).eq(["name", "mana", "bag", "speed", "level"]));
}

#[test]
fn a_tuple_struct_that_gains_names_needs_aliases() {
    #[derive(Checkpoint)]
    struct Health(u8);
    #[derive(Checkpoint)]
    #[checkpoint(all, alias = "Health")]
    struct Named {
        points: u8,
    }
    #[derive(Checkpoint)]
    #[checkpoint(alias = "Health")]
    struct Aliased {
        #[checkpoint(alias = "0")]
        points: u8,
        #[checkpoint(default)]
        armor: u8,
    }

    let bytes = file::to_bytes(&Health(9)).unwrap();
    let error = file::from_bytes(&bytes, &mut Named { points: 1 }).unwrap_err();
    assert!(error.to_string().contains("give `Named.points` its old name or number"), "{error}");
    let mut aliased = Aliased { points: 1, armor: 2 };
    file::from_bytes(&bytes, &mut aliased).unwrap();
    assert_eq!((aliased.points, aliased.armor), (9, 2));
}

#[test]
fn a_field_that_may_have_been_renamed_needs_an_alias_or_a_default() {
    let old = v1::Bat { hp: 1, percent: 2 };
    {
        saved! { struct Bat { hp: u8, share: u8 } }
        let fix = r#"has `percent` and lacks `Bat.share`, which could hold it; if it was renamed, add `#[checkpoint(alias = "percent")]`"#;
        assert_refused(&old, Bat { hp: 0, share: 9 }, "Bat", fix);
    }
    {
        saved! { struct Bat { hp: u8, share: Box<u32> } }
        assert_refused(&old, Bat { hp: 0, share: 9.into() }, "Bat", "alias");
    }
    saved! { struct Bat { hp: u8, #[checkpoint(default)] share: u8, name: String } }
    let mut bat = Bat { hp: 0, share: 9, name: "Bo".into() };
    let loaded = file::from_bytes(&file::to_bytes(&old).unwrap(), &mut bat).unwrap();
    assert_eq!(bat, Bat { hp: 1, share: 9, name: "Bo".into() });
    assert_eq!(loaded.dropped_fields, ["Bat.percent"]);
    assert_eq!(loaded.filled_fields, ["Bat.name", "Bat.share"]);
}

#[test]
fn a_pool_that_has_moved_needs_an_alias() {
    macro_rules! level {
        ($module:ident $(, $alias:literal)?) => {
            mod $module {
                #[derive(checkpoint_core::Checkpoint, Debug, Default)]
                pub struct Level { #[checkpoint] pub loot: Loot }
                #[derive(checkpoint_core::Checkpoint, Debug, Default)]
                pub struct Loot { #[checkpoint$((alias = $alias))?] pub coins: checkpoint_core::Pool<u8> }
            }
        };
    }
    level!(moved);
    level!(aliased, "Level.coins");
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Level {
        coins: Pool<u8>,
    }
    let old = Level { coins: Pool::from_iter([5]) };
    assert_refused(&old, moved::Level::default(), "loot.coins", r#"alias = "Level.coins""#);
    let mut level = aliased::Level::default();
    let loaded = file::from_bytes(&file::to_bytes(&old).unwrap(), &mut level).unwrap();
    assert!(level.loot.coins.values().eq(&[5]));
    assert_eq!(loaded.to_string(), "");
}

#[test]
fn a_serde_field_survives_the_renaming_of_its_type() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Colour(u8);
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Color(u8);
    #[derive(Checkpoint)]
    struct Old(#[checkpoint(with = checkpoint_core::Serde)] Colour);
    #[derive(Checkpoint)]
    #[checkpoint(alias = "Old")]
    struct New(#[checkpoint(with = checkpoint_core::Serde)] Color);
    assert_eq!(load(&Old(Colour(7)), New(Color(0))).unwrap().0.0, 7);
}

#[test]
fn a_type_that_format_1_spelled_with_a_lifetime_is_still_known() {
    #[derive(Checkpoint)]
    #[checkpoint(alias = "Label0000")]
    struct Label<'a> {
        #[checkpoint]
        size: u8,
        #[checkpoint(reset)]
        text: &'a str,
    }
    #[derive(Checkpoint)]
    struct Label0000 {
        #[checkpoint]
        size: u8,
    }

    let mut old = Registry::new();
    old.register::<Label0000>();
    old.spawn(Label0000 { size: 7 });
    let mut bytes = as_format_1(&file::to_bytes(&old).unwrap());
    let at = bytes.windows(9).position(|name| name == b"Label0000").unwrap();
    bytes[at..at + 9].copy_from_slice(b"Label<'_>");
    reseal(&mut bytes);

    let mut new = Registry::new();
    new.register::<Label<'static>>();
    file::from_bytes(&bytes, &mut new).unwrap();
    assert_eq!(
        new.single::<Label<'static>>().map(|(_, label)| (label.size, label.text)),
        Some((7, ""))
    );
}
