//! Save files.

mod bad_input;
#[cfg(unix)]
mod disk;
mod fixtures;
mod hostile;
mod levels;
mod patches;
mod swaps;
mod world;
