//! Finding the fields in a file's document that today's type passes over.
//!
//! Serde does not say, and behind `flatten` or a tagged enum it could not. So the value is written again. A name
//! that is now rarer was dropped or has an alias, and it was dropped if the value is the same without it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use ::serde::Serialize;
use ::serde::de::DeserializeOwned;

use super::{Fault, printable, read, write};
use crate::model::document::{self, Group, Token};

/// Each trial reads the whole document. Any more suspects than this count as dropped.
const MAX_TRIALS: usize = 256;

/// The names of the fields in `saved` that a `T` has no use for.
pub fn find<T: Serialize + DeserializeOwned>(saved: &[u8]) -> Result<Vec<String>, Fault> {
    let rewrite = |bytes: &[u8]| {
        let mut again = Vec::new();
        write::document(&read::untrusted::<T>(bytes)?, &mut again)?;
        Ok::<_, Fault>(document::sorted(&again).into_owned())
    };
    let loaded = rewrite(saved)?;
    if *loaded == *document::sorted(saved) {
        return Ok(Vec::new());
    }
    let mut surplus = BTreeMap::<_, isize>::new();
    for (bytes, weight) in [(saved, 1), (&loaded, -1)] {
        for_each_struct(bytes, |fields| {
            fields.iter().for_each(|(name, _)| *surplus.entry(*name).or_default() += weight)
        });
    }

    // Structs with the same names are taken to be of one type, for which the first stands.
    let mut types = BTreeSet::new();
    let mut suspects = Vec::new();
    for_each_struct(saved, |fields| {
        if types.insert(fields.iter().map(|(name, _)| *name).collect::<BTreeSet<_>>()) {
            suspects.extend(fields.iter().filter(|(name, _)| surplus[name] > 0).cloned());
        }
    });
    suspects.sort_by_key(|(_, entry)| entry.start);

    let mut dropped = Vec::new();
    let mut dropped_until = 0;
    for (trial, (name, entry)) in suspects.into_iter().enumerate() {
        let without = || [&saved[..entry.start], &saved[entry.end..]].concat();
        let is_unused =
            || trial >= MAX_TRIALS || rewrite(&without()).is_ok_and(|value| value == loaded);
        if entry.start >= dropped_until && is_unused() {
            dropped.push(printable(name));
            dropped_until = entry.end;
        }
    }
    Ok(dropped)
}

/// A name, and where it and its value are.
type Field<'a> = (&'a str, Range<usize>);

/// Passes on the fields of each struct, and of each map that may be a flattened one.
fn for_each_struct<'a>(bytes: &'a [u8], mut visit: impl FnMut(&[Field<'a>])) {
    // Each open group, and where the documents in it start.
    let mut groups = Vec::<(Group, Vec<usize>)>::new();
    let mut input = bytes;
    loop {
        if let Some((Group::Struct | Group::HashMap, starts)) = groups.last_mut() {
            starts.push(bytes.len() - input.len());
        }
        match Token::read(&mut input) {
            None => return,
            Some(Token::Open(group)) => groups.push((group, Vec::new())),
            Some(Token::Close) => {
                let starts = groups.pop().map(|(_, starts)| starts).unwrap_or_default();
                let field = |&[start, _, end]: &[usize; 3]| match Token::read(&mut &bytes[start..])
                {
                    Some(Token::Text(name)) => Some((name, start..end)),
                    _ => None,
                };
                visit(&starts.array_windows().step_by(2).filter_map(field).collect::<Vec<_>>());
            }
            Some(_) => {}
        }
    }
}
