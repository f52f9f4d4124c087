//! Whole states: snapshots, and histories of frames.

pub mod frames;
pub mod handles;
pub mod history;
mod reel;
pub mod snapshot;
mod targets;
