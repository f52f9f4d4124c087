//! The codecs: how each type becomes a record, a tail and kept values.

#[macro_use]
mod macros;

mod array;
mod asset;
mod boxed;
mod choice;
mod collection;
mod compared;
mod cosmetic;
pub mod derived;
mod dynamic;
mod foreign;
mod interior;
mod kept;
mod list;
pub mod listed;
mod map;
mod map_like;
mod product;
mod replica;
mod scalar;
#[cfg(feature = "serde")]
mod serde;
mod shared;
mod text;
pub mod transform;
mod with;

use core::marker::PhantomData;

pub use self::array::Array;
pub use self::asset::{Asset, Assets};
pub use self::collection::{AsCollection, Collected};
pub use self::compared::Compared;
pub use self::cosmetic::Cosmetic;
pub use self::dynamic::{DynCheckpoint, Dynamic};
pub use self::kept::{AsClone, AsCopy, Kept};
pub use self::list::Sequence;
pub use self::map::reseed;
pub use self::map_like::MapLike;
pub use self::product::put;
pub use self::scalar::{AsPod, Memory, Scalar};
#[cfg(feature = "serde")]
pub use self::serde::{ByEq, Serde, Serialized};
pub use self::shared::{AnyWeak, Pinning, SharedCell};
pub use self::with::{As, Convert, Each, Via, With};
use crate::model::arena::{Reader, Writer};
pub use crate::model::codec::*;
use crate::model::graph::VisitPointers;
use crate::model::likeness::Likeness;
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

/// The heap that `values` own between them.
#[inline]
fn heap_of_all<'a, T: 'a>(
    values: impl IntoIterator<Item = &'a T>,
    heap: impl Fn(&T) -> usize,
) -> usize {
    if core::mem::needs_drop::<T>() { values.into_iter().map(heap).sum() } else { 0 }
}

/// Compares the codecs of two containers' elements, by position.
fn compare_all<T, C: Codec<T>>(later: &mut [C], earlier: &mut [C], likeness: &mut Likeness) {
    for index in (0..later.len().max(earlier.len())).take_while(|_| !C::PLAIN) {
        compare_or_blank(later.get_mut(index), earlier.get_mut(index), likeness);
    }
}

/// Visits the pointers of a container's elements. A codec that has any is not `FIXED`.
#[inline]
fn pointers_of_all<T, C: Codec<T>>(codecs: &[C], visit: &mut VisitPointers<'_>) {
    codecs.iter().take_while(|_| !C::FIXED).for_each(|codec| codec.pointers(visit));
}
