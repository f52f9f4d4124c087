//! Telling the rest of the program what happens to objects.

use alloc::collections::VecDeque;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;

use spin::mutex::SpinMutex;

use crate::engine::bits::Bits;
use crate::id::AnyId;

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
pub struct Events<I>(Arc<Queue<I>>);

type Queue<I> = SpinMutex<VecDeque<Event<I>>>;

impl<I> Events<I> {
    /// Takes the waiting events, oldest first. It borrows nothing from the pool or registry.
    pub fn drain(&self) -> impl Iterator<Item = Event<I>> {
        core::iter::from_fn(|| self.0.lock().pop_front())
    }
}

pub struct Subscribers<I> {
    queues: Vec<Weak<Queue<I>>>,
    /// The slots that the current restore has already sent `Revived` or `Changed` for.
    announced: Bits,
}

impl<I> Default for Subscribers<I> {
    fn default() -> Self {
        Self { queues: Vec::new(), announced: Bits::default() }
    }
}

impl<I: Copy + Into<AnyId>> Subscribers<I> {
    pub fn subscribe(&mut self) -> Events<I> {
        let queue = Arc::default();
        self.queues.push(Arc::downgrade(&queue));
        Events(queue)
    }

    #[inline]
    pub fn any(&self) -> bool {
        !self.queues.is_empty()
    }

    #[inline]
    pub fn send(&mut self, event: Event<I>) {
        if self.any() {
            self.deliver(event);
        }
    }

    fn deliver(&mut self, event: Event<I>) {
        if let Event::Revived(id) | Event::Changed(id) = event
            && !self.announced.add(id.into().index())
            && matches!(event, Event::Changed(_))
        {
            return;
        }
        self.queues
            .retain(|queue| queue.upgrade().map(|queue| queue.lock().push_back(event)).is_some());
    }

    /// Notes that a restore has run to its end.
    #[inline]
    pub fn finish_restore(&mut self) {
        self.announced.clear();
    }
}
