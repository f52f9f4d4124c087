//! One column's recorded frames.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use super::bits::Bits;
use super::image::{Extra, Image, KeptIndex, Packer, RowFormat};
use super::log::Log;
use super::tails::LongTails;
use crate::model::arena::same_slice;
use crate::model::shape::ShapeRef;

/// A tail of this many bytes is worth recording by its changes.
const LONG: usize = 128;

/// How a row's tail and kept values changed at `frame`.
#[derive(Debug)]
struct Swap {
    frame: u64,
    row: u32,
    /// Whether the extra's tail is a packed frame of changes, to be played and not swapped.
    is_patch: bool,
    /// The one before `frame` if the image has reached it, and else the one at it.
    extra: Extra,
}

/// An image of one frame, and the changes that lead from it to every other.
///
/// Records go in a packed [`Log`]. Kept values and short tails are swapped with the image's each time that
/// their frame is crossed. A long tail is an image of its own, whose frames are those in which it changed.
#[derive(Debug)]
pub struct Tape {
    pub ticket: usize,
    pub stale: Bits,
    /// The frame at which the column was first recorded.
    first: u64,
    /// The rows from this one on were vacant when last recorded.
    used: usize,
    image: Image,
    staging: Image,
    log: Log,
    swaps: VecDeque<Swap>,
    tails: LongTails,
    /// The memory that the extras in `swaps` and `image` lead to.
    heap: usize,
}

impl Tape {
    pub fn new(format: RowFormat, shape: ShapeRef, ticket: usize, first: u64, len: usize) -> Self {
        let mut stale = Bits::default();
        stale.grow(len);
        stale.fill();
        Self {
            ticket,
            stale,
            first,
            used: 0,
            image: Image::new(format),
            staging: Image::new(format),
            log: Log::new(first),
            swaps: VecDeque::new(),
            tails: LongTails::new(shape),
            heap: 0,
        }
    }

    pub fn image(&self, frame: u64) -> Option<&Image> {
        (frame >= self.first).then_some(&self.image)
    }

    /// Records the live rows as `frame`, which is the first or follows the last.
    pub fn record(
        &mut self,
        frame: u64,
        dirty: &Bits,
        live: &mut Packer<'_>,
        released: &mut Vec<KeptIndex>,
    ) {
        self.used = self.used.max(dirty.end());
        while self.used > 0 && live.is_vacant(self.used - 1) {
            self.used -= 1;
        }
        let len = self.log.resize_for(self.used, self.image.format.size);
        if len < self.image.len() {
            self.heap -= self.image.heap_from(len);
            self.image.shrink(len, released);
            self.tails.forget_from(len);
        }
        self.image.grow(len);
        let within = |rows: &[u32]| rows.partition_point(|&row| (row as usize) < len);
        if frame == self.first {
            dirty.batches(|rows| live.overwrite(&mut self.image, &rows[..within(rows)], released));
            self.heap = self.image.heap_from(0);
            return;
        }
        dirty.batches(|rows| {
            let rows = &rows[..within(rows)];
            live.stage(&mut self.staging, rows, released);
            self.log_staged(frame, rows, live);
        });
        self.staging.release_all(released);
        self.log.commit(&self.image.records);
    }

    /// Moves the staged values of `rows` into the image, and notes how to undo that.
    fn log_staged(&mut self, frame: u64, rows: &[u32], live: &mut Packer<'_>) {
        let format = self.image.format;
        for (index, &row) in rows.iter().enumerate() {
            let at = row as usize;
            if format.has_extras {
                let (old, new) = (&self.image.extras[at], &self.staging.extras[index]);
                let likeness = live.live.compare_kept(new, old);
                if likeness.needs_storing(live.incomparable || old.version != new.version)
                    || !same_slice(&old.tail, &new.tail)
                {
                    self.log_extra(frame, row, index, likeness.shared_bytes);
                }
            }
            let (old, new) = (self.image.record_mut(at), self.staging.record(index));
            self.log.lanes.write(at * format.size, old, new);
            old.copy_from_slice(new);
        }
    }

