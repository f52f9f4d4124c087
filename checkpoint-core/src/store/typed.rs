//! The part of a store that knows its type: packing, unpacking, and the kept values.

use alloc::vec::Vec;
use core::convert::identity;
use core::marker::PhantomData;
use core::num::NonZeroU32;

use slab::Slab;

use super::bits::{as_run, for_each_row};
use super::image::{Extra, Image, KeptIndex, LiveRows, Pass, RowFormat};
use super::raw::{LockedStore, RawStore, StoreWork};
use crate::model::arena::{Reader, Writer, same_slice};
use crate::model::codec::{Codec, compare_or_blank, or_blank};
use crate::model::collection::LiveStore;
use crate::model::graph::VisitPointers;
use crate::model::likeness::Likeness;
use crate::model::lock::Lock;
use crate::model::records::{self, RecordOps, by_size};
use crate::model::table::Rows;
use crate::model::timeline::{Mark, Unwanted};
use crate::model::walk::same_entries;
use crate::{Checkpoint, RestoreError};

/// The saved states of one column of `T`s, and which of its rows have been written to.
///
/// Its owner numbers the values with rows, and [touches](Self::touch) each one that it changes. The
/// [module](crate::engine) has an example.
///
/// A vacant row is saved as zeros, and so may a value be. The owner therefore saves which rows are
/// filled in another store, and in a restore touches those that it fills or vacates.
#[derive(Debug)]
pub struct Store<T, C = <T as Checkpoint>::Codec> {
    pub(crate) raw: RawStore,
    /// The codecs that have kept something, by [`KeptIndex`].
    kept: Slab<C>,
    value: PhantomData<fn(&T)>,
}

impl<T, C: Codec<T>> Default for Store<T, C> {
    #[inline]
    fn default() -> Self {
        let kept_size = if Self::CAN_KEEP { size_of::<C>() } else { 0 };
        let format = RowFormat { size: C::SIZE, has_extras: !C::PLAIN, kept_size };
        let raw = RawStore::new(format, C::shape, core::mem::needs_drop::<C>());
        Self { raw, kept: Slab::new(), value: PhantomData }
    }
}

impl<T, C: Codec<T>> Store<T, C> {
    const CAN_KEEP: bool = !C::PLAIN && size_of::<C>() > 0;

