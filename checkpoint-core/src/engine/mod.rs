//! The machinery under [`Pool`](crate::Pool), for plugins that keep objects in an engine's own
//! storage. Games do not need it.
//!
//! A plugin numbers its objects with rows, and keeps one [`Store`] for each column of values. One
//! [`Timeline`] hands out a [`Handle`] for each snapshot, tells the stores what to save and forget,
//! and knows when a destroyed object is no longer needed.
//!
//! ```
//! use checkpoint_core::engine::{Request, Store, Timeline};
//!
//! let mut health = [3u32, 5];
//! let (mut timeline, mut store) = (<Timeline>::default(), Store::<u32>::default());
//! store.grow(health.len());
//!
//! let mut flag = None;
//! timeline.request(&mut flag, Request::Save, &mut |command| {
//!     store.command(command, |row| health.get(row));
//! });
//!
//! health[1] = 0;
//! store.touch(1);
//!
//! let mark = flag.as_ref().unwrap().mark(None);
//! store.seek(mark);
//! store.restore(mark, |row, saved| saved.restore(&mut health[row]));
//! assert_eq!(health, [3, 5]);
//! ```

mod bitio;
pub(crate) mod bits;
mod claims;
pub(crate) mod derived;
pub(crate) mod image;
mod lanes;
mod ledger;
pub(crate) mod log;
mod maxima;
mod slab;
mod store;
mod tape;
mod timeline;

#[cfg(feature = "inventory")]
pub use self::derived::is_derived;
pub use self::image::Saved;
pub use self::store::Store;
pub(crate) use self::timeline::Work;
pub use self::timeline::{Command, Handle, Mark, Request, Timeline};
pub use crate::arena::{Reader, Writer};
pub use crate::codec::{AsClone, AsCopy, Codec};
pub use crate::schema::{Care, Form, Shape};
