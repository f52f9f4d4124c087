//! Several checkpoints, rewinding, clearing and switching off.

use checkpoint_bevy::RestoreError;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::*;

#[test]
fn slots_restore_in_any_order() {
    let mut app = game();
    let world = app.world_mut();
    let first = world.root(Health(1));
    world.save_checkpoint_to(1);
    world.destroy(first);
    let second = world.root((Health(2), Sprite::default()));
    world.save_checkpoint_to(2);
    for (slot, live) in [(1, first), (2, second), (2, second), (1, first)] {
        world.restore_checkpoint_from(slot).unwrap();
        assert_eq!(world.all::<With<Health>>(), [live]);
    }
    world.forget_checkpoint(2);
    assert!(!world.exists(second));
    assert!(world.resource::<Checkpoints>().contains(1));
    assert_eq!(world.restore_checkpoint_from(2), Err(RestoreError::Empty { slot: 2.into() }));
}

#[test]
fn a_newer_checkpoint_on_another_branch_does_not_keep_an_entity() {
    let mut app = game();
    let world = app.world_mut();
    let coin = world.root(());
    world.save_checkpoint_to("with");
    world.destroy(coin);
    world.save_checkpoint_to("without");
    world.restore_checkpoint_from("with").unwrap();
    world.save_checkpoint_to("with");
    world.forget_checkpoint("with");
    world.destroy(coin);
    assert!(!world.exists(coin));
}

#[test]
fn rewinding_steps_back_through_recorded_frames() {
    let mut app = game();
    let world = app.world_mut();
    let (player, coin) = (world.root(at(0.0)), world.root(()));
    for x in 0..6 {
        world.entity_mut(player).insert(at(x as f32));
        if x == 3 {
            world.destroy(coin);
        }
        world.record_frame();
    }
    for (frames, x, has_coin) in [(0, 5.0, false), (2, 3.0, false), (1, 2.0, true)] {
        world.rewind(frames).unwrap();
        assert_eq!((world.x(player), world.is_live(coin)), (x, has_coin));
    }
    assert_eq!(world.rewind(3), Err(RestoreError::TooFar { frames: 3, recorded: 3 }));
    assert_eq!(world.x(player), 2.0);
}

#[test]
fn recording_goes_on_after_a_refused_rewind() {
    let mut app = game();
    let world = app.world_mut();
    let (player, coin) = (world.root(at(0.0)), world.root(Sprite::default()));
    let step = |world: &mut World, x| {
        world.entity_mut(player).insert(at(x));
        world.record_frame();
    };
    step(world, 1.0);
    world.despawn(coin);
    step(world, 2.0);
    step(world, 3.0);
    assert!(world.rewind(2).is_err());
    step(world, 4.0);
    for x in [3.0, 2.0] {
        world.rewind(1).unwrap();
        assert_eq!(world.x(player), x);
    }
}

#[test]
fn the_oldest_frames_make_room_and_let_go_of_their_entities() {
    let mut app = game();
    let world = app.world_mut();
    world.resource_mut::<Checkpoints>().set_frame_limit(3);
    let coin = world.root(());
    world.record_frame();
    world.destroy(coin);
    for exists in [true, true, false, false] {
        world.record_frame();
        assert_eq!(world.exists(coin), exists);
    }
    assert_eq!(world.resource::<Checkpoints>().frames(), 3);
}

#[test]
fn clearing_forgets_the_level() {
    let mut app = game();
    let world = app.world_mut();
    let (player, coin) = (world.root(at(0.0)), world.root(()));
    world.save_checkpoint();
    world.record_frame();
    world.destroy(coin);
    world.clear_checkpoints();
    let next_level = world.root(());
    assert!(!world.exists(coin));
    assert!(world.restore_checkpoint().is_err() && world.rewind(0).is_err());
    assert!(world.is_live(player) && world.is_live(next_level));
}

#[test]
fn clearing_drops_the_clones_that_checkpoints_kept() {
    let (mut app, sprite) = (game(), Sprite::default());
    let world = app.checkpoint_component_with::<Sprite, ByClone>().world_mut();
    let coin = world.root(sprite.clone());
    world.save_checkpoint();
    world.despawn(coin);
    assert!(sprite.in_use());
    world.clear_checkpoints();
    assert!(!sprite.in_use());
}

#[test]
fn switched_off_nothing_is_saved_or_kept() {
    let mut app = game();
    let world = app.world_mut();
    let (a, b) = (world.root(()), world.root(Health(1)));
    world.save_checkpoint();
    world.destroy(a);
    world.resource_mut::<Checkpoints>().set_enabled(false);
    app.update();
    let world = app.world_mut();
    assert!(!world.exists(a));
    world.save_checkpoint();
    assert_eq!(world.restore_checkpoint(), Err(RestoreError::Disabled));
    world.destroy(b);
    assert!(!world.exists(b));

    world.resource_mut::<Checkpoints>().set_enabled(true);
    let c = world.root(());
    world.save_checkpoint();
    world.destroy(c);
    world.restore();
    assert!(world.is_live(c));
}

