//! Takes entities out of the game in such a way that they can come back.
//!
//! A plain `despawn` and a `destroy` share one mechanism. Just before the entity loses its
//! components, [`capture`] copies them into a [`DespawnRecord`](records::DespawnRecord). A restore
//! later [`refill`]s an entity from the record. The two differ only in what is left meanwhile:
//!
//! | | Left in the world | Comes back with | A component that cannot be copied |
//! |---|---|---|---|
//! | `despawn` | nothing | a new id, which [`remap`] spreads | is lost, so the restore is refused |
//! | `destroy` | the id, with `Destroyed` alone | the same id | is moved, to a [locker](lockers) if need be |
//!
//! All of it works from resources that never leave the world, so it also works in the middle of a
//! restore, when the game's observers despawn or destroy something.

pub mod awaited;
pub mod capture;
pub mod catalog;
pub mod destroy;
pub mod keep;
pub mod lockers;
pub mod mute;
pub mod observers;
pub mod ops;
pub mod records;
pub mod references;
pub mod refill;
pub mod regain;
pub mod remap;
pub mod watch;
