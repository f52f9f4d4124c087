//! Makes a destroyed entity invisible to the game and its plugins, and visible again.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::{ADD, DISCARD, INSERT, REMOVE};
use bevy_ecs::prelude::*;

use crate::audio;
use crate::frame::Clock;

/// On an entity that is destroyed, and kept because a checkpoint can bring it back.
///
/// Queries skip such entities. They also carry Bevy's `Disabled`, which is what physics engines
/// and other plugins watch for; an entity that the game had disabled stays so when it is revived.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// use bevy_ecs::entity_disabling::Disabled;
///
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// let coin = world.spawn(CheckpointAware).id();
/// world.save_checkpoint();
/// world.entity_mut(coin).destroy();
///
/// let mut kept = world.query_filtered::<Entity, (With<Destroyed>, Allow<Disabled>)>();
/// assert_eq!(kept.single(world).unwrap(), coin);
/// ```
#[derive(Component, Debug)]
#[component(immutable, clone_behavior = Ignore)]
pub struct Destroyed {
    pub(crate) added_disabled: bool,
    /// Some system may have missed the changes that are newer than this.
    seen: Option<Tick>,
}

/// Hides and reveals a batch of entities.
pub(crate) struct Veil {
    /// Whether anything observes `Disabled`. Its queries must then find the entity, so the two
    /// components go on and come off one at a time.
    observed: bool,
    seen: Option<Tick>,
}

impl Veil {
    pub fn new(world: &World) -> Self {
        let observes = |event, id: ComponentId| {
            let observers = world.observers().try_get_observers(event);
            observers.is_some_and(|observers| observers.component_observers().contains_key(&id))
        };
        let observed = world.component_id::<Disabled>().is_some_and(|id| {
            [ADD, INSERT, DISCARD, REMOVE].into_iter().any(|event| observes(event, id))
        });
        Self { observed, seen: world.resource::<Clock>().seen() }
    }

    pub fn hide(&self, mut entity: EntityWorldMut) {
        audio::silence(&mut entity);
        #[cfg(feature = "render")]
        crate::render::hide(&mut entity);
        let added_disabled = !entity.contains::<Disabled>();
        if added_disabled && self.observed && entity.insert(Disabled).is_despawned() {
            return;
        }
        entity.insert_if_new((Destroyed { added_disabled, seen: self.seen }, Disabled));
    }

    /// Takes off what `hide` put on, and returns it.
    pub fn lift(&self, entity: &mut EntityWorldMut) -> Option<Destroyed> {
        if entity.get::<Destroyed>()?.added_disabled && !self.observed {
            let both = entity.take::<(Destroyed, Disabled)>();
            return both.map(|(destroyed, _)| destroyed).or_else(|| entity.take());
        }
        let destroyed = entity.take::<Destroyed>()?;
        if destroyed.added_disabled && entity.is_spawned() {
            entity.remove::<Disabled>();
        }
        Some(destroyed)
    }

    pub fn reveal(&self, mut entity: EntityWorldMut) {
        let Some(destroyed) = self.lift(&mut entity).filter(|_| entity.is_spawned()) else {
            return;
        };
        if let Some(seen) = destroyed.seen {
            repeat_changes(&mut entity, seen);
        }
        audio::resume(&mut entity);
        #[cfg(feature = "render")]
        crate::render::reveal(&mut entity);
    }
}

/// Marks as changed again whatever changed after `seen`, for the systems that could not see it.
fn repeat_changes(entity: &mut EntityWorldMut, seen: Tick) {
    let now = entity.world().read_change_tick();
    for index in 0..entity.archetype().component_count() {
        let id = entity.archetype().components()[index];
        if entity.get_change_ticks_by_id(id).is_some_and(|ticks| ticks.is_changed(seen, now))
            && let Ok(mut component) = entity.get_mut_by_id(id)
        {
            component.set_changed();
        }
    }
}
