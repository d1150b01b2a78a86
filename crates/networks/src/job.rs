//! One split of a dataset, made ready for the networks of one or more recipes.

use std::{borrow::Cow, cell::OnceCell, sync::Arc};

use burn::tensor::{Device, Tensor};
use embergraph_data::{Dataset, Encoding, FirstVersion, NodeDataset, Targets};
use embergraph_error::{Error, Result};
use embergraph_sampling::fetched;
use embergraph_train::{Checkpoint, GraphTask, KnownLabels, ModelInput, NodeTask, Supervised, check_rules};

use crate::{
    Architecture, ExtraInput, Network, Recipe,
    bins::Bins,
    config::{NetworkConfig, Preparation, Purpose, Sizes},
    design::part_read_by,
    edge_stats::EdgeStats,
    linear::{degree_weight, degrees_of},
    memory::check_full_batch,
    remembered::Remembered,
    sampled::{Labelled, Local, Sampled},
    scale::Scale,
    targets::training_targets,
};

pub(crate) type AnyTask<'j> = Box<dyn Supervised<Network> + 'j>;

pub(crate) struct Job {
    given: Dataset,
    /// Encoded.
    pub data: Dataset,
    /// Those of the training rows. Links have none.
    pub known: Option<Targets>,
    preparation: Preparation,
    sizes: Sizes,
    device: Device,
    seed: u64,
    pub has_first_rules: bool,
    on_device: OnceCell<Dataset>,
    nodes: OnceCell<NodeTask>,
    fingerprint: OnceCell<u32>,
}

/// What `cell` holds, which `make` gives the first time.
fn kept<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

fn sizes_of(data: &Dataset) -> Result<(Sizes, Device)> {
    let (purpose, features, relations, outputs) = match data {
        Dataset::Nodes(data) => {
            let (targets, relations) = (&data.targets, data.graph.relations().len());
            (Purpose::Nodes(targets.kind()), data.features.clone(), relations, targets.width())
        }
        Dataset::Graphs(data) => {
            let first = ModelInput::of_graphs(data, &[0])?;
            let ([_, features], relations) = (first.features.dims(), first.typed_edges()?.num_types());
            check_rules(&[("the graphs' number of node features", &features, "at least 1", features > 0)])?;
            (Purpose::Graphs(data.targets.kind()), first.features, relations, data.targets.width())
        }
        // Their outputs are as wide as a recipe says.
        Dataset::Links(data) => (Purpose::Links, data.features.clone(), data.num_relations(), 0),
        _ => unreachable!("the crates are released together"),
    };
    let ([rows, dense], device) = (features.dims(), features.device());
    let (nodes, sparse) = match data {
        Dataset::Links(data) => (data.num_nodes()?, 0),
        Dataset::Nodes(NodeDataset { sparse_features: Some(matrix), .. }) => (rows, matrix.shape()[1]),
        _ => (rows, 0),
    };
    let features = sparse + dense;
    let edge_features = match data {
        Dataset::Nodes(data) => data.num_edge_features(),
        Dataset::Graphs(data) => data.num_edge_features(),
        _ => 0,
    };
    Ok((
        Sizes { purpose, nodes, features, edge_features, relations, outputs, moments: None, scale: Scale::default() },
        device,
    ))
}

/// `data` encoded, and with nodes that stand for its edges if those have the targets.
pub(crate) fn encoded(data: Dataset, encoding: &Encoding, seed: u64) -> Result<Dataset> {
    match data.encoded(encoding)? {
        Dataset::Edges(data) => data.as_nodes(seed).map(Dataset::Nodes),
        data => Ok(data),
    }
}

/// What a network sees in training.
pub(crate) fn training_input(data: &Dataset, seed: u64) -> Result<ModelInput> {
    match data {
        Dataset::Nodes(data) => Local::input_of(data),
        Dataset::Links(data) => ModelInput::of_links(data, &data.split(seed)),
        Dataset::Graphs(data) => ModelInput::of_graphs(data, &data.split(seed).train),
        _ => unreachable!("the crates are released together"),
    }
}

fn on_device(mut data: Dataset, device: &Device) -> Result<Dataset> {
    let moved = |features: &Tensor<2>| fetched(features.clone().without_autodiff().into(), device)?.typed();
    match &mut data {
        Dataset::Nodes(data) => {
            data.features = moved(&data.features)?;
            data.sparse_features = data.sparse_features.as_ref().map(|matrix| matrix.to_device(device)).transpose()?;
        }
        Dataset::Links(data) => data.features = moved(&data.features)?,
        Dataset::Graphs(data) => {
            data.graphs = data.graphs.iter().map(|graph| graph.to_device(device)).collect::<Result<_>>()?
        }
        _ => unreachable!("the crates are released together"),
    }
    Ok(data)
}

