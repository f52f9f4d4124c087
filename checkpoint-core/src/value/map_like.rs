//! The maps and sets that can be saved.

use alloc::collections::{BTreeMap, BTreeSet};
use core::cmp::Ordering;
use core::hash::{BuildHasher, Hash};

use super::map::Map;
use super::scalar::Scalar;
use super::{Rebuilds, heap_of_all};
use crate::model::cloning::{Clonable, Cloning};

/// What decides the order of a map's entries.
#[derive(Clone, Copy)]
pub enum Order<K> {
    Sorted(fn(&K, &K) -> Ordering),
    #[cfg_attr(not(feature = "indexmap"), allow(dead_code))]
    Inserted,
    /// The hasher, the table's size, and all that has been inserted and removed.
    Hashed,
}

/// A collection of values by key. A set has `()` for each.
pub trait MapLike: Default {
    type Key;
    type Value;
    const ORDER: Order<Self::Key>;

    fn entries(&self) -> impl ExactSizeIterator<Item = (&Self::Key, &Self::Value)>;

    /// Whether `visit` returns `true` for every entry; stops at the first `false`.
    fn all_mut(&mut self, visit: impl FnMut(&Self::Key, &mut Self::Value) -> bool) -> bool;

    fn keep_only(&mut self, keep: impl FnMut(&Self::Key, &mut Self::Value) -> bool);

    fn add(&mut self, entries: impl Iterator<Item = (Self::Key, Self::Value)>);

    /// Empties it, and leaves it the size that a new one with `room` would have.
    fn reset(&mut self, room: usize);

    /// How many entries it has room for.
    fn room(&self) -> usize;

    /// See [`Codec::heap`](super::Codec::heap).
    #[inline]
    fn heap(
        &self,
        key: impl Fn(&Self::Key) -> usize,
        value: impl Fn(&Self::Value) -> usize,
    ) -> usize {
        self.room() * (size_of::<(Self::Key, Self::Value)>() + 1) * 8 / 7
            + heap_of_all(self.entries().map(|entry| entry.0), key)
            + heap_of_all(self.entries().map(|entry| entry.1), value)
    }

    /// See [`Codec::if_clonable`](super::Codec::if_clonable).
    fn if_clonable<W: Cloning<Self>>(work: W) -> Option<W::Output>
    where
        Self::Key: Clonable,
        Self::Value: Clonable;
}

/// As `clone_from`. If the two have the same keys in the same places, only the values are assigned, so that
/// nothing is allocated.
#[inline]
fn assign<M: MapLike<Key: Eq, Value: Clone> + Clone>(to: &mut M, from: &M) {
    let place = |key: &M::Key| core::ptr::from_ref(key).addr();
    let offset = to
        .entries()
        .zip(from.entries())
        .next()
        .map_or(0, |(to, from)| place(to.0).wrapping_sub(place(from.0)));
    let mut entries = from.entries();
    let is_assigned = core::mem::needs_drop::<(M::Key, M::Value)>()
        && !matches!(M::ORDER, Order::Sorted(_))
        && (to.entries().len(), to.room()) == (entries.len(), from.room())
        && to
            .entries()
            .zip(from.entries())
            .all(|(to, from)| place(to.0).wrapping_sub(place(from.0)) == offset)
        && to.all_mut(|key, value| {
            entries
                .next()
                .filter(|from| from.0 == key)
                .map(|from| value.clone_from(from.1))
                .is_some()
        });
    if !is_assigned {
        to.clone_from(from);
    }
}

/// The methods that a map and its set have alike.
macro_rules! sized {
    (sorted) => {
        const ORDER: Order<K> = Order::Sorted(K::cmp);

        fn reset(&mut self, _: usize) {
            self.clear();
        }

        /// The nodes of a tree are about two thirds full.
        fn room(&self) -> usize {
            self.len() * 3 / 2
        }
    };
    ($order:ident) => {
        const ORDER: Order<K> = Order::$order;

        fn reset(&mut self, room: usize) {
            self.clear();
            self.shrink_to(room);
            self.reserve(room);
        }

        #[inline]
        fn room(&self) -> usize {
            self.capacity()
        }
    };
}

/// Makes a map and its set, which have the standard library's methods, into saved containers.
macro_rules! map_and_set {
    ($map:ident, $set:ident $(<$hasher:ident>)?, $order:ident, [$($bounds:tt)*]) => {
        impl<K, V, $($hasher)?> MapLike for $map<K, V, $($hasher)?> where $($bounds)* {
            type Key = K;
            type Value = V;

            sized!($order);

            #[inline]
            fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
                self.iter()
            }

            #[inline]
            fn all_mut(&mut self, mut visit: impl FnMut(&K, &mut V) -> bool) -> bool {
                self.iter_mut().all(|(key, value)| visit(key, value))
            }

            #[inline]
            fn keep_only(&mut self, keep: impl FnMut(&K, &mut V) -> bool) {
                self.retain(keep);
            }

            fn add(&mut self, entries: impl Iterator<Item = (K, V)>) {
                self.extend(entries);
            }

            #[inline(always)]
            fn if_clonable<W: Cloning<Self>>(work: W) -> Option<W::Output> where K: Clonable, V: Clonable {
                Some(work.run(assign))
            }
        }

        impl<K, $($hasher)?> MapLike for $set<K, $($hasher)?> where $($bounds)* {
            type Key = K;
            type Value = ();

            sized!($order);

            #[inline]
            fn entries(&self) -> impl ExactSizeIterator<Item = (&K, &())> {
                self.iter().map(|key| (key, &()))
            }

            #[inline]
            fn all_mut(&mut self, mut visit: impl FnMut(&K, &mut ()) -> bool) -> bool {
                self.iter().all(|key| visit(key, &mut ()))
            }

            #[inline]
            fn keep_only(&mut self, mut keep: impl FnMut(&K, &mut ()) -> bool) {
                self.retain(|key| keep(key, &mut ()));
            }

            fn add(&mut self, entries: impl Iterator<Item = (K, ())>) {
                self.extend(entries.map(|(key, ())| key));
            }

            #[inline(always)]
            fn if_clonable<W: Cloning<Self>>(work: W) -> Option<W::Output> where K: Clonable {
                Some(work.run(assign))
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

map_and_set!(BTreeMap, BTreeSet, sorted, [K: Ord]);

#[cfg(feature = "std")]
const _: () = {
    use std::collections::{HashMap, HashSet};
    map_and_set!(HashMap, HashSet<S>, Hashed, [K: Eq + Hash, S: BuildHasher + Default + Clonable]);
};

const _: () = {
    use hashbrown::{HashMap, HashSet};
    map_and_set!(HashMap, HashSet<S>, Hashed, [K: Eq + Hash, S: BuildHasher + Default + Clonable]);
};

#[cfg(feature = "indexmap")]
const _: () = {
    use indexmap::{IndexMap, IndexSet};
    map_and_set!(IndexMap, IndexSet<S>, Inserted, [K: Eq + Hash, S: BuildHasher + Default + Clonable]);
};
