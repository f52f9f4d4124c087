//! Readying a saved collection's objects for the level, and then putting them in it.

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
use crate::Transform;
use crate::arena::Reader;
use crate::inspect::body::{Column, Group, Object, run_len, state};
use crate::inspect::schema::Schema;
use crate::inspect::value::Value;
use crate::install::{Install, Link, Spot};
use crate::view::Records;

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

    /// Destroys the level's objects that the save lacks.
    pub fn clear(&self, live: &mut dyn Install) {
        if let Some(tree) = live.tree().filter(|_| self.moves.is_some()) {
            let orphans = self.group.order().filter(|&(_, parent)| self.parent(parent).is_none());
            let slots = orphans.filter_map(|(slot, _)| self.slot(slot));
            slots.filter(|&slot| self.stays[slot]).for_each(|slot| tree.uproot(slot));
        }
        live.clear_except(&self.stays, &self.generations);
    }

    fn parent(&self, saved: usize) -> Option<usize> {
        if saved == 0 { Some(0) } else { self.slot(saved) }
    }

    /// Gives every object its values and its place.
    pub fn fill(&self, values: &[Values<'_>], live: &mut dyn Install) {
        match self.group.tree {
            None => self.fill_pool(&mut Reader::new(&values[0]), live),
            Some(_) => self.fill_registry(values, live),
        }
        live.finish();
    }

    fn fill_pool(&self, values: &mut Reader<'_>, live: &mut dyn Install) {
        let (states, mut saved) = (self.group.states, 0);
        while saved < states.len() {
            let mut count = 1;
            if let Some(slot) = self.slot(saved).filter(|_| states[saved] == state::TRACKED) {
                if self.moves.is_none() {
                    count = run_len([&states[saved..], bytemuck::cast_slice(&self.stays[slot..])]);
                }
                live.fill(
                    Spot { slot, kind: 0, row: slot },
                    count,
                    !self.stays[slot],
                    Some(values),
                );
            }
            saved += count;
        }
    }

    fn fill_registry(&self, values: &[Values<'_>], live: &mut dyn Install) {
        let (objects, mut last_child) =
            (self.converted(values), alloc::vec![0u32; self.stays.len()]);
        for (saved, parent) in self.group.order() {
            let Some((slot, object)) = self.slot(saved).zip(objects[saved]) else { continue };
            let kind = self.kinds[object.column].expect("a type that is not known has no objects");
            let (state, new) = (self.group.states[saved], !self.stays[slot]);
            let values = &mut Reader::new(object.bytes);
            live.fill(
                Spot { slot, kind, row: object.row },
                1,
                new,
                (state == state::TRACKED).then_some(values),
            );
            let parent = self.parent(parent);
            // Its saved transform means nothing without the parent that it is relative to.
            let transform = Records::<Transform>::new(object.transform)
                .iter()
                .next()
                .filter(|_| parent.is_some());
            let after =
                core::mem::replace(&mut last_child[parent.unwrap_or(0)], slot as u32) as usize;
            let link = Link {
                parent: parent.unwrap_or(0),
                after,
                untracked: state == state::UNTRACKED,
                transform,
            };
            live.tree().expect("paired with a registry").link(slot, link, new);
        }
    }

    /// The saved objects, with the `values` that were prepared for them.
    fn converted<'v>(&'v self, values: &'v [Values<'_>]) -> Vec<Option<Object<'v>>> {
        let columns = self.group.columns.iter().zip(&self.kinds).zip(values);
        let columns = columns.map(|((column, kind), values)| Column {
            schema: kind.map_or(column.schema, |kind| self.natives[kind].schema),
            rows: column.rows,
            values,
        });
        let group = Group { columns: columns.collect(), ..*self.group };
        group.objects_where(|slot| self.slot(slot).is_some())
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
