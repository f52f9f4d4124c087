//! Laying a file over a level: everything that can fail, and only then the first change.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use fixedbitset::FixedBitSet;

use super::contents::Contents;
use super::convert::{Base, Context};
use super::hooks::{Batch, Constructor, Migrations};
use super::manifest::{Manifest, describe, entries_for_types};
use super::pairing::{Ids, Pairing};
use super::plan::same_name;
use super::prepare::Values;
use super::schema::GameType;
use super::validate::Fuel;
use super::{Error, Format};
use crate::inspect::Dump;
use crate::inspect::dump::paths;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::Codec;
use crate::model::load::{Load, Placement, Spot};
use crate::model::table::Role;
use crate::state::handles::skipped;
use crate::tables::body::{Body, ObjectIndex, PackedColumn, Table, run_len, state};
use crate::tables::cursor::Value;
use crate::tables::schema::Schema;
use crate::{Portable, RestoreError};

/// Calls `visit` with each collection in `level` and its index, until one fails.
fn for_each_collection<T: Portable>(
    level: &mut T,
    mut visit: impl FnMut(usize, &mut dyn Load) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut index = 0;
    let mut result = Ok(());
    T::Codec::collections_mut(level, &mut |collection| {
        if result.is_ok() {
            let name = collection.name();
            result = match (collection.is_busy(), collection.loader_mut()) {
                (true, _) => Err(RestoreError::Busy.into()),
                (_, None) => Err(Error::NoLoader { collection: name }),
                (_, Some(live)) => visit(index, live),
            };
        }
        index += 1;
    });
    if index < paths(T::Codec::shape()).len() {
        skipped(core::any::type_name::<T>(), "collections_mut");
    }
    result
}

/// The manifest of each collection in a level that has just been built.
fn manifests<T: Portable>(level: &mut T) -> Result<Vec<Arc<[u8]>>, Error> {
    let dump = Dump::of(level)?;
    let mut manifests = Vec::new();
    let tables = dump.body().tables;
    for_each_collection(level, |index, live| {
        manifests.push(describe(&tables[index], &live.labels().keys)?);
        Ok(())
    })?;
    Ok(manifests)
}

pub fn mark_built<T: Portable>(level: &mut T) -> Result<(), Error> {
    let manifests = manifests(level)?;
    for_each_collection(level, |index, live| {
        live.labels_mut().manifest = Some(Arc::clone(&manifests[index]));
        Ok(())
    })
}

