//! The loop that all tasks share: steps, validation and early stopping.

use std::time::Instant;

use burn::module::Module;
use embergraph_error::{Error, Result};
use rand::SeedableRng;
use sha2::{Digest, Sha256};

use crate::{
    Baseline, Epoch, Event, Metric, Metrics, Random, TrainConfig,
    adam::Adam,
    checkpoint::Checkpoint,
    pass::{Pass, finite},
    state::{History, State},
    weights::parameters,
};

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
    /// What `test` is to be held against.
    pub baseline: Baseline,
    /// The metric that shows best how good it is: the criterion, or with a rare class macro F1.
    pub leading_metric: Metric,
}

impl<M> Trained<M> {
    /// The same outcome with `change` applied to its model.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> Trained<N> {
        Trained {
            model: change(self.model),
            best: self.best,
            test: self.test,
            baseline: self.baseline,
            leading_metric: self.leading_metric,
        }
    }
}

impl<M: Module> Trained<M> {
    /// The SHA-256, in hex, of all parameters as little-endian f32, layer after layer.
    pub fn weights_sha256(&self) -> String {
        let mut hasher = Sha256::new();
        for (_, tensor) in parameters(&self.model) {
            tensor.into_data().iter::<f32>().for_each(|value| hasher.update(value.to_le_bytes()));
        }
        format!("{:x}", hasher.finalize())
    }
}

/// A part of the data that takes no steps.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HeldOut {
    /// It chooses the epoch.
    Validation,
    /// It chooses nothing.
    Test,
}

/// What a model is trained for.
pub trait Task<M> {
    /// The number of items whose order the run keeps, for [`Pass::over_batches`].
    fn shuffled_items(&self) -> usize;

    /// Takes the steps of one epoch.
    fn train<'p>(&self, pass: Pass<'p, M>) -> Result<Pass<'p, M>>;

    /// The mean loss and the metrics.
    fn evaluate(&self, model: &M, part: HeldOut) -> Result<(f64, Metrics)>;

    /// What chooses the epoch unless the user does.
    fn default_metric(&self) -> Metric;

    /// What is scored on the test data without a model.
    fn baseline(&self) -> Result<Baseline>;
}

/// Who hears of a run's epochs, and where it is kept.
#[allow(missing_debug_implementations, reason = "it holds a closure")]
pub struct Watch<'w> {
    /// Called after each step and epoch.
    pub on_event: &'w mut dyn FnMut(Event),
    /// Restored first, if its file exists.
    pub checkpoint: Option<Checkpoint>,
}

/// Trains until the epochs or the patience run out, and keeps the best epoch.
pub fn train_task<M: Module>(model: M, task: &impl Task<M>, config: &TrainConfig, watch: Watch) -> Result<Trained<M>> {
    let Watch { on_event, mut checkpoint } = watch;
    let metric = config.metric.unwrap_or_else(|| task.default_metric());
    let mut state = State {
        model: model.train(),
        best: None,
        adam: Adam::new(config),
        // The split is drawn from the seed itself.
        random: Random::seed_from_u64(!config.seed),
        order: (0..task.shuffled_items()).collect(),
        history: History::default(),
    };
    if let Some(checkpoint) = &checkpoint {
        state = checkpoint.restore(state, metric, config.epochs)?;
        state.history.epochs.iter().for_each(|epoch| on_event(Event::Epoch(epoch)));
    }
    while !state.history.is_over(config) {
        let start = Instant::now();
        let Pass { state: next, epoch: number, loss: train_loss, .. } = task.train(Pass::new(state, on_event))?;
        state = next;
        let (duration, candidate) = (start.elapsed(), state.model.valid());

        let (val_loss, validation) = task.evaluate(&candidate, HeldOut::Validation)?;
        finite(val_loss, number)?;
        let unmeasured = || Error::setting("the metric", metric, "one that the validation data gives");
        let criterion = (metric, validation.get(metric).ok_or_else(unmeasured)?);
        let epoch = Epoch { number, train_loss, val_loss, validation, criterion, duration };
        on_event(Event::Epoch(&epoch));
        if state.history.push(epoch) {
            state.best = Some(candidate);
        }
        if let Some(checkpoint) = checkpoint.as_mut().filter(|it| it.is_due(state.history.is_over(config))) {
            checkpoint.write(&state)?;
        }
    }
    let (best, model) = state.history.best.zip(state.best).expect("there is at least one epoch");
    Ok(Trained {
        test: task.evaluate(&model, HeldOut::Test)?.1,
        model,
        best,
        baseline: task.baseline()?,
        leading_metric: metric,
    })
}
