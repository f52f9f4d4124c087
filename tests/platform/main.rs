//! Plays a level with the core's `std` feature off, and panics if anything comes out wrong.
//!
//! The checksums were taken on a 64-bit machine. CI runs this there, and on `wasm32`.

#![deny(clippy::pedantic)]

use std::collections::BTreeMap;

use flags::inspect::checksum;
use flags::{Checkpoint, History, Id, Pool, Registry, Snapshot};

#[derive(Checkpoint)]
enum Ai {
    Idle,
    Chase { target: Id<Enemy>, patience: u8 },
    Wait(usize),
}

#[derive(Checkpoint)]
struct Enemy(Ai, isize, String);

#[derive(Checkpoint, Default)]
struct Level(usize, Pool<Enemy>, Registry, BTreeMap<u16, Vec<f64>>);

impl Level {
    fn play(&mut self, frame: u8) {
        self.0 += usize::from(frame) << 20;
        let ai = match self.1.ids().next_back() {
            Some(target) if frame.is_multiple_of(3) => Ai::Chase { target, patience: frame },
            Some(_) => Ai::Wait(self.0),
            None => Ai::Idle,
        };
        self.1.spawn(Enemy(ai, -isize::from(frame), "orc".repeat(usize::from(frame % 4))));
        self.1.retain(|enemy| enemy.1 % 7 != -isize::from(frame % 5));
        let cart = self.2.spawn(usize::from(frame));
        self.2.spawn_child(cart, char::from(frame));
        if let Some(old) = self.2.roots().nth(5) {
            self.2.destroy(old);
        }
        self.3.entry(u16::from(frame % 9)).or_default().push(f64::from(frame) / 3.0);
    }
}

fn main() {
    let (mut level, mut history, mut sums) =
        (Level::default(), History::with_capacity(100), Vec::new());
    let (start, empty) = (Snapshot::of(&level), checksum(&level));
    for frame in 0..60 {
        level.play(frame);
        history.record(&level);
        sums.push(checksum(&level));
    }
    assert_eq!(sums[59], Ok(4_838_119_711_996_842_407));

    #[cfg(feature = "file")]
    {
        level.2.register::<usize>();
        level.2.register::<char>();
        let bytes = flags::file::to_bytes(&level).unwrap();
        // LZ4 finds other matches on other machines, so the bytes may differ.
        let text = flags::file::dump(&bytes).unwrap().to_string();
        assert_eq!(checksum(&text), Ok(12_500_368_320_734_020_067));
        let mut loaded = Level::default();
        loaded.2.register::<usize>();
        loaded.2.register::<char>();
        flags::file::from_bytes(&bytes, &mut loaded).unwrap();
        assert_eq!(checksum(&loaded), sums[59]);
    }

    for index in [17, 58, 0] {
        history.seek(&mut level, index).unwrap();
        assert_eq!(checksum(&level), sums[index]);
    }
    let mut limit = None::<std::num::NonZeroUsize>;
    let unlimited = Snapshot::of(&limit);
    limit = Some(std::num::NonZeroUsize::MAX);
    unlimited.restore(&mut limit).unwrap();
    assert_eq!(limit, None);

    start.restore(&mut level).unwrap();
    assert_eq!(checksum(&level), empty);
}
