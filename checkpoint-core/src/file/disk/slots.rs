//! A folder of named saves, for a menu.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use std::fs;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Opened, SaveFiles, open};
use crate::Portable;
use crate::file::envelope::{END_LEN, MISFRAMED};
use crate::file::{Error, MAX_HEADER_BYTES, MAX_SLOT_NAME_BYTES, decode_header};

/// Capitals are escaped too, since some file systems do not tell them from small letters.
const ESCAPED: &AsciiSet = &{
    let mut set = NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let mut capital = b'A';
    while capital <= b'Z' {
        set = set.add(capital);
        capital += 1;
    }
    set
};

/// A folder of saves, each with a name that a player may have typed.
///
/// ```
/// use checkpoint_core::Checkpoint;
/// use checkpoint_core::file::{self, Format, Slots};
///
/// #[derive(Checkpoint, Default)]
/// #[checkpoint(all)]
/// struct Summary { level: String, minutes: u32 }
///
/// # let folder = tempfile::tempdir().unwrap();
/// let slots = Slots::new(folder.path());
/// let summary = Summary { level: "Cellar".into(), minutes: 12 };
/// Format::new().capture(&7u32)?.with_header(&summary)?.write(slots.path("Ada / hard")?)?;
///
/// let menu = slots.list::<Summary>()?;
/// assert_eq!((&*menu[0].name, menu[0].header.as_ref().unwrap().minutes), ("Ada / hard", 12));
///
/// let mut score = 0u32;
/// file::load(slots.path(&menu[0].name)?, &mut score)?;
/// slots.delete("Ada / hard")?;
/// assert_eq!((score, slots.list::<Summary>()?.len()), (7, 0));
/// # Ok::<(), file::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Slots {
    folder: PathBuf,
}

/// One line of a menu. See [`Slots`].
#[derive(Debug)]
#[non_exhaustive]
pub struct SlotInfo<H> {
    /// The slot's name.
    pub name: String,
    /// When it was last saved to, if the file is whole and its file system knows.
    pub modified: Option<SystemTime>,
    /// Its header, or its backup's if that is damaged. A save with none has the default.
    pub header: Result<H, Error>,
}

impl Slots {
    /// The slots in `folder`, which the first save makes.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The path to save to and load from. Whatever the name, it is directly in the folder.
    ///
    /// # Errors
    ///
    /// If the name is over [`MAX_SLOT_NAME_BYTES`].
    pub fn path(&self, name: &str) -> Result<PathBuf, Error> {
        if name.len() > MAX_SLOT_NAME_BYTES {
            return Err(Error::NameTooLong);
        }
        Ok(self.folder.join(format!("slot-{}.save", utf8_percent_encode(name, ESCAPED))))
    }

    /// The slots that have a save, in order of name. Only their headers are read.
    ///
    /// # Errors
    ///
    /// If the folder exists, and cannot be read.
    pub fn list<H: Portable + Default>(&self) -> Result<Vec<SlotInfo<H>>, Error> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::Io)?,
        };
        let mut slots = Vec::new();
        for entry in entries {
            let path = entry.map_err(Error::Io)?.path();
            let Some(name) = self.name_of(&path) else { continue };
            let opened = open(&path);
            let modified = opened.as_ref().ok().and_then(|opened| opened.modified);
            let header = opened.and_then(read_header).or_else(|error| match error.is_damage() {
                true => {
                    open(&SaveFiles::at(&path).backup()).and_then(read_header).map_err(|_| error)
                }
                false => Err(error),
            });
            slots.push(SlotInfo { name, modified, header });
        }
        slots.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(slots)
    }

    /// Deletes a slot's save, its backup, and any files of it that were set aside.
    ///
    /// # Errors
    ///
    /// If one of them cannot be deleted. An empty slot is no error.
    pub fn delete(&self, name: &str) -> Result<(), Error> {
        let path = self.path(name)?;
        // The second is for a slot that is a symbolic link.
        for result in [SaveFiles::at(&path).delete(), fs::remove_file(&path)] {
            match result {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::Io(error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The name whose [`path`](Self::path) this is, if there is one.
    fn name_of(&self, path: &Path) -> Option<String> {
        let escaped = path.file_name()?.to_str()?.strip_prefix("slot-")?.strip_suffix(".save")?;
        let name = percent_decode_str(escaped).decode_utf8().ok()?;
        (self.path(&name).ok()? == path).then(|| name.into())
    }
}

/// The header has a checksum of its own, so the rest of the file need not be read.
fn read_header<H: Portable + Default>(Opened { mut file, start, .. }: Opened) -> Result<H, Error> {
    let mut read_last = |len: usize| {
        let mut bytes = alloc::vec![0; len];
        file.seek(SeekFrom::End(-(len as i64)))
            .and_then(|_| file.read_exact(&mut bytes))
            .map(|()| bytes)
            .map_err(Error::Io)
    };
    // A small header comes with the first read.
    let mut end = read_last(start.len.min(1024))?;
    let Some([.., len]) = start.lengths(&end)? else { return Ok(H::default()) };
    if len > MAX_HEADER_BYTES.min(start.len - END_LEN) {
        return Err(MISFRAMED);
    }
    if end.len() < len + END_LEN {
        end = read_last(len + END_LEN)?;
    }
    decode_header(&end[end.len() - END_LEN - len..][..len])
}
