//! Today's types as one release of a schema file. [`parse`](super::parse) has the grammar.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::parse::is_word;
use crate::Portable;
use crate::file::construct::address;
use crate::file::load::Settings;
use crate::file::manifest::Manifest;
use crate::file::schema::GameType;
use crate::file::shared::target_types;
use crate::file::targets::{describe_collections, for_each_collection, game_types_of};
use crate::file::{Error, level_id};
use crate::inspect::Dump;
use crate::model::codec::Codec;
use crate::model::table::Role;
use crate::tables::cursor::Value;
use crate::tables::schema::{
    Form, Schema, Type, Variant, is_number, label, short_name, transform_schema,
};

/// This many of a type's keys are listed. They are those with the lowest hashes, so most patches keep them.
const KEYS: usize = 8;

pub fn release<T: Portable>(settings: &Settings<'_, T>, level: &mut T) -> Result<String, Error> {
    let constructed: Vec<_> =
        settings.constructors.iter().map(|constructor| constructor.begin(level).target).collect();
    let root = GameType::of(T::Codec::shape());
    let dump = Dump::of(level)?;
    let tables = dump.body().tables;
    let mut printer = Printer::default();
    let mut text = format!(
        "release of version {} {{\n    level {}\n",
        root.version,
        printer.root(root.schema)
    );
    for (field, value) in level_id::find(dump.body().root()) {
        text += &format!("    level_id {} `{}`\n", quote(&field), id_text(value));
    }
    let own = settings.migrations.iter().filter(|migration| migration.version == root.version);
    for target in own.map(|migration| &migration.target).collect::<BTreeSet<_>>() {
        text += &format!("    upgraded {}\n", quote(target));
    }
    for_each_collection(level, |index, live| {
        let table = &tables[index];
        let sort = match table.hierarchy {
            Some(_) => "registry",
            None if table.is_pool() => "pool",
            None => "table",
        };
        let manifest = Manifest::parse(live.labels().manifest.as_deref().unwrap_or_default())?;
        let marked = if manifest.is_some() { " marked" } else { "" };
        let mut lines = Vec::new();
        for (column, (role, shape)) in live.columns().into_iter().enumerate() {
            let game_type = GameType::of(shape);
            if table.hierarchy.is_some()
                && role == Role::Component
                && game_type.schema.name == transform_schema().name
            {
                continue;
            }
            let role = if role == Role::Kind { "object" } else { "component" };
            let is_spawned = game_type.whole || constructed.contains(&(address(live), column));
            let spawned = if is_spawned { "spawned " } else { "" };
            lines.push(format!("        {spawned}{role} {}\n", printer.root(game_type.schema)));
        }
        for built in manifest
            .iter()
            .flat_map(|manifest| &manifest.0)
            .filter(|built| built.count_unkeyed() > 0)
        {
            let mut line =
                format!("        unkeyed {} {}\n", built.count_unkeyed(), quote(built.name));
            for (path, hash) in &built.fingerprints {
                line += &format!("            starting {} {hash}\n", quote(path));
            }
            lines.push(line);
        }
        for built in
            manifest.iter().flat_map(|manifest| &manifest.0).filter(|built| built.count_keyed() > 0)
        {
            let hashes: String =
                built.key_hashes().take(KEYS).map(|hash| format!(" {hash}")).collect();
            lines.push(format!("        keys {}{hashes}\n", quote(built.name)));
        }
        text += &format!("    {sort} {}{marked} {{\n{}    }}\n", quote(table.path), lines.concat());
        Ok(())
    })?;
    for game_type in target_types(&game_types_of(root, &describe_collections(level)?)) {
        text += &format!("    shared {}\n", printer.root(game_type.schema));
    }
    text.extend(printer.definitions.into_values());
    for (field, limit) in printer.limits {
        text += &format!("    limit {} {limit}\n", quote(&field));
    }
    Ok(text + "}\n")
}

/// The value of a `level_id` field, fit to go in backquotes.
pub fn id_text(value: Value<'_>) -> String {
    format!("{value}").replace('`', "'")
}

/// How far a field's own type limits its values, if it does: the most items that it holds, or else zero.
pub fn limit(schema: &Schema, ty: &Type) -> Option<u32> {
    let accepts = ty.shape.and_then(|shape| shape.accepts);
    let own = accepts.and_then(|accepts| match ty.form {
        Form::Bool | Form::Char => None,
        Form::Text | Form::List(_) if accepts(&u32::MAX.to_le_bytes()) => None,
        Form::Text | Form::List(_) => {
            (0..u32::MAX).find(|count| !accepts(&(count + 1).to_le_bytes()))
        }
        _ => [0, u8::MAX].iter().any(|&byte| !accepts(&vec![byte; ty.size])).then_some(0),
    });
    let parts = ty.form.inline_parts().chain(ty.form.items()).filter(|_| is_inline(ty));
    parts.filter_map(|part| limit(schema, &schema[part])).chain(own).min()
}

