//! From a recipe and a dataset to a trained network.

use burn::tensor::Device;
use embergraph_data::{Dataset, TargetKind, Targets};
use embergraph_error::Result;
use embergraph_store::Spill;
use embergraph_train::{Epoch, Event, Trained, Watch, check_rules, epochs_to, moments};

use crate::{
    ExtraInput, Network, Recipe,
    config::{MOST_MEMBERS, NetworkConfig, Preparation, Sizes},
    edge_stats::EdgeStats,
    finish::train_supervised,
    job::Job,
    scale::Scale,
};

impl Recipe {
    /// Encodes the data's columns, makes the network on the device of the features, trains it, and calibrates its
    /// probabilities. One seed gives the same weights at every thread count, and whether or not the run was stopped and
    /// resumed.
    ///
    /// A resumed run first passes its earlier epochs to `on_epoch`. Those of an ensemble come network after network.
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
        let inputs =
            self.design().inputs.into_iter().find(|&input| input != ExtraInput::Labels).map_or("", ExtraInput::name);
        check_rules(&[
            ("the number of fan-outs", &counts, "one for each layer", fanouts.len() == self.layers),
            ("a fan-out", &0, "at least 1", !fanouts.contains(&0)),
            (
                "the model",
                &name,
                "another with fan-outs, since it needs the whole graph or has no layers",
                self.architecture.takes_samples(),
            ),
            ("an input", &inputs, "labels with fan-outs, since the others need the whole graph", inputs.is_empty()),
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
        sizes.edge_features *= usize::from(!has_first_rules);
        preparation.edges.check_training(design.architecture)?;
        if let Some(training) = training.filter(|targets| targets.kind() == TargetKind::Values) {
            if !has_first_rules {
                sizes.scale = Scale::of(training, self.training.metric.or(preparation.metric));
            }
            sizes.moments = Some(moments(training, &sizes.scale.squashes));
        }
        let seed = self.training.seed;
        let config = NetworkConfig {
            design,
            others: Vec::new(),
            is_ensemble: false,
            seed,
            sampled,
            precision,
            sizes,
            preparation,
        };
        config.check()?;
        if sampled {
            Spill::check_folder([config.sizes.nodes, self.hidden.max(config.sizes.outputs)])?;
        }
        Ok(config)
    }

    fn train_watched(&self, given: &Dataset, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        self.checked_fanouts()?;
        let (count, has_targets) = (self.ensemble, given.targets().is_some());
        let is_allowed = (1..=if has_targets { MOST_MEMBERS } else { 1 }).contains(&count);
        check_rules(&[("the size of the ensemble", &count, "from 1 to 32, and 1 for links", is_allowed)])?;
        let job = Job::new(given, std::slice::from_ref(self))?;
        if count > 1 {
            return self.train_ensemble(&job, on_event);
        }
        let network = job.network(job.config(self)?);
        let watch = Watch { on_event, checkpoint: job.checkpoint(self, &network, None)? };
        let Some(known) = &job.known else {
            let data = if self.fanouts.is_some() { &job.data } else { job.full_batch()? };
            let Dataset::Links(data) = data else { unreachable!("nodes and graphs have targets") };
            return self.train_links(network, data, job.has_first_rules, watch);
        };
        let task = job.task(self, &network)?;
        let mut trained = train_supervised(network, &*task, (&self.training, known), watch)?;
        job.remember_labels(&mut trained.model)?;
        Ok(trained)
    }
}
