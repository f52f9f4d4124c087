//! Whether two tails hold the same value, although a hash map writes its entries in any order.

use alloc::vec::Vec;

use crate::arena::Reader;
use crate::codec::read_len;
use crate::schema::{Field, Form, Shape, tag_size};

/// Compares the tails of two values that both have this `record`. Bytes may follow `saved`.
pub fn same_entries(shape: &Shape, record: &[u8], live: &[u8], saved: &[u8]) -> bool {
    let [live, saved] = [live, saved].map(|tail| {
        let mut sorted = Vec::new();
        copy_tail(shape, record, &mut Reader::new(tail), &mut sorted).map(|()| sorted)
    });
    live.is_some() && live == saved
}

/// Copies a tail with every hash map's entries sorted. Gives `None` if the schema cannot follow it.
fn copy_tail(shape: &Shape, record: &[u8], tail: &mut Reader<'_>, out: &mut Vec<u8>) -> Option<()> {
    let mut parts = Reader::new(record);
    let mut fields = |fields: &[Field], parts: &mut Reader<'_>| {
        let mut shapes = fields.iter().map(|field| (field.shape)());
        shapes.try_for_each(|shape| copy_tail(shape, parts.take(shape.size), tail, out))
    };
    match shape.form {
        Form::Struct(body) => fields(body.fields, &mut parts),
        Form::Enum(variants) => {
            let tag = parts.take(tag_size(variants.len())).iter().rev();
            fields(
                variants[tag.fold(0, |tag, &byte| tag << 8 | usize::from(byte))].fields,
                &mut parts,
            )
        }
        Form::Array(item, len) => {
            (0..len).try_for_each(|_| copy_tail(item(), parts.take(item().size), tail, out))
        }
        Form::Inline(inner) => copy_tail(inner(), record, tail, out),
        Form::Boxed(inner) => copy_value(inner(), tail, out),
        Form::List(item) => (0..read_len(record)).try_for_each(|_| copy_value(item(), tail, out)),
        Form::Text | Form::Opaque(_) => {
            out.extend(tail.take(read_len(record)));
            Some(())
        }
        Form::Map { key, value, ordered } => {
            let entries = (0..read_len(record)).map(|_| {
                let mut entry = Vec::new();
                [key, value]
                    .iter()
                    .try_for_each(|part| copy_value(part(), tail, &mut entry))
                    .map(|()| entry)
            });
            let mut entries = entries.collect::<Option<Vec<_>>>()?;
            if !ordered {
                entries.sort_unstable();
            }
            out.extend(entries.concat());
            Some(())
        }
        Form::Kept(inner) => (inner.is_empty() && !shape.care.check).then_some(()),
        _ => Some(()),
    }
}

fn copy_value(shape: &Shape, tail: &mut Reader<'_>, out: &mut Vec<u8>) -> Option<()> {
    let record = tail.take(shape.size);
    out.extend(record);
    copy_tail(shape, record, tail, out)
}
