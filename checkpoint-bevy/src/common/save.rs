//! What a checkpoint or a frame holds besides its rows.

use std::any::Any;
use std::sync::Arc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;

use super::clock::Date;

/// When a save was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// The saves are numbered in the order in which they were made, whatever was restored between.
    pub serial: u64,
    /// Whatever has a newer tick happened after the save.
    pub tick: Tick,
    /// The same, for comparing with what may be hours old.
    pub date: Date,
}

impl Moment {
    pub fn precedes(self, world: &World, tick: Tick) -> bool {
        tick.is_newer_than(self.tick, world.read_change_tick())
    }
}

/// A tick that no system takes for a change.
pub(crate) fn long_ago(world: &World) -> Tick {
    Tick::new(world.read_change_tick().get().wrapping_sub(Tick::MAX.get()))
}

#[derive(Clone, Debug)]
pub(crate) struct Save {
    pub moment: Moment,
    /// What each extension saved. They are matched by their places, so none is added while a save exists.
    pub extras: Arc<[Box<dyn Any + Send + Sync>]>,
    /// About how much memory all this takes.
    pub extra_bytes: usize,
    pub unfinished: Vec<Unfinished>,
}

/// A component that the game's `Added<T>` systems had yet to see at a save.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unfinished {
    pub entity: Entity,
    pub component: ComponentId,
    /// Whether the entity gained something, or went, just after the save.
    pub has_gained: bool,
}
