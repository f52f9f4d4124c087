//! What snapshots and histories ask of a pool or a registry.
//!
//! A collection keeps its own saved states. Whoever saved it holds only a [`Handle`].

use core::marker::PhantomData;

use spin::mutex::SpinMutex;

use crate::RestoreError;
use crate::codec::refusals::{CanBeCreated, CanBeNested};
use crate::codec::{Flat, HasBytes, Rebuilds};
use crate::engine::{Command, Handle, Mark, Request, Timeline, Work};
use crate::id::Claim;

/// A pool or a registry.
pub trait Collection {
    /// Its type's name.
    fn name(&self) -> &'static str;

    /// Its timeline, whose lock is held for the length of a save.
    fn timeline(&self) -> &SpinMutex<Timeline<Claim>>;

    /// The same, with no lock.
    fn timeline_mut(&mut self) -> &mut Timeline<Claim>;

    /// Forgets what dropped handles held, and drops the objects that nobody holds any more.
    #[inline]
    fn collect(&mut self)
    where
        Self: Sized,
    {
        let timeline = self.timeline_mut();
        if timeline.has_mail() || timeline.has_expired() {
            self.timeline().lock().collect(&mut |command| self.command(command));
            (self as &dyn Collection).sweep();
        }
    }

    /// Carries out `command` on each of its stores.
    fn command(&self, command: &mut Command);

    /// Ends one claim on a destroyed object, and drops it if that was the last.
    fn expire(&self, claim: Claim);

    /// Finds out whether [`restore`](Self::restore) can work. Changes nothing that a user can see.
    fn check(&mut self, mark: Mark) -> Result<(), RestoreError>;

    /// Puts everything back as it was at `mark`.
    fn restore(&mut self, mark: Mark);

    /// Lends `visit` what was saved at `mark`. Changes nothing that a user can see.
    #[cfg(feature = "inspect")]
    fn view(&self, mark: Mark, visit: &mut dyn FnMut(crate::view::View<'_>));

    /// Gives new hashers to the hash maps in the tracked objects whose types are `wanted`.
    #[cfg(feature = "inspect")]
    fn reseed(&mut self, wanted: fn(&'static crate::schema::Shape) -> bool);

    /// What the game has said about its objects.
    #[cfg(feature = "file")]
    fn labels(&self) -> &crate::install::Labels;

    /// The way to give it a state that it never saved.
    #[cfg(feature = "file")]
    fn install(&mut self) -> &mut dyn crate::install::Install;
}

impl dyn Collection + '_ {
    /// Passes `request` through the timeline to the stores.
    #[inline]
    pub(crate) fn request(&self, handle: &mut Option<Handle>, request: Request) {
        let mut timeline = self.timeline().lock();
        timeline.request(handle, request, &mut |command| self.command(command));
        if timeline.has_expired() {
            drop(timeline);
            self.sweep();
        }
    }

    /// Drops the objects that nobody holds any more, with no lock held.
    pub(crate) fn sweep(&self) {
        while let Some(claim) = { self.timeline().lock().pop_expired() } {
            self.expire(claim);
        }
    }

    /// Whether the present differs from `mark`.
    pub(crate) fn differs(&self, mark: Mark) -> bool {
        let (_lock, mut command) = (self.timeline().lock(), Command(Work::Compare(mark, false)));
        self.command(&mut command);
        matches!(command.0, Work::Compare(_, true))
    }

    /// The memory held for the recording at `mark`, or else for all snapshots.
    pub(crate) fn bytes(&self, mark: Option<Mark>) -> usize {
        self.timeline().lock().bytes(mark, &mut |command| self.command(command))
    }
}

/// Saves a pool or a registry: as no bytes, since it is reached through [`collections`](crate::codec::Codec::collections).
/// `C` is the codec of the objects, as far as it is known.
#[derive(Debug)]
pub struct Collected<C>(PhantomData<fn() -> C>);

impl<C> Default for Collected<C> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<C, T: CanBeCreated> Rebuilds<T> for Collected<C> {}
impl<C> Flat for Collected<C> where PhantomData<C>: CanBeNested {}
impl<D, F, C: HasBytes<D, F>> HasBytes<D, F> for Collected<C> {}

/// The body of `impl Codec<$ty> for Collected`.
macro_rules! collected {
    ($ty:ty, $objects:expr) => {
        const SIZE: usize = 0;
        const FIXED: bool = true;
        const PLAIN: bool = false;

        fn pack(_: &$ty, _: &mut [u8]) {}

        fn restore(&self, _: &mut $ty, _: &[u8], _: &mut $crate::arena::Reader<'_>) {}

        fn rebuild(&self, _: &[u8], _: &mut $crate::arena::Reader<'_>) -> Option<$ty> {
            None
        }

        fn shape() -> &'static $crate::schema::Shape {
            const { &$crate::schema::Shape::of::<$ty>(0, $crate::schema::Form::Collection($objects)) }
        }

        #[inline]
        fn collections(value: &$ty, visit: &mut dyn FnMut(&dyn Collection)) {
            visit(value);
        }

        #[inline]
        fn collections_mut(value: &mut $ty, visit: &mut dyn FnMut(&mut dyn Collection)) {
            visit(value);
        }
    };
}
pub(crate) use collected;
