//! Save files.

/// Types with every field saved, and all that a test needs of them.
macro_rules! saved {
    ($($item:item)*) => {$(
        #[derive(checkpoint_core::Checkpoint, Clone, Debug, PartialEq)]
        #[checkpoint(all)]
        $item
    )*};
}

mod bad_input;
mod chains;
mod checks;
#[cfg(unix)]
mod disk;
mod fixtures;
mod graphs;
mod hostile;
mod keys;
mod level_ids;
mod levels;
mod loadable;
mod migrations;
mod patches;
mod releases;
mod setters;
mod slots;
mod swaps;
mod world;
