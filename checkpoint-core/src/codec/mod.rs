//! How each type becomes a record, a tail and kept values.

#[macro_use]
mod macros;

mod array;
mod bevy;
mod boxed;
pub mod branchless;
mod choice;
mod dynamic;
mod each;
mod foreign;
mod inclusive;
mod interior;
mod kept;
mod list;
mod map;
mod product;
pub mod refusals;
mod scalar;
mod shared;
mod text;
mod with;

use core::marker::PhantomData;

pub use self::array::Array;
pub use self::dynamic::{DynCheckpoint, Dynamic};
pub use self::each::Each;
#[cfg(feature = "serde")]
pub use self::foreign::Serde;
pub use self::kept::{AsClone, AsCopy};
pub use self::product::put;
pub use self::scalar::{AsPod, Scalar};
pub use self::shared::SharedCell;
pub use self::with::{As, Convert, Via, With};
use crate::RestoreError;
use crate::arena::{Reader, Writer};
use crate::collection::Collection;
use crate::schema::{Form, Shape};

/// A way to save a `T`. A codec's own value holds the parts of one `T` that have no bytes.
///
/// The derive writes codecs, and [`With`] covers saving by hand, so only engine plugins call
/// these methods. Every `record` is exactly [`SIZE`](Self::SIZE) bytes long.
pub trait Codec<T>: Default {
    /// The size of the record.
    const SIZE: usize;
    /// Whether the tail is always empty.
    const FIXED: bool;
    /// Whether the record is all there is: no tail, nothing kept and no collection.
    const PLAIN: bool;
    /// Whether the type is plain and whole, runs none of the game's code when it is built or
    /// dropped, and has a value whose record is all ones.
    #[doc(hidden)]
    const INERT: bool = false;
    /// Whether the record is the value's own memory.
    #[doc(hidden)]
    const RAW: bool = false;

    /// Overwrites every byte of `record`.
    fn pack(value: &T, record: &mut [u8]);

    /// Appends the tail to `out`, and keeps what has no bytes.
    #[inline(always)]
    fn save(&mut self, _value: &T, _out: &mut Writer) {}

    /// Finds out, before anything is changed, whether `value` can be restored. With no value,
    /// that leaves what shared pointers lead to.
    #[inline(always)]
    fn check(&self, _value: Option<&T>) -> Result<(), RestoreError> {
        Ok(())
    }

    /// Puts the saved fields back, and touches no others.
    #[inline(always)]
    fn restore(&self, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
        *value = whole(self.rebuild(record, tail));
    }

    /// Builds the saved value anew, or returns `None` if `T` is not whole.
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<T>;

    /// Makes a second `T` like `value`, if it is whole or its untagged fields are `Clone`.
    ///
    /// This is for an engine that is about to drop a value, and will not give it up.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, engine::Codec};
    ///
    /// #[derive(Checkpoint, Debug, PartialEq)]
    /// enum Mood { Calm }
    ///
    /// #[derive(Checkpoint, Debug, PartialEq)]
    /// struct Orc { #[checkpoint] mood: Mood, skin: String }
    ///
    /// let orc = Orc { mood: Mood::Calm, skin: "green".into() };
    /// assert_eq!(<Orc as Checkpoint>::Codec::duplicate(&orc), Some(orc));
    /// ```
    fn duplicate(value: &T) -> Option<T> {
        let (mut codec, mut out) = (Self::default(), Writer::default());
        out.value(&mut codec, value);
        Reader::new(out.bytes()).rebuild(&codec)
    }

    /// Describes the bytes.
    fn shape() -> &'static Shape;

    /// Packs the records of `values` back to back.
    #[doc(hidden)]
    #[inline]
    fn pack_slice(values: &[T], records: &mut [u8]) {
        pack_each::<T, Self>(values, records);
    }

    /// Undoes `pack_slice`, for a `PLAIN` codec.
    #[doc(hidden)]
    #[inline]
    fn restore_slice(values: &mut [T], records: &[u8]) {
        restore_each::<T, Self>(values, records);
    }

    /// Consumes the next value of `input`, and returns `true`, if `value` is provably that value.
    #[doc(hidden)]
    #[inline]
    fn matches(value: &T, input: &mut Reader<'_>) -> bool {
        let mut buffer = [0; 64];
        let Some(record) = buffer.get_mut(..Self::SIZE).filter(|_| Self::PLAIN) else {
            return false;
        };
        Self::pack(value, record);
        record == input.take(Self::SIZE)
    }

