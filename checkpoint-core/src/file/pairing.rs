//! Deciding which of the level's objects each saved object is.
//!
//! The level's objects always keep their ids, since its untagged fields and the rest of the program
//! may hold them. Where the save numbers them differently, it is the save's ids that are rewritten.

use alloc::borrow::Cow;
use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use hashbrown::HashMap;

use super::Error;
use super::error::ensure;
use super::migrate::Migrations;
use super::origin::{Kind, Origin, id};
use super::schema::Native;
use crate::AnyId;
use crate::inspect::body::{Group, Word, state, word};
use crate::install::Install;
use crate::objects::roster::Stamp;

/// A saved collection, laid over one of the level's.
pub struct Pairing<'a> {
    pub group: &'a Group<'a>,
    /// The level's types, by kind.
    pub natives: &'a [&'static Native],
    /// The kind of each saved column, if the level knows its type.
    pub kinds: Vec<Option<usize>>,
    /// For each of the level's slots: whether its object outlives the load, and its generation then.
    pub stays: Vec<bool>,
    pub generations: Cow<'a, [Word]>,
    /// The slots of the level's own objects that the save has but play has since destroyed.
    pub lost: Vec<usize>,
    /// The types that the save's collection knew, and that this one does not.
    pub retired: BTreeSet<String>,
    /// `None` if every object is saved under the id that it has in the level.
    pub moves: Option<Moves>,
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
struct Built<'k> {
    saved: &'k Kind<'k>,
    /// Empty for all but the first of several saved types that have become one.
    level: &'k Kind<'k>,
    /// The type's place in the level's origin.
    home: Option<usize>,
}