/// Whether a type is written where it is used, and has no definition.
fn is_inline(ty: &Type) -> bool {
    match &ty.form {
        Form::Struct(body) => {
            ty.name.is_empty() && body.fields.iter().all(|field| is_number(&field.name))
        }
        Form::Enum(variants) => {
            ty.name.is_empty()
                && matches!(&variants[..], [none, some] if none.name == "None" && some.fields.len() == 1)
        }
        _ => true,
    }
}

fn quote(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_word) { name.into() } else { format!("`{name}`") }
}

#[derive(Default)]
struct Printer {
    /// What the file calls each type, by its full name and those of its fields.
    names: BTreeMap<(&'static str, Vec<String>), String>,
    definitions: BTreeMap<String, String>,
    limits: BTreeMap<String, u32>,
}

impl Printer {
    fn root(&mut self, schema: &Schema) -> String {
        let ty = self.ty(schema, schema.root);
        if ty == quote(&schema.name) { ty } else { format!("{ty} as {}", quote(&schema.name)) }
    }

    fn ty(&mut self, schema: &Schema, index: usize) -> String {
        let ty = &schema[index];
        if !is_inline(ty) {
            return self.define(schema, ty);
        }
        let parts = ty.form.inline_parts().chain(ty.form.items());
        let parts = parts.map(|part| self.ty(schema, part)).collect::<Vec<_>>().join(", ");
        match ty.form {
            Form::Bool => "bool".into(),
            Form::Char => "char".into(),
            Form::Unsigned => format!("u{}", 8 * ty.size),
            Form::Signed => format!("i{}", 8 * ty.size),
            Form::Float => format!("f{}", 8 * ty.size),
            Form::Id => "id".into(),
            Form::Text => "text".into(),
            Form::Collection => "collection".into(),
            Form::Pod => format!("pod<{}, {}>", quote(&ty.name), ty.size),
            Form::Opaque => format!("bytes<{}>", quote(&ty.name)),
            Form::Document => format!("serde<{}>", quote(&ty.name)),
            Form::Struct(_) => format!("({parts})"),
            Form::Enum(_) => format!("option<{parts}>"),
            Form::Array(_, len) => format!("[{parts}; {len}]"),
            Form::List(_) => format!("[{parts}]"),
            Form::Map { .. } => format!("map<{parts}>"),
            Form::Boxed(_) => format!("box<{parts}>"),
        }
    }

    /// Returns what the file calls a struct or an enum, and writes its definition the first time.
    fn define(&mut self, schema: &Schema, ty: &Type) -> String {
        let shape = ty.shape.expect("these are the game's own types");
        let fields = ty.form.variants().iter().flat_map(|body| &body.fields);
        let key = ((shape.name)(), fields.map(|field| field.name.clone()).collect());
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let stem = match &*ty.name {
            "" => format!("~{}", short_name(shape.name).split('<').next().unwrap_or_default()),
            name => name.into(),
        };
        // In quotes, a name cannot be taken for one of the file's own words.
        let spell = |name: String| {
            if name.starts_with(char::is_lowercase) { format!("`{name}`") } else { quote(&name) }
        };
        let mut name = spell(stem.clone());
        let mut number = 1;
        while self.definitions.contains_key(&name) {
            number += 1;
            name = spell(format!("{stem}#{number}"));
        }
        self.names.insert(key, name.clone());
        self.definitions.insert(name.clone(), String::new());

        let mut lines = Vec::new();
        for body in ty.form.variants() {
            let fields = self.fields(schema, ty, body);
            match ty.form {
                Form::Struct(_) => lines = fields,
                _ if fields.is_empty() => lines.push(quote(&body.name)),
                _ => lines.push(format!("{} {{ {} }}", quote(&body.name), fields.join(", "))),
            }
        }
        let sort = if matches!(ty.form, Form::Struct(_)) { "struct" } else { "enum" };
        let lines: String = lines.iter().flat_map(|line| ["        ", line, "\n"]).collect();
        self.definitions.insert(name.clone(), format!("    {sort} {name} {{\n{lines}    }}\n"));
        name
    }

    fn fields(&mut self, schema: &Schema, owner: &Type, body: &Variant) -> Vec<String> {
        let mut fields = Vec::new();
        for field in &body.fields {
            if let Some(limit) = limit(schema, &schema[field.ty]).filter(|_| !owner.name.is_empty())
            {
                self.limits.insert(label(&owner.name, &body.name, &field.name), limit);
            }
            fields.push(format!("{}: {}", quote(&field.name), self.ty(schema, field.ty)));
        }
        fields
    }
}
