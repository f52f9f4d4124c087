//! Other crates' types, each behind its feature.

#[cfg(feature = "arrayvec")]
mod arrayvec {
    use ::arrayvec::{ArrayString, ArrayVec};

    use crate::codec::Rebuilds;
    use crate::codec::list::{List, vec_like};
    use crate::codec::text::{Text, Textual};

    vec_like!([T, const N: usize] ArrayVec<T, N>, T, N);
    container! { [const N: usize] ArrayVec<T, N> { T: C + Rebuilds<T> } => List<C>; }
    leaf! { [const N: usize] ArrayString<N> => Text; }

    impl<const N: usize> Textual for ArrayString<N> {
        const LIMIT: usize = N;

        fn from_text(text: &str) -> Self {
            let mut string = Self::new();
            string.push_str(text);
            string
        }
    }
}

#[cfg(feature = "smallvec")]
mod smallvec {
    use ::smallvec::{Array, SmallVec};

    use crate::codec::Rebuilds;
    use crate::codec::list::{List, vec_like};

    vec_like!([A: Array] SmallVec<A>, A::Item);
    container! {
        [const N: usize] SmallVec<[T; N]> { T: C + Rebuilds<T> }
        where [[T; N]: Array<Item = T>] => List<C>;
    }
}

/// A slot map's free list decides its next keys, and only `Clone` can reach it. So the map is
/// cloned, and its values are then saved as anywhere else, for their hooks and shared pointers.
#[cfg(feature = "slotmap")]
mod slotmap {
    use ::slotmap::{DenseSlotMap, Key, SecondaryMap, SlotMap};

    use crate::arena::{Reader, Writer};
    use crate::codec::list::Elements;
    use crate::codec::{Accepts, AsCopy, Codec, Container, Contains, Known, Rebuilds, whole};
    use crate::schema::{Care, Form, Shape};
    use crate::{Checkpoint, Whole};

    #[derive(Debug)]
    pub struct Slotted<M, C>(AsCopy<M>, Elements<C>);

    self_contained!([M, C] Slotted<M, C>);
    has_bytes!([M, C] Slotted<M, C>, never for M);

    impl<M, C: Default> Default for Slotted<M, C> {
        fn default() -> Self {
            Self(AsCopy::default(), Elements::default())
        }
    }

    macro_rules! slot_maps {
        ($($map:ident)*) => {$(
            impl<K: Key, V> Known for $map<K, V> {}
            impl<K: Key, V> Container<(K, V)> for $map<K, V> {}
            impl<K: Key, V: Clone, A, C: Rebuilds<V>> Accepts<(A, C)> for $map<K, V> {}

            impl<K: Key, V, A, C> Contains<(A, C)> for $map<K, V> {
                type Codec = Slotted<Self, C>;
            }

            impl<K: Key, V: Whole + Clone> Checkpoint for $map<K, V> {
                type Codec = Slotted<Self, V::Codec>;
            }

            impl<K: Key, V: Clone, C: Codec<V>> Codec<$map<K, V>> for Slotted<$map<K, V>, C> {
                const SIZE: usize = 0;
                const FIXED: bool = false;
                const PLAIN: bool = false;

                fn pack(_: &$map<K, V>, _: &mut [u8]) {}

                fn save(&mut self, map: &$map<K, V>, out: &mut Writer) {
                    self.0.save(map, out);
                    self.1.truncate(map.len());
                    map.values().enumerate().for_each(|(index, value)| self.1.save(index, value, out));
                }

                #[inline]
                fn check(&self, _: Option<&$map<K, V>>) -> Result<(), crate::RestoreError> {
                    self.1.check::<V>()
                }

                fn restore(&self, map: &mut $map<K, V>, record: &[u8], tail: &mut Reader<'_>) {
                    self.0.restore(map, record, tail);
                    for (index, value) in map.values_mut().enumerate() {
                        self.1.with(index, |codec| tail.restore(codec, value));
                    }
                }

                fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<$map<K, V>> {
                    let mut map = whole(self.0.rebuild(record, tail));
                    self.restore(&mut map, record, tail);
                    Some(map)
                }

                fn shape() -> &'static Shape {
                    const { &Shape::of::<$map<K, V>>(0, Form::Kept(&[C::shape])).needing(Care::KEPT) }
                }
            }
        )*};
    }

    slot_maps!(SlotMap DenseSlotMap SecondaryMap);
}

#[cfg(feature = "serde")]
pub use self::serde::Serde;

#[cfg(feature = "serde")]
mod serde {
    use alloc::vec::Vec;
    use core::any::type_name;
    use core::marker::PhantomData;

    use ::serde::Serialize;
    use ::serde::de::DeserializeOwned;

    use crate::Checkpoint;
    use crate::arena::{Reader, Writer};
    use crate::codec::{Codec, Convert, pack_len, read_len};
    use crate::schema::{Form, Shape};

    /// Saves a field through its `Serialize` and `Deserialize`: `#[checkpoint(with = Serde)]`.
    ///
    /// The bytes are postcard's, which are not self-describing: a save panics, naming the type,
    /// on what postcard cannot write, and `#[serde(flatten)]`, `untagged` and `skip_serializing_if`
    /// cannot be read back.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, Serde, Snapshot};
    /// use std::ops::Bound;
    ///
    /// #[derive(Checkpoint)]
    /// struct Zone {
    ///     #[checkpoint(with = Serde)]
    ///     edge: Bound<String>,
    /// }
    ///
    /// let mut zone = Zone { edge: Bound::Included("moat".into()) };
    /// let flag = Snapshot::of(&zone);
    /// zone.edge = Bound::Unbounded;
    /// flag.restore(&mut zone)?;
    /// assert_eq!(zone.edge, Bound::Included("moat".into()));
    /// # Ok::<(), checkpoint_core::RestoreError>(())
    /// ```
    #[derive(Debug)]
    pub struct Serde;

    impl<T: Serialize + DeserializeOwned> Convert<T> for Serde {
        type State = Encoded<T>;

        fn to_state(value: &T) -> Encoded<T> {
            match postcard::to_allocvec(value) {
                Ok(bytes) => Encoded(bytes, PhantomData),
                Err(error) => panic!("`{}` cannot be saved with serde: {error}", type_name::<T>()),
            }
        }

        fn from_state(state: Encoded<T>) -> T {
            postcard::from_bytes(&state.0).unwrap_or_else(|error| {
                panic!("`{}` cannot read what it wrote with serde: {error}", type_name::<T>())
            })
        }
    }

    /// A serialized `T`.
    #[derive(Debug)]
    pub struct Encoded<T>(Vec<u8>, PhantomData<fn() -> T>);

    impl<T: DeserializeOwned> Checkpoint for Encoded<T> {
        type Codec = Blob;
    }

    #[derive(Debug, Default)]
    pub struct Blob;

    self_contained!([] Blob);
    has_bytes!([] Blob);

    impl<T: DeserializeOwned> Codec<Encoded<T>> for Blob {
        counted!();

        fn pack(value: &Encoded<T>, record: &mut [u8]) {
            pack_len(value.0.len(), record);
        }

        fn save(&mut self, value: &Encoded<T>, out: &mut Writer) {
            out.append(value.0.len()).copy_from_slice(&value.0);
        }

        fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Encoded<T>> {
            Some(Encoded(tail.take(read_len(record)).to_vec(), PhantomData))
        }

        fn shape() -> &'static Shape {
            const {
                &Shape::of::<T>(
                    4,
                    Form::Opaque(|bytes| {
                        matches!(postcard::take_from_bytes::<T>(bytes), Ok((_, [])))
                    }),
                )
            }
        }
    }
}
