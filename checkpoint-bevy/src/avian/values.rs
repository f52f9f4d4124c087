//! Saves one of avian's components on every entity that has it, tracked or not.
//!
//! avian decides much by change ticks: a changed `Position` wakes a body, and a changed `Collider`
//! has its mass worked out again. So an exact restore puts back not only each value, but whether the
//! next step was going to find it changed.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryFilter;

use crate::common::save::long_ago;
use crate::tracker::extension::Restored;

/// What the next physics step was going to make of a component's ticks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pending {
    Nothing,
    Changed,
    Added,
}

impl Pending {
    fn of<T>(value: &Ref<T>, last_step: Tick, now: Tick) -> Self {
        if !value.last_changed().is_newer_than(last_step, now) {
            Self::Nothing
        } else if value.added().is_newer_than(last_step, now) {
            Self::Added
        } else {
            Self::Changed
        }
    }
}

/// What a restore does with a type.
pub(super) enum Use<T> {
    /// Writes the value. If the solver is rebuilt, only on tracked entities. With `equal`, an
    /// untracked entity on which it has changed makes that necessary.
    Motion { copy: fn(&T) -> T, equal: Option<fn(&T, &T) -> bool> },
    /// Writes the value, which means something only together with the saved solver.
    Solver(fn(&T) -> T),
    /// Leaves the value to its column, and hides from avian that the column wrote it.
    Setting,
    /// Leaves the value to its column, and only makes sure that avian does not miss a change.
    Pose,
}

impl<T> Clone for Use<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Use<T> {}

/// Saves one type.
pub(super) trait Saver: Send + Sync {
    fn save(&mut self, world: &World, last_step: Tick) -> Box<dyn SavedValues>;
}

pub(super) trait SavedValues: Send + Sync {
    fn bytes(&self) -> usize;

    fn is_as_saved_where_untracked(&self, world: &World, restored: &Restored) -> bool;

    fn restore_exactly(&self, world: &mut World, last_step: Tick);

    /// For a solver that is rebuilt, which is to see each value as changed.
    fn restore_motion(&self, world: &mut World, restored: &Restored);
}

type Source<T, F> = QueryState<(Entity, Ref<'static, T>), (F, Allow<Disabled>)>;

struct TypedSaver<T: Component, F: QueryFilter> {
    query: Source<T, F>,
    usage: Use<T>,
}

/// A saver of the `T`s on the entities that match `F`.
pub(super) fn saver<T, F>(world: &mut World, usage: Use<T>) -> Box<dyn Saver>
where
    T: Component<Mutability = Mutable>,
    F: QueryFilter + 'static,
{
    Box::new(TypedSaver::<T, F> { query: world.query_filtered(), usage })
}

struct Values<T> {
    usage: Use<T>,
    /// With no value, unless the usage has a way to copy one. Then only what was pending is listed.
    entries: Vec<(Entity, Pending, Option<T>)>,
}

impl<T, F> Saver for TypedSaver<T, F>
where
    T: Component<Mutability = Mutable>,
    F: QueryFilter + 'static,
{
    fn save(&mut self, world: &World, last_step: Tick) -> Box<dyn SavedValues> {
        let now = world.read_change_tick();
        let values = self.query.iter(world);
        let mut entries = Vec::new();
        if let Use::Motion { copy, .. } | Use::Solver(copy) = self.usage {
            entries.reserve_exact(values.size_hint().1.unwrap_or_default());
            values.for_each(|(entity, value)| {
                entries.push((entity, Pending::of(&value, last_step, now), Some(copy(&value))));
            });
        } else {
            values.for_each(|(entity, value)| match Pending::of(&value, last_step, now) {
                Pending::Nothing => {}
                pending => entries.push((entity, pending, None)),
            });
        }
        Box::new(Values { usage: self.usage, entries })
    }
}

impl<T: Component<Mutability = Mutable>> SavedValues for Values<T> {
    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.entries[..])
    }

    fn is_as_saved_where_untracked(&self, world: &World, restored: &Restored) -> bool {
        let Use::Motion { equal: Some(equal), .. } = self.usage else { return true };
        let mut untracked =
            self.entries.iter().filter(|&&(entity, ..)| !restored.is_tracked(entity));
        untracked.all(|(entity, _, saved)| {
            world.get::<T>(*entity).zip(saved.as_ref()).is_some_and(|(now, then)| equal(now, then))
        })
    }

    fn restore_exactly(&self, world: &mut World, last_step: Tick) {
        let now = world.change_tick();
        let long_ago = long_ago(world);
        let mut values = world.query_filtered::<&mut T, Allow<Disabled>>();
        let mut values = values.query_mut(world);
        if let Use::Setting = self.usage {
            for mut value in
                values.iter_mut().filter(|value| value.last_changed().is_newer_than(last_step, now))
            {
                value.set_last_changed(long_ago);
            }
        }
        for (entity, pending, saved) in &self.entries {
            let Ok(mut value) = values.get_mut(*entity) else { continue };
            if let (Use::Motion { copy, .. } | Use::Solver(copy), Some(saved)) = (self.usage, saved)
            {
                *value = copy(saved);
                value.set_last_added(if *pending == Pending::Added { now } else { long_ago });
            }
            if *pending != Pending::Nothing {
                value.set_changed();
            }
        }
    }

    fn restore_motion(&self, world: &mut World, restored: &Restored) {
        let Use::Motion { copy, .. } = self.usage else { return };
        let long_ago = long_ago(world);
        for (entity, _, saved) in &self.entries {
            let entity = restored.present_id(*entity);
            if restored.is_tracked(entity)
                && let Some((mut value, saved)) = world.get_mut::<T>(entity).zip(saved.as_ref())
            {
                // avian prefers the `Transform` to a `Position` that has just been added.
                value.set_last_added(long_ago);
                *value = copy(saved);
            }
        }
    }
}
