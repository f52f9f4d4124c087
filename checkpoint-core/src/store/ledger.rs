//! One column's snapshots: a full image, and the rows by which each snapshot differs from it.
//!
//! Saved states are the nodes of a tree, called a *family*. Its root is the state last saved or
//! restored, and is the one in the image. Every other node has a delta: the rows in which it differs
//! from its parent. Applying a delta swaps it with the image, which turns the edge round and moves
//! the root.
//!
//! ```text
//!    A --> B --> C(image)        restore A:        A(image) <-- B <-- C
//!          ^                                                    ^
//!          D                                                    D
//! ```
//!
//! A save starts a new family, with an image of its own, when so much changed that a copy is
//! cheaper, or when the deltas add up to more than an image. The second rule bounds every restore
//! at a few copies of the column, however many snapshots lie in between.

use alloc::vec::Vec;
use core::mem;

use slab::Slab;

use super::bits::{Bits, SAMPLES};
use super::image::{Image, KeptIndex, Packer, RowFormat};

/// Above one changed row in this many, a full copy is cheaper than a delta.
const DENSE: usize = 5;
/// How many freed buffers of each kind wait to be reused.
const SPARE_IMAGES: usize = 2;
const SPARE_DELTAS: usize = 16;

#[derive(Debug, Default)]
struct Delta {
    rows: Vec<u32>,
    /// The value of `rows[i]` is row `i` here. Where a row is listed twice, the first entry counts.
    values: Image,
    /// This many of the first entries are for different rows.
    unique: usize,
}

#[derive(Debug, Default)]
struct SavedState {
    parent: Option<usize>,
    family: usize,
    /// How many snapshots are this state.
    holds: u32,
    children: u32,
    /// The XOR of the children, so the child itself when there is one.
    child: usize,
    delta: Delta,
}

#[derive(Debug, Default)]
struct Family {
    image: Image,
    root: usize,
    /// The rows in all its deltas.
    weight: usize,
}

#[derive(Debug, Default)]
pub struct Ledger {
    nodes: Slab<SavedState>,
    families: Slab<Family>,
    /// The family whose image the live rows equal, where they are not dirty.
    current: Option<usize>,
    by_ticket: Vec<Option<usize>>,
    snapshots: usize,
    spare_images: Vec<Image>,
    spare_deltas: Vec<Delta>,
    /// Rows wait here to be compared with the image.
    staging: Image,
    seen: Bits,
    path: Vec<usize>,
    /// The kept values that it is done with.
    pub released: Vec<KeptIndex>,
}

impl Delta {
    /// Drops the entries that do not count, and returns how many there were.
    #[inline]
    fn dedup(&mut self, seen: &mut Bits, released: &mut Vec<KeptIndex>) -> usize {
        let len = self.rows.len();
        if self.unique < len {
            self.unique = 0;
            for index in 0..len {
                if seen.add(self.rows[index] as usize) {
                    self.rows[self.unique] = self.rows[index];
                    self.values.shift(index, self.unique);
                    self.unique += 1;
                }
            }
            seen.clear();
            self.rows.truncate(self.unique);
            self.values.release(self.unique..len, released);
        }
        len - self.rows.len()
    }

    /// Gives back the memory of an earlier, much larger use.
    fn trim(&mut self, released: &mut Vec<KeptIndex>) {
        if self.values.len() > 4 * self.rows.len() + 256 {
            self.values.shrink(self.rows.len(), released);
            self.rows.shrink_to_fit();
        }
    }

    fn bytes(&self) -> usize {
        self.rows.capacity() * 4 + self.values.bytes()
    }
}

impl Ledger {
    pub fn new(format: RowFormat) -> Self {
        Self { staging: Image::new(format), ..Self::default() }
    }

    /// Lets go of everything, once it [is idle](Self::is_idle).
    pub fn reset(&mut self) {
        let mut released = mem::take(&mut self.released);
        for (_, family) in &mut self.families {
            family.image.release_all(&mut released);
        }
        self.staging.release_all(&mut released);
        *self = Self { released, ..Self::new(self.staging.format) };
    }

    fn blank_image(&self) -> Image {
        Image::new(self.staging.format)
    }

    /// The state last saved or sought.
    #[inline]
    pub fn image(&self) -> Option<&Image> {
        self.current.map(|family| &self.families[family].image)
    }

    /// Whether no snapshot is left.
    pub fn is_idle(&self) -> bool {
        self.snapshots == 0
    }

    /// Saves the live rows, which differ from the image only where `dirty`, under `ticket`.
    pub fn save(&mut self, ticket: usize, dirty: &mut Bits, live: &mut Packer<'_>) {
        self.release(ticket);
        let family = match self.current {
            Some(family) => self.update(family, dirty, live),
            None => self.copy(dirty, live),
        };
        let root = self.families[family].root;
        self.nodes[root].holds += 1;
        self.snapshots += 1;
        if ticket >= self.by_ticket.len() {
            self.by_ticket.resize(ticket + 1, None);
        }
        self.by_ticket[ticket] = Some(root);
    }

