//! Working out, by name, how the values of a saved type become values of the game's.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use super::ids::Ids;
use super::migrations::{Migrations, Versions};
use crate::model::arena::Writer;
use crate::model::shape::{self as native, CheckTail};
use crate::tables::schema::{Field, Form, Schema, Type, Variant, is_number, label, portable_name};

/// How one saved type becomes one of the game's. Other plans are indices into [`Plans::plans`].
pub enum Plan {
    /// The record and the tail are right as they are.
    Copy,
    /// An integer gets more bytes, which repeat its sign if it has one.
    Widen {
        signed: bool,
    },
    /// An `f32` becomes an `f64`.
    Double,
    /// An id of an object in one of these collections follows that object.
    Id(Vec<usize>),
    /// One for each saved variant; a struct has one.
    Variants(Vec<Result<Steps, String>>),
    Array(usize),
    /// Values in the tail: a plan for a list's items, or for a map's keys and its values.
    Items(Vec<usize>),
    Boxed(usize),
    /// The game's code has to approve the tail, which in an earlier file may be postcard's.
    Check(CheckTail),
    /// This migration gives the value.
    Migrate(usize),
    /// Why it cannot. Only a value that takes this plan is an error.
    Refuse(String),
}

/// How to write one variant.
pub struct Steps {
    pub tag: usize,
    /// Fields that need no change, as `[from, to, len]`, with neighbours joined.
    pub copies: Vec<[usize; 3]>,
    pub fields: Vec<FieldStep>,
    /// The saved fields that it leaves out, as `Type.field`.
    pub dropped: Vec<String>,
    /// The fields that the file lacks.
    pub filled: Vec<String>,
    /// Whether any value has been written by it.
    pub was_taken: Cell<bool>,
}

pub struct FieldStep {
    pub to: Part,
    pub source: FieldSource,
    pub label: String,
}

/// A field's place in its struct or variant.
#[derive(Clone, Copy)]
pub struct Part {
    pub index: usize,
    pub at: usize,
    pub ty: usize,
}

pub enum FieldSource {
    Saved(Part, usize),
    /// The file lacks the field. Holds the record and tail of its declared default.
    Missing(Option<Vec<u8>>),
    Migrate(usize),
}

/// What bears on a conversion beyond the two types.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub ids: Option<&'a Ids<'a>>,
    pub migrations: &'a Migrations<'a>,
    pub versions: Versions,
    /// Whether the game has asked for part of a value, so that the rest is not lost by being left out.
    pub may_drop: bool,
    /// Whether a type may be read as one of another name.
    pub any_name: bool,
}

/// The first plan is for the roots.
pub struct Plans {
    pub plans: Vec<TypedPlan>,
}

pub struct TypedPlan {
    /// The saved type and the game's.
    pub types: [usize; 2],
    pub plan: Plan,
}

impl Plans {
    pub fn new(old: &Schema, from: usize, new: &Schema, to: usize, rules: Rules<'_>) -> Self {
        let mut planner = Planner { old, new, rules, pairs: Vec::new(), known: BTreeMap::new() };
        planner.plan_for(from, to);
        let mut plans = Vec::new();
        while let Some(&(old, new)) = planner.pairs.get(plans.len()) {
            plans.push(TypedPlan { types: [old, new], plan: planner.plan(old, new) });
        }
        Self { plans }
    }

    /// How each variant is written.
    pub fn steps(&self) -> impl Iterator<Item = &Steps> {
        let variants = self.plans.iter().flat_map(|entry| match &entry.plan {
            Plan::Variants(variants) => variants.as_slice(),
            _ => &[],
        });
        variants.filter_map(|steps| steps.as_ref().ok())
    }

    /// Whether the present value of what is being loaded can matter.
    pub fn reads_base(&self) -> bool {
        let mut fields = self.steps().flat_map(|steps| &steps.fields);
        fields.any(|step| !matches!(step.source, FieldSource::Saved(..)))
            || self.plans.iter().any(|entry| matches!(entry.plan, Plan::Migrate(_)))
    }
}

