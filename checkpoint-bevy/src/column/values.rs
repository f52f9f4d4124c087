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
use super::runs::{RUN, Run, for_each_run};
use super::spares::{self, Spares};
use super::writable::Access;
use super::{Column, Strategy, Writable};
use crate::RestoreError;
use crate::restore::Past;
use crate::roster::{Members, Scope};
use crate::table::{NONE, ones, put};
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
        for_each_run(&mut self.query, (world, members, &self.cells), Members::row, |run| {
            for (&entity, &cell) in run.entities.iter().zip(run.cells) {
                let ticks = || world.entity(entity).get_change_ticks::<C>();
                if cell != NONE && ticks().is_some_and(|ticks| ticks.is_changed(self.synced, now)) {
                    self.store.touch(cell as usize);
                }
            }
        });
    }

    /// Tells the store which values are not equal to those that it last saw.
    fn touch_unequal(&mut self, live: &[Option<&C>]) {
        let (saved, scratch) = (self.store.saved_rows(self.base), &mut Writer::default());
        let differs = |&cell: &usize| match (saved(cell), live[cell]) {
            (Some(old), Some(new)) => !Present::is_in(&old) || Self::differs(&old, new, scratch),
            (Some(old), None) => Present::is_in(&old),
            // That state is forgotten, so even a vacant cell may be news to the others.
            (None, _) => true,
        };
        let unequal: Vec<_> = (0..live.len()).filter(differs).collect();
        unequal.into_iter().for_each(|cell| self.store.touch(cell));
    }

    /// Gives a bit for each value of a run that is not as saved in its cell. This is the inner
    /// loop of a restore: no branch in it depends on a record, so their cache misses overlap.
    #[inline(never)]
    fn differing<'a>(
        saved: impl Fn(usize) -> Option<Saved<'a, C, Present<C, S>>>,
        cells: &[u32],
        values: &[C],
        scratch: &mut Writer,
    ) -> u64 {
        let mut bits = 0;
        for (at, (&cell, value)) in cells.iter().zip(values).enumerate() {
            let differs =
                saved(cell as usize).is_none_or(|old| Self::differs(&old, value, scratch));
            bits |= u64::from(differs) << at;
        }
        bits
    }

    /// Whether a value whose bytes are as saved may still have to be restored.
    fn always(&self) -> bool {
        self.opaque || (self.care.visit && C::Mutability::MUTABLE)
    }

    /// Fills in the plan.
    fn compare(&mut self, world: &World, past: Past) {
        let (saved, members) = (self.store.saved_rows(Some(past.mark)), past.roster.members());
        let was_there = |cell: usize| saved(cell).is_some_and(|saved| Present::is_in(&saved));
        let always = self.always();
        let Plan { writes, missing, added } = &mut self.plan;
        let (mut found, scratch) = (self.cells.free_flags(), &mut Writer::default());
        for_each_run(&mut self.query, (world, members, &self.cells), Members::row, |run| {
            let (Run { entities, cells, values }, found) = (run, found.as_mut_slice());
            for &cell in cells {
                if let Some(found) = found.get_mut(cell as usize) {
                    *found = true;
                }
            }
            let differing = Self::differing(saved, cells, values, scratch);
            for at in ones(if always { u64::MAX >> (RUN - cells.len()) } else { differing }) {
                let entity = entities[at];
                if was_there(cells[at] as usize) {
                    writes.push((entity, cells[at], differing >> at & 1 == 1));
                } else if members.row(entity) != NONE as usize
                    && past.status(members.row(entity)).scope == Scope::Tracked
                {
                    added.push(entity);
                }
            }
        });
        for (first, found) in (0..).step_by(8).zip(found.chunks(8)) {
            if <[bool; 8]>::try_from(found).ok() != Some([true; 8]) {
                let absent = (first..).zip(found).filter(|(_, found)| !**found);
                missing.extend(absent.map(|(cell, _)| cell).filter(|&cell| was_there(cell)));
            }
        }
    }

    /// Packs the values straight into the store, if it allows that, and returns whether it did.
    fn overwrite(&mut self, command: &mut Command, world: &World, members: Members) -> bool {
        self.store.grow(self.cells.rows.len());
        let Some(records) = self.store.overwrite(command) else { return false };
        let pack = |records: &mut [u8], cell: usize, value: &C| {
            let size = Present::<C, S>::SIZE;
            Present::<C, S>::pack(value, &mut records[cell * size..][..size]);
        };
        let mut new = Vec::new();
        for_each_run(&mut self.query, (world, members, &self.cells), Members::tracked_row, |run| {
            run.place(members, &mut new, records, pack);
        });
        // Only the cells that the records have no room for are left to the store.
        let (known, mut beyond) = (self.cells.rows.len(), Vec::new());
        for (row, value) in new {
            match self.cells.add(row) {
                cell if cell < known => pack(records, cell, value),
                _ => beyond.push(value),
            }
        }
        self.store.grow(self.cells.rows.len());
        (known..self.cells.rows.len()).for_each(|cell| self.store.touch(cell));
        self.store.command(command, |cell| Some(beyond[cell - known]));
        true
    }

    /// Lists by cell the values that a save is to hold.
    fn gather<'w>(&mut self, world: &'w World, members: Members) -> Vec<Option<&'w C>> {
        let (mut live, mut new) = (vec![None; self.cells.rows.len()], Vec::new());
        let list = |live: &mut [Option<&'w C>], cell: usize, value| live[cell] = Some(value);
        for_each_run(&mut self.query, (world, members, &self.cells), Members::tracked_row, |run| {
            run.place(members, &mut new, &mut live, list);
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
        if self.overwrite(command, world, members) {
            return;
        }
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
        // Bytes do not settle whether these differ.
        if self.opaque || self.care.unordered {
            let always = self.always();
            self.plan.writes.retain_mut(|(entity, cell, differs)| {
                let value = world.get::<C>(*entity);
                *differs =
                    value.is_some_and(|value| self.store.differs(past.mark, *cell as usize, value));
                *differs || always && C::Mutability::MUTABLE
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
        let jobs = holders.map(|(entity, _)| (entity, ())).collect::<Vec<_>>().into_iter();
        C::Mutability::edit(&mut self.editor, world, jobs, |value, ()| rename(value, renamed));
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

        let jobs = writes
            .into_iter()
            .filter_map(|(entity, cell, differs)| Some((entity, (saved(cell as usize)?, differs))));
        C::Mutability::edit(&mut self.editor, world, jobs, |value, (saved, differs)| {
            if aliases.is_empty() {
                saved.restore(value);
                return differs;
            }
            // The record may differ only in the former id of a rebuilt entity.
            let before = bytes::<C, S>(value);
            saved.restore(value);
            rename(value, aliases);
            if self.care.kept { differs } else { before.bytes() != bytes::<C, S>(value).bytes() }
        });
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
