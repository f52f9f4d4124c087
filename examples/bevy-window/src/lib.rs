//! A scene with one of each thing that a renderer holds on to.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use checkpoint_bevy::prelude::*;

/// The window's width and height.
pub const SIZE: (u32, u32) = (640, 360);

/// Something to destroy.
#[derive(Component)]
pub struct Prop;

/// The window.
pub fn window() -> WindowPlugin {
    let title = "checkpoint: S saves, D destroys, R restores".into();
    let window = Window { title, resolution: SIZE.into(), ..default() };
    WindowPlugin { primary_window: Some(window), ..default() }
}

/// Spawns, from left to right, a blue sprite, a yellow 2D mesh, a red cube and a green light.
pub fn spawn_scene(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut solid: ResMut<Assets<StandardMaterial>>,
    mut flat: ResMut<Assets<ColorMaterial>>,
) {
    commands.spawn((Camera3d::default(), Tonemapping::Linear, Transform::from_xyz(0.0, 0.0, 10.0)));
    commands
        .spawn((Camera2d, Camera { order: 1, clear_color: ClearColorConfig::None, ..default() }));
    commands.spawn((
        Mesh3d(meshes.add(Rectangle::new(20.0, 12.0))),
        MeshMaterial3d(solid.add(Color::WHITE)),
    ));

    let (blue, yellow) = (Color::srgb(0.0, 0.0, 1.0), Color::srgb(1.0, 1.0, 0.0));
    let (red, green) = (Color::srgb(1.0, 0.0, 0.0), Color::srgb(0.0, 1.0, 0.0));
    commands.spawn((
        CheckpointAware,
        Prop,
        Sprite::from_color(blue, Vec2::splat(80.0)),
        Transform::from_xyz(-240.0, 0.0, 0.0),
        children![(
            Mesh2d(meshes.add(Circle::new(40.0))),
            MeshMaterial2d(flat.add(yellow)),
            Transform::from_xyz(160.0, 0.0, 0.0),
        )],
    ));
    commands.spawn((
        CheckpointAware,
        Prop,
        Mesh3d(meshes.add(Cuboid::from_length(1.6))),
        MeshMaterial3d(solid.add(StandardMaterial { unlit: true, ..red.into() })),
        Transform::from_xyz(1.7, 0.0, 1.0),
    ));
    commands.spawn((
        CheckpointAware,
        Prop,
        PointLight { color: green, intensity: 60_000.0, range: 3.0, ..default() },
        Transform::from_xyz(5.5, 0.0, 1.0),
    ));
}
