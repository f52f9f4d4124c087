//! The list of checkpoints and recorded frames.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;

use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Handle, Mark};

use crate::RestoreError;

/// Names a checkpoint. Numbers and strings convert to it.
///
/// ```
/// # use checkpoint_bevy::Slot;
/// assert_eq!(Slot::from("boss"), Slot::Name("boss".into()));
/// assert_eq!(Slot::from(2).to_string(), "slot 2");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The slot of `save_checkpoint` and `restore_checkpoint`.
    #[default]
    Main,
    /// A numbered slot.
    Number(u32),
    /// A named slot.
    Name(Cow<'static, str>),
}

impl From<u32> for Slot {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<&'static str> for Slot {
    fn from(name: &'static str) -> Self {
        Self::Name(name.into())
    }
}

impl From<String> for Slot {
    fn from(name: String) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => f.write_str("the main slot"),
            Self::Number(number) => write!(f, "slot {number}"),
            Self::Name(name) => write!(f, "slot {name:?}"),
        }
    }
}

/// When a save was made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub serial: u64,
    /// Whatever has a newer tick happened after it.
    pub tick: Tick,
}

impl Moment {
    pub fn precedes(self, world: &World, tick: Tick) -> bool {
        tick.is_newer_than(self.tick, world.read_change_tick())
    }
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
    pub(crate) slots: BTreeMap<Slot, (Handle, Moment)>,
    pub(crate) recording: Option<Handle>,
    /// Oldest first.
    frames: VecDeque<Moment>,
    /// The number of the oldest frame.
    first_frame: u64,
}

impl Default for Checkpoints {
    fn default() -> Self {
        let (slots, frames) = Default::default();
        Self { enabled: true, frame_limit: 600, slots, recording: None, frames, first_frame: 0 }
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

    pub(crate) fn clear(&mut self) {
        self.slots.clear();
        self.frames.clear();
        self.recording = None;
    }

    pub(crate) fn find_slot(&self, slot: &Slot) -> Result<(Mark, Moment), RestoreError> {
        let saved = self.slots.get(slot).map(|(handle, moment)| (handle.mark(None), *moment));
        saved.ok_or_else(|| self.unless_disabled(RestoreError::Empty { slot: slot.clone() }))
    }

    /// Finds the frame that lies `frames` before the latest.
    pub(crate) fn find_frame(&self, frames: usize) -> Result<(Mark, Moment), RestoreError> {
        let recorded = self.frames.len();
        let Some(handle) = self.recording.as_ref().filter(|_| frames < recorded) else {
            return Err(self.unless_disabled(RestoreError::TooFar { frames, recorded }));
        };
        let index = recorded - 1 - frames;
        Ok((handle.mark(Some(self.first_frame + index as u64)), self.frames[index]))
    }

    fn unless_disabled(&self, error: RestoreError) -> RestoreError {
        if self.enabled { error } else { RestoreError::Disabled }
    }

    pub(crate) fn frame_numbers(&self) -> Range<u64> {
        self.first_frame..self.first_frame + self.frames.len() as u64
    }

    /// Adds a frame, and drops those over the limit.
    pub(crate) fn push_frame(&mut self, moment: Moment) {
        self.frames.push_back(moment);
        let excess = self.frames.len().saturating_sub(self.frame_limit);
        self.first_frame += self.frames.drain(..excess).len() as u64;
    }

    pub(crate) fn pop_frames(&mut self, frames: usize) {
        self.frames.truncate(self.frames.len().saturating_sub(frames));
    }

    /// The serial of the oldest save that is left.
    pub(crate) fn oldest(&self) -> Option<u64> {
        let slots = self.slots.values().map(|(_, moment)| moment);
        slots.chain(self.frames.front()).map(|moment| moment.serial).min()
    }

    /// Keeps old ticks from wrapping round into the future.
    pub(crate) fn check_ticks(&mut self, check: CheckChangeTicks) {
        for moment in self.slots.values_mut().map(|(_, moment)| moment).chain(&mut self.frames) {
            moment.tick.check_tick(check);
        }
    }
}
