//! Setting up: the plugin, and the registration of types.

use std::marker::PhantomData;

use bevy_app::{App, Plugin};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use bevy_transform::components::Transform;
use checkpoint_core::Object;

use crate::column::strategy::{ByBits, ByFields, Strategy};
use crate::common::checkpoints::Checkpoints;
use crate::common::engine::Role;
use crate::common::markers::{CheckpointAware, CheckpointExempt, Destroyed, LockerEntity};
use crate::common::requests::{self, Requests};
use crate::common::writable::Writable;
use crate::despawn::awaited::AwaitedComponents;
use crate::despawn::capture::Warnings;
use crate::despawn::catalog::Catalog;
use crate::despawn::keep::CheckpointKeepApp;
use crate::despawn::lockers::FreeLockers;
use crate::despawn::observers::{Pins, TrackedObservers};
use crate::despawn::watch::DespawnWatch;
use crate::presets;
use crate::presets::messages::ClearMessages;
use crate::presets::physics::PhysicsRepairs;
use crate::presets::time::Clocks;
use crate::tracker::frame;
use crate::tracker::register::{add_component, add_relationship, add_resource};
use crate::tracker::state::Tracker;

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
        app.register_disabling_component::<LockerEntity>();
        frame::add_systems(app);

        let world = app.world_mut();
        world.init_resource::<AwaitedComponents>();
        world.init_resource::<DespawnWatch>();
        world.init_resource::<FreeLockers>();
        world.init_resource::<Pins>();
        world.init_resource::<TrackedObservers>();
        world.init_resource::<Warnings>();
        world.init_resource::<Requests>();
        add_relationship::<ChildOf>(world);
        add_component::<Transform, ByBits>(world);
        Tracker::register::<Self>(world, |tracker, _| {
            _ = tracker.extension(PhysicsRepairs::default)
        });
        world.init_resource::<Checkpoints>();

        // The tracker puts these back itself.
        app.checkpoint_derived::<(CheckpointAware, CheckpointExempt)>();
        app.checkpoint_keep::<(Name, Disabled)>();
        #[cfg(any(feature = "2d", feature = "3d"))]
        presets::visuals::keep_unreflected(app.world_mut());
        #[cfg(feature = "audio")]
        presets::audio::register(app.world_mut());
        find_other_plugins(app);
    }

    fn finish(&self, app: &mut App) {
        find_other_plugins(app);
    }
}

/// They may have been added before this plugin or after it.
fn find_other_plugins(app: &mut App) {
    requests::block_during_physics(app.world_mut());
    #[cfg(feature = "scene")]
    presets::models::register(app);
    #[cfg(feature = "scene")]
    presets::scenes::register(app);
}

