//! Saves and restores one component type, by comparing values.

use std::any::{Any, type_name};

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentMutability;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Care, Codec, Command, Mark, Saved, Store, Writer};

use super::cells::Cells;
use super::present::Present;
use super::rename::rename;
use super::runs::{RUN, for_each_run};
use super::spares::{self, Spares};
use super::writable::Access;
use super::{Column, Strategy, Writable};
use crate::RestoreError;
use crate::restore::Past;
use crate::roster::{Members, NONE, Scope};
use crate::table::put;
use crate::tracker::{Home, unfiltered};

/// What a restore has to do.
#[derive(Default)]
struct Plan {
    /// Each value to write, its cell, and whether that changes it.
    writes: Vec<(Entity, u32, bool)>,
    /// The cells whose values were removed.
    missing: Vec<usize>,
    /// The entities that gained the component.
    added: Vec<Entity>,
}

pub(crate) struct Values<C: Writable, S: Strategy<C>> {
    query: QueryState<(Entity, &'static C)>,
    editor: <C::Mutability as Access<C>>::Editor,
    care: Care,
    /// See [`Present::is_opaque`].
    opaque: bool,
    /// See [`Present::is_partial`].
    partial: bool,
    store: Store<C, Present<C, S>>,
    cells: Cells,
    spares: Spares<C>,
    plan: Plan,
    /// The state that the store last saved or sought.
    base: Option<Mark>,
    /// When the world was last saved or restored.
    synced: Tick,
}

impl<C: Writable, S: Strategy<C>> Values<C, S> {
    pub fn register(world: &mut World) -> Self {
        let partial = Present::<C, S>::is_partial();
        if partial {
            world.add_observer(spares::rescue::<C, S::Codec>);
        }
        Self {
            query: unfiltered(world),
            editor: C::Mutability::editor(world),
            care: S::Codec::shape().total_care(),
            opaque: Present::<C, S>::is_opaque(),
            partial,
            store: Store::default(),
            cells: Cells::default(),
            spares: Spares::default(),
            plan: Plan::default(),
            base: None,
            synced: Tick::new(0),
        }
    }

    #[inline(always)]
    fn differs(saved: &Saved<C, Present<C, S>>, value: &C, scratch: &mut Writer) -> bool {
        match S::EQ {
            Some(eq) => saved.rebuild().is_none_or(|saved| !eq(&saved, value)),
            None => saved.bytes_differ(value, scratch),
        }
    }

    /// Tells the store which opaque values Bevy saw written to. All are saved and restored
    /// regardless; this decides which of them a restore marks as changed.
    fn touch_written(&mut self, world: &World, members: Members) {
        let now = world.read_change_tick();
        for_each_run(&mut self.query, (world, members), |entities, _| {
            for &entity in entities {
                let cell = self.cells.of(members.row(entity));
                let ticks = || world.entity(entity).get_change_ticks::<C>();
                if cell < self.cells.rows.len()
                    && ticks().is_some_and(|ticks| ticks.is_changed(self.synced, now))
                {
                    self.store.touch(cell);
                }
            }
        });
    }

    /// Tells the store which values are not equal to those that it last saw.
    fn touch_unequal(&mut self, live: &[Option<&C>]) {
        let (saved, scratch) = (self.store.saved_rows(self.base), &mut Writer::default());
        let differs = |&cell: &usize| match (saved(cell).filter(Present::is_in), live[cell]) {
            (Some(saved), Some(value)) => Self::differs(&saved, value, scratch),
            (saved, value) => saved.is_some() || value.is_some(),
        };
        let unequal: Vec<_> = (0..live.len()).filter(differs).collect();
        unequal.into_iter().for_each(|cell| self.store.touch(cell));
    }

    /// Gives a bit for each value of a run that has a row and is not as saved. This is the inner
    /// loop of a restore: no branch in it depends on a record, so their cache misses overlap.
    #[inline(never)]
    fn differing<'a>(
        saved: impl Fn(usize) -> Option<Saved<'a, C, Present<C, S>>>,
        (rows, cells): (Members, &[u32]),
        found: &mut [bool],
        entities: &[Entity],
        values: &[C],
    ) -> u64 {
        let (mut bits, scratch) = (0, &mut Writer::default());
        for (at, (&entity, value)) in entities.iter().zip(values).enumerate() {
            let row = rows.row(entity);
            let cell = cells.get(row).map_or(NONE, |&cell| cell) as usize;
            let differs = match saved(cell).zip(found.get_mut(cell)) {
                Some((saved, found)) => {
                    *found = true;
                    Self::differs(&saved, value, scratch)
                }
                None => row != NONE as usize,
            };
            bits |= u64::from(differs) << at;
        }
        bits
    }

