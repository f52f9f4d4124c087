//! The rules.

use checkpoint_core::{AnyId, Checkpoint, Id, Registry, Transform};

use crate::objects::*;
use crate::{DT, RUN_SPEED, TIER_HEIGHT};

const GRAVITY: f32 = 34.0;
const JUMP_SPEED: f32 = 13.5;
/// Objects further than this from the knight, left or right, are asleep.
const AWAKE: f32 = 30.0;

/// Something that the program running the game must act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The knight passed the flag with this number.
    Flag(u32),
    /// The knight is dead.
    Died,
    /// The knight reached the goal.
    Finished,
}

/// One level in play.
#[derive(Checkpoint)]
pub struct Level {
    /// Every object.
    #[checkpoint]
    pub world: Registry,
    /// The value of the coins collected.
    #[checkpoint]
    pub score: u32,
    /// Frames played, less those that were undone.
    #[checkpoint]
    pub frame: u32,
    /// The player.
    #[checkpoint]
    pub knight: Id<Knight>,
    /// Where the level ends.
    pub goal: f32,
    /// Untagged, so it survives a restore.
    pub deaths: u32,
}

/// Where an object is in the world.
fn position(world: &Registry, id: impl Into<AnyId>) -> [f32; 2] {
    let [x, y, _] = world.world_transform(id).unwrap_or_default().position;
    [x, y]
}

fn nudge(world: &mut Registry, id: impl Into<AnyId>, dx: f32, dy: f32) {
    if let Some(Transform { position: [x, y, _], .. }) = world.transform_mut(id) {
        (*x, *y) = (*x + dx, *y + dy);
    }
}

fn within([ax, ay]: [f32; 2], [bx, by]: [f32; 2], [width, height]: [f32; 2]) -> bool {
    (ax - bx).abs() < width && (ay - by).abs() < height
}

impl Level {
    /// Where the knight's feet are.
    pub fn knight_position(&self) -> [f32; 2] {
        position(&self.world, self.knight)
    }

    /// Plays one frame.
    pub fn step(&mut self, jump: bool) -> Option<Outcome> {
        self.frame += 1;
        self.run(jump);
        let knight = self.knight_position();
        self.move_enemies(knight);
        self.move_scenery(knight);
        self.collect(knight);

        let barred = |(id, gate): (_, &Gate)| {
            gate.lift < 0.7 && within(knight, position(&self.world, id), [0.7, 6.0])
        };
        if self.hazards().any(|hazard| within(knight, hazard, [0.7, 0.8]))
            || self.world.iter().any(barred)
        {
            self.deaths += 1;
            return Some(Outcome::Died);
        }
        let mut outcome = (knight[0] >= self.goal).then_some(Outcome::Finished);
        self.world.for_each::<Flag>(|id, mut flag, world| {
            if !flag.raised && position(world, id)[0] <= knight[0] {
                flag.raised = true;
                outcome = Some(Outcome::Flag(flag.number));
            }
        });
        outcome
    }

