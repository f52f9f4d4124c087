//! What is remembered of the entities and components that have gone, while a save may need them.

use std::any::Any;
use std::sync::Arc;

use bevy_ecs::change_detection::{CheckChangeTicks, ComponentTicks};
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet, EntityMapper};
use bevy_ecs::prelude::*;

use super::catalog::{Catalog, ComponentType, Layout, Treatment};
use super::lockers::Locker;
use super::observers::{self, TrackedObservers};
use super::ops::Value;
use super::references::Mapper;
use crate::common::engine::Role;
use crate::common::error::RestoreError;
use crate::common::lists::put;

/// What an entity had when it was despawned or destroyed.
pub(crate) struct DespawnRecord {
    pub layout: Arc<Layout>,
    /// One for each of the layout's types.
    pub components: Vec<KeptComponent>,
    pub name: Option<Name>,
    /// The links that were cut, and that no registered relationship has saved.
    pub links: Vec<CutLink>,
    /// The observers that it pins.
    pub observers: Vec<Entity>,
    /// The name of a relationship whose links could not be kept.
    pub unlinked: Option<String>,
    /// Whether it may be exempt, and went by itself: not with its owner or its state.
    pub may_stay_gone: bool,
}

pub(crate) struct KeptComponent {
    pub ticks: ComponentTicks,
    pub value: Kept,
}

pub(crate) enum Kept {
    /// There is no need for a value, or it is among the removed values.
    Elsewhere,
    Value(Value),
    InLocker(Locker),
    /// It could not be copied.
    Missing,
}

/// A `Relationship` component that `source` had.
pub(crate) struct CutLink {
    pub source: Entity,
    pub kind: Arc<ComponentType>,
    pub value: Value,
}

impl DespawnRecord {
    /// For an entity that had no component left when it was despawned, so that nothing saw it go.
    pub fn empty(world: &World) -> Self {
        Self {
            layout: Catalog::layout(world, world.archetypes().empty()),
            components: Vec::new(),
            name: None,
            links: Vec::new(),
            observers: Vec::new(),
            unlinked: None,
            may_stay_gone: false,
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = (&Arc<ComponentType>, &KeptComponent)> {
        self.layout.types.iter().zip(&self.components)
    }

    /// The types that were lost for good.
    pub fn uncopied(&self) -> impl Iterator<Item = &Arc<ComponentType>> {
        let missing = self.parts().filter(|(_, kept)| matches!(kept.value, Kept::Missing));
        missing.map(|(kind, _)| kind).filter(|kind| kind.role != Role::Optional)
    }

    /// Finds out whether `entity` can come back. If `is_tracked`, the columns answer for their types.
    pub fn check(&self, entity: Entity, is_tracked: bool) -> Result<(), RestoreError> {
        let name = || self.name.clone();
        if let Some(relationship) = self.unlinked.clone() {
            return Err(RestoreError::Unlinked { entity, name: name(), relationship });
        }
        let lost = self.uncopied().filter(|kind| !(is_tracked && kind.column.is_some()));
        let lost: Vec<_> = lost.map(|kind| kind.name.clone()).collect();
        if lost.is_empty() {
            Ok(())
        } else {
            Err(RestoreError::Despawned { entity, name: name(), lost })
        }
    }

    pub fn is_observer(&self) -> bool {
        self.layout.types.iter().any(|kind| matches!(kind.treatment, Treatment::Observer))
    }

    /// Lets go of what it holds in the world.
    pub fn release(self, world: &mut World, entity: Entity) {
        if self.is_observer() {
            world.resource_mut::<TrackedObservers>().forget(entity);
        }
        for observer in self.observers {
            observers::unpin(world, observer, None);
        }
        for component in self.components {
            if let Kept::InLocker(locker) = component.value {
                locker.release(world);
            }
        }
    }
}

/// What the saves have of an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Interest {
    #[default]
    None,
    /// Any save that has the entity has its registered components too.
    Tracked,
    /// Some save may have the entity and not those.
    Exempt,
}

/// The last value of a registered type that an entity lost.
struct RemovedValue {
    component: ComponentId,
    value: Value,
    /// The first save that was made without it.
    serial: u64,
}

#[derive(Resource, Default)]
pub(crate) struct Records {
    /// By entity index. The tracker keeps it up to date for the observers, which cannot reach the
    /// tracker during a restore. An entry that outlives its entity only costs a needless record.
    interest: Vec<Interest>,
    records: EntityHashMap<DespawnRecord>,
    removed: EntityHashMap<Vec<RemovedValue>>,
    /// The serial of the oldest save when `removed` was last swept.
    oldest_serial: u64,
    /// The serial that the next save will get.
    pub next_serial: u64,
    /// The entities that have got a record since the tracker last looked.
    pub new: Vec<Entity>,
    /// The entities whose `EntityDestroyed` has been triggered, and that have not gone yet.
    pub doomed: EntityHashSet,
}

impl Records {
    #[inline]
    pub fn interest(&self, entity: Entity) -> Interest {
        self.interest.get(entity.index_u32() as usize).copied().unwrap_or_default()
    }

