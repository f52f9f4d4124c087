//! Lists of small numbers in few bits.

use alloc::vec::Vec;

/// Makes a number that is near zero, on either side, small.
#[inline(always)]
pub fn zigzag(value: u32) -> u32 {
    value << 1 ^ (value.cast_signed() >> 31).cast_unsigned()
}

#[inline(always)]
pub fn unzigzag(value: u32) -> u32 {
    value >> 1 ^ (value & 1).wrapping_neg()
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

    pub fn flag(&mut self, is_set: bool) {
        self.bits(is_set.into(), 1);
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

    pub fn flag(&mut self) -> bool {
        let is_set = self.peek() & 1 == 1;
        self.at += 1;
        is_set
    }

    /// The bytes after those that the writer wrote, once all of these have been read.
    pub fn finish(self) -> &'a [u8] {
        &self.bytes[self.at.div_ceil(8)..]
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
