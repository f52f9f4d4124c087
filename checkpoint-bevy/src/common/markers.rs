//! The components that say which entities are saved.

use bevy_ecs::prelude::*;

/// Tracks an entity and all its descendants, present and future.
///
/// A checkpoint holds their existence, parent, sibling order, `Transform` and
/// [registered](crate::CheckpointApp) components.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// let level = world.spawn(CheckpointAware).id();
/// world.save_checkpoint();
/// let bullet = world.spawn(ChildOf(level)).id();
/// world.restore_checkpoint().unwrap();
/// assert!(world.get_entity(bullet).is_err());
/// ```
///
/// A game with no level root can require it, so that no `spawn` has to change:
///
/// ```
/// # use {bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Component)]
/// #[require(CheckpointAware)]
/// struct Enemy;
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct CheckpointAware;

/// Exempts the components of a subtree inside a tracked tree from being saved and restored.
///
/// Its existence and links are still restored, so the tree is never torn. A descendant that is
/// [`CheckpointAware`] is tracked again.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, bevy_transform::prelude::*};
/// # use checkpoint_bevy::prelude::*;
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// let player = world.spawn(CheckpointAware).id();
/// let camera = world.spawn((CheckpointExempt, ChildOf(player), Transform::IDENTITY)).id();
/// world.save_checkpoint();
/// world.get_mut::<Transform>(camera).unwrap().translation.z = 5.0;
/// world.restore_checkpoint().unwrap();
/// assert_eq!(world.get::<Transform>(camera).unwrap().translation.z, 5.0);
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct CheckpointExempt;

/// Tracks the entity that holds a registered resource, out of sight of the game's queries for
/// [`CheckpointAware`].
#[derive(Component)]
pub(crate) struct SavedResource;

/// All that is left of a destroyed entity, whose id a checkpoint may still need.
///
/// Queries skip such an entity, but `World::get_entity` and `Commands::get_entity` find it.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// let coin = world.spawn((CheckpointAware, Name::new("coin"))).id();
/// world.save_checkpoint();
/// world.entity_mut(coin).destroy();
///
/// assert!(world.entity(coin).contains::<Destroyed>());
/// assert!(!world.entity(coin).contains::<Name>());
/// ```
#[derive(Component, Debug)]
#[component(immutable, clone_behavior = Ignore)]
#[non_exhaustive]
pub struct Destroyed;

/// Whether `entity` is in the game: spawned, and not destroyed.
pub(crate) fn is_alive(world: &World, entity: Entity) -> bool {
    world.get_entity(entity).is_ok_and(|found| !found.contains::<Destroyed>())
}

/// Hides an entity that stores a component for a destroyed one.
#[derive(Component)]
pub(crate) struct LockerEntity;

/// Marks the plugin's own observers, which are never muted.
#[derive(Component)]
pub(crate) struct OwnObserver;
