//! The plugin in headless apps. One program, because each costs a link against Bevy.

mod components;
mod despawn;
mod destroy;
mod existence;
mod fields;
mod forgotten;
mod hierarchy;
mod layers;
mod model;
mod observers;
mod quiet;
mod references;
mod relationships;
mod set_up;
mod slots;
mod states;
mod support;
mod time;
