//! Laying out a level.

use checkpoint_core::{Registry, Transform};

use crate::objects::*;
use crate::{Level, TIER_HEIGHT};

/// A tier has this many sections, each with one obstacle. More objects make more tiers.
const SECTIONS: u32 = 24;
const SECTION_WIDTH: f32 = 21.0;
const SECTIONS_PER_FLAG: u32 = 3;
/// No section has more objects than this.
const SECTION_OBJECTS: usize = 16;

struct Builder {
    world: Registry,
    rng: fastrand::Rng,
    /// Where the current section's obstacle stands.
    origin: [f32; 2],
}

impl Level {
    /// A level of `objects` objects, or of the knight alone. The same count gives the same level.
    pub fn new(objects: usize) -> Self {
        let mut builder =
            Builder { world: Registry::new(), rng: fastrand::Rng::with_seed(2), origin: [0.0; 2] };
        let knight = builder.world.spawn(Knight::default());
        let mut sections = 0;
        while builder.world.len() + SECTION_OBJECTS <= objects {
            builder.section(sections);
            sections += 1;
        }
        while builder.world.len() < objects {
            builder.coin([0.0, 9.0]);
        }
        let goal = (sections.min(SECTIONS) + 1) as f32 * SECTION_WIDTH;
        Self { world: builder.world, score: 0, frame: 0, knight, goal, deaths: 0 }
    }
}

impl Builder {
    fn section(&mut self, index: u32) {
        let (tier, column) = (index / SECTIONS, index % SECTIONS);
        let shift = if tier == 0 { 0.0 } else { self.rng.f32() * SECTION_WIDTH };
        self.origin = [(column + 1) as f32 * SECTION_WIDTH + shift, tier as f32 * TIER_HEIGHT];
        if tier == 0 && column > 0 && column.is_multiple_of(SECTIONS_PER_FLAG) {
            let flag = Flag { raised: false, number: column / SECTIONS_PER_FLAG };
            self.world.spawn_at(self.at([-11.0, 0.0]), flag);
        }
        let (post, sprite) = (self.origin[0], self.sprite());
        match if index < 5 { index } else { self.rng.u32(..5) } {
            0 => self.spikes(1),
            1 => {
                let facing = if self.rng.bool() { 1.0 } else { -1.0 };
                let enemy = Enemy { ai: Ai::Patrol, facing, stride: 0, armed: true, post, sprite };
                self.world.spawn_at(self.at([0.0, 0.0]), enemy);
            }
            2 => _ = self.world.spawn_at(self.at([0.0, 7.0]), Rock::Hanging),
            3 => {
                let gate = self
                    .world
                    .spawn_at(self.at([6.0, 0.0]), Gate { opening: false, lift: 0.0, sprite });
                self.world.spawn_at(self.at([0.0, 3.2]), Switch { gate: Some(gate) });
                return self.coins([-8.0, -7.0, -6.0, 8.0].map(|x| [x, 0.6]));
            }
            _ => {
                self.spikes(5);
                let platform =
                    self.world.spawn_at(self.at([0.5, 1.8]), Platform { phase: 64, post });
                for x in [-1.0, 0.0, 1.0] {
                    let coin = Coin { value: 5, sprite: self.sprite() };
                    self.world.spawn_child_at(platform, Transform::at([x, 1.0, 0.0]), coin);
                }
                return;
            }
        }
        self.coins([-2.6, -1.3, 0.0, 1.3, 2.6].map(|x| [x, 3.2 - 0.2 * x * x]));
        self.coins([6.0, 7.0, 8.0].map(|x| [x, 0.6]));
    }

    fn spikes(&mut self, count: u8) {
        for spike in 0..count {
            self.world.spawn_at(self.at([f32::from(spike) - f32::from(count / 2), 0.0]), Spikes);
        }
    }

    fn coins(&mut self, offsets: impl IntoIterator<Item = [f32; 2]>) {
        offsets.into_iter().for_each(|offset| self.coin(offset));
    }

    fn coin(&mut self, offset: [f32; 2]) {
        let coin = Coin { value: 1, sprite: self.sprite() };
        self.world.spawn_at(self.at(offset), coin);
    }

    fn sprite(&mut self) -> Sprite {
        Sprite(self.rng.u32(..))
    }

    fn at(&self, [x, y]: [f32; 2]) -> Transform {
        Transform::at([self.origin[0] + x, self.origin[1] + y, 0.0])
    }
}
