//! A file, taken apart and proved sound by its own schemas, before any level is looked at.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::checks::Validator;
use super::error::ensure;
use super::origin::Origin;
use super::schema::{Native, decode, is_name};
use super::validate::Fuel;
use super::{Error, envelope};
use crate::inspect::body::{Body, Column, Group, TRANSFORM, Tree, state, word};
use crate::inspect::schema::Schema;
use crate::inspect::wire::Input;

const MISFRAMED: Error = Error::Corrupt("its blocks do not fit together");

pub struct Contents<'a> {
    pub version: u32,
    pub body: &'a [u8],
    /// The root's, and then each column's. One that the game has too is the game's own.
    pub schemas: Vec<Arc<Schema>>,
    origins: Vec<&'a [u8]>,
}

impl<'a> Contents<'a> {
    /// `natives` gives the game's types that can stand for those of a file of some version.
    pub fn open<'n>(
        bytes: &'a [u8],
        natives: impl FnOnce(u32) -> &'n [&'static Native],
    ) -> Result<Self, Error> {
        let (version, contents) = envelope::open(bytes)?;
        let natives = natives(version);
        let blocks = |bytes| Input(bytes).all(Input::block).ok_or(MISFRAMED);
        let [body, schemas, origins] = blocks(contents)?[..] else { return Err(MISFRAMED) };
        let schema = |bytes| match natives.iter().find(|native| native.encoded == bytes) {
            Some(native) => Ok(Arc::clone(native.schema)),
            None => decode(bytes).map(Arc::new),
        };
        let schemas = blocks(schemas)?.into_iter().map(schema).collect::<Result<_, _>>()?;
        Ok(Self { version, body, schemas, origins: blocks(origins)? })
    }

    /// The body, and the origin of each of its groups, once all of them are known to be sound.
    pub fn validate(&self) -> Result<(Body<'_>, Vec<Option<Origin<'a>>>), Error> {
        let schemas = self.schemas.iter().map(|schema| &**schema);
        let body = Body::parse(self.body, schemas).ok_or(MISFRAMED)?;
        ensure(body.groups.len() == self.origins.len(), "a collection has no origin")?;
        let fuel = &mut Fuel::for_bytes(self.body.len());
        values(body.schema, 1, body.root, fuel)?;
        let origins = body.groups.iter().zip(&self.origins).map(|(group, origin)| {
            validate_group(group, fuel)?;
            let origin = Origin::parse(origin)?;
            let sound = origin.as_ref().is_none_or(|origin| origin.precedes(group));
            ensure(sound, "an object of the level was never spawned").map(|()| origin)
        });
        let origins = origins.collect::<Result<_, _>>()?;
        Ok((body, origins))
    }
}

fn values(schema: &Schema, count: usize, bytes: &[u8], fuel: &mut Fuel) -> Result<(), Error> {
    match schema.shape {
        Some(shape) => Native::of(shape).validator.run(schema, count, bytes, fuel),
        None => Validator::new(schema).run(schema, count, bytes, fuel),
    }
}

/// How many of the objects in `column` have values.
pub fn tracked(group: &Group<'_>, column: &Column<'_>) -> usize {
    match group.tree {
        None => count(group.states, state::TRACKED),
        Some(_) => group.rows(column).filter(|it| group.states[it.1] == state::TRACKED).count(),
    }
}

fn count(states: &[u8], wanted: u8) -> usize {
    let batch = |states: &[u8]| states.iter().map(|&it| u8::from(it == wanted)).sum::<u8>();
    states.chunks(128).map(|states| usize::from(batch(states))).sum()
}

fn validate_group(group: &Group<'_>, fuel: &mut Fuel) -> Result<(), Error> {
    ensure(
        group.generations.len() == group.states.len(),
        "slots and generations differ in number",
    )?;
    ensure(is_name(group.path), "a path is not a name")?;
    let last = if group.tree.is_some() { state::EXEMPT } else { state::TRACKED };
    let slots = group.states.iter().zip(group.generations);
    let unsound = slots.fold(false, |any, (&state, &generation)| {
        any | (state > last) | ((state != state::VACANT) & (generation == [0; 4]))
    });
    ensure(!unsound, "a slot is in no known state")?;
    match group.tree {
        Some(tree) => validate_tree(group, tree)?,
        None => ensure(matches!(group.columns[..], [Column { rows: [], .. }]), "a pool has rows")?,
    }
    let mut columns = group.columns.iter();
    columns
        .try_for_each(|column| values(column.schema, tracked(group, column), column.values, fuel))
}

/// Each object must come once, and after its parent, which rules out cycles.
fn validate_tree(group: &Group<'_>, tree: Tree<'_>) -> Result<(), Error> {
    const TORN: &str = "the links do not form a tree";
    let states = group.states;
    ensure(states.first() == Some(&state::VACANT) && word(group.generations[0]) == 1, TORN)?;
    let objects = states.len() - count(states, state::VACANT);
    let mut linked = vec![false; states.len()];
    linked[0] = true;
    for (slot, parent) in group.order() {
        ensure(linked.get(slot) == Some(&false) && linked.get(parent) == Some(&true), TORN)?;
        linked[slot] = true;
        let inherited =
            if states[parent] > state::TRACKED { state::EXEMPT } else { state::TRACKED };
        ensure(states[slot] == inherited || states[slot] == state::UNTRACKED, TORN)?;
    }
    ensure(tree.links.len() == objects, TORN)?;
    let mut rows = 0;
    for (_, slot) in group.columns.iter().flat_map(|column| group.rows(column)) {
        ensure(
            linked.get_mut(slot).is_some_and(core::mem::take),
            "a row has no object of its own",
        )?;
        rows += 1;
    }
    ensure(rows == objects, "an object has no row")?;
    let transforms = count(states, state::TRACKED).checked_mul(TRANSFORM);
    ensure(transforms == Some(tree.transforms.len()), "transforms and objects differ in number")
}
