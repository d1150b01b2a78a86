//! From columns to features, in a way that can be stored and repeated on other tables.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_sparse::SparseMatrix;
use embergraph_tensor::{DynTensor, Unchecked};
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    numeric::feature_tensor,
    one_hots::{ATOM_BLOCKS, OneHots, Vocabulary},
    rule::{Rule, Scaling},
    sparse::{entries_of, with_width},
    unencoded::{Cells, Roles, RowsOf, part_name},
};
use crate::{Columns, bytes::limits::zeros, rows::plain_name};

const COLUMNS: &str = "the columns of the model and of the data";
/// A column of a feature file with a number past this is standardised.
const LARGE: f32 = 100.0;
/// A larger file is used as it is, since it may not fit in memory.
const SCALED_VALUES: usize = 1 << 26;

/// How a dataset's [`Columns`] become features: each number's mean and deviation, and each text's
/// categories. [`Dataset::encoding`](crate::Dataset::encoding) makes one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub(crate) roles: Roles,
    pub(crate) columns: Vec<(String, Rule)>,
    /// The features that need no encoding. They come first.
    pub(crate) given: usize,
    /// The share of each column's cells that were empty or of no known category.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) blank: Vec<f64>,
    /// The given features that are standardised.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scaled: Vec<(usize, Rule)>,
    /// What the features of many graphs stand for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) one_hots: Option<OneHots>,
    /// Those of other tables. The sides' features come last, in this order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) attached: Vec<(RowsOf, Encoding)>,
}

fn values_of(given: &Tensor<2>) -> Vec<f32> {
    given.to_data().iter::<f32>().collect()
}

fn column_of(values: &[f32], width: usize, column: usize) -> Cells {
    Cells::Numbers(values.iter().skip(column).step_by(width).map(|&value| value.into()).collect())
}

fn rules_for_large(given: &Tensor<2>, rows: Option<&[usize]>) -> Vec<(usize, Rule)> {
    let [count, width] = given.dims();
    if !(1..=SCALED_VALUES).contains(&count.saturating_mul(width)) {
        return Vec::new();
    }
    let [least, most] = [given.clone().min_dim(0), given.clone().max_dim(0)].map(|row| values_of(&row));
    let large = Vec::from_iter((0..width).filter(|&column| least[column] < -LARGE || most[column] > LARGE));
    let values = if large.is_empty() { Vec::new() } else { values_of(given) };
    large
        .into_par_iter()
        .map(|column| (column, Rule::fit(&column_of(&values, width, column), rows, false, Scaling::Robust)))
        .collect()
}

/// Whether the same features, if they were dense, would get [`rules_for_large`].
pub(crate) fn has_large_numbers(given: &SparseMatrix) -> bool {
    given.shape()[0].saturating_mul(given.shape()[1]) <= SCALED_VALUES
        && entries_of(given).iter().any(|(.., value)| value.abs() > LARGE)
}

/// Whether `blank` of `rows` cells are too many for a column in which they had the share `usual`.
fn is_emptied(blank: usize, rows: usize, usual: f64) -> bool {
    blank == rows && usual.max(0.25).powf(rows as f64) < 1e-3 || rows >= 20 && blank as f64 / rows as f64 > usual + 0.5
}