    /// Fills in the plan.
    fn compare(&mut self, world: &World, past: Past) {
        let saved = self.store.saved_rows(Some(past.mark));
        let (rows, cells) = (past.roster.members(), self.cells.by_row.as_slice());
        let Plan { writes, missing, added } = &mut self.plan;
        let always = self.opaque || (self.care.visit && C::Mutability::MUTABLE);
        let mut found = vec![false; self.cells.rows.len()];
        for_each_run(&mut self.query, (world, rows), |entities, values| {
            let differing = Self::differing(saved, (rows, cells), &mut found, entities, values);
            let mut listed = if always { u64::MAX >> (RUN - entities.len()) } else { differing };
            while listed != 0 {
                let at = listed.trailing_zeros() as usize;
                listed &= listed - 1;
                let (entity, row) = (entities[at], rows.row(entities[at]));
                let cell = cells.get(row).map_or(NONE, |&cell| cell);
                if saved(cell as usize).is_some_and(|saved| Present::is_in(&saved)) {
                    writes.push((entity, cell, differing >> at & 1 == 1));
                } else if past.status(row).scope == Scope::Tracked {
                    added.push(entity);
                }
            }
        });
        let absent = found.iter().enumerate().filter(|(_, found)| !**found).map(|(cell, _)| cell);
        missing.extend(absent.filter(|&cell| saved(cell).is_some_and(|old| Present::is_in(&old))));
    }

    /// Lists by cell the values that a save is to hold.
    fn gather<'w>(&mut self, world: &'w World, members: Members) -> Vec<Option<&'w C>> {
        let (mut live, mut new) = (vec![None; self.cells.rows.len()], Vec::new());
        let cells = self.cells.by_row.as_slice();
        for_each_run(&mut self.query, (world, members), |entities, values| {
            let live = live.as_mut_slice();
            for (&entity, value) in entities.iter().zip(values) {
                let Some(row) = members.tracked_row(entity) else { continue };
                match cells.get(row).and_then(|&cell| live.get_mut(cell as usize)) {
                    Some(known) => *known = Some(value),
                    None => new.push((row, value)),
                }
            }
        });
        for (row, value) in new {
            put(&mut live, self.cells.add(row), Some(value), None);
        }
        live
    }

    /// Finds out whether every step of the plan can be carried out.
    fn check(&self, world: &World, past: Past) -> Result<(), RestoreError> {
        let (saved, component) = (self.store.saved_rows(Some(past.mark)), type_name::<C>());
        let check = |entity, cell, value: Option<&C>| match saved(cell).zip(value) {
            Some((saved, value)) => saved.check(value).map_err(|cause| RestoreError::Refused {
                entity,
                component,
                cause,
            }),
            None => Ok(()),
        };
        if self.care.check {
            for &(entity, cell, _) in &self.plan.writes {
                check(entity, cell as usize, world.get(entity))?;
            }
        }
        for &cell in self.plan.missing.iter().filter(|_| self.partial) {
            let row = self.cells.rows[cell] as usize;
            let (entity, spare) = (past.roster.entities[row], self.spares.get(row));
            check(entity, cell, spare)?;
            if spare.is_none() && saved(cell).and_then(|saved| saved.rebuild()).is_none() {
                return Err(match past.roster.wrecks.get(&row) {
                    Some(wreck) => wreck.error(entity, vec![format!("`{component}`")]),
                    None => {
                        RestoreError::Removed { entity, name: past.name(world, row), component }
                    }
                });
            }
        }
        Ok(())
    }
}

impl<C: Writable, S: Strategy<C>> Column for Values<C, S> {
    fn command(&mut self, command: &mut Command) {
        self.store.command(command, |_| None);
    }

    fn save(&mut self, command: &mut Command, world: &World, members: Members) {
        let live = self.gather(world, members);
        self.store.grow(live.len());
        if self.opaque {
            self.touch_written(world, members);
        } else if self.care.kept {
            self.touch_unequal(&live);
        } else {
            self.store.touch_all();
        }
        self.store.command(command, |cell| live[cell]);
    }

