//! A state on its way to a file.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::contents::Contents;
use super::manifest::{Manifest, entries_for_types};
use super::schema::GameType;
use super::{Error, contents};
use crate::inspect::dump::capture;
use crate::model::codec::Codec;
use crate::model::shape::Shape;
use crate::model::table::Role;
use crate::tables::body::{Body, Table};
use crate::tables::schema::Schema;
use crate::tables::wire::Put;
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
    game_types: Vec<&'static GameType>,
    /// Each collection's manifest, and what to append to it.
    manifests: Vec<(Arc<[u8]>, Vec<u8>)>,
}

impl Capture {
    pub(super) fn new<T: Portable>(
        version: u32,
        level: &T,
        snapshot: Option<&Snapshot<T>>,
    ) -> Result<Self, Error> {
        let mut collections = Vec::new();
        let mut without_loader = None;
        T::Codec::collections(level, &mut |collection| match collection.loader() {
            Some(loader) => collections.push((loader.labels().manifest.clone(), loader.columns())),
            None => without_loader = Some(collection.name()),
        });
        if let Some(collection) = without_loader {
            return Err(Error::NoLoader { collection });
        }
        let spare = collections
            .iter()
            .flat_map(|(manifest, _)| manifest)
            .map(|manifest| manifest.len())
            .sum();
        let mut out = contents::begin(version);
        let schemas = out.block(|out| capture(level, snapshot, out, spare))?;
        let game_types = schemas.iter().map(|schema| game_type(schema)).collect();
        let mut capture = Self { out, game_types, manifests: Vec::new() };

        // Whatever the format, a load would refuse these, and by then the game in progress is gone.
        let mut manifests = Vec::new();
        for (table, (manifest, columns)) in capture.body().tables.iter().zip(collections) {
            let names = sorted_names(table, columns);
            // One with no objects now counts too, since a load could give it the other's records.
            if let Some([(_, name), _]) = names.array_windows().find(|[a, b]| a == b) {
                return Err(Error::same_name(table.name(), name));
            }
            if !can_be_placed(table, manifest.as_deref())? {
                return Err(Error::NotMarked { collection: table.name().into() });
            }
            let manifest = manifest.unwrap_or_default();
            let kinds = names.iter().filter(|(role, _)| *role == Role::Kind).map(|&(_, name)| name);
            let more = entries_for_types(&manifest, kinds);
            manifests.push((manifest, more));
        }
        capture.manifests = manifests;
        Ok(capture)
    }

    /// The bytes of the save file.
    ///
    /// # Errors
    ///
    /// If no load could read them back: they are past the limits, or serde refuses its own output.
    pub fn into_bytes(self) -> Result<Vec<u8>, Error> {
        let Self { mut out, game_types, manifests } = self;
        out.block(|out| game_types.iter().for_each(|game_type| out.put_block(&game_type.encoded)));
        out.block(|out| {
            for (manifest, more) in &manifests {
                out.block(|out| {
                    out.put(manifest);
                    out.put(more);
                });
            }
        });
        let bytes = contents::seal(out)?;
        if game_types.iter().any(|game_type| game_type.needs_proof) {
            Contents::open(&bytes, |_| &game_types)?.validate()?;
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
        let schemas = self.game_types.iter().map(|game_type| &**game_type.schema);
        Body::parse(&self.out[contents::HEADER + 8..], schemas).expect("just written")
    }
}

fn game_type(schema: &Schema) -> &'static GameType {
    GameType::of(schema.shape.expect("a capture has only the game's own types"))
}

/// Whether a load can tell the level's own objects, or else build every one.
fn can_be_placed(table: &Table<'_>, manifest: Option<&[u8]>) -> Result<bool, Error> {
    Ok(match manifest {
        Some(manifest) => {
            Manifest::parse(manifest)?.is_none_or(|manifest| manifest.precedes(table))
        }
        None => table.columns.iter().filter(|column| !column.is_transform).all(|column| {
            let game_type = game_type(column.schema);
            let builds = |(_, slot): (_, usize)| game_type.can_build(table.states[slot]);
            (game_type.whole && table.hierarchy.is_none()) || table.rows(column).all(builds)
        }),
    })
}

/// The types that a collection knows. None for a pool, whose type is not found by its name.
fn sorted_names(
    table: &Table<'_>,
    columns: Vec<(Role, &'static Shape)>,
) -> Vec<(Role, &'static str)> {
    let columns = columns.into_iter().filter(|_| !table.is_pool());
    let mut names: Vec<_> =
        columns.map(|(role, shape)| (role, Schema::or_empty(shape).0.name.as_str())).collect();
    names.sort_unstable();
    names
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture")
            .field("of", &self.game_types[0].schema.name)
            .finish_non_exhaustive()
    }
}
