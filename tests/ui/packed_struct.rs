use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
#[repr(C, packed)]
struct Level {
    #[checkpoint]
    hp: u32,
}

fn main() {}
