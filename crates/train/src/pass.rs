//! The steps of one epoch.

use burn::{module::Module, optim::GradientsParams, tensor::Tensor};
use embergraph_kernels::{DynTensor, Error, Result};
use rand::seq::SliceRandom;

use crate::{Epoch, Random, fit::State};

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

pub(crate) struct Pass<'p, M> {
    pub state: State<M>,
    /// Counted from 1.
    pub epoch: usize,
    /// The mean over the epoch, so far.
    pub loss: f64,
    steps: usize,
    on_event: &'p mut dyn FnMut(Event),
}

pub(crate) fn finite(loss: f64, epoch: usize) -> Result<f64> {
    match loss.is_finite() {
        true => Ok(loss),
        false => {
            Err(Error::setting("the loss", format!("{loss} in epoch {epoch}"), "finite; try a lower learning rate"))
        }
    }
}

/// A loss and its gradients.
pub(crate) fn descent(loss: Tensor<1>, model: &impl Module) -> Result<(f64, GradientsParams)> {
    if !DynTensor::from(loss.clone()).is_tracked() {
        return Err(Error::setting("the model's output", "a constant", "computed from a parameter that is trained"));
    }
    let gradients = GradientsParams::from_grads(loss.backward(), model);
    Ok((loss.into_scalar(), gradients))
}

impl<'p, M: Module> Pass<'p, M> {
    pub fn new(state: State<M>, on_event: &'p mut dyn FnMut(Event)) -> Self {
        Self { epoch: state.history.epochs.len() + 1, state, loss: 0.0, steps: 0, on_event }
    }

    pub fn model(&self) -> &M {
        &self.state.model
    }

    /// One of `count` steps, on `share` of the training data.
    pub fn step(
        mut self,
        (loss, gradients): (f64, GradientsParams),
        share: f64,
        count: usize,
        bytes_sent: u64,
    ) -> Result<Self> {
        self.loss += finite(loss, self.epoch)? * share;
        self.state.model = self.state.adam.step(self.state.model, gradients);
        self.steps += 1;
        (self.on_event)(Event::Step(Step { number: self.steps, count, loss, bytes_sent }));
        Ok(self)
    }

    /// A step for each batch of the shuffled items. `loss` gets their positions, and gives their mean loss.
    pub fn over_batches(
        mut self,
        batch_size: usize,
        loss: impl Fn(&M, &[usize], &mut Random) -> Result<Tensor<1>>,
    ) -> Result<Self> {
        let mut order = std::mem::take(&mut self.state.order);
        if batch_size < order.len() {
            order.shuffle(&mut self.state.random);
        }
        for batch in order.chunks(batch_size) {
            let descent = descent(loss(&self.state.model, batch, &mut self.state.random)?, &self.state.model)?;
            self = self.step(descent, batch.len() as f64 / order.len() as f64, order.len().div_ceil(batch_size), 0)?;
        }
        self.state.order = order;
        Ok(self)
    }
}
