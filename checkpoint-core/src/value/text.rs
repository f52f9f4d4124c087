//! Strings.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::string::String;

use super::{Codec, pack_len, read_len, whole};
use crate::model::arena::{Reader, Writer, same_slice};
use crate::model::cloning::Cloning;
use crate::model::shape::{Form, Shape};

/// An owner of UTF-8 text.
pub trait Textual: AsRef<str> + Sized {
    /// The most bytes that it can hold.
    const LIMIT: usize = usize::MAX;

    fn from_text(text: &str) -> Self;

    fn assign(&mut self, text: &str) {
        *self = Self::from_text(text);
    }

    /// See [`Codec::heap`].
    fn heap(&self) -> usize {
        self.as_ref().len()
    }

    /// See [`Codec::if_clonable`].
    fn if_clonable<W: Cloning<Self>>(_: W) -> Option<W::Output> {
        None
    }
}

impl Textual for String {
    #[inline]
    fn from_text(text: &str) -> Self {
        text.into()
    }

    #[inline]
    fn assign(&mut self, text: &str) {
        self.clear();
        self.push_str(text);
    }

    #[inline]
    fn heap(&self) -> usize {
        self.capacity()
    }

    clonable!(Self);
}

impl Textual for Box<str> {
    clonable!(Self);

    fn from_text(text: &str) -> Self {
        text.into()
    }
}

impl Textual for Cow<'_, str> {
    fn from_text(text: &str) -> Self {
        Cow::Owned(text.into())
    }
}

/// Saves text as its length and its bytes.
#[derive(Debug, Default)]
pub struct Text;

self_contained!([] Text);
has_bytes!([] Text);

leaf! {
    [] String => Text;
    [] Box<str> => Text;
    ['a] Cow<'a, str> => Text;
}

impl<T: Textual> Codec<T> for Text {
    counted!();

    #[inline]
    fn pack(value: &T, record: &mut [u8]) {
        pack_len(value.as_ref().len(), record);
    }

    #[inline]
    fn save(&mut self, value: &T, out: &mut Writer) {
        out.put(value.as_ref().as_bytes());
    }

    /// Comparing first skips the UTF-8 check, which costs more than the copy.
    #[inline]
    fn restore(&self, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
        let saved = tail.take(read_len(record));
        if !same_slice(value.as_ref().as_bytes(), saved) {
            value.assign(whole(str::from_utf8(saved).ok()));
        }
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<T> {
        str::from_utf8(tail.take(read_len(record))).ok().map(T::from_text)
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<T>(4, Form::Text)
                .accepting(|record| read_len(record) <= T::LIMIT)
                .clone_exact(true)
        }
    }

    #[inline]
    fn heap(value: &T) -> usize {
        value.heap()
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        T::if_clonable(work)
    }

    #[inline]
    fn matches(value: &T, input: &mut Reader<'_>) -> bool {
        let len = read_len(input.take(4));
        same_slice(value.as_ref().as_bytes(), input.take(len))
    }
}
