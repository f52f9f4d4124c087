//! Tells what came first, however long the game has run.
//!
//! Bevy's ticks have 32 bits, so it stops counting the age of one at [`Tick::MAX`]. That takes some
//! hours of play, after which a checkpoint and the spawns that followed it all seem equally old. So
//! the plugin turns the ticks that it keeps into [`Date`]s while they are still exact.

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::prelude::*;

/// A tick with 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Date(u64);

impl Date {
    /// The date of `tick`. One whose age is no longer counted comes before all others.
    pub fn of(world: &World, tick: Tick) -> Self {
        let now = world.read_change_tick();
        let age = now.get().wrapping_sub(tick.get());
        if age >= Tick::MAX.get() {
            return Self(0);
        }
        Self(world.resource::<Clock>().date(now).0 - u64::from(age))
    }
}

/// The date at which Bevy last checked its ticks, which it does several times before they wrap
/// round. Its low 32 bits are the tick.
#[derive(Resource)]
pub(crate) struct Clock(Date);

impl Default for Clock {
    /// It starts a whole round in, so that no age reaches back before zero.
    fn default() -> Self {
        Self(Date(1 << 32))
    }
}

impl Clock {
    fn date(&self, now: Tick) -> Date {
        let Date(last_check) = self.0;
        let elapsed = now.get().wrapping_sub(last_check as u32);
        Date(last_check + u64::from(elapsed))
    }

    pub fn check_ticks(&mut self, check: CheckChangeTicks) {
        self.0 = self.date(check.present_tick());
    }
}
