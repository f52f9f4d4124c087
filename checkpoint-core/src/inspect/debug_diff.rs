//! Finding where the `Debug` texts of two values differ.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::diff::{Change, Diff, matched};
use super::suspects::Suspect;

/// The order of a map or a set does not count, and nor does a field that is reset.
pub fn between(before: &str, after: &str, suspects: &[Suspect]) -> Diff {
    let mut differ = Differ { diff: Diff::default(), suspects, around: Vec::new() };
    differ.compare("", Some(before), Some(after));
    differ.diff
}

struct Differ<'a> {
    diff: Diff,
    suspects: &'a [Suspect],
    /// The untagged fields that the path leads through.
    around: Vec<&'a Suspect>,
}

impl Differ<'_> {
    fn compare(&mut self, path: &str, before: Option<&str>, after: Option<&str>) {
        if before == after {
            return;
        }
        let parts = before.and_then(Parts::of).zip(after.and_then(Parts::of));
        let Some((a, b)) = parts.filter(|(a, b)| (a.name, a.bracket) == (b.name, b.bracket)) else {
            self.diff.suspects.extend(self.around.iter().rev().map(|&suspect| suspect.clone()));
            let path = path.trim_start_matches('.').into();
            return self.diff.changes.push(Change {
                path,
                before: before.map(String::from),
                after: after.map(String::from),
            });
        };
        for (step, before, after) in matched(a.steps(), b.steps()) {
            let is_here = |suspect: &&Suspect| {
                suspect.owner[1] == a.name && step.strip_prefix('.') == Some(suspect.field)
            };
            let suspect = self.suspects.iter().find(is_here);
            if suspect.is_none_or(|suspect| !suspect.is_reset) {
                let outer = self.around.len();
                self.around.extend(suspect);
                self.compare(&format!("{path}{step}"), before, after);
                self.around.truncate(outer);
            }
        }
    }
}

/// A text such as `Name { a: 1, b: 2 }`, `Name(1, 2)`, `[1, 2]` or `{1: 2}`.
struct Parts<'a> {
    name: &'a str,
    bracket: char,
    items: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let start = text.find(['{', '(', '[', '"', '\''])?;
        let bracket =
            text[start..].chars().next().filter(|bracket| !matches!(bracket, '"' | '\''))?;
        let inside = text[start + 1..].strip_suffix(['}', ')', ']'])?;
        Some(Self { name: text[..start].trim(), bracket, items: split(inside, ',')? })
    }

    /// Each item, after the step of a path that leads to it.
    fn steps(&self) -> impl Iterator<Item = (String, &'a str)> {
        self.items.iter().enumerate().map(|(index, &item)| {
            let key = split(item, ':').and_then(|parts| parts.first().copied()).unwrap_or(item);
            let value = item[key.len()..].strip_prefix(": ").unwrap_or(item);
            match (self.bracket, self.name) {
                ('{', "") => (format!("[{key}]"), value),
                ('{', _) => (format!(".{key}"), value),
                ('[', _) => (format!("[{index}]"), item),
                _ => (format!(".{index}"), item),
            }
        })
    }
}

/// Splits `text` at each `separator` that is in no brackets and no quotes. Gives `None` if those do not pair up.
fn split(text: &str, separator: char) -> Option<Vec<&str>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut quote = None;
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        match (letter, quote) {
            ('\\', Some(_)) => _ = letters.next(),
            (_, Some(open)) => quote = (letter != open).then_some(open),
            ('"' | '\'', None) => quote = Some(letter),
            ('{' | '(' | '[', None) => depth += 1,
            ('}' | ')' | ']', None) => depth = depth.checked_sub(1)?,
            _ if letter == separator && depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    (depth == 0 && quote.is_none()).then_some(parts)
}
