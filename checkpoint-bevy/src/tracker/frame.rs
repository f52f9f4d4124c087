//! The little that the plugin does on every frame.

use bevy_app::{App, Last, MainScheduleOrder, PostUpdate};
use bevy_ecs::change_detection::CheckChangeTicks;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_transform::prelude::*;

use super::redo::Redo;
use super::report::Report;
use super::state::Tracker;
use super::unfinished::{FrameStarts, SetUpWatch};
use crate::common::checkpoints::Checkpoints;
use crate::common::clock::Clock;
use crate::common::requests::{self, Requests};
use crate::despawn::awaited::AwaitedComponents;
use crate::despawn::records::Records;

/// Runs after `Last`, so after any restore that a system can make.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct EndOfFrame;

/// How many restores there had been when transforms were last propagated.
#[derive(Resource, Default)]
struct Propagated(u64);

pub(crate) fn add_systems(app: &mut App) {
    let note_propagation = |mut propagated: ResMut<Propagated>, checkpoints: Res<Checkpoints>| {
        propagated.0 = checkpoints.restores;
    };
    app.init_resource::<Propagated>()
        .init_resource::<SetUpWatch>()
        .init_resource::<FrameStarts>()
        .init_resource::<Redo>()
        .init_resource::<Report>()
        .init_resource::<Clock>()
        .add_systems(PostUpdate, note_propagation.before(TransformSystems::Propagate))
        .add_systems(EndOfFrame, end_frame)
        .edit_schedule(EndOfFrame, |schedule| {
            schedule.set_executor(SingleThreadedExecutor::new());
        })
        .add_observer(check_ticks);
    if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
        order.insert_after(Last, EndOfFrame);
    }
}

/// Keeps old ticks from wrapping round into the future.
fn check_ticks(
    check: On<CheckChangeTicks>,
    mut checkpoints: ResMut<Checkpoints>,
    mut records: ResMut<Records>,
    mut report: ResMut<Report>,
    mut clock: ResMut<Clock>,
    mut commands: Commands,
) {
    checkpoints.check_ticks(*check);
    records.check_ticks(*check);
    report.check_ticks(*check);
    clock.check_ticks(*check);
    if !checkpoints.is_empty() {
        commands.queue(|world: &mut World| requests::submit(world, date_spawns));
    }
}

/// Gives a row, and so a date, to each tracked entity that was spawned since the last save.
fn date_spawns(world: &mut World) {
    Tracker::run(world, |tracker, world| tracker.catch_up(world, None));
}

fn end_frame(world: &mut World) {
    // Only a panic in the middle of a despawn can have left any.
    world.resource_mut::<Requests>().despawning.clear();
    requests::serve(world);
    let restores = world.resource::<Checkpoints>().restores;
    if std::mem::replace(&mut world.resource_mut::<Propagated>().0, restores) != restores {
        let _ = world.run_system_cached(propagate_late);
    }
    if world.is_resource_changed::<Checkpoints>() {
        // Switching off leaves destroyed entities for this sweep.
        Tracker::tidy(world);
    }
    SetUpWatch::end_frame(world);
    AwaitedComponents::end_frame(world);
}

/// Gets `GlobalTransform` right for the render after a restore that came too late for Bevy's own
/// propagation. Running that again would mark more as changed than has.
fn propagate_late(
    roots: Query<Entity, (With<GlobalTransform>, Without<ChildOf>)>,
    mut nodes: Query<(&Transform, &mut GlobalTransform, Option<&Children>)>,
) {
    let mut pending: Vec<(_, Option<GlobalTransform>)> =
        roots.iter().map(|root| (root, None)).collect();
    while let Some((entity, parent)) = pending.pop() {
        let Ok((&local, mut global, children)) = nodes.get_mut(entity) else { continue };
        global.set_if_neq(parent.map_or(local.into(), |parent| parent * local));
        pending.extend(children.into_iter().flatten().map(|&child| (child, Some(*global))));
    }
}
