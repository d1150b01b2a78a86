//! From columns to features, in a way that can be stored and repeated on other tables.

use std::{cmp::Reverse, collections::HashMap};

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked};
use serde::{Deserialize, Serialize};

use super::{
    numeric::feature_tensor,
    unencoded::{Cells, Roles},
};
use crate::{Columns, bytes::limits::zeros, rows::plain_name};

/// The most categories of one column that get a feature. The rarer ones are all zeros.
pub(crate) const CATEGORY_LIMIT: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rule {
    /// With `flag`, a second feature is 1 where the cell is empty.
    Number {
        mean: f64,
        deviation: f64,
        flag: bool,
    },
    OneHot(Vec<String>),
}

impl Rule {
    fn fit(cells: &Cells, rows: Option<&[usize]>) -> Self {
        match cells {
            Cells::Numbers(all) => {
                let of_rows = rows.into_iter().flatten().filter_map(|&row| all.get(row));
                let mut known = Vec::from_iter(of_rows.filter(|value| !value.is_nan()));
                // A column may be filled only in rows without a label, such as those of another node type.
                if known.is_empty() {
                    known.extend(all.iter().filter(|value| !value.is_nan()));
                }
                let count = known.len().max(1) as f64;
                let mean = known.iter().copied().sum::<f64>() / count;
                let deviation = (known.iter().map(|&value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
                let varies = known.iter().any(|value| *value != known[0]) && deviation.is_normal();
                let flag = all.iter().any(|value| value.is_nan());
                Self::Number { mean, deviation: if varies { deviation } else { mean.abs().max(1.0) }, flag }
            }
            Cells::Categories(names, codes) => {
                let mut ranked = Vec::from_iter(names.iter().map(|name| (0usize, name)));
                codes.iter().for_each(|&code| ranked[code as usize].0 += 1);
                ranked.sort_unstable_by_key(|&(count, name)| (!name.is_empty(), Reverse(count), name));
                Self::OneHot(ranked.into_iter().take(CATEGORY_LIMIT).map(|(_, name)| name.into()).collect())
            }
        }
    }

    fn width(&self) -> usize {
        match self {
            Self::Number { flag, .. } => 1 + usize::from(*flag),
            Self::OneHot(categories) => categories.len(),
        }
    }

    /// Fills the start of each of `rows`. Returns whether the cells are of this rule's kind.
    fn apply<'r>(&self, cells: &Cells, rows: impl Iterator<Item = &'r mut [f32]>) -> bool {
        match (self, cells) {
            (&Self::Number { mean, deviation, flag }, Cells::Numbers(values)) => {
                for (row, value) in rows.zip(values) {
                    match value.is_nan() {
                        false => row[0] = ((value - mean) / deviation) as f32,
                        true if flag => row[1] = 1.0,
                        true => {}
                    }
                }
            }
            (Self::OneHot(categories), Cells::Categories(names, codes)) => {
                let known: HashMap<&str, usize> = categories.iter().map(String::as_str).zip(0..).collect();
                let places = Vec::from_iter(names.iter().map(|name| known.get(name)));
                let chosen = rows.zip(codes).filter_map(|(row, &code)| Some((row, places[code as usize]?)));
                chosen.for_each(|(row, &place)| row[place] = 1.0);
            }
            _ => return false,
        }
        true
    }
}

/// How a dataset's [`Columns`] become features: each number's mean and deviation, and each text's
/// categories. [`Dataset::encoding`](crate::Dataset::encoding) makes one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub(crate) roles: Roles,
    pub(crate) columns: Vec<(String, Rule)>,
    /// The features that need no encoding. They come first.
    pub(crate) given: usize,
}

impl Encoding {
    /// Without `rows`, the statistics are those of all rows.
    pub(crate) fn fit(columns: &Columns, given: usize, rows: Option<&[usize]>) -> Self {
        let rules = columns.cells().iter().map(|(name, cells)| (name.clone(), Rule::fit(cells, rows)));
        Self { roles: columns.roles(), columns: rules.collect(), given }
    }

    /// The number of features that it gives.
    pub fn width(&self) -> usize {
        self.columns.iter().fold(self.given, |width, (_, rule)| width.saturating_add(rule.width()))
    }

    pub(crate) fn apply(&self, columns: &Columns, given: Tensor<2>) -> Result<Tensor<2>> {
        let ([rows, found], device) = (given.dims(), given.device());
        let is_open = self.roles.lists_features && columns.roles().lists_features;
        if found != self.given && !is_open {
            let what = "the numbers of features that the model and the data have apart from columns (see --features)";
            return Err(Error::mismatch(what, self.given.to_string(), found.to_string()));
        }
        let kept = found.min(self.given);
        let width = self.width() - kept;
        if width == 0 && kept == found {
            return Ok(given);
        }
        let too_large =
            |reason| Error::unsuited("the table of encoded columns", format!("one that {reason}"), "smaller");
        let (mut values, mut start) = (zeros([rows, width]).map_err(too_large)?, self.given - kept);
        for (name, rule) in &self.columns {
            let named = |is_it: &dyn Fn(&str) -> bool| columns.cells().iter().find(|(known, _)| is_it(known));
            let cells = named(&|known| known == name).or_else(|| named(&|known| plain_name(known) == plain_name(name)));
            let places = values.chunks_mut(width.max(1)).map(|row| &mut row[start..]);
            if !cells.is_some_and(|(_, cells)| rule.apply(cells, places)) {
                let kind = if matches!(rule, Rule::OneHot(_)) { "categories" } else { "numbers" };
                let found = Vec::from_iter(columns.cells().iter().map(|(name, _)| name));
                let (needed, found) = (format!("{name:?} with {kind}"), format!("{found:?}"));
                return Err(Error::mismatch("the columns of the model and of the data", needed, found));
            }
            start += rule.width();
        }
        let given = DynTensor::from(if kept == found || rows == 0 { given } else { given.narrow(1, 0, kept) });
        let dtype = given.accumulator();
        let encoded = DynTensor::from(feature_tensor(values, [rows, width], &device)?).cast(dtype)?;
        DynTensor::cat_along(1, vec![given.cast(dtype)?, encoded]).typed()
    }
}
