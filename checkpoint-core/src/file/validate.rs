//! Proving that bytes from outside hold values of a schema's types.
//!
//! Each type is compiled to the few checks that its record needs, at constant offsets. Numbers need
//! none, and a run of fixed-size records is taken one check at a time, with no branch on the data.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::error::ensure;
use super::{Error, MAX_DEPTH};
use crate::codec::read_len;
use crate::inspect::schema::{Form, Schema, Type, Variant, label, short_name};
use crate::inspect::value::unsigned;
use crate::inspect::wire::Input;
use crate::schema::{self as native, Shape};

/// A part with at most this many checks has them copied into its holder's.
const INLINED: usize = 8;
/// The records that are taken through all their checks together, so that they stay in the cache.
const BATCH: usize = 256;
const SHORT: Error = Error::Corrupt("a length reaches past the end of its block");

#[derive(Clone, Copy)]
enum Test {
    /// A `bool`, or a tag of one byte, is at most this.
    AtMost(u8),
    /// An id's generation is not zero.
    Nonzero,
}

#[derive(Clone)]
enum Rule {
    Always(Test),
    /// The test applies this many bytes after a tag of one byte, if that has this value.
    When(u8, usize, Test),
    Char,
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
struct Check {
    at: usize,
    rule: Rule,
    field: String,
}

#[derive(Default)]
struct Program {
    checks: Vec<Check>,
    /// For [`Rule::Switch`].
    variants: Vec<Vec<Check>>,
    /// The most values in one record, and how deep they nest.
    weight: u64,
    height: usize,
}

/// A program for each type of a schema.
pub struct Validator(Vec<Program>);

/// How many more values a file may hold. Values with no bytes cost time all the same.
pub struct Fuel(u64);

impl Fuel {
    /// For values that the game's own types give shape to.
    pub fn unlimited() -> Self {
        Self(u64::MAX)
    }

    pub fn for_bytes(len: usize) -> Self {
        Self((1 << 20) + 32 * len as u64)
    }
}

impl Validator {
    pub fn new(schema: &Schema) -> Self {
        let mut validator = Self(Vec::new());
        for (index, ty) in schema.types.iter().enumerate() {
            validator.0.push(validator.compile(schema, index, ty));
        }
        validator
    }

    /// Whether the game itself can make a value that would be refused: one too deep or too empty,
    /// or one that serde cannot read back.
    pub fn can_refuse_own(&self, schema: &Schema) -> bool {
        let heavy = |ty: usize| self.0[ty].weight > 32 * schema[ty].size as u64;
        let recursive = self.can_nest_too_deep(schema);
        let heavy_items = schema.types.iter().any(|ty| ty.form.items().next().is_some_and(heavy));
        recursive || heavy_items || schema.types.iter().any(|ty| matches!(ty.form, Form::Opaque))
    }

    fn can_nest_too_deep(&self, schema: &Schema) -> bool {
        // After `n` rounds, the depths below each type through at most `n` containers.
        let mut below = vec![0; schema.types.len()];
        for _ in 0..MAX_DEPTH {
            let before = below.clone();
            for (index, ty) in schema.types.iter().enumerate() {
                let items = ty.form.items().map(|item| self.0[item].height + before[item]);
                below[index] =
                    ty.form.inline_parts().map(|it| below[it]).chain(items).max().unwrap_or(0);
            }
            if below == before {
                break;
            }
        }
        self.0[schema.root].height + below[schema.root] > MAX_DEPTH
    }

    /// Checks that `bytes` are exactly `count` values of the root type.
    pub fn run(
        &self,
        schema: &Schema,
        count: usize,
        bytes: &[u8],
        fuel: &mut Fuel,
    ) -> Result<(), Error> {
        let mut run = Run { schema, programs: &self.0, input: Input(bytes), fuel, depth: 0 };
        run.values(&[schema.root], count).map_err(|error| error.in_field(&schema.name))?;
        ensure(run.input.0.is_empty(), "a block is longer than its values")
    }

    fn compile(&self, schema: &Schema, index: usize, ty: &Type) -> Program {
        let check = |at, rule| Check { at, rule, field: String::new() };
        let mut program = Program::default();
        let bodies = ty.form.variants().iter().map(|body| self.fields(schema, ty, body));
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
            _ if !ty.fixed => program.checks.push(check(0, Rule::Tail(index))),
            _ => {}
        }
        if let Some(shape) = ty.shape.filter(|it| it.accepts.is_some())
            && !matches!(ty.form, Form::Bool | Form::Char)
        {
            program.checks.push(check(0, Rule::Accepts(shape)));
        }
        let weight = |ty: usize| self.0[ty].weight;
        let fields = |body: &Variant| {
            body.fields.iter().map(|it| weight(it.ty)).fold(0, u64::saturating_add)
        };
        let parts = match ty.form {
            Form::Array(element, len) => weight(element).saturating_mul(len as u64),
            _ => ty.form.variants().iter().map(fields).max().unwrap_or(0),
        };
        program.weight = parts.saturating_add(1);
        program.height = 1 + ty.form.inline_parts().map(|it| self.0[it].height).max().unwrap_or(0);
        program
    }

