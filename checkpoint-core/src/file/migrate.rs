//! Running migrations: the game's own code for the changes that names cannot explain.
//!
//! They chain without the file ever being rewritten. A load runs the *latest* one on each type or
//! field, and whatever that reads is brought up to the version before it in the same way:
//!
//! ```text
//! the load wants Hero.gold       runs version 2, with the record as of 1
//!   which reads "gold"           runs version 1, with the record as of 0
//!     which reads "gold"         gets the saved value
//! ```

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::fmt;

use super::Error;
use super::convert::{Context, Purpose};
use super::migrations::{Needed, Versions, owner};
use super::schema::GameType;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, whole};
use crate::tables::cursor::Value;
use crate::tables::schema::{Schema, label};
use crate::{Portable, Whole};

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
    /// The migration that is reading it, if one is.
    pub(super) running: Option<usize>,
    /// Whether it was reached from [`root`](Self::root).
    pub(super) is_of_root: bool,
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
        if schema.has_pointers() {
            return Err(Error::incompatible(
                "a shared pointer cannot be read from a record; migrate the fields of its target",
            )
            .in_field(path));
        }
        if let Some(running) = self.running {
            self.context.migrations.check_read(running, schema)?;
        }
        let mut bytes = Vec::new();
        let found = self.visit(path, &mut |value, versions| {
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

    /// Whether the record has a field at `path`. One that was added with no migration is only in later files.
    ///
    /// # Errors
    ///
    /// If an earlier migration of that field fails.
    ///
    /// ```
    /// # use checkpoint_core::{Checkpoint, file::{self, Format}};
    /// # mod released {
    /// #     #[derive(checkpoint_core::Checkpoint)]
    /// #     pub struct Purse { #[checkpoint] pub gold: u8 }
    /// # }
    /// #[derive(Checkpoint)]
    /// #[checkpoint(version = 1)]
    /// struct Purse { #[checkpoint] gold: u8 }
    ///
    /// let format = Format::new().upgrade(1, "Purse.gold", |old| {
    ///     let gems = if old.has("gems")? { old.get("gems")? } else { 0u8 };
    ///     Ok(old.get::<u8>("gold")? + 10 * gems)
    /// });
    /// let mut purse = Purse { gold: 0 };
    /// format.from_bytes(&file::to_bytes(&released::Purse { gold: 3 })?, &mut purse)?;
    /// assert_eq!(purse.gold, 3);
    /// # Ok::<(), file::Error>(())
    /// ```
    pub fn has(&self, path: &str) -> Result<bool, Error> {
        self.visit(path, &mut |_, _| Ok(()))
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
        Self { value: Some(root), owner: &root.ty.name, versions, is_of_root: true, ..*self }
    }

    /// Passes the value at `path` to `found`, and returns whether there is one.
    fn visit(&self, path: &str, found: &mut Found<'_>) -> Result<bool, Error> {
        let names: Vec<_> = path.split('.').filter(|name| !name.is_empty()).collect();
        self.context.remembering(|| self.follow(&names, found))
    }

    fn follow(&self, names: &[&str], found: &mut Found<'_>) -> Result<bool, Error> {
        let Self { value: Some(value), owner, versions, context, .. } = *self else {
            return Ok(false);
        };
        let Some((name, rest)) = names.split_first() else {
            found(value, versions)?;
            return Ok(true);
        };
        let migrations = context.migrations;
        if let Some(migration) = migrations.latest(versions, owner) {
            return context.migrate(migration, *self)?.record(owner, *self).follow(names, found);
        }
        context.note_opened(value);
        let variant = value.variant().map_or("", |body| &body.name);
        let wanted = label(owner, variant, name);
        if let Some(migration) = migrations.latest(versions, &wanted) {
            let made = context.migrate(migration, *self)?;
            return made.record(&made.schema.root().name, *self).follow(rest, found);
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

/// Gets a value, and the migrations that it has yet to go through.
type Found<'a> = dyn FnMut(Value<'_>, Versions) -> Result<(), Error> + 'a;

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.map_or(Ok(()), |value| fmt::Display::fmt(&value, f))
    }
}

/// What a migration has returned.
pub struct Made {
    schema: &'static Schema,
    bytes: Rc<Writer>,
    /// The migrations that come after it.
    pub versions: Versions,
}

impl Made {
    pub fn value(&self) -> Value<'_> {
        Value::root(self.schema, self.bytes.bytes())
    }

    fn record<'a>(&'a self, owner: &'a str, from: Record<'a>) -> Record<'a> {
        Record { value: Some(self.value()), owner, versions: self.versions, ..from }
    }
}

