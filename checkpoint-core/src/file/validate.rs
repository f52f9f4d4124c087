//! Proving that bytes from outside hold values of a schema's types.
//!
//! Each type is first compiled to the few checks that its record needs, at constant offsets. Numbers
//! need none. A run of fixed-size records is then taken one check at a time, with no branch on the data.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::error::{Outcome, ensure};
use super::{Error, MAX_DEPTH};
use crate::model::codec::read_len;
use crate::model::document;
use crate::model::shape::{self as native, Shape};
use crate::tables::cursor::unsigned;
use crate::tables::schema::{Field, Form, Schema, Type, Variant, label, short_name};
use crate::tables::wire::Input;

/// The most values that a file may hold for each of its bytes, past a fixed allowance.
pub const VALUES_PER_BYTE: u64 = 32;
/// A part with at most this many checks has them copied into its holder's.
const INLINED: usize = 8;

#[derive(Clone, Copy)]
pub enum Test {
    /// A `bool`, or a tag of one byte, is at most this.
    AtMost(u8),
    /// An id's generation is not zero.
    Nonzero,
}

#[derive(Clone)]
pub enum Rule {
    Always(Test),
    /// The test applies this many bytes after a tag of one byte, if that has this value.
    When(u8, usize, Test),
    Char,
    Text,
    /// The limits of one of the game's types, such as a `NonZero` or an `ArrayVec`.
    Accepts(&'static Shape),
    /// The tag of this enum, and then that variant's checks.
    Switch(usize),
    /// This many records of this type.
    Repeat(usize, usize),
    /// The tail of this type.
    Tail(usize),
}

#[derive(Clone)]
pub struct Check {
    pub at: usize,
    pub rule: Rule,
    pub field: String,
}

#[derive(Default)]
pub struct Program {
    pub checks: Vec<Check>,
    /// For [`Rule::Switch`].
    pub variants: Vec<Vec<Check>>,
    /// The most values in one record, and how deep they nest.
    pub weight: u64,
    pub height: usize,
}

/// A program for each type of a schema.
pub struct Validator(pub Vec<Program>);

impl Validator {
    pub fn new(schema: &Schema) -> Self {
        let mut validator = Self(Vec::new());
        for (index, ty) in schema.types.iter().enumerate() {
            validator.0.push(validator.compile(index, ty));
        }
        validator
    }

    /// Whether the game itself can make a value that would be refused: one too deep or too empty,
    /// or one that serde cannot read back.
    pub fn can_refuse_own(&self, schema: &Schema) -> bool {
        let heavy = |ty: usize| self.0[ty].weight > VALUES_PER_BYTE * schema[ty].size as u64;
        let recursive = self.can_nest_too_deep(schema);
        let heavy_items = schema.types.iter().any(|ty| ty.form.items().next().is_some_and(heavy));
        recursive
            || heavy_items
            || schema.types.iter().any(|ty| matches!(ty.form, Form::Opaque | Form::Document))
    }

    fn can_nest_too_deep(&self, schema: &Schema) -> bool {
        // After `n` rounds, the depths below each type through at most `n` containers.
        let mut below = vec![0; schema.types.len()];
        for _ in 0..MAX_DEPTH {
            let before = below.clone();
            for (index, ty) in schema.types.iter().enumerate() {
                let items = ty.form.items().map(|item| self.0[item].height + before[item]);
                below[index] =
                    ty.form.inline_parts().map(|part| below[part]).chain(items).max().unwrap_or(0);
            }
            if below == before {
                break;
            }
        }
        self.0[schema.root].height + below[schema.root] > MAX_DEPTH
    }

    fn compile(&self, index: usize, ty: &Type) -> Program {
        let check = |at, rule| Check { at, rule, field: String::new() };
        let mut program = Program::default();
        let bodies = ty.form.variants().iter().map(|body| self.fields(ty, body));
        match ty.form {
            Form::Bool => program.checks.push(check(0, Rule::Always(Test::AtMost(1)))),
            Form::Char => program.checks.push(check(0, Rule::Char)),
            Form::Id => program.checks.push(check(4, Rule::Always(Test::Nonzero))),
            Form::Struct(_) => program.checks = bodies.flatten().collect(),
            Form::Enum(_) => {
                program.variants = bodies.collect();
                program.checks =
                    guarded(&program.variants).unwrap_or(vec![check(0, Rule::Switch(index))]);
            }
            Form::Array(element, len) if !self.0[element].checks.is_empty() => {
                program.checks.push(check(0, Rule::Repeat(len, element)));
            }
            Form::Array(..) => {}
            Form::Text => program.checks.push(check(0, Rule::Text)),
            _ if !ty.fixed => program.checks.push(check(0, Rule::Tail(index))),
            _ => {}
        }
        let has_limits = |shape: &&Shape| match ty.form {
            Form::Bool | Form::Char => false,
            Form::Text | Form::List(_) => {
                shape.accepts.is_some_and(|accepts| !accepts(&u32::MAX.to_le_bytes()))
            }
            _ => shape.accepts.is_some(),
        };
        if let Some(shape) = ty.shape.filter(has_limits) {
            program.checks.push(check(0, Rule::Accepts(shape)));
        }
        let weight = |ty: usize| self.0[ty].weight;
        let fields = |body: &Variant| {
            body.fields.iter().map(|field| weight(field.ty)).fold(0, u64::saturating_add)
        };
        let parts = match ty.form {
            Form::Array(element, len) => weight(element).saturating_mul(len as u64),
            _ => ty.form.variants().iter().map(fields).max().unwrap_or(0),
        };
        program.weight = parts.saturating_add(1);
        program.height =
            1 + ty.form.inline_parts().map(|part| self.0[part].height).max().unwrap_or(0);
        program
    }

