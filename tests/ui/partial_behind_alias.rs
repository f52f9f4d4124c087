use checkpoint_core::Checkpoint;

#[derive(Checkpoint, Clone, Copy)]
struct Enemy {
    #[checkpoint]
    hp: u32,
    sprite: u64,
}

type Slot = Option<Enemy>;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    boss: Slot,
}

fn main() {}
