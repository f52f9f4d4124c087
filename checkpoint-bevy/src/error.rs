//! Why a restore was refused.

use bevy_ecs::prelude::*;

use crate::Slot;

/// A restore that could not work. Nothing was changed.
///
/// ```
/// # use {bevy_app::App, checkpoint_bevy::prelude::*, checkpoint_bevy::RestoreError};
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// assert_eq!(world.restore_checkpoint_from(3), Err(RestoreError::Empty { slot: 3.into() }));
/// ```
#[derive(thiserror::Error, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreError {
    /// Nothing is saved in the slot.
    #[error("there is no checkpoint in {slot}")]
    Empty {
        /// The slot.
        slot: Slot,
    },
    /// Checkpoints are [switched off](crate::Checkpoints::set_enabled).
    #[error("checkpoints are switched off")]
    Disabled,
    /// A rewind reaches past the oldest frame.
    #[error("cannot rewind {frames} frames past the latest, with {recorded} recorded")]
    TooFar {
        /// How far it was to go.
        frames: usize,
        /// How many frames there are, the latest included.
        recorded: usize,
    },
    /// A saved entity met a plain `despawn`, and had something that a checkpoint does not hold.
    #[error(
        "{} was despawned, and a checkpoint cannot rebuild its {}; call `destroy` on it instead \
         of `despawn`, or mark it `CheckpointExempt` if it need not come back",
        label(*entity, name.as_ref()),
        lost.join(", ")
    )]
    Despawned {
        /// The id that it had.
        entity: Entity,
        /// The name that it had.
        name: Option<Name>,
        /// What cannot be rebuilt.
        lost: Vec<String>,
    },
    /// The parent of a saved entity is gone, and is not in the checkpoint.
    #[error(
        "{} was saved under {parent}, which is gone and was not tracked; make the parent \
         `CheckpointAware` and `destroy` it, or call `clear_checkpoints` when the level changes",
        label(*entity, name.as_ref())
    )]
    Orphaned {
        /// The saved entity.
        entity: Entity,
        /// Its name.
        name: Option<Name>,
        /// The parent, or the owner in another linked relationship.
        parent: Entity,
    },
    /// A saved component or resource was removed, and an untagged field was lost with it.
    #[error(
        "`{component}` was removed from {}, and has an untagged field that cannot be cloned; \
         take it off with `destroy_component` or `destroy_resource`, or make the field `Clone`",
        label(*entity, name.as_ref())
    )]
    Removed {
        /// The entity that had it.
        entity: Entity,
        /// That entity's name.
        name: Option<Name>,
        /// The type's name.
        component: &'static str,
    },
    /// A component or resource cannot take back its saved fields.
    #[error("`{component}` of {entity} cannot be restored: {cause}")]
    Refused {
        /// The entity that has it.
        entity: Entity,
        /// The type's name.
        component: &'static str,
        /// Why not.
        cause: checkpoint_core::RestoreError,
    },
    /// The world was reached from inside a restore or a destroy.
    #[error("a restore or a destroy is under way; queue this restore on `Commands` instead")]
    Busy,
}

fn label(entity: Entity, name: Option<&Name>) -> String {
    name.map_or_else(|| format!("entity {entity}"), |name| format!("entity {entity} (\"{name}\")"))
}
