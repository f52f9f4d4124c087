//! A copy of a state that needs none of the game's types.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt;

use super::{Diff, Error, Sizes, diff};
use crate::model::arena::Writer;
use crate::model::codec::Codec;
use crate::model::graph::{DEAD, Graph, SpareGraph};
use crate::model::per_shape::PerShape;
use crate::model::shape::Shape;
use crate::state::handles::Handles;
use crate::tables::body::Body;
use crate::tables::encode::Encoder;
use crate::tables::schema::{Form, Schema};
use crate::tables::shared::append_targets;
use crate::tables::text::field_path;
use crate::tables::wire::{Blocks, Put};
use crate::{Checkpoint, Portable, RestoreError, Snapshot};

/// A full copy of a tagged state, with its schema, to print, compare or measure.
///
/// It borrows nothing, keeps no object alive, and can cross threads.
///
/// ```
/// use checkpoint_core::inspect::Dump;
/// use checkpoint_core::{Checkpoint, Pool};
///
/// #[derive(Checkpoint)]
/// #[checkpoint(all)]
/// struct Level { score: u32, coins: Pool<u8> }
///
/// let mut level = Level { score: 0, coins: Pool::from_iter([5]) };
/// let before = Dump::of(&level)?;
/// assert_eq!(before.to_string(), "Level\nscore: 0\ncoins[u8 0]: 5\n");
///
/// level.coins.clear();
/// assert_eq!(before.diff(&Dump::of(&level)?).to_string(), "coins[u8 0]: 5 -> (absent)\n");
/// # Ok::<(), checkpoint_core::inspect::Error>(())
/// ```
#[derive(Clone)]
pub struct Dump {
    /// A valid [`Body`].
    pub(crate) bytes: Vec<u8>,
    pub(crate) schemas: Vec<Arc<Schema>>,
}

impl Dump {
    /// Copies `state` as it is now.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes.
    pub fn of<T: Portable>(state: &T) -> Result<Self, Error> {
        Self::capture(state, None)
    }

    /// Copies what `snapshot` holds. It was taken of `state`, whose pools keep its objects.
    ///
    /// # Errors
    ///
    /// If a saved field has no bytes, or the snapshot is empty or of another state's pools.
    ///
    /// ```
    /// # use checkpoint_core::{Snapshot, inspect::Dump};
    /// let flag = Snapshot::of(&1u8);
    /// assert_eq!(Dump::of_snapshot(&flag, &2).unwrap().to_string(), "u8\n1\n");
    /// ```
    pub fn of_snapshot<T: Portable>(snapshot: &Snapshot<T>, state: &T) -> Result<Self, Error> {
        Self::capture(state, Some(snapshot))
    }

    /// What changed from this dump to `after`, which may be of another version of the game.
    pub fn diff(&self, after: &Self) -> Diff {
        diff::between(&self.body(), &after.body())
    }

    /// Where the bytes go. See [`Sizes`] for an example.
    pub fn sizes(&self) -> Sizes {
        Sizes::of(&self.body())
    }

    fn capture<T: Portable>(state: &T, snapshot: Option<&Snapshot<T>>) -> Result<Self, Error> {
        let mut out = Vec::new();
        capture(state, snapshot, &mut out, 0, DEAD).map(|schemas| Self { bytes: out, schemas })
    }

    pub(crate) fn body(&self) -> Body<'_> {
        let schemas = self.schemas.iter().map(|schema| &**schema);
        Body::parse(Blocks::new(&self.bytes, &[]), schemas).expect("a dump is well formed")
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.body().fmt(f)
    }
}

impl fmt::Debug for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dump").field("of", &self.schemas[0].name).finish_non_exhaustive()
    }
}

/// Room for the small things that follow a large one, so that they do not make it move.
const SLACK: usize = 8192;

