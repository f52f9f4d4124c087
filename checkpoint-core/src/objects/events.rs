//! Telling the rest of the program what happens to objects.

use alloc::collections::VecDeque;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;

use crate::model::id::AnyId;
use crate::model::lock::Lock;
use crate::store::bits::Bits;

/// Something that happened to the object with the id `I`. See [`Events`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event<I> {
    /// The game spawned it.
    Spawned(I),
    /// The game destroyed it, or its ancestor.
    Destroyed(I),
    /// A restore brought it back.
    Revived(I),
    /// A restore took it away.
    Removed(I),
    /// It survived a restore, which changed its fields, its transform or its parent.
    ///
    /// Fields with no bytes cannot be compared: they count as changed if the object was written to.
    Changed(I),
}

/// A queue of every [`Event`] since the subscription, for a renderer, physics or audio to follow.
///
/// Each subscriber gets each event once. Events pile up until they are drained; dropping the queue
/// ends the subscription, and with no subscriber there is no cost.
///
/// ```
/// use checkpoint_core::{Event, Pool, Snapshot};
///
/// let mut coins = Pool::new();
/// let coin = coins.spawn(1);
/// let flag = Snapshot::of(&coins);
///
/// let events = coins.subscribe();
/// coins.destroy(coin);
/// flag.restore(&mut coins).unwrap();
/// assert!(events.drain().eq([Event::Destroyed(coin), Event::Revived(coin)]));
/// ```
#[derive(Debug)]
pub struct Events<I> {
    queue: Arc<Queue>,
    typed: fn(AnyId) -> I,
}

type Queue = Lock<VecDeque<Event<AnyId>>>;

impl<I> Events<I> {
    /// Takes the waiting events, oldest first. It borrows nothing from the pool or registry.
    pub fn drain(&self) -> impl Iterator<Item = Event<I>> {
        core::iter::from_fn(|| self.queue.lock().pop_front()).map(|event| match event {
            Event::Spawned(id) => Event::Spawned((self.typed)(id)),
            Event::Destroyed(id) => Event::Destroyed((self.typed)(id)),
            Event::Revived(id) => Event::Revived((self.typed)(id)),
            Event::Removed(id) => Event::Removed((self.typed)(id)),
            Event::Changed(id) => Event::Changed((self.typed)(id)),
        })
    }
}

#[derive(Default)]
pub struct Subscribers {
    queues: Vec<Weak<Queue>>,
    /// The slots that the current restore or load has already sent an event for.
    announced: Bits,
    /// The objects that the current load has made. Each is announced once it has its values, or else at the end.
    #[cfg(feature = "file")]
    made: Vec<AnyId>,
}

impl Subscribers {
    pub fn subscribe<I>(&mut self, typed: fn(AnyId) -> I) -> Events<I> {
        let queue = Arc::default();
        self.queues.push(Arc::downgrade(&queue));
        Events { queue, typed }
    }

    #[inline]
    pub fn any(&self) -> bool {
        !self.queues.is_empty()
    }

    #[inline]
    pub fn send(&mut self, event: Event<AnyId>) {
        if self.any() {
            self.deliver(event);
        }
    }

    fn deliver(&mut self, event: Event<AnyId>) {
        if let Event::Revived(id) | Event::Changed(id) = event
            && !self.announced.add(id.index())
            && matches!(event, Event::Changed(_))
        {
            return;
        }
        self.queues.retain(|queue| {
            let Some(queue) = queue.upgrade() else { return false };
            queue.lock().push_back(event);
            true
        });
    }

    /// Notes that a restore has run to its end.
    #[inline]
    pub fn finish_restore(&mut self) {
        self.announced.clear();
    }
}

#[cfg(feature = "file")]
impl Subscribers {
    /// Notes an object that a load has made.
    #[inline]
    pub fn note_made(&mut self, id: AnyId) {
        if self.any() {
            self.made.push(id);
        }
    }

    /// Sends `Spawned` for such an object, once.
    #[inline]
    pub fn announce_made(&mut self, id: AnyId) {
        if self.any() && self.announced.add(id.index()) {
            self.deliver(Event::Spawned(id));
        }
    }

    /// Ends a load, which a panic may have cut short. The `changed` objects may not have been announced yet.
    pub fn finish_load(&mut self, changed: impl IntoIterator<Item = AnyId>) {
        for id in core::mem::take(&mut self.made) {
            self.announce_made(id);
        }
        for id in changed {
            self.send(Event::Changed(id));
        }
        self.finish_restore();
    }
}
