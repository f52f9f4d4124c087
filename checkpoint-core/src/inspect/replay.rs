//! Finding the state that nobody tagged, by playing the same frames again.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::{Diff, Dump, Error};
use crate::model::codec::Codec;
use crate::tables::schema::Type;
use crate::value::reseed;
use crate::{Portable, Snapshot};

/// A map of two entries keeps its order under a new hasher half the time, so it passes all of
/// these by luck once in 256 checks.
const REPLAYS_WITH_HASH_MAPS: usize = 8;
/// How many changes a report prints.
const SHOWN: usize = 10;

/// Checks that a restore really rewinds the game: saves `state`, plays `frames` frames, restores,
/// plays them again, and compares the two runs after every frame.
///
/// `step` gets the number of the frame, from 0, and must take its input from that alone. A state
/// with hash maps is replayed eight times, each time with new hashers in them. Afterwards `state`
/// is as the last frame played left it.
///
/// # Errors
///
/// If the runs differ, with the first frame and field that do; or if a field has no bytes.
///
/// ```
/// use checkpoint_core::Checkpoint;
/// use checkpoint_core::inspect::{ReplayError, check_replay};
///
/// #[derive(Checkpoint, Default)]
/// struct Player {
///     #[checkpoint]
///     height: u32,
///     jumped: bool, // forgotten
/// }
///
/// let result = check_replay(&mut Player::default(), 60, |player, frame| {
///     if frame == 7 && !player.jumped {
///         (player.height, player.jumped) = (3, true);
///     }
/// });
/// let Err(ReplayError::Diverged(found)) = result else { panic!() };
/// assert_eq!(found.frame, 7);
/// assert_eq!(found.diff.to_string(), "height: 3 -> 0\n");
/// assert_eq!(found.suspects, ["Player.jumped"]);
/// ```
pub fn check_replay<T: Portable>(
    state: &mut T,
    frames: usize,
    mut step: impl FnMut(&mut T, usize),
) -> Result<(), ReplayError> {
    let start = Snapshot::of(state);
    let mut first_run = Vec::new();
    for frame in 0..frames {
        step(state, frame);
        let snapshot = Snapshot::of(state);
        first_run.push((snapshot.checksum(state)?, snapshot));
    }
    let mut hash_maps = false;
    for snapshot in [&start].into_iter().chain(first_run.last().map(|(_, last)| last)) {
        hash_maps |=
            Dump::of_snapshot(snapshot, state)?.schemas.iter().any(|schema| schema.unordered);
    }
    let mut now = Snapshot::new();
    for _ in 0..if hash_maps { REPLAYS_WITH_HASH_MAPS } else { 1 } {
        start.restore(state).map_err(Error::from)?;
        reseed_all(state);
        for (frame, (expected, then)) in first_run.iter().enumerate() {
            step(state, frame);
            now.save(state);
            if now.checksum(state)? != *expected {
                let dumps = [Dump::of_snapshot(then, state)?, Dump::of_snapshot(&now, state)?];
                return Err(ReplayError::Diverged(Divergence::new(frame, &dumps, 1)));
            }
        }
    }
    Ok(())
}

fn reseed_all<T: Portable>(state: &mut T) {
    reseed([&mut *state]);
    T::Codec::collections_mut(state, &mut |collection| collection.reseed());
}

/// Why [`check_replay`] failed. `Debug` prints the same report as `Display`, for `unwrap`.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The replay differed from the first run.
    #[error("{0}")]
    Diverged(Divergence),
    /// The runs could not be compared.
    #[error(transparent)]
    Inspect(#[from] Error),
}

/// Where a replay first differed. See [`check_replay`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The first frame after which the two runs differ.
    pub frame: usize,
    /// From the first run to the replay, after that frame.
    pub diff: Diff,
    /// Untagged fields, as `Type.field`: those of the first object that differs, nearest first,
    /// and then those of the state outside its pools and registries. After a load from a file, those of
    /// all other objects follow, since each has been built anew.
    pub suspects: Vec<String>,
}

impl Divergence {
    /// The untagged fields of the first `suspected` of the dumps' schemas are suspects, wherever the runs differ.
    pub(crate) fn new(frame: usize, [first, replay]: &[Dump; 2], suspected: usize) -> Self {
        let diff = first.diff(replay);
        let outer = first
            .schemas
            .iter()
            .take(suspected)
            .flat_map(|schema| &schema.types)
            .flat_map(Type::untagged);
        let mut suspects = Vec::new();
        for suspect in diff.suspects.iter().cloned().chain(outer) {
            if !suspects.contains(&suspect) {
                suspects.push(suspect);
            }
        }
        Self { frame, diff, suspects }
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes = self.diff.changes();
        writeln!(f, "after frame {}, the replay differs from the first run:", self.frame)?;
        changes.iter().take(SHOWN).try_for_each(|change| writeln!(f, "  {change}"))?;
        if changes.len() > SHOWN {
            writeln!(f, "  and {} more", changes.len() - SHOWN)?;
        }
        if !self.suspects.is_empty() {
            writeln!(f, "untagged fields that may be the cause: {}", self.suspects.join(", "))?;
        }
        f.write_str(
            "other causes: the order of a hash map, an object that is not tracked, or anything \
             outside the state, such as a clock or a global",
        )
    }
}

impl fmt::Debug for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
