//! Migrations: the game's own code for the changes that names cannot explain.
//!
//! They chain without the file ever being rewritten. A load runs the *latest* one on each type or
//! field, and whatever that reads is brought up to the version before it in the same way:
//!
//! ```text
//! the load wants Hero.gold       runs version 2, with the record as of 1
//!   which reads "gold"           runs version 1, with the record as of 0
//!     which reads "gold"         gets the saved value
//! ```

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::OnceCell;
use core::fmt;

use super::Error;
use super::convert::{Context, Purpose};
use super::schema::GameType;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, whole};
use crate::tables::cursor::Value;
use crate::tables::schema::{Schema, label};
use crate::{Portable, Whole};

/// The migrations that a value has yet to go through: those after version `from`, up to `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Versions {
    pub from: u32,
    pub to: u32,
}

/// A struct, variant or object from a file, for a migration or a constructor to read. It is as the
/// migrations of all earlier versions have left it.
///
/// See [`Format::upgrade`](super::Format::upgrade) for an example.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// `None` for an object that was not tracked.
    pub(super) value: Option<Value<'a>>,
    /// What migrations call its type. A hook may have returned a type of another name.
    pub(super) owner: &'a str,
    pub(super) versions: Versions,
    pub(super) context: &'a Context<'a>,
}

impl Record<'_> {
    /// Reads the field at `path`, such as `"hp"` or `"body.speed"`. The empty path is the record itself.
    ///
    /// `V` is matched as in a load, except that its types may have any names: keep a copy of an
    /// old enum as `OldAi`, or write a struct with only the fields that you need.
    ///
    /// # Errors
    ///
    /// If the record has no such field, or it cannot be read as a `V`.
    pub fn get<V: Whole + Portable>(&self, path: &str) -> Result<V, Error> {
        let game_type = GameType::of(V::Codec::shape());
        let schema = Schema::of(game_type.shape)?;
        let names: Vec<_> = path.split('.').filter(|name| !name.is_empty()).collect();
        let mut bytes = Vec::new();
        let found = self.follow(&names, &mut |value, versions| {
            let converter =
                self.context.converter(value, (schema, schema.root), versions, Purpose::Read);
            converter.append(value, None, &mut bytes).map_err(|error| error.in_field(path))
        })?;
        if !found {
            return Err(Error::incompatible(format!("the save has no `{path}`")));
        }
        game_type.validate(1, &bytes).map_err(|error| error.in_field(path))?;
        Ok(whole(Reader::new(&bytes).rebuild(&V::Codec::default())))
    }

    /// The record of the whole level, for a field that has moved from there.
    ///
    /// ```
    /// # use checkpoint_core::{Checkpoint, file::{self, Format}};
    /// # mod released {
    /// #     #[derive(checkpoint_core::Checkpoint)]
    /// #     pub struct Bat { #[checkpoint] pub speed: u8 }
    /// # }
    /// #[derive(Checkpoint)]
    /// #[checkpoint(version = 1)]
    /// struct Bat { #[checkpoint] speed: u8 }
    ///
    /// let old = file::to_bytes(&(9u8, released::Bat { speed: 0 }))?;
    /// let mut level = (0u8, Bat { speed: 0 });
    /// let format = Format::new().upgrade(1, "Bat.speed", |bat| bat.root().get::<u8>("0"));
    /// format.from_bytes(&old, &mut level)?;
    /// assert_eq!(level.1.speed, 9);
    /// # Ok::<(), file::Error>(())
    /// ```
    #[must_use]
    pub fn root(&self) -> Self {
        let root = self.context.root;
        let versions = Versions { from: self.context.migrations.versions.from, ..self.versions };
        Self { value: Some(root), owner: &root.ty.name, versions, ..*self }
    }

    /// Passes the value at the end of `names` to `found`, and returns whether there is one.
    fn follow(
        &self,
        names: &[&str],
        found: &mut dyn FnMut(Value<'_>, Versions) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let Self { value: Some(value), owner, versions, context } = *self else { return Ok(false) };
        let Some((name, rest)) = names.split_first() else {
            found(value, versions)?;
            return Ok(true);
        };
        let migrations = context.migrations;
        if let Some(migration) = migrations.latest(versions, owner) {
            return context.migrate(migration, *self)?.record(owner, context).follow(names, found);
        }
        let variant = value.variant().map_or("", |body| &body.name);
        let wanted = label(owner, variant, name);
        if let Some(migration) = migrations.latest(versions, &wanted) {
            let made = context.migrate(migration, *self)?;
            return made.record(&made.schema.root().name, context).follow(rest, found);
        }
        let is_renamed = |&(saved, _): &(&str, _)| {
            !owner.is_empty()
                && migrations.today(&label(owner, variant, saved)) == migrations.today(&wanted)
        };
        let field = value
            .fields()
            .find(|(saved, _)| saved == name)
            .or_else(|| value.fields().find(is_renamed));
        let Some((name, field)) = field else { return Ok(false) };
        context.note_read(label(&value.ty.name, variant, name));
        Record { value: Some(field), owner: &field.ty.name, ..*self }.follow(rest, found)
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.map_or(Ok(()), |value| fmt::Display::fmt(&value, f))
    }
}

/// What a migration has returned.
pub struct Made {
    schema: &'static Schema,
    bytes: Writer,
    /// The migrations that come after it.
    pub versions: Versions,
}

impl Made {
    pub fn value(&self) -> Value<'_> {
        Value::root(self.schema, self.bytes.bytes())
    }

    fn record<'a>(&'a self, owner: &'a str, context: &'a Context<'a>) -> Record<'a> {
        Record { value: Some(self.value()), owner, versions: self.versions, context }
    }
}

