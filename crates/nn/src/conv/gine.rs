//! GIN with edge features: Hu et al., "Strategies for Pre-training Graph Neural Networks", 2020.

use super::gin::with_own;
use crate::kit::*;

/// The settings of a [`GineConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GineConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the edge features. Without it they are as wide as the input, and added as they are.
    pub d_edge: Option<usize>,
    /// A node's own row counts `1 + eps` times.
    #[config(default = 0.0)]
    pub eps: f64,
    /// Whether `eps` is learned.
    #[config(default = false)]
    pub train_eps: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GineConvConfig {
    /// Makes the layer around `network`.
    pub fn init<M: RowNetwork>(&self, network: M, device: &Device) -> GineConv<M> {
        GineConv {
            network,
            eps: constant([1], self.eps, device).set_require_grad(self.train_eps),
            edge: self.d_edge.map(|d_edge| Source::new(self.seed, device).linear([d_edge, self.d_input], true, device)),
            d_input: self.d_input,
        }
    }
}

/// `out[v] = network((1 + eps) * x[v] + sum(relu(x[u] + edge(features[u, v]))))` over the edges `u -> v`.
///
/// From `[nodes, d_input]` to the network's output.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GineConv<M: Module = Mlp> {
    network: M,
    eps: Param<Tensor<1>>,
    edge: Option<Linear>,
    d_input: usize,
}

impl<M: RowNetwork> Layer for GineConv<M> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let [u, v] = input.ends([self.d_input; 2])?;
        let features = edge(input.features(self.edge.as_ref().map_or(self.d_input, d_input))?);
        let message = (src(u) + features.through(&self.edge)).relu();
        self.network.transform(with_own(input.reduce(message, Reduce::Sum)?, &self.eps, v)?)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(GineConv<M: RowNetwork>: forward_with_edges);
