//! Reads a component's values as slices, the cheapest way that the world allows.

use bevy_ecs::prelude::*;

use crate::roster::Members;

/// As many values as a word has bits.
pub(super) const RUN: usize = 64;

/// Passes the `C` of every entity that has a row, and maybe of others, to `visit`, up to [`RUN`] at
/// a time.
#[inline(always)]
pub(super) fn for_each_run<'w, C: Component>(
    query: &mut QueryState<(Entity, &'static C)>,
    (world, members): (&'w World, Members),
    mut visit: impl FnMut(&[Entity], &'w [C]),
) {
    if let Some(few) = members.if_few(query.iter(world).len()) {
        for (entity, value) in query.iter_many(world, few).flatten() {
            visit(&[entity], std::slice::from_ref(value));
        }
    } else if let Ok(tables) = query.contiguous_iter(world) {
        for (entities, values) in tables {
            entities.chunks(RUN).zip(values.chunks(RUN)).for_each(|run| visit(run.0, run.1));
        }
    } else {
        query.iter(world).for_each(|(entity, value)| visit(&[entity], std::slice::from_ref(value)));
    }
}
