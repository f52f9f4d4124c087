//! Drops the messages that are in flight at a restore.

use std::marker::PhantomData;

use bevy_ecs::prelude::*;

use crate::tracker::extension::{Extension, Restored};

/// Which systems have read a message is not known, so one that was in flight at the save is not sent
/// again either.
pub(crate) struct ClearMessages<M>(pub PhantomData<M>);

impl<M: Message> Extension for ClearMessages<M> {
    type Saved = ();

    fn save(&mut self, _: &mut World) {}

    fn after_restore(&mut self, world: &mut World, (): &(), _: &Restored) {
        clear::<M>(world);
    }
}

pub(crate) fn clear<M: Message>(world: &mut World) {
    if let Some(mut messages) = world.get_resource_mut::<Messages<M>>() {
        messages.clear();
    }
}
