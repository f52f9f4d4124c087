//! Catches up with the world: which entities are in a tracked tree now, and how they are linked.
//!
//! Nothing is watched between checkpoints. Each save and restore starts with a survey, which
//! compares the roster with the world and looks closer only where they disagree.

use std::collections::VecDeque;
use std::mem::{replace, take};

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;

use crate::checkpoints::Moment;
use crate::markers::SavedResource;
use crate::place::{Move, Place};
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

/// What a survey has come across.
#[derive(Default)]
struct Found {
    /// The rows that it looked at.
    rows: Vec<usize>,
    /// The entities that got a row.
    added: Vec<Entity>,
    /// The members that got none, since they are newer than the checkpoint being restored.
    newer: Vec<Entity>,
}

impl Tracker {
    /// Before a restore, `since` is when its checkpoint was saved. What is newer is about to go, so
    /// unless something older hangs from it, it gets no rows, and its roots are returned instead.
    pub fn survey(&mut self, world: &World, since: Option<Moment>) -> Vec<Entity> {
        let mut moved = self.census.moved(world, &self.roster);
        let mut suspects = self.check_archetypes(world, &mut moved);
        suspects.append(&mut self.roster.unverified);
        let row = self.roster.row_by_index();
        for roots in self.roots.contiguous_iter(world).expect("the markers are kept in tables") {
            suspects.extend(roots.iter().filter(|&&root| row(root) == NONE as usize));
        }
        for relation in &mut self.relations {
            relation.scan(world, &self.roster, &mut suspects);
        }
        let mut found = Found { rows: moved, ..Found::default() };
        self.update_scopes(world, suspects.into(), since, &mut found);
        let is_newer = |&entity: &Entity| {
            let spawned = world.entity(entity).spawn_tick();
            self.roster.row(entity).is_none() && since.is_some_and(|it| it.precedes(world, spawned))
        };
        let mut holds_destroyed = false;
        let all = self.with_descendants(world, found.newer.clone(), |_| holds_destroyed = true);
        if holds_destroyed || !all.iter().all(is_newer) {
            self.update_scopes(world, take(&mut found.newer).into(), None, &mut found);
        }
        for relation in &mut self.relations {
            relation.scan_around(world, &self.roster, &found.added);
        }
        self.reseat(world, found.rows);
        found.newer
    }

    /// Tells the columns where the entities of `rows` are now.
    fn reseat(&mut self, world: &World, rows: Vec<usize>) {
        let roster = &mut self.roster;
        let moves = rows.into_iter().map(|row| {
            let location = world.entities().get_spawned(roster.entities[row]).ok();
            let to = location.filter(|_| roster.scope(row) == Scope::Tracked);
            let to = to.map(|to| (Place::new(to), &world.archetypes()[to.archetype_id]));
            let place = to.map_or(Place::NOWHERE, |(place, _)| place);
            Move { row, from: replace(&mut roster.places[row], place), to }
        });
        let moves: Vec<_> = moves.collect();
        self.columns.iter_mut().for_each(|column| column.reseat(&moves));
    }

    /// Takes out of `rows` those that gained or lost a component, and returns their entities.
    /// Notes the entities that were despawned.
    fn check_archetypes(&mut self, world: &World, rows: &mut Vec<usize>) -> Vec<Entity> {
        let mut reshaped = Vec::new();
        rows.retain(|&row| {
            let (entity, seen) = (self.roster.entities[row], self.roster.archetypes[row]);
            let location = world.entities().get_spawned(entity);
            if self.roster.is_lost(row) || location.is_ok_and(|now| now.archetype_id == seen) {
                return true;
            }
            for relation in &mut self.relations {
                relation.check_unlinked(world, row, entity);
            }
            if location.is_ok() {
                reshaped.push(entity);
                return false;
            }
            self.roster.lose(row);
            if !self.roster.is_needed(row) {
                self.free_row(row);
            }
            true
        });
        reshaped
    }

    /// Works out the status of each suspect, and of the descendants of those whose scope changes.
    ///
    /// Going breadth first numbers the rows much as the tables are ordered.
    fn update_scopes(
        &mut self,
        world: &World,
        mut suspects: VecDeque<Entity>,
        since: Option<Moment>,
        Found { rows, added, newer }: &mut Found,
    ) {
        let (mut below, mut outside) = (Vec::new(), Vec::new());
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
                None if since.is_some_and(|since| since.precedes(world, found.spawn_tick())) => {
                    newer.push(entity);
                    continue;
                }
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
            rows.push(row);
            self.census.watch(world, found.archetype());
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
        // The reverse can happen too.
        newer.retain(|&entity| {
            let found = world.entity(entity);
            self.scope_from(found, marks_of(found.archetype())).is_member()
        });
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

    /// Lists `found` and what they own, owners first. What is destroyed goes to `skip` instead.
    pub fn with_descendants(
        &self,
        world: &World,
        mut found: Vec<Entity>,
        mut skip: impl FnMut(Entity),
    ) -> Vec<Entity> {
        let (mut listed, mut seen) = (Vec::new(), EntityHashSet::with_capacity(4 * found.len()));
        let (mut next, destroyed) = (0, world.component_id::<Destroyed>());
        while let Some(&entity) = found.get(next) {
            next += 1;
            let Ok(entity) = world.get_entity(entity) else { continue };
            if destroyed.is_some_and(|id| entity.contains_id(id)) {
                skip(entity.id());
            } else if seen.insert(entity.id()) {
                listed.push(entity.id());
                self.owned_by(entity, &mut found);
            }
        }
        listed
    }

    /// Appends the children of `entity`, and whatever else would be despawned with it.
    pub fn owned_by(&self, entity: EntityRef, out: &mut Vec<Entity>) {
        for relation in self.relations.iter().filter(|relation| relation.is_linked()) {
            relation.sources(entity, out);
        }
    }
}
