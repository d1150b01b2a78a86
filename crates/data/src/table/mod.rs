//! A file of rows and named columns: delimited text, in gzip or not, or Parquet.

mod delimited;
mod heading;
pub(crate) mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
pub(crate) mod rows;

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use embergraph_kernels::{Error, Result};
use rayon::prelude::*;

use crate::names::Texts;
use delimited::Blocks;
pub(crate) use heading::{DESTINATIONS, Expected, IDS, SOURCES, plain_name};

/// The most names that an error lists.
const LISTED_NAMES: usize = 50;

/// Some rows of some columns.
pub(crate) struct Batch {
    pub lines: Vec<u64>,
    pub columns: Vec<Texts>,
}

impl Batch {
    fn new(columns: usize) -> Self {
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
    unit: &'static str,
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

#[allow(clippy::large_enum_variant, reason = "a program holds one or two")]
enum Body {
    Text(Blocks),
    #[cfg(feature = "parquet")]
    Parquet(parquet::RowGroups),
}

pub(crate) struct Table {
    pub header: Header,
    body: Body,
}

impl Table {
    /// The contents tell the format.
    pub fn open(path: &Path, expected: &Expected) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(Error::read(path))?);
        let header = Header { path: path.into(), names: vec![], nested: vec![], is_doubtful: false, unit: "line" };
        match file.fill_buf().map_err(Error::read(path))? {
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => {
                let groups = parquet::RowGroups::open(path, file.into_inner())?;
                let header = Header { names: groups.names(), nested: groups.nested(), unit: "row", ..header };
                Ok(Self { header, body: Body::Parquet(groups) })
            }
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0..=0x1f, ..] => Err(header.error("is Parquet, which needs the feature parquet")),
            [b'P', b'K', 3, 4, ..] => Err(header.error("is a workbook or another zip file; save the table as CSV")),
            _ => {
                let blocks = Blocks::open(path, file, expected)?;
                let (names, is_doubtful) = (blocks.heading.names.clone(), blocks.heading.is_doubtful);
                Ok(Self { header: Header { names, is_doubtful, ..header }, body: Body::Text(blocks) })
            }
        }
    }

    /// Passes batches of `columns`, which differ, to `prepare` on any thread, and the results to `take` in order.
    pub fn read<T: Send>(
        self,
        columns: &[usize],
        prepare: impl Fn(Batch) -> Result<T> + Sync,
        mut take: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let (Self { header, mut body }, at_once) = (self, 4 * rayon::current_num_threads());
        let mut next_round = || -> Result<Vec<Result<T>>> {
            match &mut body {
                Body::Text(blocks) => {
                    let round = std::iter::from_fn(|| blocks.next(&header.path).transpose()).take(at_once);
                    let round = round.collect::<Result<Vec<_>>>()?.into_par_iter();
                    Ok(round.map(|block| prepare(block.parse(&blocks.heading, &header, columns)?)).collect())
                }
                #[cfg(feature = "parquet")]
                Body::Parquet(groups) => {
                    let round = std::iter::from_fn(|| groups.next(&header.path, columns).transpose()).take(at_once);
                    Ok(round.collect::<Result<Vec<_>>>()?.into_par_iter().map(&prepare).collect())
                }
            }
        };
        let mut round = next_round()?;
        while !round.is_empty() {
            let (taken, next) =
                rayon::join(|| round.into_iter().try_for_each(|prepared| take(prepared?)), &mut next_round);
            round = taken.and(next)?;
        }
        Ok(())
    }

    /// All rows of `columns`, which differ.
    pub fn collect(self, columns: &[usize]) -> Result<Batch> {
        let mut all = Batch::new(columns.len());
        self.read(columns, Ok, |batch| {
            all.lines.extend(batch.lines);
            all.columns.iter_mut().zip(&batch.columns).for_each(|(cells, more)| cells.append(more));
            Ok(())
        })?;
        Ok(all)
    }
}
