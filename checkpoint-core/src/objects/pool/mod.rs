//! A flat collection with deferred destruction.

use core::fmt;
use core::ops::{Index, IndexMut};

use crate::model::collection::Collection;
use crate::objects::column::ObjectColumn;
use crate::objects::events::Subscribers;
use crate::objects::iter::{Ids, Iter, IterMut, Values, ValuesMut};
use crate::objects::occupants::Occupants;
use crate::{AnyId, Checkpoint, Event, Events, Id, Mut, Watch};

#[cfg(feature = "file")]
mod loading;
pub mod ordered;
mod saving;

/// Objects of one type that a checkpoint can bring back, each under an [`Id`].
///
/// A destroyed object is gone from every query, but is not dropped while a snapshot could revive
/// it, so its untagged fields need no saving. A save or restore takes time for the objects that
/// were written to, not for the rest.
///
/// A new object takes the lowest vacant slot, and iteration goes by slot. A [`PoolVec`](crate::PoolVec)
/// keeps the order of a `Vec`.
///
/// ```
/// use checkpoint_core::{Checkpoint, Pool, Snapshot};
///
/// #[derive(Checkpoint)]
/// struct Enemy {
///     #[checkpoint]
///     hp: i32,
///     sprite: String,
/// }
///
/// let mut enemies = Pool::new();
/// let bat = enemies.spawn(Enemy { hp: 2, sprite: "bat.png".into() });
/// let flag = Snapshot::of(&enemies);
///
/// enemies[bat].hp = 0;
/// enemies.retain(|enemy| enemy.hp > 0);
/// assert!(enemies.is_empty());
///
/// flag.restore(&mut enemies)?;
/// assert_eq!((enemies[bat].hp, &*enemies[bat].sprite), (2, "bat.png"));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
pub struct Pool<T: Checkpoint> {
    occupants: Occupants,
    /// An object's row is its slot.
    column: ObjectColumn<T>,
    subscribers: Subscribers,
    /// Whether a file has been loaded over it, which a `PoolVec` has yet to follow.
    was_loaded: bool,
}

impl<T: Checkpoint> Pool<T> {
    /// An empty pool. It allocates nothing.
    ///
    /// ```
    /// # use checkpoint_core::Pool;
    /// let pool = Pool::<u32>::new();
    /// assert!(pool.is_empty());
    /// assert_eq!(pool.len(), 0);
    /// ```
    #[must_use]
    pub fn new() -> Self {
        Self {
            occupants: Occupants::new(),
            column: ObjectColumn::default(),
            subscribers: Subscribers::default(),
            was_loaded: false,
        }
    }

    /// An empty pool with room for `objects`.
    ///
    /// ```
    /// let mut sparks = checkpoint_core::Pool::with_capacity(1_000);
    /// sparks.spawn(1.5);
    /// assert_eq!(sparks.len(), 1);
    /// ```
    #[must_use]
    pub fn with_capacity(objects: usize) -> Self {
        let mut pool = Self::new();
        pool.column.entries.reserve(objects);
        pool.occupants.reserve(objects);
        pool
    }

    /// The number of live objects.
    #[inline]
    pub fn len(&self) -> usize {
        self.occupants.len()
    }

    /// Whether there is no live object.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds an object.
    ///
    /// ```
    /// # let mut pool = checkpoint_core::Pool::new();
    /// let id = pool.spawn('a');
    /// assert!(pool.contains(id));
    /// assert_eq!(pool.get(id), Some(&'a'));
    /// ```
    #[inline]
    pub fn spawn(&mut self, object: T) -> Id<T> {
        let id = self.occupants.spawn();
        self.column.put(id.index(), id, object);
        self.subscribers.send(Event::Spawned(id));
        id.typed()
    }

    /// Takes an object out of the game, and returns whether it was alive.
    ///
    /// It is dropped at once if no snapshot holds it, and else once none does.
    ///
    /// ```
    /// # let mut pool = checkpoint_core::Pool::new();
    /// let id = pool.spawn('a');
    /// assert!(pool.destroy(id));
    /// assert!(!pool.destroy(id));
    /// ```
    pub fn destroy(&mut self, id: Id<T>) -> bool {
        let Some(key) = self.occupants.key(id.any) else { return false };
        self.tidy();
        self.subscribers.send(Event::Destroyed(id.any));
        self.occupants.vacate(key).remove_from(&mut self.column, id.any.index(), 0, ());
        true
    }

    /// Destroys every object. Unlike replacing the pool, this can be undone by a restore.
    ///
    /// ```
    /// # use checkpoint_core::{Pool, Snapshot};
    /// let mut pool = Pool::from_iter([1, 2]);
    /// let flag = Snapshot::of(&pool);
    /// pool.clear();
    /// flag.restore(&mut pool).unwrap();
    /// assert_eq!(pool.len(), 2);
    /// ```
    pub fn clear(&mut self) {
        self.tidy();
        self.retain(|_| false);
    }

