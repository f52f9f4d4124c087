//! Finds the entities that a save caught before the game had finished setting them up.
//!
//! Many games spawn a bare `Enemy`, and have an `Added<Enemy>` system give it a model. A save between
//! the two has no model in it, so a restore removes the model, and the system never runs again. The
//! cure is to make `Enemy` [count as added once more](super::redo). That is right only if the system
//! had not seen it at the save, and then the component is *unfinished* in that save.
//!
//! For one of the game's types, the schedules mostly [tell](super::readers): it is unfinished on a new
//! entity if none of its readers had seen it, and finished if all had. In every other case it is
//! inferred from what happens next. The component is unfinished if:
//!
//! 1. it was added at most a frame before the entity's next *gain*, which is a child, a registered
//!    component or its despawn, and the save lies between the two; and
//! 2. no system had given the entity a child between its addition and the save.
//!
//! The child itself always goes, so a bullet that is fired at that moment is not kept.
//!
//! A child that is spawned together with its parent can have a later tick, since every observer moves
//! the tick on. Condition 2 therefore asks whether a scheduled system ran between the two ticks:
//!
//! ```text
//! tick   10           11               12              13             14
//!        Tank added   Track spawned    a system runs   Turret spawned save
//!                     (in the bundle)                  (by a system)
//! ```
//!
//! `Track` shows nothing, but `Turret` shows that `Tank` was finished at this save.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_time::{Fixed, Time};

use super::readers::{LastRuns, Readers, SeenBy};
use crate::common::checkpoints::Checkpoints;
use crate::common::engine::Owner;
use crate::common::markers::{CheckpointAware, OwnObserver};
use crate::common::requests::is_in_fixed_step;
use crate::common::save::{Moment, Unfinished};
use crate::despawn::catalog::{Catalog, ComponentType};
use crate::despawn::records::Records;

/// When the latest frames began. `None` stands for the app's start.
#[derive(Resource, Clone, Copy, Default)]
pub(super) struct FrameStarts {
    this: Option<Tick>,
    pub last: Option<Tick>,
    /// Of the last frame that had a fixed step.
    pub last_fixed: Option<Tick>,
    /// The fixed clock at the end of the last frame.
    fixed_time: std::time::Duration,
}

#[derive(Resource, Default)]
pub(super) struct SetUpWatch {
    /// There are none unless a save exists.
    observers: Vec<Entity>,
    readers: Readers,
    /// The saves of this frame and the last.
    recent_saves: Vec<(Moment, LastRuns)>,
    /// Whether one of them has been made since the last call of `settle`.
    has_new_save: bool,
    /// The tracked entities that may have been spawned in this frame or the last.
    young: Vec<Entity>,
    /// When each system ran in this frame, once it has ended, and in the last. A frame is only
    /// sampled if a save was made in it or in the one before.
    this_frame: Option<LastRuns>,
    last_frame: Option<LastRuns>,
    /// This frame's gains.
    gains: Vec<Gain>,
    /// For each entity with a gain, the save that came next. Later gains before that add nothing.
    noted: EntityHashMap<u64>,
    /// The serial of the first save that `settle` has not looked at for young entities.
    settled: u64,
}

/// An entity with new components has gained a child or a registered component, or has gone.
struct Gain {
    entity: Entity,
    /// The serial of the first save that does not lack the gain.
    serial: u64,
    /// Each new component, and when it was added.
    components: Vec<(ComponentId, Tick)>,
    /// When each of the entity's children was spawned.
    children: Vec<Tick>,
}

impl SetUpWatch {
    /// Starts watching for the addition of `links` and `components`, unless it has.
    pub fn start(
        world: &mut World,
        links: impl Iterator<Item = ComponentId>,
        components: impl Iterator<Item = ComponentId>,
    ) {
        if !world.resource::<Self>().observers.is_empty() {
            return;
        }
        let aware = world.register_component::<CheckpointAware>();
        let on_child = |add: On<Add<ChildOf>>, mut world: DeferredWorld| {
            if let Some(parent) = world.get::<ChildOf>(add.entity).map(ChildOf::parent) {
                note_gain(&mut world, parent);
            }
        };
        let on_add = |add: On<Add<()>>, mut world: DeferredWorld| note_gain(&mut world, add.entity);
        let on_despawn =
            |gone: On<Despawn<()>>, mut world: DeferredWorld| note_gain(&mut world, gone.entity);
        let observers = [
            Observer::new(on_child),
            Observer::new(on_add).with_components(components),
            Observer::new(on_despawn).with_components(links).with_component(aware),
        ];
        let observers = observers.map(|observer| world.spawn((observer, OwnObserver)).id());
        world.resource_mut::<Self>().observers = observers.to_vec();
    }

