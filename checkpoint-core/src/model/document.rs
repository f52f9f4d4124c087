//! The bytes of a value that is saved through serde. They describe themselves, as JSON does, so the tools can
//! print and compare them, and a load can match fields by name.
//!
//! A *document* is one token that stands alone, or a [`Group`] of documents between two tokens:
//!
//! ```text
//! Door { open: true, keys: [7] }      Open(Struct) "open" true "keys" Open(List) 7 Close Close
//! ```
//!
//! No general format would do. They cannot tell `Some(None)` from `None`, nor say that a map's order means
//! nothing. Nothing in here recurses, since a document may come from a file.

use alloc::borrow::Cow;
use alloc::vec::Vec;

/// What the documents between two tokens are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The value in an `Option`.
    Some,
    /// A name, and then its value if it has one.
    Variant,
    /// Each field's name, and then its value.
    Struct,
    List,
    /// Each key, and then its value.
    Map,
    /// A list whose order means nothing.
    HashSet,
    /// A map whose order means nothing.
    HashMap,
}

const GROUPS: [Group; 7] = {
    use Group::*;
    [Some, Variant, Struct, List, Map, HashSet, HashMap]
};

pub const CLOSE: u8 = 0;
/// The code of the first group. The last two then have bytes that no text does.
const OPEN: u8 = 0xF0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Close,
    Unit,
    None,
    Bool(bool),
    Unsigned(u128),
    Signed(i128),
    F32(f32),
    F64(f64),
    Char(char),
    Text(&'a str),
    Bytes(&'a [u8]),
    Open(Group),
}

impl<'a> Token<'a> {
    #[cfg(feature = "serde")]
    #[inline]
    pub fn write(self, out: &mut Vec<u8>) {
        let mut put = |code: u8, number: Option<u128>, bytes: &[u8]| {
            out.push(code);
            if let Some(mut number) = number {
                while number >= 0x80 {
                    out.push(number as u8 | 0x80);
                    number >>= 7;
                }
                out.push(number as u8);
            }
            out.extend_from_slice(bytes);
        };
        match self {
            Self::Close => put(CLOSE, None, &[]),
            Self::Unit => put(1, None, &[]),
            Self::None => put(2, None, &[]),
            Self::Bool(value) => put(3 + u8::from(value), None, &[]),
            Self::Unsigned(value) => put(5, Some(value), &[]),
            Self::Signed(value) => put(6, Some((value << 1 ^ value >> 127).cast_unsigned()), &[]),
            Self::F32(value) => put(7, None, &value.to_le_bytes()),
            Self::F64(value) => put(8, None, &value.to_le_bytes()),
            Self::Char(value) => put(9, Some(value.into()), &[]),
            Self::Text(text) => put(10, Some(text.len() as u128), text.as_bytes()),
            Self::Bytes(bytes) => put(11, Some(bytes.len() as u128), bytes),
            Self::Open(group) => put(OPEN + group as u8, None, &[]),
        }
    }

    /// Takes the token that `input` starts with, if it does start with one.
    #[inline]
    pub fn read(input: &mut &'a [u8]) -> Option<Self> {
        Some(match *input.split_off_first()? {
            CLOSE => Self::Close,
            1 => Self::Unit,
            2 => Self::None,
            code @ (3 | 4) => Self::Bool(code == 4),
            5 => Self::Unsigned(read_number(input)?),
            6 => {
                let zigzag = read_number(input)?;
                Self::Signed((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
            }
            7 => Self::F32(f32::from_le_bytes(input.split_off(..4)?.try_into().ok()?)),
            8 => Self::F64(f64::from_le_bytes(input.split_off(..8)?.try_into().ok()?)),
            9 => Self::Char(char::from_u32(read_number(input)?.try_into().ok()?)?),
            10 => Self::Text(str::from_utf8(read_bytes(input)?).ok()?),
            11 => Self::Bytes(read_bytes(input)?),
            code => Self::Open(*GROUPS.get(usize::from(code.checked_sub(OPEN)?))?),
        })
    }
}

#[inline]
fn read_number(input: &mut &[u8]) -> Option<u128> {
    let mut number = 0;
    for shift in (0..128).step_by(7) {
        let byte = *input.split_off_first()?;
        number |= u128::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[inline]
fn read_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len: usize = read_number(input)?.try_into().ok()?;
    input.split_off(..len)
}

/// The most groups that may be open at once in a file. Sorting takes longer with each.
const MAX_NESTING: usize = 8192;

/// Takes the document that `input` starts with, if it does start with one.
#[cfg_attr(not(any(feature = "inspect", feature = "serde")), expect(dead_code))]
pub fn take<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *input;
    let mut depth = 0usize;
    loop {
        match Token::read(input)? {
            Token::Open(_) if depth == MAX_NESTING => return None,
            Token::Open(_) => depth += 1,
            Token::Close => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(&start[..start.len() - input.len()]);
        }
    }
}

/// The same document, with the entries of its hash maps and sets in order. Equal values then have equal bytes.
pub fn sorted(document: &[u8]) -> Cow<'_, [u8]> {
    let mut sorted = Cow::Borrowed(document);
    if document.iter().all(|&byte| byte < OPEN + Group::HashSet as u8) {
        return sorted;
    }
    // Where each document in an open group starts, and how many of those places each group found there.
    let mut starts = Vec::new();
    let mut groups = Vec::new();
    let mut input = document;
    loop {
        starts.push(document.len() - input.len());
        match Token::read(&mut input) {
            None => return sorted,
            Some(Token::Open(group)) => groups.push((group, starts.len())),
            Some(Token::Close) => {
                let Some((group, first)) = groups.pop() else { return sorted };
                if let Group::HashSet | Group::HashMap = group {
                    let step = if group == Group::HashMap { 2 } else { 1 };
                    let bounds: Vec<_> = starts[first..].iter().copied().step_by(step).collect();
                    sort_entries(sorted.to_mut(), &bounds);
                }
                starts.truncate(first);
            }
            Some(_) => {}
        }
    }
}

/// Sorts the stretches of `bytes` that lie between `bounds`.
pub fn sort_entries(bytes: &mut [u8], bounds: &[usize]) {
    let mut entries: Vec<_> = bounds.array_windows().map(|&[a, b]| &bytes[a..b]).collect();
    entries.sort_unstable();
    let sorted = entries.concat();
    bytes[bounds[0]..][..sorted.len()].copy_from_slice(&sorted);
}