    /// Destroys the objects for which `keep` is `false`. See [`Pool`] for an example.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.retain_rows(|column, row, id| column.get(row, id).is_none_or(&mut keep));
    }

    /// Like [`retain`](Self::retain), but `keep` may write. Every object counts as written to.
    ///
    /// ```
    /// let mut fuses = checkpoint_core::Pool::from_iter([1, 5]);
    /// fuses.retain_mut(|fuse| { *fuse -= 1; *fuse > 0 });
    /// assert!(fuses.values().eq(&[4]));
    /// ```
    pub fn retain_mut(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.retain_rows(|column, row, id| column.get_mut(row, id).is_none_or(&mut keep));
    }

    #[inline]
    fn tidy(&mut self) {
        if self.occupants.timeline.get_mut().needs_tidying() {
            (self as &dyn Collection).tidy();
        }
    }

    #[inline]
    fn retain_rows(&mut self, mut keep: impl FnMut(&mut ObjectColumn<T>, usize, AnyId) -> bool) {
        let mut rows = 0..self.column.entries.len();
        for _ in 0..self.len() {
            let live = |row: usize| Some((row, self.column.entries[row].as_ref()?.id));
            let Some((row, id)) = rows.find_map(live) else { break };
            if !keep(&mut self.column, row, id) {
                self.destroy(id.typed());
            }
        }
    }

    /// Whether `id` is alive. See [`spawn`](Self::spawn).
    #[inline]
    pub fn contains(&self, id: Id<T>) -> bool {
        self.get(id).is_some()
    }

    /// The object, if it is alive. See [`spawn`](Self::spawn).
    #[inline]
    pub fn get(&self, id: Id<T>) -> Option<&T> {
        self.column.get(id.any.index(), id.any)
    }

    /// The object, if it is alive, for writing.
    ///
    /// ```
    /// # let mut pool = checkpoint_core::Pool::new();
    /// let id = pool.spawn(1);
    /// *pool.get_mut(id).unwrap() += 1;
    /// assert_eq!(pool[id], 2);
    /// ```
    #[inline]
    pub fn get_mut(&mut self, id: Id<T>) -> Option<&mut T> {
        self.column.get_mut(id.any.index(), id.any)
    }

    /// Several objects at once for writing, or `None` if one is dead or named twice.
    ///
    /// ```
    /// # let mut pool = checkpoint_core::Pool::new();
    /// let (a, b) = (pool.spawn(1), pool.spawn(2));
    /// let [x, y] = pool.get_disjoint_mut([a, b]).unwrap();
    /// std::mem::swap(x, y);
    /// assert_eq!(pool[a], 2);
    /// assert!(pool.get_disjoint_mut([a, a]).is_none());
    /// ```
    pub fn get_disjoint_mut<const N: usize>(&mut self, ids: [Id<T>; N]) -> Option<[&mut T; N]> {
        self.column.get_disjoint_mut(ids.map(|id| (id.any.index(), id.any)))
    }

    /// The objects with their ids.
    ///
    /// ```
    /// # let mut pool = checkpoint_core::Pool::new();
    /// let id = pool.spawn('a');
    /// assert!(pool.iter().eq([(id, &'a')]));
    /// assert!(pool.ids().eq([id]));
    /// assert!(pool.values().eq(&['a']));
    /// ```
    #[inline]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter::new(Some((&self.column, self.len())))
    }

    /// The objects with their ids, for writing.
    ///
    /// ```
    /// # let mut pool = checkpoint_core::Pool::new();
    /// let id = pool.spawn(1);
    /// for (_, mut n) in pool.iter_mut() {
    ///     *n += 1;
    /// }
    /// assert_eq!(pool[id], 2);
    /// ```
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        IterMut::new(Some((&mut self.column, self.occupants.len())))
    }

    /// The ids. See [`iter`](Self::iter).
    #[inline]
    pub fn ids(&self) -> Ids<'_, T> {
        Ids(self.iter())
    }

    /// The objects. See [`iter`](Self::iter).
    #[inline]
    pub fn values(&self) -> Values<'_, T> {
        Values(self.iter())
    }

    /// The objects, for writing. See [`Mut`](crate::Mut).
    #[inline]
    pub fn values_mut(&mut self) -> ValuesMut<'_, T> {
        ValuesMut(self.iter_mut())
    }

    /// A [`Watch`] on the object, if it is alive.
    pub fn watch(&self, id: Id<T>) -> Option<Watch<Id<T>>> {
        self.occupants.watch(id)
    }

    /// The id of the watched object, if it is alive. See [`Watch`].
    pub fn resolve(&self, watch: Watch<Id<T>>) -> Option<Id<T>> {
        self.occupants.resolve(watch)
    }

    /// Starts a queue of [`Events`].
    pub fn subscribe(&mut self) -> Events<Id<T>> {
        self.subscribers.subscribe(AnyId::typed)
    }
}

impl<T: Checkpoint> Default for Pool<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// The clone has the same objects under the same ids. It is another pool to snapshots, and has no
/// subscribers.
impl<T: Checkpoint + Clone> Clone for Pool<T> {
    fn clone(&self) -> Self {
        let mut pool = Self { occupants: self.occupants.duplicate(), ..Self::new() };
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

/// Equal pools have equal objects under the same ids.
impl<T: Checkpoint + PartialEq> PartialEq for Pool<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl<T: Checkpoint + Eq> Eq for Pool<T> {}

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
        let mut pool = Self::new();
        let objects = objects.into_iter();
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
