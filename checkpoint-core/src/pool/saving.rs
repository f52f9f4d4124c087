//! How a pool is saved and restored.

use super::Pool;
use crate::codec::{Accepts, Codec, Container, Contains, Flat, Known};
use crate::collection::{Collected, Collection, collected};
use crate::engine::{Command, Mark, Timeline};
use crate::id::Claim;
use crate::objects::graves::Graves;
use crate::{Checkpoint, Event, Object, RestoreError};

impl<T: Object> Checkpoint for Pool<T> {
    type Codec = Collected<T::Codec>;
}

impl<T: Checkpoint> Known for Pool<T> {}
impl<T: Checkpoint> Container<(T,)> for Pool<T> {}
impl<T: Checkpoint, C: Flat> Accepts<(C,)> for Pool<T> {}

impl<T: Checkpoint, C> Contains<(C,)> for Pool<T> {
    type Codec = Collected<C>;
}

impl<T: Checkpoint, C> Codec<Pool<T>> for Collected<C> {
    collected!(Pool<T>, Some(T::Codec::shape));
}

impl<T: Checkpoint> Collection for Pool<T> {
    fn name(&self) -> &'static str {
        core::any::type_name::<Self>()
    }

    fn timeline(&self) -> &spin::mutex::SpinMutex<Timeline<Claim>> {
        &self.roster.timeline
    }

    fn timeline_mut(&mut self) -> &mut Timeline<Claim> {
        self.roster.timeline.get_mut()
    }

    fn command(&self, command: &mut Command) {
        self.roster.stamps.command(command);
        self.column.command(command, |_| true);
    }

    fn expire(&self, (key, _): Claim) {
        drop(self.graves.expire(key));
    }

    #[cfg(feature = "inspect")]
    fn view(&self, mark: Mark, visit: &mut dyn FnMut(crate::view::View<'_>)) {
        crate::view::View::lend(mark, &self.roster, None, self, visit);
    }

    #[cfg(feature = "inspect")]
    fn reseed(&mut self, wanted: fn(&'static crate::schema::Shape) -> bool) {
        self.column.reseed(wanted, |_| true);
    }

    #[cfg(feature = "file")]
    fn labels(&self) -> &crate::install::Labels {
        &self.roster.labels
    }

    #[cfg(feature = "file")]
    fn install(&mut self) -> &mut dyn crate::install::Install {
        self
    }

    fn check(&mut self, mark: Mark) -> Result<(), RestoreError> {
        let store = self.column.store.get_mut();
        if !(store.care().check && store.seek(mark)) {
            return Ok(());
        }
        let result = self.roster.saved_keys(mark).try_for_each(|key| {
            self.column.check(mark, key.id.index(), self.graves.get_mut(key).as_deref())
        });
        self.column.store.get_mut().cancel_seek(mark);
        result
    }

    fn restore(&mut self, mark: Mark) {
        self.collect();
        let Self { roster, column, graves, subscribers } = self;
        column.store.get_mut().seek(mark);
        roster.restore(mark, |leaving, returning| {
            if let Some(departure) = leaving
                && let key = departure.key
                && let Some(object) = column.take(key.id.index())
            {
                graves.bury(key, object, departure.claim(0, Graves::<T>::BYTES));
                subscribers.send(Event::Removed(key.id.typed()));
            }
            if let Some(key) = returning {
                column.put(key.id.index(), key.id, graves.exhume(key));
                subscribers.send(Event::Revived(key.id.typed()));
            }
        });
        if subscribers.any() {
            column.report(mark, |_| true, |id| subscribers.send(Event::Changed(id.typed())));
        }
        column.restore(mark, |_| true);
        subscribers.finish_restore();
        self.collect();
    }
}

#[cfg(feature = "inspect")]
impl<T: Checkpoint> crate::view::Columns for Pool<T> {
    fn column(&self, kind: usize) -> Option<&dyn crate::view::AnyColumn> {
        (kind == 0).then_some(&self.column)
    }
}
