//! Whole files, to and from the disk.

use alloc::vec::Vec;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use super::{Error, MAX_BYTES};

pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}

/// The bytes of the file at `path`, for [`dump`](super::dump) or [`version`](super::version).
///
/// # Errors
///
/// If there is no such file, it cannot be read, or it is over [`MAX_BYTES`].
///
/// ```
/// use checkpoint_core::file;
///
/// assert!(matches!(file::read("no/such.save"), Err(file::Error::NotFound)));
/// ```
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::NotFound,
        _ => Error::Io(error),
    })?;
    let len = file.metadata().map_err(Error::Io)?.len();
    if len > MAX_BYTES as u64 {
        return Err(Error::TooLarge);
    }
    let mut bytes = Vec::with_capacity(len as usize);
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes).map_err(Error::Io)?;
    Ok(bytes)
}
