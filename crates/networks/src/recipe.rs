//! Ready-made networks with settings that suit each task.

use std::path::PathBuf;

use burn::tensor::Device;
use embergraph_data::{Dataset, GraphDataset, TargetKind};
use embergraph_nn::Norm;
use embergraph_train::{TrainConfig, setters};

use crate::{Architecture, Design, ExtraInput, Precision, ScorerKind};

/// A [`Network`](crate::Network) and how it is trained.
///
/// ```
/// use embergraph::{
///     data::Dataset,
///     prelude::*,
///     train::{Architecture, Metric, Recipe},
/// };
///
/// let data = Dataset::Nodes(NodeDataset::karate_club(&Device::flex()));
/// let mut recipe = Recipe::new(Architecture::Gcn, &data);
/// recipe.training.epochs = 30;
/// let trained = recipe.train(&data, |epoch| println!("{}", epoch.train_loss))?;
/// assert!(trained.test.get(Metric::Accuracy) > Some(0.8));
/// assert_eq!(trained.model.predict(&data)?.num_rows(), 34);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a bad config, [`Split`](embergraph_error::Error::Split) for an
/// empty part or an overlap, and [`Diverged`](embergraph_error::Error::Diverged) for a loss that is no longer finite.
/// [`Shape`](embergraph_error::Error::Shape) for an output that does not fit the targets.
/// [`Memory`](embergraph_error::Error::Memory) for a full batch that cannot fit in memory.
/// [`Read`](embergraph_error::Error::Read), [`Write`](embergraph_error::Error::Write) or
/// [`Format`](embergraph_error::Error::Format) for the checkpoint.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Recipe {
    /// The kind of layer.
    pub architecture: Architecture,
    /// The width between two layers, all heads together, and that of embeddings: at most 8,192.
    pub hidden: usize,
    /// The number of layers: at most 256.
    pub layers: usize,
    /// The number of attention heads, which divides `hidden`. A layer that gives the output has one.
    pub heads: usize,
    /// The dropout on each layer's input, and on attention weights.
    pub dropout: f64,
    /// Whether each layer's input is added to its output. With this, a norm or any `inputs`, all layers have the width
    /// `hidden` and stand in [blocks](embergraph_nn::Block), between a linear encoder and a linear head.
    pub residual: bool,
    /// What follows each layer.
    pub norm: Norm,
    /// What the encoder gets besides the features. All but labels need the full graph.
    pub inputs: Vec<ExtraInput>,
    /// For links. By default it is the dot product for one type, and DistMult for several.
    pub scorer: Option<ScorerKind>,
    /// Its seed also decides the initial weights and the dropout masks.
    pub training: TrainConfig,
    /// A folder in which each seed's run keeps a file that it can go on from.
    pub checkpoint: Option<PathBuf>,
    /// Whether to go on from that file, if it is there. Without this, such a file is an error.
    pub resume: bool,
    /// With these, one for each layer, a step computes a batch of nodes or links from that many sampled
    /// neighbours of each node. `usize::MAX` takes all. The default batch is then 1,024.
    pub fanouts: Option<Vec<usize>>,
    /// Where to train, if not on the device of the features. With fan-outs, only a batch's rows go there.
    pub device: Option<Device>,
    /// What the layers compute in. The default is f32.
    pub precision: Precision,
    /// How many networks are trained on the one split, each with other initial weights and batches, and averaged: from
    /// 1 to 32, and 1 for links. With more than one, [`Predictions::spread`](crate::Predictions::spread) tells how far they differ.
    pub ensemble: usize,
}

/// From this many nodes on, a graph has the labels to fill a wider network.
const LARGE: usize = 100_000;
/// Fewer take smaller batches, so that an epoch has enough steps.
const FEW_MOLECULES: usize = 3000;
/// With more targets, a row of labels for each node would be most of an epoch.
pub(crate) const MOST_LABEL_INPUTS: usize = 256;

impl Recipe {
    pub(crate) fn plain(architecture: Architecture) -> Self {
        Self {
            architecture,
            hidden: 64,
            layers: match architecture {
                Architecture::Gcn2 => 8,
                Architecture::Embedding => 0,
                _ => 2,
            },
            heads: match architecture {
                Architecture::Gps | Architecture::Rgat => 4,
                _ if architecture.attends() => 8,
                _ => 1,
            },
            dropout: 0.0,
            residual: matches!(
                architecture,
                Architecture::Rgat | Architecture::Gen | Architecture::Pna | Architecture::Gine
            ),
            norm: if architecture == Architecture::Pna { Norm::Layer } else { Norm::None },
            inputs: Vec::new(),
            scorer: None,
            training: TrainConfig::new().with_epochs(500).with_patience(Some(50)),
            checkpoint: None,
            resume: false,
            fanouts: None,
            device: None,
            precision: Precision::F32,
            ensemble: 1,
        }
    }

