//! Maps, and sets as maps to `()`.

use alloc::collections::{BTreeMap, BTreeSet};

use super::list::Elements;
use super::scalar::Scalar;
use super::{Codec, Rebuilds, pack_len, read_len, whole};
use crate::model::arena::{Reader, Writer};
use crate::model::shape::{Care, Form, Shape};
use crate::{Checkpoint, RestoreError};

/// A collection of values by key.
pub trait MapLike: Default {
    type Key;
    type Value;
    /// Whether equal maps iterate in the same order.
    const ORDERED: bool;

    fn entries(&self) -> impl ExactSizeIterator<Item = (&Self::Key, &Self::Value)>;

    /// Whether `visit` returns `true` for every entry; stops at the first `false`.
    fn all_mut(&mut self, visit: impl FnMut(&Self::Key, &mut Self::Value) -> bool) -> bool;

    fn replace(&mut self, entries: impl Iterator<Item = (Self::Key, Self::Value)>);
}

/// Makes a map and its set, which have the standard library's methods, into saved containers.
macro_rules! map_and_set {
    ($map:ident, $set:ident $(<$hasher:ident>)?, ordered: $ordered:literal, [$($bounds:tt)*]) => {
        impl<K, V, $($hasher)?> MapLike for $map<K, V, $($hasher)?> where $($bounds)* {
            type Key = K;
            type Value = V;
            const ORDERED: bool = $ordered;

            #[inline]
            fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
                self.iter()
            }

            #[inline]
            fn all_mut(&mut self, mut visit: impl FnMut(&K, &mut V) -> bool) -> bool {
                self.iter_mut().all(|(key, value)| visit(key, value))
            }

            fn replace(&mut self, entries: impl Iterator<Item = (K, V)>) {
                self.clear();
                self.extend(entries);
            }
        }

        impl<K, $($hasher)?> MapLike for $set<K, $($hasher)?> where $($bounds)* {
            type Key = K;
            type Value = ();
            const ORDERED: bool = $ordered;

            #[inline]
            fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &())> {
                self.iter().map(|key| (key, &()))
            }

            #[inline]
            fn all_mut(&mut self, mut visit: impl FnMut(&K, &mut ()) -> bool) -> bool {
                self.iter().all(|key| visit(key, &mut ()))
            }

            fn replace(&mut self, entries: impl Iterator<Item = (K, ())>) {
                self.clear();
                self.extend(entries.map(|(key, ())| key));
            }
        }

        impl<K, V, $($hasher)?> super::Growable for $map<K, V, $($hasher)?> {}

        impl<K, V: super::SharedCell, $($hasher)?> super::SharedCell for $map<K, V, $($hasher)?> {}

        container! {
            [$($hasher)?] $map<K, V, $($hasher)?> { K: A + Rebuilds<K>, V: B + Rebuilds<V> }
            where [$($bounds)*] => Map<A, B>;
            [$($hasher)?] $set<K, $($hasher)?> { K: A + Rebuilds<K> }
            where [$($bounds)*] => Map<A, Scalar>;
        }
    };
}

map_and_set!(BTreeMap, BTreeSet, ordered: true, [K: Ord]);

#[cfg(feature = "std")]
const _: () = {
    use core::hash::{BuildHasher, Hash};
    use std::collections::{HashMap, HashSet};
    map_and_set!(HashMap, HashSet<S>, ordered: false, [K: Eq + Hash, S: BuildHasher + Default]);
};

const _: () = {
    use core::hash::{BuildHasher, Hash};

    use hashbrown::{HashMap, HashSet};
    map_and_set!(HashMap, HashSet<S>, ordered: false, [K: Eq + Hash, S: BuildHasher + Default]);
};

#[cfg(feature = "indexmap")]
const _: () = {
    use core::hash::{BuildHasher, Hash};

    use indexmap::{IndexMap, IndexSet};
    map_and_set!(IndexMap, IndexSet<S>, ordered: true, [K: Eq + Hash, S: BuildHasher + Default]);
};

/// Saves a map as its length and its entries.
#[derive(Debug, Default)]
pub struct Map<K, V> {
    keys: Elements<K>,
    values: Elements<V>,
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
        if !M::ORDERED && tail.reseeds {
            *map = M::default();
        }
        let (mut input, mut index) = (tail.clone(), 0);
        let same_keys = map.entries().len() == len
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
        map.replace((0..len).map(|index| {
            let key = self.keys.with(index, |codec| tail.rebuild(codec));
            let value = self.values.with(index, |codec| tail.rebuild(codec));
            (whole(key), whole(value))
        }));
    }

    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<M> {
        let mut map = M::default();
        self.restore(&mut map, record, tail);
        Some(map)
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<M>(4, Form::Map { key: K::shape, value: V::shape, ordered: M::ORDERED })
                .needing(Care { unordered: !M::ORDERED, ..Care::NONE })
        }
    }
}

/// Restores each of `values` to what it already is, with a new hasher in each of its hash maps.
/// It does nothing if the type has none.
///
/// ```
/// let mut stock = std::collections::HashMap::from([("nails".to_string(), 3)]);
/// checkpoint_core::engine::reseed([&mut stock]);
/// assert_eq!(stock["nails"], 3);
/// ```
pub fn reseed<'a, T: Checkpoint + 'a>(values: impl IntoIterator<Item = &'a mut T>) {
    // A hash map has a tail. Asking this first lets the compiler leave out the rest.
    if T::Codec::FIXED || !T::Codec::shape().total_care().unordered {
        return;
    }
    let mut scratch = Writer::default();
    for value in values {
        let mut codec = T::Codec::default();
        scratch.clear();
        scratch.value(&mut codec, value);
        let mut reader = Reader::new(scratch.bytes());
        reader.reseeds = true;
        reader.restore(&codec, value);
    }
}
