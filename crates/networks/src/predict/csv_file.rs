//! CSV with an id in each row, which is safe to open in a spreadsheet.

use std::{
    io::{self, Write},
    path::Path,
};

use embergraph_data::Names;
use embergraph_error::{Error, Result};
use embergraph_store::{format_named, write_whole};

/// Puts a `'` before what would run as a formula. A signed number is none. Text that already has marks
/// before a formula gets one more, so that taking one off always gives the text back.
pub(crate) fn as_text(cell: String) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula && !is_number { format!("'{cell}") } else { cell }
}

/// Rows with their keys, or else their number, and then their cells.
pub(crate) struct Rows<'r> {
    pub header: Vec<String>,
    pub keys: Vec<(&'r str, &'r Names)>,
    pub count: usize,
    pub cells: Box<dyn Fn(usize) -> Vec<String> + 'r>,
}

/// The crate's own conversion would hide the kind, such as a closed pipe.
fn cause(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub(crate) fn write_records(
    out: &mut dyn Write,
    delimiter: u8,
    records: impl Iterator<Item = Vec<String>>,
) -> io::Result<()> {
    let mut csv = csv::WriterBuilder::new().delimiter(delimiter).from_writer(out);
    records.into_iter().try_for_each(|record| csv.write_record(record)).map_err(cause)?;
    csv.flush()
}

/// `formats` are all that the caller writes.
fn delimiter_of(path: &Path, formats: &[&str]) -> Result<u8> {
    Ok(if format_named(path, formats)? == Some("tsv") { b'\t' } else { b',' })
}

pub(crate) fn save_records(path: &Path, formats: &[&str], records: impl Iterator<Item = Vec<String>>) -> Result<()> {
    let delimiter = delimiter_of(path, formats)?;
    write_whole(path, |file| write_records(file, delimiter, records))
}

impl Rows<'_> {
    fn records(&self) -> impl Iterator<Item = Vec<String>> {
        let record = |row: usize| {
            self.keys.iter().map(|(_, ids)| as_text(ids.or_number(row))).chain((self.cells)(row)).collect()
        };
        std::iter::once(
            self.keys.iter().map(|(name, _)| as_text(name.to_string())).chain(self.header.clone()).collect(),
        )
        .chain((0..self.count).map(record))
    }

    pub fn write(&self, out: &mut dyn Write, delimiter: u8) -> io::Result<()> {
        write_records(out, delimiter, self.records())
    }

    pub fn save(&self, path: &Path, formats: &[&str]) -> Result<()> {
        save_records(path, formats, self.records())
    }
}

/// Saves what `write` makes as it goes, with the delimiter that `path` says, and gives what that returns.
pub(crate) fn save_streamed<T: Default>(
    path: &Path,
    formats: &[&str],
    write: impl FnOnce(&mut dyn Write, u8) -> io::Result<T>,
) -> Result<T> {
    let (delimiter, mut outcome) = (delimiter_of(path, formats)?, T::default());
    // An error of the rows passes through the writer inside the writer's own.
    let unwrapped = |error: Error| {
        let Error::Write { cause, .. } = &error else { return error };
        cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()).cloned().unwrap_or(error)
    };
    write_whole(path, |file| write(file, delimiter).map(|found| outcome = found)).map_err(unwrapped)?;
    Ok(outcome)
}
