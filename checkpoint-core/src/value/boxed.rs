//! `Box`. Its contents go in the tail, which is what gives a recursive type a constant size.

use alloc::boxed::Box;

use super::{Codec, Flat, Rebuilds};
use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::Cloning;
use crate::model::collection::Collection;
use crate::model::error::Refusal;
use crate::model::likeness::Likeness;
use crate::model::shape::{Form, Shape};

/// Saves one value in the tail. Its codec is allocated only if it keeps something.
#[derive(Debug, Default)]
pub struct Boxed<C>(Option<Box<C>>);

impl<C: Default> Boxed<C> {
    #[inline]
    pub fn write<T>(&mut self, value: &T, out: &mut Writer)
    where
        C: Codec<T>,
    {
        if let Some(codec) = &mut self.0 {
            return out.value(&mut **codec, value);
        }
        self.0 = super::save_anew(value, out).map(Box::new);
    }

    /// See [`Codec::check`].
    #[inline]
    pub fn check_inside<T>(&self, value: Option<&T>) -> Result<(), RestoreError>
    where
        C: Codec<T>,
    {
        self.0.as_ref().map_or(Ok(()), |codec| codec.check(value))
    }

    /// See [`Codec::pointers`].
    #[inline]
    pub fn pointers_inside<T>(&self, visit: &mut super::VisitPointers<'_>)
    where
        C: Codec<T>,
    {
        if let Some(codec) = &self.0 {
            codec.pointers(visit);
        }
    }

    /// Calls `read` with the value's codec.
    #[inline]
    pub fn with<R>(&self, read: impl FnOnce(&C) -> R) -> R {
        super::or_blank(self.0.as_deref(), read)
    }
}

impl<T, C: Rebuilds<T>> Rebuilds<Box<T>> for Boxed<C> {}
impl<C: Flat> Flat for Boxed<C> {}
has_bytes!([C] Boxed<C>: C);

container! { [] Box<T> { T: C } => Boxed<C>; }

impl<T, C: Codec<T>> Codec<Box<T>> for Boxed<C> {
    const SIZE: usize = 0;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    #[inline]
    fn pack(_: &Box<T>, _: &mut [u8]) {}

    #[inline]
    fn save(&mut self, value: &Box<T>, out: &mut Writer) {
        self.write(&**value, out);
    }

    fn check(&self, value: Option<&Box<T>>) -> Result<(), RestoreError> {
        self.check_inside(value.map(|value| &**value))
    }

    fn check_file(value: &Box<T>, _: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        C::check_file(value, tail.take(C::SIZE), tail)
    }

    #[inline]
    fn restore(&self, value: &mut Box<T>, _: &[u8], tail: &mut Reader<'_>) {
        self.with(|codec| tail.restore(codec, &mut **value));
    }

    #[inline]
    fn rebuild(&self, _: &[u8], tail: &mut Reader<'_>) -> Option<Box<T>> {
        self.with(|codec| codec.rebuild_boxed(tail.take(C::SIZE), tail))
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<Box<T>>(0, Form::Boxed(C::shape)).clone_exact(true) }
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.pointers_inside::<T>(visit);
    }

    fn heap(value: &Box<T>) -> usize {
        size_of::<T>() + C::heap(value)
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        super::compare_or_blank(self.0.as_deref_mut(), earlier.0.as_deref_mut(), likeness);
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<Box<T>>>(work: W) -> Option<W::Output> {
        if_all_clonable!([T] [] work: Box<T>, [] [T: C] => Some(work.run(Box::clone_from)))
    }

    fn collections(value: &Box<T>, visit: &mut dyn FnMut(&dyn Collection)) {
        C::collections(value, visit);
    }

    fn collections_mut(value: &mut Box<T>, visit: &mut dyn FnMut(&mut dyn Collection)) {
        C::collections_mut(value, visit);
    }
}
