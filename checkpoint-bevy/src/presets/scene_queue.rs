//! Works out since when each scene has been in the queue of `queue_spawn_scene` and its kin.
//!
//! Bevy shows neither its queue nor when a scene joined it. But each call adds a nameless asset,
//! which appears in the next `PreUpdate`, and marks `QueuedScenes` as changed. So a save looks at that
//! mark, and the assets that appear next count as queued before the first save that found it set.

use std::collections::HashMap;

use bevy_app::{App, PreUpdate, SceneSpawnerSystems, SpawnScene};
use bevy_asset::{AssetTrackingSystems, Assets, UntypedAssetId};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;
use bevy_scene::{QueuedScenes, SceneListPatch, ScenePatch};

#[derive(Resource, Default)]
pub(super) struct SceneQueue {
    /// The scenes that have yet to be spawned. Each was in the queue at any save from its tick on.
    pub waiting: HashMap<UntypedAssetId, Tick>,
    /// When `QueuedScenes` had last changed, as of the last look at it.
    last_change: Tick,
    /// Whether a scene has been queued whose asset has yet to appear.
    has_unlisted: bool,
    /// The first save that found it so.
    first_save: Option<Tick>,
}

impl SceneQueue {
    pub fn add_systems(app: &mut App) {
        let look =
            |mut queue: ResMut<Self>, scenes: Res<QueuedScenes>| queue.look(scenes.last_changed());
        // The spawner marks it too.
        let skip = |mut queue: ResMut<Self>, scenes: Res<QueuedScenes>| {
            queue.last_change = scenes.last_changed()
        };
        app.init_resource::<Self>()
            .add_systems(PreUpdate, list_new_scenes.in_set(AssetTrackingSystems))
            .add_systems(SpawnScene, look.before(SceneSpawnerSystems::SceneSpawn))
            .add_systems(SpawnScene, skip.after(SceneSpawnerSystems::SceneSpawn));
    }

    fn look(&mut self, last_change: Tick) {
        self.has_unlisted |= last_change != self.last_change;
        self.last_change = last_change;
    }

    pub fn note_save(world: &mut World) {
        let last_change = world.resource_ref::<QueuedScenes>().last_changed();
        let now = world.change_tick();
        let mut queue = world.resource_mut::<Self>();
        queue.look(last_change);
        if queue.has_unlisted {
            queue.first_save.get_or_insert(now);
        }
    }
}

fn list_new_scenes(
    mut queue: ResMut<SceneQueue>,
    queued: Res<QueuedScenes>,
    scenes: Res<Assets<ScenePatch>>,
    lists: Res<Assets<SceneListPatch>>,
    ticks: SystemChangeTick,
) {
    queue.last_change = queued.last_changed();
    queue.has_unlisted = false;
    let since = queue.first_save.take().unwrap_or(ticks.this_run());
    if scenes.is_changed() || lists.is_changed() {
        let scenes =
            scenes.iter().filter(|(_, patch)| patch.resolved.is_none()).map(|(id, _)| id.untyped());
        let lists =
            lists.iter().filter(|(_, patch)| patch.resolved.is_none()).map(|(id, _)| id.untyped());
        let dated =
            scenes.chain(lists).map(|id| (id, queue.waiting.get(&id).copied().unwrap_or(since)));
        queue.waiting = dated.collect();
    }
}
