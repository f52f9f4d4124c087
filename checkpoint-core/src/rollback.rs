//! Rollback netcode with GGRS. Needs the `ggrs` feature.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use ggrs::{Config, Frame, GgrsRequest, InputStatus};

use crate::inspect::Error;
use crate::{Checkpoint, Portable, RestoreError, Snapshot};

/// The `State` of a session that [`serve`] looks after: one frame's snapshot.
pub struct State<T: Checkpoint>(Arc<Snapshot<T>>);

/// GGRS asks for this when its `sync-send` feature is on.
impl<T: Checkpoint> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Checkpoint> fmt::Debug for State<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How far a session has got, which [`serve`] needs from one call to the next. Start with the default.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The frame that the state is at.
    present: Frame,
    /// The first frame that has never been played.
    unplayed: Frame,
}

/// One frame to play. See [`serve`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a, I> {
    /// Each player's input.
    pub inputs: &'a [(I, InputStatus)],
    /// The frame's number, from 0.
    pub frame: Frame,
    /// Whether it has been played before, and rolled back. Play sounds only if it has not.
    pub is_rerun: bool,
}

/// Serves a session's requests: saves and loads `state`, and calls `advance` to play each frame.
///
/// Each save reuses the snapshot in its cell, and reports
/// that snapshot's [`checksum`](Snapshot::checksum).
///
/// # Errors
///
/// If a pool in `state` has been replaced, or an object in a registry has a field with no bytes.
/// The session cannot go on.
///
/// ```
/// use checkpoint_core::{Pool, rollback};
///
/// struct Match;
///
/// impl ggrs::Config for Match {
///     type Input = u8;
///     type InputPredictor = ggrs::PredictRepeatLast;
///     type State = rollback::State<Pool<u8>>;
///     type Address = std::net::SocketAddr;
/// }
///
/// let mut session = ggrs::SessionBuilder::<Match>::new()
///     .with_num_players(1)?
///     .with_check_distance(3)
///     .start_synctest_session()?;
/// let mut progress = rollback::Progress::default();
/// let (mut shots, mut sounds) = (Pool::new(), 0);
/// for power in 0..10 {
///     session.add_local_input(0, power)?;
///     rollback::serve(session.advance_frame()?, &mut progress, &mut shots, |shots, step| {
///         shots.spawn(step.inputs[0].0);
///         sounds += u32::from(!step.is_rerun);
///     })?;
/// }
/// assert!(shots.values().copied().eq(0..10));
/// assert_eq!(sounds, 10);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn serve<T: Portable, C: Config<State = State<T>>>(
    requests: Vec<GgrsRequest<C>>,
    progress: &mut Progress,
    state: &mut T,
    mut advance: impl FnMut(&mut T, Step<'_, C::Input>),
) -> Result<(), Error> {
    for request in requests {
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                // Only a new session saves a frame that the state has not reached by playing or loading.
                if frame != progress.present {
                    *progress = Progress { present: frame, unplayed: frame };
                }
                let used = cell.data().map(|used| Arc::clone(&used.0));
                cell.save(frame, None, None);
                let mut snapshot =
                    used.filter(|used| Arc::strong_count(used) == 1).unwrap_or_default();
                Arc::get_mut(&mut snapshot).expect("nobody else has it").save(state);
                let checksum = snapshot.checksum(state)?;
                cell.save(frame, Some(State(snapshot)), Some(checksum.into()));
            }
            GgrsRequest::LoadGameState { cell, frame } => {
                cell.data().ok_or(RestoreError::Empty)?.0.restore(state)?;
                progress.present = frame;
            }
            GgrsRequest::AdvanceFrame { inputs } => {
                let frame = progress.present;
                advance(
                    state,
                    Step { inputs: &inputs, frame, is_rerun: frame < progress.unplayed },
                );
                progress.present += 1;
                progress.unplayed = progress.unplayed.max(progress.present);
            }
        }
    }
    Ok(())
}
