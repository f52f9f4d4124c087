//! The calls that a game makes, on `Commands` and on the `World`.

use bevy_ecs::prelude::*;

use crate::tracker::Tracker;
use crate::{
    CheckpointRestored, CheckpointSaved, Checkpoints, RestoreError, RestoreFailed, Slot, column,
    destroy, restore,
};

/// Saves, restores and rewinds, on `Commands` and on the `World`.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, bevy_transform::prelude::*};
/// # use checkpoint_bevy::prelude::*;
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// let player = world.spawn((CheckpointAware, Transform::IDENTITY)).id();
/// world.save_checkpoint_to("start");
/// for _ in 0..10 {
///     world.get_mut::<Transform>(player).unwrap().translation.x += 1.0;
///     world.record_frame();
/// }
///
/// world.rewind(3)?;
/// assert_eq!(world.get::<Transform>(player).unwrap().translation.x, 7.0);
/// world.restore_checkpoint_from("start")?;
/// assert_eq!(world.get::<Transform>(player).unwrap().translation.x, 0.0);
/// # Ok::<(), checkpoint_bevy::RestoreError>(())
/// ```
///
/// # Panics
///
/// If the app lacks the [`CheckpointPlugin`](crate::CheckpointPlugin).
pub trait CheckpointCommands {
    /// What a restore returns: a `Result` on the `World`. On `Commands` it is `()`, and a failure
    /// triggers [`RestoreFailed`].
    type Outcome;

    /// Saves to the main slot, replacing the checkpoint there.
    fn save_checkpoint(&mut self) {
        self.save_checkpoint_to(Slot::Main);
    }

    /// Restores the checkpoint in the main slot, which stays there.
    fn restore_checkpoint(&mut self) -> Self::Outcome {
        self.restore_checkpoint_from(Slot::Main)
    }

    /// Saves to `slot`, replacing the checkpoint there.
    fn save_checkpoint_to(&mut self, slot: impl Into<Slot>);

    /// Restores the checkpoint in `slot`. All checkpoints and recorded frames stay.
    fn restore_checkpoint_from(&mut self, slot: impl Into<Slot>) -> Self::Outcome;

    /// Empties `slot`, and despawns the destroyed entities that only it needed.
    fn forget_checkpoint(&mut self, slot: impl Into<Slot>);

    /// Forgets every checkpoint and recorded frame. Call it when the level changes.
    fn clear_checkpoints(&mut self);

    /// Records the present as the latest frame, forgetting the oldest beyond the
    /// [limit](Checkpoints::set_frame_limit).
    fn record_frame(&mut self);

    /// Forgets the latest `frames` recorded frames, and restores the one before them.
    fn rewind(&mut self, frames: usize) -> Self::Outcome;

    /// Removes a resource, keeping the value for a restore to put back.
    ///
    /// `remove_resource` does as well unless an untagged field lacks `Clone`.
    fn destroy_resource<R: Resource>(&mut self);
}

impl CheckpointCommands for World {
    type Outcome = Result<(), RestoreError>;

    fn save_checkpoint_to(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        Tracker::when_idle(self, |world| {
            if Tracker::run(world, |tracker, world| tracker.save(world, &slot)) {
                world.trigger(CheckpointSaved { slot });
                world.flush();
            }
        });
    }

    fn restore_checkpoint_from(&mut self, slot: impl Into<Slot>) -> Self::Outcome {
        let slot = slot.into();
        restore_with(self, Some(slot.clone()), |tracker, world| {
            let (mark, moment) = world.resource::<Checkpoints>().find_slot(&slot)?;
            tracker.restore(world, mark, moment)
        })
    }

    fn forget_checkpoint(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        Tracker::soon(self, move |_, world| {
            world.resource_mut::<Checkpoints>().slots.remove(&slot);
        });
    }

    fn clear_checkpoints(&mut self) {
        Tracker::soon(self, |_, world| world.resource_mut::<Checkpoints>().clear());
    }

    fn record_frame(&mut self) {
        Tracker::soon(self, Tracker::record_frame);
    }

