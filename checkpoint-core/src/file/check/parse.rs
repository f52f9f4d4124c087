//! Reading a schema file. Spaces, commas and `//` comments mean nothing. A name is a word, or anything
//! in backquotes.
//!
//! ```text
//! file       = ("accept" name | "release of version" number "{" "level" root item* "}")*
//! root       = type ("as" name)?
//! item       = ("pool" | "registry" | "table") name "marked"? "{" (column | unkeyed)* "}"
//!            | "struct" name fields | "enum" name "{" (name fields?)* "}" | "limit" name number
//! column     = "spawned"? ("object" | "component") root
//! unkeyed    = "unkeyed" number name ("starting" name number)*
//! fields     = "{" (name ":" type)* "}"
//! type       = u8, f32, bool and so on | id | text | collection | name
//!            | (type*) | [type] | [type; number] | option<type> | box<type> | map<type type>
//!            | pod<name number> | serde<name>
//! ```
//!
//! A type's name may end in `#2`, to tell it from another, and starts with `~` if saves do not have it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::str::FromStr;

use crate::file::MAX_DEPTH;
use crate::file::schema::record_size;
use crate::model::table::{Role, Word};
use crate::tables::schema::{Field, Form, Schema, Variant};

pub struct SchemaFile<'a> {
    /// The subjects of the problems that the game has chosen to live with.
    pub accepted: BTreeSet<&'a str>,
    pub releases: Vec<Release<'a>>,
}

pub struct Release<'a> {
    pub line: usize,
    tokens: Vec<&'a str>,
    pub version: u32,
    pub root: Schema,
    pub tables: Vec<ReleasedTable<'a>>,
    /// See [`limit`](super::print::limit).
    pub limits: BTreeMap<&'a str, u32>,
}

pub struct ReleasedTable<'a> {
    pub sort: &'a str,
    pub path: &'a str,
    pub is_marked: bool,
    pub columns: Vec<ReleasedColumn>,
    pub unkeyed: Vec<Unkeyed<'a>>,
}

pub struct ReleasedColumn {
    pub role: Role,
    /// Whether a save could hold objects of this type that were spawned in play.
    pub is_spawned: bool,
    pub schema: Schema,
}

/// The objects of one type that a level was built with, and gave no keys.
pub struct Unkeyed<'a> {
    pub name: &'a str,
    /// A run of as many slots.
    pub run: [Word; 3],
    pub fingerprints: Vec<(&'a str, u64)>,
}

impl Release<'_> {
    pub fn is_written_as(&self, text: &str) -> bool {
        tokens(text).iter().map(|token| &token.text).eq(&self.tokens)
    }
}

impl<'a> SchemaFile<'a> {
    /// An error says which line is wrong, and how.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let tokens = tokens(text);
        let mut input = Input { tokens: &tokens, next: 0 };
        let mut file = Self { accepted: BTreeSet::new(), releases: Vec::new() };
        while input.next < tokens.len() {
            if input.skip("accept") {
                file.accepted.insert(input.name()?);
            } else {
                file.releases.push(input.release()?);
            }
        }
        Ok(file)
    }
}

pub fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_.#~".contains(letter)
}

struct Token<'a> {
    text: &'a str,
    line: usize,
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (mut rest, line) in text.lines().zip(1..) {
        loop {
            rest = rest.trim_start_matches(|letter: char| {
                letter.is_whitespace() || ",\u{feff}".contains(letter)
            });
            let len = match rest.chars().next().filter(|_| !rest.starts_with("//")) {
                None => break,
                Some('`') => rest[1..].find('`').map_or(1, |end| end + 2),
                Some(letter) if is_word(letter) => {
                    rest.find(|letter| !is_word(letter)).unwrap_or(rest.len())
                }
                Some(mark) => mark.len_utf8(),
            };
            tokens.push(Token { text: &rest[..len], line });
            rest = &rest[len..];
        }
    }
    tokens
}

#[derive(Clone, Copy)]
struct Input<'t, 'a> {
    tokens: &'t [Token<'a>],
    next: usize,
}

