//! The layout of a dump, which is also the middle of a file. `<..>` is a block, after its length.
//!
//! ```text
//! body     = <root> table*
//! table    = <path> <generations> <states> <tree> <column*>
//! tree     = nothing, or <hierarchy>, or <hierarchy> <transforms>
//! column   = <slots tag?> <values>
//! ```
//!
//! The root and then each column have one schema each, which is kept apart. The transforms are a
//! column too, but need none. A column with no tag is a kind, which lists its slots exactly if there
//! is a hierarchy.

use alloc::vec;
use alloc::vec::Vec;

use super::cursor::Value;
use super::schema::{Schema, transform_schema};
use super::wire::Blocks;
use crate::model::arena::Reader;
use crate::model::table::{Role, Word, number};

/// What is in a slot: the values of [`Table::states`].
pub mod state {
    pub const VACANT: u8 = 0;
    /// An object whose values are saved.
    pub const TRACKED: u8 = 1;
    /// In a hierarchy, an object whose values are not.
    pub const UNTRACKED: u8 = 2;
    /// An object whose values are not saved only because an ancestor is untracked.
    pub const EXEMPT: u8 = 3;
}

/// The bits of a column's tag.
pub const LISTS_SLOTS: u8 = 1;
pub const IS_COMPONENT: u8 = 2;

/// A whole state.
pub struct Body<'a> {
    pub schema: &'a Schema,
    pub root: &'a [u8],
    pub tables: Vec<Table<'a>>,
}

/// One collection.
pub struct Table<'a> {
    /// Where it is in the root, as in `levels[0].coins`.
    pub path: &'a str,
    /// One for each slot, as are the states.
    pub generations: &'a [Word],
    pub states: &'a [u8],
    /// Each object's slot and its parent's, or zero: parents first, and siblings in their order.
    pub hierarchy: Option<&'a [[Word; 2]]>,
    /// The kinds come first.
    pub columns: Vec<PackedColumn<'a>>,
}

/// A [`Column`](crate::model::table::Column) with its empty rows left out.
#[derive(Clone, Copy)]
pub struct PackedColumn<'a> {
    pub schema: &'a Schema,
    pub role: Role,
    /// Whether it has the library's own transforms, which are relative to the objects' parents.
    pub is_transform: bool,
    /// The slot of the object in each row, or zero. With no list, rows and slots are the same.
    pub slots: Option<&'a [Word]>,
    /// The record and tail of each tracked object, in row order.
    pub values: &'a [u8],
}

impl<'a> PackedColumn<'a> {
    /// Its values, in row order. Those of a type that takes no bytes cannot be counted, and are left out.
    pub fn read_values(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let schema = self.schema;
        let mut input = Reader::new(self.values);
        core::iter::from_fn(move || {
            let is_at_end = input.rest().is_empty();
            (!is_at_end).then(|| Value::read(schema, schema.root, &mut input))
        })
    }
}

impl<'a> Body<'a> {
    /// Finds the parts of `input`, without looking inside them.
    pub fn parse(
        mut input: Blocks<'a>,
        mut schemas: impl Iterator<Item = &'a Schema>,
    ) -> Option<Self> {
        let schema = schemas.next()?;
        let root = input.bytes()?;
        let tables = input.all(|input| Table::parse(input, &mut schemas))?;
        schemas.next().is_none().then_some(Self { schema, root, tables })
    }

    pub fn root(&self) -> Value<'a> {
        Value::root(self.schema, self.root)
    }
}

impl<'a> Table<'a> {
    fn parse(
        input: &mut Blocks<'a>,
        schemas: &mut impl Iterator<Item = &'a Schema>,
    ) -> Option<Self> {
        let path = str::from_utf8(input.bytes()?).ok()?;
        let generations = input.items()?;
        let states = input.bytes()?;
        let mut tree = input.nested()?;
        let hierarchy = if tree.len() == 0 { None } else { Some(tree.items()?) };
        let mut columns = input
            .nested()?
            .all(|input| PackedColumn::parse(input, schemas.next()?, hierarchy.is_some()))?;
        if tree.len() > 0 {
            columns.push(PackedColumn {
                schema: transform_schema(),
                role: Role::Component,
                is_transform: true,
                slots: None,
                values: tree.bytes()?,
            });
        }
        columns.sort_by_key(|column| column.role);
        Some(Self { path, generations, states, hierarchy, columns })
    }

    #[cfg(feature = "file")]
    pub fn has_kinds(&self) -> bool {
        self.columns.first().is_some_and(|column| column.role == Role::Kind)
    }

    /// Whether it is one kind and nothing else, with each object in the row of its slot.
    pub fn is_pool(&self) -> bool {
        let is_one_kind =
            matches!(self.columns[..], [PackedColumn { role: Role::Kind, slots: None, .. }]);
        is_one_kind && self.hierarchy.is_none()
    }

