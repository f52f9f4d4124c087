//! Lets state that is not on tracked entities take part in saves: states, clocks, a physics solver.

use std::any::Any;

use bevy_ecs::prelude::*;

use crate::common::save::Moment;
use crate::rows::entity_rows::{EntityRows, Scope};

/// One more thing that each save holds, or that each restore has to do.
pub(crate) trait Extension: Send + Sync + 'static {
    type Saved: Send + Sync + 'static;

    fn save(&mut self, world: &mut World) -> Self::Saved;

    /// About how much memory that takes.
    fn bytes(_: &Self::Saved) -> usize {
        size_of::<Self::Saved>()
    }

    /// Runs once the restore is sure to go ahead, before any entity is touched. Returns whether it
    /// may have changed an entity.
    fn before_restore(&mut self, _: &mut World, _: &Self::Saved) -> bool {
        false
    }

    /// Runs when every tracked entity is as saved.
    fn after_restore(&mut self, _: &mut World, _: &Self::Saved, _: &Restored) {}

    /// Runs last, when the whole world is as saved, to go on with what was under way at the save.
    fn resume(&mut self, _: &mut World, _: &Self::Saved, _: &Restored) {}
}

/// What a restore has done.
pub(crate) struct Restored<'a> {
    pub(super) rows: &'a EntityRows,
    /// When the save was made.
    #[cfg_attr(not(any(feature = "avian2d", feature = "avian3d")), expect(dead_code))]
    pub moment: Moment,
    /// The entities that came back, revived or rebuilt.
    pub returned: &'a [Entity],
}

impl Restored<'_> {
    /// The present id of the entity that the save calls `entity`.
    #[cfg_attr(
        not(any(feature = "scene", feature = "avian2d", feature = "avian3d")),
        expect(dead_code)
    )]
    pub fn present_id(&self, entity: Entity) -> Entity {
        self.rows.resolve(entity)
    }

    /// Whether the components of `entity` were restored.
    pub fn is_tracked(&self, entity: Entity) -> bool {
        self.rows.scope_of(entity) == Scope::Tracked
    }
}

/// An [`Extension`], with its types erased.
pub(super) trait AnyExtension: Any + Send + Sync {
    /// Adds the size of what it returns to `bytes`.
    fn save(&mut self, world: &mut World, bytes: &mut usize) -> Box<dyn Any + Send + Sync>;
    fn before_restore(&mut self, world: &mut World, saved: &dyn Any) -> bool;
    fn after_restore(&mut self, world: &mut World, saved: &dyn Any, restored: &Restored);
    fn resume(&mut self, world: &mut World, saved: &dyn Any, restored: &Restored);
}

const OWN_VALUE: &str = "no extension is added while a save exists";

impl<E: Extension> AnyExtension for E {
    fn save(&mut self, world: &mut World, bytes: &mut usize) -> Box<dyn Any + Send + Sync> {
        let saved = Extension::save(self, world);
        *bytes += size_of::<Box<dyn Any>>() + E::bytes(&saved);
        Box::new(saved)
    }

    fn before_restore(&mut self, world: &mut World, saved: &dyn Any) -> bool {
        Extension::before_restore(self, world, saved.downcast_ref().expect(OWN_VALUE))
    }

    fn after_restore(&mut self, world: &mut World, saved: &dyn Any, restored: &Restored) {
        Extension::after_restore(self, world, saved.downcast_ref().expect(OWN_VALUE), restored);
    }

    fn resume(&mut self, world: &mut World, saved: &dyn Any, restored: &Restored) {
        Extension::resume(self, world, saved.downcast_ref().expect(OWN_VALUE), restored);
    }
}
