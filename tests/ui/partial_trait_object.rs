use checkpoint_core::{Checkpoint, DynCheckpoint, trait_objects};

trait Entity: DynCheckpoint {}

trait_objects!(dyn Entity: Orc);

#[derive(Checkpoint)]
struct Orc(u8, #[checkpoint(skip)] String);

impl Entity for Orc {}

fn main() {}
