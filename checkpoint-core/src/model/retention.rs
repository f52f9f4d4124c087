//! When a destroyed object may be dropped.
//!
//! Every save takes the next *serial*, whatever was restored in between. An object is in the saves
//! taken while it existed, so destroying it leaves a *hold* on one range of serials. The hold
//! expires when no save in that range is left:
//!
//! ```text
//! serial     0   1   2   3   4   5
//! live       *           *   *
//! hold       [-------)                stands: save 0 has the object
//! hold           [-------)            expired
//! ```
//!
//! A revived object exists over a new range, and leaves one more hold when it is destroyed again.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Debug)]
struct Hold<K> {
    serials: Range<u64>,
    /// The bytes of all the holds before this one.
    before: usize,
    bytes: usize,
    /// `None` once expired.
    key: Option<K>,
}

#[derive(Debug)]
pub struct Retention<K> {
    /// The serial of the next save.
    now: u64,
    /// The serials of the saves that are left, in ascending order.
    live_saves: VecDeque<Range<u64>>,
    /// In order of their ends.
    holds: Vec<Hold<K>>,
    /// For each hold, one more than its first serial, or zero once it has expired.
    starts: Maxima,
    tombstones: usize,
    pub expired: Vec<K>,
}

impl<K> Default for Retention<K> {
    fn default() -> Self {
        Self {
            now: 0,
            live_saves: VecDeque::new(),
            holds: Vec::new(),
            starts: Maxima::default(),
            tombstones: 0,
            expired: Vec::new(),
        }
    }
}

/// Appends `serial` to an ascending list of ranges.
#[inline]
pub fn extend(ranges: &mut VecDeque<Range<u64>>, serial: u64) {
    match ranges.back_mut() {
        Some(last) if last.end == serial => last.end += 1,
        _ => ranges.push_back(serial..serial + 1),
    }
}

impl<K> Retention<K> {
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Notes a save, and returns its serial.
    #[inline]
    pub fn take_serial(&mut self) -> u64 {
        extend(&mut self.live_saves, self.now);
        self.now += 1;
        self.now - 1
    }

    /// Leaves a hold for an object that existed from `since` until now, if any save has it.
    #[inline]
    pub fn retain(&mut self, since: u64, key: K, bytes: usize) -> bool {
        let held = self.live_saves.back().is_some_and(|last| last.end > since);
        if held {
            let serials = since..self.now;
            let before = self.total();
            // Tombstones and spare room about triple the list.
            let bytes = bytes + 3 * (size_of::<Hold<K>>() + size_of::<u64>());
            self.holds.push(Hold { serials, before, bytes, key: Some(key) });
            self.starts.push(since + 1);
        }
        held
    }

    /// Forgets the saves in `serials`, all of which were live, and expires what only they held.
    #[inline]
    pub fn release(&mut self, serials: Range<u64>) {
        let mut at = self.live_saves.partition_point(|range| range.end <= serials.start);
        let Range { start, end } = self.live_saves[at];
        match (start < serials.start, serials.end < end) {
            (false, false) => _ = self.live_saves.remove(at),
            (false, true) => self.live_saves[at].start = serials.end,
            (true, after) => {
                self.live_saves[at].end = serials.start;
                at += 1;
                if after {
                    self.live_saves.insert(at, serials.end..end);
                }
            }
        }
        if !self.holds.is_empty() {
            let older_end = at.checked_sub(1).map_or(0, |older| self.live_saves[older].end);
            let newer_start = self.live_saves.get(at).map_or(u64::MAX, |newer| newer.start);
            self.expire(serials.start, older_end..newer_start);
        }
    }

