//! Saved values as text.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display, Formatter};

use super::body::{Body, Group, Object, word};
use super::schema::{Form, Schema, is_number};
use super::value::{Value, unsigned};
use crate::codec::Codec;
use crate::{Checkpoint, Transform};

/// On one line, much as `Debug` would show the value. Values that differ never read the same.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, bits) = (&self.ty.name, || unsigned(self.record));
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
        self.variant().map(|body| &body.name).filter(|it| !it.is_empty()).unwrap_or(&self.ty.name)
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
                    fields.map(|(name, it)| fmt::from_fn(move |f| write!(f, "{name}: {it}")));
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

struct Hex<'a>(&'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("0x")?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

pub fn transform_schema() -> &'static Schema {
    let shape = <<Transform as Checkpoint>::Codec as Codec<Transform>>::shape();
    &Schema::or_empty(shape).0
}

impl Group<'_> {
    /// Its path, or some words for one that is the whole state.
    #[cfg(feature = "file")]
    pub fn name(&self) -> &str {
        if self.path.is_empty() { "the level" } else { self.path }
    }

    /// The id of the object in `slot`, as `Debug` shows it.
    pub fn id(&self, slot: usize) -> String {
        format!("{slot}v{}", word(self.generations[slot]))
    }

    /// As in `world[Enemy 17]`, or `world[Enemy 17v2]` for a slot's second object.
    pub fn label(&self, slot: usize, object: &Object<'_>) -> String {
        self.label_as(slot, &self.columns[object.column].schema.name)
    }

    pub fn label_as(&self, slot: usize, name: &str) -> String {
        let id = self.id(slot);
        format!("{}[{name} {}]", self.path, id.strip_suffix("v1").unwrap_or(&id))
    }

    pub fn parent(&self, object: &Object<'_>) -> String {
        if object.parent == 0 { "none".into() } else { self.id(object.parent) }
    }

    /// An object's fields and place, on one line.
    pub fn describe(&self, slot: usize, object: &Object<'_>) -> String {
        let value = self.value(slot, object);
        let mut text = value.map_or_else(|| "(not tracked)".into(), |value| value.to_string());
        if !object.transform.is_empty() {
            text += &format!(" at {}", Value::root(transform_schema(), object.transform));
        }
        if object.parent != 0 {
            text += &format!(" under {}", self.parent(object));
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
        for group in &self.groups {
            let objects = group.objects();
            for (slot, object) in group.order().filter_map(|(it, _)| Some((it, objects[it]?))) {
                writeln!(f, "{}: {}", group.label(slot, &object), group.describe(slot, &object))?;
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