    fn fields(&self, owner: &Type, body: &Variant) -> Vec<Check> {
        let mut checks = Vec::new();
        for field @ &Field { at, .. } in &body.fields {
            // Only the game's own types can fail in a way that names a field.
            let name = owner
                .shape
                .map_or_else(String::new, |_| label(&owner.name, &body.name, &field.name));
            let inner = &self.0[field.ty].checks;
            if inner.len() > INLINED {
                checks.push(Check { at, rule: Rule::Repeat(1, field.ty), field: name });
                continue;
            }
            checks.extend(inner.iter().map(|check| Check {
                at: at + check.at,
                rule: check.rule.clone(),
                field: if check.field.is_empty() { &name } else { &check.field }.clone(),
            }));
        }
        checks
    }
}

/// An enum's checks with no switch, if its variants have only a few plain tests.
fn guarded(variants: &[Vec<Check>]) -> Option<Vec<Check>> {
    let last = u8::try_from(variants.len().checked_sub(1)?).ok()?;
    let tests = variants.iter().zip(0..=last).flat_map(|(checks, tag)| {
        checks.iter().map(move |check| match check.rule {
            Rule::Always(test) => Some(Rule::When(tag, check.at, test)),
            _ => None,
        })
    });
    let rules = [Some(Rule::Always(Test::AtMost(last)))].into_iter().chain(tests);
    let checks = rules.map(|rule| Some(Check { at: 0, rule: rule?, field: String::new() }));
    checks.collect::<Option<Vec<_>>>().filter(|checks| checks.len() <= INLINED / 2)
}

/// The records that are taken through all their checks together, so that they stay in the cache.
const BATCH: usize = 256;
const SHORT: &str = "a length reaches past the end of its block";
const BAD_TAG: &str = "a bool or an enum's tag is out of range";

/// How many more values a file may hold. Values with no bytes cost time all the same.
pub struct Fuel(u64);

impl Fuel {
    pub fn for_bytes(len: usize) -> Self {
        Self((1 << 20) + VALUES_PER_BYTE * len as u64)
    }

    #[inline]
    pub fn spend(&mut self, values: u64) -> Result<(), Error> {
        let Some(left) = self.0.checked_sub(values) else { return Err(Error::TooLarge) };
        self.0 = left;
        Ok(())
    }

    /// For values that have been counted once already.
    pub fn unlimited() -> Self {
        Self(u64::MAX)
    }
}

impl Validator {
    /// Checks that `bytes` are exactly `count` values of the root type.
    pub fn run(
        &self,
        schema: &Schema,
        count: usize,
        bytes: &[u8],
        fuel: &mut Fuel,
    ) -> Result<(), Error> {
        let mut run = Validation { schema, programs: &self.0, input: Input(bytes), fuel, depth: 0 };
        run.values([schema.root], count).map_err(|error| error.in_field(&schema.name))?;
        ensure(run.input.0.is_empty(), "a block is longer than its values")
    }
}

impl Test {
    /// Applies the test `gap` bytes into each of `fields` whose first byte is `wanted`.
    #[inline]
    fn run<'a>(
        self,
        fields: impl Iterator<Item = &'a [u8]>,
        gap: usize,
        wanted: impl Fn(u8) -> bool,
    ) -> Outcome {
        match self {
            Self::AtMost(limit) => {
                let bad = fields
                    .fold(false, |any, field| any | (wanted(field[0]) & (field[gap] > limit)));
                require(!bad, BAD_TAG)
            }
            Self::Nonzero => {
                let is_zero = |field: &[u8]| read_len(&field[gap..gap + 4]) == 0;
                let bad =
                    fields.fold(false, |any, field| any | (wanted(field[0]) & is_zero(field)));
                require(!bad, "an id has no generation")
            }
        }
    }
}

struct Validation<'a, 'f> {
    schema: &'a Schema,
    programs: &'a [Program],
    input: Input<'a>,
    fuel: &'f mut Fuel,
    depth: usize,
}

