//! Rows of fields in a text file.

use std::path::Path;

use embergraph_error::{Error, Result};

use super::{dialect::Dialect, numbers::is_spreadsheet_error};

/// Calls `read` with each row that has a field, without the empty fields at its end. The error gets
/// the file and the line.
pub(crate) fn for_each_row(
    path: &Path,
    mut read: impl FnMut(&[&str]) -> std::result::Result<(), String>,
) -> Result<()> {
    let text = std::fs::read_to_string(path).map_err(Error::read(path))?;
    let text = text.trim_start_matches('\u{feff}');
    let outcome = Dialect::of(text).without_comments().for_each_row(text, |row| {
        let mut fields = Vec::from_iter(row.cells().map(str::trim));
        while fields.pop_if(|last| last.is_empty()).is_some() {}
        match fields.iter().any(|field| field.contains(['\r', '\n'])) {
            true => Err("a quotation mark is not closed".into()),
            false if fields.is_empty() => Ok(true),
            false => read(&fields).map(|()| true),
        }
    });
    outcome.map_err(|(line, reason)| Error::format(path, format!("line {}: {reason}", line + 1)))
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
            numbers.push(field.parse().map_err(|_| format!("{field:?} is not a number"))?);
        }
        match *width.get_or_insert(numbers.len()) {
            expected if expected == numbers.len() => read(&numbers),
            expected => Err(format!("has {} numbers, but the first row has {expected}", numbers.len())),
        }
    })?;
    Ok(width.unwrap_or(0))
}
