//! Putting a value's hash maps in another order, as another process would have them.

use crate::Checkpoint;
use crate::arena::{Reader, Writer};
use crate::codec::Codec;
use crate::objects::column::Column;
use crate::schema::Shape;

/// Restores `value` to what it already is, with a new hasher in each of its hash maps.
pub fn reseed<T: Checkpoint>(value: &mut T, scratch: &mut Writer) {
    let mut codec = T::Codec::default();
    scratch.clear();
    scratch.value(&mut codec, value);
    let mut reader = Reader::new(scratch.bytes());
    reader.reseeds = true;
    reader.restore(&codec, value);
}

impl<T: Checkpoint> Column<T> {
    /// Reseeds the objects in the rows that are `tracked`, if their type is `wanted`.
    pub fn reseed(&mut self, wanted: fn(&'static Shape) -> bool, tracked: impl Fn(usize) -> bool) {
        if wanted(T::Codec::shape()) {
            let scratch = &mut Writer::default();
            let rows = self.entries.iter_mut().enumerate().filter(|&(row, _)| tracked(row));
            rows.flat_map(|(_, entry)| entry).for_each(|entry| reseed(&mut entry.object, scratch));
        }
    }
}
