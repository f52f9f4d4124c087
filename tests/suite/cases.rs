//! Faults that users of other checkpoint, rollback and save systems have met.

use std::collections::{BTreeSet, HashMap};

use checkpoint_core::{Checkpoint, Event, Id, Place, Registry, Snapshot, Transform};

use crate::support::{Sprite, Sprites};

#[derive(Checkpoint)]
struct Thing {
    #[checkpoint]
    hp: u8,
    #[checkpoint]
    friend: Option<Id<Thing>>,
    sprite: Sprite,
}

fn thing(sprites: &Sprites) -> Thing {
    Thing { hp: 3, friend: None, sprite: sprites.load() }
}

/// A registry with `N` roots, whose sprites are numbered from 1.
fn level<const N: usize>() -> (Registry, [Id<Thing>; N], Sprites) {
    let (mut world, sprites) = (Registry::new(), Sprites::default());
    let ids = [(); N].map(|()| world.spawn(thing(&sprites)));
    (world, ids, sprites)
}

#[test]
fn a_revived_object_has_its_own_sprite() {
    let (mut world, [a], sprites) = level();
    let flag = Snapshot::of(&world);
    world.destroy(a);
    flag.restore(&mut world).unwrap();
    assert_eq!((world[a].sprite.number, sprites.loaded()), (1, [1].into()));
}

#[test]
fn what_was_destroyed_before_the_save_stays_destroyed() {
    let (mut world, [a, b], sprites) = level();
    world.destroy(a);
    let flag = Snapshot::of(&world);
    world.destroy(b);
    flag.restore(&mut world).unwrap();
    assert_eq!((world.contains(a), world.contains(b), sprites.loaded()), (false, true, [2].into()));
}

#[test]
fn a_revived_parent_does_not_bring_back_a_child_destroyed_earlier() {
    let (mut world, [parent, child], _) = level();
    world.set_parent(child, parent).unwrap();
    world.destroy(child);
    let flag = Snapshot::of(&world);
    world.destroy(parent);
    flag.restore(&mut world).unwrap();
    assert!(world.walk().eq([parent]));
}

#[test]
fn small_tagged_fields_do_not_spill_into_their_neighbours() {
    #[derive(Checkpoint, Clone, Copy, Debug, PartialEq)]
    enum Mood {
        Calm,
        Angry,
    }

    #[derive(Checkpoint, Debug, PartialEq)]
    #[repr(C)]
    struct Packed {
        a: u8,
        #[checkpoint]
        b: u8,
        c: bool,
        #[checkpoint]
        d: bool,
        #[checkpoint]
        e: Mood,
        f: Mood,
    }

    let flag = Snapshot::of(&Packed { a: 1, b: 1, c: true, d: true, e: Mood::Calm, f: Mood::Calm });
    let mut now = Packed { a: 2, b: 2, c: false, d: false, e: Mood::Angry, f: Mood::Angry };
    flag.restore(&mut now).unwrap();
    assert_eq!(now, Packed { a: 2, b: 1, c: false, d: true, e: Mood::Calm, f: Mood::Angry });
}

#[test]
fn references_inside_and_outside_survive_every_death() {
    let (mut world, [a, b], _) = level();
    world[a].friend = Some(b);
    let flag = Snapshot::of(&world);
    for _ in 0..2 {
        world.destroy(b);
        flag.restore(&mut world).unwrap();
        assert_eq!([world[a].friend.unwrap(), b].map(|id| world[id].sprite.number), [2, 2]);
    }
}

#[test]
fn children_of_mixed_types_return_in_order() {
    let (mut world, [parent], _) = level();
    let (a, b, c) = (
        world.spawn_child(parent, 1u8),
        world.spawn_child(parent, 'b'),
        world.spawn_child(parent, "c"),
    );
    let flag = Snapshot::of(&world);
    world.destroy(b);
    world.place(c, Place::under(parent).at(0)).unwrap();
    world.spawn_child(parent, 4.0f32);
    flag.restore(&mut world).unwrap();
    assert_eq!(
        world.children(parent).collect::<Vec<_>>(),
        [a.into(), b.into(), checkpoint_core::AnyId::from(c)]
    );
}

