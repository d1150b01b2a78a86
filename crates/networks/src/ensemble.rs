//! Several networks of one recipe on one split, and their average.

use std::sync::Arc;

use embergraph_data::TargetKind;
use embergraph_error::Result;
use embergraph_train::{Event, Run, Trained, Watch};

use crate::{
    Network, Recipe,
    calibration::calibrating_factor,
    config::NetworkConfig,
    finish::{finished, validate_average},
    job::Job,
};

/// Far enough apart that the members of runs with consecutive seeds differ.
const SEED_STEP: u64 = 1 << 32;

impl Recipe {
    /// Its best epoch is the first network's, with the validation metrics of the average.
    pub(crate) fn train_ensemble(&self, job: &Job, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        let (config, known) = (job.config(self)?, job.known.as_ref().expect("it is not for links"));
        let (task, mut members) = (job.task(self, &job.network(config.clone()))?, Vec::new());
        for place in 0..self.ensemble {
            let seed = config.seed.wrapping_add(SEED_STEP * place as u64);
            let network = job.network(NetworkConfig { seed, ..config.clone() });
            let watch = Watch { on_event, checkpoint: job.checkpoint(self, &network, Some((place, String::new())))? };
            let (best, mut network) =
                Run::complete(network, &*task, &self.training.clone().with_seed(seed), watch)?.into_best();
            let factor = match known.kind() {
                TargetKind::Values => 1.0,
                _ => calibrating_factor(&task.validation_answers(&network)?),
            };
            network.scale_outputs(factor / self.ensemble as f32);
            members.push((best, network));
        }
        let (mut best, mut network) = members.remove(0);
        network.join(members.into_iter().map(|(_, other)| other).collect());
        Arc::make_mut(&mut network.config).is_ensemble = true;
        validate_average(&mut best, &network, &*task)?;
        let mut trained = finished((best, network), &*task, (&self.training, known))?;
        job.remember_labels(&mut trained.model)?;
        Ok(trained)
    }
}
