//! When a destroyed object may be dropped.
//!
//! Every save takes the next *serial*, whatever was restored in between. An object is in the saves
//! taken while it existed, so destroying it leaves a *claim* on one range of serials. The claim
//! expires when no save in that range is left:
//!
//! ```text
//! serial     0   1   2   3   4   5
//! kept       *           *   *
//! claim      [-------)                holds: save 0 has the object
//! claim          [-------)            expired
//! ```
//!
//! A revived object exists over a new range, and leaves one more claim when it is destroyed again.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::Range;

use super::maxima::Maxima;

#[derive(Debug)]
struct Claim<K> {
    serials: Range<u64>,
    /// The bytes of all the claims before this one.
    before: usize,
    bytes: usize,
    /// `None` once expired.
    key: Option<K>,
}

#[derive(Debug)]
pub struct Claims<K> {
    /// The serial of the next save.
    now: u64,
    /// The serials of the saves that are left, in ascending order.
    kept: VecDeque<Range<u64>>,
    /// In order of their ends.
    claims: Vec<Claim<K>>,
    /// For each claim, one more than its first serial, or zero once it has expired.
    starts: Maxima,
    tombstones: usize,
    pub expired: Vec<K>,
}

impl<K> Default for Claims<K> {
    fn default() -> Self {
        let (claims, expired) = (Vec::new(), Vec::new());
        Self {
            now: 0,
            kept: VecDeque::new(),
            claims,
            starts: Maxima::default(),
            tombstones: 0,
            expired,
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

impl<K> Claims<K> {
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Notes a save, and returns its serial.
    #[inline]
    pub fn take_serial(&mut self) -> u64 {
        extend(&mut self.kept, self.now);
        self.now += 1;
        self.now - 1
    }

    /// Leaves a claim for an object that existed from `since` until now, if any save has it.
    #[inline]
    pub fn claim(&mut self, since: u64, key: K, bytes: usize) -> bool {
        let held = self.kept.back().is_some_and(|last| last.end > since);
        if held {
            let (serials, before) = (since..self.now, self.total());
            // Tombstones and spare room about triple the list.
            let bytes = bytes + 3 * (size_of::<Claim<K>>() + size_of::<u64>());
            self.claims.push(Claim { serials, before, bytes, key: Some(key) });
            self.starts.push(since + 1);
        }
        held
    }

    /// Forgets the saves in `serials`, all of which were kept, and expires what only they held.
    #[inline]
    pub fn release(&mut self, serials: Range<u64>) {
        let mut at = self.kept.partition_point(|range| range.end <= serials.start);
        let Range { start, end } = self.kept[at];
        match (start < serials.start, serials.end < end) {
            (false, false) => drop(self.kept.remove(at)),
            (false, true) => self.kept[at].start = serials.end,
            (true, after) => {
                self.kept[at].end = serials.start;
                at += 1;
                if after {
                    self.kept.insert(at, serials.end..end);
                }
            }
        }
        if !self.claims.is_empty() {
            let older_end = at.checked_sub(1).map_or(0, |older| self.kept[older].end);
            let newer_start = self.kept.get(at).map_or(u64::MAX, |newer| newer.start);
            self.expire(serials.start, older_end..newer_start);
        }
    }

    /// Expires the claims that end after `serial` and lie within `gap`, where no save is left.
    fn expire(&mut self, serial: u64, gap: Range<u64>) {
        let ending = self.first_after(serial)..self.first_after(gap.end);
        self.starts.take_above(gap.start, ending, &mut |index| {
            self.expired.extend(self.claims[index].key.take());
            self.tombstones += 1;
        });
        if self.tombstones > self.claims.len() / 2 {
            let mut before = 0;
            self.claims.retain_mut(|claim| {
                claim.before = before;
                before += claim.key.as_ref().map_or(0, |_| claim.bytes);
                claim.key.is_some()
            });
            self.claims.shrink_to(2 * (self.claims.len() + self.tombstones) + 256);
            self.starts.clear(self.claims.capacity());
            self.claims.iter().for_each(|claim| self.starts.push(claim.serials.start + 1));
            self.tombstones = 0;
        }
    }

    /// At least the bytes of the objects that the saves from `serial` on hold.
    pub fn bytes_from(&self, serial: u64) -> usize {
        self.claims.get(self.first_after(serial)).map_or(0, |claim| self.total() - claim.before)
    }

    fn first_after(&self, serial: u64) -> usize {
        self.claims.partition_point(|claim| claim.serials.end <= serial)
    }

    fn total(&self) -> usize {
        self.claims.last().map_or(0, |claim| claim.before + claim.bytes)
    }
}
