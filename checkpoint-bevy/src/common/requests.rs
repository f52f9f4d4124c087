//! Decides when a save or a restore that the game asks for is carried out.
//!
//! Mostly that is at once. It has to wait while the plugin is in the middle of another operation,
//! while Bevy is in the middle of despawning a tree, and while a schedule is running that would spoil it:
//!
//! - A physics engine copies its bodies to their `Transform`s after each step. A save before that
//!   has half a step in it, and a restore is overwritten.
//! - `StateTransition` cannot be run from inside itself, as a restore of states has to. A save in
//!   there would miss the `OnEnter` schedules that are still to come.
//!
//! A request that is made *by* a restore, through an observer or an `OnExit` system, is dropped.
//! It is a side effect like any other, and the restore ends in the saved state.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bevy_app::{FixedMain, FixedMainScheduleOrder, MainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor};
use bevy_state::state::StateTransition;

use super::checkpoints::Checkpoints;

pub(crate) const NO_PLUGIN: &str = "add `CheckpointPlugin` to the app before using checkpoints";

type Request = Box<dyn FnOnce(&mut World) + Send + Sync>;

#[derive(Resource, Default)]
pub(crate) struct Requests {
    /// How many operations are under way. An observer can start a destroy inside any of them.
    depth: u32,
    /// The saved entities that Bevy has despawned, and whose children or links it has yet to.
    pub despawning: Vec<Entity>,
    /// The schedules in which requests wait.
    blocking: Vec<InternedScheduleLabel>,
    /// Oldest first.
    waiting: VecDeque<Request>,
}

/// Runs after each schedule in which requests wait.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ServeRequests;

#[track_caller]
pub(crate) fn is_busy(world: &World) -> bool {
    world.get_resource::<Requests>().expect(NO_PLUGIN).depth > 0
}

/// Bevy takes a schedule out of the world in order to run it.
fn is_running(world: &World, label: InternedScheduleLabel) -> bool {
    world.get_resource::<Schedules>().is_some_and(|schedules| !schedules.contains(label))
}

pub(crate) fn is_in_fixed_step(world: &World) -> bool {
    is_running(world, FixedMain.intern())
}

/// Whether a transition is under way, in a game that has registered a state.
pub(crate) fn is_leaving_state(world: &World) -> bool {
    let label = StateTransition.intern();
    world.resource::<Requests>().blocking.contains(&label) && is_running(world, label)
}

/// Whether requests wait for something other than the plugin itself.
pub(crate) fn is_blocked(world: &World) -> bool {
    let requests = world.resource::<Requests>();
    !requests.despawning.is_empty()
        || requests.blocking.iter().any(|&label| is_running(world, label))
}

/// Carries out `request` as soon as it can be, and after those that were made earlier.
#[track_caller]
pub(crate) fn submit(world: &mut World, request: impl FnOnce(&mut World) + Send + Sync + 'static) {
    if world.get_resource::<Checkpoints>().expect(NO_PLUGIN).restoring {
        return;
    }
    // Commands that are already queued were asked for first.
    world.flush();
    world.resource_mut::<Requests>().waiting.push_back(Box::new(request));
    serve(world);
}

/// Carries out the waiting requests, unless they must wait longer.
pub(crate) fn serve(world: &mut World) {
    while !is_busy(world)
        && !is_blocked(world)
        && let Some(request) = world.resource_mut::<Requests>().waiting.pop_front()
    {
        request(world);
    }
}

/// Runs `operation`, and makes every request wait until it has ended.
pub(crate) fn exclusively<R>(world: &mut World, operation: impl FnOnce(&mut World) -> R) -> R {
    world.get_resource_mut::<Requests>().expect(NO_PLUGIN).depth += 1;
    let result = catch_unwind(AssertUnwindSafe(|| operation(world)));
    world.resource_mut::<Requests>().depth -= 1;
    result.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Makes requests wait while the schedule `label` is running.
pub(crate) fn block_during(world: &mut World, label: InternedScheduleLabel) {
    let blocking = &mut world.get_resource_or_init::<Requests>().into_inner().blocking;
    if blocking.contains(&label) {
        return;
    }
    blocking.push(label);

    let mut schedules = world.resource_mut::<Schedules>();
    schedules.entry(label);
    if !schedules.contains(ServeRequests) {
        schedules
            .entry(ServeRequests)
            .set_executor(SingleThreadedExecutor::new())
            .add_systems(serve);
    }
    let follow = |labels: &mut Vec<InternedScheduleLabel>| {
        if let Some(index) = labels.iter().position(|&listed| listed == label) {
            labels.insert(index + 1, ServeRequests.intern());
        }
    };
    if let Some(mut order) = world.get_resource_mut::<MainScheduleOrder>() {
        follow(&mut order.startup_labels);
        follow(&mut order.labels);
    }
    // Interpolation finishes a fixed step in `FixedLast`, so there a request waits for all of it.
    if let Some(mut order) = world.get_resource_mut::<FixedMainScheduleOrder>()
        && order.labels.contains(&label)
    {
        order.labels.push(ServeRequests.intern());
    }
}

/// Finds the schedules in which a physics engine writes its results back, whichever the game chose.
/// avian and bevy_rapier both call that system set `Writeback`.
pub(crate) fn block_during_physics(world: &mut World) {
    let writes_back = |schedule: &Schedule| {
        schedule.graph().system_sets.iter().any(|(_, set, _)| format!("{set:?}") == "Writeback")
    };
    let schedules = world.resource::<Schedules>().iter().map(|(_, schedule)| schedule);
    let labels: Vec<_> =
        schedules.filter(|schedule| writes_back(schedule)).map(Schedule::label).collect();
    for label in labels {
        block_during(world, label);
    }
}
