//! One frame's changes to an image, in a form that can be played in either direction.
//!
//! A *lane* is the four bytes from some offset, read as an integer. What is stored is how much it
//! grew. A lane that grows two frames running joins the *moving* set, where the growth is predicted
//! from its last value and its last change, and only the error is stored. Straight and curved
//! motion then cost a few bits per number, floats included. A lane joins at rest and leaves once
//! it is at rest again, so neither needs a value.

use alloc::vec::Vec;
use core::mem::replace;

#[derive(Clone, Copy, Debug)]
pub struct Lane {
    offset: u32,
    growth: u32,
    /// How much the growth changed.
    acceleration: u32,
}

impl Lane {
    #[inline(always)]
    fn at_rest(offset: u32) -> Self {
        Self { offset, growth: 0, acceleration: 0 }
    }

    /// Moves on to a frame in which it grows by `growth`, and returns the error of the prediction.
    #[inline(always)]
    fn follow(&mut self, growth: u32) -> u32 {
        let acceleration = growth.wrapping_sub(replace(&mut self.growth, growth));
        acceleration.wrapping_sub(replace(&mut self.acceleration, acceleration))
    }
}

/// A frame, unpacked. Offsets ascend.
#[derive(Debug, Default)]
struct Frame {
    leaving: Vec<u32>,
    joining: Vec<u32>,
    /// For each moving lane, after those two, the error of its prediction.
    errors: Vec<u32>,
    /// The lanes that grew without being in the moving set.
    offsets: Vec<u32>,
    growths: Vec<u32>,
}

/// The moving set as of one frame, and the buffers to get to the next.
#[derive(Debug, Default)]
pub struct Lanes {
    pub moving: Vec<Lane>,
    /// The lanes of the frame being written, and of the one before.
    changed: Vec<Lane>,
    previous: Vec<Lane>,
    /// How many of `previous` end before the offset being written.
    passed: usize,
    frame: Frame,
    merged: Vec<Lane>,
}

impl Lanes {
    /// Overwrites `old`, which starts at `base` in the image, with `new`, and notes the lanes that
    /// change. Calls go in ascending order.
    #[inline]
    pub fn write(&mut self, base: usize, old: &mut [u8], new: &[u8]) {
        let mut at = 0;
        while let Some(first) = first_difference(old, new, at) {
            // A number's low bytes may stay the same for a frame. Its lane must not move for that.
            let passed = &mut self.passed;
            while self
                .previous
                .get(*passed)
                .is_some_and(|lane| lane.offset as usize + 4 <= base + first)
            {
                *passed += 1;
            }
            let known = self.previous.get(*passed).map(|lane| lane.offset as usize);
            let known = known.filter(|offset| (base + at..=base + first).contains(offset));
            let start = known.map_or(first, |offset| offset - base);
            let offset = u32::try_from(base + start).expect("a recorded column is under 4 GiB");
            let value = load(new, start);
            self.changed.push(Lane {
                offset,
                growth: value.wrapping_sub(load(old, start)),
                acceleration: 0,
            });
            store(old, start, value);
            at = start + 4;
        }
    }

    /// Appends the frame that was written to `out`, unless it is empty. Returns its lane count.
    pub fn commit(&mut self, out: &mut Vec<u8>) -> usize {
        let Self { moving, changed, previous, frame, merged, .. } = self;
        for (list, _) in frame.lists() {
            list.clear();
        }
        merged.clear();
        let mut members = moving.iter().peekable();
        let mut recent = previous.iter().peekable();
        let end = Lane::at_rest(u32::MAX);
        for &lane in changed.iter().chain([&end]) {
            while let Some(&(mut stopped)) = members.next_if(|member| member.offset < lane.offset) {
                if stopped.growth | stopped.acceleration == 0 {
                    frame.leaving.push(stopped.offset);
                } else {
                    frame.errors.push(stopped.follow(0));
                    merged.push(stopped);
                }
            }
            while recent.next_if(|recent| recent.offset < lane.offset).is_some() {}
            let mut member = match members.next_if(|member| member.offset == lane.offset) {
                Some(member) => *member,
                None if lane.offset == end.offset => break,
                None if recent.peek().is_some_and(|recent| recent.offset == lane.offset) => {
                    frame.joining.push(lane.offset);
                    Lane::at_rest(lane.offset)
                }
                None => {
                    frame.offsets.push(lane.offset);
                    frame.growths.push(lane.growth);
                    continue;
                }
            };
            frame.errors.push(member.follow(lane.growth));
            merged.push(member);
        }
        core::mem::swap(moving, merged);
        core::mem::swap(previous, changed);
        changed.clear();
        self.passed = 0;
        let lanes = frame.errors.len() + frame.offsets.len() + frame.leaving.len();
        if lanes > 0 {
            frame.encode(out);
        }
        lanes
    }

