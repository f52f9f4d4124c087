//! Reaching a registry's objects and their transforms.

use core::ops::{Index, IndexMut};

use super::{RegistryOf, Threads, Transform};
use crate::objects::iter::{Iter, IterMut};
use crate::{AnyId, Checkpoint, Id};

impl<S: Threads> RegistryOf<S> {
    /// The object, if it is alive.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let id = world.spawn(1u32);
    /// *world.get_mut(id).unwrap() += 1;
    /// assert_eq!(world.get(id), Some(&2));
    /// ```
    #[inline]
    pub fn get<T: Checkpoint + 'static>(&self, id: Id<T>) -> Option<&T> {
        let node = self.links.get(id.any.index())?;
        self.typed(node.kind)?.column.get(node.row as usize, id.any)
    }

    /// The object, if it is alive, for writing. See [`get`](Self::get).
    #[inline]
    pub fn get_mut<T: Checkpoint + 'static>(&mut self, id: Id<T>) -> Option<&mut T> {
        let node = *self.links.get(id.any.index())?;
        self.typed_mut(node.kind)?.column.get_mut(node.row as usize, id.any)
    }

    /// The typed id of the object, if it is alive and a `T`. See [`AnyId`].
    #[inline]
    pub fn downcast<T: Checkpoint + 'static>(&self, id: AnyId) -> Option<Id<T>> {
        self.typed::<T>(self.links.node(self.slot(id)?).kind).map(|_| id.typed())
    }

    /// The objects of type `T`, with their ids. Like a pool's, they reuse the lowest vacant place.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let (one, _) = (world.spawn(1u32), world.spawn("other"));
    /// for (_, mut n) in world.iter_mut::<u32>() {
    ///     *n += 1;
    /// }
    /// assert!(world.iter::<u32>().eq([(one, &2)]));
    /// ```
    #[inline]
    pub fn iter<T: Checkpoint + 'static>(&self) -> Iter<'_, T> {
        let typed = self.kind::<T>().and_then(|kind| self.typed(kind));
        Iter::new(typed.map(|typed| (&typed.column, typed.present())))
    }

    /// The objects of type `T`, with their ids, for writing. See [`iter`](Self::iter).
    ///
    /// To reach the rest of the registry from inside the loop, use [`for_each`](Self::for_each).
    #[inline]
    pub fn iter_mut<T: Checkpoint + 'static>(&mut self) -> IterMut<'_, T> {
        self.take_back_strays();
        let typed = self.kind::<T>().and_then(|kind| self.typed_mut::<T>(kind));
        IterMut::new(
            typed
                .map(|typed| (typed.present(), typed))
                .map(|(len, typed)| (&mut typed.column, len)),
        )
    }

    /// The one object of type `T`, or `None` if there are none or several.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let knight = world.spawn("knight");
    /// assert_eq!(world.single::<&str>(), Some((knight, &"knight")));
    /// world.spawn("twin");
    /// assert_eq!(world.single::<&str>(), None);
    /// ```
    pub fn single<T: Checkpoint + 'static>(&self) -> Option<(Id<T>, &T)> {
        let alone = self.typed::<T>(self.kind::<T>()?)?.rows.filled() == 1;
        self.iter().next().filter(|_| alone)
    }

    /// The object's transform relative to its parent, if it is alive.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let cart = world.spawn("cart");
    /// world.transform_mut(cart).unwrap().position[0] += 2.0;
    /// assert_eq!(world.transform(cart).unwrap().position, [2.0, 0.0, 0.0]);
    /// ```
    #[inline]
    pub fn transform(&self, id: impl Into<AnyId>) -> Option<&Transform> {
        self.transforms.get(self.slot(id)? as usize)
    }

    /// The same, for writing. See [`transform`](Self::transform).
    #[inline]
    pub fn transform_mut(&mut self, id: impl Into<AnyId>) -> Option<&mut Transform> {
        let slot = self.slot(id)?;
        Some(self.transforms.edit(slot as usize))
    }
}

#[cold]
#[track_caller]
fn missing(id: AnyId, alive: bool) -> ! {
    match alive {
        true => panic!("{id:?} is the object that `for_each` has lent to its closure: use that"),
        false => panic!("{id:?} is not alive in this registry"),
    }
}

impl<S: Threads, T: Checkpoint + 'static> Index<Id<T>> for RegistryOf<S> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, id: Id<T>) -> &T {
        let Some(object) = self.get(id) else {
            missing(id.any, self.downcast::<T>(id.any).is_some())
        };
        object
    }
}

impl<S: Threads, T: Checkpoint + 'static> IndexMut<Id<T>> for RegistryOf<S> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        let looping = self.loops_running > 0 && self.contains(id);
        let Some(object) = self.get_mut(id) else { missing(id.any, looping) };
        object
    }
}
