//! Reading the types in a schema file. [`parse`](super::parse) has the grammar.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec;
use alloc::vec::Vec;

use super::parse::Input;
use crate::file::MAX_DEPTH;
use crate::file::schema::record_size;
use crate::tables::schema::{Field, Form, Schema, Variant};

impl<'t, 'a> Input<'t, 'a> {
    pub fn root(&mut self, definitions: &Definitions<'t, 'a>) -> Result<Schema, String> {
        let first_word = self.peek().trim_matches('`');
        let mut builder = Builder {
            definitions,
            schema: Schema::default(),
            known: BTreeMap::new(),
            waiting: Vec::new(),
        };
        builder.schema.root = builder.ty(self, 0)?;
        while let Some((index, mut input)) = builder.waiting.pop() {
            let item = builder.ty(&mut input, 0)?;
            builder.schema.types[index].form = match builder.schema[index].form {
                Form::Map { .. } => {
                    Form::Map { key: item, value: builder.ty(&mut input, 0)?, ordered: true }
                }
                Form::List(_) => Form::List(item),
                _ => Form::Boxed(item),
            };
            input.expect(if matches!(builder.schema[index].form, Form::List(_)) {
                "]"
            } else {
                ">"
            })?;
        }
        let name = if self.skip("as") { self.name()? } else { first_word };
        Ok(Schema { name: name.into(), ..builder.schema })
    }

    /// Moves past the bracket that closes the one just passed, and returns whether `;` is directly in them.
    fn skip_brackets(&mut self) -> Result<bool, String> {
        let mut depth = 1usize;
        let mut has_length = false;
        while depth > 0 {
            match self.peek() {
                "" | "{" | "}" => return Err(self.expected("a closing bracket")),
                "[" | "<" => depth += 1,
                "]" | ">" => depth -= 1,
                text => has_length |= text == ";" && depth == 1,
            }
            self.next += 1;
        }
        Ok(has_length)
    }
}

/// Where each type of a release is defined.
pub type Definitions<'t, 'a> = BTreeMap<&'a str, Input<'t, 'a>>;

struct Builder<'d, 't, 'a> {
    definitions: &'d Definitions<'t, 'a>,
    schema: Schema,
    known: BTreeMap<&'a str, usize>,
    /// Containers, and where their items are written. They wait, as an item may be the type that they are in.
    waiting: Vec<(usize, Input<'t, 'a>)>,
}

impl<'t, 'a> Builder<'_, 't, 'a> {
    fn ty(&mut self, input: &mut Input<'t, 'a>, depth: usize) -> Result<usize, String> {
        let start = *input;
        if depth > MAX_DEPTH {
            return Err(start.expected("a type that does not contain itself"));
        }
        let word = input.peek();
        input.next += 1;
        let mut name = "";
        let mut size = 0;
        let form = match word {
            "bool" => Form::Bool,
            "char" => Form::Char,
            "id" => Form::Id,
            "text" => Form::Text,
            "collection" => Form::Collection,
            "u8" | "u16" | "u32" | "u64" | "u128" | "i8" | "i16" | "i32" | "i64" | "i128"
            | "f32" | "f64" => {
                size = word[1..].parse::<usize>().expect("these are numbers") / 8;
                match &word[..1] {
                    "u" => Form::Unsigned,
                    "i" => Form::Signed,
                    _ => Form::Float,
                }
            }
            "pod" | "serde" | "bytes" => {
                input.expect("<")?;
                name = input.name()?;
                size = if word == "pod" { input.number()? } else { 0 };
                input.expect(">")?;
                match word {
                    "pod" => Form::Pod,
                    "serde" => Form::Document,
                    _ => Form::Opaque,
                }
            }
            "(" => {
                let mut fields = Vec::new();
                while !input.skip(")") {
                    fields.push(Field {
                        name: fields.len().to_string(),
                        ty: self.ty(input, depth + 1)?,
                        at: 0,
                    });
                }
                Form::Struct(Variant { name: String::new(), fields })
            }
            "option" => {
                input.expect("<")?;
                let fields =
                    vec![Field { name: "0".into(), ty: self.ty(input, depth + 1)?, at: 0 }];
                input.expect(">")?;
                Form::Enum(vec![
                    Variant { name: "None".into(), fields: Vec::new() },
                    Variant { name: "Some".into(), fields },
                ])
            }
            "[" if { *input }.skip_brackets()? => {
                let element = self.ty(input, depth + 1)?;
                input.expect(";")?;
                let len = input.number()?;
                input.expect("]")?;
                Form::Array(element, len)
            }
            "[" | "box" | "map" => {
                if word != "[" {
                    input.expect("<")?;
                }
                self.waiting.push((self.schema.types.len(), *input));
                input.skip_brackets()?;
                match word {
                    "[" => Form::List(0),
                    "box" => Form::Boxed(0),
                    _ => Form::Map { key: 0, value: 0, ordered: true },
                }
            }
            _ => return self.defined(start, depth),
        };
        self.push(name, size, form, start)
    }

    /// The type whose name is next in `reference`.
    fn defined(&mut self, reference: Input<'t, 'a>, depth: usize) -> Result<usize, String> {
        let name = { reference }.name()?;
        if let Some(&index) = self.known.get(name) {
            return Ok(index);
        }
        let mut input = *self
            .definitions
            .get(name)
            .ok_or_else(|| reference.expected("a type that the release defines"))?;
        let is_struct = input.peek() == "struct";
        input.next += 2;
        let form = if is_struct {
            Form::Struct(self.variant("", &mut input, depth)?)
        } else {
            let mut variants = Vec::new();
            input.expect("{")?;
            while !input.skip("}") {
                variants.push(self.variant(input.name()?, &mut input, depth)?);
            }
            Form::Enum(variants)
        };
        let saved_name = name.split(['#', '~']).next().unwrap_or_default();
        let index = self.push(saved_name, 0, form, reference)?;
        self.known.insert(name, index);
        Ok(index)
    }

    fn variant(
        &mut self,
        name: &str,
        input: &mut Input<'t, 'a>,
        depth: usize,
    ) -> Result<Variant, String> {
        let mut fields = Vec::new();
        if input.skip("{") {
            while !input.skip("}") {
                let name = input.name()?.into();
                input.expect(":")?;
                fields.push(Field { name, ty: self.ty(input, depth + 1)?, at: 0 });
            }
        }
        Ok(Variant { name: name.into(), fields })
    }

    fn push(
        &mut self,
        name: &str,
        size: usize,
        form: Form,
        start: Input<'_, '_>,
    ) -> Result<usize, String> {
        let size = record_size(&self.schema, &form, size)
            .ok_or_else(|| start.expected("a type that fits in a save"))?;
        Ok(self.schema.push(name.into(), size, form, None))
    }
}
