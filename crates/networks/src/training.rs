//! From a recipe and a dataset to a trained network.

use burn::tensor::Device;
use embergraph_data::{Dataset, LinkDataset, TargetKind, Targets};
use embergraph_error::Result;
use embergraph_store::Spill;
use embergraph_train::{Epoch, Event, FullGraph, Trained, Watch, check_rules, epochs_to, moments, train_links_watched};

use crate::{
    Network, Recipe,
    config::{NetworkConfig, Preparation, Sizes},
    edge_stats::EdgeStats,
    finish::train_supervised,
    job::Job,
    sampled::{DEFAULT_BATCH_SIZE, Local},
    scale::Scale,
};

impl Recipe {
    /// Encodes the data's columns, makes the network on the device of the features, trains it, and calibrates its
    /// probabilities. One seed gives the same weights at every thread count, and whether or not the run was stopped and
    /// resumed.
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
        let (counts, name) = (format!("{} for {} layers", fanouts.len(), self.layers), self.architecture.name());
        let inputs = Vec::from_iter(self.design().inputs.iter().map(|input| input.name())).join(",");
        check_rules(&[
            ("the number of fan-outs", &counts, "one for each layer", fanouts.len() == self.layers),
            ("a fan-out", &0, "at least 1", !fanouts.contains(&0)),
            (
                "the model",
                &name,
                "another with fan-outs, since it needs the whole graph",
                self.architecture.takes_samples(),
            ),
            ("the list of inputs", &inputs, "empty with fan-outs", inputs.is_empty()),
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
        let (design, precision, sampled) = (self.design(), self.precision, self.checked_fanouts()?.is_some());
        precision.check(device)?;
        if has_first_rules {
            (preparation.weighted, preparation.edges) =
                (preparation.weighted && !design.architecture.attends(), EdgeStats::default());
        }
        preparation.edges.check_training(design.architecture)?;
        if let Some(training) = training.filter(|targets| targets.kind() == TargetKind::Values) {
            if !has_first_rules {
                sizes.scale = Scale::of(training, self.training.metric.or(preparation.metric));
            }
            sizes.moments = Some(moments(training, &sizes.scale.squashes));
        }
        let seed = self.training.seed;
        let config = NetworkConfig { design, others: Vec::new(), seed, sampled, precision, sizes, preparation };
        config.check()?;
        if sampled {
            Spill::check_folder([config.sizes.nodes, self.hidden.max(config.sizes.outputs)])?;
        }
        Ok(config)
    }

    fn train_watched(&self, given: &Dataset, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        self.checked_fanouts()?;
        let job = Job::new(given, std::slice::from_ref(self))?;
        let network = job.network(job.config(self)?);
        let watch = Watch { on_event, checkpoint: job.checkpoint(self, &network, None)? };
        let Some(known) = &job.known else {
            let data = if self.fanouts.is_some() { &job.data } else { job.full_batch()? };
            let Dataset::Links(data) = data else { unreachable!("nodes and graphs have targets") };
            return self.train_links(network, data, watch);
        };
        let task = job.task(self, &network)?;
        let mut trained = train_supervised(network, &*task, (&self.training, known), watch)?;
        job.remember_labels(&mut trained.model)?;
        Ok(trained)
    }

    fn train_links(&self, mut network: Network, data: &LinkDataset, watch: Watch) -> Result<Trained<Network>> {
        let scorer = network.scorer.take().expect("a network for links has one");
        let (pair, training) = ((network.clone(), scorer), self.training_config());
        let trained = match &self.fanouts {
            None => train_links_watched(pair, FullGraph::new, data, &training, watch),
            Some(fanouts) => {
                let training = training.clone().with_batch_size(training.batch_size.or(Some(DEFAULT_BATCH_SIZE)));
                train_links_watched(pair, move |input| Local::new(&input, &network, fanouts), data, &training, watch)
            }
        }?;
        Ok(trained.map(|(mut network, scorer)| {
            network.scorer = Some(scorer);
            network
        }))
    }
}
