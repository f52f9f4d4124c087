//! Copies and compares records whose size is known only at run time.
//!
//! A call to `memcpy` costs more than a short record. So one of up to 128 bytes is taken as a few
//! pieces of a constant size, of which the last may overlap the one before. [`by_size`] picks those
//! once for a whole loop. The loop is then compiled for each way, and for no type of the game's.

/// A way to work on records of some sizes. Both arguments have the same length.
pub trait RecordOps: Copy {
    fn copy(self, to: &mut [u8], from: &[u8]);
    fn swap(self, a: &mut [u8], b: &mut [u8]);
    fn same(self, a: &[u8], b: &[u8]) -> bool;
}

/// Evaluates `$work` with `$ops` as the [`RecordOps`] for records of `$size` bytes.
macro_rules! by_size {
    ($size:expr, |$ops:ident| $work:expr) => {
        by_size!($size, $ops, $work;
            1..=2 => 1 2, 3..=4 => 2 2, 5..=8 => 4 2, 9..=16 => 8 2, 17..=32 => 16 2, 33..=48 => 16 3,
            49..=64 => 16 4, 65..=80 => 16 5, 81..=96 => 16 6, 97..=128 => 32 4)
    };
    ($size:expr, $ops:ident, $work:expr; $($sizes:pat => $width:literal $count:literal),*) => {
        match $size {
            $($sizes => {
                let $ops = $crate::model::records::InPieces::<$width, $count>;
                $work
            })*
            _ => {
                let $ops = $crate::model::records::InOnePiece;
                $work
            }
        }
    };
}
pub(crate) use by_size;

#[derive(Clone, Copy)]
pub struct InPieces<const WIDTH: usize, const COUNT: usize>;

impl<const WIDTH: usize, const COUNT: usize> InPieces<WIDTH, COUNT> {
    /// The length of all the pieces but the last.
    const HEAD: usize = WIDTH * (COUNT - 1);
}

impl<const WIDTH: usize, const COUNT: usize> RecordOps for InPieces<WIDTH, COUNT> {
    #[inline(always)]
    fn copy(self, to: &mut [u8], from: &[u8]) {
        let last = to.len() - WIDTH;
        to[..Self::HEAD].copy_from_slice(&from[..Self::HEAD]);
        to[last..].copy_from_slice(&from[last..][..WIDTH]);
    }

    #[inline(always)]
    fn swap(self, a: &mut [u8], b: &mut [u8]) {
        let last = a.len() - WIDTH;
        let (mut last_of_a, mut last_of_b) = ([0; WIDTH], [0; WIDTH]);
        last_of_a.copy_from_slice(&a[last..]);
        last_of_b.copy_from_slice(&b[last..][..WIDTH]);
        a[..Self::HEAD].swap_with_slice(&mut b[..Self::HEAD]);
        a[last..].copy_from_slice(&last_of_b);
        b[last..][..WIDTH].copy_from_slice(&last_of_a);
    }

    #[inline(always)]
    fn same(self, a: &[u8], b: &[u8]) -> bool {
        let last = a.len() - WIDTH;
        let head = difference(&a[..Self::HEAD], &b[..Self::HEAD]);
        head | difference(&a[last..][..WIDTH], &b[last..][..WIDTH]) == 0
    }
}

#[derive(Clone, Copy)]
pub struct InOnePiece;

impl RecordOps for InOnePiece {
    #[inline(always)]
    fn copy(self, to: &mut [u8], from: &[u8]) {
        to.copy_from_slice(from);
    }

    #[inline(always)]
    fn swap(self, a: &mut [u8], b: &mut [u8]) {
        a.swap_with_slice(b);
    }

    #[inline(always)]
    fn same(self, a: &[u8], b: &[u8]) -> bool {
        crate::model::arena::same_slice(a, b)
    }
}

/// Zero if two records of one constant size are equal. One that was just packed stays in registers.
#[inline(always)]
pub fn difference(a: &[u8], b: &[u8]) -> u64 {
    #[inline(always)]
    fn lanes<const N: usize>([a, b]: &mut [&[u8]; 2], read: fn([u8; N]) -> u64) -> u64 {
        let (a_lanes, a_rest) = a.as_chunks();
        let (b_lanes, b_rest) = b.as_chunks();
        *a = a_rest;
        *b = b_rest;
        a_lanes.iter().zip(b_lanes).fold(0, |bits, (&a, &b)| bits | read(a) ^ read(b))
    }
    let rest = &mut [a, b];
    lanes(rest, u64::from_ne_bytes)
        | lanes(rest, |lane| u32::from_ne_bytes(lane).into())
        | lanes(rest, |[byte]| byte.into())
}

/// How many bytes at the start of two slices are equal.
#[inline(always)]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    const BLOCK: usize = 256;
    let word = |bytes: &[u8], at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let mut at = 0;
    while let (Some(first), Some(second)) = (word(a, at), word(b, at)) {
        if first != second {
            return at + (first ^ second).trailing_zeros() as usize / 8;
        }
        at += 8;
        // After a long run, more are likely.
        if at == BLOCK / 2 {
            let blocks = a[at..].chunks_exact(BLOCK).zip(b[at..].chunks_exact(BLOCK));
            at += BLOCK * blocks.take_while(|(a, b)| a == b).count();
        }
    }
    at + a[at..].iter().zip(&b[at..]).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn every_byte_of_every_size_counts() {
        for len in 0..140u8 {
            let (first, second) =
                (Vec::from_iter(0..len), Vec::from_iter((0..len).map(|byte| !byte)));
            let (mut a, mut b) = (first.clone(), second.clone());
            let same = |a: &[u8], b: &[u8]| by_size!(len, |ops| ops.same(a, b));
            by_size!(len, |ops| ops.swap(&mut a, &mut b));
            assert_eq!((&a, &b), (&second, &first));
            by_size!(len, |ops| ops.copy(&mut a, &b));
            assert!(a == first && same(&a, &b));
            for index in 0..a.len() {
                a[index] ^= 1;
                assert!(!same(&a, &b), "byte {index} of {len}");
                a[index] ^= 1;
            }
        }
    }
}
