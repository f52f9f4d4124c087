//! `destroy` looks like `despawn` to everything in the game, whatever the components are like.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::world::DeferredWorld;

use crate::support::*;

/// One component for each way in which a value can be carried across a kill.
#[derive(Component)]
struct Bare(u8);

#[derive(Component, Clone)]
struct Cloned(u8);

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Reflected(u8);

#[derive(Component, Clone)]
#[component(on_add = log_hook, on_remove = log_hook, on_despawn = log_hook)]
struct Kept(u8);

#[derive(Component, Checkpoint)]
struct Unique {
    #[checkpoint]
    charge: u8,
    socket: Bare,
}

fn log_hook(mut world: DeferredWorld, context: HookContext) {
    let health = world.get::<Health>(context.entity).copied();
    world.resource_mut::<Log>().add(format!("hook {health:?}"));
}

type Everything = (
    &'static Name,
    &'static Bare,
    &'static Cloned,
    &'static Reflected,
    &'static Kept,
    &'static Unique,
);

/// Logs each event for `C`. The queries fail unless the whole entity is there.
fn watch<C: Component>(app: &mut App) {
    fn observer<E: bevy_ecs::event::EventPattern<Event: EntityEvent>>(
        event: On<E>,
        whole: Query<Everything>,
        mut log: ResMut<Log>,
    ) {
        log.add(format!(
            "{} {}",
            std::any::type_name::<E>(),
            whole.get(event.event_target()).unwrap().0
        ));
    }
    app.add_observer(observer::<Add<C>>).add_observer(observer::<Insert<C>>);
    app.add_observer(observer::<Discard<C>>).add_observer(observer::<Remove<C>>);
    app.add_observer(observer::<Despawn<C>>);
    app.add_systems(Update, |mut removed: RemovedComponents<C>, mut log: ResMut<Log>| {
        removed.read().for_each(|_| log.add(format!("removed {}", std::any::type_name::<C>())));
    });
}

fn watched_game() -> App {
    let mut app = game();
    app.register_type::<Reflected>().checkpoint_keep::<Kept>().checkpoint_component::<Unique>();
    watch::<Bare>(&mut app);
    watch::<Cloned>(&mut app);
    watch::<Reflected>(&mut app);
    watch::<Kept>(&mut app);
    watch::<Unique>(&mut app);
    app
}

fn everything(name: &'static str) -> impl Bundle {
    let unique = Unique { charge: 5, socket: Bare(6) };
    (Name::new(name), Health(9), Bare(1), Cloned(2), Reflected(3), Kept(4), unique)
}

fn sorted_log(app: &mut App) -> Vec<String> {
    let mut log = Log::take(app.world_mut());
    log.sort();
    log
}

#[test]
fn the_game_sees_a_destroy_as_it_sees_a_despawn_and_sees_nothing_later() {
    let [despawned, destroyed] = [false, true].map(|is_saved| {
        let mut app = watched_game();
        let orc = app.world_mut().root((everything("orc"), children![everything("axe")]));
        if is_saved {
            app.world_mut().save_checkpoint();
        }
        app.update();
        sorted_log(&mut app);

        KILLS[usize::from(is_saved)](app.world_mut(), orc);
        app.update();
        let at_the_kill = sorted_log(&mut app);
        app.world_mut().save_checkpoint();
        app.update();
        app.world_mut().clear_checkpoints();
        app.update();
        assert_eq!(sorted_log(&mut app), [""; 0]);
        at_the_kill
    });
    assert_eq!(destroyed, despawned);
    assert_eq!(despawned.len(), 2 * (5 * 4 + 2));
}

