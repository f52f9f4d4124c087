//! Walks the bytes of a value by its shape, with no need for a schema.

use alloc::vec::Vec;
use core::any::type_name;
use core::ops::Range;

use crate::model::codec::read_len;
use crate::model::document::{self, sort_entries};
use crate::model::layout::read_tag;
use crate::model::shape::{Field, Form, Shape, tag_size};

impl Shape {
    /// Whether a value of this type can have a saved `T` in it.
    ///
    /// ```
    /// # use checkpoint_core::engine::Codec;
    /// let shape = <<Vec<(u8, i16)> as checkpoint_core::Checkpoint>::Codec as Codec<Vec<(u8, i16)>>>::shape();
    /// assert!(shape.may_contain::<i16>() && !shape.may_contain::<f32>());
    /// ```
    pub fn may_contain<T>(&'static self) -> bool {
        let mut found = false;
        self.for_each_type(|shape| found |= shape.is::<T>());
        found
    }

    /// Lists where the record of each `T` starts in `bytes`, which a [`Writer`](crate::engine::Writer)
    /// made of one value of this type. An engine uses it to point ids at other objects.
    ///
    /// The bytes behind an unlisted trait object or a slot map do not say how long they are, so the search of
    /// the tail ends at the first of those. The target of a shared pointer is not in `bytes` at all.
    ///
    /// ```
    /// use checkpoint_core::Checkpoint;
    /// use checkpoint_core::engine::{Codec, Writer};
    ///
    /// type Pairs = Vec<(u8, i16)>;
    /// type PairsCodec = <Pairs as Checkpoint>::Codec;
    ///
    /// let mut out = Writer::default();
    /// out.value(&mut PairsCodec::default(), &vec![(1u8, 2i16), (3, 4)]);
    /// assert_eq!(<PairsCodec as Codec<Pairs>>::shape().find::<i16>(out.bytes()), [5, 8]);
    /// ```
    pub fn find<T>(&self, bytes: &[u8]) -> Vec<usize> {
        let mut found = Vec::new();
        let mut note = |step: Found<'_>| match step {
            Found::Record(shape, record) if shape.is::<T>() => {
                found.push(record.as_ptr().addr() - bytes.as_ptr().addr())
            }
            _ => {}
        };
        ShapeWalk { bytes, tail: Some(0), visit: &mut note }.next_value(self);
        found
    }

    /// Passes on the shape and the record of each shared pointer in `bytes`, which are any number of values.
    pub(crate) fn for_each_pointer(&self, bytes: &[u8], mut visit: impl FnMut(&Self, &[u8])) {
        let mut note = |step: Found<'_>| {
            if let Found::Record(shape @ Self { form: Form::Pointer(_), .. }, record) = step {
                visit(shape, record);
            }
        };
        let mut walk = ShapeWalk { bytes, tail: Some(0), visit: &mut note };
        while walk.tail.is_some_and(|at| at < bytes.len()) {
            walk.next_value(self);
        }
    }

    fn is<T>(&self) -> bool {
        (self.name)() == type_name::<T>()
    }
}

/// Whether two values that both have this `record` are equal, although a hash map writes its entries
/// in any order. Bytes may follow either tail.
pub fn same_entries(shape: &Shape, record: &[u8], live: &[u8], saved: &[u8]) -> bool {
    let live = with_sorted_entries(shape, [record, live].concat());
    live.is_some() && live == with_sorted_entries(shape, [record, saved].concat())
}

/// Gives `None` if the shape cannot follow the tail.
fn with_sorted_entries(shape: &Shape, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let mut maps = Vec::new();
    let mut documents = Vec::new();
    let mut note = |step: Found<'_>| match step {
        Found::HashMap(bounds) => maps.push(bounds.to_vec()),
        Found::Document(range) => documents.push(range),
        Found::Record(..) => {}
    };
    let mut walk = ShapeWalk { bytes: &bytes, tail: Some(0), visit: &mut note };
    walk.next_value(shape);
    let end = walk.tail?;
    for range in documents {
        let sorted = document::sorted(&bytes[range.clone()]).into_owned();
        bytes[range].copy_from_slice(&sorted);
    }
    // A map comes after those inside it, which are therefore sorted before its entries are moved.
    for bounds in maps {
        sort_entries(&mut bytes, &bounds);
    }
    bytes.truncate(end);
    Some(bytes)
}

/// What a walk comes across.
enum Found<'a> {
    /// A value, and its record.
    Record(&'a Shape, &'a [u8]),
    /// A map whose order means nothing: where each entry starts, and where the last one ends.
    HashMap(&'a [usize]),
    /// Where a serde value is.
    Document(Range<usize>),
}

struct ShapeWalk<'a> {
    bytes: &'a [u8],
    /// Where the unread part of the tail starts, for as long as that is known.
    tail: Option<usize>,
    visit: &'a mut dyn FnMut(Found<'_>),
}

impl ShapeWalk<'_> {
    /// Skips `len` bytes of the tail, and returns where they start.
    fn take(&mut self, len: usize) -> Option<usize> {
        let start = self.tail?;
        self.tail = Some(start + len);
        Some(start)
    }

    /// Walks the value whose record is next in the tail.
    fn next_value(&mut self, shape: &Shape) {
        if let Some(start) = self.take(shape.size) {
            self.value(shape, &self.bytes[start..]);
        }
    }

    /// Walks the value that `record` starts with.
    fn value(&mut self, shape: &Shape, record: &[u8]) {
        let record = &record[..shape.size];
        (self.visit)(Found::Record(shape, record));
        match shape.form {
            Form::Struct(body) => self.fields(body.fields, record),
            Form::Enum(variants) => {
                let body = &variants[read_tag(variants.len(), record)];
                self.fields(body.fields, &record[tag_size(variants.len())..]);
            }
            Form::Array(item, len) => {
                for index in 0..len {
                    self.value(item(), &record[index * item().size..]);
                }
            }
            Form::Inline(inner) => self.value(inner(), record),
            Form::Boxed(inner) => self.next_value(inner()),
            Form::List(item) => {
                for _ in 0..read_len(record) {
                    self.next_value(item());
                }
            }
            Form::Map { key, value, ordered } => {
                let mut bounds = Vec::from_iter(self.tail);
                for _ in 0..read_len(record) {
                    self.next_value(key());
                    self.next_value(value());
                    bounds.extend(self.tail);
                }
                if !ordered {
                    (self.visit)(Found::HashMap(&bounds));
                }
            }
            Form::Text | Form::Opaque(_) => _ = self.take(read_len(record)),
            Form::Document(_) => {
                if let Some(start) = self.take(read_len(record)) {
                    (self.visit)(Found::Document(start..start + read_len(record)));
                }
            }
            _ if shape.has_hidden_tail() => self.tail = None,
            _ => {}
        }
    }

    fn fields(&mut self, fields: &[Field], mut records: &[u8]) {
        for field in fields {
            let shape = (field.shape)();
            self.value(shape, records);
            records = &records[shape.size..];
        }
    }
}
