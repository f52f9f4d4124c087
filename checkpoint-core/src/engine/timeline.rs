//! Who holds which saved states.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering};

use spin::mutex::SpinMutex;

use super::claims::{self, Claims};
use super::slab::Slab;

/// Names one saved state to a [`Store`](super::Store).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub(crate) ticket: u32,
    /// `None` for a snapshot.
    pub(crate) frame: Option<u64>,
}

/// What the holder of a [`Handle`] wants done. A handle serves either saves or records.
///
/// ```
/// use checkpoint_core::engine::{Request, Store, Timeline};
///
/// let (mut timeline, mut store, mut tape) = (<Timeline>::default(), <Store<u8>>::default(), None);
/// store.grow(1);
/// for (frame, x) in (0..).zip([10u8, 20, 30]) {
///     store.touch(0);
///     timeline.request(&mut tape, Request::Record(frame), &mut |it| store.command(it, |_| Some(&x)));
/// }
/// timeline.request(&mut tape, Request::Keep(1..3), &mut |it| store.command(it, |_| None));
///
/// let mark = tape.as_ref().unwrap().mark(Some(1));
/// store.seek(mark);
/// assert_eq!(store.saved(mark, 0).unwrap().rebuild(), Some(20));
/// ```
#[derive(Clone, Debug)]
pub enum Request {
    /// Replace the handle's snapshot with the present.
    Save,
    /// Forget every recorded frame outside this range.
    Keep(Range<u64>),
    /// Record the present as this frame, which follows the last one kept.
    Record(u64),
}

/// Work that a [`Timeline`] has for each of its stores. Pass it to
/// [`Store::command`](super::Store::command).
#[derive(Debug)]
pub struct Command(pub(crate) Work);

impl Command {
    /// Whether a store is going to look at the live values.
    pub(crate) fn reads_rows(&self) -> bool {
        matches!(self.0, Work::Save(_) | Work::Compare(..))
    }
}

#[derive(Debug)]
pub(crate) enum Work {
    /// Forget what the ticket holds, if it is a snapshot, and save the present under the mark.
    Save(Mark),
    Release(u32),
    Keep(u32, Range<u64>),
    /// Add the memory of one recording, or of all snapshots.
    Measure(Option<u32>, usize),
    /// Set the flag if the present differs from the mark.
    Compare(Mark, bool),
}

/// Where dropped handles leave their tickets, from any thread.
#[derive(Debug, Default)]
struct Mailbox {
    tickets: SpinMutex<Vec<u32>>,
    any: AtomicBool,
}

/// Keeps a snapshot, or a run of recorded frames, alive until it is dropped.
#[derive(Debug)]
pub struct Handle {
    mailbox: Arc<Mailbox>,
    ticket: u32,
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
        self.mailbox.any.store(true, Ordering::Release);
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

/// Issues handles, and decides how long destroyed objects, each named by a `K`, must be kept.
///
/// The [module](super) shows it driving a store. Here it keeps a destroyed object:
///
/// ```
/// use checkpoint_core::engine::{Request, Timeline};
///
/// let (mut timeline, mut flag) = (Timeline::default(), None);
/// let spawned = timeline.now();
/// timeline.request(&mut flag, Request::Save, &mut |_| {});
///
/// assert!(timeline.claim(spawned, "coin", 0)); // destroyed, but the flag has it
/// assert_eq!(timeline.pop_expired(), None);
///
/// drop(flag);
/// timeline.collect(&mut |_| {});
/// assert_eq!(timeline.pop_expired(), Some("coin"));
/// ```
#[derive(Debug)]
pub struct Timeline<K = ()> {
    /// Made with the first handle. Its address is the timeline's identity.
    mailbox: Option<Arc<Mailbox>>,
    holdings: Slab<Holding>,
    claims: Claims<K>,
}

impl<K> Default for Timeline<K> {
    fn default() -> Self {
        Self { mailbox: None, holdings: Slab::default(), claims: Claims::default() }
    }
}

impl<K> Timeline<K> {
    /// Whether `handle` came from this timeline.
    #[inline]
    pub fn owns(&self, handle: &Handle) -> bool {
        self.mailbox.as_ref().is_some_and(|mailbox| Arc::ptr_eq(mailbox, &handle.mailbox))
    }

    /// Carries out `request` for `handle`, which is first replaced if it is not this timeline's.
    pub fn request(
        &mut self,
        handle: &mut Option<Handle>,
        request: Request,
        stores: &mut dyn FnMut(&mut Command),
    ) {
        self.collect(stores);
        let ticket = match handle {
            Some(handle) if self.owns(handle) => handle.ticket,
            _ => {
                let mailbox = Arc::clone(self.mailbox.get_or_insert_default());
                let ticket = self.holdings.insert(Holding::default());
                handle.insert(Handle { mailbox, ticket }).ticket
            }
        };
        let holding = &mut self.holdings[ticket];
        let work = match request {
            Request::Save => {
                holding.release(&mut self.claims);
                holding.serial = Some(self.claims.take_serial());
                Work::Save(Mark { ticket, frame: None })
            }
            Request::Record(frame) => {
                let first = if holding.frames.is_empty() { frame } else { holding.frames.start };
                holding.frames = first..frame + 1;
                claims::extend(&mut holding.serials, self.claims.take_serial());
                Work::Save(Mark { ticket, frame: Some(frame) })
            }
            Request::Keep(frames) => {
                holding.keep(&frames, &mut self.claims);
                Work::Keep(ticket, frames)
            }
        };
        stores(&mut Command(work));
    }

