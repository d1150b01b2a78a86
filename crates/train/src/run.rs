//! A training that is taken one epoch at a time.

use std::time::Instant;

use burn::module::Module;
use embergraph_error::{Error, Result};
use rand::SeedableRng;

use crate::{
    Epoch, Event, HeldOut, Metric, Random, Task, TrainConfig, Trained, Watch,
    adam::Adam,
    checkpoint::Checkpoint,
    pass::{Pass, finite},
    state::{History, State},
    tested,
};

/// A model under training. Each call takes the same task.
#[allow(missing_debug_implementations, reason = "it holds any model")]
pub struct Run<M> {
    state: State<M>,
    config: TrainConfig,
    metric: Metric,
    checkpoint: Option<Checkpoint>,
}

impl<M: Module> Run<M> {
    /// Before the first epoch, or else after the last one that `checkpoint` holds.
    pub fn new(model: M, task: &dyn Task<M>, config: &TrainConfig, checkpoint: Option<Checkpoint>) -> Result<Self> {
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
        }
        Ok(Self { state, config: config.clone(), metric, checkpoint })
    }

    /// Until the epochs or the patience run out. The epochs of a checkpoint are told of first.
    pub fn complete(model: M, task: &dyn Task<M>, config: &TrainConfig, watch: Watch) -> Result<Self> {
        let mut run = Self::new(model, task, config, watch.checkpoint)?;
        run.epochs().iter().for_each(|epoch| (watch.on_event)(Event::Epoch(epoch)));
        while !run.is_over() {
            run = run.advanced(task, watch.on_event)?;
        }
        Ok(run)
    }

    /// Those so far.
    pub fn epochs(&self) -> &[Epoch] {
        &self.state.history.epochs
    }

    /// Whether the epochs or the patience have run out.
    pub fn is_over(&self) -> bool {
        self.state.history.is_over(&self.config)
    }

    /// After one more epoch and its validation.
    pub fn advanced(mut self, task: &dyn Task<M>, on_event: &mut dyn FnMut(Event)) -> Result<Self> {
        let (start, metric) = (Instant::now(), self.metric);
        let TrainConfig { learning_rate, rate_decay, .. } = self.config;
        self.state.adam.learning_rate = self.epochs().iter().fold(learning_rate, |rate, _| rate * (1.0 - rate_decay));
        let Pass { state, epoch: number, loss: train_loss, .. } = task.train(Pass::new(self.state, on_event))?;
        self.state = state;
        let (duration, candidate) = (start.elapsed(), self.state.model.valid());

        let (val_loss, validation) = task.evaluate(&candidate, HeldOut::Validation)?;
        finite(val_loss, number)?;
        let unmeasured = || Error::setting("the metric", metric, "one that the validation data gives");
        let criterion = (metric, validation.get(metric).ok_or_else(unmeasured)?);
        let epoch = Epoch { number, train_loss, val_loss, validation, criterion, duration };
        on_event(Event::Epoch(&epoch));
        if self.state.history.push(epoch) {
            self.state.best = Some(candidate);
        }
        let is_last = self.is_over();
        if let Some(checkpoint) = self.checkpoint.as_mut().filter(|it| it.is_due(is_last)) {
            checkpoint.write(&self.state)?;
        }
        Ok(self)
    }

    /// The best epoch and the model after it, in evaluation mode. There has been at least one.
    pub fn into_best(self) -> (Epoch, M) {
        self.state.history.best.zip(self.state.best).expect("there is at least one epoch")
    }
}

/// Trains until the epochs or the patience run out, and keeps the best epoch.
pub fn train_task<M: Module>(model: M, task: &impl Task<M>, config: &TrainConfig, watch: Watch) -> Result<Trained<M>> {
    let (best, model) = Run::complete(model, task, config, watch)?.into_best();
    tested(model, best, task)
}
