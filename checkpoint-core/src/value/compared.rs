//! A `clone` field that can be compared, and so is recorded only when it changes.

use core::ops::Deref;

use super::{Codec, whole};
use crate::model::arena::{Reader, Writer};
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};

/// Keeps a clone of the value. Frames in which it is equal share one through the pointer `P`, if that is an
/// `Arc`. For a value that is not `Sync`, which that would keep from crossing threads, it is a `Box`.
#[derive(Debug)]
pub struct Compared<T, P> {
    value: Held<T, P>,
    /// The heap that the value owns.
    heap: usize,
}

#[derive(Debug)]
enum Held<T, P> {
    Nothing,
    Own(T),
    Shared(P),
}

self_contained!([T, P] Compared<T, P>);
has_bytes!([T, P] Compared<T, P>, never for T);

impl<T, P> Default for Compared<T, P> {
    #[inline]
    fn default() -> Self {
        Self { value: Held::Nothing, heap: 0 }
    }
}

impl<T, P: Deref<Target = T>> Compared<T, P> {
    #[inline]
    fn get(&self) -> Option<&T> {
        match &self.value {
            Held::Nothing => None,
            Held::Own(value) => Some(value),
            Held::Shared(value) => Some(value),
        }
    }
}

impl<T: Clone + PartialEq, P: Clone + Deref<Target = T> + From<T>> Codec<T> for Compared<T, P> {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = false;

    #[inline(always)]
    fn pack(_: &T, _: &mut [u8]) {}

    #[inline]
    fn save(&mut self, value: &T, out: &mut Writer) {
        out.keep::<T>();
        match &mut self.value {
            Held::Own(kept) => kept.clone_from(value),
            kept => *kept = Held::Own(value.clone()),
        }
    }

    #[inline]
    fn note_heap(&mut self, bytes: usize, out: &mut Writer) {
        self.heap = bytes;
        out.add_kept(bytes);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        if self.get() != earlier.get() {
            likeness.differs = true;
        } else if core::mem::needs_drop::<T>() {
            let shared = match core::mem::replace(&mut earlier.value, Held::Nothing) {
                Held::Nothing => return,
                Held::Own(value) => P::from(value),
                Held::Shared(value) => value,
            };
            earlier.value = Held::Shared(shared.clone());
            self.value = Held::Shared(shared);
            if self.get().zip(earlier.get()).is_some_and(|(a, b)| core::ptr::eq(a, b)) {
                likeness.shared_bytes += earlier.heap;
            }
        }
    }

    #[inline]
    fn restore(&self, value: &mut T, _: &[u8], _: &mut Reader<'_>) {
        value.clone_from(whole(self.get()));
    }

    #[inline]
    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<T> {
        self.get().cloned()
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<T>(0, Form::Kept(&[])).needing(Care::KEPT.and(Care::UNSEEN)) }
    }
}