    /// Expires the claims that saving over `handle`'s snapshot would. The snapshot must not be
    /// restored after that.
    ///
    /// ```
    /// # use checkpoint_core::engine::{Request, Timeline};
    /// let (mut timeline, mut flag) = (Timeline::default(), None);
    /// timeline.request(&mut flag, Request::Save, &mut |_| {});
    /// timeline.claim(0, "coin", 0);
    /// timeline.expire_early(flag.as_ref().unwrap());
    /// assert_eq!(timeline.pop_expired(), Some("coin"));
    /// ```
    pub fn expire_early(&mut self, handle: &Handle) {
        if self.owns(handle) {
            self.holdings[handle.ticket].release(&mut self.claims);
        }
    }

    /// Forgets what dropped handles held. Call it before [`claim`](Self::claim) and a restore.
    #[inline]
    pub fn collect(&mut self, stores: &mut dyn FnMut(&mut Command)) {
        if self.has_mail() {
            self.read_mail(stores);
        }
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        self.mailbox.as_ref().is_some_and(|mailbox| mailbox.any.load(Ordering::Acquire))
    }

    fn read_mail(&mut self, stores: &mut dyn FnMut(&mut Command)) {
        let Some(mailbox) = &self.mailbox else { return };
        mailbox.any.swap(false, Ordering::AcqRel);
        // Oldest first: releasing the newest first would pass each claim from save to save.
        let age = |ticket: &u32| core::cmp::Reverse(self.holdings[*ticket].serial);
        mailbox.tickets.lock().sort_unstable_by_key(age);
        // Unlocked while the stores work: what they drop may own a handle.
        while let Some(ticket) = { mailbox.tickets.lock().pop() } {
            let mut holding = self.holdings.remove(ticket);
            holding.keep(&(0..0), &mut self.claims);
            holding.release(&mut self.claims);
            stores(&mut Command(Work::Release(ticket)));
        }
    }

    /// The moment to note when an object is spawned or revived, for [`claim`](Self::claim).
    #[inline]
    pub fn now(&self) -> u64 {
        self.claims.now()
    }

    /// Notes that an object of `bytes`, which has existed `since` then, is destroyed.
    ///
    /// Returns whether a saved state has it. If so, `key` comes out of
    /// [`pop_expired`](Self::pop_expired) when the last of them is gone. A revived object keeps its
    /// old claims, and may be dropped when it is destroyed and all of them have expired.
    #[inline]
    pub fn claim(&mut self, since: u64, key: K, bytes: usize) -> bool {
        self.claims.claim(since, key, bytes)
    }

    /// The key of a claim that has expired.
    #[inline]
    pub fn pop_expired(&mut self) -> Option<K> {
        let key = self.claims.expired.pop();
        if key.is_none() {
            self.claims.expired.shrink_to(1 << 14);
        }
        key
    }

    /// Queues `key` as if it had a claim that has just expired.
    pub(crate) fn expire(&mut self, key: K) {
        self.claims.expired.push(key);
    }

    #[inline]
    pub(crate) fn has_expired(&self) -> bool {
        !self.claims.expired.is_empty()
    }

    /// The memory held for the recording that `mark` is part of, or with `None` for all snapshots.
    pub(crate) fn bytes(&self, mark: Option<Mark>, stores: &mut dyn FnMut(&mut Command)) -> usize {
        let own = match mark {
            None => self.claims.bytes_from(0) + self.holdings.bytes(|_| 0),
            Some(mark) => {
                let serials = &self.holdings[mark.ticket].serials;
                let objects =
                    serials.front().map_or(0, |first| self.claims.bytes_from(first.start));
                objects + 2 * serials.len() * size_of::<Range<u64>>()
            }
        };
        let mut command = Command(Work::Measure(mark.map(|mark| mark.ticket), own));
        stores(&mut command);
        if let Work::Measure(_, bytes) = command.0 { bytes } else { own }
    }
}

impl Holding {
    #[inline]
    fn release<K>(&mut self, claims: &mut Claims<K>) {
        if let Some(serial) = self.serial.take() {
            claims.release(serial..serial + 1);
        }
    }

    fn keep<K>(&mut self, frames: &Range<u64>, claims: &mut Claims<K>) {
        while let Some(run) = self.serials.front_mut().filter(|_| self.frames.start < frames.start)
        {
            let count = (frames.start - self.frames.start).min(run.end - run.start);
            claims.release(run.start..run.start + count);
            (run.start, self.frames.start) = (run.start + count, self.frames.start + count);
            self.serials.pop_front_if(|run| run.is_empty());
        }
        while let Some(run) = self.serials.back_mut().filter(|_| self.frames.end > frames.end) {
            let count = (self.frames.end - frames.end).min(run.end - run.start);
            claims.release(run.end - count..run.end);
            (run.end, self.frames.end) = (run.end - count, self.frames.end - count);
            self.serials.pop_back_if(|run| run.is_empty());
        }
    }
}
