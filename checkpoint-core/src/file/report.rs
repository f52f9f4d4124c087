//! What a load did.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use std::path::PathBuf;

use super::Error;

/// How a load differed from the game as it was saved. It prints a line for each way.
///
/// ```
/// use checkpoint_core::{Checkpoint, file};
/// # mod later {
/// #     #[derive(checkpoint_core::Checkpoint)]
/// #     pub struct Purse { #[checkpoint] pub gold: u8, #[checkpoint] pub gems: u32 }
/// # }
///
/// #[derive(Checkpoint)]
/// struct Purse { #[checkpoint] gold: u8 }
///
/// let bytes = file::to_bytes(&later::Purse { gold: 1, gems: 500 })?;
/// let loaded = file::from_bytes(&bytes, &mut Purse { gold: 0 })?;
/// assert!(loaded.has_dropped());
/// assert_eq!(loaded.to_string(), "dropped the field `Purse.gems`\n");
/// # Ok::<(), file::Error>(())
/// ```
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Loaded {
    /// The version of the game that wrote the file.
    pub version: u32,
    /// What was wrong with the save, if its backup was loaded instead.
    pub damage: Option<Error>,
    /// Where a copy of the file is kept, if anything was dropped from one on the disk.
    pub set_aside: Option<PathBuf>,
    /// The saved fields that the game no longer has, and that no migration read, as `Type.field`.
    pub dropped_fields: Vec<String>,
    /// The saved objects that the level no longer has, as `world[Enemy 17]`.
    pub dropped_objects: Vec<String>,
    /// The fields that the file lacks, which took their defaults or kept their built values.
    pub filled_fields: Vec<String>,
}

impl Loaded {
    /// Whether the file holds anything that the level now lacks, and that the next save will too.
    pub fn has_dropped(&self) -> bool {
        !(self.dropped_fields.is_empty() && self.dropped_objects.is_empty())
    }
}

impl fmt::Display for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(damage) = &self.damage {
            writeln!(f, "loaded the backup, because {damage}")?;
        }
        for (action, names) in [
            ("dropped the field", &self.dropped_fields),
            ("dropped the object", &self.dropped_objects),
            ("filled in the field", &self.filled_fields),
        ] {
            names.iter().try_for_each(|name| writeln!(f, "{action} `{name}`"))?;
        }
        match &self.set_aside {
            Some(path) => writeln!(f, "kept the file as {}", path.display()),
            None => Ok(()),
        }
    }
}
