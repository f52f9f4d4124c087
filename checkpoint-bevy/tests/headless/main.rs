//! The plugin in headless apps. One program, because each costs a link against Bevy.

mod components;
mod despawn;
mod existence;
mod hierarchy;
mod model;
mod quiet;
#[cfg(feature = "render")]
mod render;
mod slots;
mod support;
