//! Which objects a level was built with, and what tells each apart from the others.
//!
//! ```text
//! manifest = nothing if the level was not marked; else the byte 1, then kind*
//! kind   = block(name) block(run*) block(keyed*) block(field*)
//! run    = first slot: u32, slots: u32, generation: u32     objects with no key, in row order
//! keyed  = key: u64, slot: u32, generation: u32             in order of key
//! field    = block(path) hash: u64
//! ```
//!
//! Objects with no keys may have been moved, swapped or replaced, and fingerprints notice that.
//! A *fingerprint* is a hash of what one field holds in each such object of a type, as built. There is
//! one for each field, however deep, so that a patch can add and remove fields. A field that is the
//! same in all the objects tells none apart and has no fingerprint, so a patch can retune it.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::ops::Range;

use super::Error;
use crate::AnyId;
use crate::model::load::Load;
use crate::model::table::{Role, Word, number};
use crate::tables::body::{ObjectIndex, Table, state};
use crate::tables::cursor::{Value, unsigned};
use crate::tables::schema::{Form, label};
use crate::tables::wire::{Input, Put, hash};

pub struct Manifest<'a>(pub Vec<BuiltObjects<'a>>);

/// The objects of one type.
pub struct BuiltObjects<'a> {
    pub name: &'a str,
    pub runs: &'a [[Word; 3]],
    pub keyed: &'a [[Word; 4]],
    pub fingerprints: Vec<(&'a str, u64)>,
}

/// The id in a slot, which has been used.
pub fn id(slot: usize, generation: usize) -> AnyId {
    AnyId {
        slot: slot as u32,
        generation: NonZeroU32::new(generation as u32).unwrap_or(NonZeroU32::MIN),
    }
}

impl<'a> Manifest<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Option<Self>, Error> {
        let Some((_, kinds)) = bytes.split_first() else { return Ok(None) };
        let kinds = Input(kinds).all(|input| {
            let name = input.text()?;
            let runs = input.items()?;
            let keyed = input.items()?;
            let fingerprint =
                |input: &mut Input<'a>| Some((input.text()?, u64::from_le_bytes(input.array()?)));
            Some(BuiltObjects {
                name,
                runs,
                keyed,
                fingerprints: Input(input.block()?).all(fingerprint)?,
            })
        });
        kinds.map(|kinds| Some(Self(kinds))).ok_or(Error::Corrupt("a manifest makes no sense"))
    }

    /// Whether `table` has, or has had, every one of these objects.
    pub fn precedes(&self, table: &Table<'_>) -> bool {
        let mut left = table.generations.len();
        self.runs().all(|(slots, generation)| {
            let Some(rest) = left.checked_sub(slots.len()) else { return false };
            left = rest;
            let least = |all: &[Word]| all.iter().map(|&word| u32::from_le_bytes(word)).min();
            let hidden = table.hierarchy.is_some() && slots.start == 0;
            let least = table.generations.get(slots).and_then(least).filter(|_| !hidden);
            least.is_some_and(|least| (1..=least as usize).contains(&generation))
        })
    }

    /// For each slot of a `table` that this [precedes](Self::precedes), whether one of these objects is in it.
    pub fn find_built(&self, table: &Table<'_>) -> Vec<bool> {
        // No object has generation 0.
        let mut built = alloc::vec![[0; 4]; table.states.len()];
        self.runs()
            .for_each(|(slots, generation)| built[slots].fill((generation as u32).to_le_bytes()));
        let slots = built.iter().zip(table.generations).zip(table.states);
        slots
            .map(|((built, now), &slot_state)| (built == now) & (slot_state != state::VACANT))
            .collect()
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
    (number(first)..number(first).saturating_add(number(len)), number(generation))
}

