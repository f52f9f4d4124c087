//! The bytes of one value, frame after frame.

use alloc::vec::Vec;

use crate::model::arena::Writer;
use crate::model::layout::Layout;
use crate::model::shape::ShapeRef;
use crate::store::log::Log;

/// One frame's bytes, and the way from them to the others.
pub struct Reel {
    pub image: Vec<u8>,
    /// Where the next frame is written.
    pub arena: Writer,
    /// The frame that it started with.
    pub first: u64,
    log: Log,
    shape: ShapeRef,
    layout: Option<&'static Layout>,
}

impl Reel {
    pub fn new(shape: ShapeRef, first: u64) -> Self {
        Self {
            image: Vec::new(),
            arena: Writer::default(),
            first,
            log: Log::new(first),
            shape,
            layout: None,
        }
    }

    /// Adds the arena as `frame`, which is the first or follows the image's.
    pub fn write(&mut self, frame: u64) {
        if frame > self.first {
            let layout = *self.layout.get_or_insert_with(|| Layout::of((self.shape)()));
            let both = [&self.image[..], self.arena.bytes()];
            self.log.lanes.write_value(layout, both, both, layout.types[0].size);
            self.log.commit(self.arena.bytes());
        }
        core::mem::swap(&mut self.image, self.arena.lend_buffer());
    }

    /// Makes the image show `frame`.
    #[inline]
    pub fn wind(&mut self, frame: u64) {
        if frame != self.log.frame() {
            self.log.seek(frame, &mut self.image, Some(self.arena.lend_buffer()), &mut |_| {});
        }
    }

    /// Forgets the frames before `first`, and those after the image's.
    pub fn keep(&mut self, first: u64) {
        self.log.keep(first.max(self.first));
    }

    pub fn bytes(&self) -> usize {
        self.image.capacity() + self.arena.capacity() + self.log.bytes()
    }
}
