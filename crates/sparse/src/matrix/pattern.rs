//! Where a matrix's entries are, and how they merge into row-major order.

use std::sync::{Arc, OnceLock};

use embergraph_kernels::{Topology, cached};
use rayon::slice::ParallelSliceMut;

/// An entry is an edge from its column to its row, so that a product with the matrix is an SpMM.
#[derive(Clone)]
pub(super) struct Pattern {
    pub topology: Topology,
    /// Of this pattern, and of its transpose.
    merges: [Arc<OnceLock<Option<Merge>>>; 2],
}

pub(super) struct Merge {
    pub merged: Pattern,
    /// An edge from each entry to its place in `merged`.
    pub slots: Topology,
}

impl Pattern {
    pub fn new(topology: Topology) -> Self {
        Self { topology, merges: Default::default() }
    }

    pub fn transposed(&self) -> Self {
        let [own, transposed] = self.merges.clone();
        Self { topology: self.topology.reversed(), merges: [transposed, own] }
    }

    /// A number for each entry that orders them row by row.
    pub fn keys(&self) -> impl Iterator<Item = u64> + Clone + '_ {
        self.topology.edges().map(|(col, row)| (row as u64) << 32 | col as u64)
    }

    /// `None` if the entries are in row-major order without repeats.
    pub fn merge(&self) -> Option<&Merge> {
        cached(&self.merges[0], || (!self.keys().is_sorted_by(|a, b| a < b)).then(|| self.sorted())).as_ref()
    }

    fn sorted(&self) -> Merge {
        let mut entries = Vec::from_iter(self.keys().zip(0u32..));
        entries.par_sort_unstable();
        let (mut rows, mut cols, mut slots) = (Vec::new(), Vec::new(), vec![0; entries.len()]);
        for (slot, repeats) in (0..).zip(entries.chunk_by(|a, b| a.0 == b.0)) {
            rows.push((repeats[0].0 >> 32) as u32);
            cols.push(repeats[0].0 as u32);
            repeats.iter().for_each(|&(_, entry)| slots[entry as usize] = slot);
        }
        let slots = Topology::of_groups(slots, rows.len()).expect("each slot has a row");
        let merged = Topology::of_entries([self.topology.num_dst(), self.topology.num_src()], rows, cols);
        Merge { merged: Self::new(merged.expect("the entries are those of a valid pattern")), slots }
    }
}
