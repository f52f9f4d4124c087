use checkpoint_core::Checkpoint;

#[derive(Clone)]
struct Stock;

#[derive(Checkpoint)]
struct Shop(#[checkpoint(serde)] Stock);

fn main() {}