    /// The image of a ledger that [is idle](Self::is_idle). A new one is empty.
    pub fn idle_image(&mut self) -> &mut Image {
        let family = self.current.unwrap_or_else(|| self.plant(self.blank_image()));
        &mut self.families[family].image
    }

    /// Makes the present the root of `family` or of a new family, and returns that family.
    fn update(&mut self, family: usize, dirty: &mut Bits, live: &mut Packer<'_>) -> usize {
        let Family { image, root, weight } = &mut self.families[family];
        image.grow(live.len);
        if self.nodes[*root].holds + self.nodes[*root].children == 0 {
            dirty.batches(|rows| live.overwrite(image, rows, &mut self.released));
            return family;
        }
        let heavy = *weight > live.len + 256;
        match dirty.count() {
            0 => return family,
            count if heavy || self.is_dense(family, count, dirty, live) => {
                return self.copy(dirty, live);
            }
            _ => {}
        }
        let old = self.families[family].root;
        dirty.batches(|rows| self.save_batch(family, old, rows, live));
        self.staging.release_all(&mut self.released);
        self.nodes[old].delta.trim(&mut self.released);
        self.tidy(old);
        family
    }

    /// Estimates, from a sample of the `count` dirty rows, whether many of them really changed.
    fn is_dense(
        &mut self,
        family: usize,
        count: usize,
        dirty: &Bits,
        live: &mut Packer<'_>,
    ) -> bool {
        if count * DENSE <= live.len || live.incomparable {
            return count * DENSE > live.len;
        }
        let rows = dirty.sample();
        live.stage(&mut self.staging, &rows, &mut self.released);
        let image = &self.families[family].image;
        let differs = |&sample: &usize| !image.same(rows[sample] as usize, &self.staging, sample);
        let changed = (0..SAMPLES).filter(differs).count();
        self.staging.release_all(&mut self.released);
        (changed * DENSE) as u64 * count as u64 > live.len as u64 * SAMPLES as u64
    }

    /// Moves the rows that really changed into the image, and their old values into `old`'s delta.
    ///
    /// All of the game's code runs before the first change, so a panic leaves the family sound.
    #[inline]
    fn save_batch(&mut self, family: usize, old: usize, rows: &[u32], live: &mut Packer<'_>) {
        self.families[family].image.prefetch(rows);
        for rows in rows.chunks((2048 / self.staging.format.size.max(1)).max(1)) {
            live.stage(&mut self.staging, rows, &mut self.released);
            let Family { image, root, weight } = &mut self.families[family];
            if *root == old {
                let is_same = |(index, &row)| image.same(row as usize, &self.staging, index);
                if !live.incomparable && rows.iter().enumerate().all(is_same) {
                    continue;
                }
                *root = self.nodes.insert(SavedState {
                    family,
                    children: 1,
                    child: old,
                    ..SavedState::default()
                });
                self.nodes[old].parent = Some(*root);
                let blank = || Delta { values: Image::new(image.format), ..Delta::default() };
                self.nodes[old].delta = self.spare_deltas.pop().unwrap_or_else(blank);
            }
            let delta = &mut self.nodes[old].delta;
            let replaced = (&mut delta.rows, &mut delta.values);
            image.replace_rows(rows, &mut self.staging, live.incomparable, replaced);
            *weight += delta.rows.len() - delta.unique;
            delta.unique = delta.rows.len();
        }
    }

    /// Starts a family with a full copy of the live rows.
    fn copy(&mut self, dirty: &mut Bits, live: &mut Packer<'_>) -> usize {
        let mut image = self.spare_images.pop().unwrap_or_else(|| self.blank_image());
        image.grow(live.len);
        dirty.fill();
        // It is a spare meanwhile, so that a panic in the game's code loses none of its kept values.
        let image = self.spare_images.push_mut(image);
        dirty.batches(|rows| live.overwrite(image, rows, &mut self.released));
        let image = self.spare_images.pop().expect("it was pushed above");
        self.plant(image)
    }

    /// Starts a family from `image`, and makes it the current one.
    fn plant(&mut self, image: Image) -> usize {
        let root = self.nodes.insert(SavedState::default());
        let family = self.families.insert(Family { image, root, weight: 0 });
        self.nodes[root].family = family;
        self.switch(family);
        family
    }

    /// Brings `ticket`'s state into the image, and adds the rows that this changes to `dirty`.
    /// Returns `false` if nothing was saved under it.
    pub fn seek(&mut self, ticket: usize, dirty: &mut Bits) -> bool {
        let Some(&Some(target)) = self.by_ticket.get(ticket) else { return false };
        let family = self.nodes[target].family;
        if self.current != Some(family) {
            dirty.fill();
            self.switch(family);
        }
        self.families[family].image.grow(dirty.len());
        let old = self.families[family].root;
        if old != target {
            let mut node = target;
            while let Some(parent) = self.nodes[node].parent {
                self.path.push(node);
                node = parent;
            }
            while let Some(node) = self.path.pop() {
                self.promote(node, |row| dirty.insert(row));
            }
            self.tidy(old);
        }
        true
    }

