//! A plain `despawn` ends in a rebuilt entity or in an error, never in a wrong world.

use checkpoint_bevy::RestoreError;

use crate::support::*;

#[test]
fn a_despawned_tree_is_rebuilt_and_references_follow_it() {
    let mut app = game();
    let world = app.world_mut();
    let level = world.root(());
    let mut orc = world.child(level, (Name::new("orc"), enemy(1, "green"), at(2.0)));
    world.child(orc, Health(3));
    let hunter = world.child(level, Target(orc));
    let watcher = world.spawn(Target(orc)).id();
    world.save_checkpoint();
    for _ in 0..3 {
        world.entity_mut(hunter).insert(Target(level));
        world.despawn(orc);
        let squatter = world.spawn(at(9.0)).id();
        world.restore();

        orc = only::<With<Enemy>>(world);
        let axe = only::<With<Health>>(world);
        assert_eq!((world.get(orc), world.x(orc)), (Some(&enemy(1, "green")), 2.0));
        assert_eq!(world.get::<Name>(orc).unwrap().as_str(), "orc");
        assert_eq!((world.children(level), world.children(orc)), (vec![orc, hunter], vec![axe]));
        assert_eq!([hunter, watcher].map(|entity| world.get(entity)), [Some(&Target(orc)); 2]);
        assert_eq!(world.x(squatter), 9.0);
    }

    world.clear_trackers();
    world.restore();
    assert_eq!(world.all::<Or<(Changed<Target>, Changed<ChildOf>, Changed<Children>)>>(), []);
}

#[test]
fn a_rebuild_is_announced_with_both_ids() {
    #[derive(Resource)]
    struct Selected(Entity);

    let mut app = game();
    app.add_observer(|rebuilt: On<EntityRebuilt>, mut selected: ResMut<Selected>| {
        assert_eq!(selected.0, rebuilt.old);
        selected.0 = rebuilt.entity;
    });
    let world = app.world_mut();
    let orc = world.root(Health(1));
    world.insert_resource(Selected(orc));
    world.save_checkpoint();
    world.despawn(orc);
    world.restore();
    assert_eq!(
        only::<(With<Health>, With<CheckpointAware>)>(world),
        world.resource::<Selected>().0
    );
}

#[test]
fn what_cannot_be_rebuilt_is_named_and_nothing_changes() {
    let mut app = game();
    let world = app.world_mut();
    let player = world.root(at(0.0));
    let coin = world.root(Name::new("gold coin"));
    let key = world.root(());
    world.save_checkpoint();
    world.entity_mut(coin).insert(Sprite::default());
    world.despawn(coin);
    world.entity_mut(player).insert(at(1.0));
    world.destroy(key);
    let bullet = world.root(());

    let error = world.restore_checkpoint().unwrap_err();
    assert!(matches!(error, RestoreError::Despawned { .. }));
    for word in [&coin.to_string(), "gold coin", "checkpoint_keep::<Sprite>()", "`destroy`"] {
        assert!(error.to_string().contains(word), "{word} is missing from: {error}");
    }
    assert_eq!((world.x(player), world.is_live(key), world.is_live(bullet)), (1.0, false, true));

    world.save_checkpoint();
    world.entity_mut(player).insert(at(2.0));
    world.restore();
    assert_eq!((world.x(player), world.is_live(bullet)), (1.0, true));
}

#[test]
fn a_failed_command_triggers_an_event_and_does_not_panic() {
    #[derive(Resource)]
    struct Failure(RestoreError);

    let mut app = game();
    app.add_observer(|failed: On<RestoreFailed>, mut commands: Commands| {
        commands.insert_resource(Failure(failed.error.clone()));
    });
    app.add_systems(Update, |mut commands: Commands| commands.restore_checkpoint()).update();
    assert!(matches!(app.world().resource::<Failure>().0, RestoreError::Empty { .. }));
}

#[test]
fn despawning_a_parent_spares_the_child_destroyed_earlier() {
    let mut app = game();
    let world = app.world_mut();
    let chest = world.root(Health(1));
    let coin = world.child(chest, Sprite::default());
    world.save_checkpoint();
    world.destroy(coin);
    world.despawn(chest);
    world.restore();
    let chest = only::<With<Health>>(world);
    assert_eq!(world.children(chest), [coin]);
}

