//! Putting a saved collection's objects in the level, once nothing can fail.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use fixedbitset::FixedBitSet;

use super::construct::Batch;
use super::manifest::entries_for_types;
use super::pairing::Pairing;
use super::prepare::Values;
use super::targets::Target;
use crate::Portable;
use crate::model::arena::{Mode, Reader};
use crate::model::codec::Codec;
use crate::model::load::{Load, Placement, Spot};
use crate::model::table::{Role, number};
use crate::tables::body::{Cell, PackedColumn, run_len, state};
use crate::tables::cursor::Value;

pub fn commit<T: Portable>(
    level: &mut T,
    targets: &[Target],
    pairings: &[Option<Pairing<'_>>],
    values: &[Vec<Values<'_>>],
    batches: Vec<Batch<'_, T>>,
    mode: &Mode<'_>,
) {
    let finish = Finish(level);
    let level = &mut *finish.0;
    let paired = |level: &mut T, visit: &mut dyn FnMut(usize, &Pairing<'_>, &mut dyn Load)| {
        let mut pairings = pairings.iter().enumerate();
        T::Codec::collections_mut(level, &mut |collection| {
            if let Some((index, Some(pairing))) = pairings.next()
                && let Some(live) = collection.loader_mut()
            {
                visit(index, pairing, live);
            }
        });
    };
    paired(level, &mut |index, pairing, live| {
        // The names of saved types that this game lacks are kept, so that the next save still ties
        // their ids to this collection.
        let game_types = || targets.iter().flat_map(|live| &live.game_types);
        let unknown =
            |name: &&str| game_types().all(|(_, game_type)| game_type.schema.name != *name);
        live.labels_mut().manifest = targets[index].manifest.as_ref().map(|manifest| {
            let more = entries_for_types(
                manifest,
                pairing.retired.iter().map(String::as_str).filter(unknown),
            );
            if more.is_empty() {
                Arc::clone(manifest)
            } else {
                [manifest, &more[..]].concat().into()
            }
        });
        pairing.clear(live);
    });
    for mut batch in batches {
        batch.objects.adopt(level);
    }
    paired(level, &mut |index, pairing, live| pairing.fill(&values[index], mode, live));
}

/// Ends the load in every collection, even if the game's own code panics on the way.
struct Finish<'a, T: Portable>(&'a mut T);

impl<T: Portable> Drop for Finish<'_, T> {
    fn drop(&mut self) {
        T::Codec::collections_mut(self.0, &mut |collection| {
            if let Some(live) = collection.loader_mut() {
                live.finish();
            }
        });
    }
}

