//! The fields that a restore does not bring back, one of which may be why a replay differs.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::model::codec::Codec;
use crate::model::shape::Shape;
use crate::model::table::{Column, Objects, TableReader};
use crate::{Checkpoint, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suspect {
    /// The name of its type, and that of its struct or variant.
    pub owner: [&'static str; 2],
    pub field: &'static str,
    /// Whether it is reset, and not merely untagged.
    pub is_reset: bool,
}

impl Suspect {
    pub fn label(&self) -> String {
        format!("{}.{}", self.owner[0], self.field)
    }
}

/// Those of one type's own fields.
pub fn of(shape: &Shape) -> impl Iterator<Item = Suspect> + use<> {
    let name = shape.declared.first().copied().unwrap_or_default();
    let is_ours = (shape.name)().starts_with("checkpoint_core::objects::");
    let variants = if is_ours { &[] } else { shape.variants() };
    variants.iter().flat_map(move |body| {
        let suspect =
            move |is_reset| move |&field| Suspect { owner: [name, body.name], field, is_reset };
        body.suspects.iter().map(suspect(false)).chain(body.reset.iter().map(suspect(true)))
    })
}

/// Those of every type in `state`: first outside its collections, and then in them.
pub fn everywhere<T: Checkpoint>(state: &T) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for shape in shapes(state) {
        shape.for_each_type(|shape| suspects.extend(of(shape)));
    }
    suspects
}

/// The shape of `state`, and those of its objects.
pub fn shapes<T: Checkpoint>(state: &T) -> Vec<&'static Shape> {
    struct Shapes(Vec<&'static Shape>);

    impl TableReader for Shapes {
        fn objects(&mut self, _: Objects<'_>) {}

        fn column(&mut self, _: Objects<'_>, column: Column<'_>) {
            self.0.push(column.rows.shape);
        }
    }

    let mut shapes = Shapes(alloc::vec![T::Codec::shape()]);
    let snapshot = Snapshot::of(state);
    let visited =
        snapshot.handles.visit(state, None, |collection, mark| collection.lend(mark, &mut shapes));
    visited.expect("the snapshot is of this state");
    shapes.0
}
