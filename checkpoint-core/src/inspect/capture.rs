//! Writing a state in the layout of [`body`](super::body).

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::Error;
use super::body::{TRANSFORM, Word, run_len, state, word};
use super::schema::{Form, PerShape, Schema};
use super::wire::Put;
use crate::arena::Writer;
use crate::codec::Codec;
use crate::engine::Request;
use crate::handles::Handles;
use crate::registry::links::{Node, TOP};
use crate::schema::Shape;
use crate::view::{AnyImage, Tree, View};
use crate::{Checkpoint, RestoreError, Snapshot};

/// Room for the small things that follow a large one, so that they do not make it move.
const SLACK: usize = 8192;

/// Appends the body of `snapshot`, or else of `state` itself, and returns its schemas.
/// `spare` is how much the caller is going to append, and `seen` gets each collection.
pub fn capture<T: Checkpoint>(
    state: &T,
    snapshot: Option<&Snapshot<T>>,
    out: &mut Vec<u8>,
    spare: usize,
    seen: &mut dyn FnMut(View<'_>),
) -> Result<Vec<Arc<Schema>>, Error> {
    let spare = spare + SLACK;
    let mut schemas = vec![Arc::clone(Schema::of(T::Codec::shape())?)];
    let mut present = Handles::default();
    let handles = match snapshot {
        Some(snapshot) if snapshot.is_empty() => return Err(RestoreError::Empty.into()),
        Some(snapshot) => {
            out.reserve(snapshot.arena.bytes().len() + spare);
            out.put_block(snapshot.arena.bytes());
            &snapshot.handles
        }
        None => {
            out.block(|out| Writer::append_to::<T, T::Codec>(out, state, spare));
            present.request(state, &Request::Save);
            &present
        }
    };
    let (mut paths, mut result) = (paths(T::Codec::shape()).iter(), Ok(()));
    handles.visit(state, None, |collection, mark| {
        out.put_block(paths.next().expect("the schema has every collection")[0].as_bytes());
        collection.view(mark, &mut |view| {
            seen(view);
            result = result.clone().and_then(|()| group(view, out, spare, &mut schemas));
        });
    })?;
    result.map(|()| schemas)
}

/// For each collection in a value, in field order: its path, and then its former paths.
pub fn paths(shape: &'static Shape) -> &'static [Vec<String>] {
    fn find(schema: &Schema, ty: usize, depth: usize) -> Vec<Vec<String>> {
        let under = |steps: &[String], found: &[String]| -> Vec<String> {
            let joined = |step| found.iter().map(move |rest| format!("{step}{rest}"));
            steps.iter().flat_map(joined).collect()
        };
        match &schema[ty].form {
            Form::Collection => vec![vec![String::new()]],
            &Form::Boxed(inner) if depth < schema.types.len() => find(schema, inner, depth + 1),
            &Form::Array(element, len) => {
                let found = find(schema, element, depth);
                let indices = (0..len).take_while(|_| !found.is_empty());
                let at = |index| found.iter().map(move |it| under(&[format!("[{index}]")], it));
                indices.flat_map(at).collect()
            }
            Form::Struct(body) => {
                let declared = schema[ty].declared_variants().iter().flat_map(|it| it.fields);
                let fields = body.fields.iter().zip(declared).flat_map(|(field, declared)| {
                    let names = [declared.name].into_iter().chain(declared.aliases.iter().copied());
                    let steps: Vec<_> = names.map(|name| format!(".{name}")).collect();
                    find(schema, field.ty, depth).into_iter().map(move |it| under(&steps, &it))
                });
                fields.collect()
            }
            _ => Vec::new(),
        }
    }
    static PATHS: PerShape<Vec<Vec<String>>> = PerShape::new();
    PATHS.get(shape, || {
        let (schema, _) = Schema::or_empty(shape);
        let mut paths = find(schema, schema.root, 0);
        paths.iter_mut().flatten().for_each(|path| *path = path.trim_start_matches('.').into());
        paths
    })
}

impl View<'_> {
    /// The schema of a column. A registry's needs bytes only if an object in it is tracked.
    pub(crate) fn schema(&self, kind: usize) -> Result<&'static Arc<Schema>, Error> {
        let column = self.columns.column(kind).expect("every kind has a column");
        let needs = |node: Node| node.tracked() && node.kind as usize == kind;
        match Schema::or_empty(column.shape()) {
            (_, Some(refusal)) if self.tree.is_none_or(|tree| tree.links.iter().any(needs)) => {
                Err(refusal.clone())
            }
            (schema, _) => Ok(schema),
        }
    }
}

