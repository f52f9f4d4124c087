//! Deciding which of the level's objects each saved object is.
//!
//! The level's objects always keep their ids, since its untagged fields and the rest of the program
//! may hold them. Where the save numbers them differently, it is the save's ids that are rewritten.

use alloc::borrow::Cow;
use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::Error;
use super::error::ensure;
use super::manifest::{BuiltObjects, Manifest, id};
use super::migrations::Migrations;
use super::schema::GameType;
use crate::AnyId;
use crate::model::load::Load;
use crate::model::table::{Role, Slot, Word, number};
use crate::tables::body::{ObjectIndex, Table};

/// A saved collection, laid over one of the level's.
pub struct Pairing<'a> {
    pub table: &'a Table<'a>,
    /// The level's columns.
    pub game_types: &'a [(Role, &'static GameType)],
    /// The level's column for each saved one, if it knows the type.
    pub columns: Vec<Option<usize>>,
    /// For each of the level's slots: whether its object outlives the load, and its generation then.
    pub stays: Vec<bool>,
    pub generations: Cow<'a, [Word]>,
    /// The slots of the level's own objects that the save has but play has since destroyed, in order.
    pub lost: Vec<usize>,
    /// The types that the save's collection knew, and that this one does not.
    pub retired: BTreeSet<String>,
    keys: KeyCounts,
    /// `None` if every object is saved under the id that it has in the level.
    pub moves: Option<Moves>,
}

/// How many keys the save's level and this one were built with, and how many both were.
#[derive(Clone, Copy, Default)]
struct KeyCounts {
    saved: usize,
    level: usize,
    common: usize,
}

/// Whether both levels have keys and share none, which no patch of a level would bring about.
pub fn have_no_common_key<'a>(pairings: impl Iterator<Item = &'a Pairing<'a>>) -> bool {
    let counts: Vec<_> = pairings.map(|pairing| pairing.keys).collect();
    counts.iter().any(|keys| keys.saved > 0)
        && counts.iter().any(|keys| keys.level > 0)
        && counts.iter().all(|keys| keys.common == 0)
}

/// The level's id for each saved one, bar those of objects that are gone for good.
#[derive(Default)]
pub struct Moves(HashMap<AnyId, AnyId>);

impl Moves {
    pub fn get(&self, saved: AnyId) -> Option<AnyId> {
        self.0.get(&saved).copied()
    }
}

/// The objects of one type that the save's level and this one were built with.
#[derive(Clone, Copy)]
pub struct Built<'k> {
    saved: &'k BuiltObjects<'k>,
    /// Empty for all but the first of several saved types that have become one.
    level: &'k BuiltObjects<'k>,
    /// The type's place in the level's manifest.
    home: Option<usize>,
}

