//! Today's name for each type, variant and field that a file or a migration may call something else.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;

use super::Error;
use super::schema::GameType;
use crate::tables::schema::{Form, Schema, label};

/// One of today's types, as its schema and its index there.
type Place = (&'static Schema, usize);

/// A name is `Type`, `Type.field`, `Enum.Variant` or `Enum.Variant.field`.
#[derive(Default)]
pub struct Names {
    /// Today's for each former name, in which all but the last part is as it is today.
    renamed: BTreeMap<String, String>,
    /// What each of today's names stands for. A variant has its enum.
    current: BTreeMap<String, Place>,
}

impl Names {
    pub fn new(game_types: &[&'static GameType]) -> Self {
        let mut names = Self::default();
        for game_type in game_types {
            let schema = &**game_type.schema;
            for (index, ty) in schema.types.iter().enumerate().filter(|(_, ty)| !ty.name.is_empty())
            {
                let declared = ty.shape.map_or(&[][..], |shape| shape.declared);
                names.add("", &ty.name, declared, (schema, index));
                for (body, declared) in ty.form.variants().iter().zip(ty.declared_variants()) {
                    let mut owner = format!("{}.", ty.name);
                    if !body.name.is_empty() {
                        names.add(&owner, &body.name, declared.aliases, (schema, index));
                        owner = label(&ty.name, &body.name, "");
                    }
                    for (field, declared) in body.fields.iter().zip(declared.fields) {
                        names.add(&owner, &field.name, declared.aliases, (schema, field.ty));
                    }
                }
            }
        }
        names
    }

    fn add(&mut self, prefix: &str, name: &str, aliases: &[&str], place: Place) {
        self.current.insert(format!("{prefix}{name}"), place);
        for alias in aliases {
            self.renamed
                .entry(format!("{prefix}{alias}"))
                .or_insert_with(|| format!("{prefix}{name}"));
        }
    }

    /// Each part of `name` is brought up to date by itself, so a field that is long gone still follows
    /// its type. A name that is in use today is nothing else's former name.
    pub fn today(&self, name: &str) -> String {
        let mut today = String::with_capacity(name.len());
        for part in name.split('.') {
            if !today.is_empty() {
                today.push('.');
            }
            today.push_str(part);
            if let Some(new) = self.renamed.get(&today).filter(|_| !self.exists(&today)) {
                today.clone_from(new);
            }
        }
        today
    }

    pub fn exists(&self, today: &str) -> bool {
        self.current.contains_key(today)
    }

    /// Learns that the types which a migration of `target` returns are copies of the ones that it stands
    /// in for, as `HeroV1` is of `Hero`. Later migrations of those then apply to them too.
    pub fn align(&mut self, returned: &Schema, target: &str) -> Result<(), Error> {
        match self.current.get(target) {
            Some(&today) => self.align_types((returned, returned.root), today, 0),
            None if target.contains('.') => Ok(()),
            None => self.equate(&returned.root().name, target),
        }
    }

    fn align_types(
        &mut self,
        (copies, copy): (&Schema, usize),
        (schema, ty): Place,
        depth: usize,
    ) -> Result<(), Error> {
        let (old, new) = (&copies[copy], &schema[ty]);
        let is_known = self.exists(&old.name) || self.renamed.get(&old.name) == Some(&new.name);
        let mut align = |old, new| self.align_types((copies, old), (schema, new), depth + 1);
        match (&old.form, &new.form) {
            _ if depth > super::MAX_DEPTH || (is_known && depth > 0) => Ok(()),
            (&Form::Boxed(inner), _) => align(inner, ty),
            (_, &Form::Boxed(inner)) => align(copy, inner),
            _ if old.name.is_empty() && new.name.is_empty() => {
                let mut parts = old.form.inline_parts().zip(new.form.inline_parts());
                parts.try_for_each(|(old, new)| align(old, new))?;
                old.form.items().zip(new.form.items()).try_for_each(|(old, new)| align(old, new))
            }
            _ => {
                self.equate(&old.name, &new.name)?;
                for (label, field) in old.labelled_fields() {
                    if let Some(&today) = self.current.get(&self.today(&label)) {
                        self.align_types((copies, field), today, depth + 1)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn equate(&mut self, copy: &str, today: &str) -> Result<(), Error> {
        if copy.is_empty() || today.is_empty() || copy == today || self.exists(copy) {
            return Ok(());
        }
        match self.renamed.entry(copy.into()).or_insert_with(|| today.into()) {
            other if other == today => Ok(()),
            other => Err(Error::incompatible(format!(
                "its migration returns a `{copy}` for a `{today}`, and that type also stands for \
                 `{other}`; give each a copy of its own"
            ))),
        }
    }
}
