//! What snapshots, histories and the tools ask of a pool, a registry or an engine's world.

use core::ops::Range;

use super::error::RestoreError;
use super::graph::SavedPointer;
use super::id::AnyId;
use super::load::Load;
use super::lock::Lock;
use super::table::TableReader;
use super::timeline::{Handle, Mark, Timeline, Unwanted};

/// Objects that keep their own saved states, so that a snapshot holds only a [`Handle`].
///
/// | It implements | And gets |
/// |---|---|
/// | `timeline`, `stores` and `restore` | snapshots and histories |
/// | `lend` | checksums, diffs, dumps and sizes, and so rollback and the replay check |
/// | `loader` and `loader_mut` | save files |
///
/// [`AsCollection`](crate::engine::AsCollection) lets it be a tagged field. The
/// [module](crate::engine) has an example.
pub trait Collection {
    /// What errors call it.
    fn name(&self) -> &'static str {
        core::any::type_name::<Self>()
    }

    /// Its timeline, which is locked for the length of a save.
    fn timeline(&self) -> &Lock<Timeline>;

    /// Whether `handle` came from its timeline. Overriding this can spare each restore a lock.
    fn owns(&mut self, handle: &Handle) -> bool {
        self.timeline().lock().owns(handle)
    }

    /// Passes each of its stores to `visit`, together with the live values that it saves.
    fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore));

    /// Whether it is in the middle of something that rules out a save and a restore.
    fn is_busy(&self) -> bool {
        false
    }

    /// Lets go of a destroyed object, as [`Timeline::pop_expired`] says to.
    fn expire(&self, _key: (AnyId, u64)) {}

    /// Finds out whether [`restore`](Self::restore) can work, and changes nothing that a game can see.
    ///
    /// # Errors
    ///
    /// If it cannot.
    fn check(&mut self, _mark: Mark) -> Result<(), RestoreError> {
        Ok(())
    }

    /// Puts everything back as it was at `mark`.
    fn restore(&mut self, mark: Mark);

    /// Shows `reader` the table that was saved at `mark`: first its objects, then each column.
    fn lend(&self, mark: Mark, reader: &mut dyn TableReader);

    /// Reorders the hash maps in its objects, so that the replay check can find a game
    /// that depends on their order. See [`reseed`](crate::engine::reseed).
    fn reseed(&mut self, _round: u8) {}

    /// The way to give it a state that it never saved. With none, it cannot be saved to a file.
    fn loader(&self) -> Option<&dyn Load> {
        None
    }

    /// The same as [`loader`](Self::loader).
    fn loader_mut(&mut self) -> Option<&mut dyn Load> {
        None
    }
}

/// A store and its live values, whatever their type. [`Lock::visit`] makes one.
pub trait LiveStore {
    /// Saves the live values under `mark`, and returns how many shared pointers they have.
    fn save(&self, mark: Mark) -> usize;

    /// Visits the shared pointers that were saved under `mark`.
    fn pointers(&self, mark: Mark, visit: &mut dyn FnMut(&dyn SavedPointer));

    /// Gives back the memory of states that nobody holds.
    fn forget(&self, unwanted: &Unwanted);

    /// Whether the live values differ from those at `mark`.
    fn differs(&self, mark: Mark) -> bool;

    /// The memory held for the recording that `mark` is part of, or with `None` for all snapshots.
    fn bytes(&self, mark: Option<Mark>) -> usize;
}

impl dyn Collection + '_ {
    /// Saves the present, as the snapshot of `handle` or as one of its frames. Returns how many shared pointers it has.
    pub(crate) fn save(&self, handle: &mut Option<Handle>, frame: Option<u64>) -> usize {
        self.assert_idle();
        let mut pointers = 0;
        self.with_timeline(|timeline| {
            let mark = timeline.save(handle, frame);
            self.stores(&mut |store| pointers += store.save(mark));
        });
        pointers
    }

    /// Forgets the frames of `handle` that are outside `frames`.
    pub(crate) fn keep(&self, handle: &Handle, frames: Range<u64>) {
        self.with_timeline(|timeline| self.forget(&timeline.keep(handle, frames)));
    }

    /// Forgets what dropped handles held, and drops the objects that nobody holds any more.
    ///
    /// Saves do this. A collection that retains objects also calls it before it destroys one, and
    /// before and after a restore.
    pub fn tidy(&self) {
        self.with_timeline(|_| {});
    }

    /// Whether the present differs from `mark`.
    pub(crate) fn differs(&self, mark: Mark) -> bool {
        self.assert_idle();
        let _timeline = self.timeline().lock();
        let mut differs = false;
        self.stores(&mut |store| differs = differs || store.differs(mark));
        differs
    }

    /// The memory held for the recording that `mark` is part of, or with `None` for all snapshots.
    pub(crate) fn bytes(&self, mark: Option<Mark>) -> usize {
        let timeline = self.timeline().lock();
        let mut bytes = timeline.bytes(mark);
        self.stores(&mut |store| bytes += store.bytes(mark));
        bytes
    }

    fn with_timeline(&self, work: impl FnOnce(&mut Timeline)) {
        let mut timeline = self.timeline().lock();
        while let Some(unwanted) = timeline.pop_dropped() {
            self.forget(&unwanted);
        }
        work(&mut timeline);
        // An object's `Drop` may do anything, so it runs with no lock held.
        while let Some(key) = timeline.pop_expired() {
            drop(timeline);
            self.expire(key);
            timeline = self.timeline().lock();
        }
    }

    fn forget(&self, unwanted: &Unwanted) {
        self.stores(&mut |store| store.forget(unwanted));
    }

    pub(crate) fn assert_idle(&self) {
        assert!(!self.is_busy(), "a registry cannot be saved inside its own `for_each`");
    }
}
