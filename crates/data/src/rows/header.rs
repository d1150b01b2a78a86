//! A table's names, and batches of its cells.

use std::path::PathBuf;

use embergraph_error::{Error, Result};
use embergraph_store::Texts;

use super::plain_name;

/// The most names that an error lists.
const LISTED_NAMES: usize = 50;

/// Some rows of some columns.
pub(crate) struct Batch {
    pub lines: Vec<u64>,
    pub columns: Vec<Texts>,
}

impl Batch {
    pub fn new(columns: usize) -> Self {
        Self { lines: Vec::new(), columns: vec![Texts::default(); columns] }
    }
}

/// A table's columns, and the errors that name them.
#[derive(Clone)]
pub(crate) struct Header {
    pub path: PathBuf,
    pub names: Vec<String>,
    /// The columns of lists or maps, which cannot be read.
    pub nested: Vec<String>,
    /// Whether the first row was taken for data with nothing to show that it is.
    pub is_doubtful: bool,
    /// What a row's number counts.
    pub unit: &'static str,
}

impl Header {
    pub fn error(&self, reason: impl ToString) -> Error {
        Error::format(&self.path, reason)
    }

    pub fn place(&self, line: u64) -> String {
        format!("{} {line}", self.unit)
    }

    pub fn cell_error(&self, line: u64, column: usize, cell: &str, reason: impl std::fmt::Display) -> Error {
        self.error(format!("{}, column {:?}: {cell:.60?} {reason}", self.place(line), self.names[column]))
    }

    /// By its exact name, else whatever the letter case and spaces, else by its number from 1.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let plain = plain_name(name);
        let is_exact: &dyn Fn(&String) -> bool = &|known| known == name.trim();
        for is_it in [is_exact, &|known| !plain.is_empty() && plain_name(known) == plain] {
            match Vec::from_iter((0..self.names.len()).filter(|&at| is_it(&self.names[at])))[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                [first, second, ..] => {
                    return Err(self.error(format!(
                        "columns {} and {} are both called {name:?}",
                        first + 1,
                        second + 1
                    )));
                }
            }
        }
        Ok(name.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).filter(|&at| at < self.names.len()))
    }

    /// [`Self::column`], for a part that need not be named.
    pub fn named(&self, name: &Option<String>) -> Result<Option<usize>> {
        name.as_deref().map(|name| self.column(name)).transpose()
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        self.find(name)?.ok_or_else(|| {
            let (listed, more) = self.names.split_at(self.names.len().min(LISTED_NAMES));
            let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            self.error(format!("has no column {name:?}; its columns are {listed:.40?}{more}"))
        })
    }
}
