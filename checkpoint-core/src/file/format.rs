//! A game's version, migrations and constructors.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
#[cfg(not(target_family = "wasm"))]
use std::path::Path;

use super::hooks::{Constructor, Given, Migration};
use super::load::load;
use super::{Capture, Error, Record};
use crate::model::load::Holds;
use crate::{Checkpoint, Portable, Snapshot};

/// How a game saves and loads a `T`, where [`save`](super::save) and [`load`](super::load) are not
/// enough. Once it has a version, use it for both.
///
/// ```
/// use checkpoint_core::file::{self, Error, Format};
///
/// let bytes = Format::new().version(2).capture(&7u32)?.into_bytes()?;
/// let older = Format::new().version(1).from_bytes(&bytes, &mut 0u32);
/// assert!(matches!(older, Err(Error::NewerGame { saved: 2, game: 1 })));
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct Format<'a, T> {
    pub(super) version: u32,
    pub(super) migrations: Vec<Migration<'a>>,
    pub(super) constructors: Vec<Box<dyn Constructor<T> + Send + Sync + 'a>>,
}

impl<'a, T: Portable> Format<'a, T> {
    /// Version 0, with no migrations and no constructors.
    pub fn new() -> Self {
        Self { version: 0, migrations: Vec::new(), constructors: Vec::new() }
    }

    /// Raises the game's version, which is written in its files. Later ones are refused.
    pub fn version(self, version: u32) -> Self {
        Self { version: self.version.max(version), ..self }
    }

    /// Gives a field its value in the files from before `version`, and raises the game's version
    /// to that.
    ///
    /// `target` is `"Type.field"` or `"Enum.Variant.field"`, by today's names, and `hook` gets the
    /// struct or variant that the field is in, as it was saved. With `"Type"`, it gives whole values
    /// of that type. Only the earliest migration that a file needs is run on a target, so each must
    /// return today's value.
    ///
    /// ```
    /// use checkpoint_core::Checkpoint;
    /// use checkpoint_core::file::{self, Format};
    ///
    /// mod released {
    ///     #[derive(checkpoint_core::Checkpoint)]
    ///     pub struct Player { #[checkpoint] pub percent: u8 }
    /// }
    ///
    /// #[derive(Checkpoint)]
    /// struct Player { #[checkpoint] health: f32 }
    ///
    /// let format = Format::new()
    ///     .migrate(1, "Player.health", |old| Ok(f32::from(old.get::<u8>("percent")?) / 100.0));
    ///
    /// let mut player = Player { health: 1.0 };
    /// format.from_bytes(&file::to_bytes(&released::Player { percent: 25 })?, &mut player)?;
    /// assert_eq!(player.health, 0.25);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn migrate<V: Portable>(
        mut self,
        version: u32,
        target: &str,
        hook: impl Fn(Record<'_>) -> Result<V, Error> + Send + Sync + 'a,
    ) -> Self {
        self.migrations.push(Migration::new(version, target, hook));
        self.version(version)
    }

