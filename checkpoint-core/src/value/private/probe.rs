//! Choosing a field's codec at compile time.
//!
//! The derive describes a field's type as a tree of [`Node`]s. For each it asks the compiler which
//! *kind* of saving the type allows, as a constant, and [`Pick`] turns that into a codec. A type
//! that allows none gets a codec too, so that [`Valid`] alone reports the mistake, once.

use alloc::vec::Vec;
use core::marker::PhantomData;

use bytemuck::Pod;

use crate::Checkpoint;
use crate::model::arena::Reader;
use crate::model::refusals::RewoundByClone;
use crate::model::shape::{Form, Shape};
use crate::value::{
    Accepts, Array, AsClone, AsCopy, AsPod, Codec, Container, Contains, Flat, Growable, HasBytes,
    Known, Rebuilds, SharedCell, Via, With,
};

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
/// An array that may be too long to keep its elements' codecs inline.
pub const LONG_ARRAY: u8 = 11;

/// The first stages of the probes for `clone`, `pointer` and `with` fields.
pub const CLONE_PROBE: u8 = 10;
pub const POINTER_PROBE: u8 = 11;
pub const WITH_PROBE: u8 = 20;
/// The first stage of a probe that only asks whether a type is `Pod`.
pub const POD_PROBE: u8 = 40;
/// The first stage of a probe that only has to get the `Rebuilds` and `Flat` markers right. It
/// never asks a derived type whether it is `Checkpoint`, which may depend on those very markers.
pub const MARKER_PROBE: u8 = 30;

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

impl<T, const N: usize, I: Pick> Pick for Node<[T; N], LONG_ARRAY, (I,)> {
    type Codec = Array<I::Codec, Vec<I::Codec>>;
}

impl<T, I: Valid> Valid for Node<T, LONG_ARRAY, I> {}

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
pub struct Answer<const KIND: u8>;

/// The answer of a probe that is never called.
pub const fn kind<const KIND: u8>(_: fn() -> Answer<KIND>) -> u8 {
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
            pub fn kind(&self) -> Answer<$kind> {
                Answer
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

    40 -> 41: [T: Pod] => POD;
    41: [] => MISSING;
}
