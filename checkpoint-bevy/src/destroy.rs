//! Takes entities out of the game: hides those that a save holds, and despawns the rest.

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;

use crate::hide::Veil;
use crate::tracker::{Home, Tracker};
use crate::{EntityDestroyed, wreck};

/// Destroys `roots` and everything that they own.
pub(crate) fn subtrees(tracker: &mut Tracker, world: &mut World, roots: Vec<Entity>) {
    let doomed = tracker.with_descendants(world, roots, |_| {});
    for &entity in &doomed {
        world.trigger(EntityDestroyed { entity });
    }
    world.flush();

    let (mut held, mut unheld) = (Vec::new(), Vec::new());
    for entity in doomed {
        if let Some(row) = tracker.roster.row(entity) {
            tracker.roster.set_gone(row);
            if tracker.roster.is_needed(row) {
                held.push(entity);
                continue;
            }
            tracker.free_row(row);
        }
        unheld.push(entity);
    }

    if !held.is_empty() {
        hide(tracker, world, &held);
    }
    Home::discard(world, &unheld, |world| unheld.iter().for_each(|&entity| despawn(world, entity)));
}

/// Cuts the links from `held` to the rest of the world, as a despawn would, and hides them.
fn hide(tracker: &mut Tracker, world: &mut World, held: &[Entity]) {
    for &source in held {
        for relation in &tracker.relations {
            let target = world.get_entity(source).ok().and_then(|found| relation.target(found));
            if target.is_some_and(|target| !tracker.roster.is_gone(target)) {
                relation.set_target(world, source, None);
            }
        }
    }
    let veil = Veil::new(world);
    for &entity in held {
        if let Ok(entity) = world.get_entity_mut(entity) {
            tracker.unknown_owners.check(
                entity.world(),
                entity.archetype().id(),
                &tracker.registered,
            );
            veil.hide(entity);
        }
    }
}

/// Despawns destroyed entities whose rows have been freed.
pub(crate) fn despawn_expired(tracker: &mut Tracker, world: &mut World) {
    let expired = tracker.expired.clone();
    if expired.is_empty() {
        return;
    }
    let (veil, mut sources) = (Veil::new(world), Vec::new());
    let despawn_observed = wreck::others_observe_despawns(tracker, world);
    for &entity in &expired {
        for relation in tracker.relations.iter().filter(|relation| relation.is_linked()) {
            let Ok(found) = world.get_entity(entity) else { break };
            relation.sources(found, &mut sources);
            for held in sources.drain(..).filter(|&source| tracker.roster.is_gone(source)) {
                relation.set_target(world, held, None);
            }
        }
        // The game's observers expect their queries to find an entity that is being despawned.
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && (despawn_observed
                || entity.archetype().has_discard_observer()
                || entity.archetype().has_remove_observer())
        {
            veil.lift(&mut entity);
        }
    }
    tracker.expired.reverse();
    Home::discard(world, &expired, |world| {
        while let Some(entity) = tracker.expired.pop() {
            despawn(world, entity);
        }
    });
}

/// It may have gone with its owner.
fn despawn(world: &mut World, entity: Entity) {
    if let Ok(entity) = world.get_entity_mut(entity) {
        entity.despawn();
    }
}

/// Warns once of each `linked_spawn` relationship that `destroy` cannot follow. Without its type,
/// Bevy lists a relationship's sources only to `unsafe` code.
#[derive(Default)]
pub(crate) struct UnknownOwners {
    checked: std::collections::HashSet<ArchetypeId>,
    reported: Vec<ComponentId>,
}

impl UnknownOwners {
    fn check(&mut self, world: &World, archetype: ArchetypeId, registered: &[ComponentId]) {
        if !self.checked.insert(archetype) {
            return;
        }
        let components = world.components();
        for id in world.archetypes()[archetype].iter_components() {
            let accessor = components.get_info(id).and_then(|info| info.relationship_accessor());
            if let Some(&RelationshipAccessor::RelationshipTarget {
                linked_spawn: true,
                relationship,
                ..
            }) = accessor
                && !registered.contains(&id)
                && !self.reported.contains(&id)
                && let Some(name) = components.get_name(relationship)
            {
                self.reported.push(id);
                log::warn!(
                    "a destroyed entity owns others through `{0}`, and those that are not its \
                     descendants stay in the game; call `app.checkpoint_relationship::<{0}>()`",
                    name.shortname()
                );
            }
        }
    }
}
