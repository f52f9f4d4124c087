//! The objects of one type in a registry, behind a trait that hides the type.

use alloc::boxed::Box;
use core::any::Any;

use super::Transform;
use super::each::Loops;
use crate::engine::bits::Bits;
use crate::engine::{Command, Mark};
use crate::id::{AnyId, Key};
use crate::objects::column::Column;
use crate::objects::graves::Graves;
use crate::objects::roster::Departure;
use crate::objects::slots::Slots;
use crate::schema::Care;
use crate::{Checkpoint, Object, RestoreError};

/// A destroyed object, which is `None` until `for_each` hands it back, and where it was.
type Remains<T> = (Option<T>, Transform);

pub struct Typed<T: Checkpoint> {
    pub column: Column<T>,
    pub rows: Slots,
    pub graves: Graves<Remains<T>>,
    pub loops: Loops,
    exempt: Bits,
}

impl<T: Checkpoint> Default for Typed<T> {
    fn default() -> Self {
        Self {
            column: Column::default(),
            rows: Slots::default(),
            graves: Graves::default(),
            loops: Loops::default(),
            exempt: Bits::default(),
        }
    }
}

impl<T: Checkpoint> Typed<T> {
    /// How many objects are in their rows.
    #[inline]
    pub fn present(&self) -> usize {
        self.rows.filled() - self.loops.lent
    }
}

/// What a registry does to objects without knowing their type.
pub trait Kind: Any {
    fn type_name(&self) -> &'static str;

    #[cfg(feature = "inspect")]
    fn column(&self) -> &dyn crate::view::AnyColumn;