impl<'t, 'a> Input<'t, 'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.text)
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.get(self.next) {
            Some(Token { text, line }) => format!("line {line} has {text:?} where it needs {what}"),
            None => format!("it ends where it needs {what}"),
        }
    }

    fn skip(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.skip(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Result<&'a str, String> {
        let text = self.peek();
        let quoted = text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let name = quoted
            .or(text.starts_with(is_word).then_some(text))
            .ok_or_else(|| self.expected("a name"))?;
        self.next += 1;
        Ok(name)
    }

    fn number<N: FromStr>(&mut self) -> Result<N, String> {
        let number = self.peek().parse().map_err(|_| self.expected("a number"))?;
        self.next += 1;
        Ok(number)
    }

    fn release(&mut self) -> Result<Release<'a>, String> {
        let start = self.next;
        ["release", "of", "version"].into_iter().try_for_each(|word| self.expect(word))?;
        let version = self.number()?;
        let definitions = self.find_definitions()?;
        self.expect("{")?;
        self.expect("level")?;
        let root = self.root(&definitions)?;
        let mut tables = Vec::new();
        let mut limits = BTreeMap::new();
        while !self.skip("}") {
            if self.skip("limit") {
                limits.insert(self.name()?, self.number()?);
            } else if self.skip("struct") || self.skip("enum") {
                self.name()?;
                self.skip_braces()?;
            } else {
                tables.push(self.table(&definitions)?);
            }
        }
        let tokens = self.tokens[start..self.next].iter().map(|token| token.text).collect();
        Ok(Release { line: self.tokens[start].line, tokens, version, root, tables, limits })
    }

    fn skip_braces(&mut self) -> Result<(), String> {
        self.expect("{")?;
        let mut depth = 1usize;
        while depth > 0 {
            match self.peek() {
                "" => return Err(self.expected("`}`")),
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
            self.next += 1;
        }
        Ok(())
    }

    /// Where each type in the release that is next is defined.
    fn find_definitions(mut self) -> Result<Definitions<'t, 'a>, String> {
        let mut definitions = BTreeMap::new();
        self.expect("{")?;
        while !["}", ""].contains(&self.peek()) {
            let start = self;
            if self.skip("struct") || self.skip("enum") {
                definitions.insert(self.name()?, start);
            } else if self.peek() == "{" {
                self.skip_braces()?;
            } else {
                self.next += 1;
            }
        }
        Ok(definitions)
    }

    fn table(&mut self, definitions: &Definitions<'t, 'a>) -> Result<ReleasedTable<'a>, String> {
        let sort = ["pool", "registry", "table"].into_iter().find(|sort| self.skip(sort));
        let sort = sort.ok_or_else(|| self.expected("a collection, a type or `}`"))?;
        let path = self.name()?;
        let is_marked = self.skip("marked");
        let mut table =
            ReleasedTable { sort, path, is_marked, columns: Vec::new(), unkeyed: Vec::new() };
        self.expect("{")?;
        while !self.skip("}") {
            if self.skip("unkeyed") {
                let run = [0, self.number()?, 1].map(u32::to_le_bytes);
                let mut unkeyed = Unkeyed { name: self.name()?, run, fingerprints: Vec::new() };
                while self.skip("starting") {
                    unkeyed.fingerprints.push((self.name()?, self.number()?));
                }
                table.unkeyed.push(unkeyed);
                continue;
            }
            let is_spawned = self.skip("spawned");
            let role = if self.skip("component") {
                Role::Component
            } else {
                self.expect("object").map(|()| Role::Kind)?
            };
            table.columns.push(ReleasedColumn {
                role,
                is_spawned,
                schema: self.root(definitions)?,
            });
        }
        table.columns.sort_by_key(|column| column.role);
        Ok(table)
    }

    fn root(&mut self, definitions: &Definitions<'t, 'a>) -> Result<Schema, String> {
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

type Definitions<'t, 'a> = BTreeMap<&'a str, Input<'t, 'a>>;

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
            "pod" | "serde" => {
                input.expect("<")?;
                name = input.name()?;
                size = if word == "pod" { input.number()? } else { 0 };
                input.expect(">")?;
                if word == "pod" { Form::Pod } else { Form::Opaque }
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
