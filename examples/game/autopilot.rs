//! A scripted player.

use crate::{Level, Switch};

/// How far ahead of an obstacle it jumps.
const LEAD: f32 = 2.6;

/// Plays well, but only as far as it has been before: it runs into each new obstacle once.
#[derive(Clone, Debug, Default)]
pub struct Autopilot {
    /// How far its deaths have taught it the level.
    known: f32,
}

impl Autopilot {
    /// One that knows the whole level.
    pub const EXPERT: Self = Self { known: f32::INFINITY };

    /// Whether to jump in this frame.
    pub fn jumps(&self, level: &Level) -> bool {
        let ([x, _], world) = (level.knight_position(), &level.world);
        let switches = world.iter::<Switch>().filter_map(|(id, _)| world.transform(id));
        let switches = switches.map(|switch| [switch.position[0], switch.position[1] - 3.0]);
        x < self.known
            && level
                .hazards()
                .chain(switches)
                .any(|[ox, oy]| oy < 1.0 && (0.0..LEAD).contains(&(ox - x)))
    }

    /// Learns from the death that has just happened.
    pub fn learn(&mut self, level: &Level) {
        self.known = self.known.max(level.knight_position()[0] + 5.0);
    }
}
