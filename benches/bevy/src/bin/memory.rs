//! Counts the heap that one checkpoint adds to a level. A program of its own, since counting
//! slows the allocator.

use std::alloc::System;

use checkpoint_bevy_bench::{Contender, Ggrs, Level, Level19, Level20, Ours, Reflection, SIZES};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// A level that is only played, to subtract from the others.
struct Unsaved<L>(L);

impl<L: Level> Contender for Unsaved<L> {
    fn level(&mut self) -> &mut dyn Level {
        &mut self.0
    }

    fn save(&mut self) {}

    fn restore(&mut self) {}
}

/// Kilobytes still allocated after ten rounds.
fn heap<C: Contender>(build: impl FnOnce() -> C) -> f64 {
    let region = Region::new(ALLOCATOR);
    let mut contender = build();
    for _ in 0..10 {
        contender.save();
        contender.after_save();
        contender.level().play(10);
        contender.level().frame();
        contender.restore();
        contender.level().play(10);
        contender.level().frame();
    }
    let change = region.change();
    (change.bytes_allocated as f64 - change.bytes_deallocated as f64) / 1e3
}

fn main() {
    // Each version of Bevy starts its task pools once.
    drop((Level19::plain(0), Level20::plain(0)));
    println!("| Entities | checkpoint-bevy | bevy_ggrs | reflection |\n|--:|--:|--:|--:|");
    for entities in SIZES {
        let level19 = heap(|| Unsaved(Level19::plain(entities)));
        let level20 = heap(|| Unsaved(Level20::plain(entities)));
        let ours = heap(|| Ours::new(entities)) - level20;
        let peers =
            [heap(|| Ggrs::new(entities)) - level19, heap(|| Reflection::new(entities)) - level20];
        let peers = peers.map(|peer| format!("{peer:.0} ({:.1}x)", peer / ours));
        println!("| {entities} | {ours:.0} | {} |", peers.join(" | "));
    }
}
