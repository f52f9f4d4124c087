//! Saving through the user's own functions.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
use core::ops::RangeInclusive;

use super::{Codec, Flat, HasBytes, ReadOnce, Rebuilds, whole};
use crate::Checkpoint;
#[cfg(doc)]
use crate::Whole;
use crate::model::arena::{Mode, Reader, Writer};
use crate::model::error::Refusal;
use crate::model::graph::has_strong_pointers;
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Shape};

/// A getter and a setter for a `T` that cannot be copied, named in `#[checkpoint(with = ..)]`.
///
/// The getter runs on every save and the setter on every restore, in a pool too. The `T` stays in
/// place, so the field is not [`Whole`]: implement [`Convert`] instead if the state is enough to
/// build a new one.
///
/// ```
/// use checkpoint_core::{Checkpoint, Snapshot, With};
/// # mod physics {
/// #     #[derive(Default)]
/// #     pub struct Body { kinematic: bool, speed: f32 }
/// #     impl Body {
/// #         pub fn is_kinematic(&self) -> bool { self.kinematic }
/// #         pub fn set_kinematic(&mut self, on: bool) { self.kinematic = on }
/// #         pub fn speed(&self) -> f32 { self.speed }
/// #         pub fn set_speed(&mut self, speed: f32) { assert!(!self.kinematic); self.speed = speed }
/// #     }
/// # }
/// use physics::Body; // `set_speed` panics while the body is kinematic
///
/// struct Motion;
///
/// impl With<Body> for Motion {
///     type State = (bool, f32);
///
///     fn get(body: &Body) -> (bool, f32) {
///         (body.is_kinematic(), body.speed())
///     }
///
///     fn set(body: &mut Body, (kinematic, speed): (bool, f32)) {
///         body.set_kinematic(false);
///         body.set_speed(speed);
///         body.set_kinematic(kinematic);
///     }
/// }
///
/// #[derive(Checkpoint, Default)]
/// struct Rock {
///     #[checkpoint(with = Motion)]
///     body: Body,
/// }
///
/// let mut rock = Rock::default();
/// let flag = Snapshot::of(&rock);
/// rock.body.set_speed(9.8);
/// rock.body.set_kinematic(true);
/// flag.restore(&mut rock)?;
/// assert_eq!((rock.body.is_kinematic(), rock.body.speed()), (false, 0.0));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say how to save `{T}`",
    note = "name a type of your own that implements `With<{T}>`, with a getter and a setter, or `Convert<{T}>`"
)]
pub trait With<T = Self> {
    /// What is saved: a [`Whole`] type, or for a field's tag also one that is only `Pod` or `Clone`.
    type State;

    #[doc(hidden)]
    const CARE: Care = Care::UNSEEN.and(Care::VISIT);
    #[doc(hidden)]
    const IS_LOSSLESS: bool = false;

    /// Reads the state, at a save.
    fn get(value: &T) -> Self::State;

    /// Writes the state back, at a restore.
    fn set(value: &mut T, state: Self::State);

    /// Says whether `set` could give `value` a state that comes from a file, which a patch or an edit
    /// may have made unfit. A load asks before it changes anything, and fails with the reason. It does not
    /// ask about a state that has an `Rc` or an `Arc` in it.
    ///
    /// # Errors
    ///
    /// Never, by default.
    ///
    /// ```
    /// use checkpoint_core::With;
    ///
    /// struct Animator { clips: Vec<String>, playing: usize }
    ///
    /// impl With for Animator {
    ///     type State = usize;
    ///     fn get(animator: &Self) -> usize { animator.playing }
    ///     fn set(animator: &mut Self, clip: usize) { animator.playing = clip }
    ///
    ///     fn check(animator: &Self, clip: &usize) -> Result<(), String> {
    ///         animator.clips.get(*clip).map(drop).ok_or(format!("there is no clip {clip}"))
    ///     }
    /// }
    ///
    /// assert!(Animator::check(&Animator { clips: vec![], playing: 0 }, &3).is_err());
    /// ```
    fn check(_value: &T, _state: &Self::State) -> Result<(), String> {
        Ok(())
    }

    #[doc(hidden)]
    fn build(_: Self::State) -> Option<T> {
        None
    }
}

