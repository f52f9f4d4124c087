//! Sequences whose length can change.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::collections::{BinaryHeap, VecDeque};
use alloc::vec::Vec;
use core::mem;

use super::replica::Replica;
use super::{Codec, Rebuilds, pack_len, put, read_len, whole};
use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::{Clonable, Clones, Cloning};
use crate::model::likeness::Likeness;
use crate::model::shape::{Form, Shape};

/// The codecs of a container's elements, up to the last one that kept anything.
#[derive(Debug, Default)]
pub struct Elements<C>(Vec<C>);

impl<C: Default> Elements<C> {
    #[inline]
    pub fn save<T>(&mut self, index: usize, value: &T, out: &mut Writer)
    where
        C: Codec<T>,
    {
        if let Some(codec) = self.0.get_mut(index).filter(|_| size_of::<C>() > 0) {
            return out.value(codec, value);
        }
        if let Some(codec) = super::save_anew(value, out) {
            self.0.resize_with(index, C::default);
            self.0.push(codec);
        }
    }

    #[inline]
    pub fn check<T>(&self) -> Result<(), RestoreError>
    where
        C: Codec<T>,
    {
        if C::FIXED { Ok(()) } else { self.0.iter().try_for_each(|codec| codec.check(None)) }
    }

    /// Calls `read` with the codec of the element at `index`.
    #[inline]
    pub fn with<R>(&self, index: usize, read: impl FnOnce(&C) -> R) -> R {
        super::or_blank(self.0.get(index), read)
    }

    pub fn pointers<T>(&self, visit: &mut super::VisitPointers<'_>)
    where
        C: Codec<T>,
    {
        super::pointers_of_all::<T, C>(&self.0, visit);
    }

    pub fn compare<T>(&mut self, earlier: &mut Self, likeness: &mut Likeness)
    where
        C: Codec<T>,
    {
        super::compare_all::<T, C>(&mut self.0, &mut earlier.0, likeness);
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }
}

/// A sequence stored in at most two slices.
pub trait Sequence: Default {
    type Item;
    /// The most elements that it can hold.
    const LIMIT: usize = usize::MAX;

    fn slices(&self) -> [&[Self::Item]; 2];

    /// Keeps at most `len` elements and restores them, then appends new ones until there are `len`.
    fn refill(&mut self, len: usize, source: &mut impl Source<Self::Item>);

    /// How many elements it has room for on the heap.
    fn room(&self) -> usize {
        self.slices().map(<[_]>::len).iter().sum()
    }

    /// See [`Codec::heap`].
    #[inline]
    fn heap(&self, item: impl Fn(&Self::Item) -> usize) -> usize {
        self.room() * size_of::<Self::Item>()
            + super::heap_of_all(self.slices().into_iter().flatten(), item)
    }

    /// See [`Codec::if_clonable`].
    #[inline(always)]
    fn if_clonable<W: Cloning<Self>>(_: W) -> Option<W::Output>
    where
        Self::Item: Clonable,
    {
        None
    }
}

/// Hands out saved elements in order.
pub trait Source<T> {
    fn restore(&mut self, values: &mut [T]);
    fn build(&mut self) -> T;
}

/// The method of a [`Sequence`] that is `Clonable` if its items are.
macro_rules! clonable_with_items {
    () => {
        #[inline(always)]
        fn if_clonable<W: Cloning<Self>>(work: W) -> Option<W::Output>
        where
            Self::Item: Clonable,
        {
            Some(work.run(Self::clone_from))
        }
    };
}

/// [`Sequence`] for a type that has `Vec`'s methods.
macro_rules! vec_like {
    ([$($generics:tt)*] $ty:ty, $item:ty, { $($more:tt)* }) => {
        impl<$($generics)*> $crate::value::list::Sequence for $ty {
            type Item = $item;
            $($more)*

            #[inline]
            fn slices(&self) -> [&[$item]; 2] {
                [self, &[]]
            }

            #[inline]
            fn refill(&mut self, len: usize, source: &mut impl $crate::value::list::Source<$item>) {
                self.truncate(len);
                source.restore(self);
                if self.len() < len {
                    self.extend((self.len()..len).map(|_| source.build()));
                }
            }
        }
    };
}
#[cfg(any(feature = "arrayvec", feature = "smallvec"))]
pub(super) use vec_like;

vec_like!([T] Vec<T>, T, {
    clonable_with_items!();

    #[inline]
    fn room(&self) -> usize {
        self.capacity()
    }
});

impl<T> Sequence for VecDeque<T> {
    type Item = T;

