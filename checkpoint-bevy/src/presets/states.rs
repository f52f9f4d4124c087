//! Saves Bevy's states.
//!
//! A restore goes back through a real transition, so that `OnExit` and the scoped despawns clean up
//! the state that is left, and dependent states follow. Only the `OnEnter` and `OnTransition`
//! schedules of the saved states are held back: what they once set up is in the checkpoint.

use bevy_app::App;
use bevy_ecs::component::RequiredComponentsError;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy_state::prelude::*;
use bevy_state::state::{FreelyMutableState, PreviousState};
use bevy_state::state_scoped::{DisableOnEnter, DisableOnExit, EnableOnEnter, EnableOnExit};

use crate::column::strategy::ByClone;
use crate::common::markers::CheckpointAware;
use crate::common::requests;
use crate::despawn::catalog::Catalog;
use crate::despawn::keep::Cloneables;
use crate::tracker::extension::{Extension, Restored};
use crate::tracker::register::add_component;
use crate::tracker::state::Tracker;

/// Saves a state, a sub-state or a computed state.
///
/// ```
/// # use {bevy_app::App, bevy_ecs::prelude::*, bevy_state::prelude::*, checkpoint_bevy::prelude::*};
/// #[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
/// enum Screen {
///     #[default]
///     Playing,
///     GameOver,
/// }
///
/// let mut app = App::new();
/// app.add_plugins((bevy_state::app::StatesPlugin, CheckpointPlugin));
/// app.init_state::<Screen>().checkpoint_state::<Screen>().update();
/// app.world_mut().spawn((Name::new("hero"), DespawnOnExit(Screen::Playing)));
/// app.world_mut().save_checkpoint();
///
/// app.insert_resource(NextState::Pending(Screen::GameOver)).update();
/// let world = app.world_mut();
/// world.restore_checkpoint().unwrap();
/// assert_eq!(*world.resource::<State<Screen>>(), Screen::Playing);
/// assert_eq!(world.query::<&DespawnOnExit<Screen>>().iter(world).count(), 1);
/// ```
pub trait CheckpointStateApp<const COMPUTED: bool> {
    /// Saves the state `S` and any transition that is pending, and tracks every entity that has a
    /// `DespawnOnExit<S>`. Since `DisableOnExit` and its kin switch `Disabled`, that is saved too.
    ///
    /// A restore runs `OnExit` for the state that it leaves, but not `OnEnter` for the saved one.
    ///
    /// # Panics
    ///
    /// If a checkpoint exists, or if an entity has had a `DespawnOnExit<S>`.
    fn checkpoint_state<S: AnyState<COMPUTED>>(&mut self) -> &mut Self;
}

impl<const COMPUTED: bool> CheckpointStateApp<COMPUTED> for App {
    #[track_caller]
    fn checkpoint_state<S: AnyState<COMPUTED>>(&mut self) -> &mut Self {
        let world = self.world_mut();
        Tracker::register::<S>(world, |tracker, _| {
            tracker.extension(SavedStates::default).savers.push(save::<S, COMPUTED>);
        });
        let required =
            world.try_register_required_components::<DespawnOnExit<S>, CheckpointAware>();
        assert!(
            !matches!(required, Err(RequiredComponentsError::ArchetypeExists(_))),
            "call `checkpoint_state` before spawning anything with a `DespawnOnExit<{}>`",
            std::any::type_name::<S>(),
        );
        <(DespawnOnExit<S>, DespawnOnEnter<S>)>::keep(world);
        <(DisableOnExit<S>, DisableOnEnter<S>, EnableOnExit<S>, EnableOnEnter<S>)>::keep(world);
        // A transition may switch it, through the components above.
        add_component::<Disabled, ByClone>(world);
        Catalog::declare::<State<S>>(world, |declared| declared.ignored = true);
        requests::block_during(world, StateTransition.intern());
        self
    }
}

/// A state of any kind. It is implemented for you, and the compiler works out `COMPUTED`.
pub trait AnyState<const COMPUTED: bool>: States {
    /// The pending state, and whether it is entered even if it is the present one.
    #[doc(hidden)]
    fn next(_: &World) -> Option<(Self, bool)> {
        None
    }

