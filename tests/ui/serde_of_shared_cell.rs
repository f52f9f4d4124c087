use checkpoint_core::Checkpoint;
use std::{cell::RefCell, rc::Rc};

#[derive(Checkpoint, Clone)]
#[checkpoint(serde)]
struct Party(Vec<Rc<RefCell<u8>>>);

fn main() {}
