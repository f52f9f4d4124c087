//! Why a state could not be inspected.

use alloc::string::String;
use core::{error, fmt};

use crate::RestoreError;

/// A state or snapshot that cannot be checksummed or dumped.
///
/// ```
/// use checkpoint_core::{Checkpoint, Registry, inspect};
///
/// #[derive(Checkpoint)]
/// struct Dice { #[checkpoint(clone)] rng: fastrand::Rng }
///
/// let mut world = Registry::new();
/// world.spawn(Dice { rng: fastrand::Rng::with_seed(1) });
/// let error = inspect::checksum(&world).unwrap_err();
/// assert!(error.to_string().starts_with("`Dice.rng` is a `Rng` that is kept as it is"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A saved field has no bytes. [`Portable`](crate::Portable) catches most at compile time.
    NoBytes {
        /// The field, as `Type.field`.
        field: String,
        /// The type of the value in it that is kept as it is.
        kept: String,
    },
    /// The snapshot is empty, or was not taken of this state's pools.
    Snapshot(RestoreError),
}

impl From<RestoreError> for Error {
    fn from(error: RestoreError) -> Self {
        Self::Snapshot(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoBytes { field, kept } => write!(
                f,
                "`{field}` is a `{kept}` that is kept as it is, so it has no bytes for a checksum, \
                 a diff or a file; give it bytes with `#[checkpoint(with = As<[f32; 2]>)]` (any \
                 type that it converts to and from), `fields(x: f32, y: f32)`, `with = Serde`, or your own `Convert`"
            ),
            Self::Snapshot(error) => error.fmt(f),
        }
    }
}

impl error::Error for Error {}
