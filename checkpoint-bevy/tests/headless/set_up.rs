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

#[test]
fn a_regained_component_is_not_dressed_again_by_an_added_system() {
    fn dress(new: Query<Entity, Added<Health>>, mut commands: Commands) {
        for entity in &new {
            commands.entity(entity).with_child(Turret);
        }
    }

    let mut app = tank_game();
    app.add_systems(Update, dress);
    let hero = app.world_mut().root(Health(1));
    frames(&mut app, 4);
    app.world_mut().save_checkpoint();
    frames(&mut app, 4);
    let turret = only::<With<Turret>>(app.world_mut());
    app.world_mut().despawn(turret);
    app.world_mut().entity_mut(hero).remove::<Health>();
    frames(&mut app, 4);
    app.world_mut().restore();
    frames(&mut app, 2);
    assert_eq!(count::<Turret>(&mut app), 1);
}

#[test]
fn a_regained_component_is_not_dressed_again_by_an_observer() {
    #[derive(Component, Clone)]
    struct Bubble(#[entities] Entity);

    let mut app = tank_game();
    app.checkpoint_keep::<Bubble>();
    app.add_observer(|add: On<Add<Health>>, mut commands: Commands| {
        let bubble = commands.spawn((Turret, ChildOf(add.entity))).id();
        commands
            .entity(add.entity)
            .insert(Bubble(bubble))
            .observe(|_: On<Poke>, mut log: ResMut<Log>| log.add("poke"));
    });
    let world = app.world_mut();
    let hero = world.root(Health(1));
    world.save_checkpoint();
    world.entity_mut(hero).remove::<Health>();
    world.restore();
    world.trigger(Poke(hero));
    let bubble = world.get::<Bubble>(hero).unwrap().0;
    let is_there = world.exists(bubble);
    assert_eq!((is_there, Log::take(world).len()), (true, 1));
}

#[test]
fn an_entity_that_lost_a_component_before_it_went_comes_back_whole() {
    for kill in KILLS {
        let mut app = tank_game();
        app.add_observer(|add: On<Add<Health>>, enemies: Query<&Enemy>, mut log: ResMut<Log>| {
            log.add(enemies.contains(add.entity));
        });
        let world = app.world_mut();
        let orc = world.root((Health(1), enemy(1, "")));
        world.save_checkpoint();
        world.entity_mut(orc).remove::<Enemy>();
        kill(world, orc);
        world.clear_trackers();
        world.restore();
        let added = world.all::<Added<Enemy>>().len();
        assert_eq!(Log::take(world), ["true", "true"], "`Add` saw it without `Enemy`");
        assert_eq!(added, 0);
    }
}

#[test]
fn an_added_system_that_ran_before_the_save_does_not_run_again() {
    fn equip(new: Query<Entity, Added<Tank>>, mut score: ResMut<Score>, mut commands: Commands) {
        for tank in &new {
            commands.entity(tank).insert(Health(5));
            score.points += 1;
        }
    }

    let mut app = tank_game();
    app.insert_resource(Score { points: 0, deaths: 0 }).add_systems(Update, equip);
    frames(&mut app, 3);
    let tank = app.world_mut().root(Tank);
    app.update();
    app.world_mut().get_mut::<Health>(tank).unwrap().0 = 3;
    app.world_mut().save_checkpoint();
    app.world_mut().entity_mut(tank).insert(enemy(1, ""));
    frames(&mut app, 3);
    app.world_mut().restore();
    frames(&mut app, 2);
    let world = app.world();
    assert_eq!((world.get::<Health>(tank).unwrap().0, world.resource::<Score>().points), (3, 1));
}

#[test]
fn a_restore_in_the_frame_of_the_set_up_has_it_done_again() {
    fn dress(new: Query<Entity, Added<Tank>>, mut commands: Commands) {
        for tank in &new {
            commands.entity(tank).with_child(Turret);
        }
    }

    let mut app = tank_game();
    app.add_systems(Update, dress);
    frames(&mut app, 2);
    app.world_mut().root(Tank);
    app.world_mut().save_checkpoint();
    app.world_mut().run_schedule(Update);
    app.world_mut().restore();
    frames(&mut app, 3);
    assert_eq!(count::<Turret>(&mut app), 1);
}

#[test]
fn the_children_of_an_entity_that_comes_back_do_not_count_as_added() {
    for kill in KILLS {
        let mut app = tank_game();
        let world = app.world_mut();
        let tank = world.root((Tank, children![Turret]));
        frames(&mut app, 4);
        let world = app.world_mut();
        world.save_checkpoint();
        kill(world, tank);
        world.clear_trackers();
        world.restore();
        assert_eq!(world.all::<Added<Children>>().len(), 0);
    }
}

#[test]
fn what_an_added_system_does_elsewhere_is_done_once() {
    fn unload(tanks: Query<&mut Transform, Added<Tank>>, mut commands: Commands) {
        for mut place in tanks {
            place.translation.x += 7.0;
            commands.spawn((CheckpointAware, Turret));
        }
    }

    for frames_before_save in 0..3 {
        for kill in [None, Some(KILLS[0]), Some(KILLS[1])] {
            let mut app = tank_game();
            let tank = app.add_systems(Update, unload).world_mut().root((Tank, at(0.0)));
            frames(&mut app, frames_before_save);
            app.world_mut().save_checkpoint();
            frames(&mut app, 5);
            if let Some(kill) = kill {
                kill(app.world_mut(), tank);
            }
            for _ in 0..2 {
                app.world_mut().restore();
                frames(&mut app, 3);
                let tank = only::<With<Tank>>(app.world_mut());
                assert_eq!((app.world().x(tank), count::<Turret>(&mut app)), (7.0, 1));
            }
        }
    }
}

#[test]
fn a_regained_components_observer_can_undo_the_work_of_its_removal() {
    #[derive(Component, Clone)]
    struct Armour(i32);

    let mut app = tank_game();
    app.checkpoint_keep::<Armour>();
    app.add_observer(|_: On<Add<Health>>, mut armour: Single<&mut Armour>| armour.0 += 5);
    app.add_observer(|_: On<Remove<Health>>, mut armour: Single<&mut Armour>| armour.0 -= 5);
    let world = app.world_mut();
    let hero = world.root((Armour(1), Health(1)));
    world.save_checkpoint();
    world.entity_mut(hero).remove::<Health>();
    world.restore();
    assert_eq!(world.get::<Armour>(hero).unwrap().0, 6);
}

#[test]
fn a_derived_component_that_nothing_makes_again_is_named() {
    #[derive(Component)]
    struct MadeWhenAdded;

    #[derive(Component)]
    struct MadeWhenMissing;

    fn make(tanks: Query<(Entity, Ref<Tank>), Without<MadeWhenMissing>>, mut commands: Commands) {
        for (entity, tank) in tanks {
            commands
                .entity(entity)
                .insert(MadeWhenMissing)
                .insert_if(MadeWhenAdded, || tank.is_added());
        }
    }

    warnings("");
    let mut app = tank_game();
    app.checkpoint_derived::<(MadeWhenAdded, MadeWhenMissing)>().add_systems(Update, make);
    let tank = app.world_mut().root(Tank);
    frames(&mut app, 4);
    app.world_mut().save_checkpoint();
    app.world_mut().despawn(tank);
    app.world_mut().restore();
    frames(&mut app, 70);
    let [warning] = &warnings("MadeWhen")[..] else { panic!("expected one warning") };
    assert!(warning.contains("came back without its `MadeWhenAdded`"), "{warning}");
}