    /// Makes room for the rows below `len`. New rows count as vacant until they are touched.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        self.raw.dirty.grow(len);
    }

    /// Notes that `row` may have been written to, filled or vacated.
    #[inline(always)]
    pub fn touch(&mut self, row: usize) {
        self.raw.dirty.insert(row);
    }

    /// The touched rows. After a [`seek`](Self::seek), no others differ from what was saved.
    pub fn touched(&self) -> impl Iterator<Item = usize> {
        self.raw.dirty.iter()
    }

    /// Saves the live values under `mark`. `get` gives the value in a row, if there is one.
    #[inline]
    pub fn save<'v>(&mut self, mark: Mark, get: impl Fn(usize) -> Option<&'v T>)
    where
        T: 'v,
    {
        self.raw.save(mark, &mut Live { get, kept: &mut self.kept });
    }

    /// Gives back the memory of states that nobody holds.
    #[inline]
    pub fn forget(&mut self, unwanted: &Unwanted) {
        self.raw.forget(unwanted);
        self.drop_released();
    }

    /// The memory held for the recording that `mark` is part of, or with `None` for all snapshots.
    #[inline]
    pub fn bytes(&self, mark: Option<Mark>) -> usize {
        self.raw.bytes(mark)
    }

    /// Brings up the state at `mark`, and returns whether this store was part of it.
    ///
    /// The live values are left alone, so a seek need not be followed by a
    /// [`restore`](Self::restore). The rows that may differ count as touched.
    #[inline]
    pub fn seek(&mut self, mark: Mark) -> bool {
        self.raw.seek(mark)
    }

    /// Ends a [`seek`](Self::seek) that restores nothing, so that its rows do not count as written to.
    ///
    /// ```
    /// # use checkpoint_core::engine::{Store, Timeline};
    /// let (mut timeline, mut store, mut flag) = (<Timeline>::default(), <Store<u8>>::default(), None);
    /// store.grow(1);
    /// let mark = timeline.save(&mut flag, None);
    /// store.save(mark, |_| Some(&3));
    /// store.touch(0);
    ///
    /// store.seek(mark);
    /// store.cancel_seek(mark);
    /// assert_eq!(store.touched().count(), 0);
    /// store.seek(mark);
    /// assert_eq!(store.touched().count(), 1);
    /// ```
    #[inline]
    pub fn cancel_seek(&mut self, mark: Mark) {
        self.raw.cancel_seek(mark);
    }

    /// After a successful [`seek`](Self::seek), passes each row that may differ to `restore`, which
    /// must put back every one that holds a value. If it panics, the rows all stay touched.
    #[inline]
    pub fn restore(&mut self, mark: Mark, restore: impl FnMut(usize, Saved<'_, T, C>)) {
        self.restore_some(mark, None, restore);
    }

    /// With `only` one row, the caller has to [finish](RawStore::finish_restore) the restore.
    #[inline]
    pub(crate) fn restore_some(
        &mut self,
        mark: Mark,
        only: Option<u32>,
        mut restore: impl FnMut(usize, Saved<'_, T, C>),
    ) {
        let kept = &self.kept;
        self.raw.restore(mark, only, &mut move |image, rows| {
            let (records, extras) = (&image.records[..], &image.extras[..]);
            for_each_row(
                rows,
                #[inline(always)]
                |row| {
                    restore(
                        row,
                        Saved::new(&records[row * C::SIZE..][..C::SIZE], extras, kept, row),
                    );
                },
            );
        });
        self.drop_released();
    }

    /// After a [`seek`](Self::seek), one row as it was saved.
    #[inline]
    pub fn saved(&self, mark: Mark, row: usize) -> Option<Saved<'_, T, C>> {
        self.saved_rows(Some(mark))(row)
    }

    /// Looks up many rows of the state last saved or sought, which is `mark`'s, if there is one.
    #[inline(always)]
    pub fn saved_rows<'a>(
        &'a self,
        mark: Option<Mark>,
    ) -> impl Fn(usize) -> Option<Saved<'a, T, C>> + Copy {
        // It holds the slices themselves, which a loop can then keep in registers.
        let image = mark.and_then(|mark| self.raw.image(mark));
        let (records, extras, len) = image
            .map_or((&[][..], &[][..], 0), |image| (&image.records, &image.extras, image.len()));
        #[inline(always)]
        move |row| {
            let start = row.checked_mul(C::SIZE).filter(|_| C::SIZE > 0 || row < len)?;
            let record = records.get(start..start.checked_add(C::SIZE)?)?;
            Some(Saved::new(record, extras, &self.kept, row))
        }
    }

    /// After a [`seek`](Self::seek), whether restoring `value`, which is in `row`, would change it.
    ///
    /// Kept values cannot be compared: they count as changed if the row was touched in between.
    pub fn differs(&mut self, mark: Mark, row: usize, value: &T) -> bool {
        let unordered = !C::FIXED && self.raw.care().unordered;
        let mut scratch = core::mem::take(&mut self.raw.scratch);
        let differs =
            self.raw.image(mark).zip(self.saved(mark, row)).is_none_or(|(image, saved)| {
                self.raw.has_other_version(image, row)
                    || saved.bytes_differ(value, &mut scratch)
                        && !(unordered && saved.is_reordered(&scratch))
            });
        self.raw.scratch = scratch;
        differs
    }

    #[inline]
    fn drop_released(&mut self) {
        if Self::CAN_KEEP {
            drop_kept(self.raw.released(), &mut self.kept);
        }
    }
}

fn drop_kept<C>(released: &mut Vec<KeptIndex>, kept: &mut Slab<C>) {
    while let Some(key) = released.pop() {
        kept.remove(index(&key));
    }
    if kept.is_empty() && kept.capacity() > 1024 {
        *kept = Slab::new();
    }
}