#[test]
fn an_exempt_entity_may_be_despawned() {
    let mut app = game();
    let world = app.world_mut();
    let torch = world.root(());
    let spark = world.child(torch, (CheckpointExempt, Sprite::default()));
    let flame = world.child(torch, ());
    world.save_checkpoint();
    world.despawn(spark);
    world.restore();
    assert_eq!(world.children(torch), [flame]);
}

#[test]
fn an_exempt_child_is_rebuilt_with_its_parent_as_it_went() {
    let mut app = game();
    let world = app.world_mut();
    let player = world.root(());
    let camera = world.child(player, (CheckpointExempt, at(1.0), Health(1)));
    world.child(camera, Name::new("lens"));
    world.save_checkpoint();
    world.entity_mut(camera).insert((at(2.0), Health(2)));
    world.despawn(player);
    world.restore();
    let camera = only::<With<CheckpointExempt>>(world);
    assert_eq!((world.x(camera), world.get(camera)), (2.0, Some(&Health(2))));
    assert_eq!(world.parent(camera), Some(only::<With<CheckpointAware>>(world)));
    assert_eq!(world.children(camera).len(), 1);
}

#[test]
fn an_exempt_tree_that_is_despawned_by_itself_stays_gone() {
    let mut app = game();
    let world = app.world_mut();
    let torch = world.root(());
    let smoke = world.child(torch, CheckpointExempt);
    world.child(smoke, Sprite::default());
    world.save_checkpoint();
    world.despawn(smoke);
    world.restore();
    assert_eq!((world.children(torch), world.all::<With<Sprite>>()), (vec![], vec![]));
}

#[test]
fn an_immutable_reference_follows_a_rebuilt_entity() {
    #[derive(Component, Checkpoint, Debug, PartialEq)]
    #[component(immutable)]
    struct Leader(#[entities] Entity);

    let mut app = game();
    let world = app.checkpoint_component::<Leader>().world_mut();
    let (king, queen) = (world.root(Health(1)), world.root(()));
    let [knight, _maid] = [king, queen].map(|leader| world.root(Leader(leader)));
    world.save_checkpoint();
    world.despawn(king);
    world.clear_trackers();
    world.restore();
    let king = only::<With<Health>>(world);
    assert_eq!(world.get(knight), Some(&Leader(king)));
    assert_eq!(world.all::<Changed<Leader>>(), [knight]);
}

#[test]
fn a_checkpoint_from_an_unloaded_level_is_refused() {
    let mut app = game();
    let world = app.world_mut();
    let level = world.spawn_empty().id();
    world.child(level, CheckpointAware);
    world.save_checkpoint();
    world.despawn(level);
    let next_level = world.root(());
    assert!(matches!(world.restore_checkpoint(), Err(RestoreError::Orphaned { .. })));
    assert_eq!(world.all::<With<CheckpointAware>>(), [next_level]);
}

#[test]
fn a_despawn_is_noticed_however_much_scenery_shares_the_archetype() {
    let mut app = game();
    let world = app.world_mut();
    let (level, backdrop) = (world.root(()), world.spawn_empty().id());
    for hp in 0..70 {
        world.child(level, Health(hp));
    }
    world.save_checkpoint();

    for (round, scenery) in [0, 0, 100, 1_000, 1_000, 10, 10].into_iter().enumerate() {
        world.entity_mut(backdrop).despawn_children();
        for _ in 0..scenery {
            world.child(backdrop, Health(-1));
        }
        // The first is one that the last round rebuilt.
        for place in [0, 68 - round] {
            world.despawn(world.children(level)[place]);
        }
        world.restore();
        let hp = |child| world.get::<Health>(child).unwrap().0;
        assert!(world.children(level).into_iter().map(hp).eq(0..70));
        if round % 2 == 0 {
            world.save_checkpoint();
        }
    }
}

#[test]
fn what_an_observer_despawns_during_a_restore_is_rebuilt() {
    let mut app = game();
    let world = app.world_mut();
    let wall = world.root(Name::new("wall"));
    world.save_checkpoint();
    world.root(Health(0));
    world.add_observer(move |_: On<Despawn<Health>>, mut commands: Commands| {
        commands.entity(wall).despawn();
    });
    world.restore();
    assert_eq!(
        world.query::<&Name>().iter(world).filter(|name| name.as_str() == "wall").count(),
        1
    );
}
