//! Finding what would go wrong with one release's saves, by taking made-up ones through a load's own steps.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::parse::{Release, ReleasedColumn, ReleasedTable, is_word};
use super::print::{id_text, limit};
use super::sample::samples;
use crate::Portable;
use crate::file::construct::{Batch, Staged, address};
use crate::file::convert::{Base, Context};
use crate::file::load::{Settings, check_root, check_versions};
use crate::file::manifest::{BuiltObjects, Manifest};
use crate::file::migrations::{Migration, Migrations};
use crate::file::pairing::Pairing;
use crate::file::schema::GameType;
use crate::file::shared::target_types;
use crate::file::targets::{
    describe_collections, find_tables, for_each_collection, game_types_of, unclaimed,
};
use crate::file::{Error, Loaded, level_id};
use crate::model::arena::Writer;
use crate::model::codec::Codec;
use crate::model::load::Spot;
use crate::tables::body::{Body, PackedColumn, Table};
use crate::tables::cursor::Value;
use crate::tables::schema::Schema;

/// The numbers in made-up values. The game's own code need only take one of them.
const NUMBERS: [u8; 2] = [1, 0];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    /// The field, type or collection, which an `accept` line can name.
    subject: String,
    text: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject, text } = self;
        match subject.chars().all(is_word) {
            _ if subject.is_empty() => f.write_str(text),
            true => write!(f, "{text}. To accept this, end the file with: accept {subject}"),
            false => write!(f, "{text}. To accept this, end the file with: accept `{subject}`"),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let subject = match &error {
            Error::Incompatible { field, .. } | Error::Custom { field, .. } => field.clone(),
            Error::LevelChanged { collection, .. } | Error::SavedUnmarked { collection } => {
                collection.clone()
            }
            _ => String::new(),
        };
        Self { subject, text: error.to_string() }
    }
}

/// What each release's saves would meet with, bar what the file accepts.
pub fn find_problems<T: Portable>(
    releases: &[Release<'_>],
    settings: &Settings<'_, T>,
    level: &mut T,
) -> Vec<String> {
    let oldest = releases.iter().map(|release| release.version).min().unwrap_or(0);
    let mut findings = Findings::default();
    let mut found = Vec::new();
    for release in releases {
        if let Err(error) = compare(release, settings, level, &mut findings) {
            // Nothing more can be checked, so this cannot be accepted.
            findings.problems.insert(Problem { subject: String::new(), text: error.to_string() });
        }
        let version = release.version;
        if version > oldest && !settings.versions.contains(&version) {
            let text = format!(
                "nothing says how earlier saves reach its version; keep the `upgrade({version}, ..)` or `unchanged({version})` that it had"
            );
            findings.problems.insert(Problem { subject: String::new(), text });
        }
        let open = core::mem::take(&mut findings.problems).into_iter();
        let open = open.filter(|problem| !release.accepted.contains(problem.subject.as_str()));
        found
            .extend(open.map(|problem| format!("the release at line {}: {problem}", release.line)));
    }
    // A problem may be what kept a migration from running.
    if !found.is_empty() {
        return found;
    }
    let idle = settings.migrations.iter().filter(|migration| {
        let has_run = findings.ran.contains(&(migration.version, migration.target.clone()));
        let is_accepted =
            |release: &Release<'_>| release.accepted.contains(migration.target.as_str());
        let mut before = releases.iter().filter(|release| release.version + 1 == migration.version);
        !has_run && before.any(|release| !is_accepted(release))
    });
    let problem = |migration: &Migration<'_>| Problem {
        subject: migration.target.clone(),
        text: format!(
            "the migration of `{}` to version {} runs on no released save; it may be misspelt, or of a \
             struct that is new, whose field in its parent needs the migration",
            migration.target, migration.version
        ),
    };
    idle.map(|migration| problem(migration).to_string()).collect()
}

#[derive(Default)]
struct Findings {
    /// Those of the present release.
    problems: BTreeSet<Problem>,
    /// The version and target of each migration that has run for any release.
    ran: BTreeSet<(u32, String)>,
}

