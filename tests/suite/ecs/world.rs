//! A tiny ECS, written against `engine` alone. An entity's row in every column is its slot.

use std::any::Any;

use checkpoint_core::engine::*;
use checkpoint_core::{AnyId, Checkpoint, Whole};

/// Values by slot, and their saved states.
struct Tracked<V: Checkpoint> {
    values: Vec<Option<V>>,
    store: Lock<Store<V>>,
}

impl<V: Whole> Tracked<V> {
    fn new() -> Self {
        Self { values: Vec::new(), store: Lock::default() }
    }

    fn get(&self, slot: usize) -> Option<&V> {
        self.values.get(slot)?.as_ref()
    }

    fn edit(&mut self, slot: usize) -> &mut Option<V> {
        self.values.resize_with(self.values.len().max(slot + 1), || None);
        self.store.get_mut().grow(slot + 1);
        self.store.get_mut().touch(slot);
        &mut self.values[slot]
    }

    fn restore(&mut self, mark: Mark, mut had_value: impl FnMut(usize) -> bool) {
        let store = self.store.get_mut();
        store.seek(mark);
        store.restore(mark, |slot, saved| {
            self.values[slot] = had_value(slot).then(|| saved.rebuild().unwrap());
        });
    }
}

/// The components of one type, and for each the slot of its entity.
struct Components<C: Checkpoint> {
    values: Tracked<C>,
    owners: Tracked<u32>,
}

impl<C: Whole> Components<C> {
    fn set(&mut self, slot: usize, value: Option<C>) {
        *self.owners.edit(slot) = Some(if value.is_some() { slot as u32 } else { 0 });
        *self.values.edit(slot) = value;
    }
}

trait AnyComponents: Any {
    fn shape(&self) -> &'static Shape;
    fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore));
    fn restore(&mut self, mark: Mark);
    fn lend(&self, mark: Mark, read: &mut dyn FnMut(Column<'_>));
    fn contains(&self, slot: usize) -> bool;
    fn write(&self, slot: usize, out: &mut Writer);
    fn fill(&mut self, slot: usize, saved: Option<&mut Reader<'_>>);
}

impl<C: Whole + 'static> AnyComponents for Components<C> {
    fn shape(&self) -> &'static Shape {
        C::Codec::shape()
    }

    fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
        self.owners.store.visit(|slot| self.owners.get(slot), visit);
        self.values.store.visit(|slot| self.values.get(slot), visit);
    }

    fn restore(&mut self, mark: Mark) {
        // A value of all zeros looks like none to its store, which must be told that it came or went.
        self.owners.restore(mark, |slot| {
            self.values.edit(slot);
            true
        });
        self.values.restore(mark, |slot| self.owners.get(slot).is_some_and(|&owner| owner != 0));
    }

    fn lend(&self, mark: Mark, read: &mut dyn FnMut(Column<'_>)) {
        self.owners.store.lend(mark, |owners| {
            let owners = Owners::Listed(owners);
            self.values.store.lend(mark, |rows| read(Column::new(Role::Component, owners, rows)));
        });
    }

    fn contains(&self, slot: usize) -> bool {
        self.values.get(slot).is_some()
    }

    fn write(&self, slot: usize, out: &mut Writer) {
        out.value(&mut C::Codec::default(), self.values.get(slot).unwrap());
    }

    fn fill(&mut self, slot: usize, saved: Option<&mut Reader<'_>>) {
        self.set(slot, saved.and_then(|saved| saved.rebuild(&C::Codec::default())));
    }
}

#[derive(Default)]
pub struct World {
    pub slots: Vec<Slot>,
    saved_slots: Lock<Store<Slot>>,
    columns: Vec<Box<dyn AnyComponents>>,
    timeline: Lock<Timeline>,
    pub labels: Labels,
}