/// What migrations have returned to other migrations. Without it, a chain in which each reads two fields
/// of the one before would double its work with each version.
///
/// A result is found by its migration and the address of what that was run on. That is in the file or in
/// another result here, so it cannot be reused for something else while the entry lasts.
#[derive(Default)]
pub struct Memo {
    /// Results for the value that is being converted.
    of_value: BTreeMap<(usize, [usize; 3]), Rc<Writer>>,
    /// Results for [`Record::root`], which last for the whole load.
    of_root: BTreeMap<(usize, [usize; 3]), Rc<Writer>>,
    /// How many migrations and reads of a record are under way.
    depth: usize,
}

impl Memo {
    fn results(&mut self, is_of_root: bool) -> &mut BTreeMap<(usize, [usize; 3]), Rc<Writer>> {
        if is_of_root { &mut self.of_root } else { &mut self.of_value }
    }
}

impl Context<'_> {
    /// Runs the migration at `index` on `old`, once that has been through the earlier ones.
    pub fn migrate(&self, index: usize, old: Record<'_>) -> Result<Made, Error> {
        let needed = &self.migrations.needed[index];
        let address = old.value.map_or([0; 3], |value| {
            [
                value.record.as_ptr().addr(),
                value.tail.as_ptr().addr(),
                core::ptr::from_ref(value.ty).addr(),
            ]
        });
        let known = self.memo.borrow_mut().results(old.is_of_root).get(&(index, address)).cloned();
        let bytes = match known {
            Some(bytes) => bytes,
            None => Rc::new(self.remembering(|| self.run_hook(index, old))?),
        };
        let mut memo = self.memo.borrow_mut();
        if memo.depth > 0 {
            memo.results(old.is_of_root).insert((index, address), Rc::clone(&bytes));
        }
        let versions = Versions { from: needed.migration.version, ..old.versions };
        Ok(Made { schema: needed.returns, bytes, versions })
    }

    /// The results that come up during `work` are kept until the outermost such call ends.
    fn remembering<R>(&self, work: impl FnOnce() -> R) -> R {
        self.memo.borrow_mut().depth += 1;
        let result = work();
        let mut memo = self.memo.borrow_mut();
        memo.depth -= 1;
        if memo.depth == 0 {
            memo.of_value.clear();
        }
        result
    }

    fn run_hook(&self, index: usize, old: Record<'_>) -> Result<Writer, Error> {
        let Needed { migration, has_run, .. } = &self.migrations.needed[index];
        let owner = owner(&migration.target);
        let earlier = Versions { to: migration.version - 1, ..old.versions };
        let mut record = Record { owner, versions: earlier, running: Some(index), ..old };
        let replaced =
            self.migrations.latest(earlier, owner).map(|first| self.migrate(first, record));
        let replaced = replaced.transpose()?;
        if let Some(made) = &replaced {
            record = made.record(owner, record);
        }
        if let Some(value) = record.value {
            self.note_opened(value);
        }
        has_run.set(true);
        let mut bytes = Writer::default();
        (migration.hook)(record, &mut bytes).map_err(|error| error.in_field(&migration.target))?;
        Ok(bytes)
    }
}