    /// Applies the frame at the start of `bytes`, or with `FORWARD` unset undoes it.
    #[inline]
    pub fn play<const FORWARD: bool>(
        &mut self,
        bytes: &[u8],
        image: &mut [u8],
        changed: &mut dyn FnMut(usize),
    ) {
        let Self { moving, frame, merged, .. } = self;
        frame.decode(bytes);
        let mut grow = |offset: u32, growth: u32| {
            let at = offset as usize;
            let growth = if FORWARD { growth } else { growth.wrapping_neg() };
            // A lane at rest may lie past the end of an image that has shrunk.
            if growth != 0 {
                store(image, at, load(image, at).wrapping_add(growth));
                changed(at);
            }
        };
        if FORWARD {
            regroup(moving, &frame.leaving, &frame.joining, merged);
        }
        for (lane, &error) in moving.iter_mut().zip(&frame.errors) {
            if FORWARD {
                lane.acceleration = lane.acceleration.wrapping_add(error);
                lane.growth = lane.growth.wrapping_add(lane.acceleration);
            }
            grow(lane.offset, lane.growth);
            if !FORWARD {
                lane.growth = lane.growth.wrapping_sub(lane.acceleration);
                lane.acceleration = lane.acceleration.wrapping_sub(error);
            }
        }
        frame
            .offsets
            .iter()
            .zip(&frame.growths)
            .for_each(|(&offset, &growth)| grow(offset, growth));
        if !FORWARD {
            regroup(moving, &frame.joining, &frame.leaving, merged);
        }
    }

    /// Gives back the memory of an earlier, much larger frame.
    pub fn trim(&mut self, lanes: usize) {
        // What one lane can take in all the buffers together.
        const EACH: usize = 4 * size_of::<Lane>() + 5 * size_of::<u32>();
        let room = 2 * lanes + 128;
        if self.bytes() > 2 * EACH * room {
            for (list, _) in self.frame.lists() {
                list.shrink_to(room);
            }
            for lanes in [&mut self.moving, &mut self.changed, &mut self.previous, &mut self.merged]
            {
                lanes.shrink_to(room);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let Frame { leaving, joining, errors, offsets, growths } = &self.frame;
        let lanes = [&self.moving, &self.changed, &self.previous, &self.merged].map(Vec::capacity);
        let numbers = [leaving, joining, errors, offsets, growths].map(Vec::capacity);
        size_of::<Lane>() * lanes.iter().sum::<usize>() + 4 * numbers.iter().sum::<usize>()
    }
}

impl Frame {
    /// Each list, and whether it holds offsets.
    #[inline]
    fn lists(&mut self) -> [(&mut Vec<u32>, bool); 5] {
        let Self { leaving, joining, errors, offsets, growths } = self;
        [(leaving, true), (joining, true), (errors, false), (offsets, true), (growths, false)]
    }

    /// Makes the numbers small (offsets as gaps, the rest zigzagged), and writes them.
    fn encode(&mut self, out: &mut Vec<u8>) {
        let mut writer = BitWriter::new(out);
        for (list, ascending) in self.lists() {
            let mut last = 0;
            for value in list.iter_mut() {
                *value = match ascending {
                    true => *value - replace(&mut last, *value),
                    false => *value << 1 ^ (value.cast_signed() >> 31).cast_unsigned(),
                };
            }
            writer.list(list);
        }
        writer.finish();
    }

    fn decode(&mut self, bytes: &[u8]) {
        let mut reader = BitReader::new(bytes);
        for (list, ascending) in self.lists() {
            reader.list(list);
            let mut last = 0;
            for value in list {
                last = if ascending {
                    last + *value
                } else {
                    *value >> 1 ^ (*value & 1).wrapping_neg()
                };
                *value = last;
            }
        }
    }
}

/// Takes the lanes at `leaving` out of `moving`, and puts in lanes at rest at `joining`.
#[inline]
fn regroup(moving: &mut Vec<Lane>, leaving: &[u32], joining: &[u32], merged: &mut Vec<Lane>) {
    if leaving.is_empty() && joining.is_empty() {
        return;
    }
    let mut leaving = leaving.iter().peekable();
    let mut joining = joining.iter().map(|&offset| Lane::at_rest(offset)).peekable();
    merged.clear();
    for &lane in moving.iter().filter(|lane| leaving.next_if_eq(&&lane.offset).is_none()) {
        merged.extend(core::iter::from_fn(|| joining.next_if(|new| new.offset < lane.offset)));
        merged.push(lane);
    }
    merged.extend(joining);
    core::mem::swap(moving, merged);
}

#[inline(always)]
fn first_difference(old: &[u8], new: &[u8], mut at: usize) -> Option<usize> {
    let word = |bytes: &[u8], at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    while let (Some(a), Some(b)) = (word(old, at), word(new, at)) {
        if a != b {
            return Some(at + (a ^ b).trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    (at..old.len()).find(|&at| old[at] != new[at])
}

/// Reads a lane. One that runs past the end of `bytes` never carries there, so zeros will do.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u32 {
    match bytes[at..].first_chunk() {
        Some(lane) => u32::from_le_bytes(*lane),
        None => bytes[at..].iter().rev().fold(0, |lane, &byte| lane << 8 | u32::from(byte)),
    }
}

#[inline(always)]
fn store(bytes: &mut [u8], at: usize, value: u32) {
    match bytes[at..].first_chunk_mut() {
        Some(lane) => *lane = value.to_le_bytes(),
        None => bytes[at..].iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new),
    }
}

/// Appends exponential-Golomb codes to a buffer, lowest bit first. A number of `n` bits takes
/// `2 * (n - k) + k + 1`, and at least `k + 1`.
pub struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    pending: u64,
    len: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, pending: 0, len: 0 }
    }

