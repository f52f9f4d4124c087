use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
enum Ai {
    #[checkpoint]
    Idle,
}

fn main() {}
