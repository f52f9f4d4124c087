//! The live objects of one type.

use alloc::vec::Vec;

use spin::mutex::SpinMutex;

use crate::engine::{Command, Mark, Store};
use crate::id::AnyId;
use crate::{Checkpoint, RestoreError};

/// The id sits beside the object, so that a look-up touches one cache line.
#[derive(Clone)]
pub struct Entry<T> {
    pub id: AnyId,
    pub object: T,
}

/// Objects by row. Every way to a `&mut T` notes the write.
pub struct Column<T: Checkpoint> {
    pub entries: Vec<Option<Entry<T>>>,
    pub store: SpinMutex<Store<T>>,
}

impl<T: Checkpoint> Default for Column<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), store: SpinMutex::default() }
    }
}

impl<T: Checkpoint> Column<T> {
    #[inline(always)]
    pub fn get(&self, row: usize, id: AnyId) -> Option<&T> {
        match self.entries.get(row) {
            Some(Some(entry)) if entry.id == id => Some(&entry.object),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize, id: AnyId) -> Option<&mut T> {
        let entry = self.entries.get_mut(row)?.as_mut().filter(|entry| entry.id == id)?;
        self.store.get_mut().touch(row);
        Some(&mut entry.object)
    }

    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        wanted: [(usize, AnyId); N],
    ) -> Option<[&mut T; N]> {
        wanted.iter().try_for_each(|&(row, id)| self.get_mut(row, id).map(drop))?;
        let entries = self.entries.get_disjoint_mut(wanted.map(|(row, _)| row)).ok()?;
        Some(entries.map(|entry| &mut entry.as_mut().expect("found above").object))
    }

    #[inline]
    pub fn put(&mut self, row: usize, id: AnyId, object: T) {
        if row >= self.entries.len() {
            self.entries.resize_with(row + 1, || None);
            self.store.get_mut().grow(row + 1);
        }
        self.entries[row] = Some(Entry { id, object });
        self.store.get_mut().touch(row);
    }

    #[inline]
    pub fn take(&mut self, row: usize) -> Option<T> {
        self.store.get_mut().touch(row);
        self.entries[row].take().map(|entry| entry.object)
    }

    /// Carries out `command` on the objects in the rows that are `tracked`.
    #[inline]
    pub fn command(&self, command: &mut Command, tracked: impl Fn(usize) -> bool) {
        let entries = &self.entries[..];
        let get = |row: usize| Some(&entries[row].as_ref().filter(|_| tracked(row))?.object);
        self.store.lock().command(command, get);
    }

    /// After a seek, whether the object saved in `row`, which is there or else `buried`, fits it.
    pub fn check(
        &mut self,
        mark: Mark,
        row: usize,
        buried: Option<&T>,
    ) -> Result<(), RestoreError> {
        let object = buried.or(self.entries[row].as_ref().map(|entry| &entry.object));
        let saved = self.store.get_mut().saved(mark, row);
        saved.zip(object).map_or(Ok(()), |(saved, object)| saved.check(object))
    }

    /// After a seek, passes to `changed` each tracked object that a restore is going to change.
    pub fn report(
        &mut self,
        mark: Mark,
        tracked: impl Fn(usize) -> bool,
        mut changed: impl FnMut(AnyId),
    ) {
        self.store.get_mut().each_touched(|store, row| {
            if let Some(entry) = self.entries[row].as_ref().filter(|_| tracked(row))
                && store.differs(mark, row, &entry.object)
            {
                changed(entry.id);
            }
        });
    }

    /// After a seek, restores the objects in the rows that are `tracked`.
    #[inline]
    pub fn restore(&mut self, mark: Mark, tracked: impl Fn(usize) -> bool) {
        let entries = &mut self.entries[..];
        self.store.get_mut().restore(
            mark,
            #[inline(always)]
            move |row, saved| {
                if let Some(entry) = entries[row].as_mut().filter(|_| tracked(row)) {
                    saved.restore(&mut entry.object);
                }
            },
        );
    }
}
