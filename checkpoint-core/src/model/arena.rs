//! The bytes that values are saved into.
//!
//! A value is a *record* of constant size, then a *tail* that holds whatever varies in size. The
//! records of a struct's fields make its record, and their tails make its tail:
//!
//! ```text
//! struct Ship { hp: u16, name: String, cargo: Vec<Crate>, docked: bool }
//!
//! | hp | name.len | cargo.len | docked | name | crate 0: record, tail | crate 1: record, tail |
//! '-------------- record --------------'---------------------- tail --------------------------'
//! ```

use alloc::borrow::ToOwned;
use alloc::sync::Arc;
use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::model::cloning::{Clones, Deferred, DeferredTails};
use crate::model::codec::{Codec, skip_tail};
use crate::model::graph::{Claims, Graph, SpareTargets, has_strong_pointers};

/// Appends values to an arena whose memory is reused from one save to the next.
#[derive(Debug, Default)]
pub struct Writer {
    /// Initialised past `len`, so that a warm save never zeroes what it is about to overwrite.
    bytes: Vec<u8>,
    len: usize,
    kept: usize,
    /// How many collections the values written so far have in them.
    pub(crate) collections: usize,
    /// How many shared pointers it has written. [`clear`](Self::clear) leaves the count as it is.
    pub(crate) pointers: usize,
    /// Whether it is writing the target of one, so that the targets in that have to wait.
    pub(crate) is_in_target: bool,
    pub(crate) waiting_targets: SpareTargets,
    /// Zero for an arena that is reused. One that is written once keeps this much room ahead.
    spare: usize,
    /// The ids of the targets met so far.
    seen: HashSet<u64>,
    /// Whether `seen` outlasts `clear`.
    sharing: bool,
    pub(crate) clones: Clones,
    pub(crate) deferred: DeferredTails,
}

impl Writer {
    /// Appends `value`, leaving the parts that have no bytes in `codec`.
    #[inline]
    pub fn value<T, C: Codec<T>>(&mut self, codec: &mut C, value: &T) {
        C::pack(value, self.append(C::SIZE));
        let end = self.len;
        codec.save(value, self);
        debug_assert!(
            self.len == end || !(C::FIXED || C::PLAIN),
            "the codec of `{}` wrote a tail, so it is neither `FIXED` nor `PLAIN`",
            core::any::type_name::<T>()
        );
    }

    /// Appends `bytes` as they are.
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.append(bytes.len()).copy_from_slice(bytes);
    }

    /// Everything written so far.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// Starts again from nothing, keeping the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
        self.kept = 0;
        self.collections = 0;
        self.is_in_target = false;
        self.deferred.0.clear();
        if !(self.sharing || self.seen.is_empty()) {
            self.seen.clear();
        }
    }

    /// Starts a pass over many values. With `sharing`, a target that several of them point to is
    /// written only with the first.
    #[inline]
    pub(crate) fn begin_pass(&mut self, sharing: bool) {
        self.sharing = false;
        self.clear();
        self.sharing = sharing;
    }

    /// Appends `len` stale bytes, all of which the caller must overwrite.
    #[inline]
    pub(crate) fn append(&mut self, len: usize) -> &mut [u8] {
        let start = self.len;
        self.len += len;
        if self.len > self.bytes.len() {
            self.grow();
        }
        &mut self.bytes[start..start + len]
    }

    /// Grows by an eighth at least: enough to amortise, and little enough to stay near the need.
    #[cold]
    fn grow(&mut self) {
        let mut target = self.len.max(self.bytes.len() + self.bytes.len() / 8).max(64);
        match self.spare {
            0 if self.len <= self.bytes.capacity() => target = target.min(self.bytes.capacity()),
            0 => self.bytes.reserve_exact(target - self.bytes.len()),
            spare => self.bytes.reserve(target - self.bytes.len() + spare),
        }
        self.bytes.resize(target, 0);
    }

    /// Gives back the memory of an earlier, much larger save.
    #[inline]
    pub(crate) fn trim(&mut self) {
        if self.bytes.capacity() > 4 * self.len + (1 << 16) {
            self.bytes.truncate(self.len);
            self.bytes.shrink_to_fit();
        }
    }

    /// Notes that a codec has kept a `T` in itself. A codec that does not say so may be dropped after
    /// the save, and a default one be asked to restore.
    #[inline]
    pub fn keep<T>(&mut self) {
        self.add_kept(size_of::<T>().max(1));
    }

    #[inline]
    pub(crate) fn add_kept(&mut self, bytes: usize) {
        self.kept = self.kept.wrapping_add(bytes);
    }

    /// The inline size of the values kept so far.
    #[inline]
    pub(crate) fn kept(&self) -> usize {
        self.kept
    }

    /// Writes the tail of `clone`, or notes where it belongs. Returns how many bytes were written.
    #[inline]
    pub(crate) fn defer(&mut self, clone: &Arc<dyn Deferred>) -> usize {
        let (start, clones, kept) = (self.len, self.clones, self.kept);
        if clones.defers() {
            self.deferred.0.push((start, Arc::clone(clone)));
            return 0;
        }
        self.clones = Clones::Never;
        clone.write_tail(self);
        self.clones = clones;
        self.kept = kept;
        self.len - start
    }

    /// Overwrites `out` with these bytes, and the tails that were left for later.
    #[cfg(feature = "inspect")]
    pub(crate) fn write_in_full(&self, out: &mut Self) {
        out.clear();
        let mut done = 0;
        for (at, clone) in &self.deferred.0 {
            out.put(&self.bytes[done..*at]);
            clone.write_tail(out);
            done = *at;
        }
        out.put(&self.bytes[done..self.len]);
        out.trim();
    }

    /// Whether this is the first time that the target with `id` is met.
    pub(crate) fn first_visit(&mut self, id: u64) -> bool {
        self.seen.insert(id)
    }

    /// Overwrites `bytes` with `value`, and leaves this arena as long as it was.
    pub(crate) fn aside<T, C: Codec<T>>(&mut self, codec: &mut C, value: &T, bytes: &mut Vec<u8>) {
        let (start, clones) = (self.len, self.clones);
        if clones.defers() {
            self.clones = Clones::BesideBytes;
        }
        self.is_in_target = true;
        self.value(codec, value);
        self.is_in_target = false;
        self.bytes[start..self.len].clone_into(bytes);
        self.len = start;
        self.clones = clones;
    }

    /// Appends `value` to `bytes`, with room for `spare` more. What has no bytes is left out.
    /// Returns how many collections are in it.
    #[cfg(feature = "inspect")]
    pub(crate) fn append_to<T, C: Codec<T>>(bytes: &mut Vec<u8>, value: &T, spare: usize) -> usize {
        let mut out =
            Self { len: bytes.len(), bytes: core::mem::take(bytes), spare, ..Self::default() };
        out.value(&mut C::default(), value);
        out.bytes.truncate(out.len);
        *bytes = out.bytes;
        out.collections
    }

    /// Empties it, and lends its memory, which has the bytes that were written.
    pub(crate) fn lend_buffer(&mut self) -> &mut Vec<u8> {
        self.bytes.truncate(self.len);
        self.len = 0;
        &mut self.bytes
    }

    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }
}

