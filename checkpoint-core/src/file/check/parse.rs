//! Reading a schema file. Spaces, commas and `//` comments mean nothing. A name is a word, or anything
//! in backquotes.
//!
//! ```text
//! file       = ("accept" name | "release of version" number "{" "level" root item* "}")*
//! root       = type ("as" name)?
//! item       = ("pool" | "registry" | "table") name "marked"? "{" (column | unkeyed | keys)* "}"
//!            | "struct" name fields | "enum" name "{" (name fields?)* "}" | "limit" name number
//!            | "upgraded" name | "level_id" name name | "shared" root
//! column     = "spawned"? ("object" | "component") root
//! unkeyed    = "unkeyed" number name ("starting" name number)*
//! keys       = "keys" name number*
//! fields     = "{" (name ":" type)* "}"
//! type       = u8, f32, bool and so on | id | text | collection | name
//!            | (type*) | [type] | [type; number] | option<type> | box<type> | map<type type>
//!            | pod<name number> | serde<name> | bytes<name>
//! ```
//!
//! A type's name may end in `#2`, to tell it from another, and starts with `~` if saves do not have it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::str::FromStr;

use super::types::Definitions;
use crate::model::table::{Role, Word};
use crate::tables::schema::Schema;

pub struct SchemaFile<'a> {
    pub releases: Vec<Release<'a>>,
}

pub struct Release<'a> {
    pub line: usize,
    tokens: Vec<&'a str>,
    pub version: u32,
    pub root: Schema,
    pub tables: Vec<ReleasedTable<'a>>,
    /// The types of shared pointers' targets.
    pub shared: Vec<Schema>,
    /// See [`limit`](super::print::limit).
    pub limits: BTreeMap<&'a str, u32>,
    /// The targets of the migrations to its own version.
    pub upgraded: Vec<&'a str>,
    /// Each `level_id` field, and its value as text.
    pub level_ids: BTreeMap<&'a str, &'a str>,
    /// The subjects of the problems that the game has chosen to live with: the `accept` lines after it.
    pub accepted: BTreeSet<&'a str>,
}

pub struct ReleasedTable<'a> {
    pub sort: &'a str,
    pub path: &'a str,
    pub is_marked: bool,
    pub columns: Vec<ReleasedColumn>,
    pub unkeyed: Vec<Unkeyed<'a>>,
    /// For each type, the hashes of a few of its objects' keys.
    pub keys: Vec<(&'a str, Vec<u64>)>,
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
        let mut file = Self { releases: Vec::new() };
        while input.next < tokens.len() {
            if input.skip("accept") {
                let subject = input.name()?;
                file.releases.iter_mut().for_each(|release| _ = release.accepted.insert(subject));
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
pub struct Input<'t, 'a> {
    tokens: &'t [Token<'a>],
    pub next: usize,
}

impl<'t, 'a> Input<'t, 'a> {
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.text)
    }

    pub fn expected(&self, what: &str) -> String {
        match self.tokens.get(self.next) {
            Some(Token { text, line }) => format!("line {line} has {text:?} where it needs {what}"),
            None => format!("it ends where it needs {what}"),
        }
    }

    pub fn skip(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Result<(), String> {
        if self.skip(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self) -> Result<&'a str, String> {
        let text = self.peek();
        let quoted = text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let name = quoted
            .or(text.starts_with(is_word).then_some(text))
            .ok_or_else(|| self.expected("a name"))?;
        self.next += 1;
        Ok(name)
    }

    pub fn number<N: FromStr>(&mut self) -> Result<N, String> {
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
        let mut shared = Vec::new();
        let mut limits = BTreeMap::new();
        let mut upgraded = Vec::new();
        let mut level_ids = BTreeMap::new();
        while !self.skip("}") {
            if self.skip("limit") {
                limits.insert(self.name()?, self.number()?);
            } else if self.skip("shared") {
                shared.push(self.root(&definitions)?);
            } else if self.skip("upgraded") {
                upgraded.push(self.name()?);
            } else if self.skip("level_id") {
                level_ids.insert(self.name()?, self.name()?);
            } else if self.skip("struct") || self.skip("enum") {
                self.name()?;
                self.skip_braces()?;
            } else {
                tables.push(self.table(&definitions)?);
            }
        }
        let tokens = self.tokens[start..self.next].iter().map(|token| token.text).collect();
        Ok(Release {
            line: self.tokens[start].line,
            tokens,
            version,
            root,
            tables,
            shared,
            limits,
            upgraded,
            level_ids,
            accepted: BTreeSet::new(),
        })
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
        let mut table = ReleasedTable {
            sort,
            path,
            is_marked,
            columns: Vec::new(),
            unkeyed: Vec::new(),
            keys: Vec::new(),
        };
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
            if self.skip("keys") {
                let name = self.name()?;
                table.keys.push((name, core::iter::from_fn(|| self.number().ok()).collect()));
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
}
