//! From a recipe and a dataset to a network and the task that trains it.

use std::path::PathBuf;

use burn::tensor::Device;
use embergraph_data::{Dataset, Split, TargetKind, Targets};
use embergraph_error::{Error, Result};
use embergraph_sampling::fetched;
use embergraph_store::Spill;
use embergraph_train::{
    Checkpoint, Epoch, Event, FullGraph, ModelInput, Settings, TrainConfig, Trained, Watch, check_rules, check_split,
    epochs_to, moments, train_graphs_watched, train_links_watched, train_nodes_watched,
};

use crate::{
    Architecture, Network, Recipe,
    config::{NetworkConfig, Preparation, Purpose, Sizes},
    memory::check_full_batch,
    sampled::{DEFAULT_BATCH_SIZE, Labelled, Local, train_sampled},
};

fn moments_of(targets: &Targets, what: &'static str, split: &Split) -> Result<Option<[Vec<f32>; 2]>> {
    check_rules(&[("the number of labelled rows", &0, "at least 3", targets.width() > 0)])?;
    check_split(what, split, targets.num_rows())?;
    let training = targets.select(&split.train)?;
    Ok((targets.kind() == TargetKind::Values).then(|| moments(&training)))
}

/// The data on `device`, if a step on all of it can fit.
fn for_full_batch(mut data: Dataset, config: &NetworkConfig, device: &Device) -> Result<Dataset> {
    let (features, edges) = match &mut data {
        Dataset::Nodes(data) => (&mut data.features, data.graph.num_edges()),
        Dataset::Links(data) => (&mut data.features, data.links.triples().len()),
        Dataset::Graphs(data) => {
            data.graphs = data.graphs.iter().map(|graph| graph.to_device(device)).collect::<Result<_>>()?;
            return Ok(Dataset::Graphs(data.clone()));
        }
        _ => unreachable!("the crates are released together"),
    };
    // A GPU has a memory pool, and does not tell how large that can grow.
    if device.memory_pool_usage().is_none() {
        check_full_batch(config.full_batch_bytes(edges))?;
    }
    *features = fetched(features.clone().without_autodiff().into(), device)?.typed()?;
    Ok(data)
}

impl Recipe {
    /// Encodes the data's columns, makes the network on the device of the features, and trains it. One seed
    /// gives the same weights at every thread count, and whether or not the run was stopped and resumed.
    ///
    /// A resumed run first passes its earlier epochs to `on_epoch`.
    pub fn train(&self, data: &Dataset, on_epoch: impl FnMut(&Epoch)) -> Result<Trained<Network>> {
        self.train_watched(data, &mut epochs_to(on_epoch))
    }

    /// [`Self::train`], which also tells of each step.
    pub fn train_with_events(&self, data: &Dataset, mut on_event: impl FnMut(Event)) -> Result<Trained<Network>> {
        self.train_watched(data, &mut on_event)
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

    pub(crate) fn network_config(&self, sizes: Sizes, mut preparation: Preparation) -> Result<NetworkConfig> {
        let Self { architecture, hidden, layers, heads, dropout, .. } = *self;
        let (seed, sampled) = (self.training.seed, self.fanouts.is_some());
        preparation.weighted &= !architecture.attends();
        let config = NetworkConfig { architecture, hidden, layers, heads, dropout, seed, sampled, sizes, preparation };
        config.check()?;
        if sampled {
            Spill::check_folder([config.sizes.nodes, hidden.max(config.sizes.outputs)])?;
        }
        Ok(config)
    }

    pub(crate) fn checkpoint_for(
        &self,
        data_checksum: impl FnOnce() -> Result<u32>,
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
        self.checkpoint.as_ref().map(checkpoint).transpose()
    }

    fn train_watched(&self, given: &Dataset, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        let (training, fanouts, encoding) =
            (&self.training, self.checked_fanouts()?, given.encoding(self.training.seed));
        let data = given.clone().encoded(&encoding)?;
        let (sizes, device) = self.sizes(&data)?;
        let device = self.device.clone().unwrap_or(device);
        let config = self.network_config(sizes, Preparation::of(given, encoding))?;
        let data =
            if fanouts.is_some() { data } else { for_full_batch(data, &config, &device.clone().without_autodiff())? };
        let mut network = Network::new(config, &device.autodiff());
        let watch = Watch { on_event, checkpoint: self.checkpoint_for(|| given.fingerprint(), &network)? };
        match (data, network.scorer.take(), fanouts) {
            (Dataset::Nodes(data), _, None) => train_nodes_watched(network, &data, training, watch),
            (Dataset::Nodes(data), _, Some(fanouts)) => {
                let source = Local::new(&Local::input_of(&data)?, &network, fanouts)?;
                let labelled = Labelled::of(&{ data }, training.seed)?;
                train_sampled(network, (&source, &labelled), training, watch)
            }
            (Dataset::Graphs(data), _, None) => train_graphs_watched(network, &data, training, watch),
            (Dataset::Links(data), Some(scorer), _) => {
                let pair = (network.clone(), scorer);
                let trained = match fanouts {
                    None => train_links_watched(pair, FullGraph::new, &data, training, watch),
                    Some(fanouts) => {
                        let training =
                            training.clone().with_batch_size(training.batch_size.or(Some(DEFAULT_BATCH_SIZE)));
                        train_links_watched(
                            pair,
                            move |input| Local::new(&input, &network, fanouts),
                            &data,
                            &training,
                            watch,
                        )
                    }
                }?;
                Ok(trained.map(|(mut network, scorer)| {
                    network.scorer = Some(scorer);
                    network
                }))
            }
            _ => Err(Error::setting("the fan-out", "set", "unset for many graphs, which are batched whole")),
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
