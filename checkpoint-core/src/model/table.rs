//! The table that a collection lends to checksums, diffs and files. They know nothing else of it.
//!
//! ```text
//!          objects               column `Position`      column `Health`
//! slot  generation  filled       row  value             row  owner  value
//!  0        1        no           0   (empty)            0     2    Health(3)
//!  1        1        yes          1   Position(4)        1     0    (empty)
//!  2        3        yes          2   Position(7)
//! ```

use alloc::vec::Vec;
use core::num::NonZeroU32;

use super::shape::Shape;

/// A `u32`, as its little-endian bytes. Tables are the same in memory as in a file, on any machine.
pub type Word = [u8; 4];

#[cfg(feature = "inspect")]
#[inline]
pub(crate) fn number(word: Word) -> usize {
    u32::from_le_bytes(word) as usize
}

/// A place for one object. An object's [id](crate::AnyId::new) is its slot's index and generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// How many objects it has had.
    pub generation: u32,
    /// Zero while it is vacant. Otherwise any number: no tool tells one from another.
    pub occupant: u32,
}

/// Which objects a table has.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "inspect"), expect(dead_code))]
pub struct Objects<'a> {
    /// The records of the [`Slot`]s, up to the last that has ever been used.
    pub(crate) slots: &'a [[Word; 2]],
    pub(crate) tree: Option<&'a dyn Tree>,
}

impl<'a> Objects<'a> {
    /// The objects in `slots`, which a `Store<Slot>` has lent. Slot 0 stands for "no object" in
    /// [`Owners::Listed`], so a table with such a column leaves it vacant, at generation 1.
    pub fn new(slots: Rows<'a>) -> Self {
        let slots: &[[Word; 2]] = bytemuck::cast_slice(slots.records);
        let last_used = slots.iter().rposition(|[generation, _]| *generation != [0; 4]);
        Self { slots: &slots[..last_used.map_or(0, |last| last + 1)], tree: None }
    }

    /// The same objects, in a tree. Slot 0 is then filled by no object: it is the roots' parent.
    #[must_use]
    pub fn in_tree(self, tree: &'a dyn Tree) -> Self {
        Self { tree: Some(tree), ..self }
    }

    /// Shows `visit` the node of every slot, a batch at a time, with the first one's slot.
    #[cfg(feature = "inspect")]
    #[inline]
    pub(crate) fn for_each_batch(&self, mut visit: impl FnMut(usize, &[TreeNode])) {
        let Some(tree) = self.tree else { return };
        let mut nodes = [TreeNode::default(); NODE_BATCH];
        for first in (0..self.slots.len()).step_by(NODE_BATCH) {
            let nodes = &mut nodes[..NODE_BATCH.min(self.slots.len() - first)];
            tree.read(first, nodes);
            visit(first, nodes);
        }
    }
}

/// A checksum hashes this many nodes at a time, so another number would change it.
#[cfg(feature = "inspect")]
pub(crate) const NODE_BATCH: usize = 256;

/// The parents, order and kinds of a table's objects, where the collection itself keeps those, as a
/// registry does. An ECS has no need of it: its parents are a column like any other.
pub trait Tree {
    /// Fills `nodes` with those of the slots from `first` on.
    fn read(&self, first: usize, nodes: &mut [TreeNode]);

    /// The type of the objects that have this [`kind`](TreeNode::kind).
    fn shape(&self, kind: u32) -> &'static Shape;
}

/// Where an object is in a [`Tree`]. A slot with no object has the default.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TreeNode {
    /// Its parent's slot, or zero.
    pub parent: u32,
    /// Its next sibling's slot, or zero.
    pub next: u32,
    /// Its row in the column of its kind.
    pub row: u32,
    /// That column's number in [`Owners::OfKind`], which is not zero and may differ from run to run.
    pub kind: u32,
    /// Whether it was taken out of tracking, with its descendants.
    pub is_untracked: bool,
    /// Whether it or an ancestor was, so that none of its values is saved.
    pub is_exempt: bool,
}

/// What a column's values are to their objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// The objects themselves. If a table has such columns, each object is in exactly one of them.
    Kind,
    /// Parts, of which an object may have any number.
    Component,
}

/// Whose the rows of a column are.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Owners<'a> {
    /// Every object has the row with the number of its slot.
    All,
    /// A `Store<u32>` has lent each row's slot. A row with no object has zero.
    Listed(Rows<'a>),
    /// The [nodes](TreeNode) of this kind say which rows they have.
    OfKind(u32),
}

/// The saved values of one type. It is named after the type.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "inspect"), expect(dead_code))]
pub struct Column<'a> {
    pub(crate) role: Role,
    pub(crate) owners: Owners<'a>,
    pub(crate) rows: Rows<'a>,
}

impl<'a> Column<'a> {
    /// The values in `rows`, which belong to `owners`.
    pub fn new(role: Role, owners: Owners<'a>, rows: Rows<'a>) -> Self {
        Self { role, owners, rows }
    }
}

/// Saved values, as [`Lock::lend`](crate::engine::Lock::lend) gives them out.
///
/// A row with no tracked object has a record of zeros and an empty tail. Any number of those may
/// follow the last.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub(crate) shape: &'static Shape,
    /// One after another.
    pub(crate) records: &'a [u8],
    /// One for each row, unless the type is plain.
    pub(crate) extras: &'a [Extra],
}

#[cfg(feature = "inspect")]
impl<'a> Rows<'a> {
    /// The slots of [`Owners::Listed`], up to the last row that has an object.
    pub(crate) fn as_slots(&self) -> &'a [Word] {
        let slots = self.records.as_chunks().0;
        &slots[..slots.iter().rposition(|&slot| slot != [0; 4]).map_or(0, |last| last + 1)]
    }
}

/// Stands for a row's kept values, which only a typed store can hold.
///
/// It cannot be copied, so each has one owner. Whoever is done with one puts it in a list of
/// *released* ones, and the typed store then drops the values.
#[derive(Debug)]
pub struct KeptIndex(pub NonZeroU32);

/// What a row has beyond its record.
#[derive(Debug, Default)]
pub struct Extra {
    pub tail: Vec<u8>,
    pub kept: Option<KeptIndex>,
    /// Tells apart kept values, which cannot be compared: see `store/raw.rs`.
    pub version: u32,
    /// The memory of the kept values.
    pub kept_bytes: u32,
}

impl core::fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Rows").field("of", &(self.shape.name)()).finish_non_exhaustive()
    }
}

/// A tool that reads a table where it lies.
pub trait TableReader {
    /// Takes the objects, once and first.
    fn objects(&mut self, objects: Objects<'_>);

    /// Takes a column of those `objects`. The columns may come in any order, except that a tree's
    /// [transforms](crate::Transform) are first.
    ///
    /// Lend a component even if no object has it, so that a load can tell it from a new type.
    fn column(&mut self, objects: Objects<'_>, column: Column<'_>);
}
