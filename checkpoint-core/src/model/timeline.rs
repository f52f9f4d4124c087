//! Who holds which saved states of a collection.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering};

use slab::Slab;

use super::id::AnyId;
use super::lock::Lock;
use super::retention::{self, Retention};

/// Names one saved state to a [`Store`](crate::engine::Store).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The number of the handle.
    pub(crate) ticket: usize,
    /// `None` for a snapshot.
    pub(crate) frame: Option<u64>,
}

/// Saved states that nobody holds any more. Pass it to each of the timeline's
/// [stores](crate::engine::Store::forget).
#[derive(Clone, Debug)]
#[must_use = "the stores keep these states until they are told"]
pub struct Unwanted {
    pub(crate) ticket: usize,
    /// The frames of a recording that stay. Empty if the handle was dropped.
    pub(crate) keep: Range<u64>,
}

/// Where dropped handles leave their tickets, from any thread.
#[derive(Debug, Default)]
struct Mailbox {
    tickets: Lock<Vec<usize>>,
    has_mail: AtomicBool,
}

/// Keeps a snapshot, or a run of recorded frames, alive until it is dropped.
#[derive(Debug)]
pub struct Handle {
    mailbox: Arc<Mailbox>,
    ticket: usize,
}

impl Handle {
    /// The mark of the recorded `frame`, or with `None` of the snapshot.
    #[inline]
    pub fn mark(&self, frame: Option<u64>) -> Mark {
        Mark { ticket: self.ticket, frame }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.mailbox.tickets.lock().push(self.ticket);
        self.mailbox.has_mail.store(true, Ordering::Release);
    }
}

/// The saves that one handle holds.
#[derive(Debug, Default)]
struct Holding {
    /// A snapshot's serial.
    serial: Option<u64>,
    /// A recording's frames, and their serials in the same order.
    frames: Range<u64>,
    serials: VecDeque<Range<u64>>,
}

/// Issues handles, and decides how long destroyed objects must be kept.
///
/// A `K` names such an object: by default its id, and a number of the collection's own choosing.
/// The [module](crate::engine) shows a timeline beside a store. Here it keeps a destroyed object:
///
/// ```
/// use checkpoint_core::engine::Timeline;
///
/// let (mut timeline, mut flag) = (Timeline::default(), None);
/// let spawned = timeline.now();
/// timeline.save(&mut flag, None);
///
/// assert!(timeline.retain(spawned, "coin", 0)); // destroyed, but the flag has it
/// assert_eq!(timeline.pop_expired(), None);
///
/// drop(flag);
/// assert!(timeline.pop_dropped().is_some());
/// assert_eq!(timeline.pop_expired(), Some("coin"));
/// ```
#[derive(Debug)]
pub struct Timeline<K = (AnyId, u64)> {
    /// Made with the first handle. Its address is the timeline's identity.
    mailbox: Option<Arc<Mailbox>>,
    /// The tickets that were taken from the mailbox, newest save first.
    dropped: Vec<usize>,
    /// By ticket.
    holdings: Slab<Holding>,
    retention: Retention<K>,
}

impl<K> Default for Timeline<K> {
    fn default() -> Self {
        Self {
            mailbox: None,
            dropped: Vec::new(),
            holdings: Slab::new(),
            retention: Retention::default(),
        }
    }
}

impl<K> Timeline<K> {
    /// Whether `handle` came from this timeline.
    #[inline]
    pub fn owns(&self, handle: &Handle) -> bool {
        self.mailbox.as_ref().is_some_and(|mailbox| Arc::ptr_eq(mailbox, &handle.mailbox))
    }

    /// Notes a save, and returns the mark that each store is to save under.
    ///
    /// With no `frame`, it replaces the handle's snapshot. Otherwise it is that frame of a recording,
    /// and follows the last one kept. A handle serves one of the two, and is first replaced if it is
    /// not this timeline's.
    pub fn save(&mut self, handle: &mut Option<Handle>, frame: Option<u64>) -> Mark {
        let ticket = match handle {
            Some(handle) if self.owns(handle) => handle.ticket,
            _ => {
                let mailbox = Arc::clone(self.mailbox.get_or_insert_default());
                let ticket = self.holdings.insert(Holding::default());
                *handle = Some(Handle { mailbox, ticket });
                ticket
            }
        };
        let holding = &mut self.holdings[ticket];
        if let Some(frame) = frame {
            let first = if holding.frames.is_empty() { frame } else { holding.frames.start };
            holding.frames = first..frame + 1;
            retention::extend(&mut holding.serials, self.retention.take_serial());
        } else {
            holding.release(&mut self.retention);
            holding.serial = Some(self.retention.take_serial());
        }
        Mark { ticket, frame }
    }

    /// Lets go of the frames of a recording that are outside `frames`.
    ///
    /// ```
    /// use checkpoint_core::engine::{Store, Timeline};
    ///
    /// let (mut timeline, mut store, mut tape) = (<Timeline>::default(), <Store<u8>>::default(), None);
    /// store.grow(1);
    /// for (frame, x) in (0..).zip([10u8, 20, 30]) {
    ///     store.touch(0);
    ///     store.save(timeline.save(&mut tape, Some(frame)), |_| Some(&x));
    /// }
    /// let tape = tape.unwrap();
    /// store.forget(&timeline.keep(&tape, 1..3));
    ///
    /// store.seek(tape.mark(Some(1)));
    /// assert_eq!(store.saved(tape.mark(Some(1)), 0).unwrap().rebuild(), Some(20));
    /// ```
    ///
    /// # Panics
    ///
    /// If `handle` is another timeline's.
    pub fn keep(&mut self, handle: &Handle, frames: Range<u64>) -> Unwanted {
        assert!(self.owns(handle), "the handle is another timeline's");
        self.holdings[handle.ticket].keep(&frames, &mut self.retention);
        Unwanted { ticket: handle.ticket, keep: frames }
    }

