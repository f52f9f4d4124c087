//! Copies what an entity has, just before it is despawned or destroyed.

use std::collections::HashSet;
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::event::EventPattern;
use bevy_ecs::observer::ObservedBy;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use super::catalog::{Catalog, ComponentType, Coverage, Layout, Sources, Treatment};
use super::observers::{self, Targets, TrackedObserver, TrackedObservers};
use super::ops::Value;
use super::records::{CutLink, DespawnRecord, Interest, Kept, KeptComponent, Records};
use crate::common::engine::Role;
use crate::common::error::{how_to_keep, how_to_link, label};
use crate::common::markers::{CheckpointAware, CheckpointExempt, OwnObserver, is_alive};
use crate::common::requests::is_leaving_state;

/// Makes the record of `entity`.
pub(crate) fn capture(world: &mut DeferredWorld, entity: Entity) {
    let found = world.entity(entity);
    let layout = Catalog::layout(world, found.archetype());
    let records = world.resource::<Records>();
    let mut capture = Capture {
        entity: found,
        world,
        layout: &layout,
        interest: records.interest(entity),
        removed: Vec::new(),
        links: Vec::new(),
        observers: Vec::new(),
        targets: None,
        unlinked: None,
        links_to_move: Vec::new(),
    };
    let components = layout.types.iter().map(|kind| capture.component(kind)).collect();
    let Capture { removed, links, observers, targets, unlinked, links_to_move, .. } = capture;
    let name = found.get::<Name>().cloned();
    let is_exempt = records.interest(entity) == Interest::Exempt;
    let mut record = DespawnRecord {
        layout,
        components,
        name,
        links,
        observers,
        unlinked,
        may_stay_gone: false,
    };
    record.may_stay_gone = is_exempt && !has_to_return(world, found, &record);

    for &observer in &record.observers {
        observers::pin(world, observer);
    }
    if let Some(targets) = targets {
        world.resource_mut::<TrackedObservers>().expect(entity, targets);
    }
    for (source, kind) in links_to_move {
        world.commands().queue(move |world: &mut World| move_to_removed(world, source, &kind));
    }
    let mut records = world.resource_mut::<Records>();
    for (component, value) in removed {
        records.put_removed(entity, component, value);
    }
    records.insert(entity, record);
}

/// Has a copy kept of each `C` that a saved entity loses, at the event `E`. The value itself cannot
/// be moved out at that point.
pub(crate) fn copy_when_removed<C: Component, E: EventPattern<Event: EntityEvent>>(
    world: &mut World,
) {
    let component = world.register_component::<C>();
    let copy = move |removal: On<E>, mut world: DeferredWorld| {
        let entity = removal.event_target();
        let records = world.resource::<Records>();
        if records.holds(entity)
            && records.get(entity).is_none()
            && let Some(value) = Catalog::get(&world, component).ops.copy_from(world.entity(entity))
        {
            world.resource_mut::<Records>().put_removed(entity, component, value);
        }
    };
    world.spawn((Observer::new(copy), OwnObserver));
}

/// Takes a component off `entity`, and keeps it among the removed values.
pub(crate) fn move_to_removed(world: &mut World, entity: Entity, kind: &ComponentType) {
    let value =
        world.get_entity_mut(entity).ok().and_then(|mut holder| kind.ops.take_from(&mut holder));
    if let Some(value) = value {
        world.resource_mut::<Records>().put_removed(entity, kind.id, value);
    }
}

/// One capture, while it only reads the world.
struct Capture<'a> {
    entity: EntityRef<'a>,
    world: &'a World,
    layout: &'a Layout,
    interest: Interest,
    removed: Vec<(ComponentId, Value)>,
    links: Vec<CutLink>,
    observers: Vec<Entity>,
    targets: Option<Targets>,
    unlinked: Option<String>,
    /// The sources whose links cannot be copied, and must be taken before Bevy drops them.
    links_to_move: Vec<(Entity, Arc<ComponentType>)>,
}

