//! The objects of one type: those that are alive, their saved states, and the retained ones.

use alloc::vec::Vec;

use hashbrown::HashMap;

#[cfg(feature = "file")]
use crate::model::arena::{Reader, Writer};
use crate::model::codec::Codec;
use crate::model::collection::LiveStore;
use crate::model::id::{AnyId, Key};
use crate::model::lock::Lock;
use crate::model::table::Rows;
use crate::model::timeline::Mark;
use crate::store::raw::{LockedStore, RawStore, StoreWork};
use crate::store::typed::Store;
use crate::value::reseed;
use crate::{Checkpoint, RestoreError};

/// The id sits beside the object, so that a look-up touches one cache line.
#[derive(Clone)]
pub struct Entry<T> {
    pub id: AnyId,
    pub object: T,
}

/// Objects by row. Every way to a `&mut T` notes the write.
///
/// A retained object has an `X` beside it, which says where it was.
pub struct ObjectColumn<T: Checkpoint, X = ()> {
    pub entries: Vec<Option<Entry<T>>>,
    pub store: Lock<Store<T>>,
    pub retained: Lock<Retained<T, X>>,
}

impl<T: Checkpoint, X> Default for ObjectColumn<T, X> {
    fn default() -> Self {
        Self { entries: Vec::new(), store: Lock::default(), retained: Lock::default() }
    }
}

impl<T: Checkpoint, X> ObjectColumn<T, X> {
    #[inline(always)]
    pub fn get(&self, row: usize, id: AnyId) -> Option<&T> {
        match self.entries.get(row) {
            Some(Some(entry)) if entry.id == id => Some(&entry.object),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize, id: AnyId) -> Option<&mut T> {
        let entry = self.entries.get_mut(row)?.as_mut().filter(|entry| entry.id == id)?;
        self.store.get_mut().touch(row);
        Some(&mut entry.object)
    }

    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        wanted: [(usize, AnyId); N],
    ) -> Option<[&mut T; N]> {
        wanted.iter().try_for_each(|&(row, id)| self.get_mut(row, id).map(drop))?;
        let entries = self.entries.get_disjoint_mut(wanted.map(|(row, _)| row)).ok()?;
        Some(entries.map(|entry| &mut entry.as_mut().expect("found above").object))
    }

    #[inline]
    pub fn put(&mut self, row: usize, id: AnyId, object: T) {
        if row >= self.entries.len() {
            self.entries.resize_with(row + 1, || None);
            self.store.get_mut().grow(row + 1);
        }
        self.entries[row] = Some(Entry { id, object });
        self.store.get_mut().touch(row);
    }

    /// Gives the object in `row` the next of `values`. If that is going to change it, `changed` is told first, so
    /// that a hook which panics loses no event.
    #[cfg(feature = "file")]
    #[inline(always)]
    pub fn fill(
        &mut self,
        row: usize,
        values: &mut Reader<'_>,
        changed: Option<&mut dyn FnMut(AnyId)>,
    ) {
        let changed = changed.filter(|_| self.differs(row, values.rest()));
        self.store.get_mut().touch(row);
        let entry = self.entries[row].as_mut().expect("the object is alive");
        if let Some(changed) = changed {
            changed(entry.id);
        }
        values.restore(&T::Codec::default(), &mut entry.object);
    }

    #[cfg(feature = "file")]
    #[cold]
    fn differs(&self, row: usize, values: &[u8]) -> bool {
        let mut present = Writer::default();
        self.write(row, &mut present);
        !values.starts_with(present.bytes())
    }

    #[cfg(feature = "file")]
    pub fn check_file(
        &self,
        row: usize,
        saved: &mut Reader<'_>,
    ) -> Result<(), crate::model::error::Refusal> {
        let entry = self.entries[row].as_ref().expect("the object is alive");
        saved.check_file::<T, T::Codec>(&entry.object)
    }

    #[cfg(feature = "file")]
    pub fn write(&self, row: usize, out: &mut Writer) {
        let entry = self.entries[row].as_ref().expect("the object is alive");
        out.value(&mut T::Codec::default(), &entry.object);
    }
}

/// What pools and registries do to a column without knowing its type. Each method is compiled for
/// every type, so none does more than needs the type.
pub trait AnyColumn<X> {
    fn raw(&mut self) -> &mut RawStore;