    /// The kept values that the row shares with its staged one count as that one's from here on.
    fn log_extra(&mut self, frame: u64, row: u32, index: usize, shared_bytes: usize) {
        let format = self.image.format;
        let at = row as usize;
        let records = [self.image.record(at), self.staging.record(index)];
        let tails = [&self.image.extras[at].tail[..], &self.staging.extras[index].tail];
        let is_same = same_slice(tails[0], tails[1]);
        let is_patch = is_same || tails.iter().all(|tail| tail.len() >= LONG);
        let patch = (is_patch && !is_same).then(|| self.tails.write(row, records, tails));

        let (old, new) = (&mut self.image.extras[at], &mut self.staging.extras[index]);
        self.heap -= old.heap(format);
        let mut extra = mem::replace(old, mem::take(new));
        extra.kept_bytes = (extra.kept_bytes as usize).saturating_sub(shared_bytes) as u32;
        if is_patch {
            new.tail = mem::replace(&mut extra.tail, patch.unwrap_or_default());
        }
        old.tail.shrink_to(2 * old.tail.len());
        self.heap += old.heap(format) + extra.heap(format);
        self.swaps.push_back(Swap { frame, row, is_patch, extra });
    }

    /// Goes to `frame`, with no restore to follow. The column has `len` rows.
    pub fn wind(&mut self, frame: u64, len: usize) {
        if frame != self.log.frame() {
            let mut stale = mem::take(&mut self.stale);
            stale.grow(len);
            self.seek(frame, &mut stale);
            self.stale = stale;
        }
    }

    /// Brings `frame` into the image, and adds the rows that this changes to `dirty`.
    /// Returns `false` if the column did not exist yet.
    pub fn seek(&mut self, frame: u64, dirty: &mut Bits) -> bool {
        if frame < self.first {
            return false;
        }
        if frame != self.log.frame() {
            self.used = self.used.max(self.log.extent());
        }
        self.image.grow(dirty.len());
        let (from, to) = (self.swaps_until(self.log.frame()), self.swaps_until(frame));
        let mut cross = |swap: &mut Swap| {
            let extra = &mut self.image.extras[swap.row as usize];
            mem::swap(&mut swap.extra, extra);
            if swap.is_patch {
                mem::swap(&mut swap.extra.tail, &mut extra.tail);
                self.heap -= extra.tail.capacity();
                self.tails.play(swap.row, &swap.extra.tail, from < to, &mut extra.tail);
                self.heap += extra.tail.capacity();
            }
            dirty.insert(swap.row as usize);
        };
        if from < to {
            self.swaps.range_mut(from..to).for_each(&mut cross);
        } else {
            self.swaps.range_mut(to..from).rev().for_each(&mut cross);
        }
        let size = self.image.format.size.max(1);
        let mut changed = |offset: usize| dirty.insert(offset / size);
        if !self.log.seek(frame, &mut self.image.records, None, &mut changed) {
            dirty.fill();
        }
        true
    }

    /// Forgets the frames outside `frames`, and returns whether any is left.
    pub fn keep(&mut self, frames: &Range<u64>, len: usize, released: &mut Vec<KeptIndex>) -> bool {
        if frames.is_empty() || frames.end <= self.first {
            self.image.release_all(released);
            self.staging.release_all(released);
            released.extend(self.swaps.drain(..).filter_map(|swap| swap.extra.kept));
            return false;
        }
        self.wind(frames.end - 1, len);
        self.log.keep(frames.start);
        while let Some(swap) = (self.swaps.pop_front_if(|swap| swap.frame <= frames.start))
            .or_else(|| self.swaps.pop_back_if(|swap| swap.frame >= frames.end))
        {
            self.heap -= swap.extra.heap(self.image.format);
            released.extend(swap.extra.kept);
        }
        if self.swaps.capacity() > 4 * self.swaps.len() + 64 {
            self.swaps.shrink_to(2 * self.swaps.len());
        }
        true
    }

    fn swaps_until(&self, frame: u64) -> usize {
        self.swaps.partition_point(|swap| swap.frame <= frame)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.image.inline_bytes()
            + self.staging.inline_bytes()
            + self.swaps.len() * size_of::<Swap>()
            + self.heap
            + self.tails.bytes()
            + self.log.bytes()
            + self.stale.bytes()
    }
}
