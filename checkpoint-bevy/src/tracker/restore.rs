//! A restore: refuses if anything is impossible, and otherwise works until the world is as saved.
//!
//! Removing and adding entities and components runs the game's hooks and observers, which may change
//! anything. So a restore goes in *rounds*. Each compares the world with the save, and undoes the
//! differences of the first kind that it finds:
//!
//! 1. which entities exist, and how they are linked;
//! 2. which components they have, and the values of immutable ones.
//!
//! When a round finds none, the other values are written in place, which runs no observer.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::prelude::*;
use checkpoint_core::engine::Mark;

use super::bring_back::Returned;
use super::extension::Restored;
use super::plan::Plan;
use super::redo::Redo;
use super::report::{Forgotten, Report};
use super::state::Tracker;
use super::unfinished::SetUpWatch;
use crate::common::checkpoints::Checkpoints;
use crate::common::error::RestoreError;
use crate::common::events::DestroyCause;
use crate::common::markers::{CheckpointAware, CheckpointExempt, is_alive};
use crate::common::recording::FrameTarget;
use crate::common::save::Save;
use crate::common::slot::Slot;
use crate::despawn::destroy;
use crate::despawn::mute::Audience;
use crate::despawn::regain::Regain;
use crate::rows::entity_rows::{EntityRows, SavedRows, Scope};
use crate::rows::links::Relation;

/// An observer that spawns an enemy whenever one is removed would never let a restore end, so after
/// this many rounds the game's observers are muted.
const ROUNDS_WITH_OBSERVERS: u32 = 8;

/// Hooks cannot be muted, so after this many the restore gives up on them.
const MAX_ROUNDS: u32 = 16;

/// What is to be restored.
pub(crate) enum Target {
    Slot(Slot),
    Frame(FrameTarget),
}

/// What a restore that went ahead has done.
pub(crate) struct Outcome {
    pub returned: Returned,
    /// Whether it did everything.
    pub result: Result<(), RestoreError>,
}

impl Tracker {
    /// Finds a save, with all that has been learnt about it since it was made.
    pub fn find(world: &mut World, target: &Target) -> Result<(Mark, Save), RestoreError> {
        SetUpWatch::settle(world);
        let checkpoints = world.resource::<Checkpoints>();
        match target {
            Target::Slot(slot) => checkpoints.find_slot(slot),
            Target::Frame(frame) => checkpoints.find_frame(*frame),
        }
    }

