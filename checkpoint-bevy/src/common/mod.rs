//! What every other folder uses: the public markers, events and errors, the list of checkpoints,
//! and a few facts about the engine. Nothing here knows how an entity is saved.

pub mod checkpoints;
pub mod clock;
pub mod engine;
pub mod error;
pub mod events;
pub mod lists;
pub mod markers;
pub mod recording;
pub mod requests;
pub mod save;
pub mod slot;
pub mod writable;
