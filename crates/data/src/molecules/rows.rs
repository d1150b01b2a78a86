//! The rows of a table of SMILES, a few at a time.

use embergraph_error::Result;

use super::{
    molecule::Molecule,
    table::{Molecules, Opened},
};
use crate::rows::{Batch, Header};

/// One row, as its file has it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SmilesRow {
    /// Its line, or in a workbook or a Parquet file its row.
    pub line: u64,
    /// Its cell in the column of ids, if there is one.
    pub id: Option<String>,
    /// Its cell in that of SMILES.
    pub smiles: String,
}

impl SmilesRow {
    /// Its molecule, or else in words why there is none.
    pub fn molecule(&self) -> Result<Molecule, String> {
        Molecule::read(&self.smiles)
    }
}

/// Runs of rows, in memory that does not grow with a file of text or Parquet. [`Molecules::rows`] makes it.
#[allow(missing_debug_implementations, reason = "it holds a closure")]
pub struct SmilesRows {
    header: Header,
    has_ids: bool,
    batches: Box<dyn Iterator<Item = Result<Batch>>>,
}

impl Molecules {
    /// The SMILES and ids alone.
    pub fn rows(&self) -> Result<SmilesRows> {
        let Opened { table, smiles, id } = self.open()?;
        let (header, id) = (table.header.clone(), id.filter(|&id| id != smiles));
        Ok(SmilesRows {
            header,
            has_ids: id.is_some(),
            batches: table.batches([smiles].into_iter().chain(id).collect()),
        })
    }
}

impl SmilesRows {
    /// Whether the table has a column of ids.
    pub fn has_ids(&self) -> bool {
        self.has_ids
    }

    /// What [`SmilesRow::line`] counts: `line` or `row`.
    pub fn unit(&self) -> &'static str {
        self.header.unit
    }
}

impl Iterator for SmilesRows {
    type Item = Result<Vec<SmilesRow>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.batches.next()?.map(|Batch { lines, columns, .. }| {
            let row = |(at, line): (usize, u64)| SmilesRow {
                line,
                id: columns.get(1).map(|ids| ids.text(at)),
                smiles: columns[0].text(at),
            };
            lines.into_iter().enumerate().map(row).collect()
        }))
    }
}
