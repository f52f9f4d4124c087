//! Hashing saved bytes where they lie, leaving out what depends on the run.

use super::{Dump, Error};
use crate::model::arena::Reader;
use crate::model::codec::Codec;
use crate::model::document;
use crate::model::table::{Column, NODE_BATCH, Objects, Owners, Role, Rows, TableReader, Tree};
use crate::tables::body::Body;
use crate::tables::cursor::Value;
use crate::tables::encode::{is_transform, schema_of};
use crate::tables::schema::{Form, Schema};
use crate::tables::wire::hash;
use crate::{Portable, RestoreError, Snapshot};

pub fn of_snapshot<T: Portable>(snapshot: &Snapshot<T>, state: &T) -> Result<u64, Error> {
    let schema = Schema::of(T::Codec::shape())?;
    if snapshot.is_empty() {
        return Err(RestoreError::Empty.into());
    }
    let seed = snapshot.with_bytes(|bytes| {
        let (record, tail) = bytes.split_at(T::Codec::SIZE);
        of_tail(hash(0, record), schema, record, tail)
    });
    let mut hasher =
        TableHasher { seed, columns: 0, refusal: None, has_pointers: schema.has_pointers() };
    snapshot.handles.visit(state, None, |collection, mark| {
        collection.lend(mark, &mut hasher);
        hasher.seed = hash(hasher.seed, &core::mem::take(&mut hasher.columns).to_le_bytes());
    })?;
    // The records of shared pointers hold addresses, and a dump has numbers in their place. It also leaves out
    // a registry's types that have no objects, so equal states go the same way here.
    if hasher.has_pointers {
        let dump = Dump::of_snapshot(snapshot, state)?;
        if dump.schemas.iter().any(|schema| schema.has_pointers()) {
            return Ok(of_body(&dump.body()));
        }
    }
    hasher.refusal.map_or(Ok(hasher.seed), Err)
}

fn of_body(body: &Body<'_>) -> u64 {
    let mut seed = of_value(0, body.root());
    for table in &body.tables {
        let links = table.hierarchy.unwrap_or_default().as_flattened().as_flattened();
        seed = [table.generations.as_flattened(), table.states, links].into_iter().fold(seed, hash);
        for column in &table.columns {
            seed = hash(
                seed ^ of_name(column.schema),
                column.slots.unwrap_or_default().as_flattened(),
            );
            if column.schema.unordered {
                seed = column.read_values().fold(seed, of_value);
            } else {
                seed = hash(seed, column.values);
            }
        }
    }
    seed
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
        Form::Document => hash(seed, &document::sorted(value.tail)),
        Form::List(item) if value.schema[item].fixed => hash(seed, value.tail),
        Form::Map { ordered: false, .. } => {
            let entries = value.entries().map(|(key, value)| of_value(of_value(0, key), value));
            hash(seed, &entries.fold(0, u64::wrapping_add).to_le_bytes())
        }
        _ => value.parts().fold(seed, of_value),
    }
}

/// Hashes one table. Peers on different releases compare checksums, so every step here is fixed,
/// down to the sizes of the batches.
struct TableHasher {
    /// The hash of all that has an order: what came before the table, its slots and its tree.
    seed: u64,
    /// The columns' hashes, added up so that their order does not matter.
    columns: u64,
    refusal: Option<Error>,
    has_pointers: bool,
}

impl TableReader for TableHasher {
    fn objects(&mut self, objects: Objects<'_>) {
        let mut words = [[0; 4]; 1024];
        for slots in objects.slots.chunks(words.len()) {
            for (word, &[generation, occupant]) in words.iter_mut().zip(slots) {
                let is_filled = u32::from(occupant != [0; 4]);
                *word = (u32::from_le_bytes(generation).rotate_left(1) ^ is_filled).to_le_bytes();
            }
            self.seed = hash(self.seed, words[..slots.len()].as_flattened());
        }
        if let Some(tree) = objects.tree {
            self.seed = of_tree(self.seed, objects, tree);
        }
    }

    fn column(&mut self, objects: Objects<'_>, column: Column<'_>) {
        match schema_of(objects, column) {
            Ok(schema) if is_transform(objects, column) => {
                let records = &column.rows.records[..objects.slots.len() * schema.root().size];
                self.seed = hash(self.seed, records);
            }
            Ok(schema) => {
                self.has_pointers |= schema.has_pointers();
                self.columns = self.columns.wrapping_add(of_column(schema, column));
            }
            Err(refusal) => _ = self.refusal.get_or_insert(refusal),
        }
    }
}

/// The number of a kind depends on the run, so its name stands for it.
fn of_tree(mut seed: u64, objects: Objects<'_>, tree: &dyn Tree) -> u64 {
    let mut names = [(0, 0); 64];
    let mut records = [[0u32; 4]; NODE_BATCH];
    objects.for_each_batch(|_, nodes| {
        for (record, node) in records.iter_mut().zip(nodes) {
            let known = &mut names[node.kind as usize % 64];
            if known.0 != node.kind {
                *known = (node.kind, of_kind(tree, node.kind));
            }
            let name = known.1 ^ u32::from(node.is_untracked);
            *record = [node.parent, node.next, node.row, name].map(u32::to_le);
        }
        seed = hash(seed, bytemuck::cast_slice(&records[..nodes.len()]));
    });
    seed
}

#[cold]
fn of_kind(tree: &dyn Tree, kind: u32) -> u32 {
    if kind == 0 { 0 } else { of_name(&Schema::or_empty(tree.shape(kind)).0) as u32 }
}

fn of_name(schema: &Schema) -> u64 {
    hash(0, schema.name.as_bytes())
}

/// Zero if it has no object.
fn of_column(schema: &Schema, column: Column<'_>) -> u64 {
    match (column.role, column.owners) {
        // A pool's type is part of the state's own, and may have any name.
        (Role::Kind, Owners::All) => of_rows(0, schema, column.rows),
        (_, Owners::All | Owners::OfKind(_)) => of_rows(of_name(schema), schema, column.rows),
        (_, Owners::Listed(slots)) if slots.as_slots().is_empty() => 0,
        (_, Owners::Listed(slots)) => {
            let seed = hash(of_name(schema), slots.as_slots().as_flattened());
            seed.wrapping_add(of_rows(seed, schema, column.rows))
        }
    }
}

/// How many empty rows follow the last object depends on the run, so the zeros at the end are left out.
fn of_rows(seed: u64, schema: &Schema, rows: Rows<'_>) -> u64 {
    let records = without_trailing_zeros(rows.records);
    let mut sum = if records.is_empty() { 0 } else { hash(seed, records) };
    if schema.root().fixed {
        return sum;
    }
    let size = schema.root().size;
    for (row, extra) in rows.extras.iter().enumerate() {
        if !extra.tail.is_empty() {
            let seed = seed.wrapping_add(row as u64 + 1);
            let record = &rows.records[row * size..][..size];
            sum = sum.wrapping_add(of_tail(seed, schema, record, &extra.tail));
        }
    }
    sum
}

fn without_trailing_zeros(mut bytes: &[u8]) -> &[u8] {
    while let Some((rest, _)) = bytes.split_last_chunk().filter(|(_, last)| **last == [0; 32]) {
        bytes = rest;
    }
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}
