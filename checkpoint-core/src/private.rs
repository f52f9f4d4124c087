//! What generated code uses. Not part of the API.
//!
//! The derive describes a field's type as a tree of [`Node`]s. For each it asks the compiler which
//! *kind* of saving the type allows, as a constant, and [`Pick`] turns that into a codec. A type
//! that allows none gets a codec too, so that [`Valid`] alone reports the mistake, once.

pub use core::any::type_name;
pub use core::marker::PhantomData;
pub use core::prelude::v1::{Default, None, Ok, Option, Result, Some};
pub use core::primitive::{bool, u8, usize};

use bytemuck::Pod;

pub use crate::arena::{Reader, Writer};
pub use crate::codec::branchless::{Bin, payload, put_either, put_payload, suits};
pub use crate::codec::refusals::HasNoUntaggedField;
use crate::codec::refusals::RewoundByClone;
use crate::codec::{Accepts, AsCopy, AsPod, Container, Contains, Growable, SharedCell};
pub use crate::codec::{AsClone, Codec, Flat, HasBytes, Known, Rebuilds, Scalar, Via, With};
pub use crate::codec::{forget, put, whole};
use crate::collection::Collection;
pub use crate::schema::{Care, Field, Form, Shape, Variant, tag_size};
pub use crate::{Checkpoint, Convert, Each, RestoreError};

pub const CONTAINER: u8 = 0;
pub const OWN: u8 = 1;
const POD: u8 = 2;
const COPY: u8 = 3;
const MISSING: u8 = 4;
/// Not a probe's answer: the node's `Items` is its codec.
pub const GIVEN: u8 = 5;
const CLONE: u8 = 6;
const NOT_CLONE: u8 = 7;
const CLONED_POINTER: u8 = 8;
/// For these two, the node's `Items` is the `with` type.
const WITH: u8 = 9;
const NOT_WITH: u8 = 10;

/// The first stages of the probes for `clone` and `with` fields.
pub const CLONE_PROBE: u8 = 10;
pub const WITH_PROBE: u8 = 20;
/// The first stage of a probe that only has to get the `Rebuilds` and `Flat` markers right. It
/// never asks a derived type whether it is `Checkpoint`, which may depend on those very markers.
pub const MARKER_PROBE: u8 = 30;

pub type Visit<'a> = dyn FnMut(&dyn Collection) + 'a;
pub type VisitMut<'a> = dyn FnMut(&mut dyn Collection) + 'a;

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no default value",
    note = "give one: `#[checkpoint(reset = expression)]` or `#[checkpoint(default = expression)]`"
)]
pub trait HasDefault: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {}

#[inline(always)]
pub fn default<T: HasDefault>() -> T {
    T::default()
}

/// A type, how it is saved, and for a container its items' nodes.
pub struct Node<T: ?Sized, const KIND: u8, Items = ()>(PhantomData<Items>, PhantomData<T>);

/// Gives a node's codec.
pub trait Pick {
    type Codec;
}

/// Has the markers of a node's codec. Unlike that, it can be named when there is no such codec.
pub struct MarkersOf<N>(PhantomData<N>);

impl<T, N: Pick<Codec: Rebuilds<T>>> Rebuilds<T> for MarkersOf<N> {}
impl<N: Pick<Codec: Flat>> Flat for MarkersOf<N> {}

/// Marks a node that is sound to use.
pub trait Valid {}

pub const fn valid<N: Valid>() {}

/// Asserts that a field of an enum can be rebuilt.
pub const fn rebuilds<C: Rebuilds<T>, T>() {}

macro_rules! nodes {
    ($($kind:ident [$($bounds:tt)*] => $codec:ty, valid if [$($valid:tt)*];)*) => {$(
        impl<T: ?Sized, I> Pick for Node<T, $kind, I> where $($bounds)* {
            type Codec = $codec;
        }

        impl<T: ?Sized, I> Valid for Node<T, $kind, I> where $($valid)* {}
    )*};
}

nodes! {
    CONTAINER [I: Pick, T: Contains<I::Codec>] => T::Codec, valid if [I: Pick + Valid, T: Accepts<I::Codec>];
    OWN [T: Checkpoint] => T::Codec, valid if [];
    POD [] => AsPod, valid if [];
    COPY [T: Sized] => AsCopy<T>, valid if [];
    MISSING [] => Missing, valid if [T: Checkpoint];
    GIVEN [] => I, valid if [];
    CLONE [T: Sized] => AsClone<T>, valid if [];
    NOT_CLONE [] => Missing, valid if [T: Clone];
    CLONED_POINTER [] => Missing, valid if [T: RewoundByClone];
    WITH [T: Sized, I: With<T>] => Via<I, T>, valid if [];
    NOT_WITH [] => Missing, valid if [T: Sized, I: With<T>];
}

macro_rules! items {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Pick, $($rest: Pick),*> Pick for ($first, $($rest,)*) {
            type Codec = ($first::Codec, $($rest::Codec,)*);
        }

        impl<$first: Valid, $($rest: Valid),*> Valid for ($first, $($rest,)*) {}

        items!($($rest)*);
    };
}

items!(N0 N1 N2 N3 N4 N5 N6 N7 N8 N9 N10 N11 N12 N13 N14 N15 N16 N17 N18 N19 N20 N21 N22 N23 N24 N25 N26 N27 N28 N29 N30 N31);

/// A codec that has every marker and is never run. It stands for a field that has been reported as
/// a compile error, or for one whose markers are beyond doubt.
#[derive(Default)]
pub struct Missing;

