//! For crates that give an engine's own storage the tools that a [`Pool`](crate::Pool) has. Games do
//! not need it.
//!
//! | To | Use |
//! |---|---|
//! | save a column of values | a [`Store`] if you know which were written to, else a [`ComparedStore`] |
//! | keep track of snapshots, frames and destroyed objects | [`Timeline`], [`Frames`] |
//! | be a tagged field, with snapshots and histories | [`Collection`], [`AsCollection`] |
//! | get checksums, diffs, rollback and the replay check | [`Collection::lend`] |
//! | get save files | [`Load`] |
//! | save a new sort of value | [`Codec`] |
//!
//! This collection has a fixed number of lamps, and so nothing to do about spawns:
//!
//! ```
//! use checkpoint_core::engine::*;
//! use checkpoint_core::{Checkpoint, Snapshot};
//!
//! #[derive(Default)]
//! struct Lamps {
//!     brightness: [u8; 3],
//!     store: Lock<Store<u8>>,
//!     slots: Lock<Store<Slot>>,
//!     timeline: Lock<Timeline>,
//! }
//!
//! impl Checkpoint for Lamps {
//!     type Codec = AsCollection;
//! }
//!
//! impl Collection for Lamps {
//!     fn timeline(&self) -> &Lock<Timeline> {
//!         &self.timeline
//!     }
//!
//!     fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
//!         self.store.visit(|row| self.brightness.get(row), visit);
//!         self.slots.visit(|_| Some(&Slot { generation: 1, occupant: 1 }), visit);
//!     }
//!
//!     fn restore(&mut self, mark: Mark) {
//!         let store = self.store.get_mut();
//!         store.seek(mark);
//!         store.restore(mark, |row, saved| saved.restore(&mut self.brightness[row]));
//!     }
//!
//!     fn lend(&self, mark: Mark, reader: &mut dyn TableReader) {
//!         self.slots.lend(mark, |slots| {
//!             let objects = Objects::new(slots);
//!             reader.objects(objects);
//!             self.store.lend(mark, |rows| reader.column(objects, Column::new(Role::Kind, Owners::All, rows)));
//!         });
//!     }
//! }
//!
//! let mut lamps = Lamps::default();
//! lamps.store.get_mut().grow(3);
//! lamps.slots.get_mut().grow(3);
//! let flag = Snapshot::of(&lamps);
//!
//! lamps.brightness[1] = 9;
//! lamps.store.get_mut().touch(1);
//! # #[cfg(feature = "inspect")]
//! assert_eq!(flag.diff(&lamps).unwrap().to_string(), "[u8 1]: 0 -> 9\n");
//!
//! flag.restore(&mut lamps)?;
//! assert_eq!(lamps.brightness, [0; 3]);
//! # Ok::<(), checkpoint_core::RestoreError>(())
//! ```

pub use crate::model::arena::{Reader, Writer};
pub use crate::model::codec::{Codec, Deeper, Depth, Flat, HasBytes, Rebuilds};
pub use crate::model::collection::{Collection, LiveStore};
pub use crate::model::error::Refusal;
pub use crate::model::graph::SavedPointer;
pub use crate::model::load::{Hierarchy, Holds, Labels, Load, Placement, Spot};
pub use crate::model::lock::Lock;
pub use crate::model::shape::{Care, Field, Form, Shape, ShapeRef, Variant};
pub use crate::model::table::{
    Column, Objects, Owners, Role, Rows, Slot, TableReader, Tree, TreeNode, Word,
};
pub use crate::model::timeline::{Handle, Mark, Timeline, Unwanted};
pub use crate::state::frames::Frames;
pub use crate::store::compared::{ComparedStore, Comparison, NO_ROW, Present, Run};
pub use crate::store::typed::{Saved, Store};
#[cfg(feature = "inventory")]
pub use crate::value::derived::is_derived;
pub use crate::value::{AsClone, AsCollection, AsCopy, AsPod, Collected, Kept, reseed};
