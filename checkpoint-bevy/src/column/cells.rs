//! Numbers the rows that have ever had a component, so that a rare one takes little room.

use crate::table::{NONE, look_up, put};

#[derive(Default)]
pub(super) struct Cells {
    by_row: Vec<u32>,
    /// By cell.
    pub rows: Vec<u32>,
    free: Vec<u32>,
}

impl Cells {
    /// The row's cell, or a number beyond all cells.
    #[inline(always)]
    pub fn of(&self, row: usize) -> usize {
        look_up(&self.by_row, row)
    }

    /// By cell, whether it is free, and so vacant in every save.
    pub fn free_flags(&self) -> Vec<bool> {
        let mut flags = vec![false; self.rows.len()];
        self.free.iter().for_each(|&cell| flags[cell as usize] = true);
        flags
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
