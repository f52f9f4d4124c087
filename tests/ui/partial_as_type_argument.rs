use checkpoint_core::Checkpoint;

#[derive(Checkpoint, Clone, Copy)]
struct Enemy {
    #[checkpoint]
    hp: u32,
    sprite: u64,
}

#[derive(Checkpoint, Clone, Copy)]
struct Maybe<T>(Option<T>);

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    boss: Maybe<Enemy>,
}

fn main() {}
