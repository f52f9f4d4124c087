//! What a pool offers beyond the model test.

use std::cell::Cell;

use checkpoint_core::{Checkpoint, Event, Mut, Pool, Snapshot};

use crate::support::{Sprite, Sprites, panic_message};

#[derive(Checkpoint)]
struct Coin(#[checkpoint(skip)] Sprite);

#[test]
fn it_reads_like_a_vec() {
    let mut pool: Pool<u8> = (1..=3).collect();
    pool.extend([4]);
    for (_, mut value) in &mut pool {
        *value *= 2;
    }
    pool.retain(|&value| value != 4);
    assert_eq!(format!("{pool:?}"), "{0v1: 2, 2v1: 6, 3v1: 8}");
    assert!((&pool).into_iter().rev().map(|(_, value)| *value).eq([8, 6, 2]));
    assert_eq!(format!("{:?}", pool.clone().spawn(0)), format!("{:?}", pool.spawn(0)));
}

#[test]
fn a_dead_id_finds_nothing_even_when_its_slot_is_reused() {
    let mut pool = Pool::new();
    let (dead, other) = (pool.spawn(1), pool.spawn(2));
    pool.destroy(dead);
    pool.spawn(3);
    assert!(pool.get_mut(dead).is_none() && pool.watch(dead).is_none() && !pool.destroy(dead));
    assert!(pool.get_disjoint_mut([other, dead]).is_none());
    assert_eq!(panic_message(|| _ = pool[dead]), "0v1 is not alive in this pool");
}

#[test]
fn a_watch_does_not_follow_its_id_into_another_pool() {
    let (old, new) = (Pool::from_iter([1]), Pool::from_iter([1]));
    let watch = old.watch(old.ids().next().unwrap()).unwrap();
    assert!(
        old.resolve(watch).is_some()
            && new.resolve(watch).is_none()
            && old.clone().resolve(watch).is_none()
    );
}

#[test]
fn every_way_to_write_is_seen() {
    let writes: [fn(&mut Pool<u8>); 5] = [
        |pool| *pool.get_mut(pool.ids().next_back().unwrap()).unwrap() = 9,
        |pool| *pool.get_disjoint_mut([pool.ids().next_back().unwrap()]).unwrap()[0] = 9,
        |pool| *pool.values_mut().next_back().unwrap() = 9,
        |pool| pool.retain_mut(|value| (*value = 9, true).1),
        |pool| *Mut::into_inner(pool.values_mut().nth(70).unwrap()) = 9,
    ];
    for write in writes {
        let mut pool = Pool::from_iter([0; 5000]);
        let flag = Snapshot::of(&pool);
        write(&mut pool);
        flag.restore(&mut pool).unwrap();
        assert!(pool.values().all(|&value| value == 0));
    }
}

#[test]
fn a_change_through_a_cell_is_seen_and_reported_alone() {
    let mut pool: Pool<_> = (0..100).map(|_| vec![Cell::new(0)]).collect();
    let (id, flag, events) = (pool.ids().nth(7).unwrap(), Snapshot::of(&pool), pool.subscribe());
    pool[id][0].set(1);
    flag.restore(&mut pool).unwrap();
    assert_eq!((pool[id][0].get(), events.drain().collect()), (0, vec![Event::Changed(id)]));
}

#[test]
fn clone_fields_are_reported_only_where_written() {
    #[derive(Checkpoint)]
    struct Named(#[checkpoint(clone)] String);

    let mut pool: Pool<_> = (0..100).map(|_| Named(String::new())).collect();
    let (id, flag, events) = (pool.ids().nth(7).unwrap(), Snapshot::of(&pool), pool.subscribe());
    pool[id].0.push('a');
    let _later = Snapshot::of(&pool);
    for expected in [vec![Event::Changed(id)], vec![]] {
        flag.restore(&mut pool).unwrap();
        assert_eq!(events.drain().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn each_subscriber_gets_each_event() {
    let mut pool = Pool::new();
    let (audio, physics) = (pool.subscribe(), pool.subscribe());
    let first = pool.spawn(1);
    assert!(physics.drain().eq([Event::Spawned(first)]));
    drop(physics);
    pool.destroy(first);
    assert!(audio.drain().eq([Event::Spawned(first), Event::Destroyed(first)]));
}

#[test]
fn with_checkpoints_off_nothing_waits_to_be_dropped() {
    let sprites = Sprites::default();
    let mut pool: Pool<_> = (0..3).map(|_| Coin(sprites.load())).collect();
    let (ids, mut flag): (Vec<_>, _) = (pool.ids().collect(), Snapshot::of(&pool));
    pool.destroy(ids[0]);
    assert_eq!(sprites.loaded().len(), 3);
    flag.clear();
    pool.destroy(ids[1]);
    assert_eq!(sprites.loaded(), [pool[ids[2]].0.number].into());
}

#[test]
fn an_object_may_own_a_snapshot_of_its_own_pool() {
    #[derive(Checkpoint)]
    struct Flag(u8, #[checkpoint(skip)] Option<Box<dyn std::any::Any>>);

    let mut pool = Pool::new();
    let id = pool.spawn(Flag(1, None));
    let mut outer = Snapshot::of(&pool);
    let inner = Snapshot::of(&pool);
    let owner = pool.spawn(Flag(2, Some(Box::new(inner))));
    outer.restore(&mut pool).unwrap();
    outer.save(&pool);
    assert_eq!((pool.contains(owner), pool[id].1.is_none()), (false, true));
}

#[test]
fn what_a_hook_writes_to_a_kept_field_is_in_the_next_save() {
    #[derive(Clone, Copy)]
    struct Foreign(u8);

    #[derive(Checkpoint)]
    #[checkpoint(after_restore = Self::count)]
    struct Ghost(Foreign);

    impl Ghost {
        fn count(&mut self) {
            self.0.0 += 1;
        }
    }

    let mut pool = Pool::new();
    let (ghost, mut history) =
        (pool.spawn(Ghost(Foreign(0))), checkpoint_core::History::with_capacity(9));
    let first = Snapshot::of(&pool);
    first.restore(&mut pool).unwrap();
    Snapshot::of(&pool).restore(&mut pool).unwrap();
    assert_eq!(pool[ghost].0.0, 2);
    for expected in [3, 4] {
        history.record(&pool);
        history.rewind(&mut pool, 0).unwrap();
        assert_eq!(pool[ghost].0.0, expected);
    }
}

#[test]
fn a_pool_that_has_shrunk_still_sees_each_unseen_change() {
    use std::cell::Cell;

    let mut pool: Pool<_> = (0..5000u32).map(Cell::new).collect();
    let full = Snapshot::of(&pool);
    pool.retain(|cell| cell.get() % 1000 == 999);
    let mut saved = Vec::new();
    for round in 0..6 {
        pool.spawn(Cell::new(round));
        pool.values().for_each(|cell| cell.set(cell.get() + 1));
        saved.push((Snapshot::of(&pool), pool.clone()));
        if round == 3 {
            full.restore(&mut pool).unwrap();
            pool.retain(|cell| cell.get() % 700 == 0);
        }
    }
    for (flag, expected) in saved.iter().chain(saved.iter().rev()) {
        pool.values().for_each(|cell| cell.set(0));
        flag.restore(&mut pool).unwrap();
        assert_eq!(pool, *expected);
    }
    let bytes = checkpoint_core::file::to_bytes(&pool).unwrap();
    assert!(bytes.len() < 1000, "{}", bytes.len());
}
