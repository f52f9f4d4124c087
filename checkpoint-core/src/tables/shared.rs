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
use crate::model::graph::{DEAD, Graph, numbered, read_id};
use crate::model::shape as native;

/// The table's path, which no field can have.
pub const PATH: &str = "@shared";

/// A pointer, and where its record is.
#[derive(Clone, Copy)]
struct Found {
    /// The number of the target that it is in, or zero for the body.
    holder: usize,
    at: usize,
    id: u64,
    is_strong: bool,
}

#[derive(Default)]
struct Pointers {
    in_order: Vec<Found>,
    /// Those in the keys of hash maps, which may differ in nothing else. They wait until the others have numbers.
    in_keys: Vec<Found>,
}

impl Pointers {
    fn get(&mut self, index: usize) -> Option<&Found> {
        if index == self.in_order.len() {
            self.in_order.append(&mut self.in_keys);
        }
        self.in_order.get(index)
    }
}

/// Numbers the pointers in the body that starts at `start` and ends `out`, and appends the table of their targets.
///
/// A `Weak` to anything else gets the id `outside`. Whether that is alive can depend on the snapshots that exist.
pub fn append_targets(
    out: &mut Vec<u8>,
    start: usize,
    schemas: &mut Vec<Arc<Schema>>,
    graph: &Graph,
    outside: u64,
) -> Result<(), Error> {
    let mut found = Pointers::default();
    let body = Body::parse(Blocks::new(&out[start..], &[]), schemas.iter().map(|schema| &**schema));
    let body = body.expect("it has just been written");
    find(body.root(), (0, out), &mut found);
    let columns = body.tables.iter().flat_map(|table| &table.columns);
    for column in columns.filter(|column| column.schema.has_pointers()) {
        for value in column.read_values() {
            find(value, (0, out), &mut found);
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
    for Found { holder, at, id, .. } in found.in_order {
        let bytes = if holder == 0 { &mut *out } else { &mut targets[holder - 1].1 };
        bytes[at..at + 8].copy_from_slice(&numbers.get(&id).unwrap_or(&outside).to_le_bytes());
    }
    put_table(&targets, out, schemas);
    Ok(())
}

/// Lists the pointers in `value`, which lies in the `holder`'s bytes, in an order that equal values share.
fn find(value: Value<'_>, holder: (usize, &[u8]), found: &mut Pointers) {
    match (value.ty.shape.map(|shape| shape.form), &value.ty.form) {
        (Some(native::Form::Pointer(pointee)), _) => {
            let at = value.record.as_ptr().addr() - holder.1.as_ptr().addr();
            found.in_order.push(Found {
                holder: holder.0,
                at,
                id: read_id(value.record),
                is_strong: pointee.is_some(),
            });
        }
        _ if !value.ty.has_pointers => {}
        (_, Form::Map { ordered: false, .. }) => {
            let mut entries: Vec<_> = value.entries().collect();
            entries.sort_by_cached_key(|&(key, _)| without_pointers(key));
            let start = found.in_order.len();
            for (key, value) in &entries {
                find(*key, holder, found);
                find(*value, holder, found);
            }
            if entries.first().is_some_and(|(key, _)| key.ty.has_pointers) {
                found.in_keys.extend(found.in_order.drain(start..));
            }
        }
        _ => value.parts().for_each(|part| find(part, holder, found)),
    }
}

/// The bytes of a key, with zeros in place of any addresses.
fn without_pointers(key: Value<'_>) -> Vec<u8> {
    let mut bytes = [key.record, key.tail].concat();
    let mut found = Pointers::default();
    find(key, (0, key.record), &mut found);
    for Found { at, .. } in found.in_order.into_iter().chain(found.in_keys) {
        bytes[at..at + 8].fill(0);
    }
    bytes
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
