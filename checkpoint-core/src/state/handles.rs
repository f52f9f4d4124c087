//! What a snapshot or a history holds of the pools and registries in a value.

use alloc::vec::Vec;
use core::any::type_name;
use core::ops::Range;

use crate::model::arena::Mode;
use crate::model::codec::Codec;
use crate::model::collection::Collection;
use crate::model::graph::{Graph, VisitPointers};
use crate::model::timeline::{Handle, Mark};
use crate::{Checkpoint, RestoreError};

type VisitMut<'a> = dyn FnMut(&mut dyn Collection) + 'a;

/// One handle for each collection in a value, in field order. A type always has the same number.
#[derive(Debug, Default)]
pub(crate) struct Handles(Vec<Option<Handle>>);

impl Handles {
    /// Saves every collection in `value`, whose codec has just written `written` of them. Returns how many
    /// shared pointers they have.
    #[inline]
    pub fn save<T: Checkpoint>(&mut self, value: &T, frame: Option<u64>, written: usize) -> usize {
        let mut pointers = 0;
        let mut visited = 0;
        T::Codec::collections(value, &mut |collection| {
            if visited == self.0.len() {
                self.0.push(None);
            }
            pointers += collection.save(&mut self.0[visited], frame);
            visited += 1;
        });
        if visited != written {
            skipped(type_name::<T>(), "collections");
        }
        pointers
    }

    /// Visits the shared pointers that `codec` and the collections in `value` have saved.
    pub fn pointers<T: Checkpoint>(
        &self,
        codec: &T::Codec,
        value: &T,
        frame: Option<u64>,
        visit: &mut VisitPointers<'_>,
    ) {
        codec.pointers(visit);
        // Whatever needs the pointers is refused anyway, if a collection is not ours.
        _ = self.visit(value, frame, |collection, mark| {
            collection.stores(&mut |store| store.pointers(mark, visit));
        });
    }

    /// Panics if a collection in `value` cannot be saved, before what these handles hold is given up.
    #[inline]
    pub fn assert_idle<T: Checkpoint>(&self, value: &T) {
        if !self.0.is_empty() {
            T::Codec::collections(value, &mut |collection| collection.assert_idle());
        }
    }

    /// Forgets the recorded frames that are outside `frames`.
    pub fn keep<T: Checkpoint>(&self, value: &T, frames: &Range<u64>) {
        let mut handles = self.0.iter().flatten();
        T::Codec::collections(value, &mut |collection| {
            if let Some(handle) = handles.next() {
                collection.keep(handle, frames.clone());
            }
        });
    }

    /// Calls `visit` with each collection in `value` and its mark, until one is not ours.
    pub fn visit<T: Checkpoint>(
        &self,
        value: &T,
        frame: Option<u64>,
        mut visit: impl FnMut(&dyn Collection, Mark),
    ) -> Result<(), RestoreError> {
        let mut handles = self.0.iter();
        let mut result = Ok(());
        T::Codec::collections(value, &mut |collection| {
            let handle = handles.next().and_then(Option::as_ref);
            match handle.filter(|handle| collection.timeline().lock().owns(handle)) {
                _ if result.is_err() => {}
                Some(handle) => visit(collection, handle.mark(frame)),
                None => result = Err(RestoreError::Replaced { collection: collection.name() }),
            }
        });
        result
    }

    /// Restores the targets in `graph` and then every collection in `value`, or nothing at all.
    #[inline]
    pub fn restore<T: Checkpoint>(
        &self,
        value: &mut T,
        frame: Option<u64>,
        graph: Option<&Graph>,
    ) -> Result<(), RestoreError> {
        if self.0.is_empty() && graph.is_none() {
            return Ok(());
        }
        self.restore_each(frame, graph, type_name::<T>(), &mut |visit| {
            T::Codec::collections_mut(value, visit)
        })
    }

    fn restore_each(
        &self,
        frame: Option<u64>,
        graph: Option<&Graph>,
        state: &str,
        collections: &mut dyn FnMut(&mut VisitMut<'_>),
    ) -> Result<(), RestoreError> {
        let mut handles = self.0.iter();
        let mut result = Ok(());
        collections(&mut |collection| {
            let handle = handles.next().and_then(Option::as_ref);
            result = result.and_then(|()| match handle.filter(|handle| collection.owns(handle)) {
                None => Err(RestoreError::Replaced { collection: collection.name() }),
                Some(_) if collection.is_busy() => Err(RestoreError::Busy),
                Some(handle) => collection.check(handle.mark(frame)),
            });
        });
        result?;
        if handles.next().is_some() {
            skipped(state, "collections_mut");
        }
        if let Some(graph) = graph {
            graph.check()?;
            graph.restore(&Mode::PLAIN);
        }
        let mut marks = self.0.iter().flatten().map(|handle| handle.mark(frame));
        collections(&mut |collection| {
            if let Some(mark) = marks.next() {
                collection.restore(mark);
            }
        });
        Ok(())
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

#[cold]
pub fn skipped(state: &str, method: &str) -> ! {
    panic!(
        "a hand-written `Codec` in `{state}` saves pools or registries, so it must have a fixed number of them, and pass on `Codec::{method}`"
    )
}
