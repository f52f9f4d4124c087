//! Watches for the plain `despawn` of a saved entity, for as long as a save exists.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::capture::{capture, warn_of_losses};
use super::catalog::{Catalog, Treatment};
use super::records::{Interest, Records};
use crate::common::markers::OwnObserver;
use crate::common::requests::{self, Requests};

/// Bevy triggers `Despawn` only for an entity with a component that some observer names, so these
/// observers name every component that has been seen on a tracked entity.
#[derive(Resource, Default)]
pub(crate) struct DespawnWatch {
    observers: Vec<Entity>,
    components: Vec<ComponentId>,
    /// Those of them that list the sources of a relationship.
    lists: Vec<ComponentId>,
}

impl DespawnWatch {
    pub fn extend(world: &mut World, mut components: Vec<ComponentId>) {
        let known = &world.resource::<Self>().components;
        components.extend(known);
        components.sort_unstable();
        components.dedup();
        if components.len() == known.len() {
            return;
        }
        Self::stop(world);
        let is_list = |id: &_| matches!(Catalog::get(world, *id).treatment, Treatment::Sources(_));
        let lists: Vec<_> = components.iter().copied().filter(is_list).collect();
        let mut observers = vec![Observer::new(on_despawn).with_components(components.clone())];
        if !lists.is_empty() {
            observers.push(Observer::new(on_list_removed).with_components(lists.clone()));
        }
        let observers = observers
            .into_iter()
            .map(|observer| world.spawn((observer, OwnObserver)).id())
            .collect();
        *world.resource_mut() = Self { observers, components, lists };
    }

    pub fn stop(world: &mut World) {
        for observer in std::mem::take(&mut *world.resource_mut::<Self>()).observers {
            let _ = world.try_despawn(observer);
        }
    }
}

fn on_despawn(despawn: On<Despawn<()>>, mut world: DeferredWorld) {
    let entity = despawn.entity;
    let records = world.resource::<Records>();
    // `destroy` triggers this event too, and has made the record by then.
    if !records.holds(entity) || records.get(entity).is_some() {
        return;
    }
    capture(&mut world, entity);
    warn_of_losses(&mut world, entity);
    world.resource_mut::<Records>().set_interest(entity, Interest::None);

    // A restore that an observer asks for now would be followed by the despawn of the children.
    let found = world.entity(entity);
    if world.resource::<DespawnWatch>().lists.iter().any(|&list| found.contains_id(list)) {
        world.resource_mut::<Requests>().despawning.push(entity);
    }
}

/// By now Bevy has queued all its commands for the entity's sources, so this one follows them.
fn on_list_removed(removal: On<Remove<()>>, requests: Res<Requests>, mut commands: Commands) {
    let entity = removal.entity;
    if requests.despawning.last() == Some(&entity) {
        commands.queue(|world: &mut World| {
            world.resource_mut::<Requests>().despawning.pop();
            requests::serve(world);
        });
    }
}
