use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(copy)]
    hp: u32,
}

fn main() {}
