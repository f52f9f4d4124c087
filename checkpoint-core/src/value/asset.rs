//! Asset handles, which are copied in memory and written by a key.

use alloc::borrow::ToOwned;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::marker::PhantomData;

use super::text::Text;
use super::{Codec, whole};
use crate::model::arena::{Reader, Writer};
use crate::model::likeness::Likeness;
use crate::model::shape::{Care, Form, Shape};

/// The game's names for its assets, for a field that is tagged `#[checkpoint(asset = ..)]`.
///
/// A snapshot or a history clones the handle. Checksums, diffs and files have its key. The field may also be
/// an `Option`, a `Vec` or an array of handles.
///
/// ```
/// use checkpoint_core::{Assets, Checkpoint, Snapshot};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Texture(usize); // the engine's, which differs from run to run
///
/// const FILES: [&str; 2] = ["bat.png", "rat.png"];
///
/// struct Textures;
///
/// impl Assets<Texture> for Textures {
///     fn key(texture: &Texture) -> impl AsRef<str> { FILES[texture.0] }
///     fn find(key: &str) -> Option<Texture> { FILES.iter().position(|&file| file == key).map(Texture) }
/// }
///
/// #[derive(Checkpoint)]
/// struct Enemy(#[checkpoint(asset = Textures)] Texture);
///
/// let mut enemies = vec![Enemy(Texture(1))];
/// let flag = Snapshot::of(&enemies);
/// enemies.clear();
/// flag.restore(&mut enemies)?;
/// assert_eq!(enemies[0].0, Texture(1));
/// # Ok::<(), checkpoint_core::RestoreError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no keys for a `{T}`",
    note = "name a type of your own that has `impl Assets<{T}>`"
)]
pub trait Assets<T> {
    /// The name of the asset, which no other has. It is asked at each save of the object.
    fn key(handle: &T) -> impl AsRef<str>;

    /// The asset of that name, for a load. If there is none, the load is refused.
    fn find(key: &str) -> Option<T>;
}

/// Saves a handle as a clone, and as its key in `A`.
#[derive(Debug)]
pub struct Asset<A, T> {
    handle: Option<T>,
    key: String,
    assets: PhantomData<fn() -> A>,
}

self_contained!([A, T] Asset<A, T>);
has_bytes!([A, T] Asset<A, T>);

impl<A, T> Default for Asset<A, T> {
    fn default() -> Self {
        Self { handle: None, key: String::new(), assets: PhantomData }
    }
}

impl<A: Assets<T>, T: Clone> Asset<A, T> {
    fn check_key(key: &[u8]) -> Result<Vec<String>, String> {
        let key = String::from_utf8_lossy(key);
        A::find(&key)
            .map(|_| Vec::new())
            .ok_or_else(|| format!("the game has no asset called {key:?}"))
    }

    fn key_shape() -> &'static Shape {
        const { &Shape::of::<T>(4, Form::Text).checking_tail(Self::check_key) }
    }
}

impl<A: Assets<T>, T: Clone> Codec<T> for Asset<A, T> {
    const SIZE: usize = 0;
    const FIXED: bool = false;
    const PLAIN: bool = false;

    fn pack(_: &T, _: &mut [u8]) {}

    fn save(&mut self, handle: &T, out: &mut Writer) {
        A::key(handle).as_ref().clone_into(&mut self.key);
        self.handle = Some(handle.clone());
        out.value(&mut Text, &self.key);
        out.add_kept(size_of::<Self>() + self.key.capacity());
    }

    fn compare_kept(&mut self, earlier: &mut Self, likeness: &mut Likeness) {
        likeness.differs |= self.key != earlier.key;
    }

    fn rebuild(&self, _: &[u8], tail: &mut Reader<'_>) -> Option<T> {
        let len = super::read_len(tail.take(4));
        let key = tail.take(len);
        self.handle.clone().or_else(|| A::find(whole(str::from_utf8(key).ok())))
    }

    fn shape() -> &'static Shape {
        const { &Shape::of::<T>(0, Form::Boxed(Self::key_shape)).needing(Care::KEPT) }
    }
}
