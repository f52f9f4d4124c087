//! Catches up with the world: which entities are in a tracked tree now, and how they are linked.
//!
//! Spawns and moves are not watched, so that frames without a checkpoint pay nothing. Instead each
//! save and restore first compares the rows with the world, and looks closer only where they differ.

use std::collections::VecDeque;
use std::mem::{replace, take};

use bevy_ecs::archetype::{Archetype, ArchetypeId};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;

use super::state::Tracker;
use crate::common::clock::Date;
use crate::common::lists::NONE;
use crate::common::markers::{CheckpointAware, CheckpointExempt, Destroyed, SavedResource};
use crate::common::save::Moment;
use crate::despawn::records::Records;
use crate::rows::entity_rows::{Scope, Status};
use crate::rows::place::{Move, Place};

/// What an archetype's components say about the scope of its entities.
#[derive(Clone, Copy)]
struct Marks {
    archetype: ArchetypeId,
    aware: bool,
    exempt: bool,
    resource: bool,
    destroyed: bool,
    observer: bool,
}

impl Marks {
    /// Returns the function that reads them.
    fn reader(world: &World) -> impl Fn(&Archetype) -> Self {
        let ids = [
            world.component_id::<CheckpointAware>(),
            world.component_id::<CheckpointExempt>(),
            world.component_id::<SavedResource>(),
            world.component_id::<Destroyed>(),
            world.component_id::<Observer>(),
        ];
        move |archetype| {
            let [aware, exempt, resource, destroyed, observer] =
                ids.map(|id| id.is_some_and(|id| archetype.contains(id)));
            Self { archetype: archetype.id(), aware, exempt, resource, destroyed, observer }
        }
    }
}

/// What catching up has come across.
#[derive(Default)]
pub(super) struct Found {
    /// The rows that it looked at.
    rows: Vec<usize>,
    /// The entities that got a row.
    pub added: Vec<Entity>,
    /// The members that got none, since they are newer than the checkpoint being restored.
    pub newer: Vec<Entity>,
}

impl Tracker {
    /// Before a restore, `since` is when its checkpoint was saved. What is newer is about to go, so
    /// unless something older hangs from it, it gets no rows, and its roots are listed instead.
    pub(super) fn catch_up(&mut self, world: &mut World, since: Option<Moment>) -> Found {
        self.note_destroyed(world);
        let found = self.update_rows(world, since);
        self.update_records(world);
        found
    }

    fn update_rows(&mut self, world: &World, since: Option<Moment>) -> Found {
        let mut moved = self.moves.moved(world, &self.rows);
        let mut suspects = self.check_archetypes(world, &mut moved);
        suspects.append(&mut self.rows.unverified);
        let row = self.rows.row_by_index();
        for roots in self.roots.contiguous_iter(world).expect("the markers are kept in tables") {
            suspects.extend(roots.iter().filter(|&&root| row(root) == NONE as usize));
        }
        for relation in &mut self.relations {
            relation.scan(world, &self.rows, &mut suspects);
        }
        let mut found = Found { rows: moved, ..Found::default() };
        self.update_scopes(world, suspects.into(), since, &mut found);
        let is_newer = |&entity: &Entity| {
            let spawned = world.entity(entity).spawn_tick();
            self.rows.row(entity).is_none()
                && since.is_some_and(|moment| moment.precedes(world, spawned))
        };
        let mut holds_destroyed = false;
        let all = self.with_descendants(world, found.newer.clone(), |_| holds_destroyed = true);
        if holds_destroyed || !all.iter().all(is_newer) {
            self.update_scopes(world, take(&mut found.newer).into(), None, &mut found);
        }
        for relation in &mut self.relations {
            relation.scan_around(world, &self.rows, &found.added);
        }
        self.reseat(world, take(&mut found.rows));
        found
    }

