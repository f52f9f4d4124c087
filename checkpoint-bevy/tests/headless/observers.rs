//! Entity observers go and come back with their entities, and no observer can spoil a restore.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::world::DeferredWorld;
use checkpoint_bevy::RestoreError;

use crate::support::*;

#[derive(EntityEvent)]
struct Poke(Entity);

#[derive(Event)]
struct Alarm;

/// Its `Local` shows that it is still the same observer.
fn count_pokes(_: On<Poke>, mut pokes: Local<u32>, mut log: ResMut<Log>) {
    *pokes += 1;
    log.add(*pokes);
}

fn observers(world: &mut World) -> usize {
    let is_ours = |observer: &&Observer| observer.system_name().contains("count_pokes");
    world.query::<&Observer>().iter(world).filter(is_ours).count()
}

#[test]
fn an_entity_observer_is_silent_until_its_entity_is_back() {
    for kill in KILLS {
        let mut app = game();
        let world = app.world_mut();
        let mut door = world.spawn((CheckpointAware, Health(1))).observe(count_pokes).id();
        world.save_checkpoint();
        for _ in 0..3 {
            kill(world, door);
            world.trigger(Poke(door));
            world.restore();
            door = only::<With<Health>>(world);
            world.trigger(Poke(door));
        }
        assert_eq!(Log::take(world), ["1", "2", "3"]);

        world.clear_checkpoints();
        world.despawn(door);
        assert_eq!(observers(world), 0);
    }
}

#[test]
fn a_shared_observer_survives_any_order_of_deaths_and_does_not_leak() {
    for seed in 0..40 {
        let (mut app, mut rng) = (game(), fastrand::Rng::with_seed(seed));
        let world = app.world_mut();
        let mut doors =
            vec![world.root(Health(1)), world.root(Health(2)), world.spawn(Health(3)).id()];
        let observer = world.spawn(Observer::new(count_pokes).with_entities(doors.clone())).id();
        world.save_checkpoint();
        for _ in 0..4 {
            rng.shuffle(&mut doors);
            doors
                .iter()
                .take(rng.usize(1..=3))
                .for_each(|&door| KILLS[rng.usize(..2)](world, door));
            world.restore();
            doors = world.all::<With<Health>>();
            doors.iter().for_each(|&door| world.trigger(Poke(door)));
            assert!(doors.len() >= 2 && Log::take(world).len() == doors.len(), "seed {seed}");
        }
        doors.iter().for_each(|&door| KILLS[rng.usize(..2)](world, door));
        world.save_checkpoint();
        assert!(!world.exists(observer), "seed {seed}");
    }
}

#[test]
fn an_observer_that_is_a_child_goes_and_returns_with_its_parent() {
    for kill in KILLS {
        let mut app = game();
        let world = app.world_mut();
        let mut trap = world.root(Health(1));
        world.child(trap, Observer::new(|_: On<Alarm>, mut log: ResMut<Log>| log.add("alarm")));
        world.child(trap, Observer::new(count_pokes).with_entity(trap));
        world.save_checkpoint();
        for _ in 0..2 {
            kill(world, trap);
            world.trigger(Alarm);
            world.trigger(Poke(trap));
            world.restore();
            trap = only::<With<Health>>(world);
            world.trigger(Alarm);
            world.trigger(Poke(trap));
        }
        assert_eq!(Log::take(world), ["alarm", "1", "alarm", "2"]);
        assert_eq!((world.children(trap).len(), observers(world)), (2, 1));
    }
}