#[inline]
fn index(key: &KeptIndex) -> usize {
    key.0.get() as usize - 1
}

/// The live values, and where to put what they keep.
struct Live<'a, F, C> {
    get: F,
    kept: &'a mut Slab<C>,
}

impl<'v, T: 'v, F: Fn(usize) -> Option<&'v T>, C: Codec<T>> LiveRows for Live<'_, F, C> {
    fn pack(&mut self, rows: &[u32], start: Option<usize>, image: &mut Image, pass: &mut Pass<'_>) {
        let (records, extras) = (&mut image.records[..], &mut image.extras[..]);
        let versions = pass.versions;
        let scratch = &mut *pass.scratch;
        let mut pack = identity(
            #[inline(always)]
            |row: usize, at: usize| {
                let value = (self.get)(row);
                let record = &mut records[at * C::SIZE..][..C::SIZE];
                match value {
                    Some(value) => C::pack(value, record),
                    None => record.fill(0),
                }
                if !C::PLAIN {
                    let version = versions.get(row).copied().unwrap_or(0);
                    save_extra(value, version, &mut extras[at], self.kept, scratch);
                }
            },
        );
        if let Some(run) = as_run(rows).filter(|_| start.is_none()) {
            return run.for_each(|row| pack(row, row));
        }
        for (index, &row) in rows.iter().enumerate() {
            pack(row as usize, start.map_or(row as usize, |start| start + index));
        }
    }

    fn compare_kept(&mut self, later: &Extra, earlier: &Extra) -> Likeness {
        let mut likeness = Likeness::default();
        let (later, earlier) = match [later, earlier].map(|extra| extra.kept.as_ref().map(index)) {
            _ if !Store::<T, C>::CAN_KEEP => (None, None),
            [Some(later), Some(earlier)] => self.kept.get2_mut(later, earlier).unzip(),
            [Some(only), None] | [None, Some(only)] => (self.kept.get_mut(only), None),
            [None, None] => (None, None),
        };
        compare_or_blank(later, earlier, &mut likeness);
        likeness
    }

    fn pointers(&self, row: &Extra, visit: &mut VisitPointers<'_>) {
        if let Some(key) = row.kept.as_ref().filter(|_| !C::FIXED) {
            self.kept[index(key)].pointers(visit);
        }
    }

    fn drop_kept(&mut self, released: &mut Vec<KeptIndex>) {
        if Store::<T, C>::CAN_KEEP {
            drop_kept(released, self.kept);
        }
    }

    fn is_vacant(&self, row: usize) -> bool {
        (self.get)(row).is_none()
    }
}

#[inline(always)]
fn save_extra<T, C: Codec<T>>(
    value: Option<&T>,
    version: u32,
    extra: &mut Extra,
    kept: &mut Slab<C>,
    scratch: &mut Writer,
) {
    let can_keep = size_of::<C>() > 0;
    let Some(value) = value else {
        extra.tail.clear();
        extra.version = 0;
        if let Some(key) = extra.kept.take().filter(|_| can_keep) {
            kept.remove(index(&key));
        }
        return;
    };
    if !C::FIXED {
        scratch.clear();
    }
    let before = scratch.kept();
    if let Some(key) = extra.kept.as_ref().filter(|_| can_keep) {
        kept[index(key)].save(value, scratch);
    } else {
        let mut codec = C::default();
        codec.save(value, scratch);
        if can_keep && scratch.kept() != before {
            let key = u32::try_from(kept.insert(codec) + 1).ok().and_then(NonZeroU32::new);
            extra.kept = Some(KeptIndex(key.expect("a store keeps fewer than u32::MAX values")));
        }
    }
    extra.version = version;
    if can_keep {
        extra.kept_bytes = scratch.kept().wrapping_sub(before).try_into().unwrap_or(u32::MAX);
    }
    if !C::FIXED {
        extra.tail.clear();
        extra.tail.extend_from_slice(scratch.bytes());
    }
}

