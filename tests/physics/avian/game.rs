//! A level with one of everything, and seeded random play in it.

use std::time::Duration;

use bevy::prelude::*;
use checkpoint_bevy::prelude::*;

use super::avian::prelude::*;
use super::{CheckpointAvianPlugin, ball, block, vector};

/// Says which thing an entity is, whatever its id.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Reflect)]
#[reflect(Component)]
pub struct Key(pub u32);

/// May be removed.
#[derive(Component, Clone, Reflect)]
#[reflect(Component)]
struct Mortal;

#[derive(Resource, Checkpoint)]
#[checkpoint(all)]
pub struct Dice {
    pub seed: u64,
    next_key: u32,
}

/// The collision events, and the bits of every body after every step.
#[derive(Resource, Default)]
pub struct Trace(pub Vec<String>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    /// The control, which has no part of the library in it.
    None,
    Plugin,
    AvianPlugin,
}

#[derive(Resource, Clone, Copy, Debug)]
pub struct Rules {
    pub support: Support,
    /// Out of 2, how many removals are by `destroy`.
    pub destroys: u8,
    /// One step in this many has a random event.
    pub calm: u32,
}

pub fn physics(support: Support, frame: Duration) -> App {
    let mut app = crate::headless(frame);
    app.add_plugins(PhysicsPlugins::default());
    if support != Support::None {
        app.add_plugins(CheckpointPlugin).checkpoint_time();
    }
    if support == Support::AvianPlugin {
        app.add_plugins(CheckpointAvianPlugin);
    }
    app
}

pub fn game(rules: Rules, seed: u64, frame: Duration) -> App {
    let mut app = physics(rules.support, frame);
    app.insert_resource(rules)
        .insert_resource(Dice { seed, next_key: 1_000 })
        .init_resource::<Trace>();
    app.add_systems(Startup, build_level);
    app.add_systems(FixedUpdate, (steer, play).chain()).add_systems(FixedLast, trace);
    if rules.support != Support::None {
        app.checkpoint_resource::<Dice>();
    }
    if rules.support == Support::Plugin && rules.destroys < 2 {
        app.checkpoint_keep::<Collider>();
    }
    app.finish();
    app
}

pub fn floor() -> impl Bundle {
    (RigidBody::Static, block(60.0, 1.0), Transform::from_xyz(0.0, -0.5, 0.0))
}

pub fn body(key: u32, collider: Collider, x: f32, y: f32) -> impl Bundle {
    let parts =
        (RigidBody::Dynamic, collider, CollisionEventsEnabled, CollidingEntities::default());
    (CheckpointAware, Key(key), parts, Transform::from_xyz(x, y, 0.0))
}

fn build_level(mut commands: Commands) {
    commands.spawn((Key(0), floor()));
    for key in 1..=6 {
        let (x, y) = ((key % 2) as f32 * 1.1, ((key - 1) / 2) as f32 * 1.01 + 0.5);
        commands.spawn((body(key, block(1.0, 1.0), x, y), Mortal));
    }
    commands.spawn((
        body(10, ball(0.5), -6.0, 3.0),
        TransformInterpolation,
        Restitution::new(0.7),
        Mortal,
    ));
    commands.spawn((body(11, ball(0.4), 9.0, 0.4), ConstantForce(vector(-0.3, 0.0)), Mortal));
    commands.spawn((body(12, block(1.0, 1.0), 20.0, 0.5), Mortal));
    commands
        .spawn((body(13, block(2.0, 0.4), 4.0, 2.0), TransformInterpolation))
        .insert(RigidBody::Kinematic);
    commands.spawn((
        Key(14),
        block(3.0, 3.0),
        Sensor,
        CollisionEventsEnabled,
        CollidingEntities::default(),
    ));

    let wing = |key, x| (Key(key), ball(0.3), Transform::from_xyz(x, 0.2, 0.0), Mortal);
    commands.spawn((
        body(20, block(0.6, 0.6), -3.0, 2.0),
        Mortal,
        children![wing(21, -0.5), wing(22, 0.5)],
    ));

    let mut above =
        commands.spawn((Key(30), RigidBody::Static, Transform::from_xyz(-9.0, 5.0, 0.0))).id();
    for link in 1..=3 {
        let next =
            commands.spawn((body(30 + link, ball(0.3), link as f32 - 9.0, 5.0), Mortal)).id();
        let joint = RevoluteJoint::new(above, next).with_local_anchor2(vector(-1.0, 0.0));
        commands.spawn((Key(40 + link), joint, ChildOf(next)));
        above = next;
    }
}

/// Moves the kinematic platform by the clock.
fn steer(time: Res<Time>, mut bodies: Query<(&Key, &mut LinearVelocity)>) {
    for (_, mut velocity) in bodies.iter_mut().filter(|(key, _)| key.0 == 13) {
        velocity.0 = vector(3.0 * time.elapsed_secs().cos(), -time.elapsed_secs().sin());
    }
}

fn play(
    rules: Res<Rules>,
    mut dice: ResMut<Dice>,
    mortals: Query<(&Key, Entity, Has<Sensor>), With<Mortal>>,
    mut forces: Query<Forces>,
    mut commands: Commands,
) {
    let mut rng = fastrand::Rng::with_seed(dice.seed);
    dice.seed = rng.u64(..);
    let mut mortals: Vec<_> = mortals.iter().collect();
    mortals.sort();
    let Some((_, entity, is_sensor)) = rng.choice(mortals).filter(|_| rng.u32(..rules.calm) == 0)
    else {
        return;
    };
    let push = vector(rng.f32() * 8.0 - 4.0, rng.f32() * 5.0);
    match rng.u8(..12) {
        0..=2 => {
            dice.next_key += 1;
            let collider = if rng.bool() { ball(0.4) } else { block(0.8, 0.8) };
            commands.spawn((body(dice.next_key, collider, push.x, 5.0 + push.y), Mortal));
        }
        3..=4 if rng.u8(..2) < rules.destroys => commands.entity(entity).destroy(),
        3..=4 => commands.entity(entity).despawn(),
        5 => {
            _ = commands.entity(entity).insert((GravityScale(rng.f32()), Friction::new(rng.f32())))
        }
        6 if is_sensor => _ = commands.entity(entity).remove::<Sensor>(),
        6 => _ = commands.entity(entity).insert(ball(0.3 + 0.2 * rng.f32())),
        7 => forces.get_mut(entity).into_iter().for_each(|mut it| it.apply_force(push * 30.0)),
        _ => forces.get_mut(entity).into_iter().for_each(|mut it| it.apply_linear_impulse(push)),
    }
}

fn trace(
    bodies: Query<(&Key, &Position, &Rotation, &LinearVelocity, &AngularVelocity, Has<Sleeping>)>,
    lists: Query<(&Key, &CollidingEntities)>,
    keys: Query<&Key>,
    mut started: MessageReader<CollisionStart>,
    mut ended: MessageReader<CollisionEnd>,
    mut trace: ResMut<Trace>,
) {
    let key = |entity| keys.get(entity).ok();
    let mut lines: Vec<_> = bodies.iter().map(|body| format!("{body:?}")).collect();
    for (owner, list) in lists {
        lines.extend(list.iter().map(|&other| format!("{owner:?} touches {:?}", key(other))));
    }
    lines.sort();
    lines.extend(
        started.read().map(|it| format!("start {:?} {:?}", key(it.collider1), key(it.collider2))),
    );
    lines.extend(
        ended.read().map(|it| format!("end {:?} {:?}", key(it.collider1), key(it.collider2))),
    );
    trace.0.push(lines.join("\n"));
}
