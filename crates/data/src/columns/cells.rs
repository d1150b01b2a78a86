//! Tells what kind of features a column holds, and reads them.

use embergraph_error::Result;

use super::{
    column::Column,
    numbering::Numbering,
    rule::{CATEGORY_LIMIT, Rule},
    telling::is_prose,
    unencoded::{Cells, part_name},
};
use crate::rows::{
    Values, dates,
    numbers::{Mark, is_missing},
    words::Words,
};

const ADVICE: &str = "; mend it, or name the column in --ignore or --categorical";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Unknown,
    Numbers,
    /// Numbers with this sign of a currency or of per cent.
    Amounts(char),
    Categories,
    /// Texts that differ too often to be categories.
    Texts,
    /// Whether the day comes before the month, if that is known.
    Dates(Option<bool>),
    /// Lists of this many numbers.
    Vectors(usize),
    /// Numbers, of which a typed time is the count of nanoseconds. Encodings of version 1 have them.
    Nanoseconds,
    /// Numbers or categories, as a run took them that a checkpoint of version 1 holds.
    Plain,
}

/// What became of a column. One that is left out has no cells.
pub(crate) struct Features {
    pub kind: Kind,
    pub cells: Vec<(String, Cells)>,
    pub note: String,
}

impl Features {
    fn left_out(reason: impl std::fmt::Display) -> Self {
        Self { kind: Kind::Unknown, cells: Vec::new(), note: format!("left out: {reason}") }
    }
}

fn empty_cells(count: usize, fate: &str) -> String {
    match count {
        0 => String::new(),
        1 => format!("; 1 empty cell {fate}"),
        _ => format!("; {count} empty cells {fate}"),
    }
}

fn are_whole_and_distinct(values: &[f64]) -> bool {
    let mut seen = hashbrown::HashSet::new();
    values.iter().all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
}

/// Why numbers say nothing of their nodes, if they do not.
pub(crate) fn uselessness(name: &str, values: &[f64]) -> Option<&'static str> {
    match values {
        _ if values.iter().all(|value| value.is_nan()) => Some("it is empty"),
        [first, ..] if values.iter().all(|value| value == first) => Some("all its cells are the same"),
        _ if values.len() < 20 => None,
        _ if values.is_sorted_by(|one, next| next - one == 1.0) => Some("it counts the rows"),
        _ if are_whole_and_distinct(values) && Words::of(name).has_id() => Some("it holds ids"),
        _ => None,
    }
}

fn measured(column: Column, kind: Kind, values: Vec<f64>, is_free: bool) -> Features {
    if let Some(reason) = is_free.then(|| uselessness(column.name(), &values)).flatten() {
        return Features::left_out(reason);
    }
    let empty = empty_cells(values.iter().filter(|value| value.is_nan()).count(), "filled and flagged");
    let what = if matches!(kind, Kind::Dates(_)) { "dates, as times and calendar features" } else { "numbers" };
    let note = format!("{what}, standardised{empty}");
    Features { kind, cells: vec![(column.name().into(), Cells::Numbers(values))], note }
}

fn vectors(column: Column, length: Option<usize>, advice: &str) -> Result<Features> {
    let lists = column.placed(column.cells.lists(), advice)?;
    let rows = || (0..column.cells.len()).map(|row| lists.at(row));
    let mut lengths = Vec::from_iter(rows().map(<[f64]>::len).filter(|&length| length > 0));
    lengths.sort_unstable();
    let usual = lengths.chunk_by(|a, b| a == b).max_by_key(|run| run.len());
    let length = match (length, usual) {
        (Some(length), _) => length,
        (None, Some(run)) if 10 * run.len() >= 9 * lengths.len() => run[0],
        (None, Some(_)) => return Ok(Features::left_out("it holds lists of different lengths")),
        (None, None) => return Ok(Features::left_out("it is empty")),
    };
    for (row, list) in rows().enumerate().filter(|(_, list)| !list.is_empty()) {
        if list.len() != length {
            return Err(column.error(row, format!("has {} numbers where {length} are usual{advice}", list.len())));
        }
        if list.iter().any(|&number| (number as f32).is_infinite()) {
            return Err(column.error(row, "has a number that is too large for a 32-bit float"));
        }
    }
    // A row that is empty grows as wide as the others.
    let filled = lists.numbers.len().max(1 << 20);
    if column.cells.len().saturating_mul(length) > filled.saturating_mul(64) {
        let reason = format!("is nearly empty, but its lists have {length} numbers; name it in --ignore");
        return Err(column.header.error(format!("column {:?} {reason}", column.name())));
    }
    let part = |at: usize| Cells::Numbers(rows().map(|list| list.get(at).copied().unwrap_or(f64::NAN)).collect());
    let empty = empty_cells(rows().filter(|list| list.is_empty()).count(), "filled and flagged");
    Ok(Features {
        kind: Kind::Vectors(length),
        cells: (0..length).map(|at| (part_name(column.name(), at), part(at))).collect(),
        note: format!("vectors of {length} numbers, standardised{empty}"),
    })
}

