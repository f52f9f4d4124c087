//! Readying a saved collection's objects for the level, which is left untouched.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use super::Error;
use super::bulk::{BATCH, Bulk};
use super::construct::{Batch, Staged, address};
use super::contents::tracked;
use super::convert::{Base, Context, Converter};
use super::error::ensure;
use super::pairing::Pairing;
use super::schema::GameType;
use crate::model::arena::{Mode, Reader, Writer};
use crate::model::load::{Load, Spot};
use crate::model::table::{Role, number};
use crate::tables::body::{PackedColumn, state};
use crate::tables::cursor::Value;
use crate::tables::schema::Schema;

/// A saved column's values, as the game would have saved them.
pub type Values<'a> = Cow<'a, [u8]>;

impl<'a> Pairing<'a> {
    /// Converts and validates every value, and constructs the objects that need it.
    pub fn prepare<L>(
        &self,
        context: &Context<'_>,
        live: &dyn Load,
        batches: &mut [Batch<'_, L>],
    ) -> Result<Vec<Values<'a>>, Error> {
        let table = self.table;
        let address = address(live);
        let columns = table.columns.iter().zip(&self.columns).map(|(column, &target)| {
            let Some(target) = target else {
                return match table.rows(column).find(|&(_, slot)| self.slot(slot).is_some()) {
                    Some((_, slot)) => Err(self.cannot_rebuild(slot, column, UNKNOWN)),
                    None => Ok(Values::default()),
                };
            };
            if column.is_transform {
                return Ok(column.values.into());
            }
            let mut batch = batches.iter_mut().rfind(|batch| batch.target == (address, target));
            let made_before = batch.as_ref().map_or(0, |batch| batch.objects.count());
            let constructor = batch.as_mut().map(|batch| &mut *batch.objects as _);
            let values = self.prepare_column(column, target, context, live, constructor)?;
            if self.game_types[target].1.has_setters {
                let made = batch.map(|batch| (&*batch.objects, made_before));
                self.ask_setters(column, target, (&values, &context.checking()), live, made)?;
            }
            Ok(values)
        });
        columns.collect()
    }

