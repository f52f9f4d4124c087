//! The game's own code in a load: migrations, for the changes that names cannot explain, and
//! constructors, for objects that were spawned in play and are not whole.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use super::Error;
use super::convert::{Context, Purpose};
use super::schema::GameType;
use super::validate::Fuel;
use crate::model::arena::{Reader, Writer};
use crate::model::codec::{Codec, whole};
use crate::model::load::{Holds, Load, Spot};
use crate::tables::cursor::Value;
use crate::tables::schema::{Schema, label};
use crate::{Checkpoint, Portable, Whole};

/// A struct, variant or object as a file has it, for a migration or a constructor to read.
///
/// See [`Format::migrate`](super::Format::migrate) for an example.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// `None` for an object that was not tracked.
    pub(super) value: Option<Value<'a>>,
    pub(super) context: &'a Context<'a>,
}

impl Record<'_> {
    /// Reads the field at `path`, such as `"hp"` or `"body.speed"`, by the names in the file.
    /// The empty path is the record itself.
    ///
    /// `V` is matched as in a load, except that its types may have any names: keep a copy of an
    /// old enum as `OldAi`, or write a struct with only the fields that you need.
    ///
    /// # Errors
    ///
    /// If the record has no such field, or it cannot be read as a `V`.
    pub fn get<V: Whole + Portable>(&self, path: &str) -> Result<V, Error> {
        let mut names = path.split('.').filter(|name| !name.is_empty());
        let field = |value, name| Some(Value::fields(&value).find(|&(saved, _)| saved == name)?.1);
        let value = self.value.and_then(|value| names.try_fold(value, field));
        let value =
            value.ok_or_else(|| Error::incompatible(format!("the save has no `{path}`")))?;

        let schema = Schema::of(V::Codec::shape())?;
        let mut bytes = Vec::new();
        let converter =
            self.context.converter(value.schema, value.ty, schema, schema.root, Purpose::Read);
        converter.append(value, None, &mut bytes).map_err(|error| error.in_field(path))?;
        let validator = &GameType::of(V::Codec::shape()).validator;
        validator
            .run(schema, 1, &bytes, &mut Fuel::unlimited())
            .map_err(|error| error.in_field(path))?;
        Ok(whole(Reader::new(&bytes).rebuild(&V::Codec::default())))
    }

    /// The record of the whole level, for a field that has moved from there.
    ///
    /// ```
    /// # use checkpoint_core::{Checkpoint, file::{self, Format}};
    /// #[derive(Checkpoint)]
    /// struct Bat { #[checkpoint] speed: u8 }
    ///
    /// let old = file::to_bytes(&(9u8, Bat { speed: 0 }))?;
    /// let mut level = (0u8, Bat { speed: 0 });
    /// let format = Format::new().migrate(1, "Bat.speed", |bat| bat.root().get::<u8>("0"));
    /// format.from_bytes(&old, &mut level)?;
    /// assert_eq!(level.1.speed, 9);
    /// # Ok::<(), file::Error>(())
    /// ```
    #[must_use]
    pub fn root(&self) -> Self {
        Self { value: Some(self.context.root), ..*self }
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.map_or(Ok(()), |value| fmt::Display::fmt(&value, f))
    }
}

