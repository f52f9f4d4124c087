//! Changing the tree.

use core::fmt;

use super::links::TOP;
use super::{RegistryOf, Threads};
use crate::AnyId;

/// Where [`place`](RegistryOf::place) puts an object: by default last, with its local transform.
///
/// ```
/// use checkpoint_core::{Place, Registry, Transform};
///
/// let mut world = Registry::new();
/// let cart = world.spawn_at(Transform::at([4.0, 0.0, 0.0]), "cart");
/// let chest = world.spawn_child(cart, "chest");
/// let coin = world.spawn_at(Transform::at([5.0, 0.0, 0.0]), "coin");
///
/// world.place(coin, Place::under(cart).at(0).keep_world())?;
/// assert!(world.children(cart).eq([coin, chest]));
/// assert_eq!(world.transform(coin).unwrap().position, [1.0, 0.0, 0.0]);
/// # Ok::<(), checkpoint_core::TreeError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Place {
    parent: Option<AnyId>,
    index: Option<usize>,
    keep_world: bool,
}

impl Place {
    /// Among the roots.
    pub const fn root() -> Self {
        Self { parent: None, index: None, keep_world: false }
    }

    /// Among the children of `parent`.
    pub fn under(parent: impl Into<AnyId>) -> Self {
        Self { parent: Some(parent.into()), ..Self::root() }
    }

    /// With `index` siblings ahead of it. Finding the spot takes time for each of them.
    pub const fn at(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }

    /// With its local transform changed so that it stays where it is in the world.
    pub const fn keep_world(self) -> Self {
        Self { keep_world: true, ..self }
    }
}

impl<S: Threads> RegistryOf<S> {
    /// Moves an object, with its descendants, to another [`Place`] in the tree.
    ///
    /// # Errors
    ///
    /// See [`TreeError`]. Nothing is changed.
    pub fn place(&mut self, id: impl Into<AnyId>, place: Place) -> Result<(), TreeError> {
        let child = id.into();
        let slot = self.slot(child).ok_or(TreeError::Dead(child))?;
        let mut kept = place.keep_world.then(|| self.chain(slot).transform);
        let mut target = TOP;
        if let Some(parent) = place.parent {
            target = self.slot(parent).ok_or(TreeError::DeadParent(parent))?;
            if self.links.is_within(target, slot) {
                return Err(TreeError::Cycle { child, parent });
            }
            if let Some(world) = &mut kept {
                *world = self.chain(target).localize(world).ok_or(TreeError::Flat(parent))?;
            }
        }
        let mut before = None;
        if let Some(index) = place.index {
            let mut others = self.links.children(Some(target)).filter(|&other| other != slot);
            let siblings = others.by_ref().take(index).count();
            if siblings < index {
                return Err(TreeError::Index { index, siblings });
            }
            before = others.next();
        }
        if let Some(local) = kept.filter(|_| self.links.node(slot).parent != target) {
            *self.transforms.edit(slot as usize) = local;
        }
        self.hang(slot, target, before);
        Ok(())
    }

    /// Moves `slot` under `parent`: ahead of `before`, or else to the end.
    pub(super) fn hang(&mut self, slot: u32, parent: u32, before: Option<u32>) {
        self.links.unlink(slot);
        self.links.link(slot, parent, before);
        self.inherit_tracking(slot);
    }

    /// Makes an object the last child of `parent`, keeping its local transform.
    ///
    /// # Errors
    ///
    /// If either is dead, or the move would make a cycle. Nothing is changed.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let (cart, coin) = (world.spawn("cart"), world.spawn("coin"));
    /// world.set_parent(coin, cart)?;
    /// assert!(world.roots().eq([cart]));
    /// world.detach(coin)?;
    /// assert!(world.roots().eq([cart, coin]));
    /// # Ok::<(), checkpoint_core::TreeError>(())
    /// ```
    pub fn set_parent(
        &mut self,
        id: impl Into<AnyId>,
        parent: impl Into<AnyId>,
    ) -> Result<(), TreeError> {
        self.place(id, Place::under(parent))
    }

