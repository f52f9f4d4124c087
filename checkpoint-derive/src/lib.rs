//! The derive macro of `checkpoint-core`. Depend on that crate, which re-exports it.

mod ast;
mod attr;
mod expand;
mod methods;
mod mirror;
mod node;
mod plan;
mod shape;
mod tokens;
mod valid;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Makes a type's tagged fields part of every checkpoint.
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `#[checkpoint]` | field | Save it. |
/// | `#[checkpoint(clone)]` | field | Save it with `Clone`. If it has `==`, a history stores it only when it changes. |
/// | `#[checkpoint(clone_always)]` | field | The same, where `==` overlooks something that matters. |
/// | `#[checkpoint(serde)]` | field, type | Save it with `Clone`, and give it bytes through serde. |
/// | `#[checkpoint(asset = Keys)]` | field | Clone a handle, and write it as its key in an `Assets`. |
/// | `#[checkpoint(cosmetic)]` | field | Save it with `Clone`, and leave it out of checksums and files. |
/// | `#[checkpoint(pointer)]` | field | Save which thing an `Rc`, `Arc` or reference points to, and leave that thing alone. |
/// | `#[checkpoint(with = Type)]` | field | Save it through a `With` or a `Convert`. |
/// | `#[checkpoint(fields(x: f32, y: f32))]` | field | Save a foreign struct as its public fields, all of which are listed and `Copy`. |
/// | `#[checkpoint(reset)]`, `reset = expr` | field | Do not save it; set it on every restore. |
/// | `#[checkpoint(skip)]` | field | Leave it alone. Not in an enum. |
/// | `#[checkpoint(default)]`, `default = expr` | field | Its value in an object rebuilt from a file that lacks it. |
/// | `#[checkpoint(alias = "old")]` | field, variant, type | The name that it has in older files. |
/// | `#[checkpoint(version = 2)]` | type | The version of the game's files, for migrations. |
/// | `#[checkpoint(level_id)]` | field | A file in which it has another value is of another level. |
/// | `#[checkpoint(all)]` | type | Tag every field. Always so for enums and tuple structs. |
/// | `#[checkpoint(after_restore = path)]` | type | Run a `fn(&mut Self)` on every restore, once the fields are back. |
/// | `#[checkpoint(crate = path)]` | type | Where `checkpoint_core` is, if another crate re-exports it. |
///
/// An untagged field is never read or written, and needs no trait. A bare tag uses the field's own
/// `Checkpoint`, else `Pod`, else `Copy + Send + Sync`.
///
/// ```
/// use checkpoint_core::{Checkpoint, Snapshot};
///
/// #[derive(Checkpoint)]
/// #[checkpoint(after_restore = Self::redraw)]
/// struct Door {
///     #[checkpoint]
///     open: bool,
///     #[checkpoint(reset)]
///     touching: Vec<u32>,
///     sprite: &'static str,
/// }
///
/// impl Door {
///     fn redraw(&mut self) {
///         self.sprite = if self.open { "open.png" } else { "shut.png" };
///     }
/// }
///
/// let mut door = Door { open: false, touching: vec![], sprite: "shut.png" };
/// let flag = Snapshot::of(&door);
/// door = Door { open: true, touching: vec![7], sprite: "open.png" };
/// flag.restore(&mut door).unwrap();
/// assert_eq!((door.open, door.touching.len(), door.sprite), (false, 0, "shut.png"));
/// ```
#[proc_macro_derive(Checkpoint, attributes(checkpoint))]
pub fn derive_checkpoint(input: TokenStream) -> TokenStream {
    let syntax = parse_macro_input!(input as DeriveInput);
    match ast::Input::parse(&syntax).and_then(|input| valid::check(&input).map(|()| input)) {
        Ok(input) if input.attrs.serde.is_some() => expand::by_serde(&input),
        Ok(input) => expand::derive(&input),
        Err(error) => expand::fallback(&syntax, &error),
    }
    .into()
}
