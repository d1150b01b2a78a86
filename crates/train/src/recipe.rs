//! Ready-made networks with settings that suit each task.

use burn::tensor::Tensor;
use embergraph_data::{Dataset, GraphDataset, LinkDataset, NodeDataset, Split, TargetKind, Targets};
use embergraph_graph_core::Result;
use embergraph_kernels::DropoutMask;
use embergraph_nn::{DistMultConfig, DotScorer};

use crate::{
    Epoch, ModelInput, Negatives, Network, TrainConfig, Trained,
    config::{check_rules, setters},
    fit::check_split,
    loss::moments,
    network::{Scorer, Sizes},
    train_graphs, train_links, train_nodes,
};

/// The kind of layer that a network is built from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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
    /// The usual baseline: GIN for graphs, R-GCN for links of several types, and else GCN.
    pub fn default_for(data: &Dataset) -> Self {
        match data {
            Dataset::Graphs(_) => Self::Gin,
            Dataset::Links(data) if data.links.num_types() > 1 => Self::Rgcn,
            _ => Self::Gcn,
        }
    }

    pub(crate) fn attends(self) -> bool {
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
}

/// The most parameters, which with their gradients and Adam's state take 16 GiB.
const PARAMETER_LIMIT: usize = 1 << 30;

fn moments_of(targets: &Targets, what: &'static str, split: &Split) -> Result<Option<[Vec<f32>; 2]>> {
    check_split(what, split, targets.num_rows())?;
    let training = targets.select(&split.train)?;
    Ok((targets.kind() == TargetKind::Values).then(|| moments(&training)))
}

impl Recipe {
    /// The defaults for `architecture` on the kind of task that `data` is for.
    pub fn new(architecture: Architecture, data: &Dataset) -> Self {
        let training = TrainConfig::new().with_epochs(500).with_patience(Some(50));
        let heads = if architecture.attends() { 8 } else { 1 };
        let plain = Self { architecture, hidden: 64, layers: 2, heads, dropout: 0.0, training: training.clone() };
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
        with_training training: TrainConfig
    );

    /// Makes the network on the device of the features, and trains it. One seed gives the same weights
    /// at every thread count.
    pub fn train(&self, data: &Dataset, on_epoch: impl FnMut(&Epoch)) -> Result<Trained<Network>> {
        self.run(data, &mut { on_epoch })
    }

    fn run(&self, data: &Dataset, on_epoch: &mut dyn FnMut(&Epoch)) -> Result<Trained<Network>> {
        check_rules(&[
            ("layers", &self.layers, "from 1 to 256", (1..=256).contains(&self.layers)),
            ("hidden", &self.hidden, "from 1 to 8192", (1..=8192).contains(&self.hidden)),
            ("heads", &self.heads, "a divisor of hidden", self.hidden.is_multiple_of(self.heads)),
        ])?;
        DropoutMask::new(self.dropout, 0)?;
        match data {
            Dataset::Nodes(data) => self.on_nodes(data, on_epoch),
            Dataset::Graphs(data) => self.on_graphs(data, on_epoch),
            Dataset::Links(data) => self.on_links(data, on_epoch),
            _ => unreachable!("the crates are released together"),
        }
    }

    fn network(&self, sizes: Sizes, like: &Tensor<2>) -> Result<Network> {
        let copies = if self.architecture == Architecture::Rgcn { sizes.relations + 1 } else { 1 };
        let rows = sizes.features.saturating_add(sizes.outputs).saturating_add((self.layers - 1) * self.hidden);
        let embedded = if sizes.features == 0 { sizes.nodes } else { 0 };
        let parameters = rows.saturating_mul(copies).saturating_add(embedded).saturating_mul(self.hidden);
        let expected = "at most 2^30; try a lower hidden width";
        check_rules(&[(
            "the network's number of parameters",
            &format!("about {parameters}"),
            expected,
            parameters <= PARAMETER_LIMIT,
        )])?;
        Ok(Network::new(self, sizes, &like.device().autodiff()))
    }

    fn on_nodes(&self, data: &NodeDataset, on_epoch: &mut dyn FnMut(&Epoch)) -> Result<Trained<Network>> {
        let ([nodes, features], relations) = (data.features.dims(), data.graph.relations().len());
        let moments = moments_of(&data.targets, "node", &data.split(self.training.seed))?;
        let sizes = Sizes { nodes, features, relations, outputs: data.targets.width(), pools: false, moments };
        train_nodes(self.network(sizes, &data.features)?, data, &self.training, on_epoch)
    }

    fn on_graphs(&self, data: &GraphDataset, on_epoch: &mut dyn FnMut(&Epoch)) -> Result<Trained<Network>> {
        let moments = moments_of(&data.targets, "graph", &data.split(self.training.seed))?;
        let first = ModelInput::of_graphs(data, &[0])?;
        let ([_, features], relations) = (first.features.dims(), first.typed_edges()?.num_types());
        check_rules(&[("the graphs' number of node features", &features, "at least 1", features > 0)])?;
        let sizes = Sizes { nodes: 0, features, relations, outputs: data.targets.width(), pools: true, moments };
        train_graphs(self.network(sizes, &first.features)?, data, &self.training, on_epoch)
    }

    fn on_links(&self, data: &LinkDataset, on_epoch: &mut dyn FnMut(&Epoch)) -> Result<Trained<Network>> {
        let (nodes, [_, features], relations) = (data.num_nodes()?, data.features.dims(), data.num_relations());
        let sizes = Sizes { nodes, features, relations, outputs: self.hidden, pools: false, moments: None };
        let (network, device) = (self.network(sizes, &data.features)?, data.features.device().autodiff());
        let scorer = match data.links.num_types() {
            1 => Scorer::Dot(DotScorer::new()),
            _ => Scorer::DistMult(
                DistMultConfig::new(self.hidden, relations).with_seed(Some(self.training.seed)).init(&device),
            ),
        };
        let Trained { model: (mut model, scorer), best, test } =
            train_links(network, scorer, data, &self.training, on_epoch)?;
        model.scorer = Some(scorer);
        Ok(Trained { model, best, test })
    }
}
