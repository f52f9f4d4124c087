//! A store for values whose writes cannot be seen: it finds what changed by comparing them all.

use alloc::vec::Vec;
use core::marker::PhantomData;

use super::typed::{Saved, Store};
use crate::model::arena::{Reader, Writer};
use crate::model::codec::Codec;
use crate::model::shape::{Care, Form, Shape};
use crate::model::timeline::{Mark, Unwanted};
use crate::{Checkpoint, RestoreError};

/// How a [`ComparedStore`] saves and compares a `T`. `()` does both by its tagged fields.
pub trait Comparison<T> {
    /// What saves it.
    type Codec: Codec<T>;

    /// Whether a codec has kept an equal value. With `None`, only bytes are compared.
    const EQ: Option<fn(&Self::Codec, &T) -> bool> = None;
}

impl<T: Checkpoint> Comparison<T> for () {
    type Codec = T::Codec;
}

/// Stands in [`Run::rows`] for a value that is not saved. It is beyond the end of any store.
pub const NO_ROW: u32 = u32::MAX >> 1;

/// Live values that lie side by side, in any order of their rows.
#[derive(Debug)]
pub struct Run<'a, T> {
    /// The row of each. A value that is not saved has [`NO_ROW`].
    pub rows: &'a [u32],
    /// The values.
    pub values: &'a [T],
}

/// The saved states of one column of an ECS.
///
/// Its owner need only [touch](Self::touch) the rows that lose their values, and show it all the
/// others in [`Run`]s.
///
/// ```
/// use checkpoint_core::engine::{ComparedStore, Run, Timeline};
///
/// let mut health = [3u32, 5];
/// let (mut timeline, mut store, mut flag) = (<Timeline>::default(), <ComparedStore<u32>>::default(), None);
/// store.grow(2);
/// let mark = timeline.save(&mut flag, None);
/// store.save(mark, |visit| visit(Run { rows: &[0, 1], values: &health }), |row| health.get(row));
///
/// health[1] = 0;
/// store.seek(mark);
/// let mut changed = Vec::new();
/// store.for_each_differing(&Run { rows: &[0, 1], values: &health }, false, |index, _| changed.push(index));
/// assert_eq!(changed, [1]);
///
/// store.saved_rows()(1).unwrap().restore(&mut health[1]);
/// store.finish_restore();
/// assert_eq!(health, [3, 5]);
/// ```
pub struct ComparedStore<T, S: Comparison<T> = ()> {
    store: Store<T, Present<T, S>>,
    /// The state last saved or sought, if that is known.
    base: Option<Mark>,
    /// Whether a seek has been neither finished nor cancelled.
    is_seeking: bool,
    /// Whether comparing before a save can leave out any row.
    is_worth_comparing: bool,
}

impl<T, S: Comparison<T>> Default for ComparedStore<T, S> {
    fn default() -> Self {
        let is_worth_comparing = !Present::<T, S>::shape().total_care().unseen;
        Self { store: Store::default(), base: None, is_seeking: false, is_worth_comparing }
    }
}

impl<T, S: Comparison<T>> core::fmt::Debug for ComparedStore<T, S> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("ComparedStore").field("base", &self.base).finish_non_exhaustive()
    }
}

impl<T, S: Comparison<T>> ComparedStore<T, S> {
    /// Whether part of a `T` has no bytes and no `==`, so that no value is provably unchanged. Such
    /// values are all saved, and count as [differing](Self::differs) if their rows were touched.
    pub fn is_opaque() -> bool {
        S::EQ.is_none() && S::Codec::shape().total_care().kept
    }

    /// As [`Store::grow`].
    #[inline]
    pub fn grow(&mut self, len: usize) {
        self.store.grow(len);
    }

    /// As [`Store::touch`].
    #[inline]
    pub fn touch(&mut self, row: usize) {
        self.store.touch(row);
    }

    /// After a [`seek`](Self::seek), the rows that may have had a value then and have none now.
    pub fn touched(&self) -> impl Iterator<Item = usize> {
        self.store.touched()
    }

    /// As [`Store::forget`].
    pub fn forget(&mut self, unwanted: &Unwanted) {
        self.store.forget(unwanted);
    }

    /// As [`Store::bytes`].
    pub fn bytes(&self, mark: Option<Mark>) -> usize {
        self.store.bytes(mark)
    }

