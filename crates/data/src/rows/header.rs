//! A table's names, and batches of its cells.

use std::path::{Path, PathBuf};

use embergraph_error::{Error, Result};
use embergraph_store::Texts;
use hashbrown::HashMap;

use super::{Values, plain_name};

/// The most names that an error lists.
const LISTED_NAMES: usize = 50;

/// Some rows of some columns.
#[derive(Clone, Default)]
pub(crate) struct Batch {
    pub lines: Vec<u64>,
    pub columns: Vec<Values>,
    /// The lines among them that were passed over as comments.
    pub comments: Vec<u64>,
    /// Those whose last cells were left off, where the header allows that.
    pub short: Vec<u64>,
}

impl Batch {
    pub fn of_texts(lines: Vec<u64>, columns: Vec<Texts>) -> Self {
        Self { lines, columns: columns.into_iter().map(Values::Text).collect(), ..Self::default() }
    }

    pub fn rows(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|cells| cells.reordered(rows)).collect();
        Self {
            lines: rows.iter().map(|&row| self.lines[row]).collect(),
            columns,
            comments: self.comments.clone(),
            short: self.short.clone(),
        }
    }
}

/// A table's columns, and the errors that name them.
#[derive(Clone)]
pub(crate) struct Header {
    pub path: PathBuf,
    pub names: Vec<String>,
    /// The columns with each plain name.
    by_name: HashMap<String, Vec<usize>>,
    /// The columns of maps or of lists of text, which cannot be read.
    pub nested: Vec<String>,
    /// Whether the file names its columns. Else they have their numbers.
    pub has_names: bool,
    /// Whether the first row was taken for data with nothing to show that it is.
    pub is_doubtful: bool,
    /// What the file is, if it is a graph that was turned into a table. A row without a destination is then a node.
    pub form: Option<&'static str>,
    /// The rows above the table that were passed over.
    pub titles: usize,
    /// Whether a row may end early, as those do that were appended to a table before it got more columns.
    pub allows_short_rows: bool,
    /// What a row's number counts.
    pub unit: &'static str,
    /// A second file whose rows follow. Its lines have the bit [`Self::CONTINUED`].
    pub continued: Option<Box<Header>>,
}

impl Header {
    pub const CONTINUED: u64 = 1 << 63;

    pub fn new(path: &Path, names: Vec<String>, unit: &'static str) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        names.iter().enumerate().for_each(|(at, name)| by_name.entry(plain_name(name)).or_default().push(at));
        let (path, nested) = (path.into(), Vec::new());
        Self {
            path,
            names,
            by_name,
            nested,
            has_names: true,
            is_doubtful: false,
            form: None,
            titles: 0,
            allows_short_rows: false,
            unit,
            continued: None,
        }
    }

    /// Names one more column.
    pub fn push(&mut self, name: &str) {
        self.by_name.entry(plain_name(name)).or_default().push(self.names.len());
        self.names.push(name.into());
    }

    /// The file's name, and what was done with it apart from reading its rows.
    pub fn note(&self, comments: &[u64]) -> Option<(String, String)> {
        let form = self.form.map(|form| format!("read as {form}"));
        let titles = (self.titles > 0).then(|| format!("rows passed over as a title: {}", self.titles));
        let comments = comments
            .first()
            .map(|&first| format!("rows passed over as comments: {}, first in {}", comments.len(), self.place(first)));
        let parts = Vec::from_iter([form, titles, comments].into_iter().flatten());
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        (!parts.is_empty()).then(|| (name.into(), parts.join("; ")))
    }

    pub fn error(&self, reason: impl ToString) -> Error {
        Error::format(&self.path, reason)
    }

    pub fn place(&self, line: u64) -> String {
        format!("{} {line}", self.unit)
    }

    pub fn cell_error(&self, line: u64, column: usize, cell: &str, reason: impl std::fmt::Display) -> Error {
        let file = self.continued.as_deref().filter(|_| line & Self::CONTINUED != 0).unwrap_or(self);
        let place = file.place(line & !Self::CONTINUED);
        file.error(format!("{place}, column {:?}: {cell:?} {reason}", self.names[column]))
    }

    /// By its exact name, else whatever the letter case and spaces, else by its number from 1.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let plain = plain_name(name);
        let alike = self.by_name.get(&plain).map_or(&[][..], Vec::as_slice);
        let exact = Vec::from_iter(alike.iter().copied().filter(|&at| self.names[at] == name.trim()));
        for found in [&exact[..], if plain.is_empty() { &[] } else { alike }] {
            match *found {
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

    /// The only column that is called `name`, whatever the letter case and spaces.
    pub fn position(&self, name: &str) -> Option<usize> {
        if let [only] = self.by_name.get(&plain_name(name))?[..] { Some(only) } else { None }
    }

    /// [`Self::column`], for a part that need not be named.
    pub fn named(&self, name: &Option<String>) -> Result<Option<usize>> {
        name.as_deref().map(|name| self.column(name)).transpose()
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        self.find(name)?.ok_or_else(|| {
            let (listed, more) = self.names.split_at(self.names.len().min(LISTED_NAMES));
            let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            self.error(format!("has no column {name:?}; its columns are {listed:?}{more}"))
        })
    }
}
