//! Saved rows, packed side by side.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::mem;

use super::bits::each;
use crate::RestoreError;
use crate::arena::{Reader, Writer, same_slice};
use crate::codec::Codec;
use crate::equality::same_entries;

/// What a row has beyond its record.
#[derive(Debug, Default)]
pub struct Extra<C> {
    pub tail: Vec<u8>,
    pub kept: C,
    /// Tells apart kept values, which cannot be compared: see [`Live::versions`].
    pub version: u32,
}

impl<C> Extra<C> {
    /// Whether the two hold the same value, as far as can be known.
    #[inline]
    pub fn same(&self, other: &Self) -> bool {
        self.version == other.version && same_slice(&self.tail, &other.tail)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.tail.capacity()
    }
}

/// The present values, as a save sees them.
pub struct Live<'a, F> {
    /// The value in a row, or `None` if the row is vacant or exempt.
    pub get: F,
    pub len: usize,
    /// For types with kept values, a number per row that changes whenever the row is written to.
    pub versions: &'a [u32],
    /// Whether rows may differ even though their bytes and versions are equal.
    pub incomparable: bool,
    pub scratch: &'a mut Writer,
}

/// Saved rows. A vacant row is all zeros.
#[derive(Debug)]
pub struct Image<T, C> {
    pub records: Vec<u8>,
    /// One for each row, unless the codec is plain.
    pub extras: Vec<Extra<C>>,
    len: usize,
    value: PhantomData<fn(&T)>,
}

impl<T, C> Default for Image<T, C> {
    fn default() -> Self {
        Self { records: Vec::new(), extras: Vec::new(), len: 0, value: PhantomData }
    }
}

