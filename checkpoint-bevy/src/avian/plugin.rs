//! The plugin, and what it does at each save and restore.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use bevy_time::Time;
use bevy_transform_interpolation::LastEasingTick;

use super::avian::dynamics::joints::joint_graph::JointGraphChange;
use super::avian::prelude::*;
use super::rebuild::rebuild;
use super::settings;
use super::snapshot::{Snapshot, SnapshotTaker, UnappliedJointChanges};
use crate::presets::messages::clear;
use crate::tracker::extension::{Extension, Restored};
use crate::tracker::state::Tracker;

/// Saves avian's solver with every checkpoint, and the bodies' velocities, forces and settings.
///
/// If every body that moves is tracked, and is only ever removed by
/// [`destroy`](crate::Destroy::destroy), the steps after a restore are bit for bit those that followed
/// the save, collision events included. Otherwise a restore rebuilds the solver around the saved
/// bodies and contacts, which is close but not exact.
///
/// Add it after `PhysicsPlugins` and [`CheckpointPlugin`](crate::CheckpointPlugin), as the
/// example in this module does.
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckpointAvianPlugin;

impl Plugin for CheckpointAvianPlugin {
    fn build(&self, app: &mut App) {
        let follow = |mut unapplied: ResMut<UnappliedJointChanges>,
                      changes: Res<Messages<JointGraphChange>>| {
            unapplied.0.clear(&changes);
        };
        app.init_resource::<UnappliedJointChanges>().add_systems(
            PhysicsSchedule,
            follow.in_set(PhysicsStepSystems::Sleeping).ambiguous_with_all(),
        );

        settings::register(app.world_mut());
        Tracker::register::<Self>(app.world_mut(), |tracker, _| {
            _ = tracker.extension(Solver::default)
        });
    }
}

#[derive(Default)]
struct Solver {
    /// Made at the first save, when every plugin has said which entities queries are to skip.
    taker: Option<SnapshotTaker>,
}

struct SavedPhysics {
    solver: Snapshot,
    gravity: Gravity,
    clocks: (Time<Physics>, Time<Substeps>),
}

impl Extension for Solver {
    type Saved = SavedPhysics;

    fn save(&mut self, world: &mut World) -> SavedPhysics {
        assert!(
            world.contains_resource::<ContactGraph>(),
            "`CheckpointAvianPlugin` needs `PhysicsPlugins`"
        );
        SavedPhysics {
            solver: self.taker.get_or_insert_with(|| SnapshotTaker::new(world)).take(world),
            gravity: Gravity(world.resource::<Gravity>().0),
            clocks: (*world.resource(), *world.resource()),
        }
    }

    fn bytes(saved: &SavedPhysics) -> usize {
        size_of::<SavedPhysics>() + saved.solver.bytes()
    }

    fn after_restore(&mut self, world: &mut World, saved: &SavedPhysics, restored: &Restored) {
        // These tell of the undone future, and of the entities that the restore removed.
        clear::<CollisionStart>(world);
        clear::<CollisionEnd>(world);
        clear::<JointGraphChange>(world);

        let taker = self.taker.as_mut().expect("there has been a save");
        if taker.fits(world, &saved.solver, restored) {
            taker.put_back(world, &saved.solver, restored.moment);
        } else {
            rebuild(world, &saved.solver, restored);
        }
        // A change of gravity would wake every body.
        world.resource_mut::<Gravity>().bypass_change_detection().0 = saved.gravity.0;
        world.insert_resource(saved.clocks.0);
        world.insert_resource(saved.clocks.1);

        // Or interpolation would take the restored `Transform`s for teleports.
        let now = world.increment_change_tick();
        if let Some(mut last_easing) = world.get_resource_mut::<LastEasingTick>() {
            **last_easing = now;
        }
    }
}
