//! `Option` and `Result`, laid out like any derived enum.

use super::{Codec, Rebuilds, forget, whole};
use crate::RestoreError;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::Cloning;
use crate::model::error::Refusal;
use crate::model::likeness::Likeness;
use crate::model::shape::{Field, Form, Shape, Variant};

/// Writes `tag`, then `value`, then zeros.
#[inline(always)]
fn pack_variant<T, C: Codec<T>>(tag: u8, value: &T, record: &mut [u8]) {
    record[0] = tag;
    C::pack(value, &mut record[1..=C::SIZE]);
    record[1 + C::SIZE..].fill(0);
}

/// Saves an `Option`.
#[derive(Debug, Default)]
pub struct Maybe<C>(C);

/// Saves a `Result`.
#[derive(Debug, Default)]
pub struct Either<A, B>(A, B);

self_contained!([C] Maybe<C>);
self_contained!([A, B] Either<A, B>);
has_bytes!([C] Maybe<C>: C);
has_bytes!([A, B] Either<A, B>: A, B);

container! {
    [] Option<T> { T: C + Rebuilds<T> } => Maybe<C>;
    [] Result<T, E> { T: A + Rebuilds<T>, E: B + Rebuilds<E> } => Either<A, B>;
}

impl<T, C: Codec<T>> Codec<Option<T>> for Maybe<C> {
    const SIZE: usize = 1 + C::SIZE;
    const FIXED: bool = C::FIXED;
    const PLAIN: bool = C::PLAIN;

    #[inline]
    fn pack(value: &Option<T>, record: &mut [u8]) {
        match value {
            None => record.fill(0),
            Some(value) => pack_variant::<T, C>(1, value, record),
        }
    }

    #[inline]
    fn save(&mut self, value: &Option<T>, out: &mut Writer) {
        match value {
            None => forget(&mut self.0),
            Some(value) => self.0.save(value, out),
        }
    }

    #[inline]
    fn check(&self, _: Option<&Option<T>>) -> Result<(), RestoreError> {
        self.0.check(None)
    }

    fn check_file(value: &Option<T>, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        match value.as_ref().filter(|_| record[0] == 1) {
            Some(value) => return C::check_file(value, &record[1..], tail),
            None => super::skip_tail(<Self as Codec<Option<T>>>::shape(), record, tail),
        }
        Ok(())
    }

    #[inline]
    fn restore(&self, value: &mut Option<T>, record: &[u8], tail: &mut Reader<'_>) {
        match value {
            // In place only where that saves an allocation: the test is one more branch to miss.
            Some(value) if core::mem::needs_drop::<T>() && record[0] == 1 => {
                self.0.restore(value, &record[1..], tail);
            }
            _ => *value = whole(self.rebuild(record, tail)),
        }
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Option<T>> {
        if record[0] == 0 || tail.leaves_out::<Option<T>, Self>(record) {
            Some(None)
        } else {
            self.0.rebuild(&record[1..], tail).map(Some)
        }
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers(visit);
    }

    #[inline]
    fn heap(value: &Option<T>) -> usize {
        value.as_ref().map_or(0, C::heap)
    }

    #[inline]
    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        self.0.compare_kept(&mut earlier.0, likeness);
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<Option<T>>>(work: W) -> Option<W::Output> {
        if_all_clonable!([T] [] work: Option<T>, [] [T: C] => Some(work.run(Option::clone_from)))
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<Option<T>>(
                <Self as Codec<Option<T>>>::SIZE,
                Form::Enum(
                    &const {
                        [
                            Variant::new("None", &[]),
                            Variant::new("Some", &const { [Field::new("0", C::shape)] }),
                        ]
                    },
                ),
            )
            .clone_exact(true)
        }
    }
}

impl<T, E, A: Codec<T>, B: Codec<E>> Codec<Result<T, E>> for Either<A, B> {
    const SIZE: usize = 1 + if A::SIZE > B::SIZE { A::SIZE } else { B::SIZE };
    const FIXED: bool = A::FIXED && B::FIXED;
    const PLAIN: bool = A::PLAIN && B::PLAIN;

    #[inline]
    fn pack(value: &Result<T, E>, record: &mut [u8]) {
        match value {
            Ok(value) => pack_variant::<T, A>(0, value, record),
            Err(error) => pack_variant::<E, B>(1, error, record),
        }
    }

    #[inline]
    fn save(&mut self, value: &Result<T, E>, out: &mut Writer) {
        match value {
            Ok(value) => {
                self.0.save(value, out);
                forget(&mut self.1);
            }
            Err(error) => {
                forget(&mut self.0);
                self.1.save(error, out);
            }
        }
    }

    #[inline]
    fn check(&self, _: Option<&Result<T, E>>) -> Result<(), RestoreError> {
        self.0.check(None).and(self.1.check(None))
    }

    #[inline]
    fn restore(&self, value: &mut Result<T, E>, record: &[u8], tail: &mut Reader<'_>) {
        match (value, record[0]) {
            (Ok(value), 0) => self.0.restore(value, &record[1..=A::SIZE], tail),
            (Err(error), 1) => self.1.restore(error, &record[1..=B::SIZE], tail),
            (value, _) => *value = whole(self.rebuild(record, tail)),
        }
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Result<T, E>> {
        match record[0] {
            0 => self.0.rebuild(&record[1..=A::SIZE], tail).map(Ok),
            _ => self.1.rebuild(&record[1..=B::SIZE], tail).map(Err),
        }
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers(visit);
        self.1.pointers(visit);
    }

    fn heap(value: &Result<T, E>) -> usize {
        value.as_ref().map_or_else(B::heap, A::heap)
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        self.0.compare_kept(&mut earlier.0, likeness);
        self.1.compare_kept(&mut earlier.1, likeness);
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<Result<T, E>>(
                <Self as Codec<Result<T, E>>>::SIZE,
                Form::Enum(
                    &const {
                        [
                            Variant::new("Ok", &const { [Field::new("0", A::shape)] }),
                            Variant::new("Err", &const { [Field::new("0", B::shape)] }),
                        ]
                    },
                ),
            )
            .clone_exact(true)
        }
    }
}
