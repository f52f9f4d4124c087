//! Finding where two dumps differ. Their schemas may differ too: parts are matched by name.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display, Write};
use core::iter::repeat;

use super::body::{Body, Group, Object, state, word};
use super::schema::{Form, Type};
use super::text::{list, transform_schema};
use super::value::Value;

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
    changes: Vec<Change>,
    /// The untagged fields around the first change, nearest first.
    pub(super) suspects: Vec<String>,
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
            [&self.before, &self.after].map(|it| it.as_deref().unwrap_or("(absent)"));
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
    let [before, after] = [before, after].map(|body| body.groups.iter().map(|it| (it.path, it)));
    for (_, before, after) in matched(before, after) {
        differ.groups([before, after].map(Side::new));
    }
    differ.diff
}

/// Pairs items by key: in the order of `before`, and then those that only `after` has.
fn matched<K: Ord, V>(
    before: impl Iterator<Item = (K, V)>,
    after: impl Iterator<Item = (K, V)>,
) -> Vec<(K, Option<V>, Option<V>)> {
    let mut after: BTreeMap<_, _> = after.collect();
    let partners = before.map(|(key, value)| (after.remove(&key), key, value));
    let mut pairs: Vec<_> = partners.map(|(other, key, value)| (key, Some(value), other)).collect();
    pairs.extend(after.into_iter().map(|(key, value)| (key, None, Some(value))));
    pairs
}

/// One state's objects in a group, which that state may lack.
struct Side<'g, 'a> {
    group: Option<&'g Group<'a>>,
    objects: Vec<Option<Object<'a>>>,
}

impl<'g, 'a> Side<'g, 'a> {
    fn new(group: Option<&'g Group<'a>>) -> Self {
        Self { group, objects: group.map(Group::objects).unwrap_or_default() }
    }

    fn at(&self, slot: usize) -> Option<(&'g Group<'a>, Object<'a>)> {
        self.group.zip(*self.objects.get(slot)?)
    }

    fn generation(&self, slot: usize) -> usize {
        self.group.and_then(|group| group.generations.get(slot)).map_or(0, |&it| word(it))
    }

    /// What makes the objects in one slot of two states the same object.
    fn identity(&self, slot: usize) -> Option<(usize, &'a str)> {
        let (group, object) = self.at(slot)?;
        Some((self.generation(slot), &group.columns[object.column].schema.name))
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
                self.diff.suspects =
                    self.owners.iter().rev().flat_map(|it| it.untagged()).collect();
            }
            let path = self.path.trim_start_matches('.').into();
            self.diff.changes.push(Change { path, before, after });
        }
    }

    fn at(&mut self, step: impl Display, work: impl FnOnce(&mut Self)) {
        let (path, owners) = (self.path.len(), self.owners.len());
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
            _ => self.note(text(before), text(after)),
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

    fn groups(&mut self, sides: [Side<'_, 'a>; 2]) {
        let [before, after] = &sides;
        let path = before.group.or(after.group).map_or("", |group| group.path);
        for slot in 0..before.objects.len().max(after.objects.len()) {
            match (before.at(slot), after.at(slot)) {
                (None, None) => {
                    let generations = sides.each_ref().map(|side| side.generation(slot));
                    self.note_at(format_args!("{path}[slot {slot}]@generation"), generations);
                }
                (Some(a), Some(b)) if before.identity(slot) == after.identity(slot) => {
                    self.at(a.0.label(slot, &a.1), |this| this.objects(slot, [a, b]));
                }
                (a, b) => {
                    a.inspect(|a| self.lone(slot, a, |this, text| this.note(text, None)));
                    b.inspect(|b| self.lone(slot, b, |this, text| this.note(None, text)));
                }
            }
        }
        if let Some(groups) = before.group.zip(after.group).filter(|(a, _)| a.tree.is_some()) {
            self.siblings(groups.into(), &sides);
        }
    }

    /// Passes `note` the text of an object that only one state has.
    fn lone(
        &mut self,
        slot: usize,
        (group, object): &(&Group<'a>, Object<'a>),
        note: impl FnOnce(&mut Self, Option<String>),
    ) {
        self.at(group.label(slot, object), |this| {
            this.owners.push(group.columns[object.column].schema.root());
            note(this, Some(group.describe(slot, object)));
        });
    }

    fn objects(&mut self, slot: usize, sides: [(&Group<'a>, Object<'a>); 2]) {
        let [(group, a), (_, b)] = sides;
        self.owners.push(group.columns[a.column].schema.root());
        if let [before @ Some(_), after @ Some(_)] =
            sides.map(|(it, object)| it.value(slot, &object))
        {
            self.values(before, after);
        }
        if group.tree.is_none() {
            return;
        }
        if a.transform != b.transform && a.transform.len() == b.transform.len() {
            let [a, b] = [a, b].map(|it| Value::root(transform_schema(), it.transform));
            self.at("@transform", |this| this.fields(a, b));
        }
        self.note_at("@parent", sides.map(|(group, object)| group.parent(&object)));
        self.note_at("@tracked", sides.map(|(group, _)| group.states[slot] != state::UNTRACKED));
        self.note_at("@row", [a.row, b.row]);
    }

    /// Compares the order of the children that each parent has in both states.
    fn siblings(&mut self, groups: [&Group<'a>; 2], [before, after]: &[Side<'_, 'a>; 2]) {
        let places: BTreeMap<_, _> = groups[1].order().zip(0..).collect();
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (slot, parent) in groups[0].order() {
            let same = before.identity(slot) == after.identity(slot);
            if let Some(&place) = places.get(&(slot, parent)).filter(|_| same) {
                families.entry(parent).or_default().push((place, groups[0].id(slot)));
            }
        }
        for (parent, children) in families {
            let step = match before.at(parent) {
                Some((group, object)) => format!("{}@children", group.label(parent, &object)),
                None => format!("{}@roots", groups[0].path),
            };
            self.order(step, children);
        }
    }
}
