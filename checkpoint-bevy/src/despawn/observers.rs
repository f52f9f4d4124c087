//! Keeps observers for the entities that may come back.
//!
//! An `Observer` cannot be copied, so it has to be moved out of the world before Bevy drops it.
//!
//! Bevy despawns an observer when a private count of its watched entities that have gone reaches
//! the length of its list of them. The count cannot be reset, so the list is padded instead, with
//! placeholders that stand for nothing. At all times:
//!
//! ```text
//! length of the list = entities watched + Bevy's count + records that pin the observer
//! ```
//!
//! A pinned observer is thus never despawned, and one with no pins goes with its last entity.

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet, EntityMapper};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::observer::ObservedBy;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::mute::placeholder;
use super::references::Mapper;
use crate::common::markers::is_alive;

/// What an observer watches. Bevy clears this from an `Observer` as it leaves the world.
pub(crate) struct Targets {
    components: Vec<ComponentId>,
    /// With the padding, and with the entities that have gone.
    entities: Vec<Entity>,
}

impl Targets {
    pub fn of(observer: &Observer) -> Self {
        // Registering an observer appends the components that its type names, each time.
        let mut components = observer.descriptor().components().to_vec();
        components.sort_unstable();
        components.dedup();
        Self { components, entities: observer.descriptor().entities().to_vec() }
    }
}

/// An observer that is out of the world.
pub(crate) struct Detached {
    observer: Observer,
    components: Vec<ComponentId>,
    watched: Vec<Entity>,
    /// Bevy's count, plus the pins.
    padding: usize,
}

impl Detached {
    /// `is_watched` tells the entities that Bevy has not counted yet.
    fn new(observer: Observer, targets: Targets, is_watched: impl Fn(Entity) -> bool) -> Self {
        let watched: Vec<_> =
            targets.entities.iter().copied().filter(|&target| is_watched(target)).collect();
        let padding = targets.entities.len() - watched.len();
        Self { observer, components: targets.components, watched, padding }
    }

    fn take(world: &mut World, entity: Entity) -> Option<Self> {
        let targets = Targets::of(world.get(entity)?);
        let watched =
            targets.entities.iter().copied().filter(|&target| watches(world, entity, target));
        let watched: EntityHashSet = watched.collect();
        let observer = world.entity_mut(entity).take()?;
        Some(Self::new(observer, targets, |entity| watched.contains(&entity)))
    }

    /// Registers it again, on `entity`.
    fn attach(self, world: &mut World, entity: Entity) {
        let Ok(mut entity) = world.get_entity_mut(entity) else { return };
        entity.insert(self.observer.with_components(self.components).with_entities(self.watched));
        // Not sooner: Bevy looks up every entity in the list as it registers an observer.
        if let Some(mut observer) = entity.get_mut::<Observer>() {
            observer.watch_entities(std::iter::repeat_n(Entity::PLACEHOLDER, self.padding));
        }
    }
}

fn watches(world: &World, observer: Entity, entity: Entity) -> bool {
    world.get::<ObservedBy>(entity).is_some_and(|observers| observers.get().contains(&observer))
}

/// The untracked observers of entities that may come back, by the observer's own entity.
#[derive(Resource, Default)]
pub(crate) struct Pins {
    pins: EntityHashMap<Pin>,
    /// The observers that have lost a pin, and wait for [`attach_unpinned`].
    unpinned: Vec<Entity>,
}

#[derive(Default)]
struct Pin {
    records: usize,
    /// How many entities at the start of the observer's list are known to have gone.
    gone: usize,
    /// The observer, while it has nothing left to watch, or is being unpinned.
    detached: Option<Detached>,
}

/// Keeps `observer` from being despawned with the entity that is about to go.
pub(crate) fn pin(world: &mut DeferredWorld, observer: Entity) {
    let Some(mut state) = world.get_mut::<Observer>(observer) else { return };
    state.watch_entity(Entity::PLACEHOLDER);
    world.resource_mut::<Pins>().pins.entry(observer).or_default().records += 1;
    world.commands().queue(move |world: &mut World| detach_if_idle(world, observer));
}

fn detach_if_idle(world: &mut World, observer: Entity) {
    let Some(state) = world.get::<Observer>(observer) else { return };
    let Some(gone) = world.resource::<Pins>().pins.get(&observer).map(|pin| pin.gone) else {
        return;
    };
    let mut entities = state.descriptor().entities().iter().skip(gone);
    let first_watched = entities.position(|&entity| watches(world, observer, entity));
    let detached = if first_watched.is_none() { Detached::take(world, observer) } else { None };
    if let Some(pin) = world.resource_mut::<Pins>().pins.get_mut(&observer) {
        pin.gone += first_watched.unwrap_or_default();
        pin.detached = detached;
    }
}

