//! Random play with a detour that a restore undoes, beside a control that has no checkpoints.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use checkpoint_bevy::prelude::*;

use super::avian::dynamics::solver::solver_body::{SolverBodies, SolverBodyIndex};
use super::avian::prelude::*;
use super::game::{Dice, Key, Rules, Support, Trace, game};
use crate::{STEP, run, seeds};

/// Runs until `count` steps have been traced, and returns them.
fn steps(app: &mut App, count: usize) -> Vec<String> {
    app.world_mut().resource_mut::<Trace>().0.clear();
    while app.world().resource::<Trace>().0.len() < count {
        app.update();
    }
    app.world().resource::<Trace>().0[..count].to_vec()
}

#[track_caller]
fn assert_same(steps: &[String], expected: &[String], case: &str) {
    for (step, (found, expected)) in steps.iter().zip(expected).enumerate() {
        let difference = found.lines().zip(expected.lines()).find(|(a, b)| a != b);
        assert!(found == expected, "{case}, step {step}: {difference:#?}");
    }
}

/// Plays another way for a while.
fn take_a_detour(app: &mut App, frames: usize) {
    app.world_mut().resource_mut::<Dice>().seed ^= frames as u64;
    let calm = std::mem::replace(&mut app.world_mut().resource_mut::<Rules>().calm, 3);
    run(app, frames);
    app.world_mut().resource_mut::<Rules>().calm = calm;
}

#[test]
fn three_hundred_steps_after_a_restore_are_bit_for_bit_those_of_the_control() {
    for seed in seeds(5) {
        // With frames that are shorter than a step, a save catches interpolated bodies halfway.
        let frame = [STEP, Duration::from_millis(11)][seed as usize % 2];
        let (calm, lead_in) = [(8, 40), (40, 250), (8, 1), (20, 130), (8, 2)][seed as usize % 5];
        let mut control = game(Rules { support: Support::None, destroys: 0, calm }, seed, frame);
        run(&mut control, lead_in);
        let expected = steps(&mut control, 300);
        assert!(expected.concat().contains("start") && expected.concat().contains("end"));

        let mut app = game(Rules { support: Support::AvianPlugin, destroys: 2, calm }, seed, frame);
        run(&mut app, lead_in);
        app.world_mut().save_checkpoint();
        for detour in [90, 7] {
            take_a_detour(&mut app, detour);
            app.world_mut().restore_checkpoint().unwrap();
            assert_same(&steps(&mut app, 300), &expected, &format!("seed {seed}, detour {detour}"));
        }
    }
}

#[test]
fn a_rewind_is_exact_too() {
    for seed in seeds(1) {
        let mut app =
            game(Rules { support: Support::AvianPlugin, destroys: 2, calm: 5 }, seed, STEP);
        app.add_systems(Last, |mut commands: Commands| commands.record_frame());
        run(&mut app, 30);
        let expected = steps(&mut app, 80);
        for back in [1, 50, 80] {
            (0..back).for_each(|_| app.world_mut().rewind(1).unwrap());
            assert_same(
                &steps(&mut app, back),
                &expected[80 - back..],
                &format!("seed {seed}, {back} back"),
            );
        }
    }
}

#[test]
fn holding_checkpoints_changes_nothing() {
    for seed in seeds(2) {
        let mut control = game(Rules { support: Support::None, destroys: 0, calm: 4 }, seed, STEP);
        let expected = steps(&mut control, 200);
        for support in [Support::Plugin, Support::AvianPlugin] {
            let mut app = game(Rules { support, destroys: 1, calm: 4 }, seed, STEP);
            app.add_systems(Last, |mut frame: Local<u32>, mut commands: Commands| {
                *frame += 1;
                if *frame % 30 == 1 {
                    commands.save_checkpoint_to(*frame % 4);
                }
            });
            assert_same(&steps(&mut app, 200), &expected, &format!("seed {seed}, {support:?}"));
        }
    }
}

fn places(world: &mut World) -> BTreeMap<Key, Option<Vec3>> {
    let mut all = world.query::<(&Key, Option<&Transform>, Has<TransformInterpolation>)>();
    all.iter(world).map(|(&key, place, _)| (key, place.map(|it| it.translation))).collect()
}

/// Every collider can be found where it is, and every body has a place of its own in the solver.
fn assert_sound(world: &mut World) {
    let check = |colliders: Query<(Entity, &Position), With<Collider>>,
                 bodies: Query<(Entity, &RigidBody, Option<&SolverBodyIndex>, Has<Sleeping>)>,
                 joints: Query<(Entity, &RevoluteJoint)>,
                 solver: Res<SolverBodies>,
                 graph: Res<JointGraph>,
                 space: SpatialQuery| {
        for (collider, position) in colliders {
            let found = space.point_intersections(position.0, &SpatialQueryFilter::default());
            assert!(found.contains(&collider), "{collider} is lost");
            assert!(
                found.iter().all(|&other| colliders.contains(other)),
                "a ghost is near {collider}"
            );
        }
        for (body, kind, index, is_asleep) in bodies {
            let expected = (!kind.is_static() && !is_asleep).then_some(body);
            assert_eq!(index.and_then(|&index| solver.get_entity(index)), expected);
        }
        for (entity, joint) in joints {
            assert_eq!(graph.bodies_of(entity), Some([joint.body1, joint.body2]));
        }
    };
    world.run_system_once(check).unwrap();
}

#[test]
fn any_mix_of_despawns_and_restores_leaves_the_solver_sound() {
    for seed in seeds(6) {
        let support = [Support::Plugin, Support::AvianPlugin][seed as usize % 2];
        let destroys = [2, 1, 0][seed as usize / 2 % 3];
        println!("seed {seed}");
        let (mut app, mut rng) = (
            game(Rules { support, destroys, calm: 3 }, seed, STEP),
            fastrand::Rng::with_seed(seed),
        );
        let mut saved = BTreeMap::new();
        app.update();
        for _ in 0..40 {
            let (slot, world) = (rng.u32(..2), app.world_mut());
            match saved.get(&slot).filter(|_| rng.u8(..3) > 0) {
                Some(expected) => {
                    world.restore_checkpoint_from(slot).unwrap();
                    assert_eq!(&places(world), expected);
                }
                None => {
                    world.save_checkpoint_to(slot);
                    saved.insert(slot, places(world));
                }
            }
            let frames = [0, 1, 3, 20, 60][rng.usize(..5)];
            take_a_detour(&mut app, frames);
            if frames > 0 {
                assert_sound(app.world_mut());
            }
        }
    }
}
