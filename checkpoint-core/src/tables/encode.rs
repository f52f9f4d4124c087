//! Writes a lent table in the layout of [`body`](super::body).

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::body::{IS_COMPONENT, LISTS_SLOTS, implied_tag, run_len, state};
use super::schema::{Error, Schema};
use super::wire::{Put, close_block, open_block};
use crate::Transform;
use crate::model::table::{Column, Objects, Owners, Role, TableReader, Word, number};

pub struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    /// How much is going to be appended afterwards. Leaving room for it saves moving all the rest.
    spare: usize,
    states: Vec<u8>,
    /// For each kind in a tree, the slot of the object in each row.
    slots_by_kind: Vec<Vec<Word>>,
    open: OpenBlock,
    written: Vec<WrittenColumn>,
    refusal: Option<Error>,
}

/// The block that is being written, and where its contents start.
#[derive(Clone, Copy)]
enum OpenBlock {
    Nothing,
    Tree(usize),
    Columns(usize),
}

struct WrittenColumn {
    schema: &'static Arc<Schema>,
    role: Role,
    /// For a kind in a tree, the slot of the object in its last row.
    last_slot: usize,
    bytes: Range<usize>,
}

impl<'a> Encoder<'a> {
    pub fn new(out: &'a mut Vec<u8>, spare: usize) -> Self {
        Self {
            out,
            spare,
            states: Vec::new(),
            slots_by_kind: Vec::new(),
            open: OpenBlock::Nothing,
            written: Vec::new(),
            refusal: None,
        }
    }

    /// Ends the table, and adds the schemas of its columns to `schemas`.
    pub fn finish(mut self, schemas: &mut Vec<Arc<Schema>>) -> Result<(), Error> {
        let start = self.open_columns();
        // Equal states must give equal bytes, in whichever order their runs met the types.
        self.written.sort_by_key(|column| (column.role, column.last_slot, &column.schema.name));
        if !self.written.is_sorted_by_key(|column| column.bytes.start) {
            let columns = self.out.split_off(start);
            for WrittenColumn { bytes, .. } in &self.written {
                self.out.put(&columns[bytes.start - start..bytes.end - start]);
            }
        }
        close_block(self.out, start);
        schemas.extend(self.written.iter().map(|column| Arc::clone(column.schema)));
        self.refusal.map_or(Ok(()), Err)
    }

    fn open_columns(&mut self) -> usize {
        match self.open {
            OpenBlock::Columns(start) => return start,
            OpenBlock::Tree(start) => close_block(self.out, start),
            OpenBlock::Nothing => panic!("a collection lends its objects first"),
        }
        let start = open_block(self.out);
        self.open = OpenBlock::Columns(start);
        start
    }

    /// Notes each object's state and row, and returns each slot's parent, first child and next sibling.
    fn read_tree(&mut self, objects: Objects<'_>) -> Vec<[u32; 3]> {
        let mut links = vec![[0; 3]; self.states.len()];
        self.states[0] = state::VACANT;
        objects.for_each_batch(|first, nodes| {
            for (node, slot) in nodes.iter().zip(first..) {
                if self.states[slot] == state::VACANT {
                    continue;
                }
                if node.is_exempt {
                    self.states[slot] =
                        if node.is_untracked { state::UNTRACKED } else { state::EXEMPT };
                }
                let slots = grown_to_include(&mut self.slots_by_kind, node.kind);
                *grown_to_include(slots, node.row) = (slot as u32).to_le_bytes();
                links[slot][0] = node.parent;
                links[slot][2] = node.next;
                // Every child but the first is also some child's next, and so cancels out.
                links[node.parent as usize][1] ^= slot as u32 ^ node.next;
            }
        });
        links
    }
}

#[inline]
fn grown_to_include<V: Default>(list: &mut Vec<V>, index: u32) -> &mut V {
    let index = index as usize;
    while index >= list.len() {
        list.push(V::default());
    }
    &mut list[index]
}

/// Appends each object's slot and its parent's: parents first, and siblings in their order.
fn put_hierarchy(links: &[[u32; 3]], out: &mut Vec<u8>) {
    // The siblings to go on with, on the way back up the tree.
    let mut pending = Vec::new();
    let [_, mut slot, _] = links[0];
    while slot != 0 {
        let [parent, first_child, next] = links[slot as usize];
        out.put([slot.to_le_bytes(), parent.to_le_bytes()].as_flattened());
        slot = match (first_child, next) {
            (0, 0) => pending.pop().unwrap_or(0),
            (0, only) | (only, 0) => only,
            _ => {
                pending.push(next);
                first_child
            }
        };
    }
}

