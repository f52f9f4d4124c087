//! Saves and restores one component type, by comparing values.

use std::any::type_name;
use std::collections::HashSet;
use std::mem::take;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::{ComponentId, ComponentMutability};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Care, Codec, ComparedStore, Mark, Run, Unwanted};

use super::cells::Cells;
use super::erased::Column;
use super::renaming::Renaming;
use super::strategy::{By, Strategy};
use super::world_values::{Source, WorldValues};
use crate::common::error::RestoreError;
use crate::common::writable::{Access, Writable, unfiltered};
use crate::despawn::capture::copy_when_removed;
use crate::despawn::catalog::{Catalog, Coverage};
use crate::despawn::ops::unbox;
use crate::despawn::records::Records;
use crate::despawn::regain::Regain;
use crate::rows::entity_rows::{SavedRows, Scope, Whereabouts};
use crate::rows::place::{Move, Place};

/// How the world differs from a save.
#[derive(Default)]
struct Differences {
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
    /// See [`ComparedStore::is_opaque`].
    opaque: bool,
    /// Whether a `C` may have something that is not saved. It errs on the side of `true`.
    partial: bool,
    /// Unless it is opaque, a cell with no seat is touched, or else vacant in the state last saved or sought.
    store: ComparedStore<C, By<S>>,
    cells: Cells,
    differences: Differences,
    /// The cells whose values this restore has inserted, if the type has restore hooks.
    inserted: HashSet<usize>,
    /// When the world was last saved or restored.
    synced: Tick,
}

impl<C: Writable, S: Strategy<C>> Values<C, S> {
    pub fn register(world: &mut World) -> Self {
        let care = S::Codec::shape().total_care();
        let partial = care.visit || care.check || !S::Codec::shape().is_whole();
        let saved = if partial { Coverage::InPart } else { Coverage::Whole };
        Catalog::declare::<C>(world, |declared| declared.column = Some(saved));
        Catalog::declare_ops::<C>(world, |ops| ops.add_codec::<C, S::Codec>());
        if partial {
            copy_when_removed::<C, Remove<C>>(world);
        }
        Self {
            id: world.register_component::<C>(),
            query: unfiltered(world),
            editor: C::Mutability::editor(world),
            care,
            opaque: ComparedStore::<C, By<S>>::is_opaque(),
            partial,
            store: ComparedStore::default(),
            cells: Cells::default(),
            differences: Differences::default(),
            inserted: HashSet::new(),
            synced: Tick::new(0),
        }
    }

    /// Tells the store which opaque values Bevy saw written to. All are saved and restored
    /// regardless; this decides which of them a restore marks as changed.
    fn touch_written(&mut self, world: &World, whereabouts: Whereabouts) {
        let values = WorldValues::new(&mut self.query, world, whereabouts, &self.cells);
        let now = world.read_change_tick();
        let is_written = |value: Ref<C>| value.last_changed().is_newer_than(self.synced, now);
        for cell in 0..self.cells.rows().len() {
            if values.any(cell).is_some_and(is_written) {
                self.store.touch(cell);
            }
        }
    }

    /// The store looks at every opaque value anyway, and would take a touch for a write.
    fn touch_unseated(&mut self, cells: Vec<usize>) {
        if !self.opaque {
            for cell in cells {
                self.store.touch(cell);
            }
        }
    }

    /// Whether a value whose bytes are as saved may still have to be restored.
    fn always(&self) -> bool {
        self.opaque || (self.care.visit && C::Mutability::MUTABLE)
    }

    /// Compares every tracked value with the save.
    fn compare_tracked(&mut self, world: &World, past: SavedRows) {
        let always = self.always();
        let rows = self.cells.rows();
        let values = WorldValues::new(&mut self.query, world, past.rows.whereabouts(), &self.cells);
        let saved = self.store.saved_rows();
        let Differences { writes, added, .. } = &mut self.differences;
        writes.reserve(rows.len() / 8);
        values.for_each_run(&mut |run| {
            self.store.for_each_differing(&run.as_run(), always, |index, differs| {
                let entity = run.entities[index];
                let cell = run.cells[index];
                if saved(cell as usize).is_some() {
                    writes.push((entity, cell, differs));
                } else if past.status(rows[cell as usize] as usize).scope == Scope::Tracked {
                    added.push(entity);
                }
            });
        });
    }

    /// Looks for the saved values that are on no tracked entity now.
    fn compare_unseated(&mut self, world: &World, past: SavedRows) {
        let always = self.always();
        let rows = self.cells.rows();
        let values = WorldValues::new(&mut self.query, world, past.rows.whereabouts(), &self.cells);
        let saved = self.store.saved_rows();
        let Differences { writes, missing, unseated, .. } = &mut self.differences;
        for cell in self.store.touched() {
            if saved(cell).is_none() || values.tracked(cell).is_some() {
                continue;
            }
            unseated.push(cell);
            let entity = past.rows.entities[rows[cell] as usize];
            let Some(value) = values.any(cell).filter(|_| !past.rows.is_gone(entity)) else {
                missing.push(cell);
                continue;
            };
            let run = Run { rows: &[cell as u32], values: std::slice::from_ref(&*value) };
            self.store.for_each_differing(&run, always, |_, differs| {
                writes.push((entity, cell as u32, differs))
            });
        }
    }

