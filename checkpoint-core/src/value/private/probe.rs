//! Choosing a field's codec at compile time.
//!
//! The derive describes a field's type as a tree of [`Node`]s. For each it asks the compiler which
//! *kind* of saving the type allows, as a constant, and [`Pick`] turns that into a codec. A type
//! that allows none gets a codec too, so that [`Valid`] alone reports the mistake, once.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::marker::PhantomData;

use bytemuck::Pod;

use super::HasSerde;
use crate::model::arena::Reader;
use crate::model::cloning::{Clonable, Cloning, Evidence, IsClonable};
use crate::model::id::IdCodec;
use crate::model::refusals::RewoundByClone;
use crate::model::shape::{Form, Shape};
use crate::value::{
    Accepts, AnyWeak, Array, AsClone, AsCopy, AsPod, Asset, Codec, Compared, Container, Contains,
    Cosmetic, Flat, Growable, HasBytes, Kept, Known, Memory, Pinning, Rebuilds, SharedCell, Via,
    With,
};
use crate::{Assets, Checkpoint, Whole};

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
const SHARABLE_POD: u8 = 12;
const COMPARED: u8 = 13;
/// A `with` type whose state is not `Checkpoint`.
const WITH_POD: u8 = 14;
const WITH_CLONE: u8 = 15;
const WITH_BAD_STATE: u8 = 16;
const COSMETIC: u8 = 17;
const NOT_COSMETIC: u8 = 18;
/// For these two, the node's `Items` has the keys.
const ASSET: u8 = 19;
const NOT_ASSET: u8 = 20;
/// An `Id` whose type of object is known to borrow nothing.
const ID: u8 = 21;
pub const SERDE: u8 = 22;
#[cfg(feature = "serde")]
const SHARABLE_SERDE: u8 = 23;
const NOT_SERDE: u8 = 24;
const UNSHARED_COMPARED: u8 = 25;
const UNSIZED_WEAK: u8 = 26;
#[cfg(feature = "serde")]
const COMPARED_SERDE: u8 = 27;
#[cfg(feature = "serde")]
const SHARABLE_COMPARED_SERDE: u8 = 28;

/// The first stages of the probes for fields with those tags.
pub const CLONE_PROBE: u8 = 10;
pub const CLONE_ALWAYS_PROBE: u8 = 12;
pub const POINTER_PROBE: u8 = 13;
pub const WITH_PROBE: u8 = 20;
pub const COSMETIC_PROBE: u8 = 50;
pub const ASSET_PROBE: u8 = 60;
pub const SERDE_PROBE: u8 = 80;
/// The first stage of a probe that asks whether a derived type can be cloned with no effect on the game.
pub const CLONABLE_PROBE: u8 = 70;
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
    ID [] => IdCodec<IsClonable>, valid if [];
    POD [] => AsPod, valid if [];
    SHARABLE_POD [] => Memory<IsClonable>, valid if [];
    COPY [T: Sized] => Kept<T, false, IsClonable>, valid if [];
    COMPARED [T: Sized] => Compared<T, Arc<T>>, valid if [];
    UNSHARED_COMPARED [T: Sized] => Compared<T, Box<T>>, valid if [];
    UNSIZED_WEAK [T: Sized] => Pinning<T>, valid if [];
    NOT_SERDE [] => Missing, valid if [T: HasSerde];
    COSMETIC [T: Sized] => Cosmetic<T>, valid if [];
    NOT_COSMETIC [] => Missing, valid if [T: Clone + Default];
    ASSET [T: Sized] => Asset<I, T>, valid if [];
    NOT_ASSET [] => Missing, valid if [T: Clone, I: Assets<T>];
    MISSING [] => Missing, valid if [T: Checkpoint];
    GIVEN [] => I, valid if [];
    CLONE [T: Sized] => AsClone<T>, valid if [];
    NOT_CLONE [] => Missing, valid if [T: Clone];
    CLONED_POINTER [] => Missing, valid if [T: RewoundByClone];
    WITH [T: Sized, I: With<T, State: Checkpoint>] => Via<I, T>, valid if [];
    WITH_POD [T: Sized] => Via<I, T, AsPod>, valid if [];
    WITH_CLONE [T: Sized, I: With<T>] => Via<I, T, AsCopy<I::State>>, valid if [];
    WITH_BAD_STATE [] => Missing, valid if [T: Sized, I: With<T, State: Whole>];
    NOT_WITH [] => Missing, valid if [T: Sized, I: With<T>];
}

