//! A column that the plugin itself keeps up to date.

use checkpoint_core::Whole;
use checkpoint_core::engine::{Mark, Store, Unwanted};

use crate::common::lists::put;

/// One `T` per row as last seen in the world, and its saved states.
///
/// `T::default()` must pack to zeros, which is what a checkpoint has for rows added after it.
pub(crate) struct SavedList<T: Whole> {
    values: Vec<T>,
    store: Store<T>,
}

impl<T: Whole> Default for SavedList<T> {
    fn default() -> Self {
        Self { values: Vec::new(), store: Store::default() }
    }
}

impl<T: Whole + Copy + Default + PartialEq> SavedList<T> {
    #[inline]
    pub fn get(&self, row: usize) -> T {
        self.values.get(row).copied().unwrap_or_default()
    }

    /// By row, up to the last that was ever set.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    #[inline]
    pub fn set(&mut self, row: usize, value: T) {
        if self.get(row) != value {
            put(&mut self.values, row, value, T::default());
            self.store.grow(row + 1);
            self.store.touch(row);
        }
    }

    pub fn save(&mut self, mark: Mark) {
        self.store.save(mark, |row| self.values.get(row));
    }

    pub fn forget(&mut self, unwanted: &Unwanted) {
        self.store.forget(unwanted);
    }

    /// The memory of the recording that `mark` is part of.
    pub fn bytes(&self, mark: Mark) -> usize {
        self.store.bytes(Some(mark))
    }

    /// Brings up the state at `mark`, and lists the rows that differ from it.
    pub fn seek(&mut self, mark: Mark) -> Vec<usize> {
        self.store.seek(mark);
        self.differing(mark)
    }

    fn differing(&self, mark: Mark) -> Vec<usize> {
        let saved = self.saved_rows(mark);
        self.store.touched().filter(|&row| self.get(row) != saved(row)).collect()
    }

    /// After a [`seek`](Self::seek), the value at `mark`.
    #[inline]
    pub fn saved(&self, mark: Mark, row: usize) -> T {
        self.saved_rows(mark)(row)
    }

    /// The same, for many rows.
    #[inline(always)]
    pub fn saved_rows(&self, mark: Mark) -> impl Fn(usize) -> T {
        let saved = self.store.saved_rows(Some(mark));
        move |row| saved(row).and_then(|saved| saved.rebuild()).unwrap_or_default()
    }

    /// Ends a restore: only the rows that still differ from `mark` stay touched.
    pub fn finish_restore(&mut self, mark: Mark) {
        let differing = self.differing(mark);
        self.store.restore(mark, |_, _| {});
        for row in differing {
            self.store.touch(row);
        }
    }
}