    /// Decides whether each write is a change, where the bytes do not settle that.
    fn refine_writes(&mut self, world: &World, past: SavedRows) {
        let keeps_equal = self.always() && C::Mutability::MUTABLE;
        let values = WorldValues::new(&mut self.query, world, past.rows.whereabouts(), &self.cells);
        self.differences.writes.retain_mut(|(_, cell, differs)| {
            let cell = *cell as usize;
            let value = values.tracked(cell).or_else(|| values.any(cell).map(Ref::into_inner));
            *differs = value.is_some_and(|value| self.store.differs(cell, value));
            *differs || keeps_equal
        });
    }

    /// Takes out of the differences those that cannot be undone, and returns the first of them.
    fn drop_impossible(&mut self, world: &World, past: SavedRows) -> Result<(), RestoreError> {
        let saved = self.store.saved_rows();
        let component = type_name::<C>();
        let check = |entity, cell, value: Option<&C>| {
            let checked =
                saved(cell).zip(value).map_or(Ok(()), |(saved, value)| saved.check(value));
            checked.map_err(|cause| RestoreError::Refused { entity, component, cause })
        };
        let records = world.resource::<Records>();
        let check_missing = |cell: usize| {
            let entity = past.rows.entities[self.cells.rows()[cell] as usize];
            let removed = records.removed(entity, self.id);
            if removed.is_some() || saved(cell).and_then(|saved| saved.rebuild()).is_some() {
                return check(entity, cell, removed);
            }
            let name = Records::name(world, entity);
            let record = records.get(entity);
            Err(match record.and_then(|record| record.uncopied().find(|kind| kind.id == self.id)) {
                Some(kind) => {
                    RestoreError::Despawned { entity, name, lost: vec![kind.name.clone()] }
                }
                None => RestoreError::Removed { entity, name, component },
            })
        };

        let mut first = Ok(());
        let mut passes = |result: Result<(), RestoreError>| {
            let passed = result.is_ok();
            if first.is_ok() {
                first = result;
            }
            passed
        };
        let Differences { writes, missing, .. } = &mut self.differences;
        if self.care.check {
            writes.retain(|&(entity, cell, _)| {
                passes(check(entity, cell as usize, world.get(entity)))
            });
        }
        if self.partial {
            missing.retain(|&cell| passes(check_missing(cell)));
        }
        first
    }

    fn insert(&mut self, world: &mut World, past: SavedRows, cell: usize) {
        let Some(saved) = self.store.saved_rows()(cell) else { return };
        let entity = past.rows.entities[self.cells.rows()[cell] as usize];
        let removed =
            self.partial.then(|| world.resource_mut::<Records>().take_removed(entity, self.id));
        let value = match removed.flatten().map(unbox::<C>) {
            Some(value) if self.care.check && saved.check(&value).is_err() => Some(value),
            Some(mut value) => {
                saved.restore(&mut value);
                Some(value)
            }
            None => saved.rebuild(),
        };
        let Some(mut value) = value else { return };
        if self.care.visit {
            self.inserted.insert(cell);
        }
        if let Some(renaming) = Renaming::new(world, self.id, past.rows) {
            renaming.apply(&mut value);
        }
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.insert(value);
        }
    }

    /// Inserts the values of `cells`, whose entities never left.
    fn insert_missing(&mut self, world: &mut World, past: SavedRows, cells: &[usize]) {
        if cells.is_empty() {
            return;
        }
        let regain = Regain::new(world, self.id);
        for &cell in cells {
            let entity = past.rows.entities[self.cells.rows()[cell] as usize];
            regain.run(world, entity, &mut |world| self.insert(world, past, cell));
        }
    }

    fn remove(&self, world: &mut World, entity: Entity) {
        let value = world.get_entity_mut(entity).ok().and_then(|mut entity| entity.take::<C>());
        if let Some(value) = value.filter(|_| self.partial) {
            world.resource_mut::<Records>().put_removed(entity, self.id, Box::new(value));
        }
    }

    fn write_all(&mut self, world: &mut World, past: SavedRows) {
        let saved = self.store.saved_rows();
        let writes = take(&mut self.differences.writes).into_iter();
        let jobs = writes
            .filter_map(|(entity, cell, differs)| Some((entity, (saved(cell as usize)?, differs))));
        match Renaming::new(world, self.id, past.rows).filter(|_| jobs.size_hint().1 != Some(0)) {
            None => {
                C::Mutability::edit(&mut self.editor, world, jobs, |value, (saved, differs)| {
                    saved.restore(value);
                    differs
                })
            }
            Some(renaming) => {
                let new_ids: EntityHashSet = past.rows.aliases.values().copied().collect();
                C::Mutability::edit(&mut self.editor, world, jobs, |value, (saved, differs)| {
                    renaming.restore::<C, S>(value, &saved, &new_ids).unwrap_or(differs)
                });
            }
        }
    }
}

