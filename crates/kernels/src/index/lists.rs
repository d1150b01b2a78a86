//! Each node's neighbours, for sums that read nothing of an edge but its ends.

use std::sync::Arc;

use super::{Adjacency, Cache, Ids, RawIndex, Topology};
use crate::{Endpoint, with_capacity};

/// New lists without edge ids. `fill` appends those of a row, given its old ones.
pub(super) fn rewritten(rows: &Adjacency, most: usize, fill: impl Fn(u32, &[u32], &mut Vec<u32>)) -> Adjacency {
    let mut neighbors = with_capacity(most);
    let end_of = |row: usize| {
        fill(row as u32, &rows.neighbors()[rows.span(row)], &mut neighbors);
        neighbors.len()
    };
    let offsets = std::iter::once(0).chain((0..rows.num_rows()).map(end_of)).collect();
    Adjacency::of_valid(offsets, Ids::shared(neighbors), None)
}

impl Topology {
    /// Whether each edge has its reverse.
    fn is_symmetric(&self) -> bool {
        struct Symmetric(bool);
        self.num_src() == self.num_dst() && self.derived(|| Symmetric(self.mirrors(self))).0
    }

    /// The neighbours of each node at `end`. With `adds_loops`, each destination has itself last, and else not at all;
    /// it must be a source too. An undirected graph has one set of lists for both ends.
    pub(crate) fn lists(&self, end: Endpoint, adds_loops: bool) -> Arc<Adjacency> {
        #[derive(Default)]
        struct Looped(Cache<Endpoint, Arc<Adjacency>>);

        let end = if end == Endpoint::Src && self.is_symmetric() { Endpoint::Dst } else { end };
        if !adds_loops {
            return self.adjacency(end).clone();
        }
        assert!(self.num_dst() <= self.num_src());
        self.derived(Looped::default).0.get_or_make(end, || {
            // One that is built for this alone is not kept.
            let group =
                || Arc::new(Adjacency::group(self.ends(end), self.count(end), Some(self.shared_ends(end.opposite()))));
            let given = self.adjacency_cell(end).get().cloned().unwrap_or_else(group);
            self.own(rewritten(&given, self.num_edges() + self.num_dst(), |row, old, new| {
                new.extend(old.iter().filter(|&&neighbor| neighbor != row));
                new.extend(((row as usize) < self.num_dst()).then_some(row));
            }))
        })
    }
}
