//! Saves and restores the values of each registered type, one *column* for each.

mod cells;
pub mod erased;
mod renaming;
pub mod strategy;
pub mod values;
mod world_values;
