//! Stores a component that `destroy` can neither copy nor take, because its type was never named.
//!
//! Bevy's entity cloner can move any component, but only to another entity. So each such value
//! waits on a hidden entity of its own, a *locker*. Observers are muted while a value goes in or
//! out. Two things cannot be hidden, and registering the type avoids both:
//!
//! - Its hooks run for the locker too.
//! - `RemovedComponents` reports the locker when a value leaves it. That is why a value with nothing
//!   to drop is left where it is when it is no longer needed, for the next one to overwrite.

use std::collections::HashMap;
use std::sync::Arc;

use bevy_ecs::component::{ComponentCloneBehavior, ComponentId};
use bevy_ecs::entity::{EntityCloner, EntityMapper};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;

use super::catalog::ComponentType;
use super::mute::Audience;
use super::references::Mapper;
use crate::common::markers::LockerEntity;

/// The lockers that are not in use, by the type that each has held.
#[derive(Resource, Default)]
pub(crate) struct FreeLockers(HashMap<ComponentId, Vec<Entity>>);

/// A locker with a value in it.
pub(crate) struct Locker {
    entity: Entity,
    kind: Arc<ComponentType>,
    /// Each id in a value that was cloned, with the id that the same entity has now.
    ids: Vec<(Entity, Entity)>,
}

impl Locker {
    /// Clones the component of `source` into a locker, or moves it there if it is not `Clone`.
    pub fn store(world: &mut World, source: Entity, kind: &Arc<ComponentType>) -> Self {
        let free = world.resource_mut::<FreeLockers>().0.get_mut(&kind.id).and_then(Vec::pop);
        let entity =
            free.filter(|&locker| world.entities().contains_spawned(locker)).unwrap_or_else(|| {
                // `Disabled` hides it from the queries that were built before the plugin was added.
                let disabled = world.register_component::<Disabled>();
                let _muted = Audience::of(world, &[disabled]).mute();
                world.spawn((LockerEntity, Disabled)).id()
            });
        let mut ids = Vec::new();
        transfer(world, kind, source, entity, |id| {
            ids.push((id, id));
            id
        });
        Self { entity, kind: Arc::clone(kind), ids }
    }

    pub fn map_entities(&mut self, mapper: &mut Mapper) {
        for (_, present) in &mut self.ids {
            *present = mapper.get_mapped(*present);
        }
    }

    /// Puts the value on `target`.
    pub fn unload(self, world: &mut World, target: Entity) {
        let present = |id| self.ids.iter().find(|pair| pair.0 == id).map_or(id, |pair| pair.1);
        transfer(world, &self.kind, self.entity, target, present);
        self.release(world);
    }

    /// Drops the value, if it is still here.
    pub fn release(self, world: &mut World) {
        if self.kind.needs_drop {
            let _muted = Audience::of(world, &self.kind.brings).mute();
            if let Ok(mut locker) = world.get_entity_mut(self.entity) {
                locker.remove_by_id(self.kind.id);
            }
        }
        world.resource_mut::<FreeLockers>().0.entry(self.kind.id).or_default().push(self.entity);
    }
}

fn transfer(
    world: &mut World,
    kind: &ComponentType,
    source: Entity,
    target: Entity,
    mut rename: impl FnMut(Entity) -> Entity,
) {
    if ![source, target].iter().all(|&entity| world.entities().contains_spawned(entity)) {
        return;
    }
    let _muted = Audience::of(world, &kind.brings).mute();
    let mut builder = EntityCloner::build_opt_in(world);
    builder.without_required_components(|builder| _ = builder.allow_by_ids(kind.id));
    if !kind.is_clone {
        builder.move_components(true);
        builder.override_clone_behavior_with_id(kind.id, ComponentCloneBehavior::Default);
    }
    let mut cloner = builder.finish();
    let mut map = |entity| if entity == source { target } else { rename(entity) };
    cloner.clone_entity_mapped(world, source, &mut Mapper::new(&mut map));
}
