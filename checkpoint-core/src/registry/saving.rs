//! How a registry is saved and restored.

use alloc::vec::Vec;

use spin::mutex::SpinMutex;

use super::links::{Links, TOP};
use super::{RegistryOf, Threads};
use crate::codec::{AsPod, Codec, whole};
use crate::collection::{Collected, Collection, collected};
use crate::engine::bits::Bits;
use crate::engine::{Command, Mark, Timeline};
use crate::id::Claim;
use crate::{Checkpoint, Event, RestoreError};

impl<S: Threads> Checkpoint for RegistryOf<S> {
    type Codec = Collected<AsPod>;
}

impl<S: Threads> Codec<RegistryOf<S>> for Collected<AsPod> {
    collected!(RegistryOf<S>, None);
}

/// Buffers that a restore reuses.
#[derive(Default)]
pub struct Scratch {
    /// The slots for the next [`parents_first`](Self::parents_first).
    chosen: Bits,
    seen: Bits,
    /// The survivors that a restore gave another parent.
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
        let Self { roster, links, transforms, kinds, subscribers, scratch, .. } = self;
        let revived = &mut scratch.chosen;
        revived.clear();
        links.store.get_mut().seek(mark);
        roster.restore(mark, |leaving, returning| {
            if let Some(departure) = leaving {
                let (id, node) = (departure.key.id, *links.node(departure.key.id.slot));
                let (kind, transform) =
                    (S::open_mut(&mut kinds[node.kind as usize]), *transforms.edit(id.index()));
                kind.remove(node.row as usize, node.kind, departure, transform);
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
            let Some(key) = roster.at(slot) else { return };
            let (kind, transform) =
                (S::open_mut(&mut kinds[node.kind as usize]), transforms.edit(slot));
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
            let id = |slot: usize| roster.at(slot).map(|key| key.id);
            // Revivals first: a survivor may have moved under one of them.
            scratch.parents_first(links, |slot| {
                id(slot as usize).into_iter().for_each(|id| subscribers.send(Event::Revived(id)));
            });
            scratch.moved.iter().filter_map(id).for_each(|id| subscribers.send(Event::Changed(id)));
        }
    }

    fn restore_transforms(&mut self, mark: Mark) {
        let Self { roster, links, transforms, subscribers, .. } = self;
        let (links, rows) = (&links.rows[..], &mut transforms.rows[..]);
        transforms.store.get_mut().restore(mark, |slot, saved| {
            if !links[slot].tracked() {
                return;
            }
            let saved = whole(saved.rebuild());
            if subscribers.any() && saved.bits() != rows[slot].bits() {
                roster
                    .at(slot)
                    .into_iter()
                    .for_each(|key| subscribers.send(Event::Changed(key.id)));
            }
            rows[slot] = saved;
        });
    }

    /// Types with hooks or setters go last, object by object, so that parents come first.
    fn restore_objects(&mut self, mark: Mark) {
        let Self { links, kinds, subscribers, scratch, .. } = self;
        scratch.chosen.clear();
        scratch.kinds.retain(|&index| {
            let kind = S::open_mut(&mut kinds[index]);
            if subscribers.any() {
                kind.report(mark, &mut |id| subscribers.send(Event::Changed(id)));
            }
            let ordered = kind.care().visit;
            if ordered {
                kind.list(&mut scratch.chosen)
            } else {
                kind.restore(mark)
            }
            ordered
        });
        if !scratch.kinds.is_empty() {
            scratch.parents_first(links, |slot| {
                let node = links.node(slot);
                S::open_mut(&mut kinds[node.kind as usize]).restore_row(mark, node.row as usize);
            });
            scratch.kinds.iter().for_each(|&index| S::open_mut(&mut kinds[index]).settle(mark));
        }
    }

    /// Seeks in the kinds that are `wanted`, and lists those that were part of `mark`.
    fn seek_kinds(&mut self, mark: Mark, wanted: impl Fn(&mut dyn super::Kind) -> bool) {
        self.scratch.kinds.clear();
        for (index, kind) in self.kinds.iter_mut().map(S::open_mut).enumerate() {
            if wanted(kind) && kind.seek(mark) {
                self.scratch.kinds.push(index);
            }
        }
    }
}

impl<S: Threads> Collection for RegistryOf<S> {
    fn name(&self) -> &'static str {
        "Registry"
    }

