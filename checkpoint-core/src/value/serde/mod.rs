//! Values that are saved through serde, as [documents](crate::model::document).

mod dropped;
mod postcard;
mod read;
mod write;

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::any::type_name;
use core::fmt::Display;
use core::marker::PhantomData;

use ::serde::Serialize;
use ::serde::de::DeserializeOwned;

use super::replica::Replica;
use super::{Codec, Convert, pack_len, read_len};
use crate::Checkpoint;
use crate::model::arena::{Reader, Writer};
use crate::model::cloning::{Cloning, Evidence, NotKnown};
use crate::model::document;
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};

/// Saves a field that has serde but not `Clone`: `#[checkpoint(with = Serde)]`.
///
/// Each save serializes it, and each restore gives what `Deserialize` makes of that. A field that has `Clone`
/// too takes `#[checkpoint(serde)]`, which is quicker and writes the same bytes.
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
        let mut bytes = Vec::new();
        encode(value, &mut bytes);
        Encoded(bytes, PhantomData)
    }

    fn from_state(state: Encoded<T>) -> T {
        decode(&state.0)
    }
}

fn encode<T: Serialize>(value: &T, out: &mut Vec<u8>) {
    if let Err(fault) = write::document(value, out) {
        panic!("`{}` cannot be saved with serde: {fault}", type_name::<T>());
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    read::trusted(bytes).unwrap_or_else(|fault| {
        panic!("`{}` cannot read what it wrote with serde: {fault}", type_name::<T>())
    })
}

fn document_shape<T: Serialize + DeserializeOwned>() -> &'static Shape {
    const {
        &Shape::of::<T>(4, Form::Document(postcard::to_document::<T>))
            .needing(Care { unordered: true, ..Care::NONE })
            .checking_tail(|bytes| {
                dropped::find::<T>(bytes)
                    .map_err(|fault| alloc::format!("serde cannot read the saved value: {fault}"))
            })
            .clone_exact(true)
    }
}

/// A serialized `T`.
#[derive(Debug)]
pub struct Encoded<T>(Vec<u8>, PhantomData<fn() -> T>);

impl<T: Serialize + DeserializeOwned> Checkpoint for Encoded<T> {
    type Codec = Blob;
}

#[derive(Debug, Default)]
pub struct Blob;

self_contained!([] Blob);
has_bytes!([] Blob);

impl<T: Serialize + DeserializeOwned> Codec<Encoded<T>> for Blob {
    counted!();

    fn pack(value: &Encoded<T>, record: &mut [u8]) {
        pack_len(value.0.len(), record);
    }

    fn save(&mut self, value: &Encoded<T>, out: &mut Writer) {
        out.put(&value.0);
    }

    fn rebuild(&self, record: &[u8], tail: &mut Reader<'_>) -> Option<Encoded<T>> {
        Some(Encoded(tail.take(read_len(record)).to_vec(), PhantomData))
    }

    fn shape() -> &'static Shape {
        document_shape::<T>()
    }
}

/// Says, as a type, whether two `T`s can be proved equal. Their bytes cannot, since serde may skip a field.
pub trait Equality<T> {
    fn is_same(a: &T, b: &T) -> bool;
}

#[derive(Debug)]
pub struct ByEq;

impl<T: PartialEq> Equality<T> for ByEq {
    fn is_same(a: &T, b: &T) -> bool {
        a == b
    }
}

impl<T> Equality<T> for NotKnown {
    fn is_same(_: &T, _: &T) -> bool {
        false
    }
}

/// Keeps a clone, from which every restore is made, and writes the bytes that [`Serde`] would.
#[derive(Debug)]
pub struct Serialized<T, E, Q> {
    /// A snapshot's clone, whose bytes wait until a tool asks.
    replica: Replica,
    /// Any other clone, and its bytes.
    clone: Option<T>,
    bytes: Vec<u8>,
    evidence: PhantomData<(E, Q)>,
}

self_contained!([T, E, Q] Serialized<T, E, Q>);
has_bytes!([T, E, Q] Serialized<T, E, Q>);

