//! Removed components, kept for the untagged fields that no checkpoint has.

use std::collections::HashMap;

use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use checkpoint_core::engine::Codec;

use crate::tracker::Home;

/// The last `C` that each row lost.
pub(super) struct Spares<C> {
    /// With the serial of the first save that did not have it.
    values: HashMap<usize, (C, u64)>,
    oldest_save: u64,
}

impl<C> Default for Spares<C> {
    fn default() -> Self {
        Self { values: HashMap::new(), oldest_save: 0 }
    }
}

impl<C> Spares<C> {
    pub fn put(&mut self, row: usize, value: C, now: u64) {
        self.values.insert(row, (value, now));
    }

    pub fn get(&self, row: usize) -> Option<&C> {
        self.values.get(&row).map(|(value, _)| value)
    }

    #[inline]
    pub fn take(&mut self, row: usize) -> Option<C> {
        if self.values.is_empty() { None } else { self.values.remove(&row).map(|(value, _)| value) }
    }

    /// Drops the values that were removed before the oldest save that is left.
    pub fn expire(&mut self, oldest_save: u64) {
        if std::mem::replace(&mut self.oldest_save, oldest_save) != oldest_save {
            self.values.retain(|_, &mut (_, removed)| removed > oldest_save);
        }
    }
}

/// Keeps `value`, which has just left `entity`, if its type is registered and a save may need it.
pub(crate) fn keep<C: Component>(world: &mut DeferredWorld, entity: Entity, value: C) {
    let Some(mut home) = world.get_resource_mut::<Home>() else { return };
    home.note(entity, |tracker, row| {
        let mut spares = tracker.columns.iter_mut().map(|column| column.spares());
        if let Some(spares) = spares.find_map(|spares| spares.downcast_mut::<Spares<C>>()) {
            spares.put(row, value, tracker.roster.timeline.now());
        }
    });
}

/// Observes removals. The value cannot be moved out at this point, so its fields are cloned.
pub(super) fn rescue<C: Component, K: Codec<C>>(removal: On<Remove<C>>, mut world: DeferredWorld) {
    if world.resource::<Home>().may_hold(removal.entity)
        && let Some(twin) = world.get::<C>(removal.entity).and_then(K::duplicate)
    {
        keep(&mut world, removal.entity, twin);
    }
}