impl Pairing<'_> {
    /// Destroys the level's objects that the save lacks, and takes off the components that it lacks.
    pub fn clear(&self, live: &mut dyn Load) {
        if let Some(hierarchy) = live.hierarchy().filter(|_| self.moves.is_some()) {
            let orphans = self.table.order().filter(|&(_, parent)| self.parent(parent).is_none());
            let slots = orphans.filter_map(|(slot, _)| self.slot(slot));
            slots.filter(|&slot| self.stays[slot]).for_each(|slot| hierarchy.uproot(slot));
        }
        live.clear_except(&self.stays, &self.generations);
        if !self.table.has_kinds() {
            let slots = self.table.filled().filter_map(|saved| self.slot(saved));
            slots.filter(|&slot| !self.stays[slot]).for_each(|slot| live.spawn(slot));
        }
        for (column, &target) in self.table.columns.iter().zip(&self.columns) {
            if let Some(target) =
                target.filter(|_| column.role == Role::Component && column.slots.is_some())
            {
                self.remove_unsaved(column, target, live);
            }
        }
    }

    fn remove_unsaved(&self, column: &PackedColumn<'_>, target: usize, live: &mut dyn Load) {
        let mut is_saved = FixedBitSet::with_capacity(self.table.states.len());
        for (_, saved) in self.table.rows(column) {
            is_saved.insert(saved);
        }
        for slot in self
            .table
            .filled()
            .filter(|&saved| !is_saved[saved])
            .filter_map(|saved| self.slot(saved))
        {
            if self.stays[slot] && live.contains(target, slot) {
                live.remove(target, slot);
            }
        }
    }

    fn parent(&self, saved: usize) -> Option<usize> {
        if saved == 0 { Some(0) } else { self.slot(saved) }
    }

    /// Gives every object its values and its place.
    pub fn fill(&self, values: &[Values<'_>], mode: &Mode<'_>, live: &mut dyn Load) {
        if self.table.hierarchy.is_some() {
            self.fill_parents_first(values, mode, live);
        } else {
            for ((column, &target), values) in
                self.table.columns.iter().zip(&self.columns).zip(values)
            {
                // A type that is not known has no objects.
                if let Some(target) = target {
                    self.fill_column(column, target, &mut mode.read(values), live);
                }
            }
        }
    }

    fn fill_column(
        &self,
        column: &PackedColumn<'_>,
        target: usize,
        values: &mut Reader<'_>,
        live: &mut dyn Load,
    ) {
        let spot = |slot, row| Spot { slot, column: target, row, is_new: !self.stays[slot] };
        if column.slots.is_some() || self.moves.is_some() {
            for (row, saved) in self.table.rows(column) {
                if let Some(slot) = self.slot(saved) {
                    live.fill(spot(slot, row), 1, Some(values));
                }
            }
            return;
        }
        let states = self.table.states;
        let mut slot = 0;
        while slot < states.len() {
            let count = run_len([&states[slot..], bytemuck::cast_slice(&self.stays[slot..])]);
            if states[slot] == state::TRACKED {
                live.fill(spot(slot, slot), count, Some(values));
            }
            slot += count;
        }
    }

    /// Objects that only get new values are filled a column at a time. The rest wait for their turn in
    /// the tree, so that events and the game's own code see parents first.
    fn fill_parents_first(&self, values: &[Values<'_>], mode: &Mode<'_>, live: &mut dyn Load) {
        let table = self.table;
        let mut waiting = Waiting { first: vec![0; table.states.len()], cells: Vec::new() };
        for index in (0..table.columns.len()).rev() {
            self.refill(index, &mut mode.read(&values[index]), live, &mut waiting);
        }

        let mut last_child = vec![0u32; self.stays.len()];
        let mut placements = Vec::with_capacity(PLACEMENTS);
        for &[saved, parent] in table.hierarchy.unwrap_or_default() {
            let saved = number(saved);
            let Some(slot) = self.slot(saved) else { continue };
            let is_new = !self.stays[slot];
            let parent = self.parent(number(parent));
            if waiting.first[saved] != 0 || placements.len() == PLACEMENTS {
                place(&mut placements, live);
            }
            for cell in waiting.cells_of(saved) {
                // A saved transform means nothing without the parent that it is relative to.
                if parent.is_none() && table.columns[cell.column].is_transform {
                    continue;
                }
                let column =
                    self.columns[cell.column].expect("a type that is not known has no objects");
                let mut values = cell.bytes.map(|bytes| mode.read(bytes));
                live.fill(Spot { slot, column, row: cell.row, is_new }, 1, values.as_mut());
            }
            let parent = parent.unwrap_or(0);
            let after = core::mem::replace(&mut last_child[parent], slot as u32) as usize;
            let is_untracked = table.states[saved] == state::UNTRACKED;
            placements.push(Placement { slot, parent, after, is_untracked, is_new });
        }
        place(&mut placements, live);
    }

    /// Fills the objects in one column that need not wait, and adds the others to `waiting`.
    fn refill<'v>(
        &self,
        index: usize,
        values: &mut Reader<'v>,
        live: &mut dyn Load,
        waiting: &mut Waiting<'v>,
    ) {
        let table = self.table;
        let column = &table.columns[index];
        let Some(target) = self.columns[index] else { return };
        let game_type = self.game_types[target].1;
        let rows = column.slots.map_or(table.states.len(), <[_]>::len);
        let saved_slot = |row: usize| column.slots.map_or(row, |slots| number(slots[row]));
        let is_unlisted_kind = column.role == Role::Kind && column.slots.is_none();
        let can_refill = self.moves.is_none() && !game_type.runs_game_code && !is_unlisted_kind;
        let is_ready = |row: &usize| {
            table.states[saved_slot(*row)] == state::TRACKED && self.stays[saved_slot(*row)]
        };

        let mut row = 0;
        while row < rows {
            let count = if can_refill { (row..rows).take_while(is_ready).count() } else { 0 };
            if count > 0 {
                let spot = Spot { slot: saved_slot(row), column: target, row, is_new: false };
                match column.slots {
                    Some(slots) => live.fill_listed(spot, &slots[row..row + count], values),
                    None => live.fill(spot, count, Some(values)),
                }
                row += count;
                continue;
            }
            let saved = saved_slot(row);
            // The values of objects that are gone have been left out, except for their transforms.
            if table.states[saved] != state::VACANT
                && (column.is_transform || self.slot(saved).is_some())
            {
                let bytes = (table.states[saved] == state::TRACKED)
                    .then(|| Value::take(game_type.schema, values));
                waiting.add(saved, Cell { column: index, row, bytes });
            }
            row += 1;
        }
    }
}

/// How many objects are placed with one call.
const PLACEMENTS: usize = 256;

fn place(placements: &mut Vec<Placement>, live: &mut dyn Load) {
    live.hierarchy().expect("it was paired with one that has a hierarchy").place(placements);
    placements.clear();
}

/// For each saved slot, a list of the values that its object has yet to get, the last added first.
struct Waiting<'v> {
    /// Places in `cells`, counted from 1. Zero ends a list.
    first: Vec<u32>,
    /// Each with the place of the next.
    cells: Vec<(Cell<'v>, u32)>,
}

impl<'v> Waiting<'v> {
    fn add(&mut self, slot: usize, cell: Cell<'v>) {
        self.cells.push((cell, self.first[slot]));
        self.first[slot] = self.cells.len() as u32;
    }

    fn cells_of(&self, slot: usize) -> impl Iterator<Item = &Cell<'v>> {
        let at = |place: u32| self.cells.get((place as usize).wrapping_sub(1));
        core::iter::successors(at(self.first[slot]), move |&&(_, next)| at(next))
            .map(|(cell, _)| cell)
    }
}