    /// Writes the `len` bits, at most 33, of `value`.
    #[inline(always)]
    fn bits(&mut self, value: u64, len: u32) {
        self.pending |= value << self.len;
        self.len += len;
        while self.len >= 32 {
            self.out.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.len -= 32;
        }
    }

    #[inline(always)]
    fn code(&mut self, value: u32, k: u32) {
        let shifted = u64::from(value) + (1 << k);
        let width = shifted.ilog2();
        let (zeros, rest) = (width - k, shifted ^ (1 << width));
        if zeros + 1 + width <= 32 {
            self.bits((rest << 1 | 1) << zeros, zeros + 1 + width);
        } else {
            self.bits(1 << zeros, zeros + 1);
            self.bits(rest, width);
        }
    }

    /// Writes a list: its length, the `k` that suits it, and its numbers.
    #[inline]
    pub fn list(&mut self, values: &[u32]) {
        self.code(values.len() as u32, 0);
        if !values.is_empty() {
            let widths: usize =
                values.iter().map(|value| 32 - value.leading_zeros() as usize).sum();
            let k = (widths / values.len()).min(31) as u32;
            self.bits(k.into(), 5);
            values.iter().for_each(|&value| self.code(value, k));
        }
    }

    pub fn finish(self) {
        self.out.extend_from_slice(&self.pending.to_le_bytes()[..self.len.div_ceil(8) as usize]);
    }
}

/// Reads what a [`BitWriter`] wrote.
pub struct BitReader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next 57 bits at least, with zeros past the end.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.at / 8..];
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.at % 8)
    }

    #[inline(always)]
    fn code(&mut self, k: u32) -> u32 {
        let word = self.peek();
        let zeros = word.trailing_zeros();
        let width = zeros + k;
        self.at += zeros as usize + 1;
        let rest = if zeros + width < 57 { word >> (zeros + 1) } else { self.peek() };
        self.at += width as usize;
        ((rest & ((1 << width) - 1) | 1 << width) - (1 << k)) as u32
    }

    /// Replaces `values` with the next list.
    #[inline]
    pub fn list(&mut self, values: &mut Vec<u32>) {
        values.clear();
        let len = self.code(0);
        if len > 0 {
            let k = self.peek() as u32 & 31;
            self.at += 5;
            values.extend((0..len).map(|_| self.code(k)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_of_any_widths_come_back() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let usual = rng.u32(..32);
            let mut list = || -> Vec<u32> {
                let value = |_| match rng.u8(..8) {
                    0 => u32::MAX,
                    1 => 0,
                    _ => rng.u32(..) >> usual,
                };
                (0..usual % 11).map(value).collect()
            };
            let lists = [list(), list()];
            let mut bytes = Vec::new();
            let mut read = Vec::new();
            let mut writer = BitWriter::new(&mut bytes);
            lists.iter().for_each(|list| writer.list(list));
            writer.finish();
            let mut reader = BitReader::new(&bytes);
            for list in lists {
                reader.list(&mut read);
                assert_eq!(read, list);
            }
        }
    }
}
