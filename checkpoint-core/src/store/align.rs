//! Finding which bytes of one frame stand for which of the next, by following the type's structure.
//!
//! Containers are matched by field, and a map's entries by key. A list's elements have nothing to name
//! them, and may all have moved a little, so they are matched by how alike they are. A wrong guess only
//! costs memory: whatever is matched, the differences that are left are recorded exactly.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;

use super::moves::Moves;
use crate::model::codec::read_len;
use crate::model::layout::{Layout, Part, Tail, read_tag};
use crate::model::records::common_prefix;

/// Something of the earlier frame, and of the later.
type Both<T> = [T; 2];

/// Elements are compared about this many bytes at a time.
const WINDOW: usize = 48;
/// While small elements all change a little, this many bytes of them are matched at once.
const BLOCK: usize = 128;
/// This many insertions or removals in a row are always looked for.
const NEAR: usize = 4;
/// How many longer ones are tried in each list.
const FAR: usize = 1024;
/// A share of bytes that differ is counted in this many parts.
const WHOLE: usize = 1024;

/// Adds to `moves` the pieces of two values' tails, which start at `start` in `bytes`. `bounds` is scratch.
pub fn align(
    layout: &Layout,
    records: Both<&[u8]>,
    bytes: Both<&[u8]>,
    start: usize,
    moves: &mut Moves,
    bounds: &mut Vec<u32>,
) {
    bounds.clear();
    let mut aligner = Aligner { layout, bytes, moves, bounds };
    if layout.is_complete {
        aligner.tails(&layout.types[0].parts, records, [start; 2]);
    } else {
        aligner.container(&[], bytes.map(|bytes| bytes.len() - start), [start; 2]);
    }
}

struct Aligner<'a> {
    layout: &'a Layout,
    bytes: Both<&'a [u8]>,
    moves: &'a mut Moves,
    /// Where each element starts and the last ends, in the containers being aligned whose elements vary in size.
    bounds: &'a mut Vec<u32>,
}

/// One container in both frames.
#[derive(Clone, Copy)]
struct Elements<'t> {
    /// The types of the values in an element: none for bytes, and two for a map.
    types: &'t [usize],
    counts: Both<usize>,
    /// If it is fixed.
    size: Option<usize>,
    /// Where the first starts if they have a `size`, and else where that is in [`Aligner::bounds`].
    first: Both<usize>,
}

