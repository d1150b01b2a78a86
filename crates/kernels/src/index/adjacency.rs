use std::{ops::Range, sync::Arc};

use super::{
    Ids,
    sort::{Sorted, sort_by_key},
};

/// Edges grouped by one of their ends: CSR or CSC. Within a row they are in id order.
#[derive(Debug)]
pub(crate) struct Adjacency {
    offsets: Vec<usize>,
    neighbors: Arc<Ids>,
    edge_ids: Arc<Ids>,
    #[cfg(feature = "gpu")]
    pub layout: crate::gpu::Layout,
}

impl Adjacency {
    /// Groups the positions of `keys`, which are below `rows`.
    /// Without `others`, an edge's neighbour is its own id.
    pub fn group(keys: &[u32], rows: usize, others: Option<&[u32]>) -> Self {
        let Sorted { offsets, positions, others: neighbors } = sort_by_key(keys, rows, others);
        let edge_ids = Ids::shared(positions);
        Self {
            offsets,
            neighbors: if others.is_some() { Ids::shared(neighbors) } else { edge_ids.clone() },
            edge_ids,
            #[cfg(feature = "gpu")]
            layout: Default::default(),
        }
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
