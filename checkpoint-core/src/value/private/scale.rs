//! Measuring the heap that a field owns, whatever its type, for a history's budget.

use alloc::boxed::Box;
use core::marker::PhantomData;

use crate::Checkpoint;
use crate::value::{Codec, MapLike, Sequence};

/// Measures a `T` whose source names the items `A` and `B`. Each stage dereferences to the next, and method
/// look-up stops at the first whose bounds hold. A type that none knows counts as owning nothing.
pub struct Scale<T, A, B, const STAGE: u8 = 0>(PhantomData<(T, A, B)>);

impl<T, A, B, const STAGE: u8> Scale<T, A, B, STAGE> {
    pub const NEW: Self = Self(PhantomData);
}

/// A type that holds its items, and is neither a list nor a map.
pub trait Wrapper<A> {
    fn heap(&self, item: fn(&A) -> usize) -> usize;
}

impl<A> Wrapper<A> for Option<A> {
    fn heap(&self, item: fn(&A) -> usize) -> usize {
        self.as_ref().map_or(0, item)
    }
}

impl<A> Wrapper<A> for Box<A> {
    fn heap(&self, item: fn(&A) -> usize) -> usize {
        size_of::<A>() + item(self)
    }
}

impl<A, const N: usize> Wrapper<A> for [A; N] {
    fn heap(&self, item: fn(&A) -> usize) -> usize {
        self.iter().map(item).sum()
    }
}

macro_rules! stages {
    ($($stage:literal $(-> $next:literal)?: [$($bounds:tt)*] |$value:tt, $a:tt, $b:tt| $heap:expr;)*) => {$(
        impl<T, A, B> Scale<T, A, B, $stage> where $($bounds)* {
            #[inline]
            pub fn heap(&self, $value: &T, $a: fn(&A) -> usize, $b: fn(&B) -> usize) -> usize {
                if core::mem::needs_drop::<T>() { $heap } else { 0 }
            }
        }

        $(impl<T, A, B> core::ops::Deref for Scale<T, A, B, $stage> {
            type Target = Scale<T, A, B, $next>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &Scale::NEW
            }
        })?
    )*};
}

stages! {
    0 -> 1: [T: Sequence<Item = A>] |value, item, _| value.heap(item);
    1 -> 2: [T: MapLike<Key = A, Value = B>] |map, key, value| map.heap(key, value);
    2 -> 3: [T: Wrapper<A>] |value, item, _| value.heap(item);
    3 -> 4: [T: Checkpoint] |value, _, _| T::Codec::heap(value);
    4 -> 5: [T: Sequence] |value, _, _| value.heap(|_| 0);
    5 -> 6: [T: MapLike] |map, _, _| map.heap(|_| 0, |_| 0);
    6: [] |_, _, _| usize::MIN;
}
