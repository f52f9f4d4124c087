//! The layout of a dump, which is also the middle of a file.
//!
//! ```text
//! body       = block(root value) collection*
//! collection = block(path) block(generations) block(states) block(tree) block(column*)
//! tree       = nothing for a pool; for a registry, block(links) block(transforms)
//! column     = block(rows) block(values)
//! ```
//!
//! The root and then each column have one schema each, which is kept apart.

use alloc::vec::Vec;

use super::schema::Schema;
use super::value::Value;
use super::wire::Input;
use crate::arena::Reader;
use crate::registry::links::TOP;

/// What is in a slot.
pub mod state {
    pub const VACANT: u8 = 0;
    pub const TRACKED: u8 = 1;
    /// An object on which `set_tracked(false)` was called.
    pub const UNTRACKED: u8 = 2;
    /// An object that is exempt only because an ancestor is.
    pub const EXEMPT: u8 = 3;
}

pub type Word = [u8; 4];

#[inline]
pub fn word(bytes: Word) -> usize {
    u32::from_le_bytes(bytes) as usize
}

pub struct Body<'a> {
    pub schema: &'a Schema,
    pub root: &'a [u8],
    pub groups: Vec<Group<'a>>,
}

/// A pool or a registry.
pub struct Group<'a> {
    /// Where it is in the root, as in `levels[0].coins`.
    pub path: &'a str,
    /// One for each slot. A registry's slot 0 is the hidden parent of its roots.
    pub generations: &'a [Word],
    pub states: &'a [u8],
    pub tree: Option<Tree<'a>>,
    pub columns: Vec<Column<'a>>,
}

#[derive(Clone, Copy)]
pub struct Tree<'a> {
    /// Each object's slot and its parent's: parents first, and siblings in order.
    pub links: &'a [[Word; 2]],
    /// One for each tracked object, in slot order.
    pub transforms: &'a [u8],
}

/// The objects of one type.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub schema: &'a Schema,
    /// The slot of each row's object, or 0. Empty for a pool, whose rows are its slots.
    pub rows: &'a [Word],
    /// The record and tail of each tracked object, in row order.
    pub values: &'a [u8],
}

/// What a group holds in one slot.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub column: usize,
    pub row: usize,
    pub parent: usize,
    /// Its record and tail, and in a registry its transform. Both are empty unless it is tracked.
    pub bytes: &'a [u8],
    pub transform: &'a [u8],
}

impl<'a> Body<'a> {
    /// Finds the parts of `bytes`, without looking inside them.
    pub fn parse(bytes: &'a [u8], mut schemas: impl Iterator<Item = &'a Schema>) -> Option<Self> {
        let mut input = Input(bytes);
        let (schema, root) = (schemas.next()?, input.block()?);
        let groups = input.all(|input| Group::parse(input, &mut schemas))?;
        schemas.next().is_none().then_some(Self { schema, root, groups })
    }

    pub fn root(&self) -> Value<'a> {
        Value::root(self.schema, self.root)
    }
}

impl<'a> Group<'a> {
    fn parse(
        input: &mut Input<'a>,
        schemas: &mut impl Iterator<Item = &'a Schema>,
    ) -> Option<Self> {
        let (path, generations, states) = (input.text()?, input.items()?, input.block()?);
        let tree = match &mut Input(input.block()?) {
            Input([]) => None,
            tree => Some(Tree { links: tree.items()?, transforms: tree.block()? }),
        };
        let columns = Input(input.block()?).all(|input| {
            Some(Column { schema: schemas.next()?, rows: input.items()?, values: input.block()? })
        })?;
        Some(Self { path, generations, states, tree, columns })
    }

    /// The slots that have objects, each with its parent's: in tree order, or else in slot order.
    pub fn order(&self) -> impl Iterator<Item = (usize, usize)> {
        let links = self.tree.iter().flat_map(|tree| tree.links);
        let flat = self.states.iter().enumerate().take_while(|_| self.tree.is_none());
        let flat = flat.filter(|(_, state)| **state != state::VACANT).map(|(slot, _)| (slot, 0));
        links.map(|&[slot, parent]| (word(slot), word(parent))).chain(flat)
    }

    /// The row and slot of each object in `column`.
    pub fn rows(&self, column: &Column<'a>) -> impl Iterator<Item = (usize, usize)> {
        let rows = column.rows.iter().map(|&slot| word(slot)).enumerate();
        let flat = self.order().take_while(|_| self.tree.is_none()).map(|(slot, _)| (slot, slot));
        rows.filter(|&(_, slot)| slot != TOP as usize).chain(flat)
    }

    /// The objects, by slot.
    pub fn objects(&self) -> Vec<Option<Object<'a>>> {
        self.objects_where(|_| true)
    }

    /// The same, where the columns have values only for the slots that are `present`.
    pub fn objects_where(&self, present: impl Fn(usize) -> bool) -> Vec<Option<Object<'a>>> {
        let mut objects = alloc::vec![None; self.states.len()];
        for (index, column) in self.columns.iter().enumerate() {
            let mut values = Reader::new(column.values);
            for (row, slot) in self.rows(column) {
                let start = values.rest();
                if self.states[slot] == state::TRACKED && present(slot) {
                    Value::read(column.schema, column.schema.root, &mut values);
                }
                let bytes = &start[..start.len() - values.rest().len()];
                objects[slot] =
                    Some(Object { column: index, row, parent: 0, bytes, transform: &[] });
            }
        }
        if let Some(tree) = self.tree {
            let mut transforms = Reader::new(tree.transforms);
            for (object, &state) in objects.iter_mut().zip(self.states) {
                if let Some(object) = object.as_mut().filter(|_| state == state::TRACKED) {
                    object.transform = transforms.take(TRANSFORM);
                }
            }
            for (slot, parent) in self.order() {
                objects[slot].iter_mut().for_each(|object| object.parent = parent);
            }
        }
        objects
    }

    /// The fields of the object in `slot`, unless it is exempt.
    pub fn value(&self, slot: usize, object: &Object<'a>) -> Option<Value<'a>> {
        let schema = self.columns[object.column].schema;
        (self.states[slot] == state::TRACKED).then(|| Value::root(schema, object.bytes))
    }
}

/// The size of a transform.
pub const TRANSFORM: usize = crate::view::Records::<crate::Transform>::SIZE;

/// For how long each of `bytes`, which are not empty, goes on repeating its first byte.
#[inline]
pub fn run_len<const N: usize>(bytes: [&[u8]; N]) -> usize {
    let (firsts, mut len) = (bytes.map(|it| it[0]), 0);
    let all = |same: &dyn Fn(&[u8], u8) -> bool| {
        bytes.iter().zip(firsts).all(|(it, first)| same(it, first))
    };
    while all(&|it, first| it[len..].first_chunk() == Some(&[first; 16])) {
        len += 16;
    }
    while all(&|it, first| it.get(len) == Some(&first)) {
        len += 1;
    }
    len
}
