use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Room {
    #[checkpoint]
    coins: checkpoint_core::Pool<u32>,
}

fn add(world: &mut checkpoint_core::Registry, room: Room) {
    world.spawn(room);
}

fn main() {}
