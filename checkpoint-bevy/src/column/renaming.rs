//! Restores a value from a save that may know a rebuilt entity by a former id.

use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use checkpoint_core::engine::{Codec, Present, Saved, Writer};

use super::strategy::{By, Strategy};
use crate::despawn::catalog::{Catalog, ComponentType};
use crate::despawn::references::Mapper;
use crate::rows::entity_rows::EntityRows;

pub(super) struct Renaming<'a> {
    kind: Arc<ComponentType>,
    rows: &'a EntityRows,
}

impl<'a> Renaming<'a> {
    /// `None` if no entity has a former id.
    #[inline]
    pub fn new(world: &World, component: ComponentId, rows: &'a EntityRows) -> Option<Self> {
        (!rows.aliases.is_empty()).then(|| Self { kind: Catalog::get(world, component), rows })
    }

    /// Replaces the former ids in `value`.
    pub fn apply<C: Component>(&self, value: &mut C) {
        self.kind.ops.map_typed(value, &mut Mapper::new(&mut |id| self.rows.resolve(id)));
    }

    /// Restores `value`, and replaces the former ids in it.
    ///
    /// A value that has one of `new_ids` differs from its saved bytes even when it is as saved. For
    /// such a value this returns whether the restore really changed it, if there is a way to tell.
    pub fn restore<C: Component, S: Strategy<C>>(
        &self,
        value: &mut C,
        saved: &Saved<C, Present<C, By<S>>>,
        new_ids: &EntityHashSet,
    ) -> Option<bool> {
        let mut has_new_id = false;
        let mut look = |id| {
            has_new_id |= new_ids.contains(&id);
            id
        };
        self.kind.ops.map_typed(value, &mut Mapper::new(&mut look));
        let before = has_new_id.then(|| save::<C, S>(value));
        saved.restore(value);
        self.apply(value);

        let (codec, before) = before?;
        match S::EQ {
            Some(eq) => Some(!eq(&codec, value)),
            None if S::Codec::shape().total_care().kept => None,
            None => Some(before.bytes() != save::<C, S>(value).1.bytes()),
        }
    }
}

fn save<C, S: Strategy<C>>(value: &C) -> (S::Codec, Writer) {
    let (mut codec, mut out) = <(S::Codec, Writer)>::default();
    out.value(&mut codec, value);
    (codec, out)
}
