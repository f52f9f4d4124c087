//! Shared pointers, and the *targets* that they point to.
//!
//! A pointer's record is the id of its target, and it has no tail. The first pointer that a save meets to each
//! target owns a [`Target`], which has that target's bytes and codec. Those codecs may have pointers of their own:
//!
//! ```text
//! here: Rc --owns--> Target hall      doors: [Rc --owns--> Target vault,  Rc to the vault again]
//!                                                            back: Weak to the hall
//! ```
//!
//! The owners form a tree, which may be a hundred thousand deep. So nothing follows it by recursion:
//! [`Codec::pointers`](super::codec::Codec::pointers) lists one codec's pointers, and [`walk`] has the queue.
//!
//! A `Target` starts with a *hold* on what it saved, which keeps that alive, and is restored by the outermost
//! pointer. That is all there is to it in an engine's own store. But a `Weak` would see the hold. So a snapshot or
//! a history gathers the targets of the whole state in a [`Graph`], and lets go of each that it could build again.
//! A restore then has three steps before any other value is touched:
//!
//! 1. Each target that the game has dropped gets a *draft*: a new allocation, with a value that leaves out the
//!    lists, maps and options of pointers. That is what lets a cycle be built.
//! 2. Every saved pointer is pointed at the drafts.
//! 3. Every target is restored in place.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::mem::take;

use hashbrown::{HashMap, HashSet};

use super::arena::{Mode, Writer};
use super::error::{Refusal, RestoreError};
use super::layout::Layout;
use super::lock::Lock;
use super::per_shape::{PerShape, address};
use super::shape::{Form, Shape, ShapeRef, Variant};

/// The id in the record of a `Weak` that does not upgrade.
///
/// In memory, any other id is an address with the top bit set. The tools replace those with numbers that every
/// run agrees on. Each reads as an [`AnyId`](crate::AnyId) would, with no generation of zero.
pub const DEAD: u64 = numbered(0);

/// In a file, the id of a `Weak` whose target is alive, but has no saved strong pointer.
pub const OUTSIDE: u64 = numbered(u32::MAX);

pub const fn numbered(number: u32) -> u64 {
    1 << 32 | number as u64
}

#[inline]
pub fn id_of<T: ?Sized>(target: *const T) -> u64 {
    1 << 63 | target.addr() as u64
}

#[inline]
pub fn read_id(record: &[u8]) -> u64 {
    u64::from_le_bytes(bytemuck::pod_read_unaligned(record))
}

/// An `Rc`, an `Arc` or a `Weak` that a codec has saved. Only the library's codecs have one.
pub trait SavedPointer {
    #[doc(hidden)]
    fn target(&self) -> Option<Arc<dyn Target>> {
        None
    }

    /// Gives up the target, for the caller to take apart.
    #[doc(hidden)]
    fn take_target(&self) -> Option<Arc<dyn Target>> {
        None
    }

    /// Points it at whatever `graph` now has under its id.
    #[doc(hidden)]
    fn follow(&self, _graph: &Graph) {}

    /// The id of its target, if it is strong.
    #[doc(hidden)]
    fn leads_to(&self) -> Option<u64> {
        None
    }

    /// The id of a target that it could not follow, and that must therefore stay alive.
    #[doc(hidden)]
    fn pins(&self) -> Option<u64> {
        None
    }
}

/// Gets each pointer of a codec.
pub type VisitPointers<'a> = dyn FnMut(&dyn SavedPointer) + 'a;