/// What a load knows of one of the level's collections.
struct Target {
    game_types: Vec<(Role, &'static GameType)>,
    manifest: Option<Arc<[u8]>>,
    /// The index of its saved table, if the file has one.
    table: Option<usize>,
}

pub fn load<T: Portable>(
    format: &Format<'_, T>,
    local: &[Box<dyn Constructor<T> + '_>],
    bytes: &[u8],
    level: &mut T,
) -> Result<(), Error> {
    Schema::of(T::Codec::shape())?;
    let root = GameType::of(T::Codec::shape());
    let mut batches: Vec<_> =
        format.constructors.iter().map(|constructor| constructor.begin(level)).collect();
    batches.extend(local.iter().map(|constructor| constructor.begin(level)));
    let mut targets = describe_collections(level)?;
    let game_types: Vec<_> = [root]
        .into_iter()
        .chain(
            targets.iter().flat_map(|target| &target.game_types).map(|&(_, game_type)| game_type),
        )
        .collect();

    // A value that is to be migrated need not be valid today, even if its schema is the same.
    let is_current = |version| Migrations::since(version, &format.migrations).is_empty();
    let contents =
        Contents::open(bytes, |version| if is_current(version) { &game_types } else { &[] })?;
    if contents.version > format.version {
        return Err(Error::NewerGame { saved: contents.version, game: format.version });
    }
    let (body, saved_manifests) = contents.validate()?;
    let migrations = Migrations::since(contents.version, &format.migrations);
    migrations.check(&game_types)?;
    if !same_name(body.schema.root(), root.schema.root()) {
        let (saved, expected) = (body.schema.name.clone(), root.schema.name.clone());
        return Err(Error::WrongType { saved, expected });
    }
    find_tables(&body, &saved_manifests, level, &mut targets)?;

    let mut pairings = Vec::new();
    for_each_collection(level, |index, live| {
        let pair =
            |table| pair(&body, table, &saved_manifests[table], &targets[index], live, &migrations);
        pairings.push(targets[index].table.map(pair).transpose()?);
        Ok(())
    })?;
    let ids = Ids::new(pairings.iter().flatten());
    let context = Context::new(body.root(), ids.as_ref(), &migrations);
    let root = prepare_root(&body, root, &context, level)?;
    let mut values = Vec::new();
    for_each_collection(level, |index, live| {
        let prepared =
            pairings[index].as_ref().map(|pairing| pairing.prepare(&context, live, &mut batches));
        values.push(prepared.transpose()?.unwrap_or_default());
        Ok(())
    })?;

    commit(level, &targets, &pairings, &values, batches);
    Reader::new(&root).restore(&T::Codec::default(), level);
    Ok(())
}

fn describe_collections<T: Portable>(level: &mut T) -> Result<Vec<Target>, Error> {
    let mut targets = Vec::new();
    for_each_collection(level, |_, live| {
        let columns = live.columns().into_iter();
        let game_types = columns.map(|(role, shape)| (role, GameType::of(shape))).collect();
        targets.push(Target { game_types, manifest: live.labels().manifest.clone(), table: None });
        Ok(())
    })?;
    Ok(targets)
}

/// Finds each collection's saved table, and settles the manifest that it has after the load.
fn find_tables<T: Portable>(
    body: &Body<'_>,
    saved: &[Option<Manifest<'_>>],
    level: &mut T,
    targets: &mut [Target],
) -> Result<(), Error> {
    let paths = paths(T::Codec::shape());
    let mut of_live_level = None;
    let position = |path: &str| body.tables.iter().position(|table| table.path == path);
    for (index, live) in targets.iter_mut().enumerate() {
        live.table = paths[index].iter().find_map(|path| position(path));
        match live.table.map(|table| &saved[table]) {
            // The save has no manifest, so its objects replace all of the level's, whose own is emptied.
            Some(None) => live.manifest = live.manifest.take().map(|_| Arc::default()),
            Some(Some(_)) if live.manifest.is_none() => {
                if of_live_level.is_none() {
                    of_live_level = Some(manifests(level)?);
                }
                live.manifest =
                    of_live_level.as_ref().map(|manifests| Arc::clone(&manifests[index]));
            }
            _ => {}
        }
    }
    Ok(())
}

fn pair<'a>(
    body: &'a Body<'a>,
    table: usize,
    saved: &Option<Manifest<'_>>,
    Target { game_types, manifest, .. }: &'a Target,
    live: &mut dyn Load,
    migrations: &Migrations<'_>,
) -> Result<Pairing<'a>, Error> {
    let table = &body.tables[table];
    let lacks_kinds = live.has_kinds() && !table.has_kinds() && table.filled().next().is_some();
    if lacks_kinds || table.hierarchy.is_some() != live.hierarchy().is_some() {
        let reason = "it has changed from a pool to a registry, or to another sort of collection";
        return Err(Error::incompatible(reason).in_field(table.name()));
    }
    let mut pairing = Pairing::new(table, game_types)?;
    if let Some((saved, level)) =
        saved.as_ref().zip(Manifest::parse(manifest.as_deref().unwrap_or(&[]))?)
    {
        pairing.pair([saved, &level], live, migrations)?;
    }
    Ok(pairing)
}

fn prepare_root<'a, T: Portable>(
    body: &Body<'a>,
    game_type: &GameType,
    context: &Context<'_>,
    level: &T,
) -> Result<Values<'a>, Error> {
    if context.is_settled(body.schema, game_type.schema) {
        return game_type.validated(body.schema, 1, body.root.into());
    }
    let converter = context.loader(body.schema, game_type.schema);
    let mut present = Writer::default();
    let mut out = Vec::new();
    let base = converter.plans.reads_base().then(|| {
        present.value(&mut T::Codec::default(), level);
        Base { value: Value::root(game_type.schema, present.bytes()), rebuilt: false }
    });
    converter
        .append(body.root(), base, &mut out)
        .map_err(|error| error.in_field(&game_type.schema.name))?;
    game_type.validator.run(game_type.schema, 1, &out, &mut Fuel::unlimited())?;
    Ok(out.into())
}

