//! A saved state.

use alloc::boxed::Box;
use core::{fmt, mem};

use crate::model::arena::{Reader, Writer};
use crate::model::cloning::Clones;
use crate::model::codec::Codec;
use crate::model::graph::{Graph, SpareGraph, VisitPointers};
use crate::model::lock::Lock;
use crate::state::handles::Handles;
use crate::{Checkpoint, RestoreError};

/// The tagged state of a `T` at one moment.
///
/// A snapshot is a value: keep any number, and restore any of them, any number of times, in any
/// order. Dropping or overwriting one forgets it.
///
/// ```
/// use checkpoint_core::{Checkpoint, Snapshot};
///
/// #[derive(Checkpoint)]
/// struct Player {
///     #[checkpoint]
///     hp: i32,
///     deaths: u32,
/// }
///
/// let mut player = Player { hp: 3, deaths: 0 };
/// let flag = Snapshot::of(&player);
/// player = Player { hp: 0, deaths: 1 };
/// flag.restore(&mut player)?;
/// assert_eq!((player.hp, player.deaths), (3, 1));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
pub struct Snapshot<T: Checkpoint> {
    /// It lacks the tails of the containers that `codec` has cloned.
    arena: Writer,
    /// The whole of the bytes, if a tool has had to ask for them.
    in_full: Lock<Option<Box<Writer>>>,
    pub(crate) handles: Handles,
    codec: T::Codec,
    saved: bool,
    has_pointers: bool,
    spare_graph: Lock<Option<Box<SpareGraph>>>,
}

impl<T: Checkpoint> Snapshot<T> {
    /// An empty snapshot. It allocates nothing.
    ///
    /// ```
    /// # use checkpoint_core::Snapshot;
    /// assert!(Snapshot::<u32>::new().is_empty());
    /// ```
    #[must_use]
    pub fn new() -> Self {
        Self {
            arena: Writer::default(),
            in_full: Lock::new(None),
            handles: Handles::default(),
            codec: T::Codec::default(),
            saved: false,
            has_pointers: false,
            spare_graph: Lock::new(None),
        }
    }

    /// A snapshot of `state` as it is now.
    ///
    /// ```
    /// # use checkpoint_core::Snapshot;
    /// assert!(!Snapshot::of(&[1, 2, 3]).is_empty());
    /// ```
    #[must_use]
    pub fn of(state: &T) -> Self {
        let mut snapshot = Self::new();
        snapshot.save(state);
        snapshot
    }

    /// Overwrites this snapshot with `state`, reusing its memory.
    ///
    /// If the game's own code (a getter, a `Clone`) panics in here, the snapshot is left empty.
    ///
    /// ```
    /// # use checkpoint_core::Snapshot;
    /// let mut flag = Snapshot::of(&1);
    /// flag.save(&2);
    /// let mut score = 9;
    /// flag.restore(&mut score).unwrap();
    /// assert_eq!(score, 2);
    /// ```
    pub fn save(&mut self, state: &T) {
        self.handles.assert_idle(state);
        // If its bytes were wanted once they will be again, and copying a list first would be a waste.
        let is_inspected = self.in_full.get_mut().is_some();
        self.save_with(state, if is_inspected { Clones::OfMaps } else { Clones::OfMapsAndLists });
    }

    /// A snapshot that is only going to be read.
    pub(crate) fn of_bytes(state: &T) -> Self {
        let mut snapshot = Self::new();
        snapshot.save_with(state, Clones::Never);
        snapshot
    }