impl<'a> Pairing<'a> {
    /// Pairs no objects, which is right for a save of a level that was never marked.
    pub fn new(
        table: &'a Table<'a>,
        game_types: &'a [(Role, &'static GameType)],
        live: &mut dyn Load,
    ) -> Result<Self, Error> {
        let lacks_kinds = live.has_kinds() && !table.has_kinds() && table.filled().next().is_some();
        if lacks_kinds || table.hierarchy.is_some() != live.hierarchy().is_some() {
            let reason =
                "it has changed from a pool to a registry, or to another sort of collection";
            return Err(Error::incompatible(reason).in_field(table.name()));
        }
        let mut pairing = Self {
            table,
            game_types,
            columns: vec![],
            stays: vec![false; table.states.len()],
            generations: table.generations.into(),
            lost: vec![],
            retired: BTreeSet::new(),
            keys: KeyCounts::default(),
            moves: None,
        };
        let columns =
            table.columns.iter().map(|column| pairing.column(column.role, &column.schema.name));
        pairing.columns = columns.collect::<Result<_, _>>()?;
        Ok(pairing)
    }

    /// The level's slot for the object in a saved one, unless the object is no longer in the level.
    #[inline]
    pub fn slot(&self, saved: usize) -> Option<usize> {
        let Some(moves) = &self.moves else { return Some(saved) };
        moves.get(self.saved_id(saved)).map(AnyId::index)
    }

    fn saved_id(&self, slot: usize) -> AnyId {
        id(slot, number(self.table.generations[slot]))
    }

    /// The level's column for a saved type.
    fn column(&self, role: Role, name: &str) -> Result<Option<usize>, Error> {
        if self.table.is_pool() && matches!(self.game_types, [(Role::Kind, _)]) {
            return Ok(Some(0));
        }
        let game_types = || {
            let all = self.game_types.iter().enumerate();
            all.filter_map(|(column, &(own_role, game_type))| {
                (own_role == role).then_some((column, game_type))
            })
        };
        let mut exact = game_types().filter(|(_, game_type)| game_type.schema.name == name);
        let found =
            exact.next().or_else(|| game_types().find(|(_, game_type)| game_type.is_called(name)));
        match exact.next() {
            Some(_) => Err(Error::same_name(self.table.name(), name)),
            None => Ok(found.map(|(column, _)| column)),
        }
    }

    /// Pairs the objects that the save's level and this one were built with.
    pub fn pair(
        &mut self,
        [saved, level]: [&Manifest<'_>; 2],
        live: &mut dyn Load,
        migrations: &Migrations<'_>,
    ) -> Result<(), Error> {
        let built = self.check_built([saved, level], migrations)?;
        if built.iter().all(|objects| objects.saved.has_same_ids(objects.level)) {
            self.keep_in_place(level, live.slots());
        } else {
            self.renumber(&built, live)?;
        }
        Ok(())
    }

    /// Matches the types that the two levels were built with, and refuses what keys do not explain.
    pub fn check_built<'k>(
        &mut self,
        [saved, level]: [&'k Manifest<'k>; 2],
        migrations: &Migrations<'_>,
    ) -> Result<Vec<Built<'k>>, Error> {
        static NONE: BuiltObjects<'_> =
            BuiltObjects { name: "", runs: &[], keyed: &[], fingerprints: Vec::new() };
        let mut unmatched: Vec<_> = level.0.iter().map(Some).collect();
        let mut built = Vec::new();
        for saved in &saved.0 {
            let column = self.column(Role::Kind, saved.name)?;
            let name = column.map(|column| self.game_types[column].1.schema.name.as_str());
            // The objects of a table with no kinds are listed with no name.
            let name = name.or(Some("").filter(|_| saved.name.is_empty()));
            if name.is_none() {
                self.retired.insert(saved.name.into());
            }
            let home = level.0.iter().position(|level| Some(level.name) == name);
            let level = home.and_then(|home| unmatched[home].take()).unwrap_or(&NONE);
            built.push(Built { saved, level, home });
        }
        let gained = unmatched.into_iter().enumerate();
        built.extend(gained.filter_map(|(home, level)| {
            Some(Built { saved: &NONE, level: level?, home: Some(home) })
        }));
        for &built in &built {
            if let Some(reason) = difference(built, migrations) {
                return Err(Error::LevelChanged { collection: self.table.name().into(), reason });
            }
        }
        self.count_keys(&built)?;
        Ok(built)
    }

    /// Refuses a type that is gone if a new one has its keys.
    fn count_keys(&mut self, built: &[Built<'_>]) -> Result<(), Error> {
        for objects in built {
            self.keys.saved += objects.saved.count_keyed();
            self.keys.level += objects.level.count_keyed();
            self.keys.common += objects.saved.count_common_keys(objects.level);
        }
        let is_new = |objects: &&Built<'_>| {
            objects.saved.is_empty() && objects.saved.name.is_empty() && !objects.level.is_empty()
        };
        let new: Vec<_> = built.iter().filter(is_new).collect();
        let gone = built.iter().filter(|objects| objects.home.is_none());
        for Built { saved, .. } in gone {
            if let Some(Built { level, .. }) =
                new.iter().find(|new| saved.count_common_keys(new.level) > 0)
            {
                let reason = format!(
                    "the save has objects of type `{0}` under the keys that `{1}` has now; if it was \
                     renamed, add `#[checkpoint(alias = \"{0}\")]`, and else give them new keys",
                    saved.name, level.name
                );
                return Err(Error::incompatible(reason).in_field(self.table.name()));
            }
        }
        Ok(())
    }

    /// The saved objects that have no place in the level.
    pub fn dropped(&self) -> Vec<String> {
        if self.moves.is_none() {
            return Vec::new();
        }
        let index = ObjectIndex::new(self.table);
        self.table
            .filled()
            .filter(|&saved| self.slot(saved).is_none())
            .map(|saved| index.label(saved))
            .collect()
    }

    fn keep_in_place(&mut self, manifest: &Manifest<'_>, present: &[Slot]) {
        self.stays = manifest.find_built(self.table);
        let mut is_there = present
            .iter()
            .zip(self.table.generations)
            .map(|(now, &then)| (now.occupant != 0) & (now.generation.to_le_bytes() == then));
        let are_all_there = is_there
            .clone()
            .zip(&self.stays)
            .fold(true, |all, (is_there, &is_saved)| all & (is_there | !is_saved));
        if are_all_there && present.len() >= self.stays.len() {
            return;
        }
        for (slot, stays) in self.stays.iter_mut().enumerate() {
            if is_there.next() != Some(true) && core::mem::take(stays) {
                self.lost.push(slot);
            }
        }
    }

    fn renumber(&mut self, built: &[Built<'_>], live: &mut dyn Load) -> Result<(), Error> {
        let table = self.table;
        let played = || Error::Played { collection: table.name().into() };
        let live_order = live.hierarchy().map(|hierarchy| hierarchy.order());
        let present = live.slots();
        let (pairs, added) = pair_ids(built)?;
        let last = pairs.values().flatten().map(|id| id.index() + 1).max().unwrap_or(0);
        let mut generations: Vec<_> = present.iter().map(|slot| slot.generation).collect();
        generations.resize(generations.len().max(last), 0);
        self.stays = vec![false; generations.len()];
        let mut taken = FixedBitSet::with_capacity(generations.len());

        // What was spawned under an object that the level no longer has goes with it.
        let mut dropped = FixedBitSet::with_capacity(table.states.len());
        let mut spawned = Vec::new();
        for (slot, parent) in table.order() {
            match pairs.get(&self.saved_id(slot)) {
                Some(&Some(id)) => {
                    generations[id.index()] = id.generation.get();
                    taken.insert(id.index());
                    self.stays[id.index()] = true;
                    // Rebuilt, it would not get the row that it has in a fresh level.
                    if !is_alive(present, id) {
                        return Err(played());
                    }
                }
                None if table.hierarchy.is_none() || !dropped[parent] => spawned.push(slot),
                _ => dropped.insert(slot),
            }
        }
        // And what the level has gained under an object that the save lacks goes with that.
        let mut gained = FixedBitSet::with_capacity(generations.len());
        for &id in &added {
            if !is_alive(present, id) {
                return Err(played());
            }
            gained.insert(id.index());
        }
        let flat = || added.iter().map(|id| (id.index(), 0)).collect();
        for (slot, parent) in live_order.unwrap_or_else(flat) {
            if gained.contains(slot) && (parent == 0 || self.stays[parent]) {
                taken.insert(slot);
                self.stays[slot] = true;
            }
        }
        let mut moves: HashMap<_, _> =
            pairs.iter().filter_map(|(&from, &to)| Some((from, to?))).collect();
        for id in moves.values().filter(|id| !taken[id.index()]) {
            generations[id.index()] = generations[id.index()].max(id.generation.get());
        }
        let reserves_zero =
            table.hierarchy.is_some() || table.columns.iter().any(|column| column.slots.is_some());
        let mut free = (usize::from(reserves_zero)..).filter(|&slot| !taken.contains(slot));
        spawned.sort_unstable();
        for (saved, slot) in spawned.into_iter().zip(&mut free) {
            generations.resize(generations.len().max(slot + 1), 0);
            generations[slot] = generations[slot].wrapping_add(1).max(1);
            moves.insert(self.saved_id(saved), id(slot, generations[slot] as usize));
        }
        self.stays.resize(generations.len(), false);
        self.generations = generations.into_iter().map(u32::to_le_bytes).collect();
        self.moves = Some(Moves(moves));
        Ok(())
    }
}

