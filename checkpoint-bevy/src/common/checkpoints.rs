//! The list of checkpoints and recorded frames.

use std::collections::BTreeMap;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Handle, Mark};

use super::error::RestoreError;
use super::recording::{FrameTarget, Recording};
use super::save::{Moment, Save};
use super::slot::Slot;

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
    reporting: bool,
    /// Whether a restore is changing the world right now.
    pub(crate) restoring: bool,
    /// How many restores and rewinds have ended.
    pub(crate) restores: u64,
    pub(crate) slots: BTreeMap<Slot, (Handle, Save)>,
    pub(crate) recording: Recording,
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self {
            enabled: true,
            reporting: cfg!(debug_assertions),
            restoring: false,
            restores: 0,
            slots: BTreeMap::new(),
            recording: Recording::new(600, usize::MAX),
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

    /// How many frames are recorded, up to the one that was last recorded or gone back to.
    pub fn frames(&self) -> usize {
        let frames = &self.recording.frames;
        frames.len().min(frames.position() + 1)
    }

    /// How many more there are after a rewind, until the next is recorded.
    pub fn frames_ahead(&self) -> usize {
        self.recording.frames.len() - self.frames()
    }

    /// The memory of all frames, as of the latest record.
    ///
    /// An entity that has gone counts as a kilobyte. The heap that a cloned value points to cannot be
    /// seen, and is not counted.
    pub fn frame_bytes(&self) -> usize {
        self.recording.bytes
    }

    /// Whether there is no checkpoint and no recorded frame.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.recording.frames.is_empty()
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
        self.recording.frames.capacity
    }

    /// Sets how many frames are kept, from the next recorded frame on.
    pub fn set_frame_limit(&mut self, frames: usize) {
        self.recording.frames.capacity = frames;
    }

    /// Keeps only as many frames as fit in `bytes`, as [`frame_bytes`](Self::frame_bytes) counts
    /// them, and always the latest. The [limit](Self::set_frame_limit) on their number still holds.
    ///
    /// ```
    /// # use {bevy_app::App, bevy_transform::prelude::*, checkpoint_bevy::prelude::*};
    /// # let mut app = App::new();
    /// # let world = app.add_plugins(CheckpointPlugin).world_mut();
    /// world.resource_mut::<Checkpoints>().set_frame_budget(20_000);
    /// (0..600).for_each(|_| world.record_frame());
    /// let saved = world.resource::<Checkpoints>();
    /// assert!(saved.frame_bytes() <= 20_000 && (2..600).contains(&saved.frames()));
    /// ```
    pub fn set_frame_budget(&mut self, bytes: usize) {
        self.recording.frames.budget = bytes;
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
        self.recording.take_frames();
    }

    pub(crate) fn find_slot(&self, slot: &Slot) -> Result<(Mark, Save), RestoreError> {
        let saved = self.slots.get(slot).map(|(handle, save)| (handle.mark(None), save.clone()));
        saved.ok_or_else(|| self.unless_disabled(RestoreError::Empty { slot: slot.clone() }))
    }

    pub(crate) fn find_frame(&self, target: FrameTarget) -> Result<(Mark, Save), RestoreError> {
        let found = self.recording.find(target).map(|(mark, save)| (mark, save.clone()));
        found.ok_or_else(|| {
            self.unless_disabled(match target {
                FrameTarget::Back(frames) => {
                    RestoreError::TooFar { frames, recorded: self.frames() }
                }
                FrameTarget::Ahead(frames) => {
                    RestoreError::TooFarAhead { frames, ahead: self.frames_ahead() }
                }
                FrameTarget::At(index) => {
                    RestoreError::NoSuchFrame { index, recorded: self.recording.frames.len() }
                }
            })
        })
    }

    fn unless_disabled(&self, error: RestoreError) -> RestoreError {
        if self.enabled { error } else { RestoreError::Disabled }
    }

    /// The slots' saves, and the first and last frames.
    fn outermost(&self) -> impl Iterator<Item = Moment> {
        let slots = self.slots.values().map(|(_, save)| save);
        slots
            .chain(self.recording.saves.front())
            .chain(self.recording.saves.back())
            .map(|save| save.moment)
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
        slots.chain(self.recording.saves.iter_mut().rev().take_while(is_recent))
    }

    /// Keeps old ticks from wrapping round into the future.
    pub(crate) fn check_ticks(&mut self, check: CheckChangeTicks) {
        for save in self.slots.values_mut().map(|(_, save)| save).chain(&mut self.recording.saves) {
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
