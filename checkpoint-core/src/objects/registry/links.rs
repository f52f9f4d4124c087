//! The tree, as links between slots.
//!
//! Slot 0 is a hidden parent of all the roots, so 0 also serves as "none". The first child's
//! `previous` is the last child, which makes appending as quick as unlinking:
//!
//! ```text
//! parent --first--> a --next--> b --next--> c --next--> 0
//!                   '-------previous-------^
//! ```

use crate::Checkpoint;
use crate::objects::by_slot::BySlot;

pub const TOP: u32 = 0;

/// A slot's place in the tree, and where its object is. All zeros while the slot is vacant.
#[derive(Checkpoint, Clone, Copy, Debug, Default)]
#[checkpoint(all)]
pub struct Link {
    pub parent: u32,
    pub first: u32,
    pub previous: u32,
    pub next: u32,
    /// The index of the object's type, and its row among the objects of that type.
    pub kind: u32,
    pub row: u32,
    /// Whether `set_tracked(false)` was called on this object.
    pub untracked: bool,
    /// Whether it was called on this object or an ancestor.
    pub exempt: bool,
}

impl Link {
    /// Whether the slot has an object.
    #[inline(always)]
    pub fn occupied(&self) -> bool {
        self.previous != TOP
    }

    /// Whether the slot has an object whose transform and fields are saved.
    #[inline(always)]
    pub fn tracked(&self) -> bool {
        self.occupied() && !self.exempt
    }
}

pub type Links = BySlot<Link>;

#[inline(always)]
fn some(slot: u32) -> Option<u32> {
    (slot != TOP).then_some(slot)
}

impl Links {
    #[inline(always)]
    pub fn node(&self, slot: u32) -> &Link {
        &self.rows[slot as usize]
    }

    #[inline(always)]
    pub fn node_mut(&mut self, slot: u32) -> &mut Link {
        self.edit(slot as usize)
    }

    /// Makes `slot`, which has no place, a child of `parent`: ahead of `before`, or else the last.
    #[inline]
    pub fn link(&mut self, slot: u32, parent: u32, before: Option<u32>) {
        let first = self.node(parent).first;
        let previous = match some(before.unwrap_or(first)) {
            Some(after) => core::mem::replace(&mut self.node_mut(after).previous, slot),
            None => slot,
        };
        if first == TOP || before == Some(first) {
            self.node_mut(parent).first = slot;
        } else {
            self.node_mut(previous).next = slot;
        }
        let node = self.node_mut(slot);
        node.parent = parent;
        node.previous = previous;
        node.next = before.unwrap_or(TOP);
    }

    #[inline]
    pub fn unlink(&mut self, slot: u32) {
        let Link { parent, previous, next, .. } = *self.node(slot);
        let first = self.node(parent).first;
        self.node_mut(some(next).unwrap_or(first)).previous = previous;
        if first == slot {
            self.node_mut(parent).first = next;
        } else {
            self.node_mut(previous).next = next;
        }
    }

    #[inline]
    pub fn children(&self, parent: Option<u32>) -> Path<'_> {
        let next = parent.and_then(|parent| some(self.node(parent).first));
        Path { links: self, next, way: Way::Across }
    }

    /// From the parent up to a root.
    #[inline]
    pub fn ancestors(&self, slot: Option<u32>) -> Path<'_> {
        Path { links: self, next: slot.and_then(|slot| some(self.node(slot).parent)), way: Way::Up }
    }

    /// Everything below `root`, each object ahead of its children.
    #[inline]
    pub fn descendants(&self, root: Option<u32>) -> Path<'_> {
        Path { way: Way::Below(root.unwrap_or(TOP)), ..self.children(root) }
    }

    /// What comes after `slot` in a walk below `root`, which may skip `slot`'s own descendants.
    #[inline]
    pub fn following(&self, mut slot: u32, root: u32, descend: bool) -> Option<u32> {
        if let Some(first) = some(self.node(slot).first).filter(|_| descend) {
            return Some(first);
        }
        while slot != root {
            match *self.node(slot) {
                Link { next: TOP, parent, .. } => slot = parent,
                Link { next, .. } => return Some(next),
            }
        }
        None
    }

    /// Whether `slot` is `root` or below it.
    ///
    /// An ancestor `n` levels up has at least `n` descendants, so the climb stops when a count of
    /// them does. Building a long chain from either end then takes linear time.
    pub fn is_within(&self, slot: u32, root: u32) -> bool {
        let mut climb = self.ancestors(Some(slot)).zip(self.descendants(Some(root)));
        slot == root || climb.any(|(ancestor, _)| ancestor == root)
    }
}

#[derive(Clone, Copy)]
enum Way {
    Across,
    Up,
    Below(u32),
}

/// Slots along the tree.
#[derive(Clone)]
pub struct Path<'a> {
    links: &'a Links,
    next: Option<u32>,
    way: Way,
}

impl Iterator for Path<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let slot = self.next?;
        self.next = match self.way {
            Way::Across => some(self.links.node(slot).next),
            Way::Up => some(self.links.node(slot).parent),
            Way::Below(root) => self.links.following(slot, root, true),
        };
        Some(slot)
    }
}
