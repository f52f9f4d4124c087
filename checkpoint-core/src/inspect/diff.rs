//! Finding where two dumps differ. Their schemas may differ too: parts are matched by name.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display, Write};
use core::iter::repeat;

use super::suspects::{self, Suspect};
use crate::model::document::Group;
use crate::model::table::{Role, number};
use crate::tables::body::{Body, ObjectIndex, PackedColumn, state};
use crate::tables::cursor::Value;
use crate::tables::document::Document;
use crate::tables::schema::{Form, Type};
use crate::tables::text::list;

/// The differences between two states, which print one to a line.
///
/// ```
/// use checkpoint_core::inspect;
///
/// let diff = inspect::diff(&vec![1, 2], &vec![1, 5, 6])?;
/// assert_eq!(diff.to_string(), "[1]: 2 -> 5\n[2]: (absent) -> 6\n");
/// assert_eq!(diff.changes()[1].after.as_deref(), Some("6"));
/// assert!(inspect::diff(&1, &1)?.is_empty());
/// # Ok::<(), inspect::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub(super) changes: Vec<Change>,
    /// The fields around the first change that are not saved, nearest first.
    pub(super) suspects: Vec<Suspect>,
}

/// One difference. See [`Diff`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Where it is, as in `world[Enemy 17].ai.Attack.timer`. What the library itself keeps about
    /// an object follows an `@`, as in `world[Coin 2]@parent`.
    pub path: String,
    /// The value in the first state. `None` if it was spawned or added since.
    pub before: Option<String>,
    /// The value in the second state. `None` if it was destroyed or removed.
    pub after: Option<String>,
}

impl Diff {
    /// The differences: those in plain fields first, then those in each pool and registry.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Whether the states are the same.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changes.iter().try_for_each(|change| writeln!(f, "{change}"))
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] =
            [&self.before, &self.after].map(|side| side.as_deref().unwrap_or("(absent)"));
        write!(
            f,
            "{}{}{before} -> {after}",
            self.path,
            if self.path.is_empty() { "" } else { ": " }
        )
    }
}

pub fn between<'a>(before: &Body<'a>, after: &Body<'a>) -> Diff {
    let mut differ = Differ::default();
    differ.values(Some(before.root()), Some(after.root()));
    let [before, after] =
        [before, after].map(|body| body.tables.iter().map(|table| (table.path, table)));
    for (_, before, after) in matched(before, after) {
        let indices = [before, after].map(|table| table.map(ObjectIndex::new));
        differ.tables(indices.each_ref().map(|index| Side(index.as_ref())));
    }
    differ.diff
}

/// Pairs items by key: in the order of `before`, and then those that only `after` has.
pub fn matched<K: Ord, V>(
    before: impl Iterator<Item = (K, V)>,
    after: impl Iterator<Item = (K, V)>,
) -> Vec<(K, Option<V>, Option<V>)> {
    let mut after: BTreeMap<_, _> = after.collect();
    let partners = before.map(|(key, value)| (after.remove(&key), key, value));
    let mut pairs: Vec<_> = partners.map(|(other, key, value)| (key, Some(value), other)).collect();
    pairs.extend(after.into_iter().map(|(key, value)| (key, None, Some(value))));
    pairs
}

const MAX_DOCUMENT_DEPTH: usize = 64;

/// The step of a path that leads to a part of a document, and that part.
type Step<'a> = (String, Document<'a>);

/// What two documents must share for their parts to be matched, and the parts.
fn steps_into(document: Document<'_>) -> Option<((Group, String), Vec<Step<'_>>)> {
    let (group, parts) = document.open()?;
    let pairs = parts.as_chunks().0.iter();
    let mut steps: Vec<_> = match group {
        Group::Some => parts.iter().map(|&value| (".Some".into(), value)).collect(),
        Group::List => {
            (0..).zip(&parts).map(|(index, &item)| (format!("[{index}]"), item)).collect()
        }
        Group::HashSet => parts.iter().map(|&item| (format!("[{item}]"), item)).collect(),
        Group::Struct | Group::Variant => {
            pairs.map(|&[name, value]| (format!(".{}", name.name()), value)).collect()
        }
        Group::Map | Group::HashMap => {
            pairs.map(|&[key, value]| (format!("[{key}]"), value)).collect()
        }
    };
    if let Group::HashSet | Group::HashMap = group {
        steps.sort_by(|a, b| a.0.cmp(&b.0));
    }
    let variant = steps.first().filter(|_| group == Group::Variant).map(|(name, _)| name.clone());
    Some(((group, variant.unwrap_or_default()), steps))
}

