//! One frame's changes to an image, in a form that can be played in either direction.
//!
//! A *lane* is the four bytes from some offset, read as an integer. What is stored is how much it
//! grew. A lane that grows two frames running joins the *moving* set, where the growth is predicted
//! from its last value and its last change, and only the error is stored. Straight and curved
//! motion then cost a few bits per number, floats included. A lane joins at rest and leaves once
//! it is at rest again, so neither needs a value.
//!
//! A frame may first [rearrange](super::moves) the image. The lanes go along with their bytes, so motion is
//! predicted through a shift. Those whose bytes are removed are stored, for the way back.

use alloc::vec::Vec;
use core::mem::replace;

use super::align::align;
use super::moves::Moves;
use super::numbers::{BitReader, BitWriter, unzigzag, zigzag};
use crate::model::layout::Layout;
use crate::model::records::common_prefix;

#[derive(Clone, Copy, Debug)]
pub struct Lane {
    offset: u32,
    growth: u32,
    /// How much the growth changed.
    acceleration: u32,
}

impl Lane {
    #[inline(always)]
    fn at_rest(offset: u32) -> Self {
        Self { offset, growth: 0, acceleration: 0 }
    }

    /// Moves on to a frame in which it grows by `growth`, and returns the error of the prediction.
    #[inline(always)]
    fn follow(&mut self, growth: u32) -> u32 {
        let acceleration = growth.wrapping_sub(replace(&mut self.growth, growth));
        acceleration.wrapping_sub(replace(&mut self.acceleration, acceleration))
    }
}

/// A frame, unpacked. Offsets ascend.
#[derive(Debug, Default)]
struct Frame {
    is_rearranged: bool,
    moves: Moves,
    /// The offset, growth and acceleration of each moving lane that the moves remove.
    removed: Vec<u32>,
    leaving: Vec<u32>,
    joining: Vec<u32>,
    /// For each moving lane, after those two, the error of its prediction.
    errors: Vec<u32>,
    /// The lanes that grew without being in the moving set.
    offsets: Vec<u32>,
    growths: Vec<u32>,
}

/// What an image's next frame is predicted from.
#[derive(Debug, Default)]
pub struct Motion {
    pub moving: Vec<Lane>,
    /// The lanes that changed in the frame last written.
    previous: Vec<Lane>,
}

impl Motion {
    pub fn bytes(&self) -> usize {
        (self.moving.capacity() + self.previous.capacity()) * size_of::<Lane>()
    }

    pub fn shrink(&mut self) {
        self.moving.shrink_to(2 * self.moving.len());
        self.previous.shrink_to(2 * self.previous.len());
    }
}

/// The buffers that it takes to write a frame, and to play one.
#[derive(Debug, Default)]
pub struct Lanes {
    pub motion: Motion,
    /// The lanes of the frame being written.
    changed: Vec<Lane>,
    /// The bytes that its moves add, and then those that they remove.
    filler: Vec<u8>,
    /// How many of the previous frame's lanes end before the offset being written.
    passed: usize,
    frame: Frame,
    merged: Vec<Lane>,
    bounds: Vec<u32>,
}