    /// Tells the columns where the entities of the `moved` rows are now.
    fn reseat(&mut self, world: &World, moved: Vec<usize>) {
        let rows = &mut self.rows;
        let moves = moved.into_iter().map(|row| {
            let location = world.entities().get_spawned(rows.entities[row]).ok();
            let to = location.filter(|_| rows.scope(row) == Scope::Tracked);
            let to = to.map(|to| (Place::new(to), &world.archetypes()[to.archetype_id]));
            let place = to.map_or(Place::NOWHERE, |(place, _)| place);
            Move { row, from: replace(&mut rows.places[row], place), to }
        });
        let moves: Vec<_> = moves.collect();
        self.columns.iter_mut().for_each(|column| column.reseat(&moves));
    }

    /// Takes out of `rows` those that gained or lost a component, and returns their entities.
    /// Notes the entities that were despawned.
    fn check_archetypes(&mut self, world: &World, rows: &mut Vec<usize>) -> Vec<Entity> {
        let mut reshaped = Vec::new();
        rows.retain(|&row| {
            let entity = self.rows.entities[row];
            let seen = self.rows.archetypes[row];
            let location = world.entities().get_spawned(entity);
            if self.rows.is_lost(row) || location.is_ok_and(|now| now.archetype_id == seen) {
                return true;
            }
            for relation in &mut self.relations {
                relation.check_unlinked(world, row, entity);
            }
            if location.is_ok() {
                reshaped.push(entity);
                return false;
            }
            let record = world.resource::<Records>().get(entity);
            self.rows.lose(row, record.is_some_and(|record| record.may_stay_gone));
            if !self.rows.is_needed(row) {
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
        let mut below = Vec::new();
        let mut outside = Vec::new();
        let marks_of = Marks::reader(world);
        let mut marks = marks_of(world.archetypes().empty());
        while let Some(entity) = suspects.pop_front() {
            let Ok(found) = world.get_entity(entity) else { continue };
            if found.archetype().id() != marks.archetype {
                marks = marks_of(found.archetype());
            }
            let scope = self.scope_from(found, marks);
            let row = match self.rows.row(entity) {
                Some(row) => row,
                None if !scope.is_member() => continue,
                None if since.is_some_and(|since| since.precedes(world, found.spawn_tick())) => {
                    newer.push(entity);
                    continue;
                }
                None => {
                    added.push(entity);
                    self.new_observers.extend(marks.observer.then_some(entity));
                    self.rows.add(entity, Date::of(world, found.spawn_tick()))
                }
            };
            if self.rows.scope(row) != scope {
                self.owned_by(found, &mut below);
                suspects.extend(below.drain(..));
            }
            self.rows.archetypes[row] = marks.archetype;
            rows.push(row);
            self.moves.watch(world, found.archetype());
            self.rows.set_status(row, Status { scope, aware: marks.aware, exempt: marks.exempt });
            if !scope.is_member() {
                outside.push(entity);
            }
        }
        // Not sooner: an entity is outside for a moment if it comes up before its new parent.
        for entity in outside {
            if let Some(row) = self.rows.row(entity).filter(|&row| !self.rows.is_needed(row)) {
                self.free_row(row);
            }
        }
        // Likewise, an entity is a member for a moment if it comes up before a parent that has left.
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
            let scopes = owners.map(|owner| self.rows.scope_of(owner));
            scopes.filter(|scope| scope.is_member()).max().unwrap_or(Scope::Outside)
        };
        let scope = if marks.aware || marks.resource { Scope::Tracked } else { inherited() };
        if marks.exempt { scope.min(Scope::Exempt) } else { scope }
    }

    /// Lists `found` and what they own, owners first. What is destroyed goes to `skip` instead.
    fn with_descendants(
        &self,
        world: &World,
        mut found: Vec<Entity>,
        mut skip: impl FnMut(Entity),
    ) -> Vec<Entity> {
        let mut listed = Vec::new();
        let mut seen = EntityHashSet::with_capacity(4 * found.len());
        let mut next = 0;
        let destroyed = world.component_id::<Destroyed>();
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
