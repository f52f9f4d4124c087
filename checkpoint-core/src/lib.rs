//! Instant checkpoints for games: tag the fields that matter, and get save and restore, rewind,
//! rollback netcode and save files.
//!
//! ```
//! use checkpoint_core::{Checkpoint, Pool, Snapshot};
//!
//! #[derive(Checkpoint)]
//! struct Enemy {
//!     #[checkpoint]
//!     hp: i32,
//!     sprite: String, // untagged: never read or written
//! }
//!
//! let mut enemies = Pool::new();
//! let bat = enemies.spawn(Enemy { hp: 3, sprite: "bat.png".into() });
//! let flag = Snapshot::of(&enemies);
//!
//! enemies.destroy(bat);
//! flag.restore(&mut enemies)?;
//! assert_eq!(enemies[bat].sprite, "bat.png");
//! # Ok::<(), checkpoint_core::RestoreError>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | say what is saved | [`#[derive(Checkpoint)]`](macro@Checkpoint), and [`With`] or [`Convert`] for what cannot be copied |
//! | save and restore | [`Snapshot`] |
//! | bring destroyed objects back | [`Pool`], [`PoolVec`] for a `Vec`'s order, or [`Registry`] for a tree of mixed types |
//! | rewind, undo and redo | [`History`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `std`, on by default | The types of `std` as fields. Without it, only `alloc` is needed. |
//! | `inspect` | The `inspect` module: checksums, diffs, size reports and the replay check. |
//! | `file` | The `file` module: save files. |
//! | `ggrs` | The `rollback` module: rollback netcode. |
//! | `serde` | `#[checkpoint(serde)]` and `with = Serde`, and serde for ids. |
//! | `arrayvec`, `indexmap`, `slotmap`, `smallvec` | Those crates' collections as fields. |
//! | `bevy_0_20` | That version of Bevy's `Handle`, `Entity`, `Timer` and `Stopwatch` as fields. |
//! | `inventory` | A list of the types that derive `Checkpoint`, for engine plugins. |

#![no_std]

extern crate alloc;
extern crate self as checkpoint_core;
#[cfg(any(feature = "std", test))]
extern crate std;

#[doc(hidden)]
#[path = "value/private/mod.rs"]
pub mod __private;
pub mod engine;
#[cfg(feature = "file")]
pub mod file;
#[cfg(feature = "inspect")]
pub mod inspect;
mod model;
mod objects;
#[cfg(feature = "ggrs")]
pub mod rollback;
mod state;
mod store;
#[cfg(feature = "inspect")]
mod tables;
mod value;

pub use checkpoint_derive::Checkpoint;

pub use self::model::checkpoint::{Checkpoint, Object, Portable, Whole};
pub use self::model::error::RestoreError;
pub use self::model::id::{AnyId, Id, Watch};
pub use self::objects::events::{Event, Events};
pub use self::objects::iter::Mut;
pub use self::objects::pool::Pool;
pub use self::objects::pool::ordered::PoolVec;
pub use self::objects::registry::{
    Admits, AnyThread, DeadParent, OneThread, Place, Registry, RegistryOf, SyncRegistry, Threads,
    TreeError,
};
pub use self::state::history::History;
pub use self::state::snapshot::Snapshot;
#[cfg(feature = "serde")]
pub use self::value::Serde;
pub use self::value::transform::Transform;
pub use self::value::{As, Assets, Convert, DynCheckpoint, Dynamic, Each, Via, With};

pub mod iter {
    //! The iterators of pools and registries.

    pub use crate::objects::iter::{Ids, Iter, IterMut, Values, ValuesMut};
    pub use crate::objects::pool::ordered::InOrder;
    pub use crate::objects::registry::Walk;
}