    /// Makes an object the last root, keeping its local transform.
    /// See [`set_parent`](Self::set_parent).
    ///
    /// # Errors
    ///
    /// If it is dead.
    pub fn detach(&mut self, id: impl Into<AnyId>) -> Result<(), TreeError> {
        self.place(id, Place::root())
    }

    /// With `false`, exempts the transforms and fields of an object and its descendants from being
    /// saved and restored. Returns whether the object is alive.
    ///
    /// Existence and links are still restored, and so is this setting: a restore rewinds the
    /// objects that were tracked at the save.
    ///
    /// ```
    /// # use checkpoint_core::{Registry, Snapshot};
    /// # let mut world = Registry::new();
    /// let camera = world.spawn(1.0f32);
    /// world.set_tracked(camera, false);
    /// let flag = Snapshot::of(&world);
    /// world[camera] = 2.0;
    /// flag.restore(&mut world).unwrap();
    /// assert_eq!((world[camera], world.is_tracked(camera)), (2.0, false));
    /// ```
    pub fn set_tracked(&mut self, id: impl Into<AnyId>, tracked: bool) -> bool {
        let Some(slot) = self.slot(id) else { return false };
        self.links.node_mut(slot).untracked = !tracked;
        self.inherit_tracking(slot);
        true
    }

    /// Whether the object is alive, and neither it nor an ancestor is exempt.
    /// See [`set_tracked`](Self::set_tracked).
    pub fn is_tracked(&self, id: impl Into<AnyId>) -> bool {
        self.slot(id).is_some_and(|slot| !self.links.node(slot).exempt)
    }

    /// Brings `exempt` up to date from `root` down, skipping the subtrees in which it stands.
    pub(super) fn inherit_tracking(&mut self, root: u32) {
        let mut next = Some(root);
        while let Some(slot) = next {
            let node = *self.links.node(slot);
            let exempt = node.untracked || self.links.node(node.parent).exempt;
            if exempt != node.exempt {
                self.links.node_mut(slot).exempt = exempt;
                self.transforms.edit(slot as usize);
                S::open_mut(&mut self.kinds[node.kind as usize])
                    .set_exempt(node.row as usize, exempt);
            }
            next = self.links.following(slot, root, exempt != node.exempt);
        }
    }
}

/// A move in the tree that could not work. Nothing was changed.
///
/// ```
/// use checkpoint_core::{Registry, TreeError};
///
/// let mut world = Registry::new();
/// let cart = world.spawn("cart");
/// let coin = world.spawn_child(cart, "coin");
/// assert!(matches!(world.set_parent(cart, coin), Err(TreeError::Cycle { .. })));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TreeError {
    /// The object is not alive.
    #[error("the object {0:?} is not alive")]
    Dead(AnyId),
    /// The new parent is not alive.
    #[error("the parent {0:?} is not alive")]
    DeadParent(AnyId),
    /// The new parent is the object itself, or one of its descendants.
    #[error("putting {child:?} under {parent:?} would make a cycle")]
    Cycle {
        /// The object.
        child: AnyId,
        /// The new parent.
        parent: AnyId,
    },
    /// The index is past the end of the siblings.
    #[error("the index {index} is past the end of {siblings} siblings")]
    Index {
        /// The index that was asked for.
        index: usize,
        /// The number of siblings, the object aside.
        siblings: usize,
    },
    /// The parent has a scale of zero, so no local transform gives the wanted world transform.
    #[error("the parent {0:?} has a scale of zero, so no world transform can be kept")]
    Flat(AnyId),
}

/// The error of [`try_spawn_child`](super::RegistryOf::try_spawn_child).
#[derive(thiserror::Error)]
#[error("{}", TreeError::DeadParent(*.parent))]
pub struct DeadParent<T> {
    /// The parent, which is not alive.
    pub parent: AnyId,
    /// The object that was not spawned.
    pub object: T,
}

impl<T> fmt::Debug for DeadParent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeadParent").field("parent", &self.parent).finish_non_exhaustive()
    }
}
