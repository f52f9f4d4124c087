//! The saved values of one component type.

mod cells;
mod live;
mod present;
mod rename;
mod scan;
mod spares;
mod strategy;
mod values;
mod writable;

use std::any::Any;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Command, Mark};

pub(crate) use self::spares::keep as keep_spare;
pub(crate) use self::strategy::ByBits;
pub use self::strategy::{ByClone, ByCopy, ByEq, ByFields, Strategy};
pub(crate) use self::values::Values;
pub use self::writable::Writable;
use crate::RestoreError;
use crate::place::{Move, Place};
use crate::restore::Past;
use crate::roster::Whereabouts;

/// A column, with its type erased.
///
/// A restore calls `plan`, `remap`, `insert_missing`, `apply` and `settle`, each on every column
/// before the next.
pub(crate) trait Column: Send + Sync {
    /// Carries out a command that saves nothing.
    fn command(&mut self, command: &mut Command);

    /// Follows the rows that a survey has looked at.
    fn reseat(&mut self, moves: &[Move]);

    /// Carries out a command that saves.
    fn save(&mut self, command: &mut Command, world: &World, whereabouts: Whereabouts);

    /// Notes that the world was saved to `mark` at `tick`.
    fn saved(&mut self, mark: Option<Mark>, tick: Tick);

    /// Compares the world with a checkpoint.
    fn plan(&mut self, world: &World, past: Past) -> Result<(), RestoreError>;

    /// Replaces ids in every value in the world, tracked or not.
    fn remap(&mut self, world: &mut World, renamed: &EntityHashMap<Entity>);

    /// Puts back the values that were removed, and appends their entities to `grown`.
    fn insert_missing(&mut self, world: &mut World, past: Past, grown: &mut Vec<Entity>);

    /// Removes the values that were added, or that `grown` ones should not have, and restores
    /// those that differ.
    fn apply(&mut self, world: &mut World, past: Past, grown: &[Entity]);

    /// Notes that the world was restored to `mark` at `tick`.
    fn settle(&mut self, mark: Mark, tick: Tick);

    fn spares(&mut self) -> &mut dyn Any;

    fn drop_spares(&mut self, oldest_save: u64);

    fn free_row(&mut self, row: usize, place: Place);

    /// Forgets all rows.
    fn reset(&mut self);
}
