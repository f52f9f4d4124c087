//! Everything that the plugin knows of a world, and how an operation gets hold of it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};
use checkpoint_core::engine::{Handle, Request};

use crate::census::Census;
use crate::checkpoints::Moment;
use crate::column::Column;
use crate::destroy::UnknownOwners;
use crate::relation::Relation;
use crate::roster::{Roster, Scope};
use crate::survey::Roots;
use crate::table::{is_set, put};
use crate::{Checkpoints, Slot, destroy};

const NO_PLUGIN: &str = "add `CheckpointPlugin` to the app before using checkpoints";

type Deferred<T> = Box<dyn FnOnce(&mut T) + Send + Sync>;

pub(crate) struct Tracker {
    pub roster: Roster,
    pub census: Census,
    pub relations: Vec<Box<dyn Relation>>,
    pub columns: Vec<Box<dyn Column>>,
    /// The components that those two cover.
    pub registered: Vec<ComponentId>,
    pub roots: Roots,
    /// Destroyed entities whose rows have been freed. They wait here if an observer panics.
    pub expired: Vec<Entity>,
    pub unknown_owners: UnknownOwners,
}

/// Where the tracker lives between operations.
///
/// An operation takes it out, because it changes the world as it goes. That runs the game's
/// observers, so whatever those ask of the tracker waits here until it is back.
#[derive(Resource)]
pub(crate) struct Home {
    pub tracker: Option<Box<Tracker>>,
    /// By entity index, what the plugin is despawning or stripping, for its observers to ignore.
    discarding: Vec<bool>,
    /// What the plugin's observers saw meanwhile.
    notes: Vec<Deferred<Tracker>>,
    waiting: Vec<Deferred<World>>,
}

impl FromWorld for Home {
    fn from_world(world: &mut World) -> Self {
        let tracker = Tracker {
            roster: Roster::default(),
            census: Census::default(),
            relations: Vec::new(),
            columns: Vec::new(),
            registered: Vec::new(),
            roots: unfiltered(world),
            expired: Vec::new(),
            unknown_owners: UnknownOwners::default(),
        };
        let (discarding, notes, waiting) = Default::default();
        Self { tracker: Some(Box::new(tracker)), discarding, notes, waiting }
    }
}

impl Home {
    /// Whether a save may hold `entity`, so that what happens to it is worth a note.
    pub fn may_hold(&self, entity: Entity) -> bool {
        match &self.tracker {
            Some(tracker) => tracker.roster.row(entity).is_some(),
            None => !is_set(&self.discarding, entity.index_u32() as usize),
        }
    }

    /// Runs `work`, and notes nothing that it does to `entities`.
    pub fn discard<R>(
        world: &mut World,
        entities: &[Entity],
        work: impl FnOnce(&mut World) -> R,
    ) -> R {
        let mark = |world: &mut World, on| {
            let flags = &mut world.resource_mut::<Self>().into_inner().discarding;
            entities.iter().for_each(|entity| put(flags, entity.index_u32() as usize, on, false));
        };
        mark(world, true);
        let result = work(world);
        mark(world, false);
        result
    }

    /// Runs `note` with the row of `entity`, if it has one, as soon as the tracker is here.
    pub fn note(
        &mut self,
        entity: Entity,
        note: impl FnOnce(&mut Tracker, usize) + Send + Sync + 'static,
    ) {
        let note = move |tracker: &mut Tracker| {
            if let Some(row) = tracker.roster.row(entity) {
                note(tracker, row);
            }
        };
        match &mut self.tracker {
            Some(tracker) => note(tracker),
            None => self.notes.push(Box::new(note)),
        }
    }
}

/// A query that finds entities whatever has disabled them.
pub(crate) fn unfiltered<D: QueryData, F: QueryFilter>(world: &mut World) -> QueryState<D, F> {
    let swap = |world: &mut World, filters| {
        let mut present = world.resource_mut::<DefaultQueryFilters>();
        std::mem::replace(present.bypass_change_detection(), filters)
    };
    let filters = swap(world, DefaultQueryFilters::empty());
    let query = world.query_filtered();
    swap(world, filters);
    query
}

impl Tracker {
    #[track_caller]
    pub fn is_busy(world: &World) -> bool {
        world.get_resource::<Home>().expect(NO_PLUGIN).tracker.is_none()
    }

    /// Runs `work` now, or after the operation that is under way.
    pub fn when_idle(world: &mut World, work: impl FnOnce(&mut World) + Send + Sync + 'static) {
        if Self::is_busy(world) {
            world.resource_mut::<Home>().waiting.push(Box::new(work));
        } else {
            work(world);
        }
    }

    /// [Runs](Self::run) `operation` now, or after the one that is under way.
    pub fn soon(
        world: &mut World,
        operation: impl FnOnce(&mut Self, &mut World) + Send + Sync + 'static,
    ) {
        Self::when_idle(world, |world| Self::run(world, operation));
    }

    /// Runs `operation` on an idle tracker, and lets go of what no save needs afterwards.
    pub fn run<R>(world: &mut World, operation: impl FnOnce(&mut Self, &mut World) -> R) -> R {
        assert!(world.contains_resource::<Checkpoints>(), "{NO_PLUGIN}");
        // Commands that are already queued would otherwise run in the middle of the operation.
        world.flush();
        Self::lend(world, |tracker, world| {
            tracker.forget(None);
            let result = operation(tracker, world);
            tracker.sweep(world);
            world.flush();
            result
        })
    }

