//! Save files that still load after the game is patched. Needs the `file` feature.
//!
//! The game builds its level from its own assets, and loads the file over it. A file carries its
//! schema and is matched by name; a [`Format`] covers what names cannot explain.
//!
//! ```
//! use checkpoint_core::{Checkpoint, Pool, file};
//!
//! #[derive(Checkpoint)]
//! struct Coin { #[checkpoint(skip)] sprite: &'static str }
//!
//! #[derive(Checkpoint)]
//! #[checkpoint(all)]
//! struct Level { score: u32, coins: Pool<Coin> }
//!
//! fn build() -> Result<Level, file::Error> {
//!     let coins = ["gold.png", "tin.png"].map(|sprite| Coin { sprite });
//!     let mut level = Level { score: 0, coins: Pool::from_iter(coins) };
//!     file::mark_built(&mut level)?;
//!     Ok(level)
//! }
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("slot1.save");
//! let mut level = build()?;
//! level.coins.retain(|coin| coin.sprite != "gold.png");
//! level.score = 10;
//! file::save(&path, &level)?;
//!
//! let mut level = build()?;
//! file::load(&path, &mut level)?;
//! assert_eq!(level.score, 10);
//! assert!(level.coins.values().map(|coin| coin.sprite).eq(["tin.png"]));
//! # Ok::<(), file::Error>(())
//! ```

mod bulk;
mod capture;
#[cfg(not(target_family = "wasm"))]
mod check;
mod commit;
mod compress;
mod construct;
mod contents;
mod convert;
#[cfg(not(target_family = "wasm"))]
mod disk;
mod envelope;
mod error;
#[cfg(not(target_family = "wasm"))]
mod fit;
mod format;
mod ids;
mod level_id;
mod load;
mod loadable;
mod manifest;
mod migrate;
mod migrations;
mod names;
mod pairing;
mod plan;
mod prepare;
mod report;
mod schema;
mod shared;
mod targets;
mod validate;

use alloc::vec::Vec;
#[cfg(not(target_family = "wasm"))]
use std::path::Path;

pub use self::capture::Capture;
#[cfg(not(target_family = "wasm"))]
pub use self::check::CheckError;
#[cfg(not(target_family = "wasm"))]
pub use self::disk::{Autosave, SlotInfo, Slots, read};
use self::envelope::Envelope;
pub use self::error::Error;
pub use self::format::{Format, Local, Shared, Sharing};
pub use self::migrate::Record;
pub use self::report::Loaded;
use crate::Portable;
use crate::inspect::Dump;
pub use crate::model::load::Holds;
use crate::tables::wire::Blocks;

/// The version of the file format that is written. Every earlier one is read.
pub const FORMAT_VERSION: u32 = 2;

/// The size of the largest save, before compression and after: 1 GiB.
pub const MAX_BYTES: usize = 1 << 30;

/// How deep a save's values may nest. Each struct, enum, array, container and box is one level.
pub const MAX_DEPTH: usize = 256;

/// The size of the largest [header](Capture::with_header), before compression and after: 4 MiB.
pub const MAX_HEADER_BYTES: usize = 4 << 20;

/// The length of the longest name of a slot, in bytes of UTF-8.
pub const MAX_SLOT_NAME_BYTES: usize = 64;

/// How many files can be set aside beside one save.
pub const MAX_SET_ASIDE: usize = 100;

/// Notes that the objects now in `level`'s pools and registries are the ones it is built with.
/// Call it each time a level has been built, before play. See the [module](self) for an example.
///
/// A load keeps those objects, with their untagged fields, and rebuilds the ones spawned later.
/// It also refuses a level that is built differently, unless [keys](crate::Pool::set_key) say
/// which object is which. A level whose objects are all [`Whole`](crate::Whole) and tracked can do
/// without: a load then replaces them all.
///
/// # Errors
///
/// If two objects of one type have the same key, or a saved field has no bytes.
pub fn mark_built<T: Portable>(level: &mut T) -> Result<(), Error> {
    targets::mark_built(level)
}

/// Writes `level`'s tagged state to `path`, atomically, and keeps the previous save as a backup.
/// See the [module](self) for an example,
/// and [`Capture`] for doing the writing on another thread.
///
/// # Errors
///
/// See [`Error`]. An earlier file at `path` is left whole.
#[cfg(not(target_family = "wasm"))]
pub fn save<T: Portable>(path: impl AsRef<Path>, level: &T) -> Result<(), Error> {
    Format::new().save(path, level)
}