    fn fields(&self, schema: &Schema, owner: &Type, body: &Variant) -> Vec<Check> {
        let mut checks = Vec::new();
        for (at, field) in schema.offsets(owner, body) {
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

/// Records of one size, side by side.
#[derive(Clone, Copy)]
struct Rows<'a> {
    bytes: &'a [u8],
    size: usize,
    count: usize,
}

impl<'a> Rows<'a> {
    fn one(bytes: &'a [u8]) -> Self {
        Self { bytes, size: bytes.len(), count: 1 }
    }

    /// What follows `at` in each record.
    #[inline]
    fn from(self, at: usize) -> impl Iterator<Item = &'a [u8]> {
        (0..self.count).map(move |row| &self.bytes[row * self.size + at..])
    }

    /// Checks `test`, which is `gap` bytes after `at`, in each record that it `applies` to.
    #[inline]
    fn test(
        self,
        at: usize,
        gap: usize,
        test: Test,
        applies: impl Fn(u8) -> bool,
    ) -> Result<(), Error> {
        let any = |fails: &dyn Fn(&[u8]) -> bool| {
            self.from(at).fold(false, |any, rest| any | (applies(rest[0]) & fails(rest)))
        };
        match test {
            Test::AtMost(limit) => ensure(!any(&|it| it[gap] > limit), BAD_TAG),
            Test::Nonzero => {
                ensure(!any(&|it| it[gap..gap + 4] == [0; 4]), "an id has no generation")
            }
        }
    }
}

const BAD_TAG: &str = "a bool or an enum's tag is out of range";

struct Run<'a, 'f> {
    schema: &'a Schema,
    programs: &'a [Program],
    input: Input<'a>,
    fuel: &'f mut Fuel,
    depth: usize,
}

impl<'a> Run<'a, '_> {
    /// Checks the next `count` entries, each of which is a value of each of `types`.
    fn values(&mut self, types: &[usize], count: usize) -> Result<(), Error> {
        if count == 0 {
            return Ok(());
        }
        let programs = types.iter().map(|&ty| &self.programs[ty]);
        let size: u64 = types.iter().map(|&ty| self.schema[ty].size as u64).sum();
        if size.saturating_mul(count as u64) > self.input.0.len() as u64 {
            return Err(SHORT);
        }
        let weight = programs.clone().map(|it| it.weight).fold(0, u64::saturating_add);
        let left = self.fuel.0.checked_sub(weight.saturating_mul(count as u64));
        self.fuel.0 = left.ok_or(Error::TooLarge)?;
        let depth = self.depth;
        self.depth += programs.map(|it| it.height).max().unwrap_or(0);
        if self.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let batch = if matches!(types, &[ty] if self.schema[ty].fixed) { BATCH } else { 1 };
        for start in (0..count).step_by(batch) {
            for &ty in types {
                let (size, count) = (self.schema[ty].size, batch.min(count - start));
                let bytes = self.input.take(size * count).ok_or(SHORT)?;
                self.checks(&self.programs[ty].checks, Rows { bytes, size, count })?;
            }
        }
        self.depth = depth;
        Ok(())
    }

    fn checks(&mut self, checks: &[Check], rows: Rows<'a>) -> Result<(), Error> {
        for Check { at, rule, field } in checks {
            match *rule {
                Rule::Always(test) => rows.test(*at, 0, test, |_| true)?,
                Rule::When(tag, gap, test) => rows.test(*at, gap, test, |it| it == tag)?,
                _ => {
                    for record in rows.from(*at) {
                        self.record(rule, record).map_err(|error| error.in_field(field))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Applies a rule to the value that `record` starts with.
    fn record(&mut self, rule: &Rule, record: &'a [u8]) -> Result<(), Error> {
        match *rule {
            Rule::Char => {
                let code = read_len(&record[..4]) as u32;
                ensure(char::from_u32(code).is_some(), "a char is not Unicode")
            }
            Rule::Accepts(shape) => {
                fits(shape, shape.accepts.is_none_or(|accepts| accepts(&record[..shape.size])))
            }
            Rule::Switch(ty) => {
                let tag = unsigned(&record[..self.schema[ty].form.tag_size()]) as usize;
                let checks = self.programs[ty].variants.get(tag).ok_or(Error::Corrupt(BAD_TAG))?;
                self.checks(checks, Rows::one(record))
            }
            Rule::Repeat(count, ty) => {
                let rows = Rows { bytes: record, size: self.schema[ty].size, count };
                let checks = &self.programs[ty].checks;
                if self.schema[ty].fixed {
                    return self.checks(checks, rows);
                }
                rows.from(0).try_for_each(|record| self.checks(checks, Rows::one(record)))
            }
            Rule::Tail(ty) => self.tail(&self.schema[ty], record),
            Rule::Always(_) | Rule::When(..) => unreachable!("tests are applied to many records"),
        }
    }

    fn tail(&mut self, ty: &Type, record: &[u8]) -> Result<(), Error> {
        let count = || read_len(&record[..4]);
        match ty.form {
            Form::Boxed(inner) => self.values(&[inner], 1),
            Form::List(item) => self.values(&[item], count()),
            Form::Map { key, value, .. } => self.values(&[key, value], count()),
            _ => {
                let bytes = self.input.take(count()).ok_or(SHORT)?;
                match (&ty.form, ty.shape) {
                    (Form::Text, _) => ensure(
                        bytes.is_ascii() || str::from_utf8(bytes).is_ok(),
                        "text is not UTF-8",
                    ),
                    (_, Some(shape @ Shape { form: native::Form::Opaque(reads), .. })) => {
                        fits(shape, reads(bytes))
                    }
                    _ => Ok(()),
                }
            }
        }
    }
}

#[inline]
fn fits(shape: &Shape, accepted: bool) -> Result<(), Error> {
    if accepted {
        return Ok(());
    }
    Err(Error::incompatible(format!("the saved value is not a valid `{}`", short_name(shape.name))))
}
