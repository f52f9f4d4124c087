//! Where a type's containers are, with everything of a fixed size left out, for code that must step
//! over many values quickly.

use alloc::vec::Vec;

use super::codec::read_len;
use super::per_shape::{PerShape, address};
use super::shape::{Field, Form, Shape, tag_size};

/// A type and those of the items in its containers. The first is the type itself.
#[derive(Debug)]
pub struct Layout {
    pub types: Vec<Item>,
    /// Whether its shape says how long each part of the tail is.
    pub is_complete: bool,
}

#[derive(Debug)]
pub struct Item {
    /// The size of its record.
    pub size: usize,
    /// What makes up its tail, in order.
    pub parts: Vec<Part>,
}

/// A field, at any depth of structs, that has a tail.
#[derive(Debug)]
pub struct Part {
    /// Where it is in the record.
    pub at: usize,
    pub tail: Tail,
}

/// Numbers are indices into [`Layout::types`].
#[derive(Debug)]
pub enum Tail {
    Bytes,
    List(usize),
    Map([usize; 2]),
    Boxed(usize),
    Array { len: usize, element: Item },
    Enum(Vec<Vec<Part>>),
}

impl Layout {
    pub fn of(shape: &'static Shape) -> &'static Self {
        static LAYOUTS: PerShape<Layout> = PerShape::new();
        LAYOUTS.get(shape, || {
            let mut builder = Builder { shapes: alloc::vec![shape], is_complete: true };
            let mut types = Vec::new();
            while let Some(&shape) = builder.shapes.get(types.len()) {
                types.push(builder.item(shape));
            }
            Self { types, is_complete: builder.is_complete }
        })
    }

    /// Where the value of the type `ty` that starts at `start` ends.
    #[inline]
    pub fn skip_value(&self, ty: usize, bytes: &[u8], start: usize) -> usize {
        let Item { size, parts } = &self.types[ty];
        self.skip_tail(parts, &bytes[start..], bytes, start + size)
    }

    /// Where the tail ends that starts at `at`, of the value that `record` starts with.
    #[inline]
    pub fn skip_tail(&self, parts: &[Part], record: &[u8], bytes: &[u8], mut at: usize) -> usize {
        for part in parts {
            let record = &record[part.at..];
            at = match part.tail {
                Tail::Bytes => at + read_len(&record[..4]),
                Tail::List(item) if self.types[item].parts.is_empty() => {
                    at + read_len(&record[..4]) * self.types[item].size
                }
                ref nested => self.skip_nested(nested, record, bytes, at),
            };
        }
        at
    }

    fn skip_nested(&self, tail: &Tail, record: &[u8], bytes: &[u8], at: usize) -> usize {
        let count = || 0..read_len(&record[..4]);
        match tail {
            Tail::Bytes => at + count().end,
            &Tail::List(item) => count().fold(at, |at, _| self.skip_value(item, bytes, at)),
            &Tail::Map([key, value]) => count()
                .fold(at, |at, _| self.skip_value(value, bytes, self.skip_value(key, bytes, at))),
            &Tail::Boxed(item) => self.skip_value(item, bytes, at),
            Tail::Array { len, element } => (0..*len).fold(at, |at, index| {
                self.skip_tail(&element.parts, &record[index * element.size..], bytes, at)
            }),
            Tail::Enum(variants) => {
                self.skip_tail(&variants[read_tag(variants.len(), record)], record, bytes, at)
            }
        }
    }
}

/// The tag that `record` starts with, for an enum of that many `variants`.
#[inline]
pub fn read_tag(variants: usize, record: &[u8]) -> usize {
    record[..tag_size(variants)].iter().rev().fold(0, |tag, &byte| tag << 8 | usize::from(byte))
}

struct Builder {
    /// Those of [`Layout::types`], made or still to be made.
    shapes: Vec<&'static Shape>,
    is_complete: bool,
}

impl Builder {
    fn index(&mut self, shape: &'static Shape) -> usize {
        self.shapes.iter().position(|&known| address(known) == address(shape)).unwrap_or_else(
            || {
                self.shapes.push(shape);
                self.shapes.len() - 1
            },
        )
    }

    fn item(&mut self, shape: &'static Shape) -> Item {
        let mut parts = Vec::new();
        self.add(shape, 0, &mut parts);
        Item { size: shape.size, parts }
    }

    fn add(&mut self, shape: &'static Shape, at: usize, parts: &mut Vec<Part>) {
        let tail = match shape.form {
            Form::Text | Form::Opaque(_) | Form::Document(_) => Tail::Bytes,
            Form::List(item) => Tail::List(self.index(item())),
            Form::Map { key, value, .. } => Tail::Map([self.index(key()), self.index(value())]),
            Form::Boxed(item) => Tail::Boxed(self.index(item())),
            Form::Inline(inner) => return self.add(inner(), at, parts),
            Form::Struct(body) => return self.add_fields(body.fields, at, parts),
            Form::Array(element, len) => match self.item(element()) {
                element if element.parts.is_empty() => return,
                element => Tail::Array { len, element },
            },
            Form::Enum(variants) => {
                let mut all = Vec::new();
                for body in variants {
                    self.add_fields(
                        body.fields,
                        tag_size(variants.len()),
                        all.push_mut(Vec::new()),
                    );
                }
                if all.iter().all(Vec::is_empty) {
                    return;
                }
                Tail::Enum(all)
            }
            _ => {
                self.is_complete &= !shape.has_hidden_tail();
                return;
            }
        };
        parts.push(Part { at, tail });
    }

    fn add_fields(&mut self, fields: &[Field], mut at: usize, parts: &mut Vec<Part>) {
        for field in fields {
            let shape = (field.shape)();
            self.add(shape, at, parts);
            at += shape.size;
        }
    }
}
