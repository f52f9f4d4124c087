//! Noticing that objects with no keys were moved, swapped or replaced.
//!
//! A *print* is a hash of what one field holds in each such object of a type, as built. There is
//! one for each field, so that a patch can add and remove fields. A field that is the same in all
//! the objects tells none apart and has no print, so a patch can retune it.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Display;

use crate::inspect::checksum::hash;
use crate::inspect::schema::{Form, label};
use crate::inspect::text::transform_schema;
use crate::inspect::value::{Value, unsigned};
use crate::inspect::wire::Put;

/// Only this many elements of an array get prints.
const ELEMENTS: usize = 16;

#[derive(Default)]
struct Print {
    /// The fields that lead to it, each as `Type.field`, and then what it holds; joined by `/`.
    path: String,
    hash: u64,
    first: Option<u128>,
    varies: bool,
    /// An enum's tags, in order of first use, so that variants can be renamed and reordered.
    tags: Vec<usize>,
}

#[derive(Default)]
pub struct Prints {
    fields: Vec<Print>,
    parent: Print,
}

impl Print {
    #[inline]
    fn add(&mut self, value: u128) {
        self.varies |= *self.first.get_or_insert(value) != value;
        self.hash = hash(self.hash, &value.to_le_bytes());
    }
}

impl Prints {
    /// Takes in the next object.
    pub fn add(&mut self, value: Option<Value<'_>>, transform: &[u8], parent: Option<&u64>) {
        let transform = (!transform.is_empty()).then(|| Value::root(transform_schema(), transform));
        let mut next = 0;
        value.into_iter().chain(transform).for_each(|value| self.walk(value, &"", &mut next));
        parent.inspect(|&&parent| self.parent.add(parent.into()));
    }

    fn walk(&mut self, value: Value<'_>, path: &dyn Display, next: &mut usize) {
        let class = match value.ty.form {
            Form::Struct(_) => {
                for (name, field) in value.fields() {
                    let step = core::fmt::from_fn(|f| match label(&value.ty.name, "", name) {
                        label if label.is_empty() => write!(f, "{path}{name}/"),
                        label => write!(f, "{path}{label}/"),
                    });
                    self.walk(field, &step, next);
                }
                return;
            }
            Form::Array(..) => {
                for (index, element) in value.parts().take(ELEMENTS).enumerate() {
                    self.walk(element, &format_args!("{path}{index}/"), next);
                }
                return;
            }
            Form::Unsigned | Form::Signed | Form::Bool | Form::Char => "integer",
            Form::Float => "float",
            Form::Text => "text",
            Form::Pod => "memory",
            Form::Enum(_) => "variant",
            _ => return,
        };
        if *next == self.fields.len() {
            self.fields.push(Print { path: format!("{path}{class}"), ..Print::default() });
        }
        let print = &mut self.fields[*next];
        *next += 1;
        let number = match value.ty.form {
            Form::Signed => value.signed().cast_unsigned(),
            // Rounded, so that a field can be widened.
            Form::Float => (value.float() as f32).to_bits().into(),
            Form::Text => hash(0, value.tail).into(),
            Form::Pod => hash(0, value.record).into(),
            Form::Enum(_) => {
                let known = print.tags.iter().position(|&tag| tag == value.tag());
                print.tags.extend(known.is_none().then(|| value.tag()));
                known.unwrap_or(print.tags.len() - 1) as u128
            }
            _ => unsigned(value.record),
        };
        print.add(number);
    }

    pub fn write(mut self, out: &mut Vec<u8>) {
        self.parent.path = "parent".into();
        for print in self.fields.iter().chain([&self.parent]).filter(|print| print.varies) {
            out.put_block(print.path.as_bytes());
            out.put(&print.hash.to_le_bytes());
        }
    }
}