#[test]
fn the_game_sees_a_revival_as_it_saw_the_spawn() {
    let mut app = watched_game();
    let orc = app.world_mut().root(everything("orc"));
    let at_the_spawn = sorted_log(&mut app);
    app.world_mut().save_checkpoint();
    for _ in 0..3 {
        app.world_mut().destroy(orc);
        sorted_log(&mut app);
        app.world_mut().restore();
        assert_eq!(sorted_log(&mut app), at_the_spawn);
        let world = app.world_mut();
        let (_, a, b, c, d, e) = world.query::<Everything>().get(world, orc).unwrap();
        assert_eq!([a.0, b.0, c.0, d.0, e.charge, e.socket.0], [1, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn commands_from_removal_observers_run_in_the_order_of_a_despawn() {
    let [despawned, destroyed] = KILLS.map(|kill| {
        let mut app = game();
        app.add_observer(
            |gone: On<Remove<Name>>,
             names: Query<(&Name, Has<ChildOf>)>,
             mut commands: Commands| {
                let line = format!("{:?}", names.get(gone.entity).unwrap());
                commands.queue(move |world: &mut World| {
                    let left = world.all::<With<Bare>>().len();
                    world.resource_mut::<Log>().add(format!("{line} {left}"));
                });
            },
        );
        let named = |name| (Name::new(name), Bare(0));
        let world = app.world_mut();
        let tree =
            world.root((named("a"), children![(named("b"), children![named("c")]), named("d")]));
        world.save_checkpoint();
        world.child(tree, named("later"));
        kill(world, tree);
        Log::take(world)
    });
    assert_eq!(destroyed, despawned);
}

#[test]
fn a_value_that_cannot_be_copied_is_the_same_value_and_is_dropped_once() {
    #[derive(Component)]
    #[require(CheckpointAware, Health(1))]
    struct Texture(Sprite);

    let (mut app, sprite) = (game(), Sprite::default());
    let world = app.world_mut();
    let coin = world.spawn(Texture(sprite.clone())).id();
    world.save_checkpoint();
    for _ in 0..2 {
        world.destroy(coin);
        assert_eq!(world.all::<Or<(With<Texture>, With<Health>, With<CheckpointAware>)>>(), []);
        world.restore();
        assert!(Arc::ptr_eq(&world.get::<Texture>(coin).unwrap().0.0, &sprite.0));
    }
    world.destroy(coin);
    world.save_checkpoint();
    assert!(!sprite.in_use());
}

#[test]
fn a_hook_on_a_value_that_cannot_be_copied_finds_the_whole_entity_and_the_type_is_named() {
    #[derive(Component)]
    #[component(on_remove = log_hook)]
    struct Tripwire;

    warnings("");
    let mut app = game();
    let world = app.world_mut();
    let trap = world.root((Tripwire, Health(3)));
    world.save_checkpoint();
    world.destroy(trap);
    world.save_checkpoint();
    assert_eq!(Log::take(world), ["hook Some(Health(3))"]);
    assert_eq!(warnings("checkpoint_keep::<Tripwire>()").len(), 1);
}

#[test]
fn what_is_put_on_a_destroyed_entity_does_not_come_back_with_it() {
    let mut app = game();
    let world = app.world_mut();
    let orc = world.root(Health(1));
    world.save_checkpoint();
    world.destroy(orc);
    world.entity_mut(orc).insert((Bare(1), Health(2)));
    world.restore();
    assert_eq!((world.all::<With<Bare>>(), world.get(orc)), (vec![], Some(&Health(1))));
}

#[test]
fn a_destroyed_entity_that_is_then_despawned_is_rebuilt() {
    let mut app = game();
    let world = app.world_mut();
    let orc = world.root((Bare(7), Health(1)));
    world.save_checkpoint();
    world.destroy(orc);
    world.despawn(orc);
    world.restore();
    let orc = only::<With<Health>>(world);
    assert_eq!(world.get::<Bare>(orc).unwrap().0, 7);
}

#[test]
fn a_restore_hook_runs_once_for_an_entity_that_comes_back() {
    #[derive(Component, Checkpoint)]
    #[checkpoint(after_restore = Self::count)]
    struct Counter {
        #[checkpoint]
        _saved: u8,
        restores: u8,
    }

    impl Counter {
        fn count(&mut self) {
            self.restores += 1;
        }
    }

    for kill in KILLS {
        let mut app = game();
        let world = app.checkpoint_component::<Counter>().world_mut();
        let clock = world.root(Counter { _saved: 0, restores: 0 });
        world.save_checkpoint();
        kill(world, clock);
        world.restore();
        assert_eq!(world.query::<&Counter>().single(world).unwrap().restores, 1);
    }
}
