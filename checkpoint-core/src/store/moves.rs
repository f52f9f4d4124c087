//! How the bytes of one frame are rearranged into the next, when containers grow and shrink.
//!
//! ```text
//! before   A A A B B C C C        pieces: A stays, and C moves to 3
//! after    A A A C C C D          filler: D, and then B for the way back
//! ```

use alloc::vec::Vec;
use core::ops::Range;

use super::numbers::{BitReader, BitWriter, unzigzag, zigzag};

/// Bytes that stand for the same thing in both frames. They may still differ.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

#[derive(Debug, Default)]
pub struct Moves {
    /// In the order of where they go. No two overlap, before or after.
    pub pieces: Vec<Piece>,
    /// The length before, and after.
    pub lens: [usize; 2],
    numbers: Vec<u32>,
}

impl Moves {
    pub fn start(&mut self, lens: [usize; 2]) {
        self.pieces.clear();
        self.lens = lens;
    }

    /// Adds a piece after all the others.
    #[inline]
    pub fn add(&mut self, [from, to]: [usize; 2], len: usize) {
        match self.pieces.last_mut() {
            _ if len == 0 => {}
            Some(last) if (last.from + last.len, last.to + last.len) == (from, to) => {
                last.len += len
            }
            _ => self.pieces.push(Piece { from, to, len }),
        }
    }

    /// Whether anything moves, comes or goes.
    pub fn any(&self) -> bool {
        match self.pieces[..] {
            [] => self.lens != [0; 2],
            [Piece { len, .. }] => self.lens != [len; 2],
            _ => true,
        }
    }

    /// Makes them lead the other way.
    pub fn invert(&mut self) {
        self.lens.reverse();
        for piece in &mut self.pieces {
            core::mem::swap(&mut piece.from, &mut piece.to);
        }
        self.pieces.sort_unstable_by_key(|piece| piece.to);
    }

    /// What no piece goes to: the bytes before each, and those after the last.
    pub fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.pieces.iter().map(|piece| piece.to + piece.len));
        let ends = self.pieces.iter().map(|piece| piece.to).chain([self.lens[1]]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// Rearranges `image`, with the bytes of the gaps from `filler`. `spare` is left with anything.
    pub fn apply(&self, image: &mut Vec<u8>, mut filler: &[u8], spare: &mut Vec<u8>) {
        spare.clear();
        spare.reserve_exact(self.lens[1]);
        for (index, gap) in self.gaps().enumerate() {
            spare
                .extend_from_slice(filler.split_off(..gap.len()).expect("each gap has its filler"));
            if let Some(&Piece { from, len, .. }) = self.pieces.get(index) {
                spare.extend_from_slice(&image[from..from + len]);
            }
        }
        core::mem::swap(image, spare);
    }

    pub fn encode(&mut self, writer: &mut BitWriter<'_>) {
        let number =
            |number: usize| u32::try_from(number).expect("a recorded value is under 4 GiB");
        let mut numbers = core::mem::take(&mut self.numbers);
        let mut list = |values: &mut dyn Iterator<Item = u32>| {
            numbers.clear();
            numbers.extend(values);
            writer.list(&numbers);
        };
        list(
            &mut [self.lens[0]]
                .into_iter()
                .chain(self.pieces.iter().map(|piece| piece.len))
                .map(number),
        );
        list(&mut self.gaps().map(|gap| number(gap.len())));
        let mut end = 0;
        list(&mut self.pieces.iter().map(|piece| {
            let expected = core::mem::replace(&mut end, number(piece.from + piece.len));
            zigzag(number(piece.from).wrapping_sub(expected))
        }));
        self.numbers = numbers;
    }

    pub fn decode(&mut self, reader: &mut BitReader<'_>) {
        let Self { pieces, lens, numbers } = self;
        reader.list(numbers);
        lens[0] = numbers[0] as usize;
        pieces.clear();
        pieces.extend(numbers[1..].iter().map(|&len| Piece { from: 0, to: 0, len: len as usize }));

        reader.list(numbers);
        let mut end = 0;
        for (piece, &gap) in pieces.iter_mut().zip(&*numbers) {
            piece.to = end + gap as usize;
            end = piece.to + piece.len;
        }
        lens[1] = end + numbers[pieces.len()] as usize;

        reader.list(numbers);
        let mut end = 0u32;
        for (piece, &step) in pieces.iter_mut().zip(&*numbers) {
            piece.from = end.wrapping_add(unzigzag(step)) as usize;
            end = (piece.from + piece.len) as u32;
        }
    }

    pub fn shrink_to(&mut self, pieces: usize) {
        self.pieces.shrink_to(pieces);
        self.numbers.shrink_to(pieces);
    }

    pub fn bytes(&self) -> usize {
        self.pieces.capacity() * size_of::<Piece>() + self.numbers.capacity() * 4
    }
}
