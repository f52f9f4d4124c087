//! A copy of a level made without the library's help, to check restores against.

use checkpoint_core::{AnyId, Checkpoint, Registry, Transform};
use runner_game::*;

macro_rules! things {
    ($($kind:ident)*) => {
        #[derive(Debug, PartialEq)]
        enum Thing {
            $($kind($kind),)*
        }

        fn thing(world: &Registry, id: AnyId) -> Option<Thing> {
            None$(.or_else(|| copy(world, id).map(Thing::$kind)))*
        }
    };
}

things!(Coin Spikes Enemy Rock Gate Switch Platform Bolt Flag Knight);

fn copy<T: Checkpoint + Clone + 'static>(world: &Registry, id: AnyId) -> Option<T> {
    world.downcast(id).map(|id| T::clone(&world[id]))
}

#[derive(Debug, PartialEq)]
struct Entry {
    id: AnyId,
    parent: Option<AnyId>,
    transform: Option<Transform>,
    thing: Option<Thing>,
}

/// Every object in tree order, untagged fields and all.
#[derive(Default)]
pub struct Record {
    totals: [u32; 2],
    entries: Vec<Entry>,
}

impl Record {
    pub fn of(level: &Level) -> Self {
        let world = &level.world;
        let entry = |id| Entry {
            id,
            parent: world.parent(id),
            transform: world.transform(id).copied(),
            thing: thing(world, id),
        };
        Self { totals: [level.score, level.frame], entries: world.walk().map(entry).collect() }
    }

    /// Describes the first way in which `level` differs.
    pub fn verify(&self, level: &Level) -> Result<(), String> {
        let now = Self::of(level);
        if now.totals != self.totals {
            return Err(format!(
                "score and frame were {:?}, and are {:?}",
                self.totals, now.totals
            ));
        }
        let pairs = (0..now.entries.len().max(self.entries.len()))
            .map(|at| (self.entries.get(at), now.entries.get(at)));
        match pairs.into_iter().find(|(saved, found)| saved != found) {
            Some((saved, found)) => Err(format!("saved {saved:?}, but found {found:?}")),
            None => Ok(()),
        }
    }
}
