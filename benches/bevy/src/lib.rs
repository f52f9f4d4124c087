//! One level, played the same way under each way of saving it.

mod floor;
mod ggrs;
mod level;
mod ours;
mod reflection;
mod samples;

pub use floor::Floor;
pub use ggrs::Ggrs;
pub use level::{Digest, Level, Level19, Level20};
pub use ours::Ours;
pub use reflection::Reflection;
pub use samples::Samples;

/// The sizes of level measured, in entities.
pub const SIZES: [usize; 3] = [1_000, 10_000, 100_000];

/// A level that can be saved and restored.
pub trait Contender {
    fn level(&mut self) -> &mut dyn Level;
    fn save(&mut self);
    fn restore(&mut self);

    /// Work that follows a save and is left out of its time.
    fn after_save(&mut self) {}
}