impl<'a> Validation<'a, '_> {
    /// Checks the next `count` entries, each of which is a value of each of `types`.
    #[inline]
    fn values<const N: usize>(&mut self, types: [usize; N], count: usize) -> Outcome {
        let mut size = 0;
        let mut weight = 0u64;
        let mut height = 0;
        for ty in types {
            size += self.schema[ty].size as u64;
            weight = weight.saturating_add(self.programs[ty].weight);
            height = height.max(self.programs[ty].height);
        }
        require(size * count as u64 <= self.input.0.len() as u64, SHORT)?;
        self.fuel.spend(weight.saturating_mul(count as u64)).map_err(boxed)?;
        if self.depth + height > MAX_DEPTH && count > 0 {
            return Err(boxed(Error::TooDeep));
        }
        if let [ty] = types[..]
            && self.schema[ty].fixed
        {
            let records = self.take(self.schema[ty].size * count)?;
            return self.records(ty, records, count);
        }
        self.depth += height;
        for _ in 0..count {
            for ty in types {
                let record = self.take(self.schema[ty].size)?;
                self.record(&self.programs[ty].checks, record)?;
            }
        }
        self.depth -= height;
        Ok(())
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8], Box<Error>> {
        self.input.take(len).ok_or_else(|| boxed(Error::Corrupt(SHORT)))
    }

    /// Checks the `count` records of one type that `bytes` start with.
    #[inline]
    fn records(&mut self, ty: usize, bytes: &'a [u8], count: usize) -> Outcome {
        let Type { size, fixed, .. } = &self.schema[ty];
        let checks = &self.programs[ty].checks;
        match (checks.is_empty(), *fixed && *size > 0 && count > 1) {
            (true, _) => Ok(()),
            (_, true) => {
                let mut batches = bytes[..size * count].chunks(size.saturating_mul(BATCH));
                batches.try_for_each(|batch| self.batch(checks, batch, *size))
            }
            _ => (0..count).try_for_each(|index| self.record(checks, &bytes[index * size..])),
        }
    }

    fn batch(&mut self, checks: &[Check], records: &'a [u8], size: usize) -> Outcome {
        for check in checks {
            let fields = records.chunks_exact(size).map(|record| &record[check.at..]);
            match check.rule {
                Rule::Always(test) => test.run(fields, 0, |_| true)?,
                Rule::When(tag, gap, test) => test.run(fields, gap, |first| first == tag)?,
                _ => {
                    let check = core::slice::from_ref(check);
                    records.chunks_exact(size).try_for_each(|record| self.record(check, record))?;
                }
            }
        }
        Ok(())
    }

    /// Checks the value that `record` starts with, and its tail.
    fn record(&mut self, checks: &[Check], record: &'a [u8]) -> Outcome {
        for Check { at, rule, field } in checks {
            let record = &record[*at..];
            let result = match *rule {
                Rule::Always(test) => test.run([record].into_iter(), 0, |_| true),
                Rule::When(tag, gap, test) => {
                    test.run([record].into_iter(), gap, |first| first == tag)
                }
                Rule::Char => {
                    let code = read_len(&record[..4]) as u32;
                    require(char::from_u32(code).is_some(), "a char is not Unicode")
                }
                Rule::Text => {
                    let text = self.take(read_len(&record[..4]))?;
                    require(text.is_ascii() || str::from_utf8(text).is_ok(), "text is not UTF-8")
                }
                Rule::Accepts(shape) => {
                    fits(shape, shape.accepts.is_none_or(|accepts| accepts(&record[..shape.size])))
                }
                Rule::Switch(ty) => {
                    let tag = unsigned(&record[..self.schema[ty].form.tag_size()]) as usize;
                    match self.programs[ty].variants.get(tag) {
                        Some(checks) => self.record(checks, record),
                        None => require(false, BAD_TAG),
                    }
                }
                Rule::Repeat(count, ty) => self.records(ty, record, count),
                Rule::Tail(ty) => self.tail(&self.schema[ty], record),
            };
            result.map_err(|error| boxed(error.in_field(field)))?;
        }
        Ok(())
    }

    fn tail(&mut self, ty: &Type, record: &[u8]) -> Outcome {
        let count = || read_len(&record[..4]);
        match (&ty.form, ty.shape) {
            (&Form::Boxed(inner), _) => self.values([inner], 1),
            (&Form::List(item), _) => self.values([item], count()),
            (&Form::Map { key, value, .. }, _) => self.values([key, value], count()),
            (_, Some(shape @ Shape { form: native::Form::Opaque(reads), .. })) => {
                fits(shape, reads(self.take(count())?))
            }
            (Form::Document, _) => {
                let mut rest = self.take(count())?;
                let is_one = document::take(&mut rest).is_some() && rest.is_empty();
                require(is_one, "a serde value is malformed, or nests too deep")
            }
            _ => self.take(count()).map(drop),
        }
    }
}

#[cold]
fn boxed(error: Error) -> Box<Error> {
    Box::new(error)
}

#[inline]
fn require(sound: bool, fault: &'static str) -> Outcome {
    ensure(sound, fault).map_err(boxed)
}

#[inline]
fn fits(shape: &Shape, accepted: bool) -> Outcome {
    let reason = || format!("the saved value is not a valid `{}`", short_name(shape.name));
    if accepted { Ok(()) } else { Err(boxed(Error::incompatible(reason()))) }
}
