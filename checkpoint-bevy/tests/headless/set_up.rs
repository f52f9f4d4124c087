//! What an `Added<T>` system attaches is there exactly once, wherever a save falls.

use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};

use crate::support::*;

#[derive(Component, Clone)]
struct Tank;

#[derive(Component, Clone)]
struct Turret;

#[derive(Component, Clone)]
struct Track;

#[derive(Component, Clone)]
struct Bullet;

#[derive(EntityEvent)]
struct Poke(Entity);

#[derive(Resource, Default)]
struct Frame(u32);

fn on_frame(frame: u32) -> impl Fn(Res<Frame>) -> bool {
    move |present| present.0 == frame
}

fn add_turret(tanks: Query<Entity, Added<Tank>>, mut commands: Commands) {
    for tank in tanks {
        let mut tank = commands.entity(tank);
        tank.insert(Health(5))
            .with_child(Turret)
            .observe(|_: On<Poke>, mut log: ResMut<Log>| log.add("poke"));
    }
}

fn tank_game() -> App {
    let mut app = game();
    app.checkpoint_keep::<(Tank, Turret, Track, Bullet)>().init_resource::<Frame>();
    app.add_systems(First, |mut frame: ResMut<Frame>| frame.0 += 1);
    // As in any real game, observers move the tick on between a parent and its `children![]`.
    app.add_observer(|_: On<Add<Transform>>| {});
    app
}

#[track_caller]
fn assert_set_up_once(app: &mut App, case: &str) {
    (0..3).for_each(|_| app.update());
    let world = app.world_mut();
    let tank = only::<With<Tank>>(world);
    world.trigger(Poke(tank));
    let counts = [
        world.all::<With<Turret>>().len(),
        world.all::<With<Track>>().len(),
        world.all::<With<Health>>().len(),
        Log::take(world).len(),
        world.all::<With<Bullet>>().len(),
    ];
    assert_eq!(counts, [1, 1, 1, 1, 0], "{case}");
}

#[test]
fn late_children_are_there_once_and_bullets_are_not() {
    let schedules = [PreUpdate.intern(), Update.intern(), PostUpdate.intern()];
    let orders = schedules
        .iter()
        .flat_map(|&a| schedules.iter().flat_map(move |&b| schedules.map(|c| [a, b, c])));
    for [spawning, dressing, saving] in orders {
        for (save_frame, records, kill) in
            [(3, false, None), (3, true, Some(0)), (4, true, Some(1)), (3, false, Some(0))]
        {
            let case = format!("{:?}", (spawning, dressing, saving, save_frame, records, kill));
            let mut app = tank_game();
            add_in_order(&mut app, [spawning, dressing, saving], save_frame, records);
            (0..8).for_each(|_| app.update());
            if !spawning_precedes(spawning, saving, save_frame) {
                continue;
            }
            for _ in 0..2 {
                let world = app.world_mut();
                if let Some(kill) = kill {
                    let tank = only::<With<Tank>>(world);
                    KILLS[kill](world, tank);
                }
                if records {
                    world.rewind(0).unwrap()
                } else {
                    world.restore()
                }
                assert_set_up_once(&mut app, &case);
            }
        }
    }
}

/// The tank is spawned in frame 3. Within one schedule the order is: spawn, dress, save, fire.
fn add_in_order(app: &mut App, labels: [InternedScheduleLabel; 3], save_frame: u32, records: bool) {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Step(u8);

    let spawn = |mut commands: Commands| {
        commands.spawn((CheckpointAware, Tank, at(0.0), children![(Track, at(0.0))]));
    };
    let save = move |frame: Res<Frame>, mut commands: Commands| match records {
        true if frame.0 <= save_frame => commands.record_frame(),
        false if frame.0 == save_frame => commands.save_checkpoint(),
        _ => {}
    };
    let fire = |tanks: Query<Entity, With<Tank>>, mut commands: Commands| {
        tanks.iter().for_each(|tank| _ = commands.entity(tank).with_child(Bullet));
    };
    for label in labels {
        app.configure_sets(label, (Step(0), Step(1), Step(2), Step(3)).chain());
    }
    app.add_systems(labels[0], spawn.run_if(on_frame(3)).in_set(Step(0)));
    app.add_systems(labels[1], add_turret.in_set(Step(1)));
    app.add_systems(
        labels[2],
        (save.in_set(Step(2)), fire.run_if(on_frame(save_frame)).in_set(Step(3))),
    );
}

fn spawning_precedes(
    spawning: InternedScheduleLabel,
    saving: InternedScheduleLabel,
    save_frame: u32,
) -> bool {
    let place =
        |label| bevy_app::MainScheduleOrder::default().labels.iter().position(|&it| it == label);
    save_frame > 3 || place(spawning) <= place(saving)
}

#[test]
fn an_entity_that_is_killed_before_it_is_set_up_is_set_up_when_it_is_back() {
    for kill in KILLS {
        let mut app = tank_game();
        app.add_systems(Update, add_turret).update();
        let tank = app.world_mut().root((Tank, children![Track]));
        app.world_mut().save_checkpoint();
        kill(app.world_mut(), tank);
        (0..5).for_each(|_| app.update());
        app.world_mut().restore();
        assert_set_up_once(&mut app, "");
    }
}

#[test]
fn a_restore_to_a_finished_save_takes_back_the_last_ones_redo() {
    let mut app = tank_game();
    app.add_systems(Update, add_turret).update();
    app.world_mut().root((Tank, children![Track]));
    app.world_mut().save_checkpoint_to("bare");
    app.update();
    app.world_mut().save_checkpoint();
    app.update();
    app.world_mut().restore_checkpoint_from("bare").unwrap();
    app.world_mut().restore();
    assert_set_up_once(&mut app, "");
}

#[test]
fn a_system_in_a_fixed_schedule_may_be_several_frames_late() {
    let mut app = tank_game();
    let frame_time = std::time::Duration::from_millis(4);
    app.add_plugins(bevy_time::TimePlugin)
        .insert_resource(bevy_time::TimeUpdateStrategy::ManualDuration(frame_time));
    app.add_systems(FixedUpdate, add_turret);
    (0..9).for_each(|_| app.update());
    app.world_mut().root((Tank, children![Track]));
    app.world_mut().save_checkpoint();
    (0..9).for_each(|_| app.update());
    app.world_mut().restore();
    (0..9).for_each(|_| app.update());
    assert_set_up_once(&mut app, "");
}