fn group(
    view: View<'_>,
    out: &mut Vec<u8>,
    spare: usize,
    schemas: &mut Vec<Arc<Schema>>,
) -> Result<(), Error> {
    let stamps = view.stamps.used();
    let tree = view.tree.map(|tree| Tree { links: tree.links.slice(0..stamps.len()), ..tree });
    let kinds = tree.map(|tree| rows_by_kind(tree, view.columns().count()));
    let columns = view.columns().enumerate().map(|(kind, column)| {
        column.shape().size * kinds.as_ref().map_or(stamps.len(), |kinds| kinds[kind].len())
    });
    let per_slot = 1 + size_of::<Word>() + tree.map_or(0, |_| 3 * size_of::<Word>() + TRANSFORM);
    out.reserve(columns.sum::<usize>() + stamps.len() * per_slot + spare);

    out.block(|out| out.extend(stamps.iter().flat_map(|stamp| stamp.generation.to_le_bytes())));
    let Some((tree, kinds)) = tree.zip(kinds) else {
        let states: Vec<u8> = stamps.iter().map(|stamp| u8::from(stamp.epoch != 0)).collect();
        out.put_block(&states);
        out.put_block(&[]);
        return out.block(|out| column(view, 0, &[], &states, out).map(|it| schemas.push(it)));
    };
    let states: Vec<u8> = tree.links.iter().map(state_of).collect();
    out.put_block(&states);
    out.block(|out| {
        out.block(|out| links(tree, out));
        out.block(|out| records(tree.transforms.bytes, TRANSFORM, &states, out));
    });
    // By last object, since the order in which this run met the types means nothing.
    let mut order: Vec<_> = (0..kinds.len()).filter(|&it| !kinds[it].is_empty()).collect();
    order.sort_by_key(|&kind| kinds[kind].last().copied().map(u32::from_le_bytes));
    out.block(|out| {
        order.into_iter().try_for_each(|kind| {
            let states: Vec<_> = kinds[kind].iter().map(|&slot| states[word(slot)]).collect();
            column(view, kind, &kinds[kind], &states, out).map(|it| schemas.push(it))
        })
    })
}

/// For each kind, the slot of the object in each row, or 0.
fn rows_by_kind(tree: Tree<'_>, kinds: usize) -> Vec<Vec<Word>> {
    let mut kinds = vec![Vec::new(); kinds];
    for (node, slot) in tree.links.iter().zip(0u32..).filter(|(node, _)| node.occupied()) {
        let (rows, slot) = (&mut kinds[node.kind as usize], slot.to_le_bytes());
        if let Some(row) = rows.get_mut(node.row as usize) {
            *row = slot;
        } else {
            rows.resize(node.row as usize, [0; 4]);
            rows.push(slot);
        }
    }
    kinds
}

fn state_of(node: Node) -> u8 {
    match node {
        _ if !node.occupied() => state::VACANT,
        Node { untracked: true, .. } => state::UNTRACKED,
        Node { exempt: true, .. } => state::EXEMPT,
        _ => state::TRACKED,
    }
}

fn links(tree: Tree<'_>, out: &mut Vec<u8>) {
    let (mut slot, mut resume) = (tree.links.get(TOP as usize).first, Vec::new());
    while slot != TOP {
        let Node { parent, first, next, .. } = tree.links.get(slot as usize);
        out.put([slot, parent].map(u32::to_le_bytes).as_flattened());
        slot = match (first, next) {
            (TOP, TOP) => resume.pop().unwrap_or(TOP),
            (TOP, only) | (only, TOP) => only,
            _ => {
                resume.push(next);
                first
            }
        };
    }
}

/// Writes a column whose rows have these `states`, and returns its schema.
fn column(
    view: View<'_>,
    kind: usize,
    rows: &[Word],
    states: &[u8],
    out: &mut Vec<u8>,
) -> Result<Arc<Schema>, Error> {
    let column = view.columns.column(kind).expect("every kind has a column");
    let schema = view.schema(kind)?;
    out.put_block(rows.as_flattened());
    out.block(|out| column.view(view.mark, &mut |image| values(schema, image, states, out)));
    Ok(Arc::clone(schema))
}

fn values(schema: &Schema, image: &dyn AnyImage, states: &[u8], out: &mut Vec<u8>) {
    let (all, size) = (image.records(), schema.root().size);
    if schema.root().fixed {
        return records(all, size, states, out);
    }
    for row in (0..states.len()).filter(|&row| states[row] == state::TRACKED) {
        out.put(&all[row * size..][..size]);
        out.put(image.tail(row));
    }
}

/// Copies the tracked rows, a run at a time.
fn records(all: &[u8], size: usize, states: &[u8], out: &mut Vec<u8>) {
    let mut start = 0;
    while start < states.len() {
        let run = run_len([&states[start..]]);
        if states[start] == state::TRACKED {
            out.put(&all[start * size..][..run * size]);
        }
        start += run;
    }
}