    /// Expires the holds that end after `serial` and lie within `gap`, where no save is left.
    fn expire(&mut self, serial: u64, gap: Range<u64>) {
        let ending = self.first_after(serial)..self.first_after(gap.end);
        self.starts.take_above(gap.start, ending, &mut |index| {
            self.expired.extend(self.holds[index].key.take());
            self.tombstones += 1;
        });
        if self.tombstones > self.holds.len() / 2 {
            let mut before = 0;
            self.holds.retain_mut(|hold| {
                hold.before = before;
                before += hold.key.as_ref().map_or(0, |_| hold.bytes);
                hold.key.is_some()
            });
            self.holds.shrink_to(2 * (self.holds.len() + self.tombstones) + 256);
            self.starts.clear(self.holds.capacity());
            self.holds.iter().for_each(|hold| self.starts.push(hold.serials.start + 1));
            self.tombstones = 0;
        }
    }

    /// At least the bytes of the objects that the saves from `serial` on hold.
    pub fn bytes_from(&self, serial: u64) -> usize {
        self.holds.get(self.first_after(serial)).map_or(0, |hold| self.total() - hold.before)
    }

    fn first_after(&self, serial: u64) -> usize {
        self.holds.partition_point(|hold| hold.serials.end <= serial)
    }

    fn total(&self) -> usize {
        self.holds.last().map_or(0, |hold| hold.before + hold.bytes)
    }
}

const FAN: usize = 16;

/// A list in which the large numbers can be found without a look at the others. Each further level has the maximum of every `FAN` in the one below.
#[derive(Debug, Default)]
pub struct Maxima {
    levels: Vec<Vec<u64>>,
}

impl Maxima {
    #[inline]
    pub fn push(&mut self, value: u64) {
        if self.levels.is_empty() {
            self.levels.push(Vec::new());
        }
        let mut index = self.levels[0].len();
        for level in &mut self.levels {
            match level.get_mut(index) {
                Some(max) => *max = value.max(*max),
                None => level.push(value),
            }
            index /= FAN;
        }
        if let Some(top) = self.levels.last().filter(|top| top.len() > FAN) {
            let above = top.chunks(FAN).filter_map(|numbers| numbers.iter().copied().max());
            self.levels.push(above.collect());
        }
    }

    /// Empties the list, and keeps room for about `len` numbers.
    pub fn clear(&mut self, mut len: usize) {
        for level in &mut self.levels {
            level.clear();
            level.shrink_to(len);
            len = len / FAN + 2;
        }
    }

    /// Zeroes each number in `range` that is above `floor`, and passes its index to `found`.
    pub fn take_above(&mut self, floor: u64, range: Range<usize>, found: &mut impl FnMut(usize)) {
        if let Some(top) = self.levels.last() {
            self.search(self.levels.len() - 1, 0..top.len(), floor, &range, found);
        }
    }

    /// Returns the maximum of `nodes` afterwards.
    fn search(
        &mut self,
        level: usize,
        nodes: Range<usize>,
        floor: u64,
        range: &Range<usize>,
        found: &mut impl FnMut(usize),
    ) -> u64 {
        let width = FAN.pow(level as u32);
        let mut max = 0;
        for node in nodes.start..nodes.end.min(self.levels[level].len()) {
            if self.levels[level][node] > floor
                && node * width < range.end
                && range.start < (node + 1) * width
            {
                self.levels[level][node] = match level.checked_sub(1) {
                    Some(below) => {
                        self.search(below, node * FAN..(node + 1) * FAN, floor, range, found)
                    }
                    None => {
                        found(node);
                        0
                    }
                };
            }
            max = max.max(self.levels[level][node]);
        }
        max
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_scan_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut maxima = Maxima::default();
        let mut model = Vec::new();
        for round in 0..400 {
            if round == 300 {
                maxima.clear(0);
                model.clear();
            }
            for value in (0..20).map(|_| rng.u64(..1000)) {
                maxima.push(value);
                model.push(value);
            }
            let start = rng.usize(..model.len());
            let floor = rng.u64(700..1000);
            let mut found = Vec::new();
            let range = start..rng.usize(start..=model.len());
            maxima.take_above(floor, range.clone(), &mut |index| found.push(index));
            assert_eq!(found, Vec::from_iter(range.filter(|&index| model[index] > floor)));
            for index in found {
                model[index] = 0;
            }
        }
    }
}
