//! What the replay check reports.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::{Diff, Error, suspects};
use crate::Checkpoint;

/// How many changes, and how many suspects of each sort, a report prints.
const SHOWN: usize = 10;

/// Why [`check_replay`](super::check_replay) failed. `Debug` prints the same report as `Display`, for `unwrap`.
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

impl fmt::Debug for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A way to play the frames again. They are tried in this order, so the first that differs points to the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replay {
    /// After one restore, to the start.
    FromStart,
    /// With a save and a restore before each frame, which finds a `reset` field that matters.
    RestoringEachFrame,
    /// With each frame played, rolled back and played again, which finds state that lasts only a few frames.
    RollingBackEachFrame,
    /// With the hash maps in another order before each frame, whatever their hasher. It is tried eight times.
    ReorderingMaps,
    /// With no snapshot held, so that destroyed objects are dropped at once.
    WithNoSnapshot,
    /// Through a save file into a freshly built level, which is the only way that `Format::check_replay` tries.
    FromFile,
}

impl Replay {
    fn other_causes(self) -> &'static str {
        match self {
            Self::FromStart | Self::RollingBackEachFrame => {
                "other causes: an object that is not tracked, or anything outside the state, such as a clock or a global"
            }
            Self::RestoringEachFrame => {
                "it differs only with a restore before each frame; other causes: a hook or a setter that changes play"
            }
            Self::ReorderingMaps => {
                "it differs only once hash maps are in another order, so play depends on that; use a `BTreeMap` or an `IndexMap`, or sort what you take from the map"
            }
            Self::WithNoSnapshot => {
                "it differs only with no snapshot held, so play depends on when something is dropped; look for a `Drop`, a `Weak` or a reference count"
            }
            Self::FromFile => {
                "other causes: the order of a hash map, an object that is not tracked, or anything outside the state, such as a clock or a global"
            }
        }
    }
}

/// Where a replay first differed. See [`check_replay`](super::check_replay).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The replay that differed.
    pub replay: Replay,
    /// The first frame after which the two runs differ.
    pub frame: usize,
    /// From the first run to the replay, after that frame.
    pub diff: Diff,
    /// Untagged and `reset` fields, as `Type.field`, likeliest first. Within each sort, those around the first
    /// difference lead.
    pub suspects: Vec<String>,
    /// For each of those, whether it is reset.
    is_reset: Vec<bool>,
}

impl Divergence {
    pub(crate) fn new<T: Checkpoint>(replay: Replay, frame: usize, diff: Diff, state: &T) -> Self {
        let mut all = match replay {
            Replay::ReorderingMaps | Replay::WithNoSnapshot => Vec::new(),
            _ => [diff.suspects.clone(), suspects::everywhere(state)].concat(),
        };
        all.sort_by_key(|suspect| suspect.is_reset != (replay == Replay::RestoringEachFrame));
        let mut divergence =
            Self { replay, frame, diff, suspects: Vec::new(), is_reset: Vec::new() };
        for suspect in all {
            if !divergence.suspects.contains(&suspect.label()) {
                divergence.suspects.push(suspect.label());
                divergence.is_reset.push(suspect.is_reset);
            }
        }
        divergence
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
        let mut names = &self.suspects[..];
        for sort in self.is_reset.chunk_by(PartialEq::eq) {
            let shown = names.split_off(..sort.len()).unwrap_or_default();
            let more = if shown.len() > SHOWN { ", .." } else { "" };
            let sort = if sort[0] { "`reset`" } else { "untagged" };
            writeln!(
                f,
                "{sort} fields that may be the cause: {}{more}",
                shown[..shown.len().min(SHOWN)].join(", ")
            )?;
        }
        f.write_str(self.replay.other_causes())
    }
}
