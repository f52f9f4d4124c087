//! Keeps observers from running while the plugin moves components about.
//!
//! Bevy has no safe way to insert a bundle whose types are known only at run time, so an entity
//! gets its components back one by one. Its observers must not see those steps: they expect the
//! whole entity, once. Nor must they see a component go into a locker.
//!
//! Bevy has no way to pause an observer either. So the first time that one is in the way, it is
//! given one more run condition, which reads a switch. It stays registered throughout, and keeps
//! its state and its place in the order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use bevy_ecs::component::ComponentId;
use bevy_ecs::event::EventKey;
use bevy_ecs::lifecycle::{ADD, DESPAWN, DISCARD, INSERT, REMOVE};
use bevy_ecs::prelude::*;

use super::catalog::ComponentType;
use crate::common::engine::{Owner, TypeName};
use crate::common::events::EntityDestroyed;
use crate::common::lists::put_with;
use crate::common::markers::OwnObserver;

const LIFECYCLE: [EventKey; 5] = [ADD, INSERT, DISCARD, REMOVE, DESPAWN];

/// On an observer's entity. Counts the reasons why it is muted.
#[derive(Component, Clone, Default)]
#[component(storage = "SparseSet", clone_behavior = Ignore)]
struct Switch(Arc<AtomicU32>);

/// Some observers that can be muted together.
#[derive(Clone, Default)]
pub(crate) struct Audience(Option<Arc<[Switch]>>);

impl Audience {
    /// The observers that adding or removing any of `components` would run, on any entity.
    pub fn of(world: &mut World, components: &[ComponentId]) -> Self {
        let mut observers = Vec::new();
        for all in LIFECYCLE.iter().filter_map(|&key| world.observers().try_get_observers(key)) {
            observers.extend(all.global_observers().keys());
            for some in components.iter().filter_map(|id| all.component_observers().get(id)) {
                observers.extend(some.global_observers().keys());
            }
        }
        Self::new(world, observers)
    }

    /// The game's own observers of everything that a restore can set off.
    pub fn of_the_game(world: &mut World) -> Self {
        let keys = LIFECYCLE.into_iter().chain(world.event_key::<EntityDestroyed>()).collect();
        let is_games = |observer: &Observer, keys: &Vec<_>| {
            observer.descriptor().event_keys().iter().any(|key| keys.contains(key))
                && TypeName(&observer.system_name()).owner() == Owner::Game
        };
        let mut all = world.query::<(Entity, &Observer)>();
        let observers = all.iter(world).filter(|(_, observer)| is_games(observer, &keys));
        let observers = observers.map(|(entity, _)| entity).collect();
        Self::new(world, observers)
    }

    fn new(world: &mut World, mut observers: Vec<Entity>) -> Self {
        observers.retain(|&observer| world.get::<OwnObserver>(observer).is_none());
        observers.sort_unstable();
        observers.dedup();
        let switches: Vec<_> =
            observers.into_iter().filter_map(|observer| switch(world, observer)).collect();
        Self((!switches.is_empty()).then(|| switches.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Mutes them until the guard is dropped.
    pub fn mute(&self) -> Muted {
        Muted(self.0.clone().map(|switches| {
            for switch in switches.iter() {
                switch.0.fetch_add(1, Ordering::Relaxed);
            }
            Arc::new(Hold { switches, released: AtomicBool::new(false) })
        }))
    }

    /// Mutes them for the next insertion or removal, but not for the commands that its hooks queue,
    /// which Bevy runs as part of the same call.
    pub fn mute_until_flush(&self, world: &mut World) -> Muted {
        let muted = self.mute();
        if let Some(hold) = muted.0.clone() {
            world.commands().queue(move |_: &mut World| hold.release());
        }
        muted
    }
}

#[must_use]
pub(crate) struct Muted(Option<Arc<Hold>>);

impl Drop for Muted {
    fn drop(&mut self) {
        if let Some(hold) = &self.0 {
            hold.release();
        }
    }
}

struct Hold {
    switches: Arc<[Switch]>,
    released: AtomicBool,
}

impl Hold {
    fn release(&self) {
        if !self.released.swap(true, Ordering::Relaxed) {
            for switch in self.switches.iter() {
                switch.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
    }
}

/// Remembers the audience of each type, for the length of one restore.
#[derive(Default)]
pub(crate) struct Audiences(Vec<Option<Audience>>);

impl Audiences {
    pub fn of(&mut self, world: &mut World, kind: &ComponentType) -> &Audience {
        let index = kind.id.index();
        if !matches!(self.0.get(index), Some(Some(_))) {
            put_with(&mut self.0, index, Some(Audience::of(world, &kind.brings)));
        }
        self.0[index].as_ref().expect("it was just put there")
    }
}

/// The switch of an observer, which is fitted with one if it has none.
fn switch(world: &mut World, observer: Entity) -> Option<Switch> {
    if let Some(switch) = world.get::<Switch>(observer) {
        return Some(switch.clone());
    }
    let switch = Switch::default();
    let count = Arc::clone(&switch.0);
    let mut is_audible = IntoSystem::into_system(move || count.load(Ordering::Relaxed) == 0);
    // Bevy would do this only for an observer that it has yet to register.
    is_audible.initialize(world);

    let mut observer = world.get_entity_mut(observer).ok()?;
    let slot = observer.get_mut::<Observer>()?.into_inner();
    *slot = std::mem::replace(slot, placeholder()).run_if(is_audible);
    observer.insert(switch.clone());
    Some(switch)
}

/// Fills the place of an `Observer` that is moved out from behind a reference. It never runs.
pub(crate) fn placeholder() -> Observer {
    Observer::new(|_: On<EntityDestroyed>| {})
}
