//! One column's recorded frames.

use alloc::collections::VecDeque;
use core::mem;
use core::ops::Range;

use super::bits::Bits;
use super::image::{Extra, Image, Live};
use super::log::Log;
use crate::codec::Codec;

/// What a row has beyond its record, on the far side of `frame` from the image.
#[derive(Debug)]
struct Swap<C> {
    frame: u64,
    row: u32,
    extra: Extra<C>,
}

/// An image of one frame, and the changes that lead from it to every other.
///
/// Records go in a packed [`Log`]. Tails and kept values cannot be subtracted, so they are swapped
/// with the image's each time that their frame is crossed.
#[derive(Debug)]
pub struct Tape<T, C> {
    pub ticket: u32,
    pub stale: Bits,
    /// The frame at which the column was first recorded.
    first: u64,
    /// The rows from this one on were vacant when last recorded.
    used: usize,
    image: Image<T, C>,
    staging: Image<T, C>,
    log: Log,
    swaps: VecDeque<Swap<C>>,
    /// The memory of the tails in `swaps` and `image`.
    tails: usize,
}

impl<T, C: Codec<T>> Tape<T, C> {
    pub fn new(ticket: u32, first: u64, len: usize) -> Self {
        let mut stale = Bits::default();
        stale.grow(len);
        stale.fill();
        let (image, staging) = (Image::default(), Image::default());
        let (log, swaps) = (Log::new(first), VecDeque::new());
        Self { ticket, stale, first, used: 0, image, staging, log, swaps, tails: 0 }
    }

    pub fn image(&self, frame: u64) -> Option<&Image<T, C>> {
        (frame >= self.first).then_some(&self.image)
    }

    /// Records the live rows as `frame`, which is the first or follows the last.
    pub fn record<'v>(
        &mut self,
        frame: u64,
        dirty: &Bits,
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) where
        T: 'v,
    {
        self.used = self.used.max(dirty.end());
        while self.used > 0 && (live.get)(self.used - 1).is_none() {
            self.used -= 1;
        }
        let len = self.log.extent(self.used, C::SIZE);
        if len < self.image.len() {
            self.tails -= self.tails_from(len);
            self.image.shrink(len);
        }
        self.image.grow(len);
        let within = |rows: &[u32]| rows.partition_point(|&row| (row as usize) < len);
        if frame == self.first {
            dirty.batches(|rows| self.image.write::<true>(&rows[..within(rows)], live));
            self.tails = self.tails_from(0);
            return;
        }
        dirty.batches(|rows| {
            let rows = &rows[..within(rows)];
            self.staging.grow(rows.len());
            self.staging.write::<false>(rows, live);
            for (index, &row) in rows.iter().enumerate() {
                let at = row as usize;
                self.log.write(at * C::SIZE, self.image.record_mut(at), self.staging.record(index));
                if !C::PLAIN {
                    let (old, new) = (&mut self.image.extras[at], &mut self.staging.extras[index]);
                    if (live.incomparable && new.version != 0) || !old.same(new) {
                        self.tails += new.tail.capacity();
                        let extra = mem::replace(old, mem::take(new));
                        self.swaps.push_back(Swap { frame, row, extra });
                    }
                }
            }
        });
        self.staging.forget(0..self.staging.len());
        self.log.commit(&self.image.records);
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
            self.used = self.used.max(self.log.size());
        }
        self.image.grow(dirty.len());
        let (from, to) = (self.swaps_until(self.log.frame()), self.swaps_until(frame));
        let mut cross = |swap: &mut Swap<C>| {
            mem::swap(&mut swap.extra, &mut self.image.extras[swap.row as usize]);
            dirty.insert(swap.row as usize);
        };
        if C::PLAIN {
            debug_assert_eq!(from, to, "a plain row has nothing to swap");
        } else if from < to {
            self.swaps.range_mut(from..to).for_each(&mut cross);
        } else {
            self.swaps.range_mut(to..from).rev().for_each(&mut cross);
        }
        let mut changed = |offset: usize| dirty.insert(offset / C::SIZE.max(1));
        if !self.log.seek(frame, &mut self.image.records, &mut changed) {
            dirty.fill();
        }
        true
    }

    /// Forgets the frames outside `frames`, and returns whether any is left.
    pub fn keep(&mut self, frames: &Range<u64>, len: usize) -> bool {
        if frames.is_empty() || frames.end <= self.first {
            return false;
        }
        self.wind(frames.end - 1, len);
        self.log.keep(frames.start);
        while let Some(swap) = (self.swaps.pop_front_if(|swap| swap.frame <= frames.start))
            .or_else(|| self.swaps.pop_back_if(|swap| swap.frame >= frames.end))
        {
            self.tails -= swap.extra.tail.capacity();
        }
        if self.swaps.capacity() > 4 * self.swaps.len() + 64 {
            self.swaps.shrink_to(2 * self.swaps.len());
        }
        true
    }

    /// The bytes that the image's tails hold, from `row` on.
    fn tails_from(&self, row: usize) -> usize {
        self.image.extras.iter().skip(row).map(|extra| extra.tail.capacity()).sum()
    }

    fn swaps_until(&self, frame: u64) -> usize {
        self.swaps.partition_point(|swap| swap.frame <= frame)
    }

    pub fn bytes(&self) -> usize {
        let extras = (self.image.extras.len() + self.staging.extras.len()) * size_of::<Extra<C>>();
        let records = self.image.records.capacity() + self.staging.records.capacity();
        let swaps = self.swaps.len() * size_of::<Swap<C>>();
        size_of::<Self>()
            + records
            + extras
            + swaps
            + self.tails
            + self.log.bytes()
            + self.stale.bytes()
    }
}