    /// The [prepared](Self::prepare) values of each column that the level has, with their type.
    pub fn typed<'v>(
        &'v self,
        values: &'v [Values<'_>],
    ) -> impl Iterator<Item = (&'static GameType, &'v [u8])> {
        let columns = self.columns.iter().zip(values);
        columns.filter_map(|(&column, values)| Some((self.game_types[column?].1, &values[..])))
    }

    fn prepare_column<L>(
        &self,
        column: &PackedColumn<'a>,
        target: usize,
        context: &Context<'_>,
        live: &dyn Load,
        mut constructor: Option<&mut dyn Staged<L>>,
    ) -> Result<Values<'a>, Error> {
        let table = self.table;
        let game_type = self.game_types[target].1;
        let new = &**game_type.schema;
        let count = tracked(table, column);
        if count > 0 {
            Schema::of(game_type.shape)?;
        }
        self.check_objects(column, target, live, constructor.is_some())?;
        if self.moves.is_none() && constructor.is_none() && context.is_settled(column.schema, new) {
            return game_type.validated(column.schema, count, column.values.into());
        }
        let converter = context.loader(column.schema, new);
        let reads_base = converter.plans.reads_base();
        let mut pending = Pending::new(&converter, column, new, count);
        let mut values = Reader::new(column.values);
        for (row, saved) in table.rows(column) {
            let is_tracked = table.states[saved] == state::TRACKED;
            let bytes = is_tracked.then(|| Value::take(column.schema, &mut values));
            let Some(slot) = self.slot(saved) else { continue };
            let is_there = self.has_value(column, target, slot, live);
            let source = match (reads_base, is_there, &constructor) {
                (true, true, _) => BaseSource::Live,
                (true, false, Some(_)) => BaseSource::Constructor,
                _ => BaseSource::None,
            };
            if let Some(bytes) = bytes {
                pending.push(bytes, source)?;
            }
            let base = (source != BaseSource::None && is_tracked).then_some(&mut pending.bases);
            if is_there {
                if let Some(base) = base {
                    live.write(target, slot, base);
                }
            } else if let Some(constructor) = &mut constructor {
                let spot = Spot { slot, column: target, row, is_new: !self.stays[slot] };
                let value = bytes.map(|bytes| Value::root(column.schema, bytes));
                let made = constructor.make(spot, context.record(value), base);
                made.map_err(|error| error.in_field(&new.name))?;
            }
        }
        let (count, out) = pending.finish()?;
        game_type.validate(count, &out)?;
        Ok(out.into())
    }

    /// Whether the object in `slot` outlives the load, and has a value in the column already.
    #[inline]
    fn has_value(
        &self,
        column: &PackedColumn<'_>,
        target: usize,
        slot: usize,
        live: &dyn Load,
    ) -> bool {
        self.stays[slot] && (column.role == Role::Kind || live.contains(target, slot))
    }

    /// Lets each `With` refuse its part of `values`. `made` has the objects that the level lacks, and the
    /// index of this column's first.
    fn ask_setters<L>(
        &self,
        column: &PackedColumn<'_>,
        target: usize,
        (values, mode): (&[u8], &Mode<'_>),
        live: &dyn Load,
        mut made: Option<(&dyn Staged<L>, usize)>,
    ) -> Result<(), Error> {
        let mut values = Reader::new(values);
        for (_, saved) in self.table.rows(column) {
            let Some(slot) = self.slot(saved) else { continue };
            let is_tracked = self.table.states[saved] == state::TRACKED;
            let bytes =
                is_tracked.then(|| Value::take(self.game_types[target].1.schema, &mut values));
            if self.has_value(column, target, slot, live) {
                bytes
                    .map_or(Ok(()), |bytes| live.check_file(target, slot, &mut mode.read(bytes)))?;
            } else if let Some((made, index)) = &mut made {
                bytes.map_or(Ok(()), |bytes| made.check_file(*index, &mut mode.read(bytes)))?;
                *index += 1;
            }
        }
        Ok(())
    }

    /// Checks that each saved object is of its partner's type, or else can be built.
    fn check_objects(
        &self,
        column: &PackedColumn<'_>,
        target: usize,
        live: &dyn Load,
        constructs: bool,
    ) -> Result<(), Error> {
        let table = self.table;
        let game_type = self.game_types[target].1;
        if table.is_pool()
            && self.lost.is_empty()
            && (game_type.whole || constructs || self.all_stay())
        {
            return Ok(());
        }
        if let (None, Some(slots)) = (&self.moves, column.slots) {
            let mut filled = slots.iter().map(|&slot| number(slot)).filter(|&slot| slot != 0);
            let builds_any = game_type.whole && !table.states.contains(&state::UNTRACKED);
            let are_new_ones_fine = self.lost.is_empty() && (builds_any || constructs);
            if (are_new_ones_fine || filled.all(|slot| self.stays[slot]))
                && live.contains_all(target, slots, &self.stays)
            {
                return Ok(());
            }
        }
        for (_, saved) in table.rows(column) {
            let Some(slot) = self.slot(saved) else { continue };
            if self.stays[slot] && live.contains(target, slot) {
                continue;
            }
            let is_retyped = self.stays[slot] && column.role == Role::Kind;
            ensure(!is_retyped, "an object of the level is saved as another type")?;
            let reason = match game_type.whole {
                _ if game_type.can_build(table.states[saved]) => continue,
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
        let slots = self.table.states.iter().zip(&self.stays);
        self.moves.is_none()
            && slots.fold(true, |all, (&saved, &stays)| all & (stays | (saved == state::VACANT)))
    }

    fn cannot_rebuild(
        &self,
        slot: usize,
        column: &PackedColumn<'_>,
        reason: &'static str,
    ) -> Error {
        Error::CannotRebuild { object: self.table.label(slot, &column.schema.name), reason }
    }
}

impl GameType {
    /// Passes on bytes that need no conversion, once they are known to be values of this type.
    pub fn validated<'a>(
        &self,
        saved: &Schema,
        count: usize,
        values: Values<'a>,
    ) -> Result<Values<'a>, Error> {
        if !core::ptr::eq(saved, &**self.schema) {
            self.validate(count, &values)?;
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

/// Where an object's [`Base`] comes from.
#[derive(Clone, Copy, PartialEq)]
enum BaseSource {
    None,
    Live,
    Constructor,
}

/// A column's saved values, gathered so that they can be converted a batch at a time.
struct Pending<'a> {
    converter: &'a Converter<'a>,
    bulk: Option<Bulk<'a>>,
    /// The saved schema and the game's.
    schemas: [&'a Schema; 2],
    saved: Vec<u8>,
    waiting: usize,
    /// The present value of each waiting object, if they have them.
    pub bases: Writer,
    source: BaseSource,
    out: Vec<u8>,
    converted: usize,
}

impl<'a> Pending<'a> {
    pub fn new(
        converter: &'a Converter<'a>,
        column: &PackedColumn<'a>,
        new: &'a Schema,
        count: usize,
    ) -> Self {
        Self {
            converter,
            bulk: converter.bulk(column.schema),
            schemas: [column.schema, new],
            saved: Vec::new(),
            waiting: 0,
            bases: Writer::default(),
            source: BaseSource::None,
            out: Vec::with_capacity(
                column
                    .values
                    .len()
                    .max(count.saturating_mul(new.root().size).min(super::MAX_BYTES)),
            ),
            converted: 0,
        }
    }

    /// Adds a saved value. If it has a base, that must be written next.
    #[inline]
    pub fn push(&mut self, saved: &[u8], source: BaseSource) -> Result<(), Error> {
        if self.waiting == BATCH || source != self.source {
            self.flush()?;
            self.source = source;
        }
        self.saved.extend_from_slice(saved);
        self.waiting += 1;
        Ok(())
    }

    /// How many values there are, and what they have become.
    pub fn finish(mut self) -> Result<(usize, Vec<u8>), Error> {
        self.flush()?;
        Ok((self.converted, self.out))
    }

    fn flush(&mut self) -> Result<(), Error> {
        let [old, new] = self.schemas;
        let rebuilt = self.source == BaseSource::Constructor;
        let bases = (self.source != BaseSource::None).then(|| self.bases.bytes());
        let is_done = self.bulk.as_ref().is_some_and(|bulk| {
            bulk.append(&self.saved, bases.map(|bases| (bases, rebuilt)), &mut self.out)
        });
        if !is_done {
            let mut saved = Reader::new(&self.saved);
            let mut bases = bases.map(Reader::new);
            for _ in 0..self.waiting {
                let value = Value::read(old, old.root, &mut saved);
                let base = bases.as_mut().map(|bases| Value::read(new, new.root, bases));
                let base = base.map(|value| Base { value, rebuilt });
                let result = self.converter.append(value, base, &mut self.out);
                result.map_err(|error| error.in_field(&new.name))?;
            }
        }
        self.converted += core::mem::take(&mut self.waiting);
        self.saved.clear();
        self.bases.clear();
        Ok(())
    }
}
