use checkpoint_core::Checkpoint;

struct Sound(String);

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    sounds: Vec<Option<Sound>>,
}

fn main() {}
