//! Looking into a [serde value](crate::model::document), and printing it.

use alloc::vec::Vec;
use core::fmt::{self, Display, Formatter};

use super::text::Hex;
use crate::model::document::{self, Group, Token};

/// The bytes of exactly one document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Document<'a>(pub &'a [u8]);

impl<'a> Document<'a> {
    /// The sort of group that it is, and the documents in that.
    pub fn open(mut self) -> Option<(Group, Vec<Self>)> {
        let Token::Open(group) = Token::read(&mut self.0)? else { return None };
        Some((group, core::iter::from_fn(|| document::take(&mut self.0).map(Self)).collect()))
    }

    /// Its text, as the name of a field or a variant.
    pub fn name(mut self) -> impl Display + use<'a> {
        let name = if let Some(Token::Text(name)) = Token::read(&mut self.0) { name } else { "" };
        name.escape_debug()
    }
}

/// Much as `Debug` would show the value, but for the names of its types.
impl Display for Document<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sorted = document::sorted(self.0);
        let mut input = &sorted[..];
        // Each open group, and how many documents it has had.
        let mut groups = Vec::<(Group, usize)>::new();
        while let Some(token) = Token::read(&mut input) {
            let place = groups.last().copied();
            if let Some((group, count)) = groups.last_mut().filter(|_| token != Token::Close) {
                f.write_str(separator(*group, *count))?;
                *count += 1;
            }
            let is_name = matches!(place, Some((Group::Variant, 0)))
                || matches!(place, Some((Group::Struct, count)) if count % 2 == 0);
            match token {
                Token::Unit => f.write_str("()"),
                Token::None => f.write_str("None"),
                Token::Bool(value) => write!(f, "{value}"),
                Token::Unsigned(value) => write!(f, "{value}"),
                Token::Signed(value) => write!(f, "{value}"),
                Token::F32(value) if value.is_nan() => write!(f, "NaN({:#x})", value.to_bits()),
                Token::F64(value) if value.is_nan() => write!(f, "NaN({:#x})", value.to_bits()),
                Token::F32(value) => write!(f, "{value:?}"),
                Token::F64(value) => write!(f, "{value:?}"),
                Token::Char(value) => write!(f, "{value:?}"),
                Token::Text(name) if is_name => write!(f, "{}", name.escape_debug()),
                Token::Text(text) => write!(f, "{text:?}"),
                Token::Bytes(bytes) => write!(f, "{}", Hex(bytes)),
                Token::Open(group) => {
                    groups.push((group, 0));
                    f.write_str(brackets(group)[0])
                }
                Token::Close => match groups.pop() {
                    Some((Group::Variant, ..=1)) | None => Ok(()),
                    Some((group, _)) => f.write_str(brackets(group)[1]),
                },
            }?;
        }
        Ok(())
    }
}

fn brackets(group: Group) -> [&'static str; 2] {
    match group {
        Group::Some => ["Some(", ")"],
        Group::Variant => ["", ")"],
        Group::Struct => ["{ ", " }"],
        Group::List => ["[", "]"],
        Group::Map | Group::HashSet | Group::HashMap => ["{", "}"],
    }
}

/// What comes before the document at `index`.
fn separator(group: Group, index: usize) -> &'static str {
    match group {
        _ if index == 0 => "",
        Group::Variant if index == 1 => "(",
        Group::Struct | Group::Map | Group::HashMap if index % 2 == 1 => ": ",
        _ => ", ",
    }
}