    /// Saves the live values under `mark`. `runs` shows all of them to its argument, and `get` gives
    /// the one in a row.
    pub fn save<'v>(
        &mut self,
        mark: Mark,
        runs: impl FnOnce(&mut dyn FnMut(Run<'_, T>)),
        get: impl Fn(usize) -> Option<&'v T>,
    ) where
        T: 'v,
    {
        if let Some(records) = self.store.raw.records_to_overwrite(mark) {
            runs(&mut |run| pack::<T, S>(&run, records));
        } else if self.is_worth_comparing {
            let mut differing = Vec::new();
            runs(&mut |run| {
                self.for_each_differing(&run, false, |index, _| differing.push(run.rows[index]))
            });
            for row in differing {
                self.store.touch(row as usize);
            }
        }
        // If the game's code panics in between, the next save finds that every value differs.
        self.base = None;
        self.store.save(mark, get);
        self.base = Some(mark);
    }

    /// As [`Store::seek`].
    pub fn seek(&mut self, mark: Mark) {
        self.store.seek(mark);
        self.base = Some(mark);
        self.is_seeking = true;
    }

    /// Ends a seek, if there is one, with nothing restored.
    pub fn cancel_seek(&mut self) {
        if let Some(mark) = self.end_seek() {
            self.store.cancel_seek(mark);
        }
    }

    /// Ends a seek, if there is one, with every row put back. Returns whether there was.
    pub fn finish_restore(&mut self) -> bool {
        let mark = self.end_seek();
        if let Some(mark) = mark.filter(|&mark| self.store.raw.image(mark).is_some()) {
            self.store.raw.finish_restore(mark);
        }
        mark.is_some()
    }

    fn end_seek(&mut self) -> Option<Mark> {
        let was_seeking = core::mem::take(&mut self.is_seeking);
        self.base.filter(|_| was_seeking)
    }

    /// Looks up rows of the state last saved or sought. A row that had no value then gives `None`.
    #[inline(always)]
    pub fn saved_rows<'a>(
        &'a self,
    ) -> impl Fn(usize) -> Option<Saved<'a, T, Present<T, S>>> + Copy {
        let saved = self.store.saved_rows(self.base);
        #[inline(always)]
        move |row| saved(row).filter(|saved| saved.record()[S::Codec::SIZE] == 1)
    }

    /// Passes to `visit` the index in `run` of each value that is not as last saved or sought, or if
    /// `all` of every one, and whether it differs. It goes by bytes or `==` alone.
    #[inline(always)]
    pub fn for_each_differing(
        &self,
        run: &Run<'_, T>,
        all: bool,
        mut visit: impl FnMut(usize, bool),
    ) {
        let saved = self.store.saved_rows(self.base);
        let scratch = &mut Writer::default();
        let chunks = run.rows.chunks(64).zip(run.values.chunks(64));
        for (chunk, (rows, values)) in chunks.enumerate() {
            let differing = differing(saved, rows, values, scratch);
            let mut wanted = if all { u64::MAX >> (64 - rows.len()) } else { differing };
            while wanted != 0 {
                let at = wanted.trailing_zeros() as usize;
                wanted &= wanted - 1;
                if rows[at] != NO_ROW {
                    visit(chunk * 64 + at, differing >> at & 1 == 1);
                }
            }
        }
    }

    /// After a seek, whether restoring `value`, which is in `row`, would change it. Unlike
    /// [`for_each_differing`](Self::for_each_differing), it allows for opaque values and hash maps.
    pub fn differs(&mut self, row: usize, value: &T) -> bool {
        self.base.is_none_or(|mark| self.store.differs(mark, row, value))
    }
}

/// Gives a bit for each of 1 to 64 values that is not as saved in its row. For plain values no
/// branch in the loop depends on a record, so their cache misses overlap.
#[inline(never)]
fn differing<'a, T: 'a, S: Comparison<T> + 'a>(
    saved: impl Fn(usize) -> Option<Saved<'a, T, Present<T, S>>>,
    rows: &[u32],
    values: &[T],
    scratch: &mut Writer,
) -> u64 {
    let bits = rows.iter().zip(values).fold(0, |bits, (&row, value)| {
        let differs = match (saved(row as usize), S::EQ) {
            (Some(saved), None) => saved.bytes_differ(value, scratch),
            (Some(saved), Some(eq)) => saved.codec().is_none_or(|codec| !eq(&codec.0, value)),
            (None, _) => {
                core::hint::cold_path();
                row != NO_ROW
            }
        };
        2 * bits + u64::from(differs)
    });
    (bits << (64 - rows.len())).reverse_bits()
}

/// Packs each value of `run` into the record of its row.
#[inline(never)]
fn pack<T, S: Comparison<T>>(run: &Run<'_, T>, records: &mut [u8]) {
    let size = Present::<T, S>::SIZE;
    for (&row, value) in run.rows.iter().zip(run.values) {
        // Saturating keeps `NO_ROW` beyond the records.
        let start = (row as usize).saturating_mul(size);
        if let Some(record) = records.get_mut(start..start.saturating_add(size)) {
            Present::<T, S>::pack(value, record);
        }
    }
}

/// The codec of a [`ComparedStore`]: that of `S`, and then a byte that is 1 unless the row is vacant.
pub struct Present<T, S: Comparison<T>>(S::Codec, PhantomData<fn(&T)>);

impl<T, S: Comparison<T>> Default for Present<T, S> {
    fn default() -> Self {
        Self(S::Codec::default(), PhantomData)
    }
}

impl<T, S: Comparison<T>> core::fmt::Debug for Present<T, S> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("Present")
    }
}

impl<T, S: Comparison<T>> Codec<T> for Present<T, S> {
    const SIZE: usize = S::Codec::SIZE + 1;
    const FIXED: bool = S::Codec::FIXED;
    const PLAIN: bool = S::Codec::PLAIN;

    #[inline(always)]
    fn pack(value: &T, record: &mut [u8]) {
        S::Codec::pack(value, &mut record[..S::Codec::SIZE]);
        record[S::Codec::SIZE] = 1;
    }

    #[inline(always)]
    fn save(&mut self, value: &T, out: &mut Writer) {
        self.0.save(value, out);
    }

    fn check(&self, value: Option<&T>) -> Result<(), RestoreError> {
        self.0.check(value)
    }

    #[inline(always)]
    fn restore(&self, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
        self.0.restore(value, &record[..S::Codec::SIZE], tail);
    }

    #[inline(always)]
    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<T> {
        self.0.rebuild(&record[..S::Codec::SIZE], tail)
    }

    /// An opaque value can change unseen.
    fn shape() -> &'static Shape {
        if ComparedStore::<T, S>::is_opaque() {
            const { &Shape::of::<T>(Self::SIZE, Form::Inline(S::Codec::shape)).needing(Care::UNSEEN) }
        } else {
            const { &Shape::of::<T>(Self::SIZE, Form::Inline(S::Codec::shape)) }
        }
    }
}
