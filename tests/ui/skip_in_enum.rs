use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
enum Ai {
    Attack(#[checkpoint(skip)] u64),
}

fn main() {}
