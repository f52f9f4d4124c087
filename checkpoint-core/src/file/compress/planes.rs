//! Rearranging records so that LZ4 has less to look at, and finds more.
//!
//! A *plane* is one byte of every record. In a game most planes are constant: the high bytes of small
//! numbers, a scale that nobody changes. Only the others are written, one after another:
//!
//! ```text
//! records   7 0 a     first record   varies   planes
//!           7 1 b     7 0 a          0 1 1    0 1 1  a b c
//!           7 1 c
//! ```
//!
//! A float has noise in all of its planes. But a level is laid out in patterns, so the step from one
//! record's float to the next often repeats. An aligned *word* whose first three planes vary is therefore
//! written as those steps, in place of its four planes.

use alloc::vec::Vec;

use crate::tables::wire::{Input, Put};

/// What a plane is written as.
const CONSTANT: u8 = 0;
const BYTES: u8 = 1;
/// The three planes after this one count as constant.
const STEPS: u8 = 2;

/// Whether enough bytes of `records` are as in the record before for [`split`] to pay.
pub fn are_alike(records: &[u8], size: usize) -> bool {
    let sample = &records[..records.len().min((8 * size).max(1024))];
    let repeats: u32 = sample.iter().zip(&sample[size..]).map(|(a, b)| u32::from(a == b)).sum();
    2 * repeats as usize >= sample.len() - size
}

/// Appends the planes of `records` to `out`.
pub fn split(records: &[u8], size: usize, out: &mut Vec<u8>) {
    let mut sorts = find_varying(records, size);
    for word in sorts.as_chunks_mut().0 {
        if let [BYTES, BYTES, BYTES, _] = word {
            *word = [STEPS, CONSTANT, CONSTANT, CONSTANT];
        }
    }
    out.put(&records[..size]);
    out.put(&sorts);
    for (plane, sort) in sorts.into_iter().enumerate() {
        let each = records.chunks_exact(size);
        match sort {
            BYTES if size == 1 => out.put(records),
            BYTES => out.extend(each.map(|record| record[plane])),
            STEPS => {
                let start = out.len();
                out.resize(start + 4 * each.len(), 0);
                let mut before = 0;
                for (step, record) in out[start..].as_chunks_mut().0.iter_mut().zip(each) {
                    let word =
                        u32::from_le_bytes(bytemuck::pod_read_unaligned(&record[plane..plane + 4]));
                    *step = word.wrapping_sub(core::mem::replace(&mut before, word)).to_le_bytes();
                }
            }
            _ => {}
        }
    }
}

/// For each plane, [`CONSTANT`] or [`BYTES`].
fn find_varying(records: &[u8], size: usize) -> Vec<u8> {
    // Several records at a time, so that small ones are compared with vector instructions too.
    let first = records[..size].repeat((256 / size).max(1));
    let mut differences = alloc::vec![0; first.len()];
    for several in records.chunks(first.len()) {
        for ((difference, byte), first) in differences.iter_mut().zip(several).zip(&first) {
            *difference |= byte ^ first;
        }
    }
    (0..size)
        .map(|plane| u8::from(differences[plane..].iter().step_by(size).any(|&bits| bits != 0)))
        .collect()
}

/// Undoes [`split`], and appends `len` bytes of records to `out`. `None` if `planes` do not make that many.
pub fn join(planes: &[u8], size: usize, len: usize, out: &mut Vec<u8>) -> Option<()> {
    let mut input = Input(planes);
    let start = out.len();
    out.put(input.take(size)?);
    while out.len() - start < len {
        let done = out.len() - start;
        out.extend_from_within(start..start + done.min(len - done));
    }
    let count = len / size;
    for (plane, &sort) in input.take(size)?.iter().enumerate() {
        let records = &mut out[start..];
        match sort {
            CONSTANT => {}
            BYTES if size == 1 => records.copy_from_slice(input.take(count)?),
            BYTES => records
                .chunks_exact_mut(size)
                .zip(input.take(count)?)
                .for_each(|(record, &byte)| record[plane] = byte),
            STEPS if plane + 4 <= size => {
                let mut word = 0u32;
                for (record, &step) in
                    records.chunks_exact_mut(size).zip(input.take(4 * count)?.as_chunks().0)
                {
                    word = word.wrapping_add(u32::from_le_bytes(step));
                    record[plane..plane + 4].copy_from_slice(&word.to_le_bytes());
                }
            }
            _ => return None,
        }
    }
    input.0.is_empty().then_some(())
}

/// Replaces the `u32` that each record starts with by the step to it from the one before.
pub fn to_steps(records: &mut [u8], size: usize, mut before: u32) {
    for word in records.chunks_exact_mut(size).filter_map(<[u8]>::first_chunk_mut) {
        let number = u32::from_le_bytes(*word);
        *word = number.wrapping_sub(before).to_le_bytes();
        before = number;
    }
}

/// Undoes [`to_steps`].
pub fn from_steps(records: &mut [u8], size: usize, mut number: u32) {
    for word in records.chunks_exact_mut(size).filter_map(<[u8]>::first_chunk_mut) {
        number = number.wrapping_add(u32::from_le_bytes(*word));
        *word = number.to_le_bytes();
    }
}
