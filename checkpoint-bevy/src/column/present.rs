//! Adds to a codec what a column needs: whether the entity had the component at all.

use checkpoint_core::RestoreError;
use checkpoint_core::engine::{Care, Codec, Form, Reader, Saved, Shape, Writer};

use super::strategy::Strategy;

/// The codec of `S`, followed by a byte that is 1. A vacant record is all zeros.
pub(super) struct Present<T, S: Strategy<T>>(pub S::Codec);

impl<T, S: Strategy<T>> Default for Present<T, S> {
    fn default() -> Self {
        Self(S::Codec::default())
    }
}

impl<T, S: Strategy<T>> Present<T, S> {
    const INNER: usize = S::Codec::SIZE;

    #[inline(always)]
    pub fn is_in(saved: &Saved<T, Self>) -> bool {
        saved.record()[Self::INNER] == 1
    }

    /// Whether part of a `T` has no bytes and no `==`, so that no value is provably unchanged.
    pub fn is_opaque() -> bool {
        S::EQ.is_none() && S::Codec::shape().total_care().kept
    }

    /// Whether a `T` may have something that is not saved. It errs on the side of `true`.
    pub fn is_partial() -> bool {
        fn has_untagged(shape: &Shape) -> bool {
            match shape.form {
                Form::Struct(body) => {
                    !body.untagged.is_empty()
                        || body.fields.iter().any(|field| has_untagged((field.shape)()))
                }
                Form::Array(part, _) | Form::Inline(part) | Form::Boxed(part) => {
                    has_untagged(part())
                }
                _ => false,
            }
        }
        let (shape, care) = (S::Codec::shape(), S::Codec::shape().total_care());
        care.visit || care.check || has_untagged(shape)
    }
}

impl<T, S: Strategy<T>> Codec<T> for Present<T, S> {
    const SIZE: usize = Self::INNER + 1;
    const FIXED: bool = S::Codec::FIXED;
    const PLAIN: bool = S::Codec::PLAIN;

    #[inline(always)]
    fn pack(value: &T, record: &mut [u8]) {
        S::Codec::pack(value, &mut record[..Self::INNER]);
        record[Self::INNER] = 1;
    }

    #[inline(always)]
    fn save(&mut self, value: &T, out: &mut Writer) {
        self.0.save(value, out);
    }

    fn check(&self, value: Option<&T>) -> Result<(), RestoreError> {
        self.0.check(value)
    }

    #[inline(always)]
    fn restore(&self, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
        self.0.restore(value, &record[..Self::INNER], tail);
    }

    #[inline(always)]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<T> {
        self.0.rebuild(&record[..Self::INNER], tail)
    }

    /// An opaque value can change unseen, through `bypass_change_detection`.
    fn shape() -> &'static Shape {
        if Self::is_opaque() {
            const { &Shape::of::<T>(Self::SIZE, Form::Inline(S::Codec::shape)).needing(Care::UNSEEN) }
        } else {
            const { &Shape::of::<T>(Self::SIZE, Form::Inline(S::Codec::shape)) }
        }
    }
}
