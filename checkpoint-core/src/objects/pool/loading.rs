//! How a pool takes a state that it never saved.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt::Display;

use super::Pool;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, whole};
use crate::model::error::Refusal;
use crate::model::load::{Holds, Labels, Load, Spot};
use crate::model::shape::Shape;
use crate::model::table::{Role, Slot, Word};
use crate::{Checkpoint, Event, Id};

impl<T: Checkpoint> Pool<T> {
    /// Gives an object of the level a name or number that no patch changes, such as its id in the
    /// level editor, and returns whether it is alive. Call it before
    /// [`mark_built`](crate::file::mark_built). Needs the `file` feature.
    ///
    /// A save then finds the object again whichever others are added, removed or reordered.
    ///
    /// ```
    /// use checkpoint_core::{Pool, file};
    ///
    /// fn build(names: &[&str]) -> Pool<u32> {
    ///     let mut chests = Pool::new();
    ///     for name in names {
    ///         let chest = chests.spawn(100);
    ///         chests.set_key(chest, name);
    ///     }
    ///     file::mark_built(&mut chests).unwrap();
    ///     chests
    /// }
    ///
    /// let mut played = build(&["cellar", "attic"]);
    /// *played.values_mut().last().unwrap() = 0;
    /// let bytes = file::to_bytes(&played)?;
    ///
    /// let mut patched = build(&["attic", "shed", "cellar"]);
    /// file::from_bytes(&bytes, &mut patched)?;
    /// assert!(patched.values().eq(&[0, 100, 100]));
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn set_key(&mut self, id: Id<T>, key: impl Display) -> bool {
        self.occupants.set_key(id.into(), &key)
    }
}

impl<T: Checkpoint> Load for Pool<T> {
    fn columns(&self) -> Vec<(Role, &'static Shape)> {
        vec![(Role::Kind, T::Codec::shape())]
    }

    fn labels(&self) -> &Labels {
        &self.occupants.labels
    }

    fn labels_mut(&mut self) -> &mut Labels {
        &mut self.occupants.labels
    }

    fn slots(&self) -> &[Slot] {
        &self.occupants.slots
    }

    fn contains(&self, _: usize, _: usize) -> bool {
        true
    }

    fn write(&self, _: usize, slot: usize, out: &mut Writer) {
        self.column.write(slot, out);
    }

    fn check_file(&self, _: usize, slot: usize, saved: &mut Reader<'_>) -> Result<(), Refusal> {
        self.column.check_file(slot, saved)
    }

    fn clear_except(&mut self, stays: &[bool], generations: &[Word]) {
        if stays.iter().filter(|&&stays| stays).count() < self.len() {
            self.retain_rows(|_, slot, _| stays.get(slot) == Some(&true));
        }
        self.occupants.set_generations(generations);
        self.column.entries.reserve(generations.len().saturating_sub(self.column.entries.len()));
    }

    fn fill(&mut self, spot: Spot, count: usize, values: Option<&mut Reader<'_>>) {
        let Some(values) = values else { return };
        // A copy of its own can stay in registers.
        let mut rest = values.clone();
        let slots = spot.slot..spot.slot + count;
        if spot.is_new {
            for slot in slots {
                match self.occupants.at(slot) {
                    Some(_) => self.column.fill(slot, &mut rest, None),
                    None => {
                        self.adopt(Spot { slot, ..spot }, whole(rest.rebuild(&T::Codec::default())))
                    }
                }
                if let Some(key) = self.occupants.at(slot).filter(|_| self.subscribers.any()) {
                    self.subscribers.announce_made(key.id);
                }
            }
        } else {
            let compare = self.subscribers.any();
            let announce = &mut |id| self.subscribers.send(Event::Changed(id));
            for slot in slots {
                self.column.fill(slot, &mut rest, compare.then_some(announce));
            }
        }
        *values = rest;
    }

    fn finish(&mut self) {
        self.subscribers.finish_load([]);
        self.was_loaded = true;
    }
}

impl<T: Checkpoint> Holds<T> for Pool<T> {
    fn column_of(&mut self) -> usize {
        0
    }

    #[inline]
    fn adopt(&mut self, spot: Spot, object: T) {
        let id = self.occupants.admit(spot.slot);
        self.column.put(spot.slot, id, object);
        self.subscribers.note_made(id);
    }
}