/// Whether a saved type has the name, or a former name, of one of the game's.
pub fn same_name(old: &Type, new: &Type) -> bool {
    old.name == new.name
        || (matches!(old.form, Form::Pod) && portable_name(&old.name) == new.name)
        || new.shape.is_some_and(|shape| shape.declared.contains(&old.name.as_str()))
}

struct Planner<'a> {
    old: &'a Schema,
    new: &'a Schema,
    rules: Rules<'a>,
    /// The types of each plan, made or still to be made.
    pairs: Vec<(usize, usize)>,
    known: BTreeMap<(usize, usize), usize>,
}

impl Planner<'_> {
    fn plan_for(&mut self, old: usize, new: usize) -> usize {
        *self.known.entry((old, new)).or_insert_with(|| {
            self.pairs.push((old, new));
            self.pairs.len() - 1
        })
    }

    fn migration(&self, target: &str) -> Option<usize> {
        self.rules.migrations.latest(self.rules.versions, target)
    }

    fn plan(&mut self, old_index: usize, new_index: usize) -> Plan {
        let (old, new) = (&self.old[old_index], &self.new[new_index]);
        if let Some(migration) = self.migration(&new.name).max(self.migration(&old.name)) {
            return Plan::Migrate(migration);
        }
        if self.is_unchanged(old, new) {
            return Plan::Copy;
        }
        let named = self.rules.any_name || same_name(old, new);
        match (&old.form, &new.form) {
            (_, &Form::Boxed(inner)) => Plan::Boxed(self.plan_for(old_index, inner)),
            (Form::Boxed(_), _) => match unboxed(self.old, old_index) {
                Some(inner) => self.plan(inner, new_index),
                None => refusal(old, new),
            },
            (Form::Unsigned, Form::Unsigned | Form::Signed) if old.size < new.size => {
                Plan::Widen { signed: false }
            }
            (Form::Signed, Form::Signed) if old.size < new.size => Plan::Widen { signed: true },
            (Form::Float, Form::Float) if old.size < new.size => Plan::Double,
            (Form::Id, Form::Id) if new.has_pointers => Plan::Copy,
            (Form::Id, Form::Id) => {
                self.rules.ids.map_or(Plan::Copy, |ids| Plan::Id(ids.holders(new, self.rules)))
            }
            (Form::Text, Form::Text) | (Form::Opaque | Form::Document, Form::Document) => {
                new.shape.and_then(|shape| shape.check_tail).map_or(Plan::Copy, Plan::Check)
            }
            // Whether its codec can read it is checked afterwards.
            (Form::Opaque, Form::Opaque) => Plan::Copy,
            (Form::Pod, Form::Pod) if named && old.size == new.size => Plan::Copy,
            (Form::Struct(_), Form::Struct(_)) | (Form::Enum(_), Form::Enum(_)) if named => {
                let variants = old.form.variants().iter().map(|body| self.variant(old, body, new));
                Plan::Variants(variants.collect())
            }
            (&Form::Array(from, a), &Form::Array(to, b)) if a == b => {
                Plan::Array(self.plan_for(from, to))
            }
            (Form::List(_), Form::List(_)) | (Form::Map { .. }, Form::Map { .. }) => {
                let items = old.form.items().zip(new.form.items());
                Plan::Items(items.map(|(from, to)| self.plan_for(from, to)).collect())
            }
            _ => refusal(old, new),
        }
    }

    /// Whether a type with no tail is saved exactly as the game would save it.
    fn is_unchanged(&self, old: &Type, new: &Type) -> bool {
        let same_variant = |(a, b): (&Variant, &Variant)| {
            let fields = a
                .fields
                .iter()
                .map(|field| &field.name)
                .eq(b.fields.iter().map(|field| &field.name));
            let migrated = |name| self.migration(&label(&new.name, &b.name, name)).is_some();
            a.name == b.name && fields && !b.fields.iter().any(|field| migrated(&field.name))
        };
        let (before, after) = (old.form.variants(), new.form.variants());
        let mut parts = old.form.inline_parts().zip(new.form.inline_parts());
        let same_form = match (&old.form, &new.form) {
            (Form::Id, Form::Id) => self.rules.ids.is_none(),
            (Form::Array(_, a), Form::Array(_, b)) => a == b,
            (a, b) => core::mem::discriminant(a) == core::mem::discriminant(b),
        };
        same_form
            && new.fixed
            && (old.size, &old.name, before.len()) == (new.size, &new.name, after.len())
            && self.migration(&new.name).is_none()
            && before.iter().zip(after).all(same_variant)
            && parts.all(|(old, new)| self.is_unchanged(&self.old[old], &self.new[new]))
    }

    /// Whether a saved type and one of the game's look the same from outside, so that a field of one
    /// may be a field of the other under a new name.
    fn is_alike(&self, old: usize, new: usize, depth: usize) -> bool {
        let Some((old, new)) = unboxed(self.old, old).zip(unboxed(self.new, new)) else {
            return false;
        };
        let (old, new) = (&self.old[old], &self.new[new]);
        let parts = |ty: &Type| ty.form.inline_parts().chain(ty.form.items()).collect::<Vec<_>>();
        match (&old.form, &new.form) {
            (Form::Unsigned, Form::Signed) => old.size < new.size,
            (Form::Opaque, Form::Document) => same_name(old, new),
            (a, b) if core::mem::discriminant(a) != core::mem::discriminant(b) => false,
            (Form::Unsigned | Form::Signed | Form::Float, _) => old.size <= new.size,
            (Form::Array(_, a), Form::Array(_, b)) if a != b => false,
            _ if !new.name.is_empty() => same_name(old, new),
            _ => {
                let mut pairs = parts(old).into_iter().zip(parts(new));
                old.name.is_empty()
                    && parts(old).len() == parts(new).len()
                    && depth < super::MAX_DEPTH
                    && pairs.all(|(old, new)| self.is_alike(old, new, depth + 1))
            }
        }
    }

    /// The path of a `dropped` field that has moved into the new field `name` of type `ty`, or that the new
    /// field has moved out of. It must have kept its name and its type.
    fn find_moved(&self, dropped: &[&Field], name: &str, ty: usize) -> Option<String> {
        let field_of = |schema: &Schema, ty: usize, name: &str| {
            let Form::Struct(body) = &schema[unboxed(schema, ty)?].form else { return None };
            let field = body.fields.iter().find(|field| field.name == name && !is_number(name))?;
            holds_data(schema, field.ty).then_some(field.ty)
        };
        dropped.iter().find_map(|old| {
            if field_of(self.new, ty, &old.name)
                .is_some_and(|inner| self.is_alike(old.ty, inner, 0))
            {
                return Some(old.name.clone());
            }
            let inner = field_of(self.old, old.ty, name)?;
            self.is_alike(inner, ty, 0).then(|| format!("{}.{name}", old.name))
        })
    }

    fn variant(&mut self, old: &Type, saved: &Variant, new: &Type) -> Result<Steps, String> {
        let variants = new.form.variants();
        let declared = new.declared_variants();
        let by_name = variants.iter().position(|variant| variant.name == saved.name);
        let by_alias = || {
            declared.iter().position(|variant| aliases(new, variant).contains(&saved.name.as_str()))
        };
        let tag = by_name.or_else(by_alias).ok_or_else(|| {
            format!(
                "the save has the variant `{0}`, which `{1}` lacks; if it was renamed, add \
                 `#[checkpoint(alias = \"{0}\")]`, and else a migration",
                saved.name, new.name
            )
        })?;
        let body = &variants[tag];
        let declared = declared.get(tag).map_or(&[][..], |variant| variant.fields);
        let mut steps = Steps {
            tag,
            copies: Vec::new(),
            fields: Vec::new(),
            dropped: Vec::new(),
            filled: Vec::new(),
            was_taken: Cell::new(false),
        };
        let is_taken = |index| declared.iter().any(|field| find(saved, field) == Some(index));
        let dropped: Vec<_> = (0..saved.fields.len())
            .filter(|&index| !is_taken(index))
            .map(|index| &saved.fields[index])
            .collect();
        steps.dropped = dropped
            .iter()
            .filter(|field| holds_data(self.old, field.ty))
            .map(|field| label(&old.name, &saved.name, &field.name))
            .collect();
        let shifted = is_shifted(saved, declared, |field| {
            field.default.is_some()
                || self.migration(&label(&new.name, &body.name, field.name)).is_some()
        });
        let from: Vec<_> = parts(saved).collect();
        for (to, field) in parts(body).zip(declared) {
            let migration = self.migration(&label(&old.name, &saved.name, field.name));
            let label = label(&new.name, &body.name, field.name);
            let renamed = dropped.iter().find(|dropped| {
                field.default.is_none()
                    && holds_data(self.new, to.ty)
                    && !self.rules.may_drop
                    && self.is_alike(dropped.ty, to.ty, 0)
            });
            let source = match (self.migration(&label).max(migration), find(saved, field)) {
                (Some(migration), _) => FieldSource::Migrate(migration),
                _ if shifted => return Err(SHIFTED.into()),
                (None, None) if new.name.is_empty() => {
                    return Err("it is now another type; add a migration".into());
                }
                (None, None) if field.default.is_none() && is_restyled(saved, field) => {
                    return Err(format!(
                        "{RESTYLED}; give `{label}` its old name or number as an `alias`, or else a `default`"
                    ));
                }
                (None, None) if let Some(Field { name, .. }) = renamed => {
                    return Err(format!(
                        "the save has `{name}` and lacks `{label}`, which could hold it; if it was \
                         renamed, add `#[checkpoint(alias = \"{name}\")]`, and if it is new, \
                         `#[checkpoint(default)]`"
                    ));
                }
                (None, None)
                    if field.default.is_none()
                        && !self.rules.may_drop
                        && let Some(path) = self.find_moved(&dropped, field.name, to.ty) =>
                {
                    return Err(format!(
                        "the save has `{path}` and lacks `{label}`, so it seems to have moved; if it has, \
                         add a migration of `{label}`, and if that is new, `#[checkpoint(default)]`"
                    ));
                }
                (None, None) => FieldSource::Missing(field.default.map(|write| {
                    let mut out = Writer::default();
                    write(&mut out);
                    out.bytes().to_vec()
                })),
                (None, Some(index)) => {
                    let from = from[index];
                    let size = self.new[to.ty].size;
                    if self.is_unchanged(&self.old[from.ty], &self.new[to.ty]) {
                        steps.copy(from.at, to.at, size);
                        continue;
                    }
                    FieldSource::Saved(from, self.plan_for(from.ty, to.ty))
                }
            };
            if matches!(source, FieldSource::Missing(_)) && holds_data(self.new, to.ty) {
                steps.filled.push(label.clone());
            }
            steps.fields.push(FieldStep { to, source, label });
        }
        Ok(steps)
    }
}

