//! A file's contents, taken apart and proved sound by their own schemas, before any level is looked at.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::Error;
use super::envelope::MISFRAMED;
use super::error::ensure;
use super::manifest::Manifest;
use super::schema::{GameType, decode, is_name};
use super::validate::{Fuel, Validator};
use crate::model::table::{Role, Word, number};
use crate::tables::body::{Body, PackedColumn, Table, state};
use crate::tables::schema::Schema;
use crate::tables::wire::Blocks;

/// A schema takes many times more memory than bytes, so this is well below the limit of a save.
const MAX_SCHEMA_BYTES: usize = 16 << 20;

pub struct Contents<'a> {
    pub body: Blocks<'a>,
    /// The root's, and then each column's. One that the game has too is the game's own.
    pub schemas: Vec<Arc<Schema>>,
    manifests: Vec<&'a [u8]>,
}

impl<'a> Contents<'a> {
    /// A schema in the file that is one of `game_types`' own is not decoded again.
    pub fn parse(
        mut contents: Blocks<'a>,
        game_types: &[&'static GameType],
    ) -> Result<Self, Error> {
        let blocks = |bytes: Blocks<'a>| bytes.all(Blocks::bytes).ok_or(MISFRAMED);
        let mut next = || contents.nested().ok_or(MISFRAMED);
        let [body, schemas, manifests] = [next()?, next()?, next()?];
        if contents.len() > 0 {
            return Err(MISFRAMED);
        }
        if schemas.len() > MAX_SCHEMA_BYTES {
            return Err(Error::TooLarge);
        }
        let schema = |bytes| match game_types.iter().find(|game_type| game_type.encoded == bytes) {
            Some(game_type) => Ok(Arc::clone(game_type.schema)),
            None => decode(bytes).map(Arc::new),
        };
        let schemas = blocks(schemas)?.into_iter().map(schema).collect::<Result<_, _>>()?;
        Ok(Self { body, schemas, manifests: blocks(manifests)? })
    }

    /// The body, and the manifest of each of its tables, with nothing inside them checked.
    pub fn parts(&self) -> Result<(Body<'_>, Vec<Option<Manifest<'a>>>), Error> {
        let schemas = self.schemas.iter().map(|schema| &**schema);
        let body = Body::parse(self.body, schemas).ok_or(MISFRAMED)?;
        ensure(body.tables.len() == self.manifests.len(), "a collection has no manifest")?;
        let manifests = self.manifests.iter().map(|manifest| Manifest::parse(manifest));
        Ok((body, manifests.collect::<Result<_, _>>()?))
    }

    /// The same, once all of it is known to be sound.
    pub fn validate(&self) -> Result<(Body<'_>, Vec<Option<Manifest<'a>>>), Error> {
        let (body, manifests) = self.parts()?;
        let fuel = &mut Fuel::for_bytes(self.body.len());
        values(body.schema, 1, body.root, fuel)?;
        for (table, manifest) in body.tables.iter().zip(&manifests) {
            validate_table(table, fuel)?;
            let sound = manifest.as_ref().is_none_or(|manifest| manifest.precedes(table));
            ensure(sound, "an object of the level was never spawned")?;
        }
        Ok((body, manifests))
    }
}

fn values(schema: &Schema, count: usize, bytes: &[u8], fuel: &mut Fuel) -> Result<(), Error> {
    match schema.shape {
        Some(shape) => GameType::of(shape).validator.run(schema, count, bytes, fuel),
        None => Validator::new(schema).run(schema, count, bytes, fuel),
    }
}

/// How many of the objects in `column` have values.
pub fn tracked(table: &Table<'_>, column: &PackedColumn<'_>) -> usize {
    match column.slots {
        None => count(table.states, state::TRACKED),
        Some(slots) if table.hierarchy.is_none() || !table.states.contains(&state::UNTRACKED) => {
            slots.iter().filter(|&&slot| slot != [0; 4]).count()
        }
        Some(_) => {
            table.rows(column).filter(|&(_, slot)| table.states[slot] == state::TRACKED).count()
        }
    }
}

fn count(states: &[u8], wanted: u8) -> usize {
    let batch = |states: &[u8]| states.iter().map(|&state| u8::from(state == wanted)).sum::<u8>();
    states.chunks(128).map(|states| usize::from(batch(states))).sum()
}

fn validate_table(table: &Table<'_>, fuel: &mut Fuel) -> Result<(), Error> {
    ensure(
        table.generations.len() == table.states.len(),
        "slots and generations differ in number",
    )?;
    ensure(is_name(table.path), "a path is not a name")?;
    let last = if table.hierarchy.is_some() { state::EXEMPT } else { state::TRACKED };
    let slots = table.states.iter().zip(table.generations);
    let unsound = slots.fold(false, |any, (&state, &generation)| {
        any | (state > last) | ((state != state::VACANT) & (generation == [0; 4]))
    });
    ensure(!unsound, "a slot is in no known state")?;
    if let Some(hierarchy) = table.hierarchy {
        validate_hierarchy(table, hierarchy)?;
    }
    if !table.is_pool() {
        validate_rows(table, fuel)?;
    }
    let mut columns = table.columns.iter();
    columns
        .try_for_each(|column| values(column.schema, tracked(table, column), column.values, fuel))
}

/// Each object must come once, and after its parent, which rules out cycles.
fn validate_hierarchy(table: &Table<'_>, hierarchy: &[[Word; 2]]) -> Result<(), Error> {
    const TORN: &str = "the links do not form a tree";
    let states = table.states;
    ensure(states.first() == Some(&state::VACANT) && number(table.generations[0]) == 1, TORN)?;
    let objects = states.len() - count(states, state::VACANT);
    let mut linked = vec![false; states.len()];
    linked[0] = true;
    for &[slot, parent] in hierarchy {
        let [slot, parent] = [slot, parent].map(number);
        ensure(linked.get(slot) == Some(&false) && linked.get(parent) == Some(&true), TORN)?;
        linked[slot] = true;
        let inherited =
            if states[parent] > state::TRACKED { state::EXEMPT } else { state::TRACKED };
        ensure(states[slot] == inherited || states[slot] == state::UNTRACKED, TORN)?;
    }
    ensure(hierarchy.len() == objects, TORN)
}

/// No object may be twice in a column, and if there are kinds each must be in exactly one of those.
fn validate_rows(table: &Table<'_>, fuel: &mut Fuel) -> Result<(), Error> {
    let objects = table.states.len() - count(table.states, state::VACANT);
    // For each slot, the last column that had it. The kinds all count as column 1.
    let mut last_seen = vec![0; table.states.len()];
    let mut in_kinds = 0;
    for (column, number) in table.columns.iter().zip(2u32..) {
        let is_kind = column.role == Role::Kind;
        let number = if is_kind { 1 } else { number };
        if column.slots.is_none() && !is_kind {
            // It has a row for every object, tracked or not, and may have no bytes at all.
            fuel.spend(table.states.len() as u64)?;
            continue;
        }
        table.rows(column).try_for_each(|(_, slot)| {
            let is_filled =
                table.states.get(slot).is_some_and(|&slot_state| slot_state != state::VACANT);
            ensure(is_filled && last_seen[slot] != number, "a row has no object of its own")?;
            last_seen[slot] = number;
            in_kinds += usize::from(is_kind);
            Ok::<(), Error>(())
        })?;
    }
    ensure(!table.has_kinds() || in_kinds == objects, "an object has no row")
}
