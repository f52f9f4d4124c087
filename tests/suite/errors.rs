//! Restores that are refused, and the game's own code panicking.

use std::cell::Cell;

use checkpoint_core::{Checkpoint, Event, Pool, Registry, RestoreError, Snapshot, Via, With};

use crate::support::panic_message;

#[derive(Checkpoint, Default)]
struct Level(u32, Pool<u8>, Box<[Registry; 1]>);

#[test]
fn a_replaced_collection_refuses_the_whole_restore() {
    let mut level = Level::default();
    let coin = level.1.spawn(1);
    let mut flag = Snapshot::of(&level);
    (level.0, level.1[coin], level.2[0]) = (5, 2, Registry::new());

    let error = flag.restore(&mut level).unwrap_err();
    assert_eq!(error, RestoreError::Replaced { collection: "Registry" });
    assert!(error.to_string().contains("`clear`"));
    assert_eq!((level.0, level.1[coin]), (5, 2));
    assert!(matches!(flag.restore(&mut Level::default()), Err(RestoreError::Replaced { .. })));

    flag.save(&level);
    assert_eq!(flag.restore(&mut level), Ok(()));
}

#[test]
fn swapped_and_cloned_pools_are_other_pools() {
    let mut pools = [Pool::from_iter([1]), Pool::from_iter([2])];
    let flag = Snapshot::of(&pools);
    assert!(flag.restore(&mut pools.clone()).is_err());
    pools.swap(0, 1);
    assert!(flag.restore(&mut pools).is_err());
}

#[test]
fn a_registry_is_neither_saved_nor_restored_inside_its_own_loop() {
    let mut world = Registry::new();
    let (id, flag) = (world.spawn(1u8), Snapshot::of(&world));
    world.for_each::<u8>(|_, _, world| assert_eq!(flag.restore(world), Err(RestoreError::Busy)));
    let save =
        || world.for_each::<u8>(|_, mut value, world| (*value, _) = (2, Snapshot::of(world)));
    assert!(panic_message(save).contains("inside its own `for_each`"));
    assert!(panic_message(|| world.for_each::<u8>(|id, _, world| _ = world[id])).contains("lent"));
    assert_eq!((flag.restore(&mut world), world[id]), (Ok(()), 1));
}

thread_local! {
    /// How many more calls into `Fragile` succeed before one panics.
    static FUSE: Cell<Option<u32>> = const { Cell::new(None) };
}

fn burn() {
    let left = FUSE.replace(FUSE.get().and_then(|left| left.checked_sub(1)));
    assert!(left != Some(0), "fuse");
}

struct Fragile(u8);

impl Checkpoint for Fragile {
    type Codec = Via<Self>;
}

impl With for Fragile {
    type State = u8;

    fn get(fragile: &Self) -> u8 {
        burn();
        fragile.0
    }

    fn set(fragile: &mut Self, value: u8) {
        burn();
        fragile.0 = value;
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        burn();
    }
}

type Brittle = (Pool<Fragile>, Registry, Fragile);

fn values((pool, world, last): &Brittle) -> Vec<u8> {
    let placed = world.walk().map(|id| &world[world.downcast::<Fragile>(id).unwrap()]);
    pool.values().chain(placed).chain([last]).map(|fragile| fragile.0).collect()
}

/// A level that has changed in every way since its snapshot, and its values at that snapshot.
fn changed_level() -> (Brittle, Snapshot<Brittle>, Vec<u8>) {
    let mut level = (Pool::from_iter((0..30).map(Fragile)), Registry::new(), Fragile(1));
    let root = level.1.spawn(Fragile(2));
    let child = level.1.spawn_child(root, Fragile(3));
    let (flag, saved) = (Snapshot::of(&level), values(&level));
    level.0.retain_mut(|fragile| (fragile.0 += u8::from(fragile.0 < 3), fragile.0 != 7).1);
    level.0.extend([Fragile(50), Fragile(51)]);
    level.1.destroy(child);
    level.1.spawn_child(root, Fragile(4));
    (level.1[root].0, level.2.0) = (5, 6);
    (level, flag, saved)
}

/// Runs `work` with the fuse set to each length in turn, until it gets through.
fn at_every_point(work: impl Fn(&mut Brittle, &Snapshot<Brittle>)) {
    for fuse in 0.. {
        let (mut level, flag, saved) = changed_level();
        let events = level.1.subscribe();
        FUSE.set(Some(fuse));
        let result =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&mut level, &flag)));
        FUSE.set(None);
        flag.restore(&mut level).unwrap();
        assert_eq!(values(&level), saved, "after a panic at call {fuse}");
        let events: Vec<_> = events.drain().collect();
        assert!(
            matches!(events[..], [Event::Removed(_), Event::Revived(_), Event::Changed(_)]),
            "{events:?}"
        );
        if result.is_ok() {
            return assert!(fuse > 30);
        }
    }
}

#[test]
fn repeating_a_restore_that_panicked_completes_it() {
    at_every_point(|level, flag| flag.restore(level).unwrap());
}

#[test]
fn a_save_that_panics_harms_no_other_snapshot() {
    at_every_point(|level, _| drop(Snapshot::of(level)));
}
