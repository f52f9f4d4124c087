//! Numbers the rows that have ever had a component, so that a rare one takes little room.
//!
//! A cell never moves, so saves can share the records that did not change. Bevy's values do move,
//! so each tracked one has a *seat*, which lies parallel to it and names its cell:
//!
//! ```text
//! Bevy's table   [ a | b | scenery | c ]
//! seats          [ 2 | 0 |  NONE   | 1 ]
//! records        [ b | c | a ]
//! ```

use crate::common::lists::{NONE, look_up, put};
use crate::rows::place::Place;

#[derive(Default)]
pub(super) struct Cells {
    by_row: Vec<u32>,
    rows: Vec<u32>,
    free: Vec<u32>,
    /// By table id.
    seats: Vec<Vec<u32>>,
}

impl Cells {
    /// The row's cell, or a number beyond all cells.
    #[inline(always)]
    pub fn of(&self, row: usize) -> usize {
        look_up(&self.by_row, row)
    }

    /// The row of each cell. A free cell has [`NONE`], and is vacant in every save.
    #[inline]
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The seats of each table, up to the last that was ever taken.
    pub fn seats(&self) -> &[Vec<u32>] {
        &self.seats
    }

    /// Seats the row's cell at `place`, first giving it one if need be.
    #[inline]
    pub fn seat(&mut self, row: usize, place: Place) {
        if self.of(row) == NONE as usize {
            let cell = self.free.pop().unwrap_or(self.rows.len() as u32);
            put(&mut self.by_row, row, cell, NONE);
            put(&mut self.rows, cell as usize, row as u32, NONE);
        }
        if place.table() >= self.seats.len() {
            self.seats.resize_with(place.table() + 1, Vec::new);
        }
        put(&mut self.seats[place.table()], place.index(), self.by_row[row], NONE);
    }

    /// Clears the seat at `place`, unless another row has taken it. Returns the row's cell.
    #[inline]
    pub fn unseat(&mut self, row: usize, place: Place) -> Option<usize> {
        let cell = *self.by_row.get(row).filter(|&&cell| cell != NONE)?;
        let seat = self.seats.get_mut(place.table()).and_then(|seats| seats.get_mut(place.index()));
        if let Some(seat) = seat.filter(|seat| **seat == cell) {
            *seat = NONE;
        }
        Some(cell as usize)
    }

    /// Frees the cell of a row that was last seated at `place`, and returns it.
    #[inline]
    pub fn remove(&mut self, row: usize, place: Place) -> Option<usize> {
        let cell = self.unseat(row, place)?;
        self.by_row[row] = NONE;
        self.rows[cell] = NONE;
        self.free.push(cell as u32);
        Some(cell)
    }
}
