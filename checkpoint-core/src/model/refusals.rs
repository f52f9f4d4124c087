//! Traits that nothing implements. A marker impl that asks for one is how a codec says why it
//! lacks that marker: the compiler then shows the message, and no list of unrelated types.

/// Asked of a struct that has one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not whole, so it cannot sit in a `Vec`, an `Option`, a map or an enum",
    label = "a restore may have to create one here, and a snapshot holds only part of it",
    note = "tag its other fields `#[checkpoint(clone)]` or `#[checkpoint(reset)]`, or keep the objects in a `PoolVec` or a `Pool`, which bring back the originals"
)]
pub trait HasNoUntaggedField {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot sit in a `Vec`, an `Option`, a map or an enum",
    label = "a restore may have to create one here, and it can only be restored in place",
    note = "give it a field of its own, or a place in an array, a tuple or a `Box`; a `Box<dyn Trait>` can go in a `PoolVec` or a `Pool`, or anywhere once `trait_objects!` lists its types as whole"
)]
pub trait CanBeCreated {}

#[diagnostic::on_unimplemented(
    message = "a `Pool` or `Registry` cannot be saved inside another, or behind a shared pointer",
    label = "the objects here save a `Pool` or `Registry` of their own",
    note = "move the inner collection beside the outer one and keep its `Id`s here, or use a `Vec`"
)]
pub trait CanBeNested {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no bytes for a checksum, a diff or a file",
    label = "this saves a `{Self}` as it is",
    note = "if it is your own type, derive `Checkpoint` on it, and tag its fields with no `clone`",
    note = "if it is another crate's, tag each field that holds one `#[checkpoint(with = As<[f32; 2]>)]` (any type that it converts to and from), `fields(x: f32, y: f32)`, `serde` or `asset = YourKeys`",
    note = "if it need not be in files and checksums, tag the field `#[checkpoint(cosmetic)]`"
)]
pub trait IsSavedAsBytes {}

#[diagnostic::on_unimplemented(
    message = "`clone` would restore the pointer in `{Self}` but not what it points to",
    note = "write a bare `#[checkpoint]`, which restores both, or `#[checkpoint(pointer)]` if the pointer is all that matters"
)]
pub trait RewoundByClone {}
