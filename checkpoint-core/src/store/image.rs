//! Saved rows, packed side by side.

use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use super::bits::Bits;
use crate::model::arena::{Writer, same_slice};
use crate::model::graph::VisitPointers;
use crate::model::likeness::Likeness;
use crate::model::records::{RecordOps, by_size};
pub use crate::model::table::{Extra, KeptIndex};

/// How a type's rows are stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowFormat {
    /// The size of a record.
    pub size: usize,
    /// Whether a row may have more than its record.
    pub has_extras: bool,
    /// The size of the codec that holds a row's kept values.
    pub kept_size: usize,
}

impl Extra {
    /// Whether the two hold the same value, as far as can be known.
    #[inline]
    pub fn same(&self, other: &Self) -> bool {
        self.version == other.version && same_slice(&self.tail, &other.tail)
    }

    /// The memory that it leads to.
    #[inline]
    pub fn heap(&self, format: RowFormat) -> usize {
        self.tail.capacity()
            + self.kept.as_ref().map_or(0, |_| format.kept_size + self.kept_bytes as usize)
    }
}

/// The live values of a column, whatever their type.
pub trait LiveRows {
    /// Saves `rows` into `image`: side by side from `start` on, or with `None` each in its own row.
    fn pack(&mut self, rows: &[u32], start: Option<usize>, image: &mut Image, pass: &mut Pass<'_>);

    fn is_vacant(&self, row: usize) -> bool;

    /// Compares the kept values of a row in two saves, and lets them share those that are equal.
    fn compare_kept(&mut self, later: &Extra, earlier: &Extra) -> Likeness;

    /// Visits the shared pointers of a saved row.
    fn pointers(&self, row: &Extra, visit: &mut VisitPointers<'_>);

    /// Drops the kept values that `released` stand for, and empties that list.
    fn drop_kept(&mut self, released: &mut Vec<KeptIndex>);
}

/// What packing needs besides the values.
pub struct Pass<'a> {
    /// See [`Packer::versions`].
    pub versions: &'a [u32],
    pub scratch: &'a mut Writer,
}

/// The present, as a save sees it.
pub struct Packer<'a> {
    pub live: &'a mut dyn LiveRows,
    /// The number of rows.
    pub len: usize,
    /// The rows that count as vacant, whatever is in them.
    pub exempt: &'a Bits,
    /// For types with kept values, a number per row that changes whenever the row is written to.
    pub versions: &'a [u32],
    /// Whether rows may differ even though their bytes and versions are equal.
    pub incomparable: bool,
    pub scratch: &'a mut Writer,
}

impl Packer<'_> {
    pub fn is_vacant(&self, row: usize) -> bool {
        self.exempt.contains(row) || self.live.is_vacant(row)
    }

    /// Saves each of `rows` in the same row of `image`.
    pub fn overwrite(&mut self, image: &mut Image, rows: &[u32], released: &mut Vec<KeptIndex>) {
        self.pack(image, rows, None, released);
    }

    /// Saves `rows` in `staging`, from its first row on.
    pub fn stage(&mut self, staging: &mut Image, rows: &[u32], released: &mut Vec<KeptIndex>) {
        staging.grow(rows.len());
        self.pack(staging, rows, Some(0), released);
    }

    fn pack(
        &mut self,
        image: &mut Image,
        rows: &[u32],
        mut start: Option<usize>,
        released: &mut Vec<KeptIndex>,
    ) {
        let pass = &mut Pass { versions: self.versions, scratch: self.scratch };
        if self.exempt.len() == 0 {
            return self.live.pack(rows, start, image, pass);
        }
        let is_exempt = |row: u32| self.exempt.contains(row as usize);
        for run in rows.chunk_by(|&a, &b| !is_exempt(a) && !is_exempt(b)) {
            if is_exempt(run[0]) {
                image.vacate(start.unwrap_or(run[0] as usize), released);
            } else {
                self.live.pack(run, start, image, pass);
            }
            start = start.map(|start| start + run.len());
        }
    }
}

/// Saved rows. A vacant row is all zeros.
#[derive(Debug, Default)]
pub struct Image {
    pub records: Vec<u8>,
    /// One for each row, if the format has them.
    pub extras: Vec<Extra>,
    pub format: RowFormat,
    len: usize,
}

