//! A static description of what a codec writes. It is read once for each store, and by cold paths.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashSet;

use crate::model::arena::Writer;
use crate::model::graph::Pointee;
use crate::model::per_shape::PerShape;

/// Leads to a [`Shape`]. The indirection lets a recursive type describe itself.
pub type ShapeRef = fn() -> &'static Shape;

/// What files call the enum of a trait object's types.
pub(crate) const TRAIT_OBJECT: &str = "Box<dyn>";

pub(crate) type CheckTail = fn(&[u8]) -> Result<Vec<String>, String>;

/// The layout of one type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shape {
    /// The type's full name.
    pub name: fn() -> &'static str,
    /// For a derived type, its name in the source and then its former names.
    pub declared: &'static [&'static str],
    /// What its `#[checkpoint(version = ..)]` says, or zero.
    pub version: u32,
    /// The size of its record.
    pub size: usize,
    /// What the record and the tail hold.
    pub form: Form,
    /// What the type asks of change tracking, its fields aside.
    pub care: Care,
    /// Whether a record from outside holds a value of this type, where `form` allows more.
    pub accepts: Option<fn(&[u8]) -> bool>,
    /// Says why a load cannot take a text or a serde value, or else lists the fields in it that would be dropped.
    #[cfg_attr(not(feature = "file"), expect(dead_code))]
    pub(crate) check_tail: Option<CheckTail>,
    /// Whether a clone of the value is as good as a save and a restore, if that is so of its parts.
    pub(crate) is_clone_exact: bool,
    /// Whether its one part is the state of a `With` or a `Convert`.
    pub(crate) is_converted: bool,
}

/// What a record and its tail hold. Numbers are little-endian.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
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
    /// The id of a shared pointer's target, in eight bytes. A `Weak` does not know the target's type.
    #[doc(hidden)]
    Pointer(Option<Pointee>),
    /// The memory of a foreign `Pod` value.
    Pod,
    /// No bytes: the value is kept beside the arena.
    Kept(&'static [ShapeRef]),
    /// A `u32` length, and that much UTF-8 in the tail.
    Text,
    /// A `u32` length, and that many bytes in the tail, which only the function can validate.
    Opaque(fn(&[u8]) -> bool),
    /// A `u32` length, and that many bytes of a serde value in the tail. The function makes them from
    /// postcard's, which an earlier file has as an `Opaque`.
    #[doc(hidden)]
    Document(fn(&[u8]) -> Option<Vec<u8>>),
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
    /// No bytes: a pool, a registry or another [`Collection`](crate::engine::Collection).
    Collection,
}

/// A struct, or one variant of an enum.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Variant {
    /// Its name in the source.
    pub name: &'static str,
    /// A variant's former names.
    pub aliases: &'static [&'static str],
    /// The saved fields, in record order.
    pub fields: &'static [Field],
    /// The names of the fields that are neither saved nor reset.
    pub untagged: &'static [&'static str],
    /// Those of them that could hold state which the game forgot to tag.
    pub suspects: &'static [&'static str],
    /// The names of the fields that are reset.
    pub reset: &'static [&'static str],
}

/// One saved field. Its offset is the sum of the sizes before it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field {
    /// Its name in the source, or its position.
    pub name: &'static str,
    /// Its former names.
    pub aliases: &'static [&'static str],
    /// Its type.
    pub shape: ShapeRef,
    /// Writes its declared default.
    pub default: Option<fn(&mut Writer)>,
    /// Whether a file in which it has another value is of another level.
    pub is_level_id: bool,
}