/// A conversion of a `T` to a saved state and back, named in `#[checkpoint(with = ..)]`.
///
/// Unlike [`With`], it makes a new `T`, so the field is [`Whole`].
///
/// ```
/// use checkpoint_core::{Checkpoint, Convert, Snapshot};
///
/// struct Seed;
///
/// impl Convert<fastrand::Rng> for Seed {
///     type State = u64;
///     fn to_state(rng: &fastrand::Rng) -> u64 { rng.get_seed() }
///     fn from_state(seed: u64) -> fastrand::Rng { fastrand::Rng::with_seed(seed) }
/// }
///
/// #[derive(Checkpoint)]
/// struct Dice(#[checkpoint(with = Seed)] fastrand::Rng);
///
/// let mut dice = vec![Dice(fastrand::Rng::with_seed(7))];
/// let flag = Snapshot::of(&dice);
/// let roll = dice.remove(0).0.u64(..);
/// flag.restore(&mut dice)?;
/// assert_eq!(dice[0].0.u64(..), roll);
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot build a new `{T}`",
    note = "implement `Convert<{T}>` for it; `With` is enough only for a field that stays in place, outside any `Vec`, `Option`, map or enum"
)]
pub trait Convert<T = Self> {
    /// What is saved. See [`With::State`].
    type State;

    /// Whether the state holds all of a `T`, so that a copy of that will do as well.
    #[doc(hidden)]
    const IS_LOSSLESS: bool = false;

    /// Whether the state can only change through a `&mut T`. A pool then skips the objects that
    /// nobody wrote to.
    const PURE: bool = false;

    /// Reads the state, at a save.
    fn to_state(value: &T) -> Self::State;

    /// Builds the value, at a restore.
    fn from_state(state: Self::State) -> T;
}

#[diagnostic::do_not_recommend]
impl<T, A: Convert<T>> With<T> for A {
    type State = A::State;
    const CARE: Care = Care { unseen: !A::PURE, ..Care::NONE };
    const IS_LOSSLESS: bool = A::IS_LOSSLESS;

    #[inline]
    fn get(value: &T) -> A::State {
        A::to_state(value)
    }

    #[inline]
    fn set(value: &mut T, state: A::State) {
        *value = A::from_state(state);
    }

    #[inline]
    fn build(state: A::State) -> Option<T> {
        Some(A::from_state(state))
    }
}

/// Saves a foreign `Copy` type as the `S` that it converts to and from, which gives it bytes.
///
/// ```
/// use checkpoint_core::{As, Checkpoint, Portable};
///
/// #[derive(Checkpoint)]
/// struct Peer {
///     #[checkpoint(with = As<u32>)]
///     address: std::net::Ipv4Addr,
/// }
///
/// fn has_bytes<T: Portable>() {}
/// has_bytes::<Peer>();
/// ```
#[derive(Debug)]
pub struct As<S>(PhantomData<S>);

impl<T: Copy + Into<S> + From<S>, S> Convert<T> for As<S> {
    type State = S;
    const IS_LOSSLESS: bool = true;
    const PURE: bool = true;

    #[inline]
    fn to_state(value: &T) -> S {
        (*value).into()
    }

    #[inline]
    fn from_state(state: S) -> T {
        state.into()
    }
}

/// The codec of a `T` that is saved through `A`'s [`With`] or [`Convert`]. `C` saves the state.
///
/// See [`Checkpoint`] for an example.
pub struct Via<A, T = A, C = <<A as With<T>>::State as Checkpoint>::Codec>(
    C,
    PhantomData<fn(&A, &T)>,
);

impl<A, T, C: Default> Default for Via<A, T, C> {
    #[inline]
    fn default() -> Self {
        Self(C::default(), PhantomData)
    }
}

impl<A, T, C> fmt::Debug for Via<A, T, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Via").finish_non_exhaustive()
    }
}

impl<A: Convert<T>, T, C> Rebuilds<T> for Via<A, T, C> {}
impl<A, T, C> Flat for Via<A, T, C> {}
impl<D, A, T, C: HasBytes<D>> HasBytes<D> for Via<A, T, C> {}

impl<A: With<T>, T, C: Codec<A::State>> Via<A, T, C> {
    #[inline]
    fn state(&self, record: &[u8], tail: &mut Reader<'_>) -> A::State {
        whole(self.0.rebuild(ReadOnce::<A::State, C>::record(record, tail), tail))
    }
}

impl<A: With<T>, T, C: Codec<A::State> + Rebuilds<A::State>> Codec<T> for Via<A, T, C> {
    const SIZE: usize = ReadOnce::<A::State, C>::SIZE;
    const FIXED: bool = C::PLAIN;
    const PLAIN: bool = C::PLAIN;