impl Aligner<'_> {
    /// Aligns the tails that start at `at`, and returns where they end.
    fn tails(&mut self, parts: &[Part], records: Both<&[u8]>, mut at: Both<usize>) -> Both<usize> {
        for part in parts {
            let records = records.map(|record| &record[part.at..]);
            let counts = || records.map(|record| read_len(&record[..4]));
            at = match &part.tail {
                Tail::Bytes => self.container(&[], counts(), at),
                Tail::List(item) => self.container(&[*item], counts(), at),
                Tail::Map(types) => self.container(types, counts(), at),
                &Tail::Boxed(item) => self.values(item, at),
                Tail::Array { len, element } => (0..*len).fold(at, |at, index| {
                    self.tails(
                        &element.parts,
                        records.map(|record| &record[index * element.size..]),
                        at,
                    )
                }),
                Tail::Enum(variants) => {
                    match records.map(|record| read_tag(variants.len(), record)) {
                        [old, new] if old == new => self.tails(&variants[old], records, at),
                        tags => [0, 1].map(|side| {
                            self.layout.skip_tail(
                                &variants[tags[side]],
                                records[side],
                                self.bytes[side],
                                at[side],
                            )
                        }),
                    }
                }
            };
        }
        at
    }

    fn values(&mut self, ty: usize, at: Both<usize>) -> Both<usize> {
        let item = &self.layout.types[ty];
        self.moves.add(at, item.size);
        let records = [0, 1].map(|side| &self.bytes[side][at[side]..]);
        self.tails(&item.parts, records, at.map(|at| at + item.size))
    }

    fn container(&mut self, types: &[usize], counts: Both<usize>, at: Both<usize>) -> Both<usize> {
        let layout = self.layout;
        let fixed_size =
            |&ty: &usize| layout.types[ty].parts.is_empty().then_some(layout.types[ty].size);
        let size = if types.is_empty() { Some(1) } else { types.iter().map(fixed_size).sum() };
        let outer = self.bounds.len();
        let mut elements = Elements { types, counts, size, first: at };
        for side in (0..2).filter(|_| size.is_none()) {
            elements.first[side] = self.bounds.len();
            let (bytes, mut end) = (self.bytes[side], at[side]);
            self.bounds.push(end as u32);
            self.bounds.extend((0..counts[side]).map(|_| {
                end = types.iter().fold(end, |at, &ty| layout.skip_value(ty, bytes, at));
                end as u32
            }));
        }
        let ends = self.starts(elements, counts);
        match types {
            _ if ends[0] == at[0] || ends[1] == at[1] => {}
            &[key, _] => self.entries(elements, key),
            _ => self.list(elements),
        }
        self.bounds.truncate(outer);
        ends
    }

    #[inline]
    fn start(&self, elements: Elements<'_>, side: usize, index: usize) -> usize {
        match elements.size {
            Some(size) => elements.first[side] + index * size,
            None => self.bounds[elements.first[side] + index] as usize,
        }
    }

    #[inline]
    fn starts(&self, elements: Elements<'_>, indices: Both<usize>) -> Both<usize> {
        [self.start(elements, 0, indices[0]), self.start(elements, 1, indices[1])]
    }

    #[inline]
    fn slice(&self, elements: Elements<'_>, side: usize, range: Range<usize>) -> &[u8] {
        &self.bytes[side]
            [self.start(elements, side, range.start)..self.start(elements, side, range.end)]
    }

    /// Matches the elements from `indices` on that are equal, and returns how many are.
    #[inline]
    fn match_equal(&mut self, elements: Elements<'_>, [old, new]: Both<usize>) -> usize {
        let limit = (elements.counts[0] - old).min(elements.counts[1] - new);
        let equal = common_prefix(
            self.slice(elements, 0, old..old + limit),
            self.slice(elements, 1, new..new + limit),
        );
        let starts = self.starts(elements, [old, new]);
        let count = match elements.size {
            _ if starts[0] + equal < self.start(elements, 0, old + 1) => return 0,
            Some(size) => equal / size,
            None => {
                let ends = &self.bounds[elements.first[0] + old + 1..][..limit];
                ends.partition_point(|&end| end as usize <= starts[0] + equal)
            }
        };
        self.moves.add(starts, self.start(elements, 0, old + count) - starts[0]);
        count
    }

    #[inline]
    fn match_one(&mut self, elements: Elements<'_>, indices: Both<usize>) {
        let starts = self.starts(elements, indices);
        match elements.size {
            Some(size) => self.moves.add(starts, size),
            None => _ = elements.types.iter().fold(starts, |at, &ty| self.values(ty, at)),
        }
    }

    /// A map mostly keeps its order, so keys are only looked up once it seems to have been shuffled.
    fn entries(&mut self, elements: Elements<'_>, key_type: usize) {
        let (layout, bytes, counts) = (self.layout, self.bytes, elements.counts);
        let key = |this: &Self, side: usize, index: usize| {
            let start = this.start(elements, side, index);
            &bytes[side][start..layout.skip_value(key_type, bytes[side], start)]
        };
        let [mut old, mut new] = [0; 2];
        while old < counts[0] && new < counts[1] {
            let mut count = self.match_equal(elements, [old, new]);
            if count == 0 {
                let steps =
                    (0..2 * NEAR).flat_map(|sum| (0..=sum).map(move |gone| [gone, sum - gone]));
                let mut near = steps.map(|[gone, added]| [old + gone, new + added]);
                let is_same = |&[old, new]: &Both<usize>| {
                    old < counts[0] && new < counts[1] && key(self, 0, old) == key(self, 1, new)
                };
                // In a shuffled map, one match may be an accident.
                let is_sure = |found @ &[at_old, at_new]: &Both<usize>| {
                    let is_last = at_old + 1 == counts[0] || at_new + 1 == counts[1];
                    is_same(found)
                        && (*found == [old, new] || is_last || is_same(&[at_old + 1, at_new + 1]))
                };
                let Some(found) = near.find(is_sure) else { break };
                [old, new] = found;
                self.match_one(elements, found);
                count = 1;
            }
            old += count;
            new += count;
        }
        if old < counts[0] && new < counts[1] {
            let mut unmatched: HashMap<_, _> =
                (old..counts[0]).map(|old| (key(self, 0, old), old)).collect();
            for new in new..counts[1] {
                if let Some(old) = unmatched.remove(key(self, 1, new)) {
                    self.match_one(elements, [old, new]);
                }
            }
        }
    }

    fn list(&mut self, elements: Elements<'_>) {
        let counts = elements.counts;
        let [mut old, mut new] = [0; 2];
        // The share by which the latest elements differed.
        let mut usual = 0;
        let mut far_tries = FAR;
        let block = elements.size.map_or(0, |size| BLOCK / size);
        // Up to here, the elements are in a block that differed more than usual.
        let mut suspect_until = 0;
        while old < counts[0] && new < counts[1] {
            if usual > 0
                && block > 1
                && new >= suspect_until
                && old + block <= counts[0]
                && new + block <= counts[1]
            {
                let share = self.difference(elements, [old, new], block).share();
                if (usual / 2..=usual + usual / 4).contains(&share)
                    && (share < WHOLE * 3 / 4 || counts[0] - old == counts[1] - new)
                {
                    self.moves.add(
                        self.starts(elements, [old, new]),
                        self.slice(elements, 0, old..old + block).len(),
                    );
                    usual = (3 * usual + share) / 4;
                    old += block;
                    new += block;
                    continue;
                }
                suspect_until = new + block;
            }
            let equal = self.match_equal(elements, [old, new]);
            if equal > 0 {
                usual >>= equal.min(16);
                old += equal;
                new += equal;
                continue;
            }
            let share = self.difference(elements, [old, new], 1).share();
            // A long stretch that was replaced gives no sign of where it ends.
            let is_due = new % 16 == 0 && counts[0] - old != counts[1] - new;
            if (share > usual + usual / 4 || is_due)
                && let Some(shifted) = self.find_shift(elements, [old, new], usual, &mut far_tries)
            {
                [old, new] = shifted;
            } else {
                usual = (usual + share).div_ceil(2);
            }
            self.match_one(elements, [old, new]);
            old += 1;
            new += 1;
        }
    }

    /// Where the two lists go on alike, if elements were inserted or removed at `here`.
    fn find_shift(
        &self,
        elements: Elements<'_>,
        here @ [old, new]: Both<usize>,
        usual: usize,
        far_tries: &mut usize,
    ) -> Option<Both<usize>> {
        let left = [elements.counts[0] - old, elements.counts[1] - new];
        let size = (self.slice(elements, 0, old..elements.counts[0]).len() / left[0]).max(1);
        let window = (WINDOW / size).max(2);
        let staying = if left.contains(&1) { here } else { [old + 1, new + 1] };
        let unshifted = self.difference(elements, staying, window).share();
        if unshifted == 0 {
            return None;
        }

        // The lists must make up this difference somewhere, so a step towards it is free.
        let owed = [left[0].saturating_sub(left[1]), left[1].saturating_sub(left[0])];
        let mut best = (unshifted - unshifted / 5, None);
        let mut consider = |steps @ [gone, added]: Both<usize>| {
            let shifted = [old + gone, new + added];
            if gone >= left[0] || added >= left[1] || steps == [0; 2] {
                return false;
            }
            let share = self.difference(elements, shifted, window).share();
            if share < best.0 {
                let span = (8 * (gone + added)).max(64);
                let [without, with] = [here, shifted].map(|at| self.difference(elements, at, span));
                let gain = without.share().saturating_sub(with.share()) as u64 * with.bytes as u64;
                let price =
                    (gone.saturating_sub(owed[0]) + added.saturating_sub(owed[1])) * size / 2;
                if gain > price as u64 * WHOLE as u64 {
                    best = (share, Some(shifted));
                }
            }
            best.1.is_some() && best.0 <= usual
        };
        let mut is_found =
            (1..=NEAR).any(|step| consider([step, 0]) || consider([0, step])) || consider(owed);
        let mut step = NEAR;
        while !is_found
            && unshifted > (2 * usual).max(WHOLE / 2)
            && *far_tries > 0
            && step < left[0].max(left[1])
        {
            step += 1;
            *far_tries -= 1;
            is_found = consider([step, 0]) || consider([0, step]);
        }
        best.1
    }

    /// Compares up to `count` elements from `indices` on. Of a long one, only the start counts.
    #[inline(always)]
    fn difference(
        &self,
        elements: Elements<'_>,
        [old, new]: Both<usize>,
        count: usize,
    ) -> Difference {
        const LONG: usize = 256;
        let count = count.min(elements.counts[0] - old).min(elements.counts[1] - new);
        let is_short = elements.size.is_some_and(|size| size <= LONG);
        let (runs, each, limit) = if is_short { (1, count, usize::MAX) } else { (count, 1, LONG) };
        let mut difference = Difference { differing: 0, bytes: 0 };
        for run in 0..runs {
            let a = self.slice(elements, 0, old + run..old + run + each);
            let b = self.slice(elements, 1, new + run..new + run + each);
            let bytes = a.len().max(b.len()).min(limit);
            difference.bytes += bytes;
            difference.differing += bytes - count_equal(&a[..a.len().min(limit)], b);
        }
        difference
    }
}

struct Difference {
    differing: usize,
    bytes: usize,
}

impl Difference {
    #[inline]
    fn share(&self) -> usize {
        (self.differing as u64 * WHOLE as u64).div_ceil(self.bytes.max(1) as u64) as usize
    }
}

/// How many bytes are the same in both, eight at a time.
#[inline]
fn count_equal(a: &[u8], b: &[u8]) -> usize {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    let len = a.len().min(b.len());
    let (a_words, a_rest) = a[..len].as_chunks();
    let (b_words, b_rest) = b[..len].as_chunks();
    let in_word = |(&a, &b): (&[u8; 8], &[u8; 8])| {
        let bits = u64::from_ne_bytes(a) ^ u64::from_ne_bytes(b);
        let zero_bytes = !(((bits & LOW) + LOW) | bits | LOW) >> 7;
        (zero_bytes.wrapping_mul(u64::from_ne_bytes([1; 8])) >> 56) as usize
    };
    let in_rest = a_rest.iter().zip(b_rest).filter(|(a, b)| a == b).count();
    a_words.iter().zip(b_words).map(in_word).sum::<usize>() + in_rest
}
