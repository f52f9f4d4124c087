//! Trait objects.

use alloc::boxed::Box;
use core::any::{Any, TypeId, type_name};

use super::refusals::CanBeCreated;
use super::{Codec, Flat, Rebuilds, VisitPointers};
use crate::model::arena::{Reader, Writer};
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};
use crate::{Object, RestoreError};

/// The supertrait that lets a `Box<dyn Trait>` be saved. Every [`Object`] has it.
///
/// List the types with [`trait_objects!`](crate::trait_objects) if you can. [`Dynamic`] needs no list, but gives
/// no bytes, and restores the box in place: it goes in a [`Pool`](crate::Pool) or a field of its own, and
/// a restore is refused if it has been given a value of another type.
///
/// ```
/// use checkpoint_core::{Checkpoint, DynCheckpoint, Dynamic, Pool, Snapshot};
///
/// trait Entity: DynCheckpoint {
///     fn hit(&mut self) -> u32;
/// }
///
/// impl Checkpoint for Box<dyn Entity> {
///     type Codec = Dynamic;
/// }
///
/// #[derive(Checkpoint)]
/// struct Crate(u32);
///
/// impl Entity for Crate {
///     fn hit(&mut self) -> u32 { self.0 -= 1; self.0 }
/// }
///
/// let mut entities = Pool::<Box<dyn Entity>>::new();
/// let id = entities.spawn(Box::new(Crate(3)));
/// let flag = Snapshot::of(&entities);
/// assert_eq!(entities[id].hit(), 2);
/// flag.restore(&mut entities)?;
/// assert_eq!(entities[id].hit(), 2);
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
///
/// For a game that crosses threads, give both `DynCheckpoint` and [`Dynamic`] the argument
/// `dyn Any + Send + Sync`.
pub trait DynCheckpoint<E: ?Sized = dyn Any>: Any {
    #[doc(hidden)]
    fn concrete(&self) -> (TypeId, &'static str);
    #[doc(hidden)]
    fn save_erased(&self, codec: &mut Option<Box<E>>, out: &mut Writer);
    #[doc(hidden)]
    fn heap_erased(&self) -> usize;
    #[doc(hidden)]
    fn erased_methods(&self) -> Methods<E>;
    #[doc(hidden)]
    fn check_erased(&self, codec: &E) -> Result<(), RestoreError>;
    #[doc(hidden)]
    fn restore_erased(&mut self, codec: &E, tail: &mut Reader<'_>);
}

/// The methods of a codec that need no value.
#[derive(Debug)]
pub struct Methods<E: ?Sized> {
    compare_kept: fn(&mut E, &mut E, &mut Likeness),
    pointers: fn(&E, &mut VisitPointers<'_>),
}

const SAME_TYPE: &str = "a trait object keeps its type between a save and a restore";

macro_rules! erased {
    ($erased:ty $(, $bound:ident)*) => {
        impl<T: Object<Codec: 'static $(+ $bound)*> + 'static> DynCheckpoint<$erased> for T {
            fn concrete(&self) -> (TypeId, &'static str) {
                (TypeId::of::<T>(), type_name::<T>())
            }

            fn save_erased(&self, codec: &mut Option<Box<$erased>>, out: &mut Writer) {
                match codec.as_deref_mut().and_then(|codec| codec.downcast_mut::<T::Codec>()) {
                    Some(codec) => out.value(codec, self),
                    None => {
                        let mut new = Box::new(T::Codec::default());
                        out.value(&mut *new, self);
                        *codec = Some(new);
                    }
                }
            }

            fn heap_erased(&self) -> usize {
                size_of::<T>() + T::Codec::heap(self)
            }

            fn erased_methods(&self) -> Methods<$erased> {
                Methods {
                    compare_kept: |later, earlier, likeness| {
                        match (later.downcast_mut::<T::Codec>(), earlier.downcast_mut()) {
                            (Some(later), Some(earlier)) => later.compare_kept(earlier, likeness),
                            _ => likeness.differs = true,
                        }
                    },
                    pointers: |codec, visit| {
                        codec.downcast_ref::<T::Codec>().expect(SAME_TYPE).pointers(visit);
                    },
                }
            }

            fn check_erased(&self, codec: &$erased) -> Result<(), RestoreError> {
                codec.downcast_ref::<T::Codec>().expect(SAME_TYPE).check(Some(self))
            }

            fn restore_erased(&mut self, codec: &$erased, tail: &mut Reader<'_>) {
                tail.restore(codec.downcast_ref::<T::Codec>().expect(SAME_TYPE), self);
            }
        }
    };
}

erased!(dyn Any);
erased!(dyn Any + Send + Sync, Send, Sync);

/// The codec of a `Box<dyn Trait>`. See [`DynCheckpoint`].
#[derive(Debug)]
pub struct Dynamic<E: ?Sized = dyn Any> {
    concrete: Option<(TypeId, &'static str)>,
    codec: Option<Box<E>>,
    methods: Methods<E>,
}

impl<E: ?Sized> Default for Dynamic<E> {
    fn default() -> Self {
        Self {
            concrete: None,
            codec: None,
            methods: Methods { compare_kept: |_, _, _| {}, pointers: |_, _| {} },
        }
    }
}

impl<E: ?Sized, T: CanBeCreated> Rebuilds<T> for Dynamic<E> {}
impl<E: ?Sized> Flat for Dynamic<E> {}
has_bytes!([E: ?Sized] Dynamic<E>, never for Box<E>);

impl<E: ?Sized, T: ?Sized + DynCheckpoint<E>> Codec<Box<T>> for Dynamic<E> {
    const SIZE: usize = 0;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    fn pack(_: &Box<T>, _: &mut [u8]) {}

    fn save(&mut self, value: &Box<T>, out: &mut Writer) {
        out.keep::<Self>();
        self.concrete = Some(T::concrete(value));
        self.methods = T::erased_methods(value);
        T::save_erased(value, &mut self.codec, out);
    }

    fn pointers(&self, visit: &mut VisitPointers<'_>) {
        if let Some(codec) = &self.codec {
            (self.methods.pointers)(codec, visit);
        }
    }

    fn heap(value: &Box<T>) -> usize {
        T::heap_erased(value)
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.differs |= self.concrete != earlier.concrete;
        if let (Some(later), Some(earlier)) = (&mut self.codec, &mut earlier.codec) {
            (self.methods.compare_kept)(later, earlier, likeness);
        }
    }

    fn check(&self, value: Option<&Box<T>>) -> Result<(), RestoreError> {
        let Some(value) = value else { return Ok(()) };
        let (id, found) = T::concrete(value);
        match (self.concrete, &self.codec) {
            (Some((saved_id, _)), Some(codec)) if saved_id == id => T::check_erased(value, codec),
            (saved, _) => {
                Err(RestoreError::Retyped { saved: saved.map_or("", |(_, name)| name), found })
            }
        }
    }

    fn restore(&self, value: &mut Box<T>, _: &[u8], tail: &mut Reader<'_>) {
        assert!(self.concrete.is_some_and(|(id, _)| id == T::concrete(value).0), "{SAME_TYPE}");
        T::restore_erased(value, self.codec.as_deref().expect(SAME_TYPE), tail);
    }

    fn rebuild(&self, _: &[u8], _: &mut Reader<'_>) -> Option<Box<T>> {
        None
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<Box<T>>(0, Form::Kept(&[])).needing(Care {
                unseen: true,
                visit: true,
                kept: true,
                check: true,
                ..Care::NONE
            })
        }
    }
}