fn compare<T: Portable>(
    release: &Release<'_>,
    settings: &Settings<'_, T>,
    level: &mut T,
    Findings { problems, ran }: &mut Findings,
) -> Result<(), Error> {
    let root = GameType::of(T::Codec::shape());
    let mut batches: Vec<_> =
        settings.constructors.iter().map(|constructor| constructor.begin(level)).collect();
    let mut targets = describe_collections(level)?;
    let game_types = game_types_of(root, &targets);
    let versions = check_versions(release.version, root, settings.versions)?;
    let migrations = Migrations::new(versions, settings.migrations, &game_types)?;
    check_root(&release.root, root)?;

    let roots = NUMBERS.map(|number| samples(&release.root, number));
    let first_root = roots[0].first().ok_or(Error::Corrupt("its level has no values"))?;
    let body = Body {
        schema: &release.root,
        root: first_root,
        tables: release.tables.iter().map(empty_table).collect(),
    };
    let manifests: Vec<_> = release.tables.iter().map(manifest).collect();
    find_tables(&body, &manifests, level, &mut targets)?;
    for table in unclaimed(&body, &targets) {
        problems.insert(lost(table.path, "the objects in"));
    }

    let mut context = Context::new(body.root(), None, &migrations);
    context.is_made_up = true;
    let mut present = Writer::default();
    present.value(&mut T::Codec::default(), level);
    let base = Base { value: Value::root(root.schema, present.bytes()), rebuilt: false };
    for (field, value) in level_id::find(base.value) {
        let is_field = |(saved, _): &(&&str, _)| {
            migrations.today(saved) == field && !migrations.covers(&field)
        };
        let then = release.level_ids.iter().find(is_field).map(|(_, &text)| text);
        if let Some(then) = then.filter(|&then| then != id_text(value)) {
            let text = format!(
                "its saves would count as another level's, since `{field}` was {then} and is {value}"
            );
            problems.insert(Problem { subject: field, text });
        }
    }
    try_samples(&release.root, problems, |saved| convert(&context, saved, root.schema, Some(base)));

    for_each_collection(level, |index, live| {
        let target = &targets[index];
        let Some(table) = target.table else { return Ok(()) };
        let mut pairing = Pairing::new(&body.tables[table], &target.game_types, live)?;
        let built = Manifest::parse(target.manifest.as_deref().unwrap_or_default())?;
        if let Some((saved, built)) = manifests[table].as_ref().zip(built.as_ref()) {
            problems
                .extend(pairing.check_built([saved, built], &migrations).err().map(Problem::from));
        }
        let today: BTreeSet<_> =
            built.iter().flat_map(|built| &built.0).flat_map(BuiltObjects::key_hashes).collect();
        for (name, hashes) in &release.tables[table].keys {
            if !hashes.iter().any(|hash| today.contains(hash)) {
                let text = format!(
                    "the keys of `{name}` objects have changed, so their saved state would be lost; keep the old keys"
                );
                problems.insert(Problem { subject: (*name).into(), text });
            }
        }
        for (column, &found) in release.tables[table].columns.iter().zip(&pairing.columns) {
            let Some(found) = found else {
                let mut problem = lost(&column.schema.name, "the objects of the type");
                if column.is_spawned {
                    problem.text += ". A save with one that was spawned in play would be refused; keep an \
                        empty struct of that name, and `register` it";
                }
                problems.insert(problem);
                continue;
            };
            let batch = batches.iter_mut().rfind(|batch| batch.target == (address(live), found));
            try_column(&context, column, target.game_types[found].1, batch, problems);
        }
        Ok(())
    })?;

    let target_types = target_types(&game_types);
    for saved in &release.shared {
        // An `Rc<RefCell<Room>>` may have become an `Arc<Mutex<Room>>`.
        let inside = |schema: &Schema| {
            schema.name.split_once('<').map_or(schema.name.clone(), |(_, inside)| inside.into())
        };
        let is_partner =
            |new: &&&GameType| new.is_called(&saved.name) || inside(new.schema) == inside(saved);
        match target_types.iter().find(is_partner) {
            Some(new) => {
                let built = samples(new.schema, 1);
                let base = built
                    .first()
                    .filter(|_| !new.whole)
                    .map(|bytes| Base { value: Value::root(new.schema, bytes), rebuilt: false });
                try_samples(saved, problems, |saved| convert(&context, saved, new.schema, base));
            }
            None => _ = problems.insert(lost(&saved.name, "the targets of the type")),
        }
    }

    let mut loaded = Loaded::default();
    context.report(&mut loaded);
    problems.extend(loaded.dropped_fields.iter().map(|field| lost(field, "the field")));
    find_new_limits(release, &game_types, &migrations, problems);
    for Migration { version, target, .. } in settings.migrations {
        let mut had = release.upgraded.iter().map(|had| migrations.today(had));
        if *version == release.version && !had.any(|had| had == migrations.today(target)) {
            let text = format!(
                "it had version {version} without the migration of `{target}`, so its saves would never get that; give it a new version"
            );
            problems.insert(Problem { subject: target.clone(), text });
        }
    }
    let have_run = migrations.needed.iter().filter(|needed| needed.has_run.get());
    ran.extend(have_run.map(|needed| (needed.migration.version, needed.migration.target.clone())));
    Ok(())
}

fn lost(subject: &str, what: &str) -> Problem {
    let text =
        format!("{what} `{subject}` would be lost; if it has a new name, give that an `alias`");
    Problem { subject: subject.into(), text }
}

