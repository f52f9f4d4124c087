//! The game's clocks.

use std::time::Duration;

use bevy_time::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};

use crate::support::*;

fn clocked(frame_millis: u64) -> App {
    let mut app = game();
    let frame = TimeUpdateStrategy::ManualDuration(Duration::from_millis(frame_millis));
    app.add_plugins(TimePlugin).insert_resource(frame).checkpoint_time();
    app
}

fn log_time(time: Res<Time>, mut log: ResMut<Log>) {
    log.add(format!("{:?} {:?}", time.elapsed(), time.delta()));
}

#[test]
fn time_goes_on_from_the_save() {
    let mut app = clocked(10);
    app.add_systems(Update, log_time).add_systems(FixedUpdate, log_time);
    (0..7).for_each(|_| app.update());
    app.world_mut().save_checkpoint();
    let [first, second] = [(); 2].map(|()| {
        Log::take(app.world_mut());
        (0..20).for_each(|_| app.update());
        app.world_mut().resource_mut::<Time<Virtual>>().pause();
        app.world_mut().restore();
        Log::take(app.world_mut())
    });
    assert_eq!((first.len(), &first), (33, &second));
    assert_eq!(app.world().resource::<Time<Real>>().elapsed(), Duration::from_millis(460));
}

#[test]
fn a_restore_in_every_fixed_step_lets_the_frame_end() {
    let mut app = clocked(50);
    app.add_systems(FixedLast, |saved: Res<Checkpoints>, mut commands: Commands| {
        match saved.is_empty() {
            true => commands.save_checkpoint(),
            false => commands.restore_checkpoint(),
        }
    });
    app.add_systems(FixedUpdate, log_time);
    (0..3).for_each(|_| app.update());
    let log = Log::take(app.world_mut());
    assert_eq!(log[0], "15.625ms 15.625ms");
    assert_eq!(log[1..], ["31.25ms 15.625ms"; 5]);
}

#[test]
#[ignore = "counts through all 32 bits of Bevy's ticks, which takes a release build"]
fn a_checkpoint_outlasts_bevys_ticks() {
    let mut app = game();
    let world = app.world_mut();
    let level = world.root(at(0.0));
    let scenery = world.spawn(at(1.0)).id();
    world.save_checkpoint();
    let bullet = world.child(level, at(2.0));
    for _ in 0..9 {
        while world.check_change_ticks().is_none() {
            (0..1_000_000).for_each(|_| _ = world.increment_change_tick());
        }
    }
    world.entity_mut(level).add_child(scenery);
    let late_bullet = world.child(level, at(3.0));

    world.restore();
    assert_eq!([scenery, bullet, late_bullet].map(|it| world.exists(it)), [true, false, false]);
    assert_eq!(world.children(level), []);
}
