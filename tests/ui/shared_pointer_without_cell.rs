use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint]
    map: std::rc::Rc<Vec<u8>>,
}

fn main() {}