#[test]
fn a_moved_item_returns_to_its_old_parent_alone() {
    let (mut world, [p, q, x, item, y], _) = level();
    [x, item, y].into_iter().for_each(|child| world.set_parent(child, p).unwrap());
    let flag = Snapshot::of(&world);
    world.set_parent(item, q).unwrap();
    flag.restore(&mut world).unwrap();
    assert!(world.children(p).eq([x, item, y]) && world.children(q).next().is_none());
}

#[test]
fn an_untracked_child_is_revived_but_not_rewound() {
    let (mut world, [parent, child], sprites) = level();
    world.set_parent(child, parent).unwrap();
    world.set_tracked(child, false);
    let flag = Snapshot::of(&world);
    (world[parent].hp, world[child].hp) = (1, 1);
    world.transform_mut(child).unwrap().position[0] = 5.0;
    world.destroy(parent);
    (0..2).for_each(|_| _ = world.spawn_at(Transform::at([9.0; 3]), thing(&sprites)));
    flag.restore(&mut world).unwrap();
    assert_eq!(
        (world.parent(child), world[parent].hp, world[child].hp),
        (Some(parent.into()), 3, 1)
    );
    assert_eq!(world.transform(child).unwrap().position, [5.0, 0.0, 0.0]);
}

#[test]
fn the_same_ids_follow_a_restore() {
    let (mut world, [a, _, c, _], sprites) = level();
    world.destroy(c);
    world.destroy(a);
    let flag = Snapshot::of(&world);
    let first = [(); 3].map(|()| world.spawn(thing(&sprites)));
    flag.restore(&mut world).unwrap();
    assert_eq!([(); 3].map(|()| world.spawn(thing(&sprites))), first);
}

#[test]
fn a_quiet_restore_reports_the_one_change() {
    let (mut world, ids, _) = level::<1000>();
    let (flag, events) = (Snapshot::of(&world), world.subscribe());
    world.iter_mut::<Thing>().for_each(|(_, mut thing)| thing.hp = 3);
    world[ids[500]].hp = 0;
    world.transform_mut(ids[500]).unwrap().scale[1] = 2.0;
    flag.restore(&mut world).unwrap();
    assert_eq!(events.drain().collect::<Vec<_>>(), [Event::Changed(ids[500].into())]);
}

#[test]
fn a_later_bullet_and_its_child_go() {
    let (mut world, [], sprites) = level();
    let flag = Snapshot::of(&world);
    let bullet = world.spawn(thing(&sprites));
    let trail = world.spawn_child(bullet, thing(&sprites));
    flag.restore(&mut world).unwrap();
    assert!(world.get(bullet).is_none() && world.transform(trail).is_none());
    assert_eq!(sprites.loaded(), BTreeSet::new());
}

#[test]
fn containers_shed_what_was_added() {
    let mut state = (vec![1u8], HashMap::from([(1u8, 1u8)]), None::<u8>);
    let (flag, expected) = (Snapshot::of(&state), state.clone());
    state.0.push(2);
    state.1.insert(2, 2);
    state.2 = Some(2);
    flag.restore(&mut state).unwrap();
    assert_eq!(state, expected);
}

#[test]
fn random_numbers_repeat() {
    #[derive(Checkpoint)]
    struct Dice(#[checkpoint(clone)] fastrand::Rng);

    let mut dice = Dice(fastrand::Rng::with_seed(1));
    dice.0.fill(&mut [0; 16]);
    let flag = Snapshot::of(&dice);
    let rolls = [(); 5].map(|()| dice.0.u64(..));
    flag.restore(&mut dice).unwrap();
    assert_eq!([(); 5].map(|()| dice.0.u64(..)), rolls);
}

#[test]
fn memory_stays_flat() {
    let (mut world, _, sprites) = level::<100>();
    let (_start, mut flag, mut rng) =
        (Snapshot::of(&world), Snapshot::new(), fastrand::Rng::with_seed(1));
    let mut rounds = |count| {
        for _ in 0..count {
            let victim = rng.choice(world.iter::<Thing>()).unwrap().0;
            world.destroy(victim);
            let new = world.spawn(thing(&sprites));
            flag.save(&world);
            world.destroy(new);
            world.spawn(thing(&sprites));
            flag.restore(&mut world).unwrap();
        }
    };
    rounds(2_000);
    let growth = allocation_counter::measure(|| rounds(10_000)).bytes_current;
    assert!(growth < 4096, "grew by {growth} bytes");
    assert_eq!(sprites.loaded().len(), 200);
}
