//! Proving that bytes from outside hold values of a schema's types, by running its
//! [`checks`](super::checks).
//!
//! A run of fixed-size records is taken one check at a time, with no branch on the data.

use alloc::boxed::Box;
use alloc::format;

use super::checks::{Check, Program, Rule, Test, VALUES_PER_BYTE, Validator};
use super::error::{Outcome, ensure};
use super::{Error, MAX_DEPTH};
use crate::codec::read_len;
use crate::inspect::schema::{Form, Schema, Type, short_name};
use crate::inspect::value::unsigned;
use crate::inspect::wire::Input;
use crate::schema::{self as native, Shape};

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
        let mut run = Run { schema, programs: &self.0, input: Input(bytes), fuel, depth: 0 };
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
                let bad = fields.fold(false, |any, it| any | (wanted(it[0]) & (it[gap] > limit)));
                require(!bad, BAD_TAG)
            }
            Self::Nonzero => {
                let is_zero = |field: &[u8]| read_len(&field[gap..gap + 4]) == 0;
                let bad = fields.fold(false, |any, it| any | (wanted(it[0]) & is_zero(it)));
                require(!bad, "an id has no generation")
            }
        }
    }
}

struct Run<'a, 'f> {
    schema: &'a Schema,
    programs: &'a [Program],
    input: Input<'a>,
    fuel: &'f mut Fuel,
    depth: usize,
}

impl<'a> Run<'a, '_> {
    /// Checks the next `count` entries, each of which is a value of each of `types`.
    #[inline]
    fn values<const N: usize>(&mut self, types: [usize; N], count: usize) -> Outcome {
        let (mut size, mut weight, mut height) = (0, 0u64, 0);
        for ty in types {
            size += self.schema[ty].size as u64;
            weight = weight.saturating_add(self.programs[ty].weight);
            height = height.max(self.programs[ty].height);
        }
        require(size * count as u64 <= self.input.0.len() as u64, SHORT)?;
        let left = self.fuel.0.checked_sub(weight.saturating_mul(count as u64));
        self.fuel.0 = left.ok_or_else(|| boxed(Error::TooLarge))?;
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
        let (Type { size, fixed, .. }, checks) = (&self.schema[ty], &self.programs[ty].checks);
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
                Rule::When(tag, gap, test) => test.run(fields, gap, |it| it == tag)?,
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
                Rule::When(tag, gap, test) => test.run([record].into_iter(), gap, |it| it == tag),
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
