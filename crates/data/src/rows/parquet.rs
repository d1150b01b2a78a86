//! A Parquet file as a table of text, so that it means what the same table means as CSV.

use std::{fmt::Write, fs::File, path::Path};

use embergraph_error::{Error, Result};
use embergraph_store::Texts;
use parquet::{
    basic::{ConvertedType, LogicalType},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::{ByteArray, DataType},
    errors::{ParquetError, Result as Parsed},
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
    schema::types::ColumnDescPtr,
};

use super::Batch;
use crate::bytes::limits::{TEXT_BYTES, check_unpacked};

const BATCH_ROWS: usize = 1 << 16;

pub(super) struct RowGroups {
    file: SerializedFileReader<File>,
    /// The columns that hold one value in each row.
    flat: Vec<(usize, ColumnDescPtr)>,
    next_group: usize,
    readers: Vec<ColumnReader>,
    rows: u64,
    /// The bytes of the file, and those of the cells so far as CSV.
    packed: u64,
    unpacked: u64,
}

/// The parquet crate panics on some damaged files.
fn guarded<T>(path: &Path, read: impl FnOnce() -> Parsed<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    let outcome = outcome.unwrap_or_else(|_| Err(ParquetError::General("the file is damaged".into())));
    outcome.map_err(|cause| Error::format(path, cause))
}

fn read_cells<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescPtr,
    mut print: impl FnMut(&T::T, &mut String) -> Parsed<()>,
) -> Parsed<Texts> {
    let (mut levels, mut values, mut cells) = (Vec::new(), Vec::new(), Texts::default());
    let (rows, ..) = reader.read_records(BATCH_ROWS, Some(&mut levels), None, &mut values)?;
    let mut values = values.iter();
    for row in 0..rows {
        if levels.get(row).is_none_or(|&level| level == column.max_def_level()) {
            print(values.next().ok_or_else(|| ParquetError::EOF("a value is missing".into()))?, &mut cells.joined)?;
        }
        cells.ends.push(cells.joined.len() as u64);
    }
    Ok(cells)
}

fn cells(reader: &mut ColumnReader, column: &ColumnDescPtr) -> Parsed<Texts> {
    let print = |value: &dyn std::fmt::Display, text: &mut String| {
        write!(text, "{value}").map_err(|cause| ParquetError::General(cause.to_string()))
    };
    let bytes = |value: &ByteArray, text: &mut String| match (column.converted_type(), column.logical_type_ref()) {
        (ConvertedType::DECIMAL, _) | (_, Some(LogicalType::Float16)) => {
            print(&Field::convert_byte_array(column, value.clone())?, text)
        }
        (_, Some(LogicalType::Uuid)) => value.data().iter().enumerate().try_for_each(|(at, byte)| {
            print(&format_args!("{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" }), text)
        }),
        _ => print(&value.as_utf8()?.trim_ascii(), text),
    };
    match reader {
        ColumnReader::BoolColumnReader(reader) => read_cells(reader, column, |value, text| print(value, text)),
        ColumnReader::FloatColumnReader(reader) => read_cells(reader, column, |value, text| print(value, text)),
        ColumnReader::DoubleColumnReader(reader) => read_cells(reader, column, |value, text| print(value, text)),
        ColumnReader::Int32ColumnReader(reader) => {
            read_cells(reader, column, |&value, text| print(&Field::convert_int32(column, value), text))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            read_cells(reader, column, |&value, text| print(&Field::convert_int64(column, value), text))
        }
        ColumnReader::Int96ColumnReader(reader) => {
            read_cells(reader, column, |&value, text| print(&Field::convert_int96(column, value), text))
        }
        ColumnReader::ByteArrayColumnReader(reader) => read_cells(reader, column, bytes),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            read_cells(reader, column, |value, text| bytes(value, text))
        }
    }
}

impl RowGroups {
    pub fn open(path: &Path, file: File) -> Result<Self> {
        let packed = file.metadata().map_err(Error::read(path))?.len();
        let file = guarded(path, || SerializedFileReader::new(file))?;
        let columns = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
        let flat = columns.filter(|(_, column)| column.max_rep_level() == 0).collect();
        Ok(Self { file, flat, next_group: 0, readers: Vec::new(), rows: 0, packed, unpacked: 0 })
    }

    /// pandas' name for an index that has none becomes empty, as it is in CSV.
    pub fn names(&self) -> Vec<String> {
        self.flat.iter().map(|(_, column)| column.path().string().replace("__index_level_0__", "")).collect()
    }

    /// The names of the columns that hold lists or maps.
    pub fn nested(&self) -> Vec<String> {
        let columns = self.file.metadata().file_metadata().schema_descr().columns().iter();
        let mut names = Vec::from_iter(columns.filter(|c| c.max_rep_level() > 0).map(|c| c.path().parts()[0].clone()));
        names.dedup();
        names
    }

    pub fn next(&mut self, path: &Path, columns: &[usize]) -> Result<Option<Batch>> {
        guarded(path, || {
            loop {
                let readers = self.readers.iter_mut().zip(columns);
                let found: Vec<Texts> =
                    readers.map(|(reader, &at)| cells(reader, &self.flat[at].1)).collect::<Parsed<_>>()?;
                let count = found.first().map_or(0, Texts::len);
                if found.iter().any(|cells| cells.len() != count) {
                    return Err(ParquetError::EOF("the columns differ in length".into()));
                }
                self.unpacked += found.iter().map(|cells| (cells.joined.len() + count) as u64).sum::<u64>();
                check_unpacked(self.unpacked, self.packed, TEXT_BYTES).map_err(ParquetError::General)?;
                if count > 0 {
                    let lines = (self.rows + 1..).take(count).collect();
                    self.rows += count as u64;
                    return Ok(Some(Batch { lines, columns: found }));
                }
                if self.next_group == self.file.num_row_groups() {
                    return Ok(None);
                }
                let group = self.file.get_row_group(self.next_group)?;
                self.readers =
                    columns.iter().map(|&at| group.get_column_reader(self.flat[at].0)).collect::<Parsed<_>>()?;
                self.next_group += 1;
            }
        })
    }
}
