//! Finds the entities that a save caught before the game had finished setting them up.
//!
//! Many games spawn a bare `Enemy`, and have an `Added<Enemy>` system give it a model. A save between
//! the two has no model in it, so a restore removes the model, and the system never runs again. The
//! cure is to make `Enemy` count as added once more. That is right only if the system had not run at
//! the save, which Bevy does not record, so it is inferred. A component is *unfinished* in a save if:
//!
//! 1. it was added at most a frame before the entity gained a child or a registered component, or
//!    was despawned, and the save lies between the two; and
//! 2. no system had given the entity a child between its addition and the save.
//!
//! The child itself always goes, so a bullet that is fired at that moment is not kept.
//!
//! A child that is spawned together with its parent can have a later tick, since every observer moves
//! the tick on. Condition 2 therefore asks whether a scheduled system ran between the two ticks.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;
use bevy_ecs::world::DeferredWorld;
use bevy_time::{Fixed, Time};

use crate::common::checkpoints::{Checkpoints, Save};
use crate::common::markers::{CheckpointAware, OwnObserver, is_alive};
use crate::common::requests::is_in_fixed_step;
use crate::despawn::catalog::{Catalog, Treatment};
use crate::despawn::mute::Audience;
use crate::despawn::observers::watching_only;
use crate::despawn::records::Records;
use crate::despawn::refill::set_added_at;
use crate::rows::entity_rows::EntityRows;

#[derive(Resource, Default)]
pub(super) struct SetUpWatch {
    /// There are none unless a save exists.
    observers: Vec<Entity>,
    /// When the present frame began, and the one before it. `None` stands for the app's start.
    this_frame: Option<Tick>,
    last_frame: Option<Tick>,
    /// When the last frame with a fixed step began, and the fixed clock at its end.
    last_fixed_frame: Option<Tick>,
    fixed_time: std::time::Duration,
    /// When each system ran in this frame, once it has ended, and in the last. A frame is only
    /// sampled if a save was made in it or in the one before.
    runs: [Option<Vec<Tick>>; 2],
    /// This frame's gains.
    gains: Vec<Gain>,
    /// For each entity with a gain, the save that came next. Later gains before that add nothing.
    noted: EntityHashMap<u64>,
    /// What the last restore made count as added, with the tick that it had, and when that was.
    redone: Vec<(Entity, ComponentId, Tick)>,
    redone_at: Tick,
    /// The observers that those entities had then. A system may be about to attach them again.
    old_observers: EntityHashMap<Vec<Entity>>,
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
            Observer::new(replace_old_observer),
            Observer::new(on_add).with_components(components),
            Observer::new(on_despawn).with_components(links).with_component(aware),
        ];
        let observers = observers.map(|observer| world.spawn((observer, OwnObserver)).id());
        world.resource_mut::<Self>().observers = observers.to_vec();
    }

    pub fn stop(world: &mut World) {
        let mut watch = world.resource_mut::<Self>();
        watch.gains = Vec::new();
        watch.noted = EntityHashMap::new();
        watch.redone = Vec::new();
        watch.old_observers = EntityHashMap::new();
        for observer in std::mem::take(&mut watch.observers) {
            let _ = world.try_despawn(observer);
        }
    }

    pub fn end_frame(world: &mut World) {
        let newest = world.resource::<Checkpoints>().newest();
        let last_frame = world.resource::<Self>().last_frame;
        if newest.is_some_and(|save| is_after(world, save.tick, last_frame)) {
            world.resource_mut::<Self>().runs[0] = Some(system_runs(world));
        }
        Self::settle(world);

        let fixed_time = world.get_resource::<Time<Fixed>>().map(Time::elapsed).unwrap_or_default();
        let now = world.increment_change_tick();
        let watch = world.resource_mut::<Self>().into_inner();
        if std::mem::replace(&mut watch.fixed_time, fixed_time) != fixed_time {
            watch.last_fixed_frame = watch.this_frame;
        }
        watch.last_frame = watch.this_frame.replace(now);
        watch.runs = [None, watch.runs[0].take()];
    }

    /// Notes in each save what the gains show to be unfinished in it.
    pub fn settle(world: &mut World) {
        let mut watch = world.resource_mut::<Self>();
        watch.noted.clear();
        for gain in std::mem::take(&mut watch.gains) {
            for &(component, added) in &gain.components {
                let now = world.change_tick();
                let is_engines = Catalog::get(world, component).is_set_up_when_added;
                let set_up =
                    world.resource::<Self>().first_late_child(world, added, &gain.children);
                for save in world.resource_mut::<Checkpoints>().saves_since(added, now) {
                    let lacks_child =
                        set_up.is_none_or(|it| it.is_newer_than(save.moment.tick, now));
                    if save.moment.serial < gain.serial && (lacks_child || is_engines) {
                        save.unfinished.entry(gain.entity).or_default().push(component);
                    }
                }
            }
        }
    }

    /// When the first of `children` was spawned that a system could have made on seeing a component
    /// that was `added`. Where the frame was not sampled, that is any later one.
    fn first_late_child(&self, world: &World, added: Tick, children: &[Tick]) -> Option<Tick> {
        let now = world.read_change_tick();
        let age = |tick: Tick| now.get().wrapping_sub(tick.get());
        let runs =
            match [self.this_frame, self.last_frame].map(|start| is_after(world, added, start)) {
                [true, _] => self.runs[0].as_deref(),
                [_, true] => self.runs[1].as_deref(),
                _ => None,
            };
        let next_run = match runs {
            None => added,
            Some(runs) => {
                let later = runs.iter().copied().filter(|&run| age(run) <= age(added));
                later.max_by_key(|&run| age(run)).unwrap_or(added)
            }
        };
        children
            .iter()
            .copied()
            .filter(|&child| age(child) < age(next_run))
            .max_by_key(|&it| age(it))
    }

    /// Has the systems finish again what `save` caught unfinished.
    pub fn redo(world: &mut World, rows: &EntityRows, save: &Save) {
        let mut watch = world.resource_mut::<Self>();
        let (earlier, redone_at) = (std::mem::take(&mut watch.redone), watch.redone_at);
        // The systems may not have run since the last restore, and this save may have their work.
        if save.moment.precedes(world, redone_at) {
            for (entity, component, tick) in earlier {
                let added = added_tick(world, entity, component);
                if added == Some(redone_at) {
                    set_added(world, entity, component, tick);
                }
            }
        }

        world.increment_change_tick();
        let now = world.change_tick();
        let (mut redone, mut observers) = (Vec::new(), EntityHashMap::<Vec<Entity>>::new());
        for (&entity, components) in &save.unfinished {
            let entity = rows.resolve(entity);
            observers.insert(entity, watching_only(world, entity));
            for &component in components {
                if let Some(tick) = added_tick(world, entity, component).filter(|&tick| tick != now)
                {
                    redone.push((entity, component, tick));
                    set_added(world, entity, component, now);
                }
            }
        }
        let mut watch = world.resource_mut::<Self>();
        watch.redone = redone;
        watch.redone_at = now;
        watch.old_observers = observers;
    }
}

