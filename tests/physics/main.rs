//! The plugin with real physics engines. The avian tests are built once for each dimension.

#![allow(clippy::duplicate_mod, clippy::type_complexity)]

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;

#[path = "avian/flat.rs"]
mod flat;
mod rapier;
#[path = "avian/solid.rs"]
mod solid;

/// Bevy's fixed step.
const STEP: Duration = Duration::from_micros(15_625);

fn headless(frame: Duration) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(frame));
    app
}

fn run(app: &mut App, frames: usize) {
    (0..frames).for_each(|_| app.update());
}

/// `SEEDS=100 cargo test` runs that many, in place of the quick number.
fn seeds(quick: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(quick, |seeds| seeds.parse().unwrap())
}
