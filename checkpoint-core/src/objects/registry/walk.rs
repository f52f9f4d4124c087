//! Reading the tree. No walk recurses, and a dead id gives an empty one.

use alloc::vec::Vec;
use core::array::from_fn;
use core::fmt;

use super::links::{Path, TOP};
use super::{RegistryOf, Threads};
use crate::objects::occupants::Occupants;
use crate::{AnyId, Transform};

/// Ids along a registry's tree, from [`children`](RegistryOf::children) and the like.
#[derive(Clone)]
pub struct Walk<'a> {
    path: Path<'a>,
    occupants: &'a Occupants,
}

impl Iterator for Walk<'_> {
    type Item = AnyId;

    #[inline]
    fn next(&mut self) -> Option<AnyId> {
        self.occupants.at(self.path.next()? as usize).map(|key| key.id)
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
            let node = self.links.node(id.slot);
            let local = Chain::of(&self.transforms[id.index()]);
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
        Walk { path, occupants: &self.occupants }
    }
}

type Vector = [f32; 3];

/// A product of transforms. The axes carry the shear that rotation and scale cannot, which keeps
/// positions right under uneven scales.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub transform: Transform,
    axes: [Vector; 3],
}

impl Chain {
    #[inline]
    pub fn of(transform: &Transform) -> Self {
        let [x, y, z, w] = transform.rotation;
        let turned = [
            [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + z * w), 2.0 * (x * z - y * w)],
            [2.0 * (x * y - z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + x * w)],
            [2.0 * (x * z + y * w), 2.0 * (y * z - x * w), 1.0 - 2.0 * (x * x + y * y)],
        ];
        let axes = from_fn(|axis| turned[axis].map(|part| part * transform.scale[axis]));
        Self { transform: *transform, axes }
    }

    /// `child`, taken out of this chain's space.
    #[inline]
    pub fn then(&self, child: &Self) -> Self {
        let (outer, inner) = (&self.transform, &child.transform);
        let apply = |v: Vector| -> Vector {
            from_fn(|i| self.axes[0][i] * v[0] + self.axes[1][i] * v[1] + self.axes[2][i] * v[2])
        };
        let offset = apply(inner.position);
        let transform = Transform {
            position: from_fn(|i| outer.position[i] + offset[i]),
            rotation: multiply(outer.rotation, inner.rotation),
            scale: from_fn(|i| outer.scale[i] * inner.scale[i]),
        };
        Self { transform, axes: child.axes.map(apply) }
    }

    /// The transform that is at `world` when it is in this chain's space, unless that is flat.
    pub fn localize(&self, world: &Transform) -> Option<Transform> {
        let [a, b, c] = self.axes;
        let inverse = [cross(b, c), cross(c, a), cross(a, b)];
        let determinant = dot(a, inverse[0]);
        let offset = from_fn(|i| world.position[i] - self.transform.position[i]);
        let [x, y, z, w] = self.transform.rotation;
        let local = Transform {
            position: inverse.map(|row| dot(row, offset) / determinant),
            rotation: multiply([-x, -y, -z, w], world.rotation),
            scale: from_fn(|i| world.scale[i] / self.transform.scale[i]),
        };
        local.position.iter().chain(&local.scale).all(|part| part.is_finite()).then_some(local)
    }
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline]
fn multiply([ax, ay, az, aw]: [f32; 4], [bx, by, bz, bw]: [f32; 4]) -> [f32; 4] {
    [
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    ]
}
