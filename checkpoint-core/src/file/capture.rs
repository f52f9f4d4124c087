//! A state on its way to a file.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::contents::Contents;
use super::origin::{Origin, mentions};
use super::schema::Native;
use super::{Error, envelope};
use crate::codec::Codec;
use crate::inspect::body::{Body, Group};
use crate::inspect::capture::capture;
use crate::inspect::schema::Schema;
use crate::inspect::wire::Put;
use crate::view::View;
use crate::{Portable, Snapshot};

/// A copy of the tagged state that borrows nothing, for another thread to encode and write.
///
/// ```
/// use checkpoint_core::file::{self, Format};
///
/// let mut score = 7u32;
/// let capture = Format::new().capture(&score)?;
/// let writer = std::thread::spawn(move || capture.into_bytes());
/// score += 1; // play goes on
///
/// file::from_bytes(&writer.join().unwrap()?, &mut score)?;
/// assert_eq!(score, 7);
/// # Ok::<(), file::Error>(())
/// ```
#[must_use = "nothing is saved until a capture is written"]
pub struct Capture {
    /// The header and the body.
    out: Vec<u8>,
    natives: Vec<&'static Native>,
    /// Each collection's origin, and what to append to it.
    origins: Vec<(Arc<[u8]>, Vec<u8>)>,
}

impl Capture {
    pub(super) fn new<T: Portable>(
        version: u32,
        level: &T,
        snapshot: Option<&Snapshot<T>>,
    ) -> Result<Self, Error> {
        let (mut out, mut origins) = (envelope::begin(version), Vec::new());
        T::Codec::collections(level, &mut |it| origins.push(it.labels().origin.clone()));
        let spare = origins.iter().flatten().map(|origin| origin.len()).sum();
        let mut types = Vec::new();
        let seen = &mut |view: View<'_>| types.push(registered(view));
        let schemas = out.block(|out| capture(level, snapshot, out, spare, seen))?;
        let natives = schemas.iter().map(|schema| native(schema)).collect();
        let mut capture = Self { out, natives, origins: Vec::new() };
        // Refuses now what a load would have to refuse later, when the game in progress is gone.
        for ((group, origin), names) in capture.body().groups.iter().zip(&origins).zip(&types) {
            // One with no objects now counts too, since a load could give it the other's records.
            if let Some([name, _]) = names.array_windows().find(|[a, b]| a == b) {
                return Err(Error::same_name(group.name(), name));
            }
            if !can_be_placed(group, origin.as_deref())? {
                return Err(Error::NotMarked { collection: group.name().into() });
            }
        }
        for (origin, names) in origins.into_iter().map(Option::unwrap_or_default).zip(types) {
            let more = mentions(&origin, names);
            capture.origins.push((origin, more));
        }
        Ok(capture)
    }

    /// The bytes of the save file.
    ///
    /// # Errors
    ///
    /// If no load could read them back: they are past the limits, or serde refuses its own output.
    pub fn into_bytes(self) -> Result<Vec<u8>, Error> {
        let Self { mut out, natives, origins } = self;
        out.block(|out| natives.iter().for_each(|native| out.put_block(&native.encoded)));
        out.block(|out| {
            for (origin, more) in &origins {
                out.block(|out| [origin, &more[..]].into_iter().for_each(|part| out.put(part)));
            }
        });
        let bytes = envelope::seal(out)?;
        if natives.iter().any(|native| native.needs_proof) {
            Contents::open(&bytes, |_| &natives)?.validate()?;
        }
        Ok(bytes)
    }

    /// Writes the save file beside `path`, syncs it, and then renames it to `path`. Whatever
    /// happens on the way, `path` is either the previous save or this one.
    ///
    /// # Errors
    ///
    /// As for [`into_bytes`](Self::into_bytes), or if the file cannot be written.
    ///
    /// ```
    /// # use checkpoint_core::file::{self, Format};
    /// # let folder = tempfile::tempdir().unwrap();
    /// let (path, mut score) = (folder.path().join("slot1.save"), 0u32);
    /// Format::new().capture(&7u32)?.write(&path)?;
    /// file::load(&path, &mut score)?;
    /// assert_eq!(score, 7);
    /// # Ok::<(), file::Error>(())
    /// ```
    #[cfg(not(target_family = "wasm"))]
    pub fn write(self, path: impl AsRef<std::path::Path>) -> Result<(), Error> {
        super::disk::write(path.as_ref(), &self.into_bytes()?).map_err(Error::Io)
    }

    fn body(&self) -> Body<'_> {
        let schemas = self.natives.iter().map(|native| &**native.schema);
        Body::parse(&self.out[envelope::HEADER + 8..], schemas).expect("just written")
    }
}

fn native(schema: &Schema) -> &'static Native {
    Native::of(schema.shape.expect("a capture has only the game's own types"))
}

/// Whether a load can tell the level's own objects, or else build every one.
fn can_be_placed(group: &Group<'_>, origin: Option<&[u8]>) -> Result<bool, Error> {
    Ok(match origin {
        Some(origin) => Origin::parse(origin)?.is_none_or(|origin| origin.precedes(group)),
        None => group.columns.iter().all(|column| {
            let native = native(column.schema);
            let builds = |(_, slot): (_, usize)| native.can_build(group.states[slot]);
            (native.whole && group.tree.is_none()) || group.rows(column).all(builds)
        }),
    })
}

/// The names of the types that a registry knows, sorted. None for a pool.
fn registered(view: View<'_>) -> Vec<&'static str> {
    let columns = view.columns().filter(|_| view.tree.is_some());
    let mut names: Vec<_> =
        columns.map(|it| Schema::or_empty(it.shape()).0.name.as_str()).collect();
    names.sort_unstable();
    names
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture").field("of", &self.natives[0].schema.name).finish_non_exhaustive()
    }
}
