use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(all)]
    hp: u32,
}

fn main() {}
