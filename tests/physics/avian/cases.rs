//! Small cases, each with and without the avian plugin and by both ways of removing a body.

use std::time::Duration;

use bevy::prelude::*;
use checkpoint_bevy::prelude::*;

use super::avian::prelude::*;
use super::game::{Key, Support, body, floor, physics};
use super::{ball, block, vector};
use crate::{STEP, run};

type Kill = fn(&mut World, Entity);

fn each_way(case: impl Fn(App, Kill, Support)) {
    for support in [Support::Plugin, Support::AvianPlugin] {
        for destroys in [true, false] {
            println!("{support:?}, destroys: {destroys}");
            let mut app = physics(support, STEP);
            let kill: Kill = match destroys {
                true => |world, entity| world.entity_mut(entity).destroy(),
                false => |world, entity| world.entity_mut(entity).despawn(),
            };
            if !destroys && support == Support::Plugin {
                app.checkpoint_keep::<Collider>();
            }
            app.finish();
            case(app, kill, support);
        }
    }
}

fn find(app: &mut App, key: u32) -> Entity {
    let mut keys = app.world_mut().query::<(Entity, &Key)>();
    keys.iter(app.world()).find(|(_, found)| found.0 == key).unwrap().0
}

fn place(app: &mut App, key: u32) -> Vec3 {
    let entity = find(app, key);
    app.world().get::<Transform>(entity).unwrap().translation
}

#[track_caller]
fn assert_near(found: f32, expected: f32) {
    assert!((found - expected).abs() < 0.06, "{found} is not near {expected}");
}

#[test]
fn two_crates_on_a_floor_play_on() {
    each_way(|mut app, kill, _| {
        app.world_mut().spawn(floor());
        app.world_mut().spawn(body(1, block(1.0, 1.0), 0.0, 0.5));
        app.world_mut().spawn(body(2, block(1.0, 1.0), 0.0, 1.5));
        run(&mut app, 10);
        app.world_mut().save_checkpoint();
        for restores in [true, true, false] {
            let lower = find(&mut app, 1);
            kill(app.world_mut(), lower);
            app.world_mut()
                .query::<&mut LinearVelocity>()
                .iter_mut(app.world_mut())
                .for_each(|mut it| it.y -= 0.01);
            run(&mut app, 100);
            assert_near(place(&mut app, 2).y, 0.5);
            if restores {
                app.world_mut().restore_checkpoint().unwrap()
            } else {
                app.world_mut().save_checkpoint()
            }
            run(&mut app, 100);
            assert_near(place(&mut app, 2).y, if restores { 1.5 } else { 0.5 });
        }
    });
}

#[test]
fn a_body_that_comes_back_has_its_own_velocity() {
    each_way(|mut app, kill, _| {
        let flying = |key, speed| {
            (body(key, ball(0.5), 0.0, 5.0 * key as f32), LinearVelocity(vector(speed, 0.0)))
        };
        app.insert_resource(Gravity(vector(0.0, 0.0)));
        let [first, _] = [1, 2].map(|key| app.world_mut().spawn(flying(key, key as f32)).id());
        run(&mut app, 5);
        app.world_mut().save_checkpoint();
        kill(app.world_mut(), first);
        app.world_mut().spawn(flying(3, 30.0));
        run(&mut app, 5);
        app.world_mut().restore_checkpoint().unwrap();
        run(&mut app, 60);
        [1, 2].into_iter().for_each(|key| assert_near(place(&mut app, key).x, key as f32));
    });
}

#[test]
fn a_platform_stops_colliding_and_starts_again_even_as_a_child() {
    each_way(|mut app, kill, _| {
        let platform = (Key(1), block(9.0, 1.0), Transform::from_xyz(0.0, -0.5, 0.0));
        app.world_mut().spawn((
            CheckpointAware,
            RigidBody::Static,
            Transform::IDENTITY,
            children![platform],
        ));
        app.world_mut().spawn((body(2, ball(0.5), 0.0, 0.5), SleepingDisabled));
        app.checkpoint_component_with::<LinearVelocity, ByEq>();
        run(&mut app, 10);
        app.world_mut().save_checkpoint();
        for _ in 0..2 {
            let platform = find(&mut app, 1);
            kill(app.world_mut(), platform);
            run(&mut app, 60);
            assert!(place(&mut app, 2).y < -2.0);
            app.world_mut().restore_checkpoint().unwrap();
            run(&mut app, 60);
            assert_near(place(&mut app, 2).y, 0.5);
        }
    });
}

#[test]
fn a_joint_holds_again_whichever_of_its_parts_went() {
    for victims in [&[1][..], &[2], &[3], &[3, 2], &[1, 2, 3]] {
        each_way(|mut app, kill, _| {
            let world = app.world_mut();
            let hook =
                world.spawn((CheckpointAware, Key(1), RigidBody::Static, Transform::IDENTITY)).id();
            let bob = world.spawn(body(2, ball(0.2), 0.0, -2.0)).id();
            world.spawn((
                CheckpointAware,
                Key(3),
                DistanceJoint::new(hook, bob).with_limits(2.0, 2.0),
            ));
            run(&mut app, 5);
            app.world_mut().save_checkpoint();
            for _ in 0..2 {
                for &victim in victims {
                    let victim = find(&mut app, victim);
                    kill(app.world_mut(), victim);
                }
                run(&mut app, 20);
                app.world_mut().restore_checkpoint().unwrap();
                run(&mut app, 100);
                assert_near(place(&mut app, 2).length(), 2.0);
            }
        });
    }
}