impl Steps {
    fn copy(&mut self, from: usize, to: usize, size: usize) {
        match self.copies.last_mut() {
            Some([a, b, len]) if (*a + *len, *b + *len) == (from, to) => *len += size,
            _ => self.copies.push([from, to, size]),
        }
    }
}

/// Whether a value of the type has any bytes. A collection has none: its objects are saved apart.
pub fn holds_data(schema: &Schema, ty: usize) -> bool {
    unboxed(schema, ty).is_none_or(|ty| schema[ty].size > 0 || !schema[ty].fixed)
}

/// What is inside a type's boxes, unless they nest too deep for any value to have the type.
fn unboxed(schema: &Schema, ty: usize) -> Option<usize> {
    let inner =
        |&ty: &usize| if let Form::Boxed(inner) = schema[ty].form { Some(inner) } else { None };
    core::iter::successors(Some(ty), inner).take(super::MAX_DEPTH).find(|ty| inner(ty).is_none())
}

/// The former names of a variant of `owner`. In a trait object, it has those of its type.
fn aliases(owner: &Type, variant: &native::Variant) -> &'static [&'static str] {
    match variant.fields.first().map(|field| (field.shape)().form) {
        Some(native::Form::Boxed(ty)) if owner.name == native::TRAIT_OBJECT => ty().declared,
        _ => variant.aliases,
    }
}

