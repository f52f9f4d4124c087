//! Which rows are vacant.

use crate::engine::bits::Bits;

/// Hands out the lowest vacant row. What comes next then follows from which rows are filled, so
/// there is no free list to save.
#[derive(Clone, Debug, Default)]
pub struct Slots {
    vacant: Bits,
    /// No row below this one is vacant.
    floor: usize,
    filled: usize,
}

impl Slots {
    #[inline]
    pub fn filled(&self) -> usize {
        self.filled
    }

    #[inline]
    pub fn fill_lowest(&mut self) -> usize {
        let end = self.vacant.len();
        let row = if self.filled < end { self.vacant.pop_first(self.floor) } else { None };
        let row = row.unwrap_or(end);
        assert!(row < u32::MAX as usize, "a pool or registry holds fewer than u32::MAX objects");
        self.vacant.grow(row + 1);
        (self.floor, self.filled) = (row + 1, self.filled + 1);
        row
    }

    /// Fills `row` if it is free, and else the lowest that is.
    #[cfg(feature = "file")]
    pub fn fill_preferring(&mut self, row: usize) -> usize {
        if row < self.vacant.len() && !self.vacant.contains(row) {
            return self.fill_lowest();
        }
        self.fill(row);
        row
    }

    /// Fills `row`, which is vacant or past the end.
    #[inline]
    pub fn fill(&mut self, row: usize) {
        for skipped in self.vacant.len()..=row {
            self.vacant.add(skipped);
            self.floor = self.floor.min(skipped);
        }
        self.vacant.remove(row);
        self.filled += 1;
    }

    #[inline]
    pub fn vacate(&mut self, row: usize) {
        self.vacant.insert(row);
        (self.floor, self.filled) = (self.floor.min(row), self.filled - 1);
    }
}