    /// Where each thing is that the knight must jump over.
    pub(crate) fn hazards(&self) -> impl Iterator<Item = [f32; 2]> {
        fn ids<T: Checkpoint + 'static>(world: &Registry) -> impl Iterator<Item = AnyId> {
            world.iter::<T>().map(|(id, _)| id.into())
        }
        let world = &self.world;
        let all = ids::<Enemy>(world)
            .chain(ids::<Bolt>(world))
            .chain(ids::<Rock>(world))
            .chain(ids::<Spikes>(world));
        all.map(|id| position(world, id))
    }

    fn run(&mut self, jump: bool) {
        let [x, y] = self.knight_position();
        let platforms = self.world.iter::<Platform>().map(|(id, _)| position(&self.world, id));
        let under =
            platforms.filter(|&[px, py]| (px - x).abs() < Platform::REACH && py <= y + 0.01);
        let floor = under.fold(0.0, |floor, [_, py]| py.max(floor));

        let knight = &mut self.world[self.knight];
        knight.rise = if jump && knight.grounded { JUMP_SPEED } else { knight.rise - GRAVITY * DT };
        let dy = (knight.rise * DT).max(floor - y);
        knight.grounded = dy > knight.rise * DT;
        if knight.grounded {
            knight.rise = 0.0;
        }
        nudge(&mut self.world, self.knight, RUN_SPEED * DT, dy);
    }

    fn move_enemies(&mut self, knight: [f32; 2]) {
        self.world.for_each::<Enemy>(|id, mut enemy, world| {
            let [x, y] = position(world, id);
            if (x - knight[0]).abs() > AWAKE {
                return;
            }
            enemy.ai = match enemy.ai {
                _ if enemy.armed && (0.0..8.0).contains(&(x - knight[0])) => {
                    (enemy.armed, enemy.facing) = (false, -1.0);
                    Ai::Attack { timer: 0.35 }
                }
                Ai::Patrol if (x - enemy.post) * enemy.facing > 1.5 => Ai::Turn { timer: 0.4 },
                Ai::Patrol => {
                    enemy.stride = enemy.stride.wrapping_add(1);
                    nudge(world, id, enemy.facing * 1.5 * DT, 0.0);
                    Ai::Patrol
                }
                Ai::Turn { timer } if timer > 0.0 => Ai::Turn { timer: timer - DT },
                Ai::Turn { .. } => {
                    enemy.facing = -enemy.facing;
                    Ai::Patrol
                }
                Ai::Attack { timer } if timer > 0.0 => Ai::Attack { timer: timer - DT },
                Ai::Attack { .. } => {
                    world.spawn_at(Transform::at([x - 0.4, y + 0.3, 0.0]), Bolt { life: 0.5 });
                    Ai::Turn { timer: 0.6 }
                }
            };
        });
        self.world.for_each::<Bolt>(|id, mut bolt, world| {
            bolt.life -= DT;
            nudge(world, id, -3.5 * DT, 0.0);
            if bolt.life <= 0.0 {
                world.destroy(id);
            }
        });
    }

    fn move_scenery(&mut self, knight: [f32; 2]) {
        self.world.for_each::<Rock>(|id, mut rock, world| {
            let [x, y] = position(world, id);
            match *rock {
                Rock::Hanging if x - knight[0] < 12.0 => *rock = Rock::Falling { speed: 0.0 },
                Rock::Falling { speed } => {
                    let (height, fall) = (y % TIER_HEIGHT, speed * DT);
                    *rock = if fall < height {
                        Rock::Falling { speed: speed + GRAVITY * DT }
                    } else {
                        Rock::Landed
                    };
                    nudge(world, id, 0.0, -fall.min(height));
                }
                Rock::Hanging | Rock::Landed => {}
            }
        });
        self.world.for_each::<Platform>(|id, mut platform, world| {
            if (platform.post - knight[0]).abs() < AWAKE {
                platform.phase = platform.phase.wrapping_add(1);
                nudge(world, id, if platform.phase < 128 { 0.6 * DT } else { -0.6 * DT }, 0.0);
            }
        });
        for (_, mut gate) in self.world.iter_mut::<Gate>() {
            if gate.opening && gate.lift < 1.0 {
                gate.lift += 3.0 * DT;
            }
        }
    }

    fn collect(&mut self, [x, y]: [f32; 2]) {
        let chest = [x, y + 0.6];
        self.world.for_each::<Coin>(|id, coin, world| {
            if within(chest, position(world, id), [0.7, 1.0]) {
                self.score += coin.value;
                world.destroy(id);
            }
        });
        self.world.for_each::<Switch>(|id, mut switch, world| {
            if within(chest, position(world, id), [1.0, 1.1])
                && let Some(gate) = switch.gate.take()
            {
                world[gate].opening = true;
            }
        });
    }
}