impl Encoding {
    /// Without `rows`, the statistics are those of all rows.
    pub(crate) fn fit(columns: &Columns, given: &Tensor<2>, rows: Option<&[usize]>, scaling: Scaling) -> Self {
        let (mut roles, [count, width]) = (columns.roles(), given.dims());
        if !columns.are_from_tables() {
            roles.chosen = Some(Default::default());
        }
        // One flag says that a whole vector is missing.
        let later_parts = roles.vectors.iter().flat_map(|(name, &length)| (1..length).map(move |at| (name, at)));
        let later_parts = later_parts.take(columns.cells().len()).map(|(name, at)| part_name(name, at));
        let unflagged: HashSet<String> = later_parts.collect();
        let fit = |(name, cells): &(String, Cells)| {
            let texts = roles.texts.contains(name).then(|| Rule::of_texts(cells)).flatten();
            let rule = texts.unwrap_or_else(|| Rule::fit(cells, rows, !unflagged.contains(name), scaling));
            let rule = rule.with_calendar(roles.calendars.get(name).map_or(&[], Vec::as_slice));
            let blank = rule.apply(cells, |_, _, _| ()).unwrap_or(0) as f64 / count.max(1) as f64;
            ((name.clone(), rule), blank)
        };
        let (rules, blank) = columns.cells().par_iter().map(fit).unzip();
        let is_scaled = columns.are_raw() && !roles.lists_features && scaling == Scaling::Robust;
        let scaled = if is_scaled { rules_for_large(given, rows) } else { Vec::new() };
        Self { roles, columns: rules, given: width, blank, scaled, ..Self::default() }
    }

    pub(crate) fn of_graphs(one_hots: Option<OneHots>) -> Self {
        Self { one_hots, ..Self::default() }
    }

    /// The number of features that it gives a node.
    pub fn width(&self) -> usize {
        self.sides().fold(self.own_width(), |width, (_, side)| width.saturating_add(side.own_width()))
    }

    pub(super) fn own_width(&self) -> usize {
        self.columns.iter().fold(self.given, |width, (_, rule)| width.saturating_add(rule.width()))
    }

    /// The name of the column that a feature comes from. Those of a file of features are `feature 0` and so on.
    pub fn column_of(&self, feature: usize) -> String {
        if let Some(name) = self.attached_column_of(feature) {
            return name;
        }
        let mut of_atoms = ATOM_BLOCKS.iter().flat_map(|&(name, width)| std::iter::repeat_n(name, width));
        if let Some(name) = of_atoms.nth(feature).filter(|_| self.is_of_molecules()) {
            return name.into();
        }
        let mut end = self.given;
        let is_before_end = |(_, rule): &&(String, Rule)| {
            end += rule.width();
            feature < end
        };
        let column = self.columns.iter().filter(|_| feature >= self.given).find(is_before_end);
        let name = column.map(|(name, _)| name.clone()).or_else(|| self.one_hots.as_ref()?.name_of(feature));
        name.unwrap_or_else(|| format!("feature {feature}"))
    }

