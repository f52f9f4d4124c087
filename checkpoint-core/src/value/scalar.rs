//! Values that are a few bytes and nothing more: numbers and foreign `Pod` types.

use core::marker::PhantomData;
use core::num::NonZero;
use core::time::Duration;

use bytemuck::Pod;

use super::Codec;
use crate::model::arena::Reader;
use crate::model::cloning::{Cloning, Evidence, NotKnown};
use crate::model::shape::{Field, Form, Shape, Variant};

/// Saves a `Pod` type as its own memory.
pub type AsPod = Memory<NotKnown>;

/// Saves a `Pod` type as its own memory. `E` says whether it can cross threads.
#[derive(Debug, Default)]
pub struct Memory<E>(E);

self_contained!([E] Memory<E>);
has_bytes!([E] Memory<E>);

/// Whether every fourth float of a `T` is padding that holds anything, as in glam's `Vec3A`.
#[inline(always)]
fn has_unused_lanes<T>() -> bool {
    let is_one_of = |name: &str| {
        name.ends_with("::Vec3A") || name.ends_with("::Mat3A") || name.ends_with("::Affine3A")
    };
    align_of::<T>() == 16 && is_one_of(core::any::type_name::<T>())
}

#[inline(always)]
fn clear_unused_lanes<T>(records: &mut [u8]) {
    if has_unused_lanes::<T>() {
        records.as_chunks_mut::<16>().0.iter_mut().for_each(|lanes| lanes[12..].fill(0));
    }
}

impl<T: Pod, E: Evidence<T> + Default> Codec<T> for Memory<E> {
    const SIZE: usize = size_of::<T>();
    const FIXED: bool = true;
    const PLAIN: bool = true;
    const RAW: bool = align_of::<T>() != 16;

    #[inline(always)]
    fn pack(value: &T, record: &mut [u8]) {
        record.copy_from_slice(bytemuck::bytes_of(value));
        clear_unused_lanes::<T>(record);
    }

    #[inline(always)]
    fn rebuild(&self, record: &[u8], _: &mut Reader<'_>) -> Option<T> {
        Some(bytemuck::pod_read_unaligned(record))
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<T>(size_of::<T>(), Form::Pod).clone_exact(true) }
    }

    #[inline]
    fn pack_slice(values: &[T], records: &mut [u8]) {
        records.copy_from_slice(bytemuck::cast_slice(values));
        clear_unused_lanes::<T>(records);
    }

    #[inline]
    fn restore_slice(values: &mut [T], records: &[u8]) {
        bytemuck::cast_slice_mut(values).copy_from_slice(records);
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        E::if_clonable(work)
    }
}

/// Saves a built-in scalar in little-endian order.
#[derive(Debug, Default)]
pub struct Scalar;

self_contained!([] Scalar);
has_bytes!([] Scalar);

/// Numbers whose every bit pattern is a value. A slice of them is one copy.
macro_rules! numbers {
    ($($form:ident: $($ty:ty)*;)*) => {$($(
        leaf! { [] $ty => Scalar; }

        impl Codec<$ty> for Scalar {
            const SIZE: usize = size_of::<$ty>();
            const FIXED: bool = true;
            const PLAIN: bool = true;
            const RAW: bool = cfg!(target_endian = "little");

            #[inline(always)]
            fn pack(value: &$ty, record: &mut [u8]) {
                record.copy_from_slice(&value.to_le_bytes());
            }

            #[inline(always)]
            fn rebuild(&self, record: &[u8], _: &mut Reader<'_>) -> Option<$ty> {
                record.first_chunk().map(|bytes| <$ty>::from_le_bytes(*bytes))
            }

            fn shape() -> &'static Shape {
                const { &Shape::of::<$ty>(size_of::<$ty>(), Form::$form).clone_exact(true) }
            }

            clonable!($ty);

            #[cfg(target_endian = "little")]
            #[inline(always)]
            fn pack_slice(values: &[$ty], records: &mut [u8]) {
                AsPod::pack_slice(values, records);
            }

            #[cfg(target_endian = "little")]
            #[inline(always)]
            fn restore_slice(values: &mut [$ty], records: &[u8]) {
                AsPod::restore_slice(values, records);
            }
        }
    )*)*};
}

