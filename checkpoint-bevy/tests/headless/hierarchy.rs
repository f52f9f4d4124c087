//! Parents, sibling order, exempt subtrees and other relationships.

use bevy_ecs::schedule::ScheduleLabel;

use crate::support::*;

fn family<const N: usize>(world: &mut World) -> (Entity, [Entity; N]) {
    let parent = world.root(at(0.0));
    (parent, [(); N].map(|()| world.child(parent, at(0.0))))
}

fn global_x(app: &App, entity: Entity) -> f32 {
    app.world().get::<GlobalTransform>(entity).unwrap().translation().x
}

#[test]
fn children_return_in_their_order() {
    let mut app = game();
    let world = app.world_mut();
    let (parent, [a, b, c]) = family(world);
    world.save_checkpoint();
    world.destroy(b);
    assert_eq!(world.children(parent), [a, c]);
    world.get_mut::<Children>(parent).unwrap().bypass_change_detection().swap(0, 1);
    world.child(parent, ());
    world.restore();
    assert_eq!(world.children(parent), [a, b, c]);
}

#[test]
fn a_moved_child_returns_to_its_old_place_alone() {
    let moves: [fn(&mut World, Entity, Entity); 2] = [
        |world, item, q| _ = world.entity_mut(item).insert(ChildOf(q)),
        |world, item, q| _ = world.entity_mut(q).replace_children(&[item]),
    ];
    for move_item in moves {
        let mut app = game();
        let world = app.world_mut();
        let (p, [a, item, c]) = family(world);
        let (q, [d]) = family(world);
        world.save_checkpoint();
        move_item(world, item, q);
        world.restore();
        assert_eq!((world.children(p), world.children(q)), (vec![a, item, c], vec![d]));
        assert_eq!((world.parent(item), world.parent(d)), (Some(p), Some(q)));
    }
}

#[test]
fn a_root_keeps_its_place_under_an_untracked_parent() {
    let mut app = game();
    let world = app.world_mut();
    let level = world.spawn_empty().id();
    let before = world.child(level, ());
    let coin = world.child(level, CheckpointAware);
    let after = world.child(level, ());
    world.save_checkpoint();
    world.destroy(coin);
    let later = world.child(level, ());
    world.restore();
    assert_eq!(world.children(level), [before, coin, after, later]);
}

#[test]
fn a_saved_entity_outlives_a_parent_spawned_later() {
    let mut app = game();
    let world = app.world_mut();
    let player = world.root(Sprite::default());
    world.save_checkpoint();
    for destroy_cart in [false, true] {
        let cart = world.root(());
        world.entity_mut(player).insert(ChildOf(cart));
        if destroy_cart {
            world.destroy(cart);
        }
        world.restore();
        assert!(world.is_live(player) && !world.exists(cart));
        assert_eq!(world.parent(player), None);
    }
}

#[test]
fn an_older_entity_that_was_picked_up_is_put_down() {
    let mut app = game();
    let world = app.world_mut();
    let player = world.root(());
    let camera = world.spawn(at(1.0)).id();
    let lens = world.child(camera, ());
    world.save_checkpoint();
    let cart = world.child(player, ());
    world.entity_mut(camera).insert((ChildOf(cart), at(2.0)));
    world.restore();
    assert_eq!((world.parent(camera), world.x(camera)), (None, 2.0));
    assert_eq!((world.children(player), world.children(camera)), (vec![], vec![lens]));
}

#[test]
fn an_older_entity_is_put_down_even_after_it_was_rebuilt() {
    let mut app = game();
    let world = app.world_mut();
    let (player, item) = (world.root(()), world.spawn(at(1.0)).id());
    world.save_checkpoint_to("before");
    world.entity_mut(item).insert(ChildOf(player));
    world.save_checkpoint();
    world.despawn(item);
    world.restore();
    let rebuilt = world.children(player)[0];
    world.restore_checkpoint_from("before").unwrap();
    assert!(world.is_live(rebuilt) && world.parent(rebuilt).is_none());
}

