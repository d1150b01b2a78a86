//! How one column becomes features.

use std::cmp::Reverse;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{Cycle, tokens::Tokens, unencoded::Cells};
use crate::rows::spelling::{folded, representatives};

/// The most categories of one column that get a feature. The rarer ones are all zeros.
pub(crate) const CATEGORY_LIMIT: usize = 100;

/// The most features for the words of a column of texts, and the most values for all its rows together.
const WORD_FEATURES: usize = 512;
const TEXT_VALUES: usize = 1 << 26;
/// The most rows whose tokens are counted.
const COUNTED_TEXTS: usize = 50_000;

/// The fewest numbers whose shape can be told.
const TELLING_ROWS: usize = 50;

/// Draws in a long tail: `asinh((x - center) / scale)`, which is linear near the center and a logarithm far from it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Squash {
    /// The value that becomes 0.
    pub center: f64,
    /// The distance from it at which the logarithm takes over.
    pub scale: f64,
}

pub(crate) fn moments(values: &[f64]) -> [f64; 2] {
    let count = values.len().max(1) as f64;
    let mean = values.iter().sum::<f64>() / count;
    [mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()]
}

impl Squash {
    /// One for `values` if a few of them would dwarf the others.
    pub fn fit(values: &[f64]) -> Option<Self> {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let (least, median) = (*sorted.first()?, sorted[sorted.len() / 2]);
        if sorted.len() < TELLING_ROWS || sorted.chunk_by(|a, b| a == b).nth(2).is_none() {
            return None;
        }
        let distance = |center: f64, share: f64| {
            let mut distances =
                Vec::from_iter(sorted.iter().map(|value| (value - center).abs()).filter(|&it| it > 0.0));
            let at = (share * distances.len() as f64) as usize;
            *distances.select_nth_unstable_by(at, f64::total_cmp).1
        };
        let [mean, deviation] = moments(values);
        let skew = values.iter().map(|value| ((value - mean) / deviation).powi(3)).sum::<f64>() / values.len() as f64;
        // The deviation of normal numbers is 1.48 times their median distance from the median.
        let usual = 1.48 * distance(median, 0.5);
        let squash = match median - least <= 3.0 * usual {
            true => Self { center: least, scale: distance(least, 0.05) },
            false => Self { center: median, scale: distance(median, 0.25) },
        };
        ((deviation > 2.0 * usual || skew.abs() > 2.0) && squash.scale.is_normal()).then_some(squash)
    }