/// Takes one pin off `observer`, and has it watch the entity that is back, if one is.
///
/// Registering an observer takes time for each entity that it watches. So it stays out of the world
/// until [`attach_unpinned`], which must follow the last of these calls.
pub(crate) fn unpin(world: &mut World, observer: Entity, returned: Option<Entity>) {
    let Some(mut pin) = world.resource_mut::<Pins>().pins.remove(&observer) else { return };
    pin.records -= 1;
    pin.detached = pin.detached.or_else(|| Detached::take(world, observer));
    if let Some(detached) = &mut pin.detached {
        detached.padding -= 1;
        detached.watched.extend(returned);
    }
    let mut pins = world.resource_mut::<Pins>();
    pins.pins.insert(observer, pin);
    pins.unpinned.push(observer);
}

/// Registers the observers that were unpinned again, and despawns those that have no more use.
pub(crate) fn attach_unpinned(world: &mut World) {
    for observer in std::mem::take(&mut world.resource_mut::<Pins>().unpinned) {
        let Some(mut pin) = world.resource_mut::<Pins>().pins.remove(&observer) else { continue };
        if let Some(mut detached) = pin.detached.take() {
            detached.watched.retain(|&entity| is_alive(world, entity));
            if !detached.watched.is_empty() {
                detached.attach(world, observer);
            } else if pin.records > 0 {
                pin.detached = Some(detached);
            } else if let Ok(observer) = world.get_entity_mut(observer) {
                observer.despawn();
            }
        }
        if pin.records > 0 {
            world.resource_mut::<Pins>().pins.insert(observer, Pin { gone: 0, ..pin });
        }
    }
}

/// Takes out of `old` an observer that runs the same system as `new`.
pub(crate) fn take_twin<'a>(
    old: &mut Vec<Entity>,
    new: Entity,
    observer: impl Fn(Entity) -> Option<&'a Observer>,
) -> Option<Entity> {
    let name = observer(new)?.system_name();
    let is_twin = |&old: &Entity| {
        old != new && observer(old).is_some_and(|found| found.system_name() == name)
    };
    let place = old.iter().position(is_twin)?;
    Some(old.swap_remove(place))
}

/// Lists the untracked observers that watch `entity` and nothing else.
pub(crate) fn watching_only(world: &World, entity: Entity) -> Vec<Entity> {
    let watches_only = |&observer: &Entity| {
        let watched =
            world.get::<Observer>(observer).map_or(&[][..], |found| found.descriptor().entities());
        watched.iter().all(|&target| target == entity || target == Entity::PLACEHOLDER)
            && world.get::<TrackedObserver>(observer).is_none()
    };
    let observers = world.get::<ObservedBy>(entity).into_iter().flat_map(ObservedBy::get);
    observers.copied().filter(watches_only).collect()
}

/// Goes on each tracked entity that is itself an observer, to move the `Observer` out as it goes.
///
/// That is only sound once the `Observer`'s own hook has queued its removal from Bevy's lists. Hooks
/// run in the order in which the types were registered, so this one comes later.
#[derive(Component)]
#[component(storage = "SparseSet", on_remove = Self::move_out, clone_behavior = Ignore)]
pub(crate) struct TrackedObserver;

/// The observers that are themselves tracked, from their capture until they are back or forgotten.
#[derive(Resource, Default)]
pub(crate) struct TrackedObservers {
    leaving: EntityHashMap<Targets>,
    gone: EntityHashMap<Detached>,
}

impl TrackedObserver {
    fn move_out(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        let Some(targets) = world.resource_mut::<TrackedObservers>().leaving.remove(&entity) else {
            return;
        };
        let is_unregistered =
            |observer: &Mut<Observer>| observer.descriptor().event_keys().is_empty();
        let Some(mut slot) = world.get_mut::<Observer>(entity).filter(is_unregistered) else {
            return;
        };
        let observer = std::mem::replace(&mut *slot, placeholder());

        // An entity that has gone may come back with the observer, so all of them are remembered.
        let all = targets
            .entities
            .iter()
            .copied()
            .filter(|&target| target != Entity::PLACEHOLDER)
            .collect();
        let mut detached =
            Detached::new(observer, targets, |target| watches(&world, entity, target));
        detached.watched = all;
        world.resource_mut::<TrackedObservers>().gone.insert(entity, detached);
    }
}

impl TrackedObservers {
    pub fn expect(&mut self, entity: Entity, targets: Targets) {
        self.leaving.insert(entity, targets);
    }

    pub fn forget(&mut self, entity: Entity) {
        self.leaving.remove(&entity);
        self.gone.remove(&entity);
    }

    pub fn map_entities(&mut self, mapper: &mut Mapper) {
        for watched in self.gone.values_mut().flat_map(|detached| &mut detached.watched) {
            *watched = mapper.get_mapped(*watched);
        }
    }

    /// Puts the observer that was on `old` on `entity`.
    pub fn bring_back(world: &mut World, old: Entity, entity: Entity) {
        let Some(mut detached) = world.resource_mut::<Self>().gone.remove(&old) else { return };
        let is_global = detached.watched.is_empty() && detached.padding == 0;
        detached.watched.retain(|&watched| is_alive(world, watched));
        // With no entities it would watch them all.
        if is_global || !detached.watched.is_empty() {
            detached.attach(world, entity);
        }
    }
}
