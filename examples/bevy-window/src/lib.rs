//! Crate Run: a small platformer. [`game`] knows nothing of checkpoints, and [`checkpoints`] adds
//! them from outside.

mod art;
pub mod checkpoints;
pub mod game;
mod level;
mod screens;
