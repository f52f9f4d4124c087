//! What the tracker asks of a column, whatever its type.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Mark, Unwanted};

use crate::common::error::RestoreError;
use crate::rows::entity_rows::{SavedRows, Whereabouts};
use crate::rows::place::{Move, Place};

/// The saved values of one type.
///
/// A restore calls `seek` and `check` before it changes anything. Whenever it has changed which
/// entities and components exist, it calls `cancel_seek`, `reseat` and `seek` again. Once those are
/// as saved, it ends with `compare`, `write` and `finish_restore`.
pub(crate) trait Column: Send + Sync {
    fn component(&self) -> ComponentId;

    fn forget(&mut self, unwanted: &Unwanted);

    /// The memory of the recording that `mark` is part of.
    fn bytes(&self, mark: Mark) -> usize;

    /// Follows the rows that may have moved.
    fn reseat(&mut self, moves: &[Move]);

    fn save(&mut self, mark: Mark, world: &World, whereabouts: Whereabouts);

    /// Notes that the world was saved at `tick`.
    fn saved(&mut self, tick: Tick);

    /// Brings up a saved state.
    fn seek(&mut self, world: &World, past: SavedRows);

    /// Ends a seek, if there is one, without restoring anything.
    fn cancel_seek(&mut self);

    /// Finds out whether every value can be restored, with as little work as the type allows.
    fn check(&mut self, world: &World, past: SavedRows) -> Result<(), RestoreError>;

    /// Finds every difference from the save. Any that cannot be undone is left out, and reported.
    fn compare(&mut self, world: &World, past: SavedRows) -> Result<(), RestoreError>;

    /// Whether the save that was sought has a value for the row.
    fn is_saved(&self, row: usize) -> bool;

    /// Gives the row's entity, which is on its way back, the value that the save has for it.
    fn insert_saved(&mut self, world: &mut World, past: SavedRows, row: usize);

    /// Undoes the differences that run hooks and observers: values that were added or removed, and
    /// immutable ones that were replaced. Returns whether there were any.
    fn insert_and_remove(&mut self, world: &mut World, past: SavedRows) -> bool;

    /// Undoes the other differences, in place.
    fn write(&mut self, world: &mut World, past: SavedRows);

    /// Notes that the world was restored at `tick`.
    fn finish_restore(&mut self, tick: Tick);

    fn free_row(&mut self, row: usize, place: Place);

    /// Forgets all rows.
    fn reset(&mut self);
}
