//! `Rc` and `Arc` around a cell or a lock: the pointer is kept, and what it points to is saved once.

use alloc::rc::Rc;
use alloc::sync::Arc;
use core::ops::Deref;

use super::boxed::Boxed;
use super::interior::{Guarded, Interior, SharedCodec};
use super::{Codec, Flat, whole};
use crate::Checkpoint;
use crate::RestoreError;
use crate::arena::{Reader, Writer};
use crate::schema::{Care, Form, Shape};

/// Saves the pointer `P`, and its target with the codec `C`.
#[derive(Debug)]
pub struct Shared<P, C> {
    pointer: Option<P>,
    /// Present for the first pointer to each target, which is also what ends a cycle.
    target: Option<Boxed<C>>,
}

self_contained!([P, C] Shared<P, C>);
has_bytes!([P, C] Shared<P, C>, never for P);

/// Marks a pointer to a cell or a lock, alone or in a common container.
pub trait SharedCell {}

impl<P: SharedCell> SharedCell for Option<P> {}
impl<P: SharedCell> SharedCell for alloc::vec::Vec<P> {}
impl<P: SharedCell> SharedCell for alloc::collections::VecDeque<P> {}
impl<P: SharedCell, const N: usize> SharedCell for [P; N] {}

/// Copying a reference to a lock would not rewind the lock, even where an alias hides it.
impl<T: Interior> super::Known for &T {}

macro_rules! pointers {
    ($($pointer:ident)*) => {$(
        impl<T: Interior> SharedCell for $pointer<T> {}
        impl<T: Interior> super::Known for $pointer<T> {}
        impl<T: Interior> super::Container<(T,)> for $pointer<T> {}
        impl<T, C: Flat> super::Accepts<(C,)> for $pointer<T> {}

        impl<T, C> super::Contains<(C,)> for $pointer<T> {
            type Codec = Shared<Self, C>;
        }

        impl<T: Interior<Inner: Checkpoint<Codec: Flat>>> Checkpoint for $pointer<T> {
            type Codec = Shared<Self, Guarded<<T::Inner as Checkpoint>::Codec>>;
        }
    )*};
}

pointers!(Rc Arc);

impl<P, C> Default for Shared<P, C> {
    fn default() -> Self {
        Self { pointer: None, target: None }
    }
}

impl<P: Clone + Deref<Target: Sized>, C: SharedCodec<P::Target>> Codec<P> for Shared<P, C> {
    const SIZE: usize = 0;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    fn pack(_: &P, _: &mut [u8]) {}

    fn save(&mut self, pointer: &P, out: &mut Writer) {
        out.keep::<P>();
        self.pointer = Some(pointer.clone());
        if out.first_visit(core::ptr::from_ref::<P::Target>(pointer).addr()) {
            self.target.get_or_insert_default().write::<P::Target>(pointer, out);
        } else {
            self.target = None;
        }
    }

    #[inline]
    fn check(&self, _: Option<&P>) -> Result<(), RestoreError> {
        self.target
            .as_ref()
            .map_or(Ok(()), |target| target.with(|codec| codec.check(self.pointer.as_deref())))
    }

    fn rebuild(&self, _: &[u8], tail: &mut Reader<'_>) -> Option<P> {
        let pointer = whole(self.pointer.as_ref());
        if let Some(target) = &self.target {
            target.with(|codec| codec.restore_shared(pointer, tail.take(C::SIZE), tail));
        }
        Some(pointer.clone())
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<P>(0, Form::Kept(&[C::shape])).needing(Care::KEPT.and(Care::UNSEEN)) }
    }
}
