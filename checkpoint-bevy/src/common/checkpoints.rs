//! The list of checkpoints and recorded frames.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Handle, Mark};

use super::clock::Date;
use super::error::RestoreError;
use super::slot::Slot;

/// When a save was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// The saves are numbered in the order in which they were made, whatever was restored between.
    pub serial: u64,
    /// Whatever has a newer tick happened after the save.
    pub tick: Tick,
    /// The same, for comparing with what may be hours old.
    pub date: Date,
}

impl Moment {
    pub fn precedes(self, world: &World, tick: Tick) -> bool {
        tick.is_newer_than(self.tick, world.read_change_tick())
    }
}

/// A tick that no system takes for a change.
pub(crate) fn long_ago(world: &World) -> Tick {
    Tick::new(world.read_change_tick().get().wrapping_sub(Tick::MAX.get()))
}

/// What a checkpoint or a frame holds besides its rows.
#[derive(Clone, Debug)]
pub(crate) struct Save {
    pub moment: Moment,
    /// What each extension saved. They are matched by their places, so none is added while a save exists.
    pub extras: Arc<[Box<dyn Any + Send + Sync>]>,
    pub unfinished: Vec<Unfinished>,
}

/// A component that the game's `Added<T>` systems had yet to see at a save.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unfinished {
    pub entity: Entity,
    pub component: ComponentId,
    /// Whether the entity gained something, or went, just after the save.
    pub has_gained: bool,
}

/// The resource that lists the checkpoints and recorded frames, and holds the settings.
///
/// ```
/// # use {bevy_app::App, checkpoint_bevy::prelude::*};
/// # let mut app = App::new();
/// # let world = app.add_plugins(CheckpointPlugin).world_mut();
/// world.save_checkpoint_to("boss");
/// assert!(world.resource::<Checkpoints>().contains("boss"));
///
/// world.resource_mut::<Checkpoints>().set_enabled(false);
/// assert!(world.resource::<Checkpoints>().is_empty());
/// ```
#[derive(Resource, Debug)]
pub struct Checkpoints {
    enabled: bool,
    frame_limit: usize,
    reporting: bool,
    /// Whether a restore is changing the world right now.
    pub(crate) restoring: bool,
    /// How many restores and rewinds have ended.
    pub(crate) restores: u64,
    pub(crate) slots: BTreeMap<Slot, (Handle, Save)>,
    pub(crate) recording: Option<Handle>,
    /// Oldest first.
    frames: VecDeque<Save>,
    /// The number of the oldest frame.
    first_frame: u64,
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self {
            enabled: true,
            frame_limit: 600,
            reporting: cfg!(debug_assertions),
            restoring: false,
            restores: 0,
            slots: BTreeMap::new(),
            recording: None,
            frames: VecDeque::new(),
            first_frame: 0,
        }
    }
}

impl Checkpoints {
    /// Whether `slot` holds a checkpoint.
    pub fn contains(&self, slot: impl Into<Slot>) -> bool {
        self.slots.contains_key(&slot.into())
    }

