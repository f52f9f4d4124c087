//! Makes a destroyed entity invisible to the game and its plugins, and visible again.

use std::any::TypeId;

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
    /// `None` before the first frame, when no system can miss anything.
    unseen: Option<Unseen>,
}

/// The changes that systems may have missed, because the entity was destroyed.
#[derive(Clone, Copy, Debug)]
struct Unseen {
    /// Every system had a turn between this tick and the destroy.
    seen: Tick,
    destroyed: Tick,
}

/// Whether a destroyed entity's `C` may be ours, and come off when it is revived.
pub(crate) fn is_veil<C: Component>() -> bool {
    TypeId::of::<C>() == TypeId::of::<Disabled>()
}

/// Hides and reveals a batch of entities.
pub(crate) struct Veil {
    /// Whether anything observes `Disabled`. Its queries must then find the entity, so the two
    /// components go on and come off one at a time.
    observed: bool,
    unseen: Option<Unseen>,
}

impl Veil {
    pub fn new(world: &mut World) -> Self {
        let observes = |event, id: ComponentId| {
            let observers = world.observers().try_get_observers(event);
            observers.is_some_and(|observers| observers.component_observers().contains_key(&id))
        };
        let observed = world.component_id::<Disabled>().is_some_and(|id| {
            [ADD, INSERT, DISCARD, REMOVE].into_iter().any(|event| observes(event, id))
        });
        let (seen, destroyed) = (world.resource::<Clock>().seen(), world.increment_change_tick());
        Self { observed, unseen: seen.map(|seen| Unseen { seen, destroyed }) }
    }

    pub fn hide(&self, mut entity: EntityWorldMut) {
        audio::silence(&mut entity);
        #[cfg(feature = "render")]
        crate::render::hide(&mut entity);
        let added_disabled = !entity.contains::<Disabled>();
        if added_disabled && self.observed && entity.insert(Disabled).is_despawned() {
            return;
        }
        entity.insert_if_new((Destroyed { added_disabled, unseen: self.unseen }, Disabled));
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

    pub fn reveal(&self, mut entity: EntityWorldMut, registered: &[ComponentId]) {
        let Some(destroyed) = self.lift(&mut entity).filter(|_| entity.is_spawned()) else {
            return;
        };
        if let Some(unseen) = destroyed.unseen {
            repeat_changes(&mut entity, unseen, registered);
        }
        audio::resume(&mut entity);
        #[cfg(feature = "render")]
        crate::render::reveal(&mut entity);
    }
}

/// Marks as changed again what systems may have missed.
///
/// An unregistered component counts only if it changed after the destroy. Its last value before
/// that belongs to the undone future, and a physics engine would prefer it to the `Transform`.
fn repeat_changes(entity: &mut EntityWorldMut, unseen: Unseen, registered: &[ComponentId]) {
    let now = entity.world().read_change_tick();
    for index in 0..entity.archetype().component_count() {
        let id = entity.archetype().components()[index];
        let since = if registered.contains(&id) { unseen.seen } else { unseen.destroyed };
        if entity.get_change_ticks_by_id(id).is_some_and(|ticks| ticks.is_changed(since, now))
            && let Ok(mut component) = entity.get_mut_by_id(id)
        {
            component.set_changed();
        }
    }
}