    /// Locks the store, and does `work` on it and the objects.
    fn open(&self, work: &mut StoreWork<'_>);

    /// The id of the object in `row`.
    fn id(&self, row: usize) -> Option<AnyId>;

    /// The memory that the object in `row` would take, if it were retained.
    fn retained_bytes(&self, row: usize) -> usize;

    /// Takes the object out of `row`, and retains it or drops it. Returns `false` if a running
    /// `for_each` has it.
    ///
    /// Its key comes in two parts because those are passed in registers, where a `Key` is not.
    fn remove(&mut self, row: usize, id: AnyId, epoch: u32, is_held: bool, whereabouts: X) -> bool;

    /// Puts a retained object in `row`, and returns where it was.
    fn revive(&mut self, row: usize, key: Key) -> X;

    fn expire(&self, key: Key);

    /// After a seek, whether the object that was saved in `row`, alive or retained, fits it.
    fn check(&mut self, mark: Mark, row: usize, key: Key) -> Result<(), RestoreError>;

    /// After a seek, restores all the objects. Or restores only one, and leaves it to the caller to
    /// [finish](RawStore::finish_restore).
    fn restore(&mut self, mark: Mark, only: Option<u32>);

    fn reseed(&mut self, round: u8);
}

impl<X> dyn AnyColumn<X> + '_ {
    pub fn visit_store(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
        visit(&LockedStore(&|work| self.open(work)));
    }

    pub fn lend(&self, mark: Mark, read: &mut dyn FnMut(Rows<'_>)) {
        self.open(&mut |store, _| store.lend(mark, read));
    }

    /// After a seek, passes on each object that a restore is going to change.
    pub fn for_each_changed(&self, mark: Mark, changed: &mut dyn FnMut(AnyId)) {
        self.open(&mut |store, live| {
            store.find_changed(mark, live, &mut |row| {
                changed(self.id(row).expect("a row that changes has an object"));
                true
            });
        });
    }
}

impl<T: Checkpoint, X: Copy> AnyColumn<X> for ObjectColumn<T, X> {
    fn raw(&mut self) -> &mut RawStore {
        &mut self.store.get_mut().raw
    }

    fn open(&self, work: &mut StoreWork<'_>) {
        let entries = &self.entries[..];
        self.store.open(move |row| entries[row].as_ref().map(|entry| &entry.object), work);
    }

    fn id(&self, row: usize) -> Option<AnyId> {
        Some(self.entries.get(row)?.as_ref()?.id)
    }

    #[inline]
    fn retained_bytes(&self, row: usize) -> usize {
        Retained::<T, X>::BYTES
            + self.entries[row].as_ref().map_or(0, |entry| T::Codec::heap(&entry.object))
    }

    #[inline]
    fn remove(&mut self, row: usize, id: AnyId, epoch: u32, is_held: bool, whereabouts: X) -> bool {
        let Retained { index, objects } = self.retained.get_mut();
        let entry = &mut self.entries[row];
        let was_there = entry.is_some();
        self.store.get_mut().touch(row);
        match index.put(id, epoch, whereabouts, is_held) {
            Some(place) => {
                if place == objects.len() {
                    objects.reserve_exact(index.capacity() - place);
                    objects.push(None);
                }
                objects[place] = entry.take().map(|entry| entry.object);
            }
            None => *entry = None,
        }
        was_there
    }

    fn revive(&mut self, row: usize, key: Key) -> X {
        let (object, whereabouts) = self.retained.get_mut().take(key);
        self.entries[row] = Some(Entry { id: key.id, object });
        self.store.get_mut().touch(row);
        whereabouts
    }

    fn expire(&self, key: Key) {
        // The lock is let go of first.
        let object = self.retained.lock().expire(key);
        drop(object);
    }

    fn check(&mut self, mark: Mark, row: usize, key: Key) -> Result<(), RestoreError> {
        if T::Codec::PLAIN {
            return Ok(());
        }
        let retained = self.retained.get_mut().get_mut(key).and_then(|object| object.as_ref());
        let object = retained.or(self.entries[row].as_ref().map(|entry| &entry.object));
        let saved = self.store.get_mut().saved(mark, row);
        saved.zip(object).map_or(Ok(()), |(saved, object)| saved.check(object))
    }