impl Capture<'_> {
    fn component(&mut self, kind: &Arc<ComponentType>) -> KeptComponent {
        let ticks = self.entity.get_change_ticks_by_id(kind.id).expect("it is in the archetype");
        KeptComponent { ticks, value: self.value(kind) }
    }

    fn value(&mut self, kind: &Arc<ComponentType>) -> Kept {
        let copy = || kind.ops.copy_from(self.entity);
        match &kind.treatment {
            Treatment::Skip | Treatment::Stay => {}
            Treatment::Copy => return self.kept_or_missing(kind, copy()),
            Treatment::Reset => {
                return self.kept_or_missing(kind, kind.ops.default_value().or_else(copy));
            }
            Treatment::CopyAsRemoved => {
                let is_saved_whole = kind.column == Some(Coverage::Whole) && !kind.is_link;
                if !(is_saved_whole && self.interest == Interest::Tracked) {
                    let Some(value) = copy() else { return Kept::Missing };
                    self.removed.push((kind.id, value));
                }
            }
            Treatment::CopyAsLateLink => {
                let source = self.entity.id();
                self.links.extend(copy().map(|value| CutLink {
                    source,
                    kind: kind.clone(),
                    value,
                }));
            }
            Treatment::Sources(sources) => self.cut_links(kind, sources),
            Treatment::UnknownLink(name) => self.unlinked = Some(name.clone()),
            Treatment::Observer if self.entity.contains::<TrackedObserver>() => {
                self.targets = self.entity.get().map(Targets::of);
            }
            Treatment::Observer => return Kept::Missing,
            Treatment::ObservedBy => {
                // An observer that is itself tracked gets a record of its own.
                let records = self.world.resource::<Records>();
                let observers =
                    self.entity.get::<ObservedBy>().into_iter().flat_map(ObservedBy::get);
                self.observers.extend(observers.filter(|&&observer| !records.holds(observer)));
            }
        }
        Kept::Elsewhere
    }

    fn kept_or_missing(&self, kind: &ComponentType, value: Option<Value>) -> Kept {
        match value {
            Some(value) => Kept::Value(value),
            None if self.layout.recreates(kind, self.world) => Kept::Elsewhere,
            None => Kept::Missing,
        }
    }

    /// Copies the links to the entity that nothing else would bring back.
    fn cut_links(&mut self, list: &ComponentType, sources: &Sources) {
        // Each of these is tracked or is newer than every save, as its owner's descendant.
        if sources.owns && (sources.typed.is_some() || list.role == Role::ColliderList) {
            return;
        }
        let records = self.world.resource::<Records>();
        let link = Catalog::get(self.world, sources.link);
        let mut entities = Vec::new();
        list_sources(self.entity, list, sources, &mut entities);
        for source in entities.into_iter().filter_map(|source| self.world.get_entity(source).ok()) {
            let is_held = records.holds(source.id());
            let link_to = sources.typed.and_then(|typed| typed.link_to);
            let value = match link_to {
                Some(link_to) => Some(link_to(self.entity.id())),
                None => link.ops.copy_from(source),
            };
            match value {
                // The source goes too, and its own record has the link.
                _ if sources.owns && is_held => {}
                // The relationship has saved the target, and copies the link as Bevy removes it.
                Some(_) if is_held && sources.typed.is_some() => {}
                // The same, but the link has fields that cannot be copied.
                None if is_held && sources.typed.is_some() => {
                    self.links_to_move.push((source.id(), Arc::clone(&link)));
                }
                // No save has this link.
                Some(value) if !sources.owns => {
                    self.links.push(CutLink {
                        source: source.id(),
                        kind: Arc::clone(&link),
                        value,
                    });
                }
                // The link cannot be copied, or its source is about to go with no record.
                _ => self.unlinked = Some(link.name.clone()),
            }
        }
    }
}