/// Says what a checkpoint holds. [States](crate::CheckpointStateApp) and
/// [kept types](crate::CheckpointKeepApp) have traits of their own.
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
/// If a checkpoint already exists, since it would lack the type. The last two methods can be
/// called at any time.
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
    ///
    /// Any other fields of `R`, or of its list of sources, are kept but not rewound, like untagged
    /// ones. To rewind those of `R`, register it as a component too.
    fn checkpoint_relationship<R: Relationship>(&mut self) -> &mut Self;

    /// Drops the messages of the type `M` that are in flight at a restore.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
    /// #[derive(Message)]
    /// struct Damage(u32);
    ///
    /// let mut app = App::new();
    /// app.add_plugins(CheckpointPlugin).add_message::<Damage>().checkpoint_message::<Damage>();
    /// let world = app.world_mut();
    /// world.save_checkpoint();
    /// world.write_message(Damage(99));
    /// world.restore_checkpoint().unwrap();
    /// assert!(world.resource::<Messages<Damage>>().is_empty());
    /// ```
    fn checkpoint_message<M: Message>(&mut self) -> &mut Self;

    /// Saves `Time`, `Time<Virtual>` and `Time<Fixed>`, with their speed and whether they are paused.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_time::prelude::*, checkpoint_bevy::prelude::*};
    /// let mut app = App::new();
    /// app.add_plugins((bevy_time::TimePlugin, CheckpointPlugin)).checkpoint_time();
    /// app.world_mut().save_checkpoint();
    /// app.update();
    /// app.update();
    /// app.world_mut().restore_checkpoint().unwrap();
    /// assert_eq!(app.world().resource::<Time>().elapsed_secs(), 0.0);
    /// ```
    fn checkpoint_time(&mut self) -> &mut Self;

    /// Saves what games commonly animate, as far as this crate's features reach.
    ///
    /// | Feature | Saves |
    /// |---|---|
    /// | `2d` | `Visibility`, `Sprite`, `Mesh2d`, `MeshMaterial2d<ColorMaterial>` |
    /// | `3d` | `Visibility`, `Mesh3d`, `MeshMaterial3d<StandardMaterial>` |
    /// | `animation` | `AnimationPlayer`, `AnimationTransitions` |
    ///
    /// ```
    /// # use {bevy_app::App, checkpoint_bevy::prelude::*};
    /// App::new().add_plugins(CheckpointPlugin).checkpoint_visuals();
    /// ```
    fn checkpoint_visuals(&mut self) -> &mut Self;

    /// Says that the game or a plugin works these components out by itself, as it does a cache or a
    /// handle. An entity comes back without them, and they are never [reported](crate::Forgotten).
    /// An `Added<T>` system does not see an entity come back, so make them anywhere else.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
    /// #[derive(Component)]
    /// struct PathCache(Vec<u32>);
    ///
    /// let mut app = App::new();
    /// let world = app.add_plugins(CheckpointPlugin).checkpoint_derived::<PathCache>().world_mut();
    /// let orc = world.spawn((CheckpointAware, PathCache(vec![1, 2]))).id();
    /// world.save_checkpoint();
    /// world.despawn(orc);
    /// world.restore_checkpoint().unwrap();
    /// assert_eq!(world.query::<&PathCache>().iter(world).count(), 0);
    /// ```
    fn checkpoint_derived<B: Bundle>(&mut self) -> &mut Self;

    /// Says that these components and resources are left out of checkpoints on purpose, so that they
    /// are not [reported](crate::Forgotten). For a state `S`, name `State<S>`.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
    /// #[derive(Component)]
    /// struct Highlighted;
    ///
    /// let mut app = App::new();
    /// let world = app.add_plugins(CheckpointPlugin).checkpoint_ignore::<Highlighted>().world_mut();
    /// let orc = world.spawn(CheckpointAware).id();
    /// world.save_checkpoint();
    /// world.entity_mut(orc).insert(Highlighted);
    /// assert_eq!(checkpoint_bevy::find_forgotten(world), []);
    /// ```
    fn checkpoint_ignore<B: Bundle>(&mut self) -> &mut Self;
}

impl CheckpointApp for App {
    #[track_caller]
    fn checkpoint_component_with<C: Writable, S: Strategy<C>>(&mut self) -> &mut Self {
        add_component::<C, S>(self.world_mut());
        self
    }

    #[track_caller]
    fn checkpoint_resource_with<R: Resource + Writable, S: Strategy<R>>(&mut self) -> &mut Self {
        add_resource::<R, S>(self.world_mut());
        self
    }

    #[track_caller]
    fn checkpoint_relationship<R: Relationship>(&mut self) -> &mut Self {
        // The tracker takes its first relation for the hierarchy.
        add_relationship::<ChildOf>(self.world_mut());
        add_relationship::<R>(self.world_mut());
        self
    }

    #[track_caller]
    fn checkpoint_message<M: Message>(&mut self) -> &mut Self {
        Tracker::register::<M>(self.world_mut(), |tracker, _| {
            tracker.extension(|| ClearMessages::<M>(PhantomData));
        });
        self
    }

    #[track_caller]
    fn checkpoint_time(&mut self) -> &mut Self {
        Tracker::register::<bevy_time::Time>(self.world_mut(), |tracker, _| {
            tracker.extension(|| Clocks);
        });
        self
    }

    #[track_caller]
    fn checkpoint_visuals(&mut self) -> &mut Self {
        presets::visuals::register(self.world_mut());
        self
    }

    fn checkpoint_derived<B: Bundle>(&mut self) -> &mut Self {
        Catalog::declare::<B>(self.world_mut(), |declared| declared.role = Some(Role::Derived));
        self
    }

    fn checkpoint_ignore<B: Bundle>(&mut self) -> &mut Self {
        Catalog::declare::<B>(self.world_mut(), |declared| declared.ignored = true);
        self
    }
}
