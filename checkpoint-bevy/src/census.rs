//! Finds the entities that may have left their archetype, without looking each one up.
//!
//! Bevy lists an archetype's entities side by side, and fills a gap with the last of them. So an
//! entity that stands where it stood in a copy of the list has not left, and nearly all do.

use bevy_ecs::archetype::{Archetype, ArchetypeEntity, ArchetypeId};
use bevy_ecs::prelude::*;

use crate::roster::{NOWHERE, Roster};
use crate::table::{ones, put};

/// Up to this many entities for each row, comparing the lists beats looking up the rows.
const SCANS_PER_LOOKUP: usize = 3;

#[derive(Default)]
pub(crate) struct Census {
    /// The archetypes in which rows were seen, each with its list as of the last survey.
    lists: Vec<(ArchetypeId, Vec<Entity>)>,
    /// By archetype, whether it is in `lists`.
    watched: Vec<bool>,
    /// Whether every row's entity is in the list of the archetype where it was last seen.
    copied: bool,
}

impl Census {
    /// Notes that a survey has found an entity with a row in `archetype`.
    #[inline]
    pub fn watch(&mut self, archetype: &Archetype) {
        if self.watched.get(archetype.id().index()) != Some(&true) {
            put(&mut self.watched, archetype.id().index(), true, false);
            let ids = archetype.entities().iter().map(ArchetypeEntity::id);
            self.lists.push((archetype.id(), if self.copied { ids.collect() } else { Vec::new() }));
        }
    }

    /// Notes that a row has got an entity outside a survey. The next one looks up every row.
    pub fn distrust(&mut self) {
        self.copied = false;
    }

    /// Lists in order the rows whose entities are not in the archetype where they were last seen.
    pub fn moved(&mut self, world: &World, roster: &Roster) -> Vec<usize> {
        let present = |id: ArchetypeId| world.archetypes()[id].entities();
        let listed: usize = self.lists.iter().map(|&(id, _)| present(id).len()).sum();
        let copies = listed <= SCANS_PER_LOOKUP * roster.entities.len();
        let mut displaced = Vec::new();
        for (id, list) in &mut self.lists {
            if copies { update(list, present(*id), &mut displaced) } else { *list = Vec::new() }
        }

        let has_moved = |&row: &usize| {
            let seen = roster.archetypes[row];
            let location = || world.entities().get_spawned(roster.entities[row]);
            seen != NOWHERE && !location().is_ok_and(|location| location.archetype_id == seen)
        };
        if !(std::mem::replace(&mut self.copied, copies) && copies) {
            return (0..roster.entities.len()).filter(has_moved).collect();
        }
        let rows = displaced.into_iter().filter_map(|entity| roster.row(entity));
        let mut moved: Vec<_> = rows.filter(has_moved).collect();
        moved.sort_unstable();
        moved.dedup();
        moved
    }
}

/// Makes `list` a copy of `present`, and appends the entities that this displaces.
fn update(list: &mut Vec<Entity>, present: &[ArchetypeEntity], displaced: &mut Vec<Entity>) {
    displaced.extend(list.drain(present.len().min(list.len())..));
    for (old, new) in list.chunks_mut(64).zip(present.chunks(64)) {
        let pairs = old.iter().zip(new).rev();
        let differing = pairs.fold(0, |bits, (&old, new)| 2 * bits + u64::from(old != new.id()));
        displaced.extend(ones(differing).map(|at| std::mem::replace(&mut old[at], new[at].id())));
    }
    for (at, new) in present.iter().enumerate().skip(list.len()) {
        put(list, at, new.id(), new.id());
    }
}
