//! Numbers the rows that have ever had a component, so that a rare one takes little room.

use bevy_ecs::entity::Entity;

use super::runs::RUN;
use crate::roster::{Members, NONE};
use crate::table::put;

#[derive(Default)]
pub(super) struct Cells {
    pub by_row: Vec<u32>,
    /// By cell.
    pub rows: Vec<u32>,
    free: Vec<u32>,
}

impl Cells {
    /// The row's cell, or a number beyond all cells.
    #[inline(always)]
    pub fn of(&self, row: usize) -> usize {
        self.by_row.get(row).map_or(NONE, |&cell| cell) as usize
    }

    /// The cell of each of a run's entities. Looking them all up first lets the cache misses of
    /// the work on them overlap.
    #[inline(always)]
    pub fn of_run(&self, entities: &[Entity], row: impl Fn(Entity) -> usize) -> [u32; RUN] {
        let mut cells = [NONE; RUN];
        for (cell, &entity) in cells.iter_mut().zip(entities) {
            *cell = self.of(row(entity)) as u32;
        }
        cells
    }

    /// Has `write` put each tracked value of a run in its cell of `out`. Appends to `new` those
    /// that have no cell yet, with their rows. This is the inner loop of a save.
    #[inline(never)]
    pub fn place<'w, C, T>(
        &self,
        members: Members,
        (entities, values): (&[Entity], &'w [C]),
        new: &mut Vec<(usize, &'w C)>,
        out: &mut [T],
        write: impl Fn(&mut [T], usize, &'w C),
    ) {
        let cells = self.of_run(entities, |entity| members.tracked_row(entity));
        for ((&cell, &entity), value) in cells.iter().zip(entities).zip(values) {
            if cell != NONE {
                write(out, cell as usize, value);
            } else if members.tracked_row(entity) < NONE as usize {
                new.push((members.row(entity), value));
            }
        }
    }

    pub fn add(&mut self, row: usize) -> usize {
        let cell = self.free.pop().unwrap_or(self.rows.len() as u32);
        put(&mut self.by_row, row, cell, NONE);
        put(&mut self.rows, cell as usize, row as u32, NONE);
        cell as usize
    }

    pub fn remove(&mut self, row: usize) {
        if let Some(cell) = self.by_row.get_mut(row).filter(|cell| **cell != NONE) {
            self.free.push(std::mem::replace(cell, NONE));
        }
    }
}
