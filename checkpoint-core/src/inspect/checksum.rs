//! Hashing saved bytes where they lie, leaving out what depends on the run.

use twox_hash::XxHash3_64;

use super::Error;
use super::schema::{Form, Schema};
use super::value::Value;
use crate::arena::Reader;
use crate::codec::Codec;
use crate::objects::roster::Stamp;
use crate::registry::links::Node;
use crate::view::{AnyColumn, AnyImage, Records, Tree, View};
use crate::{Checkpoint, RestoreError, Snapshot};

/// Continues the hash `seed` with `bytes`.
#[inline]
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, bytes)
}

pub fn of_snapshot<T: Checkpoint>(snapshot: &Snapshot<T>, state: &T) -> Result<u64, Error> {
    let schema = Schema::of(T::Codec::shape())?;
    if snapshot.is_empty() {
        return Err(RestoreError::Empty.into());
    }
    let (record, tail) = snapshot.arena.bytes().split_at(T::Codec::SIZE);
    let mut sum = Ok(of_tail(hash(0, record), schema, record, tail));
    snapshot.handles.visit(state, None, |collection, mark| {
        collection.view(mark, &mut |view| {
            sum = sum.clone().and_then(|seed| of_collection(seed, view));
        });
    })?;
    sum
}

fn of_tail(seed: u64, schema: &Schema, record: &[u8], tail: &[u8]) -> u64 {
    if !schema.unordered {
        return hash(seed, tail);
    }
    of_value(seed, Value::new(schema, schema.root, record, &mut Reader::new(tail)))
}

/// The entries of a hash map are hashed apart and added up, which no order can change.
fn of_value(seed: u64, value: Value<'_>) -> u64 {
    let seed = hash(seed, value.record);
    match value.ty.form {
        _ if value.ty.fixed => seed,
        Form::Text | Form::Opaque => hash(seed, value.tail),
        Form::List(item) if value.schema[item].fixed => hash(seed, value.tail),
        Form::Map { ordered: false, .. } => {
            let entries = value.entries().map(|(key, value)| of_value(of_value(0, key), value));
            hash(seed, &entries.fold(0, u64::wrapping_add).to_le_bytes())
        }
        _ => value.parts().fold(seed, of_value),
    }
}

fn of_collection(seed: u64, view: View<'_>) -> Result<u64, Error> {
    let stamps = view.stamps.used();
    let mut seed = of_slots(seed, stamps, |Stamp { generation, epoch }| {
        (generation.rotate_left(1) ^ u32::from(epoch != 0)).to_le_bytes()
    });
    if let Some(tree) = view.tree {
        seed = of_tree(seed, view, Tree { links: tree.links.slice(0..stamps.len()), ..tree });
    }
    // Added up, since a registry's columns are in the order in which this run met their types.
    let mut sum = 0u64;
    for (kind, column) in view.columns().enumerate() {
        let schema = view.schema(kind)?;
        let name = view.tree.map_or(0, |_| name_of(column));
        column.view(view.mark, &mut |image| {
            sum = sum.wrapping_add(of_rows(name, schema, image));
        });
    }
    Ok(hash(seed, &sum.to_le_bytes()))
}

fn name_of(column: &dyn AnyColumn) -> u64 {
    hash(0, Schema::or_empty(column.shape()).0.name.as_bytes())
}

fn of_tree(seed: u64, view: View<'_>, tree: Tree<'_>) -> u64 {
    let mut names = [(u32::MAX, 0); 64];
    let seed = of_slots(seed, tree.links, |node: Node| {
        let known = &mut names[node.kind as usize % 64];
        if known.0 != node.kind {
            let column = view.columns.column(node.kind as usize);
            *known = (node.kind, column.map_or(0, name_of));
        }
        let name = if node.occupied() { known.1 as u32 ^ u32::from(node.untracked) } else { 0 };
        bytemuck::cast::<_, [u8; 16]>([node.parent, node.next, node.row, name].map(u32::to_le))
    });
    hash(seed, tree.transforms.slice(0..tree.links.len()).bytes)
}

/// Hashes `N` bytes for each slot, a bufferful at a time.
#[inline]
fn of_slots<V: Checkpoint, const N: usize>(
    mut seed: u64,
    slots: Records<'_, V>,
    mut canonical: impl FnMut(V) -> [u8; N],
) -> u64 {
    let mut buffer = [0; 4096];
    for start in (0..slots.len()).step_by(buffer.len() / N) {
        let batch = slots.slice(start..slots.len().min(start + buffer.len() / N));
        for (bytes, slot) in buffer.as_chunks_mut().0.iter_mut().zip(batch.iter()) {
            *bytes = canonical(slot);
        }
        seed = hash(seed, &buffer[..batch.len() * N]);
    }
    seed
}

/// Zero if every row is vacant. How many vacant rows follow the last object depends on the run,
/// so the zeros at the end are left out.
fn of_rows(seed: u64, schema: &Schema, image: &dyn AnyImage) -> u64 {
    let records = without_trailing_zeros(image.records());
    let sum = if records.is_empty() { 0 } else { hash(seed, records) };
    let size = schema.root().size;
    let rows = if schema.root().fixed { 0 } else { image.rows() };
    let tails = (0..rows).map(|row| (row, image.tail(row))).filter(|(_, tail)| !tail.is_empty());
    let records = image.records();
    tails.fold(sum, |sum, (row, tail)| {
        let record = &records[row * size..][..size];
        sum.wrapping_add(of_tail(seed.wrapping_add(row as u64 + 1), schema, record, tail))
    })
}

fn without_trailing_zeros(mut bytes: &[u8]) -> &[u8] {
    while let Some((rest, _)) = bytes.split_last_chunk().filter(|(_, last)| **last == [0; 32]) {
        bytes = rest;
    }
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}
