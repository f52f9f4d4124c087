//! A physics world that only serde can read.

use checkpoint_core::{Checkpoint, Serde, Snapshot};
use rapier2d::prelude::*;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(with = Serde)]
    physics: PhysicsWorld,
}

impl Level {
    fn pile() -> Self {
        let mut physics = PhysicsWorld::new();
        physics.insert(RigidBodyBuilder::fixed(), ColliderBuilder::cuboid(20.0, 0.5));
        for index in 0..12u8 {
            let at = Vector::new(
                f32::from(index % 3) * 0.7 + f32::from(index) * 0.05,
                1.5 + f32::from(index),
            );
            physics.insert(
                RigidBodyBuilder::dynamic().translation(at),
                ColliderBuilder::cuboid(0.45, 0.45),
            );
        }
        Self { physics }
    }

    /// Every body's place after each step, bit for bit.
    fn play(&mut self, steps: usize) -> Vec<Vec<[u32; 3]>> {
        let place = |body: &RigidBody| {
            [body.translation().x, body.translation().y, body.rotation().angle()].map(f32::to_bits)
        };
        let step = |_| {
            self.physics.step();
            self.physics.bodies.iter().map(|(_, body)| place(body)).collect()
        };
        (0..steps).map(step).collect()
    }
}

#[test]
fn a_rapier_world_steps_identically_after_a_restore() {
    let straight = Level::pile().play(150).split_off(70);
    assert_ne!(straight.first(), straight.last());

    let mut level = Level::pile();
    level.play(70);
    let flag = Snapshot::of(&level);
    for _ in 0..2 {
        assert_eq!(level.play(80), straight);
        flag.restore(&mut level).unwrap();
    }
}
