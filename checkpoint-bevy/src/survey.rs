//! Catches up with the world: which entities are in a tracked tree now, and how they are linked.
//!
//! Nothing is watched between checkpoints. Each save and restore starts with a survey, which
//! compares the roster with the world and looks closer only where they disagree.

use std::collections::VecDeque;

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::prelude::*;

use crate::markers::SavedResource;
use crate::roster::{Scope, Status};
use crate::table::NONE;
use crate::tracker::Tracker;
use crate::{CheckpointAware, CheckpointExempt, Destroyed};

/// Finds the tops of the tracked trees.
pub(crate) type Roots = QueryState<Entity, Or<(With<CheckpointAware>, With<SavedResource>)>>;

/// What an archetype's components say about the scope of its entities.
#[derive(Clone, Copy)]
struct Marks {
    archetype: ArchetypeId,
    aware: bool,
    exempt: bool,
    resource: bool,
    destroyed: bool,
}

impl Marks {
    /// Returns the function that reads them.
    fn reader(world: &World) -> impl Fn(&Archetype) -> Self {
        let ids = [
            world.component_id::<CheckpointAware>(),
            world.component_id::<CheckpointExempt>(),
            world.component_id::<SavedResource>(),
            world.component_id::<Destroyed>(),
        ];
        move |archetype| {
            let [aware, exempt, resource, destroyed] =
                ids.map(|id| id.is_some_and(|id| archetype.contains(id)));
            Self { archetype: archetype.id(), aware, exempt, resource, destroyed }
        }
    }
}

impl Tracker {
    pub fn survey(&mut self, world: &World) {
        let mut suspects = self.check_archetypes(world);
        suspects.append(&mut self.roster.unverified);
        let members = self.roster.members();
        for roots in self.roots.contiguous_iter(world).expect("the markers are kept in tables") {
            suspects.extend(roots.iter().filter(|&&root| members.row(root) == NONE as usize));
        }
        for relation in &mut self.relations {
            relation.scan(world, &self.roster, &mut suspects);
        }
        let added = self.update_scopes(world, suspects.into());
        for relation in &mut self.relations {
            relation.scan_around(world, &self.roster, &added);
        }
    }

    /// Notes the entities that were despawned, and lists those that gained or lost a component.
    fn check_archetypes(&mut self, world: &World) -> Vec<Entity> {
        let mut reshaped = Vec::new();
        for row in self.census.moved(world, &self.roster) {
            let entity = self.roster.entities[row];
            for relation in &mut self.relations {
                relation.check_unlinked(world, row, entity);
            }
            if world.entities().contains_spawned(entity) {
                reshaped.push(entity);
                continue;
            }
            self.roster.lose(row);
            if !self.roster.is_needed(row) {
                self.free_row(row);
            }
        }
        reshaped
    }

    /// Works out the status of each suspect, and of the descendants of those whose scope changes.
    /// Returns the entities that got a row.
    ///
    /// Going breadth first numbers the rows much as the tables are ordered.
    fn update_scopes(&mut self, world: &World, mut suspects: VecDeque<Entity>) -> Vec<Entity> {
        let (mut added, mut below, mut outside) = (Vec::new(), Vec::new(), Vec::new());
        let marks_of = Marks::reader(world);
        let mut marks = marks_of(world.archetypes().empty());
        while let Some(entity) = suspects.pop_front() {
            let Ok(found) = world.get_entity(entity) else { continue };
            if found.archetype().id() != marks.archetype {
                marks = marks_of(found.archetype());
            }
            let scope = self.scope_from(found, marks);
            let row = match self.roster.row(entity) {
                Some(row) => row,
                None if !scope.is_member() => continue,
                None => {
                    added.push(entity);
                    self.roster.add(entity, found.spawn_tick())
                }
            };
            if self.roster.scope(row) != scope {
                self.owned_by(found, &mut below);
                suspects.extend(below.drain(..));
            }
            self.roster.archetypes[row] = marks.archetype;
            self.census.watch(found.archetype());
            self.roster.set_status(row, Status { scope, aware: marks.aware, exempt: marks.exempt });
            if !scope.is_member() {
                outside.push(entity);
            }
        }
        // Not sooner: an entity is outside for a moment if it comes up before its new parent.
        for entity in outside {
            if let Some(row) = self.roster.row(entity).filter(|&row| !self.roster.is_needed(row)) {
                self.free_row(row);
            }
        }
        added
    }

    fn scope_from(&self, entity: EntityRef, marks: Marks) -> Scope {
        if marks.destroyed {
            return Scope::Gone;
        }
        let inherited = || {
            let linked = self.relations.iter().filter(|relation| relation.is_linked());
            let owners = linked.filter_map(|relation| relation.target(entity));
            let scopes = owners.map(|owner| self.roster.scope_of(owner));
            scopes.filter(|scope| scope.is_member()).max().unwrap_or(Scope::Outside)
        };
        let scope = if marks.aware || marks.resource { Scope::Tracked } else { inherited() };
        if marks.exempt { scope.min(Scope::Exempt) } else { scope }
    }

    /// Appends the children of `entity`, and whatever else would be despawned with it.
    pub fn owned_by(&self, entity: EntityRef, out: &mut Vec<Entity>) {
        for relation in self.relations.iter().filter(|relation| relation.is_linked()) {
            relation.sources(entity, out);
        }
    }
}
