//! Laying a file over a level: everything that can fail, and only then the first change.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::construct::Batch;
use super::contents::Contents;
use super::convert::{Base, Context};
use super::ids::Ids;
use super::migrate::Migrations;
use super::origin::{Origin, describe, mentions};
use super::pairing::Pairing;
use super::plan::same_name;
use super::prepare::Values;
use super::schema::Native;
use super::validate::Fuel;
use super::{Error, Format};
use crate::arena::{Reader, Writer};
use crate::codec::Codec;
use crate::inspect::Dump;
use crate::inspect::body::Body;
use crate::inspect::capture::paths;
use crate::inspect::schema::Schema;
use crate::inspect::value::Value;
use crate::install::Install;
use crate::{Portable, RestoreError};

/// Calls `visit` with each collection in `level` and its index, until one fails.
fn each<T: Portable>(
    level: &mut T,
    mut visit: impl FnMut(usize, &mut dyn Install) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut index, mut result) = (0, Ok(()));
    T::Codec::collections_mut(level, &mut |collection| {
        if result.is_ok() {
            result = visit(index, collection.install());
        }
        index += 1;
    });
    result
}

/// The origin of each collection in a level that has just been built.
fn origins<T: Portable>(level: &mut T) -> Result<Vec<Arc<[u8]>>, Error> {
    let (dump, mut origins) = (Dump::of(level)?, Vec::new());
    let groups = dump.body().groups;
    each(level, |index, live| {
        describe(&groups[index], &live.roster().labels.keys).map(|origin| origins.push(origin))
    })?;
    Ok(origins)
}

pub fn mark_built<T: Portable>(level: &mut T) -> Result<(), Error> {
    let origins = origins(level)?;
    each(level, |index, live| {
        live.roster().labels.origin = Some(Arc::clone(&origins[index]));
        Ok(())
    })
}

/// What a load knows of one of the level's collections.
struct Live {
    natives: Vec<&'static Native>,
    origin: Option<Arc<[u8]>>,
    /// The index of its saved group, if the file has one.
    group: Option<usize>,
}

pub fn load<T: Portable>(format: &Format<'_, T>, bytes: &[u8], level: &mut T) -> Result<(), Error> {
    Schema::of(T::Codec::shape())?;
    let root = Native::of(T::Codec::shape());
    let mut batches: Vec<_> = format.constructors.iter().map(|it| it.begin(level)).collect();
    let mut lives = survey(level)?;
    let natives: Vec<_> =
        [root].into_iter().chain(lives.iter().flat_map(|it| it.natives.clone())).collect();

    // A value that is to be migrated need not be valid today, even if its schema is the same.
    let is_current = |version| Migrations::since(version, &format.migrations).is_empty();
    let contents =
        Contents::open(bytes, |version| if is_current(version) { &natives } else { &[] })?;
    if contents.version > format.version {
        return Err(Error::NewerGame { saved: contents.version, game: format.version });
    }
    let (body, saved_origins) = contents.validate()?;
    let migrations = Migrations::since(contents.version, &format.migrations);
    migrations.check(&natives)?;
    if !same_name(body.schema.root(), root.schema.root()) {
        let (saved, expected) = (body.schema.name.clone(), root.schema.name.clone());
        return Err(Error::WrongType { saved, expected });
    }
    find_groups(&body, &saved_origins, level, &mut lives)?;

    let mut pairings = Vec::new();
    each(level, |index, live| {
        let pair =
            |group| pair(&body, group, &saved_origins[group], &lives[index], live, &migrations);
        lives[index].group.map(pair).transpose().map(|pairing| pairings.push(pairing))
    })?;
    let ids = Ids::new(pairings.iter().flatten());
    let context = Context::new(body.root(), ids.as_ref(), &migrations);
    let root = prepare_root(&body, root, &context, level)?;
    let mut values = Vec::new();
    each(level, |index, live| {
        let prepared = pairings[index].as_ref().map(|it| it.prepare(&context, live, &mut batches));
        prepared.transpose().map(|prepared| values.push(prepared.unwrap_or_default()))
    })?;

    commit(level, &lives, &pairings, &values, batches);
    Reader::new(&root).restore(&T::Codec::default(), level);
    Ok(())
}

