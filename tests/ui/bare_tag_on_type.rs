use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
#[checkpoint]
struct Level {
    hp: u32,
}

fn main() {}
