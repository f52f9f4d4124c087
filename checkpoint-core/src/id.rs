//! Names for objects.

use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::num::NonZeroU32;
use core::{any, fmt};

use crate::Checkpoint;
use crate::arena::Reader;
use crate::codec::{Codec, Flat, HasBytes, Rebuilds};
use crate::schema::{Form, Shape};

/// Names an object of any type in a [`Registry`](crate::Registry).
///
/// ```
/// use checkpoint_core::{AnyId, Registry};
///
/// let mut world = Registry::new();
/// let id = world.spawn(7u32);
/// let any = AnyId::from(id);
/// assert_eq!(world.downcast::<u32>(any), Some(id));
/// assert_eq!(world.downcast::<f32>(any), None);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AnyId {
    pub(crate) slot: u32,
    pub(crate) generation: NonZeroU32,
}

/// Names a `T` in a [`Pool`](crate::Pool) or a [`Registry`](crate::Registry).
///
/// An id is dead while its object is destroyed, and works again if a restore brings it back.
/// Ids are rewound with everything else, so one from an undone future can later name a new object:
/// outside the saved state, hold a [`Watch`].
///
/// ```
/// use checkpoint_core::{Pool, Snapshot};
///
/// let mut coins = Pool::new();
/// let id = coins.spawn(5);
/// let flag = Snapshot::of(&coins);
/// coins.destroy(id);
/// assert_eq!(coins.get(id), None);
/// flag.restore(&mut coins).unwrap();
/// assert_eq!(coins.get(id), Some(&5));
/// ```
pub struct Id<T: ?Sized> {
    pub(crate) any: AnyId,
    object: PhantomData<fn(&T)>,
}

/// Names one object for good: unlike an [`Id`], it never comes to name another.
///
/// ```
/// use checkpoint_core::{Pool, Snapshot};
///
/// let mut sounds = Pool::new();
/// let flag = Snapshot::of(&sounds);
/// let shot = sounds.spawn("shot");
/// let watch = sounds.watch(shot).unwrap();
///
/// flag.restore(&mut sounds).unwrap();
/// assert_eq!(sounds.spawn("jump"), shot);
/// assert_eq!(sounds.resolve(watch), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Watch<I> {
    pub(crate) id: I,
    pub(crate) epoch: u32,
}

/// An object's identity. Ids repeat after a restore, so each stretch between restores that spawns
/// anything has an *epoch* of its own, which no other collection shares.
pub type Key = Watch<AnyId>;

/// A destroyed object, and in a registry the index of its type.
pub type Claim = (Key, u32);

impl AnyId {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.slot as usize
    }

    #[inline(always)]
    pub(crate) fn typed<T>(self) -> Id<T> {
        Id { any: self, object: PhantomData }
    }
}

impl<T: ?Sized> From<Id<T>> for AnyId {
    #[inline(always)]
    fn from(id: Id<T>) -> Self {
        id.any
    }
}

impl<T: ?Sized> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Id<T> {}
impl<T: ?Sized> Eq for Id<T> {}

impl<T: ?Sized> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.any == other.any
    }
}

impl<T: ?Sized> PartialEq<AnyId> for Id<T> {
    fn eq(&self, other: &AnyId) -> bool {
        self.any == *other
    }
}

impl<T: ?Sized> PartialEq<Id<T>> for AnyId {
    fn eq(&self, other: &Id<T>) -> bool {
        *self == other.any
    }
}

impl<T: ?Sized> PartialOrd for Id<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: ?Sized> Ord for Id<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.any.cmp(&other.any)
    }
}

impl<T: ?Sized> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.any.hash(state);
    }
}

/// Shows the slot and the generation, as in `17v2`.
impl fmt::Debug for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.slot, self.generation)
    }
}

impl<T: ?Sized> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}

/// Saves an id.
#[derive(Debug, Default)]
pub struct IdCodec;

impl<T> Rebuilds<T> for IdCodec {}
impl Flat for IdCodec {}
impl<D, F> HasBytes<D, F> for IdCodec {}

macro_rules! ids {
    ($([$($generics:tt)*] $ty:ty, $target:expr, $wrap:expr;)*) => {$(
        impl<$($generics)*> Checkpoint for $ty {
            type Codec = IdCodec;
        }

        impl<$($generics)*> Codec<$ty> for IdCodec {
            const SIZE: usize = 8;
            const FIXED: bool = true;
            const PLAIN: bool = true;
            const INERT: bool = true;

            #[inline(always)]
            fn pack(id: &$ty, record: &mut [u8]) {
                let AnyId { slot, generation } = (*id).into();
                record[..4].copy_from_slice(&slot.to_le_bytes());
                record[4..].copy_from_slice(&generation.get().to_le_bytes());
            }

            #[inline(always)]
            fn rebuild(&self, record: &[u8], _: &mut Reader<'_>) -> Option<$ty> {
                let slot = u32::from_le_bytes(*record.first_chunk()?);
                let generation = NonZeroU32::new(u32::from_le_bytes(*record.last_chunk()?))?;
                Some($wrap(AnyId { slot, generation }))
            }

            fn shape() -> &'static Shape {
                const { &Shape::of::<$ty>(8, Form::Id($target)) }
            }
        }
    )*};
}

ids! {
    [] AnyId, None, core::convert::identity;
    [T: ?Sized] Id<T>, Some(any::type_name::<T>), |any| Id { any, object: PhantomData };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_optional_id_is_one_word() {
        assert_eq!(size_of::<Option<Id<[u8; 100]>>>(), 8);
        assert_eq!(size_of::<Option<AnyId>>(), 8);
    }
}
