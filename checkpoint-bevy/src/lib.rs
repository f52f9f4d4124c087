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
//! | say what is saved | [`CheckpointAware`], [`CheckpointExempt`], [`CheckpointApp`] |
//! | save, restore and rewind | [`CheckpointCommands`], [`Checkpoints`] |
//! | despawn so that a restore can undo it | [`Destroy`] |
//! | follow along | [`EntityDestroyed`], [`EntityRevived`], [`CheckpointRestored`] |

mod app;
mod audio;
mod census;
mod checkpoints;
mod column;
mod commands;
mod destroy;
mod error;
mod events;
mod frame;
mod hide;
mod markers;
mod mirror;
mod place;
mod relation;
#[cfg(feature = "render")]
mod render;
mod restore;
mod roster;
mod survey;
mod table;
mod tracker;
mod wreck;

pub use checkpoint_core;

pub use self::app::{CheckpointApp, CheckpointPlugin};
pub use self::checkpoints::{Checkpoints, Slot};
pub use self::column::{ByClone, ByCopy, ByEq, ByFields, Strategy, Writable};
pub use self::commands::{CheckpointCommands, Destroy};
pub use self::error::RestoreError;
pub use self::events::{
    CheckpointRestored, CheckpointSaved, EntityDestroyed, EntityRebuilt, EntityRevived,
    RestoreFailed,
};
pub use self::hide::Destroyed;
pub use self::markers::{CheckpointAware, CheckpointExempt};

/// Everything that a game needs, the `Checkpoint` derive included.
pub mod prelude {
    pub use checkpoint_core::Checkpoint;

    pub use crate::{
        ByClone, ByCopy, ByEq, CheckpointApp, CheckpointAware, CheckpointCommands,
        CheckpointExempt, CheckpointPlugin, CheckpointRestored, CheckpointSaved, Checkpoints,
        Destroy, Destroyed, EntityDestroyed, EntityRebuilt, EntityRevived, RestoreFailed,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/bevy.md")]
struct Guide;