#[test]
fn a_restore_from_a_collision_observer_sticks() {
    each_way(|mut app, _, _| {
        app.world_mut().spawn(floor());
        app.checkpoint_component_with::<LinearVelocity, ByEq>();
        let mut hero = app.world_mut().spawn(body(1, ball(0.5), 0.0, 3.0));
        hero.observe(|_: On<CollisionStart>, mut commands: Commands| commands.restore_checkpoint());
        app.add_systems(
            Update,
            (|hero: Single<&Transform, With<Key>>| assert_near(hero.translation.y, 3.0))
                .run_if(just_restored),
        );
        app.update();
        app.world_mut().save_checkpoint();
        let heights = (0..120).map(|_| (app.update(), place(&mut app, 1).y).1);
        assert!(heights.skip(60).any(|height| height > 2.9), "it did not come back");
    });
}

#[test]
fn a_restore_of_an_interpolated_body_sticks_from_any_schedule() {
    use bevy::ecs::schedule::ScheduleLabel;

    #[derive(Resource)]
    struct Die;

    let fixed =
        [FixedFirst.intern(), FixedUpdate.intern(), FixedPostUpdate.intern(), FixedLast.intern()];
    let schedules = fixed.into_iter().chain([
        PreUpdate.intern(),
        Update.intern(),
        PostUpdate.intern(),
        Last.intern(),
    ]);
    for (schedule, support) in
        schedules.flat_map(|it| [(it, Support::Plugin), (it, Support::AvianPlugin)])
    {
        for frames in 30..34 {
            let mut app = physics(support, Duration::from_millis(11));
            let die = |mut commands: Commands| {
                commands.remove_resource::<Die>();
                commands.restore_checkpoint();
            };
            app.add_systems(schedule, die.run_if(resource_exists::<Die>)).finish();
            app.world_mut().spawn((
                body(1, ball(0.5), 0.0, 0.0),
                LinearVelocity(vector(10.0, 0.0)),
                TransformInterpolation,
            ));
            run(&mut app, 3);
            app.world_mut().save_checkpoint();
            run(&mut app, frames);
            app.insert_resource(Die);
            run(&mut app, 4);
            assert!(place(&mut app, 1).x < 1.0, "{schedule:?}, {support:?}, {frames} frames");
        }
    }
}

#[test]
fn the_sensor_that_saved_the_checkpoint_does_not_fire_again() {
    #[derive(Resource, Default)]
    struct Touches(u32);

    each_way(|mut app, kill, support| {
        if support == Support::Plugin {
            return;
        }
        app.init_resource::<Touches>().insert_resource(Gravity(vector(0.0, 0.0)));
        let world = app.world_mut();
        world.spawn((body(1, ball(0.5), -3.0, 0.0), LinearVelocity(vector(4.0, 0.0))));
        let mut flag = world.spawn((
            block(2.0, 2.0),
            Sensor,
            CollisionEventsEnabled,
            CollidingEntities::default(),
        ));
        let flag = flag
            .observe(
                |_: On<CollisionStart>, mut touches: ResMut<Touches>, mut commands: Commands| {
                    touches.0 += 1;
                    commands.save_checkpoint();
                },
            )
            .id();
        let touching = |app: &App| {
            Vec::from_iter(app.world().get::<CollidingEntities>(flag).unwrap().iter().copied())
        };
        run(&mut app, 100);
        for _ in 0..2 {
            assert_eq!(touching(&app), []);
            let hero = find(&mut app, 1);
            kill(app.world_mut(), hero);
            app.world_mut().restore_checkpoint().unwrap();
            let hero = find(&mut app, 1);
            assert_eq!(touching(&app), [hero]);
            run(&mut app, 100);
        }
        assert_eq!(app.world().resource::<Touches>().0, 1);
    });
}

#[test]
fn an_untracked_body_is_left_where_it_is() {
    each_way(|mut app, _, _| {
        app.world_mut().spawn(floor());
        app.world_mut().spawn(body(1, ball(0.5), -3.0, 5.0));
        app.world_mut().spawn(body(2, ball(0.5), 3.0, 5.0)).remove::<CheckpointAware>();
        app.update();
        app.world_mut().save_checkpoint();
        run(&mut app, 100);
        app.world_mut().restore_checkpoint().unwrap();
        run(&mut app, 2);
        assert_near(place(&mut app, 1).y, 5.0);
        assert_near(place(&mut app, 2).y, 0.5);
        run(&mut app, 100);
        [1, 2].into_iter().for_each(|key| assert_near(place(&mut app, key).y, 0.5));
    });
}