/// Appends the entities in the relationship target `list`.
fn list_sources(entity: EntityRef, list: &ComponentType, sources: &Sources, out: &mut Vec<Entity>) {
    if let Some(typed) = sources.typed {
        (typed.list)(entity, out);
    } else if let Some(mut copy) = list.ops.copy_from(entity) {
        let mut seen = EntityHashSet::new();
        out.extend(
            list.ops.entities_in(&mut *copy).into_iter().filter(|&target| seen.insert(target)),
        );
    }
}

/// Appends the children of `entity`, and whatever else would be despawned with it.
pub(crate) fn list_owned(entity: EntityRef, layout: &Layout, out: &mut Vec<Entity>) {
    for kind in &layout.types {
        if let Treatment::Sources(sources) = &kind.treatment
            && sources.owns
        {
            list_sources(entity, kind, sources, out);
        }
    }
}

/// Visits `roots` and what they own, owners first, until `is_wanted`. Returns whether one was.
pub(crate) fn find_in_subtrees(
    world: &World,
    roots: &[Entity],
    mut is_wanted: impl FnMut(Entity) -> bool,
) -> bool {
    let mut found = roots.to_vec();
    let mut seen = EntityHashSet::new();
    let mut next = 0;
    while let Some(&entity) = found.get(next) {
        next += 1;
        if is_alive(world, entity) && seen.insert(entity) {
            if is_wanted(entity) {
                return true;
            }
            let entity = world.entity(entity);
            list_owned(entity, &Catalog::layout(world, entity.archetype()), &mut found);
        }
    }
    false
}

/// Whether a restore has to bring back an exempt entity, which has just gone and left `record`.
fn has_to_return(world: &World, entity: EntityRef, record: &DespawnRecord) -> bool {
    // Bevy despawns an owner before what it owns, and cuts any other link to it at once.
    let records = world.resource::<Records>();
    let targets = record.layout.types.iter().filter_map(|kind| kind.link_target?(entity));
    let mut owners = targets.filter_map(|target| records.get(target)).peekable();
    if owners.peek().is_some() {
        return owners.any(|owner| !owner.may_stay_gone);
    }
    // The end of a state takes its entities in any order, and the restore goes back to that state.
    if is_leaving_state(world) && record.check(entity.id(), false).is_ok() {
        return true;
    }
    find_in_subtrees(world, &[entity.id()], |below| {
        let below = world.entity(below);
        records.holds(below.id())
            && below.contains::<CheckpointAware>()
            && !below.contains::<CheckpointExempt>()
    })
}

/// The fixes that have been logged.
#[derive(Resource, Default)]
pub(crate) struct Warnings(HashSet<String>);

impl Warnings {
    /// Logs `problem`, unless `fix` has been suggested before.
    pub fn once(&mut self, problem: std::fmt::Arguments, fix: String) {
        if !self.0.contains(&fix) {
            log::warn!("{problem}; {fix}");
            self.0.insert(fix);
        }
    }
}

/// Names what will keep `entity` from coming back, long before a restore is refused for it.
pub(crate) fn warn_of_losses(world: &mut DeferredWorld, entity: Entity) {
    let records = world.resource::<Records>();
    let Some(record) = records.get(entity).filter(|record| !record.may_stay_gone) else { return };
    let lost = record
        .uncopied()
        .map(|kind| (kind.name.clone(), how_to_keep(std::slice::from_ref(&kind.name))));
    let unlinked = record.unlinked.iter().map(|name| (name.clone(), how_to_link(name)));
    let losses: Vec<_> = lost.chain(unlinked).collect();
    if losses.is_empty() {
        return;
    }
    let entity = label(entity, record.name.as_ref());
    for (name, fix) in losses {
        let problem =
            format_args!("{entity} is gone, and a checkpoint cannot bring back its `{name}`");
        world.resource_mut::<Warnings>().once(problem, fix);
    }
}
