//! Run with the arrow keys and jump with the space bar. Hold R to rewind.

use bevy::prelude::*;
use checkpoint_bevy_window::{checkpoints, game};

fn main() -> AppExit {
    let window = Window { title: "Crate Run".into(), resolution: (960, 540).into(), ..default() };
    let window = WindowPlugin { primary_window: Some(window), ..default() };
    App::new()
        .add_plugins(DefaultPlugins.set(window).set(ImagePlugin::default_nearest()))
        .add_plugins((game::plugin, checkpoints::plugin))
        .run()
}
