//! An owned description of saved bytes, made from a type's [`Shape`] or read from a file.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Index;

use crate::model::codec::Codec;
use crate::model::per_shape::{PerShape, address};
use crate::model::shape::{self as native, Shape, tag_size};
use crate::{Checkpoint, RestoreError, Transform};

/// A type and all the types in it. Each comes after those that are part of its record.
#[derive(Debug, Default)]
pub struct Schema {
    /// The root type's name, without module paths.
    pub name: String,
    pub types: Vec<Type>,
    pub root: usize,
    /// Whether there is a map whose order is its own.
    pub unordered: bool,
    /// `None` if it was read from a file.
    pub shape: Option<&'static Shape>,
}

#[derive(Debug)]
pub struct Type {
    /// Empty unless it is derived, or its bytes mean nothing without the name.
    pub name: String,
    pub size: usize,
    pub form: Form,
    /// Whether the tail is always empty.
    pub fixed: bool,
    /// Whether it is one of the game's, and can have an id in it that is a shared pointer.
    pub has_pointers: bool,
    /// `None` if it was read from a file.
    pub shape: Option<&'static Shape>,
}

/// See [`native::Form`]. Other types are indices into [`Schema::types`].
#[derive(Debug)]
pub enum Form {
    Bool,
    Char,
    Unsigned,
    Signed,
    Float,
    Id,
    Pod,
    Text,
    Opaque,
    Document,
    Struct(Variant),
    Enum(Vec<Variant>),
    Array(usize, usize),
    List(usize),
    Map { key: usize, value: usize, ordered: bool },
    Boxed(usize),
    Collection,
}

#[derive(Debug)]
pub struct Variant {
    /// Empty for a struct.
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub ty: usize,
    /// Its offset in the record, which [`Schema::push`] works out.
    pub at: usize,
}

impl Index<usize> for Schema {
    type Output = Type;

    #[inline]
    fn index(&self, index: usize) -> &Type {
        &self.types[index]
    }
}

impl Form {
    /// A struct's one variant, an enum's variants, or nothing.
    pub fn variants(&self) -> &[Variant] {
        match self {
            Self::Struct(body) => core::slice::from_ref(body),
            Self::Enum(variants) => variants,
            _ => &[],
        }
    }

    /// The width of the tag ahead of a variant's fields.
    #[inline]
    pub fn tag_size(&self) -> usize {
        if let Self::Enum(variants) = self { tag_size(variants.len()) } else { 0 }
    }

    /// The types of the values that a container has in its tail.
    #[inline]
    pub fn items(&self) -> impl Iterator<Item = usize> {
        let items = match *self {
            Self::List(item) | Self::Boxed(item) => [Some(item), None],
            Self::Map { key, value, .. } => [Some(key), Some(value)],
            _ => [None; 2],
        };
        items.into_iter().flatten()
    }

    /// The types whose records make up this one's.
    pub fn inline_parts(&self) -> impl Iterator<Item = usize> {
        let element = if let Self::Array(element, _) = self { Some(*element) } else { None };
        self.variants().iter().flat_map(|body| &body.fields).map(|field| field.ty).chain(element)
    }
}

impl Type {
    /// What the source says about each of [`Form::variants`]; nothing for a file's type.
    pub fn declared_variants(&self) -> &'static [native::Variant] {
        self.shape.map_or(&[], Shape::variants)
    }

    /// Each saved field as `Type.field`, with its type. A type with no name has none.
    #[cfg(feature = "file")]
    pub fn labelled_fields(&self) -> impl Iterator<Item = (String, usize)> {
        let variants = self.form.variants().iter().filter(|_| !self.name.is_empty());
        variants.flat_map(|body| {
            body.fields.iter().map(|field| (label(&self.name, &body.name, &field.name), field.ty))
        })
    }
}

