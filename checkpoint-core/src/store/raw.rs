//! One column's change tracking, in front of its snapshots and recordings.
//!
//! The [ledger](super::ledger), which has the snapshots, and each [tape](super::tape), which has a
//! recording, keep an *image* of the state that they last saved or sought. One rule ties those to the
//! live values:
//!
//! > A live row equals its row in an image, unless it is *dirty*, or is *stale* in that image.
//!
//! There is one set of dirty rows, so that a write sets a single bit however many images there are.
//! Each image has a stale set of its own, which gets the dirty rows whenever some other image is
//! about to clear them:
//!
//! ```text
//! step                          dirty    ledger's stale   tape's stale
//! the game writes row 1         1        -                -
//! a frame is recorded           -        1                -
//! the game writes row 2         2        1                -
//! a snapshot is sought          1 2 5    -                2              the seek changed row 5
//! ...and restored               -        -                1 2 5
//! ...or the seek is cancelled   -        1 2 5            2
//! ```
//!
//! Kept values cannot be compared, so each row of such a type also has a *version*: the count of saves
//! and seeks at which it was last found dirty. An image stores the version with the row, and a restore
//! copies it back. Equal versions then mean that nobody wrote to the row in between.

use alloc::vec::Vec;

use super::bits::Bits;
use super::image::{Image, KeptIndex, LiveRows, Packer, RowFormat};
use super::ledger::Ledger;
use super::tape::Tape;
use crate::model::arena::Writer;
use crate::model::cloning::Clones;
use crate::model::collection::LiveStore;
use crate::model::graph::VisitPointers;
use crate::model::shape::{Care, Shape, ShapeRef};
use crate::model::table::Rows;
use crate::model::timeline::{Mark, Unwanted};
use crate::model::walk::same_entries;

/// All of a [`Store`](super::typed::Store) that does not depend on its type.
#[derive(Debug)]
pub struct RawStore {
    pub dirty: Bits,
    /// The rows that are saved as vacant, and that a restore leaves alone.
    exempt: Bits,
    shape: ShapeRef,
    /// Found at the first save.
    care: Option<Care>,
    /// Whether a kept value can own something.
    kept_needs_drop: bool,
    /// Whether it is a collection's. Its owner then touches each row that it fills, and a snapshot or a history
    /// restores the targets of its shared pointers ahead of its rows.
    is_in_collection: bool,
    /// If a save or a restore has to reach every value: the rows that are not known to be vacant.
    filled: Bits,
    versions: Vec<u32>,
    clock: u32,
    pub(super) scratch: Writer,
    /// Live rows wait here to be compared with an image.
    staging: Image,
    ledger: Ledger,
    ledger_stale: Bits,
    tapes: Vec<Tape>,
}

impl RawStore {
    #[inline(never)]
    pub(super) fn new(format: RowFormat, shape: ShapeRef, kept_needs_drop: bool) -> Self {
        Self {
            dirty: Bits::default(),
            exempt: Bits::default(),
            shape,
            care: None,
            kept_needs_drop,
            is_in_collection: false,
            filled: Bits::default(),
            versions: Vec::new(),
            clock: 0,
            scratch: Writer::default(),
            staging: Image::new(format),
            ledger: Ledger::new(format),
            ledger_stale: Bits::default(),
            tapes: Vec::new(),
        }
    }

    #[inline]
    pub fn care(&mut self) -> Care {
        *self.care.get_or_insert_with(|| (self.shape)().total_care())
    }

    #[inline]
    pub fn is_exempt(&self, row: usize) -> bool {
        self.exempt.contains(row)
    }

    #[inline]
    pub fn set_exempt(&mut self, row: usize, exempt: bool) {
        if exempt {
            self.exempt.add(row);
        } else {
            self.exempt.remove(row);
        }
        self.dirty.insert(row);
    }

