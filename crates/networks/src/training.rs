//! From a recipe and a dataset to a network and the task that trains it.

use burn::tensor::Device;
use embergraph_data::{Dataset, FirstVersion, TargetKind, Targets};
use embergraph_error::{Error, Result};
use embergraph_sampling::fetched;
use embergraph_store::Spill;
use embergraph_train::{
    Epoch, Event, FullGraph, ModelInput, Trained, Watch, check_rules, epochs_to, moments, train_graphs_watched,
    train_links_watched, train_nodes_watched,
};

use crate::{
    Architecture, Network, Recipe,
    config::{NetworkConfig, Preparation, Purpose, Sizes},
    edge_stats::EdgeStats,
    memory::check_full_batch,
    sampled::{DEFAULT_BATCH_SIZE, Labelled, Local, train_sampled},
    scale::Scale,
    targets::training_targets,
    threshold::{full_batch_answers, set_thresholds},
};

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

    /// `sizes` gets its moments and its scale from the `training` targets.
    pub(crate) fn network_config(
        &self,
        (mut sizes, training): (Sizes, Option<&Targets>),
        mut preparation: Preparation,
        has_first_rules: bool,
        device: &Device,
    ) -> Result<NetworkConfig> {
        self.precision.check(device)?;
        let Self { architecture, hidden, layers, heads, dropout, precision, .. } = *self;
        let (seed, sampled) = (self.training.seed, self.fanouts.is_some());
        if has_first_rules {
            (preparation.weighted, preparation.edges) =
                (preparation.weighted && !architecture.attends(), EdgeStats::default());
        }
        preparation.edges.check_training(architecture)?;
        if let Some(training) = training.filter(|targets| targets.kind() == TargetKind::Values) {
            if !has_first_rules {
                sizes.scale = Scale::of(training, self.training.metric.or(preparation.metric));
            }
            sizes.moments = Some(moments(training, &sizes.scale.squashes));
        }
        let config = NetworkConfig {
            architecture,
            hidden,
            layers,
            heads,
            dropout,
            seed,
            sampled,
            precision,
            sizes,
            preparation,
        };
        config.check()?;
        if sampled {
            Spill::check_folder([config.sizes.nodes, hidden.max(config.sizes.outputs)])?;
        }
        Ok(config)
    }

    fn edge_stats(&self, data: &Dataset) -> Result<EdgeStats> {
        let with_degrees = self.architecture == Architecture::Dirsage;
        let input = match data {
            _ if !with_degrees && !data.has_weights() => return Ok(EdgeStats::default()),
            Dataset::Nodes(data) => Local::input_of(data)?,
            Dataset::Links(data) => ModelInput::of_links(data, &data.split(self.training.seed))?,
            Dataset::Graphs(data) => ModelInput::of_graphs(data, &data.split(self.training.seed).train)?,
            _ => unreachable!("the crates are released together"),
        };
        EdgeStats::of(&input, with_degrees)
    }

    fn train_watched(&self, given: &Dataset, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        let (training, fanouts, has_first_rules) = (&self.training, self.checked_fanouts()?, self.has_first_rules()?);
        let (given, encoding) = if has_first_rules {
            given.as_in_version_1(training.seed)?
        } else {
            (given.clone(), given.encoding(training.seed))
        };
        let data = self.architecture.part_of(given.clone()).encoded(&encoding)?;
        let known = training_targets(&data, training.seed)?;
        let (sizes, device) = self.sizes(&data)?;
        let device = self.device.clone().unwrap_or(device);
        let preparation = Preparation::of(&given, encoding, self.edge_stats(&data)?);
        let config = self.network_config((sizes, known.as_ref()), preparation, has_first_rules, &device)?;
        let data =
            if fanouts.is_some() { data } else { for_full_batch(data, &config, &device.clone().without_autodiff())? };
        let (squashes, mut network) = (config.sizes.scale.squashes.clone(), Network::new(config, &device.autodiff()));
        let watch =
            Watch { on_event, checkpoint: self.checkpoint_for(|| given.fingerprint(), &network, has_first_rules)? };
        let with_thresholds = |trained: Trained<Network>, data: Dataset| {
            let of_split = |network: &Network| full_batch_answers(network, &data, &data.split(training.seed));
            set_thresholds(trained, (training, known.as_ref().expect("nodes and graphs have targets")), of_split)
        };
        match (data, network.scorer.take(), fanouts) {
            (Dataset::Nodes(data), _, None) => with_thresholds(
                train_nodes_watched(network, (&data, &squashes), training, watch)?,
                Dataset::Nodes(data),
            ),
            (Dataset::Nodes(data), _, Some(fanouts)) => {
                let source = Local::new(&Local::input_of(&data)?, &network, fanouts)?;
                let labelled = Labelled::of(&{ data }, training.seed)?;
                train_sampled(network, (&source, &labelled), training, watch)
            }
            (Dataset::Graphs(data), _, None) => with_thresholds(
                train_graphs_watched(network, (&data, &squashes), training, watch)?,
                Dataset::Graphs(data),
            ),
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

    fn sizes(&self, data: &Dataset) -> Result<(Sizes, Device)> {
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
            Dataset::Links(data) => (Purpose::Links, data.features.clone(), data.num_relations(), self.hidden),
            _ => unreachable!("the crates are released together"),
        };
        let ([rows, width], device) = (features.dims(), features.device());
        let nodes = if let Dataset::Links(data) = data { data.num_nodes()? } else { rows };
        Ok((
            Sizes { purpose, nodes, features: width, relations, outputs, moments: None, scale: Scale::default() },
            device,
        ))
    }
}
