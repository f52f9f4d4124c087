//! A duel, with shots that are spawned and destroyed all the time.

use checkpoint_core::{Checkpoint, Pool};
use ggrs::InputStatus;

const WIDTH: i32 = 200;
const LEFT: u8 = 1;
const RIGHT: u8 = 2;
const FIRE: u8 = 4;

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
struct Fighter {
    x: i32,
    hits: u32,
}

#[derive(Checkpoint)]
#[checkpoint(all)]
struct Shot {
    x: i32,
    speed: i32,
    target: usize,
}

#[derive(Checkpoint, Default)]
pub struct Duel {
    #[checkpoint]
    pub frame: usize,
    #[checkpoint]
    fighters: [Fighter; 2],
    #[checkpoint]
    shots: Pool<Shot>,
    /// The frame in which this copy of the game goes wrong.
    pub fault: Option<usize>,
}

/// What a scripted player presses. It changes every few frames, so predictions often fail.
pub fn script(player: usize, frame: i32) -> u8 {
    fastrand::Rng::with_seed((frame / 6) as u64 * 2 + player as u64).u8(..8)
}

impl Duel {
    pub fn advance(&mut self, inputs: &[(u8, InputStatus)]) {
        for (player, &(input, _)) in inputs.iter().enumerate() {
            let (target, step) =
                (1 - player, i32::from(input & RIGHT != 0) - i32::from(input & LEFT != 0));
            let x = (self.fighters[player].x + 2 * step).clamp(-WIDTH, WIDTH);
            self.fighters[player].x = x;
            if input & FIRE != 0 {
                self.shots.spawn(Shot {
                    x,
                    speed: if self.fighters[target].x < x { -3 } else { 3 },
                    target,
                });
            }
        }
        self.shots.retain_mut(|shot| {
            shot.x += shot.speed;
            let target = &mut self.fighters[shot.target];
            let hit = (shot.x - target.x).abs() < 3;
            target.hits += u32::from(hit);
            !hit && shot.x.abs() <= WIDTH
        });
        if self.fault == Some(self.frame) {
            self.fighters[1].hits += 1;
        }
        self.frame += 1;
    }
}
