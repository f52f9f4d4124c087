//! Has the game's `Added<T>` systems finish again what a save caught [unfinished](super::unfinished).

use bevy_ecs::change_detection::{ComponentTicks, Tick};
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemChangeTick;

use super::unfinished::FrameStarts;
use crate::common::markers::{OwnObserver, is_alive};
use crate::common::save::{Save, Unfinished};
use crate::despawn::catalog::Catalog;
use crate::despawn::mute::Audience;
use crate::despawn::observers::{take_twin, watching_only};
use crate::despawn::refill::set_ticks;
use crate::rows::entity_rows::EntityRows;

/// What the last restore made count as added.
#[derive(Resource, Default)]
pub(super) struct Redo {
    /// Each with the tick at which it was really added.
    components: Vec<(Entity, ComponentId, Tick)>,
    /// The tick that they were given.
    tick: Tick,
    /// The observers that those entities had then. A system may be about to attach them again.
    old_observers: EntityHashMap<Vec<Entity>>,
    /// Watches for that.
    watcher: Option<Entity>,
}

impl Redo {
    pub fn start(world: &mut World, rows: &EntityRows, save: &Save) {
        let earlier = Self::stop(world);
        // The systems may not have run since the last restore, and this save may have their work.
        if save.moment.precedes(world, earlier.tick) {
            for (entity, component, added) in earlier.components {
                if let Some(ticks) = ticks_of(world, entity, component)
                    && ticks.added == earlier.tick
                {
                    rewrite_ticks(world, entity, component, ComponentTicks { added, ..ticks });
                }
            }
        }

        world.increment_change_tick();
        let now = world.change_tick();
        let mut redo = Self { tick: now, ..Self::default() };
        for &Unfinished { entity, component, has_gained } in &save.unfinished {
            let entity = rows.resolve(entity);
            let Some(ticks) = ticks_of(world, entity, component) else { continue };
            if ticks.added != now {
                redo.components.push((entity, component, ticks.added));
            }
            // The gain may be the work of a `Changed<T>` system.
            let changed = if has_gained { now } else { ticks.changed };
            rewrite_ticks(world, entity, component, ComponentTicks { added: now, changed });
            let observers = watching_only(world, entity);
            if !observers.is_empty() {
                redo.old_observers.insert(entity, observers);
            }
        }
        if !redo.old_observers.is_empty() {
            redo.watcher =
                Some(world.spawn((Observer::new(replace_old_observer), OwnObserver)).id());
        }
        *world.resource_mut() = redo;
    }

    pub fn stop(world: &mut World) -> Self {
        let redo = std::mem::take(&mut *world.resource_mut::<Self>());
        if let Some(watcher) = redo.watcher {
            let _ = world.try_despawn(watcher);
        }
        redo
    }
}

/// When a system attaches an observer again, despawns the one that it attached the first time.
fn replace_old_observer(
    add: On<Add<Observer>>,
    observers: Query<&Observer>,
    mut redo: ResMut<Redo>,
    starts: Res<FrameStarts>,
    ticks: SystemChangeTick,
    mut commands: Commands,
) {
    let is_recent = |start: Option<Tick>| {
        start.is_none_or(|start| redo.tick.is_newer_than(start, ticks.this_run()))
    };
    if (is_recent(starts.last) || is_recent(starts.last_fixed))
        && let Ok(new) = observers.get(add.entity)
        && let [entity] = new.descriptor().entities()
        && let Some(old) = redo.old_observers.get_mut(entity)
        && let Some(twin) = take_twin(old, add.entity, |observer| observers.get(observer).ok())
    {
        commands.entity(twin).try_despawn();
    }
}

fn ticks_of(world: &World, entity: Entity, component: ComponentId) -> Option<ComponentTicks> {
    let found = world.get_entity(entity).ok().filter(|_| is_alive(world, entity))?;
    found.get_change_ticks_by_id(component)
}

fn rewrite_ticks(world: &mut World, entity: Entity, component: ComponentId, ticks: ComponentTicks) {
    let kind = Catalog::get(world, component);
    let audience =
        if kind.ops.mutable { Audience::default() } else { Audience::of(world, &[component]) };
    set_ticks(world, &audience, entity, &kind, ticks);
}
