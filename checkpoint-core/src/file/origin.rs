//! Which objects a level was built with, and what tells each apart from the others.
//!
//! ```text
//! origin = nothing if the level was not marked; else the byte 1, then kind*
//! kind   = block(name) block(run*) block(keyed*) block(print*)
//! run    = first slot: u32, slots: u32, generation: u32     objects with no key, in row order
//! keyed  = key: u64, slot: u32, generation: u32             in order of key
//! print  = block(path) hash: u64                            see `prints`
//! ```

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::ops::Range;

use super::Error;
use super::prints::{Parent, Prints};
use crate::AnyId;
use crate::inspect::body::{Group, Word, word};
use crate::inspect::checksum::hash;
use crate::inspect::wire::{Input, Put};

pub struct Origin<'a>(pub Vec<Kind<'a>>);

/// The objects of one type.
#[derive(Default)]
pub struct Kind<'a> {
    pub name: &'a str,
    runs: &'a [[Word; 3]],
    keyed: &'a [[Word; 4]],
    pub prints: Vec<(&'a str, u64)>,
}

/// The id in a slot, which has been used.
pub fn id(slot: usize, generation: usize) -> AnyId {
    AnyId {
        slot: slot as u32,
        generation: NonZeroU32::new(generation as u32).unwrap_or(NonZeroU32::MIN),
    }
}

impl<'a> Origin<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Option<Self>, Error> {
        let Some((_, kinds)) = bytes.split_first() else { return Ok(None) };
        let kinds = Input(kinds).all(|input| {
            let (name, runs, keyed) = (input.text()?, input.items()?, input.items()?);
            let print =
                |input: &mut Input<'a>| Some((input.text()?, u64::from_le_bytes(input.array()?)));
            Some(Kind { name, runs, keyed, prints: Input(input.block()?).all(print)? })
        });
        kinds.map(|kinds| Some(Self(kinds))).ok_or(Error::Corrupt("an origin makes no sense"))
    }

    /// Whether `group` has, or has had, every one of these objects.
    pub fn precedes(&self, group: &Group<'_>) -> bool {
        let mut left = group.generations.len();
        self.runs().all(|(slots, generation)| {
            let Some(rest) = left.checked_sub(slots.len()) else { return false };
            left = rest;
            let least = |all: &[Word]| all.iter().map(|&it| u32::from_le_bytes(it)).min();
            let hidden = group.tree.is_some() && slots.start == 0;
            let least = group.generations.get(slots).and_then(least).filter(|_| !hidden);
            least.is_some_and(|least| (1..=least as usize).contains(&generation))
        })
    }

    /// All the objects, as ranges of slots that have one generation.
    pub fn runs(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.0.iter().flat_map(|kind| {
            let keyed =
                kind.keyed.iter().map(|&[.., slot, generation]| [slot, [1, 0, 0, 0], generation]);
            kind.runs.iter().copied().chain(keyed).map(run)
        })
    }
}

fn run([first, len, generation]: [Word; 3]) -> (Range<usize>, usize) {
    (word(first)..word(first).saturating_add(word(len)), word(generation))
}

impl Kind<'_> {
    pub fn has_same_ids(&self, other: &Kind<'_>) -> bool {
        self.runs == other.runs && self.keyed == other.keyed
    }

    pub fn count_unkeyed(&self) -> usize {
        self.runs.iter().map(|&[_, len, _]| word(len)).sum()
    }

    pub fn unkeyed(&self) -> impl Iterator<Item = AnyId> {
        let runs = self.runs.iter().copied().map(run);
        runs.flat_map(|(slots, generation)| slots.map(move |slot| id(slot, generation)))
    }

    pub fn keyed(&self) -> impl Iterator<Item = ([Word; 2], AnyId)> {
        self.keyed
            .iter()
            .map(|&[a, b, slot, generation]| ([a, b], id(word(slot), word(generation))))
    }
}

/// The origin of a collection that has just been built.
pub fn describe(group: &Group<'_>, keys: &BTreeMap<AnyId, u64>) -> Result<Arc<[u8]>, Error> {
    let objects = group.objects();
    let generation = |slot: usize| word(group.generations[slot]);
    let key = |slot| keys.get(&id(slot, generation(slot))).copied();
    // What an object's children know it by: its key, or else its place among those with none.
    let mut identities = alloc::vec![0; if group.tree.is_some() { objects.len() } else { 0 }];
    for column in group.columns.iter().filter(|_| group.tree.is_some()) {
        let mut places = 1..;
        for (_, slot) in group.rows(column) {
            identities[slot] = key(slot).or_else(|| places.next()).unwrap_or(0);
        }
    }
    let mut out = Vec::new();
    out.put(&[1]);
    for column in &group.columns {
        let (mut runs, mut keyed) = (Vec::<[usize; 3]>::new(), Vec::new());
        let mut prints = Prints::new();
        for (object, slot) in group.rows(column).filter_map(|(_, it)| Some((objects[it]?, it))) {
            if let Some(key) = key(slot) {
                keyed.push((key, slot, object));
                continue;
            }
            match runs.last_mut() {
                Some([first, len, it]) if (*first + *len, *it) == (slot, generation(slot)) => {
                    *len += 1
                }
                _ => runs.push([slot, 1, generation(slot)]),
            }
            let parent = identities.get(object.parent).map(|&identity| {
                let kind = objects[object.parent].map(|parent| parent.column);
                let kind = kind.map(|kind| (kind, group.columns[kind].schema.name.as_str()));
                Parent { kind, identity }
            });
            prints.add(group.value(slot, &object), object.transform, parent);
        }
        keyed.sort_unstable_by_key(|&(key, slot, _)| (key, slot));
        if let Some([a, b]) = keyed.array_windows().find(|[a, b]| a.0 == b.0) {
            let [a, b] = [a, b].map(|(_, slot, object)| group.label(*slot, object));
            return Err(Error::Duplicate { what: format!("`{a}` and `{b}`, which have one key") });
        }
        out.put_block(column.schema.name.as_bytes());
        out.block(|out| runs.as_flattened().iter().for_each(|&it| out.put_u32(it as u32)));
        out.block(|out| {
            for (key, slot, _) in keyed {
                out.put(&key.to_le_bytes());
                out.put_u32(slot as u32);
                out.put(&group.generations[slot]);
            }
        });
        out.block(|out| prints.write(out));
    }
    Ok(out.into())
}

/// What to append to `origin` so that it lists the types with these `names` too, with no objects.
///
/// A later load can then tell that their dead ids were this collection's.
pub fn mentions<'n>(origin: &[u8], names: impl IntoIterator<Item = &'n str>) -> Vec<u8> {
    let mut out = Vec::new();
    if let Ok(Some(Origin(kinds))) = Origin::parse(origin) {
        let listed: BTreeSet<_> = kinds.iter().map(|kind| kind.name).collect();
        for name in names.into_iter().filter(|name| !listed.contains(name)) {
            [name.as_bytes(), &[], &[], &[]].into_iter().for_each(|block| out.put_block(block));
        }
    }
    out
}

/// What is kept of a key.
pub fn digest(key: &dyn core::fmt::Display) -> u64 {
    hash(0, format!("{key}").as_bytes())
}
