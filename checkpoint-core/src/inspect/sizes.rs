//! Where a state's bytes go.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::cmp::Reverse;
use core::fmt;

use crate::model::arena::Reader;
use crate::tables::body::{Body, Table, state};
use crate::tables::cursor::Value;
use crate::tables::schema::Form;

/// The bytes of one full copy of a state, by type and field, largest first. It prints as a table.
///
/// ```
/// use checkpoint_core::inspect::Dump;
/// use checkpoint_core::{Checkpoint, Pool};
///
/// #[derive(Checkpoint)]
/// #[checkpoint(all)]
/// struct Enemy { hp: u8, route: Vec<[f32; 2]> }
///
/// let enemies: Pool<_> = (0..10).map(|hp| Enemy { hp, route: vec![[0.0; 2]; 12] }).collect();
/// let sizes = Dump::of(&enemies)?.sizes();
/// let largest = &sizes.types[0];
/// assert_eq!((&*largest.name, largest.count, largest.bytes), ("Enemy", 10, 1010));
/// assert_eq!((&*largest.fields[0].name, largest.fields[0].bytes), ("route", 1000));
/// # Ok::<(), checkpoint_core::inspect::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sizes {
    /// All the bytes, each counted once.
    pub total: usize,
    /// The root, each type of object, each derived type within those, and what each pool and
    /// registry keeps for itself. A type's bytes include those of the types inside it.
    pub types: Vec<TypeSize>,
}

/// All the values of one type. See [`Sizes`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeSize {
    /// The type's name, without its module.
    pub name: String,
    /// How many values there are.
    pub count: usize,
    /// Their bytes.
    pub bytes: usize,
    /// The same bytes by field, bar an enum's tag and padding.
    pub fields: Vec<FieldSize>,
}

/// One field in all the values of a type. See [`Sizes`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldSize {
    /// The field's name, after its variant's in an enum.
    pub name: String,
    /// Its bytes.
    pub bytes: usize,
}

#[derive(Default)]
struct Tally<'a> {
    count: usize,
    bytes: usize,
    /// By variant and field.
    fields: BTreeMap<(&'a str, &'a str), usize>,
    /// How many values of the type are being counted: those within them add no bytes.
    open: usize,
}

#[derive(Default)]
struct Tallies<'a>(BTreeMap<&'a str, Tally<'a>>);

impl<'a> Tallies<'a> {
    fn add(&mut self, name: &'a str, value: Value<'a>) {
        if !name.is_empty() {
            let tally = self.0.entry(name).or_default();
            if tally.open == 0 {
                tally.bytes += value.size();
                let variant = value.variant().map_or("", |variant| &variant.name);
                for (field, part) in value.fields() {
                    *tally.fields.entry((variant, field)).or_default() += part.size();
                }
            }
            tally.count += 1;
            tally.open += 1;
        }
        for part in value.parts() {
            let derived = matches!(part.ty.form, Form::Struct(_) | Form::Enum(_));
            self.add(if derived { &part.ty.name } else { "" }, part);
        }
        if let Some(tally) = self.0.get_mut(name) {
            tally.open -= 1;
        }
    }
}

impl Sizes {
    pub(super) fn of(body: &Body<'_>) -> Self {
        let mut tallies = Tallies::default();
        let mut total = body.root.len();
        let mut types = Vec::new();
        tallies.add(&body.schema.name, body.root());
        for table in &body.tables {
            for column in table.columns.iter().filter(|column| !column.is_transform) {
                let values = &mut Reader::new(column.values);
                for _ in
                    table.rows(column).filter(|&(_, slot)| table.states[slot] == state::TRACKED)
                {
                    tallies.add(
                        &column.schema.name,
                        Value::read(column.schema, column.schema.root, values),
                    );
                }
                total += column.values.len();
            }
            let own = overhead(table);
            total += own.bytes;
            types.push(own);
        }
        types.extend(tallies.0.into_iter().map(|(name, Tally { count, bytes, fields, .. })| {
            let fields = fields.into_iter().map(|((variant, field), bytes)| FieldSize {
                name: crate::tables::text::field_path(variant, field),
                bytes,
            });
            TypeSize { name: name.into(), count, bytes, fields: fields.collect() }
        }));
        types.iter_mut().for_each(|ty| ty.fields.sort_by_key(|field| Reverse(field.bytes)));
        types.sort_by_key(|ty| Reverse(ty.bytes));
        Self { total, types }
    }
}

/// What a pool or registry keeps about its objects.
fn overhead(table: &Table<'_>) -> TypeSize {
    let field = |name: &str, bytes| FieldSize { name: name.into(), bytes };
    let mut fields = vec![field("ids", size_of_val(table.generations) + table.states.len())];
    if !table.is_pool() {
        let lists = table.columns.iter().map(|column| column.slots.map_or(0, size_of_val));
        fields.push(field("links", table.hierarchy.map_or(0, size_of_val) + lists.sum::<usize>()));
    }
    let transforms = table.columns.iter().find(|column| column.is_transform);
    fields.extend(transforms.map(|column| field("transforms", column.values.len())));
    let kind = match transforms {
        Some(_) => "registry",
        None if table.is_pool() => "pool",
        None => "collection",
    };
    let name = format!("{} ({kind})", table.path).trim_start().into();
    let bytes = fields.iter().map(|field| field.bytes).sum();
    TypeSize { name, count: table.order().count(), bytes, fields }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>12} {:>9}", "bytes", "values")?;
        for TypeSize { name, count, bytes, fields } in &self.types {
            writeln!(f, "{bytes:>12} {count:>9}  {name}")?;
            for FieldSize { name, bytes } in fields {
                writeln!(f, "{bytes:>12} {:>9}    .{name}", "")?;
            }
        }
        writeln!(f, "{:>12} {:>9}  in all", self.total, "")
    }
}