    #[doc(hidden)]
    fn set_next(_: &mut World, _: Option<(Self, bool)>) {}
}

impl<S: ComputedStates> AnyState<true> for S {}

impl<S: FreelyMutableState> AnyState<false> for S {
    fn next(world: &World) -> Option<(Self, bool)> {
        match world.get_resource::<NextState<S>>()? {
            NextState::Unchanged => None,
            NextState::Pending(state) => Some((state.clone(), true)),
            NextState::PendingIfDifferent(state) => Some((state.clone(), false)),
        }
    }

    fn set_next(world: &mut World, next: Option<(Self, bool)>) {
        if Self::next(world) != next
            && let Some(mut present) = world.get_resource_mut::<NextState<S>>()
        {
            *present = match next {
                None => NextState::Unchanged,
                Some((state, true)) => NextState::Pending(state),
                Some((state, false)) => NextState::PendingIfDifferent(state),
            };
        }
    }
}

/// One state as it was saved.
struct StateValues<S: States, const COMPUTED: bool> {
    state: Option<S>,
    previous: Option<PreviousState<S>>,
    next: Option<(S, bool)>,
}

fn save<S: AnyState<COMPUTED>, const COMPUTED: bool>(world: &World) -> Box<dyn SavedState> {
    let previous = world.get_resource().cloned();
    Box::new(StateValues::<S, COMPUTED> { state: present(world), previous, next: S::next(world) })
}

fn present<S: States>(world: &World) -> Option<S> {
    world.get_resource::<State<S>>().map(|state| state.get().clone())
}

pub(crate) trait SavedState: Send + Sync {
    fn differs(&self, world: &World) -> bool;

    /// Asks for the transition to the saved state, and appends the schedules that it must not run.
    fn request(&self, world: &mut World, held_back: &mut Vec<InternedScheduleLabel>);

    /// Puts back the next and previous states, which that transition or an observer may have set.
    fn finish(&self, world: &mut World);
}

impl<S: AnyState<COMPUTED>, const COMPUTED: bool> SavedState for StateValues<S, COMPUTED> {
    fn differs(&self, world: &World) -> bool {
        present(world) != self.state
    }

    fn request(&self, world: &mut World, held_back: &mut Vec<InternedScheduleLabel>) {
        let next = self.state.clone().filter(|_| self.differs(world));
        S::set_next(world, next.map(|state| (state, false)));
        if let Some(entered) = self.state.clone() {
            held_back.push(OnEnter(entered.clone()).intern());
            held_back
                .extend(present(world).map(|exited| OnTransition { exited, entered }.intern()));
        }
    }

    fn finish(&self, world: &mut World) {
        S::set_next(world, self.next.clone());
        if world.get_resource() != self.previous.as_ref() {
            match self.previous.clone() {
                Some(previous) => world.insert_resource(previous),
                None => _ = world.remove_resource::<PreviousState<S>>(),
            }
        }
    }
}

type Saver = fn(&World) -> Box<dyn SavedState>;

#[derive(Default)]
struct SavedStates {
    savers: Vec<Saver>,
}

impl Extension for SavedStates {
    type Saved = Vec<Box<dyn SavedState>>;

    fn save(&mut self, world: &mut World) -> Self::Saved {
        self.savers.iter().map(|save| save(world)).collect()
    }

    fn before_restore(&mut self, world: &mut World, saved: &Self::Saved) -> bool {
        if !saved.iter().any(|state| state.differs(world)) {
            return false;
        }
        let mut labels = Vec::new();
        saved.iter().for_each(|state| state.request(world, &mut labels));
        let mut schedules = world.resource_mut::<Schedules>();
        let held_back: Vec<_> =
            labels.into_iter().filter_map(|label| schedules.remove(label)).collect();
        let _ = world.try_run_schedule(StateTransition);
        for schedule in held_back {
            world.add_schedule(schedule);
        }
        true
    }

    fn after_restore(&mut self, world: &mut World, saved: &Self::Saved, _: &Restored) {
        saved.iter().for_each(|state| state.finish(world));
    }
}
