//! Rollback netcode with GGRS. Needs the `ggrs` feature.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use ggrs::{Config, GgrsRequest, InputStatus};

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
/// let mut shots = Pool::new();
/// for power in 0..10 {
///     session.add_local_input(0, power)?;
///     rollback::serve(session.advance_frame()?, &mut shots, |shots, inputs| {
///         shots.spawn(inputs[0].0);
///     })?;
/// }
/// assert!(shots.values().copied().eq(0..10));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn serve<T: Portable, C: Config<State = State<T>>>(
    requests: Vec<GgrsRequest<C>>,
    state: &mut T,
    mut advance: impl FnMut(&mut T, &[(C::Input, InputStatus)]),
) -> Result<(), Error> {
    for request in requests {
        match request {
            GgrsRequest::SaveGameState { cell, frame } => {
                let used = cell.data().map(|used| Arc::clone(&used.0));
                cell.save(frame, None, None);
                let mut snapshot =
                    used.filter(|used| Arc::strong_count(used) == 1).unwrap_or_default();
                Arc::get_mut(&mut snapshot).expect("nobody else has it").save(state);
                let checksum = snapshot.checksum(state)?;
                cell.save(frame, Some(State(snapshot)), Some(checksum.into()));
            }
            GgrsRequest::LoadGameState { cell, .. } => {
                cell.data().ok_or(RestoreError::Empty)?.0.restore(state)?;
            }
            GgrsRequest::AdvanceFrame { inputs } => advance(state, &inputs),
        }
    }
    Ok(())
}
