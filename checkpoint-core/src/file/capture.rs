//! A state on its way to a file.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::construct::Holding;
use super::contents::Contents;
use super::envelope::Start;
use super::schema::GameType;
use super::{Error, compress, envelope, loadable, shared};
use crate::inspect::dump::capture;
use crate::model::codec::Codec;
use crate::model::graph::OUTSIDE;
use crate::tables::body::Body;
use crate::tables::schema::Schema;
use crate::tables::wire::{Blocks, Put};
use crate::{Portable, RestoreError, Snapshot};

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
    /// Room for the file's start, and then the first block of the contents.
    body: Vec<u8>,
    /// The root's, and then each column's.
    game_types: Vec<&'static GameType>,
    /// Every type of object that the level can hold, whether or not it has one now.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    object_types: Vec<&'static GameType>,
    /// Each collection's manifest, and what to append to it.
    manifests: Vec<(Arc<[u8]>, Vec<u8>)>,
    header: Vec<u8>,
}

impl Capture {
    /// `constructors` are the types that the format has one for.
    pub(super) fn new<T: Portable>(
        level: &T,
        snapshot: Option<&Snapshot<T>>,
        constructors: Vec<Holding>,
    ) -> Result<Self, Error> {
        let mut holdings = Vec::new();
        let mut spare = Ok(0);
        T::Codec::collections(level, &mut |collection| match (collection.loader(), &mut spare) {
            _ if collection.is_busy() => spare = Err(RestoreError::Busy.into()),
            (None, _) => spare = Err(Error::NoLoader { collection: collection.name() }),
            (Some(live), Ok(spare)) => {
                *spare += live.labels().manifest.as_deref().map_or(0, <[u8]>::len);
                let holding = |(_, shape)| Holding {
                    collection: live.type_name(),
                    object: GameType::of(shape),
                };
                holdings.extend(live.columns().into_iter().map(holding));
            }
            _ => {}
        });
        let spare = spare?;
        let mut body = alloc::vec![0; Start::LEN];
        let schemas = body.block(|out| capture(level, snapshot, out, spare, OUTSIDE))?;
        let game_types: Vec<_> = schemas.iter().map(|schema| game_type(schema)).collect();

        let object_types: Vec<_> =
            holdings.iter().chain(&constructors).map(|holding| holding.object).collect();
        if let Some(ahead) = object_types.iter().find(|ty| ty.version > game_types[0].version) {
            let object = ahead.schema.name.clone();
            return Err(Error::MisplacedVersion { object, version: ahead.version });
        }

        let blocks = Blocks::new(&body[Start::LEN + 8..], &[]);
        let written =
            Body::parse(blocks, schemas.iter().map(|schema| &**schema)).expect("just written");
        shared::check_loadable(&written)?;
        let tables = written.tables;
        let mut manifests = Vec::new();
        T::Codec::collections(level, &mut |collection| {
            let live = collection.loader().expect("it had one a moment ago");
            let more = loadable::check(&tables[manifests.len()], live, &constructors, &holdings);
            manifests
                .push(more.map(|more| (live.labels().manifest.clone().unwrap_or_default(), more)));
        });
        let mut manifests: Vec<_> = manifests.into_iter().collect::<Result<_, _>>()?;
        manifests.resize_with(tables.len(), Default::default);
        Ok(Self { body, game_types, object_types, manifests, header: Vec::new() })
    }

    /// Adds what a menu shows of this save: the level's name, the time played, a thumbnail. It can be
    /// read without the rest, by [`header`](super::header) and [`Slots::list`](super::Slots::list).
    ///
    /// # Errors
    ///
    /// If it cannot be saved, or is over [`MAX_HEADER_BYTES`](super::MAX_HEADER_BYTES).
    pub fn with_header<H: Portable>(self, header: &H) -> Result<Self, Error> {
        let header = super::to_bytes(header)?;
        super::check_header_size(&header)?;
        Ok(Self { header, ..self })
    }

    /// The bytes of the save file.
    ///
    /// # Errors
    ///
    /// If no load could read them back: they are past the limits, or serde refuses its own output.
    pub fn into_bytes(self) -> Result<Vec<u8>, Error> {
        let Self { body: mut out, game_types, manifests, header, .. } = self;
        out.block(|out| game_types.iter().for_each(|game_type| out.put_block(&game_type.encoded)));
        out.block(|out| {
            for (manifest, more) in &manifests {
                out.block(|out| {
                    out.put(manifest);
                    out.put(more);
                });
            }
        });
        let contents = Contents::parse(Blocks::new(&out[Start::LEN..], &[]), &game_types)?;
        let needs_proof = game_types.iter().any(|game_type| game_type.needs_proof);
        let (body, manifests) =
            if needs_proof { contents.validate()? } else { contents.parts()? };
        if game_types.iter().any(|game_type| game_type.has_checked_tails) {
            loadable::check_documents(&body)?;
        }
        let stretches = compress::find_stretches(&out, &body, &manifests);
        envelope::seal(out, &stretches, game_types[0].version, &header)
    }

    /// Writes the save file to `path`, whose folder it makes if need be. Whatever happens on the way,
    /// `path` is either the previous save or this one.
    ///
    /// The previous save becomes the backup. A file there that this build cannot read whole is set aside.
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
        let mut game_types = [&self.game_types[..1], &self.object_types].concat();
        game_types.extend(shared::target_types(&game_types));
        let files = super::disk::SaveFiles::at(path.as_ref());
        files.write(&self.into_bytes()?, |old| super::fit::of(old, &game_types))
    }
}

fn game_type(schema: &Schema) -> &'static GameType {
    GameType::of(schema.shape.expect("a capture has only the game's own types"))
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture")
            .field("of", &self.game_types[0].schema.name)
            .finish_non_exhaustive()
    }
}