impl BuiltObjects<'_> {
    pub fn has_same_ids(&self, other: &BuiltObjects<'_>) -> bool {
        self.runs == other.runs && self.keyed == other.keyed
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.keyed.is_empty()
    }

    pub fn count_keyed(&self) -> usize {
        self.keyed.len()
    }

    /// In ascending order.
    #[cfg(not(target_family = "wasm"))]
    pub fn key_hashes(&self) -> impl Iterator<Item = u64> {
        self.keyed().map(|(key, _)| u64::from_le_bytes(bytemuck::cast(key)))
    }

    pub fn count_common_keys(&self, other: &BuiltObjects<'_>) -> usize {
        if self.keyed == other.keyed {
            return self.keyed.len();
        }
        let key = |&[low, high, ..]: &[Word; 4]| (number(high), number(low));
        self.keyed
            .iter()
            .filter(|own| other.keyed.binary_search_by_key(&key(own), key).is_ok())
            .count()
    }

    pub fn count_unkeyed(&self) -> usize {
        self.runs.iter().map(|&[_, len, _]| number(len)).sum()
    }

    pub fn unkeyed(&self) -> impl Iterator<Item = AnyId> {
        let runs = self.runs.iter().copied().map(run);
        runs.flat_map(|(slots, generation)| slots.map(move |slot| id(slot, generation)))
    }

    pub fn keyed(&self) -> impl Iterator<Item = ([Word; 2], AnyId)> {
        self.keyed
            .iter()
            .map(|&[a, b, slot, generation]| ([a, b], id(number(slot), number(generation))))
    }
}

/// The manifest of a collection that has just been built.
pub fn describe(table: &Table<'_>, live: &dyn Load) -> Result<Arc<[u8]>, Error> {
    let index = ObjectIndex::new(table);
    let generation = |slot: usize| number(table.generations[slot]);
    let slots = live.slots();
    let key = |slot: usize| live.labels().key(slot, slots[slot]);
    let kinds = objects_by_kind(table);
    // What an object's children know it by: its key, or else its place among those with none.
    let mut identities =
        alloc::vec![0; if table.hierarchy.is_some() { table.states.len() } else { 0 }];
    for (_, slots) in kinds.iter().filter(|_| table.hierarchy.is_some()) {
        let mut places = 1..;
        for &slot in slots {
            identities[slot] = key(slot).or_else(|| places.next()).unwrap_or(0);
        }
    }
    let mut out = Vec::new();
    out.put(&[1]);
    for (name, slots) in kinds {
        let (mut runs, mut keyed) = (Vec::<[usize; 3]>::new(), Vec::new());
        let mut fingerprints = Fingerprints::new();
        for slot in slots {
            if let Some(key) = key(slot) {
                keyed.push((key, slot));
                continue;
            }
            match runs.last_mut() {
                Some([first, len, of_run])
                    if (*first + *len, *of_run) == (slot, generation(slot)) =>
                {
                    *len += 1
                }
                _ => runs.push([slot, 1, generation(slot)]),
            }
            let parent = index.parent(slot);
            let parent = identities.get(parent).map(|&identity| {
                let kind = index.kind(parent).map(|cell| (cell.column, index.kind_name(parent)));
                Parent { kind, identity }
            });
            fingerprints.add(&index, slot, parent);
        }
        keyed.sort_unstable();
        if let Some([a, b]) = keyed.array_windows().find(|[a, b]| a.0 == b.0) {
            let [a, b] = [a, b].map(|&(_, slot)| index.label(slot));
            return Err(Error::Duplicate { what: format!("`{a}` and `{b}`, which have one key") });
        }
        out.put_block(name.as_bytes());
        out.block(|out| runs.as_flattened().iter().for_each(|&number| out.put_u32(number as u32)));
        out.block(|out| {
            for (key, slot) in keyed {
                out.put(&key.to_le_bytes());
                out.put_u32(slot as u32);
                out.put(&table.generations[slot]);
            }
        });
        out.block(|out| fingerprints.write(out));
    }
    Ok(out.into())
}

/// The name and slots of each kind. In a table with none, all objects count as one with no name.
fn objects_by_kind<'a>(table: &Table<'a>) -> Vec<(&'a str, Vec<usize>)> {
    if !table.has_kinds() && table.filled().next().is_some() {
        return alloc::vec![("", table.filled().collect())];
    }
    let kinds = table.columns.iter().filter(|column| column.role == Role::Kind);
    kinds
        .map(|column| (&*column.schema.name, table.rows(column).map(|(_, slot)| slot).collect()))
        .collect()
}

