//! What a snapshot or a history holds of the pools and registries in a value.

use alloc::vec::Vec;

use crate::codec::Codec;
use crate::collection::Collection;
use crate::engine::{Handle, Mark, Request};
use crate::{Checkpoint, RestoreError};

/// One handle for each collection in a value, in field order. A type always has the same number.
#[derive(Debug, Default)]
pub(crate) struct Handles(Vec<Option<Handle>>);

impl Handles {
    /// Makes the same request of every collection in `value`.
    #[inline]
    pub fn request<T: Checkpoint>(&mut self, value: &T, request: &Request) {
        let mut index = 0;
        T::Codec::collections(value, &mut |collection| {
            if index == self.0.len() {
                self.0.push(None);
            }
            collection.request(&mut self.0[index], request.clone());
            index += 1;
        });
    }

    /// Calls `visit` with each collection in `value` and its mark, until one is not ours.
    pub fn visit<T: Checkpoint>(
        &self,
        value: &T,
        frame: Option<u64>,
        mut visit: impl FnMut(&dyn Collection, Mark),
    ) -> Result<(), RestoreError> {
        let (mut handles, mut result) = (self.0.iter(), Ok(()));
        T::Codec::collections(value, &mut |collection| {
            let mark = mark_in(collection, handles.next(), frame);
            result = result.and(mark).map(|mark| visit(collection, mark));
        });
        result
    }

    /// Restores every collection in `value`, or none of them.
    #[inline]
    pub fn restore<T: Checkpoint>(
        &self,
        value: &mut T,
        frame: Option<u64>,
    ) -> Result<(), RestoreError> {
        let (mut handles, mut result) = (self.0.iter(), Ok(()));
        T::Codec::collections_mut(value, &mut |collection| {
            let mark = mark_in(collection, handles.next(), frame);
            result = result.and(mark).and_then(|mark| collection.check(mark));
        });
        result?;
        let mut marks = self.0.iter().flatten().map(|handle| handle.mark(frame));
        T::Codec::collections_mut(value, &mut |collection| {
            marks.next().into_iter().for_each(|mark| collection.restore(mark));
        });
        Ok(())
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[inline]
fn mark_in(
    collection: &dyn Collection,
    handle: Option<&Option<Handle>>,
    frame: Option<u64>,
) -> Result<Mark, RestoreError> {
    match handle {
        Some(Some(handle)) if collection.timeline().lock().owns(handle) => Ok(handle.mark(frame)),
        _ => Err(RestoreError::Replaced { collection: collection.name() }),
    }
}
