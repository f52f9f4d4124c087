//! What a save can tell of the file that it is about to replace, from the types alone.

use super::Error;
use super::contents::Contents;
use super::envelope::Envelope;
use super::load::check_root;
use super::migrations::{Migrations, Versions};
use super::plan::{Plan, Plans, Rules};
use super::schema::GameType;
use crate::tables::schema::Schema;
use crate::tables::wire::Blocks;

/// How much of a file has a place in this build's types.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// A load might refuse it.
    None,
    /// A load would drop some of it.
    Part,
    Whole,
}

/// `game_types` are the level's type, and then those of its objects.
pub fn of(file: &[u8], game_types: &[&'static GameType]) -> Fit {
    try_of(file, game_types).unwrap_or(Fit::None)
}

fn try_of(file: &[u8], game_types: &[&'static GameType]) -> Result<Fit, Error> {
    let (root, object_types) = (game_types[0], &game_types[1..]);
    let envelope = Envelope::open(file)?;
    let contents = envelope.contents()?;
    let contents = Contents::parse(Blocks::new(&[], &contents), game_types)?;
    let (body, _) = contents.parts()?;
    check_root(body.schema, root)?;
    // What becomes of an earlier version is for its migrations to say, and so for a load.
    if envelope.start.version != root.version {
        return Ok(if envelope.start.version < root.version { Fit::Whole } else { Fit::None });
    }

    let versions = Versions { from: root.version, to: root.version };
    let migrations = Migrations::new(versions, &[], game_types)?;
    let mut fit = of_schema(body.schema, root, &migrations);
    for table in &body.tables {
        let columns = table.columns.iter().filter(|column| !column.is_transform);
        for column in columns.filter(|column| table.rows(column).next().is_some()) {
            // Several collections may each have a type of this name.
            let named = object_types.iter().filter(|ty| ty.is_called(&column.schema.name));
            let best = named.map(|ty| of_schema(column.schema, ty, &migrations)).max();
            fit = fit.min(best.unwrap_or(Fit::Part));
        }
    }
    Ok(fit)
}

fn of_schema(saved: &Schema, game_type: &GameType, migrations: &Migrations<'_>) -> Fit {
    let new = &**game_type.schema;
    if core::ptr::eq(saved, new) {
        return Fit::Whole;
    }
    let versions = migrations.versions;
    let rules = Rules { ids: None, migrations, versions, may_drop: false, any_name: false };
    let plans = Plans::new(saved, saved.root, new, new.root, rules);
    let can_refuse = plans.plans.iter().any(|entry| match &entry.plan {
        Plan::Refuse(_) => true,
        Plan::Variants(variants) => variants.iter().any(Result::is_err),
        _ => false,
    });
    match can_refuse {
        true => Fit::None,
        false if plans.steps().any(|steps| !steps.dropped.is_empty()) => Fit::Part,
        false => Fit::Whole,
    }
}