impl Image {
    pub fn new(format: RowFormat) -> Self {
        Self { format, ..Self::default() }
    }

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
        if len * self.format.size > self.records.capacity() {
            self.records.reserve_exact(room * self.format.size);
        }
        self.records.resize(len * self.format.size, 0);
        if self.format.has_extras {
            if len > self.extras.capacity() {
                self.extras.reserve_exact(room);
            }
            self.extras.resize_with(len, Extra::default);
        }
        self.len = len;
    }

    #[inline(always)]
    pub fn record(&self, row: usize) -> &[u8] {
        &self.records[row * self.format.size..][..self.format.size]
    }

    #[inline(always)]
    pub fn record_mut(&mut self, row: usize) -> &mut [u8] {
        &mut self.records[row * self.format.size..][..self.format.size]
    }

    fn vacate(&mut self, row: usize, released: &mut Vec<KeptIndex>) {
        self.record_mut(row).fill(0);
        if let Some(extra) = self.extras.get_mut(row) {
            extra.tail.clear();
            extra.version = 0;
            released.extend(extra.kept.take());
        }
    }

    /// Starts loading `rows` from memory all at once, if the image is too large to be in cache.
    /// Work on one row takes too many instructions for the processor to look far ahead by itself.
    #[inline]
    pub fn prefetch(&self, rows: &[u32]) {
        if self.records.len() > 1 << 20 {
            let ends = |&row: &u32| {
                let record = self.record(row as usize);
                record[0] ^ record[record.len() - 1]
            };
            core::hint::black_box(rows.iter().map(ends).fold(0, u8::wrapping_add));
        }
    }

    /// Whether a row here and one in `other` hold the same value, as far as can be known.
    #[inline]
    pub fn same(&self, row: usize, other: &Self, other_row: usize) -> bool {
        self.has_same_bytes(row, other, other_row)
            && (!self.format.has_extras
                || self.extras[row].version == other.extras[other_row].version)
    }

    /// The same, whatever their kept values.
    #[inline]
    pub fn has_same_bytes(&self, row: usize, other: &Self, other_row: usize) -> bool {
        by_size!(self.format.size, |ops| ops.same(self.record(row), other.record(other_row)))
            && (!self.format.has_extras
                || same_slice(&self.extras[row].tail, &other.extras[other_row].tail))
    }

    /// Gives `rows` the values that lie side by side in `staged`, where those differ or if `always`.
    /// Lists each such row in `replaced`, and puts its old value at the same index in `old`.
    pub fn replace_rows(
        &mut self,
        rows: &[u32],
        staged: &mut Self,
        always: bool,
        (replaced, old): (&mut Vec<u32>, &mut Self),
    ) {
        let RowFormat { size, has_extras, .. } = self.format;
        let mut count = replaced.len();
        old.grow(count + rows.len());
        replaced.resize(count + rows.len(), 0);
        let records = &mut self.records[..];
        let news = &staged.records[..];
        let olds = &mut old.records[..];
        by_size!(size, |ops| for (index, &row) in rows.iter().enumerate() {
            let record = &mut records[row as usize * size..][..size];
            let new = &news[index * size..][..size];
            let same_extra =
                || !has_extras || self.extras[row as usize].same(&staged.extras[index]);
            if !always && ops.same(record, new) && same_extra() {
                continue;
            }
            ops.copy(&mut olds[count * size..][..size], record);
            ops.copy(record, new);
            if has_extras {
                mem::swap(&mut old.extras[count], &mut self.extras[row as usize]);
                mem::swap(&mut self.extras[row as usize], &mut staged.extras[index]);
            }
            replaced[count] = row;
            count += 1;
        });
        replaced.truncate(count);
    }

    /// Swaps `rows` with the values that lie side by side in `other`, from `start` on.
    #[inline(always)]
    pub fn swap_rows(&mut self, rows: &[u32], other: &mut Self, start: usize) {
        let size = self.format.size;
        let records = &mut self.records[..];
        let others = other.records[start * size..].chunks_exact_mut(size.max(1));
        by_size!(size, |ops| for (&row, other) in rows.iter().zip(others) {
            ops.swap(&mut records[row as usize * size..][..size], &mut other[..size]);
        });
        for (&row, other) in rows.iter().zip(other.extras.iter_mut().skip(start)) {
            mem::swap(&mut self.extras[row as usize], other);
        }
    }

    /// Gives the `len` rows from `start` on the first values of `other`, which is left with anything.
    pub fn take_rows(&mut self, start: usize, len: usize, other: &mut Self) {
        let size = self.format.size;
        self.grow(start + len);
        self.records[start * size..][..len * size].copy_from_slice(&other.records[..len * size]);
        if self.format.has_extras {
            self.extras[start..][..len].swap_with_slice(&mut other.extras[..len]);
        }
    }

    /// Moves a row down to `to`, leaving anything in its place.
    #[inline]
    pub fn shift(&mut self, from: usize, to: usize) {
        if to < from {
            let size = self.format.size;
            let (below, above) = self.records.split_at_mut(from * size);
            by_size!(size, |ops| ops.copy(&mut below[to * size..][..size], &above[..size]));
            if self.format.has_extras {
                self.extras.swap(from, to);
            }
        }
    }

    /// Releases the kept values of these rows, and keeps their buffers.
    #[inline]
    pub fn release(&mut self, rows: Range<usize>, released: &mut Vec<KeptIndex>) {
        if self.format.kept_size > 0 {
            released.extend(self.extras[rows].iter_mut().filter_map(|extra| extra.kept.take()));
        }
    }

    /// The same for every row. It must be called before the image is dropped.
    #[inline]
    pub fn release_all(&mut self, released: &mut Vec<KeptIndex>) {
        self.release(0..self.len, released);
    }

    /// Drops the rows from `len` on, with their memory.
    pub fn shrink(&mut self, len: usize, released: &mut Vec<KeptIndex>) {
        self.release(len.min(self.len)..self.len, released);
        self.len = self.len.min(len);
        self.records.truncate(len * self.format.size);
        self.records.shrink_to_fit();
        self.extras.truncate(len);
        self.extras.shrink_to_fit();
    }

    /// The memory that the rows from `start` on lead to.
    pub fn heap_from(&self, start: usize) -> usize {
        self.extras.iter().skip(start).map(|extra| extra.heap(self.format)).sum()
    }

    /// The memory of the rows themselves.
    pub fn inline_bytes(&self) -> usize {
        self.records.capacity() + self.extras.len() * size_of::<Extra>()
    }

    pub fn bytes(&self) -> usize {
        self.inline_bytes() + self.heap_from(0)
    }
}
