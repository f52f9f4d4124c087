//! Values that are worked out once for each type.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;

use super::lock::Lock;
use super::shape::Shape;

/// A value for each type that has been asked about, kept for the rest of the run.
pub struct PerShape<V: 'static>(Lock<BTreeMap<usize, &'static V>>);

impl<V> PerShape<V> {
    pub const fn new() -> Self {
        Self(Lock::new(BTreeMap::new()))
    }

    pub fn get(&self, shape: &'static Shape, make: impl FnOnce() -> V) -> &'static V {
        if let Some(known) = self.0.lock().get(&address(shape)) {
            return known;
        }
        let made = make();
        self.0.lock().entry(address(shape)).or_insert_with(|| Box::leak(Box::new(made)))
    }
}

pub fn address(shape: &'static Shape) -> usize {
    core::ptr::from_ref(shape).addr()
}
