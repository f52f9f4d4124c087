//! A scene that was still queued at a save is there exactly once after a restore.

use bevy::prelude::*;
use bevy::scene::{ScenePatch, ScenePatchInstance};
use checkpoint_bevy::prelude::*;

use crate::{all, engine, run, start};

#[derive(Component, Clone, Default)]
struct Tank;

#[derive(Component, Clone, Default)]
struct Turret;

#[derive(Component, Clone, Default)]
struct Dust;

#[derive(EntityEvent)]
struct Poke(Entity);

#[derive(Resource, Checkpoint, Default)]
struct Tanks(i32);

#[derive(Resource, Default)]
struct Pokes(u32);

fn game() -> App {
    let mut app = engine();
    app.add_plugins(CheckpointPlugin)
        .checkpoint_keep::<(Tank, Turret, Dust)>()
        .checkpoint_resource::<Tanks>()
        .init_resource::<Tanks>()
        .init_resource::<Pokes>()
        .add_observer(|_: On<Remove<Tank>>, mut tanks: ResMut<Tanks>| tanks.0 -= 1)
        .add_observer(|add: On<Add<Tank>>, mut tanks: ResMut<Tanks>, mut commands: Commands| {
            tanks.0 += 1;
            commands.entity(add.entity).with_child(Dust);
        });
    start(&mut app);
    app
}

fn tank() -> impl Scene {
    bsn! {
        Tank
        Transform::from_xyz(3.0, 0.0, 0.0)
        on(|_: On<Poke>, mut pokes: ResMut<Pokes>| pokes.0 += 1)
        Children [Turret]
    }
}

fn tracked_tank() -> impl Scene {
    (tank(), template(|_| Ok(CheckpointAware)))
}

const WAYS_TO_QUEUE: [fn(&mut World); 6] = [
    |world| _ = world.queue_spawn_scene(tracked_tank()),
    |world| _ = world.queue_spawn_scene(tank()).insert(CheckpointAware),
    |world| world.queue_spawn_scene_list(bsn_list! { @tracked_tank() }),
    |world| {
        _ = world
            .spawn(CheckpointAware)
            .queue_spawn_related_scenes::<Children>(bsn_list! { @tank() })
    },
    |world| world.spawn(CheckpointAware).queue_apply_scene(tank()),
    |world| {
        let assets = world.resource::<AssetServer>();
        let scene = assets.add(ScenePatch::load(assets, tank()));
        world.spawn((CheckpointAware, ScenePatchInstance(scene)));
    },
];

/// How many there are of each part of a tank.
fn parts(app: &mut App) -> [usize; 6] {
    run(app, 3);
    let tanks = all::<With<Tank>>(app);
    tanks.iter().for_each(|&tank| app.world_mut().trigger(Poke(tank)));
    let is_in_place =
        |tank: &&Entity| app.world().get::<Transform>(**tank).unwrap().translation.x == 3.0;
    [
        tanks.iter().filter(is_in_place).count(),
        tanks.len(),
        all::<With<Turret>>(app).len(),
        all::<With<Dust>>(app).len(),
        app.world().resource::<Tanks>().0 as usize,
        std::mem::take(&mut app.world_mut().resource_mut::<Pokes>().0) as usize,
    ]
}

#[test]
fn a_scene_that_was_queued_before_a_save_is_there_once_and_one_queued_after_it_is_not() {
    let kills: [fn(EntityWorldMut); 3] = [|_| {}, |tank| tank.despawn(), |mut tank| tank.destroy()];
    let mut app = game();
    for (way, queue) in WAYS_TO_QUEUE.into_iter().enumerate() {
        for (how, kill) in kills.into_iter().enumerate() {
            let world = app.world_mut();
            world.save_checkpoint_to("before");
            queue(world);
            world.save_checkpoint_to("queued");
            assert_eq!(parts(&mut app), [1; 6]);
            app.world_mut().save_checkpoint_to("arrived");

            for (slot, expected) in [
                ("queued", 1),
                ("queued", 1),
                ("arrived", 1),
                ("queued", 1),
                ("before", 0),
                ("queued", 1),
            ] {
                for tank in all::<With<Tank>>(&mut app) {
                    app.world_mut().get_mut::<Transform>(tank).unwrap().translation.x = 9.0;
                    kill(app.world_mut().entity_mut(tank));
                }
                app.world_mut().restore_checkpoint_from(slot).unwrap();
                assert_eq!(parts(&mut app), [expected; 6], "way {way}, kill {how}, {slot}");
            }
            app.world_mut().restore_checkpoint_from("before").unwrap();
            app.world_mut().clear_checkpoints();
        }
    }
    run(&mut app, 3);
    assert!(app.world().resource::<Assets<bevy::scene::SceneListPatch>>().is_empty());
}

#[test]
fn a_rewind_to_before_a_scene_arrived_keeps_it() {
    for queue in WAYS_TO_QUEUE {
        let mut app = game();
        app.add_systems(Update, queue.run_if(run_once));
        app.add_systems(Last, (|mut commands: Commands| commands.record_frame()).run_if(run_once));
        run(&mut app, 5);
        app.world_mut().rewind(0).unwrap();
        assert_eq!(parts(&mut app), [1; 6]);
    }
}
