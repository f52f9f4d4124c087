//! How a registry takes a state that it never saved.

use alloc::vec::Vec;
use core::fmt::Display;

use super::kind::Typed;
use super::links::{Link, TOP};
use super::{Admits, Place, RegistryOf, Threads};
use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, whole};
use crate::model::error::Refusal;
use crate::model::load::{Hierarchy, Holds, Labels, Load, Placement, Spot};
use crate::model::shape::Shape;
use crate::model::table::{Role, Slot, Word, number};
use crate::store::bits::Bits;
use crate::{AnyId, Checkpoint, Event, Transform};

type TransformCodec = <Transform as Checkpoint>::Codec;

/// The kind in a column. The first column is not one: it has the transforms.
fn kind_in(column: usize) -> Option<usize> {
    column.checked_sub(1)
}

impl<S: Threads> RegistryOf<S> {
    /// As [`Pool::set_key`](crate::Pool::set_key). A key need only be unique among the objects of one type.
    pub fn set_key(&mut self, id: impl Into<AnyId>, key: impl Display) -> bool {
        self.occupants.set_key(id.into(), &key)
    }

    /// Makes a type known before any of it is spawned, so that a load can rebuild its objects.
    /// Needs the `file` feature.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, Registry, file};
    ///
    /// #[derive(Checkpoint)]
    /// struct Bullet(f32);
    ///
    /// let mut played = Registry::new();
    /// played.register::<Bullet>();
    /// let bullet = played.spawn(Bullet(2.5));
    ///
    /// let mut fresh = Registry::new();
    /// fresh.register::<Bullet>();
    /// file::from_bytes(&file::to_bytes(&played)?, &mut fresh)?;
    /// assert_eq!(fresh[bullet].0, 2.5);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn register<T: Checkpoint + 'static>(&mut self)
    where
        S: Admits<T>,
    {
        let column = Holds::<T>::column_of(self);
        self.occupants.labels.declared.insert(column);
    }
}

/// What a load does to objects without knowing their type.
pub trait Fillable {
    fn write(&self, row: usize, out: &mut Writer);

