//! Finding the large numbers in part of a list, without looking at the others.

use alloc::vec::Vec;
use core::ops::Range;

const FAN: usize = 16;

/// A list of numbers. Each further level has the maximum of every `FAN` in the one below.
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
        let (width, mut max) = (FAN.pow(level as u32), 0);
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
        let (mut rng, mut maxima, mut model) =
            (fastrand::Rng::with_seed(1), Maxima::default(), Vec::new());
        for round in 0..400 {
            if round == 300 {
                maxima.clear(0);
                model.clear();
            }
            for value in (0..20).map(|_| rng.u64(..1000)) {
                maxima.push(value);
                model.push(value);
            }
            let (start, floor, mut found) =
                (rng.usize(..model.len()), rng.u64(700..1000), Vec::new());
            let range = start..rng.usize(start..=model.len());
            maxima.take_above(floor, range.clone(), &mut |index| found.push(index));
            assert_eq!(found, Vec::from_iter(range.filter(|&index| model[index] > floor)));
            found.into_iter().for_each(|index| model[index] = 0);
        }
    }
}
