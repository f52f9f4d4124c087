//! Spawns again the BSN scenes that were still queued at a save.
//!
//! Such a save has none of the scene's entities, so a restore removes them, and the queue has long
//! forgotten the scene. So when a tracked scene *arrives*, each save that was made while it waited
//! gets a note that keeps the asset. A restore of that save ends by spawning from it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_app::{App, SceneSpawnerSystems, SpawnScene};
use bevy_asset::{AssetServer, Assets, Handle, UntypedAssetId};
use bevy_ecs::bundle::BundleScratch;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::template::{TemplateContext, template};
use bevy_scene::{
    QueuedScenes, Ready, ResolvedSceneRoot, SceneListPatch, ScenePatch, ScenePatchInstance,
    resolve_scene_patches, spawn_queued,
};

use super::scene_queue::SceneQueue;
use crate::common::checkpoints::Checkpoints;
use crate::common::markers::{CheckpointAware, is_alive};
use crate::despawn::catalog::Catalog;
use crate::despawn::destroy::despawn;
use crate::despawn::keep::CheckpointKeepApp;
use crate::despawn::mute::Audience;
use crate::despawn::observers::watching_only;
use crate::despawn::regain::despawn_twins;
use crate::tracker::extension::{Extension, Restored};
use crate::tracker::state::Tracker;

/// On the top entities of a scene that has a note. It names the first of them as it was on arrival,
/// and is how they are found under any later id. It is never remapped.
#[derive(Component, Clone, Copy, PartialEq)]
#[component(storage = "SparseSet")]
struct SceneTop(Entity);

/// The note on one scene.
struct Arrival {
    first_top: Entity,
    scene: Scene,
}

enum Scene {
    /// It was applied to an entity that was already there, and gave it these components.
    Single { scene: Arc<ResolvedSceneRoot>, added: Vec<ComponentId> },
    /// It spawned its own top entities, under these parents.
    List { list: Handle<SceneListPatch>, parents: Vec<Option<Entity>> },
}

/// What one save holds.
#[derive(Default)]
struct Arrivals(Mutex<Vec<Arc<Arrival>>>);

