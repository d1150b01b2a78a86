//! What a user chooses for the network of a database.

use std::path::PathBuf;

use burn::tensor::Device;
use embergraph_data::DatabaseDataset;
use embergraph_error::Result;
use embergraph_sampling::TemporalStrategy;
use embergraph_train::{TrainConfig, check_for_batches, check_rules, setters};
use serde::{Deserialize, Serialize};

use crate::config::MOST_MEMBERS;

/// With more training questions, an epoch is a draw of this many.
pub(super) const EPOCH_QUESTIONS: usize = 1 << 15;
const MEMBERS: usize = 4;
/// The steps that the default training takes at least, however few the questions are.
const LEAST_STEPS: usize = 700;

/// A [`DatabaseNetwork`](crate::DatabaseNetwork) and how it is trained.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a bad setting, [`Unsuited`](embergraph_error::Error::Unsuited) for
/// questions without labels, and the others of a [`Recipe`](crate::Recipe).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DatabaseRecipe {
    /// The width of a row's state: at most 1,024.
    pub hidden: usize,
    /// The most references that a path follows: at most 8.
    pub layers: usize,
    /// One for each layer, from the input on: the most rows that are taken of those that refer to a row. With these, all
    /// paths are followed, up to 64. By default they are 32 for the questions' own rows and 8 beyond, and paths are left
    /// out where they cost too much.
    pub fanouts: Option<Vec<usize>>,
    /// Which rows those are.
    pub strategy: TemporalStrategy,
    /// The chance that an element of a state is dropped, and one of the rows that refer to a row.
    pub dropout: f64,
    /// How many networks are averaged, from 1 to 32. If it is set, predictions tell how far they differ. The default is 4.
    pub ensemble: Option<usize>,
    /// An epoch has at most 32,768 questions. The weight decay is that of each network.
    pub training: TrainConfig,
    /// A folder in which each seed's run keeps a file that it can go on from.
    #[serde(skip)]
    pub checkpoint: Option<PathBuf>,
    /// Whether to go on from that file, if it is there.
    #[serde(skip)]
    pub resume: bool,
    /// Where to train. The default is the CPU.
    #[serde(skip)]
    pub device: Option<Device>,
}

impl DatabaseRecipe {
    /// The defaults for that many questions.
    pub fn new(data: &DatabaseDataset) -> Self {
        let all = data.split.as_ref().map_or(0, |split| split.train.len()).max(1);
        let (questions, weight_decay) = (all.min(EPOCH_QUESTIONS), 6.0 / all.max(6000) as f64);
        let batch_size = (questions / 32).next_power_of_two().clamp(16, 128);
        let epochs = LEAST_STEPS.div_ceil(questions.div_ceil(batch_size)).clamp(10, 100);
        let training =
            TrainConfig::new().with_epochs(epochs).with_patience(Some(epochs / 2)).with_batch_size(Some(batch_size));
        Self {
            hidden: 32,
            layers: 3,
            fanouts: None,
            strategy: TemporalStrategy::Latest,
            dropout: 0.15,
            ensemble: None,
            training: training
                .with_learning_rate(0.003)
                .with_rate_decay(2.0 / epochs as f64)
                .with_weight_decay(weight_decay),
            checkpoint: None,
            resume: false,
            device: None,
        }
    }

    setters!(
        with_hidden hidden: usize, with_layers layers: usize, with_strategy strategy: TemporalStrategy,
        with_dropout dropout: f64, with_ensemble ensemble: Option<usize>, with_training training: TrainConfig,
        with_checkpoint checkpoint: Option<PathBuf>, with_resume resume: bool
    );

    /// Sets [`Self::fanouts`], and a layer for each.
    #[must_use]
    pub fn with_fanouts(self, fanouts: impl IntoIterator<Item = usize>) -> Self {
        let fanouts = Vec::from_iter(fanouts);
        Self { layers: fanouts.len(), fanouts: Some(fanouts), ..self }
    }

    /// Sets [`Self::device`].
    #[must_use]
    pub fn with_device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    pub(super) fn members(&self) -> usize {
        self.ensemble.unwrap_or(MEMBERS)
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { hidden, layers, dropout, .. } = self;
        let fanouts = self.fanouts.clone().unwrap_or_else(|| vec![1; (*layers).min(8)]);
        check_rules(&[
            ("the hidden width", hidden, "from 1 to 1024 for a database", (1..=1024).contains(hidden)),
            ("the number of layers", layers, "at most 8 for a database", *layers <= 8),
            ("the number of fan-outs", &fanouts.len(), "one for each layer", fanouts.len() == *layers),
            ("a fan-out", &0, "at least 1", !fanouts.contains(&0)),
            ("the dropout", dropout, "at least 0 and below 1", (0.0..1.0).contains(dropout)),
            ("the size of the ensemble", &self.members(), "from 1 to 32", (1..=MOST_MEMBERS).contains(&self.members())),
        ])?;
        check_for_batches(&self.training)
    }
}
