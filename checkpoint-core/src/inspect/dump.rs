//! A copy of a state that needs none of the game's types.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::body::Body;
use super::capture::capture;
use super::schema::Schema;
use super::{Diff, Error, Sizes, diff};
use crate::{Portable, Snapshot};

/// A full copy of a tagged state, with its schema, to print, compare or measure.
///
/// It borrows nothing, keeps no object alive, and can cross threads.
///
/// ```
/// use checkpoint_core::inspect::Dump;
/// use checkpoint_core::{Checkpoint, Pool};
///
/// #[derive(Checkpoint)]
/// #[checkpoint(all)]
/// struct Level { score: u32, coins: Pool<u8> }
///
/// let mut level = Level { score: 0, coins: Pool::from_iter([5]) };
/// let before = Dump::of(&level)?;
/// assert_eq!(before.to_string(), "Level\nscore: 0\ncoins[u8 0]: 5\n");
///
/// level.coins.clear();
/// assert_eq!(before.diff(&Dump::of(&level)?).to_string(), "coins[u8 0]: 5 -> (absent)\n");
/// # Ok::<(), checkpoint_core::inspect::Error>(())
/// ```
#[derive(Clone)]
pub struct Dump {
    /// A valid [`Body`].
    pub(crate) bytes: Vec<u8>,
    pub(crate) schemas: Vec<Arc<Schema>>,
}

impl Dump {
    /// Copies `state` as it is now.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes.
    pub fn of<T: Portable>(state: &T) -> Result<Self, Error> {
        Self::capture(state, None)
    }

    /// Copies what `snapshot` holds. It was taken of `state`, whose pools keep its objects.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes, or the snapshot is empty or of another state's pools.
    ///
    /// ```
    /// # use checkpoint_core::{Snapshot, inspect::Dump};
    /// let flag = Snapshot::of(&1u8);
    /// assert_eq!(Dump::of_snapshot(&flag, &2).unwrap().to_string(), "u8\n1\n");
    /// ```
    pub fn of_snapshot<T: Portable>(snapshot: &Snapshot<T>, state: &T) -> Result<Self, Error> {
        Self::capture(state, Some(snapshot))
    }

    /// What changed from this dump to `after`, which may be of another version of the game.
    pub fn diff(&self, after: &Self) -> Diff {
        diff::between(&self.body(), &after.body())
    }

    /// Where the bytes go. See [`Sizes`] for an example.
    pub fn sizes(&self) -> Sizes {
        Sizes::of(&self.body())
    }

    fn capture<T: Portable>(state: &T, snapshot: Option<&Snapshot<T>>) -> Result<Self, Error> {
        let mut out = Vec::new();
        capture(state, snapshot, &mut out, 0, &mut |_| {})
            .map(|schemas| Self { bytes: out, schemas })
    }

    pub(crate) fn body(&self) -> Body<'_> {
        let schemas = self.schemas.iter().map(|schema| &**schema);
        Body::parse(&self.bytes, schemas).expect("a dump is well formed")
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.body().fmt(f)
    }
}

impl fmt::Debug for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dump").field("of", &self.schemas[0].name).finish_non_exhaustive()
    }
}
