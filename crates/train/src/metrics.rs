//! How good predictions are.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use embergraph_data::{Metric, TargetKind, Targets};
use embergraph_error::{Error, Result};

use crate::{tensors::check_outputs, to_host};

/// The metrics that are defined for some predictions.
///
/// # Errors
/// [`Shape`](embergraph_error::Error::Shape) for outputs that do not fit the targets, and
/// [`Setting`](embergraph_error::Error::Setting) for a NaN among them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Metrics(BTreeMap<Metric, f64>);

/// The chance that a positive scores above a negative, with a tie as a half. It is `None` without
/// both, and with a NaN among the scores.
pub fn roc_auc(scored: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let mut scored: Vec<(f32, bool)> = scored.into_iter().collect();
    if scored.iter().any(|(score, _)| score.is_nan()) {
        return None;
    }
    scored.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut positives, mut negatives) = (0.0, 0.0, 0.0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        let own = tied.iter().filter(|(_, is_positive)| *is_positive).count() as f64;
        let others = tied.len() as f64 - own;
        wins += own * (negatives + others / 2.0);
        (positives, negatives) = (positives + own, negatives + others);
    }
    (positives * negatives > 0.0).then(|| wins / (positives * negatives))
}

/// The mean, over the positives, of the share of positives among those that score at least as high.
pub(crate) fn average_precision(scored: impl IntoIterator<Item = (f32, bool)>) -> Option<f64> {
    let mut scored = Vec::from_iter(scored);
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (mut sum, mut positives, mut seen) = (0.0, 0.0, 0.0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        let own = tied.iter().filter(|(_, is_positive)| *is_positive).count() as f64;
        (positives, seen) = (positives + own, seen + tied.len() as f64);
        sum += own * positives / seen;
    }
    (0.0 < positives && positives < seen).then(|| sum / positives)
}

/// The class that logits predict.
pub fn first_highest(logits: &[f32]) -> usize {
    (1..logits.len()).fold(0, |best, other| if logits[other] > logits[best] { other } else { best })
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// How some rows' predictions of one class or label stand to the truth.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The rows that have it.
    pub actual: usize,
    /// Those that are predicted to.
    pub predicted: usize,
    /// Those that are both.
    pub right: usize,
}

impl Tally {
    /// The share of the predicted rows that have it.
    pub fn precision(&self) -> Option<f64> {
        (self.predicted > 0).then(|| self.right as f64 / self.predicted as f64)
    }

    /// The share of the rows that have it that are found.
    pub fn recall(&self) -> Option<f64> {
        (self.actual > 0).then(|| self.right as f64 / self.actual as f64)
    }

    /// Counts one more row.
    pub fn count(&mut self, is_actual: bool, is_predicted: bool) {
        self.actual += usize::from(is_actual);
        self.predicted += usize::from(is_predicted);
        self.right += usize::from(is_actual && is_predicted);
    }
}

fn macro_f1(tallies: &[Tally]) -> Option<f64> {
    let seen = tallies.iter().filter(|tally| tally.actual + tally.predicted > 0);
    mean(seen.map(|tally| 2.0 * tally.right as f64 / (tally.actual + tally.predicted) as f64))
}

/// Refuses numbered rows of outputs with a NaN.
pub fn check_numbers<'o>(mut rows: impl Iterator<Item = (usize, &'o [f32])>) -> Result<()> {
    rows.find(|(_, own)| own.iter().any(|value| value.is_nan())).map_or(Ok(()), |(row, _)| {
        let (place, advice) = (format!("in row {row}"), Some("try a lower learning rate"));
        Err(Error::NotFinite { what: "the model's output", value: f64::NAN, place, advice })
    })
}

/// Measures pairs of a predicted and a true class.
pub fn measure_classes(rows: impl Iterator<Item = [usize; 2]>, classes: usize) -> Metrics {
    let mut tallies = vec![Tally::default(); classes];
    for [predicted, class] in rows {
        tallies[class].actual += 1;
        tallies[predicted].predicted += 1;
        tallies[class].right += usize::from(predicted == class);
    }
    let (right, all) = tallies.iter().fold((0, 0), |(right, all), tally| (right + tally.right, all + tally.actual));
    Metrics::default()
        .with(Metric::Accuracy, (all > 0).then(|| right as f64 / all as f64))
        .with(Metric::MacroF1, macro_f1(&tallies))
}

