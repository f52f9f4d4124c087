//! `Rc` and `Arc` around a cell or a lock, and `Weak`. [`graph`] explains how their targets are saved.

mod target;
mod weak;

use alloc::rc::Rc;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Deref;

use self::target::{Owned, SavedTarget};
pub use self::weak::{AnyWeak, Pinning};
use super::interior::{Guarded, Interior, SharedCodec};
use super::{Codec, Flat, VisitPointers};
use crate::model::arena::{Reader, Writer};
use crate::model::error::Refusal;
use crate::model::graph::{self, Graph, Pointee, SavedPointer, SpareGraph, Target, id_of, read_id};
use crate::model::likeness::Likeness;
use crate::model::lock::Lock;
use crate::model::shape::{Care, Form, Shape};
use crate::{Checkpoint, RestoreError};

/// An `Rc` or an `Arc`.
pub trait Pointer: Clone + Deref<Target: Sized> + From<Self::Target> + 'static {
    type Weak: AnyWeak + Default;

    fn downgrade(&self) -> Self::Weak;
    fn upgrade(weak: &Self::Weak) -> Option<Self>;

    fn id(&self) -> u64 {
        id_of::<Self::Target>(&**self)
    }
}

/// Marks a pointer to a cell or a lock, alone or in a common container.
pub trait SharedCell {}

impl<P: SharedCell> SharedCell for Option<P> {}
impl<P: SharedCell> SharedCell for Vec<P> {}
impl<P: SharedCell> SharedCell for alloc::collections::VecDeque<P> {}
impl<P: SharedCell, const N: usize> SharedCell for [P; N] {}

/// Copying a reference to a lock would not rewind the lock, even where an alias hides it.
impl<T: Interior> super::Known for &T {}

macro_rules! pointers {
    ($($module:ident::$pointer:ident)*) => {$(
        impl<T: 'static> Pointer for $pointer<T> {
            type Weak = alloc::$module::Weak<T>;

            fn downgrade(&self) -> Self::Weak {
                Self::downgrade(self)
            }

            fn upgrade(weak: &Self::Weak) -> Option<Self> {
                weak.upgrade()
            }
        }

        impl<T: ?Sized> AnyWeak for alloc::$module::Weak<T> {
            fn id(&self) -> u64 {
                if self.strong_count() > 0 { id_of(self.as_ptr()) } else { graph::DEAD }
            }
        }

        impl<T: Interior> SharedCell for $pointer<T> {}
        impl<T: Interior> super::Known for $pointer<T> {}
        impl<T: Interior> super::Container<(T,)> for $pointer<T> {}
        impl<T, C: Flat> super::Accepts<(C,)> for $pointer<T> {}

        impl<T: 'static, C> super::Contains<(C,)> for $pointer<T> {
            type Codec = Shared<Self, C>;
        }

        impl<T: Interior<Inner: Checkpoint<Codec: Flat>> + 'static> Checkpoint for $pointer<T> {
            type Codec = Shared<Self, Guarded<<T::Inner as Checkpoint>::Codec>>;
        }

        leaf! { [T: 'static] alloc::$module::Weak<T> => weak::Weakly<$pointer<T>>; }
    )*};
}

pointers!(rc::Rc sync::Arc);

/// Every pointer is saved by every save, and is no change in itself: its record shows where it points.
const CARE: Care = Care::KEPT.and(Care::UNSEEN);

/// Saves the pointer `P`. If it is the first to its target, it saves that too, with the codec `C`.
pub struct Shared<P: Pointer, C> {
    /// Zero in a blank codec.
    id: u64,
    link: Lock<Link<P, C>>,
}

struct Link<P: Pointer, C> {
    weak: P::Weak,
    target: Owned<P, C>,
}

self_contained!([P: Pointer, C] Shared<P, C>);
has_bytes!([P: Pointer, C] Shared<P, C>: C);

