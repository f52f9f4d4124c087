//! Cloning a value from code that has no `Clone` bound on it.
//!
//! A list of `Copy` structs is quickest saved as one copy of its memory, and only a clone of a hash map keeps
//! its order. But their codecs serve every type of element, and Rust cannot choose an impl by whether a bound
//! holds. So the codec of a type that *is* `Clone` offers to run work that needs the bound:
//!
//! ```text
//! the list asks its element's codec    if_clonable(work)
//! which knows that it is `Clone`       work.run()           where Element: Clone
//! so there the list is `Clone` too     list.clone()
//! ```
//!
//! All of it is resolved at compile time.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::Any;

use super::arena::Writer;

/// A type whose clones can be kept anywhere.
pub trait Clonable: Clone + Send + Sync + 'static {}
impl<T: Clone + Send + Sync + 'static> Clonable for T {}

/// Work that needs a `T` to be `Clonable`.
pub trait Cloning<T> {
    /// What it gives.
    type Output;

    /// `assign` is the best `clone_from` for the type.
    fn run(self, assign: impl Fn(&mut T, &T)) -> Self::Output
    where
        T: Clonable;
}

/// Says, as a type, whether a `T` is `Clonable`.
pub trait Evidence<T> {
    /// Runs `work`, if it is.
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output>;
}

#[derive(Debug, Default)]
pub struct IsClonable;

#[derive(Debug, Default)]
pub struct NotKnown;

impl<T: Clonable> Evidence<T> for IsClonable {
    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        Some(work.run(T::clone_from))
    }
}

impl<T> Evidence<T> for NotKnown {
    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(_: W) -> Option<W::Output> {
        None
    }
}

/// Which containers a save clones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clones {
    /// None: the bytes are all that is wanted.
    #[default]
    Never,
    /// Hash maps, beside their bytes.
    BesideBytes,
    /// Hash maps, whose bytes wait until a tool asks.
    OfMaps,
    /// Those, and lists that are quicker to copy than to pack.
    OfMapsAndLists,
}

impl Clones {
    /// Whether the bytes of what is cloned may wait.
    #[inline]
    pub fn defers(self) -> bool {
        matches!(self, Self::OfMaps | Self::OfMapsAndLists)
    }
}

/// A clone that stands in for a value's tail.
pub trait Deferred: Any + Send + Sync {
    fn write_tail(&self, out: &mut Writer);
}

/// The tails that a save has left out, each with the place in its bytes where it belongs.
#[derive(Default)]
pub struct DeferredTails(pub Vec<(usize, Arc<dyn Deferred>)>);

impl core::fmt::Debug for DeferredTails {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(at, _)| at)).finish()
    }
}
