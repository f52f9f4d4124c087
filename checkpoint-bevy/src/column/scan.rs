//! The loops that go through every value of a column.

use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Codec, Mark, Saved, Store, Writer};

use super::present::Present;
use super::strategy::Strategy;
use super::world_values::{Run, WorldValues};
use crate::common::lists::{NONE, ones};

/// Whether `value` is not as it was saved, as far as bytes or `==` can tell.
#[inline(always)]
pub(super) fn differs<C, S: Strategy<C>>(
    saved: &Saved<C, Present<C, S>>,
    value: &C,
    scratch: &mut Writer,
) -> bool {
    match S::EQ {
        Some(eq) => saved.codec().is_none_or(|codec| !eq(&codec.0, value)),
        None => saved.bytes_differ(value, scratch),
    }
}

/// Passes to `visit` the entity and cell of each tracked value that is not as at `mark`, or if
/// `all` of every one, and whether it differs.
#[inline(always)]
pub(super) fn for_each_differing<C: Component, S: Strategy<C>>(
    store: &Store<C, Present<C, S>>,
    mark: Option<Mark>,
    live: &WorldValues<C>,
    all: bool,
    mut visit: impl FnMut(Entity, u32, bool),
) {
    let (saved, scratch) = (store.saved_rows(mark), &mut Writer::default());
    live.for_each_run(|run| {
        let chunks = run.cells.chunks(64).zip(run.values.chunks(64));
        for ((cells, values), entities) in chunks.zip(run.entities.chunks(64)) {
            let differing = differing(saved, cells, values, scratch);
            for at in ones(if all { u64::MAX >> (64 - cells.len()) } else { differing }) {
                if cells[at] != NONE {
                    visit(entities[at], cells[at], differing >> at & 1 == 1);
                }
            }
        }
    });
}

/// Gives a bit for each of 1 to 64 values that is not as saved in its cell. For plain values no
/// branch in the loop depends on a record, so their cache misses overlap.
#[inline(never)]
fn differing<'a, C: 'a, S: Strategy<C>>(
    saved: impl Fn(usize) -> Option<Saved<'a, C, Present<C, S>>>,
    cells: &[u32],
    values: &[C],
    scratch: &mut Writer,
) -> u64 {
    let bits = cells.iter().zip(values).fold(0, |bits, (&cell, value)| {
        let differs = match saved(cell as usize) {
            Some(saved) => differs(&saved, value, scratch),
            None => {
                std::hint::cold_path();
                cell != NONE
            }
        };
        2 * bits + u64::from(differs)
    });
    (bits << (64 - cells.len())).reverse_bits()
}

/// Packs each tracked value of `run` into its record.
#[inline(never)]
pub(super) fn pack<C, S: Strategy<C>>(run: &Run<C>, records: &mut [u8]) {
    let size = Present::<C, S>::SIZE;
    for (&cell, value) in run.cells.iter().zip(run.values) {
        // Saturating keeps `NONE` beyond the records.
        let start = (cell as usize).saturating_mul(size);
        if let Some(record) = records.get_mut(start..start.saturating_add(size)) {
            Present::<C, S>::pack(value, record);
        }
    }
}
