//! Puts the entities of Bevy's tables in their saved order, in which avian solves joints and breaks
//! ties.
//!
//! Bevy fills a hole in a table with its last entity, and appends one that arrives. So taking an
//! entity to another table and back swaps it with the last, and any order can be made from such swaps.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;

/// Takes an entity to another table for a moment.
#[derive(Component)]
struct Reordering;

/// Makes those of `saved` that share a table follow each other in that order.
pub(super) fn restore_order(world: &mut World, saved: impl Iterator<Item = Entity>) {
    let mut tables = BTreeMap::<usize, Vec<Entity>>::new();
    for entity in saved {
        tables.entry(world.entity(entity).location().table_id.as_usize()).or_default().push(entity);
    }
    for wanted in tables.into_values() {
        let table = world.entity(wanted[0]).location().table_id;
        let at = |world: &World, row: usize| world.storages().tables[table].entities()[row];
        let last = world.storages().tables[table].entities().len() - 1;
        for (row, entity) in wanted.into_iter().enumerate() {
            if at(world, row) == entity {
                continue;
            }
            if at(world, last) != entity {
                swap_with_last(world, entity);
            }
            swap_with_last(world, at(world, row));
        }
    }
}

fn swap_with_last(world: &mut World, entity: Entity) {
    world.entity_mut(entity).insert(Reordering).remove::<Reordering>();
}
