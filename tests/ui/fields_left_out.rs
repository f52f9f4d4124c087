use checkpoint_core::Checkpoint;

pub struct Size {
    pub w: f32,
    pub h: f32,
}

#[derive(Checkpoint)]
struct Door {
    #[checkpoint(fields(w: f32))]
    size: Size,
}

fn main() {}