fn empty_table<'a>(table: &'a ReleasedTable<'_>) -> Table<'a> {
    let column = |ReleasedColumn { role, schema, .. }: &'a ReleasedColumn| PackedColumn {
        schema,
        role: *role,
        is_transform: false,
        slots: (table.sort != "pool").then_some(&[]),
        values: &[],
    };
    Table {
        path: table.path,
        generations: &[],
        states: &[],
        hierarchy: (table.sort == "registry").then_some(&[]),
        columns: table.columns.iter().map(column).collect(),
    }
}

fn manifest<'a>(table: &'a ReleasedTable<'_>) -> Option<Manifest<'a>> {
    let kinds = table.unkeyed.iter().map(|objects| BuiltObjects {
        name: objects.name,
        runs: core::slice::from_ref(&objects.run),
        keyed: &[],
        fingerprints: objects.fingerprints.clone(),
    });
    table.is_marked.then(|| Manifest(kinds.collect()))
}

fn try_column<L>(
    context: &Context<'_>,
    column: &ReleasedColumn,
    game_type: &GameType,
    batch: Option<&mut Batch<'_, L>>,
    problems: &mut BTreeSet<Problem>,
) {
    let new = &**game_type.schema;
    // An object of the level could be in any variant, and no field is in both the first and the last.
    let built = samples(new, 1);
    for bytes in built.first().into_iter().chain(built.last()) {
        let base = Base { value: Value::root(new, bytes), rebuilt: false };
        try_samples(&column.schema, problems, |saved| convert(context, saved, new, Some(base)));
    }
    match batch {
        _ if !column.is_spawned => {}
        Some(batch) => try_samples(&column.schema, problems, |saved| {
            construct(context, saved, new, &mut *batch.objects)
        }),
        None if game_type.whole => {
            try_samples(&column.schema, problems, |saved| convert(context, saved, new, None))
        }
        None => {
            let text = format!(
                "a `{}` that was spawned in play could not be rebuilt; give the type a constructor",
                new.name
            );
            problems.insert(Problem { subject: new.name.clone(), text });
        }
    }
}

fn convert(
    context: &Context<'_>,
    saved: Value<'_>,
    new: &Schema,
    base: Option<Base<'_>>,
) -> Result<(), Error> {
    let converter = context.loader(saved.schema, new);
    converter.append(saved, base, &mut Vec::new()).map_err(|error| error.in_field(&new.name))
}

fn construct<L>(
    context: &Context<'_>,
    saved: Value<'_>,
    new: &Schema,
    constructor: &mut dyn Staged<L>,
) -> Result<(), Error> {
    let mut made = Writer::default();
    let spot = Spot { slot: 0, column: 0, row: 0, is_new: true };
    constructor
        .make(spot, context.record(Some(saved)), Some(&mut made))
        .map_err(|error| error.in_field(&new.name))?;
    convert(
        context,
        saved,
        new,
        Some(Base { value: Value::root(new, made.bytes()), rebuilt: true }),
    )
}

fn try_samples(
    schema: &Schema,
    problems: &mut BTreeSet<Problem>,
    mut load: impl FnMut(Value<'_>) -> Result<(), Error>,
) {
    let mut attempt = |bytes: &[u8]| {
        let result = catch_unwind(AssertUnwindSafe(|| load(Value::root(schema, bytes))));
        result.unwrap_or_else(|_| {
            Err(Error::custom("the game's code panicked on a made-up value").in_field(&schema.name))
        })
    };
    let [firsts, seconds] = NUMBERS.map(|number| samples(schema, number));
    for (first, second) in firsts.iter().zip(&seconds) {
        if let Err(error) = attempt(first)
            && attempt(second).is_err()
        {
            problems.insert(error.into());
        }
    }
}

/// Finds the fields that now take fewer values than they did, as a `NonZero` or an `ArrayVec` does.
fn find_new_limits(
    release: &Release<'_>,
    game_types: &[&GameType],
    migrations: &Migrations<'_>,
    problems: &mut BTreeSet<Problem>,
) {
    let columns = release.tables.iter().flat_map(|table| &table.columns);
    let released =
        columns.map(|column| &column.schema).chain([&release.root]).chain(&release.shared);
    let released: BTreeSet<_> = released.flat_map(fields).map(|(label, _)| label).collect();
    for game_type in game_types {
        let schema = &**game_type.schema;
        for (subject, ty) in fields(schema) {
            let Some(now) = limit(schema, &schema[ty]).filter(|_| !migrations.covers(&subject))
            else {
                continue;
            };
            let mut former = released.iter().filter(|label| migrations.today(label) == subject);
            if former.any(|label| release.limits.get(label.as_str()).is_none_or(|&then| then > now))
            {
                let text = format!(
                    "`{subject}` takes fewer values than it did, so some saves would be refused; add a migration"
                );
                problems.insert(Problem { subject, text });
            }
        }
    }
}

/// Each field of a named type, as `Type.field`, and its type.
fn fields(schema: &Schema) -> impl Iterator<Item = (String, usize)> {
    schema.types.iter().flat_map(|ty| ty.labelled_fields())
}
