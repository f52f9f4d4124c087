//! Press S to save, D to destroy everything on screen, and R to bring it back.

use bevy::prelude::*;
use checkpoint_bevy::prelude::*;
use checkpoint_bevy_window::{Prop, spawn_scene, window};

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins.set(window()), CheckpointPlugin))
        .add_systems(Startup, spawn_scene)
        .add_systems(Update, obey_keys)
        .run()
}

fn obey_keys(
    keys: Res<ButtonInput<KeyCode>>,
    props: Query<Entity, With<Prop>>,
    mut commands: Commands,
) {
    for key in keys.get_just_pressed() {
        match key {
            KeyCode::KeyS => commands.save_checkpoint(),
            KeyCode::KeyD => props.iter().for_each(|prop| commands.entity(prop).destroy()),
            KeyCode::KeyR => commands.restore_checkpoint(),
            _ => {}
        }
    }
}
