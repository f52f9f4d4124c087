//! Arrays, restored by position.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::marker::PhantomData;

use super::{Codec, Flat, HasBytes, Rebuilds, or_blank, whole};
use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::{Clonable, Cloning};
use crate::model::collection::Collection;
use crate::model::error::Refusal;
use crate::model::likeness::Likeness;
use crate::model::shape::{Form, Shape};

/// Room for the codecs of an array's elements.
pub trait Room<C>: AsRef<[C]> + AsMut<[C]> {
    fn new() -> Self;
    fn fill(&mut self, len: usize) -> &mut [C];
}

impl<C: Default, const N: usize> Room<C> for [C; N] {
    #[inline]
    fn new() -> Self {
        core::array::from_fn(|_| C::default())
    }

    #[inline]
    fn fill(&mut self, _: usize) -> &mut [C] {
        self
    }
}

/// For a long array, whose kept values might not fit on the stack.
impl<C: Default> Room<C> for Vec<C> {
    #[inline]
    fn new() -> Self {
        Self::new()
    }

    #[inline]
    fn fill(&mut self, len: usize) -> &mut [C] {
        self.resize_with(len, C::default);
        self
    }
}

/// Saves an array whose elements have the codec `C`.
#[derive(Debug)]
pub struct Array<C, R>(R, PhantomData<C>);

container! { [const N: usize] [T; N] { T: C } => Array<C, [C; N]>; }

impl<C, R: Room<C>> Default for Array<C, R> {
    #[inline]
    fn default() -> Self {
        Self(R::new(), PhantomData)
    }
}

impl<T, C: Rebuilds<T>, R, const N: usize> Rebuilds<[T; N]> for Array<C, R> {}
impl<C: Flat, R> Flat for Array<C, R> {}
impl<D, C: HasBytes<D>, R> HasBytes<D> for Array<C, R> {}

impl<T, C: Codec<T>, R: Room<C>, const N: usize> Codec<[T; N]> for Array<C, R> {
    const SIZE: usize = N * C::SIZE;
    const FIXED: bool = C::FIXED;
    const PLAIN: bool = C::PLAIN;
    const RAW: bool = C::RAW;

    #[inline(always)]
    fn pack(values: &[T; N], record: &mut [u8]) {
        C::pack_slice(values, record);
    }

    #[inline]
    fn save(&mut self, values: &[T; N], out: &mut Writer) {
        if !C::PLAIN {
            self.0.fill(N).iter_mut().zip(values).for_each(|(codec, value)| codec.save(value, out));
        }
    }

    #[inline]
    fn check(&self, values: Option<&[T; N]>) -> Result<(), RestoreError> {
        let mut codecs = self.0.as_ref().iter().take(if C::FIXED { 0 } else { N }).enumerate();
        codecs.try_for_each(|(index, codec)| codec.check(values.map(|values| &values[index])))
    }

    fn check_file(values: &[T; N], record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        let mut record = Reader::new(record);
        values.iter().try_for_each(|value| C::check_file(value, record.take(C::SIZE), tail))
    }

    #[inline(always)]
    fn restore(&self, values: &mut [T; N], record: &[u8], tail: &mut Reader<'_>) {
        if C::PLAIN {
            return C::restore_slice(values, record);
        }
        let mut record = Reader::new(record);
        for (index, value) in values.iter_mut().enumerate() {
            or_blank(self.0.as_ref().get(index), |codec| {
                codec.restore(value, record.take(C::SIZE), tail)
            });
        }
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<[T; N]> {
        let mut record = Reader::new(record);
        let values: [_; N] = core::array::from_fn(|index| {
            or_blank(self.0.as_ref().get(index), |codec| codec.rebuild(record.take(C::SIZE), tail))
        });
        values.iter().all(Option::is_some).then(|| values.map(whole))
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<[T; N]>(N * C::SIZE, Form::Array(C::shape, N)).clone_exact(true) }
    }

    #[inline]
    fn heap(values: &[T; N]) -> usize {
        super::heap_of_all(values, C::heap)
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        super::pointers_of_all::<T, C>(self.0.as_ref(), visit);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        super::compare_all::<T, C>(self.0.as_mut(), earlier.0.as_mut(), likeness);
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<[T; N]>>(work: W) -> Option<W::Output> {
        struct Step<W, const N: usize>(W);

        impl<T, W: Cloning<[T; N]>, const N: usize> Cloning<T> for Step<W, N> {
            type Output = W::Output;

            #[inline(always)]
            fn run(self, _: impl Fn(&mut T, &T)) -> W::Output
            where
                T: Clonable,
            {
                self.0.run(Clone::clone_from)
            }
        }

        C::if_clonable(Step::<W, N>(work))
    }

    /// A long one is made on the heap, and never passes through the stack.
    fn rebuild_boxed(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Box<[T; N]>> {
        let mut record = Reader::new(record);
        let mut values = Vec::with_capacity(N);
        for index in 0..N {
            values.push(or_blank(self.0.as_ref().get(index), |codec| {
                codec.rebuild(record.take(C::SIZE), tail)
            })?);
        }
        values.try_into().ok()
    }

    #[inline]
    fn pack_slice(values: &[[T; N]], records: &mut [u8]) {
        C::pack_slice(values.as_flattened(), records);
    }

    #[inline]
    fn restore_slice(values: &mut [[T; N]], records: &[u8]) {
        C::restore_slice(values.as_flattened_mut(), records);
    }

    #[inline]
    fn collections(values: &[T; N], visit: &mut dyn FnMut(&dyn Collection)) {
        if !C::PLAIN {
            values.iter().for_each(|value| C::collections(value, visit));
        }
    }

    #[inline]
    fn collections_mut(values: &mut [T; N], visit: &mut dyn FnMut(&mut dyn Collection)) {
        if !C::PLAIN {
            values.iter_mut().for_each(|value| C::collections_mut(value, visit));
        }
    }
}
