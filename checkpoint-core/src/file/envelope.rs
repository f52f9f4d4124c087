//! What is around a file's contents, in each format.
//!
//! ```text
//! format 1:  start | contents | checksum: u64
//! format 2:  start | chunks | directory | header | their two lengths: u32 | checksum: u64
//! start:     magic | format: u32 | game version: u32 | file length: u64
//! ```
//!
//! All that format 2 adds comes last, so that a file is made where its contents lie, with no second buffer.

use alloc::borrow::Cow;
use alloc::vec;
use alloc::vec::Vec;

use super::compress::{self, Stretch};
use super::error::ensure;
use super::{Error, FORMAT_VERSION, MAX_BYTES};
use crate::tables::wire::{Input, Put, hash};

const MAGIC: &[u8; 8] = b"CHKPOINT";
pub const MISFRAMED: Error = Error::Corrupt("its blocks do not fit together");

/// The first bytes of a file, which every format has.
#[derive(Clone, Copy)]
pub struct Start {
    pub format: u32,
    pub version: u32,
    /// The file's.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub len: usize,
}

impl Start {
    pub const LEN: usize = 24;

    /// Reads the start of a file of `file_len` bytes, and refuses all that it alone can show.
    pub fn parse(bytes: &[u8], file_len: u64) -> Result<Self, Error> {
        if bytes.is_empty() {
            return Err(Error::Empty);
        }
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(Error::Foreign);
        }
        if file_len > MAX_BYTES as u64 {
            return Err(Error::TooLarge);
        }
        let mut input = Input(bytes);
        let mut fields = || {
            input.take(MAGIC.len())?;
            Some((input.u32()?, input.u32()?, u64::from_le_bytes(input.array()?)))
        };
        let (format, version, length) = fields().ok_or(Error::Truncated)?;
        if length > file_len || file_len < Self::LEN as u64 + 8 {
            return Err(Error::Truncated);
        }
        ensure(length == file_len, "it is longer than its header says")?;
        Ok(Self { format, version, len: length as usize })
    }

    /// The lengths of the directory and the header, from a file's last [`END_LEN`] bytes or
    /// more. Format 1 has neither.
    pub fn lengths(self, end: &[u8]) -> Result<Option<[usize; 2]>, Error> {
        match self.format {
            0 => Err(Error::Corrupt("its format is 0")),
            1 => Ok(None),
            2 => {
                let words = end.last_chunk::<END_LEN>().ok_or(MISFRAMED)?.as_chunks().0;
                Ok(Some([0, 1].map(|index| u32::from_le_bytes(words[index]) as usize)))
            }
            newer => Err(Error::NewerFormat(newer)),
        }
    }
}

/// The length of what follows the header.
pub const END_LEN: usize = 16;

/// A file whose bytes are as they were written.
pub struct Envelope<'a> {
    pub start: Start,
    /// A small save of its own, or nothing.
    pub header: &'a [u8],
    contents: &'a [u8],
    /// How the contents are compressed, from format 2 on.
    directory: Option<&'a [u8]>,
}

impl<'a> Envelope<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let start = Start::parse(bytes, bytes.len() as u64)?;
        let (sealed, checksum) = bytes.split_last_chunk().ok_or(Error::Truncated)?;
        ensure(hash(0, sealed) == u64::from_le_bytes(*checksum), "its checksum does not match")?;
        let Some([directory, header]) = start.lengths(bytes)? else {
            return Ok(Self {
                start,
                header: &[],
                contents: &sealed[Start::LEN..],
                directory: None,
            });
        };
        let mut rest = &bytes[Start::LEN..];
        let mut take_last =
            |len| rest.len().checked_sub(len).and_then(|at| rest.split_off(at..)).ok_or(MISFRAMED);
        take_last(END_LEN)?;
        let header = take_last(header)?;
        let directory = take_last(directory)?;
        Ok(Self { start, header, contents: rest, directory: Some(directory) })
    }

    /// The length of the contents, which need not be expanded for this.
    pub fn expanded_len(&self) -> Result<u64, Error> {
        self.directory.map_or(Ok(self.contents.len() as u64), compress::expanded_len)
    }

    /// The contents, piece after piece. They are laid out alike in both formats.
    pub fn contents(&self) -> Result<Vec<Cow<'a, [u8]>>, Error> {
        match self.directory {
            Some(directory) => compress::expand(self.contents, directory),
            None => Ok(vec![self.contents.into()]),
        }
    }
}

/// Makes a file of `out`, which has room for a [`Start`] and then the contents.
pub fn seal(
    mut out: Vec<u8>,
    stretches: &[Stretch],
    version: u32,
    header: &[u8],
) -> Result<Vec<u8>, Error> {
    if out.len() - Start::LEN > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let directory = compress::in_place(&mut out, Start::LEN, stretches);
    let parts = [&directory, header];
    out.reserve_exact(parts.iter().map(|part| part.len()).sum::<usize>() + END_LEN);
    parts.iter().for_each(|part| out.put(part));
    parts.iter().for_each(|part| out.put_u32(part.len() as u32));

    let length = out.len() + 8;
    if length > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let start = [
        &MAGIC[..],
        &FORMAT_VERSION.to_le_bytes(),
        &version.to_le_bytes(),
        &(length as u64).to_le_bytes(),
    ];
    out[..Start::LEN].copy_from_slice(&start.concat());
    let checksum = hash(0, &out);
    out.put(&checksum.to_le_bytes());
    if out.len() < out.capacity() / 2 {
        out.shrink_to_fit();
    }
    Ok(out)
}
