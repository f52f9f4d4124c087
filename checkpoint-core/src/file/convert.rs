//! Rewriting saved values as the game would have saved them, by following a plan.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;

use super::bulk::{self, BATCH, Bulk};
use super::error::Outcome;
use super::ids::Ids;
use super::migrate::{Memo, Record};
use super::migrations::{Migrations, Versions};
use super::plan::{FieldSource, FieldStep, Plan, Plans, Rules, Steps, TypedPlan, holds_data};
use super::schema::GameType;
use super::{Error, Loaded};
use crate::model::arena::Mode;
use crate::model::codec::pack_len;
use crate::model::graph::Claims;
use crate::model::shape::{CheckTail, Form};
use crate::tables::cursor::Value;
use crate::tables::schema::{self, Schema, Type, label};

/// A list of this many elements repays the making of a [`Bulk`].
const MANY: usize = 8;

/// It starts with the addresses of the saved type and the game's.
type PlanKey = (usize, usize, Versions, Purpose);

/// What every conversion in one load shares.
pub struct Context<'a> {
    pub root: Value<'a>,
    /// `None` if every id stays as it is.
    pub ids: Option<&'a Ids<'a>>,
    pub migrations: &'a Migrations<'a>,
    plans: RefCell<BTreeMap<PlanKey, Rc<Plans>>>,
    /// The saved fields that the game's code has read, as `Type.field`.
    read: RefCell<BTreeSet<String>>,
    /// The fields of each variant that it has looked into, by the address of that variant.
    opened: RefCell<BTreeMap<usize, Vec<String>>>,
    /// The fields that serde has passed over.
    ignored: RefCell<BTreeSet<String>>,
    /// Whether the values are made up, so that no serde value or key in them means anything.
    pub is_made_up: bool,
    pub claims: Claims,
    pub memo: RefCell<Memo>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// For the level.
    Load,
    /// For a migration or a constructor.
    Read,
}

/// The present value of what is being loaded, which stands in for the fields that the file lacks.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub value: Value<'a>,
    /// Whether the object was just constructed, so that declared defaults come first.
    pub rebuilt: bool,
}

/// Converts values of one saved type.
pub struct Converter<'a> {
    context: &'a Context<'a>,
    pub plans: Rc<Plans>,
    versions: Versions,
    purpose: Purpose,
    new: &'a Schema,
}

impl<'a> Context<'a> {
    pub fn new(root: Value<'a>, ids: Option<&'a Ids<'a>>, migrations: &'a Migrations<'a>) -> Self {
        Self {
            root,
            ids,
            migrations,
            plans: RefCell::default(),
            read: RefCell::default(),
            opened: RefCell::default(),
            ignored: RefCell::default(),
            is_made_up: false,
            claims: Claims::default(),
            memo: RefCell::default(),
        }
    }