    /// Forgets what was saved under `ticket`.
    #[inline]
    pub fn release(&mut self, ticket: usize) {
        if let Some(node) = self.by_ticket.get_mut(ticket).and_then(Option::take) {
            self.nodes[node].holds -= 1;
            self.snapshots -= 1;
            self.tidy(node);
        }
    }

    fn switch(&mut self, family: usize) {
        if let Some(left) = self.current.replace(family) {
            self.tidy(self.families[left].root);
        }
    }

    /// Makes `node`, a child of the root, the root.
    #[inline]
    fn promote(&mut self, node: usize, mut changed: impl FnMut(usize)) {
        let family = &mut self.families[self.nodes[node].family];
        let old = mem::replace(&mut family.root, node);
        let (new_root, old_root) =
            self.nodes.get2_mut(node, old).expect("a node is not its parent");
        let delta = &mut new_root.delta;
        family.weight -= delta.dedup(&mut self.seen, &mut self.released);
        for (batch, rows) in delta.rows.chunks(64).enumerate() {
            family.image.prefetch(rows);
            family.image.swap_rows(rows, &mut delta.values, batch * 64);
            rows.iter().for_each(|&row| changed(row as usize));
        }
        mem::swap(delta, &mut old_root.delta);
        self.unlink(node);
        self.link(old, node);
    }

    fn link(&mut self, node: usize, parent: usize) {
        self.nodes[node].parent = Some(parent);
        self.nodes[parent].children += 1;
        self.nodes[parent].child ^= node;
    }

    fn unlink(&mut self, node: usize) {
        if let Some(parent) = self.nodes[node].parent.take() {
            self.nodes[parent].children -= 1;
            self.nodes[parent].child ^= node;
        }
    }

    /// Removes `node` if no snapshot needs it, and then whatever that frees in turn.
    fn tidy(&mut self, mut node: usize) {
        loop {
            let SavedState { parent, family, holds: 0, children: children @ ..=1, child, .. } =
                self.nodes[node]
            else {
                return;
            };
            node = match (parent, children) {
                (None, _) if self.current == Some(family) => return,
                (None, 0) => return self.remove_family(family),
                (None, _) => {
                    self.promote(child, |_| {});
                    node
                }
                (Some(parent), 0) => {
                    self.remove(node);
                    parent
                }
                (Some(parent), _) if self.merge(node, child) => parent,
                (Some(_), _) => return,
            };
        }
    }

    /// Folds `node` into its only `child`, unless it is the much larger of the two.
    ///
    /// Nodes left standing at least double towards the root, so they are few, and no row is
    /// copied over and over.
    fn merge(&mut self, node: usize, child: usize) -> bool {
        let len = self.nodes[node].delta.rows.len();
        if len > 2 * self.nodes[child].delta.rows.len() + 64 {
            return false;
        }
        let mut from = mem::take(&mut self.nodes[node].delta);
        let SavedState { delta, family, .. } = &mut self.nodes[child];
        delta.values.take_rows(delta.rows.len(), len, &mut from.values);
        delta.rows.extend_from_slice(&from.rows);
        self.families[*family].weight += len;
        if delta.rows.len() > 2 * delta.unique {
            self.families[*family].weight -= delta.dedup(&mut self.seen, &mut self.released);
        }
        self.nodes[node].delta = from;
        self.unlink(child);
        if let Some(parent) = self.nodes[node].parent {
            self.link(child, parent);
        }
        self.remove(node);
        true
    }

    fn remove(&mut self, node: usize) {
        self.unlink(node);
        let SavedState { family, mut delta, .. } = self.nodes.remove(node);
        self.families[family].weight -= delta.rows.len();
        delta.values.release(0..delta.rows.len(), &mut self.released);
        if self.spare_deltas.len() < SPARE_DELTAS {
            delta.rows.clear();
            delta.unique = 0;
            self.spare_deltas.push(delta);
        }
    }

    fn remove_family(&mut self, family: usize) {
        let Family { mut image, root, .. } = self.families.remove(family);
        self.nodes.remove(root);
        image.release_all(&mut self.released);
        if self.spare_images.len() < SPARE_IMAGES {
            self.spare_images.push(image);
        }
    }

    pub fn bytes(&self) -> usize {
        self.nodes.capacity() * size_of::<SavedState>()
            + self.nodes.iter().map(|(_, node)| node.delta.bytes()).sum::<usize>()
            + self.families.capacity() * size_of::<Family>()
            + self.families.iter().map(|(_, family)| family.image.bytes()).sum::<usize>()
            + self.spare_images.iter().chain([&self.staging]).map(Image::bytes).sum::<usize>()
            + self.spare_deltas.iter().map(Delta::bytes).sum::<usize>()
            + self.by_ticket.capacity() * size_of::<Option<usize>>()
            + self.seen.bytes()
    }
}
