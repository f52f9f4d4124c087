//! Saves the present, as a checkpoint or as a recorded frame.

use std::ops::Range;

use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Handle, Mark};

use super::state::Tracker;
use super::unfinished::SetUpWatch;
use crate::common::checkpoints::Checkpoints;
use crate::common::clock::Date;
use crate::common::recording::Recording;
use crate::common::save::{Moment, Save};
use crate::common::slot::Slot;
use crate::despawn::records::Records;

impl Tracker {
    /// Saves to `slot`, and returns `false` if checkpoints are off.
    pub fn save(&mut self, world: &mut World, slot: &Slot) -> bool {
        let mut handle =
            world.resource_mut::<Checkpoints>().slots.remove(slot).map(|(handle, _)| handle);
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
        // It has no frames meanwhile, which is what a panic in the game's code leaves.
        let mut recording = world.resource_mut::<Checkpoints>().recording.take_frames();
        let mut frames = recording.frames.clone();
        if frames.capacity == 0 {
            return;
        }
        if let Some(staying) = frames.drop_ahead() {
            self.keep_frames(&mut recording, staying);
        }
        let frame = frames.push();
        let save = self.save_under(world, &mut recording.handle, Some(frame));
        recording.push(save);
        recording.bytes = frames.trim(|staying| {
            if let Some(staying) = staying {
                self.keep_frames(&mut recording, staying);
            }
            recording.extra_bytes() + recording.mark(frame).map_or(0, |mark| self.bytes(mark))
        });
        recording.frames = frames;
        world.resource_mut::<Checkpoints>().recording = recording;
    }

    fn keep_frames(&mut self, recording: &mut Recording, frames: Range<u64>) {
        recording.keep(&frames);
        if let Some(handle) = &recording.handle {
            let unwanted = self.rows.timeline.keep(handle, frames);
            self.forget(&unwanted);
        }
    }

    /// The memory of the recording that `mark` is part of.
    fn bytes(&self, mark: Mark) -> usize {
        let links: usize = self.relations.iter().map(|relation| relation.links().bytes(mark)).sum();
        let columns: usize = self.columns.iter().map(|column| column.bytes(mark)).sum();
        self.rows.timeline.bytes(Some(mark)) + self.rows.statuses.bytes(mark) + links + columns
    }

    fn save_under(
        &mut self,
        world: &mut World,
        handle: &mut Option<Handle>,
        frame: Option<u64>,
    ) -> Save {
        let links = self.relations.iter().map(|relation| relation.component());
        SetUpWatch::start(world, links, self.columns.iter().map(|column| column.component()));
        let mut extra_bytes = size_of::<Save>();
        let extras = self
            .extensions
            .iter_mut()
            .map(|extension| extension.save(world, &mut extra_bytes))
            .collect();
        self.forget_dropped();
        let new = self.catch_up(world, None).added;

        let serial = self.rows.timeline.now();
        let mark = self.rows.timeline.save(handle, frame);
        self.rows.statuses.save(mark);
        self.relations.iter_mut().for_each(|relation| relation.links_mut().save(mark));
        self.columns
            .iter_mut()
            .for_each(|column| column.save(mark, world, self.rows.whereabouts()));
        world.resource_mut::<Records>().next_serial = self.rows.timeline.now();

        let tick = world.increment_change_tick();
        self.columns.iter_mut().for_each(|column| column.saved(tick));
        let moment = Moment { serial, tick, date: Date::of(world, tick) };
        SetUpWatch::note_save(world, moment, &new);
        Save { moment, extras, extra_bytes, unfinished: Vec::new() }
    }
}
