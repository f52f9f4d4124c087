//! Values under small, reused indices.

use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

#[derive(Debug)]
pub struct Slab<T> {
    values: Vec<T>,
    free: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<T: Default> Slab<T> {
    #[inline]
    pub fn insert(&mut self, value: T) -> u32 {
        let index = self.free.pop().unwrap_or_else(|| {
            self.values.push(T::default());
            self.values.len() as u32 - 1
        });
        self[index] = value;
        index
    }

    #[inline]
    pub fn remove(&mut self, index: u32) -> T {
        self.free.push(index);
        core::mem::take(&mut self[index])
    }

    /// The memory of the slab and of all that `owned` says its values own.
    pub fn bytes(&self, owned: impl Fn(&T) -> usize) -> usize {
        let inline = self.values.capacity() * size_of::<T>() + self.free.capacity() * 4;
        inline + self.values.iter().map(owned).sum::<usize>()
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.values[index as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.values[index as usize]
    }
}