#[cfg(feature = "serde")]
const _: () = {
    use crate::model::cloning::NotKnown;
    use crate::value::{ByEq, Serialized};

    nodes! {
        SERDE [T: Sized] => Serialized<T, NotKnown, NotKnown>, valid if [];
        SHARABLE_SERDE [T: Sized] => Serialized<T, IsClonable, NotKnown>, valid if [];
        COMPARED_SERDE [T: Sized] => Serialized<T, NotKnown, ByEq>, valid if [];
        SHARABLE_COMPARED_SERDE [T: Sized] => Serialized<T, IsClonable, ByEq>, valid if [];
    }
};

#[cfg(not(feature = "serde"))]
nodes! { SERDE [] => Missing, valid if []; }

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
impl<D> HasBytes<D> for Missing {}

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

pub trait IsId {}
impl<T: ?Sized> IsId for crate::model::id::Id<T> {}

/// Marks a type with a `Drop` of its own, which would notice a clone.
pub trait HasDrop {}

#[expect(drop_bounds, reason = "the impl itself is what is asked about")]
impl<T: ?Sized + Drop> HasDrop for T {}

impl<T: Clonable> Evidence<T> for Answer<CLONE> {
    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        IsClonable::if_clonable(work)
    }
}

impl<T> Evidence<T> for Answer<MISSING> {
    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(_: W) -> Option<W::Output> {
        None
    }
}

pub const fn is_clonable(answer: u8) -> bool {
    answer == CLONE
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
    1 -> 2: [T: IsId] => ID;
    2 -> 8: [T: Checkpoint] => OWN;
    8 -> 3: [T: AnyWeak] => UNSIZED_WEAK;
    3 -> 4: [T: Known] => MISSING;
    4 -> 5: [T: Pod + Send + Sync] => SHARABLE_POD;
    5 -> 6: [T: Pod] => POD;
    6 -> 7: [T: Copy + Send + Sync] => COPY;
    7: [] => MISSING;

    30 -> 31: [T: Growable] => MISSING;
    31 -> 32: [T: Container<Items>] => CONTAINER;
    32 -> 33: [T: Known] => OWN;
    33 -> 34: [T: Checkpoint] => OWN;
    34: [] => MISSING;

    10 -> 11: [T: SharedCell] => CLONED_POINTER;
    11 -> 15: [T: Clonable + PartialEq] => COMPARED;
    15 -> 13: [T: Clone + PartialEq] => UNSHARED_COMPARED;
    12 -> 13: [T: SharedCell] => CLONED_POINTER;
    13 -> 14: [T: Clone] => CLONE;
    14: [] => NOT_CLONE;

    20 -> 21: [T: Sized, Items: With<T, State: Whole>] => WITH;
    21 -> 22: [T: Sized, Items: With<T, State: Pod>] => WITH_POD;
    22 -> 23: [T: Sized, Items: With<T, State: Clone>] => WITH_CLONE;
    23 -> 24: [T: Sized, Items: With<T>] => WITH_BAD_STATE;
    24: [] => NOT_WITH;

    50 -> 51: [T: Clone + Default] => COSMETIC;
    51: [] => NOT_COSMETIC;

    60 -> 61: [T: Clone, Items: Assets<T>] => ASSET;
    61: [] => NOT_ASSET;

    70 -> 71: [T: HasDrop] => MISSING;
    71 -> 72: [T: Clonable] => CLONE;
    72: [] => MISSING;

    40 -> 41: [T: Pod] => POD;
    41: [] => MISSING;
}

#[cfg(feature = "serde")]
stages! {
    80 -> 81: [T: HasSerde + Clonable + PartialEq] => SHARABLE_COMPARED_SERDE;
    81 -> 82: [T: HasSerde + Clonable] => SHARABLE_SERDE;
    82 -> 83: [T: HasSerde + PartialEq] => COMPARED_SERDE;
    83 -> 84: [T: HasSerde] => SERDE;
    84: [] => NOT_SERDE;
}

#[cfg(not(feature = "serde"))]
stages! { 80: [] => NOT_SERDE; }
