//! One column of a table, as text.

use embergraph_error::Error;
use embergraph_store::Texts;

use crate::rows::Header;

/// The cells of one column, with what an error about them needs.
#[derive(Clone, Copy)]
pub(crate) struct Column<'c> {
    pub header: &'c Header,
    pub index: usize,
    pub lines: &'c [u64],
    pub cells: &'c Texts,
}

impl Column<'_> {
    pub fn error(&self, row: usize, reason: impl std::fmt::Display) -> Error {
        self.header.cell_error(self.lines[row], self.index, self.cells.at(row), reason)
    }
}