    fn check_file(&self, row: usize, saved: &mut Reader<'_>) -> Result<(), Refusal>;

    /// See `ObjectColumn::fill`.
    fn fill(&mut self, row: usize, values: &mut Reader<'_>, changed: Option<&mut dyn FnMut(AnyId)>);

    /// Fills the objects in `slots`, and notes in `changed`, if given, those that this changes.
    fn fill_listed(
        &mut self,
        slots: &[Word],
        links: &[Link],
        values: &mut Reader<'_>,
        changed: Option<&mut Bits>,
    );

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

    fn check_file(&self, row: usize, saved: &mut Reader<'_>) -> Result<(), Refusal> {
        self.column.check_file(row, saved)
    }

    fn fill(
        &mut self,
        row: usize,
        values: &mut Reader<'_>,
        changed: Option<&mut dyn FnMut(AnyId)>,
    ) {
        self.column.fill(row, values, changed);
    }

    fn fill_listed(
        &mut self,
        slots: &[Word],
        links: &[Link],
        values: &mut Reader<'_>,
        mut changed: Option<&mut Bits>,
    ) {
        // A copy of its own can stay in registers.
        let mut rest = values.clone();
        let compare = changed.is_some();
        let note = &mut |id: AnyId| _ = changed.as_mut().map(|changed| changed.add(id.index()));
        for &slot in slots {
            self.column.fill(links[number(slot)].row as usize, &mut rest, compare.then_some(note));
        }
        *values = rest;
    }

    fn build(
        &mut self,
        row: usize,
        values: &mut Reader<'_>,
        admit: &mut dyn FnMut() -> AnyId,
    ) -> usize {
        let object = whole(values.rebuild(&T::Codec::default()));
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
    fn enter(&mut self, slot: usize, kind: usize, row: usize) {
        *self.links.edit(slot) = Link { kind: kind as u32, row: row as u32, ..Link::default() };
        self.links.link(slot as u32, TOP, None);
        *self.transforms.edit(slot) = Transform::IDENTITY;
    }

    fn occupant(&self, slot: usize) -> AnyId {
        self.occupants.at(slot).expect("the object is alive").id
    }

    /// A change is reported when the object is placed.
    fn fill_transforms(&mut self, first: Spot, count: usize, values: &mut Reader<'_>) {
        const SIZE: usize = <TransformCodec as Codec<Transform>>::SIZE;
        let records = values.take(count * SIZE).as_chunks::<SIZE>().0;
        for (record, slot) in records.iter().zip(first.slot..) {
            let transform: Transform =
                whole(Reader::new(record).rebuild(&TransformCodec::default()));
            if transform.bits() != self.transforms[slot].bits() {
                *self.transforms.edit(slot) = transform;
                if self.subscribers.any() {
                    self.scratch.moved.add(slot);
                }
            }
        }
    }

    #[inline]
    fn place_loaded(&mut self, placement: &Placement) {
        let &Placement { slot, is_untracked, is_new, .. } = placement;
        let node = self.links.node(slot as u32);
        let parent = placement.parent as u32;
        if self.subscribers.any()
            && !is_new
            && (node.parent != parent || self.scratch.moved.contains(slot))
        {
            self.subscribers.send(Event::Changed(self.occupant(slot)));
        }
        if node.untracked != is_untracked {
            self.links.edit(slot).untracked = is_untracked;
            self.inherit_tracking(slot as u32);
        }
        let there = match placement.after as u32 {
            TOP => self.links.node(parent).first,
            after => self.links.node(after).next,
        };
        if there != slot as u32 {
            self.hang(slot as u32, parent, Some(there).filter(|&there| there != TOP));
        }
    }
}

impl<S: Threads> Load for RegistryOf<S> {
    fn columns(&self) -> Vec<(Role, &'static Shape)> {
        let transforms = (Role::Component, <TransformCodec as Codec<Transform>>::shape());
        let kinds = self.kinds.iter().map(|kind| (Role::Kind, S::open(kind).shape()));
        core::iter::once(transforms).chain(kinds).collect()
    }

    fn has_kinds(&self) -> bool {
        true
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

    fn contains(&self, column: usize, slot: usize) -> bool {
        kind_in(column).is_none_or(|kind| self.links[slot].kind as usize == kind)
    }

    fn write(&self, column: usize, slot: usize, out: &mut Writer) {
        match kind_in(column) {
            Some(kind) => {
                S::open(&self.kinds[kind]).fillable().write(self.links[slot].row as usize, out)
            }
            None => out.value(&mut TransformCodec::default(), &self.transforms[slot]),
        }
    }

    fn check_file(
        &self,
        column: usize,
        slot: usize,
        saved: &mut Reader<'_>,
    ) -> Result<(), Refusal> {
        let Some(kind) = kind_in(column) else { return Ok(()) };
        S::open(&self.kinds[kind]).fillable().check_file(self.links[slot].row as usize, saved)
    }

    fn hierarchy(&mut self) -> Option<&mut dyn Hierarchy> {
        Some(self)
    }

    fn clear_except(&mut self, stays: &[bool], generations: &[[u8; 4]]) {
        self.tidy();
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
        self.occupants.set_generations(generations);
        self.links.grow(generations.len());
        self.transforms.grow(generations.len());
    }

    fn fill(&mut self, spot: Spot, count: usize, values: Option<&mut Reader<'_>>) {
        let Some(index) = kind_in(spot.column) else {
            if let Some(values) = values {
                self.fill_transforms(spot, count, values);
            }
            return;
        };
        let kind = S::open_mut(&mut self.kinds[index]).fillable_mut();
        match (self.occupants.at(spot.slot), values) {
            (Some(_), None) => {}
            (Some(_), Some(values)) => {
                let row = self.links[spot.slot].row;
                let compare = !spot.is_new && self.subscribers.any();
                let announce = &mut |id| self.subscribers.send(Event::Changed(id));
                kind.fill(row as usize, values, compare.then_some(announce));
            }
            (None, values) => {
                let mut values = values.map_or(Reader::new(&[]), |values| values.clone());
                let row =
                    kind.build(spot.row, &mut values, &mut || self.occupants.admit(spot.slot));
                self.enter(spot.slot, index, row);
            }
        }
        if spot.is_new {
            self.subscribers.announce_made(self.occupant(spot.slot));
        }
    }

    /// A change is reported when the object is placed.
    fn fill_listed(&mut self, first: Spot, slots: &[Word], values: &mut Reader<'_>) {
        let Some(index) = kind_in(first.column) else {
            return slots.iter().for_each(|&slot| {
                self.fill_transforms(Spot { slot: number(slot), ..first }, 1, values)
            });
        };
        let changed = self.subscribers.any().then_some(&mut self.scratch.moved);
        S::open_mut(&mut self.kinds[index]).fillable_mut().fill_listed(
            slots,
            &self.links[..],
            values,
            changed,
        );
    }

    fn finish(&mut self) {
        let moved = self.scratch.moved.iter().filter_map(|slot| self.occupants.at(slot));
        self.subscribers.finish_load(moved.map(|key| key.id));
        self.scratch.moved.clear();
    }
}

impl<S: Threads> Hierarchy for RegistryOf<S> {
    fn order(&self) -> Vec<(usize, usize)> {
        let slots = self.links.descendants(Some(TOP));
        slots.map(|slot| (slot as usize, self.links.node(slot).parent as usize)).collect()
    }

    fn uproot(&mut self, slot: usize) {
        let id = self.occupant(slot);
        Self::place(self, id, Place::root().keep_world()).expect("any live object can be a root");
        self.subscribers.send(Event::Changed(id));
    }

    fn place(&mut self, placements: &[Placement]) {
        placements.iter().for_each(|placement| self.place_loaded(placement));
    }
}

impl<T: Checkpoint + 'static, S: Admits<T>> Holds<T> for RegistryOf<S> {
    fn column_of(&mut self) -> usize {
        self.kind_or_new::<T>() as usize + 1
    }

    fn adopt(&mut self, spot: Spot, object: T) {
        let kind = self.kind_or_new::<T>();
        let id = self.occupants.admit(spot.slot);
        let typed = self.typed_mut::<T>(kind).expect("made for this type");
        let row = typed.put(spot.row, id, object);
        self.enter(spot.slot, kind as usize, row);
        self.subscribers.note_made(id);
    }
}
