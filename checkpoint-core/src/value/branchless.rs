//! Saving small enums without a branch.
//!
//! Which variant the next object has is as good as random, and one missed branch costs more than
//! copying a whole record. So every variant is worked on every time. Those that are not there are
//! read from a filler, and their results are masked out or put in a bin.

use core::hint::{black_box, select_unpredictable};

use super::{Codec, put, whole};
use crate::model::arena::Reader;

/// The most bytes that one variant may have.
const LIMIT: usize = 16;

/// A valid record of every inert type.
const FILLER: [u8; LIMIT] = [1; LIMIT];

/// Whether to go without branches, for variants of up to `bytes`. A debug build would only lose.
pub const fn suits(inert: bool, bytes: usize) -> bool {
    inert && bytes <= LIMIT && !cfg!(debug_assertions)
}

/// The bytes that `pack` writes if its variant is `present`, and else zeros.
#[inline(always)]
pub fn payload(present: bool, pack: impl FnOnce(&mut [u8])) -> u128 {
    let mut bytes = [0; LIMIT];
    pack(&mut bytes);
    u128::from_le_bytes(bytes) & u128::from(present).wrapping_neg()
}

/// Writes a one-byte tag and its payload.
#[inline(always)]
pub fn put_payload(tag: u32, payload: u128, record: &mut [u8]) {
    let (head, rest) = record.split_at_mut(1);
    head[0] = tag as u8;
    rest.copy_from_slice(&payload.to_le_bytes()[..rest.len()]);
}

/// Packs a field of a variant, or the filler if that variant is not there.
#[inline(always)]
pub fn put_either<'a, T, C: Codec<T>>(field: Option<&T>, record: &'a mut [u8]) -> &'a mut [u8] {
    let filler = whole(Reader::new(&FILLER).rebuild(&C::default()));
    // Unless the choice is hidden, the compiler reads through it with a branch.
    put::<T, C>(black_box(field.unwrap_or(&filler)), record)
}

/// Where the variants that are not there are put.
pub struct Bin<'a, T>(&'a mut T);

impl<T> Bin<'_, T> {
    /// Passes a bin to `fill`. `build` makes any value.
    #[inline(always)]
    pub fn with(build: impl FnOnce(&mut Reader<'_>) -> Option<T>, fill: impl FnOnce(Bin<'_, T>)) {
        // Unless the bin is hidden, the compiler turns the stores back into branches.
        fill(Bin(black_box(&mut whole(build(&mut Reader::new(&FILLER))))));
    }

    /// Sets `value` to what `build` makes of `record`, if `present`.
    /// With `ANY`, `build` takes any bytes, so the other variants' too.
    #[inline(always)]
    pub fn assign<const ANY: bool>(
        &mut self,
        present: bool,
        value: &mut T,
        record: &[u8],
        build: impl FnOnce(&mut Reader<'_>) -> Option<T>,
    ) {
        let record = select_unpredictable(ANY | present, record, &FILLER[..record.len()]);
        *select_unpredictable(present, value, self.0) = whole(build(&mut Reader::new(record)));
    }
}
