use checkpoint_core::Checkpoint;

#[derive(Checkpoint, Clone, Copy)]
struct Enemy {
    #[checkpoint]
    hp: u32,
    sprite: u64,
}

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    boss: Option<Enemy>,
}

fn main() {}
