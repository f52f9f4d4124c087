use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
#[checkpoint(after_restore = Self::redraw)]
struct Level {
    #[checkpoint]
    hp: u32,
}

fn main() {}
