//! A file, taken apart and proved sound by its own schemas, before any level is looked at.
//!
//! ```text
//! magic | format: u32 | game version: u32 | length: u64 | contents | checksum: u64
//! ```

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::error::ensure;
use super::manifest::Manifest;
use super::schema::{GameType, decode, is_name};
use super::validate::{Fuel, Validator};
use super::{Error, FORMAT_VERSION, MAX_BYTES};
use crate::model::table::{Role, Word, number};
use crate::tables::body::{Body, PackedColumn, Table, state};
use crate::tables::schema::Schema;
use crate::tables::wire::{Input, Put, hash};

const MAGIC: &[u8; 8] = b"CHKPOINT";
const LENGTH_AT: usize = 16;
pub const HEADER: usize = LENGTH_AT + 8;

pub fn begin(version: u32) -> Vec<u8> {
    let mut out = Vec::new();
    out.put(MAGIC);
    out.put_u32(FORMAT_VERSION);
    out.put_u32(version);
    out.put(&[0; 8]);
    out
}

pub fn seal(mut bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
    let length = bytes.len() + 8;
    if length > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    bytes[LENGTH_AT..HEADER].copy_from_slice(&(length as u64).to_le_bytes());
    let checksum = hash(0, &bytes);
    bytes.extend(checksum.to_le_bytes());
    Ok(bytes)
}

/// The game's version and the contents, if they are as they were written.
pub fn open_envelope(bytes: &[u8]) -> Result<(u32, &[u8]), Error> {
    if bytes.is_empty() {
        return Err(Error::Empty);
    }
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::Foreign);
    }
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let (sealed, checksum) = bytes.split_last_chunk().ok_or(Error::Truncated)?;
    let mut input = Input(sealed);
    let mut header = || {
        input.take(MAGIC.len())?;
        Some((input.u32()?, input.u32()?, u64::from_le_bytes(input.array()?)))
    };
    let (format, version, length) = header().ok_or(Error::Truncated)?;
    if length > bytes.len() as u64 {
        return Err(Error::Truncated);
    }
    ensure(length == bytes.len() as u64, "it is longer than its header says")?;
    ensure(hash(0, sealed) == u64::from_le_bytes(*checksum), "its checksum does not match")?;
    if format > FORMAT_VERSION {
        return Err(Error::NewerFormat(format));
    }
    ensure(format > 0, "its format is 0")?;
    Ok((version, input.0))
}

const MISFRAMED: Error = Error::Corrupt("its blocks do not fit together");

pub struct Contents<'a> {
    pub version: u32,
    pub body: &'a [u8],
    /// The root's, and then each column's. One that the game has too is the game's own.
    pub schemas: Vec<Arc<Schema>>,
    manifests: Vec<&'a [u8]>,
}

impl<'a> Contents<'a> {
    /// `game_types` gives the game's types that can stand for those of a file of some version.
    pub fn open<'n>(
        bytes: &'a [u8],
        game_types: impl FnOnce(u32) -> &'n [&'static GameType],
    ) -> Result<Self, Error> {
        let (version, contents) = open_envelope(bytes)?;
        let game_types = game_types(version);
        let blocks = |bytes| Input(bytes).all(Input::block).ok_or(MISFRAMED);
        let [body, schemas, manifests] = blocks(contents)?[..] else { return Err(MISFRAMED) };
        let schema = |bytes| match game_types.iter().find(|game_type| game_type.encoded == bytes) {
            Some(game_type) => Ok(Arc::clone(game_type.schema)),
            None => decode(bytes).map(Arc::new),
        };
        let schemas = blocks(schemas)?.into_iter().map(schema).collect::<Result<_, _>>()?;
        Ok(Self { version, body, schemas, manifests: blocks(manifests)? })
    }

    /// The body, and the manifest of each of its tables, once all of them are known to be sound.
    pub fn validate(&self) -> Result<(Body<'_>, Vec<Option<Manifest<'a>>>), Error> {
        let schemas = self.schemas.iter().map(|schema| &**schema);
        let body = Body::parse(self.body, schemas).ok_or(MISFRAMED)?;
        ensure(body.tables.len() == self.manifests.len(), "a collection has no manifest")?;
        let fuel = &mut Fuel::for_bytes(self.body.len());
        values(body.schema, 1, body.root, fuel)?;
        let manifests = body.tables.iter().zip(&self.manifests).map(|(table, manifest)| {
            validate_table(table, fuel)?;
            let manifest = Manifest::parse(manifest)?;
            let sound = manifest.as_ref().is_none_or(|manifest| manifest.precedes(table));
            ensure(sound, "an object of the level was never spawned")?;
            Ok(manifest)
        });
        let manifests = manifests.collect::<Result<_, Error>>()?;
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
    for (slot, parent) in table.order() {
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
        for (_, slot) in table.rows(column) {
            let is_filled =
                table.states.get(slot).is_some_and(|&slot_state| slot_state != state::VACANT);
            ensure(is_filled && last_seen[slot] != number, "a row has no object of its own")?;
            last_seen[slot] = number;
            in_kinds += usize::from(is_kind);
        }
    }
    ensure(!table.has_kinds() || in_kinds == objects, "an object has no row")
}
