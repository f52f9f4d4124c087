//! Whole states: snapshots, and histories of frames.

pub mod frames;
pub mod handles;
pub mod history;
pub mod snapshot;
