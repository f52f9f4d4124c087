//! The level under test, with one type of object for each way in which a row can be stored.

use std::cell::Cell;

use checkpoint_core::{AnyId, Checkpoint, Pool, Registry};

use crate::support::Sprite;

#[derive(Checkpoint, Default)]
#[checkpoint(all)]
pub struct Level {
    pub score: u32,
    pub plain: Pool<Plain>,
    pub varied: Pool<Varied>,
    pub world: Registry,
}

/// An object whose saved state is one number, stored in its own way.
pub trait Subject: checkpoint_core::Object<Codec: 'static> + 'static {
    fn new(value: u8, sprite: Sprite) -> Self;
    fn set(&mut self, value: u8);
    /// The value, and the sprite's number.
    fn read(&self) -> (u8, u32);
}

/// A record, and nothing else.
#[derive(Checkpoint)]
pub struct Plain {
    #[checkpoint]
    value: u8,
    sprite: Sprite,
    #[checkpoint]
    wide: [f32; 5],
}

#[derive(Clone, Copy)]
struct Foreign(u8);

/// A tail and a kept value, of which a given change may touch only one.
#[derive(Checkpoint)]
pub struct Varied {
    #[checkpoint]
    high: Vec<u16>,
    #[checkpoint]
    low: Foreign,
    sprite: Sprite,
}

/// Changes unseen, and is visited.
#[derive(Checkpoint)]
#[checkpoint(after_restore = Self::total)]
pub struct Sly {
    #[checkpoint]
    pub high: Cell<u8>,
    #[checkpoint(clone)]
    low: Box<u8>,
    hooks: u32,
    sprite: Sprite,
}

impl Sly {
    fn total(&mut self) {
        self.hooks += 1;
    }
}

impl Subject for Plain {
    fn new(value: u8, sprite: Sprite) -> Self {
        Self { value, sprite, wide: [f32::from(value); 5] }
    }

    fn set(&mut self, value: u8) {
        (self.value, self.wide) = (value, [f32::from(value); 5]);
    }

    fn read(&self) -> (u8, u32) {
        assert_eq!(self.wide, [f32::from(self.value); 5]);
        (self.value, self.sprite.number)
    }
}

impl Subject for Varied {
    fn new(value: u8, sprite: Sprite) -> Self {
        Self { high: vec![7; usize::from(value / 4)], low: Foreign(value % 4), sprite }
    }

    fn set(&mut self, value: u8) {
        (self.high, self.low) = (vec![7; usize::from(value / 4)], Foreign(value % 4));
    }

    fn read(&self) -> (u8, u32) {
        (self.high.len() as u8 * 4 + self.low.0, self.sprite.number)
    }
}

impl Subject for Sly {
    fn new(value: u8, sprite: Sprite) -> Self {
        Self { high: Cell::new(value / 4), low: Box::new(value % 4), hooks: 0, sprite }
    }

    fn set(&mut self, value: u8) {
        (*self.high.get_mut(), *self.low) = (value / 4, value % 4);
    }

    fn read(&self) -> (u8, u32) {
        (self.high.get() * 4 + *self.low, self.sprite.number)
    }
}

/// Runs `$body` with `$t` as the type of object that has the number `$kind`.
macro_rules! with_kind {
    ($kind:expr, $t:ident => $body:expr) => {
        match $kind {
            0 => {
                type $t = super::level::Plain;
                $body
            }
            1 => {
                type $t = super::level::Varied;
                $body
            }
            _ => {
                type $t = super::level::Sly;
                $body
            }
        }
    };
}
pub(super) use with_kind;

/// An id's slot and generation.
pub fn numbers(id: impl Into<AnyId>) -> (usize, u32) {
    let text = format!("{:?}", id.into());
    let (slot, generation) = text.split_once('v').unwrap();
    (slot.parse().unwrap(), generation.parse().unwrap())
}