/// Writes a new value, and returns its schema.
type Hook<'a> =
    dyn Fn(Record<'_>, &mut Writer) -> Result<&'static Schema, Error> + Send + Sync + 'a;

pub struct Migration<'a> {
    /// It is for the files from before this version.
    version: u32,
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

/// The migrations that one file needs, oldest first.
pub struct Migrations<'a>(Vec<&'a Migration<'a>>);

impl<'a> Migrations<'a> {
    pub fn since(saved: u32, all: &'a [Migration<'a>]) -> Self {
        let mut needed: Vec<_> = all.iter().filter(|migration| saved < migration.version).collect();
        needed.sort_by_key(|migration| migration.version);
        Self(needed)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The migration of a type, or of a field named as `Type.field`.
    pub fn find(&self, target: &str) -> Option<usize> {
        self.0
            .iter()
            .position(|migration| migration.target == target)
            .filter(|_| !target.is_empty())
    }

    /// Whether a field named as `Type.field`, or its type, has a migration.
    pub fn covers(&self, field: &str) -> bool {
        let owner = field.split_once('.').map_or("", |(owner, _)| owner);
        self.find(field).or(self.find(owner)).is_some()
    }

    pub fn run(
        &self,
        index: usize,
        old: Record<'_>,
        out: &mut Writer,
    ) -> Result<&'static Schema, Error> {
        (self.0[index].hook)(old, out).map_err(|error| error.in_field(&self.0[index].target))
    }

    /// Refuses a migration that names nothing in the game's types, which would never run.
    pub fn check(&self, game_types: &[&GameType]) -> Result<(), Error> {
        let exists = |target: &str| {
            game_types.iter().flat_map(|game_type| &game_type.schema.types).any(|ty| {
                let mut fields = ty.form.variants().iter().flat_map(|body| {
                    body.fields.iter().map(|field| label(&ty.name, &body.name, &field.name))
                });
                !ty.name.is_empty() && (ty.name == target || fields.any(|field| field == target))
            })
        };
        match self.0.iter().find(|migration| !exists(&migration.target)) {
            None => Ok(()),
            Some(stray) => Err(Error::incompatible(
                "it has a migration, but the level has no such saved type or field; name it as it \
                 is now, and `register` a type that only appears in play",
            )
            .in_field(&stray.target)),
        }
    }
}

/// A constructor for one type of object in a level of type `L`.
pub trait Constructor<L> {
    fn begin<'a>(&'a self, level: &mut L) -> Batch<'a, L>;
}

/// The objects that one constructor makes for one load. They wait here until nothing can fail.
pub struct Batch<'a, L> {
    /// The [`address`] of their collection, and their column in it.
    pub target: (usize, usize),
    pub objects: Box<dyn Staged<L> + 'a>,
}

pub trait Staged<L> {
    /// Makes an object for `spot`, and writes its record and tail to `out`.
    fn make(
        &mut self,
        spot: Spot,
        saved: Record<'_>,
        out: Option<&mut Writer>,
    ) -> Result<(), Error>;

    fn adopt(&mut self, level: &mut L);
}

/// What tells a collection from the others in a level.
pub fn address(collection: &dyn Load) -> usize {
    core::ptr::from_ref(collection.labels()).addr()
}

pub struct Given<L, C, T, F> {
    pub object: PhantomData<fn() -> T>,
    pub collection: fn(&mut L) -> &mut C,
    pub make: F,
}

impl<L, C: Holds<T>, T: Checkpoint, F: Fn(Record<'_>) -> Result<T, Error>> Constructor<L>
    for Given<L, C, T, F>
{
    fn begin<'a>(&'a self, level: &mut L) -> Batch<'a, L> {
        let collection = (self.collection)(level);
        let column = collection.column_of();
        Batch { target: (address(collection), column), objects: Box::new((self, Vec::new())) }
    }
}

impl<L, C: Holds<T>, T: Checkpoint, F: Fn(Record<'_>) -> Result<T, Error>> Staged<L>
    for (&Given<L, C, T, F>, Vec<(Spot, T)>)
{
    fn make(
        &mut self,
        spot: Spot,
        saved: Record<'_>,
        out: Option<&mut Writer>,
    ) -> Result<(), Error> {
        let object = (self.0.make)(saved)?;
        if let Some(out) = out {
            out.value(&mut T::Codec::default(), &object);
        }
        self.1.push((spot, object));
        Ok(())
    }

    fn adopt(&mut self, level: &mut L) {
        let collection = (self.0.collection)(level);
        self.1.drain(..).for_each(|(spot, object)| collection.adopt(spot, object));
    }
}
