//! A static description of what a codec writes. It is read once for each store, and by cold paths.

use alloc::vec;
use hashbrown::HashSet;

use crate::arena::Writer;

/// Leads to a [`Shape`]. The indirection lets a recursive type describe itself.
pub type ShapeRef = fn() -> &'static Shape;

/// The layout of one type.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The type's full name.
    pub name: fn() -> &'static str,
    /// For a derived type, its name in the source and then its former names.
    pub declared: &'static [&'static str],
    /// The size of its record.
    pub size: usize,
    /// What the record and the tail hold.
    pub form: Form,
    /// What the type asks of change tracking, its fields aside.
    pub care: Care,
    /// Whether a record from outside holds a value of this type, where `form` allows more.
    pub accepts: Option<fn(&[u8]) -> bool>,
}

/// What a record and its tail hold. Numbers are little-endian.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// One byte, 0 or 1.
    Bool,
    /// A Unicode scalar value, as a `u32`.
    Char,
    /// An unsigned integer as wide as the record.
    Unsigned,
    /// A signed integer as wide as the record.
    Signed,
    /// A float as wide as the record.
    Float,
    /// A slot and a nonzero generation, each a `u32`. Names the type of object, unless an `AnyId`.
    Id(Option<fn() -> &'static str>),
    /// The memory of a foreign `Pod` value.
    Pod,
    /// No bytes: the value is kept beside the arena.
    Kept(&'static [ShapeRef]),
    /// A `u32` length, and that much UTF-8 in the tail.
    Text,
    /// A `u32` length, and that many bytes in the tail, which only the function can validate.
    Opaque(fn(&[u8]) -> bool),
    /// The fields one after another.
    Struct(&'static Variant),
    /// A tag (see [`tag_size`]), then that variant's fields, then zeros.
    Enum(&'static [Variant]),
    /// That many records, then their tails.
    Array(ShapeRef, usize),
    /// A `u32` count, and that many values in the tail.
    List(ShapeRef),
    /// A `u32` count, and that many keys in the tail, each followed by its value.
    Map {
        /// The keys' type.
        key: ShapeRef,
        /// The values' type: `()` for a set.
        value: ShapeRef,
        /// Whether the order of the entries is part of the map's value.
        ordered: bool,
    },
    /// Exactly what another type writes.
    Inline(ShapeRef),
    /// An empty record, and another type's value in the tail.
    Boxed(ShapeRef),
    /// No bytes: a pool, with its objects' type, or a registry.
    Collection(Option<ShapeRef>),
}

/// A struct, or one variant of an enum.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// Its name in the source.
    pub name: &'static str,
    /// A variant's former names.
    pub aliases: &'static [&'static str],
    /// The saved fields, in record order.
    pub fields: &'static [Field],
    /// The names of the fields that are neither saved nor reset.
    pub untagged: &'static [&'static str],
}

/// One saved field. Its offset is the sum of the sizes before it.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its name in the source, or its position.
    pub name: &'static str,
    /// Its former names.
    pub aliases: &'static [&'static str],
    /// Its type.
    pub shape: ShapeRef,
    /// Writes its declared default.
    pub default: Option<fn(&mut Writer)>,
}

/// The reasons why knowing which objects were written to is not enough.
#[derive(Clone, Copy, Debug, Default)]
pub struct Care {
    /// The value can change behind a shared reference.
    pub unseen: bool,
    /// Every restore must reach the value, changed or not.
    pub visit: bool,
    /// Part of the value has no bytes, so equal bytes do not prove equal values.
    pub kept: bool,
    /// A restore can be refused, so the value must be checked first.
    pub check: bool,
    /// The value has a hash map, so different bytes do not prove different values.
    pub unordered: bool,
}

impl Care {
    /// Plain data.
    pub const NONE: Self =
        Self { unseen: false, visit: false, kept: false, check: false, unordered: false };
    /// Only [`unseen`](Self::unseen).
    pub const UNSEEN: Self = Self { unseen: true, ..Self::NONE };
    /// Only [`visit`](Self::visit).
    pub const VISIT: Self = Self { visit: true, ..Self::NONE };
    /// Only [`kept`](Self::kept).
    pub const KEPT: Self = Self { kept: true, ..Self::NONE };

    /// The reasons of both.
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self {
            unseen: self.unseen | other.unseen,
            visit: self.visit | other.visit,
            kept: self.kept | other.kept,
            check: self.check | other.check,
            unordered: self.unordered | other.unordered,
        }
    }

    /// A change inside a kept value that needs no `&mut` can be neither seen nor ruled out.
    pub(crate) const fn incomparable(self) -> bool {
        self.kept && self.unseen
    }
}

/// The width of the tag of an enum with that many variants.
pub const fn tag_size(variants: usize) -> usize {
    match variants {
        0..=0x100 => 1,
        0x101..=0x1_0000 => 2,
        _ => 4,
    }
}

impl Shape {
    /// The shape of a `T` that needs no special care.
    pub const fn of<T: ?Sized>(size: usize, form: Form) -> Self {
        Self {
            name: core::any::type_name::<T>,
            declared: &[],
            size,
            form,
            care: Care::NONE,
            accepts: None,
        }
    }

    /// The same shape, with `care`.
    #[must_use]
    pub const fn needing(self, care: Care) -> Self {
        Self { care, ..self }
    }

    /// The same shape, limited to the records that `accepts` approves.
    #[must_use]
    pub const fn accepting(self, accepts: fn(&[u8]) -> bool) -> Self {
        Self { accepts: Some(accepts), ..self }
    }

    /// What this type and everything in it ask of change tracking.
    pub fn total_care(&'static self) -> Care {
        let mut care = Care::NONE;
        self.for_each_type(|shape| care = care.and(shape.care));
        care
    }

    /// Visits this type and every type in it, at any depth.
    pub(crate) fn for_each_type(&'static self, mut visit: impl FnMut(&Self)) {
        let mut seen = HashSet::new();
        let mut pending = vec![self];
        while let Some(shape) = pending.pop() {
            if seen.insert(core::ptr::from_ref(shape)) {
                visit(shape);
                shape.for_each_part(|part| pending.push(part()));
            }
        }
    }

    fn for_each_part(&self, mut visit: impl FnMut(ShapeRef)) {
        match self.form {
            Form::Struct(body) => body.fields.iter().for_each(|field| visit(field.shape)),
            Form::Enum(variants) => {
                variants.iter().flat_map(|body| body.fields).for_each(|field| visit(field.shape));
            }
            Form::Kept(parts) => parts.iter().copied().for_each(visit),
            Form::Map { key, value, .. } => [key, value].into_iter().for_each(visit),
            Form::Array(part, _)
            | Form::List(part)
            | Form::Inline(part)
            | Form::Boxed(part)
            | Form::Collection(Some(part)) => visit(part),
            _ => {}
        }
    }
}

impl Variant {
    /// A struct or variant all of whose fields are saved.
    pub const fn new(name: &'static str, fields: &'static [Field]) -> Self {
        Self { name, aliases: &[], fields, untagged: &[] }
    }
}

impl Field {
    /// A field with no former name and no default.
    pub const fn new(name: &'static str, shape: ShapeRef) -> Self {
        Self { name, aliases: &[], shape, default: None }
    }
}
