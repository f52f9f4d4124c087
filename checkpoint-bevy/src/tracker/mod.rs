//! The operations: a save, a recorded frame and a restore, each over all rows and columns.

mod bring_back;
mod catch_up;
pub mod extension;
pub mod frame;
mod plan;
mod readers;
mod redo;
pub mod register;
pub mod report;
pub mod restore;
mod save;
pub mod state;
mod unfinished;
