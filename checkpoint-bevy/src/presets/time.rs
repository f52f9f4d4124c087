//! Saves the game's clocks. `Time<Real>` is the wall clock, and goes on.

use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time, Virtual};

use crate::common::requests::is_in_fixed_step;
use crate::tracker::extension::{Extension, Restored};

pub(crate) struct Clocks;

impl Extension for Clocks {
    type Saved = Option<(Time<Virtual>, Time<Fixed>)>;

    fn save(&mut self, world: &mut World) -> Self::Saved {
        Some((*world.get_resource()?, *world.get_resource()?))
    }

    fn after_restore(&mut self, world: &mut World, saved: &Self::Saved, _: &Restored) {
        let Some((virtual_time, mut fixed)) = *saved else { return };
        if is_in_fixed_step(world) {
            // Bevy runs steps until the overstep is used up. With the saved one put back each time,
            // a game that restores in every step might never get to the end of the frame.
            fixed.discard_overstep(fixed.overstep());
            fixed.accumulate_overstep(world.resource::<Time<Fixed>>().overstep());
            world.insert_resource(fixed.as_generic());
        } else {
            world.insert_resource(virtual_time.as_generic());
        }
        world.insert_resource(virtual_time);
        world.insert_resource(fixed);
    }
}