fn is_after(world: &World, tick: Tick, start: Option<Tick>) -> bool {
    start.is_none_or(|start| tick.is_newer_than(start, world.read_change_tick()))
}

fn system_runs(world: &World) -> Vec<Tick> {
    let schedules = world.resource::<Schedules>().iter();
    let systems = schedules.filter_map(|(_, schedule)| schedule.systems().ok()).flatten();
    systems.map(|(_, system)| system.get_last_run()).collect()
}

fn note_gain(world: &mut DeferredWorld, entity: Entity) {
    let records = world.resource::<Records>();
    if !records.holds(entity) && records.get(entity).is_none() {
        return;
    }
    let (watch, checkpoints) = (world.resource::<SetUpWatch>(), world.resource::<Checkpoints>());
    let Some(newest) = checkpoints.newest().filter(|_| !checkpoints.restoring) else { return };
    // A system in a fixed schedule may not have had a turn for several frames.
    let window = if is_in_fixed_step(world) { watch.last_fixed_frame } else { watch.last_frame };
    let serial = records.next_serial;
    if !is_after(world, newest.tick, window) || watch.noted.get(&entity) == Some(&serial) {
        return;
    }
    let Ok(found) = world.get_entity(entity) else { return };

    let mut components = Vec::new();
    for id in found.archetype().iter_components() {
        if let Some(added) = found.get_change_ticks_by_id(id).map(|ticks| ticks.added)
            && is_after(world, added, window)
            && !newest.precedes(world, added)
            && matches!(
                Catalog::get(world, id).treatment,
                Treatment::Copy | Treatment::CopyAsRemoved
            )
        {
            components.push((id, added));
        }
    }
    if components.is_empty() {
        return;
    }
    let children = found.get::<Children>().into_iter().flatten();
    let children =
        children.filter_map(|&it| world.get_entity(it).ok()).map(|it| it.spawn_tick()).collect();
    let mut watch = world.resource_mut::<SetUpWatch>();
    watch.noted.insert(entity, serial);
    watch.gains.push(Gain { entity, serial, components, children });
}

/// When a system attaches an observer again, despawns the one that it attached the first time.
fn replace_old_observer(
    add: On<Add<Observer>>,
    observers: Query<&Observer>,
    mut watch: ResMut<SetUpWatch>,
    ticks: SystemChangeTick,
    mut commands: Commands,
) {
    let is_recent = |start: Option<Tick>| {
        start.is_none_or(|it| watch.redone_at.is_newer_than(it, ticks.this_run()))
    };
    if (is_recent(watch.last_frame) || is_recent(watch.last_fixed_frame))
        && let Ok(new) = observers.get(add.entity)
        && let [entity] = new.descriptor().entities()
        && let Some(old) = watch.old_observers.get_mut(entity)
    {
        let is_twin = |&old: &Entity| {
            old != add.entity
                && observers.get(old).is_ok_and(|it| it.system_name() == new.system_name())
        };
        if let Some(place) = old.iter().position(is_twin) {
            commands.entity(old.swap_remove(place)).try_despawn();
        }
    }
}

fn added_tick(world: &World, entity: Entity, component: ComponentId) -> Option<Tick> {
    let found = world.get_entity(entity).ok().filter(|_| is_alive(world, entity))?;
    Some(found.get_change_ticks_by_id(component)?.added)
}

fn set_added(world: &mut World, entity: Entity, component: ComponentId, tick: Tick) {
    let kind = Catalog::get(world, component);
    let audience =
        if kind.ops.mutable { Audience::default() } else { Audience::of(world, &[component]) };
    set_added_at(world, &audience, entity, &kind, tick);
}
