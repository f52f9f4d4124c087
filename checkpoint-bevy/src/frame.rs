//! The little that the plugin does on every frame.

use bevy_app::{App, First, Last, MainScheduleOrder, PostUpdate};
use bevy_ecs::change_detection::{CheckChangeTicks, Tick};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_ecs::system::SystemChangeTick;
use bevy_transform::prelude::*;

use crate::Checkpoints;
use crate::tracker::Home;
use crate::tracker::Tracker;

/// Runs after `Last`, so after any restore that a system can make.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct EndOfFrame;

#[derive(Resource, Default)]
pub(crate) struct Clock {
    /// When the latest frame started.
    started: Option<Tick>,
    /// When the latest frame that has ended started.
    completed: Option<Tick>,
    /// Whether a restore came after the last propagation of transforms.
    pub restored: bool,
}

impl Clock {
    /// A tick such that every system has had a turn since, or `None` before the first frame.
    pub fn seen(&self) -> Option<Tick> {
        self.completed.or(self.started.map(|_| Tick::new(0)))
    }
}

pub(crate) fn add_systems(app: &mut App) {
    let start = |mut clock: ResMut<Clock>, tick: SystemChangeTick| {
        clock.started = Some(tick.this_run());
    };
    let propagating = |mut clock: ResMut<Clock>| clock.restored = false;
    app.init_resource::<Clock>()
        .add_systems(First, start)
        .add_systems(PostUpdate, propagating.before(TransformSystems::Propagate))
        .add_systems(EndOfFrame, end)
        .edit_schedule(EndOfFrame, |schedule| {
            schedule.set_executor(SingleThreadedExecutor::new());
        })
        .add_observer(
            |check: On<CheckChangeTicks>,
             mut checkpoints: ResMut<Checkpoints>,
             mut home: ResMut<Home>| {
                checkpoints.check_ticks(*check);
                home.tracker.iter_mut().for_each(|tracker| tracker.roster.check_ticks(*check));
            },
        );
    if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
        order.insert_after(Last, EndOfFrame);
    }
}

fn end(world: &mut World) {
    let mut clock = world.resource_mut::<Clock>();
    clock.completed = clock.started;
    if std::mem::take(&mut clock.restored) {
        let _ = world.run_system_cached(propagate_late);
    }
    if world.is_resource_changed::<Checkpoints>() {
        // Switching off leaves destroyed entities for this sweep.
        Tracker::soon(world, |_, _| {});
    }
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