/// Loads the file at `path` over a freshly built `level`. See the [module](self) for an example.
///
/// If the file is damaged, its backup is loaded. If it is refused, or holds anything that the level
/// has no place for, a copy of it is set aside where no later save replaces it.
///
/// # Errors
///
/// See [`Error`]. The level is untouched.
#[cfg(not(target_family = "wasm"))]
pub fn load<T: Portable>(path: impl AsRef<Path>, level: &mut T) -> Result<Loaded, Error> {
    Format::new().load(path, level)
}

/// The bytes that [`save`] would write. See [`from_bytes`] for an example.
///
/// # Errors
///
/// See [`Error`].
pub fn to_bytes<T: Portable>(level: &T) -> Result<Vec<u8>, Error> {
    Format::new().capture(level)?.into_bytes()
}

/// As [`load`], from the bytes of a file.
///
/// # Errors
///
/// See [`Error`]. The level is untouched.
///
/// ```
/// use checkpoint_core::file;
///
/// let mut scores = vec![0u64];
/// file::from_bytes(&file::to_bytes(&vec![3u8, 4])?, &mut scores)?;
/// assert_eq!(scores, [3, 4]);
/// # Ok::<(), file::Error>(())
/// ```
pub fn from_bytes<T: Portable>(bytes: &[u8], level: &mut T) -> Result<Loaded, Error> {
    Format::new().from_bytes(bytes, level)
}

/// What a file holds, to print, compare or measure without the game's types.
///
/// # Errors
///
/// If the bytes are not a sound save.
///
/// ```
/// use checkpoint_core::file;
///
/// let before = file::dump(&file::to_bytes(&(1, true))?)?;
/// let after = file::dump(&file::to_bytes(&(2, true))?)?;
/// assert_eq!(before.to_string(), "(i32, bool)\n0: 1\n1: true\n");
/// assert_eq!(before.diff(&after).to_string(), "0: 1 -> 2\n");
/// # Ok::<(), file::Error>(())
/// ```
pub fn dump(bytes: &[u8]) -> Result<Dump, Error> {
    let contents = Envelope::open(bytes)?.contents()?;
    let contents = contents::Contents::parse(Blocks::new(&[], &contents), &[])?;
    contents.validate()?;
    Ok(Dump { bytes: contents.body.to_vec(), schemas: contents.schemas })
}

/// The version of the game that wrote a file.
///
/// # Errors
///
/// If the bytes are not a whole save.
///
/// ```
/// use checkpoint_core::{Checkpoint, file};
///
/// #[derive(Checkpoint)]
/// #[checkpoint(version = 3)]
/// struct Score(u32);
///
/// assert_eq!(file::version(&file::to_bytes(&Score(7))?)?, 3);
/// # Ok::<(), file::Error>(())
/// ```
pub fn version(bytes: &[u8]) -> Result<u32, Error> {
    Ok(Envelope::open(bytes)?.start.version)
}

/// The [header](Capture::with_header) of a file, or the default if it has none. It is matched by name,
/// as any save is.
///
/// # Errors
///
/// If the bytes are not a whole save, or the header does not fit `H`.
///
/// ```
/// use checkpoint_core::file::{self, Format};
///
/// let bytes = Format::new().capture(&7u32)?.with_header(&"Cellar".to_string())?.into_bytes()?;
/// assert_eq!(file::header::<String>(&bytes)?, "Cellar");
/// # Ok::<(), file::Error>(())
/// ```
pub fn header<H: Portable + Default>(bytes: &[u8]) -> Result<H, Error> {
    decode_header(Envelope::open(bytes)?.header)
}

fn decode_header<H: Portable + Default>(bytes: &[u8]) -> Result<H, Error> {
    let mut header = H::default();
    if !bytes.is_empty() {
        check_header_size(bytes)?;
        from_bytes(bytes, &mut header)?;
    }
    Ok(header)
}

fn check_header_size(bytes: &[u8]) -> Result<(), Error> {
    let len = Envelope::open(bytes)?.expanded_len()?.max(bytes.len() as u64);
    if len > MAX_HEADER_BYTES as u64 { Err(Error::HeaderTooLarge) } else { Ok(()) }
}
