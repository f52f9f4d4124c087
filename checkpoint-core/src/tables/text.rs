//! Saved values as text.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display, Formatter};

use super::body::{Body, ObjectIndex, Table, state};
use super::cursor::{Value, unsigned};
use super::document::Document;
use super::schema::{Form, is_number};
use crate::model::table::number;

/// On one line, much as `Debug` would show the value. Values that differ never read the same.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = &self.ty.name;
        let bits = || unsigned(self.record);
        match self.ty.form {
            Form::Bool => write!(f, "{}", bits() != 0),
            Form::Char => write!(f, "{:?}", char::from_u32(bits() as u32).unwrap_or_default()),
            Form::Unsigned => write!(f, "{}", bits()),
            Form::Signed => write!(f, "{}", self.signed()),
            Form::Float if self.float().is_nan() => write!(f, "NaN({:#x})", bits()),
            Form::Float if self.record.len() == 4 => write!(f, "{:?}", self.float() as f32),
            Form::Float => write!(f, "{:?}", self.float()),
            Form::Id => write!(f, "{}v{}", bits() as u32, bits() >> 32),
            Form::Pod => write!(f, "{name}({})", Hex(self.record)),
            Form::Opaque => write!(f, "{name}({})", Hex(self.tail)),
            Form::Document => Document(self.tail).fmt(f),
            Form::Text => write!(f, "{:?}", String::from_utf8_lossy(self.tail)),
            Form::Array(..) | Form::List(_) => list(f, "[", self.parts(), "]"),
            Form::Map { ordered, .. } => {
                let entry = |(key, value): (Self, Self)| match value.is_unit() {
                    true => key.to_string(),
                    false => format!("{key}: {value}"),
                };
                let mut entries: Vec<_> = self.entries().map(entry).collect();
                if !ordered {
                    entries.sort_unstable();
                }
                list(f, "{", entries, "}")
            }
            Form::Struct(_) | Form::Enum(_) => self.fmt_fields(f),
            Form::Collection | Form::Boxed(_) => f.write_str(".."),
        }
    }
}

impl Value<'_> {
    /// The name of the variant, or else of the type.
    pub fn title(&self) -> &str {
        self.variant()
            .map(|body| &body.name)
            .filter(|name| !name.is_empty())
            .unwrap_or(&self.ty.name)
    }

    fn is_unit(&self) -> bool {
        self.title().is_empty() && self.variant().is_some_and(|body| body.fields.is_empty())
    }

    fn fmt_fields(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.title())?;
        match self.variant().and_then(|body| body.fields.first()) {
            None if !self.is_unit() => Ok(()),
            Some(first) if !is_number(&first.name) => {
                let fields = self.fields();
                let fields =
                    fields.map(|(name, field)| fmt::from_fn(move |f| write!(f, "{name}: {field}")));
                list(f, if self.title().is_empty() { "{ " } else { " { " }, fields, " }")
            }
            _ => list(f, "(", self.parts(), ")"),
        }
    }
}

pub fn list(
    f: &mut Formatter<'_>,
    open: &str,
    items: impl IntoIterator<Item: Display>,
    close: &str,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}

pub struct Hex<'a>(pub &'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("0x")?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Table<'_> {
    /// Its path, or some words for one that is the whole state.
    #[cfg(feature = "file")]
    pub fn name(&self) -> &str {
        if self.path.is_empty() { "the level" } else { self.path }
    }

    /// The id of the object in `slot`, as `Debug` shows it.
    pub fn id(&self, slot: usize) -> String {
        format!("{slot}v{}", number(self.generations[slot]))
    }

    /// As in `world[Enemy 17]`, or `world[Enemy 17v2]` for a slot's second object. With no `name` for
    /// its type, `world[17]`.
    pub fn label(&self, slot: usize, name: &str) -> String {
        let id = self.id(slot);
        let space = if name.is_empty() { "" } else { " " };
        format!("{}[{name}{space}{}]", self.path, id.strip_suffix("v1").unwrap_or(&id))
    }
}

impl ObjectIndex<'_, '_> {
    /// See [`Table::label`].
    pub fn label(&self, slot: usize) -> String {
        self.table.label(slot, self.kind_name(slot))
    }

    pub fn parent_id(&self, slot: usize) -> String {
        match self.parent(slot) {
            0 => "none".into(),
            parent => self.table.id(parent),
        }
    }

    /// An object's values and place, on one line.
    pub fn describe(&self, slot: usize) -> String {
        let mut text = String::from(if self.table.states[slot] == state::TRACKED {
            ""
        } else {
            "(not tracked)"
        });
        for cell in self.cells(slot) {
            let Some(value) = self.value(cell) else { continue };
            let before = match self.column(cell).is_transform {
                true => " at ",
                false if text.is_empty() => "",
                false => ", ",
            };
            text += &format!("{before}{value}");
        }
        if self.parent(slot) != 0 {
            text += &format!(" under {}", self.parent_id(slot));
        }
        text
    }
}

/// Joins a path and a field's name.
pub fn field_path(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

/// A line for each field of the root, for each element of a list of structs, and for each object.
impl Display for Body<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.schema.name)?;
        lines(f, "", self.root())?;
        for table in &self.tables {
            let index = ObjectIndex::new(table);
            for (slot, _) in table.order() {
                writeln!(f, "{}: {}", index.label(slot), index.describe(slot))?;
            }
        }
        Ok(())
    }
}

fn lines(f: &mut Formatter<'_>, path: &str, value: Value<'_>) -> fmt::Result {
    let has_fields = |value: Value<'_>| value.fields().next().is_some();
    match value.ty.form {
        Form::Collection => Ok(()),
        Form::Struct(_) if has_fields(value) => {
            value.fields().try_for_each(|(name, field)| lines(f, &field_path(path, name), field))
        }
        Form::Array(..) | Form::List(_) if value.parts().any(has_fields) => {
            let mut elements = value.parts().enumerate();
            elements.try_for_each(|(index, element)| writeln!(f, "{path}[{index}]: {element}"))
        }
        _ if path.is_empty() => writeln!(f, "{value}"),
        _ => writeln!(f, "{path}: {value}"),
    }
}
