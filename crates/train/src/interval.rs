//! How far a score on a few test rows can be from that on all such rows.

use embergraph_data::Metric;

use crate::{Baseline, Metrics};

/// The standard errors on each side that hold 95%.
const Z: f64 = 1.96;

/// Wilson's, for a mean of `rows` numbers from 0 to 1.
fn of_share(share: f64, rows: f64) -> [f64; 2] {
    let prior = Z * Z / rows;
    let half = Z * (share * (1.0 - share) / rows + prior / (4.0 * rows)).sqrt();
    [-half, half].map(|half| ((share + prior / 2.0 + half) / (1.0 + prior)).clamp(0.0, 1.0))
}

/// The rows of which a share would vary as much as this ROC AUC does by Hanley and McNeil (1982), in the form of
/// Newcombe (2006), which is the same for either class as the positive one.
fn rows_behind_auc(auc: f64, [one, other]: [f64; 2]) -> f64 {
    one * other / (1.0 + (one.midpoint(other) - 1.0) * ((1.0 - auc) / (2.0 - auc) + auc / (1.0 + auc)))
}

impl Baseline {
    /// A 95% interval for `metric` among a model's `scores` on the same rows. It covers the draw of those rows, and not
    /// that of the training. For macro F1, average precision, RMSE and R² it is approximate.
    pub fn interval(&self, metric: Metric, scores: &Metrics) -> Option<[f64; 2]> {
        let (score, rows) = (scores.get(metric)?, self.terms(metric));
        let counts = Vec::from_iter(self.class_rows.iter().filter(|&&count| count > 0).map(|&count| count as f64));
        let [rarer, commoner] = [f64::min, f64::max].map(|pick| counts.iter().copied().reduce(pick).unwrap_or(rows));
        let interval = match metric {
            Metric::Mae | Metric::Rmse => {
                let (mae, rmse) = (scores.get(Metric::Mae)?, scores.get(Metric::Rmse)?);
                // The errors' deviation over their mean; that of normal errors is the least that RMSE is given.
                let spread = if mae > 0.0 { ((rmse / mae).powi(2) - 1.0).max(0.0).sqrt() } else { 0.0 };
                let half = Z * score * if metric == Metric::Mae { spread } else { spread.max(0.75) } / rows.sqrt();
                [(score - half).max(0.0), score + half]
            }
            Metric::R2 => {
                let (rmse, [low, high]) = (scores.get(Metric::Rmse)?, self.interval(Metric::Rmse, scores)?);
                [high, low].map(|end| if rmse > 0.0 { 1.0 - (1.0 - score) * (end / rmse).powi(2) } else { score })
            }
            Metric::RocAuc => of_share(score, rows_behind_auc(score, [rarer, commoner])),
            Metric::AveragePrecision => of_share(score, rarer),
            Metric::MacroF1 if !counts.is_empty() => {
                of_share(score, (counts.len() as f64).powi(2) / counts.iter().map(|count| count.recip()).sum::<f64>())
            }
            _ => of_share(score, rows),
        };
        (self.rows > 0).then_some(interval)
    }
}
