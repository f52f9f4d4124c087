//! Tuples and the standard library's plain structs, all restored by position.

use core::cmp::Reverse;
use core::num::{Saturating, Wrapping};
use core::ops::{Range, RangeFrom, RangeTo, RangeToInclusive};

use super::{Codec, Flat, HasBytes, Rebuilds, Scalar};
use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::Cloning;
use crate::model::collection::Collection;
use crate::model::error::Refusal;
use crate::model::likeness::Likeness;
use crate::model::shape::{Field, Form, Shape, Variant};
use crate::model::table::Slot;

/// Packs one field at the start of `record`, and returns the rest.
#[inline(always)]
pub fn put<'a, T, C: Codec<T>>(value: &T, record: &'a mut [u8]) -> &'a mut [u8] {
    let (head, rest) = record.split_at_mut(C::SIZE);
    C::pack(value, head);
    rest
}

/// Saves a struct field by field. `C` is the tuple of the fields' codecs.
pub struct Product<C>(C);

/// The code grows as the cube of the number of fields, so a long tuple is only ever packed.
macro_rules! clonable_if_short {
    ([$($param:ident),*] $ty:ty, $t0:ident: $c0:ident, $t1:ident: $c1:ident, $t2:ident: $c2:ident, $t3:ident: $c3:ident, $($more:tt)+) => {};
    ([] $($concrete:tt)*) => {};
    ([$single:ident] $ty:ty, $t0:ident: $c0:ident, $t1:ident: $c1:ident) => {};
    ([$($param:ident),*] $ty:ty, $($t:ident: $c:ident),*) => {
        #[inline(always)]
        fn if_clonable<W: Cloning<$ty>>(work: W) -> Option<W::Output> {
            if_all_clonable!(
                [$($param,)* $($c),*] [$($c: Codec<$t>,)*] work: $ty, [] [$($t: $c),*] => Some(work.run(Clone::clone_from))
            )
        }
    };
}

macro_rules! product {
    ([$($param:ident),*] $ty:ty, $($new:ident)? { $($index:tt $field:tt: $t:ident by $c:ident),* } $build:tt) => {
        impl<$($param,)* $($c: Rebuilds<$t>),*> Rebuilds<$ty> for Product<($($c,)*)> {}

        impl<$($param,)* $($c: Codec<$t>),*> Codec<$ty> for Product<($($c,)*)> {
            const SIZE: usize = 0 $(+ $c::SIZE)*;
            const FIXED: bool = true $(&& $c::FIXED)*;
            const PLAIN: bool = true $(&& $c::PLAIN)*;

            #[inline]
            fn pack(value: &$ty, record: &mut [u8]) {
                $(let record = put::<$t, $c>(&value.$field, record);)*
                debug_assert!(record.is_empty());
            }

            #[inline]
            fn save(&mut self, value: &$ty, out: &mut Writer) {
                $(self.0.$index.save(&value.$field, out);)*
            }

            #[inline]
            fn check(&self, value: Option<&$ty>) -> Result<(), RestoreError> {
                $(self.0.$index.check(value.map(|value| &value.$field))?;)*
                Ok(())
            }

            fn check_file(value: &$ty, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
                let mut record = Reader::new(record);
                $($c::check_file(&value.$field, record.take($c::SIZE), tail)?;)*
                Ok(())
            }

            #[inline]
            fn restore(&self, value: &mut $ty, record: &[u8], tail: &mut Reader<'_>) {
                let mut record = Reader::new(record);
                $(self.0.$index.restore(&mut value.$field, record.take($c::SIZE), tail);)*
            }

            #[inline]
            #[allow(non_snake_case)]
            fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<$ty> {
                let mut record = Reader::new(record);
                $(let $c = self.0.$index.rebuild(record.take($c::SIZE), tail)?;)*
                Some($($new)? $build)
            }

            fn shape() -> &'static Shape {
                const {
                    &Shape::of::<$ty>(
                        <Self as Codec<$ty>>::SIZE,
                        Form::Struct(&const {
                            Variant::new("", &const { [$(Field::new(stringify!($field), $c::shape)),*] })
                        }),
                    ).clone_exact(true)
                }
            }

            #[inline]
            fn heap(value: &$ty) -> usize {
                0 $(+ $c::heap(&value.$field))*
            }

            #[inline]
            fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
                $(self.0.$index.compare_kept(&mut earlier.0.$index, likeness);)*
            }

            #[inline]
            fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
                $(self.0.$index.pointers(visit);)*
            }

            clonable_if_short!([$($param),*] $ty, $($t: $c),*);

            #[inline]
            fn collections(value: &$ty, visit: &mut dyn FnMut(&dyn Collection)) {
                $($c::collections(&value.$field, visit);)*
            }

            #[inline]
            fn collections_mut(value: &mut $ty, visit: &mut dyn FnMut(&mut dyn Collection)) {
                $($c::collections_mut(&mut value.$field, visit);)*
            }
        }
    };
}

