//! `destroy`: does to an entity what a despawn does, in the same order, except that the id stays.
//!
//! A despawn triggers `Despawn`, queues the despawn of each child, removes all components at once,
//! and then runs the queued commands. [`strip`] does the same. What it has to add is a way out for
//! each component that could not be copied, since those must be moved and cannot go with the rest:
//!
//! - One with hooks is moved first, so that they find the whole entity.
//! - Any other is moved last, by the first of the queued commands.
//!
//! Their observers are triggered by hand while the entity is whole, and are muted during the move.

use std::sync::{Arc, Mutex, PoisonError};

use bevy_ecs::change_detection::MaybeLocation;
use bevy_ecs::component::ComponentId;
use bevy_ecs::event::EntityComponentsTrigger;
use bevy_ecs::lifecycle::{DespawnEvent, DiscardEvent, HookContext, RemoveEvent};
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipHookMode;

use super::capture::{
    Warnings, capture, find_in_subtrees, list_owned, move_to_removed, warn_of_losses,
};
use super::catalog::{Catalog, Layout, Treatment};
use super::lockers::Locker;
use super::mute::Audience;
use super::records::{Kept, Records};
use crate::common::error::how_to_keep;
use crate::common::events::{DestroyCause, EntityDestroyed};
use crate::common::markers::{Destroyed, is_alive};

/// Below this many generations, a subtree is put off until the stack has unwound.
const MAX_DEPTH: u32 = 64;

/// The subtrees that were put off.
type Backlog = Arc<Mutex<Vec<Entity>>>;

/// Destroys `roots` and everything that they own.
pub(crate) fn subtrees(world: &mut World, mut roots: Vec<Entity>, cause: DestroyCause) {
    roots.retain(|root| !world.resource::<Records>().doomed.contains(root));
    let doomed = announce(world, &roots, cause);
    let backlog = Backlog::default();
    while !roots.is_empty() {
        for root in roots {
            take_out(world, root, 0, &backlog);
        }
        roots = std::mem::take(&mut backlog.lock().unwrap_or_else(PoisonError::into_inner));
    }
    let mut records = world.resource_mut::<Records>();
    for entity in doomed {
        records.doomed.remove(&entity);
    }
}

/// Triggers `EntityDestroyed`, and returns the entities for which it did.
fn announce(world: &mut World, roots: &[Entity], cause: DestroyCause) -> Vec<Entity> {
    let key = world.event_key::<EntityDestroyed>();
    if key.and_then(|key| world.observers().try_get_observers(key)).is_none() {
        return Vec::new();
    }
    let mut doomed = Vec::new();
    find_in_subtrees(world, roots, |entity| {
        doomed.push(entity);
        false
    });
    let mut records = world.resource_mut::<Records>();
    doomed.retain(|&entity| records.get(entity).is_none() && records.doomed.insert(entity));
    for &entity in &doomed {
        world.trigger(EntityDestroyed { entity, cause });
    }
    world.flush();
    doomed
}

fn take_out(world: &mut World, entity: Entity, depth: u32, backlog: &Backlog) {
    let records = world.resource::<Records>();
    if !is_alive(world, entity) || records.get(entity).is_some() {
        return;
    }
    if depth > MAX_DEPTH {
        return backlog.lock().unwrap_or_else(PoisonError::into_inner).push(entity);
    }
    let is_held = records.holds(entity);
    if !is_held && !find_in_subtrees(world, &[entity], |below| records.holds(below)) {
        return despawn(world, entity);
    }
    if is_held {
        capture(&mut world.into(), entity);
        // Only a real despawn can follow that relationship, and no restore could undo it anyway.
        if world.resource::<Records>().get(entity).is_some_and(|record| record.unlinked.is_some()) {
            warn_of_losses(&mut world.into(), entity);
            return despawn(world, entity);
        }
    }
    strip(world, entity, depth, backlog);
    if !is_held {
        despawn(world, entity);
    }
}

/// It may have gone with its owner.
pub(crate) fn despawn(world: &mut World, entity: Entity) {
    if let Ok(entity) = world.get_entity_mut(entity) {
        entity.despawn();
    }
}

fn strip(world: &mut World, entity: Entity, depth: u32, backlog: &Backlog) {
    let layout = Catalog::layout(world, world.entity(entity).archetype());
    let Missing { cloned, moved_first, moved_last } = sort_missing(world, entity);
    warn_of_hooks(world, &layout, &[&cloned[..], &moved_first, &moved_last].concat());
    put_away(world, entity, &layout, &cloned);
    if !moved_first.is_empty() {
        trigger_despawn(world, entity, &layout);
        trigger_removal(world, entity, &layout, &moved_first);
        world.flush();
        put_away(world, entity, &layout, &moved_first);
    }
    let Ok(found) = world.get_entity(entity) else { return };
    let mut owned = Vec::new();
    list_owned(found, &layout, &mut owned);

    let late_layout = Arc::clone(&layout);
    let late = moved_last.clone();
    world.commands().queue(move |world: &mut World| {
        put_away(world, entity, &late_layout, &late);
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.insert(Destroyed);
        }
    });
    if moved_first.is_empty() {
        trigger_despawn(world, entity, &layout);
    }
    if !owned.is_empty() {
        let backlog = Arc::clone(backlog);
        world.commands().queue(move |world: &mut World| {
            for entity in owned {
                take_out(world, entity, depth + 1, &backlog);
            }
        });
    }
    trigger_removal(world, entity, &layout, &moved_last);

    let mut rest = layout.stripped.clone();
    rest.retain(|&id| moved_last.iter().all(|&index| layout.types[index].id != id));
    world.entity_mut(entity).remove_by_ids(&rest);
    world.flush();
    clear_late_insertions(world, entity);
}

