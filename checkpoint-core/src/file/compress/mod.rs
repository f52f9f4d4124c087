//! Compressing a file's contents, a chunk at a time. The directory has an entry for each chunk:
//!
//! ```text
//! entry = method: u8 | record size: u16 | expanded length: u32 | packed length: u32
//! ```
//!
//! Bytes that would hardly shrink, such as floats that all differ, are stored as they are. LZ4 is at its
//! slowest on those, and a load need not even copy them.

mod planes;
mod stretches;

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::ops::Range;

use lz4_flex::block::{compress_into, decompress_into, get_maximum_output_size};

use self::stretches::Records;
pub use self::stretches::{Stretch, find_stretches};
use super::{Error, MAX_BYTES};
use crate::tables::wire::{Input, Put};

/// The most bytes that a compressed chunk expands to.
const CHUNK: usize = 1 << 17;
/// The largest record that is split into planes.
const MAX_RECORD: usize = 4096;
/// How many bytes of a chunk are compressed on trial.
const TRIAL: usize = 1024;
const ENTRY_LEN: usize = 11;
const BAD_CHUNK: Error = Error::Corrupt("its compressed bytes make no sense");

mod method {
    /// As it is.
    pub const STORED: u8 = 0;
    /// As it is, and it is exactly one block that has no others in it.
    pub const STORED_BLOCK: u8 = 1;
    /// An LZ4 block.
    pub const LZ4: u8 = 2;
    /// An LZ4 block of [planes](super::planes).
    pub const PLANES: u8 = 3;
    /// A `u32`, and the planes of records that count [in steps](super::planes::to_steps) from it, as an LZ4 block.
    pub const SLOTS: u8 = 4;
}

#[derive(Clone, Copy)]
struct Entry {
    method: u8,
    size: usize,
    expanded: usize,
    packed: usize,
}

/// Compresses `file` from `start` on, and returns the directory. No chunk grows, so each is written over
/// bytes that have been read already.
pub fn in_place(file: &mut Vec<u8>, start: usize, stretches: &[Stretch]) -> Vec<u8> {
    let mut packer = Packer {
        file,
        read: start,
        written: start,
        entries: Vec::new(),
        scratch: Scratch::default(),
    };
    for stretch in stretches {
        packer.pack_up_to(stretch.bytes.start, 1, false);
        let first = packer.entries.len();
        for Records { bytes, size, ascends } in &stretch.records {
            packer.pack_up_to(bytes.start, 1, false);
            packer.pack_up_to(bytes.end, *size, *ascends);
        }
        packer.pack_up_to(stretch.bytes.end, 1, false);
        if stretch.is_block
            && packer.entries[first..].iter().all(|entry| entry.method == method::STORED)
        {
            let len = stretch.bytes.len();
            packer.entries.truncate(first);
            packer.entries.push(Entry {
                method: method::STORED_BLOCK,
                size: 1,
                expanded: len,
                packed: len,
            });
        }
    }
    packer.pack_up_to(packer.file.len(), 1, false);

    let Packer { written, entries, .. } = packer;
    file.truncate(written);
    let mut directory = Vec::new();
    for Entry { method, size, expanded, packed } in entries {
        directory.push(method);
        directory.put(&(size as u16).to_le_bytes());
        directory.put_u32(expanded as u32);
        directory.put_u32(packed as u32);
    }
    directory
}

struct Packer<'a> {
    file: &'a mut [u8],
    read: usize,
    written: usize,
    entries: Vec<Entry>,
    scratch: Scratch,
}

impl Packer<'_> {
    /// Packs the records of `size` bytes that come before `end`.
    fn pack_up_to(&mut self, end: usize, size: usize, ascends: bool) {
        while self.read < end {
            let chunk: Range<usize> = self.read..end.min(self.read + CHUNK / size * size);
            let (method, packed) = match self.scratch.pack(&self.file[chunk.clone()], size, ascends)
            {
                Some((method, packed)) => {
                    self.file[self.written..][..packed.len()].copy_from_slice(packed);
                    (method, packed.len())
                }
                None if self.written == self.read => (method::STORED, chunk.len()),
                None => {
                    self.file.copy_within(chunk.clone(), self.written);
                    (method::STORED, chunk.len())
                }
            };
            self.entries.push(Entry { method, size, expanded: chunk.len(), packed });
            self.read = chunk.end;
            self.written += packed;
        }
    }
}

#[derive(Default)]
struct Scratch {
    steps: Vec<u8>,
    planes: Vec<u8>,
    packed: Vec<u8>,
}

