//! From the cells of a row to its features, which are sparse.

use std::sync::Arc;

use embergraph_error::{Error, Result};
use hashbrown::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    DatabaseDataset, DatabaseTable,
    dataset::Asked,
    fields::{Field, FieldKind},
    tables::Layout,
};
use crate::{
    Cycle, Squash,
    columns::{
        rule::{CATEGORY_LIMIT, moments},
        tokens::{TokenPlaces, Tokens},
    },
    rows::plain_name,
};

/// The most rows of a table that statistics are taken from.
const FITTED_ROWS: usize = 50_000;
const QUANTILES: usize = 16;
/// Names would let a network learn rows by heart, so texts are learned more slowly than the rest.
const TEXT_SCALE: f32 = 0.4;

/// A number gives its standardised value, its quantile, and a flag where it is missing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Measure {
    squash: Option<Squash>,
    mean: f64,
    deviation: f64,
    /// Distinct values from the least to the largest, each with the share of rows below it.
    knots: Vec<[f32; 2]>,
}

impl Measure {
    const WIDTH: usize = 3;

    /// None for cells that are all alike.
    fn fit(cells: impl ExactSizeIterator<Item = f32>) -> Option<Self> {
        let (rows, mut known) = (cells.len(), Vec::from_iter(cells.filter(|cell| !cell.is_nan()).map(f64::from)));
        known.sort_unstable_by(f64::total_cmp);
        if known.first()? == known.last()? && known.len() == rows {
            return None;
        }
        let knot = |step: usize| {
            let value = known[step * (known.len() - 1) / QUANTILES];
            let middle = known.partition_point(|&it| it < value).midpoint(known.partition_point(|&it| it <= value));
            [value as f32, middle as f32 / known.len() as f32]
        };
        let mut knots = Vec::from_iter((0..=QUANTILES).map(knot));
        knots.dedup();
        let squash = Squash::fit(&known);
        squash.into_iter().for_each(|squash| known.iter_mut().for_each(|value| *value = squash.apply(*value)));
        let [mean, deviation] = moments(&known);
        Some(Self {
            squash,
            mean,
            deviation: if knots.len() > 1 && deviation.is_normal() { deviation } else { 1.0 },
            knots,
        })
    }

