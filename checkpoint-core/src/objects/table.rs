//! A column of the library's own plain values.

use alloc::vec::Vec;
use core::ops::{Deref, IndexMut};

use spin::mutex::SpinMutex;

use crate::Checkpoint;
use crate::engine::{Command, Store};

/// A value for every slot, which notes each write.
pub struct Table<V: Checkpoint> {
    pub rows: Vec<V>,
    pub store: SpinMutex<Store<V>>,
}

impl<V: Checkpoint> Default for Table<V> {
    fn default() -> Self {
        Self { rows: Vec::new(), store: SpinMutex::default() }
    }
}

impl<V: Checkpoint + Default> Table<V> {
    #[inline]
    pub fn grow(&mut self, len: usize) {
        if len > self.rows.len() {
            self.rows.resize_with(len, V::default);
            self.store.get_mut().grow(len);
        }
    }

    /// The value in `row`, for writing.
    #[inline(always)]
    pub fn edit(&mut self, row: usize) -> &mut V {
        self.store.get_mut().touch(row);
        self.rows.index_mut(row)
    }

    #[inline]
    pub fn command(&self, command: &mut Command) {
        let rows = &self.rows[..];
        self.store.lock().command(command, |row| rows.get(row));
    }
}

impl<V: Checkpoint> Deref for Table<V> {
    type Target = [V];

    #[inline(always)]
    fn deref(&self) -> &[V] {
        &self.rows
    }
}
