//! What is saved of the target of a shared pointer.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::Any;

use super::Pointer;
use crate::RestoreError;
use crate::model::arena::{Mode, Writer};
use crate::model::cloning::Clones;
use crate::model::error::Refusal;
use crate::model::graph::{Graph, Target, VisitPointers, dismantle, read_id};
use crate::model::lock::Lock;
use crate::model::shape::{Form, Shape};
use crate::value::interior::SharedCodec;
use crate::value::whole;

/// It has two locks, since a target that points to itself is asked for while it is being restored.
pub struct SavedTarget<P: Pointer, C> {
    life: Lock<Life<P>>,
    contents: Lock<Contents<C>>,
    /// An [`Owned`] can have no bounds, and so cannot name this itself.
    dismantle: fn(Arc<Self>),
}

struct Life<P: Pointer> {
    id: u64,
    weak: P::Weak,
    /// Present while the target is alive and has any holds.
    strong: Option<P>,
    holds: u32,
    /// Whether its owner is in no target and no graph, and so restores all the targets that it leads to.
    is_on_its_own: bool,
}

#[derive(Default)]
struct Contents<C> {
    codec: C,
    bytes: Vec<u8>,
    /// Whether the bytes are from a file, so that the codec is blank.
    is_loaded: bool,
}

impl<P: Pointer> Life<P> {
    fn new(id: u64, pointer: Option<&P>) -> Self {
        let weak = pointer.map(P::downgrade).unwrap_or_default();
        Self { id, weak, strong: pointer.cloned(), holds: 1, is_on_its_own: false }
    }
}

impl<P: Pointer, C: SharedCodec<P::Target> + 'static> SavedTarget<P, C> {
    pub fn new(id: u64, pointer: Option<&P>) -> Self {
        Self {
            life: Lock::new(Life::new(id, pointer)),
            contents: Lock::default(),
            dismantle: |this| dismantle(this),
        }
    }

    pub fn is_on_its_own(&self) -> bool {
        self.life.lock().is_on_its_own
    }

    fn move_to(&self, pointer: P) {
        let mut life = self.life.lock();
        life.weak = pointer.downgrade();
        life.strong = Some(pointer);
    }

    fn pointer(&self) -> Option<P> {
        self.life.lock().strong.clone()
    }
}

impl<P: Pointer, C: SharedCodec<P::Target> + 'static> Target for SavedTarget<P, C> {
    fn id(&self) -> u64 {
        self.life.lock().id
    }

    fn live_id(&self) -> Option<u64> {
        self.life.lock().strong.as_ref().map(P::id)
    }

    fn shape(&self) -> &'static Shape {
        C::shape()
    }

    fn pointers(&self, visit: &mut VisitPointers<'_>) {
        if !C::FIXED {
            self.contents.lock().codec.pointers(visit);
        }
    }

    fn leads_to(&self, visit: &mut dyn FnMut(u64)) {
        if C::FIXED {
            return;
        }
        let Contents { codec, bytes, is_loaded } = &*self.contents.lock();
        codec.pointers(&mut |pointer| pointer.leads_to().map_or((), &mut *visit));
        if *is_loaded {
            C::shape().for_each_pointer(bytes, |shape, record| {
                if let Form::Pointer(Some(_)) = shape.form {
                    visit(read_id(record));
                }
            });
        }
    }

    fn with_bytes(&self, work: &mut dyn FnMut(&mut Vec<u8>)) {
        work(&mut self.contents.lock().bytes);
    }

    fn save(&self, out: &mut Writer) {
        let pointer = whole(self.pointer());
        let Contents { codec, bytes, .. } = &mut *self.contents.lock();
        out.aside::<P::Target, C>(codec, &pointer, bytes);
        // A history moves the bytes elsewhere, and counts them there.
        let stays = if out.clones == Clones::Never { 0 } else { bytes.capacity() };
        out.add_kept(size_of::<Self>() + size_of::<P::Target>() + stays);
    }

    fn load(&self, bytes: Vec<u8>) {
        *self.contents.lock() = Contents { codec: C::default(), bytes, is_loaded: true };
    }

    fn hold(&self) {
        let mut life = self.life.lock();
        life.holds += 1;
        if life.strong.is_none() {
            life.strong = P::upgrade(&life.weak);
        }
    }

    fn release(&self) {
        let mut life = self.life.lock();
        life.holds -= 1;
        let is_last = life.holds == 0;
        let released = life.strong.take_if(|_| is_last);
        // The target's `Drop` runs with no lock held.
        drop(life);
        drop(released);
    }

    fn adopt(&self, may_die: bool) {
        self.life.lock().is_on_its_own = false;
        if may_die {
            self.release();
        }
    }

    fn draft(&self, graph: &Graph) {
        if self.live_id().is_some() {
            return;
        }
        let mode = Mode { graph: Some(graph), is_draft: true, ..Mode::PLAIN };
        let Contents { codec, bytes, .. } = &*self.contents.lock();
        self.move_to(P::from(whole(mode.read(bytes).rebuild(codec))));
    }

    fn inherit(&self, other: &dyn Target) {
        let mut pointer = None;
        other.lend(&mut pointer);
        if let Some(pointer) = pointer {
            self.move_to(pointer);
        }
    }

    fn lend(&self, pointer: &mut dyn Any) {
        if let Some(pointer) = pointer.downcast_mut() {
            *pointer = self.pointer();
        }
    }

    fn check(&self) -> Result<(), RestoreError> {
        self.contents.lock().codec.check(self.pointer().as_deref())
    }

    fn check_file(&self, mode: &Mode<'_>) -> Result<(), Refusal> {
        let Some(pointer) = self.pointer() else { return Ok(()) };
        mode.read(&self.contents.lock().bytes).check_file::<P::Target, C>(&pointer)
    }

    fn restore(&self, mode: &Mode<'_>) {
        let pointer = whole(self.pointer());
        let Contents { codec, bytes, is_loaded } = &*self.contents.lock();
        // A load leaves alone the target of a field that the file lacks.
        if mode.graph.is_none() || *is_loaded {
            let tail = &mut mode.read(bytes);
            codec.restore_shared(&pointer, tail.take(C::SIZE), tail);
        }
    }
}

/// A pointer's own target, if it has one. Dropping it does not recurse through the targets that that owns.
pub struct Owned<P: Pointer, C>(Option<Arc<SavedTarget<P, C>>>);

impl<P: Pointer, C> Default for Owned<P, C> {
    fn default() -> Self {
        Self(None)
    }
}

impl<P: Pointer, C: SharedCodec<P::Target> + 'static> Owned<P, C> {
    pub fn get(&self) -> Option<&Arc<SavedTarget<P, C>>> {
        self.0.as_ref()
    }

    pub fn take(&mut self) -> Option<Arc<SavedTarget<P, C>>> {
        self.0.take()
    }

    /// Makes it the target of `pointer`, which has yet to be saved, reusing its memory.
    pub fn point_at(&mut self, pointer: &P, is_on_its_own: bool) -> &SavedTarget<P, C> {
        let target = self.0.get_or_insert_with(|| Arc::new(SavedTarget::new(0, None)));
        let life = Life { is_on_its_own, ..Life::new(pointer.id(), Some(pointer)) };
        let former = core::mem::replace(&mut *target.life.lock(), life);
        drop(former);
        target
    }
}

impl<P: Pointer, C> Drop for Owned<P, C> {
    fn drop(&mut self) {
        if let Some(target) = self.0.take() {
            (target.dismantle)(target);
        }
    }
}