impl<T, C: Codec<T>> Image<T, C> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds vacant rows until there are `len`.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        if len > self.len {
            self.extend_to(len);
        }
    }

    /// A thirty-second at a time at least: enough to amortise, and little enough to stay near the need.
    #[cold]
    fn extend_to(&mut self, len: usize) {
        let room = (len - self.len).max(self.len / 32);
        if len * C::SIZE > self.records.capacity() {
            self.records.reserve_exact(room * C::SIZE);
        }
        self.records.resize(len * C::SIZE, 0);
        if !C::PLAIN {
            if len > self.extras.capacity() {
                self.extras.reserve_exact(room);
            }
            self.extras.resize_with(len, Extra::default);
        }
        self.len = len;
    }

    #[inline(always)]
    pub fn record(&self, row: usize) -> &[u8] {
        &self.records[row * C::SIZE..][..C::SIZE]
    }

    #[inline(always)]
    pub fn record_mut(&mut self, row: usize) -> &mut [u8] {
        &mut self.records[row * C::SIZE..][..C::SIZE]
    }

    /// Saves each of the live `rows` here: in the same row if `IN_PLACE`, else from row 0 on.
    #[inline]
    pub fn write<'v, const IN_PLACE: bool>(
        &mut self,
        rows: &[u32],
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) where
        T: 'v,
    {
        let (records, extras) = (&mut self.records[..], &mut self.extras[..]);
        each::<IN_PLACE>(
            rows,
            #[inline(always)]
            |index, row| {
                let at = if IN_PLACE { row } else { index };
                let (value, record) = ((live.get)(row), &mut records[at * C::SIZE..][..C::SIZE]);
                match value {
                    Some(value) => C::pack(value, record),
                    None => record.fill(0),
                }
                if !C::PLAIN {
                    let extra = &mut extras[at];
                    extra.tail.clear();
                    let Some(value) = value else {
                        (extra.kept, extra.version) = (C::default(), 0);
                        return;
                    };
                    live.scratch.clear();
                    extra.kept.save(value, live.scratch);
                    extra.version = live.versions.get(row).copied().unwrap_or(0);
                    if !C::FIXED {
                        extra.tail.extend_from_slice(live.scratch.bytes());
                    }
                }
            },
        );
    }

    /// Starts loading `rows` from memory all at once, if the image is too large to be in cache.
    /// Work on one row takes too many instructions for the processor to look far ahead by itself.
    #[inline]
    pub fn prefetch(&self, rows: &[u32]) {
        if self.records.len() > 1 << 20 {
            let ends = |&row: &u32| {
                self.record(row as usize)[0] ^ self.record(row as usize)[C::SIZE.saturating_sub(1)]
            };
            core::hint::black_box(rows.iter().map(ends).fold(0, u8::wrapping_add));
        }
    }

    /// Whether a row here and one in `other` hold the same value, as far as can be known.
    #[inline(always)]
    pub fn same(&self, row: usize, other: &Self, other_row: usize) -> bool {
        same_bytes(self.record(row), other.record(other_row))
            && (C::PLAIN || self.extras[row].same(&other.extras[other_row]))
    }

    /// Gives a row the value of one in `other`, which is left with anything.
    #[inline(always)]
    pub fn take(&mut self, row: usize, other: &mut Self, other_row: usize) {
        self.record_mut(row).copy_from_slice(other.record(other_row));
        if !C::PLAIN {
            mem::swap(&mut self.extras[row], &mut other.extras[other_row]);
        }
    }

    #[inline(always)]
    pub fn swap(&mut self, row: usize, other: &mut Self, other_row: usize) {
        self.record_mut(row).swap_with_slice(other.record_mut(other_row));
        if !C::PLAIN {
            mem::swap(&mut self.extras[row], &mut other.extras[other_row]);
        }
    }

    /// Moves a row down to `to`, leaving anything in its place.
    #[inline]
    pub fn shift(&mut self, from: usize, to: usize) {
        self.records.copy_within(from * C::SIZE..(from + 1) * C::SIZE, to * C::SIZE);
        if !C::PLAIN {
            self.extras.swap(from, to);
        }
    }

    /// Drops the kept values of these rows, and keeps their buffers.
    #[inline]
    pub fn forget(&mut self, rows: core::ops::Range<usize>) {
        if mem::needs_drop::<C>() && !C::PLAIN {
            self.extras[rows].iter_mut().for_each(|extra| extra.kept = C::default());
        }
    }

    /// Drops the rows from `len` on, with their memory.
    pub fn shrink(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.records.truncate(len * C::SIZE);
        self.records.shrink_to_fit();
        self.extras.truncate(len);
        self.extras.shrink_to_fit();
    }

    #[inline(always)]
    pub fn saved(&self, row: usize) -> Saved<'_, T, C> {
        self.reader()(row)
    }

    /// Looks up rows. It holds the slices themselves, which a loop can then keep in registers.
    #[inline(always)]
    pub fn reader<'a>(&'a self) -> impl Fn(usize) -> Saved<'a, T, C> + Copy {
        let (records, extras) = (&self.records[..], &self.extras[..]);
        #[inline(always)]
        move |row| Saved::new(&records[row * C::SIZE..][..C::SIZE], extras, row)
    }

    /// Like [`reader`](Self::reader), for rows that may be beyond the image, if there is one.
    #[inline(always)]
    pub fn finder<'a>(image: Option<&'a Self>) -> impl Fn(usize) -> Option<Saved<'a, T, C>> + Copy {
        let (records, extras, len) =
            image.map_or((&[][..], &[][..], 0), |it| (&it.records, &it.extras, it.len));
        #[inline(always)]
        move |row| {
            let start = row.checked_mul(C::SIZE).filter(|_| C::SIZE > 0 || row < len)?;
            let record = records.get(start..start.checked_add(C::SIZE)?)?;
            Some(Saved::new(record, extras, row))
        }
    }

    pub fn bytes(&self) -> usize {
        self.records.capacity() + self.extras.iter().map(Extra::bytes).sum::<usize>()
    }
}

