//! Finding the state that nobody tagged, by playing the same frames again.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use super::divergence::{Divergence, Replay, ReplayError};
use super::{Diff, Dump, Error, checksum, debug_diff, suspects};
use crate::model::codec::Codec;
use crate::value::reseed;
use crate::{Checkpoint, Portable, Snapshot};

/// A map of two entries keeps its order under a new hasher half the time, so it passes all of
/// these by luck once in 256 checks.
const ORDERS_OF_HASH_MAPS: u8 = 8;

/// Checks that a restore really rewinds the game. It plays `frames` frames of `state`, and then plays them
/// again in each of the ways that [`Replay`] lists, comparing the tagged state after every frame.
///
/// `step` gets the number of the frame, from 0, and must take its input from that alone. Afterwards `state`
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
    step: impl FnMut(&mut T, usize),
) -> Result<(), ReplayError> {
    let note = |state: &T| Ok((checksum(state)?, Dump::of(state)?));
    check(state, frames, step, note, |(expected, dump), state| {
        if checksum(state)? == *expected {
            return Ok(None);
        }
        Ok(Some(dump.diff(&Dump::of(state)?)))
    })
}

/// As [`check_replay`], comparing what `Debug` prints. It needs no bytes, and fails on an untagged field as
/// soon as that differs, whether or not it has changed play yet. `reset` fields and the order of maps are
/// left out.
///
/// # Errors
///
/// If the runs differ, with the first frame and field that do.
///
/// ```
/// use checkpoint_core::{Checkpoint, inspect};
///
/// #[derive(Checkpoint, Debug, Default)]
/// struct Player {
///     #[checkpoint]
///     x: u32,
///     steps: u32, // forgotten
/// }
///
/// let error = inspect::check_replay_by_debug(&mut Player::default(), 60, |player, _| player.steps += 1);
/// assert!(error.unwrap_err().to_string().contains("steps: 1 -> 61"));
/// ```
pub fn check_replay_by_debug<T: Checkpoint + fmt::Debug>(
    state: &mut T,
    frames: usize,
    step: impl FnMut(&mut T, usize),
) -> Result<(), ReplayError> {
    check(
        state,
        frames,
        step,
        |state| Ok(format!("{state:?}")),
        |expected, state| {
            let found = format!("{state:?}");
            let diff = (found != *expected)
                .then(|| debug_diff::between(expected, &found, &suspects::everywhere(state)));
            Ok(diff.filter(|diff| !diff.is_empty()))
        },
    )
}

/// As [`check_replay_by_debug`], comparing clones with `==`. The report has no diff.
///
/// # Errors
///
/// If the runs differ, with the first frame that does.
///
/// ```
/// use checkpoint_core::{Checkpoint, inspect};
///
/// #[derive(Checkpoint, Clone, PartialEq)]
/// struct Dice(#[checkpoint(clone)] fastrand::Rng);
///
/// inspect::check_replay_by_eq(&mut Dice(fastrand::Rng::with_seed(1)), 60, |dice, _| _ = dice.0.u8(..))?;
/// # Ok::<(), inspect::ReplayError>(())
/// ```
pub fn check_replay_by_eq<T: Checkpoint + Clone + PartialEq>(
    state: &mut T,
    frames: usize,
    step: impl FnMut(&mut T, usize),
) -> Result<(), ReplayError> {
    // A restore of the clone resets its `reset` fields, so that those do not count.
    let note = |state: &T| {
        let mut clone = state.clone();
        Snapshot::of(&clone).restore(&mut clone)?;
        Ok(clone)
    };
    check(state, frames, step, note, |expected, state| {
        Ok((note(state)? != *expected).then(Diff::default))
    })
}

/// `note` takes down the state after a frame of the first run, and `compare` finds how a replay differs from that.
fn check<T: Checkpoint, N>(
    state: &mut T,
    frames: usize,
    mut step: impl FnMut(&mut T, usize),
    note: impl Fn(&T) -> Result<N, Error>,
    compare: impl Fn(&N, &T) -> Result<Option<Diff>, Error>,
) -> Result<(), ReplayError> {
    let mut start = Snapshot::of(state);
    let mut first_run = Vec::new();
    for frame in 0..frames {
        step(state, frame);
        first_run.push(note(state)?);
    }

    let has_hash_maps = suspects::shapes(state).iter().any(|shape| shape.total_care().unordered);
    let orders = (0..ORDERS_OF_HASH_MAPS)
        .filter(|_| has_hash_maps)
        .map(|order| (Replay::ReorderingMaps, order));
    let replays = [Replay::FromStart, Replay::RestoringEachFrame, Replay::RollingBackEachFrame]
        .map(|replay| (replay, 0));
    for (replay, order) in replays.into_iter().chain(orders).chain([(Replay::WithNoSnapshot, 0)]) {
        start.restore(state).map_err(Error::from)?;
        let mut latest = Snapshot::new();
        for (frame, expected) in first_run.iter().enumerate() {
            match replay {
                Replay::RestoringEachFrame | Replay::RollingBackEachFrame => {
                    latest.save(state);
                    if replay == Replay::RollingBackEachFrame {
                        step(state, frame);
                    }
                    latest.restore(state).map_err(Error::from)?;
                }
                Replay::ReorderingMaps => {
                    reseed([&mut *state], order);
                    T::Codec::collections_mut(state, &mut |collection| collection.reseed(order));
                }
                Replay::WithNoSnapshot => {
                    start.clear();
                    T::Codec::collections(state, &mut |collection| collection.tidy());
                }
                Replay::FromStart | Replay::FromFile => {}
            }
            step(state, frame);
            if let Some(diff) = compare(expected, state)? {
                return Err(ReplayError::Diverged(Divergence::new(replay, frame, diff, state)));
            }
        }
    }
    Ok(())
}
