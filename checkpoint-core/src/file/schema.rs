//! Schemas as bytes, and what a load needs to know about each of the game's types.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use super::validate::{Fuel, Validator};
use super::{Error, MAX_BYTES};
use crate::model::per_shape::PerShape;
use crate::model::shape::{self as native, Shape};
use crate::tables::body::state;
use crate::tables::schema::{Field, Form, Schema, Type, Variant, portable_name};
use crate::tables::wire::{Input, Put};

/// Whether a name from a file is fit to print, once for each value that has it.
pub fn is_name(text: &str) -> bool {
    text.len() <= 4096 && !text.contains(char::is_control)
}

/// One of the game's types.
pub struct GameType {
    pub shape: &'static Shape,
    pub schema: &'static Arc<Schema>,
    pub encoded: Vec<u8>,
    pub validator: Validator,
    /// Whether a value can be built from its bytes.
    pub whole: bool,
    /// Whether a save of it must be validated, because a load might refuse it.
    pub needs_proof: bool,
    /// The highest that any type in it declares.
    pub version: u32,
    pub has_level_id: bool,
    /// Whether it has a serde value or an asset's key, which only the game's code can judge.
    pub has_checked_tails: bool,
    /// Whether a field in it is restored by a `With` or through a shared pointer, and so has to see the file first.
    pub has_setters: bool,
    /// Whether a setter, a hook or a `reset` runs when it is restored.
    pub runs_game_code: bool,
}

impl GameType {
    pub fn of(shape: &'static Shape) -> &'static Self {
        static GAME_TYPES: PerShape<GameType> = PerShape::new();
        GAME_TYPES.get(shape, || {
            let (schema, refusal) = Schema::or_empty(shape);
            let encoded = encode(schema);
            let validator = Validator::new(schema);
            let whole = refusal.is_none() && shape.is_whole();
            let needs_proof = validator.can_refuse_own(schema);
            let runs_game_code = shape.total_care().visit;
            let mut version = 0;
            let mut has_setters = false;
            shape.for_each_type(|shape| {
                version = version.max(shape.version);
                let is_wrapper =
                    matches!(shape.form, native::Form::Inline(_) | native::Form::Boxed(_));
                has_setters |= is_wrapper && shape.care.visit;
                has_setters |= matches!(shape.form, native::Form::Pointer(_));
            });
            let mut fields =
                schema.types.iter().flat_map(Type::declared_variants).flat_map(|body| body.fields);
            let has_level_id = fields.any(|field| field.is_level_id);
            Self {
                shape,
                schema,
                encoded,
                validator,
                whole,
                needs_proof,
                version,
                has_level_id,
                has_checked_tails: schema
                    .types
                    .iter()
                    .any(|ty| ty.shape.is_some_and(|shape| shape.check_tail.is_some())),
                has_setters,
                runs_game_code,
            }
        })
    }

    /// Checks that `bytes`, which have been counted against the limits already, are `count` values.
    pub fn validate(&self, count: usize, bytes: &[u8]) -> Result<(), Error> {
        self.validator.run(self.schema, count, bytes, &mut Fuel::unlimited())
    }

    /// Whether a file has all that it takes to build an object that was saved in this state.
    pub fn can_build(&self, saved: u8) -> bool {
        let root = self.schema.root();
        self.whole && (saved == state::TRACKED || (root.fixed && root.size == 0))
    }

    /// Whether a registry's objects that were saved under `name` are of this type.
    pub fn is_called(&self, name: &str) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let own = self.schema.name.as_str();
        // Format 1 has names as the compiler spelled them.
        let name = &*portable_name(name);
        // The type and each of its arguments can have been renamed.
        let same_word = |(now, then): (&str, &str)| {
            let shapes = self.schema.types.iter().filter_map(|ty| ty.shape);
            let mut names = shapes.chain([self.shape]).map(|shape| shape.declared);
            now == then
                || names.any(|declared| declared.first() == Some(&now) && declared.contains(&then))
        };
        let [now, then] = [own, name].map(|name| name.split(|c| !is_word(c)));
        let [marks, saved_marks] = [own, name].map(|name| name.chars().filter(|&c| !is_word(c)));
        (marks.eq(saved_marks) && now.zip(then).all(same_word))
            || self.shape.declared.iter().skip(1).any(|alias| portable_name(alias) == name)
    }
}

/// The same bytes in every build, although the compiler may make any number of copies of a shape.
fn encode(schema: &Schema) -> Vec<u8> {
    let classes = classes(schema);
    let mut order = Vec::new();
    let mut places = vec![None; schema.types.len()];
    let mut list = |ty, order: &mut Vec<usize>| place(schema, ty, &classes, &mut places, order);
    list(schema.root, &mut order);
    let mut next = 0;
    while let Some(&ty) = order.get(next) {
        schema[ty].form.items().for_each(|item| list(item, &mut order));
        next += 1;
    }
    let index = |ty: usize| places[classes[ty]].expect("every part is listed");
    let mut out = Vec::new();
    out.put_block(schema.name.as_bytes());
    out.put_u32(index(schema.root) as u32);
    for ty in order {
        write_type(&schema[ty], index, &mut out);
    }
    out
}

/// A number for each type, which it shares with those that no file could tell from it.
fn classes(schema: &Schema) -> Vec<usize> {
    let mut classes = vec![0; schema.types.len()];
    loop {
        let mut seen = BTreeMap::new();
        let finer = Vec::from_iter(schema.types.iter().map(|ty| {
            let mut entry = Vec::new();
            let next = seen.len();
            write_type(ty, |part| classes[part], &mut entry);
            *seen.entry(entry).or_insert(next)
        }));
        if finer == classes {
            return classes;
        }
        classes = finer;
    }
}

