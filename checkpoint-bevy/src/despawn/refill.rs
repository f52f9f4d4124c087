//! Gives an entity its components back, from its record.
//!
//! It takes three steps, and a restore does each for all entities before it does the next:
//!
//! 1. The components go on one by one, with the observers muted. Hooks run.
//! 2. `Add` and `Insert` are triggered once, for the whole entity, as a spawn would.
//! 3. What that did to set the entity up a second time is taken back.

use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::lifecycle::{AddEvent, InsertEvent};
use bevy_ecs::prelude::*;

use super::catalog::{CapturePlan, Catalog, ComponentType, Treatment};
use super::destroy::{clear_late_insertions, despawn, for_components};
use super::mute::{Audience, Audiences};
use super::observers::{self, TrackedObserver, TrackedObservers};
use super::ops::Value;
use super::records::{CutLink, DespawnRecord, Kept, Records};
use crate::common::engine::Owner;
use crate::common::markers::{Destroyed, is_alive};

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
    /// Second copies of the values, by their places in the plan, each with the tick at which the
    /// first went on. There are none unless it `may_be_redone`.
    originals: Vec<(usize, Value, Tick)>,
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
        let may_be_redone = record.plan.types.iter().any(runs_code);
        let added = Vec::with_capacity(2 * record.plan.types.len());
        Self { entity, old, record, observed: false, may_be_redone, added, originals: Vec::new() }
    }

    pub fn entity(&self) -> Entity {
        self.entity
    }

    pub fn plan(&self) -> Arc<CapturePlan> {
        Arc::clone(&self.record.plan)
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

    /// Step 1 for the component at `index` of the plan, as it was when the entity went.
    pub fn insert_kept(&mut self, world: &mut World, audiences: &mut Audiences, index: usize) {
        let (entity, kind) = (self.entity, Arc::clone(&self.record.plan.types[index]));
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
        if let Some(original) = original {
            self.originals.push((index, original, world.increment_change_tick()));
        }
    }

    /// Ends step 1.
    pub fn list_added(&mut self, world: &World) {
        let Some(found) = world.get_entity(self.entity).ok().filter(|_| self.observed) else {
            return;
        };
        let plan = &self.record.plan;
        let has_stayed = |id: ComponentId| {
            let was_there = plan.types.iter().any(|kind| kind.id == id);
            self.entity == self.old && was_there && !plan.stripped.contains(&id)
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
        for (kind, kept) in self.record.parts() {
            if !kind.is_set_up_when_added && self.added.contains(&kind.id) && !is_derived(kind) {
                let audience = audiences.of(world, kind);
                set_added_at(world, audience, entity, kind, kept.ticks.added);
            }
        }
    }

    /// Takes back what hooks and observers did to the entity itself. What they spawned under it goes
    /// with everything else that is newer than the save.
    fn undo_second_set_up(&mut self, world: &mut World) {
        let (entity, plan) = (self.entity, &self.record.plan);
        if !self.observed && !self.may_be_redone {
            return;
        }
        for observer in observers::watching_only(world, entity) {
            despawn(world, observer);
        }

        for (index, mut original, inserted) in std::mem::take(&mut self.originals) {
            let kind = &plan.types[index];
            let Ok(found) = world.get_entity(entity) else { return };
            let ticks = found.get_change_ticks_by_id(kind.id);
            let is_intact =
                ticks.is_some_and(|it| !it.is_changed(inserted, world.read_change_tick()));
            // If it names an entity that went for good, the new value names its replacement.
            if !is_intact && !refers_to_the_dead(world, kind, &mut original) {
                kind.ops.insert(&mut world.entity_mut(entity), original);
            }
        }

        let Ok(found) = world.get_entity(entity) else { return };
        let is_extra = |kind: &&Arc<ComponentType>| {
            kind.owner == Owner::Game
                && matches!(kind.treatment, Treatment::Copy)
                && plan.types.iter().all(|old| old.id != kind.id)
        };
        let present = Catalog::plan(world, found.archetype());
        let extra: Vec<_> = present.types.iter().filter(is_extra).map(|kind| kind.id).collect();
        if !extra.is_empty() {
            world.entity_mut(entity).remove_by_ids(&extra);
        }
    }
}

fn is_derived(kind: &ComponentType) -> bool {
    matches!(kind.treatment, Treatment::Skip) && kind.owner != Owner::Game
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

/// Makes a component count as added at `tick`, and as changed now.
///
/// An immutable one can only be reached by pretending to replace it, so one with hooks is left alone.
pub(crate) fn set_added_at(
    world: &mut World,
    audience: &Audience,
    entity: Entity,
    kind: &ComponentType,
    tick: Tick,
) {
    let edit = |mut component: bevy_ecs::change_detection::MutUntyped| {
        component.set_last_added(tick);
        component.set_changed();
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