/// Appends the body of `snapshot`, or else of `state` itself, and returns its schemas.
/// `spare` is how much the caller is going to append, and `outside` is as for [`append_targets`].
pub fn capture<T: Checkpoint>(
    state: &T,
    snapshot: Option<&Snapshot<T>>,
    out: &mut Vec<u8>,
    spare: usize,
    outside: u64,
) -> Result<Vec<Arc<Schema>>, Error> {
    let (start, spare) = (out.len(), spare + SLACK);
    let mut schemas = vec![Arc::clone(Schema::of(T::Codec::shape())?)];
    let mut present = Handles::default();
    let handles = match snapshot {
        Some(snapshot) if snapshot.is_empty() => return Err(RestoreError::Empty.into()),
        Some(snapshot) => {
            snapshot.with_bytes(|bytes| {
                out.reserve(bytes.len() + spare);
                out.put_block(bytes);
            });
            &snapshot.handles
        }
        None => {
            let collections = out.block(|out| Writer::append_to::<T, T::Codec>(out, state, spare));
            let pointers = present.save(state, None, collections);
            if pointers > 0 {
                // The stores have these until their next save, and must keep no target alive meanwhile.
                let blank = T::Codec::default();
                Graph::adopt(
                    &|visit| present.pointers(&blank, state, None, visit),
                    pointers,
                    SpareGraph::default(),
                );
            }
            &present
        }
    };
    let mut locations = locations(T::Codec::shape()).iter();
    let mut result = Ok(());
    handles.visit(state, None, |collection, mark| {
        out.put_block(
            locations.next().expect("a codec's shape has each of its collections").paths[0]
                .as_bytes(),
        );
        let mut encoder = Encoder::new(out, spare);
        collection.lend(mark, &mut encoder);
        result = result.clone().and(encoder.finish(&mut schemas));
    })?;
    result?;
    if schemas.iter().any(|schema| schema.has_pointers()) {
        // Only a snapshot has the targets.
        let Some(snapshot) = snapshot else {
            out.truncate(start);
            return capture(state, Some(&Snapshot::of_bytes(state)), out, spare - SLACK, outside);
        };
        append_targets(out, start, &mut schemas, &snapshot.graph(state), outside)?;
    }
    Ok(schemas)
}

/// Where a collection is in a value.
#[derive(Clone)]
pub struct Location {
    /// Its path, and then its former paths.
    pub paths: Vec<String>,
    /// Whether it, or a field on the way to it, says with `default` that it may be missing from a file.
    pub has_default: bool,
}

/// The location of each collection in a value, in field order.
pub fn locations(shape: &'static Shape) -> &'static [Location] {
    static LOCATIONS: PerShape<Vec<Location>> = PerShape::new();
    LOCATIONS.get(shape, || {
        let (schema, _) = Schema::or_empty(shape);
        let mut found = Vec::new();
        let root = Location { paths: vec![String::new()], has_default: false };
        find_locations(schema, schema.root, &root, &mut Vec::new(), &mut found);
        found
    })
}

/// `outer` has the types that lead to `ty`, which ends the search of one that contains itself.
fn find_locations(
    schema: &Schema,
    ty: usize,
    location: &Location,
    outer: &mut Vec<usize>,
    found: &mut Vec<Location>,
) {
    if outer.contains(&ty) {
        return;
    }
    outer.push(ty);
    match &schema[ty].form {
        Form::Collection => found.push(location.clone()),
        &Form::Boxed(inner) => find_locations(schema, inner, location, outer, found),
        &Form::Array(element, len) => {
            let before = found.len();
            for index in 0..len {
                let paths = location.paths.iter().map(|path| format!("{path}[{index}]")).collect();
                find_locations(schema, element, &Location { paths, ..*location }, outer, found);
                if found.len() == before {
                    break;
                }
            }
        }
        Form::Struct(body) => {
            let declared = schema[ty].declared_variants().iter().flat_map(|variant| variant.fields);
            for (field, declared) in body.fields.iter().zip(declared) {
                let mut paths = Vec::new();
                for name in [&declared.name].into_iter().chain(declared.aliases) {
                    match name.split_once('.') {
                        // An alias such as `Level.coins` is a whole path, from the root.
                        Some((_, path)) => paths.push(path.into()),
                        None => {
                            paths.extend(location.paths.iter().map(|path| field_path(path, name)))
                        }
                    }
                }
                let has_default = location.has_default || declared.default.is_some();
                find_locations(schema, field.ty, &Location { paths, has_default }, outer, found);
            }
        }
        _ => {}
    }
    outer.pop();
}
