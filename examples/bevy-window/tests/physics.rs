//! avian2d needs no glue code for destroys, and two registrations for restores.

use std::time::Duration;

use avian2d::prelude::*;
use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use checkpoint_bevy::prelude::*;

fn app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, CheckpointPlugin, PhysicsPlugins::default()))
        .checkpoint_component_with::<LinearVelocity, ByEq>()
        .checkpoint_component_with::<AngularVelocity, ByEq>()
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_micros(15_625)));
    app.finish();
    app
}

fn run(app: &mut App, frames: usize) {
    (0..frames).for_each(|_| app.update());
}

fn platform() -> impl Bundle {
    (Collider::rectangle(10.0, 1.0), Transform::from_xyz(0.0, -0.5, 0.0))
}

fn drop_ball(app: &mut App, height: f32) -> Entity {
    let place = Transform::from_xyz(0.0, height, 0.0);
    app.world_mut().spawn((CheckpointAware, RigidBody::Dynamic, Collider::circle(0.5), place)).id()
}

fn height(app: &App, ball: Entity) -> f32 {
    app.world().get::<Transform>(ball).unwrap().translation.y
}

#[track_caller]
fn assert_rests(app: &App, ball: Entity) {
    assert!((height(app, ball) - 0.5).abs() < 0.05, "the ball is at {}", height(app, ball));
}

fn hit_from_below(app: &mut App) -> Option<Entity> {
    let cast = |space: SpatialQuery| {
        space.cast_ray(Vec2::new(3.0, -5.0), Dir2::Y, 10.0, true, &SpatialQueryFilter::default())
    };
    app.world_mut().run_system_once(cast).unwrap().map(|hit| hit.entity)
}

/// A ball resting on `floor` falls when it is destroyed, and rests again after a restore.
fn floor_goes_and_returns(mut app: App, floor: Entity) {
    let ball = drop_ball(&mut app, 0.6);
    run(&mut app, 20);
    app.world_mut().save_checkpoint();
    for _ in 0..3 {
        assert_rests(&app, ball);
        assert_eq!(hit_from_below(&mut app), Some(floor));

        app.world_mut().entity_mut(floor).destroy();
        run(&mut app, 60);
        assert!(height(&app, ball) < -2.0, "the ball is at {}", height(&app, ball));
        assert_eq!(hit_from_below(&mut app), None);

        app.world_mut().restore_checkpoint().unwrap();
        run(&mut app, 120);
    }
}

#[test]
fn a_destroyed_body_stops_colliding() {
    let mut app = app();
    let floor = app.world_mut().spawn((CheckpointAware, RigidBody::Static, platform())).id();
    floor_goes_and_returns(app, floor);
}

#[test]
fn a_destroyed_child_collider_stops_colliding() {
    let mut app = app();
    let body = app.world_mut().spawn((CheckpointAware, RigidBody::Static)).id();
    let floor = app.world_mut().spawn((platform(), ChildOf(body))).id();
    floor_goes_and_returns(app, floor);
}

#[test]
fn a_revived_body_falls_as_it_did() {
    let mut app = app();
    app.world_mut().spawn((RigidBody::Static, platform()));
    let (ball, other) = (drop_ball(&mut app, 5.0), drop_ball(&mut app, 500.0));
    run(&mut app, 10);
    app.world_mut().save_checkpoint();
    run(&mut app, 20);
    let expected = [ball, other].map(|ball| height(&app, ball));

    for _ in 0..3 {
        app.world_mut().entity_mut(ball).destroy();
        run(&mut app, 30);
        app.world_mut().restore_checkpoint().unwrap();
        run(&mut app, 20);
        for (ball, expected) in [ball, other].into_iter().zip(expected) {
            // Not exact, since the solver's own state is not rewound.
            assert!((height(&app, ball) - expected).abs() < 1e-3, "at {}", height(&app, ball));
        }
        run(&mut app, 200);
        assert_rests(&app, ball);
    }
}

#[test]
fn the_last_despawn_leaves_the_solver_sound() {
    let mut app = app();
    app.world_mut().spawn((RigidBody::Static, platform()));
    let balls = [0.5, 1.5, 2.5].map(|height| drop_ball(&mut app, height));
    run(&mut app, 10);
    app.world_mut().save_checkpoint();
    app.world_mut().entity_mut(balls[0]).destroy();
    app.world_mut().entity_mut(balls[2]).destroy();
    run(&mut app, 5);
    app.world_mut().save_checkpoint();
    assert!(app.world().get_entity(balls[0]).is_err());
    run(&mut app, 120);
    assert_rests(&app, balls[1]);
}