impl Arrivals {
    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Arrival>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the spawner is spawning right now. It exists only then, and only if there is a save.
#[derive(Resource, Default)]
struct Arriving {
    start: Tick,
    /// The top entities of each asset.
    tops: HashMap<UntypedAssetId, Vec<Entity>>,
    /// The entities that asked for their scenes with a `ScenePatchInstance`.
    instances: Vec<Entity>,
}

/// Does nothing unless the app can spawn scenes, or if it has been done.
pub(crate) fn register(app: &mut App) {
    let world = app.world();
    if !world.contains_resource::<QueuedScenes>() || world.contains_resource::<SceneQueue>() {
        return;
    }
    SceneQueue::add_systems(app);
    let has_save = |checkpoints: Res<Checkpoints>| !checkpoints.is_empty();
    let before = watch_spawner.run_if(has_save).after(resolve_scene_patches).before(spawn_queued);
    let after = note_arrivals.run_if(resource_exists::<Arriving>).after(spawn_queued);
    app.add_systems(SpawnScene, (before, after).in_set(SceneSpawnerSystems::SceneSpawn));
    app.add_observer(
        |ready: On<Ready>,
         instances: Query<(), With<ScenePatchInstance>>,
         arriving: Option<ResMut<Arriving>>| {
            if let Some(mut arriving) = arriving.filter(|_| instances.contains(ready.entity)) {
                arriving.instances.push(ready.entity);
            }
        },
    );
    app.checkpoint_keep::<SceneTop>();
    Catalog::declare::<SceneTop>(app.world_mut(), |declared| declared.ignored = true);
    Tracker::register::<Scenes>(app.world_mut(), |tracker, _| _ = tracker.extension(|| Scenes));
}

/// Has each scene that is about to be spawned report its top entities.
fn watch_spawner(world: &mut World) {
    let report = |asset: UntypedAssetId| {
        template(move |context: &mut TemplateContext| {
            let top = context.entity.id();
            if let Some(mut arriving) = context.entity.get_resource_mut::<Arriving>() {
                arriving.tops.entry(asset).or_default().push(top);
            }
            Ok(())
        })
    };
    // One from a file is shared, with the scenes that build on it.
    let is_nameless =
        |asset: &UntypedAssetId| world.resource::<AssetServer>().get_path(*asset).is_none();
    let waiting = world.resource::<SceneQueue>().waiting.keys().copied();
    let waiting: Vec<_> = waiting.filter(is_nameless).collect();
    for asset in waiting {
        if let Ok(id) = asset.try_typed::<ScenePatch>() {
            let mut scenes = world.resource_mut::<Assets<ScenePatch>>();
            let scene = scenes.get_mut_untracked(id).and_then(|patch| patch.resolved.as_mut());
            if let Some(root) = scene.and_then(Arc::get_mut) {
                root.scene.push_bundle_template(report(asset));
            }
        } else if let Ok(id) = asset.try_typed::<SceneListPatch>() {
            let mut lists = world.resource_mut::<Assets<SceneListPatch>>();
            let list = lists.get_mut_untracked(id).and_then(|patch| patch.resolved.as_mut());
            for scene in list.into_iter().flat_map(|list| &mut list.scenes) {
                scene.push_bundle_template(report(asset));
            }
        }
    }
    let start = world.increment_change_tick();
    world.insert_resource(Arriving { start, ..Arriving::default() });
}

fn note_arrivals(world: &mut World) {
    let Some(Arriving { start, tops, instances }) = world.remove_resource() else { return };
    let mut tops = Vec::from_iter(tops);
    // A list may hang from a single scene, which then has to be back first.
    tops.sort_by_key(|(asset, tops)| (asset.try_typed::<ScenePatch>().is_err(), tops[0]));
    for top in instances {
        if let Some(instance) =
            world.get_entity(top).ok().and_then(|root| root.get_ref::<ScenePatchInstance>())
        {
            note(world, instance.id().untyped(), &[top], instance.added(), start);
        }
    }
    for (asset, tops) in tops {
        let queued = world.resource::<SceneQueue>().waiting[&asset];
        if world.get::<ScenePatchInstance>(tops[0]).is_none() {
            note(world, asset, &tops, queued, start);
        }
    }
}

/// Notes a scene in the saves that were made since it was `queued`. The spawner began at `start`.
fn note(world: &mut World, asset: UntypedAssetId, tops: &[Entity], queued: Tick, start: Tick) {
    let first_top = tops[0];
    let now = world.change_tick();
    if !tops.iter().all(|&top| is_alive(world, top))
        || !tops.iter().any(|&top| is_in_tracked_tree(world, top))
    {
        return;
    }
    let spawned = world.entity(first_top).spawn_tick();
    let is_single = asset.try_typed::<ScenePatch>().is_ok();
    let queued = if is_single && spawned.is_newer_than(queued, now) { spawned } else { queued };
    let Some(scene) = describe(world, asset, tops, start) else { return };

    let arrival = Arc::new(Arrival { first_top, scene });
    let mut is_wanted = false;
    for save in world.resource_mut::<Checkpoints>().saves_since(queued, now) {
        for arrivals in save.extras.iter().filter_map(|extra| extra.downcast_ref::<Arrivals>()) {
            arrivals.lock().push(Arc::clone(&arrival));
            is_wanted = true;
        }
    }
    if is_wanted {
        mark_tops(world, &arrival, tops);
    }
}

fn is_in_tracked_tree(world: &World, entity: Entity) -> bool {
    let mut ancestors =
        std::iter::successors(Some(entity), |&child| world.get(child).map(ChildOf::parent));
    ancestors.any(|ancestor| world.get::<CheckpointAware>(ancestor).is_some())
}

fn describe(
    world: &mut World,
    asset: UntypedAssetId,
    tops: &[Entity],
    start: Tick,
) -> Option<Scene> {
    let Ok(id) = asset.try_typed::<ScenePatch>() else {
        let list =
            world.resource_mut::<Assets<SceneListPatch>>().get_strong_handle(asset.typed())?;
        let parents = tops.iter().map(|&top| world.get(top).map(ChildOf::parent)).collect();
        return Some(Scene::List { list, parents });
    };
    let top = world.entity(tops[0]);
    let layout = Catalog::layout(world, top.archetype());
    let authored = layout.types.iter().filter(|kind| kind.is_authored()).map(|kind| kind.id);
    let is_new = |&id: &ComponentId| {
        top.get_change_ticks_by_id(id)
            .is_some_and(|ticks| ticks.is_added(start, world.read_change_tick()))
    };
    let added = authored.filter(is_new).collect();
    let scene = world.resource::<Assets<ScenePatch>>().get(id)?.resolved.clone()?;
    Some(Scene::Single { scene, added })
}

fn mark_tops(world: &mut World, arrival: &Arrival, tops: &[Entity]) {
    for &top in tops {
        if let Ok(mut top) = world.get_entity_mut(top) {
            top.insert(SceneTop(arrival.first_top));
        }
    }
}

struct Scenes;

impl Extension for Scenes {
    type Saved = Arrivals;

