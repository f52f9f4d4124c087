//! Laying a file over a level: everything that can fail, and only then the first change.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::commit::commit;
use super::construct::Constructor;
use super::contents::Contents;
use super::convert::{Base, Context};
use super::envelope::Envelope;
use super::ids::Ids;
use super::manifest::Manifest;
use super::migrations::{Migration, Migrations, Versions};
use super::pairing::{Pairing, have_no_common_key};
use super::plan::same_name;
use super::prepare::Values;
use super::schema::GameType;
use super::targets::{
    Target, describe_collections, find_tables, for_each_collection, game_types_of, unclaimed,
};
use super::{Error, Loaded, level_id, shared};
use crate::model::arena::{Mode, Writer};
use crate::model::codec::Codec;
use crate::model::load::Load;
use crate::tables::body::{Body, ObjectIndex};
use crate::tables::cursor::Value;
use crate::tables::schema::Schema;
use crate::tables::wire::Blocks;
use crate::{Portable, tables};

/// What a [`Format`](super::Format) has to say to a load.
pub struct Settings<'a, T> {
    /// The versions that it has been told how to reach.
    pub versions: &'a BTreeSet<u32>,
    pub migrations: &'a [Migration<'a>],
    pub constructors: Vec<&'a dyn Constructor<T>>,
}

pub fn load<T: Portable>(
    settings: &Settings<'_, T>,
    bytes: &[u8],
    level: &mut T,
) -> Result<Loaded, Error> {
    Schema::of(T::Codec::shape())?;
    let root = GameType::of(T::Codec::shape());
    let mut batches: Vec<_> =
        settings.constructors.iter().map(|constructor| constructor.begin(level)).collect();
    let mut targets = describe_collections(level)?;
    let game_types = game_types_of(root, &targets);

    let envelope = Envelope::open(bytes)?;
    let versions = check_versions(envelope.start.version, root, settings.versions)?;
    let migrations = Migrations::new(versions, settings.migrations, &game_types)?;
    let contents = envelope.contents()?;
    // A value that is to be migrated need not be valid today, even if its schema is the same.
    let contents = Contents::parse(
        Blocks::new(&[], &contents),
        if migrations.is_empty() { &game_types } else { &[] },
    )?;
    let (mut body, saved_manifests) = contents.validate()?;
    let shared_table = body.tables.pop_if(|table| table.path == tables::shared::PATH);
    check_root(body.schema, root)?;
    let has_level_id = root.has_level_id && level_id::is_in(body.schema, root, &migrations);
    if has_level_id {
        // This comes first, since all that follows would refuse another level with a worse reason.
        let context = Context::new(body.root(), None, &migrations);
        level_id::check(root, &prepare_root(&body, root, &context, level)?, level)?;
    }

    find_tables(&body, &saved_manifests, level, &mut targets)?;
    let mut pairings = Vec::new();
    for_each_collection(level, |index, live| {
        let pair =
            |table| pair(&body, table, &saved_manifests[table], &targets[index], live, &migrations);
        pairings.push(targets[index].table.map(pair).transpose()?);
        Ok(())
    })?;
    if !has_level_id && have_no_common_key(pairings.iter().flatten()) {
        return Err(Error::OtherLevel { reason: "it has no key in common with this one".into() });
    }

    let ids = Ids::new(pairings.iter().flatten());
    let context = Context::new(body.root(), ids.as_ref(), &migrations);
    let root_value = prepare_root(&body, root, &context, level)?;
    if root.has_setters {
        context.checking().read(&root_value).check_file::<T, T::Codec>(level)?;
    }
    let mut values = Vec::new();
    for_each_collection(level, |index, live| {
        let prepared =
            pairings[index].as_ref().map(|pairing| pairing.prepare(&context, live, &mut batches));
        values.push(prepared.transpose()?.unwrap_or_default());
        Ok(())
    })?;

    let columns = pairings
        .iter()
        .zip(&values)
        .filter_map(|(pairing, values)| Some(pairing.as_ref()?.typed(values)));
    let all_values = [(root, &root_value[..])].into_iter().chain(columns.flatten());
    let graph = shared::prepare(shared_table.as_ref(), all_values, &context, level)?;

    let mut loaded = Loaded { version: versions.from, ..Loaded::default() };
    context.report(&mut loaded);
    loaded.dropped_objects.extend(pairings.iter().flatten().flat_map(Pairing::dropped));
    for table in unclaimed(&body, &targets) {
        let index = ObjectIndex::new(table);
        loaded.dropped_objects.extend(table.filled().map(|slot| index.label(slot)));
    }

    let mode = Mode { graph: Some(&graph), ..context.checking() };
    graph.revive(&|_| {});
    graph.restore(&mode);
    commit(level, &targets, &pairings, &values, batches, &mode);
    mode.read(&root_value).restore(&T::Codec::default(), level);
    Ok(loaded)
}

pub fn check_root(saved: &Schema, root: &GameType) -> Result<(), Error> {
    if same_name(saved.root(), root.schema.root()) {
        return Ok(());
    }
    Err(Error::WrongType { saved: saved.name.clone(), expected: root.schema.name.clone() })
}

pub fn check_versions(
    saved: u32,
    root: &GameType,
    known: &BTreeSet<u32>,
) -> Result<Versions, Error> {
    let game = root.version;
    let format = known.last().copied().unwrap_or(0);
    if known.contains(&0) {
        Err(Error::VersionZero)
    } else if format > game {
        Err(Error::UndeclaredVersion { format, game })
    } else if saved > game {
        Err(Error::NewerGame { saved, game })
    } else if saved < game && format < game {
        Err(Error::NoUpgrade { saved, game })
    } else {
        Ok(Versions { from: saved, to: game })
    }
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
    let mut pairing = Pairing::new(table, game_types, live)?;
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
    game_type.validate(1, &out)?;
    Ok(out.into())
}
