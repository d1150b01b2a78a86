//! What is scored without a model.

use embergraph_data::{Metric, TargetKind, Targets};

use crate::{Metrics, measure_rows};

/// The test metrics of always giving the training data's commonest class or median value, or for links of chance
/// and of recommending the most popular.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Baseline {
    /// Those that are defined.
    pub metrics: Metrics,
    /// The rows or links that were tested.
    pub rows: usize,
    /// Those of each class; for labels, the mean of those with and without one.
    pub(crate) class_rows: Vec<usize>,
    /// Those that a recall is the mean of.
    sources: usize,
}

/// How a score stands to the [`Baseline`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// The same, or worse.
    NoBetter,
    /// Better by less than about two standard errors.
    WithinNoise,
    /// Better by more.
    Better,
}

/// The rows of each class.
pub fn class_counts(targets: &Targets) -> Vec<usize> {
    let mut counts = vec![0; if targets.kind() == TargetKind::Class { targets.width() } else { 0 }];
    (0..targets.num_rows()).filter_map(|row| targets.class(row)).for_each(|class| counts[class] += 1);
    counts
}

/// The known labels or values in one column.
pub fn known_values(targets: &Targets, column: usize) -> Vec<f64> {
    let cells = (0..targets.num_rows()).filter_map(|row| Some(f64::from(targets.row(row)?[column])));
    cells.filter(|value| !value.is_nan()).collect()
}

/// The one output that suits `training` best.
pub(crate) fn usual_output(training: &Targets) -> Vec<f32> {
    let median = |column: usize| {
        let mut values = known_values(training, column);
        values.sort_unstable_by(f64::total_cmp);
        values.get(values.len() / 2).map_or(0.0, |&median| median as f32)
    };
    match training.kind() {
        TargetKind::Class => class_counts(training).into_iter().map(|count| count as f32).collect(),
        TargetKind::Labels => (0..training.width()).map(|label| median(label) - 0.5).collect(),
        _ => (0..training.width()).map(median).collect(),
    }
}

impl Baseline {
    /// That of rows on their own commonest class or median. All of them are known.
    pub fn of(targets: &Targets) -> Self {
        Self::of_output(&usual_output(targets), targets)
    }

    pub(crate) fn of_output(output: &[f32], targets: &Targets) -> Self {
        let rows = targets.num_rows();
        let class_rows = match targets.kind() {
            TargetKind::Labels => {
                let cells = (0..targets.width()).flat_map(|label| known_values(targets, label));
                let count = |value: f64| cells.clone().filter(|&cell| cell == value).count().div_ceil(targets.width());
                vec![count(0.0), count(1.0)]
            }
            _ => class_counts(targets),
        };
        Self {
            metrics: measure_rows((0..rows).map(|row| (row, output)), targets, output.len()),
            rows,
            class_rows,
            sources: 0,
        }
    }

    pub(crate) fn of_links([rows, sources]: [usize; 2], popular: Metrics) -> Self {
        Self { metrics: popular.with(Metric::RocAuc, Some(0.5)), rows, class_rows: Vec::new(), sources }
    }

    /// The number of terms in the mean that `metric` is.
    pub(crate) fn terms(&self, metric: Metric) -> f64 {
        if matches!(metric, Metric::RecallAt(_) | Metric::NdcgAt(_)) { self.sources as f64 } else { self.rows as f64 }
    }

    /// Judges a model's `score` on the same rows, if `metric` is defined here.
    pub fn verdict(&self, metric: Metric, score: f64) -> Option<Verdict> {
        let own = self.metrics.get(metric)?;
        let (gain, scale) = match metric {
            _ if metric.is_error() => (own - score, own),
            Metric::R2 => (score - own, 2.0 * (1.0 - own)),
            _ => (score - own, 2.0 * (own * (1.0 - own)).sqrt()),
        };
        Some(match gain {
            ..=0.0 => Verdict::NoBetter,
            _ if gain < scale / self.terms(metric).sqrt() => Verdict::WithinNoise,
            _ => Verdict::Better,
        })
    }
}
