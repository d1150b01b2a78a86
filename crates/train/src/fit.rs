//! The loop that all tasks share: steps, validation and early stopping.

use std::time::{Duration, Instant};

use burn::{
    module::{Module, ModuleVisitor, Param},
    optim::{AdamConfig, GradientsParams, decay::WeightDecayConfig},
    tensor::Tensor,
};
use embergraph_data::Split;
use embergraph_graph_core::Result;
use embergraph_kernels::{KernelError, checked_ids};
use rand::{SeedableRng, seq::SliceRandom};
use sha2::{Digest, Sha256};

use crate::{Metric, Metrics, Random, TrainConfig};

/// What one epoch measured.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Epoch {
    /// Counted from 1.
    pub number: usize,
    /// The mean loss of the training data, with dropout, before each step.
    pub train_loss: f64,
    /// The mean loss of the validation data after the steps.
    pub val_loss: f64,
    /// The metrics of the validation data after the steps.
    pub validation: Metrics,
    /// The one among them that chooses the epoch to keep, and its value.
    pub criterion: (Metric, f64),
    /// The time of the steps, without the validation.
    pub duration: Duration,
}

impl Epoch {
    /// Higher is better.
    fn merit(&self) -> (f64, f64) {
        let (metric, value) = self.criterion;
        (if metric == Metric::Mae { -value } else { value }, -self.val_loss)
    }
}

/// The outcome of a training run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trained<M> {
    /// The model after `best`, in evaluation mode.
    pub model: M,
    /// The epoch with the best criterion, and among those the lowest validation loss.
    pub best: Epoch,
    /// The metrics of `model` on the test data, which chooses nothing.
    pub test: Metrics,
}

impl<M: Module> Trained<M> {
    /// The SHA-256, in hex, of all parameters as little-endian f32, layer after layer.
    pub fn weights_sha256(&self) -> String {
        struct Hasher(Sha256);

        impl ModuleVisitor for Hasher {
            fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
                param.val().into_data().iter::<f32>().for_each(|value| self.0.update(value.to_le_bytes()));
            }
        }

        let mut hasher = Hasher(Sha256::new());
        self.model.visit(&mut hasher);
        format!("{:x}", hasher.0.finalize())
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum HeldOut {
    Validation,
    Test,
}

pub(crate) trait Task<M> {
    /// The number of things to train on, and how many of them a step takes.
    fn batching(&self) -> (usize, usize);

    /// The mean loss of the training items at the positions `batch`.
    fn loss(&self, model: &M, batch: &[usize], random: &mut Random) -> Result<Tensor<1>>;

    /// The mean loss and the metrics.
    fn evaluate(&self, model: &M, part: HeldOut) -> Result<(f64, Metrics)>;

    fn default_metric(&self) -> Metric;
}

/// Refuses a split with an empty part, an id that is not below `count`, or an id in two places.
pub(crate) fn check_split(what: &'static str, split: &Split, count: usize) -> Result<(), KernelError> {
    let mut used = vec![false; count];
    let parts = [("the training set", &split.train), ("the validation set", &split.val), ("the test set", &split.test)];
    for (name, ids) in parts {
        if checked_ids(what, ids, count)?.is_empty() {
            return Err(KernelError::setting(name, "empty", "filled; a random split needs three items"));
        }
        if let Some(id) = ids.iter().find(|&&id| std::mem::replace(&mut used[id], true)) {
            return Err(KernelError::setting(name, format!("given {what} {id} again"), "free of repeats and overlap"));
        }
    }
    Ok(())
}

pub(crate) fn fit<M: Module>(
    model: M,
    task: &impl Task<M>,
    config: &TrainConfig,
    on_epoch: &mut dyn FnMut(&Epoch),
) -> Result<Trained<M>> {
    let decay = (config.weight_decay > 0.0).then(|| WeightDecayConfig::new(config.weight_decay as f32));
    let mut optimizer = AdamConfig::new().with_epsilon(1e-8).with_weight_decay(decay).init();
    // The split is drawn from the seed itself.
    let (mut model, mut random) = (model.train(), Random::seed_from_u64(!config.seed));
    let ((count, batch_size), metric) = (task.batching(), config.metric.unwrap_or_else(|| task.default_metric()));
    let mut order: Vec<usize> = (0..count).collect();
    let mut best: Option<(Epoch, M)> = None;
    let (mut lowest_loss, mut last_improved) = (f64::INFINITY, 0);
    for number in 1..=config.epochs {
        let (start, mut train_loss) = (Instant::now(), 0.0);
        let finite = |loss: f64| match loss.is_finite() {
            true => Ok(loss),
            false => Err(KernelError::setting(
                "the loss",
                format!("{loss} in epoch {number}"),
                "finite; try a lower learning rate",
            )),
        };
        if batch_size < count {
            order.shuffle(&mut random);
        }
        for batch in order.chunks(batch_size) {
            let loss = task.loss(&model, batch, &mut random)?;
            let gradients = GradientsParams::from_grads(loss.backward(), &model);
            model = optimizer.step(config.learning_rate, model, gradients);
            train_loss += finite(loss.into_scalar::<f64>())? * (batch.len() as f64 / count as f64);
        }
        let (duration, candidate) = (start.elapsed(), model.valid());

        let (val_loss, validation) = task.evaluate(&candidate, HeldOut::Validation)?;
        finite(val_loss)?;
        let unmeasured = || KernelError::setting("the metric", metric, "one that the validation data gives");
        let criterion = (metric, validation.get(metric).ok_or_else(unmeasured)?);
        let epoch = Epoch { number, train_loss, val_loss, validation, criterion, duration };
        on_epoch(&epoch);
        if best.as_ref().is_none_or(|(best, _)| epoch.merit() > best.merit()) {
            (best, last_improved) = (Some((epoch, candidate)), number);
        }
        if val_loss < lowest_loss {
            (lowest_loss, last_improved) = (val_loss, number);
        }
        if config.patience.is_some_and(|patience| number - last_improved >= patience) {
            break;
        }
    }
    let (best, model) = best.expect("there is at least one epoch");
    Ok(Trained { test: task.evaluate(&model, HeldOut::Test)?.1, model, best })
}
