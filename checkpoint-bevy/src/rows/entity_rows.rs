//! Numbers the entities that checkpoints know with rows, and decides how long each is kept.
//!
//! The numbering lies beside the world and not in a component, so tracking an entity moves it to
//! no other table and costs nothing until the next save.
//!
//! An entity is a *member* while it is in a tracked tree. When it stops being one, the timeline keeps
//! its row for as long as a save from that time is left. If it was despawned, the row is *lost*: it
//! still has the old id, until a restore puts a new entity there. The saves go on using the old id,
//! so that becomes an *alias* of the new one.

use std::collections::HashSet;

use bevy_ecs::archetype::ArchetypeId;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use checkpoint_core::Checkpoint;
use checkpoint_core::engine::{Mark, Timeline};

use super::place::Place;
use super::saved_list::SavedList;
use crate::common::clock::Date;
use crate::common::lists::{NONE, look_up, put};

/// What a checkpoint holds of an entity.
#[derive(Checkpoint, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// Nothing: it is in no tracked tree.
    #[default]
    Outside,
    /// That it is destroyed or despawned.
    Gone,
    /// Its existence and links.
    Exempt,
    /// Its components too.
    Tracked,
}

impl Scope {
    /// Whether a restore brings the entity back.
    #[inline]
    pub fn is_member(self) -> bool {
        self >= Self::Exempt
    }
}

/// An entity's scope, and which markers it carries itself.
#[derive(Checkpoint, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[checkpoint(all)]
pub(crate) struct Status {
    pub scope: Scope,
    pub aware: bool,
    pub exempt: bool,
}

/// What the timeline keeps for as long as a save needs it.
#[derive(Debug)]
pub(crate) enum Needed {
    Row(usize),
    /// The former id of a rebuilt entity.
    Alias(Entity),
}

/// The history of one row's entity, in the timeline's serials.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Life {
    /// Earlier saves have another entity in this row, or none.
    born: u64,
    /// When the world spawned it. An entity that is rebuilt counts as that old.
    spawned: Date,
    /// How long after `born` it last became a member. Too low a number only keeps it for longer.
    joined: u32,
    /// How many of its earlier memberships a save still holds.
    holds: u32,
}

/// What an entity that has gone counts for in a budget: about the record of a sprite.
const RECORD_BYTES: usize = 1024;

/// In place of an archetype, for a free row and a despawned entity.
pub(crate) const NOWHERE: ArchetypeId = ArchetypeId::new(NONE as usize);

/// The entity in each row, and where it was last seen.
#[derive(Clone, Copy)]
pub(crate) struct Whereabouts<'a> {
    pub entities: &'a [Entity],
    pub places: &'a [Place],
}

#[derive(Default)]
pub(crate) struct EntityRows {
    pub timeline: Timeline<Needed>,
    pub statuses: SavedList<Status>,
    /// By row. A despawned entity stays while a save holds it.
    pub entities: Vec<Entity>,
    /// By row, as last seen.
    pub archetypes: Vec<ArchetypeId>,
    /// By row, where the columns have it seated.
    pub places: Vec<Place>,
    /// The entities to look at next time, even if they are where they were last seen:
    /// the game may have undone what a restore did to them, or registered another type.
    pub unverified: Vec<Entity>,
    /// The present id for each former id of a rebuilt entity.
    pub aliases: EntityHashMap<Entity>,
    /// When each rebuilt entity got its present id.
    renamed: EntityHashMap<u64>,
    /// The rows of despawned entities, whose indices may be in use again.
    lost: EntityHashMap<usize>,
    /// The lost rows that only come back for a save that had them tracked, and not exempt.
    let_go: HashSet<usize>,
    /// The rows that have ever been exempt.
    pub ever_exempt: HashSet<usize>,
    /// The rows that have become members or exempt, until the despawn records have been told.
    pub joined: Vec<usize>,
    /// Likewise, the entities whose rows have been freed.
    pub freed: Vec<Entity>,
    lives: Vec<Life>,
    /// By entity index.
    rows: Vec<u32>,
    free: Vec<usize>,
}

impl EntityRows {
    /// The row of an entity that was spawned when it was last seen.
    #[inline]
    pub fn row(&self, entity: Entity) -> Option<usize> {
        let row = self.row_by_index()(entity);
        (self.entities.get(row) == Some(&entity)).then_some(row)
    }

    /// Returns the function that gives the row of a spawned entity, or a number beyond all rows.
    /// It goes by the index alone, so it is right only once despawns have been noted.
    #[inline(always)]
    pub fn row_by_index(&self) -> impl Fn(Entity) -> usize + Copy {
        let rows = &self.rows[..];
        move |entity| look_up(rows, entity.index_u32() as usize)
    }

    /// The row of the entity that a save calls `entity`, despawned or not.
    pub fn saved_row(&self, entity: Entity) -> Option<usize> {
        let entity = self.resolve(entity);
        self.row(entity).or_else(|| self.lost.get(&entity).copied())
    }

    /// The present id of the entity that a save calls `entity`.
    #[inline]
    pub fn resolve(&self, entity: Entity) -> Entity {
        self.aliases.get(&entity).copied().unwrap_or(entity)
    }

    #[inline]
    pub fn scope(&self, row: usize) -> Scope {
        self.statuses.get(row).scope
    }

    pub fn scope_of(&self, entity: Entity) -> Scope {
        self.row(entity).map_or(Scope::Outside, |row| self.scope(row))
    }

