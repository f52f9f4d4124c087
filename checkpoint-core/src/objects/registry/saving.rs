//! How a registry is saved and restored, and lent as a table: a tree, a column of transforms, and a
//! column for each type.

use alloc::vec::Vec;

use super::links::{Link, Links, TOP};
use super::{RegistryOf, Threads};
use crate::model::arena::Reader;
use crate::model::codec::{Codec, whole};
use crate::model::collection::{Collection, LiveStore};
#[cfg(feature = "file")]
use crate::model::load::Load;
use crate::model::lock::Lock;
use crate::model::shape::Shape;
use crate::model::table::{Column, Objects, Owners, Role, TableReader, Tree, TreeNode};
use crate::model::timeline::{Handle, Mark, Timeline};
use crate::objects::occupants::retained;
use crate::store::bits::Bits;
use crate::store::raw::RawStore;
use crate::value::AsCollection;
use crate::{AnyId, Checkpoint, Event, RestoreError};

impl<S: Threads> Checkpoint for RegistryOf<S> {
    type Codec = AsCollection;
}

/// Buffers that a restore reuses.
#[derive(Default)]
pub struct Scratch {
    /// The slots for the next [`parents_first`](Self::parents_first).
    chosen: Bits,
    seen: Bits,
    /// The survivors that a restore gave another parent, or that a load has changed.
    pub(super) moved: Bits,
    path: Vec<u32>,
    /// The kinds that were part of the state being restored.
    kinds: Vec<usize>,
}

impl Scratch {
    /// Visits the chosen slots, each after its chosen ancestors.
    fn parents_first(&mut self, links: &Links, mut visit: impl FnMut(u32)) {
        self.seen.clear();
        self.path.clear();
        for start in self.chosen.iter() {
            let mut slot = start as u32;
            while slot != TOP && self.seen.add(slot as usize) {
                self.path.push(slot);
                slot = links.node(slot).parent;
            }
            let path = self.path.drain(..).rev();
            path.filter(|&slot| self.chosen.contains(slot as usize)).for_each(&mut visit);
        }
    }
}

impl<S: Threads> RegistryOf<S> {
    /// Puts back existence and links. None of the game's code runs in here.
    fn restore_tree(&mut self, mark: Mark) {
        let Self { occupants, links, transforms, kinds, subscribers, scratch, .. } = self;
        let revived = &mut scratch.chosen;
        revived.clear();
        links.store.get_mut().seek(mark);
        occupants.restore(mark, |leaving, returning| {
            if let Some(departure) = leaving {
                let id = departure.key.id;
                let node = links.node(id.slot);
                let transform = *transforms.edit(id.index());
                S::open_mut(&mut kinds[node.kind as usize]).remove(node, departure, transform);
                subscribers.send(Event::Removed(id));
            }
            if let Some(key) = returning {
                links.edit(key.id.index());
                revived.add(key.id.index());
            }
        });
        let moved = &mut scratch.moved;
        moved.clear();
        links.store.get_mut().restore(mark, |slot, saved| {
            let node = whole(saved.rebuild());
            let old = core::mem::replace(&mut links.rows[slot], node);
            let returned = revived.contains(slot);
            if !returned && (old.exempt, old.parent) == (node.exempt, node.parent) {
                return;
            }
            let Some(key) = occupants.at(slot) else { return };
            let kind = S::open_mut(&mut kinds[node.kind as usize]);
            let transform = transforms.edit(slot);
            if returned {
                *transform = kind.revive(node.row as usize, key);
            } else if old.parent != node.parent && subscribers.any() {
                moved.add(slot);
            }
            if node.exempt || old.exempt {
                kind.set_exempt(node.row as usize, node.exempt);
            }
        });
        if subscribers.any() {
            let id = |slot: usize| occupants.at(slot).map(|key| key.id);
            // Revivals first: a survivor may have moved under one of them.
            scratch.parents_first(links, |slot| {
                if let Some(id) = id(slot as usize) {
                    subscribers.send(Event::Revived(id));
                }
            });
            // So has any survivor that is under one, even if its last parent had the same slot.
            for parent in scratch.chosen.iter() {
                for child in links.children(Some(parent as u32)) {
                    scratch.moved.add(child as usize);
                }
            }
            scratch.moved.iter().filter_map(id).for_each(|id| subscribers.send(Event::Changed(id)));
            scratch.moved.clear();
        }
    }

