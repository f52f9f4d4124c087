//! Why a restore was refused.

use bevy_ecs::prelude::*;

use super::slot::Slot;

/// A restore that could not work. Nothing was changed, unless it is [`Incomplete`](Self::Incomplete).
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
    /// A `forward` reaches past the newest frame.
    #[error("cannot go forward {frames} frames, with {ahead} ahead")]
    TooFarAhead {
        /// How far it was to go.
        frames: usize,
        /// How many frames a rewind has left ahead.
        ahead: usize,
    },
    /// A `seek` names a frame past the newest.
    #[error("there is no frame {index}, with {recorded} recorded")]
    NoSuchFrame {
        /// The frame that was asked for.
        index: usize,
        /// How many there are.
        recorded: usize,
    },
    /// A saved entity met a plain `despawn`, and had something that could not be copied.
    #[error(
        "{} was despawned, and a checkpoint cannot rebuild its `{}`; {}, or call `destroy` in \
         place of `despawn`",
        label(*entity, name.as_ref()),
        lost.join("`, `"),
        how_to_keep(lost)
    )]
    Despawned {
        /// The id that it had.
        entity: Entity,
        /// The name that it had.
        name: Option<Name>,
        /// The names of the types that cannot be rebuilt.
        lost: Vec<String>,
    },
    /// A saved entity went with its end of a relationship that is neither registered nor reflected.
    #[error(
        "{} is gone, and a checkpoint cannot bring back its `{relationship}` links; {}",
        label(*entity, name.as_ref()),
        how_to_link(relationship)
    )]
    Unlinked {
        /// The id that it had.
        entity: Entity,
        /// The name that it had.
        name: Option<Name>,
        /// The name of the `Relationship` type.
        relationship: String,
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
    /// A saved link that has fields of its own was removed, and could not be copied.
    #[error(
        "`{relationship}` was removed from {}, and a checkpoint cannot rebuild its other fields; {}",
        label(*entity, name.as_ref()),
        how_to_keep(std::slice::from_ref(relationship))
    )]
    LinkRemoved {
        /// The entity that had it.
        entity: Entity,
        /// That entity's name.
        name: Option<Name>,
        /// The name of the `Relationship` type.
        relationship: String,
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
    /// The restore had begun when the game's own observers or `OnExit` systems took away something
    /// that cannot be brought back. Everything else was restored.
    #[error("the game's code ran during the restore, which is therefore incomplete: {cause}")]
    Incomplete {
        /// What could not be restored.
        cause: Box<Self>,
    },
    /// The cause of an [`Incomplete`](Self::Incomplete) restore in which every change that was
    /// undone made a hook undo it again.
    #[error(
        "component hooks kept spawning or changing tracked entities; let them check `Checkpoints::is_restoring`"
    )]
    Unsettled,
    /// The world was reached from inside a restore or a destroy.
    #[error("a restore or a destroy is under way; queue this restore on `Commands` instead")]
    Busy,
}

/// The fix for components of these types that could not be copied.
pub(crate) fn how_to_keep(names: &[String]) -> String {
    let types = match names {
        [only] => only.clone(),
        _ => format!("({})", names.join(", ")),
    };
    format!("derive `Clone` and add `app.checkpoint_keep::<{types}>()`")
}

/// The fix for a relationship that could not be followed.
pub(crate) fn how_to_link(relationship: &str) -> String {
    format!("add `app.checkpoint_relationship::<{relationship}>()`")
}

pub(crate) fn label(entity: Entity, name: Option<&Name>) -> String {
    name.map_or_else(|| format!("entity {entity}"), |name| format!("entity {entity} (\"{name}\")"))
}
