//! The recorded frames.

use std::collections::VecDeque;

use checkpoint_core::engine::{Frames, Handle, Mark};

use super::save::Save;

/// Which frame to go to.
#[derive(Clone, Copy)]
pub(crate) enum FrameTarget {
    Back(usize),
    Ahead(usize),
    /// Counted from the oldest.
    At(usize),
}

#[derive(Debug)]
pub(crate) struct Recording {
    pub frames: Frames,
    pub handle: Option<Handle>,
    /// One for each frame, oldest first.
    pub saves: VecDeque<Save>,
    /// The number of the first of those.
    first: u64,
    /// The sum of their `extra_bytes`.
    extra_bytes: usize,
    /// All the memory, as of the latest record.
    pub bytes: usize,
}

impl Recording {
    pub fn new(capacity: usize, budget: usize) -> Self {
        let frames = Frames::new(capacity, budget);
        Self { frames, handle: None, saves: VecDeque::new(), first: 0, extra_bytes: 0, bytes: 0 }
    }

    /// Leaves only the limits.
    pub fn take_frames(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.frames.capacity, self.frames.budget))
    }

    pub fn mark(&self, frame: u64) -> Option<Mark> {
        Some(self.handle.as_ref()?.mark(Some(frame)))
    }

    pub fn number(&self, target: FrameTarget) -> Option<u64> {
        match target {
            FrameTarget::Back(steps) => self.frames.back(steps).ok(),
            FrameTarget::Ahead(steps) => self.frames.ahead(steps).ok(),
            FrameTarget::At(index) => self.frames.at(index).ok(),
        }
    }

    pub fn find(&self, target: FrameTarget) -> Option<(Mark, &Save)> {
        let frame = self.number(target)?;
        Some((self.mark(frame)?, &self.saves[(frame - self.first) as usize]))
    }

    pub fn push(&mut self, save: Save) {
        self.extra_bytes += save.extra_bytes;
        self.saves.push_back(save);
    }

    /// Drops the saves of the frames that are outside `frames`.
    pub fn keep(&mut self, frames: &std::ops::Range<u64>) {
        let ahead = self.saves.drain((frames.end - self.first) as usize..);
        self.extra_bytes -= ahead.map(|save| save.extra_bytes).sum::<usize>();
        let behind = self.saves.drain(..(frames.start - self.first) as usize);
        self.extra_bytes -= behind.map(|save| save.extra_bytes).sum::<usize>();
        self.first = frames.start;
    }

    pub fn extra_bytes(&self) -> usize {
        self.extra_bytes
    }
}
