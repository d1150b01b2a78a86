//! Ready-made networks with settings that suit each task.

use std::path::PathBuf;

use burn::tensor::Device;
use embergraph_data::{DataError, Dataset, Split, TargetKind, Targets};
use embergraph_graph_core::{Error, Result};
use embergraph_kernels::KernelError;
use embergraph_sampling::internal::fetched;

use crate::{
    Epoch, Event, ModelInput, Negatives, Network, TrainConfig, Trained,
    blueprint::{Blueprint, Origin, Purpose, Sizes},
    checkpoint::{Checkpoint, Settings},
    config::{check_rules, setters},
    fit::{Watch, check_split, epochs_to},
    graphs::fit_graphs,
    links::{FullGraph, fit_links},
    loss::moments,
    memory::check_full_batch,
    nodes::fit_nodes,
    sampled::{DEFAULT_BATCH_SIZE, Labelled, Local, fit_sampled},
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
            Dataset::Nodes(data) => Self::for_relations(data.graph.relations().len()),
            _ => Self::Gcn,
        }
    }

    pub(crate) fn for_relations(count: usize) -> Self {
        if count > 1 { Self::Rgcn } else { Self::Gcn }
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
    /// With these, one for each layer, a step computes a batch of nodes or links from that many sampled
    /// neighbours of each node. `usize::MAX` takes all. The default batch is then 1,024.
    pub fanouts: Option<Vec<usize>>,
    /// Where to train, if not on the device of the features. With fan-outs, only a batch's rows go there.
    pub device: Option<Device>,
}

/// From this many nodes on, a graph has the labels to fill a wider network.
const LARGE: usize = 100_000;

fn moments_of(targets: &Targets, what: &'static str, split: &Split) -> Result<Option<[Vec<f32>; 2]>> {
    check_rules(&[("the number of labelled rows", &0, "at least 3", targets.width() > 0)])?;
    check_split(what, split, targets.num_rows())?;
    let training = targets.select(&split.train)?;
    Ok((targets.kind() == TargetKind::Values).then(|| moments(&training)))
}

/// The data on the network's device, if a step on all of it can fit.
fn for_full_batch(mut data: Dataset, network: &Network) -> Result<Dataset> {
    let device = network.device();
    let (features, edges) = match &mut data {
        Dataset::Nodes(data) => (&mut data.features, data.graph.num_edges()),
        Dataset::Links(data) => (&mut data.features, data.links.triples().len()),
        Dataset::Graphs(data) => {
            data.graphs = data.graphs.iter().map(|graph| graph.to_device(&device)).collect::<Result<_>>()?;
            return Ok(Dataset::Graphs(data.clone()));
        }
        _ => unreachable!("the crates are released together"),
    };
    // A GPU has a memory pool, and does not tell how large that can grow.
    if device.memory_pool_usage().is_none() {
        check_full_batch(network.blueprint.full_batch_bytes(edges))?;
    }
    *features = fetched(features.clone().without_autodiff().into(), &device)?.typed()?;
    Ok(data)
}

impl Recipe {
    fn plain(architecture: Architecture) -> Self {
        Self {
            architecture,
            hidden: 64,
            layers: 2,
            heads: if architecture.attends() { 8 } else { 1 },
            dropout: 0.0,
            training: TrainConfig::new().with_epochs(500).with_patience(Some(50)),
            checkpoint: None,
            resume: false,
            fanouts: None,
            device: None,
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
            Dataset::Graphs(_) => {
                plain.with_layers(3).with_training(training.with_epochs(200).with_learning_rate(0.005))
            }
            Dataset::Links(data) if data.links.num_types() > 1 => {
                let training = training.with_negatives(Negatives::Shared(512)).with_batch_size(Some(16_384));
                plain.with_layers(1).with_dropout(0.2).with_training(training.with_patience(Some(20)))
            }
            _ => plain,
        }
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
        with_device device: Option<Device>
    );

    /// Sets [`Self::fanouts`], and a layer for each. An epoch then has many steps, so it also sets at most 100
    /// epochs with a patience of 10.
    #[must_use]
    pub fn with_fanouts(self, fanouts: impl IntoIterator<Item = usize>) -> Self {
        let (fanouts, training) = (Vec::from_iter(fanouts), self.training.with_epochs(100).with_patience(Some(10)));
        Self { layers: fanouts.len(), fanouts: Some(fanouts), training, ..self }
    }