#[inline]
fn is_alive(present: &[Slot], id: AnyId) -> bool {
    present
        .get(id.index())
        .is_some_and(|slot| slot.generation == id.generation() && slot.occupant != 0)
}

/// The level's id for each object that the save's level was built with, and the ids that are new.
type PairedIds = (HashMap<AnyId, Option<AnyId>>, Vec<AnyId>);

fn pair_ids(built: &[Built<'_>]) -> Result<PairedIds, Error> {
    let keyed = built
        .iter()
        .flat_map(|objects| objects.level.keyed().map(|(key, id)| ((objects.home, key), Some(id))));
    let mut by_key = keyed.collect::<HashMap<_, _>>();
    let mut pairs = HashMap::new();
    let mut pair = |from, to| {
        ensure(pairs.insert(from, to).is_none(), "an object of the level is listed twice")
    };
    for &Built { saved, level, home } in built {
        saved.unkeyed().zip(level.unkeyed()).try_for_each(|(from, to)| pair(from, Some(to)))?;
        for (key, from) in saved.keyed() {
            let twice = || Error::Duplicate {
                what: format!(
                    "a `{}` and another object that now has its type and key",
                    saved.name
                ),
            };
            let to = by_key.get_mut(&(home, key)).map(|to| to.take().ok_or_else(twice));
            pair(from, to.transpose()?)?;
        }
    }
    Ok((pairs, by_key.into_values().flatten().collect()))
}

/// How the objects with no keys differ, if they do.
fn difference(
    Built { saved, level, .. }: Built<'_>,
    migrations: &Migrations<'_>,
) -> Option<String> {
    let name = if level.name.is_empty() { saved.name } else { level.name };
    let name = if name.is_empty() { "any type" } else { name };
    let (then, now) = (saved.count_unkeyed(), level.count_unkeyed());
    if then != now {
        return Some(format!("it had {then} of `{name}` with no key, and has {now}"));
    }
    let differs = |(path, hash): &&(&str, u64)| {
        saved
            .fingerprints
            .iter()
            .any(|fingerprint| fingerprint.0 == *path && fingerprint.1 != *hash)
            && !path.split('/').any(|field| migrations.covers(field))
    };
    let (path, _) = level.fingerprints.iter().find(differs)?;
    let field = path.split('/').next().unwrap_or(path);
    Some(format!("its `{name}` objects with no key start out with another `{field}`"))
}
