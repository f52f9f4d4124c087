//! The lock around what a collection changes when it is saved through `&`.

use core::ops::DerefMut;
#[cfg(feature = "std")]
use std::sync::{Mutex, PoisonError};

#[cfg(not(feature = "std"))]
use spin::mutex::SpinMutex as Mutex;

/// The system's mutex, or without `std` one that spins.
///
/// It is never poisoned: whatever it guards here stays sound if the game's code panics.
///
/// ```
/// let lock = checkpoint_core::engine::Lock::new(1);
/// *lock.lock() += 1;
/// assert_eq!(*lock.lock(), 2);
/// ```
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    /// A lock around `value`.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Waits for the value.
    #[inline]
    pub fn lock(&self) -> impl DerefMut<Target = T> {
        #[cfg(feature = "std")]
        return self.0.lock().unwrap_or_else(PoisonError::into_inner);
        #[cfg(not(feature = "std"))]
        self.0.lock()
    }

    /// The value, with no locking.
    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        #[cfg(feature = "std")]
        return self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        #[cfg(not(feature = "std"))]
        self.0.get_mut()
    }
}
