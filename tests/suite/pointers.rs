//! Shared pointers and trait objects.

use std::any::Any;
use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};

use checkpoint_core::{Checkpoint, DynCheckpoint, Dynamic, Pool, Registry, RestoreError, Snapshot};

#[derive(Checkpoint, Default)]
struct Room {
    #[checkpoint]
    gold: u32,
    #[checkpoint]
    doors: Vec<Rc<RefCell<Room>>>,
    #[checkpoint]
    back: Weak<RefCell<Room>>,
    visits: u32,
}

#[test]
fn pointers_targets_sharing_and_cycles_come_back() {
    let (hall, vault) = (Rc::<RefCell<Room>>::default(), Rc::<RefCell<Room>>::default());
    *vault.borrow_mut() =
        Room { gold: 9, doors: vec![hall.clone()], back: Rc::downgrade(&hall), visits: 0 };
    hall.borrow_mut().doors = vec![vault.clone(), vault.clone(), hall.clone()];
    let (mut here, outside) = (hall.clone(), Rc::downgrade(&vault));
    let flag = Snapshot::of(&here);

    *vault.borrow_mut() = Room { visits: 1, ..Room::default() };
    hall.borrow_mut().doors.clear();
    drop(vault);
    here = Rc::default();
    flag.restore(&mut here).unwrap();

    let vault = outside.upgrade().unwrap();
    assert!(Rc::ptr_eq(&here, &hall));
    assert!(hall.borrow().doors.iter().map(Rc::as_ptr).eq([&vault, &vault, &hall].map(Rc::as_ptr)));
    assert_eq!((vault.borrow().gold, vault.borrow().visits), (9, 1));
    assert!(Rc::ptr_eq(&vault.borrow().back.upgrade().unwrap(), &hall));
    hall.take();
}

#[test]
fn a_pool_sees_a_change_made_through_another_pointer() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Foreign(u8);

    #[derive(Checkpoint)]
    struct Thief(Arc<Mutex<Vec<Foreign>>>);

    let loot = Arc::new(Mutex::new(vec![Foreign(1)]));
    let mut thieves = Pool::from_iter([Thief(loot.clone()), Thief(loot.clone())]);
    let first = Snapshot::of(&thieves);
    loot.lock().unwrap()[0] = Foreign(2);
    let second = Snapshot::of(&thieves);
    for (flag, value) in [(&first, 1), (&second, 2), (&first, 1)] {
        flag.restore(&mut thieves).unwrap();
        assert_eq!(*loot.lock().unwrap(), [Foreign(value)]);
    }
}

#[test]
fn an_overwritten_snapshot_lets_go_of_what_it_kept() {
    #[derive(Checkpoint)]
    enum Hand {
        Empty,
        Holding(Rc<RefCell<u8>>),
    }

    let item = Rc::new(RefCell::new(0));
    let hand = || Hand::Holding(item.clone());
    let mut state = (hand(), Some(hand()), vec![hand()], Pool::from_iter([hand(), hand()]));
    let (mut flag, other) = (Snapshot::of(&state), Snapshot::of(&state));
    (state.0, state.1, state.2) = (Hand::Empty, None, vec![]);
    state.3.destroy(state.3.ids().next().unwrap());
    state.3.values_mut().for_each(|mut hand| *hand = Hand::Empty);
    flag.save(&state);
    drop(other);
    flag.save(&state);
    assert_eq!(Rc::strong_count(&item), 1);
}

trait Entity: DynCheckpoint<dyn Any + Send + Sync> + Send + Sync {
    fn hit(&mut self) -> (u8, u8);
}

impl Checkpoint for Box<dyn Entity> {
    type Codec = Dynamic<dyn Any + Send + Sync>;
}