impl<C: Writable, S: Strategy<C>> Column for Values<C, S> {
    fn component(&self) -> ComponentId {
        self.id
    }

    fn forget(&mut self, unwanted: &Unwanted) {
        self.store.forget(unwanted);
    }

    fn bytes(&self, mark: Mark) -> usize {
        self.store.bytes(Some(mark))
    }

    fn reseat(&mut self, moves: &[Move]) {
        let mut vacated = Vec::new();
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

    fn save(&mut self, mark: Mark, world: &World, whereabouts: Whereabouts) {
        if self.opaque {
            self.touch_written(world, whereabouts);
        }
        let values = WorldValues::new(&mut self.query, world, whereabouts, &self.cells);
        let runs =
            |visit: &mut dyn FnMut(Run<C>)| values.for_each_run(&mut |run| visit(run.as_run()));
        self.store.save(mark, runs, |cell| values.tracked(cell));
    }

    fn saved(&mut self, tick: Tick) {
        self.synced = tick;
    }

    fn seek(&mut self, world: &World, past: SavedRows) {
        if self.opaque {
            self.touch_written(world, past.rows.whereabouts());
        }
        self.store.seek(past.mark);
    }

    fn cancel_seek(&mut self) {
        self.store.cancel_seek();
    }

    fn check(&mut self, world: &World, past: SavedRows) -> Result<(), RestoreError> {
        self.differences = Differences::default();
        if self.care.check {
            self.compare_tracked(world, past);
        }
        if self.partial {
            self.compare_unseated(world, past);
        }
        self.drop_impossible(world, past)
    }

    fn compare(&mut self, world: &World, past: SavedRows) -> Result<(), RestoreError> {
        self.differences = Differences::default();
        self.compare_tracked(world, past);
        self.compare_unseated(world, past);
        if self.opaque || self.care.unordered {
            self.refine_writes(world, past);
        }
        // Their hooks have run already.
        if !self.opaque && !self.inserted.is_empty() {
            let is_done = |cell: u32| self.inserted.contains(&(cell as usize));
            self.differences.writes.retain(|&(_, cell, differs)| differs || !is_done(cell));
        }
        // Writing an immutable value runs its hooks, so it must not be for a former id alone.
        if !C::Mutability::MUTABLE
            && let Some(renaming) = Renaming::new(world, self.id, past.rows)
        {
            let saved = self.store.saved_rows();
            let new_ids = past.rows.aliases.values().copied().collect();
            self.differences.writes.retain(|&(entity, cell, _)| {
                let mut copy = world.get(entity).and_then(S::Codec::duplicate);
                let trial = copy.as_mut().zip(saved(cell as usize));
                trial.and_then(|(copy, saved)| renaming.restore::<C, S>(copy, &saved, &new_ids))
                    != Some(false)
            });
        }
        self.drop_impossible(world, past)
    }

    fn is_saved(&self, row: usize) -> bool {
        self.store.saved_rows()(self.cells.of(row)).is_some()
    }

    fn insert_saved(&mut self, world: &mut World, past: SavedRows, row: usize) {
        self.insert(world, past, self.cells.of(row));
    }

    fn insert_and_remove(&mut self, world: &mut World, past: SavedRows) -> bool {
        let missing = take(&mut self.differences.missing);
        let added = take(&mut self.differences.added);
        let replaces = !C::Mutability::MUTABLE && !self.differences.writes.is_empty();
        self.insert_missing(world, past, &missing);
        added.iter().for_each(|&entity| self.remove(world, entity));
        if replaces {
            self.write_all(world, past);
            // Or the store would go on taking these writes, if they are opaque, for differences.
            self.finish_restore(world.increment_change_tick());
        }
        replaces || !missing.is_empty() || !added.is_empty()
    }

    fn write(&mut self, world: &mut World, past: SavedRows) {
        self.write_all(world, past);
    }

    fn finish_restore(&mut self, tick: Tick) {
        if self.store.finish_restore() {
            let unseated = take(&mut self.differences).unseated;
            self.touch_unseated(unseated);
        }
        self.inserted = HashSet::new();
        self.synced = tick;
    }

    fn free_row(&mut self, row: usize, place: Place) {
        if let Some(cell) = self.cells.remove(row, place) {
            self.store.touch(cell);
        }
    }

    fn reset(&mut self) {
        self.store = ComparedStore::default();
        self.cells = Cells::default();
        self.differences = Differences::default();
    }
}
