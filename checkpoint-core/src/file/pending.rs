//! A column's saved values, gathered so that they can be converted a batch at a time.

use alloc::vec::Vec;

use super::Error;
use super::bulk::{BATCH, Bulk};
use super::convert::{Base, Converter};
use crate::arena::{Reader, Writer};
use crate::inspect::body::Column;
use crate::inspect::schema::Schema;
use crate::inspect::value::Value;

pub struct Pending<'a> {
    converter: &'a Converter<'a>,
    bulk: Option<Bulk<'a>>,
    /// The saved schema and the game's.
    schemas: [&'a Schema; 2],
    saved: Vec<u8>,
    waiting: usize,
    /// The present value of each waiting object, if they have them.
    pub bases: Writer,
    /// `None` if they have none, and else [`Base::rebuilt`].
    rebuilt: Option<bool>,
    out: Vec<u8>,
    converted: usize,
}

impl<'a> Pending<'a> {
    pub fn new(
        converter: &'a Converter<'a>,
        column: &Column<'a>,
        new: &'a Schema,
        count: usize,
    ) -> Self {
        Self {
            converter,
            bulk: converter.bulk(column.schema),
            schemas: [column.schema, new],
            saved: Vec::new(),
            waiting: 0,
            bases: Writer::default(),
            rebuilt: None,
            out: Vec::with_capacity(
                column
                    .values
                    .len()
                    .max(count.saturating_mul(new.root().size).min(super::MAX_BYTES)),
            ),
            converted: 0,
        }
    }

    /// Adds a saved value. Unless `rebuilt` is `None`, its base must be written next.
    #[inline]
    pub fn push(&mut self, saved: &[u8], rebuilt: Option<bool>) -> Result<(), Error> {
        if self.waiting == BATCH || rebuilt != self.rebuilt {
            self.flush()?;
            self.rebuilt = rebuilt;
        }
        self.saved.extend_from_slice(saved);
        self.waiting += 1;
        Ok(())
    }

    /// How many values there are, and what they have become.
    pub fn finish(mut self) -> Result<(usize, Vec<u8>), Error> {
        self.flush().map(|()| (self.converted, self.out))
    }

    fn flush(&mut self) -> Result<(), Error> {
        let ([old, new], bases) = (self.schemas, self.bases.bytes());
        let all_bases = self.rebuilt.map(|rebuilt| (bases, rebuilt));
        if !self
            .bulk
            .as_ref()
            .is_some_and(|bulk| bulk.append(&self.saved, all_bases, &mut self.out))
        {
            let (saved, bases) = (&mut Reader::new(&self.saved), &mut Reader::new(bases));
            for _ in 0..self.waiting {
                let base = self
                    .rebuilt
                    .map(|rebuilt| Base { value: Value::read(new, new.root, bases), rebuilt });
                let result =
                    self.converter.append(Value::read(old, old.root, saved), base, &mut self.out);
                result.map_err(|error| error.in_field(&new.name))?;
            }
        }
        self.converted += core::mem::take(&mut self.waiting);
        self.saved.clear();
        self.bases.clear();
        Ok(())
    }
}
