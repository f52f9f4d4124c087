use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    rooms: Vec<checkpoint_core::Pool<u32>>,
}

fn main() {}
