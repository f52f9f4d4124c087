//! Adds a type to what every save holds. A type's first registration counts.

use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use bevy_ecs::resource::IsResource;

use super::state::Tracker;
use crate::column::strategy::Strategy;
use crate::column::values::Values;
use crate::common::markers::SavedResource;
use crate::common::writable::Writable;
use crate::rows::links::Links;

#[track_caller]
pub(crate) fn add_component<C: Writable, S: Strategy<C>>(world: &mut World) {
    Tracker::register::<C>(world, |tracker, world| {
        let id = world.register_component::<C>();
        tracker.add_column(id, || Box::new(Values::<C, S>::register(world)));
    });
}

#[track_caller]
pub(crate) fn add_resource<R: Resource + Writable, S: Strategy<R>>(world: &mut World) {
    add_component::<R, S>(world);
    let id = world.register_component::<R>();
    Tracker::register::<R>(world, |tracker, _| tracker.mark_resource(id));
    // A resource is a component of an entity that outlives it, and can also precede it.
    let holder =
        world.resource_entity::<R>().unwrap_or_else(|| world.spawn(IsResource::new(id)).id());
    world.entity_mut(holder).insert(SavedResource);
}

#[track_caller]
pub(crate) fn add_relationship<R: Relationship>(world: &mut World) {
    Tracker::register::<R>(world, |tracker, world| {
        let id = world.register_component::<R>();
        tracker.add_relation(id, || Box::new(Links::<R>::new(world)));
    });
}
