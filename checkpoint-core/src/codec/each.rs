//! Converting the items of a container.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::marker::PhantomData;

use super::Convert;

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
    [] Option<T> => Option<A::State>, |it| it.as_ref().map(A::to_state), it.map(A::from_state);
    [const N: usize] [T; N] => [A::State; N],
        |it| it.each_ref().map(A::to_state), it.map(A::from_state);
    [] Vec<T> => Vec<A::State>,
        |it| it.iter().map(A::to_state).collect(), it.into_iter().map(A::from_state).collect();
    [] VecDeque<T> => Vec<A::State>,
        |it| it.iter().map(A::to_state).collect(), it.into_iter().map(A::from_state).collect();
}
