//! How a pool is saved, restored and lent. The work is done by functions that do not know its type.

use super::Pool;
use crate::model::codec::{Accepts, Container, Contains, Flat, Known};
use crate::model::collection::{Collection, LiveStore};
#[cfg(feature = "file")]
use crate::model::load::Load;
use crate::model::lock::Lock;
use crate::model::table::{Column, Objects, Owners, Role, TableReader};
use crate::model::timeline::{Handle, Mark, Timeline};
use crate::objects::column::AnyColumn;
use crate::objects::events::Subscribers;
use crate::objects::occupants::{Occupants, retained};
use crate::value::Collected;
use crate::{AnyId, Checkpoint, Event, Object, RestoreError};

impl<T: Object> Checkpoint for Pool<T> {
    type Codec = Collected<T::Codec>;
}

impl<T: Checkpoint> Known for Pool<T> {}
impl<T: Checkpoint> Container<(T,)> for Pool<T> {}
impl<T: Checkpoint, C: Flat> Accepts<(C,)> for Pool<T> {}

impl<T: Checkpoint, C> Contains<(C,)> for Pool<T> {
    type Codec = Collected<C>;
}

impl<T: Checkpoint> Collection for Pool<T> {
    fn timeline(&self) -> &Lock<Timeline> {
        &self.occupants.timeline
    }

    fn owns(&mut self, handle: &Handle) -> bool {
        self.occupants.timeline.get_mut().owns(handle)
    }

    fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
        self.occupants.slots.visit_store(visit);
        <dyn AnyColumn<()>>::visit_store(&self.column, visit);
    }

    fn expire(&self, key: (AnyId, u64)) {
        self.column.expire(retained(key).0);
    }

    fn check(&mut self, mark: Mark) -> Result<(), RestoreError> {
        check(&mut self.occupants, &mut self.column, mark)
    }

    fn restore(&mut self, mark: Mark) {
        self.tidy();
        restore(&mut self.occupants, &mut self.column, &mut self.subscribers, mark);
        self.tidy();
    }

    fn lend(&self, mark: Mark, reader: &mut dyn TableReader) {
        lend(&self.occupants, &self.column, mark, reader);
    }

    fn reseed(&mut self, round: u8) {
        self.column.reseed(round);
    }

    #[cfg(feature = "file")]
    fn loader(&self) -> Option<&dyn Load> {
        Some(self)
    }

    #[cfg(feature = "file")]
    fn loader_mut(&mut self) -> Option<&mut dyn Load> {
        Some(self)
    }
}

fn check(
    occupants: &mut Occupants,
    column: &mut dyn AnyColumn<()>,
    mark: Mark,
) -> Result<(), RestoreError> {
    let store = column.raw();
    if !(store.care().check && store.seek(mark)) {
        return Ok(());
    }
    let result =
        occupants.saved_keys(mark).try_for_each(|key| column.check(mark, key.id.index(), key));
    column.raw().cancel_seek(mark);
    result
}

fn restore(
    occupants: &mut Occupants,
    column: &mut dyn AnyColumn<()>,
    subscribers: &mut Subscribers,
    mark: Mark,
) {
    column.raw().seek(mark);
    occupants.restore(mark, |leaving, returning| {
        if let Some(departure) = leaving {
            let id = departure.key.id;
            departure.remove_from(column, id.index(), 0, ());
            subscribers.send(Event::Removed(id));
        }
        if let Some(key) = returning {
            column.revive(key.id.index(), key);
            subscribers.send(Event::Revived(key.id));
        }
    });
    if subscribers.any() {
        column.for_each_changed(mark, &mut |id| subscribers.send(Event::Changed(id)));
    }
    column.restore(mark, None);
    subscribers.finish_restore();
}

fn lend(
    occupants: &Occupants,
    column: &dyn AnyColumn<()>,
    mark: Mark,
    reader: &mut dyn TableReader,
) {
    occupants.slots.store.lend(mark, |slots| {
        let objects = Objects::new(slots);
        reader.objects(objects);
        column.lend(mark, &mut |rows| {
            reader.column(objects, Column::new(Role::Kind, Owners::All, rows));
        });
    });
}
