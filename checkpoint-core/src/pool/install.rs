//! How a pool takes a state that it never saved.

use super::Pool;
use crate::arena::{Reader, Writer};
use crate::install::{Adopt, Install, Spot, Tree};
use crate::objects::column::Column;
use crate::objects::roster::Roster;
use crate::{Checkpoint, Event};

impl<T: Checkpoint> Install for Pool<T> {
    fn roster(&mut self) -> &mut Roster {
        &mut self.roster
    }

    fn tree(&mut self) -> Option<&mut dyn Tree> {
        None
    }

    fn write(&mut self, slot: usize, out: &mut Writer) {
        self.column.write(slot, out);
    }

    fn clear_except(&mut self, stays: &[bool], generations: &[[u8; 4]]) {
        if stays.iter().filter(|&&stays| stays).count() < self.len() {
            self.retain_rows(|_, slot, _| stays.get(slot) == Some(&true));
        }
        self.roster.set_generations(generations);
        self.column.entries.reserve(generations.len().saturating_sub(self.column.entries.len()));
    }

    fn fill(&mut self, spot: Spot, count: usize, new: bool, values: Option<&mut Reader<'_>>) {
        let Some(values) = values else { return };
        let (slots, mut rest) = (spot.slot..spot.slot + count, values.clone());
        if new {
            for slot in slots {
                match self.roster.at(slot) {
                    Some(_) => _ = self.column.fill(slot, &mut rest, false),
                    None => self.adopt(Spot { slot, ..spot }, Column::build(&mut rest)),
                }
                if let Some(key) = self.roster.at(slot).filter(|_| self.subscribers.any()) {
                    self.subscribers.send(Event::Spawned(key.id.typed()));
                }
            }
        } else {
            let compare = self.subscribers.any();
            for slot in slots {
                if let Some(id) = self.column.fill(slot, &mut rest, compare) {
                    self.subscribers.send(Event::Changed(id.typed()));
                }
            }
        }
        *values = rest;
    }

    fn finish(&mut self) {
        self.subscribers.finish_restore();
    }
}

impl<T: Checkpoint> Adopt<T> for Pool<T> {
    fn open(&mut self) -> (&mut dyn Install, usize) {
        (self, 0)
    }

    #[inline]
    fn adopt(&mut self, spot: Spot, object: T) {
        self.column.put(spot.slot, self.roster.admit(spot.slot), object);
    }
}
