//! Gives an entity that never left a component that it has lost, without setting it up twice.
//!
//! The component's `Add` observers may well be undoing the work of its `Remove` observers, so most
//! of what they do is left alone. Only what would be there twice, or would dangle, is taken back.

use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use super::catalog::{Catalog, ComponentType, Treatment};
use super::destroy::despawn;
use super::mute::Audience;
use super::observers::{take_twin, watching_only};
use super::refill::{Original, backdate_regained};
use crate::common::engine::Owner;
use crate::common::markers::CheckpointAware;

/// One type that is being regained.
pub(crate) struct Regain {
    kind: Arc<ComponentType>,
    audience: Audience,
}

impl Regain {
    pub fn new(world: &mut World, component: ComponentId) -> Self {
        let kind = Catalog::get(world, component);
        Self { audience: Audience::of(world, &kind.brings), kind }
    }

    /// `insert` puts the component on `entity`.
    pub fn run(&self, world: &mut World, entity: Entity, insert: &mut dyn FnMut(&mut World)) {
        if self.audience.is_empty() && !self.kind.brings_game_hooks {
            insert(world);
        } else {
            let originals = copy_references(world, entity);
            let old_observers = watching_only(world, entity);
            insert(world);
            for original in originals {
                if names_a_doomed_spawn(world, entity, &original) {
                    original.put_back(world, entity);
                }
            }
            despawn_twins(world, entity, old_observers);
        }
        backdate_regained(world, &self.audience, entity, &self.kind);
    }
}

/// Copies the game's unregistered components that name an entity.
fn copy_references(world: &mut World, entity: Entity) -> Vec<Original> {
    let copied = world.increment_change_tick();
    let Ok(found) = world.get_entity(entity) else { return Vec::new() };
    let mut originals = Vec::new();
    for kind in &Catalog::layout(world, found.archetype()).types {
        if kind.owner == Owner::Game
            && matches!(kind.treatment, Treatment::Copy)
            && let Some(mut value) = kind.ops.copy_from(found)
            && !kind.ops.entities_in(&mut *value).is_empty()
        {
            originals.push(Original { kind: Arc::clone(kind), value, copied });
        }
    }
    originals
}

/// Whether the component now names a new, tracked entity, which the restore is going to remove.
fn names_a_doomed_spawn(world: &World, entity: Entity, original: &Original) -> bool {
    let ops = &original.kind.ops;
    let Some(mut present) = world.get_entity(entity).ok().and_then(|holder| ops.copy_from(holder))
    else {
        return false;
    };
    let is_doomed = |named: EntityRef| {
        named.spawn_tick().is_newer_than(original.copied, world.read_change_tick())
            && (named.contains::<ChildOf>() || named.contains::<CheckpointAware>())
    };
    ops.entities_in(&mut *present)
        .into_iter()
        .any(|target| world.get_entity(target).is_ok_and(is_doomed))
}

/// Despawns each new observer of `entity` that runs the same system as one of `old`.
pub(crate) fn despawn_twins(world: &mut World, entity: Entity, mut old: Vec<Entity>) {
    let mut new = watching_only(world, entity);
    new.retain(|observer| !old.contains(observer));
    for observer in new {
        if take_twin(&mut old, observer, |twin| world.get(twin)).is_some() {
            despawn(world, observer);
        }
    }
}