/// One state's objects in a table, which that state may lack.
#[derive(Clone, Copy)]
struct Side<'i, 'a>(Option<&'i ObjectIndex<'i, 'a>>);

impl<'i, 'a> Side<'i, 'a> {
    fn slots(self) -> usize {
        self.0.map_or(0, |index| index.table.states.len())
    }

    /// The table, if it has an object in `slot`.
    fn with(self, slot: usize) -> Option<&'i ObjectIndex<'i, 'a>> {
        self.0.filter(|index| index.has_object(slot))
    }

    fn generation(self, slot: usize) -> usize {
        self.0.and_then(|index| index.table.generations.get(slot)).map_or(0, |&word| number(word))
    }

    /// What makes the objects in one slot of two states the same object.
    fn identity(self, slot: usize) -> Option<(usize, &'a str)> {
        Some((self.generation(slot), self.with(slot)?.kind_name(slot)))
    }
}

/// The step of a path that leads from an object to its value in `column`.
fn step_to<'a>(column: &PackedColumn<'a>) -> (&'static str, &'a str) {
    match column.role {
        Role::Kind => ("", ""),
        _ if column.is_transform => ("@", "transform"),
        _ => (".", &column.schema.name),
    }
}

#[derive(Default)]
struct Differ<'a> {
    diff: Diff,
    path: String,
    /// The types that the path leads through.
    owners: Vec<&'a Type>,
}

impl<'a> Differ<'a> {
    fn note(&mut self, before: Option<String>, after: Option<String>) {
        if before != after {
            if self.diff.is_empty() {
                self.diff.suspects = self
                    .owners
                    .iter()
                    .rev()
                    .filter_map(|owner| owner.shape)
                    .flat_map(suspects::of)
                    .collect();
            }
            let path = self.path.trim_start_matches('.').into();
            self.diff.changes.push(Change { path, before, after });
        }
    }

    fn at(&mut self, step: impl Display, work: impl FnOnce(&mut Self)) {
        let path = self.path.len();
        let owners = self.owners.len();
        write!(self.path, "{step}").expect("writing to a string succeeds");
        work(self);
        self.path.truncate(path);
        self.owners.truncate(owners);
    }

    fn note_at<V: PartialEq + Display>(&mut self, step: impl Display, [before, after]: [V; 2]) {
        if before != after {
            self.at(step, |this| this.note(Some(before.to_string()), Some(after.to_string())));
        }
    }

    fn values(&mut self, before: Option<Value<'a>>, after: Option<Value<'a>>) {
        self.owners.extend(before.or(after).map(|value| value.ty));
        let text = |value: Option<Value<'_>>| value.map(|value| value.to_string());
        let Some((a, b)) = before.zip(after) else { return self.note(text(before), text(after)) };
        match (&a.ty.form, &b.ty.form) {
            _ if core::ptr::eq(a.ty, b.ty) && (a.record, a.tail) == (b.record, b.tail) => {}
            (Form::Struct(_), Form::Struct(_)) => self.fields(a, b),
            (Form::Enum(_), Form::Enum(_)) if a.title() == b.title() => {
                self.at(format_args!(".{}", a.title()), |this| this.fields(a, b));
            }
            (Form::Array(..) | Form::List(_), Form::Array(..) | Form::List(_)) => {
                let [a, b] = [a, b].map(|value| value.parts().map(Some).chain(repeat(None)));
                let pairs = a.zip(b).take_while(|(a, b)| a.or(*b).is_some());
                for (index, (a, b)) in pairs.enumerate() {
                    self.at(format_args!("[{index}]"), |this| this.values(a, b));
                }
            }
            (&Form::Map { ordered, .. }, Form::Map { .. }) => self.entries(a, b, ordered),
            (Form::Document, Form::Document) => {
                self.documents([a, b].map(|value| Some(Document(value.tail))), 0)
            }
            _ => self.note(text(before), text(after)),
        }
    }

