//! Putting a saved collection's objects in the level, once nothing can fail.

use alloc::vec::Vec;

use super::pairing::Pairing;
use super::prepare::Values;
use crate::Transform;
use crate::arena::Reader;
use crate::inspect::body::{Column, Group, Object, run_len, state};
use crate::install::{Install, Link, Spot};
use crate::view::Records;

impl Pairing<'_> {
    /// Destroys the level's objects that the save lacks.
    pub fn clear(&self, live: &mut dyn Install) {
        if let Some(tree) = live.tree().filter(|_| self.moves.is_some()) {
            let orphans = self.group.order().filter(|&(_, parent)| self.parent(parent).is_none());
            let slots = orphans.filter_map(|(slot, _)| self.slot(slot));
            slots.filter(|&slot| self.stays[slot]).for_each(|slot| tree.uproot(slot));
        }
        live.clear_except(&self.stays, &self.generations);
    }

    fn parent(&self, saved: usize) -> Option<usize> {
        if saved == 0 { Some(0) } else { self.slot(saved) }
    }

    /// Gives every object its values and its place.
    pub fn fill(&self, values: &[Values<'_>], live: &mut dyn Install) {
        match self.group.tree {
            None => self.fill_pool(&mut Reader::new(&values[0]), live),
            Some(_) => self.fill_registry(values, live),
        }
        live.finish();
    }

    fn fill_pool(&self, values: &mut Reader<'_>, live: &mut dyn Install) {
        let (states, mut saved) = (self.group.states, 0);
        while saved < states.len() {
            let mut count = 1;
            if let Some(slot) = self.slot(saved).filter(|_| states[saved] == state::TRACKED) {
                if self.moves.is_none() {
                    count = run_len([&states[saved..], bytemuck::cast_slice(&self.stays[slot..])]);
                }
                live.fill(
                    Spot { slot, kind: 0, row: slot },
                    count,
                    !self.stays[slot],
                    Some(values),
                );
            }
            saved += count;
        }
    }

    fn fill_registry(&self, values: &[Values<'_>], live: &mut dyn Install) {
        let (objects, mut last_child) =
            (self.converted(values), alloc::vec![0u32; self.stays.len()]);
        for (saved, parent) in self.group.order() {
            let Some((slot, object)) = self.slot(saved).zip(objects[saved]) else { continue };
            let kind = self.kinds[object.column].expect("a type that is not known has no objects");
            let (state, new) = (self.group.states[saved], !self.stays[slot]);
            let values = &mut Reader::new(object.bytes);
            live.fill(
                Spot { slot, kind, row: object.row },
                1,
                new,
                (state == state::TRACKED).then_some(values),
            );
            let parent = self.parent(parent);
            // Its saved transform means nothing without the parent that it is relative to.
            let transform = Records::<Transform>::new(object.transform)
                .iter()
                .next()
                .filter(|_| parent.is_some());
            let after =
                core::mem::replace(&mut last_child[parent.unwrap_or(0)], slot as u32) as usize;
            let link = Link {
                parent: parent.unwrap_or(0),
                after,
                untracked: state == state::UNTRACKED,
                transform,
            };
            live.tree().expect("paired with a registry").link(slot, link, new);
        }
    }

    /// The saved objects, with the `values` that were prepared for them.
    fn converted<'v>(&'v self, values: &'v [Values<'_>]) -> Vec<Option<Object<'v>>> {
        let columns = self.group.columns.iter().zip(&self.kinds).zip(values);
        let columns = columns.map(|((column, kind), values)| Column {
            schema: kind.map_or(column.schema, |kind| self.natives[kind].schema),
            rows: column.rows,
            values,
        });
        let group = Group { columns: columns.collect(), ..*self.group };
        group.objects_where(|slot| self.slot(slot).is_some())
    }
}