    fn saved(&mut self, mark: Option<Mark>, tick: Tick) {
        (self.base, self.synced) = (mark, tick);
    }

    fn plan(&mut self, world: &World, past: Past) -> Result<(), RestoreError> {
        if self.opaque {
            self.touch_written(world, past.roster.members());
        }
        self.store.seek(past.mark);
        self.base = Some(past.mark);
        self.plan = Plan::default();
        self.compare(world, past);
        if self.opaque {
            self.plan.writes.retain_mut(|(entity, cell, differs)| {
                let value = world.get::<C>(*entity);
                *differs =
                    value.is_some_and(|value| self.store.differs(past.mark, *cell as usize, value));
                *differs || C::Mutability::MUTABLE
            });
        }
        self.check(world, past)
    }

    fn remap(&mut self, world: &mut World, renamed: &EntityHashMap<Entity>) {
        // Even a look at an immutable value through `&mut` runs its hooks, so a twin goes first.
        let may_change = |value: &C| {
            C::Mutability::MUTABLE
                || S::Codec::duplicate(value).is_none_or(|mut twin| rename(&mut twin, renamed))
        };
        let holders = self.query.iter(world).filter(|(_, value)| may_change(value));
        for entity in holders.map(|(entity, _)| entity).collect::<Vec<_>>() {
            C::Mutability::edit(&mut self.editor, world, entity, |value| rename(value, renamed));
        }
    }

    fn insert_missing(&mut self, world: &mut World, past: Past, grown: &mut Vec<Entity>) {
        let saved = self.store.saved_rows(Some(past.mark));
        for &cell in &self.plan.missing {
            let (row, Some(saved)) = (self.cells.rows[cell] as usize, saved(cell)) else {
                continue;
            };
            let spare = self.spares.take(row).map(|mut spare| {
                saved.restore(&mut spare);
                spare
            });
            if let Some(mut value) = spare.or_else(|| saved.rebuild())
                && let Ok(mut entity) = world.get_entity_mut(past.roster.entities[row])
            {
                rename(&mut value, &past.roster.aliases);
                grown.push(entity.insert(value).id());
            }
        }
    }

    fn apply(&mut self, world: &mut World, past: Past, grown: &[Entity]) {
        let Plan { writes, added, .. } = std::mem::take(&mut self.plan);
        let (saved, aliases) = (self.store.saved_rows(Some(past.mark)), &past.roster.aliases);

        for &entity in added.iter().chain(grown) {
            let Some(row) = past.roster.row(entity) else { continue };
            if !saved(self.cells.of(row)).is_some_and(|saved| Present::is_in(&saved)) {
                world.resource_mut::<Home>().discarding = true;
                let value =
                    world.get_entity_mut(entity).ok().and_then(|mut found| found.take::<C>());
                world.resource_mut::<Home>().discarding = false;
                if let Some(value) = value.filter(|_| self.partial) {
                    self.spares.put(row, value, past.roster.timeline.now());
                }
            }
        }

        for (entity, cell, differs) in writes {
            let Some(saved) = saved(cell as usize) else { continue };
            C::Mutability::edit(&mut self.editor, world, entity, |value| {
                if aliases.is_empty() {
                    saved.restore(value);
                    return differs;
                }
                // The record may differ only in the former id of a rebuilt entity.
                let before = bytes::<C, S>(value);
                saved.restore(value);
                rename(value, aliases);
                if self.care.kept {
                    differs
                } else {
                    before.bytes() != bytes::<C, S>(value).bytes()
                }
            });
        }
    }

    fn settle(&mut self, mark: Mark, tick: Tick) {
        self.store.restore(mark, |_, _| {});
        self.synced = tick;
    }

    fn spares(&mut self) -> &mut dyn Any {
        &mut self.spares
    }

    fn drop_spares(&mut self, oldest_save: u64) {
        self.spares.expire(oldest_save);
    }

    fn free_row(&mut self, row: usize) {
        self.cells.remove(row);
        self.spares.take(row);
    }

    fn reset(&mut self) {
        (self.store, self.cells, self.spares, self.plan, self.base) = Default::default();
    }
}

fn bytes<C, S: Strategy<C>>(value: &C) -> Writer {
    let mut out = Writer::default();
    out.value(&mut S::Codec::default(), value);
    out
}
