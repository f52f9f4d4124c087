//! What any physics engine needs after a restore, with no feature switched on. The components are
//! found by name, and edited by reflection.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use crate::common::engine::{Owner, TypeName};
use crate::despawn::catalog::Catalog;
use crate::tracker::extension::{Extension, Restored};

#[derive(Default)]
pub(crate) struct PhysicsRepairs {
    /// How many of the world's component types have been sorted into these lists.
    sorted: usize,
    easing_states: Vec<ComponentId>,
    rapier_bodies: Vec<ComponentId>,
    rapier_joint_handles: Vec<ComponentId>,
}

impl PhysicsRepairs {
    fn sort_new_types(&mut self, world: &World) {
        if std::mem::replace(&mut self.sorted, world.components().num_registered()) == self.sorted {
            return;
        }
        let find = |is_wanted: fn(TypeName) -> bool| {
            let all = world.components().iter_registered();
            all.filter(|(_, info)| is_wanted(TypeName(&info.name()))).map(|(id, _)| id).collect()
        };
        self.easing_states = find(|name| name.is_easing_state());
        self.rapier_bodies = find(|name| name.is(Owner::Rapier, "RigidBody"));
        self.rapier_joint_handles =
            find(|name| name.owner() == Owner::Rapier && name.bare().ends_with("JointHandle"));
    }
}

impl Extension for PhysicsRepairs {
    type Saved = ();

    fn save(&mut self, _: &mut World) {}

    fn after_restore(&mut self, world: &mut World, (): &(), restored: &Restored) {
        self.sort_new_types(world);

        // The next fixed step would begin by moving each body to where it was being eased to.
        for &id in &self.easing_states {
            let kind = Catalog::get(world, id);
            for entity in
                holders(world, id).into_iter().filter(|&holder| restored.is_tracked(holder))
            {
                if let Some(at_rest) = kind.ops.default_value() {
                    kind.ops.insert(&mut world.entity_mut(entity), at_rest);
                }
            }
        }

        // bevy_rapier drops a joint with its body, and makes one only for an entity with no handle.
        let is_body = |&entity: &Entity| {
            let has = |&id: &ComponentId| {
                world.get_entity(entity).is_ok_and(|holder| holder.contains_id(id))
            };
            self.rapier_bodies.iter().any(has)
        };
        if restored.returned.iter().any(is_body) {
            for &id in &self.rapier_joint_handles {
                for entity in holders(world, id) {
                    world.entity_mut(entity).remove_by_id(id);
                }
            }
        }
    }
}

fn holders(world: &World, component: ComponentId) -> Vec<Entity> {
    let archetypes = world.archetypes().iter().filter(|archetype| archetype.contains(component));
    archetypes.flat_map(|archetype| archetype.entities()).map(|entity| entity.id()).collect()
}