numbers! {
    Unsigned: u8 u16 u32 u64 u128;
    Signed: i8 i16 i32 i64 i128;
    Float: f32 f64;
}

/// Scalars saved as another, not all of whose values may convert back.
macro_rules! converted {
    ($($ty:ty as $raw:ty, $form:expr, $into:expr, $from:expr;)*) => {$(
        leaf! { [] $ty => Scalar; }

        impl Codec<$ty> for Scalar {
            const SIZE: usize = <Self as Codec<$raw>>::SIZE;
            const FIXED: bool = true;
            const PLAIN: bool = true;

            #[inline(always)]
            fn pack(value: &$ty, record: &mut [u8]) {
                <Self as Codec<$raw>>::pack(&$into(*value), record);
            }

            #[inline(always)]
            fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<$ty> {
                <Self as Codec<$raw>>::rebuild(self, record, tail).and_then($from)
            }

            fn shape() -> &'static Shape {
                const { &Shape::of::<$ty>(<Self as Codec<$ty>>::SIZE, $form).accepting(parses::<$ty>).clone_exact(true) }
            }

            clonable!($ty);
        }
    )*};
}

fn parses<T>(record: &[u8]) -> bool
where
    Scalar: Codec<T>,
{
    Scalar.rebuild(record, &mut Reader::new(&[])).is_some()
}

const NANOS: u32 = 1_000_000_000;

const DURATION: Variant = Variant::new(
    "Duration",
    &[
        Field::new("secs", <Scalar as Codec<u64>>::shape),
        Field::new("nanos", <Scalar as Codec<u32>>::shape),
    ],
);

leaf! { [] Duration => Scalar; }

impl Codec<Duration> for Scalar {
    const SIZE: usize = 12;
    const FIXED: bool = true;
    const PLAIN: bool = true;

    #[inline]
    fn pack(value: &Duration, record: &mut [u8]) {
        Self::pack(&value.as_secs(), &mut record[..8]);
        Self::pack(&value.subsec_nanos(), &mut record[8..]);
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Duration> {
        let nanos = self.rebuild(&record[8..], tail).filter(|&nanos: &u32| nanos < NANOS)?;
        Some(Duration::new(self.rebuild(&record[..8], tail)?, nanos))
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<Duration>(12, Form::Struct(&DURATION))
                .accepting(parses::<Duration>)
                .clone_exact(true)
        }
    }

    clonable!(Duration);
}

converted! {
    bool as u8, Form::Bool, u8::from, |raw| Some(raw != 0);
    char as u32, Form::Char, u32::from, char::from_u32;
    usize as u64, Form::Unsigned, |value| value as u64, |raw| usize::try_from(raw).ok();
    isize as i64, Form::Signed, |value| value as i64, |raw| isize::try_from(raw).ok();
}

macro_rules! nonzero {
    ($($form:ident: $($ty:ty)*;)*) => {
        converted! { $($(NonZero<$ty> as $ty, Form::$form, NonZero::get, NonZero::new;)*)* }
    };
}

nonzero! {
    Unsigned: u8 u16 u32 u64 u128 usize;
    Signed: i8 i16 i32 i64 i128 isize;
}

macro_rules! empty {
    ($([$($generics:tt)*] $ty:ty = $value:expr $(, $clonable:ident)?;)*) => {$(
        leaf! { [$($generics)*] $ty => Scalar; }

        impl<$($generics)*> Codec<$ty> for Scalar {
            const SIZE: usize = 0;
            const FIXED: bool = true;
            const PLAIN: bool = true;

            #[inline(always)]
            fn pack(_: &$ty, _: &mut [u8]) {}

            #[inline(always)]
            fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<$ty> {
                Some($value)
            }

            fn shape() -> &'static Shape {
                const { &Shape::of::<$ty>(0, Form::Struct(&const { Variant::new("", &[]) })).clone_exact(true) }
            }

            $($clonable!($ty);)?
        }
    )*};
}

empty! {
    [] () = (), clonable;
    [] core::ops::RangeFull = ..;
    [T: ?Sized] PhantomData<T> = PhantomData;
}
