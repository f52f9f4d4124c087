//! The objects of one type in a registry, behind a trait that hides the type.

use alloc::boxed::Box;
use core::any::Any;

use super::each::{Loops, Strays};
use crate::model::codec::Codec;
use crate::model::id::Key;
use crate::model::shape::Shape;
use crate::objects::column::{AnyColumn, ObjectColumn};
use crate::objects::occupants::{Departure, Occupants, Vacancies};
use crate::store::raw::RawStore;
use crate::{Checkpoint, Object, Transform};

pub struct Typed<T: Checkpoint> {
    pub column: ObjectColumn<T, Transform>,
    pub rows: Vacancies,
    pub loops: Loops,
    pub strays: Strays<T>,
}

impl<T: Checkpoint> Typed<T> {
    /// How many objects are in their rows.
    #[inline]
    pub fn present(&self) -> usize {
        self.rows.filled() - self.loops.lent
    }
}

/// A [`Typed`] of any type.
pub trait Kind: Any {
    fn shape(&self) -> &'static Shape;

    fn column(&self) -> &dyn AnyColumn<Transform>;

    fn parts(&mut self) -> (&mut dyn AnyColumn<Transform>, &mut Vacancies, &mut Loops);

    fn raw(&mut self) -> &mut RawStore;

    fn take_back_strays(&mut self, occupants: &Occupants) -> usize;

    #[cfg(feature = "file")]
    fn fillable(&self) -> &dyn super::loading::Fillable;

    #[cfg(feature = "file")]
    fn fillable_mut(&mut self) -> &mut dyn super::loading::Fillable;
}

impl<T: Checkpoint + 'static> Kind for Typed<T> {
    fn shape(&self) -> &'static Shape {
        T::Codec::shape()
    }

    fn column(&self) -> &dyn AnyColumn<Transform> {
        &self.column
    }

    fn parts(&mut self) -> (&mut dyn AnyColumn<Transform>, &mut Vacancies, &mut Loops) {
        (&mut self.column, &mut self.rows, &mut self.loops)
    }

    fn take_back_strays(&mut self, occupants: &Occupants) -> usize {
        self.take_back_strays(occupants)
    }

    fn raw(&mut self) -> &mut RawStore {
        &mut self.column.store.get_mut().raw
    }

    #[cfg(feature = "file")]
    fn fillable(&self) -> &dyn super::loading::Fillable {
        self
    }

    #[cfg(feature = "file")]
    fn fillable_mut(&mut self) -> &mut dyn super::loading::Fillable {
        self
    }
}

impl dyn Kind {
    #[inline]
    pub fn column_mut(&mut self) -> &mut dyn AnyColumn<Transform> {
        self.parts().0
    }

    /// Takes the object of `node` out of its row, and retains it or drops it.
    #[inline(always)]
    pub fn remove(
        &mut self,
        node: &super::links::Link,
        departure: Departure<'_>,
        transform: Transform,
    ) {
        let (column, rows, loops) = self.parts();
        let row = node.row as usize;
        rows.vacate(row);
        if node.exempt {
            column.raw().set_exempt(row, false);
        }
        if !departure.remove_from(column, row, node.kind, transform) {
            loops.lent -= 1;
        }
    }

    /// Puts a retained object in `row`, and returns where it was when it was destroyed.
    #[inline]
    pub fn revive(&mut self, row: usize, key: Key) -> Transform {
        let (column, rows, _) = self.parts();
        rows.fill(row);
        column.revive(row, key)
    }

    #[inline]
    pub fn set_exempt(&mut self, row: usize, exempt: bool) {
        self.raw().set_exempt(row, exempt);
    }
}

/// Whether a registry's objects must be able to cross threads: [`AnyThread`] or [`OneThread`].
pub trait Threads: 'static {
    #[doc(hidden)]
    type Boxed;
    #[doc(hidden)]
    fn open(boxed: &Self::Boxed) -> &dyn Kind;
    #[doc(hidden)]
    fn open_mut(boxed: &mut Self::Boxed) -> &mut dyn Kind;
}

/// Marks the types of object that a registry with these [`Threads`] can hold.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot live in this registry",
    note = "an object derives `Checkpoint` and borrows nothing; in a `SyncRegistry` it is also `Send` and `Sync`"
)]
pub trait Admits<T: Checkpoint>: Threads {
    #[doc(hidden)]
    fn new_kind() -> Self::Boxed;
}

macro_rules! threads {
    ($(#[$doc:meta] $name:ident $($bound:ident)*;)*) => {$(
        #[$doc]
        #[derive(Debug)]
        pub enum $name {}

        impl Threads for $name {
            type Boxed = Box<dyn Kind $(+ $bound)*>;

            #[inline(always)]
            fn open(boxed: &Self::Boxed) -> &dyn Kind {
                &**boxed
            }

            #[inline(always)]
            fn open_mut(boxed: &mut Self::Boxed) -> &mut dyn Kind {
                &mut **boxed
            }
        }

        impl<T: Object<Codec: 'static $(+ $bound)*> + 'static $(+ $bound)*> Admits<T> for $name {
            fn new_kind() -> Self::Boxed {
                Box::new(Typed::<T> { column: ObjectColumn::default(), rows: Vacancies::default(), loops: Loops::default(), strays: Strays::default() })
            }
        }
    )*};
}

threads! {
    /// The [`Threads`] of a [`Registry`](super::Registry), which holds any object.
    OneThread;
    /// The [`Threads`] of a [`SyncRegistry`](super::SyncRegistry).
    AnyThread Send Sync;
}
