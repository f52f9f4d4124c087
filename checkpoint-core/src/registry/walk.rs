//! Reading the tree. No walk recurses, and a dead id gives an empty one.

use alloc::vec::Vec;
use core::fmt;

use super::links::{Path, TOP};
use super::transform::Chain;
use super::{RegistryOf, Threads, Transform};
use crate::AnyId;
use crate::objects::roster::Roster;

/// Ids along a registry's tree, from [`children`](RegistryOf::children) and the like.
#[derive(Clone)]
pub struct Walk<'a> {
    path: Path<'a>,
    roster: &'a Roster,
}

impl Iterator for Walk<'_> {
    type Item = AnyId;

    #[inline]
    fn next(&mut self) -> Option<AnyId> {
        self.roster.at(self.path.next()? as usize).map(|key| key.id)
    }
}

impl fmt::Debug for Walk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl<S: Threads> RegistryOf<S> {
    /// The object's parent, or `None` if it is a root or dead. See [`ancestors`](Self::ancestors).
    pub fn parent(&self, id: impl Into<AnyId>) -> Option<AnyId> {
        self.ancestors(id).next()
    }

    /// The object's parent, then that one's parent, up to a root.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let cart = world.spawn("cart");
    /// let chest = world.spawn_child(cart, "chest");
    /// let coin = world.spawn_child(chest, "coin");
    /// assert!(world.ancestors(coin).eq([chest, cart]));
    /// assert_eq!(world.parent(cart), None);
    /// ```
    pub fn ancestors(&self, id: impl Into<AnyId>) -> Walk<'_> {
        self.ids(self.links.ancestors(self.slot(id)))
    }

    /// The object's children, in order. See [`descendants`](Self::descendants).
    pub fn children(&self, id: impl Into<AnyId>) -> Walk<'_> {
        self.ids(self.links.children(self.slot(id)))
    }

    /// Everything below the object: each child in order, followed by its own descendants.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let cart = world.spawn("cart");
    /// let (chest, flag) = (world.spawn_child(cart, "chest"), world.spawn_child(cart, "flag"));
    /// let coin = world.spawn_child(chest, "coin");
    /// assert!(world.children(cart).eq([chest, flag]));
    /// assert!(world.descendants(cart).eq([chest, coin, flag]));
    /// assert!(world.roots().eq([cart]));
    /// assert!(world.walk().eq([cart, chest, coin, flag]));
    /// ```
    pub fn descendants(&self, id: impl Into<AnyId>) -> Walk<'_> {
        self.ids(self.links.descendants(self.slot(id)))
    }

    /// The objects that have no parent, in order. See [`descendants`](Self::descendants).
    pub fn roots(&self) -> Walk<'_> {
        self.ids(self.links.children(Some(TOP)))
    }

    /// Every object: each root, followed by its [`descendants`](Self::descendants).
    pub fn walk(&self) -> Walk<'_> {
        self.ids(self.links.descendants(Some(TOP)))
    }

    /// The object's transform relative to the world, if it is alive. Takes time for each ancestor.
    ///
    /// The position is exact. Rotations and scales are multiplied apart, so the shear that an
    /// uneven scale gives a rotated child is left out. See [`spawn_at`](Self::spawn_at).
    #[inline]
    pub fn world_transform(&self, id: impl Into<AnyId>) -> Option<Transform> {
        let slot = self.slot(id)?;
        Some(match self.links.node(slot).parent {
            TOP => self.transforms[slot as usize],
            _ => self.chain(slot).transform,
        })
    }

    /// Every object with its world transform, in the order of [`walk`](Self::walk), in linear time.
    ///
    /// ```
    /// # use checkpoint_core::{Registry, Transform};
    /// # let mut world = Registry::new();
    /// let step = Transform::at([1.0, 0.0, 0.0]);
    /// let cart = world.spawn_at(step, "cart");
    /// world.spawn_child_at(cart, step, "coin");
    /// assert!(world.world_transforms().map(|(_, at)| at.position[0]).eq([1.0, 2.0]));
    /// ```
    pub fn world_transforms(&self) -> impl Iterator<Item = (AnyId, Transform)> {
        let mut path: Vec<(u32, Chain)> = Vec::new();
        self.walk().map(move |id| {
            let (node, local) = (self.links.node(id.slot), Chain::of(&self.transforms[id.index()]));
            while path.pop_if(|(slot, _)| *slot != node.parent).is_some() {}
            let chain = path.last().map_or(local, |(_, parent)| parent.then(&local));
            if node.first != TOP {
                path.push((id.slot, chain));
            }
            (id, chain.transform)
        })
    }

    /// The product of the transforms from a root down to `slot`.
    pub(super) fn chain(&self, slot: u32) -> Chain {
        let local = |slot: u32| Chain::of(&self.transforms[slot as usize]);
        self.links
            .ancestors(Some(slot))
            .fold(local(slot), |chain, parent| local(parent).then(&chain))
    }

    #[inline]
    fn ids<'a>(&'a self, path: Path<'a>) -> Walk<'a> {
        Walk { path, roster: &self.roster }
    }
}
