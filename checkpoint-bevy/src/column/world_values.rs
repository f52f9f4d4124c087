//! Pairs the values in the world with the cells of a column.

use bevy_ecs::component::StorageType;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::Run;

use super::cells::Cells;
use crate::rows::entity_rows::Whereabouts;
use crate::rows::place::Place;

/// Up to this many seats for each cell, going through the tables beats looking up the cells.
const SEATS_PER_LOOKUP: usize = 8;

pub(super) type Source<C> = QueryState<(Entity, Ref<'static, C>)>;

/// Values that lie side by side.
pub(super) struct TableRun<'a, C> {
    pub entities: &'a [Entity],
    /// `NONE` for a value that is not tracked.
    pub cells: &'a [u32],
    pub values: &'a [C],
}

impl<'a, C> TableRun<'a, C> {
    pub fn as_run(&self) -> Run<'a, C> {
        Run { rows: self.cells, values: self.values }
    }
}

/// The `C`s of a world that has not changed since the tracker caught up with it.
pub(super) struct WorldValues<'a, C: Component> {
    query: Query<'a, 'a, (Entity, Ref<'static, C>)>,
    /// By table id, as far as there are seats. Empty for a sparse-set component.
    tables: Vec<TableRun<'a, C>>,
    cells: &'a Cells,
    whereabouts: Whereabouts<'a>,
}

impl<'a, C: Component> WorldValues<'a, C> {
    pub fn new(
        source: &'a mut Source<C>,
        world: &'a World,
        whereabouts: Whereabouts<'a>,
        cells: &'a Cells,
    ) -> Self {
        let empty = |_| TableRun { entities: &[], cells: &[], values: &[] };
        let query = source.query(world);
        let mut tables = Vec::from_iter(cells.seats().iter().map(empty));
        for (entities, values) in query.contiguous_iter_inner().into_iter().flatten() {
            if let Some(Ok(first)) =
                entities.first().map(|&first| world.entities().get_spawned(first))
                && let Some(cells) = cells.seats().get(first.table_id.as_usize())
            {
                let len = cells.len().min(entities.len());
                let cells = &cells[..len];
                let values = &values.into_inner()[..len];
                tables[first.table_id.as_usize()] =
                    TableRun { entities: &entities[..len], cells, values };
            }
        }
        Self { query, tables, cells, whereabouts }
    }

    /// Passes every tracked value to `visit`, and maybe others.
    pub fn for_each_run(&self, visit: &mut dyn FnMut(&TableRun<C>)) {
        let rows = self.cells.rows();
        let seats = self.tables.iter().map(|run| run.cells.len());
        if C::STORAGE_TYPE == StorageType::Table
            && seats.sum::<usize>() <= SEATS_PER_LOOKUP * rows.len()
        {
            return self.tables.iter().filter(|run| !run.cells.is_empty()).for_each(visit);
        }
        for (cell, &row) in rows.iter().enumerate() {
            if let Some(value) = self.tracked(cell) {
                let entities = &[self.whereabouts.entities[row as usize]];
                let cells = &[cell as u32];
                visit(&TableRun { entities, cells, values: std::slice::from_ref(value) });
            }
        }
    }

    /// A cell's value, if its entity is tracked.
    #[inline(always)]
    pub fn tracked(&self, cell: usize) -> Option<&'a C> {
        let place = *self.whereabouts.places.get(self.cells.rows()[cell] as usize)?;
        match C::STORAGE_TYPE {
            StorageType::Table => self.tables.get(place.table())?.values.get(place.index()),
            StorageType::SparseSet if place == Place::NOWHERE => None,
            StorageType::SparseSet => self.any(cell).map(Ref::into_inner),
        }
    }

    /// A cell's value, whatever the scope of its entity.
    #[inline]
    pub fn any(&self, cell: usize) -> Option<Ref<'a, C>> {
        let entity = *self.whereabouts.entities.get(self.cells.rows()[cell] as usize)?;
        Some(self.query.get_inner(entity).ok()?.1)
    }
}
