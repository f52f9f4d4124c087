//! Support for the parts of Bevy that are more than components on tracked entities.

#[cfg(feature = "audio")]
pub mod audio;
pub mod messages;
#[cfg(feature = "scene")]
pub mod models;
pub mod physics;
#[cfg(feature = "scene")]
mod scene_queue;
#[cfg(feature = "scene")]
pub mod scenes;
pub mod states;
pub mod time;
pub mod visuals;