impl Lanes {
    /// Writes the whole change from `old` to `new`. Each has `start` bytes of a fixed size, and then the
    /// tail of a value with this `layout` and the one of `records`.
    pub fn write_value(
        &mut self,
        layout: &Layout,
        records: [&[u8]; 2],
        [old, new]: [&[u8]; 2],
        start: usize,
    ) {
        let Self {
            motion,
            filler,
            frame: Frame { is_rearranged, moves, removed, .. },
            merged,
            bounds,
            ..
        } = self;
        moves.start([old.len(), new.len()]);
        moves.add([0; 2], start);
        align(layout, records, [old, new], start, moves, bounds);
        if moves.any() {
            *is_rearranged = true;
            moves.gaps().for_each(|gap| filler.extend_from_slice(&new[gap]));
            moves.invert();
            moves.gaps().for_each(|gap| filler.extend_from_slice(&old[gap]));
            removed.clear();
            // A lane at rest may lie past the end.
            for gap in moves.gaps().chain(core::iter::once(old.len()..usize::MAX)) {
                let lanes = within(&motion.moving, gap).iter();
                removed
                    .extend(lanes.flat_map(|lane| [lane.offset, lane.growth, lane.acceleration]));
            }
            moves.invert();
            carry(&mut motion.moving, moves, merged);
            carry(&mut motion.previous, moves, merged);
        }
        for index in 0..self.frame.moves.pieces.len() {
            let piece = self.frame.moves.pieces[index];
            self.write(piece.to, &old[piece.from..][..piece.len], &new[piece.to..][..piece.len]);
        }
    }

    /// Notes the lanes that change as `old`, which starts at `base` in the image, becomes `new`. Calls go
    /// in ascending order.
    #[inline]
    pub fn write(&mut self, base: usize, old: &[u8], new: &[u8]) {
        let previous = &self.motion.previous;
        let mut at = 0;
        while at < old.len() {
            let first = at + common_prefix(&old[at..], &new[at..]);
            if first == old.len() {
                break;
            }
            // A number's low bytes may stay the same for a frame. Its lane must not move for that.
            let passed = &mut self.passed;
            while previous.get(*passed).is_some_and(|lane| lane.offset as usize + 4 <= base + first)
            {
                *passed += 1;
            }
            let known = previous.get(*passed).map(|lane| lane.offset as usize);
            let known = known.filter(|offset| (base + at..=base + first).contains(offset));
            let start = known.map_or(first, |offset| offset - base);
            let offset = u32::try_from(base + start).expect("a recorded column is under 4 GiB");
            let value = load(new, start);
            self.changed.push(Lane {
                offset,
                growth: value.wrapping_sub(load(old, start)),
                acceleration: 0,
            });
            at = start + 4;
        }
    }

    /// Appends the frame that was written to `out`, unless it is empty. Returns the work of playing it, in
    /// lanes.
    pub fn commit(&mut self, out: &mut Vec<u8>) -> usize {
        let Self { motion: Motion { moving, previous }, changed, filler, frame, merged, .. } = self;
        for (list, _) in frame.lists() {
            list.clear();
        }
        merged.clear();
        let mut members = moving.iter().peekable();
        let mut recent = previous.iter().peekable();
        let end = Lane::at_rest(u32::MAX);
        for &lane in changed.iter().chain([&end]) {
            while let Some(&(mut stopped)) = members.next_if(|member| member.offset < lane.offset) {
                if stopped.growth | stopped.acceleration == 0 {
                    frame.leaving.push(stopped.offset);
                } else {
                    frame.errors.push(stopped.follow(0));
                    merged.push(stopped);
                }
            }
            while recent.next_if(|recent| recent.offset < lane.offset).is_some() {}
            let mut member = match members.next_if(|member| member.offset == lane.offset) {
                Some(member) => *member,
                None if lane.offset == end.offset => break,
                None if recent.peek().is_some_and(|recent| recent.offset == lane.offset) => {
                    frame.joining.push(lane.offset);
                    Lane::at_rest(lane.offset)
                }
                None => {
                    frame.offsets.push(lane.offset);
                    frame.growths.push(lane.growth);
                    continue;
                }
            };
            frame.errors.push(member.follow(lane.growth));
            merged.push(member);
        }
        core::mem::swap(moving, merged);
        core::mem::swap(previous, changed);
        changed.clear();
        self.passed = 0;
        let mut lanes = frame.errors.len() + frame.offsets.len() + frame.leaving.len();
        if frame.is_rearranged {
            lanes += frame.moves.pieces.len() + frame.moves.lens[1] / 512 + 1;
        }
        if lanes > 0 {
            frame.encode(out);
            out.extend_from_slice(filler);
        }
        frame.is_rearranged = false;
        filler.clear();
        lanes
    }