/// Compares records without a call to `memcmp`, which costs more than a short comparison.
#[inline(always)]
fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    if a.len() <= 256 { difference(a, b) == 0 } else { a == b }
}

/// Zero if two records of one size are equal. A record that was just packed stays in registers.
#[inline(always)]
fn difference(a: &[u8], b: &[u8]) -> u64 {
    #[inline(always)]
    fn lanes<const N: usize>([a, b]: &mut [&[u8]; 2], read: fn([u8; N]) -> u64) -> u64 {
        let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks(), b.as_chunks());
        (*a, *b) = (a_rest, b_rest);
        a_lanes.iter().zip(b_lanes).fold(0, |bits, (&a, &b)| bits | read(a) ^ read(b))
    }
    let rest = &mut [a, b];
    lanes(rest, u64::from_ne_bytes)
        | lanes(rest, |lane| u32::from_ne_bytes(lane).into())
        | lanes(rest, |[byte]| byte.into())
}

/// One row as it was saved. It must have held a value then.
#[derive(Debug)]
pub struct Saved<'a, T, C> {
    record: &'a [u8],
    extra: Option<&'a Extra<C>>,
    value: PhantomData<fn(&T)>,
}

impl<'a, T, C: Codec<T>> Saved<'a, T, C> {
    #[inline(always)]
    fn new(record: &'a [u8], extras: &'a [Extra<C>], row: usize) -> Self {
        Self { record, extra: (!C::PLAIN).then(|| &extras[row]), value: PhantomData }
    }

    /// Puts the saved fields of `value` back.
    #[inline(always)]
    pub fn restore(&self, value: &mut T) {
        self.read(|codec, tail| codec.restore(value, self.record, tail));
    }

    /// Builds the saved value anew, if `T` is whole.
    #[inline(always)]
    pub fn rebuild(&self) -> Option<T> {
        self.read(|codec, tail| codec.rebuild(self.record, tail))
    }

    /// Finds out whether `value` can be restored.
    ///
    /// # Errors
    ///
    /// If a trait object in it has changed its type.
    pub fn check(&self, value: &T) -> Result<(), RestoreError> {
        self.read(|codec, _| codec.check(Some(value)))
    }

    /// The row's record, which is all zeros if the row was vacant.
    #[inline(always)]
    pub fn record(&self) -> &[u8] {
        self.record
    }

    /// The codec that holds the row's kept values, unless it is a plain one.
    #[inline(always)]
    pub fn codec(&self) -> Option<&C> {
        self.extra.map(|extra| &extra.kept)
    }

    /// Whether `value` has other bytes than were saved. Kept values are not compared.
    #[inline(always)]
    pub fn bytes_differ(&self, value: &T, scratch: &mut Writer) -> bool {
        if let Some(record) = [0; 128].get_mut(..C::SIZE).filter(|_| C::PLAIN) {
            C::pack(value, record);
            return difference(record, self.record) != 0;
        }
        scratch.clear();
        scratch.value(&mut C::default(), value);
        let (record, tail) = scratch.bytes().split_at(C::SIZE);
        !same_bytes(record, self.record) || self.extra.is_some_and(|it| !same_slice(&it.tail, tail))
    }

    /// Whether the value that `bytes_differ` left in `scratch` differs only in its hash maps' order.
    pub(super) fn is_reordered(&self, scratch: &Writer) -> bool {
        let (record, tail) = scratch.bytes().split_at(C::SIZE);
        let saved = self.extra.map_or(&[][..], |extra| &extra.tail);
        record == self.record
            && tail.len() == saved.len()
            && same_entries(C::shape(), record, tail, saved)
    }

    #[inline(always)]
    fn read<R>(&self, read: impl FnOnce(&C, &mut Reader<'_>) -> R) -> R {
        match self.extra {
            Some(extra) => read(&extra.kept, &mut Reader::new(&extra.tail)),
            None => read(&C::default(), &mut Reader::new(&[])),
        }
    }
}
