//! A game's migrations and constructors.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
#[cfg(not(target_family = "wasm"))]
use std::path::Path;

use super::construct::{Constructor, Given};
use super::load::{Settings, check_versions, load};
use super::migrations::Migration;
use super::schema::GameType;
use super::{Capture, Error, Loaded, Record};
use crate::model::codec::Codec;
use crate::model::load::Holds;
use crate::model::lock::Lock;
use crate::{Checkpoint, Portable, Snapshot};

/// How a game saves and loads a `T`, where [`save`](super::save) and [`load`](super::load) are not
/// enough: its [migrations](Self::upgrade) and [constructors](Self::constructor).
///
/// The version is not here but on the level's type, so that no call can forget it.
#[must_use]
pub struct Format<'a, T: 'a, S: Sharing = Shared> {
    /// The versions that it has been told how to reach.
    versions: BTreeSet<u32>,
    migrations: Vec<Migration<'a>>,
    constructors: Vec<S::Boxed<'a, T>>,
}

/// Whether a [`Format`] can cross threads: [`Shared`] or [`Local`].
pub trait Sharing {
    #[doc(hidden)]
    type Boxed<'a, T: 'a>;
    #[doc(hidden)]
    fn open<'b, 'a: 'b, T: 'a>(boxed: &'b Self::Boxed<'a, T>) -> &'b dyn Constructor<T>;
    #[doc(hidden)]
    fn make_local<'a, T: 'a>(boxed: Self::Boxed<'a, T>) -> Box<dyn Constructor<T> + 'a>;
}

macro_rules! sharing {
    ($(#[$doc:meta] $name:ident $($bound:ident)*;)*) => {$(
        #[$doc]
        #[derive(Debug)]
        pub enum $name {}

        impl Sharing for $name {
            type Boxed<'a, T: 'a> = Box<dyn Constructor<T> $(+ $bound)* + 'a>;

            fn open<'b, 'a: 'b, T: 'a>(boxed: &'b Self::Boxed<'a, T>) -> &'b dyn Constructor<T> {
                &**boxed
            }

            fn make_local<'a, T: 'a>(boxed: Self::Boxed<'a, T>) -> Box<dyn Constructor<T> + 'a> {
                boxed
            }
        }
    )*};
}

sharing! {
    /// The [`Sharing`] of a format that is `Send` and `Sync`.
    Shared Send Sync;
    /// The [`Sharing`] of a format with a [`local_constructor`](Format::local_constructor).
    Local;
}

impl<'a, T: Portable> Format<'a, T> {
    /// No migrations and no constructors.
    pub fn new() -> Self {
        Self { versions: BTreeSet::new(), migrations: Vec::new(), constructors: Vec::new() }
    }

    /// Says how to build the objects of one type that were spawned in play into `collection`.
    /// `make` supplies the untagged fields, and the load then sets the tagged ones. It reads the
    /// object as all the migrations leave it. Save through this format too, which checks that none is missing.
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
    /// format.from_bytes(&format.capture(&played)?.into_bytes()?, &mut fresh)?;
    /// assert_eq!((fresh.enemies[rat].breed, fresh.enemies[rat].sprite), (1, "rat.png"));
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn constructor<O: Checkpoint + 'a, C: Holds<O> + 'a>(
        mut self,
        collection: fn(&mut T) -> &mut C,
        make: impl FnMut(Record<'_>) -> Result<O, Error> + Send + 'a,
    ) -> Self {
        self.constructors.push(Box::new(Given {
            collection,
            make: Lock::new(make),
            object: PhantomData,
        }));
        self
    }
}

impl<'a, T: Portable, S: Sharing> Format<'a, T, S> {
    /// Adds a migration: how a field, or a type, changed in `version`. It is run on the files from
    /// before that, after the migrations of earlier versions.
    ///
    /// With the `target` `"Type.field"` or `"Enum.Variant.field"`, `hook` gets the struct or variant
    /// that the field is in, as the version before had it, and returns the field as `version` has it.
    /// With `"Type"`, it returns the whole value. It can fail with [`Error::custom`].
    ///
    /// ```
    /// use checkpoint_core::Checkpoint;
    /// use checkpoint_core::file::{self, Format};
    ///
    /// mod released {
    ///     #[derive(checkpoint_core::Checkpoint)]
    ///     pub struct Player { #[checkpoint] pub hearts: u8 }
    /// }
    ///
    /// #[derive(Checkpoint)]
    /// #[checkpoint(version = 2)]
    /// struct Player { #[checkpoint] health: f32 }
    ///
    /// let format = Format::new()
    ///     .upgrade(1, "Player.percent", |old| Ok(old.get::<u8>("hearts")? * 25))
    ///     .upgrade(2, "Player.health", |old| Ok(f32::from(old.get::<u8>("percent")?) / 100.0));
    ///
    /// let mut player = Player { health: 1.0 };
    /// format.from_bytes(&file::to_bytes(&released::Player { hearts: 3 })?, &mut player)?;
    /// assert_eq!(player.health, 0.75);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn upgrade<V: Portable>(
        mut self,
        version: u32,
        target: &str,
        hook: impl Fn(Record<'_>) -> Result<V, Error> + Send + Sync + 'a,
    ) -> Self {
        self.migrations.push(Migration::new(version, target, hook));
        self.unchanged(version)
    }

