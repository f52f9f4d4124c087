//! Compiling each type of a schema to the few checks that its record needs, at constant offsets.
//! Numbers need none.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use super::MAX_DEPTH;
use crate::inspect::schema::{Field, Form, Schema, Type, Variant, label};
use crate::schema::Shape;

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
                shape.accepts.is_some_and(|it| !it(&u32::MAX.to_le_bytes()))
            }
            _ => shape.accepts.is_some(),
        };
        if let Some(shape) = ty.shape.filter(has_limits) {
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