impl<T, E, Q> Default for Serialized<T, E, Q> {
    fn default() -> Self {
        Self { replica: Replica::default(), clone: None, bytes: Vec::new(), evidence: PhantomData }
    }
}

impl<T: Clone + Serialize + DeserializeOwned, E: Evidence<T>, Q: Equality<T>> Codec<T>
    for Serialized<T, E, Q>
{
    const SIZE: usize = 0;
    const FIXED: bool = false;
    const PLAIN: bool = false;
    const PREFERS_CLONE: bool = true;

    fn pack(_: &T, _: &mut [u8]) {}

    fn save(&mut self, value: &T, out: &mut Writer) {
        if out.clones.defers() && self.replica.try_keep::<T, Self>(value, size_of::<T>(), out) {
            self.clone = None;
            return;
        }
        self.replica.clear();
        self.bytes.clear();
        encode(value, &mut self.bytes);
        pack_len(self.bytes.len(), out.append(4));
        out.put(&self.bytes);
        match &mut self.clone {
            Some(clone) => clone.clone_from(value),
            clone => *clone = Some(value.clone()),
        }
        // The clone's heap cannot be seen, and the length of its bytes is the best guess.
        out.add_kept(size_of::<Self>() + self.bytes.capacity() + self.bytes.len());
    }

    fn restore(&self, value: &mut T, record: &[u8], tail: &mut Reader<'_>) {
        if let Some(clone) = &self.clone {
            tail.take(4 + self.bytes.len());
            // A value that serde makes has new hash maps.
            let reordered = (tail.mode.shuffle > 0).then(|| decode(&self.bytes));
            match reordered.filter(|reordered| Q::is_same(reordered, clone)) {
                Some(reordered) => *value = reordered,
                None => value.clone_from(clone),
            }
        } else if !self.replica.try_restore::<T, Self>(value, tail) {
            *value = super::whole(self.rebuild(record, tail));
        }
    }

    fn rebuild(&self, _: &[u8], tail: &mut Reader<'_>) -> Option<T> {
        self.replica.try_rebuild::<T, Self>(tail).or_else(|| {
            let len = read_len(tail.take(4));
            let bytes = tail.take(len);
            Some(self.clone.clone().unwrap_or_else(|| decode(bytes)))
        })
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.differs |= self.bytes != earlier.bytes
            && document::sorted(&self.bytes) != document::sorted(&earlier.bytes);
        if let Some((later, earlier)) = self.clone.as_ref().zip(earlier.clone.as_ref()) {
            likeness.cosmetic |= !(likeness.differs || Q::is_same(later, earlier));
        }
    }

    fn shape() -> &'static Shape {
        const {
            &Shape::of::<T>(0, Form::Boxed(document_shape::<T>))
                .needing(Care::KEPT.and(Care::UNSEEN))
                .clone_exact(true)
        }
    }

    #[inline(always)]
    fn if_clonable<W: Cloning<T>>(work: W) -> Option<W::Output> {
        E::if_clonable(work)
    }
}

/// What serde has to say against a value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Fault(String);

impl ::serde::ser::Error for Fault {
    fn custom<T: Display>(text: T) -> Self {
        Self(text.to_string())
    }
}

impl ::serde::de::Error for Fault {
    /// The text may quote a file.
    fn custom<T: Display>(text: T) -> Self {
        Self(printable(&text.to_string()))
    }
}

fn printable(text: &str) -> String {
    text.chars().take(1024).map(|letter| if letter.is_control() { '?' } else { letter }).collect()
}

/// Where the stack was when a read from a file began. A recursive type goes deeper for each few bytes, and
/// serde has no way of its own to limit that.
#[derive(Clone, Copy)]
struct StackLimit(usize);

impl StackLimit {
    const BYTES: usize = 256 << 10;

    #[inline(always)]
    fn here() -> Self {
        let local = 0u8;
        Self(core::ptr::from_ref(core::hint::black_box(&local)).addr())
    }

    #[inline(always)]
    fn is_reached(self) -> bool {
        Self::here().0.abs_diff(self.0) > Self::BYTES
    }
}
