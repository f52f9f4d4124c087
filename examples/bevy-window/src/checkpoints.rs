//! All that the game needs for checkpoints and rewind.

use bevy::input::common_conditions::{input_just_pressed, input_pressed};
use bevy::prelude::*;
use checkpoint_bevy::avian2d::CheckpointAvianPlugin;
use checkpoint_bevy::prelude::*;

use crate::game::{Coin, Coins, Ferry, Flag, FlagRaised, Hero, Screen, Spikes};

/// Saves at each flag, retries from there with Enter, and rewinds while R is held.
pub fn plugin(app: &mut App) {
    app.add_plugins((CheckpointPlugin, CheckpointAvianPlugin))
        .checkpoint_state::<Screen>()
        .checkpoint_time()
        .checkpoint_visuals()
        .checkpoint_resource_with::<Coins, ByEq>()
        .checkpoint_component_with::<Flag, ByEq>()
        .checkpoint_keep::<(Hero, Coin, Spikes, Ferry)>()
        .add_observer(|_: On<FlagRaised>, mut commands: Commands| commands.save_checkpoint())
        .add_systems(
            Last,
            retry.run_if(in_state(Screen::Dead).and_then(input_just_pressed(KeyCode::Enter))),
        )
        .add_systems(
            FixedLast,
            record.run_if(in_state(Screen::Playing).and_then(not(input_pressed(KeyCode::KeyR)))),
        )
        .add_systems(FixedLast, rewind.run_if(input_pressed(KeyCode::KeyR)));
}

fn retry(mut commands: Commands) {
    commands.restore_checkpoint();
}

fn record(mut commands: Commands) {
    commands.record_frame();
}

/// At the oldest frame it stays there.
fn rewind(saved: Res<Checkpoints>, mut commands: Commands) {
    if saved.frames() > 0 {
        commands.rewind(usize::from(saved.frames() > 1));
    }
}
