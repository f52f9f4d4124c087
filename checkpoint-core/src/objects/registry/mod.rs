//! Objects of any type in one tree.

mod access;
mod each;
mod kind;
mod links;
#[cfg(feature = "file")]
mod loading;
mod place;
mod saving;
mod walk;

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::{Any, TypeId};
use core::fmt;

use hashbrown::HashMap;

use self::kind::Typed;
pub use self::kind::{Admits, AnyThread, OneThread, Threads};
use self::links::{Link, Links, TOP};
pub use self::place::{DeadParent, Place, TreeError};
use self::saving::Scratch;
pub use self::walk::Walk;
use crate::model::collection::Collection;
use crate::objects::by_slot::BySlot;
use crate::objects::events::Subscribers;
use crate::objects::occupants::Occupants;
use crate::{AnyId, Checkpoint, Event, Events, Id, Transform, Watch};

/// Objects of any type in one tree, each with a [`Transform`]. Its methods are on [`RegistryOf`].
///
/// Existence, links, sibling order and transforms are saved with no tags at all. Destruction is
/// deferred as in a [`Pool`](crate::Pool), and takes the whole subtree.
///
/// ```
/// use checkpoint_core::{Checkpoint, Registry, Snapshot};
///
/// #[derive(Checkpoint)]
/// struct Cart;
///
/// #[derive(Checkpoint)]
/// struct Coin { #[checkpoint] value: u32 }
///
/// let mut world = Registry::new();
/// let cart = world.spawn(Cart);
/// let coin = world.spawn_child(cart, Coin { value: 5 });
///
/// let flag = Snapshot::of(&world);
/// world.destroy(cart);
/// assert!(!world.contains(coin));
///
/// flag.restore(&mut world)?;
/// assert_eq!(world.parent(coin), Some(cart.into()));
/// assert_eq!(world[coin].value, 5);
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
pub type Registry = RegistryOf<OneThread>;

/// A [`Registry`] that is `Send` and `Sync`, and whose objects must be.
///
/// ```
/// let mut world = checkpoint_core::SyncRegistry::new();
/// let id = world.spawn(7u32);
/// assert_eq!(std::thread::spawn(move || world[id]).join().unwrap(), 7);
/// ```
pub type SyncRegistry = RegistryOf<AnyThread>;

/// The type behind [`Registry`] and [`SyncRegistry`].
pub struct RegistryOf<S: Threads> {
    occupants: Occupants,
    links: Links,
    transforms: BySlot<Transform>,
    /// One for each type that was ever spawned. None is ever removed, so saved indices stay good.
    kinds: Vec<S::Boxed>,
    kind_of: HashMap<TypeId, u32>,
    subscribers: Subscribers,
    /// How many `for_each` loops are running.
    loops_running: usize,
    /// Each running loop has a clone, by which it knows the registry.
    identity: Arc<()>,
    scratch: Scratch,
}

impl<S: Threads> RegistryOf<S> {
    /// An empty registry.
    ///
    /// ```
    /// let world = checkpoint_core::Registry::new();
    /// assert!(world.is_empty());
    /// assert_eq!(world.len(), 0);
    /// ```
    #[must_use]
    pub fn new() -> Self {
        let mut registry = Self {
            occupants: Occupants::default(),
            links: Links::default(),
            transforms: BySlot::default(),
            kinds: Vec::new(),
            kind_of: HashMap::default(),
            subscribers: Subscribers::default(),
            loops_running: 0,
            identity: Arc::default(),
            scratch: Scratch::default(),
        };
        registry.take_slot();
        registry
    }

    /// The number of live objects, of all types.
    pub fn len(&self) -> usize {
        self.occupants.len() - 1
    }

    /// Whether there is no live object.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the object is alive. See [`destroy`](Self::destroy).
    #[inline]
    pub fn contains(&self, id: impl Into<AnyId>) -> bool {
        self.slot(id).is_some()
    }

    /// Adds an object as the last root, at the origin. See [`Registry`] for an example.
    pub fn spawn<T: Checkpoint + 'static>(&mut self, object: T) -> Id<T>
    where
        S: Admits<T>,
    {
        self.insert(TOP, Transform::IDENTITY, object)
    }

    /// Adds an object as the last root, with a transform.
    ///
    /// ```
    /// # use checkpoint_core::{Registry, Transform};
    /// # let mut world = Registry::new();
    /// let cart = world.spawn_at(Transform::at([4.0, 0.0, 0.0]), "cart");
    /// let coin = world.spawn_child_at(cart, Transform::at([0.0, 1.0, 0.0]), "coin");
    /// assert_eq!(world.world_transform(coin).unwrap().position, [4.0, 1.0, 0.0]);
    /// ```
    pub fn spawn_at<T: Checkpoint + 'static>(&mut self, transform: Transform, object: T) -> Id<T>
    where
        S: Admits<T>,
    {
        self.insert(TOP, transform, object)
    }

