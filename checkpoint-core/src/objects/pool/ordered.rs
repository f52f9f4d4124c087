//! A pool that keeps the order of a `Vec`.

use alloc::vec::{self, Vec};
use core::cmp::Ordering;
use core::ops::{Index, IndexMut};
use core::{fmt, slice};

use super::Pool;
use crate::objects::column::AnyColumn;
use crate::{Checkpoint, Event, Id, Mut};

/// A `Vec` of objects that a checkpoint can bring back with their assets.
///
/// It has a `Vec`'s order and its everyday methods, so most games only change the name of the type. As in a [`Pool`], a
/// removed object is not dropped while a snapshot could need it. So `remove` and `pop` only lend it, and it
/// lasts at least until the next object is added or removed.
/// The objects are not side by side, so there are no slices of them.
///
/// ```
/// use checkpoint_core::{Checkpoint, PoolVec, Snapshot};
///
/// #[derive(Checkpoint)]
/// struct Enemy {
///     #[checkpoint]
///     hp: i32,
///     sprite: String,
/// }
///
/// let mut enemies = PoolVec::new();
/// enemies.push(Enemy { hp: 1, sprite: "bat.png".into() });
/// enemies.push(Enemy { hp: 5, sprite: "orc.png".into() });
/// let flag = Snapshot::of(&enemies);
///
/// for enemy in &mut enemies {
///     enemy.hp -= 1;
/// }
/// enemies.retain(|enemy| enemy.hp > 0);
/// enemies.push(Enemy { hp: 2, sprite: "rat.png".into() });
/// assert_eq!(enemies.remove(0).sprite, "orc.png");
///
/// flag.restore(&mut enemies)?;
/// assert!(enemies.iter().map(|enemy| &enemy.sprite).eq(["bat.png", "orc.png"]));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[derive(Checkpoint)]
#[checkpoint(all, after_restore = Self::follow_patch)]
pub struct PoolVec<T: Checkpoint> {
    objects: Pool<T>,
    /// Each of the objects, once.
    order: Vec<Id<T>>,
    /// The object last lent by `remove`, unless a snapshot holds it.
    #[checkpoint(reset = None)]
    removed: Option<T>,
}

impl<T: Checkpoint> PoolVec<T> {
    /// An empty list. It allocates nothing.
    #[must_use]
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty list with room for `objects`.
    #[must_use]
    pub fn with_capacity(objects: usize) -> Self {
        Self {
            objects: Pool::with_capacity(objects),
            order: Vec::with_capacity(objects),
            removed: None,
        }
    }

    /// Makes room for `more` objects.
    pub fn reserve(&mut self, more: usize) {
        self.order.reserve(more);
        self.objects.column.entries.reserve(more);
    }

    /// The number of objects.
    #[inline]
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Whether there is no object.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// Adds an object at the end.
    #[inline]
    pub fn push(&mut self, object: T) {
        self.insert(self.len(), object);
    }

    /// Adds an object at `index`, and moves the later ones up.
    ///
    /// # Panics
    ///
    /// If `index` is past the end.
    #[track_caller]
    pub fn insert(&mut self, index: usize, object: T) {
        assert!(index <= self.len(), "cannot insert at {index} in a list of {}", self.len());
        self.removed = None;
        self.order.insert(index, self.objects.spawn(object));
    }

