use checkpoint_core::Checkpoint;

trait Entity {}

#[derive(Checkpoint)]
struct Level(std::rc::Rc<std::cell::RefCell<dyn Entity>>);

fn main() {}