impl Schema {
    /// The schema of `shape`. Only the first call for a type allocates.
    pub fn of(shape: &'static Shape) -> Result<&'static Arc<Self>, Error> {
        let (schema, refusal) = Self::or_empty(shape);
        refusal.clone().map_or(Ok(schema), Err)
    }

    /// The schema of `shape`; or, if it has a field with no bytes, that of an empty struct of the
    /// same name and the refusal. A registry may hold such objects as long as none is tracked.
    pub fn or_empty(shape: &'static Shape) -> &'static (Arc<Self>, Option<Error>) {
        static SCHEMAS: PerShape<(Arc<Schema>, Option<Error>)> = PerShape::new();
        SCHEMAS.get(shape, || match Builder::default().build(shape) {
            Ok(schema) => (Arc::new(schema), None),
            Err(refusal) => {
                let mut empty =
                    Self { name: short_name(shape.name), shape: Some(shape), ..Self::default() };
                let body = Variant { name: String::new(), fields: Vec::new() };
                empty.push(String::new(), 0, Form::Struct(body), None);
                (Arc::new(empty), Some(refusal))
            }
        })
    }

    #[inline]
    pub fn root(&self) -> &Type {
        &self[self.root]
    }

    #[inline]
    pub fn has_pointers(&self) -> bool {
        self.root().has_pointers
    }

    /// Adds a type whose inline parts are already here, and returns its index.
    pub fn push(
        &mut self,
        name: String,
        size: usize,
        mut form: Form,
        shape: Option<&'static Shape>,
    ) -> usize {
        let tag = form.tag_size();
        let variants = match &mut form {
            Form::Struct(body) => core::slice::from_mut(body),
            Form::Enum(variants) => variants,
            _ => &mut [],
        };
        for body in variants {
            body.fields.iter_mut().fold(tag, |at, field| {
                field.at = at;
                at + self[field.ty].size
            });
        }
        let has_tail = matches!(
            form,
            Form::Text
                | Form::Opaque
                | Form::Document
                | Form::List(_)
                | Form::Map { .. }
                | Form::Boxed(_)
        );
        let fixed = !has_tail && form.inline_parts().all(|part| self[part].fixed);
        self.unordered |= matches!(form, Form::Map { ordered: false, .. } | Form::Document);
        let has_pointers = shape
            .is_some_and(|shape| shape.has_form(|form| matches!(form, native::Form::Pointer(_))));
        self.types.push(Type { name, size, form, fixed, has_pointers, shape });
        self.types.len() - 1
    }
}

pub fn transform_schema() -> &'static Schema {
    let shape = <<Transform as Checkpoint>::Codec as Codec<Transform>>::shape();
    &Schema::or_empty(shape).0
}

/// The name of a type in files, checksums and messages.
pub fn short_name(full: fn() -> &'static str) -> String {
    portable_name(full())
}

/// A name that depends neither on the type's module nor on the compiler, which is free to change how
/// it prints one. Only what the source says is kept: identifiers, constants and brackets. Paths,
/// lifetimes, suffixes of numbers and the standard library's default arguments go, and the spacing is our own.
pub fn portable_name(printed: &str) -> String {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "_:'{}".contains(letter);
    let mut name = String::new();
    let mut rest = printed.trim_start();
    while let Some(first) = rest.chars().next() {
        let path_len = rest.find(|letter| !is_in_path(letter)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(path_len.max(first.len_utf8()));
        rest = after.trim_start();

        let word = token.rsplit("::").next().unwrap_or(token);
        let is_lifetime = first == '\'' && !token.ends_with('\'');
        let is_default = ["std::", "alloc::"].iter().any(|library| token.starts_with(library))
            && ["Global", "RandomState"].contains(&word)
            && name.ends_with(", ");
        match word {
            _ if is_lifetime || is_default => {}
            "," if name.ends_with(['<', ' ']) => {}
            "," | ";" => name.extend([word, " "]),
            ">" if name.ends_with('<') => name.truncate(name.len() - 1),
            ">" | ")" if name.ends_with(", ") => {
                name.truncate(name.len() - if word == ">" { 2 } else { 1 });
                name.push_str(word);
            }
            _ if is_number(word) => name.extend(word.chars().take_while(char::is_ascii_digit)),
            _ if is_in_path(first) && name.ends_with(is_in_path) => name.extend([" ", word]),
            _ => name.push_str(word),
        }
    }
    name
}

/// Whether a field is named by its position.
pub fn is_number(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// A field's name in messages: `Type.field`, or `Type.Variant.field`. Empty if the type has no name.
pub fn label(owner: &str, variant: &str, field: &str) -> String {
    match (owner, variant) {
        ("", _) => String::new(),
        (_, "") => format!("{owner}.{field}"),
        _ => format!("{owner}.{variant}.{field}"),
    }
}

#[derive(Default)]
struct Builder {
    schema: Schema,
    known: BTreeMap<usize, usize>,
    /// Containers whose items are still to be added, and the field that each was met in.
    waiting: Vec<(usize, native::Form, String)>,
}

impl Builder {
    fn build(mut self, shape: &'static Shape) -> Result<Schema, Error> {
        let name = short_name(shape.name);
        self.schema.root = self.add(shape, &name)?;
        while let Some((index, form, field)) = self.waiting.pop() {
            self.schema.types[index].form = match form {
                native::Form::List(item) => Form::List(self.add(item(), &field)?),
                native::Form::Boxed(item) => Form::Boxed(self.add(item(), &field)?),
                native::Form::Map { key, value, ordered } => {
                    let (key, value) = (self.add(key(), &field)?, self.add(value(), &field)?);
                    Form::Map { key, value, ordered }
                }
                _ => unreachable!("only containers wait"),
            };
        }
        Ok(Schema { name, shape: Some(shape), ..self.schema })
    }

    fn add(&mut self, shape: &'static Shape, field: &str) -> Result<usize, Error> {
        if let Some(&index) = self.known.get(&address(shape)) {
            return Ok(index);
        }
        let form = match shape.form {
            native::Form::Inline(inner) => return self.add(inner(), field),
            native::Form::Kept(_) => {
                return Err(Error::NoBytes { field: field.into(), kept: short_name(shape.name) });
            }
            native::Form::Bool => Form::Bool,
            native::Form::Char => Form::Char,
            native::Form::Unsigned => Form::Unsigned,
            native::Form::Signed => Form::Signed,
            native::Form::Float => Form::Float,
            native::Form::Id(_) | native::Form::Pointer(_) => Form::Id,
            native::Form::Pod => Form::Pod,
            native::Form::Text => Form::Text,
            native::Form::Opaque(_) => Form::Opaque,
            native::Form::Document(_) => Form::Document,
            native::Form::Collection => Form::Collection,
            native::Form::Struct(body) => Form::Struct(self.variant(shape, "", body, field)?),
            native::Form::Enum(variants) => {
                let variants = variants
                    .iter()
                    .map(|variant| self.variant(shape, variant.name, variant, field));
                Form::Enum(variants.collect::<Result<_, _>>()?)
            }
            native::Form::Array(element, len) => Form::Array(self.add(element(), field)?, len),
            // Stand-ins: an item may be the very type that is being added.
            native::Form::List(_) => Form::List(0),
            native::Form::Boxed(_) => Form::Boxed(0),
            native::Form::Map { ordered, .. } => Form::Map { key: 0, value: 0, ordered },
        };
        if matches!(form, Form::List(_) | Form::Boxed(_) | Form::Map { .. }) {
            self.waiting.push((self.schema.types.len(), shape.form, field.into()));
        }
        let name = match form {
            Form::Pod | Form::Opaque | Form::Document => short_name(shape.name),
            _ => shape.declared.first().map_or_else(String::new, ToString::to_string),
        };
        let index = self.schema.push(name, shape.size, form, Some(shape));
        self.known.insert(address(shape), index);
        Ok(index)
    }

    fn variant(
        &mut self,
        owner: &Shape,
        name: &str,
        body: &native::Variant,
        outer: &str,
    ) -> Result<Variant, Error> {
        let fields = body.fields.iter().map(|field| {
            let label =
                owner.declared.first().map_or(outer.into(), |owner| label(owner, name, field.name));
            Ok(Field { name: field.name.into(), ty: self.add((field.shape)(), &label)?, at: 0 })
        });
        Ok(Variant { name: name.into(), fields: fields.collect::<Result<_, Error>>()? })
    }
}

/// A state or snapshot that cannot be checksummed or dumped.
///
/// ```
/// use checkpoint_core::{Checkpoint, Registry, inspect};
///
/// #[derive(Checkpoint)]
/// struct Dice { #[checkpoint(clone)] rng: fastrand::Rng }
///
/// let mut world = Registry::new();
/// world.spawn(Dice { rng: fastrand::Rng::with_seed(1) });
/// let error = inspect::checksum(&world).unwrap_err();
/// assert!(error.to_string().starts_with("`Dice.rng` is a `Rng` that is kept as it is"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A saved field has no bytes. [`Portable`](crate::Portable) catches most at compile time.
    #[error(
        "`{field}` is a `{kept}` that is kept as it is, so it has no bytes for a checksum, a \
         diff or a file; if it is your own type, derive `Checkpoint` on it, and else tag the field \
         `#[checkpoint(with = As<[f32; 2]>)]` (any type that it converts to and from), \
         `fields(x: f32, y: f32)`, `serde`, `asset = YourKeys` or `cosmetic`"
    )]
    NoBytes {
        /// The field, as `Type.field`.
        field: String,
        /// The type of the value in it that is kept as it is.
        kept: String,
    },
    /// The snapshot is empty, or was not taken of this state's pools.
    #[error(transparent)]
    Snapshot(#[from] RestoreError),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_lose_every_path() {
        type Nested = (Vec<Option<String>>, [BTreeMap<u8, Schema>; 2]);
        assert_eq!(
            short_name(core::any::type_name::<Nested>),
            "(Vec<Option<String>>, [BTreeMap<u8, Schema>; 2])"
        );
    }

    #[test]
    fn a_name_is_the_same_however_a_compiler_prints_it() {
        for (printed, name) in [
            ("game::Label<'_>", "Label"),
            ("game::Label<'static, u8>", "Label<u8>"),
            ("alloc::vec::Vec<u8, alloc::alloc::Global>", "Vec<u8>"),
            (
                "HashMap<u8,u8,std::hash::random::RandomState,alloc::alloc::Global>",
                "HashMap<u8, u8>",
            ),
            ("Counter < u8 , game::Global >", "Counter<u8, Global>"),
            ("[Grid<3_usize, -2i8, 'x'> ;4usize]", "[Grid<3, -2, 'x'>; 4]"),
            ("main::{{closure}}::Pair<(u8,), Box<dyn game::Foe>>", "Pair<(u8,), Box<dyn Foe>>"),
        ] {
            assert_eq!(portable_name(printed), name);
            assert_eq!(portable_name(name), name);
        }
    }
}