    /// Applies the frame at the start of `bytes`, or with `FORWARD` unset undoes it. `spare` is left with
    /// anything.
    #[inline]
    pub fn play<const FORWARD: bool>(
        &mut self,
        bytes: &[u8],
        image: &mut Vec<u8>,
        spare: &mut Vec<u8>,
        changed: &mut dyn FnMut(usize),
    ) {
        let filler = self.frame.decode(bytes);
        let is_rearranged = replace(&mut self.frame.is_rearranged, false);
        if is_rearranged && FORWARD {
            self.frame.moves.apply(image, filler, spare);
            carry(&mut self.motion.moving, &self.frame.moves, &mut self.merged);
        }
        self.play_lanes::<FORWARD>(image, changed);
        if is_rearranged && !FORWARD {
            let Self {
                motion: Motion { moving, .. },
                frame: Frame { moves, removed, .. },
                merged,
                ..
            } = self;
            let added: usize = moves.gaps().map(|gap| gap.len()).sum();
            moves.invert();
            moves.apply(image, &filler[added..], spare);
            carry(moving, moves, merged);
            let lane =
                |&[offset, growth, acceleration]: &[u32; 3]| Lane { offset, growth, acceleration };
            moving.extend(removed.as_chunks().0.iter().map(lane));
            moving.sort_by_key(|lane| lane.offset);
        }
    }

    #[inline]
    fn play_lanes<const FORWARD: bool>(
        &mut self,
        image: &mut [u8],
        changed: &mut dyn FnMut(usize),
    ) {
        let Self { motion: Motion { moving, .. }, frame, merged, .. } = self;
        let mut grow = |offset: u32, growth: u32| {
            let at = offset as usize;
            let growth = if FORWARD { growth } else { growth.wrapping_neg() };
            // A lane at rest may lie past the end of an image that has shrunk.
            if growth != 0 {
                store(image, at, load(image, at).wrapping_add(growth));
                changed(at);
            }
        };
        if FORWARD {
            regroup(moving, &frame.leaving, &frame.joining, merged);
        }
        for (lane, &error) in moving.iter_mut().zip(&frame.errors) {
            if FORWARD {
                lane.acceleration = lane.acceleration.wrapping_add(error);
                lane.growth = lane.growth.wrapping_add(lane.acceleration);
            }
            grow(lane.offset, lane.growth);
            if !FORWARD {
                lane.growth = lane.growth.wrapping_sub(lane.acceleration);
                lane.acceleration = lane.acceleration.wrapping_sub(error);
            }
        }
        frame
            .offsets
            .iter()
            .zip(&frame.growths)
            .for_each(|(&offset, &growth)| grow(offset, growth));
        if !FORWARD {
            regroup(moving, &frame.joining, &frame.leaving, merged);
        }
    }

