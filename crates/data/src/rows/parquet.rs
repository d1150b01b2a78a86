//! A Parquet file as batches of typed columns.

use std::{fs::File, path::Path};

use embergraph_error::{Error, Result};
use parquet::{
    column::reader::ColumnReader,
    file::reader::{FileReader, SerializedFileReader},
    schema::types::ColumnDescPtr,
};

use super::{
    Batch, Values,
    guarded::{DAMAGED, guarded},
    parquet_values,
};
use crate::bytes::limits::{TEXT_BYTES, check_unpacked};

const BATCH_ROWS: usize = 1 << 16;

pub(super) struct RowGroups {
    file: SerializedFileReader<File>,
    /// The columns that can be read, with their places in the file.
    readable: Vec<(usize, ColumnDescPtr)>,
    next_group: usize,
    readers: Vec<ColumnReader>,
    rows: u64,
    /// The bytes of the file, and about those of the cells so far as CSV.
    packed: u64,
    unpacked: u64,
}

fn name_of(column: &ColumnDescPtr) -> String {
    if column.max_rep_level() == 0 { column.path().string() } else { column.path().parts()[0].clone() }
}

/// pandas stores its index last, and says so in the file's metadata.
fn index_columns(file: &SerializedFileReader<File>) -> Option<Vec<serde_json::Value>> {
    let entry = file.metadata().file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    serde_json::from_str::<serde_json::Value>(entry.value.as_ref()?).ok()?["index_columns"].as_array().cloned()
}

fn bytes_as_text(values: &Values) -> usize {
    match values {
        Values::Text(cells) => cells.joined.len() + cells.len(),
        Values::Lists(lists) => 2 * lists.numbers.len() + lists.ends.len(),
        _ => 2 * values.len(),
    }
}

impl RowGroups {
    pub fn open(path: &Path, file: File) -> Result<Self> {
        let packed = file.metadata().map_err(Error::read(path))?.len();
        let file = guarded(DAMAGED, || SerializedFileReader::new(file).map_err(|cause| cause.to_string()));
        let file = file.map_err(|reason| Error::format(path, reason))?;
        let columns = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
        let mut readable = Vec::from_iter(columns.filter(|(_, column)| parquet_values::is_readable(column)));
        let index = index_columns(&file).unwrap_or_default();
        readable.sort_by_cached_key(|(_, column)| !index.contains(&name_of(column).into()));
        Ok(Self { file, readable, next_group: 0, readers: Vec::new(), rows: 0, packed, unpacked: 0 })
    }

    /// pandas' name for an index that has none becomes empty, as it is in CSV.
    pub fn names(&self) -> Vec<String> {
        self.readable.iter().map(|(_, column)| name_of(column).replace("__index_level_0__", "")).collect()
    }

    /// The names of the columns that cannot be read.
    pub fn nested(&self) -> Vec<String> {
        let columns = self.file.metadata().file_metadata().schema_descr().columns().iter();
        let mut names = Vec::from_iter(columns.filter(|column| !parquet_values::is_readable(column)).map(name_of));
        names.dedup();
        names
    }

    fn readers(&self, group: usize, columns: &[usize]) -> Result<Vec<ColumnReader>, String> {
        let group = guarded(DAMAGED, || self.file.get_row_group(group).map_err(|cause| cause.to_string()))?;
        let reader = |&at: &usize| in_column(&self.readable[at].1, || group.get_column_reader(self.readable[at].0));
        columns.iter().map(reader).collect()
    }

    pub fn sample(&self, most_rows: usize) -> Batch {
        let rows = most_rows.min((1 << 22) / self.readable.len().max(1)).max(1);
        let readers = self.readers(0, &Vec::from_iter(0..self.readable.len())).unwrap_or_default();
        let read = |(mut reader, (_, column)): (ColumnReader, &(usize, ColumnDescPtr))| {
            // Lists are no ids, and may be long.
            let rows = if column.max_rep_level() > 0 { 1 } else { rows };
            in_column(column, || parquet_values::read(&mut reader, column, rows)).unwrap_or_default()
        };
        let mut columns = Vec::from_iter(readers.into_iter().zip(&self.readable).map(read));
        columns.resize(self.readable.len(), Values::default());
        Batch {
            lines: (1..).take(columns.iter().map(Values::len).max().unwrap_or(0)).collect(),
            columns,
            ..Batch::default()
        }
    }

    pub fn next(&mut self, path: &Path, columns: &[usize]) -> Result<Option<Batch>> {
        self.next_batch(columns).map_err(|reason| Error::format(path, reason))
    }

    fn next_batch(&mut self, columns: &[usize]) -> Result<Option<Batch>, String> {
        loop {
            let mut found: Vec<Values> = Vec::new();
            for (reader, &at) in self.readers.iter_mut().zip(columns) {
                let column = &self.readable[at].1;
                let values = in_column(column, || parquet_values::read(reader, column, BATCH_ROWS))?;
                if found.first().is_some_and(|first| first.len() != values.len()) {
                    let first = name_of(&self.readable[columns[0]].1);
                    return Err(format!("the columns {first:?} and {:?} differ in length", name_of(column)));
                }
                self.unpacked += bytes_as_text(&values) as u64;
                check_unpacked(self.unpacked, self.packed, TEXT_BYTES)?;
                found.push(values);
            }
            if let Some(count @ 1..) = found.first().map(Values::len) {
                let lines = (self.rows + 1..).take(count).collect();
                self.rows += count as u64;
                return Ok(Some(Batch { lines, columns: found, ..Batch::default() }));
            }
            if self.next_group == self.file.num_row_groups() {
                let stated = self.file.metadata().file_metadata().num_rows();
                return match u64::try_from(stated) == Ok(self.rows) {
                    true => Ok(None),
                    false => Err(format!("is damaged: it has {} of its {stated} rows", self.rows)),
                };
            }
            self.readers = self.readers(self.next_group, columns)?;
            self.next_group += 1;
        }
    }
}

fn in_column<T>(column: &ColumnDescPtr, read: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T, String> {
    guarded(DAMAGED, || read().map_err(|cause| cause.to_string()))
        .map_err(|reason| format!("column {:?} cannot be read: {reason}", name_of(column)))
}
