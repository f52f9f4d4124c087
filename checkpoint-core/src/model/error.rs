//! Why a restore was refused.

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// Nothing has been saved.
    #[error("nothing has been saved yet")]
    Empty,
    /// A pool or registry is not the one that was saved.
    #[error(
        "this `{collection}` is not the one that was saved: the snapshot is of another level, \
         or the collection was replaced; to empty one, call `clear` on it instead"
    )]
    Replaced {
        /// Its type.
        collection: &'static str,
    },
    /// A `Box<dyn Trait>` holds another type than it did at the save.
    #[error(
        "a box that held a `{saved}` at the save now holds a `{found}`; destroy and spawn \
         instead of replacing it, or tag it `#[checkpoint(clone)]`"
    )]
    Retyped {
        /// The type at the save.
        saved: &'static str,
        /// The type now.
        found: &'static str,
    },
    /// A registry is in the middle of [`for_each`](crate::RegistryOf::for_each).
    #[error("a registry cannot be restored inside its own `for_each`")]
    Busy,
    /// A history has no frame that far away.
    #[error("the history reaches as far as {limit}, not {asked}")]
    OutOfRange {
        /// The number of steps, or the index, that was asked for.
        asked: usize,
        /// The largest that would have worked.
        limit: usize,
    },
}

/// Why a value cannot take the state that a file has for it. See [`With::check`](crate::With::check).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The field, as `Type.field`, or nothing if no derived type has named it yet.
    pub field: &'static str,
    /// In the game's own words.
    pub reason: alloc::string::String,
}

impl From<alloc::string::String> for Refusal {
    fn from(reason: alloc::string::String) -> Self {
        Self { field: "", reason }
    }
}
