//! Fields and types that are saved through serde.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Debug;
use std::net::Ipv4Addr;

use checkpoint_core::file::{self, Error};
use checkpoint_core::inspect::{Dump, check_replay, checksum, diff};
use checkpoint_core::{Checkpoint, History, Pool, Serde, Snapshot};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::support::reloaded;

macro_rules! serde_types {
    ($($item:item)*) => {$(
        #[derive(serde::Serialize, serde::Deserialize, Clone, Debug, PartialEq)]
        $item
    )*};
}

#[derive(Checkpoint, Debug)]
struct ByBytes<T>(#[checkpoint(with = Serde)] T);

#[derive(Checkpoint, Debug)]
#[checkpoint(alias = "ByBytes")]
struct ByClone<T>(#[checkpoint(serde)] T);

/// Each of `values` comes back over the first, through every tool, and no two count as equal.
fn round_trip<T: Serialize + DeserializeOwned + Clone + Debug + PartialEq>(values: &[T]) {
    let mut sums = HashSet::new();
    for value in values {
        let saved = ByBytes(value.clone());
        let mut live = ByBytes(values[0].clone());
        assert_eq!(diff(&saved, &live).unwrap().is_empty(), *value == values[0]);
        Snapshot::of(&saved).restore(&mut live).unwrap();
        assert_eq!(live.0, *value);
        assert_eq!(reloaded(&saved, ByClone(values[0].clone())).unwrap().0, *value);
        assert_eq!(checksum(&ByClone(value.clone())), checksum(&saved));
        assert!(sums.insert(checksum(&saved).unwrap()));
    }
}

#[test]
fn every_attribute_round_trips() {
    serde_types! {
        #[derive(Default)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        struct Sparse {
            #[serde(skip_serializing_if = "Option::is_none", default)]
            first_gift: Option<u8>,
            #[serde(skip_serializing_if = "Vec::is_empty", default)]
            bag: Vec<u8>,
            gold: u8,
        }
        enum Skipping { #[serde(skip)] #[expect(dead_code)] Cached, Walk(u8), Run(u8, i8), Hide { turns: u8 }, Wait }
        #[serde(tag = "type")]
        enum Internal { Idle, Move { to: (i32, i32), how: Skipping, gift: Option<Option<()>> }, Wrap(Sparse) }
        #[serde(tag = "t", content = "c")]
        enum Adjacent { Idle, Say(String), Pair(u8, char) }
        #[serde(untagged)]
        enum Untagged { Number(i64), Peer(Ipv4Addr), Words(Vec<String>), Order(Skipping), Nothing }
        struct Flat { hp: u8, #[serde(flatten)] order: Adjacent, #[serde(flatten)] rest: Nested }
        struct Nested { at: BTreeMap<(i8, i8), f32> }
        #[serde(transparent)]
        struct Wide { number: (u128, i128) }
    }
    round_trip(&[
        Sparse::default(),
        Sparse { gold: 3, ..Sparse::default() },
        Sparse { first_gift: Some(0), bag: vec![1], gold: 0 },
    ]);
    let orders =
        [Skipping::Walk(1), Skipping::Run(1, -1), Skipping::Hide { turns: 2 }, Skipping::Wait];
    round_trip(&orders);
    let moves = orders.iter().zip([None, Some(None), Some(Some(())), None]);
    let moves = moves.map(|(how, gift)| Internal::Move { to: (-4, 9), how: how.clone(), gift });
    round_trip(&Vec::from_iter(moves.chain([Internal::Idle, Internal::Wrap(Sparse::default())])));
    let adjacent = [Adjacent::Idle, Adjacent::Say("\u{1b}[2J".into()), Adjacent::Pair(7, 'é')];
    round_trip(&adjacent);
    round_trip(&[
        Untagged::Nothing,
        Untagged::Number(i64::MIN),
        Untagged::Peer(Ipv4Addr::LOCALHOST),
        Untagged::Words(vec![]),
        Untagged::Order(Skipping::Run(2, 2)),
    ]);
    round_trip(&adjacent.map(|order| Flat {
        hp: 1,
        order,
        rest: Nested { at: [((1, -1), 0.5)].into() },
    }));
    round_trip(&[Wide { number: (0, 0) }, Wide { number: (u128::MAX, i128::MIN) }]);
}

serde_types! {
    #[derive(Checkpoint, Default)]
    #[checkpoint(serde)]
    struct Shop {
        stock: HashMap<String, HashSet<u32>>,
        clerk: Option<Clerk>,
        #[serde(flatten)]
        notes: HashMap<String, u8>,
        #[serde(skip)]
        texture: u32,
    }
    enum Clerk { Asleep, Selling { prices: Vec<u8> } }
}

fn shop() -> Shop {
    Shop {
        stock: (0..20).map(|shelf| (format!("shelf {shelf}"), (0..shelf).collect())).collect(),
        clerk: Some(Clerk::Selling { prices: vec![1, 2] }),
        notes: (0..20).map(|day| (format!("day {day}"), day)).collect(),
        texture: 7,
    }
}

#[test]
fn equal_values_are_equal_whatever_the_order_of_their_hash_maps() {
    let state =
        || (ByBytes(shop()), shop(), Pool::from_iter([ByBytes(shop())]), Pool::from_iter([shop()]));
    assert_eq!(checksum(&state()), checksum(&state()));
    assert!(diff(&state(), &state()).unwrap().is_empty());
    assert_eq!(Dump::of(&state()).unwrap().to_string(), Dump::of(&state()).unwrap().to_string());

    let (mut live, mut moves) = (state(), History::with_capacity(10));
    moves.record(&live);
    live.0.0.clerk = None;
    assert!(moves.record_if_changed(&live));
    moves.rewind(&mut live, 1).unwrap();
    live.1 = shop();
    live.2.values_mut().for_each(|mut pooled| pooled.0 = shop());
    live.3.values_mut().for_each(|mut pooled| *pooled = shop());
    assert!(!moves.record_if_changed(&live));
    assert_eq!(moves.len(), 2);
}

#[test]
fn a_diff_names_the_part_that_differs() {
    let mut later = shop();
    later.clerk = Some(Clerk::Selling { prices: vec![1, 5] });
    later.stock.get_mut("shelf 1").unwrap().insert(9);
    let expected = "0[\"clerk\"].Some.Selling.prices[1]: 2 -> 5\n0[\"stock\"][\"shelf 1\"][9]: (absent) -> 9\n";
    assert_eq!(diff(&(shop(),), &(later,)).unwrap().to_string(), expected);

    let [a, b] = [Clerk::Asleep, Clerk::Selling { prices: vec![3] }].map(ByClone);
    assert_eq!(diff(&a, &b).unwrap().to_string(), "0: Asleep -> Selling({ prices: [3] })\n");
}

#[test]
fn memory_has_the_clone_and_a_file_what_serde_writes() {
    let state = || (shop(), vec![shop(); 30], Pool::from_iter([shop()]));
    let (mut live, mut history) = (state(), History::with_capacity(2));
    let flag = Snapshot::of(&live);
    assert_eq!(flag.checksum(&live), checksum(&state()));
    history.record(&live);
    for by_history in [false, true] {
        live.0 = Shop::default();
        live.1.clear();
        live.2.values_mut().for_each(|mut pooled| *pooled = Shop::default());
        if by_history { history.rewind(&mut live, 0) } else { flag.restore(&mut live) }.unwrap();
        assert_eq!(live, state());
    }
    assert_eq!(reloaded(&shop(), Shop::default()).unwrap(), Shop { texture: 0, ..shop() });
}

#[test]
fn a_type_that_is_not_sync_takes_the_tag_too() {
    serde_types! {
        #[derive(Checkpoint)]
        #[checkpoint(serde)]
        struct Tally(RefCell<u8>);
    }
    let mut tallies = Pool::from_iter([Tally(1.into())]);
    let first = Snapshot::of(&tallies);
    tallies.values().for_each(|tally| *tally.0.borrow_mut() = 2);
    let second = Snapshot::of(&tallies);
    for (flag, count) in [(&first, 1), (&second, 2)] {
        flag.restore(&mut tallies).unwrap();
        assert!(tallies.values().eq([&Tally(count.into())]));
    }
}

#[test]
fn a_patch_is_followed_by_name_and_what_it_drops_is_reported() {
    mod old {
        serde_types! {
            pub struct Hero { pub mana: u8, pub hp: u8, pub class: Class, pub luck: u8 }
            pub enum Class { Mage, Thief }
        }
    }
    serde_types! {
        struct Hero { class: Class, #[serde(alias = "hp")] health: i64, mana: Option<u8>, #[serde(default)] xp: u8 }
        enum Class { Bard, Thief }
    }
    let save =
        |class| file::to_bytes(&ByBytes(old::Hero { mana: 1, hp: 2, class, luck: 3 })).unwrap();
    let mut hero = ByClone(Hero { class: Class::Bard, health: 0, mana: None, xp: 9 });
    let loaded = file::from_bytes(&save(old::Class::Thief), &mut hero).unwrap();
    assert_eq!(hero.0, Hero { class: Class::Thief, health: 2, mana: Some(1), xp: 0 });
    assert_eq!(loaded.dropped_fields, ["Hero.luck"]);

    let error = file::from_bytes(&save(old::Class::Mage), &mut hero).unwrap_err();
    assert!(error.to_string().contains("class: unknown variant `Mage`"), "{error}");
}

#[test]
fn a_field_dropped_behind_a_tag_or_flatten_is_reported() {
    mod old {
        serde_types! {
            #[serde(tag = "type")]
            pub enum Quest { Kill { left: u8, xp: u8 }, Fetch { xp: u8, purse: Purse } }
            pub struct Purse { pub gold: u8, pub gems: u8 }
            pub struct Log { pub quests: Vec<Quest>, #[serde(flatten)] pub purse: Purse }
        }
    }
    serde_types! {
        #[serde(tag = "type")]
        enum Quest { Kill { left: u8, exp: Option<u8> }, Fetch { xp: u8 } }
        #[derive(Default)]
        #[serde(default)]
        struct Purse { coins: u8, #[serde(alias = "gems")] jewels: u8 }
        struct Log { quests: Vec<Quest>, #[serde(flatten)] purse: Purse }
    }
    let purse = old::Purse { gold: 5, gems: 6 };
    let quests = vec![
        old::Quest::Fetch { xp: 1, purse: purse.clone() },
        old::Quest::Kill { left: 2, xp: 7 },
    ];
    let bytes = file::to_bytes(&ByBytes(old::Log { quests, purse })).unwrap();
    let mut log = ByClone(Log { quests: vec![], purse: Purse::default() });
    assert_eq!(
        file::from_bytes(&bytes, &mut log).unwrap().dropped_fields,
        ["Log.gold", "Log.purse", "Log.xp"]
    );
    assert_eq!(log.0.purse.jewels, 6);
}

#[test]
fn a_history_has_the_fields_that_serde_skips_and_the_replay_check_its_hash_maps() {
    let (mut state, mut history) = ((shop(), ByClone(shop())), History::with_capacity(5));
    for texture in 0..5 {
        (state.0.texture, state.1.0.texture) = (texture, texture);
        history.record(&state);
    }
    history.rewind(&mut state, 1).unwrap();
    assert_eq!((state.0.texture, state.1.0.texture), (3, 3));

    let first_note =
        |(shop, first): &mut (Shop, u8), _| *first = *shop.notes.values().next().unwrap();
    assert!(check_replay(&mut (Shop { texture: 0, ..shop() }, 0), 2, first_note).is_err());
}

#[test]
fn a_save_that_serde_could_not_read_is_refused() {
    #[derive(Serialize, Deserialize)]
    struct Lopsided {
        #[serde(rename(serialize = "a", deserialize = "b"))]
        number: u8,
    }
    let error = file::to_bytes(&Pool::from_iter([ByBytes(Lopsided { number: 1 })])).unwrap_err();
    assert!(matches!(&error, Error::Incompatible { field, .. } if field == "ByBytes.0"), "{error}");
}
