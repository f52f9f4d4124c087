//! A cursor over saved bytes, which are known to fit their schema.

use super::schema::{Form, Schema, Type, Variant};
use crate::model::arena::Reader;
use crate::model::codec::read_len;

/// One saved value. Boxes are looked through, so `ty` is never one.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub schema: &'a Schema,
    pub ty: &'a Type,
    pub record: &'a [u8],
    pub tail: &'a [u8],
}

/// A little-endian number of at most 16 bytes.
#[inline]
pub fn unsigned(bytes: &[u8]) -> u128 {
    match *bytes {
        [byte] => byte.into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte)),
    }
}

/// The length of the tail that `bytes` start with, for the value that `record` starts with.
pub fn tail_len(schema: &Schema, ty: &Type, record: &[u8], bytes: &[u8]) -> usize {
    let after = |len: usize, ty: &Type, record: &[u8]| match ty.form {
        _ if ty.fixed => len,
        Form::Text | Form::Opaque | Form::Document => len + read_len(&record[..4]),
        _ => len + tail_len(schema, ty, record, &bytes[len..]),
    };
    let after_item = |len, item| {
        let item: &Type = &schema[item];
        after(len + item.size, item, &bytes[len..])
    };
    match ty.form {
        Form::Text | Form::Opaque | Form::Document => after(0, ty, record),
        Form::Boxed(inner) => after_item(0, inner),
        Form::List(item) if schema[item].fixed => read_len(&record[..4]) * schema[item].size,
        Form::List(_) | Form::Map { .. } => {
            (0..read_len(&record[..4])).fold(0, |len, _| ty.form.items().fold(len, after_item))
        }
        Form::Array(element, count) => {
            let element = &schema[element];
            (0..count).fold(0, |len, index| after(len, element, &record[index * element.size..]))
        }
        _ => {
            let variant = ty.form.variants().get(unsigned(&record[..ty.form.tag_size()]) as usize);
            let fields = variant.map_or(&[][..], |body| &body.fields).iter();
            fields.fold(0, |len, field| after(len, &schema[field.ty], &record[field.at..]))
        }
    }
}

impl<'a> Value<'a> {
    /// The value that has `record`, and whose tail is next in `input`.
    #[inline]
    pub fn new(schema: &'a Schema, ty: usize, record: &'a [u8], input: &mut Reader<'a>) -> Self {
        let ty = &schema[ty];
        if let Form::Boxed(inner) = ty.form {
            return Self::read(schema, inner, input);
        }
        let tail =
            if ty.fixed { &[] } else { input.take(tail_len(schema, ty, record, input.rest())) };
        Self { schema, ty, record, tail }
    }

    /// The value whose record and tail are next in `input`.
    #[inline]
    pub fn read(schema: &'a Schema, ty: usize, input: &mut Reader<'a>) -> Self {
        Self::new(schema, ty, input.take(schema[ty].size), input)
    }

    /// The record and tail of the value of the schema's root type that is next in `input`.
    #[inline(always)]
    pub fn take(schema: &'a Schema, input: &mut Reader<'a>) -> &'a [u8] {
        if schema.root().fixed {
            return input.take(schema.root().size);
        }
        let start = input.rest();
        Self::read(schema, schema.root, input);
        &start[..start.len() - input.rest().len()]
    }

    /// The value of the schema's root type whose record and tail are exactly `bytes`.
    pub fn root(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        let mut ty = schema.root();
        while let Form::Boxed(inner) = ty.form {
            ty = &schema[inner];
        }
        let (record, tail) = bytes.split_at(ty.size);
        Self { schema, ty, record, tail }
    }

    /// The length of a text, list or map.
    #[inline]
    pub fn count(&self) -> usize {
        read_len(self.record)
    }

    /// Which of [`Form::variants`] this is.
    #[inline]
    pub fn tag(&self) -> usize {
        unsigned(&self.record[..self.ty.form.tag_size()]) as usize
    }

    #[inline]
    pub fn variant(&self) -> Option<&'a Variant> {
        self.ty.form.variants().get(self.tag())
    }

    /// The fields, the elements, or each key and then its value.
    pub fn parts(&self) -> Parts<'a> {
        let len = match self.ty.form {
            Form::Array(_, len) => len,
            Form::List(_) => self.count(),
            Form::Map { .. } => 2 * self.count(),
            _ => self.variant().map_or(0, |body| body.fields.len()),
        };
        let record = Reader::new(&self.record[self.ty.form.tag_size()..]);
        let variant = self.variant();
        let tail = Reader::new(self.tail);
        Parts { schema: self.schema, form: &self.ty.form, variant, record, tail, indices: 0..len }
    }

    /// One field of a struct or variant. Only one with a tail needs those before it measured.
    #[cfg(feature = "file")]
    #[inline]
    pub fn field(&self, index: usize) -> Self {
        let schema = self.schema;
        let fields = &self.ty.form.variants()[self.tag()].fields;
        let field = &fields[index];
        let mut tail = Reader::new(self.tail);
        if !schema[field.ty].fixed {
            for earlier in fields[..index].iter().filter(|earlier| !schema[earlier.ty].fixed) {
                tail.take(tail_len(
                    schema,
                    &schema[earlier.ty],
                    &self.record[earlier.at..],
                    tail.rest(),
                ));
            }
        }
        Self::new(schema, field.ty, &self.record[field.at..][..schema[field.ty].size], &mut tail)
    }

    /// The fields of a struct or variant, with their names.
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let fields = self.variant().into_iter().flat_map(|body| &body.fields);
        fields.map(|field| field.name.as_str()).zip(self.parts())
    }

    /// The keys and values of a map.
    pub fn entries(&self) -> impl Iterator<Item = (Self, Self)> + use<'a> {
        let mut parts = self.parts();
        core::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub fn signed(&self) -> i128 {
        let unused = 128 - 8 * self.record.len() as u32;
        (unsigned(self.record) << unused).cast_signed() >> unused
    }

    pub fn float(&self) -> f64 {
        let bits = unsigned(self.record);
        match self.record.len() {
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        }
    }

    pub fn size(&self) -> usize {
        self.record.len() + self.tail.len()
    }
}

/// See [`Value::parts`].
pub struct Parts<'a> {
    schema: &'a Schema,
    form: &'a Form,
    variant: Option<&'a Variant>,
    record: Reader<'a>,
    tail: Reader<'a>,
    indices: core::ops::Range<usize>,
}

impl<'a> Iterator for Parts<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        let index = self.indices.next()?;
        let (ty, holder) = match *self.form {
            Form::Array(element, _) => (element, &mut self.record),
            Form::List(item) => (item, &mut self.tail),
            Form::Map { key, value, .. } => ([key, value][index % 2], &mut self.tail),
            _ => (self.variant?.fields[index].ty, &mut self.record),
        };
        let record = holder.take(self.schema[ty].size);
        Some(Value::new(self.schema, ty, record, &mut self.tail))
    }
}