    /// The slots that hold one.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.keys()
    }

    /// How many frames are recorded.
    pub fn frames(&self) -> usize {
        self.frames.len()
    }

    /// Whether there is no checkpoint and no recorded frame.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.frames.is_empty()
    }

    /// Whether checkpoints are switched on, as they are at first.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Switches checkpoints on or off.
    ///
    /// Switching off forgets them all. Saving then does nothing, restoring is an error, and
    /// `destroy` despawns at once.
    pub fn set_enabled(&mut self, enabled: bool) {
        self.enabled = enabled;
        if !enabled {
            self.clear();
        }
    }

    /// How many recorded frames are kept: 600 at first.
    pub fn frame_limit(&self) -> usize {
        self.frame_limit
    }

    /// Sets how many frames are kept, from the next recorded frame on.
    pub fn set_frame_limit(&mut self, frames: usize) {
        self.frame_limit = frames;
    }

    /// Whether a restore is changing the world. For a hook, which cannot have a [run condition](being_restored).
    pub fn is_restoring(&self) -> bool {
        self.restoring
    }

    /// Whether a restore logs the state that it [leaves out](crate::Forgotten). At first it does in
    /// debug builds.
    pub fn is_reporting(&self) -> bool {
        self.reporting
    }

    /// Switches that log on or off. It costs a look at every component of every tracked entity.
    pub fn set_reporting(&mut self, reporting: bool) {
        self.reporting = reporting;
    }

    pub(crate) fn clear(&mut self) {
        self.slots.clear();
        self.frames.clear();
        self.recording = None;
    }

    pub(crate) fn find_slot(&self, slot: &Slot) -> Result<(Mark, Save), RestoreError> {
        let saved = self.slots.get(slot).map(|(handle, save)| (handle.mark(None), save.clone()));
        saved.ok_or_else(|| self.unless_disabled(RestoreError::Empty { slot: slot.clone() }))
    }

    /// Finds the frame that lies `frames` before the latest.
    pub(crate) fn find_frame(&self, frames: usize) -> Result<(Mark, Save), RestoreError> {
        let recorded = self.frames.len();
        let Some(handle) = self.recording.as_ref().filter(|_| frames < recorded) else {
            return Err(self.unless_disabled(RestoreError::TooFar { frames, recorded }));
        };
        let index = recorded - 1 - frames;
        Ok((handle.mark(Some(self.first_frame + index as u64)), self.frames[index].clone()))
    }

    fn unless_disabled(&self, error: RestoreError) -> RestoreError {
        if self.enabled { error } else { RestoreError::Disabled }
    }

    pub(crate) fn frame_numbers(&self) -> Range<u64> {
        self.first_frame..self.first_frame + self.frames.len() as u64
    }

    /// Adds a frame, and drops those over the limit.
    pub(crate) fn push_frame(&mut self, save: Save) {
        self.frames.push_back(save);
        let excess = self.frames.len().saturating_sub(self.frame_limit);
        self.first_frame += self.frames.drain(..excess).len() as u64;
    }

    pub(crate) fn pop_frames(&mut self, frames: usize) {
        self.frames.truncate(self.frames.len().saturating_sub(frames));
    }

    /// The slots' saves, and the first and last frames.
    fn outermost(&self) -> impl Iterator<Item = Moment> {
        let slots = self.slots.values().map(|(_, save)| save);
        slots.chain(self.frames.front()).chain(self.frames.back()).map(|save| save.moment)
    }

    pub(crate) fn oldest(&self) -> Option<Moment> {
        self.outermost().min_by_key(|moment| moment.serial)
    }

    pub(crate) fn newest(&self) -> Option<Moment> {
        self.outermost().max_by_key(|moment| moment.serial)
    }

    /// The saves that were made at `tick` or later.
    pub(crate) fn saves_since(&mut self, tick: Tick, now: Tick) -> impl Iterator<Item = &mut Save> {
        let is_recent = move |save: &&mut Save| !tick.is_newer_than(save.moment.tick, now);
        let slots = self.slots.values_mut().map(|(_, save)| save).filter(is_recent);
        slots.chain(self.frames.iter_mut().rev().take_while(is_recent))
    }

    /// Keeps old ticks from wrapping round into the future.
    pub(crate) fn check_ticks(&mut self, check: CheckChangeTicks) {
        for save in self.slots.values_mut().map(|(_, save)| save).chain(&mut self.frames) {
            save.moment.tick.check_tick(check);
        }
    }
}

/// A run condition that holds while a restore or a rewind is changing the world.
///
/// A restore removes and adds entities, and leaves states. That runs the game's observers and
/// `OnExit` systems. Whatever they do to saved state is undone, so only those with other effects,
/// such as a sound or a count of deaths, need this.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Component)]
/// struct Enemy;
///
/// #[derive(Resource, Default)]
/// struct LifetimeKills(u32);
///
/// fn count(_: On<Remove<Enemy>>, mut kills: ResMut<LifetimeKills>) {
///     kills.0 += 1;
/// }
///
/// let mut app = App::new();
/// app.add_plugins(CheckpointPlugin).init_resource::<LifetimeKills>();
/// let world = app.add_observer(count.run_if(not(being_restored))).world_mut();
/// world.save_checkpoint();
/// world.spawn((CheckpointAware, Enemy));
/// world.restore_checkpoint().unwrap();
/// assert_eq!(world.resource::<LifetimeKills>().0, 0);
/// ```
pub fn being_restored(checkpoints: Res<Checkpoints>) -> bool {
    checkpoints.restoring
}

/// A run condition that holds the first time that it is checked after a restore or a rewind.
///
/// ```
/// # use {bevy_app::prelude::*, bevy_ecs::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(Resource, Default)]
/// struct CameraCuts(u32);
///
/// let mut app = App::new();
/// app.add_plugins(CheckpointPlugin).init_resource::<CameraCuts>();
/// app.add_systems(Update, (|mut cuts: ResMut<CameraCuts>| cuts.0 += 1).run_if(just_restored));
/// app.world_mut().save_checkpoint();
/// app.world_mut().restore_checkpoint().unwrap();
/// app.update();
/// app.update();
/// assert_eq!(app.world().resource::<CameraCuts>().0, 1);
/// ```
pub fn just_restored(checkpoints: Res<Checkpoints>, mut seen: Local<u64>) -> bool {
    std::mem::replace(&mut *seen, checkpoints.restores) != checkpoints.restores
}
