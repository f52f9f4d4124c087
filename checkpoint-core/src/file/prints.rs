//! Noticing that objects with no keys were moved, swapped or replaced.
//!
//! A *print* is a hash of what one field holds in each such object of a type, as built. There is
//! one for each field, however deep, so that a patch can add and remove fields. A field that is the
//! same in all the objects tells none apart and has no print, so a patch can retune it.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::inspect::checksum::hash;
use crate::inspect::schema::{Form, label};
use crate::inspect::text::transform_schema;
use crate::inspect::value::{Value, unsigned};
use crate::inspect::wire::Put;

/// This many elements of an array get prints of their own. The rest share one, as a list's do.
const ELEMENTS: usize = 16;

/// The prints that all others are parts of, in the order of [`Prints::new`].
const VALUE: usize = 0;
const TRANSFORM: usize = 1;
const PARENT: usize = 2;

#[derive(Default)]
struct Print {
    /// The fields that lead to it, each as `Type.field` and followed by `/`.
    path: String,
    /// What it holds.
    class: &'static str,
    /// The prints of its fields, variants or elements. Zero for one that no object has had.
    parts: Vec<usize>,
    /// What the present object has had so far: the sum, if it is in a list.
    present: Option<u128>,
    hash: u64,
    first: Option<u128>,
    varies: bool,
    /// How many objects have had it.
    objects: u64,
}

pub struct Prints {
    prints: Vec<Print>,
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

/// The class of a print that notes which objects have a variant, or a parent of some type.
const HOLDERS: &str = "holders";

impl Prints {
    pub fn new() -> Self {
        Self { prints: <[Print; 3]>::default().into(), open: Vec::new(), objects: 0 }
    }

    /// Takes in the next object.
    pub fn add(&mut self, value: Option<Value<'_>>, transform: &[u8], parent: Option<Parent<'_>>) {
        value.into_iter().for_each(|value| self.walk(VALUE, value, None));
        if !transform.is_empty() {
            self.walk(TRANSFORM, Value::root(transform_schema(), transform), None);
        }
        if let Some(Parent { kind, identity }) = parent {
            self.note(PARENT, "parent", identity.into(), None);
            if let Some((kind, name)) = kind {
                let print = self.part(PARENT, kind, || format!("parent/{name}"));
                self.note(print, HOLDERS, 0, None);
            }
        }
        for index in self.open.drain(..) {
            let print = &mut self.prints[index];
            let value = print.present.take().unwrap_or(0);
            print.varies |= *print.first.get_or_insert(value) != value;
            let place = if print.class == HOLDERS { self.objects } else { 0 };
            print.hash = hash(print.hash, &value.wrapping_add(place.into()).to_le_bytes());
            print.objects += 1;
        }
        self.objects += 1;
    }

    /// Inside a container, `place` stands for the indices or keys that lead to `value`.
    fn walk(&mut self, print: usize, value: Value<'_>, place: Option<u64>) {
        let within = |step: &[u8]| Some(hash(place.unwrap_or(0), step));
        let (class, number) = match value.ty.form {
            Form::Struct(_) => return self.walk_fields(print, value, place),
            Form::Enum(ref variants) => {
                let name = || format!("{}.{}", value.ty.name, variants[value.tag()].name);
                let variant = self.part(print, value.tag(), name);
                self.walk_fields(variant, value, place);
                return self.note(variant, HOLDERS, 0, place);
            }
            Form::Array(..) => {
                for (index, element) in value.parts().enumerate() {
                    let own = index.min(ELEMENTS);
                    let part = self.part(print, own, || format!("{own}"));
                    let shared = within(&(index as u64).to_le_bytes());
                    self.walk(part, element, if own < ELEMENTS { place } else { shared });
                }
                return;
            }
            Form::List(_) => {
                let part = self.part(print, 0, || "item".into());
                for (index, item) in (0u64..).zip(value.parts()) {
                    self.walk(part, item, within(&index.to_le_bytes()));
                }
                ("count", value.count() as u128)
            }
            // Their order means nothing, so a key that is a number or a text stands for it.
            Form::Map { .. } => {
                let keys = self.part(print, 0, || "key".into());
                let values = self.part(print, 1, || "value".into());
                for (key, value) in value.entries() {
                    let place = within(&scalar(key).map_or(0, |it| it.1).to_le_bytes());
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
        self.note(print, class, number, place);
    }

    fn walk_fields(&mut self, print: usize, value: Value<'_>, place: Option<u64>) {
        let variant = value.variant().map_or("", |body| &body.name);
        for (index, (name, field)) in value.fields().enumerate() {
            let step = || match label(&value.ty.name, variant, name) {
                label if label.is_empty() => name.into(),
                label => label,
            };
            let part = self.part(print, index, step);
            self.walk(part, field, place);
        }
    }

    /// The print of the part of `whole` with this `index`, which is called `step`.
    #[inline]
    fn part(&mut self, whole: usize, index: usize, step: impl FnOnce() -> String) -> usize {
        if let Some(&part @ 1..) = self.prints[whole].parts.get(index) {
            return part;
        }
        let part = self.prints.len();
        let Print { path, parts, .. } = &mut self.prints[whole];
        parts.resize(parts.len().max(index + 1), 0);
        parts[index] = part;
        let path = format!("{path}{}/", step());
        self.prints.push(Print { path, ..Print::default() });
        part
    }

    #[inline]
    fn note(&mut self, index: usize, class: &'static str, number: u128, place: Option<u64>) {
        let number = place.map_or(number, |place| hash(place, &number.to_le_bytes()).into());
        let print = &mut self.prints[index];
        self.open.extend(print.present.is_none().then_some(index));
        (print.class, print.present) =
            (class, Some(print.present.unwrap_or(0).wrapping_add(number)));
    }

    pub fn write(self, out: &mut Vec<u8>) {
        for Print { path, class, hash, varies, objects, .. } in self.prints {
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
