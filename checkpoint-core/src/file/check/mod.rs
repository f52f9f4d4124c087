//! The checks that a game's tests run, so that a save that would not load is found before it ships.

mod compare;
mod parse;
mod print;
mod replay;
mod sample;
mod types;

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use self::parse::SchemaFile;
use super::{Error, Format, Sharing, disk};
use crate::Portable;
use crate::inspect::Divergence;

const INTRODUCTION: &str = "\
// The types that each release of this game has saved. `Format::check_schema` adds to this file.
// Commit it. Delete a release only if no player has a save from it.
";

/// Why [`Format::check_schema`] or [`Format::check_replay`] failed. `Debug` prints the same report as
/// `Display`, for `unwrap`.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// Released saves would be refused, or would lose data. Each text says how, and gives the fix.
    #[error(
        "this build cannot load every released save:\n- {}\nif a release never shipped, delete it from the file",
        .0.join("\n- ")
    )]
    Incompatible(Vec<String>),
    /// The schema file lacked today's types, and now has them. The next run passes.
    #[error("today's types have been added to {}; commit that file, and run the test again", .0.display())]
    Recorded(PathBuf),
    /// The schema file cannot be read or written, or makes no sense.
    #[error("the schema file {} cannot be used: {reason}", path.display())]
    SchemaFile {
        /// Where it is.
        path: PathBuf,
        /// What is wrong, and on which line.
        reason: String,
    },
    /// Play went differently after a load.
    #[error("{0}")]
    Diverged(Divergence),
    /// Today's level cannot be saved or loaded.
    #[error(transparent)]
    File(#[from] Error),
}

impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Portable, S: Sharing> Format<'_, T, S> {
    /// Checks that this build can load the saves of every release in the schema file at `path`, with
    /// nothing lost. `level` has just been built. Call it from a test, and commit the file.
    ///
    /// Migrations and constructors are run on made-up values that cover every variant, in which
    /// numbers are 1 or 0 and texts are empty.
    ///
    /// # Errors
    ///
    /// With each problem and its fix. If there is none, and the file lacks today's types, they are added
    /// and the call fails once, so that a file that is out of date cannot pass.
    ///
    /// ```
    /// use checkpoint_core::Checkpoint;
    /// use checkpoint_core::file::{CheckError, Format};
    ///
    /// mod released {
    ///     #[derive(checkpoint_core::Checkpoint)]
    ///     pub struct Purse { #[checkpoint] pub gold: u32 }
    /// }
    ///
    /// #[derive(Checkpoint)]
    /// struct Purse { #[checkpoint] coins: u32 }
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// let path = folder.path().join("saves.schema");
    /// let first = Format::new().check_schema(&path, released::Purse { gold: 0 });
    /// assert!(matches!(first, Err(CheckError::Recorded(_))));
    /// Format::new().check_schema(&path, released::Purse { gold: 0 })?;
    ///
    /// let renamed = Format::new().check_schema(&path, Purse { coins: 0 }).unwrap_err();
    /// assert!(renamed.to_string().contains(r#"add `#[checkpoint(alias = "gold")]`"#));
    /// # Ok::<(), CheckError>(())
    /// ```
    pub fn check_schema(&self, path: impl AsRef<Path>, mut level: T) -> Result<(), CheckError> {
        let path = path.as_ref();
        let unusable = |reason: String| CheckError::SchemaFile { path: path.into(), reason };
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => INTRODUCTION.into(),
            text => text.map_err(|error| unusable(alloc::format!("{error}")))?,
        };
        let file = SchemaFile::parse(&text).map_err(unusable)?;

        drop(self.capture(&level)?);
        let settings = self.settings();
        let today = print::release(&settings, &mut level)?;
        let problems = compare::find_problems(&file.releases, &settings, &mut level);
        if !problems.is_empty() {
            return Err(CheckError::Incompatible(problems));
        }
        if file.releases.iter().any(|release| release.is_written_as(&today)) {
            return Ok(());
        }
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let longer = text.clone() + &alloc::format!("\n{today}").replace('\n', line_end);
        fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| disk::replace(path, longer.as_bytes()))
            .map_err(|error| unusable(alloc::format!("{error}")))?;
        Err(CheckError::Recorded(path.into()))
    }
}