    /// Restores `save`. An error means that nothing was changed.
    pub fn restore(
        &mut self,
        world: &mut World,
        mark: Mark,
        save: &Save,
    ) -> Result<Outcome, RestoreError> {
        let mut plan = self.plan(world, mark, save.moment);
        let past = SavedRows { rows: &self.rows, mark };
        let mut check_columns =
            || self.columns.iter_mut().find_map(|column| column.check(world, past).err());
        if let Some(obstacle) = plan.obstacle.take().or_else(&mut check_columns) {
            self.columns.iter_mut().for_each(|column| column.cancel_seek());
            return Err(obstacle);
        }
        if world.resource::<Checkpoints>().is_reporting() {
            Report::log(world, &self.rows, save.moment);
        }

        world.resource_mut::<Checkpoints>().restoring = true;
        let outcome = catch_unwind(AssertUnwindSafe(|| self.carry_out(world, mark, save, plan)));
        let mut checkpoints = world.resource_mut::<Checkpoints>();
        checkpoints.restoring = false;
        checkpoints.restores += 1;
        Report::note_restore(world);
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Lists what the restores so far have left out, and what one of the oldest save would.
    pub fn find_forgotten(&mut self, world: &mut World) -> Vec<Forgotten> {
        if let Some(oldest) = world.resource::<Checkpoints>().oldest() {
            self.catch_up(world, None);
            Report::search(world, &self.rows, oldest);
        }
        world.resource::<Report>().found.clone()
    }

    fn carry_out(&mut self, world: &mut World, mark: Mark, save: &Save, mut plan: Plan) -> Outcome {
        let mut is_stale = false;
        for (extension, saved) in self.extensions.iter_mut().zip(&*save.extras) {
            is_stale |= extension.before_restore(world, &**saved);
        }
        if is_stale {
            plan = self.plan(world, mark, save.moment);
        }
        if self.insert_missing_resources(world, mark) {
            plan = self.plan(world, mark, save.moment);
        }

        let mut returned = Returned::default();
        let obstacle = self.run_rounds(world, mark, save, plan, &mut returned);
        let past = SavedRows { rows: &self.rows, mark };
        self.columns.iter_mut().for_each(|column| column.write(world, past));
        self.relations.iter().for_each(|relation| relation.restore_list_fields(world, save.moment));
        Redo::start(world, &self.rows, save);

        let entities = returned.entities();
        let restored = Restored { rows: &self.rows, moment: save.moment, returned: &entities };
        for (extension, saved) in self.extensions.iter_mut().zip(&*save.extras) {
            extension.after_restore(world, &**saved, &restored);
        }
        world.flush();
        for (extension, saved) in self.extensions.iter_mut().zip(&*save.extras) {
            extension.resume(world, &**saved, &restored);
        }

        self.rows.statuses.finish_restore(mark);
        self.relations.iter_mut().for_each(|relation| relation.links_mut().finish_restore(mark));
        let tick = world.increment_change_tick();
        self.columns.iter_mut().for_each(|column| column.finish_restore(tick));
        let incomplete = obstacle.map(|cause| RestoreError::Incomplete { cause: Box::new(cause) });
        Outcome { returned, result: incomplete.map_or(Ok(()), Err) }
    }

    /// The observers that are about to run may need a resource that an `OnExit` system has removed.
    /// Returns whether there was one.
    fn insert_missing_resources(&mut self, world: &mut World, mark: Mark) -> bool {
        let past = SavedRows { rows: &self.rows, mark };
        let mut inserted = false;
        for &place in &self.resource_columns {
            let column = &mut self.columns[place];
            let holder = world.resource_entities().get(column.component());
            if let Some(row) = holder.and_then(|holder| self.rows.row(holder))
                && !world.entity(self.rows.entities[row]).contains_id(column.component())
                && column.is_saved(row)
            {
                let regain = Regain::new(world, column.component());
                regain.run(world, self.rows.entities[row], &mut |world| {
                    column.insert_saved(world, past, row)
                });
                inserted = true;
            }
        }
        inserted
    }

    /// Ends with the columns compared with the save. Returns the first thing that was impossible.
    fn run_rounds(
        &mut self,
        world: &mut World,
        mark: Mark,
        save: &Save,
        mut plan: Plan,
        returned: &mut Returned,
    ) -> Option<RestoreError> {
        let mut obstacle = None;
        let mut _muted = None;
        for round in 1.. {
            obstacle = obstacle.or(plan.obstacle.take());
            if round == ROUNDS_WITH_OBSERVERS {
                _muted = Some(Audience::of_the_game(world).mute());
            }
            let is_last = round == MAX_ROUNDS;
            if is_last || !self.restore_entities(world, mark, plan, returned) {
                let past = SavedRows { rows: &self.rows, mark };
                for column in &mut self.columns {
                    obstacle = obstacle.or(column.compare(world, past).err());
                }
                if is_last {
                    return obstacle.or(Some(RestoreError::Unsettled));
                }
                let mut has_changed = false;
                for column in &mut self.columns {
                    has_changed |= column.insert_and_remove(world, past);
                }
                if !has_changed {
                    break;
                }
            }
            world.flush();
            plan = self.plan(world, mark, save.moment);
        }
        obstacle
    }

    /// Carries out `plan`. Returns whether that may have run the game's code.
    ///
    /// What leaves goes before anything returns, so that an index which the game's observers keep by
    /// place or by name ends with the entity that is back.
    fn restore_entities(
        &mut self,
        world: &mut World,
        mark: Mark,
        plan: Plan,
        returned: &mut Returned,
    ) -> bool {
        let mut has_changed = !plan.leaving.is_empty();
        let mut disturbed = vec![Vec::new(); self.relations.len()];
        // First, or an entity that stays would be despawned with a parent that leaves.
        has_changed |= self.relink_all(world, &plan, &mut disturbed);
        self.remove_leaving(world, &plan.leaving);

        for &row in &plan.returning {
            has_changed |=
                self.rows.scope(row) == Scope::Gone || self.restore_markers(world, mark, row);
        }
        if has_changed {
            let comeback = self.start_comeback(world, mark, &plan, returned);
            // Again, for the links to the entities that are now back.
            self.relink_all(world, &plan, &mut disturbed);
            self.finish_comeback(world, comeback);
        }

        let past = SavedRows { rows: &self.rows, mark };
        for (relation, targets) in self.relations.iter().zip(disturbed) {
            restore_order(&**relation, past, world, targets);
        }
        has_changed
    }

    fn remove_leaving(&mut self, world: &mut World, leaving: &[Entity]) {
        if leaving.is_empty() {
            return;
        }
        // First, so that those which no other save has are despawned with no record.
        for &entity in leaving {
            if let Some(row) = self.rows.row(entity) {
                self.set_gone(row);
            }
        }
        self.update_records(world);
        destroy::subtrees(world, leaving.to_vec(), DestroyCause::Restore);
    }

    /// Gives an entity that is in the game its saved markers. Returns whether it had others.
    fn restore_markers(&mut self, world: &mut World, mark: Mark, row: usize) -> bool {
        let entity = self.rows.entities[row];
        let saved = self.rows.statuses.saved(mark, row);
        self.rows.unverified.push(entity);
        set_marker::<CheckpointAware>(world, entity, saved.aware)
            | set_marker::<CheckpointExempt>(world, entity, saved.exempt)
    }

    /// Returns whether any link changed, and adds to `disturbed` the targets that are concerned.
    fn relink_all(&self, world: &mut World, plan: &Plan, disturbed: &mut [Vec<Entity>]) -> bool {
        let mut has_changed = false;
        for ((relation, links), disturbed) in self.relations.iter().zip(&plan.links).zip(disturbed)
        {
            has_changed |= relink(&**relation, &self.rows, world, links, disturbed);
        }
        has_changed
    }
}

/// Gives each source its target. One whose target has yet to come back is only unlinked.
fn relink(
    relation: &dyn Relation,
    rows: &EntityRows,
    world: &mut World,
    links: &[(usize, Option<Entity>)],
    disturbed: &mut Vec<Entity>,
) -> bool {
    let target_of = |world: &World, source| relation.target(world.get_entity(source).ok()?);
    let mut pending = Vec::new();
    let mut has_changed = false;
    for &(row, target) in links {
        let source = rows.entities[row];
        let target = target.map(|target| rows.resolve(target));
        let present = target_of(world, source);
        disturbed.extend(present.into_iter().chain(target));
        if target == present {
            continue;
        }
        match target.filter(|&target| is_alive(world, source) && is_alive(world, target)) {
            Some(target) => pending.push((source, target)),
            None if present.is_some() => relation.set_target(world, source, None),
            None => continue,
        }
        has_changed = true;
    }

    // An observer must never find a cycle, so a link waits while its target is below its source.
    // Should a pass link nothing, the saved links have a cycle themselves.
    let mut patient = relation.is_linked();
    while !pending.is_empty() {
        let before = pending.len();
        pending.retain(|&(source, target)| {
            let above = std::iter::successors(Some(target), |&entity| target_of(world, entity));
            let waits = patient && above.take(rows.entities.len()).any(|entity| entity == source);
            if !waits {
                relation.set_target(world, source, Some(target));
            }
            waits
        });
        patient &= pending.len() < before;
    }
    has_changed
}

/// Puts the sources of each of `targets` in their saved order.
fn restore_order(
    relation: &dyn Relation,
    past: SavedRows,
    world: &mut World,
    mut targets: Vec<Entity>,
) {
    targets.sort_unstable();
    targets.dedup();
    let saved = relation.links().saved_rows(past.mark);
    for target in targets {
        let place = |source| {
            let link = saved(past.rows.row(source).filter(|&row| past.returns(row))?);
            (past.rows.resolve(link.target()?) == target).then_some(link.index)
        };
        relation.reorder(world, target, &place);
    }
}

/// Puts on or takes off the marker `M`, and returns whether that was needed.
fn set_marker<M: Component + Default>(world: &mut World, entity: Entity, on: bool) -> bool {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return false };
    match (entity.contains::<M>(), on) {
        (false, true) => _ = entity.insert(M::default()),
        (true, false) => _ = entity.remove::<M>(),
        _ => return false,
    }
    true
}
