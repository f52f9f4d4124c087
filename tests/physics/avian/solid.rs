//! What the avian tests need to know of three dimensions.

use avian3d as avian;
use avian3d::prelude::*;
use bevy::prelude::*;
use checkpoint_bevy::avian3d::CheckpointAvianPlugin;

mod cases;
mod game;
mod replay;

fn vector(x: f32, y: f32) -> Vec3 {
    Vec3::new(x, y, 0.01 * x)
}

fn block(width: f32, height: f32) -> Collider {
    Collider::cuboid(width, height, width)
}

fn ball(radius: f32) -> Collider {
    Collider::sphere(radius)
}