    pub fn stop(world: &mut World) {
        for observer in std::mem::take(&mut *world.resource_mut::<Self>()).observers {
            let _ = world.try_despawn(observer);
        }
    }

    /// `new` are the entities that this save is the first to have.
    pub fn note_save(world: &mut World, moment: Moment, new: &[Entity]) {
        let runs = LastRuns::sample(world);
        let mut watch = world.resource_mut::<Self>();
        watch.recent_saves.push((moment, runs));
        watch.has_new_save = true;
        watch.young.extend(new);
        if watch.recent_saves.len() > MAX_RECENT_SAVES {
            Self::settle(world);
        }
    }

    pub fn end_frame(world: &mut World) {
        let starts = *world.resource::<FrameStarts>();
        let newest = world.resource::<Checkpoints>().newest();
        if newest.is_some_and(|save| is_after(world, save.tick, starts.last)) {
            world.resource_mut::<Self>().this_frame = Some(LastRuns::sample(world));
        }
        Self::settle(world);

        let fixed_time = world.get_resource::<Time<Fixed>>().map(Time::elapsed).unwrap_or_default();
        let last_fixed =
            if fixed_time == starts.fixed_time { starts.last_fixed } else { starts.this };
        let now = world.increment_change_tick();
        *world.resource_mut() =
            FrameStarts { this: Some(now), last: starts.this, last_fixed, fixed_time };

        let watch = world.resource_mut::<Self>().into_inner();
        watch.last_frame = watch.this_frame.take();
        let is_recent =
            |save: Moment| starts.this.is_none_or(|start| save.tick.is_newer_than(start, now));
        watch.recent_saves.retain(|&(save, _)| is_recent(save));
    }

    /// Notes in each recent save what has turned out to be unfinished in it.
    pub fn settle(world: &mut World) {
        let watch = world.resource::<Self>();
        if watch.gains.is_empty() && !watch.has_new_save {
            return;
        }
        let mut watch = std::mem::take(&mut *world.resource_mut::<Self>());
        watch.readers.update(world);
        watch.noted.clear();
        for gain in std::mem::take(&mut watch.gains) {
            watch.settle_gain(world, &gain);
        }
        if std::mem::take(&mut watch.has_new_save) {
            watch.settle_young(world);
        }
        let excess = watch.recent_saves.len().saturating_sub(MAX_RECENT_SAVES / 2);
        watch.recent_saves.drain(..excess);
        *world.resource_mut() = watch;
    }

    fn settle_gain(&self, world: &mut World, gain: &Gain) {
        let now = world.change_tick();
        for &(component, added) in &gain.components {
            let kind = Catalog::get(world, component);
            let set_up = self.first_late_child(world, added, &gain.children);
            for save in world.resource_mut::<Checkpoints>().saves_since(added, now) {
                let lacks_child =
                    set_up.is_none_or(|tick| tick.is_newer_than(save.moment.tick, now));
                let is_unfinished = match self.seen_by(&kind, added, save.moment, now) {
                    SeenBy::All => false,
                    SeenBy::None => true,
                    SeenBy::Unknown => lacks_child || kind.is_set_up_when_added,
                };
                if is_unfinished && save.moment.serial < gain.serial {
                    let entity = gain.entity;
                    save.unfinished.push(Unfinished { entity, component, has_gained: true });
                }
            }
        }
    }

    fn seen_by(&self, kind: &ComponentType, added: Tick, save: Moment, now: Tick) -> SeenBy {
        match self.recent_saves.iter().find(|(recent, _)| recent.serial == save.serial) {
            Some((_, runs)) if kind.owner == Owner::Game => {
                self.readers.seen_by(kind.id, added, runs, now)
            }
            _ => SeenBy::Unknown,
        }
    }