    /// Visits the pools and registries in `value`, in field order.
    #[doc(hidden)]
    #[inline(always)]
    fn collections(_value: &T, _visit: &mut dyn FnMut(&dyn Collection)) {}

    /// Visits the same collections as `collections`, in the same order.
    #[doc(hidden)]
    #[inline(always)]
    fn collections_mut(_value: &mut T, _visit: &mut dyn FnMut(&mut dyn Collection)) {}
}

/// Packs a slice one value at a time.
#[inline]
pub fn pack_each<T, C: Codec<T>>(values: &[T], records: &mut [u8]) {
    if C::SIZE > 0 {
        for (value, record) in values.iter().zip(records.chunks_exact_mut(C::SIZE)) {
            C::pack(value, record);
        }
    }
}

/// Restores a slice of plain values one at a time.
#[inline]
pub fn restore_each<T, C: Codec<T>>(values: &mut [T], records: &[u8]) {
    let (codec, tail) = (C::default(), &mut Reader::new(&[]));
    if C::SIZE == 0 {
        return values.iter_mut().for_each(|value| codec.restore(value, &[], tail));
    }
    for (value, record) in values.iter_mut().zip(records.chunks_exact(C::SIZE)) {
        codec.restore(value, record, tail);
    }
}

/// Unwraps the result of [`Codec::rebuild`] where a [`Rebuilds`] bound has been checked.
#[inline(always)]
pub fn whole<T>(rebuilt: Option<T>) -> T {
    match rebuilt {
        Some(value) => value,
        None => unreachable!("a whole type can always be rebuilt"),
    }
}

/// Drops what a codec kept of a value that is no longer there.
#[inline(always)]
pub fn forget<C: Default>(codec: &mut C) {
    if core::mem::needs_drop::<C>() {
        *codec = C::default();
    }
}

/// Marks a codec whose [`rebuild`](Codec::rebuild) always succeeds.
pub trait Rebuilds<T> {}

/// Marks a codec that saves no pool and no registry.
pub trait Flat {}

/// Marks a codec that keeps nothing within `D` levels of containers. `F` names the field.
pub trait HasBytes<D, F> {}

/// One more level for [`HasBytes`] to look through. The limit is what lets recursive types pass.
pub struct Deeper<D>(PhantomData<D>);

/// How far [`HasBytes`] looks.
pub type Depth = Deeper<Deeper<Deeper<Deeper<()>>>>;

/// Marks, whatever its type arguments, a type that must never be saved as a foreign `Copy` type.
pub trait Known {}

/// Marks a container that is whole and saves no collection, or else is not `Checkpoint` at all.
/// Knowing that, without a look inside, lets a type be recursive through a type alias.
pub trait Growable {}

impl<T> Growable for Option<T> {}
impl<T> Growable for alloc::vec::Vec<T> {}
impl<T> Growable for alloc::boxed::Box<[T]> {}
impl<T> Growable for alloc::collections::VecDeque<T> {}

/// A type that holds `Items`, for which the derive may choose codecs one by one.
pub trait Container<Items> {}

/// The codec of a [`Container`] whose items have the codecs `C`.
pub trait Contains<C>: Sized {
    /// That codec.
    type Codec;
}

/// Marks a [`Container`] that is sound with items saved by the codecs `C`.
pub trait Accepts<C> {}

/// Writes the number of elements that a container has in the tail.
#[inline]
fn pack_len(len: usize, record: &mut [u8]) {
    let len = u32::try_from(len).expect("a saved container holds at most u32::MAX elements");
    record.copy_from_slice(&len.to_le_bytes());
}

#[inline]
pub(crate) fn read_len(record: &[u8]) -> usize {
    u32::from_le_bytes(bytemuck::pod_read_unaligned(record)) as usize
}

/// Calls `read` with `codec`, or with a blank one in place of a codec that kept nothing.
#[inline(always)]
pub(crate) fn or_blank<C: Default, R>(codec: Option<&C>, read: impl FnOnce(&C) -> R) -> R {
    let blank;
    read(match codec {
        Some(codec) => codec,
        None => {
            blank = C::default();
            &blank
        }
    })
}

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
