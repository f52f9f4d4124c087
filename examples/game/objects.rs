//! What a level is made of. Positions are the registry's transforms, and need no field here.

use checkpoint_core::{Checkpoint, Id};

/// Stands in for an asset. No snapshot copies it, yet a revived object still has its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sprite(pub u32);

/// The player.
#[derive(Checkpoint, Clone, Debug, Default, PartialEq)]
#[checkpoint(all)]
pub struct Knight {
    /// Upward speed.
    pub rise: f32,
    /// Whether it stands on something, and can jump.
    pub grounded: bool,
}

/// Scores when touched.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
pub struct Coin {
    /// What it adds to the score.
    #[checkpoint]
    pub value: u32,
    /// Its picture.
    pub sprite: Sprite,
}

/// What an enemy is doing.
#[derive(Checkpoint, Clone, Copy, Debug, PartialEq)]
pub enum Ai {
    /// Walking to the end of its beat.
    Patrol,
    /// Standing at that end.
    Turn {
        /// Seconds until it walks back.
        timer: f32,
    },
    /// Winding up to throw.
    Attack {
        /// Seconds until the throw.
        timer: f32,
    },
}

/// Patrols, and throws its one bolt when the knight comes near.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
pub struct Enemy {
    /// What it is doing.
    #[checkpoint]
    pub ai: Ai,
    /// 1 to the right, -1 to the left.
    #[checkpoint]
    pub facing: f32,
    /// The frame of its walking animation.
    #[checkpoint]
    pub stride: u8,
    /// Whether it still has its bolt.
    #[checkpoint]
    pub armed: bool,
    /// The middle of its beat. It never changes, so it has no tag.
    pub post: f32,
    /// Its picture.
    pub sprite: Sprite,
}

/// Flies to the left for a moment.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
#[checkpoint(all)]
pub struct Bolt {
    /// Seconds until it is spent.
    pub life: f32,
}

/// Falls once, ahead of the knight, and then lies in the way.
#[derive(Checkpoint, Clone, Copy, Debug, PartialEq)]
pub enum Rock {
    /// Not yet disturbed.
    Hanging,
    /// On its way down.
    Falling {
        /// Downward speed.
        speed: f32,
    },
    /// On the ground.
    Landed,
}

/// Deadly until its switch is hit.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
pub struct Gate {
    /// Whether it has been told to open.
    #[checkpoint]
    pub opening: bool,
    /// From 0, shut, to 1, open.
    #[checkpoint]
    pub lift: f32,
    /// Its picture.
    pub sprite: Sprite,
}

/// Hangs in the air, and opens a gate.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
#[checkpoint(all)]
pub struct Switch {
    /// The gate, until the switch is hit.
    pub gate: Option<Id<Gate>>,
}

/// Sways from side to side, with coins as its children.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
pub struct Platform {
    /// Frames into its swing.
    #[checkpoint]
    pub phase: u8,
    /// The middle of its swing.
    pub post: f32,
}

impl Platform {
    /// From its middle to either end.
    pub const REACH: f32 = 2.0;
}

/// Deadly, and never changes.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
pub struct Spikes;

/// Marks a checkpoint.
#[derive(Checkpoint, Clone, Debug, PartialEq)]
pub struct Flag {
    /// Whether the knight has passed it.
    #[checkpoint]
    pub raised: bool,
    /// Counted from 1.
    pub number: u32,
}
