//! Refusing at a save what a load would have to refuse later, when the game in progress is gone.

use alloc::vec::Vec;
use core::cell::LazyCell;

use super::Error;
use super::construct::Holding;
use super::manifest::{Manifest, entries_for_types};
use super::schema::GameType;
use crate::model::load::Load;
use crate::model::table::Role;
use crate::tables::body::{Body, ObjectIndex, PackedColumn, Table, state};
use crate::tables::cursor::Value;
use crate::tables::schema::{Form, label};

const NO_CONSTRUCTOR: &str = "it is spawned in play and has fields that are not saved; give its type \
    a constructor with `Format::constructor`, and save through that format";
const UNTRACKED: &str = "it was spawned in play and is not tracked, so the save has none of its \
    fields; give its type a constructor with `Format::constructor`, and save through that format";
const TOO_FEW: &str = "several pools or registries hold its type, and not all have a constructor for \
    it; call `Format::constructor` for each";
const UNREGISTERED: &str = "a registry that has just been built may not know its type; call `register` \
    for the type when the level is built, or `file::mark_built` if the level is built with it";

/// Checks that a load can bring back the objects in `table`, and those of `live`'s types that play
/// has yet to spawn. `holdings` are those of all the level's collections.
///
/// Returns what to append to the collection's manifest.
pub fn check(
    table: &Table<'_>,
    live: &dyn Load,
    constructors: &[Holding],
    holdings: &[Holding],
) -> Result<Vec<u8>, Error> {
    let labels = live.labels();
    let manifest_bytes = labels.manifest.as_deref().unwrap_or_default();
    let manifest = Manifest::parse(manifest_bytes)?;
    let columns: Vec<_> =
        live.columns().into_iter().map(|(role, shape)| (role, GameType::of(shape))).collect();
    let mut names: Vec<_> =
        columns.iter().map(|&(role, game_type)| (role, game_type.schema.name.as_str())).collect();
    names.sort_unstable();
    // One with no objects now counts too, since a load could give it the other's records.
    if let Some([(_, name), _]) = names.array_windows().find(|[a, b]| a == b) {
        return Err(Error::same_name(table.name(), name));
    }
    let not_marked = || Error::NotMarked { collection: table.name().into() };
    if manifest.as_ref().is_some_and(|manifest| !manifest.precedes(table)) {
        return Err(not_marked());
    }
    check_keys(table, live, manifest.as_ref())?;
    let is_spawned = LazyCell::new(|| find_spawned(table, manifest.as_ref()));

    for (index, &(role, game_type)) in columns.iter().enumerate() {
        let name = game_type.schema.name.as_str();
        let saved =
            table.columns.iter().find(|column| column.role == role && column.schema.name == name);
        if saved.is_some_and(|column| column.is_transform) {
            continue;
        }
        let is_known = table.hierarchy.is_none() || labels.declared.contains(&index);
        if !is_known && saved.is_none_or(|column| table.rows(column).next().is_none()) {
            continue;
        }
        let is_built_with = |manifest: &Manifest<'_>| {
            manifest.0.iter().any(|kind| kind.name == name && !kind.is_empty())
        };
        let is_only_for_play = role == Role::Kind && !manifest.as_ref().is_some_and(is_built_with);
        let unbuildable =
            saved.and_then(|column| find_unbuildable(table, column, game_type, &is_spawned));
        let reason = match unbuildable {
            Some(_) if game_type.whole => UNTRACKED,
            Some(_) => NO_CONSTRUCTOR,
            None if is_only_for_play && !game_type.whole => NO_CONSTRUCTOR,
            None if !is_known && role == Role::Kind => UNREGISTERED,
            None => continue,
        };
        if labels.manifest.is_none() && reason != UNREGISTERED {
            return Err(not_marked());
        }
        let own = Holding { collection: live.type_name(), object: game_type };
        let [given, needed] =
            [constructors, holdings].map(|all| all.iter().filter(|&&other| other == own).count());
        if given < needed {
            let object = match unbuildable {
                Some(slot) => table.label(slot, name),
                None => alloc::format!("{}[{name}]", table.path),
            };
            let reason = if given == 0 { reason } else { TOO_FEW };
            return Err(Error::CannotRebuild { object, reason });
        }
    }

    let kinds = names.iter().filter(|(role, _)| *role == Role::Kind && !table.is_pool());
    Ok(entries_for_types(manifest_bytes, kinds.map(|&(_, name)| name)))
}

/// For each slot, whether it has an object that is not the level's own. Empty if none has.
fn find_spawned(table: &Table<'_>, manifest: Option<&Manifest<'_>>) -> Vec<bool> {
    let is_built = manifest.unwrap_or(&Manifest(Vec::new())).find_built(table);
    let slots = is_built.into_iter().zip(table.states);
    let is_spawned: Vec<_> =
        slots.map(|(is_built, &slot_state)| !is_built & (slot_state != state::VACANT)).collect();
    if bytemuck::cast_slice::<_, u8>(&is_spawned).contains(&1) { is_spawned } else { Vec::new() }
}

/// The slot of an object in `column` that is not the level's own, and cannot be built from its bytes.
fn find_unbuildable(
    table: &Table<'_>,
    column: &PackedColumn<'_>,
    game_type: &GameType,
    is_spawned: &LazyCell<Vec<bool>, impl FnOnce() -> Vec<bool>>,
) -> Option<usize> {
    if (game_type.whole && !table.states.contains(&state::UNTRACKED)) || is_spawned.is_empty() {
        return None;
    }
    let is_spawned = &is_spawned[..];
    let mut slots = table.rows(column).map(|(_, slot)| slot);
    slots.find(|&slot| is_spawned[slot] && !game_type.can_build(table.states[slot]))
}

/// A key that came after the level was marked is in no manifest, and so would be of no use to a patch.
fn check_keys(
    table: &Table<'_>,
    live: &dyn Load,
    manifest: Option<&Manifest<'_>>,
) -> Result<(), Error> {
    let Some(manifest) = manifest.filter(|_| !live.labels().new_keys.is_empty()) else {
        return Ok(());
    };
    for (slots, generation) in manifest.runs() {
        let mut late = live.labels().new_keys.range(slots);
        if let Some((&slot, _)) = late.find(|(_, key)| key.slot.generation as usize == generation) {
            return Err(Error::LateKey { object: ObjectIndex::new(table).label(slot) });
        }
    }
    Ok(())
}

/// Checks that serde can read back each value that it has written. The `body` is known to be sound.
pub fn check_documents(body: &Body<'_>) -> Result<(), Error> {
    check_document(body.root()).map_err(|error| error.in_field(&body.schema.name))?;
    let columns = body.tables.iter().flat_map(|table| &table.columns);
    for column in columns.filter(|column| !column.schema.root().fixed) {
        for value in column.read_values() {
            check_document(value).map_err(|error| error.in_field(&column.schema.name))?;
        }
    }
    Ok(())
}

fn check_document(value: Value<'_>) -> Result<(), Error> {
    match (&value.ty.form, value.ty.shape.and_then(|shape| shape.check_tail), value.variant()) {
        _ if value.ty.fixed => Ok(()),
        (Form::Document, Some(check), _) => {
            check(value.tail).map(drop).map_err(Error::incompatible)
        }
        (_, _, Some(body)) => value.fields().try_for_each(|(name, field)| {
            check_document(field)
                .map_err(|error| error.in_field(&label(&value.ty.name, &body.name, name)))
        }),
        _ => value.parts().try_for_each(check_document),
    }
}
