//! Trait objects whose types are listed, which are saved as an enum of those types would be.

use alloc::boxed::Box;
use alloc::format;
use core::any::{Any, TypeId, type_name};
use core::marker::PhantomData;

use super::boxed::Boxed;
use super::{Codec, Deeper, Flat, HasBytes, Rebuilds, forget, whole};
use crate::model::arena::{Reader, Writer};
use crate::model::error::Refusal;
use crate::model::layout::read_tag;
use crate::model::likeness::Likeness;
use crate::model::refusals::CanBeCreated;
use crate::model::shape::{Care, Form, Shape, TRAIT_OBJECT, Variant, tag_size};
use crate::{Checkpoint, RestoreError, Whole};

/// Lets a `Box<dyn Trait>` be saved like an enum of the listed types: in a `Vec`, a checksum or a file.
///
/// The trait has [`DynCheckpoint`](crate::DynCheckpoint) as a supertrait. A save panics, naming the type, if
/// it meets one that is not listed.
///
/// ```
/// use checkpoint_core::{Checkpoint, DynCheckpoint, Snapshot, trait_objects};
///
/// trait Spell: DynCheckpoint {
///     fn cost(&self) -> u32;
/// }
///
/// trait_objects!(dyn Spell: Bolt, Heal);
///
/// #[derive(Checkpoint)]
/// struct Bolt(u32);
/// #[derive(Checkpoint)]
/// struct Heal;
///
/// impl Spell for Bolt { fn cost(&self) -> u32 { self.0 } }
/// impl Spell for Heal { fn cost(&self) -> u32 { 1 } }
///
/// let mut hand: Vec<Box<dyn Spell>> = vec![Box::new(Bolt(5)), Box::new(Heal)];
/// let flag = Snapshot::of(&hand);
/// hand.remove(0);
/// flag.restore(&mut hand)?;
/// assert!(hand.iter().map(|spell| spell.cost()).eq([5, 1]));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
///
/// | Write | For |
/// |---|---|
/// | `Chief = orcs::Orc<2>` | A type that is not one word. Files know it by the name on the left, or by the type's `alias`. |
/// | `trait_objects!(#[checkpoint(in_place)] dyn Entity: ..)` | Types that are not all [`Whole`]. The boxes then go in a `Pool` or in fields of their own, and a restore that would have to build such a type is refused. |
#[macro_export]
macro_rules! trait_objects {
    (#[checkpoint(in_place)] $object:ty: $($types:tt)+) => {
        $crate::__trait_objects!(false, $object: $($types)+);
    };
    ($object:ty: $($types:tt)+) => {
        $crate::__trait_objects!(true, $object: $($types)+);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __trait_objects {
    (@type $name:ident) => { $name };
    (@type $name:ident $ty:ty) => { $ty };
    (@cases) => { () };
    (@cases $first:ty, $($rest:ty,)*) => {
        $crate::__private::Case<$first, $crate::__trait_objects!(@cases $($rest,)*)>
    };
    (@assert false $ty:ty) => {};
    (@assert true $ty:ty) => { const _: () = $crate::__private::listed_as_whole::<$ty>(); };
    (
        $whole:tt, $object:ty:
        $($name:ident $(= $ty:ty)?),+ $(,)?
    ) => {
        $crate::__trait_objects!(
            @impl $whole, $object: $($name = $crate::__trait_objects!(@type $name $($ty)?),)+
        );
    };
    (@impl $whole:tt, $object:ty: $($name:ident = $ty:ty,)+) => {
        const _: () = {
            use $crate::__private as __cp;

            impl __cp::Checkpoint for __cp::Box<$object> {
                type Codec = __cp::OneOf<$crate::__trait_objects!(@cases $($ty,)+), $whole>;
            }

            impl __cp::Listed for $object {
                const VARIANTS: &'static [__cp::Variant] = &[$(
                    __cp::Variant::new(::core::stringify!($name), &[__cp::Field::new("0", __cp::case_shape::<$ty>)]),
                )+];

                fn concrete_name(&self) -> &'static str {
                    $crate::DynCheckpoint::concrete(self).1
                }

                fn as_any(&self) -> &dyn ::core::any::Any {
                    self
                }

                fn as_any_mut(&mut self) -> &mut dyn ::core::any::Any {
                    self
                }
            }

            $(
                impl __cp::Lists<$ty> for $object {
                    fn boxed(value: $ty) -> __cp::Box<Self> {
                        __cp::Box::new(value)
                    }
                }

                $crate::__trait_objects!(@assert $whole $ty);
            )+
        };
    };
}

/// A `dyn Trait` whose types are listed.
#[expect(missing_docs, reason = "only the macro implements it")]
pub trait Listed: 'static {
    const VARIANTS: &'static [Variant];

    fn concrete_name(&self) -> &'static str;
    fn as_any(&self) -> &dyn Any;
    fn as_any_mut(&mut self) -> &mut dyn Any;
}

