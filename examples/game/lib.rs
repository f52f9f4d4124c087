//! An auto-runner: a knight runs to the right, and the player only chooses when to jump.
//!
//! This is the game's logic alone. It does no I/O and takes no snapshot: whoever runs it decides
//! what a flag and a death mean.

mod autopilot;
mod build;
mod level;
mod objects;

pub use self::autopilot::Autopilot;
pub use self::level::{Level, Outcome};
pub use self::objects::*;

/// The length of a frame, in seconds.
pub const DT: f32 = 1.0 / 60.0;
/// How fast the knight runs, in units a second.
pub const RUN_SPEED: f32 = 9.0;
/// The distance from one tier of the level to the next. The knight runs on the lowest.
pub const TIER_HEIGHT: f32 = 12.0;
