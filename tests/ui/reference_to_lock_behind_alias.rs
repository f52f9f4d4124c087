use checkpoint_core::Checkpoint;

type Counter = &'static std::sync::atomic::AtomicU32;

#[derive(Checkpoint)]
struct Level(Counter);

fn main() {}
