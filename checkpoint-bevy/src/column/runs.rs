//! Reads a component's values as slices, the cheapest way that the world allows.

use bevy_ecs::prelude::*;

use super::cells::Cells;
use crate::roster::Members;
use crate::table::NONE;

/// As many values as a word has bits.
pub(super) const RUN: usize = 64;

/// Up to [`RUN`] values that lie side by side.
pub(super) struct Run<'a, 'w, C> {
    pub entities: &'a [Entity],
    /// [`NONE`] for a value that has no cell, or whose entity has no row.
    pub cells: &'a [u32],
    pub values: &'w [C],
}

/// Passes to `visit` the `C` of every entity for which `row` finds a row, and maybe of others.
#[inline(always)]
pub(super) fn for_each_run<'w, 'm, C: Component>(
    query: &mut QueryState<(Entity, &'static C)>,
    (world, members, cells): (&'w World, Members<'m>, &Cells),
    row: impl Fn(Members<'m>, Entity) -> usize,
    mut visit: impl FnMut(Run<'_, 'w, C>),
) {
    let mut found = [NONE; RUN];
    // Looking up all the cells first lets the cache misses of the work on them overlap.
    let mut visit = |entities: &[Entity], values: &'w [C]| {
        if entities.iter().any(|&entity| row(members, entity) < NONE as usize) {
            for (cell, &entity) in found.iter_mut().zip(entities) {
                *cell = cells.of(row(members, entity)) as u32;
            }
            visit(Run { entities, cells: &found[..entities.len()], values });
        }
    };
    if let Some(few) = members.if_few(query.iter(world).len()) {
        for (entity, value) in query.iter_many(world, few).flatten() {
            visit(&[entity], std::slice::from_ref(value));
        }
    } else if let Ok(tables) = query.contiguous_iter(world) {
        for (entities, values) in tables {
            entities.chunks(RUN).zip(values.chunks(RUN)).for_each(|run| visit(run.0, run.1));
        }
    } else {
        query.iter(world).for_each(|(entity, value)| visit(&[entity], std::slice::from_ref(value)));
    }
}

impl<'w, C> Run<'_, 'w, C> {
    /// Has `write` put each value in its cell of `out`. Appends to `new` the tracked ones that have
    /// no cell yet, with their rows. This is the inner loop of a save.
    #[inline(never)]
    pub fn place<T>(
        self,
        members: Members,
        new: &mut Vec<(usize, &'w C)>,
        out: &mut [T],
        write: impl Fn(&mut [T], usize, &'w C),
    ) {
        for ((&cell, &entity), value) in self.cells.iter().zip(self.entities).zip(self.values) {
            if cell != NONE {
                write(out, cell as usize, value);
            } else {
                std::hint::cold_path();
                let row = members.tracked_row(entity);
                new.extend((row < NONE as usize).then_some((row, value)));
            }
        }
    }
}