#[test]
fn what_an_add_observer_sets_up_is_there_once() {
    #[derive(Component, Clone)]
    struct Weapon(#[entities] Entity);

    #[derive(Component, Clone)]
    struct HealthBar(#[entities] Entity);

    #[derive(Component, Clone)]
    struct Spawning;

    for kill in KILLS {
        let mut app = game();
        app.checkpoint_keep::<(Weapon, HealthBar, Spawning)>();
        app.add_observer(|add: On<Add<Enemy>>, mut commands: Commands| {
            let weapon = Weapon(commands.spawn(ChildOf(add.entity)).id());
            let bar = HealthBar(commands.spawn(Name::new("bar")).id());
            commands
                .entity(add.entity)
                .insert((weapon, bar, Health(100), Spawning))
                .observe(count_pokes);
        });
        app.add_observer(
            |gone: On<Remove<HealthBar>>, bars: Query<&HealthBar>, mut commands: Commands| {
                commands.entity(bars.get(gone.entity).unwrap().0).despawn();
            },
        );
        let world = app.world_mut();
        let orc = world.root(enemy(1, ""));
        world.entity_mut(orc).insert(Health(5)).remove::<Spawning>();
        world.save_checkpoint();
        kill(world, orc);
        world.restore();

        let orc = only::<(With<Enemy>, Without<Spawning>)>(world);
        assert_eq!(world.get(orc), Some(&Health(5)));
        assert_eq!(world.children(orc), [world.get::<Weapon>(orc).unwrap().0]);
        let bar = only::<(With<Name>, Without<Observer>)>(world);
        assert_eq!((world.get::<HealthBar>(orc).unwrap().0, observers(world)), (bar, 1));
    }
}

#[test]
fn a_count_that_observers_keep_ends_as_saved() {
    let mut app = game();
    app.insert_resource(Score { points: 0, deaths: 0 })
        .add_observer(|_: On<Add<Enemy>>, mut score: ResMut<Score>| score.points += 1)
        .add_observer(|_: On<Remove<Enemy>>, mut score: ResMut<Score>| score.points -= 1);
    let world = app.world_mut();
    let first = world.root(enemy(1, ""));
    world.save_checkpoint();
    world.despawn(first);
    (0..3).for_each(|_| _ = world.root(enemy(1, "")));
    world.restore();
    assert_eq!(world.resource::<Score>().points, 1);
}

#[test]
fn loot_that_is_dropped_during_a_restore_goes_too() {
    let mut app = game();
    app.add_observer(|_: On<Remove<Enemy>>, mut commands: Commands| {
        commands.spawn((CheckpointAware, Health(1)));
    });
    let world = app.world_mut();
    world.save_checkpoint();
    world.root(enemy(1, ""));
    world.restore();
    assert_eq!(world.all::<With<CheckpointAware>>(), []);
}

#[test]
fn an_observer_that_always_respawns_does_not_keep_a_restore_from_ending() {
    let mut app = game();
    app.add_observer(|_: On<Remove<Enemy>>, mut commands: Commands| {
        commands.spawn((CheckpointAware, enemy(1, "")));
    });
    let world = app.world_mut();
    world.save_checkpoint();
    let orc = world.root(enemy(1, ""));
    world.restore();
    assert_eq!(world.all::<With<Enemy>>(), []);

    let orc = (!world.exists(orc)).then(|| world.root(enemy(1, ""))).unwrap();
    world.despawn(orc);
    assert_eq!(world.all::<With<Enemy>>().len(), 1, "the observer stayed muted");
}

#[test]
fn a_hook_that_always_respawns_is_reported() {
    #[derive(Component)]
    #[component(on_remove = respawn)]
    struct Hydra;

    fn respawn(mut world: DeferredWorld, _: HookContext) {
        world.commands().spawn((CheckpointAware, Hydra));
    }

    let mut app = game();
    let world = app.world_mut();
    let hero = world.root(Health(1));
    world.save_checkpoint();
    world.root(Hydra);
    world.entity_mut(hero).insert(Health(0));
    let cause = Box::new(RestoreError::Unsettled);
    assert_eq!(world.restore_checkpoint(), Err(RestoreError::Incomplete { cause }));
    assert_eq!(world.get(hero), Some(&Health(1)));
}

#[test]
fn an_index_by_place_ends_with_the_entity_that_is_back() {
    #[derive(Resource, Default)]
    struct Grid(std::collections::HashMap<i32, Entity>);

    for kill in KILLS {
        let mut app = game();
        app.init_resource::<Grid>();
        app.add_observer(|add: On<Add<Health>>, cells: Query<&Health>, mut grid: ResMut<Grid>| {
            grid.0.insert(cells.get(add.entity).unwrap().0, add.entity);
        });
        app.add_observer(
            |gone: On<Discard<Health>>, cells: Query<&Health>, mut grid: ResMut<Grid>| {
                grid.0.remove(&cells.get(gone.entity).unwrap().0);
            },
        );
        let world = app.world_mut();
        let tree = world.root(Health(3));
        world.save_checkpoint();
        world.entity_mut(tree).insert(Health(4));
        kill(world, tree);
        world.root(Health(3));
        world.restore();
        let tree = only::<With<Health>>(world);
        assert_eq!(world.resource::<Grid>().0, [(3, tree)].into());
    }
}

#[test]
fn a_save_or_a_restore_that_a_restore_sets_off_is_dropped() {
    let mut app = game();
    let world = app.world_mut();
    let hero = world.root(Health(1));
    world.save_checkpoint_to("early");
    world.entity_mut(hero).insert(Health(2));
    world.save_checkpoint();
    world.root(enemy(1, ""));
    world.add_observer(|_: On<Remove<Enemy>>, mut commands: Commands| {
        commands.save_checkpoint();
        commands.restore_checkpoint();
        commands.clear_checkpoints();
    });
    world.restore_checkpoint_from("early").unwrap();
    assert_eq!(world.get(hero), Some(&Health(1)));
    world.restore();
    assert_eq!(world.get(hero), Some(&Health(2)));
}

#[test]
fn a_restore_from_a_removal_observer_sticks() {
    for kill in KILLS {
        let mut app = game();
        app.add_observer(|_: On<Remove<Enemy>>, mut commands: Commands| {
            commands.restore_checkpoint()
        });
        let world = app.world_mut();
        let hero = world.root((enemy(1, ""), children![Health(1), Health(2)]));
        world.save_checkpoint();
        kill(world, hero);
        let hero = only::<With<Enemy>>(world);
        assert_eq!((world.children(hero).len(), world.all::<With<Health>>().len()), (2, 2));
    }
}

#[test]
fn a_restore_from_a_despawn_observer_sticks() {
    for kill in KILLS {
        let mut app = game();
        app.add_observer(|_: On<Despawn<Enemy>>, mut commands: Commands| {
            commands.restore_checkpoint()
        });
        let world = app.world_mut();
        let hero = world.root((enemy(1, ""), children![Health(1), Health(2)]));
        world.save_checkpoint();
        kill(world, hero);
        app.update();
        let world = app.world_mut();
        let hero = only::<With<Enemy>>(world);
        assert_eq!((world.children(hero).len(), world.all::<With<Health>>().len()), (2, 2));
    }
}

#[test]
fn a_shared_observer_is_not_registered_anew_for_each_entity() {
    const MINES: usize = 200;

    #[derive(Resource, Default)]
    struct Registrations(usize);

    let mut app = game();
    app.init_resource::<Registrations>();
    app.add_observer(
        |_: On<Add<bevy_ecs::observer::ObservedBy>>, mut seen: ResMut<Registrations>| seen.0 += 1,
    );
    let world = app.world_mut();
    let mines: Vec<Entity> = (0..MINES).map(|_| world.root(Health(1))).collect();
    world.spawn(Observer::new(|_: On<Poke>| {}).with_entities(mines.clone()));
    world.save_checkpoint();
    for &mine in &mines {
        world.despawn(mine);
    }
    world.restore();
    let seen = world.resource::<Registrations>().0;
    assert!(seen <= 4 * MINES, "{seen} registrations for {MINES} mines");
}
