//! bevy_rapier, which has no feature of its own here.

use bevy::prelude::*;
use bevy_rapier2d::prelude::*;
use checkpoint_bevy::prelude::*;

use crate::{STEP, headless, run};

#[derive(Component, Clone)]
struct Ball;

#[derive(Component, Clone)]
struct Support;

fn game() -> App {
    let mut app = headless(STEP);
    app.add_plugins((RapierPhysicsPlugin::<NoUserData>::default(), CheckpointPlugin));
    app.checkpoint_component_with::<Velocity, ByEq>().finish();
    app
}

fn ball(y: f32) -> impl Bundle {
    let body = (RigidBody::Dynamic, Collider::ball(0.5), Velocity::zero(), Sleeping::disabled());
    (CheckpointAware, Ball, body, Transform::from_xyz(0.0, y, 0.0))
}

/// The ball falls when its support is killed, and rests at `height` again after a restore.
fn support_goes_and_returns(mut app: App, height: f32, kill: fn(EntityWorldMut)) {
    let ball_height = |app: &mut App| {
        let mut ball = app.world_mut().query_filtered::<&Transform, With<Ball>>();
        ball.single(app.world()).unwrap().translation.y
    };
    run(&mut app, 20);
    app.world_mut().save_checkpoint();
    for frames_gone in [80, 0, 1, 80] {
        let world = app.world_mut();
        let support = world.query_filtered::<Entity, With<Support>>().single(world).unwrap();
        kill(world.entity_mut(support));
        run(&mut app, frames_gone);
        assert!(frames_gone < 80 || ball_height(&mut app) < height - 3.0);
        app.world_mut().restore_checkpoint().unwrap();
        run(&mut app, 80);
        assert!(
            (ball_height(&mut app) - height).abs() < 0.05,
            "it is at {}",
            ball_height(&mut app)
        );
    }
}

#[test]
fn a_platform_stops_colliding_and_starts_again() {
    for destroys in [true, false] {
        let mut app = game();
        let platform =
            (RigidBody::Fixed, Collider::cuboid(5.0, 0.5), Transform::from_xyz(0.0, -0.5, 0.0));
        app.world_mut().spawn((CheckpointAware, Support, platform));
        app.world_mut().spawn(ball(0.5));
        if destroys {
            support_goes_and_returns(app, 0.5, |mut entity| entity.destroy());
        } else {
            app.checkpoint_keep::<(Support, Collider)>();
            support_goes_and_returns(app, 0.5, |entity| entity.despawn());
        }
    }
}

#[test]
fn a_joint_to_a_destroyed_body_holds_again() {
    let mut app = game();
    let hook = app
        .world_mut()
        .spawn((CheckpointAware, Support, RigidBody::Fixed, Transform::IDENTITY))
        .id();
    app.world_mut().spawn((ball(-2.0), ImpulseJoint::new(hook, RopeJointBuilder::new(2.0))));
    support_goes_and_returns(app, -2.0, |mut entity| entity.destroy());
}
