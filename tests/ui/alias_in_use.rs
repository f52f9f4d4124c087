use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(alias = "mp")]
    hp: u32,
    #[checkpoint]
    mp: u32,
}

fn main() {}
