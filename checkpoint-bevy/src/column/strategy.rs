//! The ways to save a type.

use bevy_math::Quat;
use bevy_transform::components::Transform;
use checkpoint_core::engine::{AsClone, AsCopy, Codec, Comparison};
use checkpoint_core::{Convert, Object, Via};

/// A way to save a component or a resource of type `T`.
///
/// | Strategy | Needs | A restore marks as changed | A further save or frame keeps |
/// |---|---|---|---|
/// | [`ByFields`] | `Checkpoint` | values whose tagged fields differ | values that differ |
/// | [`ByEq`] | `Clone + PartialEq` | values that are not equal | values that are not equal |
/// | [`ByCopy`], [`ByClone`] | `Copy`, `Clone` | values that Bevy saw written to | every value |
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// App::new().add_plugins(CheckpointPlugin).checkpoint_component_with::<Name, ByEq>();
/// ```
pub trait Strategy<T>: 'static {
    #[doc(hidden)]
    type Codec: Codec<T> + Send + Sync;

    /// Whether a codec has kept an equal value, for values that have no bytes.
    #[doc(hidden)]
    const EQ: Option<fn(&Self::Codec, &T) -> bool> = None;
}

/// A [`Strategy`], as the core's stores take it.
pub(super) struct By<S>(std::marker::PhantomData<fn() -> S>);

impl<T, S: Strategy<T>> Comparison<T> for By<S> {
    type Codec = S::Codec;
    const EQ: Option<fn(&S::Codec, &T) -> bool> = S::EQ;
}

/// The [`Strategy`] that saves the fields tagged `#[checkpoint]`.
#[derive(Debug)]
pub struct ByFields;

impl<T: Object<Codec: Send + Sync>> Strategy<T> for ByFields {
    type Codec = T::Codec;
}

/// The [`Strategy`] that saves a copy.
#[derive(Debug)]
pub struct ByCopy;

impl<T: Copy + Send + Sync> Strategy<T> for ByCopy {
    type Codec = AsCopy<T>;
}

/// The [`Strategy`] that saves a clone.
#[derive(Debug)]
pub struct ByClone;

impl<T: Clone + Send + Sync> Strategy<T> for ByClone {
    type Codec = AsClone<T>;
}

/// The [`Strategy`] that saves a clone, and leaves alone a value that is equal to it.
#[derive(Debug)]
pub struct ByEq;

impl<T: Clone + PartialEq + Send + Sync> Strategy<T> for ByEq {
    type Codec = AsCopy<T>;
    const EQ: Option<fn(&AsCopy<T>, &T) -> bool> = Some(|kept, value| kept.get() == Some(value));
}

/// Saves a `Transform` bit for bit.
pub(crate) struct ByBits;

impl Strategy<Transform> for ByBits {
    type Codec = Via<Self, Transform>;
}

impl Convert<Transform> for ByBits {
    type State = ([f32; 4], [f32; 3], [f32; 3]);
    const PURE: bool = true;

    #[inline]
    fn to_state(transform: &Transform) -> Self::State {
        (transform.rotation.into(), transform.translation.into(), transform.scale.into())
    }

    #[inline]
    fn from_state((rotation, translation, scale): Self::State) -> Transform {
        let rotation = Quat::from_array(rotation);
        Transform { translation: translation.into(), rotation, scale: scale.into() }
    }
}
