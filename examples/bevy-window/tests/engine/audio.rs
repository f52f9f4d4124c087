//! A destroyed entity is silent. The samples are pulled by hand, so no device is needed.

use bevy::prelude::*;
use checkpoint_bevy::prelude::*;
use rodio::source::SineWave;

fn humming() -> (App, Entity, impl FnMut() -> bool) {
    let (player, mut output) = rodio::Player::new();
    player.append(SineWave::new(440.0));
    let mut app = App::new();
    app.add_plugins(CheckpointPlugin);
    let speaker = app.world_mut().spawn((CheckpointAware, AudioSink::new(player))).id();
    app.world_mut().save_checkpoint();
    // The player obeys its controls every few milliseconds, hence the samples skipped.
    (app, speaker, move || output.by_ref().skip(4_000).take(1_000).any(|sample| sample != 0.0))
}

#[test]
fn a_destroyed_entity_is_silent() {
    let (mut app, speaker, mut audible) = humming();
    assert!(audible());
    app.world_mut().entity_mut(speaker).destroy();
    assert!(!audible());

    app.world_mut().restore_checkpoint().unwrap();
    assert!(audible());
}

#[test]
fn a_sound_that_the_game_paused_stays_paused() {
    let (mut app, speaker, mut audible) = humming();
    app.world().get::<AudioSink>(speaker).unwrap().pause();
    app.world_mut().entity_mut(speaker).destroy();
    app.world_mut().restore_checkpoint().unwrap();
    assert!(!audible());
}

#[test]
fn a_despawned_sound_stops_and_comes_back_for_bevy_to_start_again() {
    let (mut app, speaker, mut audible) = humming();
    app.world_mut().entity_mut(speaker).insert(AudioPlayer::new(Handle::default()));
    app.world_mut().despawn(speaker);
    assert!(!audible());
    app.world_mut().restore_checkpoint().unwrap();
    assert_eq!(crate::all::<(With<AudioPlayer>, Without<AudioSink>)>(&mut app).len(), 1);
}
