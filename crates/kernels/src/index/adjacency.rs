use std::{ops::Range, sync::Arc};

use super::{
    Ids,
    sort::{Sorted, offsets_of_sorted, sort_by_key},
};

/// Edges grouped by one of their ends: CSR or CSC. Within a row they are in id order.
#[derive(Debug)]
pub(crate) struct Adjacency {
    offsets: Vec<usize>,
    neighbors: Arc<Ids>,
    edge_ids: Arc<Ids>,
    #[cfg(feature = "gpu")]
    derived: super::Derived,
}

impl Adjacency {
    /// Groups the positions of `keys`, which are below `rows`.
    /// Without `others`, an edge's neighbour is its own id.
    pub fn group(keys: &[u32], rows: usize, others: Option<Arc<Ids>>) -> Self {
        let own_ids = others.as_ref().is_none_or(|others| others.iter().copied().eq(0..keys.len() as u32));
        let (offsets, neighbors, edge_ids) = if keys.is_sorted() {
            let edge_ids = others.clone().filter(|_| own_ids).unwrap_or_else(|| Ids::positions(keys.len()));
            (offsets_of_sorted(keys, rows), others, edge_ids)
        } else {
            let moved = others.as_ref().filter(|_| !own_ids).map(|others| &others[..]);
            let Sorted { offsets, positions, others } = sort_by_key(keys, rows, moved);
            (offsets, moved.map(|_| Ids::shared(others)), Ids::shared(positions))
        };
        Self::of_valid(offsets, neighbors.unwrap_or_else(|| edge_ids.clone()), edge_ids)
    }

    pub(super) fn of_valid(offsets: Vec<usize>, neighbors: Arc<Ids>, edge_ids: Arc<Ids>) -> Self {
        Self {
            offsets,
            neighbors,
            edge_ids,
            #[cfg(feature = "gpu")]
            derived: Default::default(),
        }
    }

    /// What a GPU keeps for these edges.
    #[cfg(feature = "gpu")]
    pub fn derived<T: super::derived::Value>(&self, make: impl FnOnce() -> T) -> &T {
        self.derived.get_or_make(make)
    }

    pub fn num_rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn num_edges(&self) -> usize {
        self.edge_ids.len()
    }

    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Where the edges of `row` are in `neighbors` and `edge_ids`.
    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// [`Self::span`] of all of `rows`.
    #[inline(always)]
    pub fn spans(&self, rows: &Range<usize>) -> Range<usize> {
        self.offsets[rows.start]..self.offsets[rows.end]
    }

    #[inline(always)]
    pub fn neighbors(&self) -> &Ids {
        &self.neighbors
    }

    /// A permutation of `0..num_edges`.
    #[inline(always)]
    pub fn edge_ids(&self) -> &Ids {
        &self.edge_ids
    }
}
