//! One column's snapshots: a full image, and the rows by which each snapshot differs from it.
//!
//! Saved states are the nodes of a tree whose root is the state last saved or restored, and is the
//! one in the image. Every other node has a delta: the rows in which it differs from its parent.
//! Applying a delta swaps it with the image, which turns the edge round and moves the root.
//!
//! ```text
//!    A --> B --> C(image)        restore A:        A(image) <-- B <-- C
//!          ^                                                    ^
//!          D                                                    D
//! ```
//!
//! A save starts a new tree, with an image of its own, when so much changed that a copy is
//! cheaper, or when the deltas add up to more than an image. The second rule bounds every restore
//! at a few copies of the column, however many snapshots lie in between.

use alloc::vec::Vec;
use core::mem;

use super::bits::Bits;
use super::image::{Image, Live};
use super::slab::Slab;
use crate::codec::Codec;

/// Above one changed row in this many, a full copy is cheaper than a delta.
const DENSE: usize = 5;
/// How many freed buffers of each kind wait to be reused.
const SPARE_IMAGES: usize = 2;
const SPARE_DELTAS: usize = 16;

#[derive(Debug)]
struct Delta<T, C> {
    rows: Vec<u32>,
    /// The value of `rows[i]` is row `i` here. Where a row is listed twice, the first entry counts.
    values: Image<T, C>,
    /// This many of the first entries are for different rows.
    unique: usize,
}

#[derive(Debug)]
struct Node<T, C> {
    parent: Option<u32>,
    tree: u32,
    /// How many snapshots are this state.
    holds: u32,
    children: u32,
    /// The XOR of the children, so the child itself when there is one.
    child: u32,
    delta: Delta<T, C>,
}

#[derive(Debug)]
struct Tree<T, C> {
    image: Image<T, C>,
    root: u32,
    /// The rows in all its deltas.
    weight: usize,
}

#[derive(Debug)]
pub struct Ledger<T, C> {
    nodes: Slab<Node<T, C>>,
    trees: Slab<Tree<T, C>>,
    /// The tree whose image the live rows equal, where they are not dirty.
    current: Option<u32>,
    by_ticket: Vec<Option<u32>>,
    snapshots: usize,
    spare_images: Vec<Image<T, C>>,
    spare_deltas: Vec<Delta<T, C>>,
    /// Rows wait here to be compared with the image.
    staging: Image<T, C>,
    seen: Bits,
    path: Vec<u32>,
}

macro_rules! default {
    ($($name:ident { $($field:ident)* })*) => {$(
        impl<T, C> Default for $name<T, C> {
            #[inline]
            fn default() -> Self {
                Self { $($field: Default::default()),* }
            }
        }
    )*};
}

default! {
    Delta { rows values unique }
    Node { parent tree holds children child delta }
    Tree { image root weight }
    Ledger { nodes trees current by_ticket snapshots spare_images spare_deltas staging seen path }
}

impl<T, C: Codec<T>> Delta<T, C> {
    /// Makes room for `more` entries.
    #[inline]
    fn reserve(&mut self, more: usize) {
        self.rows.reserve(more);
        self.values.grow(self.rows.len() + more);
    }

    #[inline(always)]
    fn push(&mut self, row: u32, from: &mut Image<T, C>, from_row: usize) {
        self.values.take(self.rows.len(), from, from_row);
        self.rows.push(row);
    }

    /// Drops the entries that do not count, and returns how many there were.
    fn dedup(&mut self, seen: &mut Bits) -> usize {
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
            self.values.forget(self.unique..len);
        }
        len - self.rows.len()
    }

    /// Gives back the memory of an earlier, much larger use.
    fn trim(&mut self) {
        if self.values.len() > 4 * self.rows.len() + 256 {
            self.values.shrink(self.rows.len());
            self.rows.shrink_to_fit();
        }
    }

    fn bytes(&self) -> usize {
        self.rows.capacity() * 4 + self.values.bytes()
    }
}

impl<T, C: Codec<T>> Ledger<T, C> {
    /// The state last saved or sought.
    #[inline]
    pub fn image(&self) -> Option<&Image<T, C>> {
        self.current.map(|tree| &self.trees[tree].image)
    }

    /// Whether no snapshot is left.
    pub fn is_idle(&self) -> bool {
        self.snapshots == 0
    }

