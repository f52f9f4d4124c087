//! What generated code uses. Not part of the API.

mod probe;
mod scale;

pub use alloc::boxed::Box;
pub use core::marker::PhantomData;
pub use core::prelude::v1::{Clone, Default, None, Ok, Option, Result, Some, Sync};
pub use core::primitive::{bool, u8, usize};

#[cfg(feature = "inventory")]
pub use inventory;

pub use self::probe::*;
pub use self::scale::Scale;
pub use crate::model::arena::{Reader, Writer};
pub use crate::model::cloning::{Cloning, Evidence};
use crate::model::collection::Collection;
pub use crate::model::error::Refusal;
pub use crate::model::graph::VisitPointers;
pub use crate::model::likeness::Likeness;
pub use crate::model::refusals::HasNoUntaggedField;
pub use crate::model::shape::{Care, Field, Form, Shape, Variant, tag_size};
#[cfg(feature = "inventory")]
pub use crate::value::derived::Derived;
pub use crate::value::derived::list_derived;
pub use crate::value::listed::{Case, Listed, Lists, OneOf, case_shape, listed_as_whole};
pub use crate::value::{
    AsClone, AsCopy, Asset, Codec, Cosmetic, Flat, HasBytes, Known, Rebuilds, Scalar, Via, With,
    forget, pack_each, put, restore_each, whole,
};
pub use crate::{Assets, Checkpoint, Convert, Each, RestoreError, Whole};

pub type Visit<'a> = dyn FnMut(&dyn Collection) + 'a;
pub type VisitMut<'a> = dyn FnMut(&mut dyn Collection) + 'a;

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no default value",
    note = "give one: `#[checkpoint(reset = expression)]` or `#[checkpoint(default = expression)]`"
)]
pub trait HasDefault: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {}

#[cfg(feature = "serde")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` lacks `Clone`, `Serialize` or `Deserialize`",
    note = "derive all three; or, if it only lacks `Clone`, tag the field `#[checkpoint(with = Serde)]`"
)]
pub trait HasSerde: Clone + serde::Serialize + serde::de::DeserializeOwned {}

#[cfg(feature = "serde")]
#[diagnostic::do_not_recommend]
impl<T: Clone + serde::Serialize + serde::de::DeserializeOwned> HasSerde for T {}

#[cfg(not(feature = "serde"))]
#[diagnostic::on_unimplemented(
    message = "`#[checkpoint(serde)]` needs the `serde` feature of `checkpoint-core`"
)]
pub trait HasSerde {}

#[inline(always)]
pub fn default<T: HasDefault>() -> T {
    T::default()
}

#[inline(always)]
pub fn restore<T, C: Codec<T>>(
    codec: &C,
    value: &mut T,
    record: &mut Reader<'_>,
    tail: &mut Reader<'_>,
) {
    codec.restore(value, record.take(C::SIZE), tail);
}

pub fn check_field<T, C: Codec<T>>(
    value: &T,
    field: &'static str,
    record: &mut Reader<'_>,
    tail: &mut Reader<'_>,
) -> Result<(), Refusal> {
    C::check_file(value, record.take(C::SIZE), tail).map_err(|refusal| match refusal.field {
        "" => Refusal { field, ..refusal },
        _ => refusal,
    })
}

#[inline(always)]
pub fn rebuild<T, C: Codec<T>>(
    codec: &C,
    record: &mut Reader<'_>,
    tail: &mut Reader<'_>,
) -> Option<T> {
    codec.rebuild(record.take(C::SIZE), tail)
}

/// A field to duplicate. Method look-up tries `Clone` first, and then [`Uncloneable`].
pub struct Twin<'a, T>(pub &'a T);

impl<T: Clone> Twin<'_, T> {
    #[inline]
    pub fn __duplicate(&self, _: fn(&T) -> Option<T>) -> Option<T> {
        Some(self.0.clone())
    }
}

pub trait Uncloneable<T> {
    fn __duplicate(&self, otherwise: fn(&T) -> Option<T>) -> Option<T>;
}

impl<T> Uncloneable<T> for Twin<'_, T> {
    #[inline]
    fn __duplicate(&self, otherwise: fn(&T) -> Option<T>) -> Option<T> {
        otherwise(self.0)
    }
}

/// Writes an enum's tag, zeroes the rest of its record, and returns that rest.
#[inline(always)]
pub fn put_tag<const SIZE: usize>(tag: u32, record: &mut [u8]) -> &mut [u8] {
    let (head, rest) = record.split_at_mut(SIZE);
    head.copy_from_slice(&tag.to_le_bytes()[..SIZE]);
    rest.fill(0);
    rest
}

#[inline(always)]
pub fn take_tag<const SIZE: usize>(record: &mut Reader<'_>) -> u32 {
    let mut tag = [0; 4];
    tag[..SIZE].copy_from_slice(record.take(SIZE));
    u32::from_le_bytes(tag)
}

/// The size of a tag and the largest of `variants`.
pub const fn record_size(tag: usize, variants: &[usize]) -> usize {
    let (mut max, mut rest) = (0, variants);
    while let [size, others @ ..] = rest {
        if *size > max {
            max = *size;
        }
        rest = others;
    }
    tag + max
}

/// Whether an enum is better assigned anew than restored in place.
pub const fn assigns<T>() -> bool {
    !core::mem::needs_drop::<T>()
}

#[inline(always)]
pub fn assign<T, C: Codec<T>>(codec: &C, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
    *value = whole(codec.rebuild(record, tail));
}

#[inline(always)]
pub fn hook<T>(hook: fn(&mut T), value: &mut T) {
    hook(value);
}

pub fn write_default<T, C: Codec<T>>(out: &mut Writer, value: T) {
    out.value(&mut C::default(), &value);
}