impl Scratch {
    /// The method and the bytes, unless `chunk` is best stored.
    fn pack(&mut self, chunk: &[u8], size: usize, ascends: bool) -> Option<(u8, &[u8])> {
        let Self { steps, planes, packed } = self;
        planes.clear();
        let method = if chunk.len() < 64 {
            return None;
        } else if ascends {
            let before = Input(chunk).u32()?.wrapping_sub(1);
            steps.clear();
            steps.put(chunk);
            planes::to_steps(steps, size, before);
            planes.put_u32(before);
            planes::split(steps, size, planes);
            method::SLOTS
        } else if planes::are_alike(chunk, size) {
            planes::split(chunk, size, planes);
            method::PLANES
        } else if chunk.len() <= 4 * TRIAL
            || lz4(&chunk[chunk.len() / 2..][..TRIAL], packed).len() < TRIAL * 4 / 5
        {
            method::LZ4
        } else {
            return None;
        };
        let packed = lz4(if method == method::LZ4 { chunk } else { planes }, packed);
        (packed.len() < chunk.len()).then_some((method, packed))
    }
}

fn lz4<'a>(bytes: &[u8], room: &'a mut Vec<u8>) -> &'a [u8] {
    room.resize(room.len().max(get_maximum_output_size(bytes.len())), 0);
    let len = compress_into(bytes, room).expect("there is room for any");
    &room[..len]
}

/// Undoes [`in_place`], for bytes that may be anything. Each stored block is a piece of its own.
pub fn expand<'a>(chunks: &'a [u8], directory: &[u8]) -> Result<Vec<Cow<'a, [u8]>>, Error> {
    let entries = Input(directory).all(read_entry).ok_or(BAD_CHUNK)?;
    if entries.iter().map(|entry| entry.packed as u64).sum::<u64>() != chunks.len() as u64 {
        return Err(BAD_CHUNK);
    }
    if expanded_len(directory)? > MAX_BYTES as u64 {
        return Err(Error::TooLarge);
    }

    let mut chunks = Input(chunks);
    let mut take = |entry: &Entry| chunks.take(entry.packed).expect("the lengths were added up");
    let mut pieces = Vec::new();
    let mut planes = Vec::new();
    for entries in entries
        .chunk_by(|a, b| a.method != method::STORED_BLOCK && b.method != method::STORED_BLOCK)
    {
        if let [entry @ Entry { method: method::STORED | method::STORED_BLOCK, .. }] = entries {
            pieces.push(Cow::Borrowed(take(entry)));
            continue;
        }
        let mut piece = Vec::new();
        let len = entries.iter().map(|entry| entry.expanded).sum();
        piece.try_reserve_exact(len).map_err(|error| Error::Io(error.into()))?;
        for entry in entries {
            unpack(entry, take(entry), &mut planes, &mut piece).ok_or(BAD_CHUNK)?;
        }
        pieces.push(Cow::Owned(piece));
    }
    Ok(pieces)
}

pub fn expanded_len(directory: &[u8]) -> Result<u64, Error> {
    let lengths = directory.chunks(ENTRY_LEN).map(|entry| read_entry(&mut Input(entry)));
    lengths.map(|entry| Some(entry?.expanded as u64)).sum::<Option<u64>>().ok_or(BAD_CHUNK)
}

fn read_entry(input: &mut Input<'_>) -> Option<Entry> {
    let [method] = input.array()?;
    let size = usize::from(u16::from_le_bytes(input.array()?));
    let entry =
        Entry { method, size, expanded: input.u32()? as usize, packed: input.u32()? as usize };
    let is_sound = match method {
        method::STORED | method::STORED_BLOCK => entry.expanded == entry.packed,
        method::LZ4..=method::SLOTS => {
            (1..=CHUNK).contains(&entry.expanded) && entry.expanded.is_multiple_of(size)
        }
        _ => false,
    };
    is_sound.then_some(entry)
}

/// Appends what one chunk expands to.
fn unpack(entry: &Entry, packed: &[u8], planes: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    if entry.method == method::STORED {
        out.put(packed);
        return Some(());
    }
    if entry.method == method::LZ4 {
        out.resize(start + entry.expanded, 0);
        return (decompress_into(packed, &mut out[start..]).ok()? == entry.expanded).then_some(());
    }
    planes.resize(planes.len().max(4 + 2 * entry.size + entry.expanded), 0);
    let len = decompress_into(packed, planes).ok()?;
    let mut planes = Input(&planes[..len]);
    let before = if entry.method == method::SLOTS { Some(planes.u32()?) } else { None };
    planes::join(planes.0, entry.size, entry.expanded, out)?;
    if let Some(before) = before {
        planes::from_steps(&mut out[start..], entry.size, before);
    }
    Some(())
}
