//! Instant checkpoints for [Bevy](https://bevy.org) games: mark a root, save, die, restore.
//!
//! ```
//! use bevy_app::App;
//! use bevy_ecs::prelude::*;
//! use checkpoint_bevy::prelude::*;
//!
//! #[derive(Component, Checkpoint)]
//! struct Coin {
//!     #[checkpoint]
//!     value: u32,
//!     skin: String,
//! }
//!
//! let mut app = App::new();
//! app.add_plugins(CheckpointPlugin).checkpoint_component::<Coin>();
//! let world = app.world_mut();
//! let coin = world.spawn((CheckpointAware, Coin { value: 5, skin: "gold".into() })).id();
//!
//! world.save_checkpoint();
//! world.entity_mut(coin).destroy();
//! assert_eq!(world.query::<&Coin>().iter(world).count(), 0);
//!
//! world.restore_checkpoint()?;
//! assert_eq!(world.query::<&Coin>().get(world, coin).unwrap().skin, "gold");
//! # Ok::<(), checkpoint_bevy::RestoreError>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | say what is saved | [`CheckpointAware`], [`CheckpointExempt`], [`CheckpointApp`], [`CheckpointStateApp`] |
//! | save, restore and rewind | [`CheckpointCommands`], [`Checkpoints`] |
//! | bring back more from a `despawn` | [`CheckpointKeepApp`] |
//! | despawn, and keep the id for a restore | [`Destroy`] |
//! | follow along | [`being_restored`], [`just_restored`], [`EntityDestroyed`], [`CheckpointRestored`] |
//! | find what is not saved | [`find_forgotten`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `2d`, `3d`, `animation`, on by default | Their types in [`checkpoint_visuals`](CheckpointApp::checkpoint_visuals). |
//! | `scene`, on by default | Models and queued scenes that arrive after a save, and models that are swapped. |
//! | `audio` | Sounds that pause and resume, and that come back from a plain `despawn`. |
//! | `avian2d`, `avian3d` | The modules of those names, which make a restore of the physics exact. |

mod app;
#[cfg(feature = "avian2d")]
#[path = "avian/avian2d.rs"]
pub mod avian2d;
#[cfg(feature = "avian3d")]
#[path = "avian/avian3d.rs"]
pub mod avian3d;
mod column;
mod commands;
mod common;
mod despawn;
mod presets;
mod rows;
mod tracker;

pub use checkpoint_core;

pub use self::app::{CheckpointApp, CheckpointPlugin};
pub use self::column::strategy::{ByClone, ByCopy, ByEq, ByFields, Strategy};
pub use self::commands::{CheckpointCommands, Destroy, find_forgotten};
pub use self::common::checkpoints::{Checkpoints, being_restored, just_restored};
pub use self::common::error::RestoreError;
pub use self::common::events::{
    CheckpointRestored, CheckpointSaved, DestroyCause, EntityDestroyed, EntityRebuilt,
    EntityRevived, RestoreFailed,
};
pub use self::common::markers::{CheckpointAware, CheckpointExempt, Destroyed};
pub use self::common::slot::Slot;
pub use self::common::writable::Writable;
pub use self::despawn::keep::{CheckpointKeepApp, Cloneables};
pub use self::presets::states::{AnyState, CheckpointStateApp};
pub use self::tracker::report::Forgotten;

/// Everything that a game needs, the `Checkpoint` derive included.
pub mod prelude {
    pub use checkpoint_core::Checkpoint;

    pub use crate::{
        ByClone, ByCopy, ByEq, CheckpointApp, CheckpointAware, CheckpointCommands,
        CheckpointExempt, CheckpointKeepApp, CheckpointPlugin, CheckpointRestored, CheckpointSaved,
        CheckpointStateApp, Checkpoints, Destroy, DestroyCause, Destroyed, EntityDestroyed,
        EntityRebuilt, EntityRevived, RestoreFailed, being_restored, just_restored,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/bevy.md")]
struct Guide;
