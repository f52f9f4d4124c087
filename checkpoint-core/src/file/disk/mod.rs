//! A save on the disk, and the files that keep it from ever being the last copy.
//!
//! | File | Holds |
//! |---|---|
//! | `slot.save` | The latest save. It is only ever replaced, in one step, so it is never missing. |
//! | `slot.save.bak` | The good save before it. |
//! | `slot.save.kept-HASH` | A file that was *set aside*, named after its bytes so that it is there once. |

mod autosave;
mod slots;

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;
use core::hash::Hasher;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use atomic_write_file::AtomicWriteFile;
use twox_hash::XxHash3_64;

pub use self::autosave::Autosave;
pub use self::slots::{SlotInfo, Slots};
use super::envelope::Start;
use super::fit::Fit;
use super::{Error, Loaded, MAX_SET_ASIDE};
use crate::model::lock::Lock;

const BACKUP: &str = ".bak";
const KEPT: &str = ".kept-";

/// The files that a load could neither take whole nor set aside, as on a full disk. A save sets them
/// aside first.
///
/// It is locked while files are written, so that one thread does not clear away another's temporary file.
static UNKEPT: Lock<BTreeSet<PathBuf>> = Lock::new(BTreeSet::new());

/// The bytes of the file at `path`, for [`dump`](super::dump) or [`version`](super::version).
///
/// # Errors
///
/// If there is no such file, it cannot be read, or its first bytes show that it is no whole save.
///
/// ```
/// use checkpoint_core::file;
///
/// assert!(matches!(file::read("no/such.save"), Err(file::Error::NotFound)));
/// ```
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
    let Opened { file, start: Start { len, .. }, first_bytes, .. } = open(path.as_ref())?;
    let mut bytes = first_bytes.to_vec();
    bytes.try_reserve_exact(len).map_err(|error| Error::Io(error.into()))?;
    file.take(len as u64).read_to_end(&mut bytes).map_err(Error::Io)?;
    Ok(bytes)
}

/// A file of which only the start has been read.
struct Opened {
    file: File,
    start: Start,
    first_bytes: [u8; Start::LEN],
    modified: Option<SystemTime>,
}

fn open(path: &Path) -> Result<Opened, Error> {
    let mut file = File::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::NotFound,
        _ => Error::Io(error),
    })?;
    let metadata = file.metadata().map_err(Error::Io)?;
    if metadata.is_dir() {
        return Err(Error::Io(ErrorKind::IsADirectory.into()));
    }
    let mut first_bytes = [0; Start::LEN];
    let first = &mut first_bytes[..metadata.len().min(Start::LEN as u64) as usize];
    file.read_exact(first).map_err(Error::Io)?;
    let start = Start::parse(first, metadata.len())?;
    Ok(Opened { file, start, first_bytes, modified: metadata.modified().ok() })
}

/// One save's files.
pub struct SaveFiles {
    /// Absolute, and with its symbolic links followed, so that they are written through.
    main: PathBuf,
}

impl SaveFiles {
    pub fn at(path: &Path) -> Self {
        let mut main = std::path::absolute(path).unwrap_or_else(|_| path.into());
        // `canonicalize` would refuse a link whose target is yet to be written.
        for _ in 0..40 {
            let Ok(target) = fs::read_link(&main) else { break };
            main.pop();
            main.push(target);
        }
        Self { main }
    }

    pub fn backup(&self) -> PathBuf {
        self.beside(BACKUP)
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut path = OsString::from(&self.main);
        path.push(suffix);
        path.into()
    }

    fn folder(&self) -> &Path {
        self.main.parent().unwrap_or(&self.main)
    }

    /// Has `load` load the save, or else its backup, and sets aside a file that it cannot take whole.
    pub fn load(
        &self,
        mut load: impl FnMut(&[u8]) -> Result<Loaded, Error>,
    ) -> Result<Loaded, Error> {
        let mut load_from = |path: &Path| {
            let bytes = read(path).inspect_err(|error| {
                if matches!(error, Error::Io(_)) {
                    UNKEPT.lock().insert(path.into());
                }
            })?;
            let mut result = load(&bytes);
            match &mut result {
                Ok(loaded) if !loaded.has_dropped() => _ = UNKEPT.lock().remove(path),
                Ok(loaded) => loaded.set_aside = self.keep(path, &bytes),
                Err(_) => _ = self.keep(path, &bytes),
            }
            result
        };
        match load_from(&self.main) {
            Err(damage) if damage.is_damage() => match load_from(&self.backup()) {
                Ok(loaded) => Ok(Loaded { damage: Some(damage), ..loaded }),
                Err(error) if error.is_damage() || matches!(error, Error::NotFound) => Err(damage),
                Err(error) => Err(error),
            },
            result => result,
        }
    }

