use checkpoint_core::{Checkpoint, inspect};

#[derive(Clone, Copy)]
struct Point(f32, f32);

#[derive(Checkpoint)]
struct Ship(Point, Point, Vec<Point>);

#[derive(Checkpoint)]
struct Level(Vec<Ship>, Option<Ship>, Point);

fn sum(level: &Level) {
    inspect::checksum(level).unwrap();
}

fn main() {}
