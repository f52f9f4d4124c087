//! Saves the present, as a checkpoint or as a recorded frame.

use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Handle, Request};

use super::state::Tracker;
use super::unfinished::SetUpWatch;
use crate::common::checkpoints::{Checkpoints, Moment, Save};
use crate::common::clock::Date;
use crate::common::slot::Slot;
use crate::despawn::records::Records;

impl Tracker {
    /// Saves to `slot`, and returns `false` if checkpoints are off.
    pub fn save(&mut self, world: &mut World, slot: &Slot) -> bool {
        let mut handle = world.resource_mut::<Checkpoints>().slots.remove(slot).map(|(it, _)| it);
        if let Some(old) = &handle {
            // There is then no need to look at the entities that only the old save was keeping.
            self.rows.timeline.expire_early(old);
            self.free_expired(world);
            world.flush();
        }
        if !world.resource::<Checkpoints>().is_enabled() {
            return false;
        }
        let save = self.save_under(world, &mut handle, None);
        if let Some(handle) = handle {
            world.resource_mut::<Checkpoints>().slots.insert(slot.clone(), (handle, save));
        }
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
        let frame = checkpoints.frame_numbers().end;
        let mut handle = checkpoints.recording.take();
        let save = self.save_under(world, &mut handle, Some(frame));
        let mut checkpoints = world.resource_mut::<Checkpoints>();
        checkpoints.recording = handle;
        checkpoints.push_frame(save);
        self.trim_recording(world);
    }

    /// Makes the stores forget the frames that [`Checkpoints`] no longer lists.
    pub fn trim_recording(&mut self, world: &mut World) {
        let mut checkpoints = world.resource_mut::<Checkpoints>();
        let frames = checkpoints.frame_numbers();
        let mut handle = checkpoints.recording.take();
        if handle.is_some() && !frames.is_empty() {
            self.forget(Some((&mut handle, Request::Keep(frames))));
            world.resource_mut::<Checkpoints>().recording = handle;
        }
    }

    fn save_under(
        &mut self,
        world: &mut World,
        handle: &mut Option<Handle>,
        frame: Option<u64>,
    ) -> Save {
        let links = self.relations.iter().map(|relation| relation.component());
        SetUpWatch::start(world, links, self.columns.iter().map(|column| column.component()));
        let extras = self.extensions.iter_mut().map(|extension| extension.save(world)).collect();
        self.forget(None);
        let new = self.catch_up(world, None).added;

        let serial = self.rows.timeline.now();
        let request = frame.map_or(Request::Save, Request::Record);
        self.rows.request(Some((handle, request)), |command, whereabouts| {
            self.relations.iter_mut().for_each(|relation| relation.links_mut().command(command));
            self.columns.iter_mut().for_each(|column| column.save(command, world, whereabouts));
        });
        world.resource_mut::<Records>().next_serial = self.rows.timeline.now();

        let tick = world.increment_change_tick();
        let mark = handle.as_ref().map(|handle| handle.mark(frame));
        self.columns.iter_mut().for_each(|column| column.saved(mark, tick));
        let moment = Moment { serial, tick, date: Date::of(world, tick) };
        SetUpWatch::note_save(world, moment, &new);
        Save { moment, extras, unfinished: Vec::new() }
    }
}
