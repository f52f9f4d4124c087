//! Points a value's references at the entities that were rebuilt.

use bevy_ecs::entity::{EntityHashMap, EntityMapper};
use bevy_ecs::prelude::*;

/// Replaces the ids in a value's `#[entities]` fields, and returns whether any changed.
pub(super) fn rename<C: Component>(value: &mut C, names: &EntityHashMap<Entity>) -> bool {
    struct Renamer<'a> {
        names: &'a EntityHashMap<Entity>,
        changed: bool,
    }

    impl EntityMapper for Renamer<'_> {
        fn get_mapped(&mut self, old: Entity) -> Entity {
            let new = self.names.get(&old);
            self.changed |= new.is_some();
            new.copied().unwrap_or(old)
        }

        fn set_mapped(&mut self, _: Entity, _: Entity) {}
    }

    let mut renamer = Renamer { names, changed: false };
    C::map_entities(value, &mut renamer);
    renamer.changed
}
