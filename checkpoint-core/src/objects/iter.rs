//! Iterating over objects.

use core::cell::Cell;
use core::iter::FusedIterator;
use core::ops::{Deref, DerefMut};
use core::{fmt, slice};

use super::column::{Entry, ObjectColumn};
use crate::{Checkpoint, Id};

/// Lends an object, and notes it as changed only if it is written to.
///
/// ```
/// use checkpoint_core::Pool;
///
/// let mut timers = Pool::from_iter([0, 3]);
/// for mut timer in timers.values_mut() {
///     if *timer > 0 {
///         *timer -= 1; // the next save looks at this one alone
///     }
/// }
/// assert!(timers.values().eq(&[0, 2]));
/// ```
pub struct Mut<'a, T> {
    object: &'a mut T,
    dirty: &'a [Cell<u64>],
    row: usize,
}

impl<'a, T> Mut<'a, T> {
    #[inline(always)]
    pub(crate) fn new(object: &'a mut T, dirty: &'a [Cell<u64>], row: usize) -> Self {
        Self { object, dirty, row }
    }

    /// Gives the plain reference, and notes the object as changed.
    ///
    /// ```
    /// # use checkpoint_core::{Mut, Pool};
    /// let mut pool = Pool::from_iter([1]);
    /// let all: Vec<&mut i32> = pool.values_mut().map(Mut::into_inner).collect();
    /// assert_eq!(all, [&1]);
    /// ```
    #[inline(always)]
    pub fn into_inner(guard: Self) -> &'a mut T {
        let word = &guard.dirty[guard.row / 64];
        word.set(word.get() | 1 << (guard.row % 64));
        guard.object
    }
}

impl<T> Deref for Mut<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.object
    }
}

impl<T> DerefMut for Mut<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        Mut::into_inner(Mut::new(self.object, self.dirty, self.row))
    }
}

impl<T: fmt::Debug> fmt::Debug for Mut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object.fmt(f)
    }
}

/// The objects of one type with their ids, from [`Pool::iter`](crate::Pool::iter).
pub struct Iter<'a, T> {
    entries: slice::Iter<'a, Option<Entry<T>>>,
    /// The row of the first of `entries`.
    row: usize,
    left: usize,
}

/// The same for writing, from [`Pool::iter_mut`](crate::Pool::iter_mut).
pub struct IterMut<'a, T> {
    entries: slice::IterMut<'a, Option<Entry<T>>>,
    dirty: &'a [Cell<u64>],
    /// The row of the first of `entries`.
    row: usize,
    left: usize,
}

impl<'a, T: Checkpoint> Iter<'a, T> {
    /// Over `column`, which has `len` objects.
    #[inline]
    pub(crate) fn new<X>(column: Option<(&'a ObjectColumn<T, X>, usize)>) -> Self {
        let (entries, left) = column.map_or((&[][..], 0), |(column, len)| (&column.entries, len));
        Self { entries: entries.iter(), row: 0, left }
    }
}

impl<'a, T: Checkpoint> IterMut<'a, T> {
    /// Over `column`, which has `len` objects.
    #[inline]
    pub(crate) fn new<X>(column: Option<(&'a mut ObjectColumn<T, X>, usize)>) -> Self {
        let (entries, dirty, left): (&mut [_], &[_], _) = match column {
            Some((column, len)) => {
                (&mut column.entries, column.store.get_mut().raw.dirty.cells(), len)
            }
            None => (&mut [], &[], 0),
        };
        Self { entries: entries.iter_mut(), dirty, row: 0, left }
    }
}

/// Counting the objects that are left ends a loop at the last one, however many rows follow it.
/// The loops use no adapter and no closure, each of which is a call in a debug build.
macro_rules! iterators {
    ($($name:ident: $object:ty, |$this:ident, $entry:ident, $row:ident| $lend:expr;)*) => {$(
        impl<'a, T> Iterator for $name<'a, T> {
            type Item = (Id<T>, $object);

            #[inline(always)]
            fn next(&mut $this) -> Option<Self::Item> {
                while $this.left > 0 {
                    let Some(entry) = $this.entries.next() else { break };
                    let $row = $this.row;
                    $this.row += 1;
                    if let Some($entry) = entry {
                        $this.left -= 1;
                        return Some(($entry.id.typed(), $lend));
                    }
                }
                None
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.left, Some(self.left))
            }
        }

        impl<T> DoubleEndedIterator for $name<'_, T> {
            #[inline]
            fn next_back(&mut $this) -> Option<Self::Item> {
                $this.left = $this.left.checked_sub(1)?;
                let $entry = $this.entries.by_ref().flatten().next_back()?;
                let $row = $this.row + $this.entries.len();
                Some(($entry.id.typed(), $lend))
            }
        }

        impl<T> ExactSizeIterator for $name<'_, T> {}
        impl<T> FusedIterator for $name<'_, T> {}

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("left", &self.left).finish_non_exhaustive()
            }
        }
    )*};
}

iterators! {
    Iter: &'a T, |self, entry, _row| &entry.object;
    IterMut: Mut<'a, T>, |self, entry, row| Mut::new(&mut entry.object, self.dirty, row);
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), ..*self }
    }
}

macro_rules! halves {
    ($($(#[$meta:meta])* $name:ident($inner:ident) -> $item:ty, $half:tt;)*) => {$(
        $(#[$meta])*
        #[derive(Debug)]
        pub struct $name<'a, T>(pub(crate) $inner<'a, T>);

        impl<'a, T> Iterator for $name<'a, T> {
            type Item = $item;

            #[inline(always)]
            fn next(&mut self) -> Option<$item> {
                self.0.next().map(|pair| pair.$half)
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl<'a, T> DoubleEndedIterator for $name<'a, T> {
            #[inline]
            fn next_back(&mut self) -> Option<$item> {
                self.0.next_back().map(|pair| pair.$half)
            }
        }

        impl<T> ExactSizeIterator for $name<'_, T> {}
        impl<T> FusedIterator for $name<'_, T> {}
    )*};
}

// An `impl Iterator` would hold its borrow to the end of the statement, and so refuse
// `pool.destroy(pool.ids().next()?)`.
halves! {
    /// A pool's ids, from [`Pool::ids`](crate::Pool::ids).
    Ids(Iter) -> Id<T>, 0;
    /// A pool's objects, from [`Pool::values`](crate::Pool::values).
    Values(Iter) -> &'a T, 1;
    /// A pool's objects for writing, from [`Pool::values_mut`](crate::Pool::values_mut).
    ValuesMut(IterMut) -> Mut<'a, T>, 1;
}

impl<T> Clone for Ids<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for Values<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