fn categories(column: Column, kind: Kind) -> Features {
    let is_free = matches!(kind, Kind::Unknown | Kind::Plain);
    let (mut names, rows) = (Numbering::default(), column.cells.len());
    let code = |cell: &str| names.number(if is_missing(cell) { "" } else { cell });
    let codes = Vec::from_iter(column.cells.names().iter().map(code));
    let missing = names.find("");
    let empty = codes.iter().filter(|&&code| Some(code) == missing).count();
    let count = names.merged(&codes).0.len();
    let distinct = count - usize::from(missing.is_some());
    // In a handful of rows, any column has few repeats.
    let is_near_unique = distinct > 2 && 2 * distinct > rows - empty && (distinct > 10 || distinct == rows - empty);
    let cells = Cells::Categories(names.texts.into(), codes);
    let has_words = || !Words::of(column.name()).has_id() && Rule::of_texts(&cells).is_some_and(|it| it.width() > 0);
    match count {
        _ if kind == Kind::Texts || kind == Kind::Unknown && is_near_unique && has_words() => Features {
            kind: Kind::Texts,
            note: format!(
                "{distinct} different texts, as hashed words and trigrams{}",
                if is_prose(&cells) { "" } else { ", unless they are mere names" }
            ),
            cells: vec![(column.name().into(), cells)],
        },
        1 if is_free => Features::left_out(if empty > 0 { "it is empty" } else { "all its cells are the same" }),
        _ if is_free && is_near_unique => Features::left_out(format!("{distinct} different texts in {rows} rows")),
        _ => {
            let kept = if count > CATEGORY_LIMIT { format!(", the commonest {CATEGORY_LIMIT}") } else { String::new() };
            Features {
                kind: Kind::Categories,
                cells: vec![(column.name().into(), cells)],
                note: format!("{distinct} categories{kept}, one-hot{}", empty_cells(empty, "flagged")),
            }
        }
    }
}

/// `usual` is the decimal mark of the file's other columns.
pub(crate) fn features_of(column: Column, kind: Kind, usual: Option<Mark>) -> Result<Features> {
    let (cells, is_free) = (column.cells, matches!(kind, Kind::Unknown | Kind::Plain));
    let advice = if is_free { ADVICE } else { "" };
    let kind = match kind {
        Kind::Plain if cells.are_numbers() => {
            let values = column.placed(cells.numbers(usual), advice)?;
            let is_constant = values.iter().all(|value| *value == values[0]);
            return Ok(measured(column, Kind::Numbers, values, is_constant));
        }
        Kind::Plain if matches!(cells, Values::Lists(_)) => return Ok(Features::left_out("it holds lists")),
        Kind::Unknown if cells.are_numbers() => Kind::Numbers,
        Kind::Unknown if cells.unit().is_some() => cells.unit().map_or(kind, Kind::Amounts),
        Kind::Unknown if cells.are_times() => Kind::Dates(None),
        Kind::Unknown if cells.are_lists() => return vectors(column, None, advice),
        known => known,
    };
    Ok(match (kind, cells) {
        (Kind::Nanoseconds, Values::Time(seconds)) => {
            measured(column, Kind::Numbers, seconds.iter().map(|seconds| seconds * 1e9).collect(), false)
        }
        (Kind::Numbers | Kind::Nanoseconds, _) => {
            measured(column, Kind::Numbers, column.placed(cells.numbers(usual), advice)?, is_free)
        }
        (Kind::Amounts(unit), _) => {
            measured(column, kind, column.placed(cells.without(unit).numbers(usual), advice)?, is_free)
        }
        (Kind::Dates(known), _) => {
            let is_day_first = cells.as_text().and_then(dates::order_of).or(known);
            measured(column, Kind::Dates(is_day_first), column.placed(cells.times(is_day_first), advice)?, is_free)
        }
        (Kind::Vectors(length), _) => vectors(column, Some(length), advice)?,
        (Kind::Categories | Kind::Texts | Kind::Unknown | Kind::Plain, _) => categories(column, kind),
    })
}
