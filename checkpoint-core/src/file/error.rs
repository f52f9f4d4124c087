//! Why a save or a load was refused.

use alloc::boxed::Box;
use alloc::string::String;
use std::io;
use std::path::PathBuf;

use super::{
    FORMAT_VERSION, MAX_BYTES, MAX_DEPTH, MAX_HEADER_BYTES, MAX_SET_ASIDE, MAX_SLOT_NAME_BYTES,
};
use crate::inspect;
use crate::model::error::Refusal;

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
    /// The file is from a later version of the game.
    #[error("the save file is from version {saved} of the game, and this is {game}")]
    NewerGame {
        /// The file's version.
        saved: u32,
        /// This game's.
        game: u32,
    },
    /// The file is from an earlier version, and the load was not told how to bring it up to this one.
    #[error(
        "the save file is from version {saved} of the game, and nothing says how to reach {game}; load it \
         through a `Format` with `upgrade({game}, ..)` or `unchanged({game})`"
    )]
    NoUpgrade {
        /// The file's version.
        saved: u32,
        /// This game's.
        game: u32,
    },
    /// The format has a migration for a version that the level's type has not reached.
    #[error(
        "the format upgrades to version {format}, and the level is of {game}; give its type `#[checkpoint(version = {format})]`"
    )]
    UndeclaredVersion {
        /// The format's latest version.
        format: u32,
        /// The level's.
        game: u32,
    },
    /// The format has a migration for version 0, which no file is older than.
    #[error(
        "the format upgrades to version 0, where every game starts; number the migrations from 1"
    )]
    VersionZero,
    /// A type of object declares a later version than the level's type, which alone a file carries.
    #[error(
        "`{object}` declares version {version}, which no file would carry; put that on the level's type"
    )]
    MisplacedVersion {
        /// The type of object.
        object: String,
        /// What it declares.
        version: u32,
    },
    /// The save is over [`MAX_BYTES`], compressed or not, has over 16 MiB of schemas, or counts far more
    /// empty values than it has bytes.
    #[error(
        "the save is over the limit of {MAX_BYTES} bytes, has over 16 MiB of schemas, or counts \
         millions of values that have no bytes"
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
    /// The file is a save of another level.
    #[error("the file is a save of another level: {reason}")]
    OtherLevel {
        /// What shows it.
        reason: String,
    },
    /// The level has been patched since the save, and play has destroyed one of its own objects.
    #[error(
        "`{collection}` has been played, and has lost objects that the save cannot bring back; build the level afresh, and load over that"
    )]
    Played {
        /// The pool or registry.
        collection: String,
    },
    /// The level is [marked](super::mark_built), and was not when the file was saved.
    #[error(
        "the save does not say which objects `{collection}` was built with, so a load would drop any \
         that a patch has added; to accept that, load it over a level that is not marked"
    )]
    SavedUnmarked {
        /// The pool or registry.
        collection: String,
    },
    /// An object of the level got its key too late.
    #[error(
        "`{object}` got its key after `file::mark_built`, so no save has it; call `set_key` first"
    )]
    LateKey {
        /// The object.
        object: String,
    },
    /// A migration or a constructor failed with [the game's own error](Self::custom).
    #[error("`{field}` cannot be loaded: {source}")]
    Custom {
        /// What it was for, as `Type` or `Type.field`.
        field: String,
        /// That error.
        source: Box<dyn core::error::Error + Send + Sync>,
    },
    /// A file has to be set aside, and [`MAX_SET_ASIDE`] of that save have been already.
    #[error("{MAX_SET_ASIDE} files of this save have been set aside, which is the limit; move or delete some of {}", path.display())]
    TooManySetAside {
        /// Their path, with `*` for the part that differs.
        path: PathBuf,
    },
    /// A header is over [`MAX_HEADER_BYTES`].
    #[error("the save's header is over the limit of {MAX_HEADER_BYTES} bytes")]
    HeaderTooLarge,
    /// A slot's name is over [`MAX_SLOT_NAME_BYTES`].
    #[error("the slot's name is over the limit of {MAX_SLOT_NAME_BYTES} bytes")]
    NameTooLong,
    /// The save has, or would have, an object that the level lacks and cannot build.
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
    /// The game's own error, for a migration or a constructor to fail with.
    ///
    /// ```
    /// let error = checkpoint_core::file::Error::custom("no such sword");
    /// assert!(error.to_string().ends_with("no such sword"));
    /// ```
    pub fn custom(source: impl Into<Box<dyn core::error::Error + Send + Sync>>) -> Self {
        Self::Custom { field: String::new(), source: source.into() }
    }

    /// Whether the file is no longer as it was written, so that its backup is the latest save.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn is_damage(&self) -> bool {
        matches!(self, Self::Empty | Self::Foreign | Self::Truncated | Self::Corrupt(_))
    }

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
        if let Self::Incompatible { field, .. } | Self::Custom { field, .. } = &mut self
            && field.is_empty()
        {
            *field = label.into();
        }
        self
    }
}

/// The result of a step in a deep or hot recursion, where the size of an [`Error`] would tell.
pub type Outcome = Result<(), Box<Error>>;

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

impl From<Refusal> for Error {
    fn from(Refusal { field, reason }: Refusal) -> Self {
        Self::Incompatible { field: field.into(), reason }
    }
}
