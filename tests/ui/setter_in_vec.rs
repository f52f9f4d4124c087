use checkpoint_core::Checkpoint;

struct Body(f32);
struct Speed;

impl checkpoint_core::With<Body> for Speed {
    type State = f32;
    fn get(body: &Body) -> f32 { body.0 }
    fn set(body: &mut Body, speed: f32) { body.0 = speed }
}

#[derive(Checkpoint)]
struct Rock(#[checkpoint(with = Speed)] Body);

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    rocks: Vec<Rock>,
}

fn main() {}