impl World {
    /// Adds a type of component. All of them come before the first entity.
    pub fn with<C: Whole + 'static>(mut self) -> Self {
        self.columns
            .push(Box::new(Components::<C> { values: Tracked::new(), owners: Tracked::new() }));
        self.slot_mut(0).generation = 1;
        self
    }

    pub fn spawn(&mut self) -> AnyId {
        let is_vacant =
            |&index: &usize| self.slots.get(index).is_none_or(|slot| slot.occupant == 0);
        let index = (1..).find(is_vacant).unwrap();
        let slot = self.slot_mut(index);
        *slot = Slot { generation: slot.generation + 1, occupant: 1 };
        AnyId::new(index as u32, slot.generation).unwrap()
    }

    pub fn despawn(&mut self, slot: usize) {
        self.slot_mut(slot).occupant = 0;
        self.columns.iter_mut().for_each(|column| column.fill(slot, None));
    }

    pub fn entities(&self) -> Vec<AnyId> {
        let filled = self.slots.iter().zip(0..).filter(|(slot, _)| slot.occupant != 0);
        filled.filter_map(|(slot, index)| AnyId::new(index, slot.generation)).collect()
    }

    pub fn get<C: Whole + 'static>(&self, id: AnyId) -> Option<&C> {
        let column = self.columns.iter().find_map(|column| (&**column as &dyn Any).downcast_ref());
        column.and_then(|column: &Components<C>| column.values.get(id.slot() as usize))
    }

    pub fn set<C: Whole + 'static>(&mut self, id: AnyId, value: Option<C>) {
        let mut columns = self.columns.iter_mut();
        let column = columns.find_map(|column| (&mut **column as &mut dyn Any).downcast_mut());
        Components::<C>::set(column.unwrap(), id.slot() as usize, value);
    }

    fn slot_mut(&mut self, index: usize) -> &mut Slot {
        self.slots.resize(self.slots.len().max(index + 1), Slot::default());
        self.saved_slots.get_mut().grow(index + 1);
        self.saved_slots.get_mut().touch(index);
        &mut self.slots[index]
    }
}

impl Checkpoint for World {
    type Codec = AsCollection;
}

impl Collection for World {
    fn timeline(&self) -> &Lock<Timeline> {
        &self.timeline
    }

    fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
        self.saved_slots.visit(|index| self.slots.get(index), visit);
        self.columns.iter().for_each(|column| column.stores(visit));
    }

    fn restore(&mut self, mark: Mark) {
        let store = self.saved_slots.get_mut();
        store.seek(mark);
        store.restore(mark, |index, saved| saved.restore(&mut self.slots[index]));
        self.columns.iter_mut().for_each(|column| column.restore(mark));
    }

    fn lend(&self, mark: Mark, reader: &mut dyn TableReader) {
        self.saved_slots.lend(mark, |slots| {
            let objects = Objects::new(slots);
            reader.objects(objects);
            for column in &self.columns {
                column.lend(mark, &mut |column| reader.column(objects, column));
            }
        });
    }

    fn loader(&self) -> Option<&dyn Load> {
        Some(self)
    }

    fn loader_mut(&mut self) -> Option<&mut dyn Load> {
        Some(self)
    }
}

impl Load for World {
    fn columns(&self) -> Vec<(Role, &'static Shape)> {
        self.columns.iter().map(|column| (Role::Component, column.shape())).collect()
    }

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn labels_mut(&mut self) -> &mut Labels {
        &mut self.labels
    }

    fn slots(&self) -> &[Slot] {
        &self.slots
    }

    fn contains(&self, column: usize, slot: usize) -> bool {
        self.columns[column].contains(slot)
    }

    fn write(&self, column: usize, slot: usize, out: &mut Writer) {
        self.columns[column].write(slot, out);
    }

    /// Whole components have no `With` in them.
    fn check_file(&self, _: usize, _: usize, _: &mut Reader<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn clear_except(&mut self, stays: &[bool], generations: &[Word]) {
        for slot in 0..self.slots.len().max(generations.len()) {
            if stays.get(slot) != Some(&true) {
                self.despawn(slot);
            }
            self.slot_mut(slot).generation =
                generations.get(slot).copied().map_or(0, u32::from_le_bytes);
        }
    }

    fn spawn(&mut self, slot: usize) {
        self.slot_mut(slot).occupant = 1;
    }

    fn remove(&mut self, column: usize, slot: usize) {
        self.columns[column].fill(slot, None);
    }

    fn fill(&mut self, spot: Spot, _: usize, values: Option<&mut Reader<'_>>) {
        self.columns[spot.column].fill(spot.slot, values);
    }
}