fn parts(body: &Variant) -> impl Iterator<Item = Part> {
    body.fields.iter().enumerate().map(|(index, field)| Part { index, at: field.at, ty: field.ty })
}

/// The saved field that has the name, or a former name, of `field`.
fn find(saved: &Variant, field: &native::Field) -> Option<usize> {
    let mut names = [&field.name].into_iter().chain(field.aliases);
    names.find_map(|name| saved.fields.iter().position(|saved| saved.name == *name))
}

const SHIFTED: &str = "its fields have no names and their number has changed, so they may have \
    changed places; give each new field, at the end, a `default`, or add a migration";

const RESTYLED: &str = "it has changed between named and numbered fields";

/// Whether `field` has a name where the saved fields have numbers, or the other way.
fn is_restyled(saved: &Variant, field: &native::Field) -> bool {
    saved.fields.first().is_some_and(|first| is_number(&first.name) != is_number(field.name))
}

/// Whether fields that are matched by position may no longer be where they were.
fn is_shifted(
    saved: &Variant,
    fields: &[native::Field],
    is_new: impl Fn(&native::Field) -> bool,
) -> bool {
    let positional = fields.iter().all(|field| is_number(field.name));
    let added = fields.get(saved.fields.len()..);
    positional && added.is_none_or(|added| !added.iter().all(is_new))
}