impl<'a> Pairing<'a> {
    /// Pairs no objects, which is right for a save of a level that was never marked.
    pub fn new(group: &'a Group<'a>, natives: &'a [&'static Native]) -> Result<Self, Error> {
        let (stays, generations) = (vec![false; group.states.len()], group.generations.into());
        let mut pairing = Self {
            group,
            natives,
            kinds: vec![],
            stays,
            generations,
            lost: vec![],
            retired: BTreeSet::new(),
            moves: None,
        };
        let kinds = group.columns.iter().map(|column| pairing.kind(&column.schema.name));
        pairing.kinds = kinds.collect::<Result<_, _>>()?;
        Ok(pairing)
    }

    /// The level's slot for the object in a saved one, unless the object is no longer in the level.
    #[inline]
    pub fn slot(&self, saved: usize) -> Option<usize> {
        let Some(moves) = &self.moves else { return Some(saved) };
        moves.get(self.saved_id(saved)).map(AnyId::index)
    }

    fn saved_id(&self, slot: usize) -> AnyId {
        id(slot, word(self.group.generations[slot]))
    }

    fn kind(&self, name: &str) -> Result<Option<usize>, Error> {
        if self.group.tree.is_none() {
            return Ok(Some(0));
        }
        let natives = || self.natives.iter().enumerate();
        let mut exact = natives().filter(|(_, it)| it.schema.name == name);
        let found = exact.next().or_else(|| natives().find(|(_, it)| it.is_called(name)));
        match exact.next() {
            Some(_) => Err(Error::same_name(self.group.name(), name)),
            None => Ok(found.map(|(kind, _)| kind)),
        }
    }

    /// Pairs the objects that the save's level and this one were built with.
    pub fn pair(
        &mut self,
        [saved, level]: [&Origin<'_>; 2],
        live: &mut dyn Install,
        migrations: &Migrations<'_>,
    ) -> Result<(), Error> {
        let none = Kind::default();
        let mut unmatched: Vec<_> = level.0.iter().map(Some).collect();
        let mut built = Vec::new();
        for saved in &saved.0 {
            let name = self.kind(saved.name)?.map(|kind| self.natives[kind].schema.name.as_str());
            self.retired.extend(name.is_none().then(|| saved.name.into()));
            let home = level.0.iter().position(|level| Some(level.name) == name);
            let level = home.and_then(|home| unmatched[home].take()).unwrap_or(&none);
            built.push(Built { saved, level, home });
        }
        let gained = unmatched.into_iter().enumerate();
        built.extend(gained.filter_map(|(home, level)| {
            Some(Built { saved: &none, level: level?, home: Some(home) })
        }));
        for &built in &built {
            if let Some(reason) = difference(built, migrations) {
                return Err(Error::LevelChanged { collection: self.group.name().into(), reason });
            }
        }
        if built.iter().all(|it| it.saved.has_same_ids(it.level)) {
            self.keep_in_place(level, &live.roster().stamps);
        } else {
            self.renumber(&built, live)?;
        }
        self.lost.sort_unstable();
        Ok(())
    }

    fn keep_in_place(&mut self, origin: &Origin<'_>, stamps: &[Stamp]) {
        for (slots, generation) in origin.runs() {
            for slot in slots {
                let saved = self.group.states[slot] != state::VACANT
                    && word(self.group.generations[slot]) == generation;
                let stamp = stamps.get(slot).copied().unwrap_or_default();
                let live = stamp.epoch != 0 && stamp.generation as usize == generation;
                self.stays[slot] = saved && live;
                if saved && !live {
                    self.lost.push(slot);
                }
            }
        }
    }

    fn renumber(&mut self, built: &[Built<'_>], live: &mut dyn Install) -> Result<(), Error> {
        let (group, live_order) = (self.group, live.tree().map(|tree| tree.order()));
        let roster = &*live.roster();
        let (pairs, added) = pair_ids(built)?;
        let last = pairs.values().flatten().map(|id| id.index() + 1).max().unwrap_or(0);
        let mut generations: Vec<_> = roster.stamps.iter().map(|it| it.generation).collect();
        generations.resize(generations.len().max(last), 0);
        self.stays = vec![false; generations.len()];
        let mut taken = self.stays.clone();

        // What was spawned under an object that the level no longer has goes with it.
        let (mut dropped, mut spawned) = (vec![false; group.states.len()], Vec::new());
        for (slot, parent) in group.order() {
            match pairs.get(&self.saved_id(slot)) {
                Some(&Some(id)) => {
                    generations[id.index()] = id.generation.get();
                    (taken[id.index()], self.stays[id.index()]) = (true, roster.key(id).is_some());
                    self.lost.extend(roster.key(id).is_none().then(|| id.index()));
                }
                None if group.tree.is_none() || !dropped[parent] => spawned.push(slot),
                _ => dropped[slot] = true,
            }
        }
        // And what the level has gained under an object that the save lacks goes with that.
        let mut gained = vec![false; generations.len()];
        added
            .iter()
            .filter(|&&id| roster.key(id).is_some())
            .for_each(|id| gained[id.index()] = true);
        let flat = || added.iter().map(|id| (id.index(), 0)).collect();
        for (slot, parent) in live_order.unwrap_or_else(flat) {
            if gained.get(slot) == Some(&true) && (parent == 0 || self.stays[parent]) {
                (taken[slot], self.stays[slot]) = (true, true);
            }
        }
        let mut moves: HashMap<_, _> =
            pairs.iter().filter_map(|(&from, &to)| Some((from, to?))).collect();
        for id in moves.values().filter(|id| !taken[id.index()]) {
            generations[id.index()] = generations[id.index()].max(id.generation.get());
        }
        let mut free =
            (usize::from(group.tree.is_some())..).filter(|&it| taken.get(it) != Some(&true));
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

/// The level's id for each object that the save's level was built with, and the ids that are new.
type PairedIds = (HashMap<AnyId, Option<AnyId>>, Vec<AnyId>);

fn pair_ids(built: &[Built<'_>]) -> Result<PairedIds, Error> {
    let keyed =
        built.iter().flat_map(|it| it.level.keyed().map(|(key, id)| ((it.home, key), Some(id))));
    let (mut by_key, mut pairs) = (keyed.collect::<HashMap<_, _>>(), HashMap::new());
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
    let (then, now) = (saved.count_unkeyed(), level.count_unkeyed());
    if then != now {
        return Some(format!("it had {then} of `{name}` with no key, and has {now}"));
    }
    let differs = |(path, hash): &&(&str, u64)| {
        saved.prints.iter().any(|print| print.0 == *path && print.1 != *hash)
            && !path.split('/').any(|field| migrations.covers(field))
    };
    let (path, _) = level.prints.iter().find(differs)?;
    let field = path.split('/').next().unwrap_or(path);
    Some(format!("its `{name}` objects with no key start out with another `{field}`"))
}