/// What to append to `manifest` so that it lists the types with these `names` too, with no objects.
///
/// A later load can then tell that their dead ids were this collection's.
pub fn entries_for_types<'n>(manifest: &[u8], names: impl IntoIterator<Item = &'n str>) -> Vec<u8> {
    let mut out = Vec::new();
    if let Ok(Some(Manifest(kinds))) = Manifest::parse(manifest) {
        let listed: BTreeSet<_> = kinds.iter().map(|kind| kind.name).collect();
        for name in names.into_iter().filter(|name| !listed.contains(name)) {
            for block in [name.as_bytes(), &[], &[], &[]] {
                out.put_block(block);
            }
        }
    }
    out
}

/// This many elements of an array get fingerprints of their own. The rest share one, as a list's do.
const ELEMENTS: usize = 16;

/// The fingerprints that all others are parts of, in the order of [`Fingerprints::new`].
const VALUE: usize = 0;
const TRANSFORM: usize = 1;
const PARENT: usize = 2;
const COMPONENTS: usize = 3;

#[derive(Default)]
struct Fingerprint {
    /// The fields that lead to it, each as `Type.field` and followed by `/`.
    path: String,
    /// What it holds.
    class: &'static str,
    /// The fingerprints of its fields, variants or elements. Zero for one that no object has had.
    parts: Vec<usize>,
    /// What the present object has had so far: the sum, if it is in a list.
    present: Option<u128>,
    hash: u64,
    first: Option<u128>,
    varies: bool,
    /// How many objects have had it.
    objects: u64,
}

pub struct Fingerprints {
    fingerprints: Vec<Fingerprint>,
    /// Those that the present object has had.
    open: Vec<usize>,
    objects: u64,
}

/// An object's parent.
pub struct Parent<'a> {
    /// The index and name of its type.
    pub kind: Option<(usize, &'a str)>,
    /// What tells it apart from the others of that type.
    pub identity: u64,
}

/// The class of a fingerprint that notes which objects have a variant, or a parent of some type.
const HOLDERS: &str = "holders";

impl Fingerprints {
    pub fn new() -> Self {
        Self { fingerprints: <[Fingerprint; 4]>::default().into(), open: Vec::new(), objects: 0 }
    }

    /// Takes in the next object.
    pub fn add(&mut self, index: &ObjectIndex<'_, '_>, slot: usize, parent: Option<Parent<'_>>) {
        for cell in index.cells(slot) {
            let Some(value) = index.value(cell) else { continue };
            let column = index.column(cell);
            match column.role {
                Role::Kind => self.walk(VALUE, value, None),
                _ if column.is_transform => self.walk(TRANSFORM, value, None),
                _ => {
                    let component =
                        self.part(COMPONENTS, cell.column, || column.schema.name.clone());
                    let fields = self.part(component, 0, || "value".into());
                    self.walk(fields, value, None);
                    self.note(component, HOLDERS, 0, None);
                }
            }
        }
        if let Some(Parent { kind, identity }) = parent {
            self.note(PARENT, "parent", identity.into(), None);
            if let Some((kind, name)) = kind {
                let fingerprint = self.part(PARENT, kind, || format!("parent/{name}"));
                self.note(fingerprint, HOLDERS, 0, None);
            }
        }
        for index in self.open.drain(..) {
            let fingerprint = &mut self.fingerprints[index];
            let value = fingerprint.present.take().unwrap_or(0);
            fingerprint.varies |= *fingerprint.first.get_or_insert(value) != value;
            let place = if fingerprint.class == HOLDERS { self.objects } else { 0 };
            fingerprint.hash =
                hash(fingerprint.hash, &value.wrapping_add(place.into()).to_le_bytes());
            fingerprint.objects += 1;
        }
        self.objects += 1;
    }

