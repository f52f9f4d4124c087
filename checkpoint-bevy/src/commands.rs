//! The calls that a game makes, on `Commands` and on the `World`.

use bevy_ecs::prelude::*;

use crate::common::checkpoints::Checkpoints;
use crate::common::error::RestoreError;
use crate::common::events::{CheckpointRestored, CheckpointSaved, DestroyCause, RestoreFailed};
use crate::common::recording::FrameTarget;
use crate::common::requests;
use crate::common::slot::Slot;
use crate::despawn::destroy;
use crate::despawn::records::Records;
use crate::tracker::report::Forgotten;
use crate::tracker::restore::Target;
use crate::tracker::state::Tracker;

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
/// A call is carried out at once, or at the next sync point if it is on `Commands`. In a schedule
/// that runs a physics engine, and in a state transition, it waits until that has ended. A restore
/// on the `World` then returns `Ok`, and reports a refusal as one on `Commands` does.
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

    /// Restores the frame that lies `frames` before the one last recorded or gone back to. Those ahead
    /// of it are forgotten when the next is recorded.
    fn rewind(&mut self, frames: usize) -> Self::Outcome;

    /// Undoes a [`rewind`](Self::rewind) by `frames`, if no frame has been recorded since.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_transform::prelude::*, checkpoint_bevy::prelude::*};
    /// # let mut app = App::new();
    /// # let world = app.add_plugins(CheckpointPlugin).world_mut();
    /// let ball = world.spawn(CheckpointAware).id();
    /// for x in [1.0, 2.0, 3.0] {
    ///     world.entity_mut(ball).insert(Transform::from_xyz(x, 0.0, 0.0));
    ///     world.record_frame();
    /// }
    /// world.seek(0).unwrap();
    /// world.forward(1).unwrap();
    /// assert_eq!(world.get::<Transform>(ball).unwrap().translation.x, 2.0);
    /// ```
    fn forward(&mut self, frames: usize) -> Self::Outcome;

    /// Restores the frame at `index`, counted from the oldest. See [`forward`](Self::forward).
    fn seek(&mut self, index: usize) -> Self::Outcome;

    /// Removes a resource, keeping the value for a restore to put back.
    ///
    /// `remove_resource` does as well unless an untagged field lacks `Clone`.
    fn destroy_resource<R: Resource>(&mut self);
}

impl CheckpointCommands for World {
    type Outcome = Result<(), RestoreError>;

    fn save_checkpoint_to(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        requests::submit(self, |world| {
            if Tracker::run(world, |tracker, world| tracker.save(world, &slot)) {
                world.trigger(CheckpointSaved { slot });
                world.flush();
            }
        });
    }

    fn restore_checkpoint_from(&mut self, slot: impl Into<Slot>) -> Self::Outcome {
        restore_directly(self, Target::Slot(slot.into()))
    }

    fn forget_checkpoint(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        submit(self, move |_, world| _ = world.resource_mut::<Checkpoints>().slots.remove(&slot));
    }

    fn clear_checkpoints(&mut self) {
        submit(self, |_, world| world.resource_mut::<Checkpoints>().clear());
    }

    fn record_frame(&mut self) {
        submit(self, Tracker::record_frame);
    }

    fn rewind(&mut self, frames: usize) -> Self::Outcome {
        restore_directly(self, Target::Frame(FrameTarget::Back(frames)))
    }

    fn forward(&mut self, frames: usize) -> Self::Outcome {
        restore_directly(self, Target::Frame(FrameTarget::Ahead(frames)))
    }

    fn seek(&mut self, index: usize) -> Self::Outcome {
        restore_directly(self, Target::Frame(FrameTarget::At(index)))
    }

    fn destroy_resource<R: Resource>(&mut self) {
        if let Some(entity) = self.resource_entity::<R>() {
            self.entity_mut(entity).destroy_component::<R>();
        }
    }
}

fn submit(
    world: &mut World,
    operation: impl FnOnce(&mut Tracker, &mut World) + Send + Sync + 'static,
) {
    requests::submit(world, |world| Tracker::run(world, operation));
}

fn restore_directly(world: &mut World, target: Target) -> Result<(), RestoreError> {
    if requests::is_busy(world) {
        return Err(RestoreError::Busy);
    }
    if requests::is_blocked(world) {
        submit_restore(world, target);
        return Ok(());
    }
    // What was asked for earlier comes first.
    world.flush();
    requests::serve(world);
    let result = restore(world, target);
    requests::serve(world);
    result
}