    /// A network knows nothing of values beyond those of its training, so they count as the nearest.
    fn apply(&self, cell: f32, mut add: impl FnMut(usize, f32)) {
        let (Some(&[least, _]), Some(&last), false) = (self.knots.first(), self.knots.last(), cell.is_nan()) else {
            return add(2, 1.0);
        };
        let cell = cell.max(least).min(last[0]);
        let value = self.squash.map_or(cell.into(), |squash| squash.apply(cell.into()));
        add(0, ((value - self.mean) / self.deviation) as f32);
        let between = self.knots.array_windows().find(|[_, above]| cell < above[0]);
        let share = between.map_or(last[1], |[[low, from], [high, to]]| {
            from + (to - from) * ((f64::from(cell) - f64::from(*low)) / (f64::from(*high) - f64::from(*low))) as f32
        });
        add(1, 3.0 * (share - 0.5));
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct FieldRule {
    name: String,
    /// One for each list of numbers.
    measures: Vec<Option<Measure>>,
    tokens: Tokens,
    /// Only dates have these, if only an empty list.
    cycles: Option<Vec<Cycle>>,
}

fn cycles_of(times: &[f64], rows: &[usize]) -> Option<Vec<Cycle>> {
    let known = Vec::from_iter(rows.iter().filter_map(|&row| times.get(row).copied()).filter(|time| !time.is_nan()));
    (!known.is_empty()).then(|| Cycle::all_of(&known))
}

impl FieldRule {
    /// Dates from `end` on were not known in training.
    fn fit(field: &Field, rows: &[usize], end: f64) -> Option<Self> {
        let texts = || rows.iter().map(|&row| field.words.at(row));
        let are_texts = field.kind == FieldKind::Words && {
            let distinct = HashSet::<&str>::from_iter(texts()).len();
            distinct > CATEGORY_LIMIT || 2 * distinct > rows.len()
        };
        let past =
            Vec::from_iter(rows.iter().copied().filter(|&row| field.times.get(row).is_some_and(|&time| time < end)));
        let rule = Self {
            name: field.name.clone(),
            measures: field.numbers.iter().map(|cells| Measure::fit(rows.iter().map(|&row| cells[row]))).collect(),
            tokens: Tokens::fit(texts(), if are_texts { Tokens::TEXTS } else { Tokens::CATEGORIES }),
            cycles: cycles_of(&field.times, &past),
        };
        (rule.width() > 0 || rule.cycles.is_some()).then_some(rule)
    }

    fn width(&self) -> usize {
        Measure::WIDTH * self.measures.iter().flatten().count() + self.tokens.width()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct TableRule {
    name: String,
    fields: Vec<FieldRule>,
    /// Those of its rows' own times.
    cycles: Vec<Cycle>,
}

/// How a database's tables are read and become features. A trained model has one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DatabaseEncoding {
    pub(super) layout: Layout,
    pub(super) asked: Asked,
    tables: Vec<TableRule>,
}

impl DatabaseEncoding {
    /// The table that the questions are about.
    pub fn entity(&self) -> &str {
        &self.asked.entity
    }

    /// The column that is predicted.
    pub fn label(&self) -> &str {
        self.asked.label.as_deref().unwrap_or_default()
    }

    /// The columns that become features, as `table.column`.
    pub fn column_names(&self) -> impl Iterator<Item = String> {
        self.tables.iter().flat_map(|table| table.fields.iter().map(|field| format!("{}.{}", table.name, field.name)))
    }

    /// The number of features of each table's rows, apart from their dates.
    pub fn widths(&self) -> Vec<usize> {
        self.tables.iter().map(|table| table.fields.iter().map(FieldRule::width).sum()).collect()
    }
}

/// The encoding for `data`, from the `rows` of each table that questions before `end` have seen.
pub fn fit_encoding(data: &DatabaseDataset, rows: &[Vec<u32>], end: f64) -> DatabaseEncoding {
    let of_table = |(table, rows): (&Arc<DatabaseTable>, &Vec<u32>)| {
        let rows =
            Vec::from_iter(rows.iter().step_by(rows.len().div_ceil(FITTED_ROWS).max(1)).map(|&row| row as usize));
        let fields = table.fields.par_iter().filter_map(|field| FieldRule::fit(field, &rows, end)).collect();
        let cycles = table.times.as_ref().and_then(|times| cycles_of(times, &rows)).unwrap_or_default();
        TableRule { name: table.name.clone(), fields, cycles }
    };
    let tables = Vec::from_iter(data.database.tables.iter().zip(rows).map(of_table));
    let mut layout = data.database.layout.clone();
    for (table, rule) in data.database.tables.iter().zip(&tables) {
        let is_used =
            |name: &String| table.time_columns.contains(name) || rule.fields.iter().any(|it| it.name == *name);
        layout.kinds.get_mut(&table.name).into_iter().for_each(|kinds| kinds.retain(|name, _| is_used(name)));
    }
    DatabaseEncoding { layout, asked: data.asked.clone(), tables }
}

/// What a cell is, for a look at one column alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell {
    /// A number or a date, or NaN.
    Number(f64),
    /// One number for each text.
    Code(u32),
}

/// One table's rules, with the cells that they are for.
#[derive(Debug)]
pub struct RowEncoder<'e> {
    fields: Vec<(&'e FieldRule, &'e Field, TokenPlaces)>,
    /// Those of the rows' own times.
    pub cycles: &'e [Cycle],
}

impl<'e> RowEncoder<'e> {
    /// One for each table of `data`, which was read with `encoding` or gave it.
    pub fn all(encoding: &'e DatabaseEncoding, data: &'e DatabaseDataset) -> Result<Vec<Self>> {
        let misfit =
            || Error::unsuited("the database", "read in another way than the model's", "read with its encoding");
        let of_table = |(rule, table): (&'e TableRule, &'e Arc<DatabaseTable>)| {
            let of_field = |rule: &'e FieldRule| {
                let fits = |field: &&Field| {
                    plain_name(&field.name) == plain_name(&rule.name)
                        && field.numbers.len() == rule.measures.len()
                        && matches!(field.kind, FieldKind::Times(..)) == rule.cycles.is_some()
                };
                let exact = table.fields.iter().filter(fits).find(|field| field.name == rule.name);
                Some((rule, exact.or(table.fields.iter().find(fits))?, rule.tokens.places()))
            };
            let fields = rule.fields.iter().map(of_field).collect::<Option<_>>()?;
            (plain_name(&rule.name) == plain_name(&table.name)).then_some(Self { fields, cycles: &rule.cycles })
        };
        let all: Option<Vec<Self>> = encoding.tables.iter().zip(&data.database.tables).map(of_table).collect();
        all.filter(|_| encoding.tables.len() == data.database.tables.len()).ok_or_else(misfit)
    }

    /// Each column's name and its number of features, in their order.
    pub fn columns(&self) -> impl Iterator<Item = (&'e str, usize)> {
        self.fields.iter().map(|(rule, ..)| (&*rule.name, rule.width()))
    }

    /// The columns of dates: the position among [`Self::columns`], the times, and their cycles.
    pub fn dates(&self) -> impl Iterator<Item = (usize, &'e [f64], &'e [Cycle])> {
        let dated = |(at, (rule, field, _)): (usize, &(&'e FieldRule, &'e Field, _))| {
            Some((at, &field.times[..], rule.cycles.as_deref()?))
        };
        self.fields.iter().enumerate().filter_map(dated)
    }

    /// That of the column at this position. Of vectors it is the first number.
    pub fn cell(&self, column: usize, row: usize) -> Cell {
        let field = self.fields[column].1;
        let number = field.numbers.first().map(|cells| cells[row].into()).or(field.times.get(row).copied());
        match field.words.code(row) {
            Some(code) if number.is_none() || !field.words.at(row).is_empty() => Cell::Code(code),
            _ => Cell::Number(number.unwrap_or(f64::NAN)),
        }
    }

    /// Passes the place and the value of each feature of `row` to `add`.
    pub fn encode(&self, row: usize, mut add: impl FnMut(usize, f32)) {
        let mut start = 0;
        for (rule, field, places) in &self.fields {
            for (measure, cells) in
                rule.measures.iter().zip(&field.numbers).filter_map(|(it, cells)| Some((it.as_ref()?, cells)))
            {
                measure.apply(cells[row], |place, value| add(start + place, value));
                start += Measure::WIDTH;
            }
            let (text, width) = (field.words.at(row), rule.tokens.width());
            if width > 0 && !text.is_empty() {
                let scale = if rule.tokens.has_words() { TEXT_SCALE } else { 1.0 };
                places.of(text, |place, value| add(start + place, scale * value));
            }
            start += width;
        }
    }
}
