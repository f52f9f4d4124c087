//! What can be known of whether two saves kept the same values.

/// The reasons why the kept values of two saves may differ. With none, either will do for both.
#[derive(Clone, Copy, Debug, Default)]
pub struct Likeness {
    /// Some were compared, and differ.
    pub differs: bool,
    /// Some cannot be compared, but only change through a `&mut`.
    pub if_written: bool,
    /// Some cannot be compared, and may change at any time.
    pub unknown: bool,
    /// Some cannot be compared, and are to be restored, but do not count as a change.
    pub cosmetic: bool,
    /// The memory of the equal ones, which the two saves now share.
    pub shared_bytes: usize,
}

impl Likeness {
    /// Adds what `compare` finds, in values that can change with no `&mut` if they are `unseen`.
    pub fn add_from(&mut self, unseen: bool, compare: impl FnOnce(&mut Self)) {
        let before = core::mem::take(&mut self.if_written);
        compare(self);
        self.unknown |= unseen && self.if_written;
        self.if_written |= before;
    }

    /// Whether the later save has to be stored. `is_written` is whether the value was lent as `&mut` in between.
    pub fn needs_storing(self, is_written: bool) -> bool {
        self.is_change(is_written) || self.unknown || self.cosmetic
    }

    /// Whether the game would call it a change.
    pub fn is_change(self, is_written: bool) -> bool {
        self.differs || (is_written && (self.if_written || self.unknown))
    }
}
