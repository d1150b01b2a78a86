//! Ready-made networks with settings that suit each task.

use std::path::PathBuf;

use burn::tensor::Device;
use embergraph_data::{Dataset, Split, TargetKind, Targets};
use embergraph_graph_core::{Error, Result};

use crate::{
    Epoch, ModelInput, Negatives, Network, TrainConfig, Trained,
    blueprint::{Blueprint, Origin, Purpose, Sizes},
    checkpoint::{Checkpoint, Settings},
    config::{check_rules, setters},
    fit::{Watch, check_split},
    graphs::fit_graphs,
    links::fit_links,
    loss::moments,
    nodes::fit_nodes,
};

/// The kind of layer that a network is built from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Architecture {
    /// Graph convolutions.
    Gcn,
    /// Graph attention.
    Gat,
    /// GraphSAGE with the mean.
    Sage,
    /// GIN, with two linear layers in each layer, and a batch norm unless it predicts values.
    Gin,
    /// GATv2.
    Gatv2,
    /// Dot-product attention.
    Transformer,
    /// Linear layers, then ten steps of personalised PageRank.
    Appnp,
    /// R-GCN over the edge types.
    Rgcn,
}

impl Architecture {
    /// The usual baseline: GIN for graphs, R-GCN for links of several types or nodes with several
    /// relations, and else GCN.
    pub fn default_for(data: &Dataset) -> Self {
        match data {
            Dataset::Graphs(_) => Self::Gin,
            Dataset::Links(data) if data.links.num_types() > 1 => Self::Rgcn,
            Dataset::Nodes(data) if data.graph.relations().len() > 1 => Self::Rgcn,
            _ => Self::Gcn,
        }
    }

    /// Whether it learns a weight for each edge, and so uses none that the data has.
    pub fn attends(self) -> bool {
        matches!(self, Self::Gat | Self::Gatv2 | Self::Transformer)
    }
}

/// A [`Network`] and how it is trained.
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
    /// Its seed also decides the initial weights and the dropout masks.
    pub training: TrainConfig,
    /// A folder in which each seed's run keeps a file that it can go on from.
    pub checkpoint: Option<PathBuf>,
    /// Whether to go on from that file, if it is there. Without this, such a file is an error.
    pub resume: bool,
}

fn moments_of(targets: &Targets, what: &'static str, split: &Split) -> Result<Option<[Vec<f32>; 2]>> {
    check_rules(&[("the number of labelled rows", &0, "at least 3", targets.width() > 0)])?;
    check_split(what, split, targets.num_rows())?;
    let training = targets.select(&split.train)?;
    Ok((targets.kind() == TargetKind::Values).then(|| moments(&training)))
}

