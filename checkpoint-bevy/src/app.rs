//! Setting up: the plugin, and the registration of types.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use bevy_ecs::resource::IsResource;
use bevy_transform::components::Transform;
use checkpoint_core::Object;

use crate::column::{ByBits, ByFields, Strategy, Values, Writable};
use crate::markers::SavedResource;
use crate::relation::Links;
use crate::tracker::Tracker;
use crate::{CheckpointAware, Checkpoints, Destroyed, frame, wreck};

/// Adds checkpoints to an app.
///
/// ```
/// # use {bevy_app::App, checkpoint_bevy::prelude::*};
/// let mut app = App::new();
/// app.add_plugins(CheckpointPlugin);
/// assert!(app.world().resource::<Checkpoints>().is_enabled());
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckpointPlugin;

impl Plugin for CheckpointPlugin {
    fn build(&self, app: &mut App) {
        app.register_disabling_component::<Destroyed>();
        app.init_resource::<Checkpoints>()
            .add_observer(wreck::note::<CheckpointAware>)
            .checkpoint_relationship::<ChildOf>()
            .checkpoint_component_with::<Transform, ByBits>();
        frame::add_systems(app);
    }

    #[cfg(feature = "render")]
    fn finish(&self, app: &mut App) {
        crate::render::wrap_extraction(app);
    }
}

/// Says which components, resources and relationships a checkpoint holds.
///
/// A type's first registration counts, and later ones do nothing.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Resource, Checkpoint)]
/// struct Score(u32);
///
/// #[derive(Component, Clone, Copy)]
/// struct Velocity(f32, f32);
///
/// let mut app = App::new();
/// app.add_plugins(CheckpointPlugin)
///     .checkpoint_resource::<Score>()
///     .checkpoint_component_with::<Velocity, ByCopy>()
///     .insert_resource(Score(1));
///
/// app.world_mut().save_checkpoint();
/// app.insert_resource(Score(2)).world_mut().restore_checkpoint().unwrap();
/// assert_eq!(app.world().resource::<Score>().0, 1);
/// ```
///
/// # Panics
///
/// If a checkpoint already exists, since it would lack the type.
pub trait CheckpointApp {
    /// Saves the tagged fields of `C`, and its presence, on tracked entities.
    fn checkpoint_component<C: Writable + Object<Codec: Send + Sync>>(&mut self) -> &mut Self {
        self.checkpoint_component_with::<C, ByFields>()
    }

    /// Saves the tagged fields of `R`, and its presence.
    fn checkpoint_resource<R: Resource + Writable + Object<Codec: Send + Sync>>(
        &mut self,
    ) -> &mut Self {
        self.checkpoint_resource_with::<R, ByFields>()
    }

    /// Saves all of a foreign component, [`ByCopy`](crate::ByCopy), [`ByClone`](crate::ByClone)
    /// or [`ByEq`](crate::ByEq).
    fn checkpoint_component_with<C: Writable, S: Strategy<C>>(&mut self) -> &mut Self;

    /// Saves all of a foreign resource, in the same ways.
    fn checkpoint_resource_with<R: Resource + Writable, S: Strategy<R>>(&mut self) -> &mut Self;

    /// Saves the relationship `R` of tracked entities, and the order of its sources.
    ///
    /// If it is `linked_spawn`, tracking and `destroy` follow it as they follow `ChildOf`.
    fn checkpoint_relationship<R: Relationship>(&mut self) -> &mut Self;
}

impl CheckpointApp for App {
    #[track_caller]
    fn checkpoint_component_with<C: Writable, S: Strategy<C>>(&mut self) -> &mut Self {
        register::<C>(self.world_mut(), |tracker, world| {
            tracker.columns.push(Box::new(Values::<C, S>::register(world)));
        });
        self
    }

    #[track_caller]
    fn checkpoint_resource_with<R: Resource + Writable, S: Strategy<R>>(&mut self) -> &mut Self {
        // A resource is a component of an entity that outlives it, and can also precede it.
        let world = self.checkpoint_component_with::<R, S>().world_mut();
        let holder = IsResource::new(world.register_component::<R>());
        let entity = world.resource_entity::<R>().unwrap_or_else(|| world.spawn(holder).id());
        world.entity_mut(entity).insert(SavedResource);
        self
    }

    #[track_caller]
    fn checkpoint_relationship<R: Relationship>(&mut self) -> &mut Self {
        register::<R>(self.world_mut(), |tracker, world| {
            tracker.registered.push(world.register_component::<R::RelationshipTarget>());
            tracker.relations.push(Box::new(Links::<R>::new(world)));
            world.add_observer(wreck::note::<R>);
        });
        self
    }
}

/// Runs `add` unless `C` is registered.
#[track_caller]
fn register<C: Component>(world: &mut World, add: impl FnOnce(&mut Tracker, &mut World)) {
    assert!(
        world.get_resource::<Checkpoints>().is_none_or(Checkpoints::is_empty),
        "register `{}` before the first save, or call `clear_checkpoints` first",
        std::any::type_name::<C>(),
    );
    let id = world.register_component::<C>();
    Tracker::configure(world, |tracker, world| {
        if !tracker.registered.contains(&id) {
            tracker.registered.push(id);
            add(tracker, world);
            // Rows outlive the last checkpoint until the next sweep.
            tracker.roster.unverified.extend(&tracker.roster.entities);
        }
    });
}