    pub(super) fn save(&mut self, mark: Mark, live: &mut dyn LiveRows) {
        let len = self.dirty.len();
        if let Some(frame) = mark.frame {
            match tape_mut(&mut self.tapes, mark) {
                // A restore that was refused, or that panicked, leaves it at another frame.
                Some(tape) => tape.wind(frame - 1, len),
                None => self.tapes.push(Tape::new(
                    self.staging.format,
                    self.shape,
                    mark.ticket,
                    frame,
                    len,
                )),
            }
        }
        let care = self.turn_to(mark);
        self.prune_filled(live);
        if care.unseen {
            self.touch_all();
        }
        self.scratch.clones =
            if mark.frame.is_some() { Clones::Never } else { Clones::BesideBytes };
        let packer = &mut Packer {
            live,
            len,
            exempt: &self.exempt,
            versions: &self.versions,
            // A hook may have written to a kept value since the version was last moved on.
            incomparable: care.incomparable() || (care.kept && care.visit),
            scratch: &mut self.scratch,
        };
        match (mark.frame, tape_mut(&mut self.tapes, mark)) {
            (Some(frame), Some(tape)) => {
                tape.record(frame, &self.dirty, packer, &mut self.ledger.released)
            }
            _ => self.ledger.save(mark.ticket, &mut self.dirty, packer),
        }
        self.scratch.clones = Clones::Never;
        self.dirty.clear();
        self.drop_released(live);
    }

    fn touch_all(&mut self) {
        if self.is_in_collection { self.dirty.union(&self.filled) } else { self.dirty.fill() }
    }

    /// Takes the vacant rows out of `filled`, if a sample shows that they are most of it.
    #[inline]
    fn prune_filled(&mut self, live: &dyn LiveRows) {
        if self.filled.len() < 1024 {
            return;
        }
        let sample = self.filled.sample();
        if sample.iter().filter(|&&row| live.is_vacant(row as usize)).count() > sample.len() / 2 {
            let mut filled = Bits::default();
            self.filled
                .iter()
                .filter(|&row| !live.is_vacant(row))
                .for_each(|row| _ = filled.add(row));
            self.filled = filled;
        }
    }

    /// The kept values that no saved state has any more.
    #[inline]
    pub(super) fn released(&mut self) -> &mut Vec<KeptIndex> {
        &mut self.ledger.released
    }

    #[inline]
    fn drop_released(&mut self, live: &mut dyn LiveRows) {
        if !self.ledger.released.is_empty() {
            live.drop_kept(&mut self.ledger.released);
        }
    }

    pub(super) fn forget(&mut self, Unwanted { ticket, keep }: &Unwanted) {
        let len = self.dirty.len();
        let released = &mut self.ledger.released;
        self.tapes.retain_mut(|tape| tape.ticket != *ticket || tape.keep(keep, len, released));
        if keep.is_empty() {
            self.ledger.release(*ticket);
            // The image is worth keeping for the next save, unless it keeps something alive.
            if self.kept_needs_drop && self.care().kept && self.ledger.is_idle() {
                self.ledger.reset();
            }
        }
    }

    pub(super) fn bytes(&self, mark: Option<Mark>) -> usize {
        match mark {
            Some(mark) => tape(&self.tapes, mark).map_or(0, Tape::bytes),
            None => self.ledger.bytes() + self.dirty.bytes() + self.versions.capacity() * 4,
        }
    }

    /// If `mark` is to replace the only saved state, and the values are plain, returns the records of
    /// all rows. The caller may then pack a row there in place of touching it, before it saves.
    pub(super) fn records_to_overwrite(&mut self, mark: Mark) -> Option<&mut [u8]> {
        let is_plain = !self.staging.format.has_extras && !self.care().unseen;
        if !is_plain || mark.frame.is_some() || !self.tapes.is_empty() {
            return None;
        }
        self.ledger.release(mark.ticket);
        if !self.ledger.is_idle() {
            return None;
        }
        let image = self.ledger.idle_image();
        image.grow(self.dirty.len());
        Some(&mut image.records)
    }

    /// See [`Store::seek`](super::typed::Store::seek).
    pub fn seek(&mut self, mark: Mark) -> bool {
        if mark.frame.is_some() && tape(&self.tapes, mark).is_none() {
            return false;
        }
        let care = self.turn_to(mark);
        let found = match (mark.frame, tape_mut(&mut self.tapes, mark)) {
            (Some(frame), Some(tape)) => tape.seek(frame, &mut self.dirty),
            _ => self.ledger.seek(mark.ticket, &mut self.dirty),
        };
        if care.unseen || care.visit {
            self.touch_all();
        }
        found
    }

    /// See [`Store::cancel_seek`](super::typed::Store::cancel_seek).
    pub fn cancel_seek(&mut self, mark: Mark) {
        let (dirty, stale) = self.dirty_and_stale(mark);
        stale.union(dirty);
        dirty.clear();
    }