    /// Runs `change` on the tracker, whether or not the plugin has been added yet.
    pub fn configure(world: &mut World, change: impl FnOnce(&mut Self, &mut World)) {
        world.init_resource::<Home>();
        Self::lend(world, change);
    }

    fn lend<R>(world: &mut World, work: impl FnOnce(&mut Self, &mut World) -> R) -> R {
        let mut tracker = world.resource_mut::<Home>().tracker.take().expect("it is idle");
        // The tracker comes back even after a panic, so that a second restore can finish the first.
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut tracker, world)));
        let home = world.resource_mut::<Home>().into_inner();
        home.notes.drain(..).for_each(|note| note(&mut tracker));
        home.tracker = Some(tracker);
        if result.is_err() {
            home.discarding.clear();
        }
        let waiting = std::mem::take(&mut home.waiting);
        let result = result.unwrap_or_else(|panic| resume_unwind(panic));
        waiting.into_iter().for_each(|work| work(world));
        result
    }

    /// Saves to `slot`, and returns `false` if checkpoints are off.
    pub fn save(&mut self, world: &mut World, slot: &Slot) -> bool {
        let mut handle = world.resource_mut::<Checkpoints>().slots.remove(slot).map(|(it, _)| it);
        if let Some(old) = &handle {
            // The survey then need not look at the entities that only the old save was keeping.
            self.roster.timeline.expire_early(old);
            self.free_expired(world);
            world.flush();
        }
        if !world.resource::<Checkpoints>().is_enabled() {
            return false;
        }
        let moment = self.capture(world, &mut handle, None);
        let saved = handle.map(|handle| (slot.clone(), (handle, moment)));
        world.resource_mut::<Checkpoints>().slots.extend(saved);
        true
    }

    pub fn record_frame(&mut self, world: &mut World) {
        if !world.resource::<Checkpoints>().is_enabled() {
            return;
        }
        // A refused rewind leaves the recording at an earlier frame, and this winds it forward.
        self.trim_recording(world);
        let mut checkpoints = world.resource_mut::<Checkpoints>();
        if checkpoints.recording.is_none() {
            // A panic in the game's code lost the recording that these frames were in.
            checkpoints.pop_frames(usize::MAX);
        }
        let (mut handle, frame) = (checkpoints.recording.take(), checkpoints.frame_numbers().end);
        let moment = self.capture(world, &mut handle, Some(frame));
        let mut checkpoints = world.resource_mut::<Checkpoints>();
        checkpoints.recording = handle;
        checkpoints.push_frame(moment);
        self.trim_recording(world);
    }

    /// Makes the stores forget the frames that [`Checkpoints`] no longer lists.
    pub fn trim_recording(&mut self, world: &mut World) {
        let mut checkpoints = world.resource_mut::<Checkpoints>();
        let (mut handle, frames) = (checkpoints.recording.take(), checkpoints.frame_numbers());
        if handle.is_some() && !frames.is_empty() {
            self.forget(Some((&mut handle, Request::Keep(frames))));
            world.resource_mut::<Checkpoints>().recording = handle;
        }
    }

    /// Saves the present under `handle`, as a checkpoint or as a frame.
    fn capture(
        &mut self,
        world: &mut World,
        handle: &mut Option<Handle>,
        frame: Option<u64>,
    ) -> Moment {
        self.forget(None);
        self.survey(world, None);
        let serial = self.roster.timeline.now();
        let request = frame.map_or(Request::Save, Request::Record);
        self.roster.request(Some((handle, request)), |command, whereabouts| {
            self.relations.iter_mut().for_each(|relation| relation.links_mut().command(command));
            self.columns.iter_mut().for_each(|column| column.save(command, world, whereabouts));
        });
        let tick = world.increment_change_tick();
        let mark = handle.as_ref().map(|handle| handle.mark(frame));
        self.columns.iter_mut().for_each(|column| column.saved(mark, tick));
        Moment { serial, tick }
    }

    /// Makes the stores forget what `request` says, or with `None` what dropped handles held.
    fn forget(&mut self, request: Option<(&mut Option<Handle>, Request)>) {
        self.roster.request(request, |command, _| {
            self.relations.iter_mut().for_each(|relation| relation.links_mut().command(command));
            self.columns.iter_mut().for_each(|column| column.command(command));
        });
    }

    /// Frees the rows that no save needs any more, and despawns their destroyed entities.
    fn free_expired(&mut self, world: &mut World) {
        self.forget(None);
        while let Some(row) = self.roster.pop_expired() {
            if self.roster.scope(row) == Scope::Gone && !self.roster.is_lost(row) {
                self.expired.push(self.roster.entities[row]);
            }
            self.free_row(row);
        }
        destroy::despawn_expired(self, world);
    }

    /// Lets go of everything that no save needs any more.
    fn sweep(&mut self, world: &mut World) {
        self.free_expired(world);
        match world.resource::<Checkpoints>().oldest() {
            Some(oldest) => self.columns.iter_mut().for_each(|column| column.drop_spares(oldest)),
            None if self.roster.entities.is_empty() => {}
            None => self.reset(),
        }
    }

    /// Gives back all memory, and drops the clones in it.
    fn reset(&mut self) {
        (self.roster, self.census) = Default::default();
        self.relations.iter_mut().for_each(|relation| *relation.links_mut() = Default::default());
        self.columns.iter_mut().for_each(|column| column.reset());
    }

    pub fn free_row(&mut self, row: usize) {
        let place = self.roster.places[row];
        self.roster.remove(row);
        for relation in &mut self.relations {
            relation.links_mut().set(row, Default::default());
        }
        self.columns.iter_mut().for_each(|column| column.free_row(row, place));
    }
}
