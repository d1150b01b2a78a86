//! Tells classes from values in the column to predict, and reads them.

use embergraph_error::Result;

use super::{column::Column, numbering::Numbering};
use crate::{
    TargetKind, Targets,
    bytes::limits::CLASS_LIMIT,
    rows::numbers::{Mark, is_missing, is_spreadsheet_error},
};

pub(crate) struct Labels {
    pub targets: Targets,
    pub class_names: Vec<String>,
    pub note: String,
}

impl Labels {
    fn new(what: &str, targets: Targets, class_names: Vec<String>) -> Self {
        let rows = targets.num_rows();
        let note = match (0..rows).filter(|&row| !targets.is_known(row)).count() {
            0 => format!("the label: {what}"),
            unknown => format!("the label: {what}; {unknown} of {rows} rows have none"),
        };
        Self { targets, class_names, note }
    }
}

/// Whether whole numbers are amounts: there are many, with gaps between them, and a third occur once.
fn are_amounts(numbers: &[f64]) -> bool {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let counts = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(<[f64]>::len));
    let singles = counts.iter().filter(|&&count| count == 1).count();
    counts.len() > 20 && 3 * singles >= counts.len() && sorted[sorted.len() - 1] - sorted[0] > 1.5 * counts.len() as f64
}

/// Without `are_values`, numbers with fractions are values, and with `finds_amounts` some whole ones too.
pub(crate) fn labels_of(
    column: Column,
    are_values: Option<bool>,
    usual: Option<Mark>,
    finds_amounts: bool,
) -> Result<Labels> {
    let bare = column
        .cells
        .unit()
        .filter(|_| finds_amounts && are_values != Some(false))
        .map(|unit| column.cells.without(unit));
    let (names, cells) = (column.cells.names(), bare.as_ref().unwrap_or(column.cells));
    let mark = Mark::of(&names).or(usual).unwrap_or(Mark::Point);
    let look_like_values = || {
        let mark = cells.as_text().and_then(Mark::of).unwrap_or(mark);
        let numbers = Vec::from_iter(cells.names().iter().filter_map(|cell| mark.parse(cell)));
        cells.are_numbers()
            && (numbers.iter().any(|number| number.fract() != 0.0) || finds_amounts && are_amounts(&numbers))
    };
    if are_values.unwrap_or_else(look_like_values) {
        let values = column.placed(cells.numbers(usual), "")?.into_iter().map(|value| value as f32).collect();
        let targets = Targets::dense(TargetKind::Values, 1, values).map_err(|cause| column.header.error(cause))?;
        return Ok(Labels::new("values to predict", targets, Vec::new()));
    }
    let (mut spellings, mut codes) = (Numbering::default(), Vec::with_capacity(names.len()));
    for (row, cell) in names.iter().enumerate() {
        codes.push((!is_missing(cell)).then(|| spellings.number(cell)));
        if is_spreadsheet_error(cell) && !is_missing(cell) {
            return Err(column.error(row, "is a spreadsheet's error, and no class"));
        }
        if spellings.len() as f64 > CLASS_LIMIT {
            let reason = format!("is a class past the limit of {CLASS_LIMIT}; is --regression meant?");
            return Err(column.error(row, reason));
        }
    }
    let (classes, class_of) = spellings.merged(codes.iter().flatten());
    let mut names = Vec::from_iter(classes.iter().zip(0..));
    let value = |name: &str| mark.parse(name).unwrap_or(f64::INFINITY);
    names.sort_by(|a, b| value(a.0).total_cmp(&value(b.0)).then(a.cmp(b)));
    let mut sorted = vec![0; names.len()];
    (0..).zip(&names).for_each(|(class, &(_, code))| sorted[code] = class);
    let targets =
        Targets::classes(codes.into_iter().map(|code| code.map(|code| sorted[class_of[code as usize] as usize])));
    let joined = match (0..spellings.len()).find(|&at| classes.at(class_of[at] as usize) != spellings.texts.at(at)) {
        Some(at) => format!(", with {:?} read as {:?}", spellings.texts.at(at), classes.at(class_of[at] as usize)),
        None => String::new(),
    };
    let what = format!("{} classes{joined}", names.len());
    Ok(Labels::new(&what, targets, names.into_iter().map(|(name, _)| name.into()).collect()))
}
