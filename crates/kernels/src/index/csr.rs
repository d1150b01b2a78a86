//! An adjacency's rows and neighbours, for the structures that it makes from them and keeps.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Csr<'a> {
    pub offsets: &'a [usize],
    pub neighbors: &'a [u32],
}

impl Csr<'_> {
    pub fn num_rows(self) -> usize {
        self.offsets.len() - 1
    }

    pub fn num_edges(self) -> usize {
        self.neighbors.len()
    }

    pub fn span(self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }
}