    /// After a seek, passes the rows that may differ to `restore`, a batch at a time.
    pub(super) fn restore(
        &mut self,
        mark: Mark,
        only: Option<u32>,
        restore: &mut dyn FnMut(&Image, &[u32]),
    ) {
        let Some(image) = self.image(mark) else { return };
        if let Some(row) = only {
            return restore(image, &[row]);
        }
        self.dirty.batches(|rows| {
            if self.exempt.len() == 0 {
                return restore(image, rows);
            }
            for run in rows.split(|&row| self.exempt.contains(row as usize)) {
                restore(image, run);
            }
        });
        self.finish_restore(mark);
    }

    /// Notes that every dirty row has been put back as it was at `mark`.
    pub fn finish_restore(&mut self, mark: Mark) {
        if let Some(image) =
            image(&self.ledger, &self.tapes, mark).filter(|_| !self.versions.is_empty())
        {
            self.dirty.for_each(|row| self.versions[row] = image.extras[row].version);
        }
        self.mark_stale_elsewhere(mark);
        // A hook or a setter may have left a saved field other than it was saved.
        if self.care().visit { self.cancel_seek(mark) } else { self.dirty.clear() }
    }

    /// The state last saved or sought for `mark`.
    #[inline]
    pub(super) fn image(&self, mark: Mark) -> Option<&Image> {
        image(&self.ledger, &self.tapes, mark)
    }