    fn save(&mut self, world: &mut World) -> Arrivals {
        SceneQueue::note_save(world);
        Arrivals::default()
    }

    fn resume(&mut self, world: &mut World, saved: &Arrivals, restored: &Restored) {
        let arrivals = saved.lock().clone();
        if arrivals.is_empty() {
            return;
        }
        let mut survivors = EntityHashMap::<Vec<Entity>>::new();
        for (entity, top) in world.query::<(Entity, &SceneTop)>().iter(world) {
            survivors.entry(top.0).or_default().push(entity);
        }
        let mut new_ids = EntityHashMap::new();
        for arrival in arrivals {
            let survivors = survivors.remove(&arrival.first_top).unwrap_or_default();
            let tops = match &arrival.scene {
                Scene::Single { scene, added } => {
                    let top =
                        survivors.first().copied().unwrap_or_else(|| world.spawn_empty().id());
                    new_ids.insert(arrival.first_top, top);
                    apply_again(world, top, scene, added);
                    vec![top]
                }
                Scene::List { list, parents } => {
                    for untracked in survivors {
                        despawn(world, untracked);
                    }
                    let present = |old| {
                        new_ids.get(&old).copied().unwrap_or_else(|| restored.present_id(old))
                    };
                    spawn_again(world, list, parents.iter().map(|parent| parent.map(present)))
                }
            };
            mark_tops(world, &arrival, &tops);
        }
    }
}

fn apply_again(world: &mut World, top: Entity, scene: &ResolvedSceneRoot, added: &[ComponentId]) {
    // The game saw these arrive after the save, and the restore has already undone what came of that.
    let muted = Audience::of_the_game(world).mute();
    world.entity_mut(top).remove_by_ids(added);
    drop(muted);

    let old_observers = watching_only(world, top);
    if let Ok(mut top) = world.get_entity_mut(top)
        && let Err(error) = scene.apply(&mut top, &mut BundleScratch::default())
    {
        log::error!("cannot spawn a scene again after a restore: {error}");
    }
    world.flush();
    despawn_twins(world, top, old_observers);
}

fn spawn_again(
    world: &mut World,
    list: &Handle<SceneListPatch>,
    parents: impl Iterator<Item = Option<Entity>>,
) -> Vec<Entity> {
    let spawned = world.resource_scope(|world, lists: Mut<Assets<SceneListPatch>>| {
        lists.get(list).map_or(Ok(Vec::new()), |list| list.spawn(world))
    });
    let tops = spawned.unwrap_or_else(|error| {
        log::error!("cannot spawn a scene again after a restore: {error}");
        Vec::new()
    });
    for (&top, parent) in tops.iter().zip(parents) {
        if let Some(parent) =
            parent.filter(|&parent| is_alive(world, parent) && is_alive(world, top))
        {
            world.entity_mut(top).insert(ChildOf(parent));
        }
    }
    tops
}
