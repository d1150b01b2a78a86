//! Where a matrix's entries are, and how they merge into row-major order.

use std::sync::{Arc, OnceLock};

use embergraph_error::Result;
use embergraph_kernels::{Topology, cached};
use rayon::slice::ParallelSliceMut;

/// An entry is an edge from its column to its row, so that a product with the matrix is an SpMM.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub topology: Topology,
    /// Of this pattern, and of its transpose.
    merges: [Arc<OnceLock<Option<Merge>>>; 2],
}

pub(crate) struct Merge {
    pub merged: Pattern,
    /// An edge from each entry to its place in `merged`.
    pub slots: Topology,
}

/// A number that orders entries row by row.
pub(crate) fn key(row: usize, col: usize) -> u64 {
    (row as u64) << 32 | col as u64
}

impl Pattern {
    pub fn new(topology: Topology) -> Self {
        Self { topology, merges: Default::default() }
    }

    /// From distinct keys in ascending order.
    pub fn of_keys(shape: [usize; 2], keys: impl Iterator<Item = u64>) -> Result<Self> {
        let (rows, cols) = keys.map(|key| ((key >> 32) as u32, key as u32)).unzip();
        Topology::of_entries(shape, rows, cols).map(Self::new)
    }

    /// An entry for each distinct key, in row-major order.
    pub fn covering(shape: [usize; 2], keys: impl Iterator<Item = u64>) -> Result<Self> {
        let mut last = None;
        let mut keys = Vec::from_iter(keys.filter(|&key| last.replace(key) != Some(key)));
        keys.par_sort_unstable();
        keys.dedup();
        Self::of_keys(shape, keys.into_iter())
    }

    /// [`Self::covering`], and the entry of each key.
    pub fn holding(shape: [usize; 2], keys: impl Iterator<Item = u64>) -> Result<(Self, Vec<u32>)> {
        let mut sorted = Vec::from_iter(keys.zip(0usize..));
        sorted.par_sort_unstable();
        let (runs, mut slots) = (|| sorted.chunk_by(|a, b| a.0 == b.0), vec![0; sorted.len()]);
        let pattern = Self::of_keys(shape, runs().map(|repeats| repeats[0].0))?;
        for (slot, repeats) in (0..).zip(runs()) {
            repeats.iter().for_each(|&(_, position)| slots[position] = slot);
        }
        Ok((pattern, slots))
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.topology.num_dst(), self.topology.num_src()]
    }

    pub fn len(&self) -> usize {
        self.topology.num_edges()
    }

    pub fn transposed(&self) -> Self {
        let [own, transposed] = self.merges.clone();
        Self { topology: self.topology.reversed(), merges: [transposed, own] }
    }

    pub fn keys(&self) -> impl Iterator<Item = u64> + Clone + '_ {
        self.topology.edges().map(|(col, row)| key(row, col))
    }

    /// `None` if the entries are in row-major order without repeats.
    pub fn merge(&self) -> Option<&Merge> {
        let merge = || {
            let (merged, slots) = Self::holding(self.shape(), self.keys()).expect("the entries are those of a pattern");
            Merge { slots: Topology::of_groups(slots, merged.len()).expect("each slot has an entry"), merged }
        };
        cached(&self.merges[0], || (!self.keys().is_sorted_by(|a, b| a < b)).then(merge)).as_ref()
    }

    pub fn has_duplicate(&self) -> bool {
        self.merge().is_some_and(|merge| merge.merged.len() < self.len())
    }
}
