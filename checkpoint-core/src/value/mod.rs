//! The codecs: how each type becomes a record, a tail and kept values.

#[macro_use]
mod macros;

mod array;
mod boxed;
pub mod branchless;
mod choice;
mod collection;
pub mod derived;
mod dynamic;
mod foreign;
mod interior;
mod kept;
mod list;
mod map;
mod product;
mod scalar;
mod text;
pub mod transform;
mod with;

use core::marker::PhantomData;

pub use self::array::Array;
pub use self::collection::{AsCollection, Collected};
pub use self::dynamic::{DynCheckpoint, Dynamic};
#[cfg(feature = "serde")]
pub use self::foreign::Serde;
pub use self::kept::{AsClone, AsCopy, Kept, SharedCell};
pub use self::map::reseed;
pub use self::product::put;
pub use self::scalar::{AsPod, Scalar};
pub use self::with::{As, Convert, Each, Via, With};
use crate::model::arena::{Reader, Writer};
pub use crate::model::codec::*;
use crate::model::refusals;
use crate::model::shape::Form;

/// Reads a value that can only be looked at once per save, because it is locked or computed.
///
/// Plain data goes in the record. Anything else goes in the tail, where one look is enough.
struct ReadOnce<T, C>(PhantomData<(T, C)>);

impl<T, C: Codec<T>> ReadOnce<T, C> {
    const SIZE: usize = if C::PLAIN { C::SIZE } else { 0 };
    const FORM: Form = if C::PLAIN { Form::Inline(C::shape) } else { Form::Boxed(C::shape) };

    #[inline(always)]
    fn record<'a: 'r, 'r>(record: &'r [u8], tail: &mut Reader<'a>) -> &'r [u8] {
        if C::PLAIN { record } else { tail.take(C::SIZE) }
    }
}

/// Saves `value` with a new codec, and returns that if it kept anything.
#[inline(always)]
fn save_anew<T, C: Codec<T>>(value: &T, out: &mut Writer) -> Option<C> {
    let (mut codec, kept) = (C::default(), out.kept());
    out.value(&mut codec, value);
    (size_of::<C>() > 0 && out.kept() != kept).then_some(codec)
}