    /// Finds the components of young entities that no system had seen at the latest saves.
    fn settle_young(&mut self, world: &mut World) {
        let now = world.change_tick();
        let window = world.resource::<FrameStarts>().last;
        let mut candidates = Vec::new();
        let mut archetype = None;
        let mut types = Vec::new();
        self.young.retain(|&entity| {
            let Ok(found) = world.get_entity(entity) else { return false };
            if !is_after(world, found.spawn_tick(), window) {
                return false;
            }
            if archetype.replace(found.archetype().id()) != archetype {
                types.clone_from(&Catalog::layout(world, found.archetype()).types);
                types.retain(|kind| {
                    kind.owner == Owner::Game
                        && kind.is_authored()
                        && self.readers.exist_for(kind.id)
                });
            }
            for kind in &types {
                let ticks = found.get_change_ticks_by_id(kind.id);
                candidates.extend(ticks.map(|ticks| (entity, kind.id, ticks.added)));
            }
            true
        });

        let mut checkpoints = world.resource_mut::<Checkpoints>();
        for (moment, runs) in
            self.recent_saves.iter().filter(|(moment, _)| moment.serial >= self.settled)
        {
            let mut saves = checkpoints.saves_since(moment.tick, now);
            let Some(save) = saves.find(|save| save.moment.serial == moment.serial) else {
                continue;
            };
            for &(entity, component, added) in &candidates {
                if !added.is_newer_than(moment.tick, now)
                    && self.readers.seen_by(component, added, runs, now) == SeenBy::None
                {
                    save.unfinished.push(Unfinished { entity, component, has_gained: false });
                }
            }
        }
        self.settled = world.resource::<Records>().next_serial;
    }

    /// When the first of `children` was spawned that a system could have made on seeing a component
    /// that was `added`. Where the frame was not sampled, that is any later one.
    fn first_late_child(&self, world: &World, added: Tick, children: &[Tick]) -> Option<Tick> {
        let now = world.read_change_tick();
        let starts = world.resource::<FrameStarts>();
        let frame = if is_after(world, added, starts.this) {
            self.this_frame.as_ref()
        } else {
            self.last_frame.as_ref().filter(|_| is_after(world, added, starts.last))
        };
        let runs = frame.into_iter().flat_map(|frame| &frame.ticks).copied();
        let next_run = earliest(runs.filter(|&run| !added.is_newer_than(run, now)), now);
        let next_run = next_run.unwrap_or(added);
        earliest(children.iter().copied().filter(|child| child.is_newer_than(next_run, now)), now)
    }
}

/// Bounds the memory of a program that saves again and again without running a frame.
const MAX_RECENT_SAVES: usize = 64;

fn earliest(ticks: impl Iterator<Item = Tick>, now: Tick) -> Option<Tick> {
    ticks.max_by_key(|tick| now.get().wrapping_sub(tick.get()))
}

pub(super) fn is_after(world: &World, tick: Tick, start: Option<Tick>) -> bool {
    start.is_none_or(|start| tick.is_newer_than(start, world.read_change_tick()))
}

fn note_gain(world: &mut DeferredWorld, entity: Entity) {
    let checkpoints = world.resource::<Checkpoints>();
    if checkpoints.restoring {
        return;
    }
    let records = world.resource::<Records>();
    if !records.holds(entity) && records.get(entity).is_none() {
        return;
    }
    let Some(newest) = checkpoints.newest() else { return };
    // A system in a fixed schedule may not have had a turn for several frames.
    let starts = world.resource::<FrameStarts>();
    let window = if is_in_fixed_step(world) { starts.last_fixed } else { starts.last };
    let serial = records.next_serial;
    if !is_after(world, newest.tick, window)
        || world.resource::<SetUpWatch>().noted.get(&entity) == Some(&serial)
    {
        return;
    }
    let Ok(found) = world.get_entity(entity) else { return };

    let mut components = Vec::new();
    for id in found.archetype().iter_components() {
        if let Some(added) = found.get_change_ticks_by_id(id).map(|ticks| ticks.added)
            && is_after(world, added, window)
            && !newest.precedes(world, added)
            && Catalog::get(world, id).is_authored()
        {
            components.push((id, added));
        }
    }
    if components.is_empty() {
        return;
    }
    let children = found.get::<Children>().into_iter().flatten();
    let children = children
        .filter_map(|&child| world.get_entity(child).ok())
        .map(|child| child.spawn_tick())
        .collect();
    let mut watch = world.resource_mut::<SetUpWatch>();
    watch.noted.insert(entity, serial);
    watch.gains.push(Gain { entity, serial, components, children });
}
