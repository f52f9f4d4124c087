//! Gives an entity its components back, from its record.
//!
//! It takes three steps, and a restore does each for all entities before it does the next:
//!
//! 1. The components go on one by one, with the observers muted. Hooks run.
//! 2. `Add` and `Insert` are triggered once, for the whole entity, as a spawn would.
//! 3. What that did to set the entity up a second time is taken back.

use std::sync::Arc;

use bevy_ecs::change_detection::{ComponentTicks, Tick};
use bevy_ecs::component::ComponentId;
use bevy_ecs::lifecycle::{AddEvent, InsertEvent};
use bevy_ecs::prelude::*;

use super::awaited::AwaitedComponents;
use super::catalog::{Catalog, ComponentType, Layout, Treatment};
use super::destroy::{clear_late_insertions, despawn, for_components};
use super::mute::{Audience, Audiences};
use super::observers::{self, TrackedObserver, TrackedObservers};
use super::ops::Value;
use super::records::{CutLink, DespawnRecord, Kept, Records};
use crate::common::engine::{Owner, Role};
use crate::common::markers::{Destroyed, is_alive};
use crate::common::save::long_ago;

/// One entity on its way back.
pub(crate) struct Refill {
    entity: Entity,
    /// The id that it had when it went.
    old: Entity,
    record: DespawnRecord,
    /// Whether an observer was muted, and so is owed the events of step 2.
    observed: bool,
    /// Whether any observer, or any hook of the game, runs for its components.
    may_be_redone: bool,
    /// The components for those events, once step 1 has ended.
    added: Vec<ComponentId>,
    /// The components that the save has and the record has not.
    pub regained: Vec<Arc<ComponentType>>,
    /// There are none unless it `may_be_redone`.
    originals: Vec<Original>,
}

impl Refill {
    /// `entity` is the destroyed entity `old` itself, or a new and empty one.
    pub fn new(world: &mut World, audiences: &mut Audiences, old: Entity, entity: Entity) -> Self {
        let record = world.resource_mut::<Records>().take(old);
        let record = record.unwrap_or_else(|| DespawnRecord::empty(world));
        if entity == old {
            clear_late_insertions(world, entity);
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.remove::<Destroyed>();
            }
        }
        let runs_code = |kind: &Arc<ComponentType>| {
            kind.brings_game_hooks || !audiences.of(world, kind).is_empty()
        };
        let may_be_redone = record.layout.types.iter().any(runs_code);
        let added = Vec::with_capacity(2 * record.layout.types.len());
        Self {
            entity,
            old,
            record,
            observed: false,
            may_be_redone,
            added,
            regained: Vec::new(),
            originals: Vec::new(),
        }
    }

    pub fn entity(&self) -> Entity {
        self.entity
    }

    pub fn layout(&self) -> Arc<Layout> {
        Arc::clone(&self.record.layout)
    }

    /// Step 1 for a component that `insert` puts on.
    #[inline]
    pub fn insert_with(
        &mut self,
        world: &mut World,
        audiences: &mut Audiences,
        kind: &ComponentType,
        insert: impl FnOnce(&mut World),
    ) {
        let audience = audiences.of(world, kind);
        self.observed |= !audience.is_empty();
        let _muted = audience.mute_until_flush(world);
        insert(world);
        self.added.extend(&kind.brings);
    }

    /// Step 1 for the component at `index` of the layout, as it was when the entity went.
    pub fn insert_kept(&mut self, world: &mut World, audiences: &mut Audiences, index: usize) {
        let entity = self.entity;
        let kind = Arc::clone(&self.record.layout.types[index]);
        let mut value =
            match std::mem::replace(&mut self.record.components[index].value, Kept::Elsewhere) {
                Kept::Value(value) => value,
                Kept::InLocker(locker) => {
                    self.observed |= !audiences.of(world, &kind).is_empty();
                    self.added.extend(&kind.brings);
                    return locker.unload(world, entity);
                }
                Kept::Elsewhere if matches!(kind.treatment, Treatment::CopyAsRemoved) => {
                    let removed = world.resource_mut::<Records>().take_removed(entity, kind.id);
                    let Some(value) = removed else { return };
                    value
                }
                Kept::Elsewhere | Kept::Missing => return,
            };
        if kind.is_link && refers_to_the_dead(world, &kind, &mut value) {
            return;
        }

        let original = self.may_be_redone.then(|| kind.ops.copy(&*value)).flatten();
        self.insert_with(world, audiences, &kind, |world| {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                kind.ops.insert(&mut entity, value);
            }
        });
        if let Some(value) = original {
            self.originals.push(Original { kind, value, copied: world.increment_change_tick() });
        }
    }

    /// Ends step 1.
    pub fn list_added(&mut self, world: &World) {
        let Some(found) = world.get_entity(self.entity).ok().filter(|_| self.observed) else {
            return;
        };
        let layout = &self.record.layout;
        let has_stayed = |id: ComponentId| {
            let was_there = layout.types.iter().any(|kind| kind.id == id);
            self.entity == self.old && was_there && !layout.stripped.contains(&id)
        };
        let present = found.archetype().iter_components();
        self.added = present.filter(|&id| self.added.contains(&id) && !has_stayed(id)).collect();
    }

    /// Step 2.
    pub fn announce(&mut self, world: &mut World) {
        let entity = self.entity;
        let Some(found) = world.get_entity(entity).ok().filter(|_| self.observed) else { return };
        // An observer of an earlier entity may have taken some off again.
        self.added.retain(|&id| found.contains_id(id));
        world.trigger_with(AddEvent { entity }, for_components(&self.added));
        world.trigger_with(InsertEvent { entity }, for_components(&self.added));
        world.flush();
    }

    /// Step 3, and the links and observers, which have waited for the other entities.
    pub fn finish(mut self, world: &mut World, audiences: &mut Audiences) {
        let entity = self.entity;
        for link in std::mem::take(&mut self.record.links) {
            restore_link(world, link);
        }
        if !is_alive(world, entity) {
            return self.record.release(world, self.old);
        }
        self.undo_second_set_up(world);
        for observer in std::mem::take(&mut self.record.observers) {
            let returned = Some(entity).filter(|&entity| is_alive(world, entity));
            observers::unpin(world, observer, returned);
        }
        if self.record.is_observer() {
            TrackedObservers::bring_back(world, self.old, entity);
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.insert(TrackedObserver);
            }
        }
        let changed = world.change_tick();
        for (kind, kept) in self.record.parts() {
            let is_back = match kind.treatment {
                Treatment::Sources(_) => kind.role != Role::ColliderList,
                Treatment::Skip if kind.owner != Owner::Game => false,
                _ => self.added.contains(&kind.id),
            };
            if is_back && !kind.is_set_up_when_added {
                let audience = audiences.of(world, kind);
                set_ticks(world, audience, entity, kind, ComponentTicks { changed, ..kept.ticks });
            } else if !is_back && kind.is_derived_by_game {
                world.resource_mut::<AwaitedComponents>().add(entity, kind);
            }
        }
        for kind in &self.regained {
            let audience = audiences.of(world, kind);
            backdate_regained(world, audience, entity, kind);
        }
    }

    /// Takes back what hooks and observers did to the entity itself. What they spawned under it goes
    /// with everything else that is newer than the save.
    fn undo_second_set_up(&mut self, world: &mut World) {
        let entity = self.entity;
        let layout = &self.record.layout;
        if !self.observed && !self.may_be_redone {
            return;
        }
        for observer in observers::watching_only(world, entity) {
            despawn(world, observer);
        }

        for original in std::mem::take(&mut self.originals) {
            original.put_back(world, entity);
        }

        let Ok(found) = world.get_entity(entity) else { return };
        let is_extra = |kind: &&Arc<ComponentType>| {
            kind.owner == Owner::Game
                && matches!(kind.treatment, Treatment::Copy)
                && layout.types.iter().all(|old| old.id != kind.id)
        };
        let present = Catalog::layout(world, found.archetype());
        let extra: Vec<_> = present.types.iter().filter(is_extra).map(|kind| kind.id).collect();
        if !extra.is_empty() {
            world.entity_mut(entity).remove_by_ids(&extra);
        }
    }
}

