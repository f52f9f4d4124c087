//! Cells, locks and atomics: values that change behind a shared reference.

use core::cell::{Cell, RefCell};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{self};

use super::scalar::Scalar;
use super::{Codec, Flat, HasBytes, ReadOnce, Rebuilds};
use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::collection::Collection;
use crate::model::error::Refusal;
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Shape};

/// A value that can be read and written through `&self`.
#[diagnostic::on_unimplemented(
    message = "a shared pointer to `{Self}` cannot be restored through",
    label = "not a `Cell`, `RefCell`, `Mutex`, `RwLock` or atomic",
    note = "if what it points to never changes, tag the field `#[checkpoint(clone)]`"
)]
pub trait Interior {
    type Inner;

    fn new(inner: Self::Inner) -> Self;
    fn read(&self, read: impl FnOnce(&Self::Inner));
    fn write(&self, write: impl FnOnce(&mut Self::Inner));
}

impl<T: Copy> Interior for Cell<T> {
    type Inner = T;

    fn new(inner: T) -> Self {
        Self::new(inner)
    }

    #[inline]
    fn read(&self, read: impl FnOnce(&T)) {
        read(&self.get());
    }

    #[inline]
    fn write(&self, write: impl FnOnce(&mut T)) {
        let mut inner = self.get();
        write(&mut inner);
        self.set(inner);
    }
}

/// [`Interior`] for a type that lends its contents through guards.
macro_rules! guarded {
    ($($ty:ty, $read:expr, $write:expr;)*) => {$(
        impl<T> Interior for $ty {
            type Inner = T;

            fn new(inner: T) -> Self {
                Self::new(inner)
            }

            #[inline]
            fn read(&self, read: impl FnOnce(&T)) {
                read(&*$read(self));
            }

            #[inline]
            fn write(&self, write: impl FnOnce(&mut T)) {
                write(&mut *$write(self));
            }
        }

        container! { [] $ty { T: C } => Guarded<C>; }
    )*};
}

guarded! { RefCell<T>, RefCell::borrow, RefCell::borrow_mut; }

/// A poisoned lock is saved and restored like any other: a restore is how a game recovers.
#[cfg(feature = "std")]
const _: () = {
    use std::sync::{LockResult, Mutex, PoisonError, RwLock};

    fn open<G>(result: LockResult<G>) -> G {
        result.unwrap_or_else(PoisonError::into_inner)
    }

    guarded! {
        Mutex<T>, |lock| open(Mutex::lock(lock)), |lock| { Mutex::clear_poison(lock); open(Mutex::lock(lock)) };
        RwLock<T>, |lock| open(RwLock::read(lock)), |lock| { RwLock::clear_poison(lock); open(RwLock::write(lock)) };
    }
};

container! { [] Cell<T> { T: C } where [T: Copy] => Guarded<C>; }

macro_rules! atomics {
    ($($width:literal: $($atomic:ident $inner:ty),*;)*) => {$($(
        #[cfg(target_has_atomic = $width)]
        leaf! { [] atomic::$atomic => Guarded<Scalar>; }

        #[cfg(target_has_atomic = $width)]
        impl Interior for atomic::$atomic {
            type Inner = $inner;

            fn new(inner: $inner) -> Self {
                Self::new(inner)
            }

            fn read(&self, read: impl FnOnce(&$inner)) {
                read(&self.load(SeqCst));
            }

            fn write(&self, write: impl FnOnce(&mut $inner)) {
                let mut inner = self.load(SeqCst);
                write(&mut inner);
                self.store(inner, SeqCst);
            }
        }
    )*)*};
}

atomics! {
    "8": AtomicBool bool, AtomicU8 u8, AtomicI8 i8;
    "16": AtomicU16 u16, AtomicI16 i16;
    "32": AtomicU32 u32, AtomicI32 i32;
    "64": AtomicU64 u64, AtomicI64 i64;
    "ptr": AtomicUsize usize, AtomicIsize isize;
}

/// Saves what an [`Interior`] holds.
#[derive(Debug, Default)]
pub struct Guarded<C>(C);

impl<I: Interior, C: Rebuilds<I::Inner>> Rebuilds<I> for Guarded<C> {}
impl<C: Flat> Flat for Guarded<C> {}
impl<D, C: HasBytes<D>> HasBytes<D> for Guarded<C> {}

/// A codec that can restore through a shared reference.
pub trait SharedCodec<T>: Codec<T> {
    fn restore_shared(&self, value: &T, record: &[u8], tail: &mut Reader<'_>);
}

impl<I: Interior, C: Codec<I::Inner>> SharedCodec<I> for Guarded<C> {
    #[inline]
    fn restore_shared(&self, value: &I, record: &[u8], tail: &mut Reader<'_>) {
        let record = ReadOnce::<I::Inner, C>::record(record, tail);
        value.write(|inner| self.0.restore(inner, record, tail));
    }
}

impl<I: Interior, C: Codec<I::Inner>> Codec<I> for Guarded<C> {
    const SIZE: usize = ReadOnce::<I::Inner, C>::SIZE;
    const FIXED: bool = C::PLAIN;
    const PLAIN: bool = C::PLAIN;

    #[inline]
    fn pack(value: &I, record: &mut [u8]) {
        if C::PLAIN {
            value.read(|inner| C::pack(inner, record));
        }
    }

    #[inline]
    fn save(&mut self, value: &I, out: &mut Writer) {
        if !C::PLAIN {
            value.read(|inner| out.value(&mut self.0, inner));
        }
    }

    fn check(&self, value: Option<&I>) -> Result<(), RestoreError> {
        let Some(value) = value.filter(|_| !C::FIXED) else { return self.0.check(None) };
        let mut result = Ok(());
        value.read(|inner| result = self.0.check(Some(inner)));
        result
    }

    fn check_file(value: &I, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        let record = ReadOnce::<I::Inner, C>::record(record, tail);
        let mut result = Ok(());
        value.read(|inner| result = C::check_file(inner, record, tail));
        result
    }

    #[inline]
    fn restore(&self, value: &mut I, record: &[u8], tail: &mut Reader<'_>) {
        self.restore_shared(value, record, tail);
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<I> {
        self.0.rebuild(ReadOnce::<I::Inner, C>::record(record, tail), tail).map(I::new)
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<I>(<Self as Codec<I>>::SIZE, ReadOnce::<I::Inner, C>::FORM)
                .needing(Care::UNSEEN)
        }
    }

    fn heap(value: &I) -> usize {
        let mut bytes = 0;
        value.read(|inner| bytes = C::heap(inner));
        bytes
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers(visit);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.add_from(true, |inner| self.0.compare_kept(&mut earlier.0, inner));
    }

    fn collections(value: &I, visit: &mut dyn FnMut(&dyn Collection)) {
        if !C::PLAIN {
            value.read(|inner| C::collections(inner, visit));
        }
    }

    fn collections_mut(value: &mut I, visit: &mut dyn FnMut(&mut dyn Collection)) {
        if !C::PLAIN {
            value.write(|inner| C::collections_mut(inner, visit));
        }
    }
}