impl TableReader for Encoder<'_> {
    fn objects(&mut self, objects: Objects<'_>) {
        let bytes_per_slot = if objects.tree.is_some() { 13 } else { 5 };
        self.out.reserve(objects.slots.len() * bytes_per_slot + self.spare);
        let generations: Vec<Word> = objects.slots.iter().map(|slot| slot[0]).collect();
        self.out.put_block(generations.as_flattened());
        let state_of =
            |slot: &[Word; 2]| if slot[1] == [0; 4] { state::VACANT } else { state::TRACKED };
        self.states = objects.slots.iter().map(state_of).collect();
        let links = objects.tree.map(|_| self.read_tree(objects));
        self.out.put_block(&self.states);
        self.open = OpenBlock::Tree(open_block(self.out));
        if let Some(links) = links {
            self.out.block(|out| put_hierarchy(&links, out));
        }
    }

    fn column(&mut self, objects: Objects<'_>, column: Column<'_>) {
        let schema = match schema_of(objects, column) {
            Ok(schema) => schema,
            Err(refusal) => {
                self.refusal.get_or_insert(refusal);
                return;
            }
        };
        if is_transform(objects, column) {
            assert!(matches!(self.open, OpenBlock::Tree(_)), "a tree lends its transforms first");
            self.out.reserve(self.states.len() * schema.root().size + self.spare);
            return self.out.block(|out| put_values(schema, &self.states, column, out));
        }

        self.open_columns();
        let (slots, last_slot) = match column.owners {
            Owners::All => (None, 0),
            Owners::Listed(slots) => (Some(slots.as_slots()), 0),
            Owners::OfKind(kind) => {
                match self.slots_by_kind.get(kind as usize).map(Vec::as_slice) {
                    Some(slots @ &[.., last]) => (Some(slots), number(last)),
                    _ => return,
                }
            }
        };
        let listed_states: Option<Vec<u8>> =
            slots.map(|slots| slots.iter().map(|&slot| self.states[number(slot)]).collect());
        let states = listed_states.as_deref().unwrap_or(&self.states);
        let mut tag = if slots.is_some() { LISTS_SLOTS } else { 0 };
        if column.role == Role::Component {
            tag |= IS_COMPONENT;
        }

        let slots = slots.unwrap_or_default().as_flattened();
        let start = self.out.len();
        self.out.reserve(slots.len() + states.len() * schema.root().size + self.spare);
        self.out.block(|out| {
            out.put(slots);
            if tag != implied_tag(objects.tree.is_some()) {
                out.push(tag);
            }
        });
        self.out.block(|out| put_values(schema, states, column, out));
        let bytes = start..self.out.len();
        self.written.push(WrittenColumn { schema, role: column.role, last_slot, bytes });
    }
}

/// The schema of a column. A kind in a tree needs bytes only if an object of it is tracked.
pub fn schema_of(objects: Objects<'_>, column: Column<'_>) -> Result<&'static Arc<Schema>, Error> {
    let (schema, refusal) = Schema::or_empty(column.rows.shape);
    let Some(refusal) = refusal else { return Ok(schema) };
    let Owners::OfKind(kind) = column.owners else { return Err(refusal.clone()) };
    let mut is_needed = false;
    objects.for_each_batch(|_, nodes| {
        is_needed |= nodes.iter().any(|node| node.kind == kind && !node.is_exempt);
    });
    if is_needed { Err(refusal.clone()) } else { Ok(schema) }
}

/// Whether `column` has a tree's transforms, which are relative to the objects' parents.
pub fn is_transform(objects: Objects<'_>, column: Column<'_>) -> bool {
    objects.tree.is_some()
        && matches!((column.role, column.owners), (Role::Component, Owners::All))
        && (column.rows.shape.name)() == core::any::type_name::<Transform>()
}

/// Appends the record and tail of each row whose object is tracked. `states` has one for each row.
fn put_values(schema: &Schema, states: &[u8], column: Column<'_>, out: &mut Vec<u8>) {
    let records = column.rows.records;
    let size = schema.root().size;
    if !schema.root().fixed {
        for row in (0..states.len()).filter(|&row| states[row] == state::TRACKED) {
            out.put(&records[row * size..][..size]);
            out.put(&column.rows.extras[row].tail);
        }
        return;
    }
    let mut start = 0;
    while start < states.len() {
        let run = run_len([&states[start..]]);
        if states[start] == state::TRACKED {
            out.put(&records[start * size..][..run * size]);
        }
        start += run;
    }
}
