//! A collection as a tagged field.

use core::marker::PhantomData;

use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, Flat, HasBytes, Rebuilds};
use crate::model::collection::Collection;
use crate::model::refusals::{CanBeCreated, CanBeNested};
use crate::model::shape::{Form, Shape};

/// The codec of an engine's own [`Collection`]. The [module](crate::engine) has an example.
pub type AsCollection = Collected<super::AsPod>;

/// Saves a collection as no bytes, since it is reached through [`Codec::collections`].
///
/// `C` is the codec of a pool's objects, so that the compiler can tell whether they have bytes.
#[derive(Debug)]
pub struct Collected<C>(PhantomData<fn() -> C>);

impl<C> Default for Collected<C> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<C, T: CanBeCreated> Rebuilds<T> for Collected<C> {}
impl<C> Flat for Collected<C> where PhantomData<C>: CanBeNested {}
impl<D, C: HasBytes<D>> HasBytes<D> for Collected<C> {}

impl<T: Collection, C> Codec<T> for Collected<C> {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = false;

    fn pack(_: &T, _: &mut [u8]) {}

    /// The count lets a snapshot notice a codec that saves a collection, and does not visit it.
    #[inline]
    fn save(&mut self, _: &T, out: &mut Writer) {
        out.collections += 1;
    }

    fn restore(&self, _: &mut T, _: &[u8], _: &mut Reader<'_>) {}

    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<T> {
        None
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<T>(0, Form::Collection) }
    }

    #[inline]
    fn collections(value: &T, visit: &mut dyn FnMut(&dyn Collection)) {
        visit(value);
    }

    #[inline]
    fn collections_mut(value: &mut T, visit: &mut dyn FnMut(&mut dyn Collection)) {
        visit(value);
    }
}