    /// Says that `version` needs no migration. It is for a game that raises its version only so that
    /// earlier builds refuse its files.
    ///
    /// ```
    /// # use checkpoint_core::{Checkpoint, file::{self, Error, Format}};
    /// # mod released {
    /// #     #[derive(checkpoint_core::Checkpoint)]
    /// #     pub struct Score(pub u32);
    /// # }
    /// #[derive(Checkpoint)]
    /// #[checkpoint(version = 1)]
    /// struct Score(u32);
    ///
    /// let old = file::to_bytes(&released::Score(7))?;
    /// assert!(matches!(file::from_bytes(&old, &mut Score(0)), Err(Error::NoUpgrade { .. })));
    /// assert!(Format::new().unchanged(1).from_bytes(&old, &mut Score(0)).is_ok());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unchanged(mut self, version: u32) -> Self {
        self.versions.insert(version);
        self
    }

    /// As [`constructor`](Format::constructor), for a `make` that cannot cross threads, such as one
    /// that uses an `Rc` of the game's assets. The format then stays on its thread, and takes no more
    /// of the other sort.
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
        make: impl FnMut(Record<'_>) -> Result<O, Error> + 'a,
    ) -> Format<'a, T, Local> {
        let mut constructors: Vec<_> = self.constructors.into_iter().map(S::make_local).collect();
        constructors.push(Box::new(Given {
            collection,
            make: Lock::new(make),
            object: PhantomData,
        }));
        Format { versions: self.versions, migrations: self.migrations, constructors }
    }

    /// Copies `level` as it is now. See [`Capture`] for an example.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes, or no load could bring back all of the level's objects.
    pub fn capture(&self, level: &T) -> Result<Capture, Error> {
        self.capture_from(level, None)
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
        self.capture_from(level, Some(snapshot))
    }

    /// As [`file::save`](super::save), with these constructors.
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
    pub fn load(&self, path: impl AsRef<Path>, level: &mut T) -> Result<Loaded, Error> {
        let files = super::disk::SaveFiles::at(path.as_ref());
        files.load(|bytes| self.from_bytes(bytes, level))
    }

    /// As [`file::from_bytes`](super::from_bytes), with these migrations and constructors.
    ///
    /// # Errors
    ///
    /// See [`Error`]. The level is untouched.
    pub fn from_bytes(&self, bytes: &[u8], level: &mut T) -> Result<Loaded, Error> {
        load(&self.settings(), bytes, level)
    }

    pub(super) fn settings(&self) -> Settings<'_, T> {
        let constructors = self.constructors.iter().map(|boxed| S::open(boxed)).collect();
        Settings { versions: &self.versions, migrations: &self.migrations, constructors }
    }

    fn capture_from(&self, level: &T, snapshot: Option<&Snapshot<T>>) -> Result<Capture, Error> {
        let root = GameType::of(T::Codec::shape());
        check_versions(root.version, root, &self.versions)?;
        Capture::new(
            level,
            snapshot,
            self.constructors.iter().map(|boxed| S::open(boxed).holding()).collect(),
        )
    }
}

impl<T: Portable> Default for Format<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, S: Sharing> fmt::Debug for Format<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Format").field("versions", &self.versions).finish_non_exhaustive()
    }
}