    /// Takes out the object at `index`, and moves the later ones down.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> &mut T {
        let id = self.order.remove(index);
        self.destroy_and_lend(id)
    }

    /// Takes out the object at `index`, and moves the last one there.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn swap_remove(&mut self, index: usize) -> &mut T {
        let id = self.order.swap_remove(index);
        self.destroy_and_lend(id)
    }

    /// Takes out the last object, if there is one.
    pub fn pop(&mut self) -> Option<&mut T> {
        self.order.pop().map(|id| self.destroy_and_lend(id))
    }

    /// Removes the objects from `len` on.
    pub fn truncate(&mut self, len: usize) {
        self.removed = None;
        for id in self.order.drain(len.min(self.order.len())..) {
            self.objects.destroy(id);
        }
    }

    /// Removes every object. Unlike replacing the list, this can be undone by a restore.
    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Removes the objects for which `keep` is `false`.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.removed = None;
        self.order.retain(|&id| keep(&self.objects[id]) || !self.objects.destroy(id));
    }

    /// Like [`retain`](Self::retain), but `keep` may write. Every object counts as written to.
    pub fn retain_mut(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.removed = None;
        self.order.retain(|&id| keep(&mut self.objects[id]) || !self.objects.destroy(id));
    }

    /// The object at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.objects.get(*self.order.get(index)?)
    }

    /// The object at `index`, for writing.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        self.objects.get_mut(*self.order.get(index)?)
    }

    /// Several objects at once for writing, in place of `split_at_mut`.
    ///
    /// # Errors
    ///
    /// If an index is past the end, or is given twice.
    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        indices: [usize; N],
    ) -> Result<[&mut T; N], slice::GetDisjointMutError> {
        let ids = self.order.get_disjoint_mut(indices)?.map(|id| *id);
        self.objects.get_disjoint_mut(ids).ok_or(slice::GetDisjointMutError::IndexOutOfBounds)
    }

    /// The first object.
    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    /// The first object, for writing.
    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    /// The last object.
    pub fn last(&self) -> Option<&T> {
        self.objects.get(*self.order.last()?)
    }

    /// The last object, for writing.
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.objects.get_mut(*self.order.last()?)
    }

    /// The objects, in order.
    #[inline]
    pub fn iter(&self) -> InOrder<'_, T> {
        InOrder { ids: self.order.iter(), objects: &self.objects }
    }

    /// The objects in order, for writing. Every one counts as written to, and it allocates a list of them.
    pub fn iter_mut(&mut self) -> vec::IntoIter<&mut T> {
        let mut by_slot = Vec::with_capacity(self.order.len());
        for (id, object) in &mut self.objects {
            by_slot.resize_with(id.any.index(), || None);
            by_slot.push(Some(Mut::into_inner(object)));
        }
        let mut in_order = Vec::with_capacity(self.order.len());
        in_order.extend(self.order.iter().filter_map(|id| by_slot.get_mut(id.any.index())?.take()));
        in_order.into_iter()
    }

    /// Has two objects change places.
    ///
    /// # Panics
    ///
    /// If either index is past the end.
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        self.order.swap(a, b);
    }

    /// Turns the order round.
    pub fn reverse(&mut self) {
        self.order.reverse();
    }

    /// Moves the first `count` objects to the end.
    ///
    /// # Panics
    ///
    /// If there are fewer.
    #[track_caller]
    pub fn rotate_left(&mut self, count: usize) {
        self.order.rotate_left(count);
    }

    /// Moves the last `count` objects to the start.
    ///
    /// # Panics
    ///
    /// If there are fewer.
    #[track_caller]
    pub fn rotate_right(&mut self, count: usize) {
        self.order.rotate_right(count);
    }

    /// Sorts the objects. Equal ones keep their order.
    pub fn sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        self.order.sort_by(|&a, &b| compare(&self.objects[a], &self.objects[b]));
    }

    /// The same, by a key.
    pub fn sort_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.sort_by(|a, b| key(a).cmp(&key(b)));
    }

    fn destroy_and_lend(&mut self, id: Id<T>) -> &mut T {
        const LISTED: &str = "a listed object is alive";
        self.removed = None;
        let pool = &mut self.objects;
        let key = pool.occupants.key(id.any).expect(LISTED);
        pool.tidy();
        pool.subscribers.send(Event::Destroyed(id.any));
        let row = id.any.index();
        let bytes = pool.column.retained_bytes(row);
        let object = pool.column.entries[row].take().expect(LISTED).object;
        pool.occupants.vacate(key).remove_weighed(&mut pool.column, row, 0, (), bytes);
        pool.column.retained.get_mut().get_mut(key).unwrap_or(&mut self.removed).insert(object)
    }

    /// A patch may have added objects to the level, which go last, or taken some out of it.
    fn follow_patch(&mut self) {
        if core::mem::take(&mut self.objects.was_loaded) {
            let mut unlisted: alloc::collections::BTreeSet<_> = self.objects.ids().collect();
            self.order.retain(|id| unlisted.remove(id));
            self.order.extend(unlisted);
        }
    }
}

