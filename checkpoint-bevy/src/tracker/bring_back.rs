//! Brings back the entities that a save has and the world has lost.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::Mark;

use super::plan::Plan;
use super::state::Tracker;
use crate::common::events::{EntityRebuilt, EntityRevived};
use crate::common::markers::{CheckpointAware, CheckpointExempt};
use crate::despawn::catalog::{Catalog, ComponentType};
use crate::despawn::mute::Audiences;
use crate::despawn::observers::attach_unpinned;
use crate::despawn::records::Records;
use crate::despawn::refill::Refill;
use crate::despawn::remap::remap_world;
use crate::rows::entity_rows::{SavedRows, Scope};

/// The entities that a restore has brought back.
#[derive(Default)]
pub(crate) struct Returned {
    revived: Vec<Entity>,
    rebuilt: Vec<EntityRebuilt>,
}

impl Returned {
    pub(super) fn entities(&self) -> Vec<Entity> {
        self.revived.iter().copied().chain(self.rebuilt.iter().map(|event| event.entity)).collect()
    }

    /// Triggers the events. If observers removed an entity again, only its last return counts.
    pub fn announce(mut self, world: &mut World) {
        let mut first_ids = EntityHashMap::new();
        for EntityRebuilt { entity, old } in std::mem::take(&mut self.rebuilt) {
            let old = first_ids.remove(&old).unwrap_or(old);
            first_ids.insert(entity, old);
            self.rebuilt.push(EntityRebuilt { entity, old });
        }
        for event in self.rebuilt.into_iter().filter(|event| first_ids.contains_key(&event.entity))
        {
            world.trigger(event);
        }
        for entity in self.revived {
            if world.entities().contains_spawned(entity) {
                world.trigger(EntityRevived { entity });
            }
        }
    }
}

/// The entities that are on their way back, parents first.
pub(super) struct Comeback {
    refills: Vec<(usize, Refill)>,
    audiences: Audiences,
}

impl Tracker {
    /// Gives each of the plan's rows its entity, with every component on it. No observer has seen
    /// them yet.
    pub(super) fn start_comeback(
        &mut self,
        world: &mut World,
        mark: Mark,
        plan: &Plan,
        returned: &mut Returned,
    ) -> Comeback {
        let mut old_ids = Vec::new();
        let mut renamed = EntityHashMap::new();
        for row in self.parents_first(mark, &plan.returning) {
            let old = self.rows.entities[row];
            if self.rows.is_lost(row) {
                let entity = world.spawn_empty().id();
                self.rows.replace(row, entity);
                world.resource_mut::<Records>().rename(old, entity);
                renamed.insert(old, entity);
                returned.rebuilt.push(EntityRebuilt { entity, old });
            } else if self.rows.scope(row) == Scope::Gone && world.entities().contains_spawned(old)
            {
                returned.revived.push(old);
            } else {
                // It never left, or an observer has despawned it just now, for the next round to find.
                continue;
            }
            old_ids.push((row, old));
            self.rows.set_status(row, self.rows.statuses.saved(mark, row));
            self.rows.unverified.push(self.rows.entities[row]);
        }
        self.update_records(world);
        if !renamed.is_empty() {
            self.moves.distrust();
            for present in self.rows.aliases.values_mut() {
                *present = renamed.get(present).copied().unwrap_or(*present);
            }
            remap_world(world, &renamed);
        }

        let mut audiences = Audiences::default();
        let start =
            |(row, old)| (row, Refill::new(world, &mut audiences, old, self.rows.entities[row]));
        let mut comeback =
            Comeback { refills: old_ids.into_iter().map(start).collect(), audiences };
        self.refill(world, mark, plan, &mut comeback);
        comeback
    }

    /// Reorders `rows`, which are ascending, so that each follows the parent that it had in the save.
    fn parents_first(&self, mark: Mark, rows: &[usize]) -> Vec<usize> {
        let parent = self.relations[0].links().saved_rows(mark);
        let place_of_parent = |place: usize| {
            let parent = self.rows.saved_row(parent(rows[place]).target()?)?;
            rows.binary_search(&parent).ok()
        };
        let (mut sorted, mut is_listed) = (Vec::with_capacity(rows.len()), vec![false; rows.len()]);
        for place in 0..rows.len() {
            let start = sorted.len();
            let mut next = Some(place);
            while let Some(place) = next.filter(|&place| !is_listed[place]) {
                is_listed[place] = true;
                sorted.push(rows[place]);
                next = place_of_parent(place);
            }
            sorted[start..].reverse();
        }
        sorted
    }

    fn refill(&mut self, world: &mut World, mark: Mark, plan: &Plan, comeback: &mut Comeback) {
        let past = SavedRows { rows: &self.rows, mark };
        let Comeback { refills, audiences } = comeback;
        if refills.is_empty() {
            return;
        }
        let aware = kind_of::<CheckpointAware>(world);
        let exempt = kind_of::<CheckpointExempt>(world);
        let links: Vec<_> = self
            .relations
            .iter()
            .map(|relation| Catalog::get(world, relation.component()))
            .collect();
        for (row, refill) in refills {
            let (row, entity, status) = (*row, refill.entity(), past.status(*row));
            // Links go first, since a hook may look at the entity's ancestors.
            for ((relation, kind), planned) in self.relations.iter().zip(&links).zip(&plan.links) {
                if let Ok(place) = planned.binary_search_by_key(&row, |&(row, _)| row)
                    && let Some(target) = planned[place].1.map(|target| self.rows.resolve(target))
                {
                    refill.insert_with(world, audiences, kind, |world| {
                        relation.set_target(world, entity, Some(target));
                    });
                }
            }
            if status.aware {
                refill.insert_with(world, audiences, &aware, |world| {
                    insert(world, entity, CheckpointAware)
                });
            }
            if status.exempt {
                refill.insert_with(world, audiences, &exempt, |world| {
                    insert(world, entity, CheckpointExempt)
                });
            }

            let layout = refill.layout();
            for (index, kind) in layout.types.iter().enumerate() {
                let place = self.column_place(kind.id).filter(|_| status.scope == Scope::Tracked);
                match place.map(|place| &mut self.columns[place]) {
                    _ if kind.link_target.is_some() => {}
                    Some(column) if column.is_saved(row) => {
                        refill.insert_with(world, audiences, kind, |world| {
                            column.insert_saved(world, past, row);
                        });
                    }
                    Some(_) => {}
                    None => refill.insert_kept(world, audiences, index),
                }
            }
            // The save may have components that the entity lost before it went.
            for column in self.columns.iter_mut().filter(|_| status.scope == Scope::Tracked) {
                let id = column.component();
                if !layout.stripped.contains(&id) && column.is_saved(row) {
                    let kind = Catalog::get(world, id);
                    refill.insert_with(world, audiences, &kind, |world| {
                        column.insert_saved(world, past, row);
                    });
                    refill.regained.push(kind);
                }
            }
            refill.list_added(world);
        }
    }

    /// Shows the entities to the observers, and takes back what those set up a second time.
    pub(super) fn finish_comeback(&self, world: &mut World, comeback: Comeback) {
        let Comeback { mut refills, mut audiences } = comeback;
        for (_, refill) in &mut refills {
            refill.announce(world);
        }
        for (_, refill) in refills {
            refill.finish(world, &mut audiences);
        }
        attach_unpinned(world);
    }
}

fn kind_of<C: Component>(world: &mut World) -> std::sync::Arc<ComponentType> {
    let id = world.register_component::<C>();
    Catalog::get(world, id)
}

fn insert(world: &mut World, entity: Entity, marker: impl Bundle) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.insert(marker);
    }
}
