//! Values that have no bytes, and are kept as they are.

use core::marker::PhantomData;

use super::Codec;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::{Cloning, Evidence, NotKnown};
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};

/// Keeps a clone. `UNSEEN` says whether the value might change behind a shared reference.
#[derive(Debug)]
pub struct Kept<T, const UNSEEN: bool, E = NotKnown>(Option<T>, PhantomData<E>);

/// Keeps a clone of the value, taken anew at every save.
pub type AsClone<T> = Kept<T, true>;

/// Keeps a copy of a value that only changes through `&mut`.
pub type AsCopy<T> = Kept<T, false>;

self_contained!([T, const UNSEEN: bool, E] Kept<T, UNSEEN, E>);
has_bytes!([T, const UNSEEN: bool, E] Kept<T, UNSEEN, E>, never for T);

impl<T, const UNSEEN: bool, E> Default for Kept<T, UNSEEN, E> {
    #[inline]
    fn default() -> Self {
        Self(None, PhantomData)
    }
}

impl<T, const UNSEEN: bool, E> Kept<T, UNSEEN, E> {
    /// The value last saved.
    ///
    /// ```
    /// # use checkpoint_core::engine::{AsCopy, Writer};
    /// let mut codec = AsCopy::default();
    /// Writer::default().value(&mut codec, &"orc");
    /// assert_eq!(codec.get(), Some(&"orc"));
    /// ```
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }
}

impl<T: Clone, const UNSEEN: bool, E: Evidence<T>> Codec<T> for Kept<T, UNSEEN, E> {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = false;

    #[inline(always)]
    fn pack(_: &T, _: &mut [u8]) {}

    #[inline]
    fn save(&mut self, value: &T, out: &mut Writer) {
        out.keep::<T>();
        match &mut self.0 {
            Some(kept) if core::mem::needs_drop::<T>() => kept.clone_from(value),
            kept => *kept = Some(value.clone()),
        }
    }

    #[inline]
    fn restore(&self, value: &mut T, _: &[u8], _: &mut Reader<'_>) {
        value.clone_from(super::whole(self.0.as_ref()));
    }

    #[inline]
    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<T> {
        self.0.clone()
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<T>(0, Form::Kept(&[]))
                .needing(Care { unseen: UNSEEN, ..Care::KEPT })
                .clone_exact(!UNSEEN)
        }
    }

    #[inline]
    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        let doubt = if UNSEEN { &mut likeness.unknown } else { &mut likeness.if_written };
        *doubt |= self.0.is_some() || earlier.0.is_some();
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        E::if_clonable(work)
    }
}

leaf! {
    ['a] &'a str => AsCopy<Self>;
    [] alloc::rc::Rc<str> => AsCopy<Self>;
    [] alloc::sync::Arc<str> => AsCopy<Self>;
}

#[cfg(feature = "std")]
leaf! {
    [] std::time::Instant => AsCopy<Self>;
    [] std::time::SystemTime => AsCopy<Self>;
    [] std::path::PathBuf => AsCopy<Self>;
    [] std::ffi::OsString => AsCopy<Self>;
    ['a] alloc::borrow::Cow<'a, std::path::Path> => AsCopy<Self>;
}

macro_rules! function_pointers {
    ($(($($argument:ident)*))*) => {
        leaf! { $([R, $($argument),*] fn($($argument),*) -> R => AsCopy<Self>;)* }
    };
}

function_pointers!(() (A) (A B) (A B C) (A B C D));
