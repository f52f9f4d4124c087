//! Checksums, diffs, size reports and the replay check. Needs the `inspect` feature.
//!
//! They read the bytes of tagged fields, so the state must be [`Portable`]. A field that
//! has no bytes is refused by name, and never left out.

mod checksum;
mod debug_diff;
mod diff;
mod divergence;
pub(crate) mod dump;
mod replay;
mod sizes;
mod suspects;

pub use self::diff::{Change, Diff};
pub use self::divergence::{Divergence, Replay, ReplayError};
pub use self::dump::Dump;
pub use self::replay::{check_replay, check_replay_by_debug, check_replay_by_eq};
pub use self::sizes::{FieldSize, Sizes, TypeSize};
pub use crate::tables::schema::Error;
use crate::{Portable, Snapshot};

/// A hash of the tagged state, pools and registries included.
///
/// Equal states have equal checksums in every run and on every little-endian target, whatever the
/// order of their hash maps and whichever snapshots exist. This takes a snapshot of its own:
/// where one has just been saved, [`Snapshot::checksum`] gives the same number for less.
///
/// A `usize` inside a foreign `Pod` field spoils that.
/// A type in a registry counts by its name, without its module.
///
/// # Errors
///
/// If a saved field has no bytes.
///
/// ```
/// use checkpoint_core::inspect::checksum;
/// use std::collections::HashSet;
///
/// assert_eq!(checksum(&HashSet::from([1, 2, 3]))?, checksum(&HashSet::from([3, 2, 1]))?);
/// assert_ne!(checksum(&[1, 2, 3])?, checksum(&[3, 2, 1])?);
/// # Ok::<(), checkpoint_core::inspect::Error>(())
/// ```
pub fn checksum<T: Portable>(state: &T) -> Result<u64, Error> {
    Snapshot::of_bytes(state).checksum(state)
}

/// What changed from one state to another. See [`Diff`] for an example.
///
/// # Errors
///
/// If a saved field has no bytes.
pub fn diff<T: Portable>(before: &T, after: &T) -> Result<Diff, Error> {
    Ok(Dump::of(before)?.diff(&Dump::of(after)?))
}

impl<T: Portable> Snapshot<T> {
    /// The [`checksum`] that `state` had when this snapshot was taken of it. A snapshot that is saved
    /// and checksummed over and over soon allocates nothing.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes, or the snapshot is empty or of another state's pools.
    ///
    /// ```
    /// use checkpoint_core::{Pool, Snapshot, inspect};
    ///
    /// let mut coins = Pool::from_iter([1, 2]);
    /// let (flag, then) = (Snapshot::of(&coins), inspect::checksum(&coins)?);
    /// coins.clear();
    /// assert_eq!(flag.checksum(&coins)?, then);
    /// # Ok::<(), inspect::Error>(())
    /// ```
    pub fn checksum(&self, state: &T) -> Result<u64, Error> {
        checksum::of_snapshot(self, state)
    }

    /// What changed in `state` since this snapshot was taken of it.
    ///
    /// # Errors
    ///
    /// As for [`checksum`](Self::checksum).
    ///
    /// ```
    /// let flag = checkpoint_core::Snapshot::of(&(1, 0.25));
    /// assert_eq!(flag.diff(&(1, 0.5)).unwrap().to_string(), "1: 0.25 -> 0.5\n");
    /// ```
    pub fn diff(&self, state: &T) -> Result<Diff, Error> {
        Ok(Dump::of_snapshot(self, state)?.diff(&Dump::of(state)?))
    }
}
