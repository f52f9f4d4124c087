//! A history's record of the targets of shared pointers.
//!
//! Their bytes are moved out of each frame's [`Graph`] into one list, in the order of their ids, so that only
//! what changed in them is stored.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;

use super::reel::Reel;
use crate::Checkpoint;
use crate::model::arena::Reader;
use crate::model::codec::{Codec, pack_len, read_len};
use crate::model::graph::{Graph, Target};
use crate::model::per_shape::PerShape;
use crate::model::shape::{Form, Shape};
use crate::model::walk::same_entries;

type List = Vec<Vec<u8>>;

pub fn new_reel(first: u64) -> Reel {
    Reel::new(<<List as Checkpoint>::Codec as Codec<List>>::shape, first)
}

/// Moves the bytes of `graph` into `reel`, as `frame`.
pub fn record(mut graph: Graph, reel: &mut Reel, frame: u64) {
    graph.frees_bytes = true;
    let targets = graph.by_id();
    reel.arena.clear();
    pack_len(targets.len(), reel.arena.append(4));
    for target in targets {
        target.with_bytes(&mut |bytes| {
            pack_len(bytes.len(), reel.arena.append(4));
            reel.arena.put(bytes);
        });
    }
    reel.arena.trim();
    reel.write(frame);
}

/// Each target of `graph` with its bytes in `image`, which is of the same frame.
fn with_bytes<'a>(
    graph: &'a Graph,
    image: &'a [u8],
) -> impl Iterator<Item = (&'a dyn Target, &'a [u8])> {
    let mut input = Reader::new(&image[4..]);
    graph.by_id().into_iter().map(move |target| {
        let len = read_len(input.take(4));
        (target, input.take(len))
    })
}

/// Gives the targets of `graph` their bytes, until it is dropped.
pub fn lend(graph: &mut Graph, image: &[u8]) {
    graph.frees_bytes = true;
    for (target, saved) in with_bytes(graph, image) {
        target.with_bytes(&mut |bytes| saved.clone_into(bytes));
    }
}

/// Whether the `present` targets differ from those that were `saved` with `image`.
pub fn differ(present: &Graph, saved: &Graph, image: &[u8]) -> bool {
    let present = present.by_id();
    let saved: Vec<_> = with_bytes(saved, image).collect();
    let is_same = |(target, (saved, then)): (&&dyn Target, &(&dyn Target, &[u8]))| {
        let shape = target.shape();
        let mut is_same =
            target.id() == saved.id() && has_bytes(shape) && shape.is_same_type(saved.shape());
        target.with_bytes(&mut |now| {
            let (record, tail) = now.split_at(shape.size);
            let then = then.strip_prefix(record).filter(|_| is_same);
            is_same =
                then.is_some_and(|then| then == tail || same_entries(shape, record, tail, then));
        });
        is_same
    };
    present.len() != saved.len() || !present.iter().zip(&saved).all(is_same)
}

/// A target with a kept value in it cannot be compared.
fn has_bytes(shape: &'static Shape) -> bool {
    static ANSWERS: PerShape<bool> = PerShape::new();
    *ANSWERS.get(shape, || !shape.has_form(|form| matches!(form, Form::Kept(_))))
}
