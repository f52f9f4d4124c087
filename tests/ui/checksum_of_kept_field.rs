use checkpoint_core::Checkpoint;

#[derive(Checkpoint)]
struct Level {
    #[checkpoint(clone)]
    rng: fastrand::Rng,
}

fn sum(levels: &Vec<Level>) {
    let _ = checkpoint_core::inspect::checksum(levels);
}

fn main() {}
