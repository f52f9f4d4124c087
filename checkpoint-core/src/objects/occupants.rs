//! Which object is in each slot.

use alloc::vec::Vec;
use core::num::NonZeroU32;
use core::sync::atomic::{AtomicU32, Ordering};

use super::by_slot::BySlot;
use super::column::AnyColumn;
use crate::model::codec::whole;
use crate::model::id::{AnyId, Key, Watch};
use crate::model::lock::Lock;
use crate::model::table::Slot;
use crate::model::timeline::{Mark, Timeline};
use crate::store::bits::Bits;

/// The `occupant` of a slot here is the epoch of its object's [`Key`].
impl Slot {
    #[inline]
    pub(super) fn key(self, slot: usize) -> Option<Key> {
        let generation = NonZeroU32::new(self.generation).filter(|_| self.occupant != 0)?;
        Some(Key { id: AnyId { slot: slot as u32, generation }, epoch: self.occupant })
    }
}

/// An object that has just left its slot.
pub struct Departure<'a> {
    pub key: Key,
    since: u64,
    timeline: &'a mut Timeline,
    by_restore: bool,
}

impl Departure<'_> {
    /// Takes the object out of `row`, and returns `false` if a running `for_each` has it. In a
    /// registry, `kind` is the index of its type.
    ///
    /// An object that a restore removes always gets a hold, though one that may have expired already:
    /// that puts off its `Drop` until the restore is done.
    #[inline(always)]
    pub fn remove_from<X>(
        self,
        column: &mut (impl AnyColumn<X> + ?Sized),
        row: usize,
        kind: u32,
        whereabouts: X,
    ) -> bool {
        let bytes = column.retained_bytes(row);
        self.remove_weighed(column, row, kind, whereabouts, bytes)
    }

    /// The same, for an object that would take `bytes` to retain.
    #[inline(always)]
    pub fn remove_weighed<X>(
        self,
        column: &mut (impl AnyColumn<X> + ?Sized),
        row: usize,
        kind: u32,
        whereabouts: X,
        bytes: usize,
    ) -> bool {
        let key = (self.key.id, u64::from(kind) << 32 | u64::from(self.key.epoch));
        let held = self.timeline.retain(self.since, key, bytes);
        if !held && self.by_restore {
            self.timeline.expire(key);
        }
        column.remove(row, self.key.id, self.key.epoch, held || self.by_restore, whereabouts)
    }
}

/// The object and the kind that [`Departure::remove_from`] named to the timeline.
#[inline]
pub fn retained((id, more): (AnyId, u64)) -> (Key, usize) {
    (Key { id, epoch: more as u32 }, (more >> 32) as usize)
}

#[derive(Default)]
pub struct Occupants {
    pub slots: BySlot<Slot>,
    pub timeline: Lock<Timeline>,
    #[cfg(feature = "file")]
    pub labels: crate::model::load::Labels,
    /// When each occupant was last spawned or revived.
    since: Vec<u64>,
    vacancies: Vacancies,
    /// Zero until the first spawn after a restore.
    epoch: u32,
}

