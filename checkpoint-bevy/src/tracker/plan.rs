//! Works out which entities a restore has to remove, bring back and move, without changing any.

use bevy_ecs::prelude::*;
use checkpoint_core::engine::Mark;

use super::state::Tracker;
use crate::common::error::RestoreError;
use crate::common::save::Moment;
use crate::despawn::catalog::Catalog;
use crate::despawn::records::Records;
use crate::rows::entity_rows::{SavedRows, Scope};
use crate::rows::links::Relation;

#[derive(Default)]
pub(super) struct Plan {
    /// The rows to bring back, or to give back their status.
    pub returning: Vec<usize>,
    /// The entities that the save does without.
    pub leaving: Vec<Entity>,
    /// For each relation, the sources to look at, with their saved targets.
    pub links: Vec<Vec<(usize, Option<Entity>)>>,
    /// The first thing that cannot be restored. The rest of the plan does without it.
    pub obstacle: Option<RestoreError>,
}

impl Tracker {
    /// Catches up with the world, brings up the save at `mark`, and compares the two.
    pub(super) fn plan(&mut self, world: &mut World, mark: Mark, moment: Moment) -> Plan {
        self.columns.iter_mut().for_each(|column| column.cancel_seek());
        let newer = self.catch_up(world, Some(moment)).newer;
        let changed = self.rows.statuses.seek(mark);
        let relinked: Vec<_> =
            self.relations.iter_mut().map(|relation| relation.links_mut().seek(mark)).collect();
        let past = SavedRows { rows: &self.rows, mark };
        self.columns.iter_mut().for_each(|column| column.seek(world, past));

        let mut plan = Plan::default();
        for &row in &changed {
            let entity = past.rows.entities[row];
            if past.returns(row) {
                if let Some(record) = world.resource::<Records>().get(entity)
                    && let Err(error) =
                        record.check(entity, past.status(row).scope == Scope::Tracked)
                {
                    plan.obstacle.get_or_insert(error);
                }
                plan.returning.push(row);
                self.find_strays(world, row, moment, &mut plan.leaving);
            } else if leaves(past, row, moment) {
                plan.leaving.push(entity);
            }
        }

        let mut leaving = plan.leaving.clone();
        leaving.sort_unstable();
        for (relation, relinked) in self.relations.iter().zip(relinked) {
            let mut rows = without_shifted_siblings(&**relation, past, relinked);
            rows.extend(&changed);
            rows.sort_unstable();
            rows.dedup();
            plan.add_links(&**relation, past, world, &rows, &leaving);
        }
        // Newest first, since Bevy looks for a child from the end of its parent's list.
        plan.leaving.extend(newer.into_iter().rev());
        plan
    }

    /// Appends what was spawned under the row's entity while it was destroyed, which is in no tree.
    fn find_strays(&self, world: &World, row: usize, moment: Moment, out: &mut Vec<Entity>) {
        if let Ok(owner) = world.get_entity(self.rows.entities[row])
            && self.rows.scope(row) == Scope::Gone
        {
            let mut owned = Vec::new();
            self.owned_by(owner, &mut owned);
            let is_stray = |&entity: &Entity| {
                let is_new = |stray: EntityRef| moment.precedes(world, stray.spawn_tick());
                self.rows.row(entity).is_none() && world.get_entity(entity).is_ok_and(is_new)
            };
            out.extend(owned.into_iter().filter(is_stray));
        }
    }
}

/// Whether an entity that the save does not hold must go. One that is older than the save, and was
/// outside every tracked tree then, is not the save's to remove.
fn leaves(past: SavedRows, row: usize, moment: Moment) -> bool {
    let rows = past.rows;
    let was_gone = past.status(row).scope == Scope::Gone && rows.was_born(row, moment.serial);
    match rows.scope(row) {
        Scope::Gone => false,
        Scope::Outside => was_gone && !rows.is_lost(row),
        _ => was_gone || rows.spawned(row) > moment.date,
    }
}

/// Of siblings that have only shifted, one is enough to get their order looked at.
fn without_shifted_siblings(
    relation: &dyn Relation,
    past: SavedRows,
    mut rows: Vec<usize>,
) -> Vec<usize> {
    let saved = relation.links().saved_rows(past.mark);
    let mut last = None;
    rows.retain(|&row| match relation.links().get(row).target() {
        target if target != saved(row).target() || !past.returns(row) => true,
        target => std::mem::replace(&mut last, target) != target,
    });
    rows
}

impl Plan {
    /// Decides the target that each of `rows` is to have, leaving out those to be left alone.
    fn add_links(
        &mut self,
        relation: &dyn Relation,
        past: SavedRows,
        world: &World,
        rows: &[usize],
        leaving: &[Entity],
    ) {
        let is_leaving = |entity| leaving.binary_search(&entity).is_ok();
        let mut links = Vec::new();
        for &row in rows {
            if past.returns(row) {
                let target = saved_target(relation, past, world, row).unwrap_or_else(|error| {
                    self.obstacle.get_or_insert(error);
                    None
                });
                links.push((row, target));
            } else if let Some(target) = relation.links().get(row).target()
                && !is_leaving(past.rows.entities[row])
                && (relation.is_linked() || past.rows.scope(row) == Scope::Gone)
                && (past.returns_entity(target) || is_leaving(target) && relation.is_linked())
            {
                // An older entity that was picked up since, or one that stays destroyed.
                links.push((row, None));
            }
        }
        self.links.push(links);
    }
}

/// The target that the row had in the save, if that will be in the game.
fn saved_target(
    relation: &dyn Relation,
    past: SavedRows,
    world: &World,
    row: usize,
) -> Result<Option<Entity>, RestoreError> {
    let entity = past.rows.entities[row];
    let Some(target) = relation.links().saved(past.mark, row).target() else { return Ok(None) };
    let present = past.rows.resolve(target);
    let survives = past.returns_entity(present)
        || world.entities().contains_spawned(present) && !past.rows.is_gone(present);
    let name = || Records::name(world, entity);
    if !survives && relation.is_linked() {
        return Err(RestoreError::Orphaned { entity, name: name(), parent: target });
    }
    if survives && !relation.can_link(world, entity) {
        let relationship = Catalog::get(world, relation.component()).name.clone();
        return Err(RestoreError::LinkRemoved { entity, name: name(), relationship });
    }
    Ok(survives.then_some(target))
}