#[test]
fn an_entity_that_left_the_tree_belongs_to_earlier_checkpoints_only() {
    let mut app = game();
    let world = app.world_mut();
    let (parent, [item]) = family(world);
    world.save_checkpoint_to("held");
    world.entity_mut(item).remove::<ChildOf>();
    world.save_checkpoint();
    world.entity_mut(item).insert(at(5.0));
    world.restore();
    assert_eq!(world.x(item), 5.0);
    world.restore_checkpoint_from("held").unwrap();
    assert_eq!((world.parent(item), world.x(item)), (Some(parent), 0.0));
}

#[test]
fn an_exempt_subtree_returns_with_its_parent_and_keeps_its_data() {
    let mut app = game();
    let world = app.world_mut();
    let parent = world.root(());
    let camera = world.child(parent, (CheckpointExempt, at(1.0)));
    let lens = world.child(camera, at(1.0));
    let crosshair = world.child(lens, (CheckpointAware, at(1.0)));
    world.save_checkpoint();
    for entity in [camera, lens, crosshair] {
        world.entity_mut(entity).insert(at(2.0));
    }
    world.destroy(parent);
    assert!(!world.is_live(lens));
    world.restore();
    assert!(world.is_live(lens));
    assert_eq!(world.children(parent), [camera]);
    assert_eq!([camera, lens, crosshair].map(|entity| world.x(entity)), [2.0, 2.0, 1.0]);
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    let mut app = game();
    let world = app.world_mut();
    let root = world.root(());
    let leaf = (0..20_000).fold(root, |parent, _| world.child(parent, ()));
    world.save_checkpoint();
    world.destroy(root);
    world.restore();
    assert!(world.is_live(leaf));
}

#[test]
fn global_transforms_are_right_after_the_frame_wherever_it_restores() {
    for schedule in [Update.intern(), Last.intern()] {
        let mut app = game();
        let level = app.world_mut().spawn(at(0.0)).id();
        let cart = app.world_mut().child(level, (CheckpointAware, at(1.0)));
        let wheel = app.world_mut().child(cart, at(1.0));
        let rock = app.world_mut().root(at(1.0));
        app.world_mut().save_checkpoint();
        app.world_mut().entity_mut(rock).insert(at(9.0));
        app.update();
        app.world_mut().destroy(cart);
        app.world_mut().entity_mut(level).insert(at(10.0));
        app.update();
        app.add_systems(schedule, World::restore);
        app.update();
        assert_eq!([wheel, rock].map(|entity| global_x(&app, entity)), [12.0, 1.0]);
    }
}

#[test]
fn a_move_in_the_frame_of_the_destroy_is_not_missed() {
    let mut app = game();
    let rock = app.world_mut().root(at(0.0));
    app.update();
    app.world_mut().entity_mut(rock).insert(at(3.0));
    app.world_mut().save_checkpoint();
    app.world_mut().destroy(rock);
    app.update();
    app.world_mut().restore();
    app.update();
    assert_eq!(global_x(&app, rock), 3.0);
}

#[test]
fn an_older_entity_under_a_later_spawn_is_put_down() {
    let mut app = game();
    let world = app.world_mut();
    let (level, rock) = (world.root(()), world.spawn_empty().id());
    world.save_checkpoint();
    let crane = world.child(level, ());
    let hook = world.child(crane, ());
    world.entity_mut(rock).insert(ChildOf(hook));
    world.restore();
    assert_eq!([crane, hook, rock].map(|entity| world.exists(entity)), [false, false, true]);
    assert_eq!(world.parent(rock), None);
}

#[test]
fn a_tracked_entity_below_a_despawned_exempt_one_does_not_refuse_the_restore() {
    let mut app = game();
    let world = app.world_mut();
    let level = world.root(());
    let rig = world.child(level, CheckpointExempt);
    world.child(rig, (CheckpointAware, Health(1)));
    world.save_checkpoint();
    world.despawn(rig);
    world.restore();
    let lamp = only::<With<Health>>(world);
    assert_eq!(world.parent(lamp).and_then(|rig| world.parent(rig)), Some(level));
}
