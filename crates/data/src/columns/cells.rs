//! Tells numbers, categories and labels from a column's text.

use embergraph_error::Result;

use super::{column::Column, encoding::CATEGORY_LIMIT, numbering::Numbering, unencoded::Cells};
use crate::{
    TargetKind, Targets,
    bytes::limits::CLASS_LIMIT,
    rows::numbers::{Mark, are_numbers, is_missing, is_spreadsheet_error, numbers},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Unknown,
    Numbers,
    Categories,
}

fn empty_cells(count: usize, fate: &str) -> String {
    match count {
        0 => String::new(),
        1 => format!("; 1 empty cell {fate}"),
        _ => format!("; {count} empty cells {fate}"),
    }
}

fn numbers_of(column: Column, usual: Option<Mark>, advice: &str) -> Result<Vec<f64>> {
    numbers(column.cells, usual).map_err(|(row, reason)| column.error(row, format!("{reason}{advice}")))
}

fn look_like_ids(values: &[f64]) -> bool {
    let mut seen = hashbrown::HashSet::new();
    values.len() >= 100 && values.iter().all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
}

/// The cells as features, unless the column is left out, and a note that says which.
pub(crate) fn cells_of(column: Column, kind: Kind, usual: Option<Mark>) -> Result<(Option<Cells>, String)> {
    let (rows, is_free) = (column.cells.len(), kind == Kind::Unknown);
    let left_out = |reason: &str| Ok((None, format!("left out: {reason}")));
    if kind == Kind::Numbers || is_free && are_numbers(column.cells) {
        let advice = if is_free { "; mend it, or name the column in --ignore or --categorical" } else { "" };
        let values = numbers_of(column, usual, advice)?;
        if is_free && values.iter().all(|&value| value == values[0]) {
            return left_out("all its cells are the same");
        }
        let empty = empty_cells(values.iter().filter(|value| value.is_nan()).count(), "filled and flagged");
        let doubt = if look_like_ids(&values) { "; whole and all different, so perhaps ids to --ignore" } else { "" };
        return Ok((Some(Cells::Numbers(values)), format!("numbers, standardised{empty}{doubt}")));
    }
    let mut categories = Numbering::default();
    let code = |cell: &str| categories.number(&if is_missing(cell) { String::new() } else { cell.to_lowercase() });
    let codes = Vec::from_iter(column.cells.iter().map(code));
    let missing = categories.find("");
    let empty = codes.iter().filter(|&&code| Some(code) == missing).count();
    let distinct = categories.len() - usize::from(missing.is_some());
    // In a handful of rows, any column has few repeats.
    let is_near_unique = distinct > 2 && 2 * distinct > rows - empty && (distinct > 10 || distinct == rows - empty);
    match categories.len() {
        1 if is_free => left_out(if empty > 0 { "it is empty" } else { "all its cells are the same" }),
        _ if is_free && is_near_unique => left_out(&format!("{distinct} different texts in {rows} rows")),
        count => {
            let kept = if count > CATEGORY_LIMIT { format!(", the commonest {CATEGORY_LIMIT}") } else { String::new() };
            let note = format!("{distinct} categories{kept}, one-hot{}", empty_cells(empty, "flagged"));
            Ok((Some(Cells::Categories(categories.texts.into(), codes)), note))
        }
    }
}

/// The targets, the names of their classes, and a note. Numbers with fractions are values in any case.
pub(crate) fn labels_of(
    column: Column,
    are_values: bool,
    usual: Option<Mark>,
) -> Result<(Targets, Vec<String>, String)> {
    let rows = column.cells.len();
    let note = |what: String, targets: &Targets| match (0..rows).filter(|&row| !targets.is_known(row)).count() {
        0 => format!("the label: {what}"),
        unknown => format!("the label: {what}; {unknown} of {rows} rows have none"),
    };
    let mark = Mark::of(column.cells).or(usual).unwrap_or(Mark::Point);
    let has_fraction = |cell: &str| mark.parse(cell).is_some_and(|value| value.fract() != 0.0);
    if are_values || are_numbers(column.cells) && column.cells.iter().any(has_fraction) {
        let values = numbers_of(column, usual, "")?.into_iter().map(|value| value as f32).collect();
        let targets = Targets::dense(TargetKind::Values, 1, values).map_err(|cause| column.header.error(cause))?;
        let note = note("values to predict".into(), &targets);
        return Ok((targets, Vec::new(), note));
    }
    let (mut classes, mut codes) = (Numbering::default(), Vec::with_capacity(rows));
    for (row, cell) in column.cells.iter().enumerate() {
        codes.push((!is_missing(cell)).then(|| classes.number(cell) as usize));
        if is_spreadsheet_error(cell) && !is_missing(cell) {
            return Err(column.error(row, "is a spreadsheet's error, and no class"));
        }
        if classes.len() as f64 > CLASS_LIMIT {
            return Err(
                column.error(row, format!("is a class past the limit of {CLASS_LIMIT}; is --regression meant?"))
            );
        }
    }
    let mut names = Vec::from_iter(classes.texts.iter().zip(0..));
    let value = |name: &str| mark.parse(name).unwrap_or(f64::INFINITY);
    names.sort_by(|a, b| value(a.0).total_cmp(&value(b.0)).then(a.cmp(b)));
    let mut sorted = vec![0; names.len()];
    (0..).zip(&names).for_each(|(class, &(_, code))| sorted[code] = class);
    let targets = Targets::classes(codes.into_iter().map(|code| code.map(|code| sorted[code])));
    let mut spellings = hashbrown::HashMap::new();
    let alike = names.iter().find_map(|&(name, _)| {
        Some((spellings.insert(name.to_lowercase().trim_end_matches('.').to_owned(), name)?, name))
    });
    let doubt = alike.map(|(one, other)| format!(", of which {one:?} and {other:?} look alike")).unwrap_or_default();
    let note = note(format!("{} classes{doubt}", names.len()), &targets);
    Ok((targets, names.into_iter().map(|(name, _)| name.into()).collect(), note))
}