    /// Inside a container, `place` stands for the indices or keys that lead to `value`.
    fn walk(&mut self, fingerprint: usize, value: Value<'_>, place: Option<u64>) {
        let within = |step: &[u8]| Some(hash(place.unwrap_or(0), step));
        let (class, number) = match value.ty.form {
            Form::Struct(_) => return self.walk_fields(fingerprint, value, place),
            Form::Enum(ref variants) => {
                let name = || format!("{}.{}", value.ty.name, variants[value.tag()].name);
                let variant = self.part(fingerprint, value.tag(), name);
                self.walk_fields(variant, value, place);
                return self.note(variant, HOLDERS, 0, place);
            }
            Form::Array(..) => {
                for (index, element) in value.parts().enumerate() {
                    let own = index.min(ELEMENTS);
                    let part = self.part(fingerprint, own, || format!("{own}"));
                    let shared = within(&(index as u64).to_le_bytes());
                    self.walk(part, element, if own < ELEMENTS { place } else { shared });
                }
                return;
            }
            Form::List(_) => {
                let part = self.part(fingerprint, 0, || "item".into());
                for (index, item) in (0u64..).zip(value.parts()) {
                    self.walk(part, item, within(&index.to_le_bytes()));
                }
                ("count", value.count() as u128)
            }
            // Their order means nothing, so a key that is a number or a text stands for it.
            Form::Map { .. } => {
                let keys = self.part(fingerprint, 0, || "key".into());
                let values = self.part(fingerprint, 1, || "value".into());
                for (key, value) in value.entries() {
                    let place = within(&scalar(key).map_or(0, |scalar| scalar.1).to_le_bytes());
                    self.walk(keys, key, place);
                    self.walk(values, value, place);
                }
                ("count", value.count() as u128)
            }
            _ => match scalar(value) {
                Some(scalar) => scalar,
                None => return,
            },
        };
        self.note(fingerprint, class, number, place);
    }

    fn walk_fields(&mut self, fingerprint: usize, value: Value<'_>, place: Option<u64>) {
        let variant = value.variant().map_or("", |body| &body.name);
        for (index, (name, field)) in value.fields().enumerate() {
            let step = || match label(&value.ty.name, variant, name) {
                label if label.is_empty() => name.into(),
                label => label,
            };
            let part = self.part(fingerprint, index, step);
            self.walk(part, field, place);
        }
    }

    /// The fingerprint of the part of `whole` with this `index`, which is called `step`.
    #[inline]
    fn part(&mut self, whole: usize, index: usize, step: impl FnOnce() -> String) -> usize {
        if let Some(&part @ 1..) = self.fingerprints[whole].parts.get(index) {
            return part;
        }
        let part = self.fingerprints.len();
        let Fingerprint { path, parts, .. } = &mut self.fingerprints[whole];
        parts.resize(parts.len().max(index + 1), 0);
        parts[index] = part;
        let path = format!("{path}{}/", step());
        self.fingerprints.push(Fingerprint { path, ..Fingerprint::default() });
        part
    }

    #[inline]
    fn note(&mut self, index: usize, class: &'static str, number: u128, place: Option<u64>) {
        let number = place.map_or(number, |place| hash(place, &number.to_le_bytes()).into());
        let fingerprint = &mut self.fingerprints[index];
        if fingerprint.present.is_none() {
            self.open.push(index);
        }
        fingerprint.class = class;
        fingerprint.present = Some(fingerprint.present.unwrap_or(0).wrapping_add(number));
    }

    pub fn write(self, out: &mut Vec<u8>) {
        for Fingerprint { path, class, hash, varies, objects, .. } in self.fingerprints {
            if varies || (class == HOLDERS && objects < self.objects) {
                out.put_block(format!("{path}{class}").as_bytes());
                out.put(&hash.to_le_bytes());
            }
        }
    }
}

/// The class of a number or a text, and a number that stands for it.
#[inline]
fn scalar(value: Value<'_>) -> Option<(&'static str, u128)> {
    Some(match value.ty.form {
        Form::Unsigned | Form::Bool | Form::Char => ("integer", unsigned(value.record)),
        Form::Signed => ("integer", value.signed().cast_unsigned()),
        // Rounded, so that a field can be widened.
        Form::Float => ("float", (value.float() as f32).to_bits().into()),
        Form::Text => ("text", hash(0, value.tail).into()),
        Form::Pod => ("memory", hash(0, value.record).into()),
        _ => return None,
    })
}