    fn restore(&mut self, mark: Mark, only: Option<u32>) {
        let entries = &mut self.entries[..];
        self.store.get_mut().restore_some(
            mark,
            only,
            #[inline(always)]
            move |row, saved| {
                if let Some(entry) = &mut entries[row] {
                    saved.restore(&mut entry.object);
                }
            },
        );
    }

    fn reseed(&mut self, round: u8) {
        let raw = &self.store.get_mut().raw;
        let tracked = self.entries.iter_mut().enumerate().filter(|&(row, _)| !raw.is_exempt(row));
        reseed(tracked.filter_map(|(_, entry)| Some(&mut entry.as_mut()?.object)), round);
    }
}

/// The destroyed objects that a saved state still holds, each with an `X` that says where it was.
pub struct Retained<T, X> {
    index: RetainedIndex<X>,
    /// In the order of the index's entries. `None` while the object is alive again, or a running `for_each` has it.
    objects: Vec<Option<T>>,
}

impl<T, X> Default for Retained<T, X> {
    fn default() -> Self {
        Self {
            index: RetainedIndex { entries: Vec::new(), places: HashMap::default() },
            objects: Vec::new(),
        }
    }
}

impl<T, X: Copy> Retained<T, X> {
    /// The memory that one object takes, with its share of the spare room.
    pub const BYTES: usize = (size_of::<RetainedEntry<X>>() + size_of::<Option<T>>()) * 3 / 2
        + 4 * size_of::<(Key, u32)>();

    /// Takes an object out, to be alive again. Its holds stay.
    #[inline]
    pub fn take(&mut self, key: Key) -> (T, X) {
        const KEPT: &str = "an object is retained while a saved state holds it";
        let place = self.index.find(key).expect(KEPT);
        (self.objects[place].take().expect(KEPT), self.index.entries[place].whereabouts)
    }

    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut Option<T>> {
        self.objects.get_mut(self.index.find(key)?)
    }

    /// Ends one hold, and returns the object if it was the last and the object is destroyed.
    #[inline]
    pub fn expire(&mut self, key: Key) -> Option<T> {
        let object = self.objects.swap_remove(self.index.expire(key)?);
        self.objects.shrink_to(self.index.entries.capacity());
        object
    }
}

struct RetainedEntry<X> {
    key: Key,
    holds: u32,
    whereabouts: X,
}

/// The entries are not in the map itself, which is at most half full.
struct RetainedIndex<X> {
    entries: Vec<RetainedEntry<X>>,
    places: HashMap<Key, u32>,
}

impl<X: Copy> RetainedIndex<X> {
    pub fn capacity(&self) -> usize {
        self.entries.capacity()
    }

    /// Returns the object's place if it has just got a hold or has older ones. A new place is the next.
    #[inline(never)]
    pub fn put(&mut self, id: AnyId, epoch: u32, whereabouts: X, is_held: bool) -> Option<usize> {
        let key = Key { id, epoch };
        let Self { entries, places } = self;
        if is_held && entries.len() == entries.capacity() {
            entries.reserve_exact(entries.len() / 4 + 4);
            // A map that is over half full grows to be rid of removed keys, at a random moment.
            places.reserve(2 * entries.capacity() - places.len());
        }
        let place = if is_held {
            *places.entry(key).or_insert(entries.len() as u32)
        } else {
            *places.get(&key)?
        };
        if place as usize == entries.len() {
            entries.push(RetainedEntry { key, holds: 0, whereabouts });
        }
        let entry = &mut entries[place as usize];
        entry.holds += u32::from(is_held);
        entry.whereabouts = whereabouts;
        Some(place as usize)
    }

    fn find(&self, key: Key) -> Option<usize> {
        self.places.get(&key).map(|&place| place as usize)
    }

    /// If that was the last hold, removes the entry as `swap_remove` does, and returns its place.
    fn expire(&mut self, key: Key) -> Option<usize> {
        let place = self.find(key)?;
        let Self { entries, places } = self;
        entries[place].holds -= 1;
        if entries[place].holds > 0 {
            return None;
        }
        places.remove(&key);
        entries.swap_remove(place);
        if let Some(moved) = entries.get(place).and_then(|moved| places.get_mut(&moved.key)) {
            *moved = place as u32;
        }
        if entries.capacity() > entries.len() * 3 / 2 + 1024 {
            entries.shrink_to(entries.len() * 5 / 4 + 512);
            places.shrink_to(2 * entries.capacity());
        }
        Some(place)
    }
}
