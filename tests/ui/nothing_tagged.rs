use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    hp: u32,
}

fn save(level: &Level) {
    let _ = checkpoint_core::Snapshot::of(level);
}

fn main() {}
