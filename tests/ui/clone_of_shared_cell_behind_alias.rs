use checkpoint_core::Checkpoint;

type Shared = std::sync::Arc<std::sync::Mutex<u32>>;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(clone)]
    gold: Shared,
}

fn main() {}
