//! The header and checksum around a file's contents.
//!
//! ```text
//! magic | format: u32 | game version: u32 | length: u64 | contents | checksum: u64
//! ```

use alloc::vec::Vec;

use super::error::ensure;
use super::{Error, FORMAT_VERSION, MAX_BYTES};
use crate::inspect::checksum::hash;
use crate::inspect::wire::{Input, Put};

const MAGIC: &[u8; 8] = b"CHKPOINT";
const LENGTH_AT: usize = 16;
pub const HEADER: usize = LENGTH_AT + 8;

pub fn begin(version: u32) -> Vec<u8> {
    let mut out = Vec::new();
    out.put(MAGIC);
    out.put_u32(FORMAT_VERSION);
    out.put_u32(version);
    out.put(&[0; 8]);
    out
}

pub fn seal(mut bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
    let length = bytes.len() + 8;
    if length > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    bytes[LENGTH_AT..HEADER].copy_from_slice(&(length as u64).to_le_bytes());
    let checksum = hash(0, &bytes);
    bytes.extend(checksum.to_le_bytes());
    Ok(bytes)
}

/// The game's version and the contents, if they are as they were written.
pub fn open(bytes: &[u8]) -> Result<(u32, &[u8]), Error> {
    if bytes.is_empty() {
        return Err(Error::Empty);
    }
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::Foreign);
    }
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let (sealed, checksum) = bytes.split_last_chunk().ok_or(Error::Truncated)?;
    let mut input = Input(sealed);
    let mut header = || {
        input.take(MAGIC.len())?;
        Some((input.u32()?, input.u32()?, u64::from_le_bytes(input.array()?)))
    };
    let (format, version, length) = header().ok_or(Error::Truncated)?;
    if length > bytes.len() as u64 {
        return Err(Error::Truncated);
    }
    ensure(length == bytes.len() as u64, "it is longer than its header says")?;
    ensure(hash(0, sealed) == u64::from_le_bytes(*checksum), "its checksum does not match")?;
    if format > FORMAT_VERSION {
        return Err(Error::NewerFormat(format));
    }
    ensure(format > 0, "its format is 0")?;
    Ok((version, input.0))
}
