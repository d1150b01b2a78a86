//! CSV with an id in each row, which is safe to open in a spreadsheet.

use std::path::Path;

use embergraph_data::Names;
use embergraph_error::Result;
use embergraph_store::write_whole;

/// Puts a `'` before what would run as a formula. A signed number is none. Text that already has marks
/// before a formula gets one more, so that taking one off always gives the text back.
pub(crate) fn as_text(cell: String) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    if is_formula && !is_number { format!("'{cell}") } else { cell }
}

/// Writes `rows` rows, each with its id or else its number, and then its `cells`.
pub(crate) fn write_csv(
    path: &Path,
    header: Vec<String>,
    (ids, rows): (&Names, usize),
    cells: impl Fn(usize) -> Vec<String>,
) -> Result<()> {
    write_whole(path, |file| {
        let mut csv = csv::Writer::from_writer(file);
        csv.write_record(["id".into()].into_iter().chain(header))?;
        (0..rows).try_for_each(|row| csv.write_record([as_text(ids.or_number(row))].into_iter().chain(cells(row))))?;
        csv.flush()
    })
}
