//! The trait that says how a type is saved, and the marker traits that the derive asks about.

use core::marker::PhantomData;

use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::Cloning;
use crate::model::collection::Collection;
use crate::model::error::Refusal;
use crate::model::graph::SavedPointer;
use crate::model::layout::Layout;
use crate::model::likeness::Likeness;
use crate::model::shape::Shape;

/// A way to save a `T`. A codec's own value holds the parts of one `T` that have no bytes.
///
/// The derive writes codecs, and [`With`](crate::With) covers most saving by hand. `docs/engines.md`
/// shows how to write one. Every `record` is exactly [`SIZE`](Self::SIZE) bytes long.
pub trait Codec<T>: Default {
    /// The size of the record.
    const SIZE: usize;
    /// Whether the tail is always empty.
    const FIXED: bool;
    /// Whether the record is all there is: no tail, nothing kept and no collection.
    const PLAIN: bool;
    /// Whether the record is the value's own memory.
    #[doc(hidden)]
    const RAW: bool = false;

    /// Whether a list of such values is quicker to clone than to pack, although they own memory.
    #[doc(hidden)]
    const PREFERS_CLONE: bool = false;

    /// Overwrites every byte of `record`.
    fn pack(value: &T, record: &mut [u8]);

    /// Appends the tail to `out`. If it keeps anything in `self`, it calls [`Writer::keep`].
    #[inline(always)]
    fn save(&mut self, _value: &T, _out: &mut Writer) {}

    /// Finds out, before anything is changed, whether `value` can be restored. It is `None` if it
    /// is going to be rebuilt, and then only the targets of shared pointers need a check.
    #[inline(always)]
    fn check(&self, _value: Option<&T>) -> Result<(), RestoreError> {
        Ok(())
    }

    /// Asks each [`With`](crate::With) in `value` whether it can take the state that a file has for
    /// it. It reads what [`restore`](Self::restore) does. A codec that restores others in place passes it on.
    fn check_file(_value: &T, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        if !Self::FIXED {
            skip_tail(Self::shape(), record, tail);
        }
        Ok(())
    }

    /// Puts the saved fields back, and touches no others. The default only suits a whole type.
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
        let mut codec = Self::default();
        let mut out = Writer::default();
        out.value(&mut codec, value);
        Reader::new(out.bytes()).rebuild(&codec)
    }

    /// Describes the bytes. A wrapper's shape leads to the inner one, which is how a pool learns of a
    /// `Cell`, a hook or a kept value in it.
    fn shape() -> &'static Shape;

    /// About how much memory `value` owns beyond its `size_of`, for a history's budget.
    #[inline(always)]
    fn heap(_value: &T) -> usize {
        0
    }

    /// Counts the heap of the value that it has just kept, which only the derive can measure.
    #[doc(hidden)]
    #[inline(always)]
    fn note_heap(&mut self, bytes: usize, out: &mut Writer) {
        out.add_kept(bytes);
    }

    /// Adds to `likeness` how what it has kept compares with an `earlier` save's.
    #[doc(hidden)]
    #[inline(always)]
    fn compare_kept(&mut self, _earlier: &mut Self, likeness: &mut Likeness) {
        likeness.unknown |= size_of::<Self>() > 0 && !Self::PLAIN;
    }

    /// Visits the shared pointers that it has saved. A codec that wraps others passes this on. If it does not,
    /// saving a value that has one panics.
    #[inline(always)]
    fn pointers(&self, _visit: &mut dyn FnMut(&dyn SavedPointer)) {}

    /// Runs `work`, if `T` is known to be `Clone`. See `model/cloning.rs`.
    #[doc(hidden)]
    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(_work: W) -> Option<W::Output> {
        None
    }

    /// The same as [`rebuild`](Self::rebuild), in a box.
    #[doc(hidden)]
    #[inline]
    fn rebuild_boxed(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<alloc::boxed::Box<T>> {
        self.rebuild(record, tail).map(Into::into)
    }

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

    /// Visits the pools and other collections in `value`, in field order. Every value of a type has
    /// the same number of them, so none can be in a list, a map or an enum.
    ///
    /// A codec that wraps others passes this on. If it does not, saving a value that has a collection
    /// panics, so that none is left out in silence.
    #[inline(always)]
    fn collections(_value: &T, _visit: &mut dyn FnMut(&dyn Collection)) {}

    /// Visits the same collections as [`collections`](Self::collections), in the same order.
    #[inline(always)]
    fn collections_mut(_value: &mut T, _visit: &mut dyn FnMut(&mut dyn Collection)) {}
}

/// Passes over the tail of the value that has `record`.
pub(crate) fn skip_tail(shape: &'static Shape, record: &[u8], tail: &mut Reader<'_>) {
    let layout = Layout::of(shape);
    tail.take(layout.skip_tail(&layout.types[0].parts, record, tail.rest(), 0));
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
    let codec = C::default();
    let tail = &mut Reader::new(&[]);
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
        None => panic!(
            "a codec could not rebuild a value; unless it always can, it needs its own `restore`"
        ),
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

/// Marks a codec that keeps nothing within `D` levels of containers.
///
/// Implement it for all `D`. A wrapper asks it of the inner codec, with that passed on.
pub trait HasBytes<D> {}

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
pub(crate) fn pack_len(len: usize, record: &mut [u8]) {
    let len = u32::try_from(len).expect("a saved container holds at most u32::MAX elements");
    record.copy_from_slice(&len.to_le_bytes());
}

#[inline]
pub(crate) fn read_len(record: &[u8]) -> usize {
    u32::from_le_bytes(bytemuck::pod_read_unaligned(record)) as usize
}

/// [Compares](Codec::compare_kept) two codecs, with a blank one in place of one that kept nothing.
#[inline]
pub(crate) fn compare_or_blank<T, C: Codec<T>>(
    later: Option<&mut C>,
    earlier: Option<&mut C>,
    likeness: &mut Likeness,
) {
    match (later, earlier) {
        (Some(later), Some(earlier)) => later.compare_kept(earlier, likeness),
        (Some(only), None) | (None, Some(only)) => only.compare_kept(&mut C::default(), likeness),
        (None, None) => {}
    }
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