    /// The slots that have objects, in ascending order.
    pub fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.states.len()).filter(|&slot| self.states[slot] != state::VACANT)
    }

    /// The slots that have objects, each with its parent's: in tree order, or else in slot order.
    pub fn order(&self) -> impl Iterator<Item = (usize, usize)> {
        let links = self.hierarchy.unwrap_or_default().iter();
        let flat = self.hierarchy.is_none().then(|| self.filled()).into_iter().flatten();
        links
            .map(|&[slot, parent]| (number(slot), number(parent)))
            .chain(flat.map(|slot| (slot, 0)))
    }

    /// The row and slot of each object in `column`.
    pub fn rows(&self, column: &PackedColumn<'a>) -> impl Iterator<Item = (usize, usize)> {
        let listed = column.slots.unwrap_or_default().iter().map(|&slot| number(slot)).enumerate();
        let by_slot = column.slots.is_none().then(|| self.filled()).into_iter().flatten();
        listed.filter(|&(_, slot)| slot != 0).chain(by_slot.map(|slot| (slot, slot)))
    }
}

impl<'a> PackedColumn<'a> {
    fn parse(input: &mut Blocks<'a>, schema: &'a Schema, in_hierarchy: bool) -> Option<Self> {
        let (slots, tag) = match input.bytes()?.as_chunks() {
            (slots, []) => (slots, implied_tag(in_hierarchy)),
            (slots, &[tag]) if tag <= LISTS_SLOTS | IS_COMPONENT => (slots, tag),
            _ => return None,
        };
        let is_listed = tag & LISTS_SLOTS != 0;
        let role = if tag & IS_COMPONENT == 0 { Role::Kind } else { Role::Component };
        let column = Self {
            schema,
            role,
            is_transform: false,
            slots: is_listed.then_some(slots),
            values: input.bytes()?,
        };
        (is_listed || slots.is_empty()).then_some(column)
    }
}

/// The tag of a column that has none.
pub fn implied_tag(in_hierarchy: bool) -> u8 {
    if in_hierarchy { LISTS_SLOTS } else { 0 }
}

/// For how long all of `lists`, which are not empty, go on repeating their first bytes.
#[inline]
pub fn run_len<const N: usize>(lists: [&[u8]; N]) -> usize {
    let mut len = 0;
    while lists.iter().all(|list| list[len..].first_chunk() == Some(&[list[0]; 16])) {
        len += 16;
    }
    while lists.iter().all(|list| list.get(len) == Some(&list[0])) {
        len += 1;
    }
    len
}

/// What one column has for one object.
#[derive(Clone, Copy, Default)]
pub struct Cell<'a> {
    pub column: usize,
    pub row: usize,
    /// Its record and tail, unless the object is not tracked.
    pub bytes: Option<&'a [u8]>,
}

/// A table's values, object by object.
pub struct ObjectIndex<'t, 'a> {
    pub table: &'t Table<'a>,
    /// By slot and then by column, so that an object's kind comes first.
    cells: Vec<Cell<'a>>,
    /// Where each slot's cells end.
    ends: Vec<usize>,
    /// Empty unless there is a hierarchy.
    parents: Vec<u32>,
}

impl<'t, 'a> ObjectIndex<'t, 'a> {
    pub fn new(table: &'t Table<'a>) -> Self {
        // Each entry is first a count, then where the slot's next cell goes, and so at last its end.
        let mut ends = vec![0; table.states.len()];
        for column in &table.columns {
            table.rows(column).for_each(|(_, slot)| ends[slot] += 1);
        }
        let mut total = 0;
        for end in &mut ends {
            total += core::mem::replace(end, total);
        }
        let mut cells = vec![Cell::default(); total];
        for (index, column) in table.columns.iter().enumerate() {
            let mut values = Reader::new(column.values);
            table.rows(column).for_each(|(row, slot)| {
                let has_value = table.states[slot] == state::TRACKED;
                let bytes = has_value.then(|| Value::take(column.schema, &mut values));
                cells[ends[slot]] = Cell { column: index, row, bytes };
                ends[slot] += 1;
            });
        }

        let mut parents = Vec::new();
        if let Some(hierarchy) = table.hierarchy {
            parents.resize(table.states.len(), 0);
            for &[slot, parent] in hierarchy {
                parents[number(slot)] = u32::from_le_bytes(parent);
            }
        }
        Self { table, cells, ends, parents }
    }

    pub fn has_object(&self, slot: usize) -> bool {
        self.table.states.get(slot).is_some_and(|&state| state != state::VACANT)
    }

    #[inline]
    pub fn cells(&self, slot: usize) -> &[Cell<'a>] {
        let start = slot.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.cells[start..self.ends[slot]]
    }

    pub fn column(&self, cell: &Cell<'_>) -> &'t PackedColumn<'a> {
        &self.table.columns[cell.column]
    }

    /// The cell of the object itself, if the table has kinds.
    pub fn kind(&self, slot: usize) -> Option<&Cell<'a>> {
        self.cells(slot).first().filter(|cell| self.column(cell).role == Role::Kind)
    }

    /// The name of that kind, or else nothing.
    pub fn kind_name(&self, slot: usize) -> &'a str {
        self.kind(slot).map_or("", |cell| &self.column(cell).schema.name)
    }

    pub fn value(&self, cell: &Cell<'a>) -> Option<Value<'a>> {
        Some(Value::root(self.column(cell).schema, cell.bytes?))
    }

    /// The slot of the object's parent, or zero.
    pub fn parent(&self, slot: usize) -> usize {
        self.parents.get(slot).map_or(0, |&parent| parent as usize)
    }
}