/// What is saved of one target, whatever its type.
pub trait Target {
    /// Its id in the saved records.
    fn id(&self) -> u64;
    /// The id that a save would give it now, while it is held.
    fn live_id(&self) -> Option<u64>;
    fn shape(&self) -> &'static Shape;
    fn pointers(&self, visit: &mut VisitPointers<'_>);
    /// Passes on the id in each of its strong pointers.
    fn leads_to(&self, visit: &mut dyn FnMut(u64));
    fn with_bytes(&self, work: &mut dyn FnMut(&mut Vec<u8>));
    /// Overwrites its bytes and its codec with the present value. `out` is left as long as it was.
    fn save(&self, out: &mut Writer);
    /// Gives it the `bytes` of a file, and a blank codec.
    fn load(&self, bytes: Vec<u8>);
    /// Adds a hold, which keeps the target alive if it still is.
    fn hold(&self);
    fn release(&self);
    /// Leaves it to a graph to restore, and ends its first hold if `may_die`.
    fn adopt(&self, may_die: bool);
    /// Takes the place of the live target of `other`, if that is of its type. It must be held.
    fn inherit(&self, other: &dyn Target);
    /// Makes it a draft, unless it is alive. It must be held.
    fn draft(&self, graph: &Graph);
    /// If it is alive, and `pointer` is an `Option` of its type of pointer, fills that in.
    fn lend(&self, pointer: &mut dyn Any);
    fn check(&self) -> Result<(), RestoreError>;
    fn check_file(&self, mode: &Mode<'_>) -> Result<(), Refusal>;
    fn restore(&self, mode: &Mode<'_>);
}

/// What a strong pointer's shape says of its target.
#[derive(Clone, Copy, Debug)]
pub struct Pointee {
    pub(crate) shape: ShapeRef,
    /// A target of that type with this id, which has one hold and is not alive.
    #[cfg_attr(not(feature = "file"), expect(dead_code))]
    pub(crate) blank: fn(u64) -> Arc<dyn Target>,
}

/// Adds to `targets` all those that they own, at any depth, each after its owner. `prepare` gets each before its
/// pointers are looked at, and `visit` gets those.
pub fn walk(
    targets: &mut Vec<Arc<dyn Target>>,
    mut prepare: impl FnMut(&dyn Target),
    visit: &mut VisitPointers<'_>,
) {
    let mut next = 0;
    while let Some(target) = targets.get(next).cloned() {
        prepare(&*target);
        target.pointers(&mut |pointer| {
            visit(pointer);
            targets.extend(pointer.target());
        });
        next += 1;
    }
}

/// Drops `target` and those that it owns, one at a time.
pub fn dismantle(target: Arc<dyn Target>) {
    let mut waiting = Vec::new();
    let mut next = Some(target);
    while let Some(target) = next {
        target.pointers(&mut |pointer| waiting.extend(pointer.take_target()));
        next = waiting.pop();
    }
}

#[cold]
pub fn skipped() -> ! {
    panic!(
        "a hand-written `Codec` saves an `Rc`, an `Arc` or a `Weak`, so it must pass on `Codec::pointers`"
    )
}

/// Passes on the pointers of a saved state that are in no target.
pub type Roots<'a> = dyn Fn(&mut VisitPointers<'_>) + 'a;

/// The targets of a whole saved state, each of which it holds.
///
/// The root and each column are saved apart, so several may have a copy of one target. The first counts.
#[derive(Default)]
pub struct Graph {
    /// Each after its owner.
    targets: Vec<Arc<dyn Target>>,
    /// For each, whether it is the first with its id. Only those are held.
    is_first: Vec<bool>,
    places: HashMap<u64, usize>,
    order: Lock<Order>,
    /// Whether the targets' bytes are only on loan, and go when it does.
    pub frees_bytes: bool,
}

/// The memory of a [`Graph`], kept for the next one. Unlike that, it can cross threads.
#[derive(Debug, Default)]
pub struct SpareGraph {
    targets: SpareTargets,
    is_first: Vec<bool>,
    places: HashMap<u64, usize>,
    order: Order,
}

/// The state of a depth-first search.
#[derive(Debug, Default)]
struct Order {
    is_met: Vec<bool>,
    /// Places, and whether what each leads to is above it already.
    stack: Vec<(usize, bool)>,
}

/// An empty list whose items have the size of a target's `Arc`.
pub type SpareTargets = Vec<[usize; 2]>;

/// Empties `list`. Collecting into items of the same size keeps its memory.
pub fn recycle<A, B>(list: Vec<A>) -> Vec<B> {
    list.into_iter().filter_map(|_| None).collect()
}

impl Graph {
    /// Takes over the targets of a state that has just been saved with that many `pointers`.
    pub fn adopt(roots: &Roots<'_>, pointers: usize, spare: SpareGraph) -> Self {
        let mut pinned = HashSet::new();
        let mut visited = 0;
        let graph = Self::gather(roots, spare, &mut |pointer| {
            visited += 1;
            if let Some(id) = pointer.pins() {
                pinned.insert(id);
            }
        });
        if visited != pointers {
            skipped();
        }
        // Most targets are of the type before them.
        let mut last = (0, false);
        for (target, is_first) in graph.targets.iter().zip(&graph.is_first) {
            if last.0 != address(target.shape()) {
                last = (address(target.shape()), can_be_built(target.shape()));
            }
            if !is_first {
                target.with_bytes(&mut Vec::clear);
            }
            target.adopt(last.1 && (pinned.is_empty() || !pinned.contains(&target.id())));
        }
        graph
    }

    /// The targets of a state that was saved earlier.
    pub fn of(roots: &Roots<'_>, spare: SpareGraph) -> Self {
        Self::gather(roots, spare, &mut |_| {})
    }

    fn gather(roots: &Roots<'_>, spare: SpareGraph, visit: &mut VisitPointers<'_>) -> Self {
        let SpareGraph { targets, is_first, places, order } = spare;
        let mut graph = Self {
            targets: recycle(targets),
            is_first,
            places,
            order: Lock::new(order),
            frees_bytes: false,
        };
        roots(&mut |pointer| {
            visit(pointer);
            graph.targets.extend(pointer.target());
        });
        walk(&mut graph.targets, |_| {}, visit);
        graph.hold_new();
        graph
    }

    fn hold_new(&mut self) {
        for (place, target) in self.targets.iter().enumerate().skip(self.is_first.len()) {
            if *self.is_first.push_mut(self.places.try_insert(target.id(), place).is_ok()) {
                target.hold();
            }
        }
    }

    /// Owners go first, so that the end of a long chain is not dropped from inside its start.
    fn release_all(&mut self) {
        for (target, is_first) in self.targets.drain(..).zip(self.is_first.drain(..)) {
            if self.frees_bytes {
                target.with_bytes(&mut |bytes| *bytes = Vec::new());
            }
            if is_first {
                target.release();
            }
        }
    }

    /// Lets go of the targets.
    pub fn into_spare(mut self) -> SpareGraph {
        self.release_all();
        self.places.clear();
        let Self { targets, is_first, places, order, .. } = &mut self;
        SpareGraph {
            targets: recycle(take(targets)),
            is_first: take(is_first),
            places: take(places),
            order: take(order.get_mut()),
        }
    }

    /// Holds `target`, unless it has one with that id.
    #[cfg(feature = "file")]
    pub fn add(&mut self, target: Arc<dyn Target>) {
        if self.get(target.id()).is_none() {
            self.targets.push(target);
            self.hold_new();
        }
    }

    pub fn get(&self, id: u64) -> Option<&Arc<dyn Target>> {
        self.targets.get(*self.places.get(&id)?)
    }

    /// The targets that count, each after its owner.
    fn firsts(&self) -> impl Iterator<Item = &dyn Target> {
        self.targets
            .iter()
            .zip(&self.is_first)
            .filter(|(_, is_first)| **is_first)
            .map(|(target, _)| &**target)
    }

    /// The targets in the order of their ids, which a target keeps from one frame to the next.
    pub fn by_id(&self) -> Vec<&dyn Target> {
        let mut targets: Vec<_> = self.firsts().collect();
        targets.sort_by_cached_key(|target| target.id());
        targets
    }

    /// The pointer to the target with `id`, if that is alive and a `P`.
    pub fn pointer<P: 'static>(&self, id: u64) -> Option<P> {
        let mut pointer = None;
        self.get(id)?.lend(&mut pointer);
        pointer
    }

    /// Finds out whether each target can be restored.
    pub fn check(&self) -> Result<(), RestoreError> {
        self.firsts().try_for_each(|target| target.check())
    }

    /// Drafts the targets that are not alive, and has the saved pointers follow them. The game sees nothing of it.
    pub fn revive(&self, roots: &Roots<'_>) {
        if self.has_moved() {
            self.firsts().for_each(|target| target.draft(self));
            let follow = &mut |pointer: &dyn SavedPointer| pointer.follow(self);
            roots(follow);
            self.firsts().for_each(|target| target.pointers(follow));
        }
    }

    /// Whether any target is no longer where it was saved.
    pub fn has_moved(&self) -> bool {
        self.firsts().any(|target| target.live_id() != Some(target.id()))
    }

    /// Restores each target after those that it points to, at which its hooks and its sorted containers may look.
    pub fn restore(&self, mode: &Mode<'_>) {
        let Order { is_met, stack } = &mut *self.order.lock();
        is_met.clear();
        is_met.extend(self.is_first.iter().map(|is_first| !is_first));
        stack.clear();
        stack.extend((0..self.targets.len()).rev().map(|place| (place, false)));
        while let Some((place, is_ready)) = stack.pop() {
            if is_ready {
                self.targets[place].restore(mode);
            } else if !core::mem::replace(&mut is_met[place], true) {
                stack.push((place, true));
                self.targets[place].leads_to(&mut |id| {
                    stack.extend(self.places.get(&id).map(|&next| (next, false)))
                });
            }
        }
    }

    /// Gives each target that is not alive the one that an `earlier` restore built for its id. Rewinding frame
    /// by frame then builds each once, and leaves no cycle behind at each step.
    pub fn inherit(&self, earlier: impl FnOnce() -> Self) {
        if self.firsts().all(|target| target.live_id().is_some()) {
            return;
        }
        let earlier = earlier();
        let in_use: HashSet<_> = self.firsts().filter_map(Target::live_id).collect();
        for target in self.firsts().filter(|target| target.live_id().is_none()) {
            let is_free =
                |other: &&Arc<dyn Target>| other.live_id().is_some_and(|id| !in_use.contains(&id));
            if let Some(other) = earlier.get(target.id()).filter(is_free) {
                target.inherit(&**other);
            }
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.release_all();
    }
}

/// The level's own targets that are to take the values of a file's.
#[derive(Default)]
pub struct Claims {
    /// By their ids in the file.
    targets: RefCell<HashMap<u64, Arc<dyn Target>>>,
    live_ids: RefCell<HashSet<u64>>,
}

impl Claims {
    /// Pairs the two, unless either is in a pair already.
    pub fn add(&self, id: u64, live_id: u64, target: impl FnOnce() -> Arc<dyn Target>) {
        if self.get(id).is_none() && self.live_ids.borrow_mut().insert(live_id) {
            self.targets.borrow_mut().insert(id, target());
        }
    }

    /// Whether the live target with this id is going to be loaded.
    pub fn has_live(&self, live_id: u64) -> bool {
        self.live_ids.borrow().contains(&live_id)
    }

    pub fn get(&self, id: u64) -> Option<Arc<dyn Target>> {
        self.targets.borrow().get(&id).cloned()
    }
}

/// Whether a value of this type can have an `Rc` or an `Arc` in it.
pub fn has_strong_pointers(shape: &'static Shape) -> bool {
    static ANSWERS: PerShape<bool> = PerShape::new();
    *ANSWERS.get(shape, || shape.has_form(|form| matches!(form, Form::Pointer(Some(_)))))
}

/// Whether a target of this type can be drafted: it is whole, and a draft of it needs no other of its type.
pub fn can_be_built(target: &'static Shape) -> bool {
    static ANSWERS: PerShape<bool> = PerShape::new();
    *ANSWERS.get(target, || {
        target.is_whole() && Layout::of(target).is_complete && !needs_itself(target)
    })
}

fn needs_itself(target: &'static Shape) -> bool {
    let is_empty = |body: &Variant| body.fields.is_empty() && body.reset.is_empty();
    let mut seen = HashSet::new();
    // The state of a `Convert` is built in full, since the game's code is going to see it.
    let mut pending = alloc::vec![(target, false)];
    while let Some((shape, is_in_full)) = pending.pop() {
        match shape.form {
            Form::Pointer(Some(pointee)) if (pointee.shape)().is_same_type(target) => {
                return true;
            }
            Form::List(_) | Form::Map { .. } if !is_in_full => {}
            // A cosmetic field is in no variant's list, so with one of those no variant is known to be empty.
            Form::Enum(variants)
                if !is_in_full && !shape.care.kept && variants.iter().any(is_empty) => {}
            form if seen.insert((address(shape), is_in_full)) => {
                let is_in_full =
                    shape.is_converted || (is_in_full && !matches!(form, Form::Pointer(_)));
                shape.for_each_part(|part| pending.push((part(), is_in_full)));
            }
            _ => {}
        }
    }
    false
}
