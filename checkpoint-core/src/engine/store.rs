//! One column's change tracking, in front of its snapshots and recordings.

use alloc::vec::Vec;

use super::bits::Bits;
use super::image::{Image, Live, Saved};
use super::ledger::Ledger;
use super::tape::Tape;
use super::timeline::{Command, Mark, Work};
use crate::Checkpoint;
use crate::arena::Writer;
use crate::codec::Codec;
use crate::schema::Care;

/// The saved states of one column of `T`s, and which of its rows have been written to.
///
/// The ledger and each tape have an image of their own, and a set of rows in which that image is
/// *stale*. The live rows equal an image except where they are dirty or it is stale.
///
/// See the [module](super) for an example.
#[derive(Debug)]
pub struct Store<T, C = <T as Checkpoint>::Codec> {
    pub(crate) dirty: Bits,
    /// Found at the first save.
    care: Option<Care>,
    /// See [`Live::versions`].
    versions: Vec<u32>,
    clock: u32,
    scratch: Writer,
    ledger: Ledger<T, C>,
    ledger_stale: Bits,
    tapes: Vec<Tape<T, C>>,
}

impl<T, C> Default for Store<T, C> {
    fn default() -> Self {
        Self {
            dirty: Bits::default(),
            care: None,
            versions: Vec::new(),
            clock: 0,
            scratch: Writer::default(),
            ledger: Ledger::default(),
            ledger_stale: Bits::default(),
            tapes: Vec::new(),
        }
    }
}

