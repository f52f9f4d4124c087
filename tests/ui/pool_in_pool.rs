use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Room {
    #[checkpoint]
    coins: checkpoint_core::Pool<u32>,
}

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    rooms: checkpoint_core::Pool<Room>,
}

fn main() {}
