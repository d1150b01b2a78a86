//! What a training tells of itself.

use std::time::Duration;

use crate::{Metric, Metrics};

/// What a run tells of itself.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Event<'e> {
    /// The weights were updated.
    Step(Step),
    /// An epoch was validated.
    Epoch(&'e Epoch),
}

/// One update of the weights.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// Counted from 1 in each epoch.
    pub number: usize,
    /// The steps in an epoch.
    pub count: usize,
    /// The batch's mean loss before it.
    pub loss: f64,
    /// What this rank sent to the others for it.
    pub bytes_sent: u64,
}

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

/// What an epoch is chosen by. Higher is better.
pub fn merit(epoch: &Epoch) -> (f64, f64) {
    let (metric, value) = epoch.criterion;
    (if metric.is_error() { -value } else { value }, -epoch.val_loss)
}

/// Passes on the epochs among the events.
pub fn epochs_to(mut on_epoch: impl FnMut(&Epoch)) -> impl FnMut(Event) {
    move |event| {
        if let Event::Epoch(epoch) = event {
            on_epoch(epoch)
        }
    }
}