#[derive(Checkpoint)]
struct Orc<const RANK: u8>(u8, #[checkpoint(skip)] u8);

impl<const RANK: u8> Entity for Orc<RANK> {
    fn hit(&mut self) -> (u8, u8) {
        *self = Self(self.0 - 1, self.1 + 1);
        (self.0, self.1)
    }
}

#[derive(Checkpoint)]
#[checkpoint(all)]
struct Arena {
    score: u8,
    boss: Box<dyn Entity>,
    crowd: Pool<Box<dyn Entity>>,
    world: Registry,
}

#[test]
fn trait_objects_are_restored_in_place_or_refused() {
    let orc = || Box::new(Orc::<1>(9, 0)) as Box<dyn Entity>;
    let mut arena = Arena { score: 0, boss: orc(), crowd: Pool::new(), world: Registry::new() };
    let (pooled, placed) = (arena.crowd.spawn(orc()), arena.world.spawn(orc()));
    let flag = Snapshot::of(&arena);
    for round in 1..=3 {
        let all = [&mut arena.boss, &mut arena.crowd[pooled], &mut arena.world[placed]];
        assert_eq!(all.map(|entity| entity.hit()), [(8, round); 3]);
        arena.crowd.destroy(pooled);
        flag.restore(&mut arena).unwrap();
    }

    arena.score = 1;
    let places: [&dyn Fn(&mut Arena) -> &mut Box<dyn Entity>; 3] =
        [&|arena| &mut arena.boss, &|arena| &mut arena.crowd[pooled], &|arena| {
            &mut arena.world[placed]
        }];
    for place in places {
        let original = std::mem::replace(place(&mut arena), Box::new(Orc::<2>(9, 0)));
        let error = flag.restore(&mut arena).unwrap_err();
        assert!(matches!(error, RestoreError::Retyped { found, .. } if found.ends_with("Orc<2>")));
        assert_eq!(arena.score, 1);
        *place(&mut arena) = original;
    }
    assert_eq!(flag.restore(&mut arena).map(|()| arena.score), Ok(0));
}

#[test]
fn a_retyped_box_behind_a_pointer_is_refused_too() {
    let shared = Rc::new(RefCell::new(Box::new(Orc::<1>(9, 0)) as Box<dyn Entity>));
    let mut state = (1u8, vec![Some(shared.clone())]);
    let flag = Snapshot::of(&state);
    (state, *shared.borrow_mut()) = ((2, vec![]), Box::new(Orc::<2>(9, 0)));
    assert!(matches!(flag.restore(&mut state), Err(RestoreError::Retyped { .. })));
    assert_eq!(state.0, 2);
}

#[test]
fn a_pool_saves_a_shared_target_once() {
    let map = Rc::new(RefCell::new(vec![0u8; 100_000]));
    let mut pool: Pool<_> = (0..100).map(|_| map.clone()).collect();
    let (flag, events) = (Snapshot::of(&pool), pool.subscribe());
    assert!(flag.bytes(&pool) < 150_000);
    flag.restore(&mut pool).unwrap();
    assert_eq!(events.drain().count(), 0);

    pool.destroy(pool.ids().next().unwrap());
    map.borrow_mut()[0] = 1;
    let later = Snapshot::of(&pool);
    for (flag, value) in [(&flag, 0), (&later, 1)] {
        flag.restore(&mut pool).unwrap();
        assert_eq!(map.borrow()[0], value);
    }
}

#[test]
fn a_pointer_field_leaves_its_target_alone_and_is_let_go_with_the_last_snapshot() {
    struct Mixer(u8);

    #[derive(Checkpoint)]
    struct Bell(#[checkpoint(pointer)] Rc<RefCell<Mixer>>);

    let mixer = Rc::new(RefCell::new(Mixer(0)));
    let mut bells = Pool::new();
    let id = bells.spawn(Bell(mixer.clone()));
    let flag = Snapshot::of(&bells);
    (bells[id].0, mixer.borrow_mut().0) = (Rc::new(Mixer(5).into()), 1);
    flag.restore(&mut bells).unwrap();
    assert_eq!(bells[id].0.borrow().0, 1);
    drop(flag);
    bells.destroy(id);
    assert_eq!(Rc::strong_count(&mixer), 1);
}