fn refusal(old: &Type, new: &Type) -> Plan {
    let derived = |ty: &Type| !ty.name.is_empty() && !ty.form.variants().is_empty();
    let fix = match derived(old) && derived(new) && old.name != new.name {
        true => {
            format!("if it was renamed, add `#[checkpoint(alias = \"{}\")]`, and else", old.name)
        }
        false => "add".into(),
    };
    Plan::Refuse(format!(
        "it was saved as {} and is now {}; {fix} a migration",
        kind(old),
        kind(new)
    ))
}

fn kind(ty: &Type) -> String {
    match ty.form {
        Form::Unsigned => format!("`u{}`", 8 * ty.size),
        Form::Signed => format!("`i{}`", 8 * ty.size),
        Form::Float => format!("`f{}`", 8 * ty.size),
        Form::Pod => format!("the {} bytes of a `{}`", ty.size, ty.name),
        Form::Array(_, len) => format!("an array of {len}"),
        Form::Opaque | Form::Document => format!("a serialized `{}`", ty.name),
        Form::Struct(_) | Form::Enum(_) if !ty.name.is_empty() => format!("`{}`", ty.name),
        Form::Struct(_) => "a tuple".into(),
        Form::Enum(_) => "an `Option` or `Result`".into(),
        Form::Bool => "`bool`".into(),
        Form::Char => "`char`".into(),
        Form::Id => "an id".into(),
        Form::Text => "text".into(),
        Form::List(_) => "a list".into(),
        Form::Map { .. } => "a map".into(),
        Form::Boxed(_) => "a box".into(),
        Form::Collection => "a pool or registry".into(),
    }
}
