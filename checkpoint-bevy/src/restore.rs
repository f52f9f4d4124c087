//! A restore: plans every change and refuses if one is impossible, then makes them.

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::Mark;

use crate::checkpoints::Moment;
use crate::frame::Clock;
use crate::hide::Veil;
use crate::relation::Relation;
use crate::roster::{Roster, Scope, Status};
use crate::tracker::Tracker;
use crate::{
    CheckpointAware, CheckpointExempt, EntityRebuilt, EntityRevived, RestoreError, destroy,
};

/// The entities that a restore brought back.
#[derive(Default)]
pub(crate) struct Returned {
    revived: Vec<Entity>,
    rebuilt: Vec<EntityRebuilt>,
}

impl Returned {
    pub fn announce(self, world: &mut World) {
        self.rebuilt.into_iter().for_each(|event| world.trigger(event));
        self.revived.into_iter().for_each(|entity| world.trigger(EntityRevived { entity }));
    }
}

/// The roster as of a checkpoint that has been sought.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    pub roster: &'a Roster,
    pub mark: Mark,
}

impl Past<'_> {
    pub fn status(self, row: usize) -> Status {
        self.roster.statuses.saved(self.mark, row)
    }

    /// Whether the restore leaves the row's entity in a tracked tree. An exempt entity that was
    /// despawned is let go.
    fn returns(self, row: usize) -> bool {
        match self.status(row).scope {
            Scope::Exempt => !self.roster.is_lost(row),
            scope => scope.is_member(),
        }
    }

    fn returns_entity(self, entity: Entity) -> bool {
        self.roster.saved_row(entity).is_some_and(|row| self.returns(row))
    }

    /// The name of the row's entity, despawned or not.
    pub fn name(self, world: &World, row: usize) -> Option<Name> {
        let remembered = self.roster.wrecks.get(&row).and_then(|wreck| wreck.name.as_ref());
        remembered.or_else(|| world.get(self.roster.entities[row])).cloned()
    }
}

#[derive(Default)]
struct Plan {
    /// The rows to bring back, or to give back their status.
    returning: Vec<usize>,
    /// The entities that the checkpoint does without.
    leaving: Vec<Entity>,
    /// For each relation, the sources to look at, with their saved targets.
    links: Vec<Vec<(usize, Option<Entity>)>>,
}

impl Tracker {
    pub fn restore(
        &mut self,
        world: &mut World,
        mark: Mark,
        moment: Moment,
    ) -> Result<Returned, RestoreError> {
        let newer = self.survey(world, Some(moment));
        let mut plan = self.plan(world, mark, moment)?;
        plan.leaving.extend(newer);

        world.resource_mut::<Clock>().restored = true;
        let returned = self.bring_back(world, mark, &plan.returning);
        self.rename(world, &returned.rebuilt);
        let relations = self.relations.iter().zip(&plan.links);
        let disturbed: Vec<_> = relations
            .map(|(relation, links)| relink(&**relation, &self.roster, world, links))
            .collect();
        self.restore_columns(world, mark, &plan.returning);
        destroy::subtrees(self, world, plan.leaving);

        let past = Past { roster: &self.roster, mark };
        for (relation, targets) in self.relations.iter().zip(disturbed) {
            let (roster, saved) = (past.roster, relation.links().saved_rows(mark));
            for target in targets {
                let place = |source| {
                    let link = saved(roster.row(source).filter(|&row| past.returns(row))?);
                    (roster.resolve(link.target()?) == target).then_some(link.index)
                };
                relation.reorder(world, target, &place);
            }
        }

        self.roster.statuses.settle(mark);
        self.relations.iter_mut().for_each(|relation| relation.links_mut().settle(mark));
        let tick = world.increment_change_tick();
        self.columns.iter_mut().for_each(|column| column.settle(mark, tick));
        Ok(returned)
    }