    /// Replaces the save with `bytes`. `fit_of` says how much of a file this build could load.
    pub fn write(&self, bytes: &[u8], fit_of: impl Fn(&[u8]) -> Fit) -> Result<(), Error> {
        let mut unkept = UNKEPT.lock();
        fs::create_dir_all(self.folder()).map_err(Error::Io)?;
        self.remove_all(Relative::Temporary).map_err(Error::Io)?;

        // Sets a file aside unless all of it is known, and returns it if it would do as a backup.
        let mut secure = |path: &Path| {
            let (fit, old) = match read(path) {
                Ok(old) => (fit_of(&old), Some(old)),
                Err(Error::NotFound | Error::Empty) => (Fit::Whole, None),
                Err(Error::Io(error)) => return Err(Error::Io(error)),
                Err(_) => (Fit::None, None),
            };
            if fit < Fit::Whole || (old.is_some() && unkept.contains(path)) {
                self.set_aside(File::open(path).map_err(Error::Io)?)?;
            }
            unkept.remove(path);
            Ok(old.filter(|_| fit > Fit::None))
        };
        let backup = self.backup();
        if let Some(old) = secure(&self.main)? {
            secure(&backup)?;
            self.write_copy(&backup, &old[..]).map_err(Error::Io)?;
        } else if !self.main.exists() {
            // The save was deleted, so its backup is of another playthrough.
            secure(&backup)?;
            remove(&backup).map_err(Error::Io)?;
        }
        replace(&self.main, bytes).map_err(Error::Io)
    }

    /// Removes the save and all that belongs to it.
    pub fn delete(&self) -> io::Result<()> {
        let _writing = UNKEPT.lock();
        self.remove_all(Relative::Temporary)?;
        self.remove_all(Relative::SetAside)?;
        remove(&self.backup())?;
        remove(&self.main)
    }

    /// Sets aside the `bytes` that were read from `path`, or else leaves that to the next save.
    fn keep(&self, path: &Path, bytes: &[u8]) -> Option<PathBuf> {
        let mut unkept = UNKEPT.lock();
        let kept = self.set_aside(io::Cursor::new(bytes));
        kept.inspect_err(|_| _ = unkept.insert(path.into())).ok()
    }

    fn set_aside(&self, mut file: impl Read + Seek) -> Result<PathBuf, Error> {
        let path = self.beside(&format!("{KEPT}{:016x}", hash_of(&mut file).map_err(Error::Io)?));
        if !path.exists() {
            if self.find(Relative::SetAside).map_err(Error::Io)?.len() >= MAX_SET_ASIDE {
                return Err(Error::TooManySetAside { path: self.beside(&format!("{KEPT}*")) });
            }
            file.rewind().and_then(|()| self.write_copy(&path, file)).map_err(Error::Io)?;
        }
        Ok(path)
    }

    /// A copy is as private as the save is.
    fn write_copy(&self, path: &Path, bytes: impl Read) -> io::Result<()> {
        let file = AtomicWriteFile::open(path)?;
        #[cfg(unix)]
        if let Ok(save) = fs::metadata(&self.main) {
            // Some file systems have no permissions to set.
            _ = file.as_file().set_permissions(save.permissions());
        }
        fill(file, bytes)
    }

    fn remove_all(&self, sort: Relative) -> io::Result<()> {
        self.find(sort)?.iter().try_for_each(|path| remove(path))
    }

    fn find(&self, sort: Relative) -> io::Result<Vec<PathBuf>> {
        let own = self.main.file_name().unwrap_or_default().as_encoded_bytes();
        let mut found = Vec::new();
        for entry in fs::read_dir(self.folder())? {
            let entry = entry?;
            if sort.includes(entry.file_name().as_encoded_bytes(), own) {
                found.push(entry.path());
            }
        }
        Ok(found)
    }
}

/// A sort of file of which a save can have several.
#[derive(Clone, Copy)]
enum Relative {
    SetAside,
    /// What a killed writer leaves: `.NAME.XXXXXX`, for the name of any of the save's files.
    Temporary,
}

impl Relative {
    fn includes(self, name: &[u8], own: &[u8]) -> bool {
        match (self, name) {
            (Self::SetAside, _) => {
                let hash =
                    name.strip_prefix(own).and_then(|rest| rest.strip_prefix(KEPT.as_bytes()));
                hash.is_some_and(|hash| hash.len() == 16 && hash.iter().all(u8::is_ascii_hexdigit))
            }
            (Self::Temporary, [b'.', target @ .., b'.', _, _, _, _, _, _]) => {
                let is_ours = matches!(target.strip_prefix(own), Some(rest) if rest.is_empty() || rest == BACKUP.as_bytes());
                name[name.len() - 6..].iter().all(u8::is_ascii_alphanumeric)
                    && (is_ours || Self::SetAside.includes(target, own))
            }
            _ => false,
        }
    }
}

/// Whatever happens, `path` is afterwards either as it was or all of `bytes`.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fill(AtomicWriteFile::open(path)?, bytes)
}

fn fill(mut file: AtomicWriteFile, mut bytes: impl Read) -> io::Result<()> {
    io::copy(&mut bytes, file.as_file_mut())?;
    file.commit()
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn hash_of(file: &mut impl Read) -> io::Result<u64> {
    let mut hasher = XxHash3_64::new();
    let mut buffer = [0; 8192];
    while let len @ 1.. = file.read(&mut buffer)? {
        hasher.write(&buffer[..len]);
    }
    Ok(hasher.finish())
}