/// Measures the outputs of those of some rows that are known. There may be more classes than outputs.
pub fn measure_rows<'o>(rows: impl Iterator<Item = (usize, &'o [f32])>, targets: &Targets, width: usize) -> Metrics {
    let rows = Vec::from_iter(rows);
    let dense = || rows.iter().filter_map(|&(row, own)| Some((own, targets.row(row)?)));
    match targets.kind() {
        TargetKind::Class => Metrics::of_classes(
            &Vec::from_iter(rows.iter().filter_map(|&(row, own)| Some((own, targets.class(row)?)))),
            width.max(targets.width()),
        ),
        TargetKind::Labels => Metrics::of_labels(&Vec::from_iter(dense()), width),
        _ => {
            let errors = |column: usize| {
                let errors = dense().map(move |(own, truth)| f64::from(own[column]) - f64::from(truth[column]));
                errors.filter(|error| !error.is_nan())
            };
            let roots = (0..width).filter_map(|column| mean(errors(column).map(|error| error * error)).map(f64::sqrt));
            let explained = |column: usize| {
                let truths = || dense().map(|(_, truth)| f64::from(truth[column])).filter(|truth| !truth.is_nan());
                let center = mean(truths())?;
                let variance = mean(truths().map(|truth| (truth - center).powi(2))).filter(|&it| it > 0.0)?;
                Some(1.0 - mean(errors(column).map(|error| error * error))? / variance)
            };
            Metrics::default()
                .with(Metric::R2, mean((0..width).filter_map(explained)))
                .with(Metric::Mae, mean((0..width).flat_map(errors).map(f64::abs)))
                .with(Metric::Rmse, mean(roots))
        }
    }
}

/// The same for each label or value by itself. Classes have none.
pub fn measure_columns<'o>(rows: impl Iterator<Item = (usize, &'o [f32])>, targets: &Targets) -> Vec<Metrics> {
    let rows = Vec::from_iter(rows);
    let of_column = |column: usize| {
        let own = rows.iter().map(|&(row, outputs)| (row, &outputs[column..=column]));
        Some(measure_rows(own, &targets.column(column)?, 1))
    };
    (0..targets.width()).filter_map(of_column).collect()
}

impl Metrics {
    /// Measures `outputs`, which has a row for each of `targets`, on the rows that are known.
    ///
    /// The predicted class has the first highest logit, and a label is predicted by one above 0.
    pub fn of_outputs(outputs: Tensor<2>, targets: &Targets) -> Result<Self> {
        let width = targets.width();
        check_outputs(&outputs, [targets.num_rows(), width])?;
        let outputs = to_host(outputs);
        let known = || outputs.chunks(width.max(1)).enumerate().filter(|&(row, _)| targets.is_known(row));
        check_numbers(known())?;
        Ok(measure_rows(known(), targets, width))
    }

    fn of_classes(rows: &[(&[f32], usize)], classes: usize) -> Self {
        let margins = rows
            .iter()
            .filter(|(logits, _)| classes == 2 && logits.len() == 2)
            .map(|&(logits, class)| (logits[1] - logits[0], class == 1));
        let is_first_rarer = 2 * margins.clone().filter(|row| row.1).count() > rows.len();
        let of_rarer =
            |(margin, is_second): (f32, bool)| if is_first_rarer { (-margin, !is_second) } else { (margin, is_second) };
        measure_classes(rows.iter().map(|&(logits, class)| [first_highest(logits), class]), classes)
            .with(Metric::AveragePrecision, average_precision(margins.clone().map(of_rarer)))
            .with(Metric::RocAuc, roc_auc(margins))
    }

    fn of_labels(rows: &[(&[f32], &[f32])], labels: usize) -> Self {
        let column = |label: usize| {
            let known = rows.iter().filter(move |(_, truth)| !truth[label].is_nan());
            known.map(move |(logits, truth)| (logits[label], truth[label] == 1.0))
        };
        let tally = |label: usize| Tally {
            actual: column(label).filter(|cell| cell.1).count(),
            predicted: column(label).filter(|cell| cell.0 > 0.0).count(),
            right: column(label).filter(|cell| cell.0 > 0.0 && cell.1).count(),
        };
        Self::default()
            .with(Metric::Accuracy, mean((0..labels).flat_map(column).map(|cell| f64::from((cell.0 > 0.0) == cell.1))))
            .with(Metric::MacroF1, macro_f1(&Vec::from_iter((0..labels).map(tally))))
            .with(Metric::RocAuc, mean((0..labels).map(column).filter_map(roc_auc)))
            .with(Metric::AveragePrecision, mean((0..labels).map(column).filter_map(average_precision)))
    }

    /// MRR and the hits, from ranks that count from 1, such as those of [`filtered_rank`](crate::filtered_rank).
    pub fn of_ranks(ranks: &[f64]) -> Self {
        let hits = |k: usize| mean(ranks.iter().map(|&rank| f64::from(rank <= k as f64)));
        let mrr = Self::default().with(Metric::Mrr, mean(ranks.iter().map(|rank| rank.recip())));
        [1, 3, 10].into_iter().fold(mrr, |metrics, k| metrics.with(Metric::HitsAt(k), hits(k)))
    }

    pub(crate) fn with(mut self, metric: Metric, value: Option<f64>) -> Self {
        self.0.extend(value.map(|value| (metric, value)));
        self
    }

    pub(crate) fn joined(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The value of `metric`, if it is defined here.
    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.0.get(&metric).copied()
    }

    /// Each metric with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Metric, f64)> + '_ {
        self.0.iter().map(|(&metric, &value)| (metric, value))
    }
}