    /// Says how to build the objects of one type that were spawned in play into `collection`.
    /// `make` supplies the untagged fields, and the load then sets the tagged ones.
    ///
    /// ```
    /// use checkpoint_core::file::{self, Format};
    /// use checkpoint_core::{Checkpoint, Pool};
    ///
    /// #[derive(Checkpoint)]
    /// struct Enemy { #[checkpoint] breed: usize, sprite: &'static str }
    ///
    /// #[derive(Checkpoint, Default)]
    /// struct Level { #[checkpoint] enemies: Pool<Enemy> }
    ///
    /// let sprites = ["bat.png", "rat.png"];
    /// let format = Format::new().constructor(
    ///     |level: &mut Level| &mut level.enemies,
    ///     |saved| Ok(Enemy { breed: 0, sprite: sprites[saved.get::<usize>("breed")? % 2] }),
    /// );
    ///
    /// let mut played = Level::default();
    /// file::mark_built(&mut played)?;
    /// let rat = played.enemies.spawn(Enemy { breed: 1, sprite: sprites[1] });
    ///
    /// let mut fresh = Level::default();
    /// format.from_bytes(&file::to_bytes(&played)?, &mut fresh)?;
    /// assert_eq!((fresh.enemies[rat].breed, fresh.enemies[rat].sprite), (1, "rat.png"));
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn constructor<O: Checkpoint + 'a, C: Holds<O> + 'a>(
        mut self,
        collection: fn(&mut T) -> &mut C,
        make: impl Fn(Record<'_>) -> Result<O, Error> + Send + Sync + 'a,
    ) -> Self
    where
        T: 'a,
    {
        self.constructors.push(Box::new(Given { collection, make, object: PhantomData }));
        self
    }

    /// As [`constructor`](Self::constructor), for a `make` that cannot cross threads, such as one
    /// that uses an `Rc` of the game's assets. It comes after the other settings.
    ///
    /// ```
    /// use checkpoint_core::{Checkpoint, Pool, file};
    /// use std::rc::Rc;
    ///
    /// #[derive(Checkpoint)]
    /// struct Bat { #[checkpoint] hp: u8, sprite: Rc<str> }
    ///
    /// let sprite = Rc::<str>::from("bat.png");
    /// let format = file::Format::new()
    ///     .local_constructor(|bats: &mut Pool<Bat>| bats, |_| Ok(Bat { hp: 0, sprite: sprite.clone() }));
    ///
    /// let (mut played, mut fresh) = (Pool::new(), Pool::new());
    /// file::mark_built(&mut played)?;
    /// let bat = played.spawn(Bat { hp: 3, sprite: sprite.clone() });
    /// format.from_bytes(&format.capture(&played)?.into_bytes()?, &mut fresh)?;
    /// assert_eq!(fresh[bat].hp, 3);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn local_constructor<O: Checkpoint + 'a, C: Holds<O> + 'a>(
        self,
        collection: fn(&mut T) -> &mut C,
        make: impl Fn(Record<'_>) -> Result<O, Error> + 'a,
    ) -> LocalFormat<'a, T>
    where
        T: 'a,
    {
        LocalFormat { shared: self, constructors: Vec::new() }.local_constructor(collection, make)
    }

    /// Copies `level` as it is now. See [`Capture`] for an example.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes, or the level needs [`mark_built`](super::mark_built).
    pub fn capture(&self, level: &T) -> Result<Capture, Error> {
        Capture::new(self.version, level, None)
    }

    /// Copies a checkpoint that was taken of `level` earlier. Play is not disturbed.
    ///
    /// # Errors
    ///
    /// As for [`capture`](Self::capture), or if the snapshot is empty or of another level.
    ///
    /// ```
    /// use checkpoint_core::file::{self, Format};
    /// use checkpoint_core::{Pool, Snapshot};
    ///
    /// let mut coins = Pool::from_iter([1, 2]);
    /// let flag = Snapshot::of(&coins);
    /// coins.clear();
    /// let bytes = Format::new().capture_snapshot(&flag, &coins)?.into_bytes()?;
    /// assert!(coins.is_empty());
    ///
    /// file::from_bytes(&bytes, &mut coins)?;
    /// assert!(coins.values().eq(&[1, 2]));
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn capture_snapshot(&self, snapshot: &Snapshot<T>, level: &T) -> Result<Capture, Error> {
        Capture::new(self.version, level, Some(snapshot))
    }

    /// As [`file::save`](super::save), with this version.
    ///
    /// # Errors
    ///
    /// See [`Error`]. An earlier file at `path` is left whole.
    #[cfg(not(target_family = "wasm"))]
    pub fn save(&self, path: impl AsRef<Path>, level: &T) -> Result<(), Error> {
        self.capture(level)?.write(path)
    }

    /// As [`file::load`](super::load), with these migrations and constructors.
    ///
    /// # Errors
    ///
    /// See [`Error`]. The level is untouched.
    #[cfg(not(target_family = "wasm"))]
    pub fn load(&self, path: impl AsRef<Path>, level: &mut T) -> Result<(), Error> {
        self.from_bytes(&super::read(path)?, level)
    }

    /// As [`file::from_bytes`](super::from_bytes), with these migrations and constructors.
    ///
    /// # Errors
    ///
    /// See [`Error`]. The level is untouched.
    pub fn from_bytes(&self, bytes: &[u8], level: &mut T) -> Result<(), Error> {
        load(self, &[], bytes, level)
    }
}

impl<T: Portable> Default for Format<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Format<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Format").field("version", &self.version).finish_non_exhaustive()
    }
}

/// A [`Format`] with [constructors that stay on one thread](Format::local_constructor). It derefs to
/// the `Format` for saving.
#[must_use]
pub struct LocalFormat<'a, T> {
    shared: Format<'a, T>,
    constructors: Vec<Box<dyn Constructor<T> + 'a>>,
}

impl<'a, T: Portable> LocalFormat<'a, T> {
    /// Adds another, as [`Format::local_constructor`] does.
    pub fn local_constructor<O: Checkpoint + 'a, C: Holds<O> + 'a>(
        mut self,
        collection: fn(&mut T) -> &mut C,
        make: impl Fn(Record<'_>) -> Result<O, Error> + 'a,
    ) -> Self
    where
        T: 'a,
    {
        self.constructors.push(Box::new(Given { collection, make, object: PhantomData }));
        self
    }

    /// As [`Format::load`].
    ///
    /// # Errors
    ///
    /// See [`Error`]. The level is untouched.
    #[cfg(not(target_family = "wasm"))]
    pub fn load(&self, path: impl AsRef<Path>, level: &mut T) -> Result<(), Error> {
        self.from_bytes(&super::read(path)?, level)
    }

    /// As [`Format::from_bytes`].
    ///
    /// # Errors
    ///
    /// See [`Error`]. The level is untouched.
    pub fn from_bytes(&self, bytes: &[u8], level: &mut T) -> Result<(), Error> {
        load(&self.shared, &self.constructors, bytes, level)
    }
}

impl<'a, T> core::ops::Deref for LocalFormat<'a, T> {
    type Target = Format<'a, T>;

    fn deref(&self) -> &Format<'a, T> {
        &self.shared
    }
}

impl<T> fmt::Debug for LocalFormat<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalFormat").field(&self.shared).finish()
    }
}
