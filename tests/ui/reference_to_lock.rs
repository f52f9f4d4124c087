use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    gold: &'static std::sync::Mutex<u32>,
}

fn main() {}
