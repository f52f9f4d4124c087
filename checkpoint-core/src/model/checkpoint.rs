//! The trait, and the three properties that a type gets from its fields.

use crate::model::codec::{Codec, Depth, Flat, HasBytes, Rebuilds};

/// A type that a [`Snapshot`](crate::Snapshot) can save and restore.
///
/// [Derive it](macro@crate::Checkpoint), or write it by hand as a getter and a setter:
///
/// ```
/// use checkpoint_core::{Checkpoint, Snapshot, Via, With};
///
/// struct Door { angle: f32, creaks: u32 }
///
/// impl Checkpoint for Door {
///     type Codec = Via<Self>;
/// }
///
/// impl With for Door {
///     type State = bool;
///     fn get(door: &Door) -> bool { door.angle > 0.0 }
///     fn set(door: &mut Door, open: bool) { door.angle = if open { 90.0 } else { 0.0 } }
/// }
///
/// let mut door = Door { angle: 0.0, creaks: 0 };
/// let flag = Snapshot::of(&door);
/// door = Door { angle: 45.0, creaks: 1 };
/// flag.restore(&mut door)?;
/// assert_eq!((door.angle, door.creaks), (0.0, 1));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved by a checkpoint",
    label = "not `Checkpoint`",
    note = "if it is your own type, derive `Checkpoint` on it",
    note = "if it is another crate's, tag the field `#[checkpoint(clone)]`, `serde`, `asset = YourKeys`, `with = YourType` or `reset`",
    note = "if it is a `Box<dyn Trait>`, list the trait's types with `trait_objects!`",
    note = "a foreign `Copy` type needs nothing, unless a type alias or a type parameter hides it from the derive"
)]
pub trait Checkpoint: Sized {
    /// How values of this type are saved.
    type Codec: Codec<Self>;
}

/// A type that a snapshot can build from nothing, because every field is saved or reset.
///
/// Only whole types may sit where the number of elements can change: in a `Vec`, an `Option`, a
/// map or an enum. The trait is implemented for you, and is only ever named in bounds.
///
/// ```
/// use checkpoint_core::{Snapshot, Whole};
///
/// fn survives_clearing<T: Whole>(mut items: Vec<T>) -> usize {
///     let flag = Snapshot::of(&items);
///     items.clear();
///     flag.restore(&mut items).unwrap();
///     items.len()
/// }
/// assert_eq!(survives_clearing(vec![1, 2]), 2);
/// ```
pub trait Whole: Checkpoint<Codec: Rebuilds<Self>> {}
impl<T: Checkpoint<Codec: Rebuilds<T>>> Whole for T {}

/// A type that can live in a [`Pool`](crate::Pool) or a [`Registry`](crate::Registry): any
/// [`Checkpoint`] type that does not save one itself.
///
/// The trait is implemented for you, and is only ever named in bounds.
///
/// ```
/// use checkpoint_core::{Object, Pool};
///
/// fn pool_of<T: Object>(object: T) -> Pool<T> {
///     Pool::from_iter([object])
/// }
/// assert_eq!(pool_of("coin").len(), 1);
/// ```
pub trait Object: Checkpoint<Codec: Flat> {}
impl<T: Checkpoint<Codec: Flat>> Object for T {}

/// A type whose saved fields all have bytes, as checksums, diffs and files need.
///
/// `clone` fields, shared pointers and foreign `Copy` types are kept as they are, and have none.
/// The compiler looks for them through four levels of containers; those that lie deeper, or in a
/// registry's objects, are reported when the program runs. The trait is implemented for you, and
/// is only ever named in bounds.
///
/// ```compile_fail,E0277
/// fn portable<T: checkpoint_core::Portable>() {}
/// portable::<Vec<std::time::Instant>>();
/// ```
pub trait Portable: Checkpoint<Codec: HasBytes<Depth>> {}
impl<T: Checkpoint<Codec: HasBytes<Depth>>> Portable for T {}
