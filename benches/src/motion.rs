//! Ten minutes of play, for the tables on rewinding.

use checkpoint_core::{History, Pool};
use fastrand::Rng;

use crate::entity::{Entity, Scene};

/// A name, and one frame's move.
pub type Motion = (&'static str, fn(&mut Entity, &mut Rng));

pub const MOTIONS: [Motion; 3] = [
    ("in straight lines, bouncing", |entity, _| {
        entity.advance();
        for (position, velocity) in entity.position.iter().zip(&mut entity.velocity) {
            if !(0.0..1000.0).contains(position) {
                *velocity = velocity.copysign(-position);
            }
        }
    }),
    ("in circles, turning a third float", |entity, _| {
        entity.cooldown += 0.01;
        entity.position[0] += entity.cooldown.cos() / 20.0;
        entity.position[1] += entity.cooldown.sin() / 20.0;
    }),
    ("at random", |entity, rng| {
        entity.position[..2].iter_mut().for_each(|part| *part += 2.0 * rng.f32() - 1.0);
    }),
];

/// Records them at 60 Hz, with every twentieth object moving.
pub fn ten_minutes(
    scene: &mut Scene<Pool<Entity>>,
    motion: fn(&mut Entity, &mut Rng),
) -> History<Pool<Entity>> {
    let (mut history, mut rng) = (History::with_capacity(usize::MAX), Rng::with_seed(5));
    for _ in 0..10 * 60 * 60 {
        scene.ids.iter().step_by(20).for_each(|&id| motion(&mut scene.level[id], &mut rng));
        history.record(&scene.level);
    }
    history
}
