//! Giving a collection a state that it never saved.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::arena::{Reader, Writer};
use super::error::Refusal;
use super::shape::Shape;
use super::table::{Role, Slot, Word};

/// What a level has said about a collection's objects, for files. No snapshot saves it.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "file"), expect(dead_code))]
pub struct Labels {
    /// By slot: the keys that were there when the level was marked, and those given since.
    pub(crate) keys: BTreeMap<usize, SlotKey>,
    pub(crate) new_keys: BTreeMap<usize, SlotKey>,
    /// A description of the objects that the level was built with.
    pub(crate) manifest: Option<Arc<[u8]>>,
    /// The columns that a level which has just been built is known to have.
    pub(crate) declared: BTreeSet<usize>,
}

/// The hash of an object's key. A restore or a spawn can put another object in the slot.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "file"), expect(dead_code))]
pub(crate) struct SlotKey {
    pub slot: Slot,
    pub hash: u64,
}

#[cfg(feature = "file")]
impl Labels {
    /// Gives a key to the object in `slot`, which is at `index`, as [`Pool::set_key`](crate::Pool::set_key)
    /// does. Needs the `file` feature.
    pub fn set_key(&mut self, index: usize, slot: Slot, key: impl core::fmt::Display) {
        let hash = twox_hash::XxHash3_64::oneshot(alloc::format!("{key}").as_bytes());
        if self.key(index, slot) != Some(hash) {
            self.new_keys.insert(index, SlotKey { slot, hash });
        }
    }

    pub(crate) fn key(&self, index: usize, slot: Slot) -> Option<u64> {
        let mut keys = [&self.new_keys, &self.keys].into_iter().filter_map(|keys| keys.get(&index));
        keys.find(|key| key.slot == slot).map(|key| key.hash)
    }

    /// The labels of a copy of a collection, which has the slots `new` in place of `old`.
    pub(crate) fn duplicate(&self, old: &[Slot], new: &[Slot]) -> Self {
        let mut copy = self.clone();
        for keys in [&mut copy.keys, &mut copy.new_keys] {
            keys.retain(|&index, key| core::mem::replace(&mut key.slot, new[index]) == old[index]);
        }
        copy
    }
}

/// Where a loaded value goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Spot {
    /// The slot of its object.
    pub slot: usize,
    /// Its column's place in [`Load::columns`].
    pub column: usize,
    /// The row that it was saved in.
    pub row: usize,
    /// Whether the load brings the object itself into being.
    pub is_new: bool,
}

/// A collection that a file can be loaded into.
///
/// A load first only reads, until it knows that every value fits. Then it calls, in this order:
///
/// 1. [`clear_except`](Self::clear_except);
/// 2. [`spawn`](Self::spawn) and [`remove`](Self::remove), unless the table has kinds;
/// 3. [`Holds::adopt`], for the values that the game's constructors have made;
/// 4. [`fill`](Self::fill) for each value, and [`Hierarchy::place`] for each object. Parents come
///    first, except among values that are only copied into objects that stay;
/// 5. [`finish`](Self::finish).
///
/// Each should be an ordinary change, so that earlier snapshots can still be restored.
pub trait Load {
    /// Every type that it can hold, whether or not it has a value of it now.
    fn columns(&self) -> Vec<(Role, &'static Shape)>;

    /// Whether its objects have [kinds](Role::Kind).
    fn has_kinds(&self) -> bool {
        self.columns().iter().any(|&(role, _)| role == Role::Kind)
    }

    /// Its own type's name, by which a save tells which constructors could be for it.
    #[doc(hidden)]
    fn type_name(&self) -> &'static str {
        core::any::type_name::<Self>()
    }

    /// Its labels, which it need only store.
    fn labels(&self) -> &Labels;

    /// The same as [`labels`](Self::labels).
    fn labels_mut(&mut self) -> &mut Labels;

    /// Its slots.
    fn slots(&self) -> &[Slot];

    /// Whether the live object in `slot` has a value in `column`.
    fn contains(&self, column: usize, slot: usize) -> bool;

    /// Whether each object in `slots` that is marked in `stays` has a value in `column`.
    #[doc(hidden)]
    fn contains_all(&self, column: usize, slots: &[Word], stays: &[bool]) -> bool {
        let mut slots = slots.iter().map(|&slot| u32::from_le_bytes(slot) as usize);
        slots.all(|slot| !stays[slot] || self.contains(column, slot))
    }

    /// Appends that value to `out`.
    fn write(&self, column: usize, slot: usize, out: &mut Writer);

    /// Has the codec of that value [check](Reader::check_file) the `saved` one that it is going to get.
    fn check_file(&self, column: usize, slot: usize, saved: &mut Reader<'_>)
    -> Result<(), Refusal>;

    /// Its hierarchy, if it has one.
    fn hierarchy(&mut self) -> Option<&mut dyn Hierarchy> {
        None
    }

    /// Destroys each object whose slot is not marked in `stays`, and gives the slots `generations`.
    /// Those past the end have never been used.
    fn clear_except(&mut self, stays: &[bool], generations: &[Word]);

    /// Puts an object with no components in a vacant slot, without moving its generation on.
    fn spawn(&mut self, _slot: usize) {}

    /// Takes a component off the object in `slot`.
    fn remove(&mut self, _column: usize, _slot: usize) {}

    /// Gives `count` objects, from `spot` on, the next of `values`: in place where they have a value,
    /// and else built anew. A value of a kind brings its object into being.
    ///
    /// `count` is 1 unless the column's rows are its slots. An object that is not tracked has no values.
    fn fill(&mut self, spot: Spot, count: usize, values: Option<&mut Reader<'_>>);

    /// As [`fill`](Self::fill), for the objects in `slots`, whose rows follow each other from `first`'s on.
    /// All of them outlive the load.
    fn fill_listed(&mut self, first: Spot, slots: &[Word], values: &mut Reader<'_>) {
        for (&slot, row) in slots.iter().zip(first.row..) {
            self.fill(
                Spot { slot: u32::from_le_bytes(slot) as usize, row, ..first },
                1,
                Some(values),
            );
        }
    }

    /// Notes that the load has run to its end.
    fn finish(&mut self) {}
}

/// An object's place in a [`Hierarchy`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Placement {
    /// The object's slot.
    pub slot: usize,
    /// Its parent's slot, or zero.
    pub parent: usize,
    /// The slot of the sibling that it follows, or zero.
    pub after: usize,
    /// As [`TreeNode::is_untracked`](crate::engine::TreeNode::is_untracked).
    pub is_untracked: bool,
    /// Whether the load has brought it into being.
    pub is_new: bool,
}

/// The parents and order of a collection that is being [loaded](Load).
pub trait Hierarchy {
    /// The slot of each live object and of its parent, parents first.
    fn order(&self) -> Vec<(usize, usize)>;

    /// Makes the object a root, where it is in the world: its parent is no longer in the level.
    fn uproot(&mut self, slot: usize);

    /// Puts each object in turn under a parent whose own ancestors are in place.
    fn place(&mut self, placements: &[Placement]);
}

/// A collection that can take in a `T` which a constructor has made: a `Pool<T>` or a registry.
pub trait Holds<T>: Load {
    /// The place of the column of `T`s in [`Load::columns`], which is first added if there is none.
    fn column_of(&mut self) -> usize;

    /// Takes in `value`. It is [filled](Load::fill) afterwards.
    fn adopt(&mut self, spot: Spot, value: T);
}