    /// Expires the objects that saving over `handle`'s snapshot would. The snapshot must not be
    /// restored after that.
    ///
    /// ```
    /// # use checkpoint_core::engine::Timeline;
    /// let (mut timeline, mut flag) = (Timeline::default(), None);
    /// timeline.save(&mut flag, None);
    /// timeline.retain(0, "coin", 0);
    /// timeline.expire_early(flag.as_ref().unwrap());
    /// assert_eq!(timeline.pop_expired(), Some("coin"));
    /// ```
    pub fn expire_early(&mut self, handle: &Handle) {
        if self.owns(handle) {
            self.holdings[handle.ticket].release(&mut self.retention);
        }
    }

    /// Lets go of what one dropped handle held. Call it until it gives `None` before a
    /// [`save`](Self::save), a [`retain`](Self::retain) and a restore.
    #[inline]
    pub fn pop_dropped(&mut self) -> Option<Unwanted> {
        if self.has_dropped() { self.read_mail() } else { None }
    }

    #[inline]
    fn has_dropped(&self) -> bool {
        !self.dropped.is_empty()
            || self.mailbox.as_ref().is_some_and(|mailbox| mailbox.has_mail.load(Ordering::Acquire))
    }

    fn read_mail(&mut self) -> Option<Unwanted> {
        if self.dropped.is_empty() {
            let mailbox = self.mailbox.as_ref()?;
            mailbox.has_mail.swap(false, Ordering::AcqRel);
            self.dropped.append(&mut mailbox.tickets.lock());
            // Releasing the newest first would pass each retained object from save to save.
            self.dropped.sort_unstable_by_key(|&ticket| Reverse(self.holdings[ticket].serial));
        }
        let ticket = self.dropped.pop()?;
        let mut holding = self.holdings.remove(ticket);
        holding.keep(&(0..0), &mut self.retention);
        holding.release(&mut self.retention);
        Some(Unwanted { ticket, keep: 0..0 })
    }

    /// The moment to note when an object is spawned or revived, for [`retain`](Self::retain).
    #[inline]
    pub fn now(&self) -> u64 {
        self.retention.now()
    }

    /// Notes that an object of `bytes`, which has existed `since` then, is destroyed.
    ///
    /// Returns whether a saved state has it. If so, `key` comes out of
    /// [`pop_expired`](Self::pop_expired) when the last of them is gone. An object that is revived
    /// and destroyed again is retained once more, and may be dropped when each has expired.
    #[inline]
    pub fn retain(&mut self, since: u64, key: K, bytes: usize) -> bool {
        self.retention.retain(since, key, bytes)
    }

    /// The key of an object that the saves it was retained for have all let go of.
    #[inline]
    pub fn pop_expired(&mut self) -> Option<K> {
        let key = self.retention.expired.pop();
        if key.is_none() {
            self.retention.expired.shrink_to(1 << 14);
        }
        key
    }

    /// Queues `key` as if it had been retained, and had just expired.
    pub(crate) fn expire(&mut self, key: K) {
        self.retention.expired.push(key);
    }

    /// Whether a handle was dropped or an object has expired.
    #[inline]
    pub(crate) fn needs_tidying(&self) -> bool {
        self.has_dropped() || !self.retention.expired.is_empty()
    }

    /// The memory that it and the retained objects take: for the recording that `mark` is part of,
    /// or with `None` for all snapshots.
    pub fn bytes(&self, mark: Option<Mark>) -> usize {
        let Some(mark) = mark else {
            return self.retention.bytes_from(0) + self.holdings.capacity() * size_of::<Holding>();
        };
        let serials = &self.holdings[mark.ticket].serials;
        let objects = serials.front().map_or(0, |first| self.retention.bytes_from(first.start));
        objects + 2 * serials.len() * size_of::<Range<u64>>()
    }
}

impl Holding {
    #[inline]
    fn release<K>(&mut self, retention: &mut Retention<K>) {
        if let Some(serial) = self.serial.take() {
            retention.release(serial..serial + 1);
        }
    }

    fn keep<K>(&mut self, frames: &Range<u64>, retention: &mut Retention<K>) {
        while let Some(run) = self.serials.front_mut().filter(|_| self.frames.start < frames.start)
        {
            let count = (frames.start - self.frames.start).min(run.end - run.start);
            retention.release(run.start..run.start + count);
            run.start += count;
            self.frames.start += count;
            self.serials.pop_front_if(|run| run.is_empty());
        }
        while let Some(run) = self.serials.back_mut().filter(|_| self.frames.end > frames.end) {
            let count = (self.frames.end - frames.end).min(run.end - run.start);
            retention.release(run.end - count..run.end);
            run.end -= count;
            self.frames.end -= count;
            self.serials.pop_back_if(|run| run.is_empty());
        }
    }
}
