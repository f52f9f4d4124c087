//! Why a restore was refused.

use core::{error, fmt};

/// A restore that could not work. Nothing was changed.
///
/// ```
/// use checkpoint_core::{Pool, RestoreError, Snapshot};
///
/// let mut coins = Pool::from_iter([1, 2]);
/// assert_eq!(Snapshot::new().restore(&mut coins), Err(RestoreError::Empty));
///
/// let flag = Snapshot::of(&coins);
/// coins = Pool::new();
/// assert!(matches!(flag.restore(&mut coins), Err(RestoreError::Replaced { .. })));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreError {
    /// Nothing has been saved.
    Empty,
    /// A pool or registry is not the one that was saved.
    Replaced {
        /// Its type.
        collection: &'static str,
    },
    /// A `Box<dyn Trait>` holds another type than it did at the save.
    Retyped {
        /// The type at the save.
        saved: &'static str,
        /// The type now.
        found: &'static str,
    },
    /// A registry is in the middle of [`for_each`](crate::RegistryOf::for_each).
    Busy,
    /// A history has no frame that far away.
    OutOfRange {
        /// The number of steps, or the index, that was asked for.
        asked: usize,
        /// The largest that would have worked.
        limit: usize,
    },
}

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("nothing has been saved yet"),
            Self::Replaced { collection } => write!(
                f,
                "this `{collection}` is not the one that was saved: the snapshot is of another \
                 level, or the collection was replaced; to empty one, call `clear` on it instead"
            ),
            Self::Retyped { saved, found } => write!(
                f,
                "a box that held a `{saved}` at the save now holds a `{found}`; destroy and spawn \
                 instead of replacing it, or tag it `#[checkpoint(clone)]`"
            ),
            Self::Busy => f.write_str("a registry cannot be restored inside its own `for_each`"),
            Self::OutOfRange { asked, limit } => {
                write!(f, "the history reaches as far as {limit}, not {asked}")
            }
        }
    }
}

impl error::Error for RestoreError {}
