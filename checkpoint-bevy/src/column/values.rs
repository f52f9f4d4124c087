//! Saves and restores one component type, by comparing values.

use std::any::{Any, type_name};
use std::mem::take;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{ComponentId, ComponentMutability};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Care, Codec, Command, Mark, Store, Writer};

use super::cells::Cells;
use super::live::{Live, Source};
use super::present::Present;
use super::rename::rename;
use super::spares::{self, Spares};
use super::writable::Access;
use super::{Column, Strategy, Writable, scan};
use crate::RestoreError;
use crate::hide::is_veil;
use crate::place::{Move, Place};
use crate::restore::Past;
use crate::roster::{Scope, Whereabouts};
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
    /// The cells that are to have a value, and have no seat.
    unseated: Vec<usize>,
}

pub(crate) struct Values<C: Writable, S: Strategy<C>> {
    id: ComponentId,
    query: Source<C>,
    editor: <C::Mutability as Access<C>>::Editor,
    care: Care,
    /// See [`Present::is_opaque`].
    opaque: bool,
    /// See [`Present::is_partial`].
    partial: bool,
    /// Unless it is opaque, a cell with no seat is touched, or else vacant in the state at `base`.
    store: Store<C, Present<C, S>>,
    cells: Cells,
    spares: Spares<C>,
    plan: Plan,
    /// The state that the store last saved or sought, if that is known.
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
            id: world.register_component::<C>(),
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

    /// Tells the store which opaque values Bevy saw written to. All are saved and restored
    /// regardless; this decides which of them a restore marks as changed.
    fn touch_written(&mut self, world: &World, whereabouts: Whereabouts) {
        let (live, now) =
            (Live::new(&mut self.query, world, whereabouts, &self.cells), world.read_change_tick());
        for cell in 0..self.cells.rows().len() {
            if live
                .any(cell)
                .is_some_and(|value| value.last_changed().is_newer_than(self.synced, now))
            {
                self.store.touch(cell);
            }
        }
    }

    /// The store looks at every opaque value anyway, and would take a touch for a write.
    fn touch_unseated(&mut self, cells: Vec<usize>) {
        cells.into_iter().filter(|_| !self.opaque).for_each(|cell| self.store.touch(cell));
    }

    /// Whether a value whose bytes are as saved may still have to be restored.
    fn always(&self) -> bool {
        self.opaque || (self.care.visit && C::Mutability::MUTABLE)
    }

