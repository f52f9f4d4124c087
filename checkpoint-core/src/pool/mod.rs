//! A flat collection with deferred destruction.

#[cfg(feature = "file")]
mod install;
mod saving;
mod traits;

use crate::collection::Collection;
use crate::objects::column::Column;
use crate::objects::events::Subscribers;
use crate::objects::graves::Graves;
use crate::objects::iter::{Ids, Iter, IterMut, Values, ValuesMut};
use crate::objects::roster::Roster;
use crate::{Checkpoint, Event, Events, Id, Watch};

/// Objects of one type that a checkpoint can bring back: a drop-in for a game's `Vec<Entity>`.
///
/// A destroyed object is gone from every query, but is not dropped while a snapshot could revive
/// it, so its untagged fields need no saving. A save or restore takes time for the objects that
/// were written to, not for the rest.
///
/// A new object takes the lowest vacant slot, and iteration goes by slot.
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
    roster: Roster,
    /// An object's row is its slot.
    column: Column<T>,
    graves: Graves<T>,
    subscribers: Subscribers<Id<T>>,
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
            roster: Roster::default(),
            column: Column::default(),
            graves: Graves::default(),
            subscribers: Subscribers::default(),
        }
    }

    /// The number of live objects.
    #[inline]
    pub fn len(&self) -> usize {
        self.roster.len()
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
        let id = self.roster.spawn();
        self.column.put(id.index(), id, object);
        self.subscribers.send(Event::Spawned(id.typed()));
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
        let Some(key) = self.roster.key(id.any) else { return false };
        self.collect();
        let Some(object) = self.column.take(id.any.index()) else { return false };
        let claimed = self.roster.vacate(key).claim(0, Graves::<T>::BYTES);
        self.subscribers.send(Event::Destroyed(id));
        drop(self.graves.bury(key, object, claimed));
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
        self.collect();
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
    fn retain_rows(&mut self, mut keep: impl FnMut(&mut Column<T>, usize, crate::AnyId) -> bool) {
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
        IterMut::new(Some((&mut self.column, self.roster.len())))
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
        self.roster.watch(id)
    }

    /// The id of the watched object, if it is alive. See [`Watch`].
    pub fn resolve(&self, watch: Watch<Id<T>>) -> Option<Id<T>> {
        self.roster.resolve(watch)
    }

    /// Starts a queue of [`Events`].
    pub fn subscribe(&mut self) -> Events<Id<T>> {
        self.subscribers.subscribe()
    }
}