    /// Adds an object as the last child of `parent`. See [`Registry`] for an example.
    ///
    /// # Panics
    ///
    /// If `parent` is dead. [`try_spawn_child`](Self::try_spawn_child) does not.
    #[track_caller]
    pub fn spawn_child<T: Checkpoint + 'static>(
        &mut self,
        parent: impl Into<AnyId>,
        object: T,
    ) -> Id<T>
    where
        S: Admits<T>,
    {
        self.spawn_child_at(parent, Transform::IDENTITY, object)
    }

    /// Adds a child with a transform. See [`spawn_at`](Self::spawn_at).
    ///
    /// # Panics
    ///
    /// If `parent` is dead. [`try_spawn_child`](Self::try_spawn_child) does not.
    #[track_caller]
    pub fn spawn_child_at<T: Checkpoint + 'static>(
        &mut self,
        parent: impl Into<AnyId>,
        transform: Transform,
        object: T,
    ) -> Id<T>
    where
        S: Admits<T>,
    {
        match self.try_spawn_child(parent, object) {
            Ok(id) => {
                *self.transforms.edit(id.any.index()) = transform;
                id
            }
            Err(error) => panic!("{error}"),
        }
    }

    /// Adds an object as the last child of `parent`.
    ///
    /// # Errors
    ///
    /// If `parent` is dead. The error gives the object back.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let cart = world.spawn("cart");
    /// world.destroy(cart);
    /// assert_eq!(world.try_spawn_child(cart, "coin").unwrap_err().object, "coin");
    /// ```
    pub fn try_spawn_child<T: Checkpoint + 'static>(
        &mut self,
        parent: impl Into<AnyId>,
        object: T,
    ) -> Result<Id<T>, DeadParent<T>>
    where
        S: Admits<T>,
    {
        let parent = parent.into();
        match self.slot(parent) {
            Some(slot) => Ok(self.insert(slot, Transform::IDENTITY, object)),
            None => Err(DeadParent { parent, object }),
        }
    }

    /// Takes an object and its descendants out of the game, children first, and returns whether it
    /// was alive. Each is dropped at once if no snapshot holds it, and else once none does.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let cart = world.spawn("cart");
    /// let coin = world.spawn_child(cart, "coin");
    /// assert!(world.destroy(cart));
    /// assert!(!world.contains(coin) && !world.destroy(coin));
    /// ```
    pub fn destroy(&mut self, id: impl Into<AnyId>) -> bool {
        let Some(slot) = self.slot(id) else { return false };
        self.destroy_below(slot);
        self.destroy_leaf(slot);
        true
    }

    /// Destroys every object. Unlike replacing the registry, this can be undone by a restore.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// world.spawn("cart");
    /// world.clear();
    /// assert!(world.is_empty());
    /// ```
    pub fn clear(&mut self) {
        self.destroy_below(TOP);
    }

    /// A [`Watch`] on the object, if it is alive.
    ///
    /// ```
    /// # let mut world = checkpoint_core::Registry::new();
    /// let cart = world.spawn("cart");
    /// let watch = world.watch(cart).unwrap();
    /// assert_eq!(world.resolve(watch), Some(cart));
    /// world.destroy(cart);
    /// assert_eq!(world.resolve(watch), None);
    /// ```
    pub fn watch<I: Copy + Into<AnyId>>(&self, id: I) -> Option<Watch<I>> {
        self.slot(id).and(self.occupants.watch(id))
    }

    /// The id of the watched object, if it is alive. See [`Watch`].
    pub fn resolve<I: Copy + Into<AnyId>>(&self, watch: Watch<I>) -> Option<I> {
        self.occupants.resolve(watch)
    }

    /// Starts a queue of [`Events`]. A restore sends its `Removed` events first, and revives
    /// parents before their children.
    ///
    /// ```
    /// # use checkpoint_core::{Event, Registry};
    /// let mut world = Registry::new();
    /// let events = world.subscribe();
    /// let cart = world.spawn("cart");
    /// assert!(events.drain().eq([Event::Spawned(cart.into())]));
    /// ```
    pub fn subscribe(&mut self) -> Events<AnyId> {
        self.subscribers.subscribe(core::convert::identity)
    }

    fn insert<T: Checkpoint + 'static>(
        &mut self,
        parent: u32,
        transform: Transform,
        object: T,
    ) -> Id<T>
    where
        S: Admits<T>,
    {
        let kind = self.kind_or_new::<T>();
        let id = self.take_slot();
        let typed = self.typed_mut::<T>(kind).expect("made for this type");
        let row = typed.rows.fill_lowest();
        typed.column.put(row, id, object);
        if typed.loops.running > 0 {
            typed.loops.note_newcomer(row);
        }
        self.link_new(id, parent, kind, row as u32);
        *self.transforms.edit(id.index()) = transform;
        id.typed()
    }

    /// The end of a spawn, which needs no type.
    #[inline(never)]
    fn link_new(&mut self, id: AnyId, parent: u32, kind: u32, row: u32) {
        let exempt = self.links.node(parent).exempt;
        if exempt {
            S::open_mut(&mut self.kinds[kind as usize]).set_exempt(row as usize, true);
        }
        *self.links.node_mut(id.slot) = Link { kind, row, exempt, ..Link::default() };
        self.links.link(id.slot, parent, None);
        self.subscribers.send(Event::Spawned(id));
    }

    #[inline]
    fn kind_or_new<T: Checkpoint + 'static>(&mut self) -> u32
    where
        S: Admits<T>,
    {
        self.kind_or_else(TypeId::of::<T>(), S::new_kind)
    }

    #[inline(never)]
    fn kind_or_else(&mut self, type_id: TypeId, new_kind: fn() -> S::Boxed) -> u32 {
        if let Some(&kind) = self.kind_of.get(&type_id) {
            return kind;
        }
        let kind = self.kinds.len() as u32;
        self.kinds.push(new_kind());
        self.kind_of.insert(type_id, kind);
        kind
    }

    #[inline(never)]
    fn take_slot(&mut self) -> AnyId {
        let id = self.occupants.spawn();
        self.links.grow(id.index() + 1);
        self.transforms.grow(id.index() + 1);
        id
    }

    /// Leaf by leaf, so that the tree is sound whenever an object's `Drop` runs.
    fn destroy_below(&mut self, root: u32) {
        self.tidy();
        let mut slot = root;
        loop {
            match *self.links.node(slot) {
                Link { first: TOP, .. } if slot == root => return,
                Link { first: TOP, parent, .. } => {
                    self.destroy_leaf(core::mem::replace(&mut slot, parent))
                }
                Link { first, .. } => slot = first,
            }
        }
    }

    fn destroy_leaf(&mut self, slot: u32) {
        let Some(key) = self.occupants.at(slot as usize) else { return };
        self.links.unlink(slot);
        let node = core::mem::take(self.links.node_mut(slot));
        self.subscribers.send(Event::Destroyed(key.id));
        let transform = *self.transforms.edit(slot as usize);
        let departure = self.occupants.vacate(key);
        S::open_mut(&mut self.kinds[node.kind as usize]).remove(&node, departure, transform);
    }

    #[inline]
    fn tidy(&mut self) {
        if self.occupants.timeline.get_mut().needs_tidying() {
            (self as &dyn Collection).tidy();
        }
    }

    /// The slot of `id`, if it is alive.
    #[inline(always)]
    fn slot(&self, id: impl Into<AnyId>) -> Option<u32> {
        self.occupants.key(id.into()).map(|key| key.id.slot).filter(|&slot| slot != TOP)
    }

    #[inline(always)]
    fn typed<T: Checkpoint + 'static>(&self, kind: u32) -> Option<&Typed<T>> {
        (S::open(self.kinds.get(kind as usize)?) as &dyn Any).downcast_ref()
    }

    #[inline(always)]
    fn typed_mut<T: Checkpoint + 'static>(&mut self, kind: u32) -> Option<&mut Typed<T>> {
        downcast_mut::<S, T>(&mut self.kinds, kind)
    }

    #[inline]
    fn kind<T: 'static>(&self) -> Option<u32> {
        self.kind_of.get(&TypeId::of::<T>()).copied()
    }
}

#[inline(always)]
fn downcast_mut<S: Threads, T: Checkpoint + 'static>(
    kinds: &mut [S::Boxed],
    kind: u32,
) -> Option<&mut Typed<T>> {
    (S::open_mut(kinds.get_mut(kind as usize)?) as &mut dyn Any).downcast_mut()
}

impl<S: Threads> Default for RegistryOf<S> {
    fn default() -> Self {
        Self::new()
    }
}

/// Shows each object's id and type, in tree order.
impl<S: Threads> fmt::Debug for RegistryOf<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = |id: AnyId| S::open(&self.kinds[self.links.node(id.slot).kind as usize]);
        f.debug_map().entries(self.walk().map(|id| (id, (kind(id).shape().name)()))).finish()
    }
}
