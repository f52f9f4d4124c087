//! The library's own collections, [`pool`] and [`registry`], and the parts that both are made of.

mod by_slot;
mod column;
pub mod events;
pub mod iter;
mod occupants;
pub mod pool;
pub mod registry;
