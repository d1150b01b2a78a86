//! What a training takes, and what it gives.

use burn::module::Module;
use embergraph_error::Result;
use sha2::{Digest, Sha256};

use crate::{
    Answers, Baseline, Epoch, Event, Metric, Metrics, checkpoint::Checkpoint, pass::Pass, weights::parameters,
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

/// Reads the test data.
pub fn tested<M>(model: M, best: Epoch, task: &dyn Task<M>) -> Result<Trained<M>> {
    let (test, baseline) = (task.evaluate(&model, HeldOut::Test)?.1, task.baseline()?);
    Ok(Trained { model, test, baseline, leading_metric: best.criterion.0, best })
}

/// A task with a target for each row.
pub trait Supervised<M>: Task<M> {
    /// Those that [`Task::evaluate`] measures.
    fn validation_answers(&self, model: &M) -> Result<Answers>;

    /// Those of the training, the validation and the test rows, from all edges.
    fn all_answers(&self, model: &M) -> Result<[Answers; 3]>;
}

/// Who hears of a run's epochs, and where it is kept.
#[allow(missing_debug_implementations, reason = "it holds a closure")]
pub struct Watch<'w> {
    /// Called after each step and epoch.
    pub on_event: &'w mut dyn FnMut(Event),
    /// Restored first, if its file exists.
    pub checkpoint: Option<Checkpoint>,
}