    fn rewind(&mut self, frames: usize) -> Self::Outcome {
        restore_with(self, None, |tracker, world| {
            let (mark, moment) = world.resource::<Checkpoints>().find_frame(frames)?;
            let returned = tracker.restore(world, mark, moment)?;
            world.resource_mut::<Checkpoints>().pop_frames(frames);
            tracker.trim_recording(world);
            Ok(returned)
        })
    }

    fn destroy_resource<R: Resource>(&mut self) {
        if let Some(entity) = self.resource_entity::<R>() {
            self.entity_mut(entity).destroy_component::<R>();
        }
    }
}

/// Runs `restore`, then announces what it did.
fn restore_with(
    world: &mut World,
    slot: Option<Slot>,
    restore: impl FnOnce(&mut Tracker, &mut World) -> Result<restore::Returned, RestoreError>,
) -> Result<(), RestoreError> {
    if Tracker::is_busy(world) {
        return Err(RestoreError::Busy);
    }
    Tracker::run(world, |tracker, world| {
        restore(tracker, world)?.announce(world);
        world.trigger(CheckpointRestored { slot });
        Ok(())
    })
}

impl CheckpointCommands for Commands<'_, '_> {
    type Outcome = ();

    fn save_checkpoint_to(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        self.queue(|world: &mut World| world.save_checkpoint_to(slot));
    }

    fn restore_checkpoint_from(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        queue_restore(self, |world| world.restore_checkpoint_from(slot));
    }

    fn forget_checkpoint(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        self.queue(|world: &mut World| world.forget_checkpoint(slot));
    }

    fn clear_checkpoints(&mut self) {
        self.queue(World::clear_checkpoints);
    }

    fn record_frame(&mut self) {
        self.queue(World::record_frame);
    }

    fn rewind(&mut self, frames: usize) {
        queue_restore(self, move |world| world.rewind(frames));
    }

    fn destroy_resource<R: Resource>(&mut self) {
        self.queue(World::destroy_resource::<R>);
    }
}

fn queue_restore(
    commands: &mut Commands,
    restore: impl FnOnce(&mut World) -> Result<(), RestoreError> + Send + Sync + 'static,
) {
    commands.queue(|world: &mut World| {
        Tracker::when_idle(world, |world| {
            if let Err(error) = restore(world) {
                world.trigger(RestoreFailed { error: error.clone() });
                world.commands().queue(|_: &mut World| Err::<(), _>(BevyError::error(error)));
                world.flush();
            }
        });
    });
}

/// Despawning that a restore can undo, on `EntityCommands` and on `EntityWorldMut`.
///
/// ```
/// # use {bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Component)]
/// struct Health(u32);
///
/// fn reap(enemies: Query<(Entity, &Health)>, mut commands: Commands) {
///     for (enemy, health) in enemies {
///         if health.0 == 0 {
///             commands.entity(enemy).destroy();
///         }
///     }
/// }
/// ```
///
/// # Panics
///
/// If the app lacks the [`CheckpointPlugin`](crate::CheckpointPlugin).
pub trait Destroy {
    /// Takes the entity and its descendants out of the game.
    ///
    /// Those that a checkpoint holds become [`Destroyed`](crate::Destroyed), and are despawned
    /// when no checkpoint does. The rest are despawned at once. Destroying twice is harmless.
    fn destroy(&mut self);

    /// Removes a component, keeping the value for a restore to put back.
    ///
    /// `remove` does as well unless an untagged field lacks `Clone`.
    fn destroy_component<C: Component>(&mut self) -> &mut Self;
}

impl Destroy for EntityWorldMut<'_> {
    fn destroy(&mut self) {
        let roots = vec![self.id()];
        self.world_scope(|world| {
            Tracker::soon(world, |tracker, world| destroy::subtrees(tracker, world, roots));
        });
    }

    fn destroy_component<C: Component>(&mut self) -> &mut Self {
        if let Some(value) = self.take::<C>() {
            let entity = self.id();
            self.world_scope(|world| column::keep_spare(&mut world.into(), entity, value));
        }
        self
    }
}

impl Destroy for EntityCommands<'_> {
    fn destroy(&mut self) {
        self.queue_silenced(|mut entity: EntityWorldMut| entity.destroy());
    }

    fn destroy_component<C: Component>(&mut self) -> &mut Self {
        self.queue_silenced(|mut entity: EntityWorldMut| {
            entity.destroy_component::<C>();
        })
    }
}