impl<P: Pointer, C> Default for Shared<P, C> {
    fn default() -> Self {
        Self { id: 0, link: Lock::new(Link { weak: P::Weak::default(), target: Owned::default() }) }
    }
}

impl<P: Pointer, C> fmt::Debug for Shared<P, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared").field("id", &self.id).finish_non_exhaustive()
    }
}

impl<P: Pointer, C: SharedCodec<P::Target> + 'static> SavedPointer for Shared<P, C> {
    fn target(&self) -> Option<Arc<dyn Target>> {
        Some(self.link.lock().target.get()?.clone())
    }

    fn take_target(&self) -> Option<Arc<dyn Target>> {
        Some(self.link.lock().target.take()?)
    }

    fn leads_to(&self) -> Option<u64> {
        Some(self.id)
    }

    fn follow(&self, graph: &Graph) {
        if let Some(pointer) = graph.pointer::<P>(self.id) {
            self.link.lock().weak = pointer.downgrade();
        }
    }
}

impl<P: Pointer, C: SharedCodec<P::Target> + 'static> Shared<P, C> {
    /// The targets that it looks after, unless a graph has taken them over.
    fn own_targets(&self) -> Option<Graph> {
        let is_on_its_own = self.link.lock().target.get()?.is_on_its_own();
        is_on_its_own.then(|| Graph::of(&|visit| visit(self), SpareGraph::default()))
    }

    /// Saves `first`, and the targets that it leads to.
    fn save_targets(first: &dyn Target, out: &mut Writer) {
        let written = out.pointers;
        let mut visited = 0;
        let mut targets = graph::recycle(core::mem::take(&mut out.waiting_targets));
        first.save(out);
        first.pointers(&mut |pointer| {
            visited += 1;
            targets.extend(pointer.target());
        });
        graph::walk(&mut targets, |target| target.save(out), &mut |_| visited += 1);
        out.waiting_targets = graph::recycle(targets);
        if out.pointers.wrapping_sub(written) != visited {
            graph::skipped();
        }
    }
}

impl<P: Pointer, C: SharedCodec<P::Target> + 'static> Codec<P> for Shared<P, C> {
    const SIZE: usize = 8;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    fn pack(pointer: &P, record: &mut [u8]) {
        record.copy_from_slice(&pointer.id().to_le_bytes());
    }

    fn save(&mut self, pointer: &P, out: &mut Writer) {
        out.keep::<P>();
        out.pointers = out.pointers.wrapping_add(1);
        self.id = pointer.id();
        let link = self.link.get_mut();
        link.weak = pointer.downgrade();
        if !out.first_visit(self.id) {
            link.target = Owned::default();
            return;
        }
        let target = link.target.point_at(pointer, !out.is_in_target);
        if !out.is_in_target {
            Self::save_targets(target, out);
        }
    }

    fn check(&self, _: Option<&P>) -> Result<(), RestoreError> {
        self.own_targets().map_or(Ok(()), |graph| graph.check())
    }

    fn check_file(pointer: &P, record: &[u8], tail: &mut Reader<'_>) -> Result<(), Refusal> {
        if let Some(claims) = tail.mode.claims {
            let id = read_id(record);
            claims.add(id, pointer.id(), || Arc::new(SavedTarget::<P, C>::new(id, Some(pointer))));
        }
        Ok(())
    }

    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<P> {
        if let Some(graph) = tail.mode.graph {
            let id = read_id(record);
            return graph.pointer(id).or_else(|| {
                graph.get(id)?.draft(graph);
                graph.pointer(id)
            });
        }
        if let Some(graph) = self.own_targets() {
            graph.restore(tail.mode);
        }
        P::upgrade(&self.link.lock().weak)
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
        const {
            let pointee = Pointee {
                shape: C::shape,
                blank: |id| Arc::new(SavedTarget::<P, C>::new(id, None)),
            };
            &Shape::of::<P>(8, Form::Pointer(Some(pointee))).needing(CARE)
        }
    }
}
