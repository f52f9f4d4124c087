//! Everything that the plugin knows of a world, how an operation gets hold of it, and how it lets go
//! of what no save needs.

use std::any::{Any, type_name};
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::Unwanted;

use super::extension::{AnyExtension, Extension};
use super::redo::Redo;
use super::unfinished::SetUpWatch;
use crate::column::erased::Column;
use crate::common::checkpoints::Checkpoints;
use crate::common::lists::put_with;
use crate::common::markers::{CheckpointAware, Destroyed, LockerEntity, SavedResource};
use crate::common::requests::{self, NO_PLUGIN};
use crate::common::writable::unfiltered;
use crate::despawn::catalog::Catalog;
use crate::despawn::destroy::despawn;
use crate::despawn::observers::{TrackedObserver, attach_unpinned};
use crate::despawn::records::{Interest, Records};
use crate::despawn::watch::DespawnWatch;
use crate::rows::entity_rows::{EntityRows, Scope};
use crate::rows::links::Relation;
use crate::rows::moves::MoveFinder;

/// Finds the tops of the tracked trees. A locker can have a marker that its value requires.
type Roots =
    QueryState<Entity, (Or<(With<CheckpointAware>, With<SavedResource>)>, Without<LockerEntity>)>;

pub(crate) struct Tracker {
    pub(super) rows: EntityRows,
    pub(super) moves: MoveFinder,
    pub(super) roots: Roots,
    /// The first is always `ChildOf`.
    pub(super) relations: Vec<Box<dyn Relation>>,
    pub(super) columns: Vec<Box<dyn Column>>,
    /// By component id, the place of its column.
    column_places: Vec<Option<usize>>,
    /// The places of the columns of resources.
    pub(super) resource_columns: Vec<usize>,
    pub(super) extensions: Vec<Box<dyn AnyExtension>>,
    /// How many of the archetypes in `moves` are watched for despawns.
    watched_archetypes: usize,
    /// The observers that have got rows, and have yet to be marked.
    pub(super) new_observers: Vec<Entity>,
    /// Destroyed entities that no save needs. They wait here if an observer panics.
    expired: Vec<Entity>,
}

/// Where the tracker lives between operations. An operation takes it out, because it changes the
/// world as it goes.
#[derive(Resource)]
struct Home(Option<Box<Tracker>>);

impl FromWorld for Home {
    fn from_world(world: &mut World) -> Self {
        Self(Some(Box::new(Tracker {
            rows: EntityRows::default(),
            moves: MoveFinder::default(),
            roots: unfiltered(world),
            relations: Vec::new(),
            columns: Vec::new(),
            column_places: Vec::new(),
            resource_columns: Vec::new(),
            extensions: Vec::new(),
            watched_archetypes: 0,
            new_observers: Vec::new(),
            expired: Vec::new(),
        })))
    }
}

impl Tracker {
    /// Runs `operation`, and lets go of what no save needs afterwards. No other may be under way.
    pub fn run<R>(world: &mut World, operation: impl FnOnce(&mut Self, &mut World) -> R) -> R {
        assert!(world.contains_resource::<Checkpoints>(), "{NO_PLUGIN}");
        requests::exclusively(world, |world| {
            Self::lend(world, |tracker, world| {
                tracker.forget_dropped();
                tracker.note_destroyed(world);
                let result = operation(tracker, world);
                tracker.sweep(world);
                world.flush();
                result
            })
        })
    }

    /// Lets go of what no save needs, unless an operation that is under way will.
    pub fn tidy(world: &mut World) {
        if !requests::is_busy(world) {
            Self::run(world, |_, _| {});
        }
    }

    /// Changes what saves hold by the type `T`, whether or not the plugin has been added yet.
    #[track_caller]
    pub fn register<T>(world: &mut World, change: impl FnOnce(&mut Self, &mut World)) {
        assert!(
            world.get_resource::<Checkpoints>().is_none_or(Checkpoints::is_empty),
            "register `{}` before the first save, or call `clear_checkpoints` first",
            type_name::<T>(),
        );
        world.init_resource::<Records>();
        world.init_resource::<Home>();
        // Rows outlive the last checkpoint until the next sweep.
        if world.contains_resource::<Checkpoints>() {
            Self::tidy(world);
        }
        Self::lend(world, change);
    }

