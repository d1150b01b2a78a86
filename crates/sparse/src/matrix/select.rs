//! Choosing rows or columns.

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology, checked_count, ops};

use crate::{Indices, SparseMatrix, entries::Pattern, indices::read_list};

impl<const D: usize> SparseMatrix<D> {
    /// The matrix of the given rows, a list or a range, in that order. A row may be named twice.
    /// O(their entries) once the CSR is built.
    pub fn select_rows(&self, rows: impl Indices) -> Result<Self> {
        self.with_rows(&read_list("row", rows, Some(self.shape()[0]))?)
    }

    /// As [`Self::select_rows`], for columns.
    pub fn select_cols(&self, cols: impl Indices) -> Result<Self> {
        Ok(self.transpose().with_rows(&read_list("column", cols, Some(self.shape()[1]))?)?.transpose())
    }

    fn with_rows(&self, chosen: &[u32]) -> Result<Self> {
        let entries = chosen.iter().map(|&row| self.topology().edges_at(Endpoint::Dst, row as usize));
        checked_count("entries", entries.clone().map(<[u32]>::len).sum())?;
        let rows = (0..).zip(entries.clone()).flat_map(|(row, entries)| std::iter::repeat_n(row, entries.len()));
        let entries = Selection::new("entry", entries.flatten(), self.nnz())?;
        let cols = entries.ids().iter().map(|&entry| self.coo().1[entry as usize]);
        let pattern = Topology::of_entries([chosen.len(), self.shape()[1]], rows.collect(), cols.collect())?;
        Self::new(Pattern::new(pattern), ops::rows::gather(self.dyn_values(), &entries)?)
    }
}