    /// The defaults for `architecture` on the kind of task that `data` is for.
    pub fn new(architecture: Architecture, data: &Dataset) -> Self {
        let plain = Self::plain(architecture);
        let training = plain.training.clone();
        match data {
            Dataset::Nodes(data) => {
                Self::for_nodes(architecture, data.columns.are_from_tables(), data.graph.num_nodes())
            }
            Dataset::Graphs(data) if architecture == Architecture::Gine => Self::for_molecules(data),
            Dataset::Graphs(_) => plain
                .clone()
                .with_layers(plain.layers.max(3))
                .with_training(training.with_epochs(200).with_learning_rate(0.005)),
            Dataset::Links(data) => Self::for_links(architecture, data),
            _ => {
                let inputs = (architecture != Architecture::Mlp
                    && data.targets().is_some_and(|it| it.width() <= MOST_LABEL_INPUTS))
                .then_some(ExtraInput::Labels);
                // What all edges share would drown the labels without a batch norm.
                plain.with_residual(true).with_norm(Norm::Batch).with_hidden(32).with_dropout(0.1).with_inputs(inputs)
            }
        }
    }

    fn for_molecules(data: &GraphDataset) -> Self {
        let (is_small, has_values) = (data.graphs.len() < FEW_MOLECULES, data.targets.kind() == TargetKind::Values);
        let (epochs, decay) = if is_small && has_values { (80, 0.03) } else { (50, 0.05) };
        let training = TrainConfig::new().with_epochs(epochs).with_learning_rate(0.002).with_rate_decay(decay);
        // The noise of dropout and of a batch's statistics helps a class, and blurs a value.
        let (norm, dropout) = if has_values { (Norm::Layer, 0.0) } else { (Norm::Batch, 0.1) };
        let plain = Self::plain(Architecture::Gine).with_hidden(96).with_layers(3).with_norm(norm);
        plain.with_dropout(dropout).with_training(training.with_batch_size(Some(if is_small { 32 } else { 64 })))
    }

    pub(crate) fn for_nodes(architecture: Architecture, from_tables: bool, nodes: usize) -> Self {
        let plain = Self::plain(architecture);
        let decaying = plain.training.clone().with_weight_decay(5e-4);
        match architecture {
            _ if nodes >= LARGE => plain.with_hidden(128).with_dropout(0.2),
            // Tables have most rows labelled, and often few columns, which dropout would hide.
            _ if from_tables => plain.with_dropout(0.2).with_training(decaying),
            // These two are the settings of the papers for Cora.
            Architecture::Gcn => {
                plain.with_hidden(16).with_dropout(0.5).with_training(decaying.with_epochs(200).with_patience(None))
            }
            _ if architecture.attends() => {
                let training = decaying.with_epochs(1000).with_patience(Some(100)).with_learning_rate(0.005);
                plain.with_dropout(0.6).with_training(training)
            }
            _ => plain.with_dropout(0.5).with_training(decaying),
        }
    }

    setters!(
        with_hidden hidden: usize, with_layers layers: usize, with_heads heads: usize, with_dropout dropout: f64,
        with_training training: TrainConfig, with_checkpoint checkpoint: Option<PathBuf>, with_resume resume: bool,
        with_precision precision: Precision, with_residual residual: bool, with_norm norm: Norm,
        with_ensemble ensemble: usize
    );

    /// Sets [`Self::inputs`].
    #[must_use]
    pub fn with_inputs(self, inputs: impl IntoIterator<Item = ExtraInput>) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..self }
    }

    /// Labels as inputs can be asked for here or in the config.
    pub(crate) fn training_config(&self) -> TrainConfig {
        let label_inputs = self.training.label_inputs || self.inputs.contains(&ExtraInput::Labels);
        self.training.clone().with_label_inputs(label_inputs)
    }

    /// What its network will keep of it.
    pub fn design(&self) -> Design {
        let Self { architecture, hidden, layers, heads, dropout, residual, norm, scorer, .. } = *self;
        let training = self.training_config();
        let is_taken = |input: &ExtraInput| {
            if *input == ExtraInput::Labels { training.label_inputs } else { self.inputs.contains(input) }
        };
        let (inputs, fanouts) = (ExtraInput::ALL.iter().copied().filter(is_taken).collect(), self.fanouts.clone());
        let (training, factor) = (Some(training), None);
        Design {
            architecture,
            hidden,
            layers,
            heads,
            dropout,
            residual,
            norm,
            inputs,
            fanouts,
            scorer,
            training,
            factor,
        }
    }

    /// Sets [`Self::device`].
    #[must_use]
    pub fn with_device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    /// Sets [`Self::fanouts`], and a layer for each. An epoch then has many steps, so it also sets at most 100
    /// epochs with a patience of 10.
    #[must_use]
    pub fn with_fanouts(self, fanouts: impl IntoIterator<Item = usize>) -> Self {
        let (fanouts, training) = (Vec::from_iter(fanouts), self.training.with_epochs(100).with_patience(Some(10)));
        Self { layers: fanouts.len(), fanouts: Some(fanouts), training, ..self }
    }
}
