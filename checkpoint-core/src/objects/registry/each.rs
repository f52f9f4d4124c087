//! A loop whose body has the whole registry.

use core::cell::Cell;

use hashbrown::HashMap;

use super::kind::Typed;
use super::{RegistryOf, Threads};
use crate::model::id::Key;
use crate::objects::column::Entry;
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

impl<S: Threads> RegistryOf<S> {
    /// Calls `body` with each object of type `T`, in the order of [`iter`](Self::iter), and with
    /// the registry itself, through which it may read, write, move, spawn and destroy anything.
    ///
    /// Objects destroyed on the way are skipped, and those spawned on the way wait for the next
    /// loop. The current object is lent to `body`: it is alive and in the tree, but `get` and
    /// `iter` do not find it. The registry cannot be saved or restored from inside the loop.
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
        let Some(kind) = self.kind::<T>() else { return };
        let Some(Typed { loops, .. }) = self.typed_mut::<T>(kind) else { return };
        let number = loops.started + 1;
        loops.running += 1;
        loops.started = number;
        self.loops_running += 1;
        let mut run = Loop { registry: self, kind, number, lent: None, written: Cell::new(0) };
        let mut row = 0;
        while let Some(found) = run.advance(row) {
            let Loop { registry, lent: Some((_, _, entry)), written, .. } = &mut run else { break };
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
    kind: u32,
    number: u64,
    lent: Option<(usize, Key, Entry<T>)>,
    written: Cell<u64>,
}

impl<S: Threads, T: Checkpoint + 'static> Loop<'_, S, T> {
    /// Hands the lent object back, then borrows the next from `start` on, and returns its row.
    #[inline]
    fn advance(&mut self, start: usize) -> Option<usize> {
        let RegistryOf { occupants, kinds, .. } = &mut *self.registry;
        let typed = super::downcast_mut::<S, T>(kinds, self.kind)?;
        match self.lent.take() {
            Some((row, key, entry)) if occupants.at(key.id.index()) == Some(key) => {
                typed.column.entries[row] = Some(entry);
                typed.loops.lent -= 1;
                if self.written.take() != 0 {
                    typed.column.store.get_mut().touch(row);
                }
            }
            Some((_, key, entry)) => match typed.column.retained.get_mut().get_mut(key) {
                Some(retained) => *retained = Some(entry.object),
                None => drop(entry),
            },
            None => {}
        }
        let entries = &mut typed.column.entries;
        let newcomers = &typed.loops.newcomers;
        let due = |row: &usize| newcomers.get(row).is_none_or(|&latest| latest < self.number);
        let row = (start..entries.len()).find(|row| entries[*row].is_some() && due(row))?;
        let entry = entries[row].take()?;
        typed.loops.lent += 1;
        self.lent = Some((row, occupants.at(entry.id.index())?, entry));
        Some(row)
    }
}

impl<S: Threads, T: Checkpoint + 'static> Drop for Loop<'_, S, T> {
    fn drop(&mut self) {
        self.registry.loops_running = self.registry.loops_running.saturating_sub(1);
        self.advance(usize::MAX);
        if let Some(Typed { loops, .. }) = self.registry.typed_mut::<T>(self.kind) {
            loops.running = loops.running.saturating_sub(1);
            if loops.running == 0 {
                loops.newcomers.clear();
            }
        }
    }
}
