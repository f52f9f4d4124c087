//! Effects that live outside the saved state, and follow it through its events.

use checkpoint_core::Event;
use macroquad::prelude::*;
use runner_game::DT;

use crate::canvas::{Canvas, DANGER, GILT, MINT};
use crate::session::Session;

struct Spark {
    position: Vec2,
    velocity: Vec2,
    /// From 1 down to 0.
    life: f32,
    color: Color,
}

#[derive(Default)]
pub struct Sparks {
    sparks: Vec<Spark>,
    score: u32,
    /// From 1, at a death, down to 0.
    pub flash: f32,
}

impl Sparks {
    pub fn update(&mut self, session: &mut Session) {
        let (level, [x, y]) = (&session.level, session.level.knight_position());
        for event in session.events.drain() {
            if let Event::Revived(id) = event
                && let Some(transform) = level.world.world_transform(id)
            {
                self.burst([transform.position[0], transform.position[1]], 6, MINT);
            }
        }
        if level.score > std::mem::replace(&mut self.score, level.score) {
            self.burst([x + 0.5, y + 0.8], 7, GILT);
        }
        if session.death.take().is_some() {
            self.flash = 1.0;
            self.burst([x, y + 0.6], 30, DANGER);
        }
        self.flash = (self.flash - 4.0 * DT).max(0.0);
        self.sparks.retain_mut(|spark| {
            spark.position += spark.velocity * spark.life * DT;
            spark.life -= 2.2 * DT;
            spark.life > 0.0
        });
    }

    pub fn draw(&self, canvas: Canvas) {
        for spark in &self.sparks {
            canvas.polygon(spark.position.into(), 4, 0.14 * spark.life, 0.0, spark.color);
        }
    }

    fn burst(&mut self, position: [f32; 2], count: usize, color: Color) {
        self.sparks.extend((0..count).map(|_| {
            let velocity = Vec2::from_angle(fastrand::f32() * std::f32::consts::TAU)
                * (2.0 + 4.0 * fastrand::f32());
            Spark { position: position.into(), velocity, life: 1.0, color }
        }));
    }
}
