//! Zhu and Ghahramani, "Learning from Labeled and Unlabeled Data with Label Propagation", 2002.

use crate::{kit::*, propagate::Propagation};

/// Repeats `y = clamp(alpha * A y + (1 - alpha) * x, 0, 1)` from `y = x`, where `A` is the adjacency of a
/// [`GcnConv`](crate::GcnConv) without added loops. Edge weights take the place of its entries as they are.
///
/// From `[nodes, classes]` to the same shape. An unlabelled node has zeros, as in `Labels::one_hot`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct LabelPropagation {
    steps: usize,
    alpha: f64,
}

impl LabelPropagation {
    /// `alpha`, from 0 to 1, is the share of the neighbours in each step.
    pub fn new(steps: usize, alpha: f64) -> Self {
        Self { steps, alpha }
    }

    /// With `settle` in place of the clamp.
    pub(crate) fn spread(&self, input: &Inputs, x: Tensor<2>, settle: impl Fn(Expr) -> Expr) -> Result<Tensor<2>> {
        if !(0.0..=1.0).contains(&self.alpha) {
            return Err(Error::setting("alpha", self.alpha, "from 0 to 1"));
        }
        let step = match input.has(Extra::Weights) {
            true => Propagation::as_set(input, false, false)?,
            false => Propagation::normalized(input, false)?,
        };
        (0..self.steps).try_fold(x.clone(), |y, _| {
            per_row(x.dims()[0], settle(edge(step.apply(y)?) * self.alpha + edge(&x) * (1.0 - self.alpha)))
        })
    }
}

impl Layer for LabelPropagation {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        input.over_hops(self.steps, |input| {
            self.spread(input, input.single(input.width())?.dense()?, |y| y.clamp(0.0, 1.0))
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(LabelPropagation: forward, forward_weighted);
