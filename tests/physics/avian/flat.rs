//! What the avian tests need to know of two dimensions.

use avian2d as avian;
use avian2d::prelude::*;
use bevy::prelude::*;
use checkpoint_bevy::avian2d::CheckpointAvianPlugin;

mod cases;
mod game;
mod replay;

fn vector(x: f32, y: f32) -> Vec2 {
    Vec2::new(x, y)
}

fn block(width: f32, height: f32) -> Collider {
    Collider::rectangle(width, height)
}

fn ball(radius: f32) -> Collider {
    Collider::circle(radius)
}
