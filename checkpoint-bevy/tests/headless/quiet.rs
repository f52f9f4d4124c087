//! A restore reports what it changed, once, and nothing else.

use crate::support::*;

#[test]
fn one_change_in_a_thousand_is_the_only_one_reported() {
    let mut app = game();
    let world = app.insert_resource(Score { points: 0, deaths: 0 }).world_mut();
    let level = world.root(at(0.0));
    let orcs: Vec<_> =
        (0..1_000).map(|_| world.child(level, (enemy(1, ""), at(0.0), Target(level)))).collect();
    app.update();
    let world = app.world_mut();
    world.save_checkpoint();
    world.get_mut::<Enemy>(orcs[7]).unwrap().hp = 0;
    world.get_mut::<Enemy>(orcs[8]).unwrap().skin = "untagged".into();
    world.get_mut::<Target>(orcs[9]).unwrap().set_changed();
    let loner = world.root(());
    app.update();

    let world = app.world_mut();
    let order = world.all::<With<Enemy>>();
    world.add_observer(|_: On<Insert<(Enemy, Transform, Target, ChildOf)>>| panic!("inserted"));
    world.restore();
    assert!(!world.exists(loner));
    assert_eq!(world.all::<Changed<Enemy>>(), [orcs[7]]);
    assert_eq!(world.all::<Or<(Changed<Transform>, Changed<Target>, Changed<Children>)>>(), []);
    assert!(!world.is_resource_changed::<Score>());
    assert_eq!(world.all::<With<Enemy>>(), order);
}

#[test]
fn what_comes_back_counts_as_changed_and_not_as_added() {
    for kill in KILLS {
        let mut app = game();
        app.checkpoint_keep::<Sprite>();
        let orc = app.world_mut().root((enemy(1, ""), Sprite::default(), at(0.0)));
        app.world_mut().save_checkpoint();
        (0..3).for_each(|_| app.update());
        kill(app.world_mut(), orc);
        app.update();
        let world = app.world_mut();
        world.restore();
        assert_eq!(world.all::<(Changed<Enemy>, Changed<Sprite>, Changed<Transform>)>().len(), 1);
        assert_eq!(world.all::<Or<(Added<Enemy>, Added<Sprite>, Added<CheckpointAware>)>>(), []);
    }
}

#[test]
fn foreign_components_are_quiet_too() {
    #[derive(Component, Clone, Copy, PartialEq)]
    struct Speed(u8);

    let registrations: [fn(&mut App) -> &mut App; 3] = [
        App::checkpoint_component_with::<Speed, ByCopy>,
        App::checkpoint_component_with::<Speed, ByClone>,
        App::checkpoint_component_with::<Speed, ByEq>,
    ];
    for register in registrations {
        let mut app = game();
        let world = register(&mut app).world_mut();
        let [fast, _slow] = [(); 2].map(|()| world.root(Speed(1)));
        (0..2).for_each(|_| app.update());
        let world = app.world_mut();
        world.save_checkpoint_to("slow");
        world.get_mut::<Speed>(fast).unwrap().0 = 2;
        world.save_checkpoint_to("fast");
        for (slot, changed) in [("slow", &[fast][..]), ("slow", &[]), ("fast", &[fast])] {
            world.clear_trackers();
            world.restore_checkpoint_from(slot).unwrap();
            assert_eq!(world.all::<Changed<Speed>>(), changed);
        }
        world.destroy(fast);
        for changed in [&[fast][..], &[]] {
            world.clear_trackers();
            world.restore_checkpoint_from("fast").unwrap();
            assert_eq!(world.all::<Changed<Speed>>(), changed);
        }
    }
}

#[test]
fn events_fire_once_each_and_in_order() {
    let mut app = game();
    app.init_resource::<Log>()
        .add_observer(|_: On<CheckpointSaved>, mut log: ResMut<Log>| log.0.push("saved".into()))
        .add_observer(|_: On<CheckpointRestored>, mut log: ResMut<Log>| log.0.push("back".into()))
        .add_observer(|event: On<EntityDestroyed>, names: Query<&Name>, mut log: ResMut<Log>| {
            log.0.push(format!("-{} {:?}", names.get(event.entity).unwrap(), event.cause));
        })
        .add_observer(|event: On<EntityRevived>, names: Query<&Name>, mut log: ResMut<Log>| {
            log.0.push(format!("+{}", names.get(event.entity).unwrap()));
        });
    let world = app.world_mut();
    let cart = world.root(Name::new("cart"));
    let coin = world.child(cart, Name::new("coin"));
    world.save_checkpoint();
    for entity in [cart, cart, coin] {
        world.destroy(entity);
    }
    world.root(Name::new("bullet"));
    world.restore();
    world.restore();
    let expected =
        ["saved", "-cart Game", "-coin Game", "-bullet Restore", "+cart", "+coin", "back", "back"];
    assert_eq!(world.resource::<Log>().0, expected);
}

#[test]
fn an_observer_that_destroys_its_own_entity_again_is_called_once() {
    let mut app = game();
    app.init_resource::<Log>().add_observer(
        |event: On<EntityDestroyed>, mut log: ResMut<Log>, mut commands: Commands| {
            log.0.push("destroyed".into());
            commands.entity(event.entity).destroy();
        },
    );
    let world = app.world_mut();
    let coin = world.root(());
    world.save_checkpoint();
    world.commands().entity(coin).destroy();
    world.flush();
    assert_eq!(world.resource::<Log>().0.len(), 1);
}

#[test]
fn a_hash_map_in_another_order_is_not_a_change() {
    #[derive(Component, Checkpoint)]
    struct Bag(std::collections::HashMap<u32, u32>);

    let mut app = game();
    let world = app.checkpoint_component::<Bag>().world_mut();
    let items = || (0..50).map(|item| (item, 1)).collect();
    let [same, other] = [(); 2].map(|()| world.root(Bag(items())));
    world.save_checkpoint();
    world.get_mut::<Bag>(same).unwrap().0 = items();
    world.get_mut::<Bag>(other).unwrap().0.insert(7, 2);

    world.clear_trackers();
    world.restore();
    assert_eq!(world.all::<Changed<Bag>>(), [other]);
    assert_eq!(world.get::<Bag>(other).unwrap().0, items());
}

#[test]
fn a_value_that_names_a_rebuilt_entity_changes_only_once() {
    #[derive(Component, Clone, PartialEq)]
    struct Follows(#[entities] Entity);

    let mut app = game();
    let world = app.checkpoint_component_with::<Follows, ByEq>().world_mut();
    let leader = world.root(());
    let follower = world.root((Follows(leader), Target(leader)));
    world.save_checkpoint();
    world.despawn(leader);
    for changed in [&[follower][..], &[]] {
        world.clear_trackers();
        world.restore();
        assert_eq!(world.all::<Or<(Changed<Follows>, Changed<Target>)>>(), changed);
        assert!(world.exists(world.get::<Follows>(follower).unwrap().0));
    }
}
