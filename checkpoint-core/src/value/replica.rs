//! A clone that a snapshot keeps of a value that has bytes too.

use alloc::sync::Arc;
use core::any::Any;

use super::Codec;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::{Clonable, Cloning, Deferred};

/// The arena shares the clone, so that it can make the bytes later with no help from the codecs.
#[derive(Default)]
pub struct Replica {
    clone: Option<Arc<dyn Deferred>>,
    /// The length of the tail, if that was written as well.
    tail_len: usize,
}

struct Held<T> {
    value: T,
    write_tail: fn(&T, &mut Writer),
    /// The most memory that it has needed.
    bytes: usize,
}

impl<T: Clonable> Deferred for Held<T> {
    fn write_tail(&self, out: &mut Writer) {
        (self.write_tail)(&self.value, out);
    }
}

impl Replica {
    /// Keeps a clone of `value`, which takes about `bytes`, if that is as good as a save by `C`.
    #[inline]
    pub fn try_keep<T, C: Codec<T>>(&mut self, value: &T, bytes: usize, out: &mut Writer) -> bool {
        struct Keep<'a, T>(
            &'a mut Replica,
            &'a T,
            usize,
            &'a mut Writer,
            fn(&T, &mut Writer),
            fn() -> bool,
        );

        impl<T> Cloning<T> for Keep<'_, T> {
            type Output = bool;

            #[inline]
            fn run(self, assign: impl Fn(&mut T, &T)) -> bool
            where
                T: Clonable,
            {
                let Self(replica, value, bytes, out, write_tail, is_exact) = self;
                let is_exact = replica.clone.is_some() || is_exact();
                if is_exact {
                    replica.keep(value, bytes, out, write_tail, assign);
                }
                is_exact
            }
        }

        let write_tail = |value: &T, out: &mut Writer| C::default().save(value, out);
        let is_exact = || C::shape().is_saved_by_clone();
        C::if_clonable(Keep(self, value, bytes, out, write_tail, is_exact)).unwrap_or(false)
    }

    /// Keeps a clone of `value`, and writes its tail or leaves that for later, as `out` wants.
    #[inline]
    pub fn keep<T: Clonable>(
        &mut self,
        value: &T,
        bytes: usize,
        out: &mut Writer,
        write_tail: fn(&T, &mut Writer),
        assign: impl Fn(&mut T, &T),
    ) {
        let unshared = self.clone.as_mut().and_then(Arc::get_mut);
        let reusable = unshared.and_then(|clone| (clone as &mut dyn Any).downcast_mut::<Held<T>>());
        let clone = match reusable.filter(|clone| clone.bytes <= 4 * bytes + (1 << 16)) {
            Some(clone) => {
                assign(&mut clone.value, value);
                clone.bytes = clone.bytes.max(bytes);
                self.clone.as_ref().expect("it was just assigned to")
            }
            None => self.clone.insert(Arc::new(Held { value: value.clone(), write_tail, bytes })),
        };
        self.tail_len = out.defer(clone);
        out.add_kept(bytes.max(self.tail_len).max(1));
    }

    #[inline]
    pub fn clear(&mut self) {
        self.clone = None;
    }

    /// Restores `value` from the clone, if there is one.
    #[inline]
    pub fn try_restore<T, C: Codec<T>>(&self, value: &mut T, tail: &mut Reader<'_>) -> bool {
        struct Restore<'a, 'r, T>(&'a Replica, &'a mut T, &'a mut Reader<'r>);

        impl<T> Cloning<T> for Restore<'_, '_, T> {
            type Output = ();

            #[inline]
            fn run(self, assign: impl Fn(&mut T, &T))
            where
                T: Clonable,
            {
                assign(self.1, super::whole(self.0.take(self.2)));
            }
        }

        self.clone.is_some() && C::if_clonable(Restore(self, value, tail)).is_some()
    }

    /// A clone of the clone, if there is one.
    #[cfg(feature = "serde")]
    pub fn try_rebuild<T, C: Codec<T>>(&self, tail: &mut Reader<'_>) -> Option<T> {
        struct Rebuild<'a, 'r>(&'a Replica, &'a mut Reader<'r>);

        impl<T> Cloning<T> for Rebuild<'_, '_> {
            type Output = Option<T>;

            fn run(self, _: impl Fn(&mut T, &T)) -> Option<T>
            where
                T: Clonable,
            {
                self.0.take(self.1).cloned()
            }
        }

        C::if_clonable(Rebuild(self, tail)).flatten()
    }

    /// The clone, if there is one. Its tail is then passed over.
    #[inline]
    pub fn take<T: Clonable>(&self, tail: &mut Reader<'_>) -> Option<&T> {
        let clone: &dyn Any = self.clone.as_deref()?;
        tail.take(self.tail_len);
        clone.downcast_ref::<Held<T>>().map(|clone| &clone.value)
    }
}

impl core::fmt::Debug for Replica {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Replica").field("is_kept", &self.clone.is_some()).finish_non_exhaustive()
    }
}
