//! The packed changes to a byte image over many frames.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::lanes::{Lane, Lanes};

/// A block is closed once it has this many bytes. Memory is given back a block at a time.
const BLOCK: usize = 2048;
/// Key frames are at least this many lanes apart, and at least three for each byte of the image:
/// they then add little to the log, and a seek still plays no more than that.
const KEY_SPACING: usize = 1 << 16;

#[derive(Debug)]
struct PackedFrame {
    /// Counted from the block's first frame.
    frame: u16,
    start: u16,
}

/// The frames that changed anything, out of a run of frames.
#[derive(Debug)]
struct Block {
    first: u64,
    entries: Vec<PackedFrame>,
    data: Vec<u8>,
}

impl Block {
    fn frame(&self, entry: &PackedFrame) -> u64 {
        self.first + u64::from(entry.frame)
    }

    /// How many entries are for frames up to `frame`.
    fn until(&self, frame: u64) -> usize {
        self.entries.partition_point(|entry| self.frame(entry) <= frame)
    }

    fn bytes(&self) -> usize {
        self.entries.capacity() * size_of::<PackedFrame>() + self.data.capacity()
    }
}

/// A full copy of one frame, from which a far seek starts.
#[derive(Debug)]
struct KeyFrame {
    frame: u64,
    image: Vec<u8>,
    moving: Vec<Lane>,
}

impl KeyFrame {
    fn bytes(&self) -> usize {
        self.image.capacity() + self.moving.capacity() * size_of::<Lane>()
    }
}

/// Takes an image, which its caller owns, from any recorded frame to any other.
#[derive(Debug, Default)]
pub struct Log {
    /// The frame that the image shows.
    frame: u64,
    first: u64,
    /// How much of the image the frames use.
    extent: usize,
    /// The latest frame that may use more than half of that.
    last_over_half: u64,
    /// Where the next frame is written.
    pub lanes: Lanes,
    blocks: VecDeque<Block>,
    keys: VecDeque<KeyFrame>,
    lanes_since_key: usize,
    /// The memory that `blocks` and `keys` point to.
    bytes: usize,
    packed: Vec<u8>,
}