/// Lists a type of each class once, after the types in its record.
fn place(
    schema: &Schema,
    ty: usize,
    classes: &[usize],
    places: &mut [Option<usize>],
    order: &mut Vec<usize>,
) {
    if places[classes[ty]].is_none() {
        schema[ty].form.inline_parts().for_each(|part| place(schema, part, classes, places, order));
        places[classes[ty]] = Some(order.len());
        order.push(ty);
    }
}

fn write_type(
    Type { name, size, form, .. }: &Type,
    index: impl Fn(usize) -> usize,
    out: &mut Vec<u8>,
) {
    out.put_block(name.as_bytes());
    let (code, numbers) = match *form {
        Form::Bool => (0, &[][..]),
        Form::Char => (1, &[][..]),
        Form::Unsigned => (2, &[*size][..]),
        Form::Signed => (3, &[*size][..]),
        Form::Float => (4, &[*size][..]),
        Form::Id => (5, &[][..]),
        Form::Pod => (6, &[*size][..]),
        Form::Text => (7, &[][..]),
        Form::Opaque => (8, &[][..]),
        Form::Struct(_) => (9, &[][..]),
        Form::Enum(ref variants) => (10, &[variants.len()][..]),
        Form::Array(element, len) => (11, &[index(element), len][..]),
        Form::List(item) => (12, &[index(item)][..]),
        Form::Map { key, value, ordered } => (13, &[index(key), index(value), ordered.into()][..]),
        Form::Boxed(inner) => (14, &[index(inner)][..]),
        Form::Collection => (15, &[][..]),
        Form::Document => (16, &[][..]),
    };
    out.put(&[code]);
    numbers.iter().for_each(|&number| out.put_u32(number as u32));
    for Variant { name, fields } in form.variants() {
        out.put_block(name.as_bytes());
        out.put_u32(fields.len() as u32);
        for Field { name, ty, .. } in fields {
            out.put_block(name.as_bytes());
            out.put_u32(index(*ty) as u32);
        }
    }
}

pub fn decode(bytes: &[u8]) -> Result<Schema, Error> {
    read_schema(Input(bytes)).ok_or(Error::Corrupt("a schema makes no sense"))
}

fn read_schema(mut input: Input<'_>) -> Option<Schema> {
    let mut schema =
        Schema { name: name(&mut input)?, root: number(&mut input)?, ..Schema::default() };
    while !input.0.is_empty() {
        let name = name(&mut input)?;
        let (size, form) = read_form(&mut input, &schema)?;
        schema.push(name, size, form, None);
    }
    let exists = |ty| ty < schema.types.len();
    (exists(schema.root) && schema.types.iter().all(|ty| ty.form.items().all(exists)))
        .then_some(schema)
}

/// Reads a form whose inline parts are already in `schema`, and works out its size.
fn read_form(input: &mut Input<'_>, schema: &Schema) -> Option<(usize, Form)> {
    let [code] = input.array()?;
    let size = match code {
        2 | 3 => number(input).filter(|size| [1, 2, 4, 8, 16].contains(size))?,
        4 => number(input).filter(|size| [4, 8].contains(size))?,
        6 => number(input)?,
        _ => 0,
    };
    let form = match code {
        0 => Form::Bool,
        1 => Form::Char,
        2 => Form::Unsigned,
        3 => Form::Signed,
        4 => Form::Float,
        5 => Form::Id,
        6 => Form::Pod,
        7 => Form::Text,
        8 => Form::Opaque,
        9 => Form::Struct(variant(input)?),
        10 => Form::Enum((0..number(input)?).map(|_| variant(input)).collect::<Option<_>>()?),
        11 => Form::Array(number(input)?, number(input)?),
        12 => Form::List(number(input)?),
        13 => {
            Form::Map { key: number(input)?, value: number(input)?, ordered: number(input)? != 0 }
        }
        14 => Form::Boxed(number(input)?),
        15 => Form::Collection,
        16 => Form::Document,
        _ => return None,
    };
    Some((record_size(schema, &form, size)?, form))
}

/// The size of a record, if its parts are in `schema` and it fits in a save. Numbers and `Pod` types
/// have the size that is `stated`.
pub fn record_size(schema: &Schema, form: &Form, stated: usize) -> Option<usize> {
    let size_of = |ty: usize| Some(schema.types.get(ty)?.size);
    let sum = |body: &Variant| {
        body.fields.iter().try_fold(0usize, |sum, field| sum.checked_add(size_of(field.ty)?))
    };
    let size = match *form {
        Form::Unsigned | Form::Signed | Form::Float | Form::Pod => stated,
        Form::Boxed(_) | Form::Collection => 0,
        Form::Bool => 1,
        Form::Char
        | Form::Text
        | Form::Opaque
        | Form::Document
        | Form::List(_)
        | Form::Map { .. } => 4,
        Form::Id => 8,
        Form::Struct(_) | Form::Enum(_) => {
            let largest =
                form.variants().iter().try_fold(0, |max, body| Some(sum(body)?.max(max)))?;
            largest.checked_add(form.tag_size())?
        }
        Form::Array(element, len) => size_of(element)?.checked_mul(len)?,
    };
    (size <= MAX_BYTES).then_some(size)
}

fn variant(input: &mut Input<'_>) -> Option<Variant> {
    let title = name(input)?;
    let count = number(input)?;
    let fields = (0..count).map(|_| Some(Field { name: name(input)?, ty: number(input)?, at: 0 }));
    Some(Variant { name: title, fields: fields.collect::<Option<_>>()? })
}

fn name(input: &mut Input<'_>) -> Option<String> {
    input.text().filter(|name| is_name(name)).map(String::from)
}

fn number(input: &mut Input<'_>) -> Option<usize> {
    input.u32().map(|number| number as usize)
}