impl<T> Rebuilds<T> for Missing {}
impl Flat for Missing {}
impl<D, F> HasBytes<D, F> for Missing {}

impl<T> Codec<T> for Missing {
    const SIZE: usize = 0;
    const FIXED: bool = true;
    const PLAIN: bool = true;

    fn pack(_: &T, _: &mut [u8]) {}

    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<T> {
        None
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<T>(0, Form::Kept(&[])) }
    }
}

/// A probe's answer, as a type.
pub struct Kind<const KIND: u8>;

/// The answer of a probe that is never called.
pub const fn kind<const KIND: u8>(_: fn() -> Kind<KIND>) -> u8 {
    KIND
}

/// Asks which kind a type is, by calling `kind` on a `Probe<T, Items, First>`.
///
/// Each stage dereferences to the next, and method look-up stops at the first whose bounds hold.
/// `Known` keeps a container of a partial `Copy` type from falling through to `Copy`.
pub struct Probe<T: ?Sized, Items, const STAGE: u8 = 0>(PhantomData<Items>, PhantomData<T>);

impl<T: ?Sized, Items, const STAGE: u8> Probe<T, Items, STAGE> {
    pub const NEW: Self = Self(PhantomData, PhantomData);
}

macro_rules! stages {
    ($($stage:literal $(-> $next:literal)?: [$($bounds:tt)*] => $kind:ident;)*) => {$(
        impl<T: ?Sized, Items> Probe<T, Items, $stage> where $($bounds)* {
            pub fn kind(&self) -> Kind<$kind> {
                Kind
            }
        }

        $(impl<T: ?Sized, Items> core::ops::Deref for Probe<T, Items, $stage> {
            type Target = Probe<T, Items, $next>;

            fn deref(&self) -> &Self::Target {
                &Probe::NEW
            }
        })?
    )*};
}

stages! {
    0 -> 1: [T: Container<Items>] => CONTAINER;
    1 -> 2: [T: Checkpoint] => OWN;
    2 -> 3: [T: Known] => MISSING;
    3 -> 4: [T: Pod] => POD;
    4 -> 5: [T: Copy + Send + Sync] => COPY;
    5: [] => MISSING;

    30 -> 31: [T: Growable] => MISSING;
    31 -> 32: [T: Container<Items>] => CONTAINER;
    32 -> 33: [T: Known] => OWN;
    33 -> 34: [T: Checkpoint] => OWN;
    34: [] => MISSING;

    10 -> 11: [T: SharedCell] => CLONED_POINTER;
    11 -> 12: [T: Clone] => CLONE;
    12: [] => NOT_CLONE;

    20 -> 21: [T: Sized, Items: With<T>] => WITH;
    21: [] => NOT_WITH;
}

#[inline(always)]
pub fn restore<T, C: Codec<T>>(
    codec: &C,
    value: &mut T,
    record: &mut Reader<'_>,
    tail: &mut Reader<'_>,
) {
    codec.restore(value, record.take(C::SIZE), tail);
}

#[inline(always)]
pub fn rebuild<T, C: Codec<T>>(
    codec: &C,
    record: &mut Reader<'_>,
    tail: &mut Reader<'_>,
) -> Option<T> {
    codec.rebuild(record.take(C::SIZE), tail)
}

/// A field to duplicate. Method look-up tries `Clone` first, and then [`Uncloneable`].
pub struct Twin<'a, T>(pub &'a T);

impl<T: Clone> Twin<'_, T> {
    #[inline]
    pub fn __duplicate(&self, _: fn(&T) -> Option<T>) -> Option<T> {
        Some(self.0.clone())
    }
}

pub trait Uncloneable<T> {
    fn __duplicate(&self, otherwise: fn(&T) -> Option<T>) -> Option<T>;
}

impl<T> Uncloneable<T> for Twin<'_, T> {
    #[inline]
    fn __duplicate(&self, otherwise: fn(&T) -> Option<T>) -> Option<T> {
        otherwise(self.0)
    }
}

/// Writes an enum's tag, zeroes the rest of its record, and returns that rest.
#[inline(always)]
pub fn put_tag<const SIZE: usize>(tag: u32, record: &mut [u8]) -> &mut [u8] {
    let (head, rest) = record.split_at_mut(SIZE);
    head.copy_from_slice(&tag.to_le_bytes()[..SIZE]);
    rest.fill(0);
    rest
}

#[inline(always)]
pub fn take_tag<const SIZE: usize>(record: &mut Reader<'_>) -> u32 {
    let mut tag = [0; 4];
    tag[..SIZE].copy_from_slice(record.take(SIZE));
    u32::from_le_bytes(tag)
}

/// The size of a tag and the largest of `variants`.
pub const fn record_size(tag: usize, variants: &[usize]) -> usize {
    let (mut max, mut rest) = (0, variants);
    while let [size, others @ ..] = rest {
        if *size > max {
            max = *size;
        }
        rest = others;
    }
    tag + max
}

/// Whether an enum is better assigned anew than restored in place.
pub const fn assigns<T>() -> bool {
    !core::mem::needs_drop::<T>()
}

#[inline(always)]
pub fn assign<T, C: Codec<T>>(codec: &C, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
    *value = whole(codec.rebuild(record, tail));
}

#[inline(always)]
pub fn hook<T>(hook: fn(&mut T), value: &mut T) {
    hook(value);
}

pub fn write_default<T, C: Codec<T>>(out: &mut Writer, value: T) {
    out.value(&mut C::default(), &value);
}