/// Covers each prefix of the list, so every arity up to its length.
macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $index:tt $t:ident $c:ident $($rest:tt)*) => {
        tuples!(@one $($done)* $index $t $c);
        tuples!([$($done)* $index $t $c] $($rest)*);
    };
    (@one $($index:tt $t:ident $c:ident)*) => {
        product!([$($t),*] ($($t,)*), { $($index $index: $t by $c),* } ($($c,)*));
        container! { [] ($($t,)*) { $($t: $c),* } => Product<($($c,)*)>; }
        impl<$($c: Default),*> Default for Product<($($c,)*)> {
            #[inline]
            fn default() -> Self {
                Self(($($c::default(),)*))
            }
        }
        impl<$($c: Flat),*> Flat for Product<($($c,)*)> {}
        impl<D, $($c: HasBytes<D>),*> HasBytes<D> for Product<($($c,)*)> {}
    };
}

tuples!([]
    0 T0 C0 1 T1 C1 2 T2 C2 3 T3 C3 4 T4 C4 5 T5 C5 6 T6 C6 7 T7 C7
    8 T8 C8 9 T9 C9 10 T10 C10 11 T11 C11 12 T12 C12 13 T13 C13 14 T14 C14 15 T15 C15
    16 T16 C16 17 T17 C17 18 T18 C18 19 T19 C19 20 T20 C20 21 T21 C21 22 T22 C22 23 T23 C23
    24 T24 C24 25 T25 C25 26 T26 C26 27 T27 C27 28 T28 C28 29 T29 C29 30 T30 C30 31 T31 C31
);

product!([T] Wrapping<T>, Wrapping { 0 0: T by C } (C));
product!([T] Saturating<T>, Saturating { 0 0: T by C } (C));
product!([T] Reverse<T>, Reverse { 0 0: T by C } (C));
product!([T] Range<T>, Range { 0 start: T by A, 1 end: T by B } { start: A, end: B });
product!([T] RangeFrom<T>, RangeFrom { 0 start: T by C } { start: C });
product!([T] RangeTo<T>, RangeTo { 0 end: T by C } { end: C });
product!([T] RangeToInclusive<T>, RangeToInclusive { 0 end: T by C } { end: C });
product!([] Slot, Slot { 0 generation: u32 by A, 1 occupant: u32 by B } { generation: A, occupant: B });

leaf! { [] Slot => Product<(Scalar, Scalar)>; }

container! {
    [] Wrapping<T> { T: C } => Product<(C,)>;
    [] Saturating<T> { T: C } => Product<(C,)>;
    [] Reverse<T> { T: C } => Product<(C,)>;
    [] Range<T> { T: C } => Product<(C, C)>;
    [] RangeFrom<T> { T: C } => Product<(C,)>;
    [] RangeTo<T> { T: C } => Product<(C,)>;
    [] RangeToInclusive<T> { T: C } => Product<(C,)>;
}
