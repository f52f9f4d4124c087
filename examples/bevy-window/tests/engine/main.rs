//! The plugin in an app with all of Bevy's plugins, and no window or GPU.

#![allow(clippy::type_complexity)]

mod audio;
mod crate_run;
mod hooks;
mod models;
mod play;
mod scenes;
mod things;

use std::time::Duration;

use bevy::app::TerminalCtrlCHandlerPlugin;
use bevy::audio::AudioPlugin;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::settings::WgpuSettings;
use bevy::time::TimeUpdateStrategy;
use bevy::winit::WinitPlugin;

/// Each frame is one fixed step.
fn engine() -> App {
    let render_creation = WgpuSettings { backends: None, ..default() }.into();
    let plugins = DefaultPlugins
        .set(RenderPlugin { render_creation, ..default() })
        .set(AssetPlugin { file_path: "tests/assets".into(), ..default() })
        .disable::<WinitPlugin>()
        .disable::<AudioPlugin>()
        .disable::<LogPlugin>()
        .disable::<TerminalCtrlCHandlerPlugin>();
    let mut app = App::new();
    app.add_plugins(plugins)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_micros(15_625)));
    app
}

fn start(app: &mut App) {
    app.finish();
    app.cleanup();
}

fn run(app: &mut App, frames: usize) {
    (0..frames).for_each(|_| app.update());
}

fn all<F: bevy::ecs::query::QueryFilter>(app: &mut App) -> Vec<Entity> {
    app.world_mut().query_filtered::<Entity, F>().iter(app.world()).collect()
}
