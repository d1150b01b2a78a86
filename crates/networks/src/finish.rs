//! What follows the last epoch where rows have targets: calibration, the test, and thresholds.

use embergraph_data::{TargetKind, Targets};
use embergraph_error::Result;
use embergraph_train::{Epoch, Run, Supervised, TrainConfig, Trained, Watch, tested};

use crate::{
    Network,
    calibration::calibrating_factor,
    threshold::{Adjustable, set_thresholds},
};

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
