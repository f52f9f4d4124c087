//! Recording the long tails in a column by their changes.

use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;

use super::lanes::{Lanes, Motion};
use crate::model::layout::Layout;
use crate::model::shape::ShapeRef;

/// Each row's tail is predicted apart from the others. They share the buffers.
#[derive(Debug)]
pub struct LongTails {
    shape: ShapeRef,
    motions: HashMap<u32, Motion>,
    /// The memory that `motions` lead to.
    heap: usize,
    lanes: Lanes,
    spare: Vec<u8>,
}

impl LongTails {
    pub fn new(shape: ShapeRef) -> Self {
        Self {
            shape,
            motions: HashMap::default(),
            heap: 0,
            lanes: Lanes::default(),
            spare: Vec::new(),
        }
    }

    /// The patch that leads from the first of a row's `tails` to the second.
    pub fn write(&mut self, row: u32, records: [&[u8]; 2], tails: [&[u8]; 2]) -> Vec<u8> {
        let layout = Layout::of((self.shape)());
        self.with_motion(row, |lanes, packed| {
            packed.clear();
            lanes.write_value(layout, records, tails, 0);
            let count = lanes.commit(packed);
            lanes.trim(count);
        });
        self.spare.clone()
    }

    /// Applies a patch, or undoes it. An empty one stands for no change.
    pub fn play(&mut self, row: u32, patch: &[u8], is_forward: bool, tail: &mut Vec<u8>) {
        if !patch.is_empty() {
            let play = if is_forward { Lanes::play::<true> } else { Lanes::play::<false> };
            self.with_motion(row, |lanes, spare| play(lanes, patch, tail, spare, &mut |_| {}));
            tail.shrink_to(2 * tail.len());
        }
    }

    fn with_motion(&mut self, row: u32, work: impl FnOnce(&mut Lanes, &mut Vec<u8>)) {
        let motion = self.motions.entry(row).or_default();
        self.heap -= motion.bytes();
        mem::swap(motion, &mut self.lanes.motion);
        work(&mut self.lanes, &mut self.spare);
        mem::swap(motion, &mut self.lanes.motion);
        motion.shrink();
        self.heap += motion.bytes();
    }

    /// Notes that no frame has the rows from `len` on.
    pub fn forget_from(&mut self, len: usize) {
        self.motions.retain(|&row, _| (row as usize) < len);
        self.motions.shrink_to_fit();
        self.heap = self.motions.values().map(Motion::bytes).sum();
    }

    pub fn bytes(&self) -> usize {
        self.motions.allocation_size() + self.heap + self.lanes.bytes() + self.spare.capacity()
    }
}
