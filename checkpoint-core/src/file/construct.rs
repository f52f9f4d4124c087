//! The game's constructors, for objects that were spawned in play and are not whole.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::marker::PhantomData;

use super::schema::GameType;
use super::{Error, Record};
use crate::Checkpoint;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::Codec;
use crate::model::error::Refusal;
use crate::model::load::{Holds, Load, Spot};
use crate::model::lock::Lock;

/// A type of object in a type of collection. A save has no `&mut` of the level, so this is all that it can
/// know of which collection a constructor is for.
#[derive(Clone, Copy)]
pub struct Holding {
    pub collection: &'static str,
    pub object: &'static GameType,
}

impl PartialEq for Holding {
    fn eq(&self, other: &Self) -> bool {
        self.collection == other.collection && self.object.shape.is_same_type(other.object.shape)
    }
}

/// A constructor for one type of object in a level of type `L`.
pub trait Constructor<L> {
    fn holding(&self) -> Holding;

    fn begin<'a>(&'a self, level: &mut L) -> Batch<'a, L>;
}

/// The objects that one constructor makes for one load. They wait here until nothing can fail.
pub struct Batch<'a, L> {
    /// The [`address`] of their collection, and their column in it.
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

    /// How many objects it has made.
    fn count(&self) -> usize;

    /// Has the object at `index` check the `saved` record and tail that it is going to get.
    fn check_file(&self, index: usize, saved: &mut Reader<'_>) -> Result<(), Refusal>;

    fn adopt(&mut self, level: &mut L);
}

/// What tells a collection from the others in a level.
pub fn address(collection: &dyn Load) -> usize {
    core::ptr::from_ref(collection.labels()).addr()
}

pub struct Given<L, C, T, F> {
    pub object: PhantomData<fn() -> T>,
    pub collection: fn(&mut L) -> &mut C,
    /// The lock lets a `&Format` call it.
    pub make: Lock<F>,
}

impl<L, C: Holds<T>, T: Checkpoint, F: FnMut(Record<'_>) -> Result<T, Error>> Constructor<L>
    for Given<L, C, T, F>
{
    fn holding(&self) -> Holding {
        Holding { collection: core::any::type_name::<C>(), object: GameType::of(T::Codec::shape()) }
    }

    fn begin<'a>(&'a self, level: &mut L) -> Batch<'a, L> {
        let collection = (self.collection)(level);
        let column = collection.column_of();
        Batch { target: (address(collection), column), objects: Box::new((self, Vec::new())) }
    }
}

impl<L, C: Holds<T>, T: Checkpoint, F: FnMut(Record<'_>) -> Result<T, Error>> Staged<L>
    for (&Given<L, C, T, F>, Vec<(Spot, T)>)
{
    fn make(
        &mut self,
        spot: Spot,
        saved: Record<'_>,
        out: Option<&mut Writer>,
    ) -> Result<(), Error> {
        let object = (self.0.make.lock())(saved)?;
        if let Some(out) = out {
            out.value(&mut T::Codec::default(), &object);
        }
        self.1.push((spot, object));
        Ok(())
    }

    fn count(&self) -> usize {
        self.1.len()
    }

    fn check_file(&self, index: usize, saved: &mut Reader<'_>) -> Result<(), Refusal> {
        saved.check_file::<T, T::Codec>(&self.1[index].1)
    }

    fn adopt(&mut self, level: &mut L) {
        let collection = (self.0.collection)(level);
        self.1.drain(..).for_each(|(spot, object)| collection.adopt(spot, object));
    }
}