fn survey<T: Portable>(level: &mut T) -> Result<Vec<Live>, Error> {
    let mut lives = Vec::new();
    each(level, |_, live| {
        if live.tree().is_some_and(|tree| tree.is_busy()) {
            return Err(RestoreError::Busy.into());
        }
        let columns = (0..).map_while(|kind| live.column(kind));
        let natives = columns.map(|column| Native::of(column.shape())).collect();
        lives.push(Live { natives, origin: live.roster().labels.origin.clone(), group: None });
        Ok(())
    })?;
    Ok(lives)
}

/// Finds each collection's saved group, and settles the origin that it has after the load.
fn find_groups<T: Portable>(
    body: &Body<'_>,
    saved: &[Option<Origin<'_>>],
    level: &mut T,
    lives: &mut [Live],
) -> Result<(), Error> {
    let (paths, mut as_it_is) = (paths(T::Codec::shape()), None);
    let position = |path: &str| body.groups.iter().position(|group| group.path == path);
    for (index, live) in lives.iter_mut().enumerate() {
        live.group = paths[index].iter().find_map(|path| position(path));
        match live.group.map(|group| &saved[group]) {
            // The save's objects replace the level's, and none of them is known to be its own.
            Some(None) => live.origin = live.origin.take().map(|_| Arc::default()),
            Some(Some(_)) if live.origin.is_none() => {
                if as_it_is.is_none() {
                    as_it_is = Some(origins(level)?);
                }
                live.origin = as_it_is.as_ref().map(|origins| Arc::clone(&origins[index]));
            }
            _ => {}
        }
    }
    Ok(())
}

fn pair<'a>(
    body: &'a Body<'a>,
    group: usize,
    saved: &Option<Origin<'_>>,
    Live { natives, origin, .. }: &'a Live,
    live: &mut dyn Install,
    migrations: &Migrations<'_>,
) -> Result<Pairing<'a>, Error> {
    let group = &body.groups[group];
    if group.tree.is_some() != live.tree().is_some() {
        let reason = "it has changed from a pool to a registry, or the other way";
        return Err(Error::incompatible(reason).in_field(group.name()));
    }
    let mut pairing = Pairing::new(group, natives)?;
    if let Some((saved, level)) =
        saved.as_ref().zip(Origin::parse(origin.as_deref().unwrap_or(&[]))?)
    {
        pairing.pair([saved, &level], live, migrations)?;
    }
    Ok(pairing)
}

fn prepare_root<'a, T: Portable>(
    body: &Body<'a>,
    native: &Native,
    context: &Context<'_>,
    level: &T,
) -> Result<Values<'a>, Error> {
    if context.is_settled(body.schema, native.schema) {
        return native.vouch(body.schema, 1, body.root.into());
    }
    let converter = context.loader(body.schema, native.schema);
    let (mut present, mut out) = (Writer::default(), Vec::new());
    let base = converter.plans.reads_base().then(|| {
        present.value(&mut T::Codec::default(), level);
        Base { value: Value::root(native.schema, present.bytes()), rebuilt: false }
    });
    converter.append(body.root(), base, &mut out).map_err(|it| it.in_field(&native.schema.name))?;
    native.validator.run(native.schema, 1, &out, &mut Fuel::unlimited())?;
    Ok(out.into())
}

fn commit<T: Portable>(
    level: &mut T,
    lives: &[Live],
    pairings: &[Option<Pairing<'_>>],
    values: &[Vec<Values<'_>>],
    batches: Vec<Batch<'_, T>>,
) {
    let paired = |level: &mut T, visit: &mut dyn FnMut(usize, &Pairing<'_>, &mut dyn Install)| {
        let mut pairings = pairings.iter().enumerate();
        T::Codec::collections_mut(level, &mut |collection| {
            if let Some((index, Some(pairing))) = pairings.next() {
                visit(index, pairing, collection.install());
            }
        });
    };
    paired(level, &mut |index, pairing, live| {
        // The next save must still say whose the ids of types that nobody knows yet are.
        let natives = || lives.iter().flat_map(|live| &live.natives);
        let unknown = |name: &&str| natives().all(|native| native.schema.name != *name);
        live.roster().labels.origin = lives[index].origin.as_ref().map(|origin| {
            match mentions(origin, pairing.retired.iter().map(String::as_str).filter(unknown)) {
                more if more.is_empty() => Arc::clone(origin),
                more => [&origin[..], &more].concat().into(),
            }
        });
        pairing.clear(live);
    });
    batches.into_iter().for_each(|mut batch| batch.objects.adopt(level));
    paired(level, &mut |index, pairing, live| pairing.fill(&values[index], live));
}
