use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
enum Ai {
    Attack { #[checkpoint] timer: f32, sound: u64 },
}

fn main() {}
