//! Numbers as people write them: with a decimal point or comma, and with grouped digits.

use embergraph_store::Texts;
use rayon::prelude::*;

const MISSING: [&str; 7] = ["", "na", "n/a", "nan", "null", "\\n", "<na>"];
pub(super) const TOO_LARGE: &str = "is too large for a 32-bit float";
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// Whether a cell is empty, or is how a database or a statistics program writes that.
pub(crate) fn is_missing(cell: &str) -> bool {
    cell == "#N/A" || cell.len() <= 4 && MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Words that are missing values among numbers, but may be categories elsewhere.
pub(crate) fn is_missing_number(cell: &str) -> bool {
    is_missing(cell) || matches!(cell, "None" | "none" | "-" | "?" | ".")
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub fn parse(self, cell: &str) -> Option<f64> {
        let (decimal, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
            return None;
        }
        if let (Self::Point, Ok(number)) = (self, cell.parse()) {
            return Some(number);
        }
        let (whole, rest) = cell.split_once(decimal).unwrap_or((cell, ""));
        let digits = whole.trim_start_matches(['-', '+', '\u{2212}']);
        let groups = Vec::from_iter(digits.split(|mark| mark == group || GROUP_MARKS.contains(&mark)));
        let is_grouped = |(first, others): (&&str, &[&str])| {
            (1..=3).contains(&first.len()) && !first.starts_with('0') && others.iter().all(|part| part.len() == 3)
        };
        if groups.len() > 1 && !groups.split_first().is_some_and(is_grouped) {
            return None;
        }
        let sign = whole[..whole.len() - digits.len()].replace('\u{2212}', "-");
        format!("{sign}{}{}{rest}", groups.concat(), if rest.is_empty() { "" } else { "." }).parse().ok()
    }

    /// The mark that alone makes `cell` a number.
    fn shown_by(cell: &str) -> Option<Self> {
        match cell.contains(['.', ',']).then(|| [Self::Point, Self::Comma].map(|mark| mark.parse(cell).is_some()))? {
            [true, false] => Some(Self::Point),
            [false, true] => Some(Self::Comma),
            _ => None,
        }
    }

    /// What the first cell that leaves no doubt shows.
    pub fn of(cells: &Texts) -> Option<Self> {
        cells.iter().find_map(Self::shown_by)
    }
}

pub(crate) fn is_number(cell: &str) -> bool {
    Mark::Point.parse(cell).or_else(|| Mark::Comma.parse(cell)).is_some()
}

/// Whether more than half of the filled cells are numbers.
pub(crate) fn are_numbers(cells: &Texts) -> bool {
    let filled = (0..cells.len()).into_par_iter().with_min_len(1024).map(|row| cells.at(row));
    let filled = filled.filter(|cell| !is_missing_number(cell) && !is_spreadsheet_error(cell));
    filled.map(|cell| if is_number(cell) { 1 } else { -1 }).sum::<i64>() > 0
}

/// The cells' numbers, with NaN for those missing. The file's other columns give `usual`, which decides
/// where no cell here does. The error is a row and what is wrong with its cell.
pub(crate) fn numbers(cells: &Texts, usual: Option<Mark>) -> Result<Vec<f64>, (usize, &'static str)> {
    let mark = Mark::of(cells).or(usual);
    each_parsed(cells, |cell| match mark.unwrap_or(Mark::Point).parse(cell) {
        None if is_missing_number(cell) => Ok(f64::NAN),
        None if cell.eq_ignore_ascii_case("true") => Ok(1.0),
        None if cell.eq_ignore_ascii_case("false") => Ok(0.0),
        None if is_number(cell) => Err("has another decimal mark than the cells above it"),
        None => Err("is not a number"),
        Some(_) if mark.is_none() && cell.contains(',') => {
            Err("has a comma that may be a decimal mark or may group thousands; write numbers without grouping")
        }
        Some(number) if !(number as f32).is_finite() => Err(TOO_LARGE),
        Some(number) => Ok(number),
    })
}

/// Parses on all threads. The error is that of the first row that has one.
pub(super) fn each_parsed(
    cells: &Texts,
    parse: impl Fn(&str) -> Result<f64, &'static str> + Sync,
) -> Result<Vec<f64>, (usize, &'static str)> {
    let of_row = |row: usize| parse(cells.at(row)).map_err(|reason| (row, reason));
    let all: Result<Vec<f64>, _> = (0..cells.len()).into_par_iter().with_min_len(1024).map(of_row).collect();
    // The threads may have met a later fault first.
    all.map_err(|fault| (0..fault.0).find_map(|row| of_row(row).err()).unwrap_or(fault))
}

/// A spreadsheet's errors, such as `#REF!`, start with `#` too.
pub(crate) fn is_spreadsheet_error(cell: &str) -> bool {
    cell == "#N/A" || cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(char::is_lowercase)
}
