//! Maps, and sets as maps to `()`.

use alloc::vec::Vec;
use core::cmp::Ordering;

use super::list::Elements;
use super::map_like::{MapLike, Order};
use super::replica::Replica;
use super::{Codec, pack_len, read_len, whole};
use crate::model::arena::{Mode, Reader, Writer};
use crate::model::cloning::{Clones, Cloning};
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};
use crate::{Checkpoint, RestoreError};

/// Saves a map as its length and its entries.
#[derive(Debug, Default)]
pub struct Map<K, V> {
    keys: Elements<K>,
    values: Elements<V>,
    /// Only a clone of a hash map has its order, now and after more inserts.
    replica: Replica,
}

self_contained!([K, V] Map<K, V>);
has_bytes!([K, V] Map<K, V>: K, V);

impl<M: MapLike, K: Codec<M::Key>, V: Codec<M::Value>> Codec<M> for Map<K, V> {
    counted!();

    #[inline]
    fn pack(map: &M, record: &mut [u8]) {
        pack_len(map.entries().len(), record);
    }

    #[inline]
    fn save(&mut self, map: &M, out: &mut Writer) {
        let entries = map.entries();
        let is_worth_cloning = match M::ORDER {
            Order::Sorted(_) => false,
            Order::Inserted => out.clones.defers(),
            Order::Hashed => out.clones != Clones::Never,
        };
        let bytes = map.room() * size_of::<(M::Key, M::Value)>();
        if is_worth_cloning && self.replica.try_keep::<M, Self>(map, bytes, out) {
            self.keys.truncate(0);
            return self.values.truncate(0);
        }
        self.replica.clear();
        let size = K::SIZE + V::SIZE;
        if K::PLAIN && V::PLAIN && size > 0 {
            let mut records = out.append(entries.len() * size).chunks_exact_mut(size);
            return entries.for_each(|(key, value)| {
                if let Some(record) = records.next() {
                    K::pack(key, &mut record[..K::SIZE]);
                    V::pack(value, &mut record[K::SIZE..]);
                }
            });
        }
        self.keys.truncate(entries.len());
        self.values.truncate(entries.len());
        entries.enumerate().for_each(|(index, (key, value))| {
            self.keys.save(index, key, out);
            self.values.save(index, value, out);
        });
    }

    #[inline]
    fn check(&self, _: Option<&M>) -> Result<(), RestoreError> {
        self.keys.check::<M::Key>().and(self.values.check::<M::Value>())
    }

    /// While the map has the saved keys in the saved order, nothing is hashed or allocated.
    #[inline]
    fn restore(&self, map: &mut M, record: &[u8], tail: &mut Reader<'_>) {
        let len = read_len(record);
        if self.replica.try_restore::<M, Self>(map, tail) {
            return;
        }
        match M::ORDER {
            Order::Sorted(compare) if map.entries().len() > 0 => {
                return self.merge(map, len, compare, tail);
            }
            Order::Hashed if tail.mode.shuffle > 0 => return self.shuffle(map, len, tail),
            _ => {}
        }
        let (mut input, mut index) = (tail.clone(), 0);
        let same_keys = len > 0
            && map.entries().len() == len
            && map.all_mut(|key, value| {
                let same = K::matches(key, &mut input);
                if same {
                    self.values.with(index, |codec| input.restore(codec, value));
                    index += 1;
                }
                same
            });
        if same_keys {
            *tail = input;
            return;
        }
        map.reset(len);
        map.add((0..len).map(|index| self.entry::<M>(index, tail)));
    }

    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<M> {
        let mut map = M::default();
        if !tail.leaves_out::<M, Self>(record) {
            self.restore(&mut map, record, tail);
        }
        Some(map)
    }