/// A `dyn Trait` that has `T` on its list.
pub trait Lists<T>: Listed {
    /// Hides the type.
    fn boxed(value: T) -> Box<Self>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not whole, so a restore cannot put a new one in a box",
    note = "tag its other fields `#[checkpoint(clone)]` or `#[checkpoint(reset)]`, or start the list with `#[checkpoint(in_place)]`"
)]
pub trait CanBeBoxed {}

#[diagnostic::do_not_recommend]
impl<T: Whole> CanBeBoxed for T {}

/// Asserts that a listed type is whole.
pub const fn listed_as_whole<T: CanBeBoxed>() {}

/// The shape of a variant's one field. A box keeps one large type from making every record large.
pub fn case_shape<T: Checkpoint>() -> &'static Shape {
    const { &Shape::of::<Box<T>>(0, Form::Boxed(T::Codec::shape)) }
}

/// The codec of one listed type, and those of the `Rest`.
pub struct Case<T: Checkpoint, Rest>(Boxed<T::Codec>, Rest);

impl<T: Checkpoint, Rest: Default> Default for Case<T, Rest> {
    fn default() -> Self {
        Self(Boxed::default(), Rest::default())
    }
}

impl<D, T: Checkpoint<Codec: HasBytes<D>>, Rest: AllHaveBytes<D>> AllHaveBytes<D>
    for Case<T, Rest>
{
}
impl<D> AllHaveBytes<D> for () {}

pub trait AllHaveBytes<D> {}

/// A list of [`Case`]s, which ends in `()`. A `tag` is a place in it.
pub trait Cases<D: ?Sized>: Default {
    fn tag(_id: TypeId) -> Option<usize> {
        None
    }

    fn save(&mut self, _value: &dyn Any, _out: &mut Writer) {}

    fn check(&self, _value: Option<&dyn Any>) -> Result<(), RestoreError> {
        Ok(())
    }

    fn check_file(_tag: usize, _value: &dyn Any, _tail: &mut Reader<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    /// Returns `false`, and reads nothing, if `value` is of another type.
    fn restore(&self, _tag: usize, _value: &mut dyn Any, _tail: &mut Reader<'_>) -> bool {
        false
    }

    fn rebuild(&self, _tag: usize, _tail: &mut Reader<'_>) -> Option<Box<D>> {
        None
    }

    fn pointers(&self, _visit: &mut super::VisitPointers<'_>) {}

    fn heap(_value: &dyn Any) -> usize {
        0
    }

    fn compare_kept(&mut self, _earlier: &mut Self, _likeness: &mut Likeness) {}
}

impl<D: ?Sized> Cases<D> for () {}

impl<D: ?Sized + Lists<T>, T: Checkpoint + 'static, Rest: Cases<D>> Cases<D> for Case<T, Rest> {
    #[inline]
    fn tag(id: TypeId) -> Option<usize> {
        if id == TypeId::of::<T>() { Some(0) } else { Some(Rest::tag(id)? + 1) }
    }

    #[inline]
    fn save(&mut self, value: &dyn Any, out: &mut Writer) {
        match value.downcast_ref::<T>() {
            Some(value) => self.0.write(value, out),
            None => forget(&mut self.0),
        }
        self.1.save(value, out);
    }

    fn check(&self, value: Option<&dyn Any>) -> Result<(), RestoreError> {
        self.0.check_inside(value.and_then(<dyn Any>::downcast_ref::<T>))?;
        self.1.check(value)
    }

    fn check_file(tag: usize, value: &dyn Any, tail: &mut Reader<'_>) -> Result<(), Refusal> {
        match (tag, value.downcast_ref::<T>()) {
            (1.., _) => Rest::check_file(tag - 1, value, tail),
            (0, Some(value)) => tail.check_file::<T, T::Codec>(value),
            (0, None) => {
                super::skip_tail(T::Codec::shape(), tail.take(T::Codec::SIZE), tail);
                Ok(())
            }
        }
    }

    #[inline]
    fn restore(&self, tag: usize, value: &mut dyn Any, tail: &mut Reader<'_>) -> bool {
        if tag > 0 {
            return self.1.restore(tag - 1, value, tail);
        }
        let Some(value) = value.downcast_mut::<T>() else { return false };
        self.0.with(|codec| tail.restore(codec, value));
        true
    }

    #[inline]
    fn rebuild(&self, tag: usize, tail: &mut Reader<'_>) -> Option<Box<D>> {
        match tag {
            0 => self.0.with(|codec| tail.rebuild(codec)).map(D::boxed),
            _ => self.1.rebuild(tag - 1, tail),
        }
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers_inside::<T>(visit);
        self.1.pointers(visit);
    }

    fn heap(value: &dyn Any) -> usize {
        match value.downcast_ref::<T>() {
            Some(value) => size_of::<T>() + T::Codec::heap(value),
            None => Rest::heap(value),
        }
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        <Boxed<T::Codec> as Codec<Box<T>>>::compare_kept(&mut self.0, &mut earlier.0, likeness);
        self.1.compare_kept(&mut earlier.1, likeness);
    }
}

/// The codec of a box that holds one of the cases `C`. If they are not all `WHOLE`, it keeps the tag, for a check.
#[derive(Default)]
pub struct OneOf<C, const WHOLE: bool>(C, Option<usize>);

impl<T, C> Rebuilds<T> for OneOf<C, true> {}
impl<T: CanBeCreated, C> Rebuilds<T> for OneOf<C, false> {}
impl<C, const WHOLE: bool> Flat for OneOf<C, WHOLE> {}
impl<C, const WHOLE: bool> HasBytes<()> for OneOf<C, WHOLE> {}
impl<D, C: AllHaveBytes<D>, const WHOLE: bool> HasBytes<Deeper<D>> for OneOf<C, WHOLE> {}

/// What is known of the list of a `D`.
struct List<D: ?Sized, C>(PhantomData<C>, PhantomData<D>);

impl<D: ?Sized + Listed, C: Cases<D>> List<D, C> {
    #[inline]
    fn tag(value: &D) -> Option<usize> {
        C::tag(Any::type_id(value.as_any()))
    }

