//! The names of the measures of predictions.

use std::{fmt, str::FromStr};

use embergraph_error::Error;
use serde::{Deserialize, Serialize};

/// A measure of predictions. It prints and parses as its name in the command's JSON, such as `roc_auc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum Metric {
    /// The share of right classes, or of right answers over all rows and labels.
    Accuracy,
    /// The mean F1 over the classes or labels that occur or are predicted.
    MacroF1,
    /// The area under the ROC curve: for two classes, for links, and as a mean over labels.
    RocAuc,
    /// The mean absolute error.
    Mae,
    /// The mean reciprocal of the filtered ranks.
    Mrr,
    /// For 1, 3 and 10, the share of filtered ranks of at most this. For 20, 50 and 100, as in the Open Graph Benchmark,
    /// the share of links that score above all but fewer than this many of the negative pairs.
    HitsAt(usize),
    /// The root of the mean squared error, as a mean over the values of a row.
    Rmse,
    /// The mean precision at the positives: for the rarer of two classes, for links, and as a mean over labels.
    AveragePrecision,
    /// The share of a source's held-out links that are among its best this many, as a mean over the sources. It is
    /// measured for 20.
    RecallAt(usize),
    /// The same with earlier places counting more: the normalised discounted cumulative gain.
    NdcgAt(usize),
    /// One less the mean squared error over the variance, as a mean over the values of a row that vary.
    R2,
}

impl Metric {
    const ALL: [Self; 16] = [
        Self::Accuracy,
        Self::MacroF1,
        Self::RocAuc,
        Self::AveragePrecision,
        Self::Mae,
        Self::Rmse,
        Self::R2,
        Self::Mrr,
        Self::HitsAt(1),
        Self::HitsAt(3),
        Self::HitsAt(10),
        Self::HitsAt(20),
        Self::HitsAt(50),
        Self::HitsAt(100),
        Self::RecallAt(20),
        Self::NdcgAt(20),
    ];

    /// Whether less is better.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Mae | Self::Rmse)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accuracy => f.write_str("accuracy"),
            Self::MacroF1 => f.write_str("macro_f1"),
            Self::RocAuc => f.write_str("roc_auc"),
            Self::Mae => f.write_str("mae"),
            Self::Mrr => f.write_str("mrr"),
            Self::HitsAt(k) => write!(f, "hits_at_{k}"),
            Self::RecallAt(k) => write!(f, "recall_at_{k}"),
            Self::NdcgAt(k) => write!(f, "ndcg_at_{k}"),
            Self::R2 => f.write_str("r2"),
            Self::Rmse => f.write_str("rmse"),
            Self::AveragePrecision => f.write_str("average_precision"),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = "accuracy, macro_f1, roc_auc, average_precision, mae, rmse, r2, mrr, recall_at_20, ndcg_at_20, or \
                     hits_at_1, _3, _10, _20, _50 or _100";
        let found = Self::ALL.into_iter().find(|metric| metric.to_string() == name.to_lowercase().replace('-', "_"));
        found.ok_or_else(|| Error::setting("the metric", format!("{name:?}"), known))
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}

impl TryFrom<String> for Metric {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}