/// Reads values back in the order in which a [`Writer`] wrote them.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    pub(crate) mode: &'a Mode<'a>,
}

/// What a read has to do beyond an ordinary restore.
#[derive(Clone, Copy)]
pub struct Mode<'a> {
    /// Unless it is zero, hash maps are made anew in another order, which depends on this.
    pub(crate) shuffle: u8,
    /// Where pointers find their targets, in a draft or a load.
    pub(crate) graph: Option<&'a Graph>,
    /// Whether it builds a [draft](super::graph).
    pub(crate) is_draft: bool,
    /// In a load, the live targets that its check has met.
    pub(crate) claims: Option<&'a Claims>,
}

impl Mode<'_> {
    pub(crate) const PLAIN: Self = Self { shuffle: 0, graph: None, is_draft: false, claims: None };

    #[inline]
    pub(crate) fn read<'a>(&'a self, bytes: &'a [u8]) -> Reader<'a> {
        Reader { rest: bytes, mode: self }
    }
}

impl core::fmt::Debug for Mode<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Mode").finish_non_exhaustive()
    }
}

impl<'a> Reader<'a> {
    /// Has `C` [check](Codec::check_file) the next value, for `value`.
    ///
    /// # Errors
    ///
    /// If a [`With`](crate::With) in it refuses.
    pub fn check_file<T, C: Codec<T>>(&mut self, value: &T) -> Result<(), super::error::Refusal> {
        C::check_file(value, self.take(C::SIZE), self)
    }

    /// Starts at the beginning of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Mode::PLAIN.read(bytes)
    }

    /// Restores the next value in place.
    #[inline]
    pub fn restore<T, C: Codec<T>>(&mut self, codec: &C, value: &mut T) {
        codec.restore(value, self.take(C::SIZE), self);
    }

    /// Builds the next value anew, or returns `None` if its type is not whole.
    #[inline]
    pub fn rebuild<T, C: Codec<T>>(&mut self, codec: &C) -> Option<T> {
        codec.rebuild(self.take(C::SIZE), self)
    }

    /// Whether this is a draft, which leaves out the list, map or enum with `record`. Its tail is then passed over.
    #[doc(hidden)]
    #[inline(always)]
    pub fn leaves_out<T, C: Codec<T>>(&mut self, record: &[u8]) -> bool {
        let is_left_out = !C::FIXED && self.mode.is_draft && has_strong_pointers(C::shape());
        if is_left_out {
            skip_tail(C::shape(), record, self);
        }
        is_left_out
    }

    /// Whether this is a draft, for which no hook runs.
    #[doc(hidden)]
    #[inline(always)]
    pub fn is_draft(&self) -> bool {
        self.mode.is_draft
    }

    /// What has not been read yet.
    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next `len` bytes.
    ///
    /// # Panics
    ///
    /// If there are fewer.
    #[inline]
    pub fn take(&mut self, len: usize) -> &'a [u8] {
        let (head, rest) = self.rest.split_at(len);
        self.rest = rest;
        head
    }
}

/// `a == b`. An empty slice may point to no memory, and `memcmp` can take fifty times as long then.
#[inline(always)]
pub(crate) fn same_slice(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && (a.is_empty() || a == b)
}
