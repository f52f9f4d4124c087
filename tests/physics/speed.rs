//! Times a save and a restore of 1,000 awake bodies beside one physics step, in microseconds.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use checkpoint_bevy::prelude::*;

const BODIES: usize = 1_000;

#[derive(Component, Clone)]
struct Crate;

/// A pile of crates, 50 wide, that never sleeps.
macro_rules! pile {
    ($avian:ident, $block:expr) => {{
        use $avian::prelude::*;

        let block: fn(f32, f32) -> Collider = $block;
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default()))
            .add_plugins((CheckpointPlugin, checkpoint_bevy::$avian::CheckpointAvianPlugin))
            .checkpoint_keep::<Crate>()
            .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_micros(15_625)))
            .finish();
        let world = app.world_mut();
        world.spawn((RigidBody::Static, block(400.0, 1.0), Transform::from_xyz(0.0, -0.5, 0.0)));
        for index in 0..BODIES {
            let (column, row) = ((index % 50) as f32, (index / 50) as f32);
            let place = Transform::from_xyz(1.05 * column + 0.5 * (row % 2.0), row + 0.5, 0.0);
            world.spawn((
                CheckpointAware,
                Crate,
                RigidBody::Dynamic,
                block(1.0, 1.0),
                SleepingDisabled,
                place,
            ));
        }
        app
    }};
}

fn time(samples: &mut Vec<f64>, work: impl FnOnce()) {
    let start = Instant::now();
    work();
    samples.push(start.elapsed().as_secs_f64() * 1e6);
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Before each restore, 1% of the crates are removed with `kill`.
fn measure(label: &str, mut app: App, kill: fn(EntityWorldMut)) {
    (0..30).for_each(|_| app.update());
    let [mut step, mut save, mut restore, mut next] = <[Vec<f64>; 4]>::default();
    for round in 0..101 {
        app.update();
        time(&mut step, || app.world_mut().run_schedule(FixedPostUpdate));
        time(&mut save, || app.world_mut().save_checkpoint());
        let world = app.world_mut();
        let crates: Vec<_> = world.query_filtered::<Entity, With<Crate>>().iter(world).collect();
        crates.iter().skip(round % 100).step_by(100).for_each(|&it| kill(world.entity_mut(it)));
        (0..2).for_each(|_| app.update());
        time(&mut restore, || app.world_mut().restore_checkpoint().unwrap());
        time(&mut next, || app.world_mut().run_schedule(FixedPostUpdate));
    }
    let step = median(step);
    let [save, restore, next] =
        [save, restore, next].map(median).map(|it| format!("{it:.0} ({:.2})", it / step));
    println!("| {label} | {step:.0} | {save} | {restore} | {next} |");
}

fn main() {
    println!("| Engine | Step | Save | Restore | Next step |\n|---|--:|--:|--:|--:|");
    let flat = || pile!(avian2d, |width, height| Collider::rectangle(width, height));
    let solid = || pile!(avian3d, |width, height| Collider::cuboid(width, height, width));
    measure("avian2d, `destroy`", flat(), |mut entity| entity.destroy());
    measure("avian2d, `despawn`", flat(), |entity| entity.despawn());
    measure("avian3d, `destroy`", solid(), |mut entity| entity.destroy());
    measure("avian3d, `despawn`", solid(), |entity| entity.despawn());
}
