//! Values that have no bytes, and are kept as they are.

use super::Codec;
use crate::arena::{Reader, Writer};
use crate::schema::{Care, Form, Shape};

/// Keeps a clone. `UNSEEN` says whether the value might change behind a shared reference.
#[derive(Debug)]
pub struct Kept<T, const UNSEEN: bool>(Option<T>);

/// Keeps a clone of the value, taken anew at every save.
pub type AsClone<T> = Kept<T, true>;

/// Keeps a copy of a value that only changes through `&mut`.
pub type AsCopy<T> = Kept<T, false>;

self_contained!([T, const UNSEEN: bool] Kept<T, UNSEEN>);
has_bytes!([T, const UNSEEN: bool] Kept<T, UNSEEN>, never for T);

impl<T, const UNSEEN: bool> Default for Kept<T, UNSEEN> {
    #[inline]
    fn default() -> Self {
        Self(None)
    }
}

impl<T, const UNSEEN: bool> Kept<T, UNSEEN> {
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

impl<T: Clone, const UNSEEN: bool> Codec<T> for Kept<T, UNSEEN> {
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
        const { &Shape::of::<T>(0, Form::Kept(&[])).needing(Care { unseen: UNSEEN, ..Care::KEPT }) }
    }
}

leaf! {
    ['a] &'a str => AsCopy<Self>;
    [] alloc::rc::Rc<str> => AsCopy<Self>;
    [] alloc::sync::Arc<str> => AsCopy<Self>;
    [T: ?Sized] alloc::rc::Weak<T> => AsCopy<Self>;
    [T: ?Sized] alloc::sync::Weak<T> => AsCopy<Self>;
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
