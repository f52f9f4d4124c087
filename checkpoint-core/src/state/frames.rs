//! Which frames a recording has, which of them is the present one, and which have to go.

use core::ops::Range;

use crate::RestoreError;

/// The bookkeeping of a [`History`](crate::History), for an engine that records frames itself.
///
/// Frames are numbered from 0 in the order of recording. Recording after a rewind drops the frames
/// that were ahead, and uses their numbers again.
///
/// ```
/// use checkpoint_core::engine::Frames;
///
/// let mut frames = Frames::new(3, usize::MAX);
/// for _ in 0..5 {
///     frames.push();
///     frames.trim(|_| 0);
/// }
/// assert_eq!(frames.numbers(), 2..5);
///
/// let frame = frames.back(1)?;
/// frames.go_to(frame);
/// assert_eq!((frame, frames.position(), frames.ahead(1)), (3, 1, Ok(4)));
/// assert_eq!(frames.drop_ahead(), Some(2..4));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frames {
    /// The most frames that [`trim`](Self::trim) leaves.
    pub capacity: usize,
    /// The most bytes that it leaves.
    pub budget: usize,
    numbers: Range<u64>,
    /// The frame last recorded or restored.
    present: u64,
}

impl Frames {
    /// No frames, with these limits.
    #[must_use]
    pub fn new(capacity: usize, budget: usize) -> Self {
        Self { capacity, budget, numbers: 0..0, present: 0 }
    }

    /// The numbers of the frames, those ahead of a rewind included.
    pub fn numbers(&self) -> Range<u64> {
        self.numbers.clone()
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        (self.numbers.end - self.numbers.start) as usize
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The number of the frame last recorded or restored.
    pub fn present(&self) -> u64 {
        self.present
    }

    /// Its index, counted from the oldest.
    pub fn position(&self) -> usize {
        (self.present - self.numbers.start) as usize
    }

    /// The number of the frame `steps` before the present one.
    ///
    /// # Errors
    ///
    /// If there is no such frame.
    pub fn back(&self, steps: usize) -> Result<u64, RestoreError> {
        self.check(steps, self.position())?;
        Ok(self.present - steps as u64)
    }

    /// The number of the frame `steps` after the present one.
    ///
    /// # Errors
    ///
    /// If there is no such frame.
    pub fn ahead(&self, steps: usize) -> Result<u64, RestoreError> {
        let limit = self.len().saturating_sub(self.position() + 1);
        self.check(steps, limit)?;
        Ok(self.present + steps as u64)
    }

    /// The number of the frame at `index`, counted from the oldest.
    ///
    /// # Errors
    ///
    /// If there is no such frame.
    pub fn at(&self, index: usize) -> Result<u64, RestoreError> {
        self.check(index, self.len().saturating_sub(1))?;
        Ok(self.numbers.start + index as u64)
    }

    fn check(&self, asked: usize, limit: usize) -> Result<(), RestoreError> {
        if self.is_empty() {
            return Err(RestoreError::Empty);
        }
        if asked > limit {
            return Err(RestoreError::OutOfRange { asked, limit });
        }
        Ok(())
    }

    /// Notes that `frame` has been restored.
    pub fn go_to(&mut self, frame: u64) {
        self.present = frame;
    }

    /// Drops the frames after the present one. If there were any, returns those that stay.
    pub fn drop_ahead(&mut self) -> Option<Range<u64>> {
        (self.present + 1 < self.numbers.end).then(|| {
            self.numbers.end = self.present + 1;
            self.numbers()
        })
    }

    /// Adds a frame after the last, makes it the present one, and returns its number.
    pub fn push(&mut self) -> u64 {
        self.present = self.numbers.end;
        self.numbers.end += 1;
        self.present
    }

    /// Drops the oldest frames until the rest are within the limits, or only the present one is left.
    ///
    /// `keep` forgets all but the frames that it is given, if any, and returns how many bytes are
    /// left. Its last answer is returned.
    pub fn trim(&mut self, mut keep: impl FnMut(Option<Range<u64>>) -> usize) -> usize {
        let oldest = self.numbers.start;
        let mut excess = self.len().saturating_sub(self.capacity) as u64;
        loop {
            self.numbers.start = self.present.min(self.numbers.start + excess);
            let bytes = keep((excess > 0).then(|| self.numbers()));
            if bytes <= self.budget || self.numbers.start == self.present {
                return bytes;
            }
            // Ever larger steps, so that making room after a burst takes few.
            excess = 1 + (self.numbers.start - oldest) / 4;
        }
    }

    /// Forgets every frame, and keeps the limits.
    pub fn clear(&mut self) {
        *self = Self::new(self.capacity, self.budget);
    }
}
