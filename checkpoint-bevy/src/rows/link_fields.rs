//! Keeps the other fields of a relationship, and of its list of sources, which Bevy would reset.
//!
//! They are treated like untagged fields: a restore never rewinds them, and never loses them. Bevy
//! drops a link when its target goes, and a list when its last source does, so both are kept among
//! the removed values. A relationship with no such fields costs nothing here.

use std::marker::PhantomData;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::{Relationship, RelationshipSourceCollection};
use bevy_ecs::world::DeferredWorld;

use crate::common::checkpoints::Checkpoints;
use crate::common::markers::{OwnObserver, is_alive};
use crate::common::save::Moment;
use crate::despawn::capture::copy_when_removed;
use crate::despawn::catalog::{Catalog, LinkEnd, TypedSources};
use crate::despawn::ops::{Value, unbox};
use crate::despawn::records::Records;

type List<R> = <R as Relationship>::RelationshipTarget;
type Sources<R> = <List<R> as RelationshipTarget>::Collection;

/// A list that Bevy has dropped, with no sources in it.
struct RemovedList<R: Relationship> {
    list: List<R>,
    added: Tick,
}

pub(super) struct LinkFields<R> {
    link_id: ComponentId,
    list_id: ComponentId,
    relationship: PhantomData<R>,
}

impl<R: Relationship> LinkFields<R> {
    const LINK_HAS_FIELDS: bool = size_of::<R>() > size_of::<Entity>();
    const LIST_HAS_FIELDS: bool = size_of::<List<R>>() > size_of::<Sources<R>>();

    pub fn register(world: &mut World) -> Self {
        let source = LinkEnd::Source {
            has_fields: Self::LINK_HAS_FIELDS,
            target: |entity| entity.get::<R>().map(R::get),
        };
        let link_to: fn(Entity) -> Value = |target| Box::new(<R as Relationship>::from(target));
        let target = LinkEnd::Target(TypedSources {
            list: |entity, out| {
                out.extend(entity.get::<List<R>>().into_iter().flat_map(|list| list.iter()))
            },
            link_to: (!Self::LINK_HAS_FIELDS).then_some(link_to),
        });
        Catalog::declare::<R>(world, |declared| declared.link = Some(source));
        Catalog::declare::<List<R>>(world, |declared| declared.link = Some(target));
        Catalog::declare_ops::<R>(world, |_| {});
        if Self::LINK_HAS_FIELDS {
            copy_when_removed::<R, Discard<R>>(world);
        }
        if Self::LIST_HAS_FIELDS {
            world.spawn((Observer::new(Self::keep_list), OwnObserver));
        }
        Self {
            link_id: world.register_component::<R>(),
            list_id: world.register_component::<List<R>>(),
            relationship: PhantomData,
        }
    }

    pub fn can_link(&self, world: &World, source: Entity) -> bool {
        !Self::LINK_HAS_FIELDS
            || world.get::<R>(source).is_some()
            || world.resource::<Records>().removed::<R>(source, self.link_id).is_some()
    }

    pub fn set_target(&self, world: &mut World, source: Entity, target: Option<Entity>) {
        let old = if Self::LINK_HAS_FIELDS { self.unlink(world, source, target) } else { None };
        let Ok(mut entity) = world.get_entity_mut(source) else { return };
        match (target, old) {
            (None, _) => _ = entity.remove::<R>(),
            (Some(target), None) => _ = entity.insert(<R as Relationship>::from(target)),
            (Some(target), Some(mut link)) => {
                link.set_risky(target);
                entity.insert(link);
            }
        }
    }

    /// Takes off the link of `source`, and returns the value that is best reused for `target`: one
    /// that led there before, or else the latest. The other is kept.
    fn unlink(&self, world: &mut World, source: Entity, target: Option<Entity>) -> Option<R> {
        let removed =
            world.resource_mut::<Records>().take_removed(source, self.link_id).map(unbox::<R>);
        let present = world.get_entity_mut(source).ok().and_then(|mut entity| entity.take::<R>());
        let led_there = |link: &R| Some(link.get()) == target || !is_alive(world, link.get());
        let (reused, kept) = match (removed, present) {
            (removed, present) if target.is_none() => (None, present.or(removed)),
            (Some(removed), present) if led_there(&removed) => (Some(removed), present),
            (removed, None) => (removed, None),
            (removed, present) => (present, removed),
        };
        if let Some(kept) = kept {
            world.resource_mut::<Records>().put_removed(source, self.link_id, Box::new(kept));
        }
        reused
    }

    /// Observes the removal of a list, and keeps it if a save may have it.
    fn keep_list(removal: On<Remove<List<R>>>, mut world: DeferredWorld) {
        let entity = removal.entity;
        let records = world.resource::<Records>();
        let is_held = records.holds(entity) || records.get(entity).is_some();
        let (Some(id), Some(ticks)) =
            (world.component_id::<List<R>>(), world.entity(entity).get_change_ticks::<List<R>>())
        else {
            return;
        };
        let newest = world.resource::<Checkpoints>().newest();
        if !is_held || newest.is_none_or(|save| save.precedes(&world, ticks.added)) {
            return;
        }

        let copy = Catalog::get(&world, id).ops.copy_from(world.entity(entity)).map(unbox);
        let mut list: List<R> = copy.unwrap_or_else(|| {
            // It cannot be copied, so it is swapped for a blank one with the same sources.
            let mut present = world.get_mut::<List<R>>(entity).expect("it has yet to be removed");
            let sources = std::mem::replace(present.collection_mut_risky(), Sources::<R>::new());
            std::mem::replace(&mut *present, List::<R>::from_collection_risky(sources))
        });
        list.collection_mut_risky().clear();
        let removed = RemovedList::<R> { list, added: ticks.added };
        world.resource_mut::<Records>().put_removed(entity, id, Box::new(removed));
    }

    pub fn restore_lists(&self, world: &mut World, moment: Moment) {
        if !Self::LIST_HAS_FIELDS {
            return;
        }
        for entity in world.resource::<Records>().having_removed(self.list_id) {
            let removed =
                world.resource::<Records>().removed::<RemovedList<R>>(entity, self.list_id);
            if !is_alive(world, entity)
                || removed.is_none_or(|removed| moment.precedes(world, removed.added))
            {
                continue;
            }
            let removed = world.resource_mut::<Records>().take_removed(entity, self.list_id);
            let Some(RemovedList::<R> { mut list, added }) = removed.map(unbox) else { continue };
            let mut entity = world.entity_mut(entity);
            if let Some(mut present) = entity.get_mut::<List<R>>() {
                std::mem::swap(list.collection_mut_risky(), present.collection_mut_risky());
                *present = list;
            } else {
                entity.insert(list);
            }
            if let Some(mut present) = entity.get_mut::<List<R>>() {
                present.set_last_added(added);
                present.set_changed();
            }
        }
    }
}
