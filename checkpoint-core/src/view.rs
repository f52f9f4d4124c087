//! Reading what a pool or registry saved, in place and without its objects' types.

use core::marker::PhantomData;

use spin::mutex::SpinMutex;

use crate::arena::Reader;
use crate::codec::{Codec, whole};
use crate::engine::image::Image;
use crate::engine::{Mark, Store};
use crate::objects::column::Column;
use crate::objects::roster::{Roster, Stamp};
use crate::objects::table::Table;
use crate::registry::links::{Links, Node};
use crate::schema::Shape;
use crate::{Checkpoint, Transform};

/// One saved state of a collection. It may end in any number of vacant slots and rows.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub stamps: Records<'a, Stamp>,
    /// `None` for a pool, whose rows are its slots.
    pub tree: Option<Tree<'a>>,
    pub mark: Mark,
    pub columns: &'a dyn Columns,
}

/// A pool's only column, or a registry's by [`Node::kind`].
pub trait Columns {
    fn column(&self, kind: usize) -> Option<&dyn AnyColumn>;
}

/// What a registry has for each slot.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub links: Records<'a, Node>,
    pub transforms: Records<'a, Transform>,
}

impl View<'_> {
    pub fn lend(
        mark: Mark,
        roster: &Roster,
        tree: Option<(&Links, &Table<Transform>)>,
        columns: &dyn Columns,
        visit: &mut dyn FnMut(View<'_>),
    ) {
        peek(&roster.stamps.store, mark, |stamps| {
            let stamps = Records::of(stamps);
            let Some((links, transforms)) = tree else {
                return visit(View { stamps, tree: None, mark, columns });
            };
            peek(&links.store, mark, |links| {
                peek(&transforms.store, mark, |transforms| {
                    let (links, transforms) = (Records::of(links), Records::of(transforms));
                    visit(View { stamps, tree: Some(Tree { links, transforms }), mark, columns });
                });
            });
        });
    }

    /// The columns, by [`Node::kind`].
    pub fn columns(&self) -> impl Iterator<Item = &dyn AnyColumn> {
        (0..).map_while(|index| self.columns.column(index))
    }
}

/// Calls `visit` with the image at `mark`, if `store` was part of that state.
fn peek<T, C: Codec<T>>(
    store: &SpinMutex<Store<T, C>>,
    mark: Mark,
    visit: impl FnOnce(&Image<T, C>),
) {
    let mut store = store.lock();
    let found = store.seek(mark);
    store.cancel_seek(mark);
    store.image(mark).filter(|_| found).map(visit);
}

/// Packed values of one of the library's own plain types.
#[derive(Clone, Copy)]
pub struct Records<'a, V> {
    pub bytes: &'a [u8],
    value: PhantomData<V>,
}

impl<'a, V: Checkpoint> Records<'a, V> {
    pub const SIZE: usize = V::Codec::SIZE;

    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, value: PhantomData }
    }

    fn of(image: &'a Image<V, V::Codec>) -> Self {
        Self::new(image.records())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() / Self::SIZE
    }

    #[inline]
    pub fn record(&self, index: usize) -> &'a [u8] {
        &self.bytes[index * Self::SIZE..][..Self::SIZE]
    }

    #[inline]
    pub fn get(&self, index: usize) -> V {
        Self::unpack(self.record(index))
    }

    /// The values in `range`.
    #[inline]
    pub fn slice(&self, range: core::ops::Range<usize>) -> Self {
        Self::new(&self.bytes[range.start * Self::SIZE..range.end * Self::SIZE])
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = V> + ExactSizeIterator + use<'a, V> {
        self.bytes.chunks_exact(Self::SIZE).map(Self::unpack)
    }

    #[inline(always)]
    fn unpack(record: &[u8]) -> V {
        whole(V::Codec::default().rebuild(record, &mut Reader::new(&[])))
    }
}

impl Records<'_, Stamp> {
    /// The slots up to the last that has ever been used.
    pub fn used(&self) -> Self {
        let last = self.iter().rposition(|stamp| stamp.generation != 0);
        self.slice(0..last.map_or(0, |last| last + 1))
    }
}

/// The objects of one type.
pub trait AnyColumn {
    fn shape(&self) -> &'static Shape;

    /// Calls `visit` with the rows at `mark`, if the column was part of that state.
    fn view(&self, mark: Mark, visit: &mut dyn FnMut(&dyn AnyImage));
}

impl<T: Checkpoint> AnyColumn for Column<T> {
    fn shape(&self) -> &'static Shape {
        T::Codec::shape()
    }

    fn view(&self, mark: Mark, visit: &mut dyn FnMut(&dyn AnyImage)) {
        peek(&self.store, mark, |image| visit(image));
    }
}

/// Saved rows. One that is vacant or exempt has a record of zeros and an empty tail.
pub trait AnyImage {
    fn rows(&self) -> usize;
    fn records(&self) -> &[u8];
    fn tail(&self, row: usize) -> &[u8];
}

impl<T, C: Codec<T>> AnyImage for Image<T, C> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn records(&self) -> &[u8] {
        &self.records[..self.len() * C::SIZE]
    }

    fn tail(&self, row: usize) -> &[u8] {
        self.extras.get(row).map_or(&[], |extra| &extra.tail)
    }
}