    /// Past `MAX_DOCUMENT_DEPTH`, the rest is one change.
    fn documents(&mut self, [before, after]: [Option<Document<'_>>; 2], depth: usize) {
        if before == after {
            return;
        }
        let changes = self.diff.changes.len();
        let parts =
            |side: Option<_>| side.filter(|_| depth < MAX_DOCUMENT_DEPTH).and_then(steps_into);
        if let Some(((a_sort, a), (b_sort, b))) = parts(before).zip(parts(after))
            && a_sort == b_sort
        {
            for (step, a, b) in matched(a.into_iter(), b.into_iter()) {
                self.at(step, |this| this.documents([a, b], depth + 1));
            }
        }
        // This also shows a change of order alone.
        if self.diff.changes.len() == changes {
            let [before, after] = [before, after].map(|side| side.map(|side| side.to_string()));
            self.note(before, after);
        }
    }

    fn fields(&mut self, before: Value<'a>, after: Value<'a>) {
        for (name, before, after) in matched(before.fields(), after.fields()) {
            self.at(format_args!(".{name}"), |this| this.values(before, after));
        }
    }

    fn entries(&mut self, before: Value<'a>, after: Value<'a>, ordered: bool) {
        let [a, b] = [before, after].map(|map| {
            let entries = map.entries().enumerate();
            entries.map(|(index, (key, value))| (key.to_string(), (index, value)))
        });
        let mut pairs = matched(a, b);
        if !ordered {
            pairs.sort_by(|a, b| a.0.cmp(&b.0));
        }
        for (key, before, after) in &pairs {
            let [before, after] = [before, after].map(|entry| entry.map(|(_, value)| value));
            self.at(format_args!("[{key}]"), |this| this.values(before, after));
        }
        if ordered {
            let common = pairs.iter().filter_map(|(key, a, b)| a.and(*b).map(|b| (b.0, key)));
            self.order("@order", common.collect());
        }
    }

    /// Notes if items, listed in their old order and each with its new position, changed places.
    fn order(&mut self, step: impl Display, mut items: Vec<(usize, impl Display)>) {
        if !items.is_sorted_by_key(|item| item.0) {
            let text = |items: &[(usize, _)]| {
                fmt::from_fn(|f| list(f, "[", items.iter().map(|item| &item.1), "]")).to_string()
            };
            let before = text(&items);
            items.sort_by_key(|item| item.0);
            self.note_at(step, [before, text(&items)]);
        }
    }

    fn tables(&mut self, sides @ [before, after]: [Side<'_, 'a>; 2]) {
        let path = before.0.or(after.0).map_or("", |index| index.table.path);
        for slot in 0..before.slots().max(after.slots()) {
            match (before.with(slot), after.with(slot)) {
                (None, None) => {
                    let generations = sides.map(|side| side.generation(slot));
                    self.note_at(format_args!("{path}[slot {slot}]@generation"), generations);
                }
                (Some(a), Some(b)) if before.identity(slot) == after.identity(slot) => {
                    self.at(a.label(slot), |this| this.objects(slot, [a, b]));
                }
                (gone, new) => {
                    if let Some(gone) = gone {
                        self.lone(gone, slot, |this, text| this.note(text, None));
                    }
                    if let Some(new) = new {
                        self.lone(new, slot, |this, text| this.note(None, text));
                    }
                }
            }
        }
        if let (Some(a), Some(b)) = (before.0, after.0)
            && a.table.hierarchy.is_some()
        {
            self.siblings([a, b]);
        }
    }

    /// Passes `note` the text of an object that only one state has.
    fn lone(
        &mut self,
        index: &ObjectIndex<'_, 'a>,
        slot: usize,
        note: impl FnOnce(&mut Self, Option<String>),
    ) {
        self.at(index.label(slot), |this| {
            this.enter_object(index, slot);
            note(this, Some(index.describe(slot)));
        });
    }

    fn enter_object(&mut self, index: &ObjectIndex<'_, 'a>, slot: usize) {
        let columns = index.cells(slot).iter().rev().map(|cell| index.column(cell));
        self.owners.extend(columns.map(|column| column.schema.root()));
    }

    fn objects(&mut self, slot: usize, sides @ [a, b]: [&ObjectIndex<'_, 'a>; 2]) {
        self.enter_object(a, slot);
        let [before, after] = sides
            .map(|index| index.cells(slot).iter().map(|cell| (step_to(index.column(cell)), cell)));
        let cells = matched(before, after);
        if sides.iter().all(|index| index.table.states[slot] == state::TRACKED) {
            for &((mark, name), before, after) in &cells {
                let before = before.and_then(|cell| a.value(cell));
                let after = after.and_then(|cell| b.value(cell));
                self.at(format_args!("{mark}{name}"), |this| this.values(before, after));
            }
        }
        if a.table.hierarchy.is_some() {
            self.note_at("@parent", sides.map(|index| index.parent_id(slot)));
            self.note_at(
                "@tracked",
                sides.map(|index| index.table.states[slot] != state::UNTRACKED),
            );
        }
        for ((mark, name), before, after) in cells {
            if let (Some(before), Some(after)) = (before, after)
                && a.column(before).slots.is_some()
            {
                self.note_at(format_args!("{mark}{name}@row"), [before.row, after.row]);
            }
        }
    }

    /// Compares the order of the children that each parent has in both states.
    fn siblings(&mut self, [before, after]: [&ObjectIndex<'_, 'a>; 2]) {
        let places: BTreeMap<_, _> = after.table.order().zip(0..).collect();
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (slot, parent) in before.table.order() {
            let is_same = Side(Some(before)).identity(slot) == Side(Some(after)).identity(slot);
            if let Some(&place) = places.get(&(slot, parent)).filter(|_| is_same) {
                families.entry(parent).or_default().push((place, before.table.id(slot)));
            }
        }
        for (parent, children) in families {
            let step = match parent {
                0 => format!("{}@roots", before.table.path),
                _ => format!("{}@children", before.label(parent)),
            };
            self.order(step, children);
        }
    }
}
