use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Enemy(#[checkpoint] u32, u64);

fn main() {}
