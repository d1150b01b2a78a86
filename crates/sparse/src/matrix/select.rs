//! Choosing rows or columns.

use std::collections::HashMap;

use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology, checked_count, ops};

use super::Per;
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

    /// The matrix without its empty rows or columns, and the id that each one of the result had. Those of `leading` come
    /// first, empty or not, and the others keep their order. So do the entries. O(entries log entries).
    pub fn compact(&self, per: Per, leading: impl Indices) -> Result<(Self, Vec<u32>)> {
        let (matrix, line) = self.with_rows_as(per)?;
        let ([lines, others], (rows, cols)) = (matrix.shape(), matrix.coo());
        let mut kept = read_list(line, leading, Some(lines))?;
        let mut new_ids = HashMap::new();
        if let Some((&id, _)) = kept.iter().zip(0u32..).find(|&(&id, new)| new_ids.insert(id, new).is_some()) {
            return Err(Error::DuplicateId { what: line, id: id as usize });
        }
        let mut filled = rows.to_vec();
        filled.sort_unstable();
        for id in filled.chunk_by(u32::eq).map(|run| run[0]) {
            new_ids.entry(id).or_insert_with(|| {
                kept.push(id);
                kept.len() as u32 - 1
            });
        }
        let pattern =
            Topology::of_entries([kept.len(), others], rows.iter().map(|id| new_ids[id]).collect(), cols.into())?;
        Ok((Self::new(Pattern::new(pattern), self.dyn_values())?.with_rows_as(per)?.0, kept))
    }

    /// The matrix whose rows are these rows or columns, and the word for one. Twice gives this one again.
    pub(super) fn with_rows_as(&self, per: Per) -> Result<(Self, &'static str)> {
        match per {
            Per::Row => Ok((self.clone(), "row")),
            Per::Column => Ok((self.transpose(), "column")),
            Per::Matrix => Err(Error::setting("the axis", "Per::Matrix", "Per::Row or Per::Column")),
        }
    }

    fn with_rows(&self, chosen: &[u32]) -> Result<Self> {
        self.of_rows(chosen.iter().map(|&row| self.topology().edges_at(Endpoint::Dst, row as usize)))
    }

    /// A row for each list of entries.
    pub(super) fn of_rows<'e>(&self, lists: impl ExactSizeIterator<Item = &'e [u32]> + Clone) -> Result<Self> {
        checked_count("entries", lists.clone().map(<[u32]>::len).sum())?;
        let rows = (0..).zip(lists.clone()).flat_map(|(row, entries)| std::iter::repeat_n(row, entries.len()));
        let (shape, entries) = ([lists.len(), self.shape()[1]], Selection::new("entry", lists.flatten(), self.nnz())?);
        let cols = entries.ids().iter().map(|&entry| self.coo().1[entry as usize]);
        let pattern = Topology::of_entries(shape, rows.collect(), cols.collect())?;
        Self::new(Pattern::new(pattern), ops::rows::gather(self.dyn_values(), &entries)?)
    }
}
