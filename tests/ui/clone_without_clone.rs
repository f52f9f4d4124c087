use checkpoint_core::Checkpoint;

struct Sound;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(clone)]
    sound: Sound,
}

fn main() {}
