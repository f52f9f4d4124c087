//! Names for objects.

use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::num::NonZeroU32;
use core::{any, fmt};

use crate::Checkpoint;
use crate::model::arena::Reader;
use crate::model::cloning::{Cloning, Evidence, IsClonable, NotKnown};
use crate::model::codec::{Codec, Flat, HasBytes, Rebuilds};
use crate::model::shape::{Form, Shape};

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

impl AnyId {
    /// The id as one number, for a script, a network message or a physics engine's user data.
    ///
    /// ```
    /// # use checkpoint_core::{AnyId, Registry};
    /// let id = AnyId::from(Registry::new().spawn(()));
    /// assert_eq!(AnyId::from_bits(id.to_bits()), Some(id));
    /// assert_eq!(AnyId::from_bits(0), None);
    /// ```
    #[must_use]
    pub const fn to_bits(self) -> u64 {
        (self.generation.get() as u64) << 32 | self.slot as u64
    }

    /// Undoes [`to_bits`](Self::to_bits). Gives `None` for a number that no id has.
    #[must_use]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        Self::new(bits as u32, (bits >> 32) as u32)
    }

    /// For an engine's own collection: the id of the object in `slot`, which is the `generation`th
    /// to be there. Gives `None` if that is zero.
    ///
    /// ```
    /// let id = checkpoint_core::AnyId::new(17, 2).unwrap();
    /// assert_eq!((id.slot(), id.generation(), format!("{id:?}")), (17, 2, "17v2".into()));
    /// ```
    #[must_use]
    pub const fn new(slot: u32, generation: u32) -> Option<Self> {
        match NonZeroU32::new(generation) {
            Some(generation) => Some(Self { slot, generation }),
            None => None,
        }
    }

    /// See [`new`](Self::new).
    #[must_use]
    pub const fn slot(self) -> u32 {
        self.slot
    }

    /// See [`new`](Self::new).
    #[must_use]
    pub const fn generation(self) -> u32 {
        self.generation.get()
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.slot as usize
    }

    #[inline(always)]
    pub(crate) fn typed<T>(self) -> Id<T> {
        Id { any: self, object: PhantomData }
    }
}

impl<T: ?Sized> Id<T> {
    /// The id as one number, as [`AnyId::to_bits`] gives it.
    ///
    /// ```
    /// # use checkpoint_core::{Id, Pool};
    /// let mut coins = Pool::new();
    /// let bits = coins.spawn(5).to_bits();
    /// assert_eq!(coins[Id::from_bits(bits).unwrap()], 5);
    /// ```
    #[must_use]
    pub const fn to_bits(self) -> u64 {
        self.any.to_bits()
    }

    /// Undoes [`to_bits`](Self::to_bits). Gives `None` for a number that no id has.
    #[must_use]
    pub fn from_bits(bits: u64) -> Option<Self> {
        AnyId::from_bits(bits).map(|any| Self { any, object: PhantomData })
    }
}

/// With the `serde` feature, an id is written as its bits.
#[cfg(feature = "serde")]
mod as_bits {
    use serde::de::{Error, Unexpected};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{AnyId, Id, PhantomData};

    impl Serialize for AnyId {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_u64(self.to_bits())
        }
    }

    impl<'de> Deserialize<'de> for AnyId {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let bits = u64::deserialize(deserializer)?;
            let invalid =
                || D::Error::invalid_value(Unexpected::Unsigned(bits), &"the bits of an id");
            Self::from_bits(bits).ok_or_else(invalid)
        }
    }

    impl<T: ?Sized> Serialize for Id<T> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.any.serialize(serializer)
        }
    }

    impl<'de, T: ?Sized> Deserialize<'de> for Id<T> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            AnyId::deserialize(deserializer).map(|any| Self { any, object: PhantomData })
        }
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
pub struct IdCodec<E = NotKnown>(E);

impl<T, E> Rebuilds<T> for IdCodec<E> {}
impl<E> Flat for IdCodec<E> {}
impl<D, E> HasBytes<D> for IdCodec<E> {}

macro_rules! ids {
    ($([$($generics:tt)*] $ty:ty, $evidence:ty, $target:expr, $wrap:expr;)*) => {$(
        impl<$($generics)*> Checkpoint for $ty {
            type Codec = IdCodec<$evidence>;
        }

        impl<E: Evidence<$ty> + Default, $($generics)*> Codec<$ty> for IdCodec<E> {
            const SIZE: usize = 8;
            const FIXED: bool = true;
            const PLAIN: bool = true;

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
                const { &Shape::of::<$ty>(8, Form::Id($target)).clone_exact(true) }
            }

            #[inline(always)]
            fn if_clonable<W: Cloning<$ty>>(work: W) -> Option<W::Output> {
                E::if_clonable(work)
            }
        }
    )*};
}

ids! {
    [] AnyId, IsClonable, None, core::convert::identity;
    [T: ?Sized] Id<T>, NotKnown, Some(any::type_name::<T>), |any| Id { any, object: PhantomData };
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
