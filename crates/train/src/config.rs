use embergraph_error::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Metric;

/// What the training links are set against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Negatives {
    /// This many random pairs of nodes for each link, under a logistic loss: from 1 to 1,024.
    PerLink(usize),
    /// This many random destinations, which the links of a step share, under a softmax. With no more
    /// nodes than that, they are all nodes.
    Shared(usize),
    /// The same, and also all ends of the step's links. Each candidate counts by the inverse of its chance to be one, so
    /// the softmax stands for that over all nodes.
    InBatch(usize),
    /// The same again, where a step takes sources, each with all its links. Every source counts alike, as it does in a
    /// recall. Between two sets of nodes, the candidates are destinations alone.
    PerSource(usize),
}

/// The settings of one training run with Adam.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainConfig {
    /// The most passes over the training data. The default is 200.
    pub epochs: usize,
    /// Adam's step size. The default is 0.01.
    pub learning_rate: f64,
    /// The L2 penalty on all parameters. The default is 0.
    pub weight_decay: f64,
    /// Training stops when neither the validation loss nor `metric` has improved for this many epochs.
    pub patience: Option<usize>,
    /// The graphs, links or sources in a step: by default 32 graphs, or all links. Nodes take one step an epoch.
    pub batch_size: Option<usize>,
    /// For links. The default is one pair for each.
    pub negatives: Negatives,
    /// The validation metric that chooses the epoch to keep. By default the task decides.
    pub metric: Option<Metric>,
    /// Decides the split, the order of batches and the negatives.
    pub seed: u64,
    /// For nodes on the full graph: whether the model gets [`ModelInput::known_labels`](crate::ModelInput::known_labels).
    /// Each step then shows it some of the training targets, and takes the loss of the others.
    pub label_inputs: bool,
    /// For classes of nodes on the full graph: the weight of a loss that draws every node's output under dropout to a
    /// sharpened form of its output without. It lets a model learn from nodes that have no label. The default is 0.
    pub consistency: f64,
    /// For links: the weight of the [N3 penalty](embergraph_nn::LinkScorer::cubes) on those of a step. The default is 0.
    #[serde(default)]
    pub n3: f64,
    /// The share by which the learning rate falls after each epoch. The default is 0.
    #[serde(default)]
    pub rate_decay: f64,
}

impl Default for TrainConfig {
    fn default() -> Self {
        Self {
            epochs: 200,
            learning_rate: 0.01,
            weight_decay: 0.0,
            patience: None,
            batch_size: None,
            negatives: Negatives::PerLink(1),
            metric: None,
            seed: 0,
            label_inputs: false,
            consistency: 0.0,
            n3: 0.0,
            rate_decay: 0.0,
        }
    }
}

/// A `with_` method for each field.
#[macro_export]
macro_rules! setters {
    ($($method:ident $field:ident: $kind:ty),*) => {$(
        #[doc = concat!("Sets [`Self::", stringify!($field), "`].")]
        #[must_use]
        pub fn $method(self, $field: $kind) -> Self {
            Self { $field, ..self }
        }
    )*};
}

/// A setting's name, its value, what it must be, and whether it is that.
pub type Rule<'v> = (&'static str, &'v dyn ToString, &'static str, bool);

/// Reports the first rule that is broken.
pub fn check_rules(rules: &[Rule]) -> Result<()> {
    let broken = rules.iter().find(|(.., holds)| !holds);
    broken.map_or(Ok(()), |(what, value, expected, _)| Err(Error::setting(what, value.to_string(), expected)))
}

/// [`TrainConfig::check`] for batches of graphs or of nodes.
pub fn check_for_batches(config: &TrainConfig) -> Result<()> {
    config.check_for_rows()?;
    check_for_links(config)
}

pub(crate) fn check_for_links(config: &TrainConfig) -> Result<()> {
    check_rules(&[
        ("the use of labels as inputs", &"on", "off, except for nodes and edges", !config.label_inputs),
        ("the consistency", &config.consistency, "0, except for nodes on the full graph", config.consistency == 0.0),
    ])?;
    config.check()
}

impl TrainConfig {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters!(
        with_epochs epochs: usize, with_learning_rate learning_rate: f64, with_weight_decay weight_decay: f64,
        with_patience patience: Option<usize>, with_batch_size batch_size: Option<usize>,
        with_negatives negatives: Negatives, with_metric metric: Option<Metric>, with_seed seed: u64,
        with_label_inputs label_inputs: bool, with_consistency consistency: f64, with_n3 n3: f64,
        with_rate_decay rate_decay: f64
    );

    /// Refuses what only links can take.
    pub(crate) fn check_for_rows(&self) -> Result<()> {
        check_rules(&[("the N3 penalty", &self.n3, "0, except for links", self.n3 == 0.0)])
    }

    /// Refuses settings that no training can take.
    pub fn check(&self) -> Result<()> {
        let (rate, decay) = (self.learning_rate, self.weight_decay);
        check_rules(&[
            ("epochs", &self.epochs, "at least 1", self.epochs > 0),
            ("the learning rate", &rate, "finite and above 0", rate > 0.0 && rate.is_finite()),
            ("the weight decay", &decay, "finite and at least 0", (0.0..f64::INFINITY).contains(&decay)),
            (
                "the consistency",
                &self.consistency,
                "finite and at least 0",
                (0.0..f64::INFINITY).contains(&self.consistency),
            ),
            ("the N3 penalty", &self.n3, "finite and at least 0", (0.0..f64::INFINITY).contains(&self.n3)),
            (
                "the decay of the learning rate",
                &self.rate_decay,
                "at least 0 and below 1",
                (0.0..1.0).contains(&self.rate_decay),
            ),
            ("the patience", &0, "at least 1", self.patience != Some(0)),
            ("the batch size", &0, "at least 1", self.batch_size != Some(0)),
            match &self.negatives {
                Negatives::PerLink(count) => {
                    ("the negatives per link", count, "from 1 to 1024", (1..=1024).contains(count))
                }
                Negatives::Shared(count) | Negatives::InBatch(count) | Negatives::PerSource(count) => {
                    ("the number of shared negatives", count, "at least 1", *count > 0)
                }
            },
        ])
    }
}