#[test]
fn a_frame_records_a_removal_made_after_the_last_slot_was_forgotten() {
    let mut app = game();
    let world = app.checkpoint_component_with::<Name, ByEq>().world_mut();
    let door = world.root(Name::new("door"));
    world.record_frame();
    world.save_checkpoint();
    world.forget_checkpoint(checkpoint_bevy::Slot::Main);
    world.entity_mut(door).remove::<Name>();
    world.record_frame();

    world.rewind(0).unwrap();
    assert_eq!(world.get::<Name>(door), None);
    world.rewind(1).unwrap();
    assert_eq!(world.get(door), Some(&Name::new("door")));
}

#[test]
fn a_save_keeps_nothing_of_the_one_that_it_replaces() {
    let mut app = game();
    let world = app.world_mut();
    let [exempted, stripped, moved] = [(); 3].map(|()| world.root((at(1.0), Health(1))));
    world.record_frame();
    world.save_checkpoint();
    world.entity_mut(exempted).insert(CheckpointExempt);
    world.entity_mut(stripped).remove::<Health>();
    world.entity_mut(moved).insert(at(2.0));
    let new = world.root(at(2.0));
    world.save_checkpoint();
    world.record_frame();

    let all = [exempted, stripped, moved, new];
    let ways: [fn(&mut World); 2] = [World::restore, |world| world.rewind(0).unwrap()];
    for go_back in ways {
        for entity in all {
            world.entity_mut(entity).insert((at(3.0), Health(3)));
        }
        go_back(world);
        assert_eq!(all.map(|entity| world.x(entity)), [3.0, 1.0, 2.0, 2.0]);
        let healths = all.map(|entity| world.get::<Health>(entity).map(|health| health.0));
        assert_eq!(healths, [Some(3), None, Some(1), None]);
    }
}

#[test]
fn a_save_after_one_that_panicked_misses_nothing() {
    #[derive(Component)]
    struct Bomb(bool);

    impl Clone for Bomb {
        fn clone(&self) -> Self {
            assert!(!self.0, "armed");
            Self(false)
        }
    }

    let mut app = game();
    let world = app.checkpoint_component_with::<Bomb, ByClone>().world_mut();
    let cart = world.root((at(0.0), Bomb(false)));
    world.record_frame();
    world.entity_mut(cart).insert((at(1.0), Bomb(true)));
    assert!(catch_unwind(AssertUnwindSafe(|| world.save_checkpoint())).is_err());
    world.entity_mut(cart).insert((at(0.0), Bomb(false)));
    world.save_checkpoint();
    world.restore();
    assert_eq!(world.x(cart), 0.0);
}

#[test]
fn a_destroyed_entity_under_a_later_spawn_is_kept_for_other_slots() {
    let mut app = game();
    let world = app.world_mut();
    let coin = world.root(Sprite::default());
    world.save_checkpoint_to("before");
    world.destroy(coin);
    world.save_checkpoint();
    let magnet = world.root(());
    world.entity_mut(coin).insert(ChildOf(magnet));
    world.restore();
    world.restore_checkpoint_from("before").unwrap();
    assert!(world.is_live(coin) && !world.exists(magnet));
}

#[test]
fn a_panic_in_one_despawn_does_not_leak_the_others() {
    let mut app = game();
    let world = app.world_mut();
    let coins = [(); 3].map(|()| world.root(Health(0)));
    world.save_checkpoint();
    coins.into_iter().for_each(|coin| world.destroy(coin));
    let bomb = world.add_observer(|_: On<Despawn<Destroyed>>| panic!("despawned")).id();
    assert!(catch_unwind(AssertUnwindSafe(|| world.clear_checkpoints())).is_err());
    world.despawn(bomb);
    world.clear_checkpoints();
    assert_eq!(coins.into_iter().filter(|&coin| world.exists(coin)).count(), 1);
}

#[test]
fn frames_stay_ahead_of_a_rewind_until_the_next_is_recorded() {
    let mut app = game();
    let world = app.world_mut();
    let mut bullets = Vec::new();
    for hp in 0..5 {
        bullets.push(world.root(Health(hp)));
        world.record_frame();
    }
    let counts = |world: &mut World| {
        let saved = world.resource::<Checkpoints>();
        (saved.frames(), saved.frames_ahead(), world.all::<With<Health>>().len())
    };
    world.rewind(3).unwrap();
    assert_eq!(counts(world), (2, 3, 2));
    world.forward(2).unwrap();
    assert_eq!(counts(world), (4, 1, 4));
    assert_eq!(world.forward(2), Err(RestoreError::TooFarAhead { frames: 2, ahead: 1 }));
    assert_eq!(world.seek(5), Err(RestoreError::NoSuchFrame { index: 5, recorded: 5 }));
    world.seek(0).unwrap();
    world.record_frame();
    assert_eq!(counts(world), (2, 0, 1));
    assert!(!world.exists(bullets[1]));
}
