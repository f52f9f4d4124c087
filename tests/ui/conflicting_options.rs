use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(clone, reset)]
    hp: u32,
}

fn main() {}
