//! The loop that all tasks share: steps, validation and early stopping.

use std::time::{Duration, Instant};

use burn::module::Module;
use embergraph_data::Split;
use embergraph_kernels::{Error, Result, checked_ids};
use rand::SeedableRng;
use sha2::{Digest, Sha256};

use crate::{
    Event, Metric, Metrics, Random, TrainConfig,
    adam::Adam,
    checkpoint::Checkpoint,
    pass::{Pass, finite},
    weights::parameters,
};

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
        let mut hasher = Sha256::new();
        for (_, tensor) in parameters(&self.model) {
            tensor.into_data().iter::<f32>().for_each(|value| hasher.update(value.to_le_bytes()));
        }
        format!("{:x}", hasher.finalize())
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum HeldOut {
    Validation,
    Test,
}

pub(crate) trait Task<M> {
    /// The number of items whose order the run keeps, for [`Pass::over_batches`].
    fn shuffled_items(&self) -> usize;

    /// Takes the steps of one epoch.
    fn train<'p>(&self, pass: Pass<'p, M>) -> Result<Pass<'p, M>>;

    /// The mean loss and the metrics.
    fn evaluate(&self, model: &M, part: HeldOut) -> Result<(f64, Metrics)>;

    fn default_metric(&self) -> Metric;
}

/// Refuses a split with an empty part, an id that is not below `count`, or an id in two places.
pub(crate) fn check_split(what: &'static str, split: &Split, count: usize) -> Result<()> {
    let mut used = vec![false; count];
    let parts = [("the training set", &split.train), ("the validation set", &split.val), ("the test set", &split.test)];
    for (name, ids) in parts {
        if checked_ids(what, ids, count)?.is_empty() {
            return Err(Error::setting(name, "empty", "filled; a random split needs three items"));
        }
        if let Some(id) = ids.iter().find(|&&id| std::mem::replace(&mut used[id], true)) {
            return Err(Error::setting(name, format!("given {what} {id} again"), "free of repeats and overlap"));
        }
    }
    Ok(())
}

/// The epochs so far, and what early stopping needs of them.
#[derive(Default)]
pub(crate) struct History {
    pub epochs: Vec<Epoch>,
    best: Option<Epoch>,
    lowest_loss: Option<f64>,
    last_improved: usize,
}

impl History {
    /// Returns whether it is the best so far.
    pub fn push(&mut self, epoch: Epoch) -> bool {
        let is_best = self.best.as_ref().is_none_or(|best| epoch.merit() > best.merit());
        if is_best {
            (self.best, self.last_improved) = (Some(epoch.clone()), epoch.number);
        }
        if self.lowest_loss.is_none_or(|lowest| epoch.val_loss < lowest) {
            (self.lowest_loss, self.last_improved) = (Some(epoch.val_loss), epoch.number);
        }
        self.epochs.push(epoch);
        is_best
    }

    fn is_over(&self, config: &TrainConfig) -> bool {
        let done = self.epochs.len();
        done >= config.epochs || config.patience.is_some_and(|patience| done - self.last_improved >= patience)
    }
}

/// All that changes from one epoch to the next, apart from the dropout masks.
pub(crate) struct State<M> {
    pub model: M,
    /// The model after the best epoch, in evaluation mode.
    pub best: Option<M>,
    pub adam: Adam,
    pub random: Random,
    pub order: Vec<usize>,
    pub history: History,
}

/// Who hears of a run's epochs, and where it is kept.
pub(crate) struct Watch<'w> {
    pub on_event: &'w mut dyn FnMut(Event),
    pub checkpoint: Option<Checkpoint>,
}

/// Passes on the epochs among the events.
pub(crate) fn epochs_to(mut on_epoch: impl FnMut(&Epoch)) -> impl FnMut(Event) {
    move |event| {
        if let Event::Epoch(epoch) = event {
            on_epoch(epoch)
        }
    }
}

pub(crate) fn fit<M: Module>(model: M, task: &impl Task<M>, config: &TrainConfig, watch: Watch) -> Result<Trained<M>> {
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
    Ok(Trained { test: task.evaluate(&model, HeldOut::Test)?.1, model, best })
}
