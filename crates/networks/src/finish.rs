//! What follows the last epoch where rows have targets: calibration, the test, and thresholds.

use embergraph_data::{TargetKind, Targets};
use embergraph_error::Result;
use embergraph_train::{Epoch, HeldOut, Run, Supervised, TrainConfig, Trained, Watch, tested};

use crate::{
    Network,
    calibration::calibrating_factor,
    threshold::{Adjustable, set_thresholds},
};

/// Gives `best`, which is one member's, the validation metrics of the `average`.
pub(crate) fn validate_average(best: &mut Epoch, average: &Network, task: &dyn Supervised<Network>) -> Result<()> {
    best.validation = task.evaluate(average, HeldOut::Validation)?.1;
    best.criterion.1 = best.validation.get(best.criterion.0).unwrap_or(best.criterion.1);
    Ok(())
}

/// `known` are the training targets.
pub(crate) fn finished<M: Adjustable>(
    (best, mut network): (Epoch, M),
    task: &dyn Supervised<M>,
    (config, known): (&TrainConfig, &Targets),
) -> Result<Trained<M>> {
    if known.kind() != TargetKind::Values {
        network.calibrate(calibrating_factor(&task.validation_answers(&network)?));
    }
    set_thresholds(tested(network, best, task)?, (config, known), |network| task.all_answers(network))
}

pub(crate) fn train_supervised(
    network: Network,
    task: &dyn Supervised<Network>,
    (config, known): (&TrainConfig, &Targets),
    watch: Watch,
) -> Result<Trained<Network>> {
    finished(Run::complete(network, task, config, watch)?.into_best(), task, (config, known))
}