/// The reasons why knowing which objects were written to is not enough.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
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
    ///
    /// # Panics
    ///
    /// If the record of that `form` cannot have that `size`. In a `const` block, that is a compile error.
    pub const fn of<T: ?Sized>(size: usize, form: Form) -> Self {
        let fits = match form {
            Form::Kept(_) | Form::Boxed(_) | Form::Collection => size == 0,
            Form::Bool => size == 1,
            Form::Char | Form::Text | Form::Opaque(_) | Form::Document(_) => size == 4,
            Form::List(_) | Form::Map { .. } => size == 4,
            Form::Id(_) | Form::Pointer(_) => size == 8,
            Form::Unsigned | Form::Signed => matches!(size, 1 | 2 | 4 | 8 | 16),
            Form::Float => matches!(size, 4 | 8),
            _ => true,
        };
        assert!(fits, "the record of this `Form` has another size");
        Self {
            name: core::any::type_name::<T>,
            declared: &[],
            version: 0,
            size,
            form,
            care: Care::NONE,
            accepts: None,
            check_tail: None,
            is_clone_exact: false,
            is_converted: false,
        }
    }

    /// The same shape, for a type that a file knows by the first of `names`, or knew by another.
    #[must_use]
    pub const fn declared_as(self, names: &'static [&'static str]) -> Self {
        Self { declared: names, ..self }
    }

    /// The same shape, with a [`version`](Self::version).
    #[must_use]
    pub const fn of_version(self, version: u32) -> Self {
        Self { version, ..self }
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

    pub(crate) const fn converted(self) -> Self {
        Self { is_converted: true, ..self }
    }

    pub(crate) const fn checking_tail(self, check: CheckTail) -> Self {
        Self { check_tail: Some(check), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub const fn clone_exact(self, is_clone_exact: bool) -> Self {
        Self { is_clone_exact, ..self }
    }

    /// Whether a clone of a value of this type is as good as a save and a restore.
    pub(crate) fn is_saved_by_clone(&'static self) -> bool {
        static ANSWERS: PerShape<bool> = PerShape::new();
        *ANSWERS.get(self, || {
            let mut is_exact = true;
            self.for_each_type(|shape| is_exact &= shape.is_clone_exact);
            is_exact
        })
    }

    /// What this type and everything in it ask of change tracking.
    pub fn total_care(&'static self) -> Care {
        let mut care = Care::NONE;
        self.for_each_type(|shape| care = care.and(shape.care));
        care
    }

    /// Whether a value can be built from what is saved of it alone.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, engine::Codec};
    ///
    /// #[derive(Checkpoint)]
    /// struct Orc { #[checkpoint] hp: u8, skin: String }
    ///
    /// assert!(!<Orc as Checkpoint>::Codec::shape().is_whole());
    /// ```
    pub fn is_whole(&self) -> bool {
        match self.form {
            Form::Struct(body) => {
                body.untagged.is_empty()
                    && body.fields.iter().all(|field| (field.shape)().is_whole())
            }
            Form::Array(element, _) => element().is_whole(),
            // Of the wrappers, only a setter must be visited.
            Form::Inline(inner) | Form::Boxed(inner) => !self.care.visit && inner().is_whole(),
            Form::Collection => false,
            // Lists, maps and enums hold only whole types.
            _ => true,
        }
    }

    /// Whether it writes a tail that its form does not describe.
    pub(crate) fn has_hidden_tail(&self) -> bool {
        matches!(self.form, Form::Kept(inner) if !inner.is_empty() || self.care.check)
    }

    /// Whether this type, or any in it, has a `wanted` form.
    pub(crate) fn has_form(&'static self, wanted: impl Fn(Form) -> bool) -> bool {
        let mut found = false;
        self.for_each_type(|shape| found |= wanted(shape.form));
        found
    }

    /// Visits this type and every type in it, at any depth.
    pub(crate) fn for_each_type(&'static self, mut visit: impl FnMut(&'static Self)) {
        let mut seen = HashSet::new();
        let mut pending = vec![self];
        while let Some(shape) = pending.pop() {
            if seen.insert(core::ptr::from_ref(shape)) {
                visit(shape);
                shape.for_each_part(|part| pending.push(part()));
            }
        }
    }

    pub(crate) fn for_each_part(&self, mut visit: impl FnMut(ShapeRef)) {
        match self.form {
            Form::Struct(_) | Form::Enum(_) => {
                self.variants()
                    .iter()
                    .flat_map(|body| body.fields)
                    .for_each(|field| visit(field.shape));
            }
            Form::Pointer(Some(pointee)) => visit(pointee.shape),
            Form::Kept(parts) => parts.iter().copied().for_each(visit),
            Form::Map { key, value, .. } => {
                visit(key);
                visit(value);
            }
            Form::Array(part, _) | Form::List(part) | Form::Inline(part) | Form::Boxed(part) => {
                visit(part)
            }
            _ => {}
        }
    }

    /// The variants of an enum, or a struct as its only one. Any other type has none.
    pub(crate) fn variants(&self) -> &'static [Variant] {
        match self.form {
            Form::Struct(body) => core::slice::from_ref(body),
            Form::Enum(variants) => variants,
            _ => &[],
        }
    }

    /// Whether the two are of one type. The compiler may make several copies of a shape, so it goes by the name.
    pub(crate) fn is_same_type(&self, other: &Self) -> bool {
        (self.name)() == (other.name)()
    }
}

impl Variant {
    /// A struct or variant all of whose fields are saved.
    pub const fn new(name: &'static str, fields: &'static [Field]) -> Self {
        Self { name, aliases: &[], fields, untagged: &[], suspects: &[], reset: &[] }
    }

    /// The same, with these [`aliases`](Self::aliases) and [`untagged`](Self::untagged) fields.
    #[must_use]
    pub const fn with(
        self,
        aliases: &'static [&'static str],
        untagged: &'static [&'static str],
    ) -> Self {
        Self { aliases, untagged, suspects: untagged, ..self }
    }

    /// The same, with these [`suspects`](Self::suspects) and [`reset`](Self::reset) fields.
    #[must_use]
    pub const fn suspecting(
        self,
        suspects: &'static [&'static str],
        reset: &'static [&'static str],
    ) -> Self {
        Self { suspects, reset, ..self }
    }
}

impl Field {
    /// A field with no former name and no default.
    pub const fn new(name: &'static str, shape: ShapeRef) -> Self {
        Self { name, aliases: &[], shape, default: None, is_level_id: false }
    }

    /// The same, with these [`aliases`](Self::aliases) and this [`default`](Self::default).
    #[must_use]
    pub const fn with(
        self,
        aliases: &'static [&'static str],
        default: Option<fn(&mut Writer)>,
    ) -> Self {
        Self { aliases, default, ..self }
    }

    /// The same, as a [level's id](Self::is_level_id).
    #[must_use]
    pub const fn as_level_id(self) -> Self {
        Self { is_level_id: true, ..self }
    }
}
