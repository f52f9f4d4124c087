//! Made-up values of a schema's types, which between them hold every variant of every enum.

use alloc::vec;
use alloc::vec::Vec;

use crate::tables::schema::{Form, Schema};

#[derive(Clone, Default)]
struct Sample {
    record: Vec<u8>,
    tail: Vec<u8>,
}

/// Values of the root type, in which each number is `number`, and each list has one item. The first has
/// the first variant of each enum, and the last has the last.
pub fn samples(schema: &Schema, number: u8) -> Vec<Vec<u8>> {
    // Each round reaches one container further in than the last. The samples of a type that contains
    // itself would then grow for ever, so a type that is being visited stands for its simplest value.
    let mut simplest = vec![Vec::new(); schema.types.len()];
    for _ in &schema.types {
        for ty in 0..schema.types.len() {
            if simplest[ty].is_empty() {
                simplest[ty] = combine(schema, ty, number, &simplest);
                simplest[ty].truncate(1);
            }
        }
    }
    let mut all = simplest;
    visit(schema, schema.root, number, &mut all, &mut vec![false; schema.types.len()]);
    all.swap_remove(schema.root)
        .into_iter()
        .map(|Sample { record, tail }| [record, tail].concat())
        .collect()
}

fn visit(schema: &Schema, ty: usize, number: u8, all: &mut [Vec<Sample>], seen: &mut [bool]) {
    if !core::mem::replace(&mut seen[ty], true) {
        for part in schema[ty].form.inline_parts().chain(schema[ty].form.items()) {
            visit(schema, part, number, all, seen);
        }
        all[ty] = combine(schema, ty, number, all);
    }
}

/// The samples of `ty`, from those of its parts in `all`. There are none if a part that it needs has none.
fn combine(schema: &Schema, ty: usize, number: u8, all: &[Vec<Sample>]) -> Vec<Sample> {
    let ty = &schema[ty];
    let record = |start: &[u8], rest: &[u8]| {
        let mut record = [start, rest].concat();
        record.resize(ty.size, 0);
        record
    };
    let plain = |start: &[u8]| vec![Sample { record: record(start, &[]), tail: Vec::new() }];
    match ty.form {
        Form::Bool | Form::Unsigned | Form::Signed => plain(&[number]),
        Form::Float if ty.size == 4 => plain(&f32::from(number).to_le_bytes()),
        Form::Float => plain(&f64::from(number).to_le_bytes()),
        Form::Id => plain(&[0, 0, 0, 0, 1]),
        Form::Char
        | Form::Pod
        | Form::Text
        | Form::Opaque
        | Form::Document
        | Form::Collection
        | Form::Array(_, 0) => plain(&[]),
        Form::Array(element, len) => {
            let repeat = |sample: &Sample| Sample {
                record: sample.record.repeat(len),
                tail: sample.tail.repeat(len),
            };
            all[element].iter().map(repeat).collect()
        }
        Form::Struct(_) | Form::Enum(_) => {
            let mut samples = Vec::new();
            for (tag, body) in ty.form.variants().iter().enumerate() {
                let tag = &tag.to_le_bytes()[..ty.form.tag_size()];
                for fields in
                    side_by_side(body.fields.iter().map(|field| &all[field.ty][..]).collect())
                {
                    let records: Vec<_> = fields.iter().map(|field| &field.record[..]).collect();
                    let tails: Vec<_> = fields.iter().map(|field| &field.tail[..]).collect();
                    samples.push(Sample {
                        record: record(tag, &records.concat()),
                        tail: tails.concat(),
                    });
                }
            }
            samples
        }
        Form::List(_) | Form::Map { .. } | Form::Boxed(_) => {
            let entries = side_by_side(ty.form.items().map(|item| &all[item][..]).collect());
            if entries.is_empty() && !matches!(ty.form, Form::Boxed(_)) {
                return plain(&[]);
            }
            let holding = |entry: Vec<&Sample>| {
                let parts: Vec<_> =
                    entry.iter().flat_map(|item| [&item.record[..], &item.tail]).collect();
                Sample { record: record(&[1], &[]), tail: parts.concat() }
            };
            entries.into_iter().map(holding).collect()
        }
    }
}

/// The first of each list, then the second of each, and so on. One that runs out repeats its last.
fn side_by_side(lists: Vec<&[Sample]>) -> Vec<Vec<&Sample>> {
    let longest = lists.iter().map(|list| list.len()).max().unwrap_or(1);
    let row = |index: usize| lists.iter().map(|list| list.get(index).or(list.last())).collect();
    (0..longest).filter_map(row).collect()
}