    #[inline]
    fn listed_tag(value: &D) -> usize {
        Self::tag(value).unwrap_or_else(|| {
            let (name, object) = (value.concrete_name(), type_name::<D>());
            panic!(
                "`{name}` cannot be saved until it is listed in the `trait_objects!` of `{object}`"
            )
        })
    }

    /// Whether `value` is of the type at `tag`, or else one of that type can be built.
    fn can_become(value: &D, tag: usize) -> bool {
        Self::tag(value) == Some(tag) || (D::VARIANTS[tag].fields[0].shape)().is_whole()
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<Box<D>>(tag_size(D::VARIANTS.len()), Form::Enum(D::VARIANTS))
                .declared_as(&[TRAIT_OBJECT])
        }
    }
}

impl<D: ?Sized + Listed, C: Cases<D>, const WHOLE: bool> Codec<Box<D>> for OneOf<C, WHOLE> {
    const SIZE: usize = tag_size(D::VARIANTS.len());
    const FIXED: bool = false;
    const PLAIN: bool = false;

    #[inline]
    fn pack(value: &Box<D>, record: &mut [u8]) {
        record.copy_from_slice(&List::<D, C>::listed_tag(value).to_le_bytes()[..record.len()]);
    }

    #[inline]
    fn save(&mut self, value: &Box<D>, out: &mut Writer) {
        if !WHOLE {
            self.1 = List::<D, C>::tag(value);
            out.keep::<Self>();
        }
        self.0.save(D::as_any(value), out);
    }

    fn check(&self, value: Option<&Box<D>>) -> Result<(), RestoreError> {
        if let Some((value, tag)) = value.zip(self.1)
            && !List::<D, C>::can_become(value, tag)
        {
            return Err(RestoreError::Retyped {
                saved: D::VARIANTS[tag].name,
                found: D::concrete_name(value),
            });
        }
        self.0.check(value.map(|value| D::as_any(value)))
    }

    fn check_file(value: &Box<D>, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        let tag = read_tag(D::VARIANTS.len(), record);
        if !(WHOLE || List::<D, C>::can_become(value, tag)) {
            let (saved, found) = (D::VARIANTS[tag].name, D::concrete_name(value));
            return Err(format!(
                "it holds a `{found}`, and the save a `{saved}`, which is not whole"
            )
            .into());
        }
        C::check_file(tag, D::as_any(value), tail)
    }

    #[inline]
    fn restore(&self, value: &mut Box<D>, record: &[u8], tail: &mut Reader<'_>) {
        if !self.0.restore(read_tag(D::VARIANTS.len(), record), D::as_any_mut(value), tail) {
            *value = whole(self.rebuild(record, tail));
        }
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Box<D>> {
        self.0.rebuild(read_tag(D::VARIANTS.len(), record), tail)
    }

    fn shape() -> &'static Shape {
        const {
            let in_place = Care { visit: true, kept: true, check: true, ..Care::NONE };
            &Shape::of::<Box<D>>(tag_size(D::VARIANTS.len()), Form::Inline(List::<D, C>::shape))
                .needing(if WHOLE { Care::NONE } else { in_place })
        }
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers(visit);
    }

    fn heap(value: &Box<D>) -> usize {
        C::heap(D::as_any(value))
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.differs |= self.1 != earlier.1;
        self.0.compare_kept(&mut earlier.0, likeness);
    }
}
