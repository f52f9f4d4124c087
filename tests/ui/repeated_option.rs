use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(clone, clone)]
    hp: u32,
}

fn main() {}