    /// Encodes the data's columns, makes the network on the device of the features, and trains it. One seed
    /// gives the same weights at every thread count, and whether or not the run was stopped and resumed.
    ///
    /// A resumed run first passes its earlier epochs to `on_epoch`. A fault of the checkpoint's file is
    /// an [`Error::User`] that holds a `DataError`.
    pub fn train(&self, data: &Dataset, on_epoch: impl FnMut(&Epoch)) -> Result<Trained<Network>> {
        self.run(data, &mut epochs_to(on_epoch))
    }

    /// [`Self::train`], which also tells of each step.
    pub fn train_with_events(&self, data: &Dataset, mut on_event: impl FnMut(Event)) -> Result<Trained<Network>> {
        self.run(data, &mut on_event)
    }

    pub(crate) fn checked_fanouts(&self) -> Result<Option<&[usize]>> {
        let Some(fanouts) = &self.fanouts else { return Ok(None) };
        let counts = format!("{} for {} layers", fanouts.len(), self.layers);
        check_rules(&[
            ("the number of fan-outs", &counts, "one for each layer", fanouts.len() == self.layers),
            ("a fan-out", &0, "at least 1", !fanouts.contains(&0)),
            (
                "the model",
                &"appnp",
                "another with fan-outs, since it takes ten hops",
                self.architecture != Architecture::Appnp,
            ),
        ])?;
        Ok(Some(fanouts))
    }

    pub(crate) fn network(&self, sizes: Sizes, mut origin: Origin, device: &Device) -> Result<Network> {
        let Self { architecture, hidden, layers, heads, dropout, .. } = *self;
        let (seed, sampled) = (self.training.seed, self.fanouts.is_some());
        origin.weighted &= !architecture.attends();
        let blueprint = Blueprint { architecture, hidden, layers, heads, dropout, seed, sampled, sizes, origin };
        blueprint.check()?;
        Ok(Network::new(blueprint, &device.clone().autodiff()))
    }

    pub(crate) fn checkpoint_for(
        &self,
        data_checksum: impl FnOnce() -> Result<u32, DataError>,
        network: &Network,
    ) -> Result<Option<Checkpoint>> {
        let checkpoint = |folder: &PathBuf| {
            Checkpoint::new(
                folder,
                self.training.seed,
                self.resume,
                self.settings(data_checksum()?),
                network.dropouts(),
            )
        };
        self.checkpoint.as_ref().map(checkpoint).transpose().map_err(Error::user)
    }

    fn run(&self, given: &Dataset, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        let (training, fanouts, encoding) =
            (&self.training, self.checked_fanouts()?, given.encoding(self.training.seed));
        let data = given.clone().encoded(&encoding)?;
        let (sizes, device) = self.sizes(&data)?;
        let device = self.device.clone().unwrap_or(device);
        let mut network = self.network(sizes, Origin::of(given, encoding), &device)?;
        let data = if fanouts.is_some() { data } else { for_full_batch(data, &network)? };
        let watch = Watch { on_event, checkpoint: self.checkpoint_for(|| given.fingerprint(), &network)? };
        match (data, network.scorer.take(), fanouts) {
            (Dataset::Nodes(data), _, None) => fit_nodes(network, &data, training, watch),
            (Dataset::Nodes(data), _, Some(fanouts)) => {
                let source = Local::new(&Local::input_of(&data)?, &network, fanouts)?;
                let labelled = Labelled::of(&{ data }, training.seed)?;
                fit_sampled(network, (&source, &labelled), training, watch)
            }
            (Dataset::Graphs(data), _, None) => fit_graphs(network, &data, training, watch),
            (Dataset::Links(data), Some(scorer), _) => {
                let pair = (network.clone(), scorer);
                let Trained { model: (mut model, scorer), best, test } = match fanouts {
                    None => fit_links(pair, FullGraph::new, &data, training, watch),
                    Some(fanouts) => {
                        let training =
                            training.clone().with_batch_size(training.batch_size.or(Some(DEFAULT_BATCH_SIZE)));
                        fit_links(pair, move |input| Local::new(&input, &network, fanouts), &data, &training, watch)
                    }
                }?;
                model.scorer = Some(scorer);
                Ok(Trained { model, best, test })
            }
            _ => {
                Err(KernelError::setting("the fan-out", "set", "unset for many graphs, which are batched whole").into())
            }
        }
    }

    /// All that decides a run, apart from how long it goes on.
    fn settings(&self, data_checksum: u32) -> Settings {
        let TrainConfig { learning_rate, weight_decay, patience, batch_size, negatives, metric, .. } = &self.training;
        let settings: [(&str, &dyn std::fmt::Debug); 13] = [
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
            ("fan-out", &self.fanouts),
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
