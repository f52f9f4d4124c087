//! What is destroyed comes back, and what is spawned goes.

use bevy_ecs::event::EventPattern;

use crate::support::*;

#[test]
fn a_destroyed_entity_comes_back_itself() {
    let (mut app, sprite) = (game(), Sprite::default());
    let world = app.world_mut();
    let coin = world.root((at(1.0), sprite.clone()));
    let hunter = world.root(Target(coin));
    world.commands().save_checkpoint();
    for _ in 0..2 {
        world.commands().entity(coin).destroy();
        world.flush();
        assert!(!world.is_live(coin));

        world.commands().restore_checkpoint();
        world.flush();
        assert!(world.is_live(coin));
        assert!(Arc::ptr_eq(&world.get::<Sprite>(coin).unwrap().0, &sprite.0));
        assert_eq!(world.get(hunter), Some(&Target(coin)));
    }
}

#[test]
fn what_was_destroyed_before_the_save_stays_gone() {
    let (mut app, sprite) = (game(), Sprite::default());
    let world = app.world_mut();
    let (a, b) = (world.root(sprite.clone()), world.root(()));
    world.save_checkpoint();
    world.destroy(a);
    assert!(sprite.in_use());
    world.save_checkpoint();
    assert!(!sprite.in_use());
    world.destroy(b);
    world.restore();
    assert!(!world.exists(a) && world.is_live(b));
}

#[test]
fn a_parent_returns_without_the_child_it_lost_before_the_save() {
    let mut app = game();
    let world = app.world_mut();
    let parent = world.root(());
    let child = world.child(parent, ());
    world.save_checkpoint_to("early");
    world.destroy(child);
    world.save_checkpoint();
    world.destroy(parent);
    world.restore();
    assert!(world.is_live(parent) && !world.is_live(child));
    assert_eq!(world.children(parent), []);
}

#[test]
fn later_spawns_go_and_untracked_ones_stay() {
    #[derive(Resource)]
    struct Settings;

    let (mut app, sprite) = (game(), Sprite::default());
    let world = app.world_mut();
    let player = world.root(());
    world.save_checkpoint();
    let bullet = world.root(());
    let trail = world.child(bullet, sprite.clone());
    let hat = world.child(player, ());
    let menu = world.spawn(at(0.0)).id();
    world.insert_resource(Settings);
    world.restore();
    assert_eq!([bullet, trail, hat].map(|entity| world.exists(entity)), [false; 3]);
    assert!(!sprite.in_use());
    assert!(world.is_live(menu) && world.contains_resource::<Settings>());
}

#[test]
fn what_no_checkpoint_holds_is_despawned_at_once() {
    let mut app = game();
    let world = app.world_mut();
    let early = world.root(());
    world.destroy(early);
    let gun = world.root(());
    world.save_checkpoint();
    let bullet = world.child(gun, ());
    world.destroy(gun);
    assert_eq!([early, gun, bullet].map(|entity| world.exists(entity)), [false, true, false]);
}

#[test]
fn a_child_given_to_a_destroyed_entity_is_a_later_spawn() {
    let mut app = game();
    let world = app.world_mut();
    let orc = world.root(());
    world.save_checkpoint();
    world.destroy(orc);
    let damage_number = world.child(orc, ());
    world.restore();
    assert!(world.is_live(orc) && !world.exists(damage_number));
}

#[test]
fn commands_queued_earlier_come_before_a_direct_call() {
    let mut app = game();
    let world = app.world_mut();
    let orc = world.commands().spawn((CheckpointAware, Health(1))).id();
    world.save_checkpoint();
    world.commands().entity(orc).insert(Health(2));
    world.restore();
    assert_eq!(world.get(orc), Some(&Health(1)));
}

#[test]
fn destroying_twice_is_harmless() {
    let mut app = game();
    let world = app.world_mut();
    let saved = world.root(());
    world.save_checkpoint();
    let later = world.root(());
    for entity in [saved, saved, later, later] {
        world.commands().entity(entity).destroy();
    }
    world.flush();
    world.restore();
    assert!(world.is_live(saved) && !world.exists(later));
}

#[test]
fn an_entity_that_the_game_disabled_is_restored_and_stays_disabled() {
    let mut app = game();
    let world = app.world_mut();
    let trap = world.root((Disabled, Health(1)));
    world.save_checkpoint();
    world.entity_mut(trap).insert(Health(2)).destroy();
    world.restore();
    assert_eq!(world.all::<(With<Disabled>, Without<Destroyed>)>(), [trap]);
    assert_eq!(world.get(trap), Some(&Health(1)));
}

#[test]
fn a_query_built_before_the_plugin_misses_destroyed_entities_too() {
    let mut app = App::new();
    let mut early = app.world_mut().query::<&Health>();
    let world = app.add_plugins(CheckpointPlugin).world_mut();
    let coin = world.root(Health(1));
    world.save_checkpoint();
    world.destroy(coin);
    assert_eq!(early.iter(world).count(), 0);
}

#[test]
fn a_clone_is_a_later_spawn() {
    let mut app = game();
    let world = app.world_mut();
    let original = world.root(Health(1));
    world.save_checkpoint();
    let twin = world.entity_mut(original).clone_and_spawn();
    world.destroy(original);
    world.restore();
    assert_eq!(world.all::<With<Health>>(), [original]);
    assert!(!world.exists(twin));
}

#[test]
fn observers_can_query_a_destroyed_entity_once() {
    fn observe<E: EventPattern<Event: EntityEvent>>() {
        let mut app = game();
        app.insert_resource(Score { points: 0, deaths: 0 }).add_observer(
            |gone: On<E>, health: Query<&Health>, mut score: ResMut<Score>| {
                score.deaths += health.get(gone.event_target()).unwrap().0 as u32;
            },
        );
        let world = app.world_mut();
        let orc = world.root(Health(7));
        world.save_checkpoint();
        world.destroy(orc);
        assert_eq!(world.resource::<Score>().deaths, 7);
        world.save_checkpoint();
        assert_eq!(world.resource::<Score>().deaths, 7);
    }
    observe::<Despawn<CheckpointAware>>();
    observe::<Discard<Health>>();
    observe::<Remove<Health>>();
}

#[test]
fn what_an_observer_destroys_during_a_restore_comes_back() {
    let mut app = game();
    let world = app.world_mut();
    let victim = world.root(());
    world.save_checkpoint();
    world.root(Health(1));
    world.add_observer(move |_: On<Remove<Health>>, mut commands: Commands| {
        commands.entity(victim).destroy();
    });
    world.restore();
    assert!(world.is_live(victim));
}

#[test]
fn a_restore_from_inside_a_destroy_waits_or_is_refused() {
    let mut app = game();
    let world = app.world_mut();
    let player = world.root(());
    world.save_checkpoint();
    world.add_observer(|_: On<EntityDestroyed>, mut commands: Commands| {
        commands.queue(|world: &mut World| {
            assert_eq!(world.restore_checkpoint(), Err(checkpoint_bevy::RestoreError::Busy));
        });
        commands.restore_checkpoint();
    });
    world.destroy(player);
    assert!(world.is_live(player));
}

#[test]
#[should_panic(expected = "add `CheckpointPlugin`")]
fn a_missing_plugin_is_named() {
    World::new().save_checkpoint();
}
