//! Points whatever refers to a despawned entity at the one that was rebuilt in its place.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;

use super::catalog::Catalog;
use super::observers::TrackedObservers;
use super::records::Records;
use super::references::Mapper;
use crate::common::markers::LockerEntity;

/// Replaces ids in every registered, kept or reflected component and resource, tracked or not,
/// and in those of the entities that have gone.
pub(crate) fn remap_world(world: &mut World, renamed: &EntityHashMap<Entity>) {
    let locker = world.register_component::<LockerEntity>();
    let mut archetypes = Vec::new();
    for archetype in world
        .archetypes()
        .iter()
        .filter(|archetype| !archetype.is_empty() && !archetype.contains(locker))
    {
        archetypes.extend(archetype.iter_components().map(|id| (id, archetype.id())));
    }
    archetypes.sort_unstable();

    let mut rename = |entity| renamed.get(&entity).copied().unwrap_or(entity);
    let mut mapper = Mapper::new(&mut rename);
    let mut records = std::mem::take(&mut *world.resource_mut::<Records>());
    records.map_entities(world, &mut mapper);
    *world.resource_mut() = records;
    world.resource_mut::<TrackedObservers>().map_entities(&mut mapper);

    for with_one_type in archetypes.chunk_by(|a, b| a.0 == b.0) {
        let kind = Catalog::get(world, with_one_type[0].0);
        // Bevy has cut the links to a despawned entity, and the engine's own lists are its to keep.
        if kind.is_link || !kind.is_authored() {
            continue;
        }
        let holders = |world: &World| {
            let listed =
                with_one_type.iter().flat_map(|&(_, id)| world.archetypes()[id].entities());
            listed.map(|entity| entity.id()).collect()
        };
        kind.ops.map_all(world, holders, &mut mapper);
    }
}