/// A store that is saved through `&`, as a [`Collection`](crate::engine::Collection)'s are.
impl<T, C: Codec<T>> Lock<Store<T, C>> {
    /// Shows `visit` the store together with its live values, for
    /// [`Collection::stores`](crate::engine::Collection::stores). `get` gives the value in a row, if
    /// there is one.
    #[inline]
    pub fn visit<'a>(
        &self,
        get: impl Fn(usize) -> Option<&'a T> + Copy,
        visit: &mut dyn FnMut(&dyn LiveStore),
    ) where
        T: 'a,
    {
        visit(&LockedStore(&|work| self.open(get, work)));
    }

    #[inline]
    pub(crate) fn open<'a>(&self, get: impl Fn(usize) -> Option<&'a T>, work: &mut StoreWork<'_>)
    where
        T: 'a,
    {
        let Store { raw, kept, .. } = &mut *self.lock();
        work(raw, &mut Live { get, kept });
    }

    /// Shows `read` the rows that were saved at `mark`.
    #[inline]
    pub fn lend(&self, mark: Mark, mut read: impl FnMut(Rows<'_>)) {
        self.lock().raw.lend(mark, &mut read);
    }
}

/// One row as it was saved. It must have held a value then.
#[derive(Debug)]
pub struct Saved<'a, T, C> {
    record: &'a [u8],
    tail: &'a [u8],
    codec: Option<&'a C>,
    value: PhantomData<fn(&T)>,
}

impl<'a, T, C: Codec<T>> Saved<'a, T, C> {
    #[inline(always)]
    fn new(record: &'a [u8], extras: &'a [Extra], kept: &'a Slab<C>, row: usize) -> Self {
        let mut saved = Self { record, tail: &[], codec: None, value: PhantomData };
        if !C::PLAIN {
            let extra = &extras[row];
            saved.tail = &extra.tail;
            saved.codec =
                extra.kept.as_ref().filter(|_| size_of::<C>() > 0).map(|key| &kept[index(key)]);
        }
        saved
    }

    /// Puts the saved fields of `value` back.
    #[inline(always)]
    pub fn restore(&self, value: &mut T) {
        or_blank(self.codec, |codec| {
            codec.restore(value, self.record, &mut Reader::new(self.tail))
        });
    }

    /// Builds the saved value anew, if `T` is whole.
    #[inline(always)]
    pub fn rebuild(&self) -> Option<T> {
        or_blank(self.codec, |codec| codec.rebuild(self.record, &mut Reader::new(self.tail)))
    }

    /// Finds out whether `value` can be restored.
    ///
    /// # Errors
    ///
    /// If a trait object in it has changed its type.
    pub fn check(&self, value: &T) -> Result<(), RestoreError> {
        or_blank(self.codec, |codec| codec.check(Some(value)))
    }

    /// The row's record, which is all zeros if the row was vacant.
    #[inline(always)]
    pub fn record(&self) -> &[u8] {
        self.record
    }

    /// The codec that holds the row's kept values, if it has any.
    #[inline(always)]
    pub fn codec(&self) -> Option<&C> {
        self.codec
    }

    /// Whether `value` has other bytes than were saved. Kept values are not compared.
    #[inline(always)]
    pub fn bytes_differ(&self, value: &T, scratch: &mut Writer) -> bool {
        if let Some(record) = [0; 128].get_mut(..C::SIZE).filter(|_| C::PLAIN) {
            C::pack(value, record);
            return records::difference(record, self.record) != 0;
        }
        scratch.clear();
        scratch.value(&mut C::default(), value);
        let (record, tail) = scratch.bytes().split_at(C::SIZE);
        !by_size!(C::SIZE, |ops| ops.same(record, self.record)) || !same_slice(self.tail, tail)
    }

    /// Whether the value that `bytes_differ` left in `scratch` differs only in its hash maps' order.
    fn is_reordered(&self, scratch: &Writer) -> bool {
        let (record, tail) = scratch.bytes().split_at(C::SIZE);
        record == self.record
            && tail.len() == self.tail.len()
            && same_entries(C::shape(), record, tail, self.tail)
    }
}
