//! The rules, written as they would be in a game with no checkpoints.

use avian2d::prelude::*;
use bevy::prelude::*;

use crate::art::Art;
use crate::{level, screens};

const RUN_SPEED: f32 = 220.0;
const JUMP_SPEED: f32 = 560.0;

/// What is on the screen.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    /// The title.
    #[default]
    Title,
    /// The level.
    Playing,
    /// The hero has died.
    Dead,
    /// The hero has raised the last flag.
    Won,
}

/// The player's character.
#[derive(Component, Clone)]
pub struct Hero;

/// Is collected at a touch.
#[derive(Component, Clone)]
pub struct Coin;

/// Kills at a touch.
#[derive(Component, Clone)]
pub struct Spikes;

/// A platform that goes to and fro by the clock.
#[derive(Component, Clone)]
pub struct Ferry {
    /// The middle of its path.
    pub x: f32,
}

/// Is raised at a touch.
#[derive(Component, Clone, PartialEq)]
pub struct Flag {
    /// Whether the hero has touched it.
    pub is_raised: bool,
    /// Whether that ends the level.
    pub is_last: bool,
}

/// How many the hero has collected.
#[derive(Resource, Clone, Default, PartialEq)]
pub struct Coins(pub u32);

/// How often the hero has died.
#[derive(Resource, Default)]
pub struct Deaths(pub u32);

/// The hero has reached a flag other than the last.
#[derive(Event)]
pub struct FlagRaised;

/// The whole game.
pub fn plugin(app: &mut App) {
    app.add_plugins(PhysicsPlugins::default().with_length_unit(level::TILE))
        .insert_resource(Gravity(Vec2::NEG_Y * 1_500.0))
        .insert_resource(ClearColor(Color::srgb(0.13, 0.17, 0.29)))
        .init_state::<Screen>()
        .init_resource::<Art>()
        .init_resource::<Coins>()
        .init_resource::<Deaths>()
        .add_plugins(screens::plugin)
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn(Camera2d))
        .add_systems(OnEnter(Screen::Playing), level::spawn)
        .add_systems(FixedUpdate, (steer_hero, steer_ferries))
        .add_systems(Update, (follow_hero, spin_coins))
        .add_observer(touch);
}

fn steer_hero(
    keys: Res<ButtonInput<KeyCode>>,
    hero: Single<(Entity, &mut LinearVelocity, &mut Sprite), With<Hero>>,
    ferries: Query<&LinearVelocity, (With<Ferry>, Without<Hero>)>,
    collisions: Collisions,
) {
    let (hero, mut velocity, mut sprite) = hero.into_inner();
    let mut ground = None;
    for pair in collisions.collisions_with(hero).filter(|pair| pair.generates_constraints()) {
        let (other, down) =
            if pair.collider1 == hero { (pair.collider2, -1.0) } else { (pair.collider1, 1.0) };
        if pair.manifolds.iter().any(|contact| contact.normal.y * down > 0.7) {
            ground = Some(other);
        }
    }

    let direction =
        f32::from(keys.pressed(KeyCode::ArrowRight)) - f32::from(keys.pressed(KeyCode::ArrowLeft));
    let carried = ground.and_then(|ground| ferries.get(ground).ok()).map_or(0.0, |ferry| ferry.x);
    velocity.x = carried + direction * RUN_SPEED;
    if direction != 0.0 {
        sprite.flip_x = direction < 0.0;
    }
    if ground.is_some() && keys.pressed(KeyCode::Space) {
        velocity.y = JUMP_SPEED;
    }
}

fn steer_ferries(time: Res<Time>, ferries: Query<(&Ferry, &Position, &mut LinearVelocity)>) {
    for (ferry, position, mut velocity) in ferries {
        let goal = ferry.x + 2.0 * level::TILE * time.elapsed_secs().sin();
        velocity.x = 8.0 * (goal - position.x);
    }
}

fn follow_hero(
    hero: Single<&Transform, With<Hero>>,
    mut camera: Single<&mut Transform, (With<Camera>, Without<Hero>)>,
) {
    camera.translation = Vec3::new(hero.translation.x.max(480.0), 220.0, 0.0);
}

fn spin_coins(time: Res<Time>, coins: Query<&mut Sprite, With<Coin>>) {
    let width = (4.0 * time.elapsed_secs()).cos().abs().max(0.25);
    for mut coin in coins {
        coin.custom_size = Some(level::TILE * Vec2::new((8.0 * width).round() / 8.0, 1.0));
    }
}

type Touched = (Has<Coin>, Has<Spikes>, Option<&'static mut Flag>, Option<&'static mut Sprite>);

/// Only the hero has collision events, so he is always the first collider.
fn touch(
    touch: On<CollisionStart>,
    mut things: Query<Touched>,
    mut tally: (ResMut<Coins>, ResMut<Deaths>),
    mut screen: ResMut<NextState<Screen>>,
    art: Res<Art>,
    mut commands: Commands,
) {
    match things.get_mut(touch.collider2) {
        Ok((true, ..)) => {
            tally.0.0 += 1;
            commands.entity(touch.collider2).despawn();
        }
        Ok((_, true, ..)) if matches!(*screen, NextState::Unchanged) => {
            tally.1.0 += 1;
            screen.set(Screen::Dead);
        }
        Ok((_, _, Some(mut flag), Some(mut sprite))) if !flag.is_raised => {
            flag.is_raised = true;
            sprite.image = art.raised_flag.clone();
            if flag.is_last {
                screen.set(Screen::Won);
            } else {
                commands.trigger(FlagRaised);
            }
        }
        _ => {}
    }
}
