use checkpoint_core::Checkpoint;

#[derive(Clone, Copy)]
struct Vec2(f32, f32);

type Path = Vec<Vec2>;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    path: Path,
}

fn main() {}
