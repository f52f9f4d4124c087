//! A column of the library's own plain values.

use alloc::vec::Vec;
use core::ops::{Deref, IndexMut};

use crate::Checkpoint;
use crate::model::collection::LiveStore;
use crate::model::lock::Lock;
use crate::store::typed::Store;

/// A value for every slot, which notes each write.
pub struct BySlot<V: Checkpoint> {
    pub rows: Vec<V>,
    pub store: Lock<Store<V>>,
}

impl<V: Checkpoint> Default for BySlot<V> {
    fn default() -> Self {
        Self { rows: Vec::new(), store: Lock::default() }
    }
}

impl<V: Checkpoint + Default> BySlot<V> {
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

    pub fn visit_store(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
        let rows = &self.rows[..];
        self.store.visit(move |row| rows.get(row), visit);
    }
}

impl<V: Checkpoint> Deref for BySlot<V> {
    type Target = [V];

    #[inline(always)]
    fn deref(&self) -> &[V] {
        &self.rows
    }
}