    /// Whether `entity` is out of the game, and a save holds it.
    pub fn is_gone(&self, entity: Entity) -> bool {
        self.scope_of(entity) == Scope::Gone
    }

    pub fn is_lost(&self, row: usize) -> bool {
        self.archetypes[row] == NOWHERE
    }

    /// Whether the row's entity had it by the save with `serial`.
    pub fn was_born(&self, row: usize, serial: u64) -> bool {
        self.lives[row].born <= serial
    }

    pub fn whereabouts(&self) -> Whereabouts<'_> {
        Whereabouts { entities: &self.entities, places: &self.places }
    }

    pub fn spawned(&self, row: usize) -> Date {
        self.lives[row].spawned
    }

    /// Gives `entity` a row, outside any tree.
    pub fn add(&mut self, entity: Entity, spawned: Date) -> usize {
        let life = Life { born: self.timeline.now(), spawned, joined: 0, holds: 0 };
        let row = self.free.pop().unwrap_or(self.entities.len());
        put(&mut self.lives, row, life, life);
        put(&mut self.places, row, Place::NOWHERE, Place::NOWHERE);
        self.seat(row, entity);
        row
    }

    fn seat(&mut self, row: usize, entity: Entity) {
        put(&mut self.rows, entity.index_u32() as usize, row as u32, NONE);
        put(&mut self.entities, row, entity, entity);
        put(&mut self.archetypes, row, ArchetypeId::EMPTY, NOWHERE);
    }

    fn unseat(&mut self, row: usize) {
        // Another entity may have the index by now.
        let seat = &mut self.rows[self.entities[row].index_u32() as usize];
        if *seat == row as u32 {
            *seat = NONE;
        }
        self.archetypes[row] = NOWHERE;
    }

    /// Changes a row's status. An entity that stops being a member is retained for the saves that
    /// have it.
    pub fn set_status(&mut self, row: usize, status: Status) {
        let was_member = self.scope(row).is_member();
        let life = &mut self.lives[row];
        match (was_member, status.scope.is_member()) {
            (false, true) => {
                life.joined = (self.timeline.now() - life.born).try_into().unwrap_or(u32::MAX);
                self.joined.push(row);
            }
            (true, false) => {
                let since = life.born + u64::from(life.joined);
                life.holds +=
                    u32::from(self.timeline.retain(since, Needed::Row(row), RECORD_BYTES));
            }
            _ => {}
        }
        if status.scope == Scope::Exempt && self.ever_exempt.insert(row) {
            self.joined.push(row);
        }
        self.statuses.set(row, status);
    }

    pub fn set_gone(&mut self, row: usize) {
        self.set_status(row, Status { scope: Scope::Gone, ..Status::default() });
    }

    /// Whether the present or any save has the row's entity as a member.
    pub fn is_needed(&self, row: usize) -> bool {
        self.lives[row].holds > 0 || self.scope(row).is_member()
    }

    /// Notes that the row's entity has met a plain `despawn`.
    pub fn lose(&mut self, row: usize, may_stay_gone: bool) {
        if may_stay_gone {
            self.let_go.insert(row);
        }
        self.lost.insert(self.entities[row], row);
        self.unseat(row);
        self.set_gone(row);
    }

    /// Puts `entity` in the place of the despawned one in `row`, whose id it returns.
    pub fn replace(&mut self, row: usize, entity: Entity) -> Entity {
        let old = self.entities[row];
        self.lost.remove(&old);
        self.let_go.remove(&row);
        self.seat(row, entity);
        let named = self.renamed.remove(&old).unwrap_or(self.lives[row].born);
        self.renamed.insert(entity, self.timeline.now());
        if self.timeline.retain(named, Needed::Alias(old), 0) {
            self.aliases.insert(old, entity);
        }
        old
    }

    /// The next row that the last save to need it has let go of.
    pub fn pop_expired(&mut self) -> Option<usize> {
        loop {
            match self.timeline.pop_expired()? {
                Needed::Alias(old) => drop(self.aliases.remove(&old)),
                Needed::Row(row) => {
                    self.lives[row].holds -= 1;
                    if !self.is_needed(row) {
                        return Some(row);
                    }
                }
            }
        }
    }

    /// Frees a row that is not needed.
    pub fn remove(&mut self, row: usize) {
        let entity = self.entities[row];
        if self.is_lost(row) {
            self.let_go.remove(&row);
            self.lost.remove(&entity);
        }
        self.ever_exempt.remove(&row);
        self.freed.push(entity);
        self.renamed.remove(&entity);
        self.unseat(row);
        self.statuses.set(row, Status::default());
        self.places[row] = Place::NOWHERE;
        self.free.push(row);
    }
}

/// The rows as of a save that has been sought.
#[derive(Clone, Copy)]
pub(crate) struct SavedRows<'a> {
    pub rows: &'a EntityRows,
    pub mark: Mark,
}

impl SavedRows<'_> {
    pub fn status(self, row: usize) -> Status {
        self.rows.statuses.saved(self.mark, row)
    }

    /// Whether the restore leaves the row's entity in a tracked tree.
    pub fn returns(self, row: usize) -> bool {
        match self.status(row).scope {
            Scope::Exempt => !self.rows.let_go.contains(&row),
            scope => scope.is_member(),
        }
    }

    pub fn returns_entity(self, entity: Entity) -> bool {
        self.rows.saved_row(entity).is_some_and(|row| self.returns(row))
    }
}