/// The components that the capture could not copy, by their places in the layout.
#[derive(Default)]
struct Missing {
    /// Only Bevy's entity cloner can copy these.
    cloned: Vec<usize>,
    moved_first: Vec<usize>,
    moved_last: Vec<usize>,
}

fn sort_missing(world: &World, entity: Entity) -> Missing {
    let mut missing = Missing::default();
    let parts =
        world.resource::<Records>().get(entity).into_iter().flat_map(|record| record.parts());
    for (index, (kind, kept)) in parts.enumerate() {
        if !matches!(kept.value, Kept::Missing) {
            continue;
        }
        if kind.is_clone && !kind.ops.can_move() {
            missing.cloned.push(index);
        } else if kind.has_hooks {
            missing.moved_first.push(index);
        } else {
            missing.moved_last.push(index);
        }
    }
    missing
}

/// Gets the components at `indices` of the layout into the record.
fn put_away(world: &mut World, entity: Entity, layout: &Layout, indices: &[usize]) {
    for &index in indices {
        let kind = &layout.types[index];
        if !world.get_entity(entity).is_ok_and(|found| found.contains_id(kind.id)) {
            continue;
        }
        let kept = if !kind.ops.can_move() {
            Kept::InLocker(Locker::store(world, entity, kind))
        } else {
            let _muted = Audience::of(world, &[kind.id]).mute_until_flush(world);
            if let Treatment::CopyAsRemoved = kind.treatment {
                move_to_removed(world, entity, kind);
                Kept::Elsewhere
            } else {
                kind.ops.take_from(&mut world.entity_mut(entity)).map_or(Kept::Missing, Kept::Value)
            }
        };
        if let Some(record) = world.resource_mut::<Records>().get_mut(entity) {
            record.components[index].value = kept;
        }
    }
}

fn trigger_despawn(world: &mut World, entity: Entity, layout: &Layout) {
    world.trigger_with(DespawnEvent { entity }, for_components(&layout.stripped));
    for kind in layout.types.iter().filter(|kind| !matches!(kind.treatment, Treatment::Sources(_)))
    {
        if let Some(hook) = kind.ops.typed.and_then(|typed| typed.on_despawn) {
            let context = HookContext {
                entity,
                component_id: kind.id,
                caller: MaybeLocation::caller(),
                relationship_hook_mode: RelationshipHookMode::Run,
            };
            hook(world.into(), context);
        }
    }
}

fn trigger_removal(world: &mut World, entity: Entity, layout: &Layout, indices: &[usize]) {
    if !indices.is_empty() {
        let components: Vec<_> = indices.iter().map(|&index| layout.types[index].id).collect();
        world.trigger_with(DiscardEvent { entity }, for_components(&components));
        world.trigger_with(RemoveEvent { entity }, for_components(&components));
    }
}

/// The archetypes belong to the world, so they cannot be lent to a call on it.
pub(crate) fn for_components(components: &[ComponentId]) -> EntityComponentsTrigger<'_> {
    EntityComponentsTrigger { components, old_archetype: None, new_archetype: None }
}

/// Removes what commands have put on a destroyed entity. On a despawned one they would have failed.
pub(crate) fn clear_late_insertions(world: &mut World, entity: Entity) {
    // Removing a component can make its hooks insert another.
    for _ in 0..3 {
        let Ok(found) = world.get_entity(entity) else { return };
        if found.archetype().component_count() <= 1 {
            return;
        }
        let destroyed = world.component_id::<Destroyed>();
        let mut late = Catalog::layout(world, found.archetype()).stripped.clone();
        late.retain(|&id| Some(id) != destroyed);
        if late.is_empty() {
            return;
        }
        world.entity_mut(entity).remove_by_ids(&late);
    }
}

/// Names the game's types whose hooks do not run as they would at a despawn.
fn warn_of_hooks(world: &mut World, layout: &Layout, missing: &[usize]) {
    for (index, kind) in layout.types.iter().enumerate() {
        let problem = if kind.has_unreachable_hook {
            "cannot run the despawn hook of"
        } else if kind.brings_game_hooks && !kind.ops.can_move() && missing.contains(&index) {
            "runs hooks a second time, on a hidden entity, to keep"
        } else {
            continue;
        };
        let fix = how_to_keep(std::slice::from_ref(&kind.name));
        let problem = format_args!("`destroy` {problem} `{}`", kind.name);
        world.resource_mut::<Warnings>().once(problem, fix);
    }
}
