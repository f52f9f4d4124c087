//! What a level says about its objects while it is being built.

use core::fmt::Display;

use super::origin::digest;
use crate::install::Install;
use crate::{Admits, AnyId, Checkpoint, Id, Pool, RegistryOf, Threads};

fn set_key(collection: &mut dyn Install, id: AnyId, key: &dyn Display) -> bool {
    let roster = collection.roster();
    roster.key(id).inspect(|_| _ = roster.labels.keys.insert(id, digest(key))).is_some()
}

impl<T: Checkpoint> Pool<T> {
    /// Gives an object of the level a name or number that no patch changes, such as its id in the
    /// level editor, and returns whether it is alive. Call it before
    /// [`mark_built`](super::mark_built). Needs the `file` feature.
    ///
    /// A save then finds the object again whichever others are added, removed or reordered.
    ///
    /// ```
    /// use checkpoint_core::{Pool, file};
    ///
    /// fn build(names: &[&str]) -> Pool<u32> {
    ///     let mut chests = Pool::new();
    ///     for name in names {
    ///         let chest = chests.spawn(100);
    ///         chests.set_key(chest, name);
    ///     }
    ///     file::mark_built(&mut chests).unwrap();
    ///     chests
    /// }
    ///
    /// let mut played = build(&["cellar", "attic"]);
    /// *played.values_mut().last().unwrap() = 0;
    /// let bytes = file::to_bytes(&played)?;
    ///
    /// let mut patched = build(&["attic", "shed", "cellar"]);
    /// file::from_bytes(&bytes, &mut patched)?;
    /// assert!(patched.values().eq(&[0, 100, 100]));
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn set_key(&mut self, id: Id<T>, key: impl Display) -> bool {
        set_key(self, id.into(), &key)
    }
}

impl<S: Threads> RegistryOf<S> {
    /// As [`Pool::set_key`]. A key need only be unique among the objects of one type.
    pub fn set_key(&mut self, id: impl Into<AnyId>, key: impl Display) -> bool {
        set_key(self, id.into(), &key)
    }

    /// Makes a type known before any of it is spawned, so that a load can rebuild its objects.
    /// Needs the `file` feature.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, Registry, file};
    ///
    /// #[derive(Checkpoint)]
    /// struct Bullet(f32);
    ///
    /// let mut played = Registry::new();
    /// let bullet = played.spawn(Bullet(2.5));
    ///
    /// let mut fresh = Registry::new();
    /// fresh.register::<Bullet>();
    /// file::from_bytes(&file::to_bytes(&played)?, &mut fresh)?;
    /// assert_eq!(fresh[bullet].0, 2.5);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn register<T: Checkpoint + 'static>(&mut self)
    where
        S: Admits<T>,
    {
        self.kind_or_new::<T>();
    }
}