    /// A saved value, as a constructor sees it.
    pub fn record(&'a self, value: Option<Value<'a>>) -> Record<'a> {
        let owner = value.map_or("", |value| &value.ty.name);
        Record {
            value,
            owner,
            versions: self.migrations.versions,
            running: None,
            is_of_root: false,
            context: self,
        }
    }

    /// How the level is shown the values that it is going to get.
    pub fn checking(&self) -> Mode<'_> {
        Mode { claims: Some(&self.claims), ..Mode::PLAIN }
    }

    pub fn note_read(&self, field: String) {
        self.read.borrow_mut().insert(field);
    }

    pub fn note_opened(&self, value: Value<'_>) {
        let Some(body) = value.variant().filter(|_| !value.ty.name.is_empty()) else { return };
        self.opened.borrow_mut().entry(core::ptr::from_ref(body).addr()).or_insert_with(|| {
            let fields = body.fields.iter().filter(|field| holds_data(value.schema, field.ty));
            fields.map(|field| label(&value.ty.name, &body.name, &field.name)).collect()
        });
    }

    /// Adds the fields that the conversions so far have dropped and filled in to `loaded`.
    pub fn report(&self, loaded: &mut Loaded) {
        let (mut dropped, mut filled) = (BTreeSet::new(), BTreeSet::new());
        // What the game's code passes over is lost only if today's types have no such field.
        let is_gone = |field: &&String| !field.is_empty() && !self.migrations.exists(field);
        dropped.extend(self.opened.borrow().values().flatten().filter(is_gone).cloned());
        for ((.., purpose), plans) in self.plans.borrow().iter() {
            for steps in plans.steps().filter(|steps| steps.was_taken.get()) {
                if *purpose == Purpose::Load {
                    dropped.extend(steps.dropped.iter().cloned());
                    filled.extend(steps.filled.iter().cloned());
                } else {
                    dropped.extend(steps.dropped.iter().filter(is_gone).cloned());
                }
            }
        }
        let today = |field: &String| self.migrations.today(field);
        let read: BTreeSet<_> = self.read.borrow().iter().map(today).collect();
        dropped.retain(|field| read.is_empty() || !read.contains(&today(field)));
        dropped.extend(self.ignored.borrow().iter().cloned());
        loaded.dropped_fields = dropped.into_iter().collect();
        loaded.filled_fields = filled.into_iter().collect();
    }

    /// Whether values that were saved with the schema `saved` are, as they stand, values of `new`.
    pub fn is_settled(&'a self, saved: &Schema, new: &'a Schema) -> bool {
        let undisturbed = self.ids.is_none() && self.migrations.is_empty();
        let is_checked = new.shape.is_some_and(|shape| GameType::of(shape).has_checked_tails);
        (undisturbed && !is_checked && core::ptr::eq(saved, new))
            || self.loader(saved, new).is_copy()
    }

    pub fn loader(&'a self, saved: &Schema, new: &'a Schema) -> Converter<'a> {
        self.between(
            (saved, saved.root()),
            (new, new.root),
            self.migrations.versions,
            Purpose::Load,
        )
    }

    /// A converter for values like `old`, which have yet to go through `versions`, to a type in `new`.
    pub fn converter(
        &'a self,
        old: Value<'_>,
        new: (&'a Schema, usize),
        versions: Versions,
        purpose: Purpose,
    ) -> Converter<'a> {
        self.between((old.schema, old.ty), new, versions, purpose)
    }

    fn between(
        &'a self,
        (saved, old): (&Schema, &Type),
        (new, to): (&'a Schema, usize),
        versions: Versions,
        purpose: Purpose,
    ) -> Converter<'a> {
        let key = (
            core::ptr::from_ref(old).addr(),
            core::ptr::from_ref(&new[to]).addr(),
            versions,
            purpose,
        );
        let make = || {
            // What a migration returns has its ids put right already, and may be of any type that fits.
            let is_from_file = versions.from == self.migrations.versions.from;
            let rules = Rules {
                ids: self.ids.filter(|_| is_from_file),
                migrations: self.migrations,
                versions,
                any_name: purpose == Purpose::Read || !is_from_file,
                may_drop: purpose == Purpose::Read,
            };
            let index = saved.types.element_offset(old).expect("the type is in its schema");
            let plans = Plans::new(saved, index, new, to, rules);
            if purpose == Purpose::Read {
                let fields = old.labelled_fields().map(|(field, _)| field);
                let is_read =
                    |field: &String| plans.steps().all(|steps| !steps.dropped.contains(field));
                self.read.borrow_mut().extend(fields.filter(is_read));
            }
            Rc::new(plans)
        };
        let plans = Rc::clone(self.plans.borrow_mut().entry(key).or_insert_with(make));
        Converter { context: self, plans, versions, purpose, new }
    }
}