    fn restore_transforms(&mut self, mark: Mark) {
        let Self { occupants, links, transforms, subscribers, .. } = self;
        let links = &links.rows[..];
        let rows = &mut transforms.rows[..];
        transforms.store.get_mut().restore(mark, |slot, saved| {
            if !links[slot].tracked() {
                return;
            }
            let saved = whole(saved.rebuild());
            if subscribers.any()
                && saved.bits() != rows[slot].bits()
                && let Some(key) = occupants.at(slot)
            {
                subscribers.send(Event::Changed(key.id));
            }
            rows[slot] = saved;
        });
    }

    /// Types with hooks or setters go last, object by object, so that parents come first.
    fn restore_objects(&mut self, mark: Mark) {
        let Self { links, kinds, subscribers, scratch, .. } = self;
        scratch.chosen.clear();
        scratch.kinds.retain(|&index| {
            let column = S::open_mut(&mut kinds[index]).column_mut();
            if subscribers.any() {
                column.for_each_changed(mark, &mut |id| subscribers.send(Event::Changed(id)));
            }
            let is_ordered = column.raw().care().visit;
            if !is_ordered {
                column.restore(mark, None);
            }
            is_ordered
        });
        if scratch.kinds.is_empty() {
            return;
        }
        for &index in &scratch.kinds {
            let column = S::open_mut(&mut kinds[index]).column_mut();
            for row in 0..column.raw().dirty.len() {
                if let Some(id) = column.id(row).filter(|id| !links.node(id.slot).exempt) {
                    scratch.chosen.add(id.index());
                }
            }
        }
        scratch.parents_first(links, |slot| {
            let node = links.node(slot);
            S::open_mut(&mut kinds[node.kind as usize]).column_mut().restore(mark, Some(node.row));
        });
        for &index in &scratch.kinds {
            S::open_mut(&mut kinds[index]).raw().finish_restore(mark);
        }
    }

    /// Seeks in the kinds that are `wanted`, and lists those that were part of `mark`.
    fn seek_kinds(&mut self, mark: Mark, wanted: fn(&mut RawStore) -> bool) {
        self.scratch.kinds.clear();
        for (index, kind) in self.kinds.iter_mut().map(S::open_mut).enumerate() {
            let store = kind.raw();
            if wanted(store) && store.seek(mark) {
                self.scratch.kinds.push(index);
            }
        }
    }
}

