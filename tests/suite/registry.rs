//! What a registry offers beyond the model test.

use std::cell::RefCell;
use std::rc::Rc;

use checkpoint_core::{AnyId, Checkpoint, Event, Place, Registry, Snapshot, Transform, TreeError};

use crate::support::panic_message;

const MILLION: usize = 1_000_000;

#[test]
fn a_dead_id_finds_nothing_and_changes_nothing() {
    let mut world = Registry::new();
    let (dead, live) = (world.spawn(1u8), world.spawn(2u8));
    world.destroy(dead);
    let heir = world.spawn(3u8);
    world.spawn_child(heir, 4u8);
    assert!(
        world.get(dead).is_none()
            && world.transform_mut(dead).is_none()
            && world.world_transform(dead).is_none()
    );
    assert_eq!(
        world.children(dead).chain(world.descendants(dead)).chain(world.ancestors(dead)).count(),
        0
    );
    assert!(!world.set_tracked(dead, false) && world.downcast::<u8>(dead.into()).is_none());
    assert_eq!(world.set_parent(dead, live), Err(TreeError::Dead(dead.into())));
    assert_eq!(world.set_parent(live, dead), Err(TreeError::DeadParent(dead.into())));
    assert_eq!(panic_message(|| _ = world.spawn_child(dead, 5u8)), "the parent 1v1 is not alive");
    assert!(world.roots().eq([live, heir]) && world.len() == 3);
}

fn assert_close(a: Transform, b: Transform) {
    let parts = |t: Transform| t.position.into_iter().chain(t.rotation).chain(t.scale);
    assert!(parts(a).zip(parts(b)).all(|(a, b)| (a - b).abs() < 1e-4), "{a:?} is not {b:?}");
}

#[test]
fn world_transforms_compose_and_can_be_kept() {
    let half = std::f32::consts::FRAC_1_SQRT_2;
    let quarter_turn = [0.0, 0.0, half, half];
    let mut world = Registry::new();
    let outer =
        world.spawn_at(Transform { scale: [2.0, 3.0, 1.0], ..Transform::at([10.0, 0.0, 0.0]) }, ());
    let middle = world.spawn_child_at(
        outer,
        Transform { rotation: quarter_turn, ..Transform::at([1.0, 0.0, 0.0]) },
        (),
    );
    let inner = world.spawn_child_at(middle, Transform::at([1.0, 0.0, 5.0]), ());
    let expected =
        Transform { position: [12.0, 3.0, 5.0], rotation: quarter_turn, scale: [2.0, 3.0, 1.0] };

    for place in [Place::under(middle), Place::root(), Place::under(outer), Place::under(middle)] {
        world.place(inner, place.keep_world()).unwrap();
        assert_close(world.world_transform(inner).unwrap(), expected);
        assert_close(world.world_transforms().find(|&(id, _)| id == inner).unwrap().1, expected);
    }
    assert_close(*world.transform(inner).unwrap(), Transform::at([1.0, 0.0, 5.0]));

    let flat = world.spawn_at(Transform { scale: [1.0, 0.0, 1.0], ..Transform::IDENTITY }, ());
    assert_eq!(
        world.place(inner, Place::under(flat).keep_world()),
        Err(TreeError::Flat(flat.into()))
    );
    assert_eq!(world.parent(inner), Some(middle.into()));
}

#[test]
fn hooks_and_revivals_go_parents_first() {
    #[derive(Checkpoint)]
    #[checkpoint(after_restore = Self::log)]
    struct Logged<const KIND: u8>(u8, #[checkpoint(skip)] Rc<RefCell<Vec<u8>>>);

    impl<const KIND: u8> Logged<KIND> {
        fn log(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }

    let (mut world, log) = (Registry::new(), Rc::default());
    let chain: [AnyId; 4] = [
        world.spawn(Logged::<0>(3, Rc::clone(&log))).into(),
        world.spawn(Logged::<1>(2, Rc::clone(&log))).into(),
        world.spawn("no hook").into(),
        world.spawn(Logged::<0>(1, Rc::clone(&log))).into(),
    ];
    chain.windows(2).for_each(|pair| world.set_parent(pair[0], pair[1]).unwrap());
    let flag = Snapshot::of(&world);
    flag.restore(&mut world).unwrap();
    world.clear();
    let events = world.subscribe();
    flag.restore(&mut world).unwrap();
    assert_eq!(*log.borrow(), [1, 2, 3, 1, 2, 3]);
    assert!(events.drain().eq(chain.into_iter().rev().map(Event::Revived)));
}

#[test]
fn a_loop_skips_what_it_destroys_and_what_it_spawns() {
    let mut world = Registry::new();
    let ids = [0u8, 1, 2, 3].map(|value| world.spawn(value));
    let (mut outer, mut inner) = (Vec::new(), Vec::new());
    world.for_each::<u8>(|id, value, world| {
        outer.push(*value);
        if id == ids[0] {
            world.destroy(ids[2]);
            world.destroy(id);
            [7u8, 8, 9].into_iter().for_each(|value| _ = world.spawn(value));
        } else if id == ids[3] {
            world.for_each::<u8>(|_, value, _| inner.push(*value));
        }
    });
    assert_eq!((outer, inner), (vec![0, 1, 3], vec![7, 1, 8, 9]));
    assert!(world.iter::<u8>().map(|(_, value)| *value).eq([7, 1, 8, 3, 9]));
}

/// Anything that recursed would overflow the stack, and anything quadratic would never end.
fn survives_a_million(build: impl Fn(&mut Registry) -> AnyId, depth: usize) {
    let mut world = Registry::new();
    let root = build(&mut world);
    let flag = Snapshot::of(&world);
    assert!(world.destroy(root) && world.is_empty());
    flag.restore(&mut world).unwrap();
    assert_eq!(world.descendants(root).count(), MILLION - 1);
    assert_eq!(world.ancestors(world.walk().last().unwrap()).count(), depth);
}

#[test]
fn a_chain_a_million_deep_built_from_both_ends() {
    let build = |world: &mut Registry| {
        let first = world.spawn(());
        let (mut top, mut bottom) = (first, first);
        for count in 1..MILLION {
            let new = world.spawn(());
            match count % 2 {
                0 => world.set_parent(std::mem::replace(&mut top, new), new).unwrap(),
                _ => world.set_parent(new, std::mem::replace(&mut bottom, new)).unwrap(),
            }
        }
        top.into()
    };
    survives_a_million(build, MILLION - 1);
}

#[test]
fn a_parent_of_a_million() {
    let build = |world: &mut Registry| {
        let root = world.spawn(());
        (1..MILLION).for_each(|_| _ = world.spawn_child(root, ()));
        root.into()
    };
    survives_a_million(build, 1);
}