    /// Fills in the plan.
    fn compare(&mut self, world: &World, past: Past) {
        let (always, rows) = (self.always(), self.cells.rows());
        let live = Live::new(&mut self.query, world, past.roster.whereabouts(), &self.cells);
        let (saved, scratch) = (self.store.saved_rows(Some(past.mark)), &mut Writer::default());
        let Plan { writes, missing, added, unseated } = &mut self.plan;
        writes.reserve(rows.len() / 8);
        scan::for_each_differing(
            &self.store,
            Some(past.mark),
            &live,
            always,
            |entity, cell, differs| {
                if saved(cell as usize).is_some_and(|saved| Present::is_in(&saved)) {
                    writes.push((entity, cell, differs));
                } else if past.status(rows[cell as usize] as usize).scope == Scope::Tracked {
                    added.push(entity);
                }
            },
        );
        for cell in self.store.touched() {
            let wanted = |saved: &_| Present::is_in(saved) && live.tracked(cell).is_none();
            let Some(saved) = saved(cell).filter(wanted) else { continue };
            unseated.push(cell);
            let Some(value) = live.any(cell).filter(|_| !is_veil::<C>()) else {
                missing.push(cell);
                continue;
            };
            let differs = scan::differs(&saved, &value, scratch);
            if differs || always {
                writes.push((past.roster.entities[rows[cell] as usize], cell as u32, differs));
            }
        }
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
            let row = self.cells.rows()[cell] as usize;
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

    fn reseat(&mut self, moves: &[Move]) {
        let mut vacated = Vec::with_capacity(moves.len());
        for &Move { row, from, to } in moves {
            let cell = self.cells.unseat(row, from);
            match to.filter(|(_, archetype)| archetype.contains(self.id)) {
                Some((place, _)) => self.cells.seat(row, place),
                None => vacated.extend(cell),
            }
        }
        self.store.grow(self.cells.rows().len());
        self.touch_unseated(vacated);
    }

    fn save(&mut self, command: &mut Command, world: &World, whereabouts: Whereabouts) {
        if self.opaque {
            self.touch_written(world, whereabouts);
        }
        // If this or another column panics, the next save finds that every value differs.
        let base = self.base.take();
        let live = Live::new(&mut self.query, world, whereabouts, &self.cells);
        if let Some(records) = self.store.overwrite(command) {
            live.for_each_run(|run| scan::pack::<C, S>(run, records));
        } else if !self.opaque && !self.care.unseen {
            let mut differing = Vec::new();
            scan::for_each_differing(&self.store, base, &live, false, |_, cell, _| {
                differing.push(cell)
            });
            differing.into_iter().for_each(|cell| self.store.touch(cell as usize));
        }
        self.store.command(command, |cell| live.tracked(cell));
    }

    fn saved(&mut self, mark: Option<Mark>, tick: Tick) {
        (self.base, self.synced) = (mark, tick);
    }

    fn plan(&mut self, world: &World, past: Past) -> Result<(), RestoreError> {
        if self.opaque {
            self.touch_written(world, past.roster.whereabouts());
        }
        self.store.seek(past.mark);
        self.base = Some(past.mark);
        self.plan = Plan::default();
        self.compare(world, past);
        // Bytes do not settle whether these differ.
        if self.opaque || self.care.unordered {
            let always = self.always();
            let live = Live::new(&mut self.query, world, past.roster.whereabouts(), &self.cells);
            self.plan.writes.retain_mut(|(_, cell, differs)| {
                let cell = *cell as usize;
                let value = live.tracked(cell).or_else(|| live.any(cell).map(Ref::into_inner));
                *differs = value.is_some_and(|value| self.store.differs(past.mark, cell, value));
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
            let (row, Some(saved)) = (self.cells.rows()[cell] as usize, saved(cell)) else {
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
        let (writes, added) = (take(&mut self.plan.writes), take(&mut self.plan.added));
        let (saved, aliases) = (self.store.saved_rows(Some(past.mark)), &past.roster.aliases);

        for &entity in added.iter().chain(grown) {
            let Some(row) = past.roster.row(entity) else { continue };
            if !saved(self.cells.of(row)).is_some_and(|saved| Present::is_in(&saved))
                && world.get_entity(entity).is_ok_and(|found| found.contains_id(self.id))
            {
                let value =
                    Home::discard(world, &[entity], |world| world.entity_mut(entity).take::<C>());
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
            // The saved value may differ only in the former id of a rebuilt entity.
            let (codec, before) = save::<C, S>(value);
            saved.restore(value);
            rename(value, aliases);
            match S::EQ {
                Some(eq) => !eq(&codec, value),
                None if self.care.kept => differs,
                None => before.bytes() != save::<C, S>(value).1.bytes(),
            }
        });
    }

    fn settle(&mut self, mark: Mark, tick: Tick) {
        self.store.restore(mark, |_, _| {});
        let unseated = take(&mut self.plan).unseated;
        self.touch_unseated(unseated);
        self.synced = tick;
    }

    fn spares(&mut self) -> &mut dyn Any {
        &mut self.spares
    }

    fn drop_spares(&mut self, oldest_save: u64) {
        self.spares.expire(oldest_save);
    }

    fn free_row(&mut self, row: usize, place: Place) {
        self.cells.remove(row, place).into_iter().for_each(|cell| self.store.touch(cell));
        self.spares.take(row);
    }

    fn reset(&mut self) {
        (self.store, self.cells, self.spares, self.plan, self.base) = Default::default();
    }
}

fn save<C, S: Strategy<C>>(value: &C) -> (S::Codec, Writer) {
    let (mut codec, mut out) = <(S::Codec, Writer)>::default();
    out.value(&mut codec, value);
    (codec, out)
}
