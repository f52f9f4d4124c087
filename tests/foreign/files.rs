//! One line gives an engine's type the bytes that a save file needs.

use checkpoint_core::{As, Checkpoint, Each, file, inspect};
use macroquad::color::{Color, RED};
use macroquad::math::{Rect, Vec2};

#[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
#[checkpoint(all)]
struct Scene {
    #[checkpoint(with = As<[f32; 2]>)]
    position: Vec2,
    #[checkpoint(with = Each<As<[f32; 2]>>)]
    path: Vec<Vec2>,
    #[checkpoint(with = As<[f32; 4]>)]
    tint: Color,
    #[checkpoint(fields(x: f32, y: f32, w: f32, h: f32))]
    bounds: Rect,
    #[checkpoint(fields(x: f32, y: f32, w: f32, h: f32))]
    walls: Vec<Option<Rect>>,
    /// With its `bytemuck` feature, glam needs nothing.
    newer: Vec<glam::Vec3>,
}

#[test]
fn engine_types_go_through_a_file() {
    let saved = Scene {
        position: Vec2::X,
        path: vec![Vec2::NEG_Y, Vec2::ONE],
        tint: RED,
        bounds: Rect::new(1.0, 2.0, 3.0, 4.0),
        walls: vec![None, Some(Rect::new(5.0, 6.0, 7.0, 8.0))],
        newer: vec![glam::Vec3::Z],
    };
    let mut scene = Scene::default();
    file::from_bytes(&file::to_bytes(&saved).unwrap(), &mut scene).unwrap();
    assert_eq!(scene, saved);

    scene.bounds.w = 9.0;
    assert_eq!(inspect::diff(&saved, &scene).unwrap().to_string(), "bounds.w: 3.0 -> 9.0\n");
}
