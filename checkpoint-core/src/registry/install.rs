//! How a registry takes a state that it never saved.

use alloc::vec::Vec;

use super::kind::Typed;
use super::links::{Node, TOP};
use super::{Admits, Place, RegistryOf, Threads, Transform};
use crate::arena::{Reader, Writer};
use crate::collection::Collection;
use crate::install::{Adopt, Install, Link, Spot, Tree};
use crate::objects::column::Column;
use crate::objects::roster::Roster;
use crate::{AnyId, Checkpoint, Event};

/// What an install does to objects without knowing their type.
pub trait Fillable {
    fn write(&self, row: usize, out: &mut Writer);

    /// See [`Column::fill`].
    fn fill(&mut self, row: usize, values: &mut Reader<'_>, compare: bool) -> Option<AnyId>;

    /// Builds an object from the next of `values`, and returns the row that it is put in.
    fn build(
        &mut self,
        row: usize,
        values: &mut Reader<'_>,
        admit: &mut dyn FnMut() -> AnyId,
    ) -> usize;
}

impl<T: Checkpoint> Fillable for Typed<T> {
    fn write(&self, row: usize, out: &mut Writer) {
        self.column.write(row, out);
    }

    fn fill(&mut self, row: usize, values: &mut Reader<'_>, compare: bool) -> Option<AnyId> {
        self.column.fill(row, values, compare)
    }

    fn build(
        &mut self,
        row: usize,
        values: &mut Reader<'_>,
        admit: &mut dyn FnMut() -> AnyId,
    ) -> usize {
        let object = Column::build(values);
        self.put(row, admit(), object)
    }
}

impl<T: Checkpoint> Typed<T> {
    fn put(&mut self, row: usize, id: AnyId, object: T) -> usize {
        let row = self.rows.fill_preferring(row);
        self.column.put(row, id, object);
        row
    }
}

impl<S: Threads> RegistryOf<S> {
    /// Makes a newly admitted object the last root, at the origin.
    fn enter(&mut self, Spot { slot, kind, .. }: Spot, row: usize) {
        *self.links.edit(slot) = Node { kind: kind as u32, row: row as u32, ..Node::default() };
        self.links.link(slot as u32, TOP, None);
        *self.transforms.edit(slot) = Transform::IDENTITY;
    }

    fn occupant(&self, slot: usize) -> AnyId {
        self.roster.at(slot).expect("the object is alive").id
    }
}

impl<S: Threads> Install for RegistryOf<S> {
    fn roster(&mut self) -> &mut Roster {
        &mut self.roster
    }

    fn tree(&mut self) -> Option<&mut dyn Tree> {
        Some(self)
    }

    fn write(&mut self, slot: usize, out: &mut Writer) {
        let Node { kind, row, .. } = self.links[slot];
        S::open_mut(&mut self.kinds[kind as usize]).fillable().write(row as usize, out);
    }

    fn clear_except(&mut self, stays: &[bool], generations: &[[u8; 4]]) {
        self.collect();
        self.scratch.moved.clear();
        let all_stay = stays.iter().filter(|&&stays| stays).count() == self.len();
        let stays = |slot: usize| slot == TOP as usize || stays.get(slot) == Some(&true);
        for (slot, parent) in if all_stay { Vec::new() } else { self.order() }.into_iter().rev() {
            if !stays(slot) {
                self.destroy_leaf(slot as u32);
            } else if !stays(parent) {
                self.hang(slot as u32, TOP, None);
                self.scratch.moved.add(slot);
            }
        }
        self.roster.set_generations(generations);
        self.links.grow(generations.len());
        self.transforms.grow(generations.len());
    }

    fn fill(&mut self, spot: Spot, count: usize, new: bool, values: Option<&mut Reader<'_>>) {
        debug_assert_eq!(count, 1, "a registry is filled in tree order");
        let kind = S::open_mut(&mut self.kinds[spot.kind]).fillable();
        match (self.roster.at(spot.slot), values) {
            (Some(_), None) => {}
            (Some(_), Some(values)) => {
                let (row, compare) = (self.links[spot.slot].row, !new && self.subscribers.any());
                if let Some(id) = kind.fill(row as usize, values, compare) {
                    self.subscribers.send(Event::Changed(id));
                }
            }
            (None, values) => {
                let mut values = values.map_or(Reader::new(&[]), |values| values.clone());
                let row = kind.build(spot.row, &mut values, &mut || self.roster.admit(spot.slot));
                self.enter(spot, row);
            }
        }
        if new {
            self.subscribers.send(Event::Spawned(self.occupant(spot.slot)));
        }
    }

    fn finish(&mut self) {
        self.subscribers.finish_restore();
    }
}

impl<S: Threads> Tree for RegistryOf<S> {
    fn is_busy(&self) -> bool {
        self.loops_running > 0
    }

    fn kind(&self, slot: usize) -> usize {
        self.links[slot].kind as usize
    }

    fn order(&self) -> Vec<(usize, usize)> {
        let slots = self.links.descendants(Some(TOP));
        slots.map(|slot| (slot as usize, self.links.node(slot).parent as usize)).collect()
    }

    fn uproot(&mut self, slot: usize) {
        let id = self.occupant(slot);
        self.place(id, Place::root().keep_world()).expect("any live object can be a root");
        self.subscribers.send(Event::Changed(id));
    }

    fn link(&mut self, slot: usize, link: Link, new: bool) {
        let (node, parent) = (self.links[slot], link.parent as u32);
        let moved = link.transform.filter(|it| it.bits() != self.transforms[slot].bits());
        moved.inspect(|&transform| *self.transforms.edit(slot) = transform);
        let adopted = node.parent != parent || self.scratch.moved.remove(slot);
        if !new && (moved.is_some() || adopted) {
            self.subscribers.send(Event::Changed(self.occupant(slot)));
        }
        if node.untracked != link.untracked {
            self.links.edit(slot).untracked = link.untracked;
            self.inherit_tracking(slot as u32);
        }
        let there = match link.after as u32 {
            TOP => self.links.node(parent).first,
            after => self.links.node(after).next,
        };
        if there != slot as u32 {
            self.hang(slot as u32, parent, Some(there).filter(|&there| there != TOP));
        }
    }
}

impl<T: Checkpoint + 'static, S: Admits<T>> Adopt<T> for RegistryOf<S> {
    fn open(&mut self) -> (&mut dyn Install, usize) {
        let kind = self.kind_or_new::<T>();
        (self, kind as usize)
    }

    fn adopt(&mut self, spot: Spot, object: T) {
        let id = self.roster.admit(spot.slot);
        let typed = self.typed_mut::<T>(spot.kind as u32).expect("made for this type");
        let row = typed.put(spot.row, id, object);
        self.enter(spot, row);
    }
}