    /// Changes nothing in the world.
    fn plan(&mut self, world: &World, mark: Mark, moment: Moment) -> Result<Plan, RestoreError> {
        let changed = self.roster.statuses.seek(mark);
        let relinked: Vec<_> =
            self.relations.iter_mut().map(|relation| relation.links_mut().seek(mark)).collect();
        let past = Past { roster: &self.roster, mark };

        let mut plan = Plan::default();
        for &row in &changed {
            if past.returns(row) {
                self.check_wreck(world, row)?;
                plan.returning.push(row);
                self.find_strays(world, row, moment, &mut plan.leaving);
            } else if leaves(past, world, row, moment) {
                plan.leaving.push(past.roster.entities[row]);
            }
        }
        let mut leaving = plan.leaving.clone();
        leaving.sort_unstable();
        for (relation, mut rows) in self.relations.iter().zip(relinked) {
            // Of siblings that have only shifted, one is enough to get their order looked at.
            let (links, mut last) = (relation.links(), None);
            let saved = links.saved_rows(mark);
            rows.retain(|&row| match links.get(row).target() {
                target if target != saved(row).target() || !past.returns(row) => true,
                target => std::mem::replace(&mut last, target) != target,
            });
            rows.extend(&changed);
            rows.sort_unstable();
            rows.dedup();
            plan.links.push(plan_links(&**relation, past, world, &rows, &leaving)?);
        }
        for column in &mut self.columns {
            column.plan(world, past)?;
        }
        Ok(plan)
    }

    /// Appends what was spawned under the row's entity while it was destroyed, where no survey
    /// looks.
    fn find_strays(&self, world: &World, row: usize, moment: Moment, out: &mut Vec<Entity>) {
        if let Ok(owner) = world.get_entity(self.roster.entities[row])
            && self.roster.scope(row) == Scope::Gone
        {
            let known = out.len();
            self.owned_by(owner, out);
            let stays = |&mut entity: &mut Entity| {
                let is_new = |stray: EntityRef| moment.precedes(world, stray.spawn_tick());
                self.roster.row(entity).is_some() || !world.get_entity(entity).is_ok_and(is_new)
            };
            out.extract_if(known.., stays).for_each(drop);
        }
    }

    fn check_wreck(&self, world: &World, row: usize) -> Result<(), RestoreError> {
        let Some(wreck) = self.roster.wrecks.get(&row) else { return Ok(()) };
        let lost = wreck.losses(self, world);
        if lost.is_empty() { Ok(()) } else { Err(wreck.error(self.roster.entities[row], lost)) }
    }

    /// Revives or respawns the entities of `rows`, and gives them their saved markers.
    fn bring_back(&mut self, world: &mut World, mark: Mark, rows: &[usize]) -> Returned {
        let (roster, veil) = (&mut self.roster, Veil::new(world));
        let mut returned = Returned::default();
        let aware = world.register_component::<CheckpointAware>();
        let exempt = world.register_component::<CheckpointExempt>();
        for &row in rows {
            let saved = roster.statuses.saved(mark, row);
            if roster.is_lost(row) {
                self.census.distrust();
                let mut entity = world.spawn_empty();
                if let Some(name) = roster.wrecks.get_mut(&row).and_then(|wreck| wreck.name.take())
                {
                    entity.insert(name);
                }
                let (entity, old) = (entity.id(), roster.replace(row, entity.id()));
                returned.rebuilt.push(EntityRebuilt { entity, old });
            } else if roster.scope(row) == Scope::Gone
                && let Ok(entity) = world.get_entity_mut(roster.entities[row])
            {
                returned.revived.push(entity.id());
                veil.reveal(entity, &self.registered);
            }
            roster.set_status(row, saved);
            roster.unverified.push(roster.entities[row]);
            set_marker::<CheckpointAware>(world, roster.entities[row], aware, saved.aware);
            set_marker::<CheckpointExempt>(world, roster.entities[row], exempt, saved.exempt);
        }
        returned
    }

    /// Points whatever refers to a despawned entity at the one rebuilt in its place.
    fn rename(&mut self, world: &mut World, rebuilt: &[EntityRebuilt]) {
        if rebuilt.is_empty() {
            return;
        }
        let names: EntityHashMap<_> = rebuilt.iter().map(|new| (new.old, new.entity)).collect();
        for present in self.roster.aliases.values_mut() {
            *present = names.get(present).copied().unwrap_or(*present);
        }
        self.columns.iter_mut().for_each(|column| column.remap(world, &names));
    }

    fn restore_columns(&mut self, world: &mut World, mark: Mark, returning: &[usize]) {
        let past = Past { roster: &self.roster, mark };
        // The columns have not looked at what these gained while they were not tracked.
        let tracked = returning.iter().filter(|&&row| self.roster.scope(row) == Scope::Tracked);
        let mut grown = tracked.map(|&row| self.roster.entities[row]).collect();
        // All insertions come first, since each may bring required components with it.
        self.columns.iter_mut().for_each(|column| column.insert_missing(world, past, &mut grown));
        self.columns.iter_mut().for_each(|column| column.apply(world, past, &grown));
    }
}