    fn lend<R>(world: &mut World, work: impl FnOnce(&mut Self, &mut World) -> R) -> R {
        let mut tracker = world.resource_mut::<Home>().0.take().expect("no operation is under way");
        // The tracker comes back even after a panic, so that a second restore can finish the first.
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut tracker, world)));
        world.resource_mut::<Home>().0 = Some(tracker);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// The place of the column of `component`, if it has one.
    pub(super) fn column_place(&self, component: ComponentId) -> Option<usize> {
        *self.column_places.get(component.index())?
    }

    /// Adds the column that `make` gives, unless `component` has one.
    pub fn add_column(&mut self, component: ComponentId, make: impl FnOnce() -> Box<dyn Column>) {
        if self.column_place(component).is_none() {
            put_with(&mut self.column_places, component.index(), Some(self.columns.len()));
            self.columns.push(make());
        }
    }

    /// Notes that the column of `component` holds a resource.
    pub fn mark_resource(&mut self, component: ComponentId) {
        let place = self.column_place(component);
        self.resource_columns.extend(place.filter(|place| !self.resource_columns.contains(place)));
    }

    /// Adds the relation that `make` gives, unless `component` has one.
    pub fn add_relation(
        &mut self,
        component: ComponentId,
        make: impl FnOnce() -> Box<dyn Relation>,
    ) {
        if self.relations.iter().all(|relation| relation.component() != component) {
            self.relations.push(make());
        }
    }

    /// The extension of the type `E`, which is first added if there is none.
    pub fn extension<E: Extension>(&mut self, make: impl FnOnce() -> E) -> &mut E {
        let place =
            self.extensions.iter().position(|extension| (&**extension as &dyn Any).is::<E>());
        let place = place.unwrap_or_else(|| {
            self.extensions.push(Box::new(make()));
            self.extensions.len() - 1
        });
        (&mut *self.extensions[place] as &mut dyn Any).downcast_mut().expect("it is of that type")
    }

    /// Makes the stores forget what dropped handles held.
    pub(super) fn forget_dropped(&mut self) {
        while let Some(unwanted) = self.rows.timeline.pop_dropped() {
            self.forget(&unwanted);
        }
    }

    pub(super) fn forget(&mut self, unwanted: &Unwanted) {
        self.rows.statuses.forget(unwanted);
        self.relations.iter_mut().for_each(|relation| relation.links_mut().forget(unwanted));
        self.columns.iter_mut().for_each(|column| column.forget(unwanted));
    }

    /// Takes the entities that were destroyed out of their trees. Those that were despawned are left
    /// for the search that finds every entity that has moved.
    pub(super) fn note_destroyed(&mut self, world: &mut World) {
        for entity in take(&mut world.resource_mut::<Records>().new) {
            let is_destroyed =
                world.get_entity(entity).is_ok_and(|found| found.contains::<Destroyed>());
            match self.rows.saved_row(entity) {
                Some(row) if is_destroyed => self.set_gone(row),
                Some(_) => {}
                None => {
                    self.rows.freed.push(entity);
                    self.expired.extend(is_destroyed.then_some(entity));
                }
            }
        }
    }

    /// Notes that the row's entity is leaving the game. It is despawned soon if no save has it.
    pub(super) fn set_gone(&mut self, row: usize) {
        self.rows.set_gone(row);
        if !self.rows.is_needed(row) {
            self.expired.push(self.rows.entities[row]);
            self.free_row(row);
        }
    }

    /// Tells the despawn records, and the observer that makes them, what has become of the rows.
    pub(super) fn update_records(&mut self, world: &mut World) {
        for entity in take(&mut self.rows.freed) {
            let is_spawned = world.entities().contains_spawned(entity);
            if let Some(record) = world.resource_mut::<Records>().forget(entity, is_spawned) {
                record.release(world, entity);
            }
        }
        attach_unpinned(world);
        let mut records = world.resource_mut::<Records>();
        for row in take(&mut self.rows.joined).into_iter().filter(|&row| !self.rows.is_lost(row)) {
            let is_exempt =
                !self.rows.ever_exempt.is_empty() && self.rows.ever_exempt.contains(&row);
            let interest = if is_exempt { Interest::Exempt } else { Interest::Tracked };
            records.set_interest(self.rows.entities[row], interest);
        }

        if self.watched_archetypes < self.moves.archetypes().len() {
            let new = self.moves.archetypes().skip(self.watched_archetypes);
            let mut components: Vec<_> =
                new.flat_map(|id| world.archetypes()[id].iter_components()).collect();
            components.retain(|&id| Some(id) != world.component_id::<Destroyed>());
            self.watched_archetypes = self.moves.archetypes().len();
            DespawnWatch::extend(world, components);
        }
        for observer in take(&mut self.new_observers) {
            if let Ok(mut observer) = world.get_entity_mut(observer) {
                observer.insert(TrackedObserver);
            }
        }
    }

    /// Frees the rows that no save needs any more, and despawns their destroyed entities.
    pub(super) fn free_expired(&mut self, world: &mut World) {
        self.forget_dropped();
        while let Some(row) = self.rows.pop_expired() {
            if self.rows.scope(row) == Scope::Gone && !self.rows.is_lost(row) {
                self.expired.push(self.rows.entities[row]);
            }
            self.free_row(row);
        }
        self.update_records(world);
        while let Some(entity) = self.expired.pop() {
            despawn(world, entity);
        }
    }

    /// Lets go of everything that no save needs any more.
    fn sweep(&mut self, world: &mut World) {
        self.note_destroyed(world);
        self.free_expired(world);
        match world.resource::<Checkpoints>().oldest() {
            Some(oldest) => world.resource_mut::<Records>().expire_removed(oldest.serial),
            None if self.rows.entities.is_empty() => {}
            None => self.reset(world),
        }
    }

    /// Gives back all memory, drops the clones in it, and stops watching the world.
    fn reset(&mut self, world: &mut World) {
        self.rows = EntityRows::default();
        self.moves = MoveFinder::default();
        self.watched_archetypes = 0;
        self.relations.iter_mut().for_each(|relation| *relation.links_mut() = Default::default());
        self.columns.iter_mut().for_each(|column| column.reset());
        Records::reset(world);
        DespawnWatch::stop(world);
        SetUpWatch::stop(world);
        Redo::stop(world);
        world.resource_mut::<Catalog>().forget_decisions();
    }

    pub(super) fn free_row(&mut self, row: usize) {
        let place = self.rows.places[row];
        self.rows.remove(row);
        for relation in &mut self.relations {
            relation.links_mut().set(row, Default::default());
        }
        self.columns.iter_mut().for_each(|column| column.free_row(row, place));
    }
}