    /// The names of the tables' columns that become features.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        let attached = self.attached.iter().flat_map(|(_, table)| &table.columns);
        self.columns.iter().chain(attached).map(|(name, _)| &**name)
    }

    /// The columns to predict, if the data is many graphs from tables.
    pub fn target_names(&self) -> &[String] {
        &self.roles.targets
    }

    /// Whether the data is molecules from a column of SMILES.
    pub fn is_of_molecules(&self) -> bool {
        self.roles.smiles.is_some()
    }

    /// Whether the features are the degrees that stand in for those that graphs lack.
    pub fn gives_degrees(&self) -> bool {
        self.one_hots.as_ref().is_some_and(|one_hots| one_hots.vocabulary == Vocabulary::Degrees)
    }

    /// With that many sparse features before all others.
    pub(crate) fn behind(mut self, sparse: usize) -> Self {
        self.scaled.iter_mut().for_each(|(column, _)| *column += sparse);
        Self { given: self.given + sparse, ..self }
    }

    pub(crate) fn scales_given(&self) -> bool {
        !self.scaled.is_empty()
    }

    fn check_given(&self, columns: &Columns, found: usize) -> Result<()> {
        let is_open = self.roles.lists_features && columns.roles().lists_features;
        if found != self.given && !is_open {
            let what = "the numbers of features that the model and the data have apart from columns (see --features)";
            return Err(Error::mismatch(what, self.given.to_string(), found.to_string()));
        }
        Ok(())
    }

    pub(crate) fn apply_to_sparse(
        &self,
        columns: &Columns,
        sparse: &SparseMatrix,
        dense: Tensor<2>,
    ) -> Result<(SparseMatrix, Tensor<2>)> {
        let [found, beside] = [sparse.shape()[1], dense.dims()[1]];
        self.check_given(columns, found + beside)?;
        let width = self.given.saturating_sub(beside);
        let sparse = if found == width { sparse.clone() } else { with_width(sparse, width)? };
        Ok((sparse, Self { given: self.given - width, ..self.clone() }.apply(columns, dense)?))
    }

    fn scale(&self, given: Tensor<2>) -> Result<Tensor<2>> {
        if self.scaled.is_empty() {
            return Ok(given);
        }
        let (shape @ [_, width], mut values) = (given.dims(), values_of(&given));
        for (column, rule) in self.scaled.iter().filter(|(column, rule)| *column < width && rule.width() == 1) {
            rule.apply(&column_of(&values, width, *column), |row, _, value| values[row * width + column] = value);
        }
        feature_tensor(values, shape, &given.device())
    }

    /// The features of all columns, each row behind `start` zeros.
    pub(super) fn encode(
        &self,
        columns: &Columns,
        shape @ [rows, width]: [usize; 2],
        mut start: usize,
    ) -> Result<Vec<f32>> {
        let too_large =
            |reason| Error::unsuited("the table of encoded columns", format!("one that {reason}"), "smaller");
        let (mut values, ignored) =
            (zeros(shape).map_err(too_large)?, HashSet::<String>::from_iter(columns.roles().ignored));
        let exact: HashMap<&str, &Cells> = columns.cells().iter().map(|(name, cells)| (&**name, cells)).collect();
        let alike: HashMap<_, _> =
            columns.cells().iter().rev().map(|(name, cells)| (plain_name(name), cells)).collect();
        for (index, (name, rule)) in self.columns.iter().enumerate() {
            let mut set = |row: usize, place: usize, value: f32| values[row * width + start + place] += value;
            if ignored.contains(name) {
                rule.place_of_empty().into_iter().for_each(|place| (0..rows).for_each(|row| set(row, place, 1.0)));
            } else {
                let cells = exact.get(&**name).or_else(|| alike.get(&plain_name(name)));
                let Some(blank) = cells.and_then(|cells| rule.apply(cells, set)) else {
                    let kind = if matches!(rule, Rule::Number { .. }) { "numbers" } else { "categories" };
                    let found = Vec::from_iter(columns.cells().iter().map(|(name, _)| name).take(50));
                    let (needed, found) = (format!("{name:?} with {kind}"), format!("{found:?}"));
                    return Err(Error::mismatch(COLUMNS, needed, found));
                };
                if let Some(usual) = self.blank.get(index).filter(|&&usual| is_emptied(blank, rows, usual)) {
                    let needed = format!("{name:?} filled in {:.0}% of the rows", 100.0 * (1.0 - usual));
                    let found =
                        format!("{blank} of {rows} cells that are empty or new; mend it, or name it in --ignore");
                    return Err(Error::mismatch(COLUMNS, needed, found));
                }
            }
            start += rule.width();
        }
        Ok(values)
    }

    pub(crate) fn apply(&self, columns: &Columns, given: Tensor<2>) -> Result<Tensor<2>> {
        let ([rows, found], device) = (given.dims(), given.device());
        self.check_given(columns, found)?;
        let (given, kept) = (self.scale(given)?, found.min(self.given));
        let width = self.width() - kept;
        if width == 0 && kept == found {
            return Ok(given);
        }
        let mut values = self.encode(columns, [rows, width], self.given - kept)?;
        self.place_sides(columns, &mut values, self.own_width() - kept)?;
        let given = DynTensor::from(if kept == found || rows == 0 { given } else { given.narrow(1, 0, kept) });
        let dtype = given.accumulator();
        let encoded = DynTensor::from(feature_tensor(values, [rows, width], &device)?).cast(dtype)?;
        DynTensor::cat_along(1, vec![given.cast(dtype)?, encoded]).typed()
    }
}
