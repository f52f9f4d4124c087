//! A copy of avian's contact graph.
//!
//! Each pair of colliders has a list of manifolds of its own, so cloning the graph would allocate
//! thousands of times. The copy keeps them all in one list instead.

use std::mem::take;

use super::avian::prelude::*;

pub(super) struct SavedContacts {
    /// Its pairs have no manifolds.
    graph: ContactGraph,
    /// How many each pair had, in the order of [`for_each_pair`].
    counts: Vec<usize>,
    manifolds: Vec<ContactManifold>,
}

impl SavedContacts {
    pub fn new(present: &mut ContactGraph) -> Self {
        let lists = take_lists(present);
        let graph = present.clone();
        let counts: Vec<_> = lists.iter().map(Vec::len).collect();
        let mut manifolds = Vec::with_capacity(counts.iter().sum());
        let mut lists = lists.into_iter();
        for_each_pair(present, |pair| {
            pair.manifolds = lists.next().unwrap_or_default();
            manifolds.extend_from_slice(&pair.manifolds);
        });
        Self { graph, counts, manifolds }
    }

    pub fn bytes(&self) -> usize {
        // The words are for the count, the graph's links, and the set of pairs.
        let for_each_pair =
            size_of::<ContactPair>() + size_of::<ContactEdge>() + 6 * size_of::<u64>();
        let for_each_point = if super::POINTS_ARE_BOXED { size_of::<ContactPoint>() } else { 0 };
        let points: usize = self.manifolds.iter().map(|manifold| manifold.points.len()).sum();
        self.counts.len() * for_each_pair
            + size_of_val(&self.manifolds[..])
            + points * for_each_point
    }

    /// Makes `present` the saved graph, using its lists again.
    pub fn write_to(&self, present: &mut ContactGraph) {
        let mut lists = take_lists(present).into_iter();
        present.clone_from(&self.graph);
        let mut counts = self.counts.iter();
        let mut manifolds = &self.manifolds[..];
        for_each_pair(present, |pair| {
            let (own, rest) = manifolds.split_at(counts.next().copied().unwrap_or_default());
            manifolds = rest;
            pair.manifolds = lists.next().unwrap_or_default();
            own.clone_into(&mut pair.manifolds);
        });
    }
}

fn take_lists(graph: &mut ContactGraph) -> Vec<Vec<ContactManifold>> {
    let mut lists = Vec::with_capacity(graph.active_pairs().len() + graph.sleeping_pairs().len());
    for_each_pair(graph, |pair| lists.push(take(&mut pair.manifolds)));
    lists
}

fn for_each_pair(graph: &mut ContactGraph, mut visit: impl FnMut(&mut ContactPair)) {
    graph.active_pairs_mut().iter_mut().for_each(&mut visit);
    graph.sleeping_pairs_mut().iter_mut().for_each(visit);
}
