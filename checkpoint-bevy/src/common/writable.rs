//! Writes to a component in place, whether it is mutable or not.

use bevy_ecs::component::{Immutable, Mutable};
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};

/// Any component: a mutable one is written to directly, and an immutable one through its hooks.
///
/// The trait is implemented for you, and is only ever named in bounds.
///
/// ```
/// # use {bevy_app::App, checkpoint_bevy::prelude::*};
/// fn save_clones<C: checkpoint_bevy::Writable + Clone>(app: &mut App) {
///     app.checkpoint_component_with::<C, ByClone>();
/// }
/// ```
pub trait Writable: Component<Mutability: Access<Self>> + Sized {}
impl<C: Component<Mutability: Access<C>>> Writable for C {}

/// How a kind of mutability lets a `C` be written to.
pub trait Access<C> {
    type Editor: Send + Sync;

    fn editor(world: &mut World) -> Self::Editor;

    /// Runs `edit` on the `C` of each entity that has one, with the job that is paired with it.
    /// `edit` returns whether it made a change.
    fn edit<J>(
        editor: &mut Self::Editor,
        world: &mut World,
        jobs: impl Iterator<Item = (Entity, J)>,
        edit: impl FnMut(&mut C, J) -> bool,
    );

    /// Runs `edit` on every `C` in the world, if that needs no hooks. Otherwise it does nothing.
    fn edit_all(_: &mut World, _edit: impl FnMut(&mut C) -> bool) {}
}

impl<C: Component<Mutability = Mutable>> Access<C> for Mutable {
    type Editor = QueryState<&'static mut C>;

    fn editor(world: &mut World) -> Self::Editor {
        unfiltered(world)
    }

    #[inline]
    fn edit<J>(
        editor: &mut Self::Editor,
        world: &mut World,
        jobs: impl Iterator<Item = (Entity, J)>,
        mut edit: impl FnMut(&mut C, J) -> bool,
    ) {
        let mut values = editor.query_mut(world);
        for (entity, job) in jobs {
            if let Ok(mut value) = values.get_mut(entity)
                && edit(value.bypass_change_detection(), job)
            {
                value.set_changed();
            }
        }
    }

    fn edit_all(world: &mut World, mut edit: impl FnMut(&mut C) -> bool) {
        unfiltered::<&mut C, ()>(world).iter_mut(world).for_each(|mut value| {
            if edit(value.bypass_change_detection()) {
                value.set_changed();
            }
        });
    }
}

impl<C: Component<Mutability = Immutable>> Access<C> for Immutable {
    type Editor = ();

    fn editor(_: &mut World) {}

    fn edit<J>(
        (): &mut (),
        world: &mut World,
        jobs: impl Iterator<Item = (Entity, J)>,
        mut edit: impl FnMut(&mut C, J) -> bool,
    ) {
        for (entity, job) in jobs {
            let _ = world.modify_component(entity, |value| edit(value, job));
        }
    }
}

/// A query that finds entities whatever has disabled them.
pub(crate) fn unfiltered<D: QueryData, F: QueryFilter>(world: &mut World) -> QueryState<D, F> {
    let swap = |world: &mut World, filters| {
        let mut present = world.resource_mut::<DefaultQueryFilters>();
        std::mem::replace(present.bypass_change_detection(), filters)
    };
    let filters = swap(world, DefaultQueryFilters::empty());
    let query = world.query_filtered();
    swap(world, filters);
    query
}