/// A second copy of a component, in case the game's code overwrites the one on the entity.
pub(super) struct Original {
    pub kind: Arc<ComponentType>,
    pub value: Value,
    pub copied: Tick,
}

impl Original {
    pub fn put_back(mut self, world: &mut World, entity: Entity) {
        let Ok(found) = world.get_entity(entity) else { return };
        let ticks = found.get_change_ticks_by_id(self.kind.id);
        let is_intact =
            ticks.is_some_and(|ticks| !ticks.is_changed(self.copied, world.read_change_tick()));
        // If it names an entity that went for good, the new value names its replacement.
        if !is_intact && !refers_to_the_dead(world, &self.kind, &mut self.value) {
            self.kind.ops.insert(&mut world.entity_mut(entity), self.value);
        }
    }
}

/// Keeps a regained component from counting as added. The engine must see its own as that.
pub(super) fn backdate_regained(
    world: &mut World,
    audience: &Audience,
    entity: Entity,
    kind: &ComponentType,
) {
    if kind.owner == Owner::Game {
        let ticks = ComponentTicks { added: long_ago(world), changed: world.change_tick() };
        set_ticks(world, audience, entity, kind, ticks);
    }
}

fn refers_to_the_dead(world: &World, kind: &ComponentType, value: &mut Value) -> bool {
    let is_dead = |entity| entity != Entity::PLACEHOLDER && !is_alive(world, entity);
    kind.ops.entities_in(&mut **value).into_iter().any(is_dead)
}

fn restore_link(world: &mut World, CutLink { source, kind, mut value }: CutLink) {
    if is_alive(world, source)
        && !world.entity(source).contains_id(kind.id)
        && !refers_to_the_dead(world, &kind, &mut value)
    {
        kind.ops.insert(&mut world.entity_mut(source), value);
    }
}

/// Sets when a component counts as added and as changed.
///
/// An immutable one can only be reached by pretending to replace it, so one with hooks is left alone.
pub(crate) fn set_ticks(
    world: &mut World,
    audience: &Audience,
    entity: Entity,
    kind: &ComponentType,
    ticks: ComponentTicks,
) {
    let edit = |mut component: bevy_ecs::change_detection::MutUntyped| {
        component.set_last_added(ticks.added);
        component.set_last_changed(ticks.changed);
    };
    if kind.ops.mutable {
        if let Some(component) = world.get_mut_by_id(entity, kind.id) {
            edit(component);
        }
    } else if !kind.has_hooks {
        let _muted = audience.mute();
        let _ = world.modify_component_by_id(entity, kind.id, edit);
    }
}