    fn timeline(&self) -> &SpinMutex<Timeline<Claim>> {
        &self.roster.timeline
    }

    fn timeline_mut(&mut self) -> &mut Timeline<Claim> {
        self.roster.timeline.get_mut()
    }

    fn command(&self, command: &mut Command) {
        assert!(
            self.loops_running == 0 || !command.reads_rows(),
            "a registry cannot be saved inside its own `for_each`"
        );
        self.roster.stamps.command(command);
        let (links, transforms) = (&self.links[..], &self.transforms[..]);
        let occupied = |slot: usize| links.get(slot).filter(|node| slot == 0 || node.occupied());
        self.links.store.lock().command(command, occupied);
        let tracked = |slot: usize| links[slot].tracked().then(|| &transforms[slot]);
        self.transforms.store.lock().command(command, tracked);
        self.kinds.iter().for_each(|kind| S::open(kind).command(command));
    }

    fn expire(&self, (key, kind): Claim) {
        S::open(&self.kinds[kind as usize]).expire(key);
    }

    #[cfg(feature = "inspect")]
    fn view(&self, mark: Mark, visit: &mut dyn FnMut(crate::view::View<'_>)) {
        let tree = Some((&self.links, &self.transforms));
        crate::view::View::lend(mark, &self.roster, tree, self, visit);
    }

    #[cfg(feature = "inspect")]
    fn reseed(&mut self, wanted: fn(&'static crate::schema::Shape) -> bool) {
        self.kinds.iter_mut().for_each(|kind| S::open_mut(kind).reseed(wanted));
    }

    #[cfg(feature = "file")]
    fn labels(&self) -> &crate::install::Labels {
        &self.roster.labels
    }

    #[cfg(feature = "file")]
    fn install(&mut self) -> &mut dyn crate::install::Install {
        self
    }

    fn check(&mut self, mark: Mark) -> Result<(), RestoreError> {
        if self.loops_running > 0 {
            return Err(RestoreError::Busy);
        }
        self.seek_kinds(mark, |kind| kind.care().check);
        if self.scratch.kinds.is_empty() {
            return Ok(());
        }
        let Self { roster, links, kinds, scratch, .. } = self;
        let links = links.store.get_mut();
        links.seek(mark);
        let result = roster.saved_keys(mark).try_for_each(|key| {
            let node = whole(links.saved(mark, key.id.index()).and_then(|saved| saved.rebuild()));
            if !(node.tracked() && scratch.kinds.binary_search(&(node.kind as usize)).is_ok()) {
                return Ok(());
            }
            S::open_mut(&mut kinds[node.kind as usize]).check(mark, node.row as usize, key)
        });
        scratch.kinds.iter().for_each(|&index| S::open_mut(&mut kinds[index]).cancel_seek(mark));
        result
    }

    fn restore(&mut self, mark: Mark) {
        self.collect();
        self.transforms.store.get_mut().seek(mark);
        self.seek_kinds(mark, |_| true);
        self.restore_tree(mark);
        self.restore_transforms(mark);
        self.restore_objects(mark);
        self.subscribers.finish_restore();
        self.collect();
    }
}

#[cfg(feature = "inspect")]
impl<S: Threads> crate::view::Columns for RegistryOf<S> {
    fn column(&self, kind: usize) -> Option<&dyn crate::view::AnyColumn> {
        self.kinds.get(kind).map(|kind| S::open(kind).column())
    }
}