impl<S: Threads> Collection for RegistryOf<S> {
    fn name(&self) -> &'static str {
        "Registry"
    }

    fn timeline(&self) -> &Lock<Timeline> {
        &self.occupants.timeline
    }

    fn owns(&mut self, handle: &Handle) -> bool {
        self.take_back_strays();
        self.occupants.timeline.get_mut().owns(handle)
    }

    fn stores(&self, visit: &mut dyn FnMut(&dyn LiveStore)) {
        let links = &self.links[..];
        let transforms = &self.transforms[..];
        self.occupants.slots.visit_store(visit);
        let link = |slot| links.get(slot).filter(|link: &&Link| slot == 0 || link.occupied());
        self.links.store.visit(link, visit);
        self.transforms.store.visit(|slot| links[slot].tracked().then(|| &transforms[slot]), visit);
        for kind in &self.kinds {
            S::open(kind).column().visit_store(visit);
        }
    }

    fn is_busy(&self) -> bool {
        self.loops_running > 0
    }

    fn expire(&self, key: (AnyId, u64)) {
        let (key, kind) = retained(key);
        S::open(&self.kinds[kind]).column().expire(key);
    }

    fn lend(&self, mark: Mark, reader: &mut dyn TableReader) {
        self.lend_table(mark, reader);
    }

    fn reseed(&mut self, round: u8) {
        for kind in &mut self.kinds {
            S::open_mut(kind).column_mut().reseed(round);
        }
    }

    #[cfg(feature = "file")]
    fn loader(&self) -> Option<&dyn Load> {
        Some(self)
    }

    #[cfg(feature = "file")]
    fn loader_mut(&mut self) -> Option<&mut dyn Load> {
        Some(self)
    }

    fn check(&mut self, mark: Mark) -> Result<(), RestoreError> {
        self.seek_kinds(mark, |store| store.care().check);
        if self.scratch.kinds.is_empty() {
            return Ok(());
        }
        let Self { occupants, links, kinds, scratch, .. } = self;
        let links = links.store.get_mut();
        links.seek(mark);
        let result = occupants.saved_keys(mark).try_for_each(|key| {
            let node = whole(links.saved(mark, key.id.index()).and_then(|saved| saved.rebuild()));
            if !(node.tracked() && scratch.kinds.binary_search(&(node.kind as usize)).is_ok()) {
                return Ok(());
            }
            S::open_mut(&mut kinds[node.kind as usize]).column_mut().check(
                mark,
                node.row as usize,
                key,
            )
        });
        for &index in &scratch.kinds {
            S::open_mut(&mut kinds[index]).raw().cancel_seek(mark);
        }
        result
    }

    fn restore(&mut self, mark: Mark) {
        self.tidy();
        self.transforms.store.get_mut().seek(mark);
        self.seek_kinds(mark, |_| true);
        self.restore_tree(mark);
        self.restore_transforms(mark);
        self.restore_objects(mark);
        self.subscribers.finish_restore();
        self.tidy();
    }
}

impl<S: Threads> RegistryOf<S> {
    pub(super) fn lend_table(&self, mark: Mark, reader: &mut dyn TableReader) {
        self.occupants.slots.store.lend(mark, |slots| {
            self.links.store.lend(mark, |links| {
                let tree = SavedTree { registry: self, links: links.records };
                self.lend_columns(mark, Objects::new(slots).in_tree(&tree), reader);
            });
        });
    }

    fn lend_columns(&self, mark: Mark, objects: Objects<'_>, reader: &mut dyn TableReader) {
        reader.objects(objects);
        self.transforms.store.lend(mark, |rows| {
            reader.column(objects, Column::new(Role::Component, Owners::All, rows));
        });
        for (kind, index) in self.kinds.iter().zip(1..) {
            S::open(kind).column().lend(mark, &mut |rows| {
                reader.column(objects, Column::new(Role::Kind, Owners::OfKind(index), rows));
            });
        }
    }
}

struct SavedTree<'a, S: Threads> {
    registry: &'a RegistryOf<S>,
    /// The record of each slot's [`Link`].
    links: &'a [u8],
}

impl<S: Threads> Tree for SavedTree<'_, S> {
    fn read(&self, first: usize, nodes: &mut [TreeNode]) {
        type LinkCodec = <Link as Checkpoint>::Codec;
        const SIZE: usize = <LinkCodec as Codec<Link>>::SIZE;
        let records = self.links[first * SIZE..].as_chunks::<SIZE>().0;
        for (node, record) in nodes.iter_mut().zip(records) {
            let link: Link = whole(Reader::new(record).rebuild(&LinkCodec::default()));
            let Link { parent, next, row, untracked, exempt, .. } = link;
            let kind = link.kind + u32::from(link.occupied());
            *node =
                TreeNode { parent, next, row, kind, is_untracked: untracked, is_exempt: exempt };
        }
    }

    fn shape(&self, kind: u32) -> &'static Shape {
        S::open(&self.registry.kinds[kind as usize - 1]).shape()
    }
}
