//! Values that have no bytes, and are kept as they are. For an `Rc` or `Arc` around a cell or a lock,
//! the pointer is kept, and what it points to is saved once.

use alloc::rc::Rc;
use alloc::sync::Arc;
use core::marker::PhantomData;
use core::ops::Deref;

use super::boxed::Boxed;
use super::interior::{Guarded, Interior, SharedCodec};
use super::{Codec, Flat, whole};
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::{Cloning, Evidence, NotKnown};
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};
use crate::{Checkpoint, RestoreError};

/// Keeps a clone. `UNSEEN` says whether the value might change behind a shared reference.
#[derive(Debug)]
pub struct Kept<T, const UNSEEN: bool, E = NotKnown>(Option<T>, PhantomData<E>);

/// Keeps a clone of the value, taken anew at every save.
pub type AsClone<T> = Kept<T, true>;

/// Keeps a copy of a value that only changes through `&mut`.
pub type AsCopy<T> = Kept<T, false>;

self_contained!([T, const UNSEEN: bool, E] Kept<T, UNSEEN, E>);
has_bytes!([T, const UNSEEN: bool, E] Kept<T, UNSEEN, E>, never for T);

impl<T, const UNSEEN: bool, E> Default for Kept<T, UNSEEN, E> {
    #[inline]
    fn default() -> Self {
        Self(None, PhantomData)
    }
}

impl<T, const UNSEEN: bool, E> Kept<T, UNSEEN, E> {
    /// The value last saved.
    ///
    /// ```
    /// # use checkpoint_core::engine::{AsCopy, Writer};
    /// let mut codec = AsCopy::default();
    /// Writer::default().value(&mut codec, &"orc");
    /// assert_eq!(codec.get(), Some(&"orc"));
    /// ```
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<T: Clone, const UNSEEN: bool, E: Evidence<T>> Codec<T> for Kept<T, UNSEEN, E> {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = false;

    #[inline(always)]
    fn pack(_: &T, _: &mut [u8]) {}

    #[inline]
    fn save(&mut self, value: &T, out: &mut Writer) {
        out.keep::<T>();
        match &mut self.0 {
            Some(kept) if core::mem::needs_drop::<T>() => kept.clone_from(value),
            kept => *kept = Some(value.clone()),
        }
    }

    #[inline]
    fn restore(&self, value: &mut T, _: &[u8], _: &mut Reader<'_>) {
        value.clone_from(super::whole(self.0.as_ref()));
    }

    #[inline]
    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<T> {
        self.0.clone()
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<T>(0, Form::Kept(&[]))
                .needing(Care { unseen: UNSEEN, ..Care::KEPT })
                .clone_exact(!UNSEEN)
        }
    }

    #[inline]
    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        let doubt = if UNSEEN { &mut likeness.unknown } else { &mut likeness.if_written };
        *doubt |= self.0.is_some() || earlier.0.is_some();
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        E::if_clonable(work)
    }
}

leaf! {
    ['a] &'a str => AsCopy<Self>;
    [] alloc::rc::Rc<str> => AsCopy<Self>;
    [] alloc::sync::Arc<str> => AsCopy<Self>;
    [T: ?Sized] alloc::rc::Weak<T> => AsCopy<Self>;
    [T: ?Sized] alloc::sync::Weak<T> => AsCopy<Self>;
}

#[cfg(feature = "std")]
leaf! {
    [] std::time::Instant => AsCopy<Self>;
    [] std::time::SystemTime => AsCopy<Self>;
    [] std::path::PathBuf => AsCopy<Self>;
    [] std::ffi::OsString => AsCopy<Self>;
    ['a] alloc::borrow::Cow<'a, std::path::Path> => AsCopy<Self>;
}

macro_rules! function_pointers {
    ($(($($argument:ident)*))*) => {
        leaf! { $([R, $($argument),*] fn($($argument),*) -> R => AsCopy<Self>;)* }
    };
}

function_pointers!(() (A) (A B) (A B C) (A B C D));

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