/// Whether an entity that the checkpoint does not hold must go. One that is older than the
/// checkpoint, and was outside every tracked tree then, is not the checkpoint's to remove.
fn leaves(past: Past, world: &World, row: usize, moment: Moment) -> bool {
    let Past { roster, .. } = past;
    let was_gone = past.status(row).scope == Scope::Gone && roster.was_born(row, moment.serial);
    match roster.scope(row) {
        Scope::Gone => false,
        Scope::Outside => was_gone && !roster.is_lost(row),
        _ => was_gone || moment.precedes(world, roster.spawned(row)),
    }
}

/// Decides the target that each of `rows` is to have, leaving out those to be left alone.
fn plan_links(
    relation: &dyn Relation,
    past: Past,
    world: &World,
    rows: &[usize],
    leaving: &[Entity],
) -> Result<Vec<(usize, Option<Entity>)>, RestoreError> {
    let is_leaving = |entity| leaving.binary_search(&entity).is_ok();
    let mut links = Vec::new();
    for &row in rows {
        let (entity, saved) = (past.roster.entities[row], relation.links().saved(past.mark, row));
        if past.returns(row) {
            let survives = |target| {
                let target = past.roster.resolve(target);
                past.returns_entity(target)
                    || world.entities().contains_spawned(target) && !past.roster.is_gone(target)
            };
            match saved.target() {
                Some(parent) if !survives(parent) && relation.is_linked() => {
                    let name = past.name(world, row);
                    return Err(RestoreError::Orphaned { entity, name, parent });
                }
                target => links.push((row, target.filter(|&target| survives(target)))),
            }
        } else if past.status(row).scope == Scope::Exempt {
            // Its data was never saved, so an owner rebuilt without it would be incomplete.
            let owner = saved.target().and_then(|owner| past.roster.saved_row(owner));
            if let Some(owner) = owner.filter(|&owner| relation.is_linked() && past.returns(owner))
                && let Some(wreck) = past.roster.wrecks.get(&owner)
            {
                let lost = vec![format!("exempt child {entity}")];
                return Err(wreck.error(past.roster.entities[owner], lost));
            }
        } else if let Some(target) = relation.links().get(row).target()
            && !is_leaving(entity)
            && (relation.is_linked() || past.roster.scope(row) == Scope::Gone)
            && (past.returns_entity(target) || is_leaving(target) && relation.is_linked())
        {
            // An older entity that was picked up since, or one that stays destroyed.
            links.push((row, None));
        }
    }
    Ok(links)
}

/// Gives each source its target, and returns the targets whose order may be wrong.
fn relink(
    relation: &dyn Relation,
    roster: &Roster,
    world: &mut World,
    links: &[(usize, Option<Entity>)],
) -> Vec<Entity> {
    let target_of = |world: &World, source| relation.target(world.get_entity(source).ok()?);
    let (mut disturbed, mut pending) = (Vec::new(), Vec::new());
    for &(row, target) in links {
        let (source, target) = (roster.entities[row], target.map(|target| roster.resolve(target)));
        let present = target_of(world, source);
        disturbed.extend(present.into_iter().chain(target));
        match target {
            _ if target == present => {}
            Some(target) => pending.push((source, target)),
            None => relation.set_target(world, source, None),
        }
    }

    // An observer must never find a cycle, so a link waits while its target is below its source.
    // Should a round link nothing, the saved links have a cycle themselves.
    let mut patient = relation.is_linked();
    while !pending.is_empty() {
        let before = pending.len();
        pending.retain(|&(source, target)| {
            let above = std::iter::successors(Some(target), |&entity| target_of(world, entity));
            let waits = patient && above.take(roster.entities.len()).any(|entity| entity == source);
            if !waits {
                relation.set_target(world, source, Some(target));
            }
            waits
        });
        patient &= pending.len() < before;
    }
    disturbed.sort_unstable();
    disturbed.dedup();
    disturbed
}

/// Puts on or takes off the marker `M`, whose id is `id`.
fn set_marker<M: Component + Default>(
    world: &mut World,
    entity: Entity,
    id: ComponentId,
    on: bool,
) {
    match world.get_entity_mut(entity) {
        Ok(mut entity) if on && !entity.contains_id(id) => _ = entity.insert(M::default()),
        Ok(mut entity) if !on && entity.contains_id(id) => _ = entity.remove::<M>(),
        _ => {}
    }
}