fn queue_restore(commands: &mut Commands, target: Target) {
    commands.queue(|world: &mut World| submit_restore(world, target));
}

fn submit_restore(world: &mut World, target: Target) {
    requests::submit(world, |world| {
        if let Err(error) = restore(world, target) {
            log::error!("cannot restore: {error}");
            world.trigger(RestoreFailed { error });
            world.flush();
        }
    });
}

fn restore(world: &mut World, target: Target) -> Result<(), RestoreError> {
    Tracker::run(world, |tracker, world| {
        let (mark, save) = Tracker::find(world, &target)?;
        let outcome = tracker.restore(world, mark, &save)?;
        let slot = match target {
            Target::Slot(slot) => Some(slot),
            Target::Frame(target) => {
                let recording = &mut world.resource_mut::<Checkpoints>().into_inner().recording;
                if let Some(frame) = recording.number(target) {
                    recording.frames.go_to(frame);
                }
                None
            }
        };
        outcome.returned.announce(world);
        world.trigger(CheckpointRestored { slot });
        outcome.result
    })
}

impl CheckpointCommands for Commands<'_, '_> {
    type Outcome = ();

    fn save_checkpoint_to(&mut self, slot: impl Into<Slot>) {
        let slot = slot.into();
        self.queue(|world: &mut World| world.save_checkpoint_to(slot));
    }

    fn restore_checkpoint_from(&mut self, slot: impl Into<Slot>) {
        queue_restore(self, Target::Slot(slot.into()));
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
        queue_restore(self, Target::Frame(FrameTarget::Back(frames)));
    }

    fn forward(&mut self, frames: usize) {
        queue_restore(self, Target::Frame(FrameTarget::Ahead(frames)));
    }

    fn seek(&mut self, index: usize) {
        queue_restore(self, Target::Frame(FrameTarget::At(index)));
    }

    fn destroy_resource<R: Resource>(&mut self) {
        self.queue(World::destroy_resource::<R>);
    }
}

/// Lists the state that checkpoints leave out: what has changed since the oldest one, and what the
/// restores so far have [logged](Checkpoints::set_reporting). For a test that plays a level.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Component, Checkpoint)]
/// struct Ammo(u32);
///
/// let mut app = App::new();
/// let world = app.add_plugins(CheckpointPlugin).world_mut();
/// let gun = world.spawn((CheckpointAware, Ammo(6))).id();
/// world.save_checkpoint();
/// world.get_mut::<Ammo>(gun).unwrap().0 -= 1;
///
/// let forgotten = checkpoint_bevy::find_forgotten(world);
/// assert_eq!(forgotten[0].line, "app.checkpoint_component::<Ammo>()");
/// ```
///
/// # Panics
///
/// If the app lacks the [`CheckpointPlugin`](crate::CheckpointPlugin), or from inside a save or a
/// restore.
pub fn find_forgotten(world: &mut World) -> Vec<Forgotten> {
    world.flush();
    Tracker::run(world, Tracker::find_forgotten)
}

/// A despawn that keeps the id for a restore, on `EntityCommands` and on `EntityWorldMut`.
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
    /// Takes the entity and its descendants out of the game, as `despawn` does.
    ///
    /// Hooks, observers and `RemovedComponents` see it go. But if a checkpoint holds it, its id stays
    /// behind as [`Destroyed`](crate::Destroyed), and a restore brings it back under that id, with
    /// components that could not have been copied. Destroying twice is harmless.
    fn destroy(&mut self);

    /// Removes a component, keeping the value for a restore to put back.
    ///
    /// `remove` does as well unless an untagged field lacks `Clone`.
    fn destroy_component<C: Component>(&mut self) -> &mut Self;
}

impl Destroy for EntityWorldMut<'_> {
    fn destroy(&mut self) {
        let entity = self.id();
        self.world_scope(|world| {
            requests::exclusively(world, |world| {
                destroy::subtrees(world, vec![entity], DestroyCause::Game)
            });
            Tracker::tidy(world);
            requests::serve(world);
        });
    }

    fn destroy_component<C: Component>(&mut self) -> &mut Self {
        let entity = self.id();
        if let Some(value) = self.take::<C>() {
            self.world_scope(|world| {
                let component = world.register_component::<C>();
                if let Some(mut records) =
                    world.get_resource_mut::<Records>().filter(|records| records.holds(entity))
                {
                    records.put_removed(entity, component, Box::new(value));
                }
            });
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
