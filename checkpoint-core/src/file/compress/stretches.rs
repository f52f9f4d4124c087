//! Telling the compressor what the bytes of a file are.

use alloc::vec::Vec;
use core::ops::Range;

use crate::file::manifest::Manifest;
use crate::tables::body::Body;
use crate::tables::cursor::Value;
use crate::tables::schema::Form;

/// Fewer bytes than this are compressed with their neighbours.
const SHORT: usize = 512;

/// Some bytes of the contents, which are compressed apart from the rest.
pub struct Stretch {
    pub bytes: Range<usize>,
    /// Whether they are a whole block with no others in it, which a load can read where it lies.
    pub is_block: bool,
    /// Long runs of records among them.
    pub records: Vec<Records>,
}

/// Records of one size that lie side by side.
#[derive(Clone)]
pub struct Records {
    pub bytes: Range<usize>,
    pub size: usize,
    /// Whether each starts with a slot's number, which is mostly a little above the one before.
    pub ascends: bool,
}

/// The long stretches of `file`, in their order. `body` and `manifests` are parts of it.
pub fn find_stretches(
    file: &[u8],
    body: &Body<'_>,
    manifests: &[Option<Manifest<'_>>],
) -> Vec<Stretch> {
    let mut finder = Finder { file, stretches: Vec::new() };
    let mut in_root = Vec::new();
    finder.find_in_value(body.root(), &mut in_root);
    finder.add(body.root, true, in_root);
    for table in &body.tables {
        finder.add_block(table.generations.as_flattened(), 4, false);
        finder.add_block(table.states, 1, false);
        finder.add_block(
            table.hierarchy.unwrap_or_default().as_flattened().as_flattened(),
            8,
            true,
        );
        for column in &table.columns {
            // A tag may follow the slots in their block.
            let slots = column.slots.unwrap_or_default().as_flattened();
            finder.add(slots, false, Vec::from_iter(finder.records(slots, 4, true)));
            let ty = column.schema.root();
            finder.add_block(column.values, if ty.fixed { ty.size } else { 1 }, false);
        }
    }
    for built in manifests.iter().flatten().flat_map(|manifest| &manifest.0) {
        let runs = built.runs.as_flattened().as_flattened();
        finder.add(runs, false, Vec::from_iter(finder.records(runs, 12, true)));
        let keyed = built.keyed.as_flattened().as_flattened();
        finder.add(keyed, false, Vec::from_iter(finder.records(keyed, 16, false)));
    }
    finder.stretches.sort_unstable_by_key(|stretch| stretch.bytes.start);
    finder.stretches
}

struct Finder<'a> {
    file: &'a [u8],
    stretches: Vec<Stretch>,
}

impl Finder<'_> {
    fn range(&self, bytes: &[u8]) -> Range<usize> {
        let start = bytes.as_ptr().addr() - self.file.as_ptr().addr();
        start..start + bytes.len()
    }

    fn records(&self, bytes: &[u8], size: usize, ascends: bool) -> Option<Records> {
        let are_many =
            bytes.len() >= SHORT.max(size.saturating_mul(16)) && size <= super::MAX_RECORD;
        are_many.then(|| Records { bytes: self.range(bytes), size, ascends })
    }

    fn add(&mut self, bytes: &[u8], is_block: bool, records: Vec<Records>) {
        if bytes.len() >= SHORT {
            self.stretches.push(Stretch { bytes: self.range(bytes), is_block, records });
        }
    }

    fn add_block(&mut self, bytes: &[u8], size: usize, ascends: bool) {
        self.add(bytes, true, Vec::from_iter(self.records(bytes, size, ascends)));
    }

    fn find_in_value(&self, value: Value<'_>, found: &mut Vec<Records>) {
        let schema = value.schema;
        let (bytes, size) = match value.ty.form {
            Form::Array(item, _) => (value.record, schema[item].size),
            Form::List(item) if schema[item].fixed => (value.tail, schema[item].size),
            Form::Map { key, value: item, .. } if schema[key].fixed && schema[item].fixed => {
                (value.tail, schema[key].size + schema[item].size)
            }
            Form::Struct(_) | Form::Enum(_) if value.size() >= SHORT => {
                value.parts().for_each(|part| self.find_in_value(part, found));
                return found.sort_unstable_by_key(|records| records.bytes.start);
            }
            _ => return,
        };
        found.extend(self.records(bytes, size, false));
    }
}
