//! `Weak`, which is saved as where it points, and leaves its target to the strong pointers.

use core::fmt;

use super::{CARE, Pointer};
use crate::model::arena::{Reader, Writer};
use crate::model::graph::{Graph, OUTSIDE, SavedPointer, VisitPointers, read_id};
use crate::model::likeness::Likeness;
use crate::model::lock::Lock;
use crate::model::shape::{Form, Shape};
use crate::value::Codec;

/// Either sort of `Weak`.
pub trait AnyWeak: Clone {
    /// What its record has.
    fn id(&self) -> u64;
}

/// Saves the `Weak` of the pointer `P`.
pub struct Weakly<P: Pointer> {
    /// Zero in a blank codec.
    id: u64,
    weak: Lock<P::Weak>,
}

self_contained!([P: Pointer] Weakly<P>);
has_bytes!([P: Pointer] Weakly<P>);

impl<P: Pointer> Default for Weakly<P> {
    fn default() -> Self {
        Self { id: 0, weak: Lock::default() }
    }
}

impl<P: Pointer> fmt::Debug for Weakly<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Weakly").field("id", &self.id).finish_non_exhaustive()
    }
}

impl<P: Pointer> SavedPointer for Weakly<P> {
    fn follow(&self, graph: &Graph) {
        if let Some(pointer) = graph.pointer::<P>(self.id) {
            *self.weak.lock() = pointer.downgrade();
        }
    }
}

impl<P: Pointer<Weak = W>, W: AnyWeak + Default> Codec<W> for Weakly<P> {
    const SIZE: usize = 8;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    fn pack(weak: &W, record: &mut [u8]) {
        record.copy_from_slice(&weak.id().to_le_bytes());
    }

    fn save(&mut self, weak: &W, out: &mut Writer) {
        out.keep::<Self>();
        out.pointers = out.pointers.wrapping_add(1);
        self.id = weak.id();
        self.weak.get_mut().clone_from(weak);
    }

    /// A load leaves alone one that the file lacks, which has its own live id. So it does one that points outside
    /// the saved state, both in the file and now.
    fn restore(&self, weak: &mut W, record: &[u8], tail: &mut Reader<'_>) {
        let stays = tail.mode.claims.is_some_and(|claims| match read_id(record) {
            OUTSIDE => !claims.has_live(weak.id()),
            id => id == weak.id(),
        });
        if !stays {
            *weak = self.rebuild(record, tail).unwrap_or_default();
        }
    }

    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<W> {
        Some(match tail.mode.graph {
            Some(graph) => {
                graph.pointer(read_id(record)).as_ref().map(P::downgrade).unwrap_or_default()
            }
            None => self.weak.lock().clone(),
        })
    }

    fn pointers(&self, visit: &mut VisitPointers<'_>) {
        if self.id != 0 {
            visit(self);
        }
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.cosmetic |= self.id != 0 || earlier.id != 0;
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<W>(8, Form::Pointer(None)).needing(CARE) }
    }
}

/// Keeps a `Weak` to a trait object or a slice. None can be made to a rebuilt target, so its target is not let go.
#[derive(Debug)]
pub struct Pinning<W>(Option<W>);

self_contained!([W] Pinning<W>);
has_bytes!([W] Pinning<W>, never for W);

impl<W> Default for Pinning<W> {
    fn default() -> Self {
        Self(None)
    }
}

impl<W: AnyWeak> SavedPointer for Pinning<W> {
    fn pins(&self) -> Option<u64> {
        self.0.as_ref().map(W::id)
    }
}

impl<W: AnyWeak> Codec<W> for Pinning<W> {
    const SIZE: usize = 0;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    fn pack(_: &W, _: &mut [u8]) {}

    fn save(&mut self, weak: &W, out: &mut Writer) {
        out.keep::<W>();
        out.pointers = out.pointers.wrapping_add(1);
        self.0 = Some(weak.clone());
    }

    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<W> {
        self.0.clone()
    }

    fn pointers(&self, visit: &mut VisitPointers<'_>) {
        if self.0.is_some() {
            visit(self);
        }
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.differs |= self.pins() != earlier.pins();
        likeness.cosmetic |= self.0.is_some();
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<W>(0, Form::Kept(&[])).needing(CARE) }
    }
}
