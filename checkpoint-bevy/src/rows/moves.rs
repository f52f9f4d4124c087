//! Finds the entities that may have moved, without looking each one up.
//!
//! Bevy lists a table's entities side by side, and fills a gap with the last of them. So an entity
//! that stands where it stood in a copy of the list has not moved, and nearly all do. Gaining or
//! losing a sparse-set component moves it to another archetype of the same table, so for tables
//! where that happens the archetypes' lists are copied too.

use bevy_ecs::archetype::{Archetype, ArchetypeEntity, ArchetypeId};
use bevy_ecs::prelude::*;
use bevy_ecs::storage::TableId;

use super::entity_rows::EntityRows;
use super::place::Place;
use crate::common::lists::{is_set, ones, put, reserve};

/// Up to this many entities for each row, comparing the lists beats looking up the rows.
const SCANS_PER_LOOKUP: usize = 6;

#[derive(Default)]
pub(crate) struct MoveFinder {
    /// The tables in which rows were seen, each with a copy of its list from the last look.
    tables: Vec<(TableId, Vec<Entity>)>,
    /// The same for archetypes. The list is empty unless the table is shared.
    archetypes: Vec<(ArchetypeId, Vec<Entity>)>,
    /// By archetype, whether it is in `archetypes`.
    watched: Vec<bool>,
    /// By table, whether it has an archetype with a sparse-set component.
    shared: Vec<bool>,
    /// How many of the world's archetypes `shared` accounts for.
    known: usize,
    /// Whether every row's entity is in the lists of the place where it was last seen.
    copied: bool,
}

impl MoveFinder {
    /// Notes that an entity with a row has been found in `archetype`.
    #[inline]
    pub fn watch(&mut self, world: &World, archetype: &Archetype) {
        if !is_set(&self.watched, archetype.id().index()) {
            self.start_watching(world, archetype);
        }
    }

    /// The archetypes in which rows have been seen, in that order.
    pub fn archetypes(&self) -> impl ExactSizeIterator<Item = ArchetypeId> {
        self.archetypes.iter().map(|&(id, _)| id)
    }

    #[cold]
    fn start_watching(&mut self, world: &World, archetype: &Archetype) {
        put(&mut self.watched, archetype.id().index(), true, false);
        let table = archetype.table_id();
        let mut list = Vec::new();
        if self.copied {
            update(
                &mut list,
                listed(&self.shared, archetype),
                ArchetypeEntity::id,
                &mut Vec::new(),
            );
        }
        self.archetypes.push((archetype.id(), list));
        if self.tables.iter().all(|&(id, _)| id != table) {
            let list = if self.copied { world.storages().tables[table].entities() } else { &[] };
            self.tables.push((table, list.to_vec()));
        }
    }

    /// Notes that a row has got another entity. The next search looks up every row.
    pub fn distrust(&mut self) {
        self.copied = false;
    }

    /// Lists the rows whose entities may not be where they were last seen, some of them twice.
    pub fn moved(&mut self, world: &World, rows: &EntityRows) -> Vec<usize> {
        self.find_shared(world);
        let table = |id: TableId| world.storages().tables[id].entities();
        let scans: usize = self.tables.iter().map(|&(id, _)| table(id).len()).sum();
        let copies = scans <= SCANS_PER_LOOKUP * rows.entities.len();
        let mut displaced = Vec::new();
        for (id, list) in &mut self.tables {
            update(list, if copies { table(*id) } else { &[] }, |&entity| entity, &mut displaced);
        }
        for (id, list) in &mut self.archetypes {
            let present = if copies { listed(&self.shared, &world.archetypes()[*id]) } else { &[] };
            update(list, present, ArchetypeEntity::id, &mut displaced);
        }

        if std::mem::replace(&mut self.copied, copies) && copies {
            return displaced.into_iter().filter_map(|entity| rows.row(entity)).collect();
        }
        let has_moved = |&row: &usize| match world.entities().get_spawned(rows.entities[row]) {
            Ok(location) if location.archetype_id == rows.archetypes[row] => {
                ![Place::NOWHERE, Place::new(location)].contains(&rows.places[row])
            }
            _ => !rows.is_lost(row),
        };
        (0..rows.entities.len()).filter(has_moved).collect()
    }

    fn find_shared(&mut self, world: &World) {
        let known = std::mem::replace(&mut self.known, world.archetypes().len());
        for archetype in world.archetypes().iter().skip(known) {
            let table = archetype.table_id().as_usize();
            if archetype.sparse_set_components().next().is_some() {
                self.copied &= is_set(&self.shared, table);
                put(&mut self.shared, table, true, false);
            }
        }
    }
}

/// The entities of `archetype`, if its table's list does not stand for them.
fn listed<'a>(shared: &[bool], archetype: &'a Archetype) -> &'a [ArchetypeEntity] {
    if is_set(shared, archetype.table_id().as_usize()) { archetype.entities() } else { &[] }
}

/// Makes `list` a copy of `present`, and appends the entities that this displaces.
#[inline]
fn update<T>(
    list: &mut Vec<Entity>,
    present: &[T],
    id: impl Fn(&T) -> Entity,
    displaced: &mut Vec<Entity>,
) {
    const GROUP: usize = 8;
    let (present, added) = present.split_at(present.len().min(list.len()));
    displaced.extend(list.drain(present.len()..));
    let difference = |(old, new): (&Entity, &T)| old.to_bits() ^ id(new).to_bits();
    let mut copy = |old: &mut [Entity], new: &[T]| {
        let differences = old.iter().zip(new).map(difference);
        for at in ones(differences.rfold(0, |bits, more| 2 * bits + u64::from(more != 0))) {
            displaced.push(std::mem::replace(&mut old[at], id(&new[at])));
        }
    };
    let (old, old_rest) = list.as_chunks_mut();
    let (new, new_rest) = present.as_chunks::<GROUP>();
    for (old, new) in old.iter_mut().zip(new) {
        let old: &mut [Entity; GROUP] = old;
        if old.iter().zip(new).map(difference).fold(0, |bits, more| bits | more) != 0 {
            std::hint::cold_path();
            copy(old, new);
        }
    }
    copy(old_rest, new_rest);
    reserve(list, added.len());
    list.extend(added.iter().map(id));
    if list.len() < list.capacity() / 4 {
        list.shrink_to(2 * list.len());
    }
}