fn commit<T: Portable>(
    level: &mut T,
    targets: &[Target],
    pairings: &[Option<Pairing<'_>>],
    values: &[Vec<Values<'_>>],
    batches: Vec<Batch<'_, T>>,
) {
    let paired = |level: &mut T, visit: &mut dyn FnMut(usize, &Pairing<'_>, &mut dyn Load)| {
        let mut pairings = pairings.iter().enumerate();
        T::Codec::collections_mut(level, &mut |collection| {
            if let Some((index, Some(pairing))) = pairings.next()
                && let Some(live) = collection.loader_mut()
            {
                visit(index, pairing, live);
            }
        });
    };
    paired(level, &mut |index, pairing, live| {
        // The names of saved types that this game lacks are kept, so that the next save still ties
        // their ids to this collection.
        let game_types = || targets.iter().flat_map(|live| &live.game_types);
        let unknown =
            |name: &&str| game_types().all(|(_, game_type)| game_type.schema.name != *name);
        live.labels_mut().manifest = targets[index].manifest.as_ref().map(|manifest| {
            let more = entries_for_types(
                manifest,
                pairing.retired.iter().map(String::as_str).filter(unknown),
            );
            if more.is_empty() {
                Arc::clone(manifest)
            } else {
                [manifest, &more[..]].concat().into()
            }
        });
        pairing.clear(live);
    });
    for mut batch in batches {
        batch.objects.adopt(level);
    }
    paired(level, &mut |index, pairing, live| pairing.fill(&values[index], live));
}

impl Pairing<'_> {
    /// Destroys the level's objects that the save lacks, and takes off the components that it lacks.
    pub fn clear(&self, live: &mut dyn Load) {
        if let Some(hierarchy) = live.hierarchy().filter(|_| self.moves.is_some()) {
            let orphans = self.table.order().filter(|&(_, parent)| self.parent(parent).is_none());
            let slots = orphans.filter_map(|(slot, _)| self.slot(slot));
            slots.filter(|&slot| self.stays[slot]).for_each(|slot| hierarchy.uproot(slot));
        }
        live.clear_except(&self.stays, &self.generations);
        if !self.table.has_kinds() {
            let slots = self.table.filled().filter_map(|saved| self.slot(saved));
            slots.filter(|&slot| !self.stays[slot]).for_each(|slot| live.spawn(slot));
        }
        for (column, &target) in self.table.columns.iter().zip(&self.columns) {
            if let Some(target) =
                target.filter(|_| column.role == Role::Component && column.slots.is_some())
            {
                self.remove_unsaved(column, target, live);
            }
        }
    }

    fn remove_unsaved(&self, column: &PackedColumn<'_>, target: usize, live: &mut dyn Load) {
        let mut is_saved = FixedBitSet::with_capacity(self.table.states.len());
        for (_, saved) in self.table.rows(column) {
            is_saved.insert(saved);
        }
        for slot in self
            .table
            .filled()
            .filter(|&saved| !is_saved[saved])
            .filter_map(|saved| self.slot(saved))
        {
            if self.stays[slot] && live.contains(target, slot) {
                live.remove(target, slot);
            }
        }
    }

    fn parent(&self, saved: usize) -> Option<usize> {
        if saved == 0 { Some(0) } else { self.slot(saved) }
    }

    /// Gives every object its values and its place.
    pub fn fill(&self, values: &[Values<'_>], live: &mut dyn Load) {
        if self.table.hierarchy.is_some() {
            self.fill_parents_first(values, live);
        } else {
            for ((column, &target), values) in
                self.table.columns.iter().zip(&self.columns).zip(values)
            {
                // A type that is not known has no objects.
                if let Some(target) = target {
                    self.fill_column(column, target, &mut Reader::new(values), live);
                }
            }
        }
        live.finish();
    }

    fn fill_column(
        &self,
        column: &PackedColumn<'_>,
        target: usize,
        values: &mut Reader<'_>,
        live: &mut dyn Load,
    ) {
        let spot = |slot, row| Spot { slot, column: target, row, is_new: !self.stays[slot] };
        if column.slots.is_some() || self.moves.is_some() {
            for (row, saved) in self.table.rows(column) {
                if let Some(slot) = self.slot(saved) {
                    live.fill(spot(slot, row), 1, Some(values));
                }
            }
            return;
        }
        let states = self.table.states;
        let mut slot = 0;
        while slot < states.len() {
            let count = run_len([&states[slot..], bytemuck::cast_slice(&self.stays[slot..])]);
            if states[slot] == state::TRACKED {
                live.fill(spot(slot, slot), count, Some(values));
            }
            slot += count;
        }
    }

    fn fill_parents_first(&self, values: &[Values<'_>], live: &mut dyn Load) {
        let table = self.with_prepared(values);
        let index = ObjectIndex::with_values_for(&table, |column, saved| {
            column.is_transform || self.slot(saved).is_some()
        });
        let mut last_child = vec![0u32; self.stays.len()];
        for (saved, parent) in self.table.order() {
            let Some(slot) = self.slot(saved) else { continue };
            let is_new = !self.stays[slot];
            let parent = self.parent(parent);
            for cell in index.cells(saved) {
                // A saved transform means nothing without the parent that it is relative to.
                if parent.is_none() && index.column(cell).is_transform {
                    continue;
                }
                let column =
                    self.columns[cell.column].expect("a type that is not known has no objects");
                let mut values = cell.bytes.map(Reader::new);
                live.fill(Spot { slot, column, row: cell.row, is_new }, 1, values.as_mut());
            }
            let parent = parent.unwrap_or(0);
            let after = core::mem::replace(&mut last_child[parent], slot as u32) as usize;
            let is_untracked = self.table.states[saved] == state::UNTRACKED;
            let hierarchy = live.hierarchy().expect("it was paired with one that has a hierarchy");
            hierarchy.place(slot, Placement { parent, after, is_untracked, is_new });
        }
    }

    /// The saved table, with the `values` that were prepared for it.
    fn with_prepared<'v>(&'v self, values: &'v [Values<'_>]) -> Table<'v> {
        let columns = self.table.columns.iter().zip(&self.columns).zip(values);
        let columns = columns.map(|((column, target), values)| PackedColumn {
            schema: target.map_or(column.schema, |target| self.game_types[target].1.schema),
            values,
            ..*column
        });
        Table { columns: columns.collect(), ..*self.table }
    }
}
