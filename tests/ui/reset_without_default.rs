use checkpoint_core::Checkpoint;

struct Cache;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(reset)]
    cache: Cache,
}

fn main() {}
