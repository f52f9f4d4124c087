//! Giving a pool or registry a state that it never saved.
//!
//! Each step is an ordinary change: writes are noted, destroyed objects are claimed and events are
//! sent. So the snapshots and histories from before an install can still be restored after it.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::arena::{Reader, Writer};
use crate::codec::whole;
use crate::objects::column::Column;
use crate::objects::roster::Roster;
use crate::view::Columns;
use crate::{AnyId, Checkpoint, Transform};

/// What the game has said about a collection's objects. No snapshot saves it.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub keys: BTreeMap<AnyId, u64>,
    /// A description of the objects that the level was built with.
    pub origin: Option<Arc<[u8]>>,
}

/// Where an object goes. A pool looks only at the slot.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub slot: usize,
    pub kind: usize,
    /// A new object takes this row if it is free.
    pub row: usize,
}

/// An object's place in a registry.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub parent: usize,
    /// The sibling that it follows, or 0 if it is the first.
    pub after: usize,
    pub untracked: bool,
    pub transform: Option<Transform>,
}

/// The steps are [`clear_except`](Self::clear_except), [`Adopt::adopt`], and then for each object
/// [`fill`](Self::fill) and [`Tree::link`], parents first.
pub trait Install: Columns {
    fn roster(&mut self) -> &mut Roster;

    /// `None` for a pool.
    fn tree(&mut self) -> Option<&mut dyn Tree>;

    /// Appends the record and tail of the live object in `slot`.
    fn write(&mut self, slot: usize, out: &mut Writer);

    /// Destroys every object whose slot is not marked in `stays`, and sets the vacant slots'
    /// generations.
    fn clear_except(&mut self, stays: &[bool], generations: &[[u8; 4]]);

    /// Gives `count` objects, from `spot` on, the next `values`, and builds those that are not
    /// there. If they are `new`, they are announced as spawned.
    fn fill(&mut self, spot: Spot, count: usize, new: bool, values: Option<&mut Reader<'_>>);

    /// Notes that the install has run to its end.
    fn finish(&mut self);
}

/// What only a registry has.
pub trait Tree {
    /// Whether a `for_each` is running.
    fn is_busy(&self) -> bool;

    fn kind(&self, slot: usize) -> usize;

    /// The slot of each live object and of its parent, parents first.
    fn order(&self) -> Vec<(usize, usize)>;

    /// Makes the object a root, where it is in the world.
    fn uproot(&mut self, slot: usize);

    /// Puts the object under a parent whose own ancestors are in place.
    fn link(&mut self, slot: usize, link: Link, new: bool);
}

/// Takes in objects that the game has built.
pub trait Adopt<T> {
    /// The collection itself, and the kind of its `T`s.
    fn open(&mut self) -> (&mut dyn Install, usize);

    /// Puts `object` in a vacant slot, unannounced.
    fn adopt(&mut self, spot: Spot, object: T);
}

impl<T: Checkpoint> Column<T> {
    pub fn write(&self, row: usize, out: &mut Writer) {
        let entry = self.entries[row].as_ref().expect("the object is alive");
        out.value(&mut T::Codec::default(), &entry.object);
    }

    /// Gives the object in `row` the next of `values`. If asked to `compare`, returns its id if
    /// that changed it.
    #[inline(always)]
    pub fn fill(&mut self, row: usize, values: &mut Reader<'_>, compare: bool) -> Option<AnyId> {
        let changed = compare && self.differs(row, values.rest());
        self.store.get_mut().touch(row);
        let entry = self.entries[row].as_mut().expect("the object is alive");
        values.restore(&T::Codec::default(), &mut entry.object);
        changed.then_some(entry.id)
    }

    #[inline(always)]
    pub fn build(values: &mut Reader<'_>) -> T {
        whole(values.rebuild(&T::Codec::default()))
    }

    #[cold]
    fn differs(&self, row: usize, values: &[u8]) -> bool {
        let mut present = Writer::default();
        self.write(row, &mut present);
        !values.starts_with(present.bytes())
    }
}
