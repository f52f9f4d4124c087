//! What is remembered of a saved entity that met a plain `despawn`, and whether it is enough.

use std::any::TypeId;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::DESPAWN;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_transform::components::{GlobalTransform, TransformTreeChanged};

use crate::tracker::{Home, Tracker};
use crate::{CheckpointAware, CheckpointExempt, Destroyed, RestoreError};

/// The components that a rebuilt entity gets back, or does without, unregistered.
const DERIVED: &[TypeId] = &[
    TypeId::of::<CheckpointAware>(),
    TypeId::of::<CheckpointExempt>(),
    TypeId::of::<Destroyed>(),
    TypeId::of::<GlobalTransform>(),
    TypeId::of::<TransformTreeChanged>(),
    #[cfg(feature = "render")]
    TypeId::of::<bevy_camera::visibility::InheritedVisibility>(),
    #[cfg(feature = "render")]
    TypeId::of::<bevy_camera::visibility::ViewVisibility>(),
];

pub(crate) struct Wreck {
    archetype: ArchetypeId,
    pub name: Option<Name>,
    /// Whether its `Disabled`, if any, came from being destroyed.
    hidden: bool,
}

impl Wreck {
    /// For an entity whose despawn went unobserved, last seen in `archetype`.
    pub fn unseen(archetype: ArchetypeId) -> Self {
        Self { archetype, name: None, hidden: false }
    }

    /// Lists the components that were lost for good.
    pub fn losses(&self, tracker: &Tracker, world: &World) -> Vec<String> {
        let recovered = |type_id: TypeId| {
            DERIVED.contains(&type_id)
                || (type_id == TypeId::of::<Name>() && self.name.is_some())
                || (type_id == TypeId::of::<Disabled>() && self.hidden)
        };
        (world.archetypes()[self.archetype].iter_components())
            .filter(|id| !tracker.registered.contains(id))
            .filter_map(|id| world.components().get_info(id))
            .filter(|info| !info.type_id().is_some_and(recovered))
            .map(|info| format!("`{}`", info.name().shortname()))
            .collect()
    }

    pub fn error(&self, entity: Entity, lost: Vec<String>) -> RestoreError {
        RestoreError::Despawned { entity, name: self.name.clone(), lost }
    }
}

/// Observes despawns. Every member of a tree is its root or has a link, so those are the `C`s.
pub(crate) fn note<C: Component>(despawn: On<Despawn<C>>, mut world: DeferredWorld) {
    if !world.resource::<Home>().may_hold(despawn.entity) {
        return;
    }
    let entity = world.entity(despawn.entity);
    let wreck = Wreck {
        archetype: entity.archetype().id(),
        name: entity.get::<Name>().cloned(),
        hidden: entity.get::<Destroyed>().is_some_and(|destroyed| destroyed.added_disabled),
    };
    world.resource_mut::<Home>().note(despawn.entity, |tracker, row| {
        tracker.roster.wrecks.insert(row, wreck);
    });
}

/// Whether anything but [`note`], which runs for `CheckpointAware` and each relation, does.
pub(crate) fn others_observe_despawns(tracker: &Tracker, world: &World) -> bool {
    world.observers().try_get_observers(DESPAWN).is_some_and(|all| {
        let by_component = all.component_observers().values();
        let of_components = by_component
            .map(|some| some.global_observers().len() + some.entity_component_observers().len());
        let of_entities = all.global_observers().len() + all.entity_observers().len();
        of_components.sum::<usize>() + of_entities > 1 + tracker.relations.len()
    })
}
