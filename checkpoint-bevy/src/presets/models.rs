//! Keeps exactly one model under each `WorldAssetRoot` and `DynamicWorldRoot`.
//!
//! A model's entities are saved like any others. What needs care is Bevy's spawner, which spawns the
//! model anew whenever the root counts as changed, does so whole frames later if the asset is still
//! loading, and forgets an instance when its root goes. So each root gets a saved note of the model
//! that it has. After a restore, the spawner is set going for the roots that lack theirs, and only
//! for those.

use std::collections::HashMap;

use bevy_app::{App, SpawnScene};
use bevy_asset::{AsAssetId, UntypedAssetId};
use bevy_ecs::component::Mutable;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use bevy_world_serialization::{
    DynamicWorldRoot, InstanceId, WorldAssetRoot, WorldInstance, WorldInstanceReady,
    WorldInstanceSpawner, world_instance_spawner,
};

use crate::column::strategy::ByEq;
use crate::common::markers::is_alive;
use crate::common::save::long_ago;
use crate::tracker::extension::{Extension, Restored};
use crate::tracker::register::add_component;
use crate::tracker::state::Tracker;

trait Root: Component<Mutability = Mutable> + AsAssetId + Clone + PartialEq {}
impl Root for WorldAssetRoot {}
impl Root for DynamicWorldRoot {}

/// On a root whose model has been spawned.
#[derive(Component, Clone, PartialEq)]
#[component(storage = "SparseSet")]
struct SpawnedModel {
    asset: UntypedAssetId,
    instance: InstanceId,
    /// The children of the root that belong to the model.
    #[entities]
    tops: Vec<Entity>,
}

/// The instances that are still loading and are no longer wanted, each with its root.
#[derive(Resource, Default)]
struct Cancelled(HashMap<InstanceId, Entity>);

/// Does nothing unless the app can spawn models, or if it has been done.
pub(crate) fn register(app: &mut App) {
    let world = app.world();
    if world.contains_resource::<WorldInstanceSpawner>() && !world.contains_resource::<Cancelled>()
    {
        add_component::<SpawnedModel, ByEq>(app.init_resource::<Cancelled>().world_mut());
        app.add_observer(|ready: On<WorldInstanceReady>, mut commands: Commands| {
            let ready = *ready;
            commands.queue(move |world: &mut World| note_model(world, ready));
        });
        register_root::<WorldAssetRoot>(app);
        register_root::<DynamicWorldRoot>(app);
    }
}

fn register_root<R: Root>(app: &mut App) {
    app.add_systems(SpawnScene, despawn_replaced::<R>.before(world_instance_spawner));
    add_component::<R, ByEq>(app.world_mut());
    Tracker::register::<R>(app.world_mut(), |tracker, world| {
        tracker.extension(|| Models::<R> { roots: world.query(), loading: EntityHashMap::new() });
    });
}

fn note_model(world: &mut World, WorldInstanceReady { entity, instance_id }: WorldInstanceReady) {
    let is_cancelled = world.resource_mut::<Cancelled>().0.remove(&instance_id).is_some();
    let Ok(root) = world.get_entity(entity) else { return };
    // The spawner gives up on a root that is despawned, but cannot tell that one is destroyed.
    if is_cancelled || !is_alive(world, entity) {
        world.try_resource_scope(|world, mut spawner: Mut<WorldInstanceSpawner>| {
            spawner.despawn_instance_sync(world, &instance_id);
        });
        return;
    }
    let (Some(asset), Some(spawner)) = (
        asset_of::<WorldAssetRoot>(root).or(asset_of::<DynamicWorldRoot>(root)),
        world.get_resource::<WorldInstanceSpawner>(),
    ) else {
        return;
    };
    if root.get::<WorldInstance>().is_some_and(|instance| **instance == instance_id) {
        let is_top = |&part: &Entity| world.get::<ChildOf>(part) == Some(&ChildOf(entity));
        let tops = spawner.iter_instance_entities(instance_id).filter(is_top).collect();
        world.entity_mut(entity).insert(SpawnedModel { asset, instance: instance_id, tops });
    }
}

fn asset_of<R: Root>(root: EntityRef) -> Option<UntypedAssetId> {
    Some(root.get::<R>()?.as_asset_id().untyped())
}

/// When the game swaps a model, despawns the parts of the old one that came back from a checkpoint.
/// The spawner does not know those.
fn despawn_replaced<R: Root>(
    roots: Query<(Entity, &SpawnedModel), Changed<R>>,
    spawner: Res<WorldInstanceSpawner>,
    mut commands: Commands,
) {
    for (root, model) in roots {
        for &top in &model.tops {
            if !spawner.iter_instance_entities(model.instance).any(|known| known == top) {
                commands.entity(top).try_despawn();
            }
        }
        commands.entity(root).try_remove::<SpawnedModel>();
    }
}

struct Models<R: Root> {
    roots: QueryState<(Entity, &'static R, Option<&'static SpawnedModel>)>,
    /// The roots that were waiting for an asset when the restore began.
    loading: EntityHashMap<UntypedAssetId>,
}

impl<R: Root> Extension for Models<R> {
    type Saved = ();

    fn save(&mut self, _: &mut World) {}

    fn before_restore(&mut self, world: &mut World, (): &()) -> bool {
        let waiting = self.roots.iter(world).filter(|(_, _, model)| model.is_none());
        self.loading =
            waiting.map(|(entity, root, _)| (entity, root.as_asset_id().untyped())).collect();
        false
    }

    fn after_restore(&mut self, world: &mut World, (): &(), restored: &Restored) {
        world.resource_scope(|world, mut cancelled: Mut<Cancelled>| {
            cancelled.0.retain(|_, &mut root| world.entities().contains_spawned(root));
        });
        let returned: EntityHashSet = restored.returned.iter().copied().collect();
        self.loading.retain(|entity, _| !returned.contains(entity));
        let roots = self.roots.iter(world).filter_map(|(entity, root, model)| {
            let asset = root.as_asset_id().untyped();
            let instance = model.filter(|model| model.asset == asset).map(|model| model.instance);
            let is_on_its_way = instance.is_none() && self.loading.get(&entity) == Some(&asset);
            // An exempt root is not restored, but it can come back with its parent.
            let is_concerned = restored.is_tracked(entity) || returned.contains(&entity);
            (is_concerned && !is_on_its_way).then_some((entity, instance))
        });
        for (entity, instance) in roots.collect::<Vec<_>>() {
            keep_only(world, entity, instance);
            let long_ago = long_ago(world);
            let Some(mut root) = world.get_mut::<R>(entity) else { continue };
            match instance {
                Some(_) => root.set_last_changed(long_ago),
                None => root.set_changed(),
            }
        }
    }
}

/// Makes the spawner forget the instance that it has for `root`, unless that is `wanted`.
fn keep_only(world: &mut World, root: Entity, wanted: Option<InstanceId>) {
    let Some(mut present) = world.get_mut::<WorldInstance>(root) else { return };
    let unwanted = **present;
    match wanted {
        Some(wanted) if wanted == unwanted => return,
        Some(wanted) => **present = wanted,
        None => {}
    }
    let mut spawner = world.resource_mut::<WorldInstanceSpawner>();
    if spawner.instance_is_ready(unwanted) {
        spawner.unregister_instance(unwanted);
    } else {
        world.resource_mut::<Cancelled>().0.insert(unwanted, root);
    }
}