    clonable_with_items!();

    fn room(&self) -> usize {
        self.capacity()
    }

    fn slices(&self) -> [&[T]; 2] {
        self.as_slices().into()
    }

    fn refill(&mut self, len: usize, source: &mut impl Source<T>) {
        self.truncate(len);
        let (front, back) = self.as_mut_slices();
        source.restore(front);
        source.restore(back);
        self.extend((self.len()..len).map(|_| source.build()));
    }
}

/// Refills a sequence by way of the `Vec` that it converts to and from without copying.
fn refill_as_vec<S, T>(sequence: &mut S, len: usize, source: &mut impl Source<T>)
where
    S: Default + From<Vec<T>> + Into<Vec<T>>,
{
    let mut vec = mem::take(sequence).into();
    vec.refill(len, source);
    *sequence = vec.into();
}

impl<T> Sequence for Box<[T]> {
    type Item = T;

    clonable_with_items!();

    fn slices(&self) -> [&[T]; 2] {
        [self, &[]]
    }

    fn refill(&mut self, len: usize, source: &mut impl Source<T>) {
        refill_as_vec(self, len, source);
    }
}

impl<T: Clone> Sequence for Cow<'_, [T]> {
    type Item = T;

    fn slices(&self) -> [&[T]; 2] {
        [self, &[]]
    }

    fn refill(&mut self, len: usize, source: &mut impl Source<T>) {
        self.to_mut().refill(len, source);
    }
}

/// Building a heap from a vector that is already one moves nothing, so ties pop in the same order.
impl<T: Ord> Sequence for BinaryHeap<T> {
    type Item = T;

    fn slices(&self) -> [&[T]; 2] {
        [self.as_slice(), &[]]
    }

    fn refill(&mut self, len: usize, source: &mut impl Source<T>) {
        refill_as_vec(self, len, source);
    }
}

/// Saves a sequence as its length and its elements.
#[derive(Debug, Default)]
pub struct List<C>(Elements<C>, Replica);

/// A list of this many bytes repays a [`Replica`].
const WORTH_COPYING: usize = 256;
/// A list of numbers is a single copy either way. But in the arena a large one lies a few bytes past the start of a
/// page, and some processors take ten times as long to copy between two such different places.
const LARGE: usize = 32 << 10;

self_contained!([C] List<C>);
has_bytes!([C] List<C>: C);

container! {
    [] Vec<T> { T: C + Rebuilds<T> } => List<C>;
    [] VecDeque<T> { T: C + Rebuilds<T> } => List<C>;
    [] Box<[T]> { T: C + Rebuilds<T> } => List<C>;
    [] Cow<'_, [T]> { T: C + Rebuilds<T> } where [T: Clone] => List<C>;
    [] BinaryHeap<T> { T: C + Rebuilds<T> } where [T: Ord] => List<C>;
}

impl<S: Sequence, C: Codec<S::Item>> Codec<S> for List<C> {
    counted!();
    /// A short list of numbers is one copy either way, and a clone has no length to write and read.
    const PREFERS_CLONE: bool = C::RAW;

    #[inline]
    fn pack(value: &S, record: &mut [u8]) {
        let [front, back] = value.slices();
        pack_len(front.len() + back.len(), record);
    }