impl Recipe {
    /// The defaults for `architecture` on the kind of task that `data` is for.
    pub fn new(architecture: Architecture, data: &Dataset) -> Self {
        let training = TrainConfig::new().with_epochs(500).with_patience(Some(50));
        let heads = if architecture.attends() { 8 } else { 1 };
        let plain = Self {
            architecture,
            hidden: 64,
            layers: 2,
            heads,
            dropout: 0.0,
            training: training.clone(),
            checkpoint: None,
            resume: false,
        };
        let decaying = training.clone().with_weight_decay(5e-4);
        match data {
            Dataset::Graphs(_) => {
                plain.with_layers(3).with_training(training.with_epochs(200).with_learning_rate(0.005))
            }
            Dataset::Links(data) if data.links.num_types() > 1 => {
                let training = training.with_negatives(Negatives::Shared(512)).with_batch_size(Some(16_384));
                plain.with_layers(1).with_dropout(0.2).with_training(training.with_patience(Some(20)))
            }
            Dataset::Links(_) => plain,
            // Tables have most rows labelled, and often few columns, which dropout would hide.
            _ if data.columns().are_from_tables() => plain.with_dropout(0.2).with_training(decaying),
            // These two are the settings of the papers for Cora.
            _ if architecture == Architecture::Gcn => {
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
        with_training training: TrainConfig, with_checkpoint checkpoint: Option<PathBuf>, with_resume resume: bool
    );

    /// Encodes the data's columns, makes the network on the device of the features, and trains it. One seed
    /// gives the same weights at every thread count, and whether or not the run was stopped and resumed.
    ///
    /// A resumed run first passes its earlier epochs to `on_epoch`. A fault of the checkpoint's file is
    /// an [`Error::User`] that holds a `DataError`.
    pub fn train(&self, data: &Dataset, on_epoch: impl FnMut(&Epoch)) -> Result<Trained<Network>> {
        self.run(data, &mut { on_epoch })
    }

    fn run(&self, given: &Dataset, on_epoch: &mut dyn FnMut(&Epoch)) -> Result<Trained<Network>> {
        let Self { architecture, hidden, layers, heads, dropout, ref training, .. } = *self;
        let (seed, encoding) = (training.seed, given.encoding(training.seed));
        let data = given.clone().encoded(&encoding)?;
        let ((sizes, device), mut origin) = (self.sizes(&data)?, Origin::of(given, encoding));
        origin.weighted &= !architecture.attends();
        let blueprint = Blueprint { architecture, hidden, layers, heads, dropout, seed, sizes, origin };
        blueprint.check()?;
        let mut network = Network::new(blueprint, &device.autodiff());
        let checkpoint = |folder: &PathBuf| {
            Checkpoint::new(folder, seed, self.resume, self.settings(given.fingerprint()?), network.dropouts())
        };
        let watch =
            Watch { on_epoch, checkpoint: self.checkpoint.as_ref().map(checkpoint).transpose().map_err(Error::user)? };
        match (&data, network.scorer.take()) {
            (Dataset::Nodes(data), _) => fit_nodes(network, data, training, watch),
            (Dataset::Graphs(data), _) => fit_graphs(network, data, training, watch),
            (Dataset::Links(data), Some(scorer)) => {
                let Trained { model: (mut model, scorer), best, test } =
                    fit_links((network, scorer), data, training, watch)?;
                model.scorer = Some(scorer);
                Ok(Trained { model, best, test })
            }
            _ => unreachable!("the crates are released together"),
        }
    }

    /// All that decides a run, apart from how long it goes on.
    fn settings(&self, data_checksum: u32) -> Settings {
        let TrainConfig { learning_rate, weight_decay, patience, batch_size, negatives, metric, .. } = &self.training;
        let settings: [(&str, &dyn std::fmt::Debug); 12] = [
            ("data's checksum", &data_checksum),
            ("model", &self.architecture),
            ("hidden width", &self.hidden),
            ("number of layers", &self.layers),
            ("number of heads", &self.heads),
            ("dropout", &self.dropout),
            ("learning rate", learning_rate),
            ("weight decay", weight_decay),
            ("patience", patience),
            ("batch size", batch_size),
            ("choice of negatives", negatives),
            ("metric", metric),
        ];
        settings.map(|(name, value)| (name.into(), format!("{value:?}"))).into()
    }

    fn sizes(&self, data: &Dataset) -> Result<(Sizes, Device)> {
        let seed = self.training.seed;
        let (purpose, features, relations, outputs, moments) = match data {
            Dataset::Nodes(data) => {
                let (targets, relations) = (&data.targets, data.graph.relations().len());
                let moments = moments_of(targets, "node", &data.split(seed))?;
                (Purpose::Nodes(targets.kind()), data.features.clone(), relations, targets.width(), moments)
            }
            Dataset::Graphs(data) => {
                let moments = moments_of(&data.targets, "graph", &data.split(seed))?;
                let first = ModelInput::of_graphs(data, &[0])?;
                let ([_, features], relations) = (first.features.dims(), first.typed_edges()?.num_types());
                check_rules(&[("the graphs' number of node features", &features, "at least 1", features > 0)])?;
                (Purpose::Graphs(data.targets.kind()), first.features, relations, data.targets.width(), moments)
            }
            Dataset::Links(data) => (Purpose::Links, data.features.clone(), data.num_relations(), self.hidden, None),
            _ => unreachable!("the crates are released together"),
        };
        let ([rows, width], device) = (features.dims(), features.device());
        let nodes = if let Dataset::Links(data) = data { data.num_nodes()? } else { rows };
        Ok((Sizes { purpose, nodes, features: width, relations, outputs, moments }, device))
    }
}