    /// Saves the live rows, which differ from the image only where `dirty`, under `ticket`.
    pub fn save<'v>(
        &mut self,
        ticket: u32,
        dirty: &mut Bits,
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) where
        T: 'v,
    {
        self.release(ticket);
        let tree = match self.current {
            Some(tree) => self.update(tree, dirty, live),
            None => self.copy(dirty, live),
        };
        let root = self.trees[tree].root;
        self.nodes[root].holds += 1;
        self.snapshots += 1;
        if ticket as usize >= self.by_ticket.len() {
            self.by_ticket.resize(ticket as usize + 1, None);
        }
        self.by_ticket[ticket as usize] = Some(root);
    }

    /// The image of a ledger that [is idle](Self::is_idle). A new one is empty.
    pub fn idle_image(&mut self) -> &mut Image<T, C> {
        let tree = self.current.unwrap_or_else(|| self.plant(Image::default()));
        &mut self.trees[tree].image
    }

    /// Makes the present the root of `tree` or of a new tree, and returns that tree.
    fn update<'v>(
        &mut self,
        tree: u32,
        dirty: &mut Bits,
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) -> u32
    where
        T: 'v,
    {
        let Tree { image, root, weight } = &mut self.trees[tree];
        image.grow(live.len);
        if self.nodes[*root].holds + self.nodes[*root].children == 0 {
            dirty.batches(|rows| image.write::<true>(rows, live));
            return tree;
        }
        let heavy = *weight > live.len + 256;
        match dirty.count() {
            0 => return tree,
            count if heavy || self.is_dense(tree, count, dirty, live) => {
                return self.copy(dirty, live);
            }
            _ => {}
        }
        let old = self.trees[tree].root;
        dirty.batches(|rows| self.save_batch(tree, old, rows, live));
        self.staging.forget(0..self.staging.len());
        self.nodes[old].delta.trim();
        self.tidy(old);
        tree
    }

    /// Estimates, from a sample of the `count` dirty rows, whether many of them really changed.
    fn is_dense<'v>(
        &mut self,
        tree: u32,
        count: usize,
        dirty: &Bits,
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) -> bool
    where
        T: 'v,
    {
        const SAMPLES: usize = 16;
        if count * DENSE <= live.len || live.incomparable {
            return count * DENSE > live.len;
        }
        // Multiples of the golden ratio spread evenly, and fall in step with no pattern of rows.
        let rows: [u32; SAMPLES] = core::array::from_fn(|sample| {
            let fraction = u64::from((sample as u32).wrapping_mul(0x9E37_79B9));
            let start = ((fraction * live.len as u64) >> 32) as usize;
            dirty.next(start).or_else(|| dirty.next(0)).unwrap_or(0) as u32
        });
        self.staging.grow(SAMPLES);
        self.staging.write::<false>(&rows, live);
        let image = &self.trees[tree].image;
        let differs = |&sample: &usize| !image.same(rows[sample] as usize, &self.staging, sample);
        let changed = (0..SAMPLES).filter(differs).count();
        self.staging.forget(0..SAMPLES);
        (changed * DENSE) as u64 * count as u64 > live.len as u64 * SAMPLES as u64
    }

    /// Moves the rows that really changed into the image, and their old values into `old`'s delta.
    ///
    /// All of the game's code runs before the first change, so a panic leaves the tree sound.
    #[inline]
    fn save_batch<'v>(
        &mut self,
        tree: u32,
        old: u32,
        rows: &[u32],
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) where
        T: 'v,
    {
        self.trees[tree].image.prefetch(rows);
        for rows in rows.chunks((2048 / C::SIZE.max(1)).max(1)) {
            self.staging.grow(rows.len());
            self.staging.write::<false>(rows, live);
            let Tree { image, root, weight } = &mut self.trees[tree];
            let same = |image: &Image<T, C>, staging: &Image<T, C>, index: usize| {
                !live.incomparable && image.same(rows[index] as usize, staging, index)
            };
            if *root == old {
                if (0..rows.len()).all(|index| same(image, &self.staging, index)) {
                    continue;
                }
                *root =
                    self.nodes.insert(Node { tree, children: 1, child: old, ..Node::default() });
                self.nodes[old].parent = Some(*root);
                self.nodes[old].delta = self.spare_deltas.pop().unwrap_or_default();
            }
            let delta = &mut self.nodes[old].delta;
            delta.reserve(rows.len());
            for (index, &row) in rows.iter().enumerate() {
                if !same(image, &self.staging, index) {
                    delta.push(row, image, row as usize);
                    image.take(row as usize, &mut self.staging, index);
                }
            }
            *weight += delta.rows.len() - mem::replace(&mut delta.unique, delta.rows.len());
        }
    }

    /// Starts a tree with a full copy of the live rows.
    fn copy<'v>(
        &mut self,
        dirty: &mut Bits,
        live: &mut Live<'_, impl Fn(usize) -> Option<&'v T>>,
    ) -> u32
    where
        T: 'v,
    {
        let mut image = self.spare_images.pop().unwrap_or_default();
        image.grow(live.len);
        dirty.fill();
        dirty.batches(|rows| image.write::<true>(rows, live));
        self.plant(image)
    }

    /// Starts a tree from `image`, and makes it the current one.
    fn plant(&mut self, image: Image<T, C>) -> u32 {
        let root = self.nodes.insert(Node::default());
        let tree = self.trees.insert(Tree { image, root, weight: 0 });
        self.nodes[root].tree = tree;
        self.switch(tree);
        tree
    }

    /// Brings `ticket`'s state into the image, and adds the rows that this changes to `dirty`.
    /// Returns `false` if nothing was saved under it.
    pub fn seek(&mut self, ticket: u32, dirty: &mut Bits) -> bool {
        let Some(&Some(target)) = self.by_ticket.get(ticket as usize) else { return false };
        let tree = self.nodes[target].tree;
        if self.current != Some(tree) {
            dirty.fill();
            self.switch(tree);
        }
        self.trees[tree].image.grow(dirty.len());
        let old = self.trees[tree].root;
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
    pub fn release(&mut self, ticket: u32) {
        if let Some(node) = self.by_ticket.get_mut(ticket as usize).and_then(Option::take) {
            self.nodes[node].holds -= 1;
            self.snapshots -= 1;
            self.tidy(node);
        }
    }

    fn switch(&mut self, tree: u32) {
        if let Some(left) = self.current.replace(tree) {
            self.tidy(self.trees[left].root);
        }
    }

    /// Makes `node`, a child of the root, the root.
    #[inline]
    fn promote(&mut self, node: u32, mut changed: impl FnMut(usize)) {
        let mut delta = mem::take(&mut self.nodes[node].delta);
        let tree = &mut self.trees[self.nodes[node].tree];
        tree.weight -= delta.dedup(&mut self.seen);
        for (index, &row) in delta.rows.iter().enumerate() {
            if index.is_multiple_of(64) {
                tree.image.prefetch(&delta.rows[index..delta.rows.len().min(index + 64)]);
            }
            tree.image.swap(row as usize, &mut delta.values, index);
            changed(row as usize);
        }
        let old = mem::replace(&mut tree.root, node);
        self.nodes[old].delta = delta;
        self.unlink(node);
        self.link(old, node);
    }

    fn link(&mut self, node: u32, parent: u32) {
        self.nodes[node].parent = Some(parent);
        self.nodes[parent].children += 1;
        self.nodes[parent].child ^= node;
    }

    fn unlink(&mut self, node: u32) {
        if let Some(parent) = self.nodes[node].parent.take() {
            self.nodes[parent].children -= 1;
            self.nodes[parent].child ^= node;
        }
    }

    /// Removes `node` if no snapshot needs it, and then whatever that frees in turn.
    fn tidy(&mut self, mut node: u32) {
        loop {
            let Node { parent, tree, holds: 0, children: children @ ..=1, child, .. } =
                self.nodes[node]
            else {
                return;
            };
            node = match (parent, children) {
                (None, _) if self.current == Some(tree) => return,
                (None, 0) => return self.remove_tree(tree),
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
    fn merge(&mut self, node: u32, child: u32) -> bool {
        let len = self.nodes[node].delta.rows.len();
        if len > 2 * self.nodes[child].delta.rows.len() + 64 {
            return false;
        }
        let mut from = mem::take(&mut self.nodes[node].delta);
        let Node { delta, tree, .. } = &mut self.nodes[child];
        delta.reserve(len);
        for (index, &row) in from.rows.iter().enumerate() {
            delta.push(row, &mut from.values, index);
        }
        self.trees[*tree].weight += len;
        if delta.rows.len() > 2 * delta.unique {
            self.trees[*tree].weight -= delta.dedup(&mut self.seen);
        }
        self.nodes[node].delta = from;
        self.unlink(child);
        self.nodes[node].parent.into_iter().for_each(|parent| self.link(child, parent));
        self.remove(node);
        true
    }

    fn remove(&mut self, node: u32) {
        self.unlink(node);
        let Node { tree, mut delta, .. } = self.nodes.remove(node);
        self.trees[tree].weight -= delta.rows.len();
        if self.spare_deltas.len() < SPARE_DELTAS {
            delta.values.forget(0..delta.rows.len());
            delta.rows.clear();
            delta.unique = 0;
            self.spare_deltas.push(delta);
        }
    }

    fn remove_tree(&mut self, tree: u32) {
        let Tree { mut image, root, .. } = self.trees.remove(tree);
        self.nodes.remove(root);
        if self.spare_images.len() < SPARE_IMAGES {
            image.forget(0..image.len());
            self.spare_images.push(image);
        }
    }

    pub fn bytes(&self) -> usize {
        self.nodes.bytes(|node| node.delta.bytes())
            + self.trees.bytes(|tree| tree.image.bytes())
            + self.spare_images.iter().chain([&self.staging]).map(Image::bytes).sum::<usize>()
            + self.spare_deltas.iter().map(Delta::bytes).sum::<usize>()
            + self.by_ticket.capacity() * 8
            + self.seen.bytes()
    }
}