impl Log {
    /// A log whose image shows `frame`.
    pub fn new(frame: u64) -> Self {
        Self { frame, first: frame, ..Self::default() }
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// What [`resize_for`](Self::resize_for) last gave.
    pub fn extent(&self) -> usize {
        self.extent
    }

    /// How many `unit`s the image must have for the next frame, which has `used` that are not zero.
    /// The image halves once the last frame that needed it has been forgotten.
    pub fn resize_for(&mut self, used: usize, unit: usize) -> usize {
        self.extent = self.extent.max(used);
        if 2 * used + 64 > self.extent {
            self.last_over_half = self.last_over_half.max(self.frame + 1);
        } else if self.first > self.last_over_half {
            self.extent /= 2;
            self.last_over_half = self.frame + 1;
            for key in &mut self.keys {
                self.bytes -= key.bytes();
                key.image.truncate(self.extent * unit);
                key.image.shrink_to_fit();
                self.bytes += key.bytes();
            }
        }
        self.extent
    }

    /// Ends the frame that was written. There must be none after it.
    pub fn commit(&mut self, image: &[u8]) {
        self.frame += 1;
        self.packed.clear();
        let lanes = self.lanes.commit(&mut self.packed);
        self.lanes.trim(lanes);
        if lanes > 0 {
            self.append();
        }
        self.packed.shrink_to(8 * self.packed.len() + BLOCK);
        self.lanes_since_key += lanes;
        if self.lanes_since_key >= KEY_SPACING.max(3 * image.len()) {
            let key = KeyFrame {
                frame: self.frame,
                image: image.to_vec(),
                moving: self.lanes.motion.moving.clone(),
            };
            self.bytes += key.bytes();
            self.keys.push_back(key);
            self.lanes_since_key = 0;
        }
    }

    fn append(&mut self) {
        let open = |block: &Block| {
            block.data.len() + self.packed.len() <= block.data.capacity().min(BLOCK)
                && self.frame - block.first <= u16::MAX.into()
        };
        if !self.blocks.back().is_some_and(open) {
            if let Some(last) = self.blocks.back_mut() {
                self.bytes -= last.bytes();
                last.entries.shrink_to_fit();
                last.data.shrink_to_fit();
                self.bytes += last.bytes();
            }
            // Small at first, for the sake of quiet columns and small budgets.
            let room = self.packed.len().max(BLOCK.min(64 << self.blocks.len().min(5)));
            let block =
                Block { first: self.frame, entries: Vec::new(), data: Vec::with_capacity(room) };
            self.bytes += block.bytes();
            self.blocks.push_back(block);
        }
        let Some(block) = self.blocks.back_mut() else { return };
        self.bytes -= block.bytes();
        let frame = (self.frame - block.first) as u16;
        let start = block.data.len() as u16;
        block.entries.push(PackedFrame { frame, start });
        block.data.extend_from_slice(&self.packed);
        self.bytes += block.bytes();
    }

    /// Makes `image` show `target`, and passes the offset of each change to `changed`.
    /// Returns `false` if it jumped instead, so that anything may have changed.
    ///
    /// A value's image has a `spare` buffer to be rearranged in. A column's has none, and keeps its length.
    pub fn seek(
        &mut self,
        target: u64,
        image: &mut Vec<u8>,
        spare: Option<&mut Vec<u8>>,
        changed: &mut dyn FnMut(usize),
    ) -> bool {
        if target == self.frame {
            return true;
        }
        let least = if spare.is_some() { 0 } else { image.len() };
        let unused = &mut Vec::new();
        let spare = spare.unwrap_or(unused);
        let after = self.keys.partition_point(|key| key.frame <= target);
        let near = self.keys.range(after.saturating_sub(1)..).take(2);
        let key = near.min_by_key(|key| key.frame.abs_diff(target));
        match key.filter(|key| 2 * key.frame.abs_diff(target) + 2 < self.frame.abs_diff(target)) {
            Some(key) => {
                image.clone_from(&key.image);
                image.resize(image.len().max(least), 0);
                self.lanes.motion.moving.clone_from(&key.moving);
                self.frame = key.frame;
                self.play(target, image, spare, &mut |_| {});
                false
            }
            None => {
                self.play(target, image, spare, changed);
                true
            }
        }
    }

    fn play(
        &mut self,
        target: u64,
        image: &mut Vec<u8>,
        spare: &mut Vec<u8>,
        changed: &mut dyn FnMut(usize),
    ) {
        let (low, high) = (self.frame.min(target), self.frame.max(target));
        let blocks_until = |frame| self.blocks.partition_point(|block| block.first <= frame);
        let blocks = self.blocks.range(blocks_until(low).saturating_sub(1)..blocks_until(high));
        let frames = blocks.flat_map(|block| {
            let entries = &block.entries[block.until(low)..block.until(high)];
            entries.iter().map(|entry| &block.data[entry.start.into()..])
        });
        if target > self.frame {
            frames.for_each(|frame| self.lanes.play::<true>(frame, image, spare, changed));
        } else {
            frames.rev().for_each(|frame| self.lanes.play::<false>(frame, image, spare, changed));
        }
        self.frame = target;
    }

    /// Forgets the frames before `first`, and those after the one that the image shows.
    pub fn keep(&mut self, first: u64) {
        let last = self.frame;
        self.first = first;
        while let Some(key) = (self.keys.pop_front_if(|key| key.frame < first))
            .or_else(|| self.keys.pop_back_if(|key| key.frame > last))
        {
            self.bytes -= key.bytes();
            if key.frame > last {
                // The next commit makes a key frame in its place.
                self.lanes_since_key = usize::MAX / 2;
            }
        }
        let passed =
            |block: &mut Block| block.entries.last().is_none_or(|end| block.frame(end) <= first);
        while let Some(block) = (self.blocks.pop_front_if(passed))
            .or_else(|| self.blocks.pop_back_if(|block| block.first > last))
        {
            self.bytes -= block.bytes();
        }
        if let Some(block) = self.blocks.back_mut() {
            let len = block.until(last);
            if let Some(cut) = block.entries.get(len) {
                block.data.truncate(cut.start.into());
                block.entries.truncate(len);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let lists = self.blocks.capacity() * size_of::<Block>()
            + self.keys.capacity() * size_of::<KeyFrame>();
        self.bytes + lists + self.lanes.bytes() + self.packed.capacity()
    }
}
