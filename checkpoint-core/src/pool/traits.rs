//! What makes a pool read like the standard collections.

use core::fmt;
use core::ops::{Index, IndexMut};

use super::Pool;
use crate::objects::iter::{Iter, IterMut};
use crate::{Checkpoint, Id, Mut};

impl<T: Checkpoint> Default for Pool<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// The clone has the same objects under the same ids. It is another pool to snapshots, and has no
/// subscribers.
impl<T: Checkpoint + Clone> Clone for Pool<T> {
    fn clone(&self) -> Self {
        let mut pool = Self { roster: self.roster.duplicate(), ..Self::new() };
        for (id, object) in self {
            pool.column.put(id.any.index(), id.any, object.clone());
        }
        pool
    }
}

impl<T: Checkpoint + fmt::Debug> fmt::Debug for Pool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<T: Checkpoint> Index<Id<T>> for Pool<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, id: Id<T>) -> &T {
        let Some(object) = self.get(id) else { panic!("{id:?} is not alive in this pool") };
        object
    }
}

impl<T: Checkpoint> IndexMut<Id<T>> for Pool<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        let Some(object) = self.get_mut(id) else { panic!("{id:?} is not alive in this pool") };
        object
    }
}

impl<T: Checkpoint> Extend<T> for Pool<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, objects: I) {
        for object in objects {
            self.spawn(object);
        }
    }
}

impl<T: Checkpoint> FromIterator<T> for Pool<T> {
    fn from_iter<I: IntoIterator<Item = T>>(objects: I) -> Self {
        let (mut pool, objects) = (Self::new(), objects.into_iter());
        pool.column.entries.reserve(objects.size_hint().0);
        pool.extend(objects);
        pool
    }
}

impl<'a, T: Checkpoint> IntoIterator for &'a Pool<T> {
    type Item = (Id<T>, &'a T);
    type IntoIter = Iter<'a, T>;

    #[inline]
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<'a, T: Checkpoint> IntoIterator for &'a mut Pool<T> {
    type Item = (Id<T>, Mut<'a, T>);
    type IntoIter = IterMut<'a, T>;

    #[inline]
    fn into_iter(self) -> IterMut<'a, T> {
        self.iter_mut()
    }
}
