//! The targets of shared pointers, on their way into a file and out of one.

use alloc::collections::BTreeSet;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::LazyCell;

use super::Error;
use super::convert::{Base, Context};
use super::error::ensure;
use super::schema::GameType;
use crate::model::arena::Writer;
use crate::model::graph::{DEAD, Graph, Pointee, Target, can_be_built, numbered, read_id};
use crate::model::shape::{Form, Shape};
use crate::tables::body::{Body, ObjectIndex, Table};
use crate::tables::cursor::Value;
use crate::tables::schema::{self, Schema};
use crate::tables::shared::PATH;
use crate::{Checkpoint, Snapshot};

const CANNOT_BE_BUILT: &str = "a load may have to build this target of a shared pointer anew, and it is not whole, \
    or leads back to its own type through no `Option`, list, map or enum with an empty variant; tag its other fields \
    `asset`, `serde` or `reset`, or keep the pointer in a plain field of the level";

/// The types of the targets that `game_types` can lead to.
pub fn target_types(game_types: &[&'static GameType]) -> Vec<&'static GameType> {
    let mut names = BTreeSet::new();
    let mut found = Vec::new();
    for game_type in game_types.iter().filter(|game_type| game_type.schema.has_pointers()) {
        game_type.shape.for_each_type(|shape| match shape.form {
            Form::Pointer(Some(Pointee { shape, .. })) if names.insert((shape().name)()) => {
                found.push(GameType::of(shape()))
            }
            _ => {}
        });
    }
    found
}

/// The slot in the table of the target with `id`, unless that is a live one's id.
fn slot_of(id: u64) -> Option<usize> {
    (numbered(id as u32) == id).then_some(id as u32 as usize)
}

/// Checks that a load could give each pointer in `body`, which has just been written, its target.
pub fn check_loadable(body: &Body<'_>) -> Result<(), Error> {
    let Some(table) = body.tables.last().filter(|table| table.path == PATH) else { return Ok(()) };
    // A level that has just been built has a target of its own wherever only structs and arrays lead.
    let index = ObjectIndex::new(table);
    let mut in_place = alloc::vec![false; table.states.len()];
    let mut pending = alloc::vec![body.root()];
    while let Some(value) = pending.pop() {
        match (&value.ty.form, value.ty.shape.map(|shape| shape.form)) {
            (_, Some(Form::Pointer(Some(_)))) => {
                let slot = read_id(value.record) as u32 as usize;
                if !core::mem::replace(&mut in_place[slot], true) {
                    pending.extend(index.kind(slot).and_then(|cell| index.value(cell)));
                }
            }
            (schema::Form::Struct(_) | schema::Form::Array(..), _) if value.ty.has_pointers => {
                pending.extend(value.parts())
            }
            _ => {}
        }
    }
    for column in
        table.columns.iter().filter(|column| !column.schema.shape.is_some_and(can_be_built))
    {
        if let Some((_, slot)) = table.rows(column).find(|&(_, slot)| !in_place[slot]) {
            return Err(Error::CannotRebuild {
                object: index.label(slot),
                reason: CANNOT_BE_BUILT,
            });
        }
    }
    Ok(())
}

/// Converts each target that `values` lead to, which are of the game's types, and finds it a live one or readies a
/// draft. Nothing in `level` is changed.
pub fn prepare<'v, T: Checkpoint>(
    table: Option<&Table<'_>>,
    values: impl Iterator<Item = (&'static GameType, &'v [u8])>,
    context: &Context<'_>,
    level: &T,
) -> Result<Graph, Error> {
    let mut pointers = Vec::new();
    for (game_type, bytes) in values {
        list_pointers(game_type, bytes, &mut pointers);
    }
    let index = table.map(ObjectIndex::new);
    // A field that the file lacks keeps its live targets.
    let snapshot = LazyCell::new(|| Snapshot::of_bytes(level));
    let live = LazyCell::new(|| snapshot.graph(level));
    let mut graph = Graph::default();
    // A target that no live one stands for waits, since one that does may yet lead to it and claim it.
    let mut unclaimed = Vec::new();
    while let Some((pointer, has_waited)) =
        pointers.pop().map(|next| (next, false)).or_else(|| Some((unclaimed.pop()?, true)))
    {
        let Pointer { id, pointee, owner } = pointer;
        let claimed = context.claims.get(id);
        if claimed.is_none() && !has_waited {
            unclaimed.push(pointer);
            continue;
        }
        let target = match (graph.get(id), slot_of(id), pointee) {
            (Some(known), ..) => Some(Arc::clone(known)),
            (_, None, _) => claimed
                .filter(|target| target.live_id() == Some(id))
                .or_else(|| live.get(id).cloned()),
            (_, Some(_), None) => None,
            (_, Some(slot), Some(pointee)) => {
                let index = index.as_ref().filter(|index| index.has_object(slot));
                let index = index.ok_or(Error::Corrupt("a shared pointer has no target"))?;
                Some(load_target(index, slot, pointee, context, &mut pointers)?)
            }
        };
        if let Some(Pointee { shape, .. }) = pointee {
            let reason = "the save lacks a shared pointer in it, and a load cannot make up a target; make the field an `Option`, or add it to the level's own struct";
            let target =
                target.as_ref().ok_or_else(|| Error::incompatible(reason).in_field(owner))?;
            ensure(
                target.shape().is_same_type(shape()),
                "a target is shared by two types of pointer",
            )?;
        }
        if let Some(target) = target {
            graph.add(target);
        }
    }
    Ok(graph)
}

/// One that is to be loaded.
#[derive(Clone, Copy)]
struct Pointer {
    id: u64,
    /// `None` for a `Weak`.
    pointee: Option<Pointee>,
    /// The name of the type that it is in.
    owner: &'static str,
}

fn list_pointers(game_type: &'static GameType, values: &[u8], pointers: &mut Vec<Pointer>) {
    if game_type.schema.has_pointers() {
        game_type.shape.for_each_pointer(values, |shape: &Shape, record| {
            match (shape.form, read_id(record)) {
                (Form::Pointer(None), DEAD) => {}
                (Form::Pointer(pointee), id) => {
                    pointers.push(Pointer { id, pointee, owner: &game_type.schema.name })
                }
                _ => {}
            }
        });
    }
}

fn load_target(
    index: &ObjectIndex<'_, '_>,
    slot: usize,
    Pointee { shape, blank }: Pointee,
    context: &Context<'_>,
    pointers: &mut Vec<Pointer>,
) -> Result<Arc<dyn Target>, Error> {
    let id = numbered(slot as u32);
    let game_type = GameType::of(shape());
    let new = &**Schema::of(shape())?;
    let saved = index
        .kind(slot)
        .and_then(|cell| index.value(cell))
        .ok_or(Error::Corrupt("a shared pointer has no target"))?;
    let claimed = context.claims.get(id).filter(|target| target.shape().is_same_type(shape()));
    if claimed.is_none() && !can_be_built(shape()) {
        return Err(Error::CannotRebuild { object: index.label(slot), reason: CANNOT_BE_BUILT });
    }

    let converter = context.loader(saved.schema, new);
    let present = claimed.as_ref().filter(|_| converter.plans.reads_base()).map(|target| {
        let mut present = Vec::new();
        target.save(&mut Writer::default());
        target.with_bytes(&mut |bytes| present = core::mem::take(bytes));
        present
    });
    let base =
        present.as_ref().map(|present| Base { value: Value::root(new, present), rebuilt: false });
    let mut bytes = Vec::new();
    converter.append(saved, base, &mut bytes).map_err(|error| error.in_field(&new.name))?;
    game_type.validate(1, &bytes)?;
    list_pointers(game_type, &bytes, pointers);

    let target = claimed.unwrap_or_else(|| blank(id));
    target.load(bytes);
    target.check_file(&context.checking())?;
    Ok(target)
}
