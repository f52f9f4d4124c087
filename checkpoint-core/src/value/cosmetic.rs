//! Effects, which rewind but stay out of files and checksums.

use super::Codec;
use crate::model::arena::{Reader, Writer};
use crate::model::likeness::Likeness;
use crate::model::shape::{Form, Shape};

/// Keeps a clone, and writes nothing. With no clone, as in a load, the value becomes its default.
#[derive(Debug)]
pub struct Cosmetic<T>(Option<T>);

self_contained!([T] Cosmetic<T>);
has_bytes!([T] Cosmetic<T>);

impl<T> Default for Cosmetic<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone + Default> Codec<T> for Cosmetic<T> {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = false;

    fn pack(_: &T, _: &mut [u8]) {}

    #[inline]
    fn save(&mut self, value: &T, out: &mut Writer) {
        out.keep::<T>();
        self.0.get_or_insert_default().clone_from(value);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.cosmetic |= self.0.is_some() || earlier.0.is_some();
    }

    #[inline]
    fn restore(&self, value: &mut T, _: &[u8], _: &mut Reader<'_>) {
        super::or_blank(self.0.as_ref(), |kept| value.clone_from(kept));
    }

    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<T> {
        Some(self.0.clone().unwrap_or_default())
    }

    /// The derive lists no such field, so no tool sees this.
    fn shape() -> &'static Shape {
        const { &Shape::of::<T>(0, Form::Kept(&[])) }
    }
}
