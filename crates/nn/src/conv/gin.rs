//! The graph isomorphism network: Xu et al., "How Powerful are Graph Neural Networks?", 2019.

use crate::{kit::*, propagate::Propagation, sampled::standing_for_all};

/// The settings of a [`GinConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GinConvConfig {
    /// A node's own row counts `1 + eps` times.
    #[config(default = 0.0)]
    pub eps: f64,
    /// Whether `eps` is learned.
    #[config(default = false)]
    pub train_eps: bool,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
}

impl GinConvConfig {
    /// Makes the layer around `network`.
    pub fn init<M: RowNetwork>(&self, network: M, device: &Device) -> GinConv<M> {
        GinConv { network, eps: constant([1], self.eps, device).set_require_grad(self.train_eps), reduce: self.reduce }
    }
}

/// `out[v] = network((1 + eps) * x[v] + sum(x[u]))` over the edges `u -> v`.
///
/// From the network's input to its output, with a row for each node.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GinConv<M: Module = Mlp> {
    network: M,
    eps: Param<Tensor<1>>,
    #[module(skip)]
    reduce: Reduce,
}

/// `messages + (1 + eps) * own`
pub(super) fn with_own(messages: Tensor<2>, eps: &Param<Tensor<1>>, own: Tensor<2>) -> Result<Tensor<2>> {
    per_row(own.dims()[0], edge(messages) + (param(eps) + 1.0) * edge(own))
}

impl<M: RowNetwork> Layer for GinConv<M> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let [u, v] = input.ends([input.width(); 2])?;
        let messages = standing_for_all(&input.hop, self.reduce, Propagation::new(input, self.reduce)?.apply(u)?)?;
        self.network.transform(with_own(messages, &self.eps, v)?)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(GinConv<M: RowNetwork>: forward, forward_weighted);
