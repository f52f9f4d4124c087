//! The game's hooks find the engine's components in place, as they do at a spawn.

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use checkpoint_bevy::prelude::*;

use crate::{engine, start};

#[derive(Component, Clone)]
#[component(on_add = look_for_mesh)]
struct Outlined;

#[derive(Resource, Default)]
struct FoundMesh(Vec<bool>);

fn look_for_mesh(mut world: DeferredWorld, context: HookContext) {
    let found = world.entity(context.entity).contains::<Mesh2d>();
    world.resource_mut::<FoundMesh>().0.push(found);
}

#[test]
fn a_hook_of_the_game_runs_after_those_of_the_engine() {
    let mut app = engine();
    start(app.add_plugins(CheckpointPlugin).checkpoint_keep::<Outlined>());
    let world = app.init_resource::<FoundMesh>().world_mut();
    let ball = world.spawn((CheckpointAware, Outlined, Mesh2d::default())).id();
    world.save_checkpoint();
    world.despawn(ball);
    world.restore_checkpoint().unwrap();
    assert_eq!(world.resource::<FoundMesh>().0, [true, true]);
}