impl Converter<'_> {
    /// Whether the saved bytes are right as they are.
    fn is_copy(&self) -> bool {
        matches!(self.plans.plans[0].plan, Plan::Copy)
    }

    /// Appends the record and tail that `old` becomes.
    pub fn append(
        &self,
        old: Value<'_>,
        base: Option<Base<'_>>,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        self.in_tail(0, old, base, out).map_err(|error| *error)
    }

    /// For converting many values of a fixed size, if the plan allows it.
    pub fn bulk(&self, saved: &Schema) -> Option<Bulk<'_>> {
        Bulk::new(&self.plans, 0, [saved, self.new])
    }

    #[inline]
    fn in_tail(
        &self,
        plan: usize,
        old: Value<'_>,
        base: Option<Base<'_>>,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let at = out.len();
        out.resize(at + self.new[self.plans.plans[plan].types[1]].size, 0);
        self.value(plan, old, base, at, out)
    }

    /// Writes the record over the zeros at `at`, and appends the tail.
    fn value(
        &self,
        plan: usize,
        old: Value<'_>,
        base: Option<Base<'_>>,
        at: usize,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let TypedPlan { types: [_, ty], plan } = &self.plans.plans[plan];
        let new = &self.new[*ty];
        match plan {
            Plan::Copy => place(old.record, old.tail, at, out),
            &Plan::Widen { signed } => bulk::widen(old.record, signed, &mut out[at..at + new.size]),
            Plan::Double => bulk::double(old.record, &mut out[at..]),
            Plan::Id(holders) => {
                let ids = self.context.ids.expect("ids are followed only if they change");
                let is_any = matches!(new.shape.map(|shape| shape.form), Some(Form::Id(None)));
                place(&ids.follow(holders, is_any, old.record)?, &[], at, out);
            }
            Plan::Variants(variants) => {
                let steps = variants[old.tag()].as_ref().map_err(Error::incompatible)?;
                self.variant(steps, new, old, base, at, out)?;
            }
            &Plan::Array(element) => {
                let size = self.new[self.plans.plans[element].types[1]].size;
                let mut bases = base.map(|base| (base, base.value.parts()));
                for (index, old) in old.parts().enumerate() {
                    let base = bases
                        .as_mut()
                        .and_then(|(base, parts)| Some(Base { value: parts.next()?, ..*base }));
                    self.value(element, old, base, at + index * size, out)?;
                }
            }
            Plan::Items(items) => self.items(items, old, at, out)?,
            &Plan::Boxed(inner) => self.in_tail(inner, old, base, out)?,
            &Plan::Check(check) => self.checked(check, old, new, at, out)?,
            &Plan::Migrate(migration) => self.migrate(migration, old, *ty, base, at, out)?,
            Plan::Refuse(reason) => return Err(Error::incompatible(reason).into()),
        }
        Ok(())
    }

    /// Writes a serde value or an asset's key, if the game can take it.
    fn checked(
        &self,
        check: CheckTail,
        old: Value<'_>,
        new: &Type,
        at: usize,
        out: &mut Vec<u8>,
    ) -> Outcome {
        if self.context.is_made_up && self.purpose == Purpose::Load {
            return Ok(());
        }
        let start = out.len();
        match (&old.ty.form, new.shape.map(|shape| shape.form)) {
            (schema::Form::Opaque, Some(Form::Document(from_postcard))) => {
                let refusal = || {
                    Error::incompatible(alloc::format!(
                        "the saved value is not a valid `{}`",
                        new.name
                    ))
                };
                out.extend(from_postcard(old.tail).ok_or_else(refusal)?);
            }
            _ => out.extend_from_slice(old.tail),
        }
        pack_len(out.len() - start, &mut out[at..at + new.size]);
        let ignored = check(&out[start..]).map_err(Error::incompatible)?;
        if self.purpose == Purpose::Load {
            self.context
                .ignored
                .borrow_mut()
                .extend(ignored.iter().map(|field| label(&new.name, "", field)));
        }
        Ok(())
    }

    /// The elements of a list are built anew, so they have no base.
    fn items(&self, plans: &[usize], old: Value<'_>, at: usize, out: &mut Vec<u8>) -> Outcome {
        if plans.iter().all(|&plan| matches!(self.plans.plans[plan].plan, Plan::Copy)) {
            place(old.record, old.tail, at, out);
            return Ok(());
        }
        place(old.record, &[], at, out);
        if let (&[plan], true) = (plans, old.count() >= MANY)
            && let Some(bulk) = Bulk::new(&self.plans, plan, [old.schema, self.new])
        {
            let start = out.len();
            out.reserve(old.count() * bulk.sizes[1]);
            if old.tail.chunks(BATCH * bulk.sizes[0]).all(|batch| bulk.append(batch, None, out)) {
                return Ok(());
            }
            out.truncate(start);
        }
        if let &[key, value] = plans
            && !matches!(self.plans.plans[key].plan, Plan::Copy | Plan::Widen { .. })
        {
            return self.entries([key, value], old, out);
        }
        let mut items = old.parts().zip(plans.iter().cycle());
        items.try_for_each(|(item, &plan)| self.in_tail(plan, item, None, out))
    }

    /// Converts the entries of a map whose keys change, so that two may become one.
    fn entries(&self, [keys, values]: [usize; 2], map: Value<'_>, out: &mut Vec<u8>) -> Outcome {
        let mut seen = BTreeMap::new();
        for (key, value) in map.entries() {
            let start = out.len();
            self.in_tail(keys, key, None, out)?;
            if let Some(other) = seen.insert(out[start..].to_vec(), key) {
                return Err(Box::new(Error::incompatible(alloc::format!(
                    "its keys {other} and {key} would become one; add a migration of the field that merges them"
                ))));
            }
            self.in_tail(values, value, None, out)?;
        }
        Ok(())
    }

    #[inline]
    fn variant(
        &self,
        steps: &Steps,
        new: &Type,
        old: Value<'_>,
        base: Option<Base<'_>>,
        at: usize,
        out: &mut Vec<u8>,
    ) -> Outcome {
        steps.was_taken.set(true);
        let record = &mut out[at..at + new.size];
        for (byte, tag) in record.iter_mut().zip(steps.tag.to_le_bytes()).take(new.form.tag_size())
        {
            *byte = tag;
        }
        for &[from, to, len] in &steps.copies {
            record[to..to + len].copy_from_slice(&old.record[from..from + len]);
        }
        let base = base.filter(|base| base.value.tag() == steps.tag);
        for FieldStep { to, source, label } in &steps.fields {
            let base = base.map(|base| Base { value: base.value.field(to.index), ..base });
            match *source {
                FieldSource::Saved(from, plan) => {
                    self.value(plan, old.field(from.index), base, at + to.at, out)
                }
                FieldSource::Missing(ref default) => {
                    self.missing(to.ty, default.as_deref(), base, at + to.at, out)
                }
                FieldSource::Migrate(migration) => {
                    self.migrate(migration, old, to.ty, base, at + to.at, out)
                }
            }
            .map_err(|error| Box::new(error.in_field(label)))?;
        }
        Ok(())
    }

    #[inline]
    fn missing(
        &self,
        ty: usize,
        default: Option<&[u8]>,
        base: Option<Base<'_>>,
        at: usize,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let size = self.new[ty].size;
        match (base.filter(|base| !base.rebuilt || default.is_none()), default) {
            // A base has been taken out of its box, whose record is empty.
            (Some(Base { value, .. }), _) if value.record.len() != size => {
                out.extend_from_slice(value.record);
                out.extend_from_slice(value.tail);
            }
            (Some(Base { value, .. }), _) => place(value.record, value.tail, at, out),
            (None, Some(default)) => place(&default[..size], &default[size..], at, out),
            (None, None) if size == 0 && self.new[ty].fixed => {}
            (None, None) => {
                return Err(Error::incompatible(
                    "the save lacks it, and the value that it is in has to be built anew; give it \
                     `#[checkpoint(default)]` or `#[checkpoint(default = expression)]`",
                )
                .into());
            }
        }
        Ok(())
    }

    /// Writes a value of the type `ty`, which a migration makes from `old`.
    #[cold]
    fn migrate(
        &self,
        migration: usize,
        old: Value<'_>,
        ty: usize,
        base: Option<Base<'_>>,
        at: usize,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let record = Record { versions: self.versions, ..self.context.record(Some(old)) };
        let made = self.context.migrate(migration, record)?;
        let converter =
            self.context.converter(made.value(), (self.new, ty), made.versions, self.purpose);
        converter.value(0, made.value(), base, at, out)
    }
}

#[inline]
fn place(record: &[u8], tail: &[u8], at: usize, out: &mut Vec<u8>) {
    out[at..at + record.len()].copy_from_slice(record);
    if !tail.is_empty() {
        out.extend_from_slice(tail);
    }
}
