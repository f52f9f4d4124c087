//! What observers can follow.

use bevy_ecs::prelude::*;

use super::error::RestoreError;
use super::slot::Slot;

/// Triggered after a save. Recording a frame does not trigger it.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// App::new().add_observer(|saved: On<CheckpointSaved>| println!("saved to {}", saved.slot));
/// ```
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct CheckpointSaved {
    /// Where the checkpoint went.
    pub slot: Slot,
}

/// Triggered last of all after a restore or a rewind.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Resource)]
/// struct Deaths(u32);
///
/// App::new().add_observer(|_: On<CheckpointRestored>, mut deaths: ResMut<Deaths>| deaths.0 += 1);
/// ```
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct CheckpointRestored {
    /// Where the checkpoint came from, or `None` for a rewind.
    pub slot: Option<Slot>,
}

/// Triggered when a restore or a rewind queued on `Commands` is refused. The error also goes to
/// Bevy's error handler, which by default logs it.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// App::new().add_observer(|failed: On<RestoreFailed>| println!("restart: {}", failed.error));
/// ```
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct RestoreFailed {
    /// Why.
    pub error: RestoreError,
}

/// Triggered for each entity that [`destroy`](crate::Destroy::destroy) or a restore is about to
/// take out of the game, while queries still find it. A plain `despawn` does not trigger it.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// App::new().add_observer(|gone: On<EntityDestroyed>, names: Query<NameOrEntity>| {
///     if gone.cause == DestroyCause::Game {
///         println!("{} was killed", names.get(gone.entity).unwrap());
///     }
/// });
/// ```
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EntityDestroyed {
    /// The entity.
    pub entity: Entity,
    /// Why it is going.
    pub cause: DestroyCause,
}

/// Why an [`EntityDestroyed`] was triggered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DestroyCause {
    /// The game called [`destroy`](crate::Destroy::destroy) on the entity, or on one that owns it.
    Game,
    /// The checkpoint or frame that is being restored does not have the entity.
    Restore,
}

/// Triggered for each destroyed entity that a restore brought back, once the whole world is
/// restored.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// App::new().add_observer(|back: On<EntityRevived>| println!("{} is back", back.entity));
/// ```
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EntityRevived {
    /// The entity, with the id it always had.
    pub entity: Entity,
}

/// Triggered for each entity that a restore spawned in place of one lost to a plain `despawn`.
///
/// Registered, reflected and kept components and resources already have the new id. This is for
/// the places that the plugin cannot see into.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Resource)]
/// struct Selected(Entity);
///
/// App::new().add_observer(|rebuilt: On<EntityRebuilt>, mut selected: ResMut<Selected>| {
///     if selected.0 == rebuilt.old {
///         selected.0 = rebuilt.entity;
///     }
/// });
/// ```
#[derive(EntityEvent, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EntityRebuilt {
    /// The new entity.
    pub entity: Entity,
    /// The one it replaces.
    pub old: Entity,
}
