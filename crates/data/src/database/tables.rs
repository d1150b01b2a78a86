//! Tables that refer to each other, once they are read.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use embergraph_error::Result;
use embergraph_store::{Names, write_whole};
use serde::{Deserialize, Serialize};

use super::{
    fields::{Field, FieldKind},
    schema::Schema,
};
use crate::rows::dates;

/// A column of one table whose cells name rows of another.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reference {
    /// The position of the table that has the column.
    pub from: usize,
    /// The column's name.
    pub column: String,
    /// The position of the table that it refers to.
    pub to: usize,
    /// For each row the one that it refers to, or `u32::MAX`.
    pub rows: Vec<u32>,
    /// The rows whose cell is filled, but names no row.
    pub dangling: Vec<usize>,
}

/// One table of a [`Database`]. If it has a key, its rows are in that order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct DatabaseTable {
    /// That of its file, without the ending.
    pub name: String,
    /// The number of its rows.
    pub rows: usize,
    /// The column that names them, if one does.
    pub key: Option<String>,
    pub(crate) keys: Names,
    /// Without keys, the rows' places in the file.
    pub(crate) lines: Vec<u32>,
    /// The columns that its times come from.
    pub time_columns: Vec<String>,
    /// When each row became known, in seconds since 1970, or NaN. A date without a time of day counts from its end.
    pub times: Option<Vec<f64>>,
    /// How long before that a row may have been there.
    pub(crate) delay: f64,
    pub(crate) fields: Vec<Field>,
    /// Each column's name, and in words what is done with it.
    pub notes: Vec<(String, String)>,
}

impl DatabaseTable {
    /// The key of `row`, or else its place in the file.
    pub fn name_of(&self, row: usize) -> String {
        let line = || format!("#{}", self.lines.get(row).map_or(row + 1, |&line| line as usize));
        self.keys.get(row).map_or_else(line, String::from)
    }

    /// Whether a question at `time` may see `row`.
    pub fn is_known_before(&self, row: usize, time: f64) -> bool {
        self.times.as_ref().is_none_or(|times| times[row] < time)
    }

    /// The first and the last date of its rows, if they have times.
    pub fn period(&self) -> Option<[String; 2]> {
        let known = || self.times.iter().flatten().copied().filter(|time| !time.is_nan());
        Some([known().reduce(f64::min)?, known().reduce(f64::max)?].map(|time| dates::printed(time - self.delay)))
    }
}

/// All choices that were made in reading, so that other tables can be read alike.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub schema: Schema,
    /// By table and column.
    pub kinds: BTreeMap<String, BTreeMap<String, FieldKind>>,
}

/// Tables that refer to each other, from [`DatabaseFiles::read_tables`](crate::DatabaseFiles::read_tables). A clone is cheap.
///
/// # Errors
/// [`Write`](embergraph_error::Error::Write) for a file that the system refuses.
#[derive(Debug, Clone, Default)]
pub struct Database {
    pub(crate) tables: Vec<Arc<DatabaseTable>>,
    pub(crate) references: Vec<Arc<Reference>>,
    pub(crate) layout: Layout,
    pub(crate) warnings: Vec<String>,
    pub(crate) doubts: Vec<String>,
}

impl Database {
    /// In the order of their names.
    pub fn tables(&self) -> &[Arc<DatabaseTable>] {
        &self.tables
    }

    /// Table after table.
    pub fn references(&self) -> &[Arc<Reference>] {
        &self.references
    }

    /// What a user should know, such as keys that point nowhere.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What names and contents leave open. A schema must answer these before any training.
    pub fn doubts(&self) -> &[String] {
        &self.doubts
    }

    /// All that was found, as the TOML that [`DatabaseFiles::with_schema`](crate::DatabaseFiles::with_schema) reads.
    pub fn schema(&self) -> String {
        self.layout.schema.to_toml()
    }

    /// Writes [`Self::schema`].
    pub fn save_schema(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |file| file.write_all(self.schema().as_bytes()))
    }
}
