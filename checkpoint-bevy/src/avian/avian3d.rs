//! Exact restores for avian3d.
//!
//! ```
//! use avian3d::prelude::*;
//! use bevy_app::App;
//! use checkpoint_bevy::avian3d::CheckpointAvianPlugin;
//! use checkpoint_bevy::prelude::*;
//!
//! App::new().add_plugins((PhysicsPlugins::default(), CheckpointPlugin, CheckpointAvianPlugin));
//! ```

#![allow(clippy::duplicate_mod, reason = "both dimensions are built from the same files")]

use ::avian3d as avian;

mod contacts;
mod order;
mod plugin;
mod rebuild;
mod settings;
mod snapshot;
mod values;

pub use self::plugin::CheckpointAvianPlugin;

/// The settings that only this dimension has.
type OwnSettings = (
    avian::prelude::SphericalJoint,
    avian::prelude::ConstantLocalTorque,
    avian::prelude::ConstantLocalAngularAcceleration,
);

/// The solver data of the joints that only this dimension has.
type OwnJointData = (avian::dynamics::solver::xpbd::joints::SphericalJointSolverData,);

/// Whether the points of a manifold are on the heap.
const POINTS_ARE_BOXED: bool = true;
