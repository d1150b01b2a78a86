//! What changes from one epoch to the next.

use crate::{Epoch, TrainConfig, adam::Adam, merit};

/// The epochs so far, and what early stopping needs of them.
#[derive(Default)]
pub(crate) struct History {
    pub epochs: Vec<Epoch>,
    pub best: Option<Epoch>,
    lowest_loss: Option<f64>,
    last_improved: usize,
}

impl History {
    /// Returns whether it is the best so far.
    pub fn push(&mut self, epoch: Epoch) -> bool {
        let is_best = self.best.as_ref().is_none_or(|best| merit(&epoch) > merit(best));
        if is_best {
            (self.best, self.last_improved) = (Some(epoch.clone()), epoch.number);
        }
        if self.lowest_loss.is_none_or(|lowest| epoch.val_loss < lowest) {
            (self.lowest_loss, self.last_improved) = (Some(epoch.val_loss), epoch.number);
        }
        self.epochs.push(epoch);
        is_best
    }

    pub fn is_over(&self, config: &TrainConfig) -> bool {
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

/// The generator behind a training. Its state is stored in checkpoints.
pub type Random = rand::rngs::Xoshiro256PlusPlus;
