//! Math and entity types need no wrapper.

use std::collections::HashMap;

use checkpoint_core::{Checkpoint, Snapshot};
use macroquad::color::{BLUE, Color, RED};
use macroquad::math::{IVec2, Rect, Vec2};

#[derive(Checkpoint, Clone, Debug, PartialEq)]
enum Tile {
    Floor(Color),
    Wall,
}

/// macroquad has its own, older glam, without bytemuck.
#[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
#[checkpoint(all)]
struct Scene {
    path: Vec<Vec2>,
    selection: Option<Rect>,
    tiles: HashMap<IVec2, Tile>,
    newer: (glam::Quat, Vec<glam::Vec3>, HashMap<glam::IVec2, glam::Mat4>),
    target: Option<hecs::Entity>,
    camera: bevy_transform::components::Transform,
}

#[test]
fn foreign_types_come_back_also_when_nested() {
    let saved = Scene {
        path: vec![Vec2::X, Vec2::NEG_Y],
        selection: Some(Rect::new(1.0, 2.0, 3.0, 4.0)),
        tiles: [(IVec2::ONE, Tile::Floor(RED)), (IVec2::Y, Tile::Wall)].into(),
        newer: (
            glam::Quat::from_rotation_z(1.0),
            vec![glam::Vec3::Z],
            [(glam::IVec2::X, glam::Mat4::IDENTITY)].into(),
        ),
        target: Some(hecs::World::new().spawn(())),
        camera: bevy_transform::components::Transform::from_xyz(1.0, 2.0, 3.0),
    };
    let mut scene = Scene { tiles: [(IVec2::ONE, Tile::Floor(BLUE))].into(), ..Scene::default() };
    Snapshot::of(&saved).restore(&mut scene).unwrap();
    assert_eq!(scene, saved);
}

#[test]
fn the_unused_lane_of_a_vec3a_is_in_no_checksum() {
    #[derive(Checkpoint)]
    struct Body(glam::Vec3A, Vec<glam::Vec3A>);

    let [a, b] =
        [0.0, 9.0].map(|unused| glam::Vec3A::from_vec4(glam::Vec4::new(1.0, 2.0, 3.0, unused)));
    let sum =
        |vector| checkpoint_core::inspect::checksum(&Body(vector, vec![vector; 100])).unwrap();
    assert_eq!(sum(a), sum(b));
    assert_ne!(sum(a), sum(glam::Vec3A::ZERO));
}
