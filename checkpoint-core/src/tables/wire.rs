//! The pieces that dumps and files are framed with.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use twox_hash::XxHash3_64;

/// Continues the hash `seed` with `bytes`.
#[inline]
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, bytes)
}

/// Begins a block, and returns where its contents start.
pub fn open_block(out: &mut Vec<u8>) -> usize {
    out.put(&[0; 8]);
    out.len()
}

/// Ends the block whose contents begin at `start`.
pub fn close_block(out: &mut [u8], start: usize) {
    let len = (out.len() - start) as u64;
    out[start - 8..start].copy_from_slice(&len.to_le_bytes());
}

/// Writes framing.
pub trait Put {
    fn put(&mut self, bytes: &[u8]);

    /// Whatever `fill` writes, after its length as a `u64`.
    fn block<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R;

    #[cfg(feature = "file")]
    #[inline]
    fn put_u32(&mut self, number: u32) {
        self.put(&number.to_le_bytes());
    }

    fn put_block(&mut self, bytes: &[u8]) {
        self.block(|out| out.put(bytes));
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    fn block<R>(&mut self, fill: impl FnOnce(&mut Self) -> R) -> R {
        let start = open_block(self);
        let result = fill(self);
        close_block(self, start);
        result
    }
}

/// Reads blocks from bytes that lie in several pieces, and may be anything. A block that has others in it
/// may reach over any number of pieces. Each other one must be within one, and is read where it lies.
#[derive(Clone, Copy)]
pub struct Blocks<'a> {
    current: &'a [u8],
    later: &'a [Cow<'a, [u8]>],
    /// How many of all those bytes are ours.
    len: usize,
}

impl<'a> Blocks<'a> {
    pub fn new(first: &'a [u8], later: &'a [Cow<'a, [u8]>]) -> Self {
        Self {
            current: first,
            later,
            len: first.len() + later.iter().map(|piece| piece.len()).sum::<usize>(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Takes as many of the next `len` bytes as lie together.
    fn take_some(&mut self, len: usize) -> Option<&'a [u8]> {
        while self.current.is_empty() && len > 0 {
            self.current = self.later.split_off_first()?;
        }
        let taken = self.current.split_off(..len.min(self.current.len()))?;
        self.len = self.len.checked_sub(taken.len())?;
        Some(taken)
    }

    fn length(&mut self) -> Option<usize> {
        u64::from_le_bytes(self.take_some(8)?.try_into().ok()?).try_into().ok()
    }

    /// The next block, which has no others in it.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.length()?;
        self.take_some(len).filter(|bytes| bytes.len() == len)
    }

    /// The same, if it is a whole number of `V`s.
    pub fn items<V: bytemuck::Pod>(&mut self) -> Option<&'a [V]> {
        bytemuck::try_cast_slice(self.bytes()?).ok()
    }

    /// The blocks in the next block.
    pub fn nested(&mut self) -> Option<Self> {
        let mut left = self.length()?;
        let nested = Self { len: left, ..*self };
        while left > 0 {
            left -= self.take_some(left)?.len();
        }
        Some(nested)
    }

    /// Reads items until nothing is left.
    pub fn all<V>(mut self, mut read: impl FnMut(&mut Self) -> Option<V>) -> Option<Vec<V>> {
        core::iter::from_fn(|| (self.len > 0).then(|| read(&mut self))).collect()
    }

    /// All that is left, in one piece.
    #[cfg(feature = "file")]
    pub fn to_vec(mut self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len);
        while let Some(some @ [_, ..]) = self.take_some(self.len) {
            bytes.put(some);
        }
        bytes
    }
}

/// Reads framing from bytes that may be anything. `None` means that they ran out.
#[cfg(feature = "file")]
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

#[cfg(feature = "file")]
impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn block(&mut self) -> Option<&'a [u8]> {
        let len = u64::from_le_bytes(self.array()?);
        self.take(len.try_into().ok()?)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A block that is a whole number of `V`s.
    pub fn items<V: bytemuck::Pod>(&mut self) -> Option<&'a [V]> {
        bytemuck::try_cast_slice(self.block()?).ok()
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.block()?).ok()
    }

    /// Reads items until nothing is left.
    pub fn all<V>(mut self, mut read: impl FnMut(&mut Self) -> Option<V>) -> Option<Vec<V>> {
        core::iter::from_fn(|| (!self.0.is_empty()).then(|| read(&mut self))).collect()
    }
}