#[cfg(feature = "file")]
impl<T: Checkpoint> PoolVec<T> {
    /// As [`Pool::set_key`], for the object at `index`. Needs the `file` feature.
    pub fn set_key(&mut self, index: usize, key: impl fmt::Display) -> bool {
        self.order.get(index).is_some_and(|&id| self.objects.set_key(id, key))
    }

    /// The pool to name in [`Format::constructor`](crate::file::Format::constructor). Spawn and destroy
    /// nothing through it.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, PoolVec, file};
    ///
    /// #[derive(Checkpoint)]
    /// struct Bat { #[checkpoint] hp: u8, sprite: &'static str }
    ///
    /// let format = file::Format::new().constructor(PoolVec::pool_mut, |_| Ok(Bat { hp: 0, sprite: "bat.png" }));
    /// let (mut played, mut fresh) = (PoolVec::new(), PoolVec::new());
    /// file::mark_built(&mut played)?;
    /// played.push(Bat { hp: 3, sprite: "bat.png" });
    /// format.from_bytes(&format.capture(&played)?.into_bytes()?, &mut fresh)?;
    /// assert_eq!(fresh[0].hp, 3);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn pool_mut(&mut self) -> &mut Pool<T> {
        &mut self.objects
    }
}

/// The objects of a [`PoolVec`], from its [`iter`](PoolVec::iter).
pub struct InOrder<'a, T: Checkpoint> {
    ids: slice::Iter<'a, Id<T>>,
    objects: &'a Pool<T>,
}

impl<'a, T: Checkpoint> Iterator for InOrder<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        self.ids.next().map(|&id| &self.objects[id])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ids.size_hint()
    }
}

impl<T: Checkpoint> DoubleEndedIterator for InOrder<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.ids.next_back().map(|&id| &self.objects[id])
    }
}

impl<T: Checkpoint> ExactSizeIterator for InOrder<'_, T> {}

impl<T: Checkpoint> Clone for InOrder<'_, T> {
    fn clone(&self) -> Self {
        Self { ids: self.ids.clone(), ..*self }
    }
}

impl<T: Checkpoint> fmt::Debug for InOrder<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InOrder").field("left", &self.len()).finish_non_exhaustive()
    }
}

impl<T: Checkpoint + Clone> Clone for PoolVec<T> {
    fn clone(&self) -> Self {
        Self { objects: self.objects.clone(), order: self.order.clone(), removed: None }
    }
}

impl<T: Checkpoint> Default for PoolVec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Checkpoint + fmt::Debug> fmt::Debug for PoolVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<T: Checkpoint + PartialEq> PartialEq for PoolVec<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl<T: Checkpoint + Eq> Eq for PoolVec<T> {}

impl<T: Checkpoint> Index<usize> for PoolVec<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        &self.objects[self.order[index]]
    }
}

impl<T: Checkpoint> IndexMut<usize> for PoolVec<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.objects[self.order[index]]
    }
}

impl<T: Checkpoint> Extend<T> for PoolVec<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, objects: I) {
        objects.into_iter().for_each(|object| self.push(object));
    }
}

impl<T: Checkpoint> FromIterator<T> for PoolVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(objects: I) -> Self {
        let objects = Pool::from_iter(objects);
        Self { order: objects.ids().collect(), objects, removed: None }
    }
}

impl<T: Checkpoint> From<Vec<T>> for PoolVec<T> {
    fn from(objects: Vec<T>) -> Self {
        Self::from_iter(objects)
    }
}

impl<'a, T: Checkpoint> IntoIterator for &'a PoolVec<T> {
    type Item = &'a T;
    type IntoIter = InOrder<'a, T>;

    #[inline]
    fn into_iter(self) -> InOrder<'a, T> {
        self.iter()
    }
}

impl<'a, T: Checkpoint> IntoIterator for &'a mut PoolVec<T> {
    type Item = &'a mut T;
    type IntoIter = vec::IntoIter<&'a mut T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
