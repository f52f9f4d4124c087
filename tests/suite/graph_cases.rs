//! Shared pointers where they meet sorted containers, converted states, retained objects and cycles.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::hash::{Hash, Hasher};
use std::rc::{Rc, Weak};

use checkpoint_core::inspect::checksum;
use checkpoint_core::{Checkpoint, Convert, History, Pool, Registry, Snapshot};

use crate::graphs::{Shared, shared};
use crate::support::reloaded;

#[test]
fn a_target_is_restored_after_those_that_it_sorts() {
    let build = |ranks: [u8; 3]| {
        let units = Vec::from(ranks.map(shared));
        (units.clone(), shared(BTreeSet::from_iter(units)))
    };
    let ranks = |queue: &Shared<BTreeSet<Shared<u8>>>| {
        Vec::from_iter(queue.borrow().iter().map(|unit| *unit.borrow()))
    };
    let mut level = build([1, 2, 3]);
    let flag = Snapshot::of(&level);
    level.1.take();
    level.0.iter().zip([5, 5, 0]).for_each(|(unit, rank)| *unit.borrow_mut() = rank);
    flag.restore(&mut level).unwrap();
    assert_eq!(ranks(&level.1), [1, 2, 3]);
    assert_eq!(ranks(&reloaded(&level, build([9, 8, 7])).unwrap().1), [1, 2, 3]);
}

#[test]
fn a_type_that_a_diff_has_seen_before_any_save_misses_no_change() {
    let mut world = Registry::new();
    let before = Snapshot::of(&world);
    let id = world.spawn(Cell::new(1u8));
    before.checksum(&world).unwrap();
    let flag = Snapshot::of(&world);
    world[id].set(2);
    flag.restore(&mut world).unwrap();
    assert_eq!(world[id].get(), 1);
}

#[test]
fn a_target_in_a_list_is_loaded_in_place_if_a_plain_field_leads_to_it_too() {
    #[derive(Checkpoint)]
    struct Body(u8, #[checkpoint(skip)] u8);

    let build = |mass, handle| {
        let body = shared(Body(mass, handle));
        (vec![body.clone()], shared((body.clone(),)), vec![body])
    };
    let level = reloaded(&build(7, 1), build(0, 2)).unwrap();
    assert!(matches!(*level.0[0].borrow(), Body(7, 2)) && Rc::ptr_eq(&level.0[0], &level.2[0]));
}

#[test]
fn a_convert_gets_the_whole_of_its_state() {
    #[derive(Debug)]
    struct Party(Shared<u8>);
    impl Convert for Party {
        type State = Vec<Shared<u8>>;
        fn to_state(party: &Self) -> Self::State {
            vec![party.0.clone()]
        }
        fn from_state(mut members: Self::State) -> Self {
            Self(members.remove(0))
        }
    }
    #[derive(Checkpoint, Debug)]
    struct Camp(#[checkpoint(with = Party)] Party);

    let camp = |leader| Camp(Party(shared(leader)));
    let mut level = (camp(1), vec![shared(camp(2))]);
    let (flag, expected) = (Snapshot::of(&level), format!("{level:?}"));
    assert_eq!(
        format!("{:?}", reloaded(&level, (camp(0), Vec::<Shared<Camp>>::new())).unwrap()),
        expected
    );
    level.1.clear();
    flag.restore(&mut level).unwrap();
    assert_eq!(format!("{level:?}"), expected);
}

#[test]
fn a_weak_to_what_is_not_saved_is_in_no_checksum_and_is_left_alone_by_a_load() {
    let build = |camera: &Rc<u8>| {
        let lamp = shared(1u8);
        (Rc::downgrade(&lamp), Pool::from_iter([lamp]), Rc::downgrade(camera))
    };
    let cameras = [1, 2].map(Rc::new);
    let (mut held, mut plain) = (build(&cameras[0]), build(&cameras[0]));
    let _flag = Snapshot::of(&held);
    held.1.clear();
    plain.1.clear();
    assert_eq!(checksum(&held), checksum(&plain));
    let loaded = reloaded(&held, build(&cameras[1])).unwrap();
    assert_eq!((loaded.0.upgrade(), loaded.2.upgrade()), (None, Some(cameras[1].clone())));
}

#[test]
fn rewinding_step_by_step_builds_a_dropped_cycle_once() {
    #[derive(Checkpoint, Default)]
    struct Room(Option<Shared<Room>>);

    let mut level = Some(shared(Room::default()));
    level.as_ref().unwrap().borrow_mut().0 = level.clone();
    let mut history = History::with_capacity(10);
    (0..9).for_each(|_| history.record(&level));
    level.take().unwrap().take();
    history.record(&level);
    let mut seen = Vec::<Weak<RefCell<Room>>>::new();
    while history.rewind(&mut level, 1).is_ok() {
        seen.extend(level.as_ref().map(Rc::downgrade));
    }
    level.take().unwrap().take();
    assert!(seen.len() == 9 && seen.iter().all(|room| room.upgrade().is_none()));
}

#[test]
#[expect(clippy::mutable_key_type, reason = "the hash is of the address")]
fn a_set_that_hashes_by_address_has_one_checksum() {
    #[derive(Checkpoint)]
    struct Key(Rc<Cell<u8>>, u8);
    impl Hash for Key {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            Rc::as_ptr(&self.0).hash(hasher);
        }
    }
    impl PartialEq for Key {
        fn eq(&self, other: &Self) -> bool {
            Rc::ptr_eq(&self.0, &other.0)
        }
    }
    impl Eq for Key {}

    let build = || {
        let cells = || (0..20).map(|number| Rc::new(Cell::new(number)));
        let listed = Vec::from_iter(cells());
        let selected = HashSet::<Key>::from_iter(listed.iter().map(|cell| Key(cell.clone(), 0)));
        (
            selected,
            HashSet::<Key>::from_iter(cells().zip(0..).map(|(cell, tag)| Key(cell, tag))),
            listed,
        )
    };
    let levels = [build(), build()];
    assert_eq!(checksum(&levels[0]), checksum(&levels[1]));
}