    #[inline]
    fn save(&mut self, value: &S, out: &mut Writer) {
        let [front, back] = value.slices();
        if const { copies::<S::Item, C>() } {
            let bytes = size_of_val(front) + size_of_val(back);
            let is_wanted = out.clones == Clones::OfMapsAndLists
                && bytes >= if C::RAW { LARGE } else { WORTH_COPYING };
            let heap = || super::heap_of_all(front.iter().chain(back), C::heap);
            if is_wanted && self.1.try_keep::<S, Self>(value, bytes + heap(), out) {
                return self.0.truncate(0);
            }
            self.1.clear();
        }
        if C::PLAIN {
            C::pack_slice(front, out.append(front.len() * C::SIZE));
            if !back.is_empty() {
                C::pack_slice(back, out.append(back.len() * C::SIZE));
            }
        } else if C::FIXED {
            self.0.0.resize_with(front.len() + back.len(), C::default);
            let (front_codecs, back_codecs) = self.0.0.split_at_mut(front.len());
            save_fixed(front_codecs, front, out);
            save_fixed(back_codecs, back, out);
        } else {
            self.0.truncate(front.len() + back.len());
            for (first, slice) in [(0, front), (front.len(), back)] {
                for (index, element) in slice.iter().enumerate() {
                    self.0.save(first + index, element, out);
                }
            }
        }
    }

    #[inline]
    fn check(&self, _: Option<&S>) -> Result<(), RestoreError> {
        self.0.check::<S::Item>()
    }

    #[inline]
    fn restore(&self, value: &mut S, record: &[u8], tail: &mut Reader<'_>) {
        if const { copies::<S::Item, C>() } && self.1.try_restore::<S, Self>(value, tail) {
            return;
        }
        let mut source = SavedElements { codecs: &self.0, index: 0, tail };
        value.refill(read_len(record), &mut source);
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<S> {
        let mut value = S::default();
        if C::FIXED || !tail.leaves_out::<S, Self>(record) {
            self.restore(&mut value, record, tail);
        }
        Some(value)
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<S>(4, Form::List(C::shape))
                .accepting(|record| read_len(record) <= S::LIMIT)
                .clone_exact(true)
        }
    }

    #[inline]
    fn heap(value: &S) -> usize {
        value.heap(C::heap)
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers::<S::Item>(visit);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        self.0.compare::<S::Item>(&mut earlier.0, likeness);
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<S>>(work: W) -> Option<W::Output> {
        if_all_clonable!([S] [S: Sequence] work: S, [] [S::Item: C] => S::if_clonable(work))
    }
}

/// Whether a list of `T`s may be quicker to clone than to pack.
const fn copies<T, C: Codec<T>>() -> bool {
    C::PREFERS_CLONE || !mem::needs_drop::<T>()
}

/// Saves values that have no tail, in a loop that never has to grow the arena.
#[inline]
fn save_fixed<T, C: Codec<T>>(codecs: &mut [C], values: &[T], out: &mut Writer) {
    let (mut records, mut aside) = (out.append(values.len() * C::SIZE), Writer::default());
    for (codec, value) in codecs.iter_mut().zip(values) {
        records = put::<T, C>(value, records);
        codec.save(value, &mut aside);
    }
    out.add_kept(aside.kept());
}

struct SavedElements<'a, 'b, C> {
    codecs: &'a Elements<C>,
    index: usize,
    tail: &'a mut Reader<'b>,
}

impl<T, C: Codec<T>> Source<T> for SavedElements<'_, '_, C> {
    #[inline]
    fn restore(&mut self, values: &mut [T]) {
        if C::PLAIN {
            return C::restore_slice(values, self.tail.take(values.len() * C::SIZE));
        }
        if let Some(codecs) = self.codecs.0.get(self.index..self.index + values.len()) {
            self.index += values.len();
            let mut tail = self.tail.clone();
            for (codec, value) in codecs.iter().zip(values) {
                tail.restore(codec, value);
            }
            *self.tail = tail;
            return;
        }
        for value in values {
            self.codecs.with(self.index, |codec| self.tail.restore(codec, value));
            self.index += 1;
        }
    }

    #[inline]
    fn build(&mut self) -> T {
        self.index += 1;
        whole(self.codecs.with(self.index - 1, |codec| self.tail.rebuild(codec)))
    }
}
