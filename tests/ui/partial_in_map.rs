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
    enemies: std::collections::HashMap<u32, Enemy>,
}

fn main() {}