impl Occupants {
    /// Unlike `default`, it is not compiled again for each type of pool.
    #[inline(never)]
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.vacancies.filled()
    }

    /// The occupant of `slot`.
    #[inline]
    pub fn at(&self, slot: usize) -> Option<Key> {
        self.slots.get(slot)?.key(slot)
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
        let slot = self.vacancies.fill_lowest();
        self.grow(slot + 1);
        let generation = self.slots[slot].generation.wrapping_add(1);
        let generation = NonZeroU32::new(generation).unwrap_or(NonZeroU32::MIN);
        *self.slots.edit(slot) = Slot { generation: generation.get(), occupant: self.epoch() };
        self.since[slot] = self.timeline.get_mut().now();
        AnyId { slot: slot as u32, generation }
    }

    /// Empties the slot of `key`, which must be alive.
    #[inline(always)]
    pub fn vacate(&mut self, key: Key) -> Departure<'_> {
        let slot = key.id.index();
        self.slots.edit(slot).occupant = 0;
        self.vacancies.vacate(slot);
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
        let store = self.slots.store.get_mut();
        let timeline = self.timeline.get_mut();
        store.seek(mark);
        store.restore(mark, |slot, saved| {
            let saved = whole(saved.rebuild());
            let live = core::mem::replace(&mut self.slots.rows[slot], saved);
            if live == saved {
                return;
            }
            let since = core::mem::replace(&mut self.since[slot], timeline.now());
            let leaving = live.key(slot);
            let returning = saved.key(slot);
            if leaving.is_some() {
                self.vacancies.vacate(slot);
            }
            if returning.is_some() {
                self.vacancies.fill(slot);
            }
            swap(
                leaving.map(|key| Departure { key, since, timeline, by_restore: true }),
                returning,
            );
        });
        self.epoch = 0;
    }

    /// The objects that were alive at `mark`.
    pub fn saved_keys(&mut self, mark: Mark) -> impl Iterator<Item = Key> {
        let store = self.slots.store.get_mut();
        store.seek(mark);
        let occupant = move |slot| store.saved(mark, slot)?.rebuild();
        (0..self.slots.rows.len()).filter_map(move |slot| occupant(slot)?.key(slot))
    }

    /// The same ids, for new objects that no snapshot knows.
    pub fn duplicate(&self) -> Self {
        let mut copy = Self { vacancies: self.vacancies.clone(), ..Self::default() };
        copy.grow(self.slots.len());
        for (index, slot) in self.slots.iter().enumerate() {
            let occupant = if slot.occupant == 0 { 0 } else { copy.epoch() };
            *copy.slots.edit(index) = Slot { occupant, ..*slot };
        }
        #[cfg(feature = "file")]
        {
            copy.labels = self.labels.duplicate(&self.slots, &copy.slots);
        }
        copy
    }

    pub fn reserve(&mut self, objects: usize) {
        self.slots.rows.reserve(objects);
        self.since.reserve(objects);
    }

    #[inline]
    fn grow(&mut self, len: usize) {
        if len > self.since.len() {
            self.slots.grow(len);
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
impl Occupants {
    /// Returns whether `id` is alive.
    pub fn set_key(&mut self, id: AnyId, key: &dyn core::fmt::Display) -> bool {
        let is_alive = self.key(id).is_some();
        if is_alive {
            self.labels.set_key(id.index(), self.slots[id.index()], key);
        }
        is_alive
    }

    /// Gives the vacant slots these generations, and zero to those past them.
    pub fn set_generations(&mut self, generations: &[[u8; 4]]) {
        self.grow(generations.len());
        for slot in 0..self.slots.len() {
            let generation = generations.get(slot).map_or(0, |&word| u32::from_le_bytes(word));
            if self.slots[slot].occupant == 0 && self.slots[slot].generation != generation {
                self.slots.edit(slot).generation = generation;
            }
        }
        // Ids may repeat from here on, as they do after a restore.
        self.epoch = 0;
    }

    /// Fills a vacant slot that has been used, without moving its generation on.
    #[inline]
    pub fn admit(&mut self, slot: usize) -> AnyId {
        self.slots.edit(slot).occupant = self.epoch();
        self.since[slot] = self.timeline.get_mut().now();
        self.vacancies.fill(slot);
        self.at(slot).expect("the slot has a generation").id
    }
}

/// Hands out the lowest vacant row. What comes next then follows from which rows are filled, so
/// there is no free list to save.
#[derive(Clone, Debug, Default)]
pub struct Vacancies {
    vacant: Bits,
    /// No row below this one is vacant.
    floor: usize,
    filled: usize,
}

impl Vacancies {
    #[inline]
    pub fn filled(&self) -> usize {
        self.filled
    }

    #[inline]
    pub fn fill_lowest(&mut self) -> usize {
        let end = self.vacant.len();
        let row = if self.filled < end { self.vacant.pop_first(self.floor) } else { None };
        let row = row.unwrap_or(end);
        assert!(row < u32::MAX as usize, "a pool or registry holds fewer than u32::MAX objects");
        self.vacant.grow(row + 1);
        self.floor = row + 1;
        self.filled += 1;
        row
    }

    /// Fills `row` if it is free, and else the lowest that is.
    #[cfg(feature = "file")]
    pub fn fill_preferring(&mut self, row: usize) -> usize {
        if row < self.vacant.len() && !self.vacant.contains(row) {
            return self.fill_lowest();
        }
        self.fill(row);
        row
    }

    /// Fills `row`, which is vacant or past the end.
    #[inline]
    pub fn fill(&mut self, row: usize) {
        for skipped in self.vacant.len()..=row {
            self.vacant.add(skipped);
            self.floor = self.floor.min(skipped);
        }
        self.vacant.remove(row);
        self.filled += 1;
    }

    #[inline]
    pub fn vacate(&mut self, row: usize) {
        self.vacant.insert(row);
        self.floor = self.floor.min(row);
        self.filled -= 1;
    }
}
