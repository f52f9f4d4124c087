//! Events and loops at their edges.

use std::cell::Cell;

use checkpoint_core::{Checkpoint, Event, Pool, Registry, Snapshot, file};

use crate::support::panic_message;

#[test]
fn a_child_whose_parents_had_one_slot_is_changed_once() {
    let mut world = Registry::new();
    let old = world.spawn(1u8);
    let child = world.spawn_child(old, 'c');
    let flag = Snapshot::of(&world);
    world.detach(child).unwrap();
    world.destroy(old);
    let new = world.spawn(2u8);
    world.set_parent(child, new).unwrap();

    let events = world.subscribe();
    flag.restore(&mut world).unwrap();
    let expected =
        [Event::Removed(new.into()), Event::Revived(old.into()), Event::Changed(child.into())];
    assert_eq!(Vec::from_iter(events.drain()), expected);
}

thread_local! {
    static PANICS_AT: Cell<u8> = const { Cell::new(0) };
}

#[derive(Checkpoint)]
#[checkpoint(after_restore = Self::arm)]
struct Mine(u8, #[checkpoint(skip)] ());

impl Mine {
    fn arm(&mut self) {
        assert_ne!(self.0, PANICS_AT.get());
    }
}

/// The level has one mine. The save has changed that, and has two more.
macro_rules! load_with_a_panic {
    ($collection:ty) => {
        let build = || {
            let mut mines = <$collection>::new();
            let first = mines.spawn(Mine(9, ()));
            file::mark_built(&mut mines).unwrap();
            (mines, first)
        };
        let format =
            file::Format::new().constructor(|mines: &mut $collection| mines, |_| Ok(Mine(9, ())));
        let (mut played, first) = build();
        played[first].0 = 1;
        let [second, third] =
            [2, 3].map(|fuse| Event::Spawned(played.spawn(Mine(fuse, ())).into()));
        let bytes = format.capture(&played).unwrap().into_bytes().unwrap();
        for fuse in 1..=3 {
            let (mut mines, _) = build();
            let events = mines.subscribe();
            PANICS_AT.set(fuse);
            panic_message(|| drop(format.from_bytes(&bytes, &mut mines)));
            assert_eq!(
                Vec::from_iter(events.drain()),
                [Event::Changed(first.into()), second, third]
            );

            PANICS_AT.set(0);
            format.from_bytes(&bytes, &mut mines).unwrap();
            let again = Vec::from_iter(events.drain());
            let count =
                |sort: fn(&Event<_>) -> bool| again.iter().filter(|event| sort(event)).count();
            assert_eq!(
                count(|event| matches!(event, Event::Spawned(_))),
                count(|event| matches!(event, Event::Destroyed(_)))
            );
        }
    };
}

#[test]
fn a_hook_that_panics_in_a_load_leaves_no_event_out() {
    load_with_a_panic!(Pool<Mine>);
    load_with_a_panic!(Registry);
}

#[test]
fn a_registry_that_is_swapped_inside_its_loop_loses_nothing() {
    let mut world = Registry::new();
    let ids = [1u8, 2].map(|number| world.spawn(number));
    let flag = Snapshot::of(&world);
    let mut next = Registry::new();
    next.spawn(7u8);
    world.for_each::<u8>(|_, mut number, world| {
        *number += 10;
        std::mem::swap(world, &mut next);
    });
    let mut old = next;
    assert!(world.iter::<u8>().map(|(_, &number)| number).eq([7]));
    assert!(!Snapshot::of(&world).is_empty());
    assert!(old.iter_mut::<u8>().map(|(_, number)| *number).eq([11, 2]));
    flag.restore(&mut old).unwrap();
    assert_eq!(ids.map(|id| old[id]), [1, 2]);
}

#[test]
fn a_save_inside_a_loop_leaves_the_last_checkpoint() {
    let mut world = Registry::new();
    let id = world.spawn(1u8);
    let mut flag = Snapshot::of(&world);
    world[id] = 2;
    assert!(
        panic_message(|| world.for_each::<u8>(|_, _, world| flag.save(world)))
            .contains("`for_each`")
    );
    flag.restore(&mut world).unwrap();
    assert_eq!(world[id], 1);
}