impl Context<'_> {
    /// Runs the migration at `index` on `old`, once that has been through the earlier ones.
    pub fn migrate(&self, index: usize, old: Record<'_>) -> Result<Made, Error> {
        let migration = self.migrations.needed[index].0;
        let owner = migration.target.split('.').next().unwrap_or_default();
        let earlier = Versions { to: migration.version - 1, ..old.versions };
        let mut record = Record { owner, versions: earlier, ..old };
        // Replacing the whole record comes first, so that it is done once however many fields are read.
        let replaced =
            self.migrations.latest(earlier, owner).map(|first| self.migrate(first, record));
        let replaced = replaced.transpose()?;
        if let Some(made) = &replaced {
            record = made.record(owner, old.context);
        }
        let mut bytes = Writer::default();
        let schema = (migration.hook)(record, &mut bytes)
            .map_err(|error| error.in_field(&migration.target))?;
        Ok(Made { schema, bytes, versions: Versions { from: migration.version, ..old.versions } })
    }
}

/// Writes a new value, and returns its schema.
type Hook<'a> =
    dyn Fn(Record<'_>, &mut Writer) -> Result<&'static Schema, Error> + Send + Sync + 'a;

pub struct Migration<'a> {
    /// It is for the files from before this version.
    pub version: u32,
    target: String,
    hook: Box<Hook<'a>>,
}

impl<'a> Migration<'a> {
    pub fn new<V: Portable>(
        version: u32,
        target: &str,
        hook: impl Fn(Record<'_>) -> Result<V, Error> + Send + Sync + 'a,
    ) -> Self {
        let hook = move |record: Record<'_>, out: &mut Writer| {
            let schema = Schema::of(V::Codec::shape())?;
            out.value(&mut V::Codec::default(), &hook(record)?);
            Ok(&**schema)
        };
        Self { version, target: target.into(), hook: Box::new(hook) }
    }
}

/// The migrations that one file needs.
pub struct Migrations<'a> {
    /// From the file's to the game's.
    pub versions: Versions,
    /// Oldest first, each with today's name for its target.
    needed: Vec<(&'a Migration<'a>, String)>,
    /// For each name that a type or a field has or had, as a target, the one that it has today.
    names: OnceCell<BTreeMap<String, String>>,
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
        for &migration in &needed {
            let target = migrations.today(&migration.target);
            let is_within = |outer: &str, inner: &str| inner.split('.').next() == Some(outer);
            let clashes = |(other, name): &(&Migration<'_>, String)| {
                other.version == migration.version
                    && (name == target || is_within(name, target) || is_within(target, name))
            };
            // What today's types lack can still be read by a later migration.
            let is_last = needed.last().is_some_and(|last| last.version == migration.version);
            if is_last && !migrations.names().contains_key(target) {
                return Err(Error::incompatible(STRAY).in_field(&migration.target));
            }
            if migrations.needed.iter().any(clashes) {
                return Err(Error::incompatible(CLASH).in_field(&migration.target));
            }
            migrations.needed.push((migration, target.into()));
        }
        Ok(migrations)
    }

    pub fn is_empty(&self) -> bool {
        self.needed.is_empty()
    }

    /// The last of `versions` for a type, or for a field named as `Type.field`.
    pub fn latest(&self, versions: Versions, target: &str) -> Option<usize> {
        self.needed.iter().rposition(|(migration, name)| {
            name == self.today(target)
                && versions.from < migration.version
                && migration.version <= versions.to
        })
    }

    /// Whether a field named as `Type.field`, or its type, has a migration.
    pub fn covers(&self, field: &str) -> bool {
        let owner = field.split('.').next().unwrap_or_default();
        [field, owner].into_iter().any(|target| self.latest(self.versions, target).is_some())
    }

    /// Today's name for a type, or for a field named as `Type.field`.
    pub fn today<'n>(&'n self, name: &'n str) -> &'n str {
        self.names().get(name).map_or(name, String::as_str)
    }

    fn names(&self) -> &BTreeMap<String, String> {
        self.names.get_or_init(|| names_of(self.game_types))
    }
}

const STRAY: &str = "it has a migration, but the level has no such saved type or field; name it as it \
    is now, and `register` a type that only appears in play";
const CLASH: &str =
    "it has two migrations in one version, its type's included; give one a later version";

/// See [`Migrations::names`].
fn names_of(game_types: &[&GameType]) -> BTreeMap<String, String> {
    let mut names = BTreeMap::new();
    // A name that is in use today is nothing else's former name.
    let mut add = |former: String, today: &str| {
        if former == today || !names.contains_key(&former) {
            names.insert(former, today.into());
        }
    };
    let types = game_types.iter().flat_map(|game_type| &game_type.schema.types);
    for ty in types.filter(|ty| !ty.name.is_empty()) {
        add(ty.name.clone(), &ty.name);
        for owner in ty.shape.map_or(&[][..], |shape| shape.declared) {
            add((*owner).into(), &ty.name);
            for (body, declared) in ty.form.variants().iter().zip(ty.declared_variants()) {
                for field in declared.fields {
                    let today = label(&ty.name, &body.name, field.name);
                    for variant in [&body.name.as_str()].into_iter().chain(declared.aliases) {
                        for name in [&field.name].into_iter().chain(field.aliases) {
                            add(label(owner, variant, name), &today);
                        }
                    }
                }
            }
        }
    }
    names
}
