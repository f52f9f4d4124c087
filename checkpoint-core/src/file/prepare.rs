//! Readying a saved collection's objects for the level, which is left untouched.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::construct::{Batch, Staged, address};
use super::contents::tracked;
use super::convert::Context;
use super::error::ensure;
use super::pairing::Pairing;
use super::pending::Pending;
use super::schema::Native;
use super::validate::Fuel;
use super::{Error, Record};
use crate::arena::Reader;
use crate::inspect::body::{Column, state};
use crate::inspect::schema::Schema;
use crate::inspect::value::Value;
use crate::install::{Install, Spot};

/// A saved column's values, as the game would have saved them.
pub type Values<'a> = Cow<'a, [u8]>;

impl<'a> Pairing<'a> {
    /// Converts and validates every value, and constructs the objects that need it.
    pub fn prepare<L>(
        &self,
        context: &Context<'_>,
        live: &mut dyn Install,
        batches: &mut [Batch<'_, L>],
    ) -> Result<Vec<Values<'a>>, Error> {
        let (group, address) = (self.group, address(live));
        let columns = group.columns.iter().zip(&self.kinds).map(|(column, &kind)| {
            let Some(kind) = kind else {
                return match group.rows(column).find(|&(_, slot)| self.slot(slot).is_some()) {
                    Some((_, slot)) => Err(self.cannot_rebuild(slot, column, UNKNOWN)),
                    None => Ok(Values::default()),
                };
            };
            let batch = batches.iter_mut().rfind(|batch| batch.target == (address, kind));
            let constructor = batch.map(|batch| &mut *batch.objects as _);
            self.prepare_column(column, kind, context, live, constructor)
        });
        columns.collect()
    }

    fn prepare_column<L>(
        &self,
        column: &Column<'a>,
        kind: usize,
        context: &Context<'_>,
        live: &mut dyn Install,
        mut constructor: Option<&mut dyn Staged<L>>,
    ) -> Result<Values<'a>, Error> {
        let (group, native) = (self.group, self.natives[kind]);
        let (new, count) = (&**native.schema, tracked(group, column));
        if count > 0 {
            Schema::of(native.shape)?;
        }
        self.check_objects(column, kind, live, constructor.is_some())?;
        if self.moves.is_none() && constructor.is_none() && context.is_settled(column.schema, new) {
            return native.vouch(column.schema, count, column.values.into());
        }
        let converter = context.loader(column.schema, new);
        let reads_base = converter.plans.reads_base();
        let mut pending = Pending::new(&converter, column, new, count);
        let mut values = Reader::new(column.values);
        for (row, saved) in group.rows(column) {
            let start = values.rest();
            let value = (group.states[saved] == state::TRACKED)
                .then(|| Value::read(column.schema, column.schema.root, &mut values));
            let Some(slot) = self.slot(saved) else { continue };
            let stays = self.stays[slot];
            let has_base = reads_base && (stays || constructor.is_some());
            if value.is_some() {
                pending.push(
                    &start[..start.len() - values.rest().len()],
                    has_base.then_some(!stays),
                )?;
            }
            let base = (has_base && value.is_some()).then_some(&mut pending.bases);
            match &mut constructor {
                _ if stays => base.into_iter().for_each(|out| live.write(slot, out)),
                Some(constructor) => {
                    let made =
                        constructor.make(Spot { slot, kind, row }, Record { value, context }, base);
                    made.map_err(|error| error.in_field(&new.name))?;
                }
                None => {}
            }
        }
        let (count, out) = pending.finish()?;
        native.validator.run(new, count, &out, &mut Fuel::unlimited())?;
        Ok(out.into())
    }

    /// Checks that each saved object is of its partner's type, or else can be built.
    fn check_objects(
        &self,
        column: &Column<'_>,
        kind: usize,
        live: &mut dyn Install,
        constructs: bool,
    ) -> Result<(), Error> {
        let (group, native) = (self.group, self.natives[kind]);
        let tree = live.tree();
        if tree.is_none() && self.lost.is_empty() && (native.whole || constructs || self.all_stay())
        {
            return Ok(());
        }
        for (_, saved) in group.rows(column) {
            let Some(slot) = self.slot(saved) else { continue };
            if self.stays[slot] {
                let fits = tree.as_ref().is_none_or(|tree| tree.kind(slot) == kind);
                ensure(fits, "an object of the level is saved as another type")?;
                continue;
            }
            let reason = match native.whole {
                _ if native.can_build(group.states[saved]) => continue,
                _ if self.lost.binary_search(&slot).is_ok() => LOST,
                _ if constructs => continue,
                true => UNTRACKED,
                false => PARTIAL,
            };
            return Err(self.cannot_rebuild(saved, column, reason));
        }
        Ok(())
    }

    fn all_stay(&self) -> bool {
        let slots = self.group.states.iter().zip(&self.stays);
        self.moves.is_none()
            && slots.fold(true, |all, (&it, &stays)| all & (stays | (it == state::VACANT)))
    }

    fn cannot_rebuild(&self, slot: usize, column: &Column<'_>, reason: &'static str) -> Error {
        Error::CannotRebuild { object: self.group.label_as(slot, &column.schema.name), reason }
    }
}

impl Native {
    /// Passes on bytes that need no conversion, once they are known to be values of this type.
    pub fn vouch<'a>(
        &self,
        saved: &Schema,
        count: usize,
        values: Values<'a>,
    ) -> Result<Values<'a>, Error> {
        if !core::ptr::eq(saved, &**self.schema) {
            self.validator.run(self.schema, count, &values, &mut Fuel::unlimited())?;
        }
        Ok(values)
    }
}

const UNKNOWN: &str = "the registry does not know its type; call `register` for the type, give \
    it a constructor, or if it was renamed an `alias`";
const PARTIAL: &str = "it was spawned in play and has fields that are not saved; give its type a \
    constructor with `Format::constructor`";
const UNTRACKED: &str = "it was spawned in play and not tracked, so the save has none of its \
    fields; give its type a constructor with `Format::constructor`";
const LOST: &str = "the level was built with it, and play has since destroyed it; build the level \
    afresh, and load over that";
