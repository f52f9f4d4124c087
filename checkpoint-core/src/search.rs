//! Finds the values of one type in the bytes of another.

use alloc::vec::Vec;
use core::any::type_name;

use crate::codec::read_len;
use crate::schema::{Field, Form, Shape, tag_size};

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
    /// The bytes behind a shared pointer, a trait object or a slot map do not say how long they
    /// are, so the search of the tail ends at the first of those.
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
        let mut search = Search { bytes, wanted: Self::is::<T>, tail: Some(0), found: Vec::new() };
        search.next_value(self);
        search.found
    }

    fn is<T>(&self) -> bool {
        (self.name)() == type_name::<T>()
    }
}

struct Search<'a> {
    bytes: &'a [u8],
    wanted: fn(&Shape) -> bool,
    /// Where the unread part of the tail starts, for as long as that is known.
    tail: Option<usize>,
    found: Vec<usize>,
}

impl Search<'_> {
    /// Skips `len` bytes of the tail, and returns where they start.
    fn take(&mut self, len: usize) -> Option<usize> {
        let start = self.tail?;
        self.tail = Some(start + len);
        Some(start)
    }

    /// Searches the value whose record is next in the tail.
    fn next_value(&mut self, shape: &Shape) {
        if let Some(start) = self.take(shape.size) {
            self.value(shape, start);
        }
    }

    /// Searches the value whose record is at `start`.
    fn value(&mut self, shape: &Shape, start: usize) {
        let record = &self.bytes[start..start + shape.size];
        if (self.wanted)(shape) {
            self.found.push(start);
        }
        match shape.form {
            Form::Struct(body) => self.fields(body.fields, start),
            Form::Enum(variants) => {
                let mut tag = [0; 4];
                let width = tag_size(variants.len());
                tag[..width].copy_from_slice(&record[..width]);
                self.fields(variants[u32::from_le_bytes(tag) as usize].fields, start + width);
            }
            Form::Array(item, len) => {
                for index in 0..len {
                    self.value(item(), start + index * item().size);
                }
            }
            Form::Inline(inner) => self.value(inner(), start),
            Form::Boxed(inner) => self.next_value(inner()),
            Form::List(item) => {
                for _ in 0..read_len(record) {
                    self.next_value(item());
                }
            }
            Form::Map { key, value, .. } => {
                for _ in 0..read_len(record) {
                    self.next_value(key());
                    self.next_value(value());
                }
            }
            Form::Text | Form::Opaque(_) => _ = self.take(read_len(record)),
            Form::Kept(inner) if !inner.is_empty() || shape.care.check => self.tail = None,
            _ => {}
        }
    }

    fn fields(&mut self, fields: &[Field], mut start: usize) {
        for field in fields {
            let shape = (field.shape)();
            self.value(shape, start);
            start += shape.size;
        }
    }
}