impl<T, C: Codec<T>> Store<T, C> {
    /// Makes room for the rows below `len`. New rows count as vacant until they are touched.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        self.dirty.grow(len);
    }

    /// Notes that `row` may have been written to, filled or vacated.
    #[inline(always)]
    pub fn touch(&mut self, row: usize) {
        self.dirty.insert(row);
    }

    /// Carries out a timeline's `command`. `get` gives the value in a row, if there is one.
    #[inline]
    pub fn command<'v>(&mut self, command: &mut Command, get: impl Fn(usize) -> Option<&'v T>)
    where
        T: 'v,
    {
        match &mut command.0 {
            Work::Save(mark) => self.save(*mark, get),
            Work::Release(ticket) => {
                self.ledger.release(*ticket);
                self.tapes.retain(|tape| tape.ticket != *ticket);
                // The image is worth keeping for the next save, unless it keeps something alive.
                if self.care().kept && core::mem::needs_drop::<C>() && self.ledger.is_idle() {
                    self.ledger = Ledger::default();
                }
            }
            Work::Keep(ticket, frames) => {
                let len = self.dirty.len();
                self.tapes.retain_mut(|tape| tape.ticket != *ticket || tape.keep(frames, len));
            }
            Work::Measure(Some(ticket), bytes) => {
                *bytes += tape(&self.tapes, *ticket).map_or(0, Tape::bytes)
            }
            Work::Measure(None, bytes) => {
                *bytes += self.ledger.bytes() + self.dirty.bytes() + self.versions.capacity() * 4;
            }
            Work::Compare(mark, differs) => *differs = *differs || self.any_differ(*mark, get),
        }
    }

    /// Offers a shortcut to a caller that cannot tell which rows changed, and has its values in
    /// another order: if `command` saves plain values over the only saved state, returns the
    /// records of all rows.
    ///
    /// The caller then [packs](Codec::pack) or touches each row that may have changed, and passes
    /// the command to [`command`](Self::command) as usual.
    ///
    /// ```
    /// # use checkpoint_core::engine::{Request, Store, Timeline};
    /// let (mut timeline, mut store, mut flag) = (<Timeline>::default(), <Store<u8>>::default(), None);
    /// store.grow(2);
    /// timeline.request(&mut flag, Request::Save, &mut |command| {
    ///     store.overwrite(command).unwrap().copy_from_slice(&[3, 5]);
    ///     store.command(command, |_| None);
    /// });
    /// assert_eq!(store.saved(flag.unwrap().mark(None), 1).unwrap().rebuild(), Some(5));
    /// ```
    pub fn overwrite(&mut self, command: &Command) -> Option<&mut [u8]> {
        let Work::Save(Mark { ticket, frame: None }) = command.0 else { return None };
        if !C::PLAIN || self.care().unseen || !self.tapes.is_empty() {
            return None;
        }
        self.ledger.release(ticket);
        if !self.ledger.is_idle() {
            return None;
        }
        let image = self.ledger.idle_image();
        image.grow(self.dirty.len());
        Some(&mut image.records)
    }

    fn save<'v>(&mut self, mark: Mark, get: impl Fn(usize) -> Option<&'v T>)
    where
        T: 'v,
    {
        if let Some(frame) = mark.frame {
            match tape_mut(&mut self.tapes, mark) {
                // A restore that was refused, or that panicked, leaves it at another frame.
                Some(tape) => tape.wind(frame - 1, self.dirty.len()),
                None => self.tapes.push(Tape::new(mark.ticket, frame, self.dirty.len())),
            }
        }
        let care = self.begin(mark);
        if care.unseen {
            self.dirty.fill();
        }
        let live = &mut Live {
            get,
            len: self.dirty.len(),
            versions: &self.versions,
            // A hook may have written to a kept value since the version was last moved on.
            incomparable: care.incomparable() || (care.kept && care.visit),
            scratch: &mut self.scratch,
        };
        match (mark.frame, tape_mut(&mut self.tapes, mark)) {
            (Some(frame), Some(tape)) => tape.record(frame, &self.dirty, live),
            _ => self.ledger.save(mark.ticket, &mut self.dirty, live),
        }
        self.dirty.clear();
    }

    /// Brings up the state at `mark`, and returns whether this store was part of it.
    ///
    /// The live values are left alone, so a seek need not be followed by a
    /// [`restore`](Self::restore). The rows that may differ count as touched.
    pub fn seek(&mut self, mark: Mark) -> bool {
        if mark.frame.is_some() && tape(&self.tapes, mark.ticket).is_none() {
            return false;
        }
        let care = self.begin(mark);
        let found = match mark.frame {
            None => self.ledger.seek(mark.ticket, &mut self.dirty),
            Some(frame) => tape_mut(&mut self.tapes, mark)
                .is_some_and(|tape| tape.seek(frame, &mut self.dirty)),
        };
        if care.unseen || care.visit {
            self.dirty.fill();
        }
        found
    }

    /// After a successful [`seek`](Self::seek), passes each row that may differ to `restore`, which
    /// must put back every one that holds a value. If it panics, the rows all stay touched.
    #[inline]
    pub fn restore(&mut self, mark: Mark, mut restore: impl FnMut(usize, Saved<'_, T, C>)) {
        let Some(saved) = self.image(mark).map(Image::reader) else { return };
        self.dirty.for_each(
            #[inline(always)]
            move |row| restore(row, saved(row)),
        );
        self.settle(mark);
    }

    /// After a [`seek`](Self::seek), one row as it was saved.
    #[inline]
    pub fn saved(&self, mark: Mark, row: usize) -> Option<Saved<'_, T, C>> {
        self.image(mark).map(|image| image.saved(row))
    }

    /// Looks up many rows of the state last saved or sought, which is `mark`'s, if there is one.
    #[inline]
    pub fn saved_rows<'a>(
        &'a self,
        mark: Option<Mark>,
    ) -> impl Fn(usize) -> Option<Saved<'a, T, C>> + Copy {
        Image::finder(mark.and_then(|mark| self.image(mark)))
    }

    /// The touched rows. After a [`seek`](Self::seek), no others differ from what was saved.
    pub fn touched(&self) -> impl Iterator<Item = usize> {
        self.dirty.iter()
    }

    /// After a [`seek`](Self::seek), whether restoring `value`, which is in `row`, would change it.
    ///
    /// Kept values cannot be compared: they count as changed if the row was touched in between.
    #[inline]
    pub fn differs(&mut self, mark: Mark, row: usize, value: &T) -> bool {
        let unordered = !C::FIXED && self.care().unordered;
        let Some(image) = image(&self.ledger, &self.tapes, mark) else { return true };
        let saved = image.saved(row);
        self.versions.get(row).is_some_and(|&version| version != image.extras[row].version)
            || saved.bytes_differ(value, &mut self.scratch)
                && !(unordered && saved.is_reordered(&self.scratch))
    }

    /// Notes that every touched row has been put back as it was at `mark`.
    #[inline]
    pub(crate) fn settle(&mut self, mark: Mark) {
        if !C::PLAIN && !self.versions.is_empty() {
            let mut versions = core::mem::take(&mut self.versions);
            if let Some(image) = self.image(mark) {
                self.dirty.for_each(|row| versions[row] = image.extras[row].version);
            }
            self.versions = versions;
        }
        self.spread(mark);
        // A hook or a setter may have left a saved field other than it was saved.
        if self.care().visit { self.cancel_seek(mark) } else { self.dirty.clear() }
    }

    #[inline]
    pub(crate) fn care(&mut self) -> Care {
        *self.care.get_or_insert_with(|| C::shape().total_care())
    }

    /// The state last saved or sought for `mark`.
    #[inline]
    pub(crate) fn image(&self, mark: Mark) -> Option<&Image<T, C>> {
        image(&self.ledger, &self.tapes, mark)
    }

    fn any_differ<'v>(&mut self, mark: Mark, get: impl Fn(usize) -> Option<&'v T>) -> bool
    where
        T: 'v,
    {
        if !self.seek(mark) {
            return false;
        }
        let (incomparable, mut any) = (self.care().incomparable(), false);
        self.each_touched(|store, row| {
            any = any
                || get(row).is_some_and(|value| incomparable || store.differs(mark, row, value));
        });
        self.cancel_seek(mark);
        any
    }

    /// Passes each touched row to `visit`, together with the store itself.
    #[inline]
    pub(crate) fn each_touched(&mut self, mut visit: impl FnMut(&mut Self, usize)) {
        let mut next = self.dirty.next(0);
        while let Some(row) = next {
            visit(self, row);
            next = self.dirty.next(row + 1);
        }
    }

    /// Makes the dirty rows cover all those in which the live values may differ from `mark`'s image.
    #[inline]
    fn begin(&mut self, mark: Mark) -> Care {
        let care = self.care();
        if !C::PLAIN && care.kept {
            // Such rows are all saved and all restored, in order, unless hooks set another order.
            self.scratch.begin_pass(care.unseen && !care.visit);
            self.clock = self.clock.wrapping_add(1);
            self.versions.resize(self.dirty.len(), 0);
            self.dirty.for_each(|row| self.versions[row] = self.clock);
        }
        self.spread(mark);
        let (dirty, stale) = self.dirty_and_stale(mark);
        if stale.maybe_any() {
            dirty.union(stale);
            stale.clear();
        }
        care
    }

    /// Ends a [`seek`](Self::seek) that restores nothing, so that its rows do not count as written to.
    ///
    /// ```
    /// # use checkpoint_core::engine::{Request, Store, Timeline};
    /// let (mut timeline, mut store, mut flag) = (<Timeline>::default(), <Store<u8>>::default(), None);
    /// store.grow(1);
    /// timeline.request(&mut flag, Request::Save, &mut |it| store.command(it, |_| Some(&3)));
    /// store.touch(0);
    ///
    /// let mark = flag.as_ref().unwrap().mark(None);
    /// store.seek(mark);
    /// store.cancel_seek(mark);
    /// assert_eq!(store.touched().count(), 0);
    /// store.seek(mark);
    /// assert_eq!(store.touched().count(), 1);
    /// ```
    pub fn cancel_seek(&mut self, mark: Mark) {
        let (dirty, stale) = self.dirty_and_stale(mark);
        stale.union(dirty);
        dirty.clear();
    }

    #[inline]
    fn dirty_and_stale(&mut self, mark: Mark) -> (&mut Bits, &mut Bits) {
        let tape = tape_mut(&mut self.tapes, mark);
        (&mut self.dirty, tape.map_or(&mut self.ledger_stale, |tape| &mut tape.stale))
    }

    /// Makes the dirty rows stale in every image but `mark`'s.
    #[inline]
    fn spread(&mut self, mark: Mark) {
        for tape in &mut self.tapes {
            let stale =
                if tape.ticket == mark.ticket { &mut self.ledger_stale } else { &mut tape.stale };
            stale.union(&self.dirty);
        }
    }
}

#[inline]
fn image<'a, T, C: Codec<T>>(
    ledger: &'a Ledger<T, C>,
    tapes: &'a [Tape<T, C>],
    mark: Mark,
) -> Option<&'a Image<T, C>> {
    match mark.frame {
        None => ledger.image(),
        Some(frame) => tape(tapes, mark.ticket)?.image(frame),
    }
}

#[inline]
fn tape<T, C>(tapes: &[Tape<T, C>], ticket: u32) -> Option<&Tape<T, C>> {
    tapes.iter().find(|tape| tape.ticket == ticket)
}

#[inline]
fn tape_mut<T, C>(tapes: &mut [Tape<T, C>], mark: Mark) -> Option<&mut Tape<T, C>> {
    tapes.iter_mut().find(|tape| tape.ticket == mark.ticket)
}
