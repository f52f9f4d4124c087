//! A loop whose body has the whole registry.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::Cell;

use hashbrown::HashMap;

use super::kind::Typed;
use super::{RegistryOf, Threads};
use crate::model::id::Key;
use crate::model::lock::Lock;
use crate::objects::column::Entry;
use crate::objects::occupants::Occupants;
use crate::{Checkpoint, Id, Mut};

/// The loops over one type.
#[derive(Default)]
pub struct Loops {
    pub running: u32,
    pub started: u64,
    /// How many objects they have taken out of their rows.
    pub lent: usize,
    /// The rows filled while they run, each with the number of the latest loop at that time.
    pub newcomers: HashMap<usize, u64>,
}

impl Loops {
    #[inline(never)]
    pub fn note_newcomer(&mut self, row: usize) {
        self.newcomers.insert(row, self.started);
    }
}

/// An object that a loop has taken out of its row.
pub struct Lent<T> {
    row: usize,
    key: Key,
    entry: Entry<T>,
}

/// Where each loop leaves its object if the body has moved the registry away, out of the loop's reach.
pub type Strays<T> = Arc<Lock<Vec<Option<Lent<T>>>>>;

impl<T: Checkpoint> Typed<T> {
    #[inline]
    fn hand_back(
        &mut self,
        Lent { row, key, entry }: Lent<T>,
        is_written: bool,
        occupants: &Occupants,
    ) {
        if occupants.at(key.id.index()) == Some(key) {
            self.column.entries[row] = Some(entry);
            self.loops.lent -= 1;
            if is_written {
                self.column.store.get_mut().touch(row);
            }
        } else if let Some(retained) = self.column.retained.get_mut().get_mut(key) {
            *retained = Some(entry.object);
        }
    }

    fn end_loop(&mut self) {
        self.loops.running -= 1;
        if self.loops.running == 0 {
            self.loops.newcomers.clear();
        }
    }

    /// Ends the loops that have lost the registry, and returns how many there were.
    pub(super) fn take_back_strays(&mut self, occupants: &Occupants) -> usize {
        let strays = core::mem::take(&mut *self.strays.lock());
        let ended = strays.len();
        for stray in strays {
            if let Some(lent) = stray {
                self.hand_back(lent, true, occupants);
            }
            self.end_loop();
        }
        ended
    }
}

impl<S: Threads> RegistryOf<S> {
    /// Takes back what was lent when a loop's body moved this registry away.
    #[inline]
    pub(super) fn take_back_strays(&mut self) {
        if self.loops_running >= Arc::strong_count(&self.identity) {
            for kind in &mut self.kinds {
                self.loops_running -= S::open_mut(kind).take_back_strays(&self.occupants);
            }
        }
    }

    /// Calls `body` with each object of type `T`, in the order of [`iter`](Self::iter), and with
    /// the registry itself, through which it may read, write, move, spawn and destroy anything.
    ///
    /// Objects destroyed on the way are skipped, and those spawned on the way wait for the next
    /// loop. The current object is lent to `body`: it is alive and in the tree, but `get` and
    /// `iter` do not find it. The registry cannot be saved or restored from inside the loop.
    ///
    /// If `body` puts another registry in this one's place, the loop ends. The old one gets its object back at
    /// its next `for_each`, `iter_mut` or restore.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, Registry};
    ///
    /// #[derive(Checkpoint)]
    /// struct Knight(i32);
    ///
    /// #[derive(Checkpoint)]
    /// struct Bomb(u32);
    ///
    /// let mut world = Registry::new();
    /// let knight = world.spawn(Knight(3));
    /// world.spawn(Bomb(1));
    ///
    /// world.for_each::<Bomb>(|id, mut bomb, world| {
    ///     bomb.0 -= 1;
    ///     world.transform_mut(id).unwrap().position[1] -= 1.0;
    ///     if bomb.0 == 0 {
    ///         world[knight].0 -= 1;
    ///         world.spawn("smoke");
    ///         world.destroy(id);
    ///     }
    /// });
    /// assert_eq!((world[knight].0, world.iter::<Bomb>().len()), (2, 0));
    /// ```
    pub fn for_each<T: Checkpoint + 'static>(
        &mut self,
        mut body: impl FnMut(Id<T>, Mut<'_, T>, &mut Self),
    ) {
        self.take_back_strays();
        let Some(kind) = self.kind::<T>() else { return };
        let Some(Typed { loops, strays, .. }) = self.typed_mut::<T>(kind) else { return };
        let number = loops.started + 1;
        loops.running += 1;
        loops.started = number;
        let strays = Arc::clone(strays);
        let identity = Arc::clone(&self.identity);
        self.loops_running += 1;
        let mut run = Loop {
            registry: self,
            identity,
            strays,
            kind,
            number,
            lent: None,
            written: Cell::new(0),
        };
        let mut row = 0;
        while let Some(found) = run.advance(row) {
            let Loop { registry, lent: Some(Lent { entry, .. }), written, .. } = &mut run else {
                break;
            };
            body(
                entry.id.typed(),
                Mut::new(&mut entry.object, core::slice::from_ref(written), 0),
                registry,
            );
            row = found + 1;
        }
    }
}

/// A running loop. Dropping it hands the lent object back, so a panic loses nothing.
struct Loop<'a, S: Threads, T: Checkpoint + 'static> {
    registry: &'a mut RegistryOf<S>,
    /// These two are of the registry that it started with.
    identity: Arc<()>,
    strays: Strays<T>,
    kind: u32,
    number: u64,
    lent: Option<Lent<T>>,
    written: Cell<u64>,
}

impl<S: Threads, T: Checkpoint + 'static> Loop<'_, S, T> {
    /// Hands the lent object back, then borrows the next from `start` on, and returns its row.
    #[inline]
    fn advance(&mut self, start: usize) -> Option<usize> {
        let RegistryOf { occupants, kinds, identity, .. } = &mut *self.registry;
        if !Arc::ptr_eq(identity, &self.identity) {
            return None;
        }
        let typed = super::downcast_mut::<S, T>(kinds, self.kind)?;
        if let Some(lent) = self.lent.take() {
            typed.hand_back(lent, self.written.take() != 0, occupants);
        }
        let entries = &mut typed.column.entries;
        let newcomers = &typed.loops.newcomers;
        let due = |row: &usize| newcomers.get(row).is_none_or(|&latest| latest < self.number);
        let row = (start..entries.len()).find(|row| entries[*row].is_some() && due(row))?;
        let entry = entries[row].take()?;
        typed.loops.lent += 1;
        self.lent = Some(Lent { row, key: occupants.at(entry.id.index())?, entry });
        Some(row)
    }
}

impl<S: Threads, T: Checkpoint + 'static> Drop for Loop<'_, S, T> {
    fn drop(&mut self) {
        if !Arc::ptr_eq(&self.registry.identity, &self.identity) {
            return self.strays.lock().push(self.lent.take());
        }
        self.registry.loops_running -= 1;
        if let Some(typed) = self.registry.typed_mut::<T>(self.kind) {
            typed.end_loop();
        }
        self.advance(usize::MAX);
    }
}
