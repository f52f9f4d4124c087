use checkpoint_core::Checkpoint;

struct Speed;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(with = Speed)]
    hp: u32,
}

fn main() {}
