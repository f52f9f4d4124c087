//! Where a tracked entity's components are in Bevy's tables.

use bevy_ecs::archetype::Archetype;
use bevy_ecs::entity::EntityLocation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    table: u32,
    index: u32,
}

impl Place {
    /// For an entity that is not tracked. It is beyond all tables.
    pub const NOWHERE: Self = Self { table: u32::MAX, index: u32::MAX };

    #[inline]
    pub fn new(location: EntityLocation) -> Self {
        Self { table: location.table_id.as_u32(), index: location.table_row.index_u32() }
    }

    #[inline(always)]
    pub fn table(self) -> usize {
        self.table as usize
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// A row whose place, components or scope may have changed since the tracker last caught up.
pub(crate) struct Move<'w> {
    pub row: usize,
    pub from: Place,
    /// `None` if it is not tracked now.
    pub to: Option<(Place, &'w Archetype)>,
}
