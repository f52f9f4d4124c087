//! The fields that say which level a file is of.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::Error;
use super::migrations::Migrations;
use super::schema::GameType;
use crate::Portable;
use crate::model::arena::Writer;
use crate::tables::cursor::Value;
use crate::tables::schema::{Schema, label};

/// Whether a level that was `saved` with this schema has, or gets from a migration, a `level_id` field.
pub fn is_in(saved: &Schema, root: &GameType, migrations: &Migrations<'_>) -> bool {
    let mut ids = Vec::new();
    for ty in &root.schema.types {
        for (body, declared) in ty.form.variants().iter().zip(ty.declared_variants()) {
            let fields = declared.fields.iter().filter(|field| field.is_level_id);
            ids.extend(fields.map(|field| label(&ty.name, &body.name, field.name)));
        }
    }
    let mut saved = saved.types.iter().flat_map(|ty| ty.labelled_fields());
    ids.iter().any(|id| migrations.covers(id))
        || saved.any(|(label, _)| ids.contains(&migrations.today(&label)))
}

/// Refuses a `saved` root, which has been converted to today's type, unless its ids are the `level`'s.
pub fn check<T: Portable>(root: &GameType, saved: &[u8], level: &T) -> Result<(), Error> {
    let mut present = Writer::default();
    present.value(&mut T::Codec::default(), level);
    let [saved, present] =
        [saved, present.bytes()].map(|bytes| find(Value::root(root.schema, bytes)));
    for ((label, saved), (other, present)) in saved.iter().zip(&present) {
        if label == other && (saved.record, saved.tail) != (present.record, present.tail) {
            let reason = format!("its `{label}` is {saved}, and the level's is {present}");
            return Err(Error::OtherLevel { reason });
        }
    }
    Ok(())
}

/// Each `level_id` field in `value`, or in the structs and enums that it is made of.
pub fn find(value: Value<'_>) -> Vec<(String, Value<'_>)> {
    let Some(body) = value.variant() else { return Vec::new() };
    let declared = value.ty.declared_variants()[value.tag()].fields;
    let mut found = Vec::new();
    for (field, part) in declared.iter().zip(value.parts()) {
        match field.is_level_id {
            true => found.push((label(&value.ty.name, &body.name, field.name), part)),
            false => found.extend(find(part)),
        }
    }
    found
}
