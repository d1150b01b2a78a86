//! The steps of one epoch.

use burn::{module::Module, optim::GradientsParams, tensor::Tensor};
use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, fallible};
use rand::seq::SliceRandom;

use crate::{Event, Lookup, Random, Step, state::State};

/// An epoch under way, through which a [`Task`](crate::Task) takes its steps.
#[allow(missing_debug_implementations, reason = "it holds a closure")]
pub struct Pass<'p, M> {
    pub(crate) state: State<M>,
    /// Counted from 1.
    pub epoch: usize,
    /// The mean over the epoch, so far.
    pub loss: f64,
    steps: usize,
    on_event: &'p mut dyn FnMut(Event),
}

pub(crate) fn finite(loss: f64, epoch: usize) -> Result<f64> {
    if loss.is_finite() { Ok(loss) } else { Err(Error::Diverged { loss, epoch }) }
}

/// A loss and its gradients.
pub fn descent(loss: Tensor<1>, model: &impl Module) -> Result<(f64, GradientsParams)> {
    descent_with(loss, model, None)
}

fn descent_with(loss: Tensor<1>, model: &impl Module, lookup: Option<&Lookup>) -> Result<(f64, GradientsParams)> {
    if !DynTensor::from(loss.clone()).is_tracked() {
        return Err(Error::NoGradient { what: "the model's output", from: "a parameter that is trained" });
    }
    let mut all = fallible(|| loss.backward())?;
    let of_rows = lookup.and_then(|lookup| Some((lookup.table, lookup.rows.grad_remove(&mut all)?)));
    let mut gradients = GradientsParams::from_grads(all, model);
    of_rows.into_iter().for_each(|(table, gradient)| gradients.register(table, gradient));
    Ok((loss.into_scalar(), gradients))
}

impl<'p, M: Module> Pass<'p, M> {
    pub(crate) fn new(state: State<M>, on_event: &'p mut dyn FnMut(Event)) -> Self {
        Self { epoch: state.history.epochs.len() + 1, state, loss: 0.0, steps: 0, on_event }
    }

    /// The model after the steps so far.
    pub fn model(&self) -> &M {
        &self.state.model
    }

    /// One of `count` steps, on `share` of the training data.
    pub fn step(self, descent: (f64, GradientsParams), share: f64, count: usize, bytes_sent: u64) -> Result<Self> {
        self.step_with((descent, None), share, count, bytes_sent)
    }

    fn step_with(
        mut self,
        ((loss, gradients), lookup): ((f64, GradientsParams), Option<Lookup>),
        share: f64,
        count: usize,
        bytes_sent: u64,
    ) -> Result<Self> {
        self.loss += finite(loss, self.epoch)? * share;
        self.state.model = self.state.adam.step(self.state.model, gradients, lookup.map(|it| (it.table, it.ids)));
        self.steps += 1;
        (self.on_event)(Event::Step(Step { number: self.steps, count, loss, bytes_sent }));
        Ok(self)
    }

    /// A step for each batch of the shuffled items. `loss` gets their positions, and gives their mean loss.
    pub fn over_batches(
        self,
        batch_size: usize,
        loss: impl Fn(&M, &[usize], &mut Random) -> Result<Tensor<1>>,
    ) -> Result<Self> {
        self.over_lookups(batch_size, |model, batch, random| Ok((loss(model, batch, random)?, None)))
    }

    /// The same, where a loss may have read only some rows of a table.
    pub(crate) fn over_lookups(
        mut self,
        batch_size: usize,
        loss: impl Fn(&M, &[usize], &mut Random) -> Result<(Tensor<1>, Option<Lookup>)>,
    ) -> Result<Self> {
        let mut order = std::mem::take(&mut self.state.order);
        if batch_size < order.len() {
            order.shuffle(&mut self.state.random);
        }
        for batch in order.chunks(batch_size) {
            let (loss, lookup) = loss(&self.state.model, batch, &mut self.state.random)?;
            let descent = descent_with(loss, &self.state.model, lookup.as_ref())?;
            self = self.step_with(
                (descent, lookup),
                batch.len() as f64 / order.len() as f64,
                order.len().div_ceil(batch_size),
                0,
            )?;
        }
        self.state.order = order;
        Ok(self)
    }
}
