use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(clone)]
    rooms: Vec<std::rc::Rc<std::cell::RefCell<u32>>>,
}

fn main() {}
