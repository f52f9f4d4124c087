//! A game's list of migrations, and the ones that a file needs.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell};

use super::names::Names;
use super::schema::GameType;
use super::{Error, Record};
use crate::Portable;
use crate::model::arena::Writer;
use crate::model::codec::Codec;
use crate::model::shape::Shape;
use crate::tables::schema::Schema;

/// The migrations that a value has yet to go through: those after version `from`, up to `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Versions {
    pub from: u32,
    pub to: u32,
}

/// Writes a new value.
type Hook<'a> = dyn Fn(Record<'_>, &mut Writer) -> Result<(), Error> + Send + Sync + 'a;

pub struct Migration<'a> {
    /// It is for the files from before this version.
    pub version: u32,
    pub target: String,
    pub hook: Box<Hook<'a>>,
    returns: &'static Shape,
}

impl<'a> Migration<'a> {
    pub fn new<V: Portable>(
        version: u32,
        target: &str,
        hook: impl Fn(Record<'_>) -> Result<V, Error> + Send + Sync + 'a,
    ) -> Self {
        let hook = move |record: Record<'_>, out: &mut Writer| {
            out.value(&mut V::Codec::default(), &hook(record)?);
            Ok(())
        };
        Self { version, target: target.into(), hook: Box::new(hook), returns: V::Codec::shape() }
    }
}

/// A migration that the file is from before.
pub struct Needed<'a> {
    pub migration: &'a Migration<'a>,
    /// Today's name for its target.
    target: String,
    pub returns: &'static Schema,
    pub has_run: Cell<bool>,
}

/// The migrations that one file needs.
pub struct Migrations<'a> {
    /// From the file's to the game's.
    pub versions: Versions,
    /// Oldest first.
    pub needed: Vec<Needed<'a>>,
    names: OnceCell<Names>,
    game_types: &'a [&'static GameType],
}

impl<'a> Migrations<'a> {
    /// Refuses a migration that could never run.
    pub fn new(
        versions: Versions,
        all: &'a [Migration<'a>],
        game_types: &'a [&'static GameType],
    ) -> Result<Self, Error> {
        let mut migrations =
            Self { versions, needed: Vec::new(), names: OnceCell::new(), game_types };
        let mut needed: Vec<_> =
            all.iter().filter(|migration| versions.from < migration.version).collect();
        needed.sort_by_key(|migration| migration.version);
        let Some(last) = needed.last().map(|last| last.version) else { return Ok(migrations) };

        let mut names = Names::new(game_types);
        for migration in &needed {
            let aligned =
                names.align(Schema::of(migration.returns)?, &names.today(&migration.target));
            aligned.map_err(|error| error.in_field(&migration.target))?;
        }
        for migration in needed {
            let target = names.today(&migration.target);
            let clashes = |other: &Needed<'_>| {
                other.migration.version == migration.version
                    && (other.target == target
                        || owner(&target) == other.target
                        || owner(&other.target) == target)
            };
            // What today's types lack can still be read by a later migration.
            if migration.version == last && !names.exists(&target) {
                return Err(Error::incompatible(STRAY).in_field(&migration.target));
            }
            if migrations.needed.iter().any(clashes) {
                return Err(Error::incompatible(CLASH).in_field(&migration.target));
            }
            let returns = Schema::of(migration.returns)?;
            migrations.needed.push(Needed {
                migration,
                target,
                returns,
                has_run: Cell::new(false),
            });
        }
        migrations.names = names.into();
        Ok(migrations)
    }

    pub fn is_empty(&self) -> bool {
        self.needed.is_empty()
    }

    /// The last of `versions` for a type, or for a field named as `Type.field`.
    pub fn latest(&self, versions: Versions, target: &str) -> Option<usize> {
        let is_due = |needed: &Needed<'_>| {
            versions.from < needed.migration.version && needed.migration.version <= versions.to
        };
        if !self.needed.iter().any(is_due) {
            return None;
        }
        let target = self.today(target);
        self.needed.iter().rposition(|needed| is_due(needed) && needed.target == target)
    }

    /// Whether a field named as `Type.field`, or its type, has a migration.
    pub fn covers(&self, field: &str) -> bool {
        [field, owner(field)].into_iter().any(|target| self.latest(self.versions, target).is_some())
    }

    /// Refuses to let the migration at `index` read a type that it also returns, if another of its version
    /// is for that type. The value would go from the old version to the new without that one.
    pub fn check_read(&self, index: usize, read: &Schema) -> Result<(), Error> {
        let running = &self.needed[index];
        let others = self.needed.iter().filter(|other| {
            other.migration.version == running.migration.version && other.target != running.target
        });
        for other in others {
            let full_name = |schema: &Schema| {
                let ty = schema.types.iter().find(|ty| ty.name == owner(&other.target))?;
                Some((ty.shape?.name)())
            };
            if full_name(read).is_some_and(|name| full_name(running.returns) == Some(name)) {
                return Err(Error::incompatible(format!(
                    "its migration passes on a `{}` that has not been through `{}`, of the same \
                     version; give one a later version, or read a copy of the old type and convert it there",
                    owner(&other.target),
                    other.migration.target
                )));
            }
        }
        Ok(())
    }

    /// Today's name for a type, or for a field named as `Type.field`.
    pub fn today(&self, name: &str) -> String {
        self.names().today(name)
    }

    /// Whether today's types have a type or a field that was called `name`.
    pub fn exists(&self, name: &str) -> bool {
        self.names().exists(&self.today(name))
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self.game_types))
    }
}

/// The type in a target.
pub fn owner(target: &str) -> &str {
    target.split('.').next().unwrap_or_default()
}

const STRAY: &str = "it has a migration, but the level has no such saved type or field; name it as it \
    is now, `register` a type that only appears in play, or if it is gone, delete the migration";
const CLASH: &str =
    "it has two migrations in one version, its type's included; give one a later version";
