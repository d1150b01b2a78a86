//! Edge convolution: Wang et al., "Dynamic Graph CNN for Learning on Point Clouds", 2019.

use crate::kit::*;

/// The settings of an [`EdgeConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct EdgeConvConfig {
    /// How a node's messages are combined.
    #[config(default = "Reduce::Max")]
    pub reduce: Reduce,
}

impl EdgeConvConfig {
    /// Makes the layer around `network`, whose input is twice as wide as the layer's.
    pub fn init<M: RowNetwork>(&self, network: M) -> EdgeConv<M> {
        EdgeConv { network, reduce: self.reduce }
    }
}

/// `out[v] = max(network([x[v], x[u] - x[v]]))` over the edges `u -> v`.
///
/// From `[nodes, width]` to the network's output, with a row for each node.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct EdgeConv<M: Module = Mlp> {
    network: M,
    #[module(skip)]
    reduce: Reduce,
}

impl<M: RowNetwork> Layer for EdgeConv<M> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let [u, v] = input.ends([input.width(); 2])?;
        let message = self.network.on_edges(dst(&v).concat(src(u) - dst(&v)), &input.hop)?;
        input.reduce(message, self.reduce)
    }
}

shorthands!(EdgeConv<M: RowNetwork>: forward);
