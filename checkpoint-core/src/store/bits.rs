//! A set of rows.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ops::Range;

/// The rows that one summary flag stands for.
const BLOCK: usize = 64 * 64;
pub const SAMPLES: usize = 16;

/// A bit set whose operations cost time for the members, and almost none for the rest. An ordinary
/// one would make each save and restore read a bit for every row, however few had changed.
#[derive(Clone, Debug, Default)]
pub struct Bits {
    words: Vec<u64>,
    /// A block whose flag is `false` has no members.
    blocks: Vec<bool>,
    len: usize,
}

impl Bits {
    /// The number of rows, members or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Makes room for the rows below `len`.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        self.len = self.len.max(len);
        if len > self.words.len() * 64 {
            self.words.resize(len.div_ceil(64), 0);
            self.blocks.resize(len.div_ceil(BLOCK), false);
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, row: usize) {
        self.words[row / 64] |= 1 << (row % 64);
        self.blocks[row / BLOCK] = true;
    }

    /// Adds `row`, growing to fit, and returns whether it is new.
    pub fn add(&mut self, row: usize) -> bool {
        self.grow(row + 1);
        let new = !self.contains(row);
        self.insert(row);
        new
    }

    #[inline]
    pub fn remove(&mut self, row: usize) -> bool {
        let was = self.contains(row);
        if was {
            self.words[row / 64] &= !(1 << (row % 64));
        }
        was
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.words.get(row / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    pub fn fill(&mut self) {
        self.words.fill(!0);
        self.blocks.fill(true);
        if let Some(last) = self.words.last_mut() {
            *last >>= self.len.wrapping_neg() % 64;
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        for (words, block) in self.words.chunks_mut(64).zip(&mut self.blocks) {
            if core::mem::take(block) {
                words.fill(0);
            }
        }
    }

    /// Whether there may be members.
    #[inline]
    pub fn maybe_any(&self) -> bool {
        self.blocks.contains(&true)
    }

    pub fn count(&self) -> usize {
        let ones =
            |words: &[u64]| words.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        self.occupied_blocks().map(|(_, words)| ones(words)).sum()
    }

    /// One more than the highest member, or zero.
    pub fn end(&self) -> usize {
        let blocks = self.blocks.iter().rposition(|&any| any).map_or(0, |block| block + 1);
        let words = &self.words[..self.words.len().min(blocks * 64)];
        let last = words.iter().rposition(|&word| word != 0);
        last.map_or(0, |index| index * 64 + 64 - words[index].leading_zeros() as usize)
    }

    /// Adds every member of `other`.
    pub fn union(&mut self, other: &Self) {
        self.grow(other.len);
        for (block, words) in other.occupied_blocks() {
            self.blocks[block] = true;
            self.words[block * 64..].iter_mut().zip(words).for_each(|(word, more)| *word |= more);
        }
    }

    /// The lowest member from `start` on.
    pub fn next(&self, start: usize) -> Option<usize> {
        let mut index = start / 64;
        let mut word = self.words.get(index)? & (!0 << (start % 64));
        while word == 0 {
            index += 1;
            if index.is_multiple_of(64) {
                index += 64 * self.blocks.get(index / 64..)?.iter().position(|&any| any)?;
            }
            word = *self.words.get(index)?;
        }
        Some(index * 64 + word.trailing_zeros() as usize)
    }

    /// Members from all over the set, which may repeat. With no member, they are row 0.
    pub fn sample(&self) -> [u32; SAMPLES] {
        // Multiples of the golden ratio spread evenly, and fall in step with no pattern of rows.
        core::array::from_fn(|sample| {
            let fraction = u64::from((sample as u32).wrapping_mul(0x9E37_79B9));
            let start = ((fraction * self.len as u64) >> 32) as usize;
            self.next(start).or_else(|| self.next(0)).unwrap_or(0) as u32
        })
    }

    /// Removes the lowest member, which is known to be `floor` or above.
    #[inline]
    pub fn pop_first(&mut self, floor: usize) -> Option<usize> {
        let first = self.next(floor);
        let empty = floor / BLOCK..first.unwrap_or(self.len) / BLOCK;
        if !empty.is_empty() {
            self.blocks[empty].fill(false);
        }
        let row = first?;
        self.words[row / 64] ^= 1 << (row % 64);
        Some(row)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let mut base = 0;
        let mut word = 0u64;
        let mut start = 0;
        core::iter::from_fn(move || {
            if word == 0 {
                base = self.next(start)? / 64 * 64;
                word = self.words[base / 64];
                start = base + 64;
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some(base + bit)
        })
    }

    /// Passes the members to `visit` in ascending order, up to a hundred or so at a time.
    ///
    /// Listing members apart from working on them keeps the unpredictable branches out of the
    /// work, whose cache misses can then overlap.
    #[inline]
    pub fn batches(&self, mut visit: impl FnMut(&[u32])) {
        let (mut batch, mut word) = ([0; 128], 0);
        while let len @ 1.. = self.next_batch(&mut word, &mut batch) {
            visit(&batch[..len]);
        }
    }

    /// Lists members from the word at `start` on, and moves that past them. Returns how many.
    #[inline(never)]
    fn next_batch(&self, start: &mut usize, batch: &mut [u32; 128]) -> usize {
        let mut len = 0;
        let mut index = *start;
        while let Some(skipped) =
            self.blocks.get(index / 64..).and_then(|rest| rest.iter().position(|&any| any))
        {
            let block = index / 64 + skipped;
            index = index.max(block * 64);
            for &word in &self.words[index..self.words.len().min(block * 64 + 64)] {
                let out = batch[len..].first_chunk_mut().expect("a batch ends at 64");
                len += list(word, index as u32 * 64, out);
                index += 1;
                if len >= 64 {
                    *start = index;
                    return len;
                }
            }
            index = block * 64 + 64;
        }
        *start = index;
        len
    }

    /// Passes each member to `visit`, in ascending order.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        self.batches(|rows| for_each_row(rows, &mut visit));
    }

    /// The words, for guards that each set their own bit.
    #[inline]
    pub fn cells(&mut self) -> &[Cell<u64>] {
        self.blocks.fill(true);
        Cell::from_mut(&mut self.words[..]).as_slice_of_cells()
    }

    pub fn bytes(&self) -> usize {
        self.words.capacity() * 8 + self.blocks.capacity()
    }

    #[inline]
    fn occupied_blocks(&self) -> impl Iterator<Item = (usize, &[u64])> {
        self.words.chunks(64).enumerate().filter(|&(block, _)| self.blocks[block])
    }
}

/// Passes on `rows`, which ascend. A run with no gaps has a loop of its own, which need not read them.
#[inline(always)]
pub fn for_each_row(rows: &[u32], mut visit: impl FnMut(usize)) {
    match as_run(rows) {
        Some(run) => run.for_each(visit),
        None => rows.iter().for_each(|&row| visit(row as usize)),
    }
}

/// `rows`, which ascend, as a range, if they have no gaps.
#[inline(always)]
pub fn as_run(rows: &[u32]) -> Option<Range<usize>> {
    let run = *rows.first()? as usize..*rows.last()? as usize + 1;
    (run.len() == rows.len()).then_some(run)
}

/// Writes the rows of `word`'s bits to the front of `out`, and returns how many there are.
#[inline(always)]
fn list(mut word: u64, base: u32, out: &mut [u32; 64]) -> usize {
    if word == !0 {
        out.iter_mut().zip(0..).for_each(|(row, bit)| *row = base + bit);
        return 64;
    }
    // A few at a time whether or not they exist: a sparse word then takes no branch that can miss.
    let mut len = 0;
    for rows in out.as_chunks_mut::<4>().0 {
        for row in rows {
            *row = base + word.trailing_zeros();
            len += usize::from(word != 0);
            word &= word.wrapping_sub(1);
        }
        if word == 0 {
            break;
        }
    }
    len
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_listing_matches_a_plain_set() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [1, 63, 64, 65, 4096, 4097, 20_000] {
            for members in [0, 1, len / 50, len, 8 * len] {
                let mut bits = Bits::default();
                let mut model = BTreeSet::new();
                bits.grow(len);
                for row in (0..members).map(|_| rng.usize(..len)) {
                    assert_eq!(bits.add(row), model.insert(row));
                }
                let mut batched = Vec::new();
                bits.batches(|rows| batched.extend(rows.iter().map(|&row| row as usize)));
                assert!(batched.iter().eq(&model));
                assert!(bits.iter().eq(batched));
                assert_eq!(bits.count(), model.len());
                bits.fill();
                assert!(bits.iter().eq(0..len));
            }
        }
    }
}