    #[inline]
    fn save_with(&mut self, state: &T, clones: Clones) {
        self.saved = false;
        self.arena.clear();
        self.arena.clones = clones;
        self.arena.pointers = 0;
        self.arena.value(&mut self.codec, state);
        self.arena.trim();
        let pointers = self.arena.pointers + self.handles.save(state, None, self.arena.collections);
        self.has_pointers = pointers > 0;
        if self.has_pointers {
            let roots = &|visit: &mut VisitPointers<'_>| {
                self.handles.pointers(&self.codec, state, None, visit)
            };
            self.recycle(Graph::adopt(roots, pointers, self.take_spare()));
        }
        self.saved = true;
    }

    /// Puts the tagged state back, in place.
    ///
    /// If the game's own code (a setter, a hook, a `Drop`) panics in here, restoring again
    /// completes the work.
    ///
    /// # Errors
    ///
    /// If the snapshot is empty, was not taken of this state's pools, or meets a trait object of
    /// another type, or if a registry's `for_each` is running. Nothing is changed.
    ///
    /// ```
    /// # use checkpoint_core::Snapshot;
    /// let mut bullets = vec![1, 2];
    /// let flag = Snapshot::of(&bullets);
    /// bullets.push(3);
    /// assert_eq!(flag.restore(&mut bullets), Ok(()));
    /// assert_eq!(bullets, [1, 2]);
    /// ```
    pub fn restore(&self, state: &mut T) -> Result<(), RestoreError> {
        if !self.saved {
            return Err(RestoreError::Empty);
        }
        self.codec.check(Some(state))?;
        let graph = self.has_pointers.then(|| {
            let graph = self.graph(state);
            graph.revive(&|visit| self.handles.pointers(&self.codec, state, None, visit));
            graph
        });
        self.handles.restore(state, None, graph.as_ref())?;
        Reader::new(self.arena.bytes()).restore(&self.codec, state);
        if let Some(graph) = graph {
            self.recycle(graph);
        }
        Ok(())
    }

    /// Saves `state` into a snapshot that is one of its own untagged fields.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, Snapshot};
    ///
    /// #[derive(Checkpoint, Default)]
    /// struct Game {
    ///     #[checkpoint]
    ///     score: u32,
    ///     flag: Snapshot<Game>,
    /// }
    ///
    /// impl Game {
    ///     fn play(&mut self) {
    ///         Snapshot::save_in(self, |game| &mut game.flag);
    ///         self.score += 10;
    ///         Snapshot::restore_in(self, |game| &mut game.flag).unwrap();
    ///     }
    /// }
    ///
    /// let mut game = Game::default();
    /// game.play();
    /// assert_eq!(game.score, 0);
    /// ```
    pub fn save_in(state: &mut T, field: impl Fn(&mut T) -> &mut Self) {
        lend(state, field, Self::new(), |snapshot, state| snapshot.save(state));
    }

    /// Restores `state` from a snapshot that is one of its own untagged fields.
    /// See [`save_in`](Self::save_in).
    ///
    /// # Errors
    ///
    /// As for [`restore`](Self::restore).
    pub fn restore_in(
        state: &mut T,
        field: impl Fn(&mut T) -> &mut Self,
    ) -> Result<(), RestoreError> {
        lend(state, field, Self::new(), |snapshot, state| snapshot.restore(state))
    }

    /// Forgets the saved state. The objects that only it held are dropped at the next save or
    /// restore of their pool.
    ///
    /// ```
    /// # use checkpoint_core::Snapshot;
    /// let mut flag = Snapshot::of(&1);
    /// flag.clear();
    /// assert!(flag.restore(&mut 2).is_err());
    /// ```
    pub fn clear(&mut self) {
        self.saved = false;
        self.arena.clear();
        self.handles.clear();
        self.codec = T::Codec::default();
    }

    /// Whether nothing is saved. See [`new`](Self::new).
    pub fn is_empty(&self) -> bool {
        !self.saved
    }

    /// The memory that this snapshot takes, together with all that the pools and registries in
    /// `state` hold for their snapshots. The heap is counted as for
    /// [`History::bytes`](crate::History::bytes).
    ///
    /// ```
    /// # use checkpoint_core::Snapshot;
    /// let tiles = vec![0u8; 10_000];
    /// assert!((10_000..11_500).contains(&Snapshot::of(&tiles).bytes(&tiles)));
    /// ```
    pub fn bytes(&self, state: &T) -> usize {
        let mut bytes = size_of::<Self>() + self.arena.capacity() + self.arena.kept();
        T::Codec::collections(state, &mut |collection| bytes += collection.bytes(None));
        bytes
    }

    /// The targets of its shared pointers.
    pub(crate) fn graph(&self, state: &T) -> Graph {
        Graph::of(
            &|visit| self.handles.pointers(&self.codec, state, None, visit),
            self.take_spare(),
        )
    }

    fn take_spare(&self) -> SpareGraph {
        self.spare_graph.lock().as_deref_mut().map(mem::take).unwrap_or_default()
    }

    fn recycle(&self, graph: Graph) {
        let spare = graph.into_spare();
        **self.spare_graph.lock().get_or_insert_default() = spare;
    }

    /// Shows `read` the record and the tail.
    #[cfg(feature = "inspect")]
    pub(crate) fn with_bytes<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        if self.arena.deferred.0.is_empty() {
            return read(self.arena.bytes());
        }
        let mut in_full = self.in_full.lock();
        let out = in_full.get_or_insert_default();
        self.arena.write_in_full(out);
        read(out.bytes())
    }
}

/// Takes a field out of `state` while `work` runs, and puts it back even if `work` panics.
pub(crate) fn lend<T, V, R>(
    state: &mut T,
    field: impl Fn(&mut T) -> &mut V,
    stand_in: V,
    work: impl FnOnce(&mut V, &mut T) -> R,
) -> R {
    struct Loan<'a, T, V, F: Fn(&mut T) -> &mut V>(&'a mut T, V, F);

    impl<T, V, F: Fn(&mut T) -> &mut V> Drop for Loan<'_, T, V, F> {
        fn drop(&mut self) {
            mem::swap(self.2(self.0), &mut self.1);
        }
    }

    let value = mem::replace(field(state), stand_in);
    let mut loan = Loan(state, value, field);
    work(&mut loan.1, loan.0)
}

impl<T: Checkpoint> Default for Snapshot<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Checkpoint> fmt::Debug for Snapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("saved", &self.saved).finish_non_exhaustive()
    }
}
