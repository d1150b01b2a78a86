//! One column of a table.

use embergraph_error::{Error, Result};

use crate::rows::{Header, Values};

/// The cells of one column, with what an error about them needs.
#[derive(Clone, Copy)]
pub(crate) struct Column<'c> {
    pub header: &'c Header,
    pub index: usize,
    pub lines: &'c [u64],
    pub cells: &'c Values,
}

impl<'c> Column<'c> {
    pub fn name(&self) -> &'c str {
        &self.header.names[self.index]
    }

    pub fn error(&self, row: usize, reason: impl std::fmt::Display) -> Error {
        self.header.cell_error(self.lines[row], self.index, &self.cells.text(row), reason)
    }

    /// Places the fault of a parse, and puts `advice` behind it.
    pub fn placed<T>(&self, parsed: Result<T, (usize, &str)>, advice: &str) -> Result<T> {
        parsed.map_err(|(row, reason)| self.error(row, format!("{reason}{advice}")))
    }
}