    #[inline]
    fn pack(value: &T, record: &mut [u8]) {
        if C::PLAIN {
            C::pack(&A::get(value), record);
        }
    }

    #[inline]
    fn save(&mut self, value: &T, out: &mut Writer) {
        if !C::PLAIN {
            out.value(&mut self.0, &A::get(value));
        }
    }

    fn check_file(value: &T, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        // Its targets do not exist yet.
        if has_strong_pointers(C::shape()) {
            super::skip_tail(Self::shape(), record, tail);
            return Ok(());
        }
        Ok(A::check(value, &Self::default().state(record, tail))?)
    }

    #[inline]
    fn restore(&self, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
        A::set(value, self.state(record, tail));
    }

    #[inline]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<T> {
        if C::FIXED || !tail.is_draft() {
            return A::build(self.state(record, tail));
        }
        let mode = Mode { is_draft: false, ..*tail.mode };
        let mut in_full = mode.read(tail.rest());
        let state = self.state(record, &mut in_full);
        tail.take(tail.rest().len() - in_full.rest().len());
        A::build(state)
    }

    #[inline]
    fn pointers(&self, visit: &mut super::VisitPointers<'_>) {
        self.0.pointers(visit);
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.add_from(A::CARE.unseen, |inner| self.0.compare_kept(&mut earlier.0, inner));
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<T>(Self::SIZE, ReadOnce::<A::State, C>::FORM)
                .needing(A::CARE)
                .clone_exact(A::IS_LOSSLESS)
                .converted()
        }
    }
}

/// Applies a [`Convert`] to each item of a `Vec`, a `VecDeque`, an `Option` or an array.
///
/// Every save and restore of a `Vec` or `VecDeque` then allocates.
///
/// ```
/// use checkpoint_core::{As, Checkpoint, Each, Snapshot};
/// use std::net::Ipv4Addr;
///
/// #[derive(Checkpoint)]
/// struct Lobby(#[checkpoint(with = Each<Each<As<u32>>>)] Vec<Option<Ipv4Addr>>);
///
/// let mut lobby = Lobby(vec![None, Some(Ipv4Addr::LOCALHOST)]);
/// let flag = Snapshot::of(&lobby);
/// lobby.0.clear();
/// flag.restore(&mut lobby)?;
/// assert_eq!(lobby.0, [None, Some(Ipv4Addr::LOCALHOST)]);
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[derive(Debug)]
pub struct Each<A>(PhantomData<A>);

macro_rules! each {
    ($([$($generics:tt)*] $ty:ty => $state:ty, |$from:ident| $save:expr, $restore:expr;)*) => {$(
        impl<T, A: Convert<T>, $($generics)*> Convert<$ty> for Each<A> {
            type State = $state;
            const PURE: bool = A::PURE;
            const IS_LOSSLESS: bool = A::IS_LOSSLESS;

            #[inline]
            fn to_state($from: &$ty) -> $state {
                $save
            }

            #[inline]
            fn from_state($from: $state) -> $ty {
                $restore
            }
        }
    )*};
}

each! {
    [] Option<T> => Option<A::State>, |items| items.as_ref().map(A::to_state), items.map(A::from_state);
    [const N: usize] [T; N] => [A::State; N],
        |items| items.each_ref().map(A::to_state), items.map(A::from_state);
    [] Vec<T> => Vec<A::State>,
        |items| items.iter().map(A::to_state).collect(), items.into_iter().map(A::from_state).collect();
    [] VecDeque<T> => Vec<A::State>,
        |items| items.iter().map(A::to_state).collect(), items.into_iter().map(A::from_state).collect();
}

/// Saves an inclusive range as its ends and whether iteration has exhausted it.
#[derive(Debug)]
pub struct Inclusive;

macro_rules! inclusive_ranges {
    ($($ty:ty)*, $exhaust:expr) => {$(
        leaf! { [] RangeInclusive<$ty> => Via<Inclusive, Self>; }

        impl Convert<RangeInclusive<$ty>> for Inclusive {
            type State = ($ty, $ty, bool);
            const PURE: bool = true;

            fn to_state(range: &RangeInclusive<$ty>) -> Self::State {
                (*range.start(), *range.end(), range.start() == range.end() && range.is_empty())
            }

            fn from_state((start, end, exhausted): Self::State) -> RangeInclusive<$ty> {
                let mut range = start..=end;
                if exhausted {
                    $exhaust(&mut range);
                }
                range
            }
        }
    )*};
}

inclusive_ranges!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize char, Iterator::next);
inclusive_ranges!(f32 f64, core::convert::identity);