    #[cfg(feature = "inspect")]
    fn reseed(&mut self, wanted: fn(&'static crate::schema::Shape) -> bool);

    #[cfg(feature = "file")]
    fn fillable(&mut self) -> &mut dyn super::install::Fillable;

    /// Takes the object out of `row`, and buries it or drops it.
    fn remove(&mut self, row: usize, kind: u32, departure: Departure<'_>, transform: Transform);

    /// Puts a buried object in `row`, and returns where it was when it was destroyed.
    fn revive(&mut self, row: usize, key: Key) -> Transform;

    fn expire(&self, key: Key);

    fn set_exempt(&mut self, row: usize, exempt: bool);

    fn command(&self, command: &mut Command);

    fn care(&mut self) -> Care;

    /// See [`Store::seek`](crate::engine::Store::seek). The methods below follow a successful one.
    fn seek(&mut self, mark: Mark) -> bool;

    fn cancel_seek(&mut self, mark: Mark);

    fn check(&mut self, mark: Mark, row: usize, key: Key) -> Result<(), RestoreError>;

    /// Passes on each object that a restore is going to change.
    fn report(&mut self, mark: Mark, changed: &mut dyn FnMut(AnyId));

    fn restore(&mut self, mark: Mark);

    /// Adds the slot of each tracked object, for a restore by `restore_row` and then `settle`.
    fn list(&self, slots: &mut Bits);

    fn restore_row(&mut self, mark: Mark, row: usize);

    fn settle(&mut self, mark: Mark);
}

impl<T: Checkpoint + 'static> Kind for Typed<T> {
    fn type_name(&self) -> &'static str {
        core::any::type_name::<T>()
    }

    #[cfg(feature = "inspect")]
    fn column(&self) -> &dyn crate::view::AnyColumn {
        &self.column
    }

    #[cfg(feature = "inspect")]
    fn reseed(&mut self, wanted: fn(&'static crate::schema::Shape) -> bool) {
        self.column.reseed(wanted, |row| !self.exempt.contains(row));
    }

    #[cfg(feature = "file")]
    fn fillable(&mut self) -> &mut dyn super::install::Fillable {
        self
    }

    fn remove(&mut self, row: usize, kind: u32, departure: Departure<'_>, transform: Transform) {
        let (key, object) = (departure.key, self.column.take(row));
        self.loops.lent -= usize::from(object.is_none());
        self.rows.vacate(row);
        self.exempt.remove(row);
        let claimed = departure.claim(kind, Graves::<Remains<T>>::BYTES);
        drop(self.graves.bury(key, (object, transform), claimed));
    }

    fn revive(&mut self, row: usize, key: Key) -> Transform {
        let (object, transform) = self.graves.exhume(key);
        self.rows.fill(row);
        self.column.put(row, key.id, object.expect("no restore runs inside `for_each`"));
        transform
    }

    fn expire(&self, key: Key) {
        drop(self.graves.expire(key));
    }

    fn set_exempt(&mut self, row: usize, exempt: bool) {
        if exempt {
            self.exempt.add(row)
        } else {
            self.exempt.remove(row)
        };
        self.column.store.get_mut().touch(row);
    }

    fn command(&self, command: &mut Command) {
        self.column.command(command, |row| !self.exempt.contains(row));
    }

    fn care(&mut self) -> Care {
        self.column.store.get_mut().care()
    }

    fn seek(&mut self, mark: Mark) -> bool {
        self.column.store.get_mut().seek(mark)
    }

    fn cancel_seek(&mut self, mark: Mark) {
        self.column.store.get_mut().cancel_seek(mark);
    }

    fn check(&mut self, mark: Mark, row: usize, key: Key) -> Result<(), RestoreError> {
        let buried = self.graves.get_mut(key).and_then(|remains| remains.0.as_ref());
        self.column.check(mark, row, buried)
    }

    fn report(&mut self, mark: Mark, changed: &mut dyn FnMut(AnyId)) {
        self.column.report(mark, |row| !self.exempt.contains(row), changed);
    }

    fn restore(&mut self, mark: Mark) {
        self.column.restore(mark, |row| !self.exempt.contains(row));
    }

    fn list(&self, slots: &mut Bits) {
        for (row, entry) in self.column.entries.iter().enumerate() {
            if let Some(entry) = entry.as_ref().filter(|_| !self.exempt.contains(row)) {
                slots.add(entry.id.index());
            }
        }
    }

    fn restore_row(&mut self, mark: Mark, row: usize) {
        let saved = self.column.store.get_mut().saved(mark, row);
        if let Some((saved, entry)) = saved.zip(self.column.entries[row].as_mut()) {
            saved.restore(&mut entry.object);
        }
    }

    fn settle(&mut self, mark: Mark) {
        self.column.store.get_mut().settle(mark);
    }
}

/// Whether a registry's objects must be able to cross threads: [`AnyThread`] or [`OneThread`].
pub trait Threads: 'static {
    #[doc(hidden)]
    type Boxed;
    #[doc(hidden)]
    fn open(boxed: &Self::Boxed) -> &dyn Kind;
    #[doc(hidden)]
    fn open_mut(boxed: &mut Self::Boxed) -> &mut dyn Kind;
}

/// Marks the types of object that a registry with these [`Threads`] can hold.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot live in this registry",
    note = "an object derives `Checkpoint` and borrows nothing; in a `SyncRegistry` it is also `Send` and `Sync`"
)]
pub trait Admits<T: Checkpoint>: Threads {
    #[doc(hidden)]
    fn new_kind() -> Self::Boxed;
}

macro_rules! threads {
    ($(#[$doc:meta] $name:ident $($bound:ident)*;)*) => {$(
        #[$doc]
        #[derive(Debug)]
        pub enum $name {}

        impl Threads for $name {
            type Boxed = Box<dyn Kind $(+ $bound)*>;

            #[inline(always)]
            fn open(boxed: &Self::Boxed) -> &dyn Kind {
                &**boxed
            }

            #[inline(always)]
            fn open_mut(boxed: &mut Self::Boxed) -> &mut dyn Kind {
                &mut **boxed
            }
        }

        impl<T: Object<Codec: 'static $(+ $bound)*> + 'static $(+ $bound)*> Admits<T> for $name {
            fn new_kind() -> Self::Boxed {
                Box::new(Typed::<T>::default())
            }
        }
    )*};
}

threads! {
    /// The [`Threads`] of a [`Registry`](super::Registry), which holds any object.
    OneThread;
    /// The [`Threads`] of a [`SyncRegistry`](super::SyncRegistry).
    AnyThread Send Sync;
}
