//! The targets of shared pointers, as one more table.
//!
//! In memory a pointer's record has an address, which differs from run to run. Here the targets are numbered in
//! the order in which they are met, and each pointer becomes the id of an object in the table.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;

use super::body::{Body, LISTS_SLOTS, state};
use super::cursor::Value;
use super::schema::{Error, Form, Schema};
use super::wire::{Blocks, Put};
use crate::model::arena::Reader;
use crate::model::graph::{DEAD, Graph, numbered, read_id};
use crate::model::shape as native;

/// The table's path, which no field can have.
pub const PATH: &str = "@shared";
/// The id of a `Weak` whose target is alive, but has no saved strong pointer.
pub const OUTSIDE: u64 = numbered(u32::MAX);

/// A pointer, and where its record is.
#[derive(Clone, Copy)]
struct Found {
    /// The number of the target that it is in, or zero for the body.
    holder: usize,
    at: usize,
    id: u64,
    is_strong: bool,
}

/// Numbers the pointers in the body that starts at `start` and ends `out`, and appends the table of their targets.
pub fn append_targets(
    out: &mut Vec<u8>,
    start: usize,
    schemas: &mut Vec<Arc<Schema>>,
    graph: &Graph,
) -> Result<(), Error> {
    let mut found = Vec::new();
    let body = Body::parse(Blocks::new(&out[start..], &[]), schemas.iter().map(|schema| &**schema));
    let body = body.expect("it has just been written");
    find(body.root(), (0, out), &mut found);
    for column in body.tables.iter().flat_map(|table| &table.columns) {
        let mut values = Reader::new(column.values);
        while column.schema.has_pointers() && !values.rest().is_empty() {
            find(Value::read(column.schema, column.schema.root, &mut values), (0, out), &mut found);
        }
    }

    let mut numbers = HashMap::<_, _>::from([(DEAD, DEAD)]);
    let mut targets = Vec::new();
    let mut next = 0;
    while let Some(&Found { id, is_strong, .. }) = found.get(next) {
        next += 1;
        if is_strong && numbers.try_insert(id, numbered(targets.len() as u32 + 1)).is_ok() {
            let target = graph.get(id).expect("a save has each target of its strong pointers");
            let schema = Schema::of(target.shape())?;
            let mut bytes = Vec::new();
            target.with_bytes(&mut |saved| bytes.clone_from(saved));
            find(Value::root(schema, &bytes), (targets.len() + 1, &bytes), &mut found);
            targets.push((schema, bytes));
        }
    }
    for Found { holder, at, id, .. } in found {
        let bytes = if holder == 0 { &mut *out } else { &mut targets[holder - 1].1 };
        bytes[at..at + 8].copy_from_slice(&numbers.get(&id).unwrap_or(&OUTSIDE).to_le_bytes());
    }
    put_table(&targets, out, schemas);
    Ok(())
}

/// Lists the pointers in `value`, which lies in the `holder`'s bytes, in an order that equal values share.
fn find(value: Value<'_>, holder: (usize, &[u8]), found: &mut Vec<Found>) {
    match (value.ty.shape.map(|shape| shape.form), &value.ty.form) {
        (Some(native::Form::Pointer(pointee)), _) => {
            let at = value.record.as_ptr().addr() - holder.1.as_ptr().addr();
            found.push(Found {
                holder: holder.0,
                at,
                id: read_id(value.record),
                is_strong: pointee.is_some(),
            });
        }
        _ if !value.ty.has_pointers => {}
        (_, Form::Map { ordered: false, .. }) => {
            let mut entries: Vec<_> = value.entries().collect();
            entries.sort_unstable_by_key(|(key, _)| (key.record, key.tail));
            entries.into_iter().flat_map(<[_; 2]>::from).for_each(|part| find(part, holder, found));
        }
        _ => value.parts().for_each(|part| find(part, holder, found)),
    }
}

/// Slot 0 is vacant, and each type of target is a kind.
fn put_table(
    targets: &[(&Arc<Schema>, Vec<u8>)],
    out: &mut Vec<u8>,
    schemas: &mut Vec<Arc<Schema>>,
) {
    out.put_block(PATH.as_bytes());
    out.put_block(&1u32.to_le_bytes().repeat(targets.len() + 1));
    let mut states = vec![state::TRACKED; targets.len() + 1];
    states[0] = state::VACANT;
    out.put_block(&states);
    out.put_block(&[]);

    // The compiler may make several copies of one type's shape, so it goes by the name.
    let name = |schema: &Schema| schema.shape.map(|shape| (shape.name)());
    let mut kinds: Vec<(&Arc<Schema>, Vec<u8>, Vec<u8>)> = Vec::new();
    for ((schema, bytes), slot) in targets.iter().zip(1u32..) {
        let (_, slots, values) = match kinds.iter().position(|kind| name(kind.0) == name(schema)) {
            Some(known) => &mut kinds[known],
            None => kinds.push_mut((schema, Vec::new(), Vec::new())),
        };
        slots.put(&slot.to_le_bytes());
        values.put(bytes);
    }
    out.block(|out| {
        for (schema, mut slots, values) in kinds {
            slots.push(LISTS_SLOTS);
            out.put_block(&slots);
            out.put_block(&values);
            schemas.push(Arc::clone(schema));
        }
    });
}
