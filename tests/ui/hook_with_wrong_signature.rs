use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
#[checkpoint(after_restore = redraw)]
struct Level {
    #[checkpoint]
    hp: u32,
}

fn redraw(_: &Level, _: f32) {}

fn main() {}
