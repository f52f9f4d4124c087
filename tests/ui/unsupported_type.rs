use checkpoint_core::Checkpoint;

struct Sound(String);

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    sound: Sound,
}

fn main() {}