    /// Whether a save may have `entity`, which is spawned.
    #[inline]
    pub fn holds(&self, entity: Entity) -> bool {
        self.interest(entity) != Interest::None
    }

    #[inline]
    pub fn set_interest(&mut self, entity: Entity, interest: Interest) {
        put(&mut self.interest, entity.index_u32() as usize, interest, Interest::None);
    }

    pub fn get(&self, entity: Entity) -> Option<&DespawnRecord> {
        self.records.get(&entity)
    }

    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut DespawnRecord> {
        self.records.get_mut(&entity)
    }

    pub fn insert(&mut self, entity: Entity, record: DespawnRecord) {
        self.records.insert(entity, record);
        self.new.push(entity);
    }

    pub fn take(&mut self, entity: Entity) -> Option<DespawnRecord> {
        self.records.remove(&entity)
    }

    /// Keeps `value`, which has just left `entity`, for the untagged fields that no save has.
    pub fn put_removed(&mut self, entity: Entity, component: ComponentId, value: Value) {
        let values = self.removed.entry(entity).or_default();
        values.retain(|removed| removed.component != component);
        values.push(RemovedValue { component, value, serial: self.next_serial });
    }

    pub fn removed<C: Any>(&self, entity: Entity, component: ComponentId) -> Option<&C> {
        let mut values = self.removed.get(&entity)?.iter();
        values.find(|removed| removed.component == component)?.value.downcast_ref()
    }

    /// The entities that have lost a value of the type `component`.
    pub fn having_removed(&self, component: ComponentId) -> Vec<Entity> {
        let has_one =
            |values: &[RemovedValue]| values.iter().any(|value| value.component == component);
        self.removed
            .iter()
            .filter(|(_, values)| has_one(values))
            .map(|(&entity, _)| entity)
            .collect()
    }

    /// The name of an entity, whether it is in the game or not.
    pub fn name(world: &World, entity: Entity) -> Option<Name> {
        let remembered =
            world.resource::<Self>().get(entity).and_then(|record| record.name.as_ref());
        remembered.or_else(|| world.get(entity)).cloned()
    }

    #[inline]
    pub fn take_removed(&mut self, entity: Entity, component: ComponentId) -> Option<Value> {
        let values = self.removed.get_mut(&entity)?;
        let index = values.iter().position(|removed| removed.component == component)?;
        Some(values.swap_remove(index).value)
    }

    /// Gives the removed values of a despawned entity to the one that is rebuilt in its place.
    pub fn rename(&mut self, old: Entity, new: Entity) {
        if let Some(values) = self.removed.remove(&old) {
            self.removed.insert(new, values);
        }
    }

    /// Maps the ids in everything that is kept.
    pub fn map_entities(&mut self, world: &World, mapper: &mut Mapper) {
        for record in self.records.values_mut() {
            for (kind, kept) in record.layout.types.iter().zip(&mut record.components) {
                match &mut kept.value {
                    Kept::Value(value) => kind.ops.map_entities(&mut **value, mapper),
                    Kept::InLocker(locker) => locker.map_entities(mapper),
                    Kept::Elsewhere | Kept::Missing => {}
                }
            }
            for link in &mut record.links {
                link.source = mapper.get_mapped(link.source);
                link.kind.ops.map_entities(&mut *link.value, mapper);
            }
        }
        for removed in self.removed.values_mut().flatten() {
            Catalog::get(world, removed.component).ops.map_entities(&mut *removed.value, mapper);
        }
    }

    /// Forgets an entity that no save has any more, and returns its record.
    #[inline]
    pub fn forget(&mut self, entity: Entity, is_spawned: bool) -> Option<DespawnRecord> {
        // Otherwise another entity may have the index by now.
        if is_spawned {
            self.set_interest(entity, Interest::None);
        }
        if !self.removed.is_empty() {
            self.removed.remove(&entity);
        }
        self.take(entity)
    }

    /// Drops the values that were removed before the oldest save that is left.
    pub fn expire_removed(&mut self, oldest_serial: u64) {
        if std::mem::replace(&mut self.oldest_serial, oldest_serial) != oldest_serial {
            self.removed.retain(|_, values| {
                values.retain(|removed| removed.serial > oldest_serial);
                !values.is_empty()
            });
        }
    }

    /// Forgets everything, and gives back the memory.
    pub fn reset(world: &mut World) {
        let old = std::mem::take(&mut *world.resource_mut::<Self>());
        world.resource_mut::<Self>().doomed = old.doomed;
        for (entity, record) in old.records {
            record.release(world, entity);
        }
        observers::attach_unpinned(world);
    }

    /// Keeps old ticks from wrapping round into the future.
    pub fn check_ticks(&mut self, check: CheckChangeTicks) {
        for component in self.records.values_mut().flat_map(|record| &mut record.components) {
            component.ticks.added.check_tick(check);
            component.ticks.changed.check_tick(check);
        }
    }
}