    /// Shows `read` the rows at `mark`, of which there are none if the store was not part of that state.
    pub fn lend(&mut self, mark: Mark, read: &mut dyn FnMut(Rows<'_>)) {
        let found = self.seek(mark);
        self.cancel_seek(mark);
        let empty = Image::default();
        let image = self.image(mark).filter(|_| found).unwrap_or(&empty);
        read(Rows { shape: (self.shape)(), records: &image.records, extras: &image.extras });
    }

    /// After a seek, passes to `changed` each live row that a restore would change, until it says to stop.
    pub fn find_changed(
        &mut self,
        mark: Mark,
        live: &mut dyn LiveRows,
        changed: &mut dyn FnMut(usize) -> bool,
    ) {
        let mut released = Vec::new();
        let mut goes_on = true;
        let unordered = self.care().unordered;
        let Some(image) = image(&self.ledger, &self.tapes, mark) else { return };
        let packer = &mut Packer {
            live,
            len: self.dirty.len(),
            exempt: &self.exempt,
            versions: &self.versions,
            incomparable: false,
            scratch: &mut self.scratch,
        };
        self.dirty.batches(|rows| {
            if !goes_on {
                return;
            }
            packer.stage(&mut self.staging, rows, &mut released);
            goes_on = rows.iter().enumerate().all(|(index, &row)| {
                let row = row as usize;
                let (saved, now) = ((image, row), (&self.staging, index));
                let has_same_bytes = image.has_same_bytes(row, &self.staging, index)
                    || (unordered && is_reordered((self.shape)(), saved, now));
                let is_same = has_same_bytes
                    && image.extras.get(row).is_none_or(|saved| {
                        let now = &self.staging.extras[index];
                        !packer
                            .live
                            .compare_kept(now, saved)
                            .is_change(now.version != saved.version)
                    });
                is_same || packer.is_vacant(row) || changed(row)
            });
        });
        self.ledger.released.append(&mut released);
        self.staging.release_all(&mut self.ledger.released);
        self.drop_released(live);
    }

    /// Whether any live value differs from the one at `mark`.
    fn any_differs(&mut self, mark: Mark, live: &mut dyn LiveRows) -> bool {
        if !self.seek(mark) {
            return false;
        }
        let mut any = false;
        self.find_changed(mark, live, &mut |_| {
            any = true;
            false
        });
        self.cancel_seek(mark);
        any
    }

    /// Whether `row` has been written to since it was as in `image`, for a type with kept values.
    pub(super) fn has_other_version(&self, image: &Image, row: usize) -> bool {
        self.versions.get(row).is_some_and(|&version| version != image.extras[row].version)
    }

    /// Makes the dirty rows cover all those in which the live values may differ from `mark`'s image.
    fn turn_to(&mut self, mark: Mark) -> Care {
        let care = self.care();
        if self.staging.format.has_extras && care.kept {
            // Rows with shared pointers are all saved and all restored, in order, so a target that
            // several share is written once. For hooks, an engine may set another order.
            self.scratch.begin_pass(care.unseen && (self.is_in_collection || !care.visit));
            self.clock = self.clock.wrapping_add(1);
            self.versions.resize(self.dirty.len(), 0);
            self.dirty.for_each(|row| self.versions[row] = self.clock);
        }
        self.mark_stale_elsewhere(mark);
        let (dirty, stale) = self.dirty_and_stale(mark);
        if stale.maybe_any() {
            dirty.union(stale);
            stale.clear();
        }
        care
    }

    #[inline]
    fn dirty_and_stale(&mut self, mark: Mark) -> (&mut Bits, &mut Bits) {
        let tape = tape_mut(&mut self.tapes, mark);
        (&mut self.dirty, tape.map_or(&mut self.ledger_stale, |tape| &mut tape.stale))
    }

    /// Makes the dirty rows stale in every image but `mark`'s, and notes that they may have been filled.
    #[inline]
    fn mark_stale_elsewhere(&mut self, mark: Mark) {
        if self.is_in_collection && self.care.is_some_and(|care| care.unseen || care.visit) {
            self.filled.union(&self.dirty);
        }
        for tape in &mut self.tapes {
            if tape.ticket == mark.ticket {
                self.ledger_stale.union(&self.dirty);
            } else {
                tape.stale.union(&self.dirty);
            }
        }
    }
}

/// What can be done to a store together with its live values.
pub type StoreWork<'a> = dyn FnMut(&mut RawStore, &mut dyn LiveRows) + 'a;

/// A way to lock a store, and to do work on it. It is all that has to be compiled for each type.
pub struct LockedStore<'a>(pub &'a dyn Fn(&mut StoreWork<'_>));

impl LiveStore for LockedStore<'_> {
    fn save(&self, mark: Mark) -> usize {
        let mut pointers = 0;
        (self.0)(&mut |store, live| {
            let before = store.scratch.pointers;
            if !core::mem::replace(&mut store.is_in_collection, true) {
                store.filled.union(&store.ledger_stale);
            }
            store.save(mark, live);
            pointers = store.scratch.pointers.wrapping_sub(before);
        });
        pointers
    }

    fn pointers(&self, mark: Mark, visit: &mut VisitPointers<'_>) {
        (self.0)(&mut |store, live| {
            if store.scratch.pointers != 0 {
                store.lend(mark, &mut |rows| {
                    rows.extras.iter().for_each(|row| live.pointers(row, visit))
                });
            }
        });
    }

    fn forget(&self, unwanted: &Unwanted) {
        (self.0)(&mut |store, live| {
            store.forget(unwanted);
            store.drop_released(live);
        });
    }

    fn differs(&self, mark: Mark) -> bool {
        let mut differs = false;
        (self.0)(&mut |store, live| differs = store.any_differs(mark, live));
        differs
    }

    fn bytes(&self, mark: Option<Mark>) -> usize {
        let mut bytes = 0;
        (self.0)(&mut |store, _| bytes = store.bytes(mark));
        bytes
    }
}

/// Whether two rows differ only in the order of their hash maps.
fn is_reordered(shape: &Shape, (a, a_row): (&Image, usize), (b, b_row): (&Image, usize)) -> bool {
    let record = a.record(a_row);
    let (a_extra, b_extra) = (&a.extras[a_row], &b.extras[b_row]);
    record == b.record(b_row)
        && a_extra.tail.len() == b_extra.tail.len()
        && same_entries(shape, record, &a_extra.tail, &b_extra.tail)
}

#[inline]
fn image<'a>(ledger: &'a Ledger, tapes: &'a [Tape], mark: Mark) -> Option<&'a Image> {
    match mark.frame {
        None => ledger.image(),
        Some(frame) => tape(tapes, mark)?.image(frame),
    }
}

#[inline]
fn tape(tapes: &[Tape], mark: Mark) -> Option<&Tape> {
    tapes.iter().find(|tape| tape.ticket == mark.ticket)
}

#[inline]
fn tape_mut(tapes: &mut [Tape], mark: Mark) -> Option<&mut Tape> {
    tapes.iter_mut().find(|tape| tape.ticket == mark.ticket)
}
