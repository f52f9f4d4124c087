//! Memory stays flat. A program of its own, since it counts every allocation.

use std::alloc::System;

use bevy_app::App;
use bevy_ecs::prelude::*;
use checkpoint_bevy::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[derive(Component, Checkpoint)]
struct Coin {
    #[checkpoint]
    value: usize,
    _skin: String,
}

fn play(app: &mut App, rounds: usize) {
    for value in 0..rounds {
        let world = app.world_mut();
        let coin = || Coin { value, _skin: "gold".into() };
        let chest = world.spawn((CheckpointAware, coin(), children![coin()])).id();
        world.save_checkpoint();
        world.record_frame();
        world.entity_mut(chest).remove::<Coin>();
        world.despawn(world.get::<Children>(chest).unwrap()[0]);
        world.spawn((CheckpointAware, coin()));
        world.restore_checkpoint().unwrap();
        world.entity_mut(chest).destroy();
        app.update();
    }
}

#[test]
fn ten_thousand_rounds_do_not_grow_the_heap() {
    let mut app = App::new();
    app.add_plugins(CheckpointPlugin).checkpoint_component::<Coin>();
    app.world_mut().resource_mut::<Checkpoints>().set_frame_limit(4);
    app.world_mut().save_checkpoint_to("start");
    play(&mut app, 1_000);
    let region = Region::new(ALLOCATOR);
    play(&mut app, 10_000);
    let change = region.change();
    let growth = change.bytes_allocated.saturating_sub(change.bytes_deallocated);
    assert!(growth < 10_000, "the heap grew by {growth} bytes");
}
