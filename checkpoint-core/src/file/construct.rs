//! The game's constructors, for objects that were spawned in play and are not whole.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::{Error, Record};
use crate::arena::Writer;
use crate::install::{Adopt, Install, Spot};
use crate::{Admits, Checkpoint, Pool, RegistryOf};

/// A collection that can hold a `T`: a `Pool<T>` or a registry. It is only ever named in bounds.
pub trait Holds<T>: Adopt<T> {}

impl<T: Checkpoint> Holds<T> for Pool<T> {}
impl<T: Checkpoint + 'static, S: Admits<T>> Holds<T> for RegistryOf<S> {}

/// A constructor for one type of object in a level of type `L`.
pub trait Constructor<L> {
    fn begin<'a>(&'a self, level: &mut L) -> Batch<'a, L>;
}

/// The objects that one constructor makes for one load. They wait here until nothing can fail.
pub struct Batch<'a, L> {
    /// The [`address`] of their collection, and their kind in it.
    pub target: (usize, usize),
    pub objects: Box<dyn Staged<L> + 'a>,
}

pub trait Staged<L> {
    /// Makes an object for `spot`, and writes its record and tail to `out`.
    fn make(
        &mut self,
        spot: Spot,
        saved: Record<'_>,
        out: Option<&mut Writer>,
    ) -> Result<(), Error>;

    fn adopt(&mut self, level: &mut L);
}

/// What tells a collection from the others in a level.
pub fn address(collection: &mut dyn Install) -> usize {
    core::ptr::from_mut(collection.roster()).addr()
}

pub struct Given<'a, L, C, T> {
    pub collection: fn(&mut L) -> &mut C,
    pub make: Box<Make<'a, T>>,
}

type Make<'a, T> = dyn Fn(Record<'_>) -> Result<T, Error> + 'a;

impl<L, C: Holds<T>, T: Checkpoint> Constructor<L> for Given<'_, L, C, T> {
    fn begin<'a>(&'a self, level: &mut L) -> Batch<'a, L> {
        let (collection, kind) = (self.collection)(level).open();
        Batch { target: (address(collection), kind), objects: Box::new((self, Vec::new())) }
    }
}

impl<L, C: Holds<T>, T: Checkpoint> Staged<L> for (&Given<'_, L, C, T>, Vec<(Spot, T)>) {
    fn make(
        &mut self,
        spot: Spot,
        saved: Record<'_>,
        out: Option<&mut Writer>,
    ) -> Result<(), Error> {
        let object = (self.0.make)(saved)?;
        out.into_iter().for_each(|out| out.value(&mut T::Codec::default(), &object));
        self.1.push((spot, object));
        Ok(())
    }

    fn adopt(&mut self, level: &mut L) {
        let collection = (self.0.collection)(level);
        self.1.drain(..).for_each(|(spot, object)| collection.adopt(spot, object));
    }
}