    fn shape() -> &'static Shape {
        const {
            let ordered = !matches!(M::ORDER, Order::Hashed);
            &Shape::of::<M>(4, Form::Map { key: K::shape, value: V::shape, ordered })
                .needing(Care { unordered: !ordered, ..Care::NONE })
                .clone_exact(true)
        }
    }

    #[inline]
    fn heap(map: &M) -> usize {
        map.heap(K::heap, V::heap)
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.keys.pointers::<M::Key>(visit);
        self.values.pointers::<M::Value>(visit);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        self.keys.compare::<M::Key>(&mut earlier.keys, likeness);
        self.values.compare::<M::Value>(&mut earlier.values, likeness);
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<M>>(work: W) -> Option<W::Output> {
        if_all_clonable!(
            [M, V] [M: MapLike, V: Codec<M::Value>] work: M, [] [M::Key: K, M::Value: V] => M::if_clonable(work)
        )
    }
}

impl<K: Default, V: Default> Map<K, V> {
    #[inline]
    fn entry<M: MapLike>(&self, index: usize, tail: &mut Reader<'_>) -> (M::Key, M::Value)
    where
        K: Codec<M::Key>,
        V: Codec<M::Value>,
    {
        let key = self.keys.with(index, |codec| tail.rebuild(codec));
        let value = self.values.with(index, |codec| tail.rebuild(codec));
        (whole(key), whole(value))
    }

    /// Restores a sorted map in one pass beside the saved entries, so that only those which came or went allocate.
    #[inline]
    fn merge<M: MapLike>(
        &self,
        map: &mut M,
        len: usize,
        compare: fn(&M::Key, &M::Key) -> Ordering,
        tail: &mut Reader<'_>,
    ) where
        K: Codec<M::Key>,
        V: Codec<M::Value>,
    {
        let mut index = 0;
        let mut missing = Vec::new();
        // The places of the live entries that were not saved.
        let mut added = Vec::new();
        let mut place = 0;
        map.all_mut(|key, value| {
            place += 1;
            while index < len {
                let mut input = tail.clone();
                if K::matches(key, &mut input) {
                    self.values.with(index, |codec| input.restore(codec, value));
                    *tail = input;
                    index += 1;
                    return true;
                }
                let saved = self.keys.with(index, |codec| whole(tail.clone().rebuild(codec)));
                if compare(&saved, key).is_gt() {
                    break;
                }
                missing.push(self.entry::<M>(index, tail));
                index += 1;
            }
            added.push(place);
            true
        });
        if !added.is_empty() {
            let mut added = added.into_iter().peekable();
            let mut places = 1..;
            map.keep_only(|_, _| added.next_if_eq(&places.next().unwrap_or(0)).is_none());
        }
        map.add(missing.into_iter().chain((index..len).map(|index| self.entry::<M>(index, tail))));
    }

    /// Makes a hash map anew, with a new hasher, another size of table and another order of inserts.
    #[cold]
    fn shuffle<M: MapLike>(&self, map: &mut M, len: usize, tail: &mut Reader<'_>)
    where
        K: Codec<M::Key>,
        V: Codec<M::Value>,
    {
        let mut entries: Vec<_> = (0..len).map(|index| self.entry::<M>(index, tail)).collect();
        if tail.mode.shuffle % 2 == 1 {
            entries.reverse();
        }
        *map = M::default();
        map.reset(len + ((len.min(1024) + 4) << (tail.mode.shuffle % 8)));
        map.add(entries.into_iter());
    }
}

/// Restores each of `values` to what it already is, with each of its hash maps in another order. Each
/// `round` gives a different one. It does nothing if the type has none.
///
/// ```
/// let mut stock = std::collections::HashMap::from([("nails".to_string(), 3)]);
/// checkpoint_core::engine::reseed([&mut stock], 0);
/// assert_eq!(stock["nails"], 3);
/// ```
pub fn reseed<'a, T: Checkpoint + 'a>(values: impl IntoIterator<Item = &'a mut T>, round: u8) {
    // A hash map has a tail. Asking this first lets the compiler leave out the rest.
    if T::Codec::FIXED || !T::Codec::shape().total_care().unordered {
        return;
    }
    let mut scratch = Writer::default();
    for value in values {
        let mut codec = T::Codec::default();
        scratch.clear();
        scratch.value(&mut codec, value);
        Mode { shuffle: round.saturating_add(1), ..Mode::PLAIN }
            .read(scratch.bytes())
            .restore(&codec, value);
    }
}