    /// Gives back the memory of an earlier, much larger frame.
    pub fn trim(&mut self, lanes: usize) {
        // What one lane can take in all the buffers together.
        const EACH: usize = 4 * size_of::<Lane>() + 5 * size_of::<u32>();
        let room = 2 * lanes + 128;
        self.filler.shrink_to(4 * room + 4096);
        if self.bytes() > 2 * EACH * room + 4096 {
            for (list, _) in self.frame.lists() {
                list.shrink_to(room);
            }
            self.frame.removed.shrink_to(room);
            self.frame.moves.shrink_to(room);
            let Motion { moving, previous } = &mut self.motion;
            for lanes in [moving, previous, &mut self.changed, &mut self.merged] {
                lanes.shrink_to(room);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let Frame { moves, removed, leaving, joining, errors, offsets, growths, .. } = &self.frame;
        let numbers =
            [removed, leaving, joining, errors, offsets, growths, &self.bounds].map(Vec::capacity);
        size_of::<Lane>() * (self.changed.capacity() + self.merged.capacity())
            + 4 * numbers.iter().sum::<usize>()
            + self.filler.capacity()
            + self.motion.bytes()
            + moves.bytes()
    }
}

fn within(lanes: &[Lane], offsets: core::ops::Range<usize>) -> &[Lane] {
    let before = |offset| lanes.partition_point(|lane| (lane.offset as usize) < offset);
    &lanes[before(offsets.start)..before(offsets.end)]
}

/// Moves `lanes` along with their bytes, and drops those whose bytes are removed.
fn carry(lanes: &mut Vec<Lane>, moves: &Moves, merged: &mut Vec<Lane>) {
    merged.clear();
    for piece in &moves.pieces {
        let moved = |lane: &Lane| Lane {
            offset: (lane.offset as usize - piece.from + piece.to) as u32,
            ..*lane
        };
        merged.extend(within(lanes, piece.from..piece.from + piece.len).iter().map(moved));
    }
    core::mem::swap(lanes, merged);
}

impl Frame {
    /// Each list, and whether it holds offsets.
    #[inline]
    fn lists(&mut self) -> [(&mut Vec<u32>, bool); 5] {
        let Self { leaving, joining, errors, offsets, growths, .. } = self;
        [(leaving, true), (joining, true), (errors, false), (offsets, true), (growths, false)]
    }

    /// Makes the numbers small (offsets as gaps, the rest zigzagged), and writes them.
    fn encode(&mut self, out: &mut Vec<u8>) {
        let mut writer = BitWriter::new(out);
        writer.flag(self.is_rearranged);
        if self.is_rearranged {
            self.moves.encode(&mut writer);
            writer.list(&self.removed);
        }
        for (list, ascending) in self.lists() {
            let mut last = 0;
            for value in list.iter_mut() {
                *value = match ascending {
                    true => *value - replace(&mut last, *value),
                    false => zigzag(*value),
                };
            }
            writer.list(list);
        }
        writer.finish();
    }

    /// Returns the bytes that follow it.
    fn decode<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let mut reader = BitReader::new(bytes);
        self.is_rearranged = reader.flag();
        if self.is_rearranged {
            self.moves.decode(&mut reader);
            reader.list(&mut self.removed);
        }
        for (list, ascending) in self.lists() {
            reader.list(list);
            let mut last = 0;
            for value in list {
                last = if ascending { last + *value } else { unzigzag(*value) };
                *value = last;
            }
        }
        reader.finish()
    }
}

/// Takes the lanes at `leaving` out of `moving`, and puts in lanes at rest at `joining`.
#[inline]
fn regroup(moving: &mut Vec<Lane>, leaving: &[u32], joining: &[u32], merged: &mut Vec<Lane>) {
    if leaving.is_empty() && joining.is_empty() {
        return;
    }
    let mut leaving = leaving.iter().peekable();
    let mut joining = joining.iter().map(|&offset| Lane::at_rest(offset)).peekable();
    merged.clear();
    for &lane in moving.iter().filter(|lane| leaving.next_if_eq(&&lane.offset).is_none()) {
        merged.extend(core::iter::from_fn(|| joining.next_if(|new| new.offset < lane.offset)));
        merged.push(lane);
    }
    merged.extend(joining);
    core::mem::swap(moving, merged);
}

/// Reads a lane. One that runs past the end of `bytes` never carries there, so zeros will do.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u32 {
    match bytes[at..].first_chunk() {
        Some(lane) => u32::from_le_bytes(*lane),
        None => bytes[at..].iter().rev().fold(0, |lane, &byte| lane << 8 | u32::from(byte)),
    }
}

#[inline(always)]
fn store(bytes: &mut [u8], at: usize, value: u32) {
    match bytes[at..].first_chunk_mut() {
        Some(lane) => *lane = value.to_le_bytes(),
        None => bytes[at..].iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new),
    }
}
