//! Rows of fields in a text file.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};
use embergraph_kernels::{Error, Result};

use crate::table::rows::{Dialect, is_spreadsheet_error};

/// Calls `read` with each row that has a field, without the empty fields at its end. The error gets
/// the file and the line.
pub(crate) fn for_each_row(
    path: &Path,
    mut read: impl FnMut(&[&str]) -> std::result::Result<(), String>,
) -> Result<()> {
    let text = std::fs::read_to_string(path).map_err(Error::read(path))?;
    let (separator, mut record) = (Dialect::of(&text).separator, StringRecord::new());
    let mut reader = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    while reader.read_record(&mut record).map_err(|cause| Error::format(path, cause))? {
        let mut fields: Vec<&str> = record.iter().filter(|field| separator != b' ' || !field.is_empty()).collect();
        while fields.pop_if(|last| last.is_empty()).is_some() {}
        let outcome = match fields.iter().any(|field| field.contains(['\r', '\n'])) {
            true => Err("a quotation mark is not closed".into()),
            false if fields.is_empty() => Ok(()),
            false => read(&fields),
        };
        outcome.map_err(|reason| {
            // A record's position is before the empty lines that precede it.
            let rest = &text[record.position().map_or(0, |start| start.byte() as usize)..];
            let before = &text[..text.len() - rest.trim_start_matches(['\r', '\n']).len()];
            let line = 1 + before.matches('\n').count().max(before.matches('\r').count());
            Error::format(path, format!("line {line}: {reason}"))
        })?;
    }
    Ok(())
}

/// Calls `read` with each row of a table of numbers, and returns its width. Titles and headers above
/// the numbers, and lines that start with `#`, are passed over.
pub(crate) fn for_each_row_of_numbers(
    path: &Path,
    mut read: impl FnMut(&[f64]) -> std::result::Result<(), String>,
) -> Result<usize> {
    let (mut width, mut numbers) = (None, Vec::new());
    for_each_row(path, |fields| {
        let is_heading = || 2 * fields.iter().filter(|field| field.parse::<f64>().is_ok()).count() < fields.len();
        if fields[0].starts_with('#') && !is_spreadsheet_error(fields[0]) || width.is_none() && is_heading() {
            return Ok(());
        }
        numbers.clear();
        for field in fields {
            numbers.push(field.parse().map_err(|_| format!("{field:.40?} is not a number"))?);
        }
        match *width.get_or_insert(numbers.len()) {
            expected if expected == numbers.len() => read(&numbers),
            expected => Err(format!("has {} numbers, but the first row has {expected}", numbers.len())),
        }
    })?;
    Ok(width.unwrap_or(0))
}
