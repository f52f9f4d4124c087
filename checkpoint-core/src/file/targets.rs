//! The level's collections, and which of a file's tables goes into each.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::Error;
use super::manifest::{Manifest, describe};
use super::schema::GameType;
use crate::inspect::Dump;
use crate::inspect::dump::locations;
use crate::model::codec::Codec;
use crate::model::load::Load;
use crate::model::table::Role;
use crate::state::handles::skipped;
use crate::tables::body::{Body, Table};
use crate::{Portable, RestoreError};

/// Calls `visit` with each collection in `level` and its index, until one fails.
pub fn for_each_collection<T: Portable>(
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
    if index < locations(T::Codec::shape()).len() {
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
        manifests.push(describe(&tables[index], live)?);
        Ok(())
    })?;
    Ok(manifests)
}

pub fn mark_built<T: Portable>(level: &mut T) -> Result<(), Error> {
    let manifests = manifests(level)?;
    for_each_collection(level, |index, live| {
        let columns = live.columns().len();
        let labels = live.labels_mut();
        labels.manifest = Some(Arc::clone(&manifests[index]));
        labels.declared.extend(0..columns);
        labels.keys.append(&mut labels.new_keys);
        Ok(())
    })
}

/// What a load knows of one of the level's collections.
pub struct Target {
    pub game_types: Vec<(Role, &'static GameType)>,
    pub manifest: Option<Arc<[u8]>>,
    /// The index of its saved table, if the file has one.
    pub table: Option<usize>,
}

pub fn describe_collections<T: Portable>(level: &mut T) -> Result<Vec<Target>, Error> {
    let mut targets = Vec::new();
    for_each_collection(level, |_, live| {
        let columns = live.columns().into_iter();
        let game_types = columns.map(|(role, shape)| (role, GameType::of(shape))).collect();
        targets.push(Target { game_types, manifest: live.labels().manifest.clone(), table: None });
        Ok(())
    })?;
    Ok(targets)
}

/// The root's type, then each column's, and then those of their shared pointers' targets.
pub fn game_types_of(root: &'static GameType, targets: &[Target]) -> Vec<&'static GameType> {
    let columns = targets.iter().flat_map(|target| &target.game_types);
    let mut game_types: Vec<_> =
        [root].into_iter().chain(columns.map(|&(_, game_type)| game_type)).collect();
    game_types.extend(super::shared::target_types(&game_types));
    game_types
}

/// Finds each collection's saved table, and settles the manifest that it has after the load.
pub fn find_tables<T: Portable>(
    body: &Body<'_>,
    saved: &[Option<Manifest<'_>>],
    level: &mut T,
    targets: &mut [Target],
) -> Result<(), Error> {
    let locations = locations(T::Codec::shape());
    let mut of_live_level = None;
    let position = |path: &str| body.tables.iter().position(|table| table.path == path);
    for (index, live) in targets.iter_mut().enumerate() {
        live.table = locations[index].paths.iter().find_map(|path| position(path));
        match live.table.map(|table| &saved[table]) {
            // The save's objects would replace the level's own, and any that a patch has added.
            Some(None) => {
                let built = Manifest::parse(live.manifest.as_deref().unwrap_or_default())?;
                if built.is_some_and(|built| built.runs().next().is_some()) {
                    let collection = locations[index].paths[0].clone();
                    return Err(Error::SavedUnmarked { collection });
                }
            }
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

    let mut claims: Vec<_> =
        (0..).zip(&*targets).filter_map(|(index, target)| Some((target.table?, index))).collect();
    claims.sort_unstable();
    if let Some(&[(table, first), (_, second)]) = claims.array_windows().find(|[a, b]| a.0 == b.0) {
        let [first, second]: [&String; 2] =
            [first, second].map(|index: usize| &locations[index].paths[0]);
        let reason = format!(
            "both it and `{first}` would get the objects saved in `{}`; give only one of them that name or alias",
            body.tables[table].path
        );
        return Err(Error::incompatible(reason).in_field(second));
    }

    for table in unclaimed(body, targets) {
        let mut unfilled = targets
            .iter()
            .zip(locations)
            .filter(|(target, location)| target.table.is_none() && !location.has_default);
        if let Some((_, location)) = unfilled.find(|(target, _)| could_hold(target, table)) {
            let reason = format!(
                "the save lacks it, and has `{1}`, which is of the same type; if it was renamed or moved, \
                 add `#[checkpoint(alias = \"{0}.{1}\")]`, and if it is new, `#[checkpoint(default)]`",
                body.schema.root().name,
                table.path
            );
            return Err(Error::incompatible(reason).in_field(&location.paths[0]));
        }
    }
    Ok(())
}

/// The saved tables that go into no collection.
pub fn unclaimed<'b>(
    body: &'b Body<'b>,
    targets: &[Target],
) -> impl Iterator<Item = &'b Table<'b>> {
    let is_claimed = |index| targets.iter().any(|target| target.table == Some(index));
    body.tables
        .iter()
        .enumerate()
        .filter(move |&(index, _)| !is_claimed(index))
        .map(|(_, table)| table)
}

fn could_hold(target: &Target, table: &Table<'_>) -> bool {
    match target.game_types[..] {
        [(Role::Kind, game_type)] => {
            table.is_pool() && game_type.is_called(&table.columns[0].schema.name)
        }
        _ => !table.is_pool(),
    }
}
