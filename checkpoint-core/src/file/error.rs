//! Why a save or a load was refused.

use alloc::string::String;
use std::io;

use super::{FORMAT_VERSION, MAX_BYTES, MAX_DEPTH};
use crate::inspect;

/// A save or load that could not work. The level, and any earlier save, are as they were.
///
/// ```
/// use checkpoint_core::file::{self, Error};
///
/// let bytes = file::to_bytes(&7u32)?;
/// let mut score = 0u32;
/// assert!(matches!(file::from_bytes(&bytes[..30], &mut score), Err(Error::Truncated)));
/// assert!(matches!(file::from_bytes(b"<html>", &mut score), Err(Error::Foreign)));
/// assert_eq!(score, 0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no file at that path: the usual sign of a new game.
    #[error("there is no save file")]
    NotFound,
    /// The file could not be read or written.
    #[error("the save file could not be read or written: {0}")]
    Io(io::Error),
    /// The file has no bytes at all.
    #[error("the save file is empty")]
    Empty,
    /// The file is not a save.
    #[error("this is not a save file")]
    Foreign,
    /// The file ends early.
    #[error("the save file is cut short")]
    Truncated,
    /// The file has been changed since it was written. Says what is wrong with it.
    #[error("the save file is corrupt: {0}")]
    Corrupt(&'static str),
    /// The file is in this format, which came after [`FORMAT_VERSION`].
    #[error("the save file is in format {0}, and this game reads up to {FORMAT_VERSION}")]
    NewerFormat(u32),
    /// The file is from a later [version](super::Format::version) of the game.
    #[error("the save file is from version {saved} of the game, and this is {game}")]
    NewerGame {
        /// The file's version.
        saved: u32,
        /// This game's.
        game: u32,
    },
    /// The save is over [`MAX_BYTES`], or counts far more empty values than it has bytes.
    #[error(
        "the save is over the limit of {MAX_BYTES} bytes, or counts millions of values that \
         have no bytes"
    )]
    TooLarge,
    /// The save nests deeper than [`MAX_DEPTH`].
    #[error("the save nests deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    /// The file is a save of another type.
    #[error(
        "the file is a save of `{saved}`, not `{expected}`; if the type was renamed, add \
         `#[checkpoint(alias = \"{saved}\")]`"
    )]
    WrongType {
        /// The type in the file.
        saved: String,
        /// The type being loaded.
        expected: String,
    },
    /// A field cannot take what the file has for it.
    #[error("`{field}` cannot be loaded: {reason}")]
    Incompatible {
        /// The field, as `Type.field`.
        field: String,
        /// What is wrong, and the fix.
        reason: String,
    },
    /// A pool or registry was not built as it was for the save, and keys do not explain how.
    #[error(
        "`{collection}` is not built as it was for the save: {reason}; a save survives such \
         changes to the objects that have been given keys with `set_key`"
    )]
    LevelChanged {
        /// The pool or registry.
        collection: String,
        /// What differs.
        reason: String,
    },
    /// The save has an object that the level lacks and cannot build.
    #[error("`{object}` cannot be rebuilt: {reason}")]
    CannotRebuild {
        /// The object, as `world[Enemy 17]`.
        object: String,
        /// Why not, and the fix.
        reason: &'static str,
    },
    /// [`mark_built`](super::mark_built) is needed, and had not been called at the moment saved.
    #[error(
        "a load could not tell which objects in `{collection}` belong to the level; call \
         `file::mark_built(&mut level)` once it is built, before play and before snapshots"
    )]
    NotMarked {
        /// The pool or registry that needs it.
        collection: String,
    },
    /// Two objects of one type have the same key, or two types in a registry the same name.
    #[error("a save file cannot tell apart {what}")]
    Duplicate {
        /// The two objects, or the name.
        what: String,
    },
    /// An engine's collection has no [`loader`](crate::engine::Collection::loader).
    #[error("a `{collection}` cannot be loaded from a file, and so is not saved to one")]
    NoLoader {
        /// Its type.
        collection: &'static str,
    },
    /// A field has no bytes, or the snapshot does not fit.
    #[error(transparent)]
    Inspect(#[from] inspect::Error),
}

impl Error {
    pub(super) fn incompatible(reason: impl Into<String>) -> Self {
        Self::Incompatible { field: String::new(), reason: reason.into() }
    }

    pub(super) fn same_name(collection: &str, name: &str) -> Self {
        Self::Duplicate {
            what: alloc::format!("two types called `{name}` in `{collection}`; rename one"),
        }
    }

    /// Names the field, unless one further in has been named.
    #[cold]
    pub(super) fn in_field(mut self, label: &str) -> Self {
        if let Self::Incompatible { field, .. } = &mut self
            && field.is_empty()
        {
            *field = label.into();
        }
        self
    }
}

/// The result of a step in a deep or hot recursion, where the size of an [`Error`] would tell.
pub type Outcome = Result<(), alloc::boxed::Box<Error>>;

/// `Ok` if `sound`, and else the file is corrupt in this way.
#[inline]
pub fn ensure(sound: bool, fault: &'static str) -> Result<(), Error> {
    if sound { Ok(()) } else { Err(Error::Corrupt(fault)) }
}

impl From<crate::RestoreError> for Error {
    fn from(error: crate::RestoreError) -> Self {
        Self::Inspect(error.into())
    }
}