impl Job {
    /// The recipes have the seed and the device of the first.
    pub fn new(given: &Dataset, recipes: &[Recipe]) -> Result<Self> {
        let (seed, has_first_rules) = (recipes[0].training.seed, recipes[0].has_first_rules()?);
        let (given, encoding) =
            if has_first_rules { given.as_in_version_1(seed)? } else { (given.clone(), given.encoding(seed)) };
        let designs = Vec::from_iter(recipes.iter().map(Recipe::design));
        let data = encoded(part_read_by(&designs, given.clone()), &encoding, seed)?;
        let (known, (sizes, device)) = (training_targets(&data, seed)?, sizes_of(&data)?);
        let (mut preparation, input) = (Preparation::of(&given, encoding, EdgeStats::default()), OnceCell::new());
        preparation.relation_names = data.relation_names();
        let input = || kept(&input, || training_input(&data, seed));
        if matches!(data, Dataset::Links(_)) && designs.iter().any(|design| design.architecture.is_linear()) {
            preparation.node_names = data.ids();
            // Between two sets, the directions learn popularity as well.
            if preparation.destinations.is_none() {
                preparation.degree_weight = degree_weight(&degrees_of(input()?)?);
            }
        }
        let counts_degrees =
            designs.iter().any(|design| design.reads_degrees() || design.architecture == Architecture::Pna);
        if counts_degrees || data.has_weights() || sizes.edge_features > 0 && matches!(data, Dataset::Nodes(_)) {
            preparation.edges = EdgeStats::of(input()?, counts_degrees)?;
        }
        if designs.iter().any(|design| design.takes(ExtraInput::Bins)) {
            preparation.bins = Bins::of(input()?)?;
        }
        let device = recipes[0].device.clone().unwrap_or(device).without_autodiff();
        let (on_device, nodes, fingerprint) = Default::default();
        Ok(Self {
            given,
            data,
            known,
            preparation,
            sizes,
            device,
            seed,
            has_first_rules,
            on_device,
            nodes,
            fingerprint,
        })
    }

    /// Refuses a recipe that does not suit the data, or whose full batch cannot fit.
    pub fn config(&self, recipe: &Recipe) -> Result<NetworkConfig> {
        let outputs = if self.sizes.purpose == Purpose::Links { recipe.hidden } else { self.sizes.outputs };
        let sizes = (Sizes { outputs, ..self.sizes.clone() }, self.known.as_ref());
        let config = recipe.network_config(sizes, self.preparation.clone(), self.has_first_rules, &self.device)?;
        let (edges, is_sparse) = match &self.data {
            Dataset::Nodes(data) => (data.graph.num_edges(), data.sparse_features.is_some()),
            Dataset::Links(data) => (data.links.triples().len(), false),
            _ => return Ok(config),
        };
        // A GPU has a memory pool, and does not tell how large that can grow.
        if recipe.fanouts.is_none() && self.device.memory_pool_usage().is_none() {
            check_full_batch(config.full_batch_bytes(edges, is_sparse))?;
        }
        Ok(config)
    }

    pub fn network(&self, config: NetworkConfig) -> Network {
        Network::new(config, &self.device.clone().autodiff())
    }

    /// `race` has the network's place among the candidates, and their work.
    pub fn checkpoint(
        &self,
        recipe: &Recipe,
        network: &Network,
        race: Option<(usize, String)>,
    ) -> Result<Option<Checkpoint>> {
        let fingerprint = || kept(&self.fingerprint, || self.given.fingerprint()).copied();
        recipe.checkpoint_for(fingerprint, network, self.has_first_rules, race)
    }

    /// The data where a full batch is computed.
    pub fn full_batch(&self) -> Result<&Dataset> {
        kept(&self.on_device, || on_device(self.data.clone(), &self.device))
    }

    /// For nodes or graphs.
    pub fn task(&self, recipe: &Recipe, network: &Network) -> Result<AnyTask<'_>> {
        let (config, squashes) = (recipe.training_config(), &network.config.sizes.scale.squashes);
        let data = if recipe.fanouts.is_some() { &self.data } else { self.full_batch()? };
        Ok(match (data, &recipe.fanouts) {
            (Dataset::Nodes(data), None) => {
                Box::new(kept(&self.nodes, || NodeTask::new(data, squashes, self.seed))?.for_config(&config)?)
            }
            (Dataset::Nodes(data), Some(fanouts)) => {
                let source = Local::new(&Local::input_of(data)?, network, fanouts)?;
                let source =
                    self.known_labels(network).iter().fold(source, |source, known| source.with_labels(known, |_| true));
                Box::new(Sampled::new(network, Box::new(source), Cow::Owned(Labelled::of(data, self.seed)?), &config)?)
            }
            (Dataset::Graphs(data), None) => Box::new(GraphTask::new(data, squashes, &config)?),
            _ => return Err(Error::setting("the fan-out", "set", "unset for many graphs, which are batched whole")),
        })
    }

    /// Those of the training rows, if `network` takes them.
    fn known_labels(&self, network: &Network) -> Option<KnownLabels> {
        let targets = self.known.as_ref().filter(|_| network.takes_labels())?;
        Some(KnownLabels::new(self.data.split(self.seed).train, targets, &network.config.sizes.scale.squashes))
    }

    /// Gives `network` the training labels, if it takes them.
    pub fn remember_labels(&self, network: &mut Network) -> Result<()> {
        if let (Dataset::Nodes(data), Some(known)) = (&self.data, self.known_labels(network)) {
            network.remembered = Some(Arc::new(Remembered::of(data, Local::input_of(data)?.all_edges()?, known)?));
        }
        Ok(())
    }
}