    /// The squashed value.
    pub fn apply(self, value: f64) -> f64 {
        ((value - self.center) / self.scale).clamp(-1e150, 1e150).asinh()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scaling {
    /// Long tails are squashed.
    Robust,
    /// As in the runs that checkpoints of version 1 hold.
    Linear,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rule {
    /// With `flag`, a second feature is 1 where the cell is empty.
    Number {
        mean: f64,
        deviation: f64,
        flag: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        squash: Option<Squash>,
        /// For dates. Their features come last.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        cycles: Vec<Cycle>,
    },
    OneHot(Vec<String>),
    Text(Tokens),
}

impl Rule {
    /// Without `rows`, the statistics are those of all rows. `may_flag` allows a feature for empty cells.
    pub fn fit(cells: &Cells, rows: Option<&[usize]>, may_flag: bool, scaling: Scaling) -> Self {
        match cells {
            Cells::Numbers(all) => {
                let filled = || Vec::from_iter(all.iter().copied().filter(|value| !value.is_nan()));
                let of_rows = rows.into_iter().flatten().filter_map(|&row| all.get(row).copied());
                let mut known = Vec::from_iter(of_rows.filter(|value| !value.is_nan()));
                // A column may be filled only in rows without a label, such as those of another node type.
                if known.is_empty() {
                    known = filled();
                }
                let squash = if known.len() < TELLING_ROWS { Squash::fit(&filled()) } else { Squash::fit(&known) };
                let squash = squash.filter(|_| scaling == Scaling::Robust);
                squash.into_iter().for_each(|squash| known.iter_mut().for_each(|value| *value = squash.apply(*value)));
                let [mean, deviation] = moments(&known);
                let varies = known.iter().any(|value| *value != known[0]) && deviation.is_normal();
                let flag = may_flag && all.iter().any(|value| value.is_nan());
                let deviation = if varies { deviation } else { mean.abs().max(1.0) };
                Self::Number { mean, deviation, flag, squash, cycles: Vec::new() }
            }
            Cells::Categories(names, codes) => {
                let (names, mut counts) = (Vec::from_iter(names.iter()), vec![0; names.len()]);
                codes.iter().for_each(|&code| counts[code as usize] += 1);
                let mut totals: HashMap<&str, usize> = HashMap::new();
                for (at, count) in representatives(&names, &counts).into_iter().zip(&counts) {
                    *totals.entry(names[at]).or_default() += count;
                }
                let mut ranked = Vec::from_iter(totals);
                ranked
                    .sort_by_cached_key(|&(name, count)| (!name.is_empty(), Reverse(count), name.to_lowercase(), name));
                Self::OneHot(ranked.into_iter().take(CATEGORY_LIMIT).map(|(name, _)| name.into()).collect())
            }
        }
    }

    /// The same with the features of these cycles, for a column of dates.
    pub fn with_calendar(mut self, own: &[Cycle]) -> Self {
        if let Self::Number { cycles, .. } = &mut self {
            *cycles = own.into();
        }
        self
    }

    /// For a column of texts. Those of all rows are counted, since a node's neighbours need no labels.
    pub fn of_texts(cells: &Cells) -> Option<Self> {
        let Cells::Categories(names, codes) = cells else { return None };
        let counted = codes.iter().step_by(codes.len().div_ceil(COUNTED_TEXTS).max(1));
        let words = (TEXT_VALUES / codes.len().max(1) * 2 / 3).clamp(8, WORD_FEATURES);
        Some(Self::Text(Tokens::fit(counted.filter_map(|&code| names.get(code as usize)), [0, words, words / 2])))
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Number { flag, cycles, .. } => 1 + usize::from(*flag) + 2 * cycles.len(),
            Self::Text(tokens) => tokens.width(),
            Self::OneHot(categories) => categories.len(),
        }
    }

    /// The feature that is 1 for an empty cell.
    pub fn place_of_empty(&self) -> Option<usize> {
        match self {
            Self::Number { flag, .. } => flag.then_some(1),
            Self::OneHot(categories) => categories.iter().position(String::is_empty),
            Self::Text(_) => None,
        }
    }

    /// Passes the row, place and value of each feature that is not 0 to `set`. Returns the number of cells that are
    /// empty or of no known category, and `None` for cells of another kind.
    pub fn apply(&self, cells: &Cells, mut set: impl FnMut(usize, usize, f32)) -> Option<usize> {
        let mut blank = 0;
        match (self, cells) {
            (&Self::Number { mean, deviation, flag, squash, ref cycles }, Cells::Numbers(values)) => {
                for (row, &value) in values.iter().enumerate() {
                    blank += usize::from(value.is_nan());
                    match value.is_nan() {
                        false => set(row, 0, ((squash.map_or(value, |it| it.apply(value)) - mean) / deviation) as f32),
                        true if flag => set(row, 1, 1.0),
                        true => {}
                    }
                    let turns = cycles.iter().filter(|_| !value.is_nan()).flat_map(|cycle| cycle.features(value));
                    (1 + usize::from(flag)..).zip(turns).for_each(|(place, turn)| set(row, place, turn));
                }
            }
            (Self::Text(tokens), Cells::Categories(names, codes)) => {
                let places = tokens.places();
                for (row, text) in codes.iter().filter_map(|&code| names.get(code as usize)).enumerate() {
                    blank += usize::from(text.is_empty());
                    places.of(text, |place, value| set(row, place, value));
                }
            }
            (Self::OneHot(categories), Cells::Categories(names, codes)) => {
                let exact: HashMap<&str, usize> = categories.iter().map(String::as_str).zip(0..).collect();
                let alike: HashMap<_, _> =
                    categories.iter().enumerate().rev().map(|(at, it)| (folded(it), at)).collect();
                let places =
                    Vec::from_iter(names.iter().map(|name| exact.get(name).or_else(|| alike.get(&folded(name)))));
                for (row, &code) in codes.iter().enumerate() {
                    let place = places[code as usize];
                    blank += usize::from(place.is_none_or(|&place| categories[place].is_empty()));
                    place.into_iter().for_each(|&place| set(row, place, 1.0));
                }
            }
            _ => return None,
        }
        Some(blank)
    }
}
