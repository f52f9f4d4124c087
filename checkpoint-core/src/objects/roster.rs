//! Which object is in each slot.

use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::sync::atomic::{AtomicU32, Ordering};

use spin::mutex::SpinMutex;

use super::slots::Slots;
use super::table::Table;
use crate::Checkpoint;
use crate::codec::whole;
use crate::engine::{Mark, Timeline};
use crate::id::{AnyId, Claim, Key, Watch};

/// A slot's occupant.
#[derive(Checkpoint, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[checkpoint(all)]
pub struct Stamp {
    /// How many objects the slot has had.
    pub generation: u32,
    /// Zero while vacant. See [`Key`].
    pub epoch: u32,
}

impl Stamp {
    #[inline]
    pub fn key(self, slot: usize) -> Option<Key> {
        let generation = NonZeroU32::new(self.generation).filter(|_| self.epoch != 0)?;
        Some(Key { id: AnyId { slot: slot as u32, generation }, epoch: self.epoch })
    }
}

/// An object that has just left its slot.
pub struct Departure<'a> {
    pub key: Key,
    since: u64,
    timeline: &'a mut Timeline<Claim>,
    by_restore: bool,
}

impl Departure<'_> {
    /// Whether a new claim holds the object. One that a restore removes always gets a claim,
    /// which may have expired already: that puts off its `Drop` until the restore is done.
    #[inline]
    pub fn claim(self, kind: u32, bytes: usize) -> bool {
        let held = self.timeline.claim(self.since, (self.key, kind), bytes);
        if !held && self.by_restore {
            self.timeline.expire((self.key, kind));
        }
        held || self.by_restore
    }
}

#[derive(Default)]
pub struct Roster {
    pub stamps: Table<Stamp>,
    pub timeline: SpinMutex<Timeline<Claim>>,
    #[cfg(feature = "file")]
    pub labels: crate::install::Labels,
    /// When each occupant was last spawned or revived.
    since: Vec<u64>,
    slots: Slots,
    /// Zero until the first spawn after a restore.
    epoch: u32,
}

impl Roster {
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.filled()
    }

    /// The occupant of `slot`.
    #[inline]
    pub fn at(&self, slot: usize) -> Option<Key> {
        self.stamps.get(slot)?.key(slot)
    }

    /// The object that `id` names, if it is alive.
    #[inline]
    pub fn key(&self, id: AnyId) -> Option<Key> {
        self.at(id.index()).filter(|key| key.id == id)
    }

    pub fn watch<I: Copy + Into<AnyId>>(&self, id: I) -> Option<Watch<I>> {
        self.key(id.into()).map(|key| Watch { id, epoch: key.epoch })
    }

    pub fn resolve<I: Copy + Into<AnyId>>(&self, watch: Watch<I>) -> Option<I> {
        self.key(watch.id.into()).filter(|key| key.epoch == watch.epoch).map(|_| watch.id)
    }

    #[inline]
    pub fn spawn(&mut self) -> AnyId {
        let slot = self.slots.fill_lowest();
        self.grow(slot + 1);
        let generation = self.stamps[slot].generation.wrapping_add(1);
        let generation = NonZeroU32::new(generation).unwrap_or(NonZeroU32::MIN);
        *self.stamps.edit(slot) = Stamp { generation: generation.get(), epoch: self.epoch() };
        self.since[slot] = self.timeline.get_mut().now();
        AnyId { slot: slot as u32, generation }
    }

    /// Empties the slot of `key`, which must be alive.
    #[inline]
    pub fn vacate(&mut self, key: Key) -> Departure<'_> {
        let slot = key.id.index();
        self.stamps.edit(slot).epoch = 0;
        self.slots.vacate(slot);
        Departure {
            key,
            since: self.since[slot],
            timeline: self.timeline.get_mut(),
            by_restore: false,
        }
    }

    /// Puts every slot back as it was at `mark`, and tells `swap` who leaves it and who returns.
    pub fn restore(
        &mut self,
        mark: Mark,
        mut swap: impl FnMut(Option<Departure<'_>>, Option<Key>),
    ) {
        let (store, timeline) = (self.stamps.store.get_mut(), self.timeline.get_mut());
        store.seek(mark);
        store.restore(mark, |slot, saved| {
            let saved = whole(saved.rebuild());
            let live = core::mem::replace(&mut self.stamps.rows[slot], saved);
            if live == saved {
                return;
            }
            let since = core::mem::replace(&mut self.since[slot], timeline.now());
            let (leaving, returning) = (live.key(slot), saved.key(slot));
            leaving.inspect(|_| self.slots.vacate(slot));
            returning.inspect(|_| self.slots.fill(slot));
            swap(
                leaving.map(|key| Departure { key, since, timeline, by_restore: true }),
                returning,
            );
        });
        self.epoch = 0;
    }

    /// The objects that were alive at `mark`.
    pub fn saved_keys(&mut self, mark: Mark) -> impl Iterator<Item = Key> {
        let store = self.stamps.store.get_mut();
        store.seek(mark);
        let stamp = move |slot| store.saved(mark, slot)?.rebuild();
        (0..self.stamps.rows.len()).filter_map(move |slot| stamp(slot)?.key(slot))
    }

    /// The same ids, for new objects that no snapshot knows.
    pub fn duplicate(&self) -> Self {
        let mut copy = Self { slots: self.slots.clone(), ..Self::default() };
        #[cfg(feature = "file")]
        copy.labels.clone_from(&self.labels);
        copy.grow(self.stamps.len());
        for (slot, stamp) in self.stamps.iter().enumerate() {
            let epoch = if stamp.epoch == 0 { 0 } else { copy.epoch() };
            *copy.stamps.edit(slot) = Stamp { epoch, ..*stamp };
        }
        copy
    }

    #[inline]
    fn grow(&mut self, len: usize) {
        if len > self.since.len() {
            self.stamps.grow(len);
            self.since.resize(len, 0);
        }
    }

    #[inline]
    fn epoch(&mut self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        while self.epoch == 0 {
            self.epoch = NEXT.fetch_add(1, Ordering::Relaxed);
        }
        self.epoch
    }
}

#[cfg(feature = "file")]
impl Roster {
    /// Gives the vacant slots these generations, and zero to those past them.
    pub fn set_generations(&mut self, generations: &[[u8; 4]]) {
        self.grow(generations.len());
        for slot in 0..self.stamps.len() {
            let generation = generations.get(slot).map_or(0, |&it| u32::from_le_bytes(it));
            if self.stamps[slot].epoch == 0 && self.stamps[slot].generation != generation {
                self.stamps.edit(slot).generation = generation;
            }
        }
        // Ids may repeat from here on, as they do after a restore.
        self.epoch = 0;
    }

    /// Fills a vacant slot that has been used, without moving its generation on.
    #[inline]
    pub fn admit(&mut self, slot: usize) -> AnyId {
        self.stamps.edit(slot).epoch = self.epoch();
        self.since[slot] = self.timeline.get_mut().now();
        self.slots.fill(slot);
        self.at(slot).expect("the slot has a generation").id
    }
}
